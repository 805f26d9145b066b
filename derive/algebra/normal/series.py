"""Finite sums that have a closed form: of powers, geometric, binomial, up to another index, and over eigenvalues."""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from math import comb, factorial

from derive.algebra.normal import determinants, inverses, powers, products, signs, special, substitution, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    ZERO,
    Atom,
    Factors,
    Kind,
    Poly,
    is_function,
    monomial,
    single,
    total,
    without,
)
from derive.algebra.normal.ring import Ring

_HIGHEST_DEGREE = 20


def closed(ring: Ring, index: Atom, factors: Factors) -> Poly | None:
    """The sum over the index of a product whose factors all depend on it."""
    degree, size = dict(factors).get(index, 0), sums.size_of(index)
    if degree.denominator > 1 or not 0 <= degree <= _HIGHEST_DEGREE:
        return None
    growth = tuple(pair for pair in factors if _is_geometric(pair[0], index))
    others = tuple(pair for pair in without(factors, index) if pair not in growth)
    base = substitution.substituted(ring, monomial(growth), {index: ONE})
    if not others and not growth:
        return _powers_up_to(ring, special.apply(ring, "max", size, ZERO), int(degree))
    if not others:
        return _geometric(ring, base, size) if not degree else None
    if len(others) > 1:
        return None
    atom, exponent = others[0]
    if is_function(atom, "binomial") and exponent == 1:
        return _binomial(ring, index, atom, base, int(degree))
    if is_function(atom, "above", "from") and exponent == 1 and not growth:
        return _up_to(ring, index, atom, int(degree))
    return None if growth or degree else _spectral(ring, index, atom, exponent)


def _is_geometric(atom: Atom, index: Atom) -> bool:
    if atom.kind not in (Kind.EXP, Kind.POWER) or (atom.kind is Kind.POWER and index in atom.args[0].leaves):
        return False
    return [pair for pair in atom.args[-1] if index in pair[0].leaves] == [(index, 1)]


@cache
def _power_sum(degree: int) -> dict[int, Fraction]:
    """The coefficients of 1ᵖ + … + nᵖ, from telescoping (k + 1)ᵖ⁺¹ − kᵖ⁺¹."""
    result = {k: Fraction(comb(degree + 1, k)) for k in range(1, degree + 2)}
    for lower in range(degree):
        for k, coefficient in _power_sum(lower).items():
            result[k] -= comb(degree + 1, lower) * coefficient
    return {k: coefficient / (degree + 1) for k, coefficient in result.items()}


def _powers_up_to(ring: Ring, last: Poly, degree: int) -> Poly:
    return total(products.repeated(ring, last, k).scaled(c) for k, c in _power_sum(degree).items())


def _geometric(ring: Ring, base: Poly, size: Poly) -> Poly | None:
    if signs.of(ring, base - ONE) & signs.NIL or not signs.is_nonnegative(ring, size):
        return None
    return powers.quotient(ring, products.times(ring, base, powers.power(ring, base, size) - ONE), base - ONE)


def _binomial(ring: Ring, index: Atom, choose: Atom, base: Poly, degree: int) -> Poly | None:
    """Σₖ C(n, k) C(k, j) zᵏ = C(n, j) zʲ (1 + z)ⁿ⁻ʲ, with the power of the index written in the C(k, j)."""
    n, lag = choose.args[1], (single(index) - choose.args[2]).value
    if lag not in (0, 1) or lag is None or sums.size_of(index) != n.shifted(lag) or not signs.is_nonnegative(ring, n):
        return None
    if degree and signs.of(ring, ONE + base) & signs.NIL:
        return None
    pieces = [] if lag or degree else [-ONE]
    for j in range(degree + 1):
        weight = sum((-1) ** (j - k) * comb(j, k) * (k + lag) ** degree for k in range(j + 1))
        falling = [n.shifted(-k) for k in range(j)]
        rest = [powers.rational_power(ring, base, j + lag), powers.power(ring, ONE + base, n.shifted(-j))]
        pieces.append(products.product(ring, falling + rest).scaled(Fraction(weight, factorial(j))))
    return total(pieces)


def _up_to(ring: Ring, index: Atom, order: Atom, degree: int) -> Poly | None:
    """An indicator that cuts the range at one end."""
    gap, size = order.args[1].shifted(order.args[0] == "from"), sums.size_of(index)
    slope = gap.get((((index, 1),), UNIT), 0)
    cut = single(index) - gap if slope > 0 else (gap + single(index)).shifted(-1)
    if index in cut.leaves or not signs.is_integer(ring, cut):
        return None
    if not (signs.is_nonnegative(ring, cut) and signs.is_nonnegative(ring, size - cut)):
        return None
    head = _powers_up_to(ring, cut, degree)
    return _powers_up_to(ring, size, degree) - head if slope > 0 else head


def _spectral(ring: Ring, index: Atom, atom: Atom, exponent: int | Fraction) -> Poly | None:
    """Σ λᵏ = tr Mᵏ, and Σ log |λ| = log |det M|."""
    value = atom.args[0] if atom.kind is Kind.LOG and exponent == 1 else atom
    if (matrix := spectrum_of(value, index)) is None or exponent.denominator > 1:
        return None
    size = value.args[1]
    if value is not atom:
        return powers.log_of_size(ring, determinants.determinant(ring, matrix, size))
    matrix = matrix if exponent > 0 else inverses.inverse(ring, matrix, size)
    return words.trace(ring, products.repeated(ring, matrix, abs(int(exponent))), size)


def spectrum_of(atom: Atom, index: Atom) -> Poly | None:
    """The matrix whose eigenvalues the atom runs through as the index does."""
    if atom.kind is not Kind.EIGENVALUE or index in atom.args[0].leaves:
        return None
    matrix, size, position = atom.args
    through = position in (single(index), size.shifted(1) - single(index))
    return matrix if through and size == sums.size_of(index) else None
