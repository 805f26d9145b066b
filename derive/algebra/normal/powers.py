"""Powers, absolute values, exponentials and logarithms. A symbolic power of a base ≥ 0 is exp(a log x)."""

from __future__ import annotations

from derive.algebra.normal import factoring, products, relations, signs, special, sums
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    ZERO,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Stuck,
    constant,
    is_function,
    lean,
    magnitude,
    monomial,
    raised,
    single,
    total,
)
from derive.algebra.normal.ring import Ring, remembered

_LARGEST_TRIAL_DIVISOR = 2000


def factorised(ring: Ring, poly: Poly) -> tuple[Rational, Factors]:
    return factoring.factorised(ring, relations.reduced(ring, poly))


def reciprocal(ring: Ring, poly: Poly) -> Poly:
    return rational_power(ring, poly, -1)


def quotient(ring: Ring, above: Poly, below: Poly) -> Poly:
    return products.times(ring, above, reciprocal(ring, below))


def atom_power(ring: Ring, atom: Atom, value: Poly, exponent: Rational) -> Poly:
    """The power of what has replaced an atom."""
    if atom.kind is Kind.POWER and exponent.denominator > 1:
        # Here the exponent scales the atom's own, and is no root.
        if value.atom is None or value.atom.kind is not Kind.POWER:
            raise Stuck("a fractional power of a base of unknown sign")
        return single(value.atom, exponent)
    return value if exponent == 1 else rational_power(ring, value, exponent)


@remembered
def rational_power(ring: Ring, base: Poly, exponent: Rational) -> Poly:
    whole = exponent.denominator == 1
    if exponent == 0 or (whole and 0 < exponent <= products.LARGEST_EXPANSION and len(base) != 1):
        return products.repeated(ring, base, int(exponent))
    if whole and exponent > 0 and len(base) == 1:
        (((factors, _), coefficient),) = base.items()
    else:
        coefficient, factors = factorised(ring, base)
    if not coefficient:
        if exponent < 0:
            raise Stuck("division by zero")
        return ZERO
    if whole:
        scale = products.number_power(coefficient, int(exponent))
        return products.settled(ring, raised(factors, exponent)).scaled(scale)
    if coefficient < 0 and signs.of(ring, base) == signs.NEGATIVE:
        raise Stuck("a root of a negative number")
    return _size_power(ring, coefficient, factors, exponent)


def absolute(ring: Ring, poly: Poly) -> Poly:
    sign = signs.of(ring, poly)
    if not sign & signs.NEGATIVE or not sign & signs.POSITIVE:
        return -poly if sign & signs.NEGATIVE else poly
    coefficient, factors = factorised(ring, poly)
    return _size_power(ring, 1, factors, 1).scaled(magnitude(coefficient))


def _size_power(ring: Ring, coefficient: Rational, factors: Factors, exponent: Rational) -> Poly:
    """The power of a product's absolute value."""
    pairs = (*_primes(ring, magnitude(coefficient)), *factors)
    return products.product(ring, [_atom_size_power(ring, atom, lean(own * exponent)) for atom, own in pairs])


def _atom_size_power(ring: Ring, atom: Atom, exponent: Rational) -> Poly:
    if atom.kind is Kind.POWER:
        return exp(ring, log_of_atom(ring, atom).scaled(exponent))
    if exponent % 2 and signs.of_atom(ring, atom) & signs.NEGATIVE:
        atom = ring.atom(Kind.ABS, atom)
    return products.settled(ring, ((atom, exponent),))


def _primes(ring: Ring, value: Rational) -> Factors:
    found: dict[int, int] = {}
    for number, step in ((value.numerator, 1), (value.denominator, -1)):
        for divisor in range(2, _LARGEST_TRIAL_DIVISOR):
            if divisor * divisor > number:
                break
            while number % divisor == 0:
                found[divisor] = found.get(divisor, 0) + step
                number //= divisor
        if number > 1:
            found[number] = found.get(number, 0) + step
    return tuple((ring.atom(Kind.PRIME, prime), exponent) for prime, exponent in found.items())


@remembered
def power(ring: Ring, base: Poly, exponent: Poly) -> Poly:
    exponent = relations.reduced(ring, exponent)
    if exponent.value is not None:
        return rational_power(ring, base, exponent.value)
    coefficient, factors = factorised(ring, base)
    if not coefficient:
        return special.is_zero(ring, exponent)
    if signs.of(ring, base) & signs.NIL and _has_few_values(ring, base):
        # The laws of exponents reach a base of 0 by continuity, which a base with a few values does not have.
        return single(ring.atom(Kind.APPLY, "power", base, exponent))
    if not signs.of(ring, base) & signs.NEGATIVE:
        return exp(ring, products.times(ring, exponent, log_of_size(ring, base)))
    unsure = tuple(pair for pair in factors if signs.of_power(ring, *pair) & signs.NEGATIVE)
    sure = tuple(pair for pair in factors if pair not in unsure)
    parts = [power(ring, products.settled(ring, sure).scaled(magnitude(coefficient)), exponent)]
    direction = -1 if coefficient < 0 else 1
    if signs.is_integer(ring, exponent) and all(own.denominator == 1 for _, own in unsure):
        parts += [_signed_power(ring, constant(-1), exponent)] * (direction < 0)
        parts += [_signed_power(ring, products.settled(ring, ((a, 1),)), exponent.scaled(own)) for a, own in unsure]
    else:
        parts.append(_signed_power(ring, products.settled(ring, unsure).scaled(direction), exponent))
    return products.product(ring, parts)


def _has_few_values(ring: Ring, poly: Poly) -> bool:
    return any(
        len(x.poly.atoms) == 1 < len(x.poly)
        and _is_curved(x.poly)
        and not x.poly.leaves.difference(x.variables).isdisjoint(poly.leaves)
        for x in ring.known.equations
    )


def _is_curved(poly: Poly) -> bool:
    return any(exponent != 1 for factors, _ in poly for _, exponent in factors)


def _signed_power(ring: Ring, base: Poly, exponent: Poly) -> Poly:
    parts = []
    for (factors, _), coefficient in exponent.items():
        if not factors and coefficient.denominator == 1:
            parts.append(rational_power(ring, base, coefficient))
        else:
            parts.append(products.settled(ring, ((ring.atom(Kind.POWER, base, factors), coefficient),)))
    return products.product(ring, parts)


@remembered
def exp(ring: Ring, poly: Poly) -> Poly:
    parts = []
    for (factors, _), coefficient in relations.reduced(ring, poly).items():
        if any(atom.kind is Kind.LOG and not atom.args for atom, _ in factors):
            raise Stuck("a power of zero")
        if len(factors) == 1 and factors[0][0].kind is Kind.LOG and factors[0][1] == 1:
            parts.append(_atom_size_power(ring, factors[0][0].args[0], coefficient))
        else:
            parts.append(single(ring.atom(Kind.EXP, factors), coefficient))
    return products.product(ring, parts)


def log(ring: Ring, poly: Poly) -> Poly:
    if factorised(ring, poly)[0] < 0 and signs.of(ring, poly) == signs.NEGATIVE:
        raise Stuck("the logarithm of a negative number")
    return log_of_size(ring, poly)


@remembered
def log_of_size(ring: Ring, poly: Poly) -> Poly:
    coefficient, factors = factorised(ring, poly)
    if not coefficient:
        return single(ring.atom(Kind.LOG))  # kept, since 0 log 0 = 0
    return total(
        log_of_atom(ring, atom).scaled(own) for atom, own in (*_primes(ring, magnitude(coefficient)), *factors)
    )


def log_of_atom(ring: Ring, atom: Atom) -> Poly:
    match atom.kind:
        case Kind.EXP:
            return monomial(atom.args[0], UNIT) if atom.args[0] else ONE
        case Kind.ABS:
            return log_of_atom(ring, atom.args[0])
        case Kind.POWER:
            return products.times(ring, monomial(atom.args[1]), log_of_size(ring, atom.args[0]))
        case Kind.FOLD if atom.args[0] == "product":
            indices, body = sums.opened(ring, atom)
            return sums.summed(ring, indices, log_of_size(ring, body))
    if is_function(atom, "phi"):
        return log_of_size(ring, special.normal_density(ring, atom.args[1]))
    return single(ring.atom(Kind.LOG, atom))
