"""The interval that a term's values lie in, as far as the hypotheses show at a glance."""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from math import inf, isnan, pi
from typing import NamedTuple

from numeric.codegen.terms.core import Term


class Bounds(NamedTuple):
    lower: float = -inf
    upper: float = inf
    open_below: bool = False
    open_above: bool = False
    integer: bool = False

    @property
    def nonnegative(self) -> bool:
        return self.lower >= 0

    @property
    def positive(self) -> bool:
        return self.lower > 0 or (self.lower == 0 and self.open_below)

    @property
    def nonzero(self) -> bool:
        return self.positive or self.negated.positive

    @property
    def negated(self) -> "Bounds":
        return Bounds(-self.upper, -self.lower, self.open_above, self.open_below, self.integer)

    def meet(self, other: "Bounds") -> "Bounds":
        lower, open_below = max((self.lower, self.open_below), (other.lower, other.open_below))
        upper, closed_above = min((self.upper, not self.open_above), (other.upper, not other.open_above))
        return Bounds(lower, upper, open_below, not closed_above, self.integer or other.integer)

    def join(self, other: "Bounds") -> "Bounds":
        lower, open_below = min((self.lower, self.open_below), (other.lower, other.open_below))
        upper, closed_above = max((self.upper, not self.open_above), (other.upper, not other.open_above))
        return Bounds(lower, upper, open_below, not closed_above, self.integer and other.integer)

    def plus(self, other: "Bounds") -> "Bounds":
        return Bounds(
            self.lower + other.lower,
            self.upper + other.upper,
            self.open_below or other.open_below,
            self.open_above or other.open_above,
            self.integer and other.integer,
        )

    def times(self, other: "Bounds") -> "Bounds":
        corners = [
            (0.0 if isnan(a * b) else a * b, (open_a and bool(b or open_b)) or (open_b and bool(a or open_a)))
            for a, open_a in ((self.lower, self.open_below), (self.upper, self.open_above))
            for b, open_b in ((other.lower, other.open_below), (other.upper, other.open_above))
        ]
        integer = self.integer and other.integer
        return reduce(Bounds.join, (Bounds(value, value, strict, strict, integer) for value, strict in corners))

    def power(self, exponent: Fraction) -> "Bounds":
        if exponent == 1:
            return self
        if not self.nonnegative:
            unsigned = exponent % 2 == 0 or exponent.denominator > 1
            return Bounds(0, open_below=self.nonzero or exponent < 0) if unsigned else ANYWHERE
        low, high = (_power(end, exponent) for end in (self.lower, self.upper))
        if exponent < 0:
            return Bounds(high, low, self.open_above or high == 0, self.open_below)
        return Bounds(low, high, self.open_below, self.open_above, self.integer and exponent.denominator == 1)


ANYWHERE, POSITIVE, NONNEGATIVE = Bounds(), Bounds(0, open_below=True), Bounds(0)
NATURAL = Bounds(1, integer=True)
_PROBABILITY = Bounds(0, 1, True, True)


def _power(value: float, exponent: Fraction) -> float:
    try:
        return float(value ** float(exponent))
    except (OverflowError, ZeroDivisionError):
        return inf


def exactly(value: Fraction) -> Bounds:
    if abs(value) > 1e300:
        return Bounds(1e300) if value > 0 else Bounds(upper=-1e300)
    return Bounds(float(value), float(value), integer=value.denominator == 1)


def _same_sign(x: Bounds) -> Bounds:
    sign = POSITIVE if x.positive else NONNEGATIVE if x.nonnegative else ANYWHERE
    return sign.meet(_same_sign(x.negated).negated) if x.upper <= 0 and x.lower < 0 else sign


def _exp(x: Bounds) -> Bounds:
    return _same_sign(x).plus(exactly(Fraction(1))).meet(POSITIVE)


def _real_power(x: Bounds, y: Bounds) -> Bounds:
    if not x.nonnegative:
        return ANYWHERE
    return _exp(_log(x).times(y)) if x.positive else _exp(_log(x).times(y)).join(Bounds(0, 0))


def _log(x: Bounds) -> Bounds:
    return _same_sign(x.plus(exactly(Fraction(-1))))


def _maximum(x: Bounds, y: Bounds) -> Bounds:
    return x.join(y).meet(x.meet(y)._replace(upper=inf, integer=False))


_RULES: dict[str, Callable[..., Bounds]] = {
    "pi": lambda: Bounds(pi, pi),
    "position": lambda: NATURAL,
    "delta": lambda: Bounds(0, 1, integer=True),
    "exp": _exp,
    "log": _log,
    "expm1": lambda x: _exp(x).plus(exactly(Fraction(-1))),
    "abs": lambda x: Bounds(0, open_below=x.nonzero, integer=x.integer),
    "gap": lambda x, y: NONNEGATIVE,
    "hypot": lambda x, y: Bounds(0, open_below=x.nonzero or y.nonzero),
    "cosh": lambda x: Bounds(1),
    "ndtr": lambda x: _PROBABILITY,
    "log_ndtr": lambda x: POSITIVE.negated,
    "mills": lambda x: POSITIVE,
    "gamma": lambda x: POSITIVE if x.positive else ANYWHERE,
    "power": _real_power,
    "where": lambda _, x, y: x.join(y),
    "min": lambda x, y: _maximum(x.negated, y.negated).negated,
    "product": lambda x: _same_sign(x) if x.nonnegative else ANYWHERE,
    "gather": lambda x, _: x,
    **dict.fromkeys(("max", "larger"), _maximum),
    **dict.fromkeys(("hold", "opaque", "largest", "shift"), lambda x: x),
    **dict.fromkeys(("log1p", "sinh", "atan", "asin"), _same_sign),
    **dict.fromkeys(("tanh", "erf"), lambda x: _same_sign(x).meet(Bounds(-1, 1, True, True))),
    **dict.fromkeys(("sin", "cos", "sign"), lambda x: Bounds(-1, 1)),
    **dict.fromkeys(("floor", "ceil"), lambda x: Bounds(0 if x.nonnegative else -inf, integer=True)),
}


def bounds_of(term: Term) -> Bounds:
    """Use `term.bounds`, which keeps the result."""
    match term.op:
        case "number":
            return exactly(term.data)
        case "input":
            return term.data.bounds
        case "add":
            return reduce(Bounds.plus, (arg.bounds for arg in term.args))
        case "mul":
            powers = (base.bounds.power(exponent) for base, exponent in term.factors)
            return reduce(Bounds.times, powers, exactly(term.coefficient))
        case "sum":
            filled = all(axis.size.bounds.positive for axis in term.bound)
            return term.args[0].bounds.times(NATURAL if filled else Bounds(0, integer=True))
    return _RULES[term.op](*(arg.bounds for arg in term.args)) if term.op in _RULES else ANYWHERE
