"""The normal form: polynomials in scalar atoms, times words of matrices, under sums with canonical index names.

An entry is the word eᵢᵀ A eⱼ, so index notation and matrix notation meet in one form: a sum over an index that occurs
in just two basis vectors joins their words. The modules call one another freely, and share a `Ring`.
"""
