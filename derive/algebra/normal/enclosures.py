"""The sign of a number such as e − 2, from intervals that are sure to hold it. Importing this module imports mpmath."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from mpmath.ctx_iv import MPIntervalContext
from mpmath.ctx_mp import MPContext

from derive.algebra.normal import signs
from derive.algebra.normal.polynomial import Atom, Kind, Poly, Rational, Stuck, monomial

_PRECISIONS, _GUARD_BITS = (80, 640), 30
_LARGEST_ARGUMENT = 10**9
"""Of a function: beyond it, the value's exponent alone can fill the memory."""
_MONOTONE = ("atan", "sinh", "tanh", "erf", "floor", "ceil")


def sign(poly: Poly) -> int:
    """Of a scalar without symbols."""
    for bits in _PRECISIONS:
        with suppress(Stuck):
            value = _enclosure(bits)(poly)
            # mpmath rounds a function's value outwards, but may be off in the last bit.
            if abs(value).a > value.delta:
                return signs.POSITIVE if value.a > 0 else signs.NEGATIVE
    return signs.ANY


@cache
def _enclosure(bits: int) -> _Enclosure:
    return _Enclosure(bits)


class _Enclosure:
    """Has contexts of its own, since the precision of mpmath's is shared by all threads."""

    def __init__(self, bits: int) -> None:
        self.iv = MPIntervalContext()
        self.iv.prec = bits

    def __call__(self, poly: Poly) -> Any:
        total = self.iv.mpf(0)
        for (factors, _), coefficient in poly.items():
            term = self.number(coefficient)
            for atom, exponent in factors:
                term *= self.power(self.atom(atom), exponent)
            total += term
        return total

    def number(self, value: Rational) -> Any:
        return self.iv.mpf(value.numerator) / value.denominator

    def power(self, base: Any, exponent: Rational) -> Any:
        if exponent < 0:
            _within(abs(base), 0)
        if exponent.denominator == 1 and abs(exponent.numerator) < _LARGEST_ARGUMENT:
            return base ** int(exponent)
        return self.function("exp", self.number(exponent) * self.iv.log(_within(base, 0)))

    def atom(self, atom: Atom) -> Any:
        match atom.kind, atom.args:
            case Kind.PI, ():
                return +self.iv.pi
            case Kind.PRIME, (number,):
                return self.number(number)
            case Kind.GROUP, (poly,):
                return self(poly)
            case Kind.ABS, (inner,):
                return abs(self.atom(inner))
            case Kind.LOG, (inner,):
                return self.iv.log(_within(abs(self.atom(inner)), 0))
            case Kind.EXP, (factors,):
                return self.function("exp", self(monomial(factors)))
            case Kind.APPLY, ("polygamma", order, x) if type(order.value) is int and 0 <= order.value < 100:
                return self.monotone(lambda mp, y: mp.psi(order.value, y), _within(self(x), 0), floor=1)
            case Kind.APPLY, ("binomial", n, k):
                whole, *parts = (self.function("gamma", self(each.shifted(1))) for each in (n, k, n - k))
                return whole / parts[0] / parts[1]
            case Kind.APPLY, (name, x):
                return self.function(name, self(x))
        raise Stuck("not a formula in numbers")

    def function(self, name: str, x: Any) -> Any:
        iv, x = self.iv, _within(x, -_LARGEST_ARGUMENT, _LARGEST_ARGUMENT)
        match name:
            case "exp" | "sin" | "cos":
                return getattr(iv, name)(x)
            case "tan":
                return iv.sin(x) * self.power(iv.cos(x), -1)
            case "cosh":
                return (iv.exp(x) + iv.exp(-x)) / 2
            case "phi":
                return iv.exp(-(x**2) / 2) / iv.sqrt(2 * iv.pi)
            case "gamma":
                return iv.gamma(_within(x, 0))
            case "Phi":
                return self.monotone(lambda mp, y: mp.erfc(y), -x / iv.sqrt(2)) / 2
            case "Phi_inverse":
                return iv.sqrt(2) * self.monotone(lambda mp, y: mp.erfinv(y), _within(2 * x - 1, -1, 1))
            case "asin" | "acos":
                return self.monotone(lambda mp, y: getattr(mp, name)(y), _within(x, -1, 1))
            case _ if name in _MONOTONE:
                return self.monotone(lambda mp, y: getattr(mp, name)(y), x)
        raise Stuck("no bounds for this function")

    def monotone(self, function: Callable[[Any, Any], Any], x: Any, floor: int = 0) -> Any:
        """From the values at the ends, whose error is relative to their size, or to `floor` if that is larger."""
        mp = MPContext()  # a function raises its context's precision while it runs
        mp.prec = self.iv.prec + _GUARD_BITS
        ends = self.iv.mpf(sorted(function(mp, mp.mpf(end)) for end in (x.a, x.b)))
        return ends + (abs(ends) + floor) * self.iv.mpf([-1, 1]) / 2**self.iv.prec


def _within(x: Any, lower: int, upper: int | None = None) -> Any:
    if not x.a > lower or (upper is not None and not x.b < upper):
        raise Stuck("an argument may be outside the function's domain")
    return x
