"""Special functions and indicators: one entry each, with the identities that bring its argument to a standard form."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from math import ceil, factorial, floor

from derive.algebra.normal import denominators, factoring, powers, products, relations, signs, waves
from derive.algebra.normal.polynomial import (
    ONE,
    ZERO,
    Kind,
    Poly,
    constant,
    is_function,
    lowest_powers,
    primitive,
    raised,
    single,
    total,
)
from derive.algebra.normal.ring import Ring, remembered
from derive.tree.nodes import Function

HALF = Fraction(1, 2)
_LONGEST_RECURRENCE = 12
Partials = tuple[tuple[int, tuple[Poly, ...]], ...]
"""For each derivative taken, the position of the argument and the entry of it."""


@remembered
def apply(ring: Ring, name: str, *arguments: Poly) -> Poly:
    if name not in ("exp", "log", "sqrt", "abs"):
        arguments = tuple(standard(ring, each) for each in arguments)
    value = _RULES[name](ring, *arguments) if name in _RULES else None
    return _kept(ring, name, *arguments) if value is None else value


def call(
    ring: Ring,
    function: Function,
    member: tuple[Poly, ...],
    arguments: tuple[Poly, ...],
    entry: tuple[Poly, ...],
    partials: Partials,
) -> Poly:
    arguments = tuple(standard(ring, each) for each in arguments)
    ordered = tuple(sorted(partials, key=lambda each: (each[0], [index.order for index in each[1]])))
    return single(ring.atom(Kind.CALL, function, member, arguments, entry, ordered))


def standard(ring: Ring, argument: Poly) -> Poly:
    """In a thorough ring, over one denominator, so that equal fractions are one argument."""
    argument = relations.reduced(ring, argument)
    if not ring.thorough or any(part for _, part in argument) or not denominators.denominator(argument, True):
        return argument
    coefficient, factors = powers.factorised(ring, argument)
    return products.settled(ring, factors).scaled(coefficient) if coefficient else ZERO


def is_zero(ring: Ring, poly: Poly) -> Poly:
    return apply(ring, "zero", poly) if poly.value is None else constant(int(not poly))


def pi(ring: Ring) -> Poly:
    return single(ring.atom(Kind.PI))


def normal_density(ring: Ring, x: Poly) -> Poly:
    scale = powers.rational_power(ring, pi(ring).scaled(2), -HALF)
    return products.times(ring, scale, powers.exp(ring, products.times(ring, x, x).scaled(-HALF)))


def _kept(ring: Ring, name: str, *arguments: Poly) -> Poly:
    return single(ring.atom(Kind.APPLY, name, *arguments))


def _inside(x: Poly, name: str) -> Poly | None:
    return x.atom.args[1] if x.atom is not None and is_function(x.atom, name) else None


def _symmetric(name: str, at_zero: Poly | None, parity: int, undoes: str = "") -> Callable[[Ring, Poly], Poly | None]:
    """For f(−x) = f(x), or for f(−x) = 2 f(0) − f(x). Of x and −x, the one met first stays."""

    def rule(ring: Ring, x: Poly) -> Poly | None:
        if not x or _inside(x, undoes):
            return _inside(x, undoes) if x else at_zero
        if ring.has(Kind.APPLY, name, x):
            return None
        if not ring.has(Kind.APPLY, name, -x) and (name == "Phi" or max(x.values()) > 0):
            return None
        mirrored = _kept(ring, name, -x)
        return mirrored if parity > 0 or at_zero is None else at_zero.scaled(2) - mirrored

    return rule


def _wave(name: str, otherwise: Callable[[Ring, Poly], Poly | None]) -> Callable[[Ring, Poly], Poly | None]:
    def rule(ring: Ring, x: Poly) -> Poly | None:
        if (value := waves.familiar_value(ring, name, x)) is not None:
            return value
        if (shifted := waves.shifted(ring, name, x)) is not None:
            return products.times(ring, shifted[0], apply(ring, *shifted[1:]))
        if x.atom is not None and is_function(x.atom, "asin", "acos", "atan"):
            return waves.of_inverse(ring, name, *x.atom.args)
        return otherwise(ring, x)

    return rule


def _acos(ring: Ring, x: Poly) -> Poly | None:
    is_worth_it = ring.thorough or not x or waves.familiar_angle(ring, "asin", x) is not None
    return pi(ring).scaled(HALF) - apply(ring, "asin", x) if is_worth_it else None


def _atan(ring: Ring, x: Poly) -> Poly | None:
    """Of a number and its reciprocal, the one met first stays."""
    if ring.thorough and not ring.has(Kind.APPLY, "atan", x) and not signs.of(ring, x) & signs.NIL:
        if ring.has(Kind.APPLY, "atan", other := standard(ring, powers.reciprocal(ring, x))):
            return products.times(ring, apply(ring, "sign", x), pi(ring)).scaled(HALF) - _kept(ring, "atan", other)
    return waves.familiar_angle(ring, "atan", x) or _symmetric("atan", ZERO, -1)(ring, x)


def _when_thorough(definition: Callable[[Ring, Poly], Poly], otherwise: Callable[..., Poly | None]) -> Callable:
    return lambda ring, x: definition(ring, x) if ring.thorough else otherwise(ring, x)


def _exp(ring: Ring, x: Poly) -> Poly:
    return powers.exp(ring, x)


def _root(ring: Ring, x: Poly) -> Poly:
    return powers.rational_power(ring, x, HALF)


def _power(ring: Ring, base: Poly, exponent: Poly) -> Poly:
    return powers.power(ring, base, exponent)


def _cosh(ring: Ring, x: Poly) -> Poly:
    return (powers.exp(ring, x) + powers.exp(ring, -x)).scaled(HALF)


def _sinh(ring: Ring, x: Poly) -> Poly:
    return powers.exp(ring, x) - _cosh(ring, x)


def _erf(ring: Ring, x: Poly) -> Poly:
    stretched = products.times(ring, powers.rational_power(ring, constant(2), HALF), x)
    return apply(ring, "Phi", stretched).scaled(2).shifted(-1)


def _phi(ring: Ring, x: Poly) -> Poly | None:
    return normal_density(ring, x) if ring.thorough or not x else _symmetric("phi", None, 1)(ring, x)


def _quantile(ring: Ring, x: Poly) -> Poly | None:
    if x.value == HALF or (inner := _inside(x, "Phi")) is not None:
        return ZERO if x.value == HALF else inner
    if (inner := _inside(ONE - x, "Phi")) is not None:
        return -inner
    mirrored = ring.has(Kind.APPLY, "Phi_inverse", ONE - x) and not ring.has(Kind.APPLY, "Phi_inverse", x)
    return -_kept(ring, "Phi_inverse", ONE - x) if mirrored else None


def _recurrence_steps(ring: Ring, x: Poly) -> int:
    """How far to lower an argument of Γ or ψ, so that it is as low as is safe from the poles."""
    steps = floor(x.offset)
    if x.value is not None:
        return ceil(x.value) - 1 if abs(steps) < 300 else 0
    if not ring.thorough or abs(steps) > _LONGEST_RECURRENCE:
        return 0
    if signs.of(ring, x.shifted(-steps)) == signs.POSITIVE:
        return steps
    safe = (k for k in range(steps - 1, 0, -1) if signs.of(ring, x.shifted(-k)) == signs.POSITIVE)
    return next(safe, min(steps - 1, 0))


def _gamma(ring: Ring, x: Poly) -> Poly | None:
    if x.value in (1, HALF):
        return ONE if x.value == 1 else powers.rational_power(ring, pi(ring), HALF)
    if not (steps := _recurrence_steps(ring, x)):
        return None
    rising = products.product(ring, [x.shifted(-k - 1) for k in range(steps)])
    falling = [powers.reciprocal(ring, x.shifted(k)) for k in range(-steps)]
    return products.product(ring, [rising, *falling, apply(ring, "gamma", x.shifted(-steps))])


def _polygamma(ring: Ring, order: Poly, x: Poly) -> Poly | None:
    if order.value is None or order.value.denominator > 1 or order.value < 0 or (x.value and not ring.thorough):
        return None
    m, steps = int(order.value), _recurrence_steps(ring, x)
    if not steps:
        return None
    passed = [x.shifted(-k - 1) for k in range(steps)] + [x.shifted(k) for k in range(-steps)]
    gain = total(powers.rational_power(ring, each, -m - 1) for each in passed).scaled((-1) ** m * factorial(m))
    return apply(ring, "polygamma", order, x.shifted(-steps)) + (gain if steps > 0 else -gain)


def _binomial(ring: Ring, n: Poly, k: Poly) -> Poly | None:
    natural = signs.is_integer(ring, n) and signs.is_nonnegative(ring, n)
    for count in (k.value, (n - k).value if natural else None):
        if count is not None and count.denominator == 1 and count <= (_LONGEST_RECURRENCE if n.value is None else 300):
            falling = products.product(ring, [n.shifted(-j) for j in range(int(count))])
            return falling.scaled(Fraction(1, factorial(int(count)))) if count >= 0 else ZERO
    arguments = [each.shifted(1) for each in (n, k, n - k)]
    summed = any(leaf.kind is Kind.INDEX for leaf in k.leaves)  # the binomial theorem may yet apply
    if ring.thorough and not summed and all(signs.of(ring, each) == signs.POSITIVE for each in arguments):
        whole, *parts = [apply(ring, "gamma", each) for each in arguments]
        return powers.quotient(ring, whole, products.product(ring, parts))
    return None


def _extreme(name: str, direction: int) -> Callable[[Ring, Poly, Poly], Poly]:
    def rule(ring: Ring, a: Poly, b: Poly) -> Poly:
        sign = signs.of(ring, (a - b).scaled(direction))
        if not sign & signs.NEGATIVE or not sign & signs.POSITIVE:
            return b if sign & signs.NEGATIVE else a
        if ring.thorough:
            return (a + b + powers.absolute(ring, a - b).scaled(direction)).scaled(HALF)
        return _kept(ring, name, *((b, a) if ring.has(Kind.APPLY, name, b, a) else (a, b)))

    return rule


def _sign(ring: Ring, x: Poly) -> Poly | None:
    known = {signs.POSITIVE: ONE, signs.NEGATIVE: -ONE, signs.NIL: ZERO}.get(signs.of(ring, x))
    if known is not None:
        return known
    return _symmetric("sign", ZERO, -1)(ring, x) if primitive(x) == x else apply(ring, "sign", primitive(x))


def _rounding(rounded: Callable[[Fraction], int]) -> Callable[[Ring, Poly], Poly | None]:
    def rule(ring: Ring, x: Poly) -> Poly | None:
        if x.value is not None:
            return constant(rounded(Fraction(x.value)))
        return x if signs.is_integer(ring, x) else None

    return rule


def _decided(ring: Ring, x: Poly, accepted: int) -> Poly | None:
    sign = signs.of(ring, x)
    return ONE if not sign & ~accepted else ZERO if not sign & accepted else None


def _bare(ring: Ring, x: Poly) -> Poly:
    """Without the positive factors that all terms have."""
    common = tuple(pair for pair in lowest_powers(f for f, _ in x) if signs.of_power(ring, *pair) == signs.POSITIVE)
    return primitive(factoring.shifted_by(ring, x, raised(common, -1)) if common else x)


def _zero(ring: Ring, x: Poly) -> Poly:
    if (known := _decided(ring, x, signs.NIL)) is not None:
        return known
    x = _bare(ring, x)
    return _kept(ring, "zero", x if x[max(x)] > 0 else -x)


def _above(ring: Ring, x: Poly) -> Poly:
    if (known := _decided(ring, x, signs.POSITIVE)) is not None:
        return known
    x = _bare(ring, x)
    if ring.thorough and x.offset in (-2, -1, 1, 2) and signs.is_integer(ring, x):
        lower = x.shifted(-1)
        if x.offset > 0:
            return apply(ring, "above", lower) + is_zero(ring, lower)
        return apply(ring, "above", x.shifted(1)) - is_zero(ring, x)
    return _kept(ring, "above", x)


def _from(ring: Ring, x: Poly) -> Poly:
    if (known := _decided(ring, x, signs.NONNEGATIVE)) is not None:
        return known
    if ring.thorough:
        return apply(ring, "above", x) + is_zero(ring, x)
    if x.offset == -1 and signs.is_integer(ring, x):
        return apply(ring, "above", x.shifted(1))
    return _kept(ring, "from", _bare(ring, x))


_RULES: dict[str, Callable[..., Poly | None]] = {
    "exp": _exp,
    "log": lambda ring, x: powers.log(ring, x),
    "sqrt": _root,
    "abs": lambda ring, x: powers.absolute(ring, x),
    "power": _power,
    "sign": _sign,
    "floor": _rounding(floor),
    "ceil": _rounding(ceil),
    "sin": _wave("sin", _symmetric("sin", ZERO, -1)),
    "cos": _wave("cos", _symmetric("cos", ONE, 1)),
    "tan": _when_thorough(
        lambda ring, x: powers.quotient(ring, apply(ring, "sin", x), apply(ring, "cos", x)),
        _symmetric("tan", ZERO, -1, "atan"),
    ),
    "asin": lambda ring, x: waves.familiar_angle(ring, "asin", x) or _symmetric("asin", ZERO, -1)(ring, x),
    "acos": _acos,
    "atan": _atan,
    "sinh": _when_thorough(_sinh, _symmetric("sinh", ZERO, -1)),
    "cosh": _when_thorough(_cosh, _symmetric("cosh", ONE, 1)),
    "tanh": _when_thorough(
        lambda ring, x: powers.quotient(ring, _sinh(ring, x), _cosh(ring, x)), _symmetric("tanh", ZERO, -1)
    ),
    "erf": _when_thorough(_erf, _symmetric("erf", ZERO, -1)),
    "phi": _phi,
    "Phi": _symmetric("Phi", constant(HALF), -1, "Phi_inverse"),
    "Phi_inverse": _quantile,
    "gamma": _gamma,
    "factorial": lambda ring, x: apply(ring, "gamma", x.shifted(1)),
    "polygamma": _polygamma,
    "binomial": _binomial,
    "max": _extreme("max", 1),
    "min": _extreme("min", -1),
    "zero": _zero,
    "above": _above,
    "from": _from,
}
