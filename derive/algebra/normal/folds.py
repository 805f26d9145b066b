"""Products, maxima and minima over an index. A product of terms ≥ 0 is exp Σ log."""

from __future__ import annotations

from fractions import Fraction

from derive.algebra.normal import determinants, powers, products, series, signs, special, substitution, sums
from derive.algebra.normal.polynomial import (
    INDICATORS,
    UNIT,
    ZERO,
    Atom,
    Factors,
    Kind,
    Poly,
    constant,
    is_function,
    monomial,
    single,
    term_leaves,
)
from derive.algebra.normal.ring import Ring


def folded(ring: Ring, operation: str, index: Atom, body: Poly) -> Poly:
    """The product, the maximum or the minimum of scalars."""
    size = sums.size_of(index)
    if size.value is not None and 0 < size.value <= sums.LARGEST_UNROLLED:
        members = [substitution.substituted(ring, body, {index: constant(k + 1)}) for k in range(int(size.value))]
        if operation == "product":
            return products.product(ring, members)
        for member in members[1:]:
            members[0] = special.apply(ring, operation, members[0], member)
        return members[0]
    if operation == "product":
        return _product(ring, index, body)
    fixed = Poly({term: value for term, value in body.items() if index not in term_leaves(term)})
    if len(fixed) == len(body):
        return fixed
    number, factors = powers.factorised(ring, body - fixed)
    outside = tuple(p for p in factors if index not in p[0].leaves and signs.of_power(ring, *p) == signs.POSITIVE)
    inside = products.settled(ring, tuple(pair for pair in factors if pair not in outside))
    extreme = _fold(ring, operation if number > 0 else {"max": "min", "min": "max"}[operation], index, inside)
    return fixed + products.times(ring, products.settled(ring, outside), extreme).scaled(number)


def _product(ring: Ring, index: Atom, body: Poly) -> Poly:
    length = special.apply(ring, "max", sums.size_of(index), ZERO)
    if index not in body.leaves:
        return powers.power(ring, body, length)
    if body == single(index):
        return special.apply(ring, "gamma", length.shifted(1))
    coefficient, factors = powers.factorised(ring, body)
    parts = [powers.power(ring, constant(coefficient), length)]
    for atom, exponent in factors:
        piece = products.settled(ring, ((atom, exponent),))
        if index not in atom.leaves:
            parts.append(powers.power(ring, piece, length))
        elif exponent.denominator == 1 and (matrix := series.spectrum_of(atom, index)) is not None:
            parts.append(powers.rational_power(ring, determinants.determinant(ring, matrix, atom.args[1]), exponent))
        elif atom.kind is Kind.POWER and index not in atom.args[0].leaves:
            exponents = sums.summed(ring, (index,), monomial(atom.args[1], UNIT, exponent))
            parts.append(powers.power(ring, atom.args[0], exponents))
        elif signs.of_atom(ring, atom) & signs.NEGATIVE or is_function(atom, *INDICATORS):
            parts.append(products.settled(ring, _fold_factors(ring, index, atom, exponent)))
        else:
            parts.append(powers.exp(ring, sums.summed(ring, (index,), powers.log_of_atom(ring, atom).scaled(exponent))))
    return products.product(ring, parts)


def _fold_factors(ring: Ring, index: Atom, atom: Atom, exponent: int | Fraction) -> Factors:
    inner, outer = (1, exponent) if exponent.denominator == 1 else (exponent, 1)
    whole = _fold(ring, "product", index, products.settled(ring, ((atom, inner),))).atom
    assert whole is not None
    return ((whole, outer),)


def _fold(ring: Ring, operation: str, index: Atom, body: Poly) -> Poly:
    names = sums.canonical_names(ring, (index,), body)
    return single(ring.atom(Kind.FOLD, operation, names[0], substitution.renamed(ring, body, (index,), names)))
