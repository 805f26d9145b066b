"""Special functions from arithmetic and polynomials: they vectorise in Numba, and differentiate well in the tails."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from flint import fmpz_poly
from numpy.polynomial import chebyshev

from numeric.codegen.terms.core import HALF, PI, ZERO, Term, add, call, hold, number, rewrite, where
from numeric.codegen.terms.operations import OPERATIONS

TAIL_START = 2
"""From here on the continued fraction of the normal tail replaces the quotient of φ and Φ."""
_POLE = 4  # x ↦ 1 / (x + _POLE) maps a half line to an interval on which the tail functions are very smooth
_FRACTION_DEPTH = 400
_POLYGAMMAS = ("trigamma", "polygamma")


def normal_density(x: Term) -> Term:
    return call("exp", -(x**2) / 2) / (2 * PI) ** HALF


def gamma_sign(x: Term) -> Term:
    half = call("floor", x) / 2
    return where(call("and", call("<", x, ZERO), call("<", call("floor", half), half)), -1, 1)


def polynomial(x: Term, name: str, coefficients: list[Any]) -> Term:
    """The lowest power comes first."""
    return call("polynomial", x, data=(name, tuple(float(each) for each in reversed(coefficients))))


def _on_half_line(x: Term, start: int, name: str, coefficients: list[float]) -> Term:
    reciprocal = hold(1 / (x + _POLE))
    return reciprocal * polynomial(1 - 2 * (start + _POLE) * reciprocal, name, coefficients)


def _fitted(function: Callable[[Any], Any], start: int, degree: int) -> list[float]:
    """The coefficients for `_on_half_line` of a function that falls like 1 / x."""
    nodes = chebyshev.chebpts1(16 * degree)
    shifted = 2 * (start + _POLE) / (1 - nodes)
    values = shifted * function(shifted - _POLE)
    fit = chebyshev.chebfit(nodes, values, degree)
    fit += chebyshev.chebfit(nodes, values - chebyshev.chebval(nodes, fit), degree)
    return list(chebyshev.cheb2poly(fit))


@cache
def _mills_coefficients() -> list[float]:
    return _fitted(OPERATIONS["mills"].compute, 0, 21)


@cache
def _fraction_coefficients(level: int) -> list[float]:
    def fraction(x: Any) -> Any:
        value = np.zeros_like(x)
        for numerator in range(_FRACTION_DEPTH, level - 1, -1):
            value = numerator / (x + value)
        return value

    return _fitted(fraction, TAIL_START, 19)


def fraction_tail(x: Term, level: int) -> Term:
    """level / (x + (level + 1) / (x + …)), for x from `TAIL_START` up."""
    return _on_half_line(x, TAIL_START, f"continued_fraction_{level}", _fraction_coefficients(level))


def _magnitude(x: Term) -> Term:
    """|x|, with at 0 the derivative of the side that the definitions below take there."""
    return where(call("<", x, ZERO), -x, x)


def _right_mills(x: Term) -> Term:
    return _on_half_line(x, 0, "mills_ratio", _mills_coefficients())


def _mills(x: Term) -> Term:
    right, left = hold(_right_mills(_magnitude(x))), where(call("<", x, ZERO), x, 0)
    return where(call("<", x, ZERO), (2 * PI) ** HALF * call("exp", left**2 / 2) - right, right)


def _ndtr(x: Term) -> Term:
    tail = hold(call("exp", -(x**2) / 2) * _right_mills(_magnitude(x)) / (2 * PI) ** HALF)
    return where(call("<", x, ZERO), tail, 1 - tail)


def _log_ndtr(x: Term) -> Term:
    # One log1p serves both sides. Far to the left it loses digits, but only ones that x² / 2 would swamp.
    far, size = number(10**9), _magnitude(x)
    ratio = hold(_right_mills(where(call("<", size, far), size, far)) / (2 * PI) ** HALF)
    exponent, negative = hold(-(x**2) / 2), call("<", x, ZERO)
    return where(negative, exponent, 0) + call("log1p", where(negative, ratio - 1, -ratio * call("exp", exponent)))


DEFINITIONS: dict[str, Callable[..., Term]] = {
    "mills": _mills,
    "ndtr": _ndtr,
    "log_ndtr": _log_ndtr,
    "gamma": lambda x: gamma_sign(x) * call("exp", call("gammaln", x)),
}
"""Printed as helper functions for the targets that have no good spelling of their own."""


def with_poles_reflected(term: Term) -> Term:
    """ψ′ and its derivatives from the right of 0 only. To the left SciPy takes time in |x|, and JAX is wrong."""
    return term if term.ops.isdisjoint(_POLYGAMMAS) else rewrite(term, _reflected)


def _reflected(term: Term) -> Term:
    if term.op not in _POLYGAMMAS or term.args[-1].bounds.nonnegative:
        return term
    *others, x = term.args
    order, is_left = int(others[0].data) if others else 1, call("<", x, ZERO)
    cotangent = hold(1 / call("tan", PI * hold(x - call("floor", x + HALF))))
    derivative = fmpz_poly([0, 1])  # of the cotangent, as a polynomial in it
    for _ in range(order):
        derivative = -derivative.derivative() * fmpz_poly([1, 0, 1])
    poles = PI ** (order + 1) * add(*(cotangent**power * int(each) for power, each in enumerate(derivative.coeffs())))
    right = call(term.op, *others, where(is_left, 1 - x, x))
    return where(is_left, (-1) ** order * right - poles, right)


def spelt_out(term: Term, differentiable: bool) -> Term:
    """The two halves of a log-sum-exp in ordinary operations."""
    if term.op not in ("larger", "gap"):
        return term
    x, y = term.args
    nothing_cancels = len((x - y).addends) == len(x.addends) + len(y.addends)
    if term.op == "gap" and nothing_cancels and not x.is_constant and not y.is_constant:
        huge = number(10**308 + HALF)  # a whole number this large would be written as infinity
        x = call("max", call("min", x, huge), -huge)  # ∞ − ∞ would be NaN
    if not differentiable:
        return term if term.op == "larger" else call("abs", y - x if x == ZERO else x - y)
    return where(call("<", x, y), *((y, x) if term.op == "larger" else (y - x, x - y)))
