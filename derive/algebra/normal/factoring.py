"""Scalar polynomials as products of irreducible ones."""

from __future__ import annotations

from fractions import Fraction
from math import gcd, isqrt, lcm

from derive.algebra.normal import products, signs
from derive.algebra.normal.polynomial import (
    UNIT,
    ZERO,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    accumulate,
    by_power,
    common_number,
    lean,
    lowest_powers,
    merged,
    raised,
    ratio,
    single,
    total,
)
from derive.algebra.normal.ring import Ring, remembered

_MOST_TERMS, _MOST_VARIABLES, _HIGHEST_DEGREE = 60, 8, 24
_LONGEST_QUADRATIC = 16
"""Up to this many terms, a discriminant is quicker than SymPy, even once that is loaded."""


def shifted_by(ring: Ring, poly: Poly, factors: Factors) -> Poly:
    """The product with a monomial whose groups must cancel before they are expanded."""
    ring.spend(len(poly))
    return total(products.settled(ring, merged(own, factors), part).scaled(c) for (own, part), c in poly.items())


@remembered
def factorised(ring: Ring, poly: Poly) -> tuple[Rational, Factors]:
    """A number and powers of atoms, among them groups with any exponent."""
    if len(poly) <= 1:
        return next(((coefficient, factors) for (factors, _), coefficient in poly.items()), (0, ()))
    if common := lowest_powers(factors for factors, _ in poly):
        coefficient, factors = factorised(ring, shifted_by(ring, poly, raised(common, -1)))
        return coefficient, merged(factors, common)
    coefficient = common_number(poly.values())
    poly = poly.scaled(ratio(1, coefficient))
    split = _split(ring, poly)
    if split is None:
        direction, atom = _group(ring, poly)
        return coefficient * direction, ((atom, 1),)
    factors = ()
    for piece in split:
        number, more = factorised(ring, piece)
        coefficient, factors = lean(coefficient * number), merged(factors, more)
    return coefficient, factors


def _group(ring: Ring, poly: Poly) -> tuple[int, Atom]:
    """Of a polynomial and its negative, the one met first stands for both, unless it is known to be negative."""
    if not ring.has(Kind.GROUP, poly) and (
        ring.has(Kind.GROUP, -poly) or not signs.of_sum(ring, poly) & signs.POSITIVE
    ):
        return -1, ring.atom(Kind.GROUP, -poly)
    return 1, ring.atom(Kind.GROUP, poly)


def _split(ring: Ring, poly: Poly) -> list[Poly] | None:
    """Proper factors of a polynomial without a common monomial."""
    degrees: dict[Atom, set[Rational]] = {}
    for factors, _ in poly:
        for atom, exponent in factors:
            degrees.setdefault(atom, set()).add(exponent)
    linear = [atom for atom, found in degrees.items() if found == {1} or (len(found) == 1 and min(found) < 1)]
    if linear:
        # A factor of a x + b without x divides both a and b.
        coefficients = [each for atom in linear for _, each in sorted(by_power(poly, atom).items(), reverse=True)]
        found = _shared_factor(ring, poly, min(coefficients, key=len))
        return found if found and len(found[1]) < len(poly) else None
    if _is_plain_binomial(poly):
        return None
    quadratic = [atom for atom in sorted(degrees) if degrees[atom] <= {1, 2}]
    if quadratic and len(poly) <= _LONGEST_QUADRATIC and all(products.is_free(*pair) for f, _ in poly for pair in f):
        return _split_quadratic(ring, poly, quadratic[0])
    return _split_by_sympy(ring, poly, degrees)


def _shared_factor(ring: Ring, poly: Poly, other: Poly) -> list[Poly] | None:
    """A factor of the other polynomial that is a proper factor of this one, and the quotient."""
    for atom, _ in factorised(ring, other)[1]:
        if atom.kind is Kind.GROUP and (rest := divided(ring, poly, atom.args[0])) is not None and len(rest) > 1:
            return [atom.args[0], rest]
    return None


def _split_quadratic(ring: Ring, poly: Poly, x: Atom) -> list[Poly] | None:
    """4 a (a x² + b x + c) = (2 a x + b − s) (2 a x + b + s), where the discriminant is a square s²."""
    powers = by_power(poly, x)
    a, b, c = (powers.get(degree, ZERO) for degree in (2, 1, 0))
    if found := _shared_factor(ring, poly, min(powers.values(), key=len)):
        return found
    number, factors = factorised(ring, products.times(ring, b, b) - products.times(ring, a, c).scaled(4))
    if number < 0 or isqrt(int(number)) ** 2 != number or any(exponent % 2 for _, exponent in factors):
        return None
    root = products.settled(ring, raised(factors, Fraction(1, 2))).scaled(isqrt(int(number)))
    linear = products.times(ring, a, single(x)).scaled(2) + b + root
    lead = max(linear, key=lambda term: [dict(term[0]).get(atom, 0) for atom in sorted(linear.atoms)])
    return _shared_factor(ring, poly, linear if linear[lead] > 0 else -linear)


def _is_plain_binomial(poly: Poly) -> bool:
    exponents = [exponent for factors, _ in poly for _, exponent in factors]
    if len(poly) != 2 or any(exponent.denominator > 1 for exponent in exponents):
        return False
    common = gcd(*map(int, exponents))
    return common == 1 or (common == 2 and len({coefficient > 0 for coefficient in poly.values()}) == 1)


def _split_by_sympy(ring: Ring, poly: Poly, degrees: dict[Atom, set[Rational]]) -> list[Poly] | None:
    atoms = sorted(degrees)
    scales = [lcm(*[exponent.denominator for exponent in degrees[atom]]) for atom in atoms]
    highest = max(max(degrees[atom]) * scale for atom, scale in zip(atoms, scales, strict=True))
    if len(poly) > _MOST_TERMS or len(atoms) > _MOST_VARIABLES or highest > _HIGHEST_DEGREE:
        return None
    from sympy.polys.densebasic import dmp_from_dict, dmp_to_dict
    from sympy.polys.domains import ZZ
    from sympy.polys.factortools import dmp_factor_list

    ring.spend(20 * len(poly) * len(atoms))
    level = len(atoms) - 1
    table = {
        tuple(int(dict(factors).get(atom, 0) * scale) for atom, scale in zip(atoms, scales, strict=True)): ZZ(
            int(value)
        )
        for (factors, _), value in poly.items()
    }
    number, found = dmp_factor_list(dmp_from_dict(table, level, ZZ), level, ZZ)
    if sum(multiplicity for _, multiplicity in found) == 1:
        return None
    pieces = [Poly({((), UNIT): int(number)})]
    for factor, multiplicity in found:
        piece = Poly()
        for exponents, value in dmp_to_dict(factor, level).items():
            triples = zip(atoms, exponents, scales, strict=True)
            piece[tuple((atom, ratio(own, scale)) for atom, own, scale in triples if own), UNIT] = int(value)
        pieces += [piece] * multiplicity
    return pieces


def divided(ring: Ring, poly: Poly, divisor: Poly) -> Poly | None:
    """The exact quotient by a scalar polynomial without a common monomial."""
    if len(poly) < 2:
        return None
    atoms = sorted(divisor.atoms)

    def degrees(factors: Factors) -> list[Rational]:
        exponents = dict(factors)
        return [exponents.get(atom, 0) for atom in atoms]

    floor = [min(column) for column in zip(*[degrees(factors) for factors, _ in poly], strict=True)]
    lead = max(divisor, key=lambda term: degrees(term[0]))
    rest, quotient = dict(poly), []
    while rest:
        ring.spend(len(divisor) + len(rest) // 4)
        top = max(rest, key=lambda term: degrees(term[0]))
        factors, coefficient = merged(top[0], raised(lead[0], -1)), ratio(rest[top], divisor[lead])
        if any(own < low for own, low in zip(degrees(factors), floor, strict=True)):
            return None
        quotient.append(products.settled(ring, factors, top[1]).scaled(coefficient))
        for (own, _), value in divisor.items():
            accumulate(rest, (merged(factors, own), top[1]), -coefficient * value)
    return total(quotient)
