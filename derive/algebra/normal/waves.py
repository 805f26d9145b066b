"""Sines and cosines: their angles in a standard form, and their identities as those between powers of exp(i x)."""

from __future__ import annotations

from collections import Counter
from fractions import Fraction
from math import lcm

from derive.algebra.normal import powers, products, signs
from derive.algebra.normal.polynomial import (
    ONE,
    ZERO,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Term,
    by_power,
    constant,
    is_function,
    monomial,
    ratio,
    single,
)
from derive.algebra.normal.ring import Ring

Phase = tuple[Poly, Fraction]
"""exp(i (angle + 2 π turn)), with the turn in [0, 1)."""
Spectrum = dict[Phase, Rational]
"""A sum of multiples of phases."""

_HALF, _QUARTER = Fraction(1, 2), Fraction(1, 4)
_FINEST_TURN = 10_000
_SQUARED_SINES: dict[Rational, Rational] = {
    0: 0,
    Fraction(1, 6): _QUARTER,
    _QUARTER: _HALF,
    Fraction(1, 3): 3 * _QUARTER,
    _HALF: 1,
}
"""Of multiples of π."""


def shifted(ring: Ring, name: str, angle: Poly) -> tuple[Poly, str, Poly] | None:
    """A sign, a function and an angle without the whole multiples of π, or of π / 2 where they are numbers."""
    multiple = _multiple_of_pi(ring, angle)
    whole = Poly({x: c for x, c in multiple.items() if x[0] and signs.is_integer(ring, monomial(*x, c))})
    quarters = 2 * multiple.offset
    quarters = int(quarters) if quarters.denominator == 1 else 0
    if not whole and not quarters:
        return None
    rest = angle - products.times(ring, single(ring.atom(Kind.PI)), whole.shifted(Fraction(quarters, 2)))
    half_turns, is_cosine = divmod(quarters + (name == "cos"), 2)
    return powers.power(ring, constant(-1), whole.shifted(half_turns)), "cos" if is_cosine else "sin", rest


def familiar_value(ring: Ring, name: str, angle: Poly) -> Poly | None:
    """At the multiples of π / 4 and of π / 6."""
    if len(angle) != 1 or not (multiple := _multiple_of_pi(ring, angle).value):
        return None
    half_turns, rest = divmod(multiple + _HALF * (name == "cos"), 1)
    if (square := _SQUARED_SINES.get(min(rest, 1 - rest))) is None:
        return None
    return powers.rational_power(ring, constant(square), _HALF).scaled(-1 if half_turns % 2 else 1)


def familiar_angle(ring: Ring, inverse: str, x: Poly) -> Poly | None:
    """The arcsine or the arctangent, where it is a multiple of π / 4 or of π / 6 other than 0."""
    if x.leaves or len(x) != 1 or (square := products.times(ring, x, x).value) is None:
        return None
    square = ratio(square, 1 + square) if inverse == "atan" else square
    multiple = next((each for each, known in _SQUARED_SINES.items() if known == square), None)
    if multiple is None or (sign := signs.of(ring, x)) not in (signs.POSITIVE, signs.NEGATIVE):
        return None
    return single(ring.atom(Kind.PI)).scaled(multiple if sign == signs.POSITIVE else -multiple)


def of_inverse(ring: Ring, name: str, inverse: str, x: Poly) -> Poly:
    """The sine or the cosine of an inverse function, from the sides of a right triangle."""
    square = products.times(ring, x, x)
    if inverse == "atan":
        return products.times(ring, x if name == "sin" else ONE, powers.rational_power(ring, ONE + square, -_HALF))
    return x if inverse == f"a{name}" else powers.rational_power(ring, ONE - square, _HALF)


def _multiple_of_pi(ring: Ring, angle: Poly) -> Poly:
    pi = next((atom for atom in angle.atoms if atom.kind is Kind.PI), None)
    return ZERO if pi is None else by_power(angle, pi).get(1, ZERO)


def cancel(ring: Ring, poly: Poly) -> bool:
    """Whether a polynomial without denominators is 0 by the identities of its sines and cosines."""
    waves = [atom for atom in poly.atoms if is_function(atom, "sin", "cos")]
    order = lcm(4, *[_phase(ring, wave.args[1])[1].denominator for wave in waves])
    if not waves or order > _FINEST_TURN:
        return False
    spectra: dict[Term, Spectrum] = {}
    for (factors, part), coefficient in poly.items():
        spectrum, others = _spectrum(ring, factors, order)
        gathered = spectra.setdefault((others, part), {})
        for phase, weight in spectrum.items():
            gathered[phase] = gathered.get(phase, 0) + coefficient * weight
    primes = [p for p in range(2, order + 1) if order % p == 0 and all(p % q for q in range(2, p))]
    return all(_is_zero(ring, spectrum, primes) for spectrum in spectra.values())


def _phase(ring: Ring, angle: Poly) -> Phase:
    multiple = _multiple_of_pi(ring, angle).offset
    return angle - single(ring.atom(Kind.PI)).scaled(multiple), Fraction(multiple, 2) % 1


def _spectrum(ring: Ring, factors: Factors, order: int) -> tuple[Spectrum, Factors]:
    """The product of the factors that are sums of phases, and the other factors."""
    spectrum: Spectrum = {(ZERO, Fraction(0)): 1}
    others = []
    for atom, exponent in factors:
        if is_function(atom, "sin", "cos") and exponent.denominator == 1 and exponent > 0:
            for _ in range(int(exponent)):
                spectrum = _times(ring, spectrum, _of_wave(ring, atom))
        elif atom.kind is Kind.PRIME and exponent == _HALF and order % atom.args[0] == 0:
            spectrum = _times(ring, spectrum, _of_root(atom.args[0]))
        else:
            others.append((atom, exponent))
    return spectrum, tuple(others)


def _of_wave(ring: Ring, wave: Atom) -> Spectrum:
    angle, turn = _phase(ring, wave.args[1])
    turn -= _QUARTER * (wave.args[0] == "sin")
    forward, backward = (angle, turn % 1), (-angle, -turn % 1)
    return {forward: 1} if forward == backward else {forward: _HALF, backward: _HALF}


def _of_root(prime: int) -> Spectrum:
    """√p, by Gauss's sum."""
    if prime == 2:
        return {(ZERO, Fraction(1, 8)): 1, (ZERO, Fraction(7, 8)): 1}
    twist = _QUARTER * (prime % 4 == 3)
    return dict(Counter((ZERO, (Fraction(k * k, prime) - twist) % 1) for k in range(prime)))


def _times(ring: Ring, left: Spectrum, right: Spectrum) -> Spectrum:
    ring.spend(2 * len(left) * len(right))
    product: Spectrum = {}
    for (angle, turn), weight in left.items():
        for (other_angle, other_turn), other_weight in right.items():
            phase = angle + other_angle, (turn + other_turn) % 1
            product[phase] = product.get(phase, 0) + weight * other_weight
    return product


def _is_zero(ring: Ring, spectrum: Spectrum, primes: list[int]) -> bool:
    """A number turned round by each multiple of 1 / p sums to 0, so one phase of each such polygon can go."""
    for prime in primes:
        for (angle, turn), weight in list(spectrum.items()):
            if weight and _share(turn, prime) * prime >= prime - 1:
                ring.spend(prime)
                for corner in [(turn + Fraction(k, prime)) % 1 for k in range(prime)]:
                    spectrum[angle, corner] = spectrum.get((angle, corner), 0) - weight
    return not any(spectrum.values())


def _share(turn: Fraction, prime: int) -> Fraction:
    """Of the turn's partial fractions, the one whose denominator is a power of the prime."""
    power = 1
    while turn.denominator % (power * prime) == 0:
        power *= prime
    return Fraction(turn.numerator * pow(turn.denominator // power, -1, power) % power, power)
