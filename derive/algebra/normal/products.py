"""Multiplying polynomials."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import floor

from derive.algebra.normal import signs, sums, words
from derive.algebra.normal.polynomial import (
    INDICATORS,
    ONE,
    UNIT,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Stuck,
    accumulate,
    constant,
    lean,
    merged,
    monomial,
    single,
)
from derive.algebra.normal.ring import Ring, remembered

_RESTLESS = frozenset((Kind.PRIME, Kind.GROUP, Kind.ABS, Kind.APPLY, Kind.POWER))
"""The kinds of atom whose exponents are kept within a range."""
LARGEST_EXPANSION = 32


def times(ring: Ring, left: Poly, right: Poly) -> Poly:
    if left is ONE or right is ONE:
        return right if left is ONE else left
    ring.spend(len(left) * len(right))
    result = Poly()
    for (factors, part), coefficient in left.items():
        for (other_factors, other_part), other_coefficient in right.items():
            joint, value = merged(factors, other_factors), coefficient * other_coefficient
            collided = len(joint) < len(factors) + len(other_factors)
            if part and other_part:
                piece = times(ring, settled(ring, joint), _joined(ring, part, other_part))
            elif collided and any(atom.kind in _RESTLESS for atom, _ in joint):
                piece = settled(ring, joint, part or other_part)
            else:
                accumulate(result, (joint, part or other_part), value)
                continue
            for term, own in piece.items():
                accumulate(result, term, value * own)
    return result


def product(ring: Ring, polys: Iterable[Poly]) -> Poly:
    result = ONE
    for poly in polys:
        result = poly if result is ONE else times(ring, result, poly)
    return result


def repeated(ring: Ring, poly: Poly, count: int) -> Poly:
    if count > LARGEST_EXPANSION:
        raise Stuck("the power is too high to expand")
    return product(ring, [poly] * count)


def is_free(atom: Atom, exponent: Rational) -> bool:
    """Whether it is a whole power of something that multiplies as a variable does."""
    is_function = atom.kind is Kind.APPLY and atom.args[0] not in (*INDICATORS, "sign")
    return exponent.denominator == 1 and (is_function or atom.kind not in _RESTLESS)


def settled(ring: Ring, factors: Factors, part: Atom = UNIT) -> Poly:
    """The term, with each exponent brought into its atom's range."""
    kept, moved = [], []
    for atom, exponent in factors:
        outcome = _settled_power(ring, atom, exponent) if atom.kind in _RESTLESS else None
        if outcome is None:
            kept.append((atom, exponent))
        else:
            moved.append(outcome)
    return product(ring, [*moved, monomial(tuple(kept), part)]) if moved else monomial(factors, part)


def _settled_power(ring: Ring, atom: Atom, exponent: Rational) -> Poly | None:
    whole = floor(exponent)
    match atom.kind:
        case Kind.PRIME if whole:
            return _rest(atom, exponent - whole).scaled(number_power(atom.args[0], whole))
        case Kind.GROUP if 0 < whole <= LARGEST_EXPANSION:
            return times(ring, repeated(ring, atom.args[0], whole), _rest(atom, exponent - whole))
        case Kind.ABS if whole:
            inner = atom.args[0]
            if not signs.of_atom(ring, inner) & signs.POSITIVE:
                outside = settled(ring, ((inner, whole),)).scaled(-1 if whole % 2 else 1)
                return times(ring, outside, _rest(atom, exponent - whole))
            if even := whole - whole % 2:
                return times(ring, settled(ring, ((inner, even),)), _rest(atom, exponent - even))
        case Kind.APPLY if atom.args[0] in INDICATORS and exponent > 0 and exponent != 1:
            return single(atom)
        case Kind.APPLY if atom.args[0] == "sign" and exponent == whole > 2:
            return single(atom, 2 - whole % 2)
        case Kind.POWER if atom.args[0] == constant(-1) and exponent == whole != 1:
            if signs.is_integer(ring, monomial(atom.args[1])):
                return _rest(atom, whole % 2)
    return None


def number_power(base: Rational, exponent: int) -> Rational:
    if abs(exponent) * (base.numerator.bit_length() + base.denominator.bit_length()) > 100_000 and abs(base) != 1:
        raise Stuck("the number is too large")
    return base**exponent if type(base) is int and exponent >= 0 else lean(Fraction(base) ** exponent)


def _rest(atom: Atom, exponent: Rational) -> Poly:
    return single(atom, lean(exponent)) if exponent else ONE


@remembered
def _joined(ring: Ring, left: Atom, right: Atom) -> Poly:
    if left.kind is Kind.WORD and right.kind is Kind.WORD:
        return words.spelt(ring, left.args[0] + right.args[0])
    free = left.leaves | right.leaves
    first, left_body = sums.opened(ring, left, free)
    second, right_body = sums.opened(ring, right, free.union(first))
    return sums.summed(ring, first + second, times(ring, left_body, right_body))
