"""Other ways to write each function, so that what would cancel in floating point cancels in algebra instead.

An identity holds everywhere. An expansion holds in a region, and splits a function there into leading terms, which
are exact, and a remainder that is computed on its own.
"""

from collections.abc import Callable
from fractions import Fraction
from math import comb, factorial
from typing import NamedTuple

from flint import fmpq

from numeric.codegen.stability.rational import cancelled
from numeric.codegen.terms.core import HALF, ONE, PI, Term, add, call, hold, number, rewrite
from numeric.codegen.terms.kernels import TAIL_START, fraction_tail, normal_density, polynomial

Rewriting = dict[str, Callable[[Term], Term]]
"""By the name of a function, its value in other terms."""

_ROOT_TWO = number(2) ** HALF
_STIRLING_START = 64
_STIRLING_TERMS = 5
_LEADING_TERMS = 5


def replaced(term: Term, rules: Rewriting) -> Term:
    return rewrite(term, lambda each: rules[each.op](*each.args) if each.op in rules and not each.is_constant else each)


def _exp(x: Term) -> Term:
    return call("exp", x)


def _complement(x: Term) -> Term:
    return 1 - call("ndtr", -x)


def _through_erf(x: Term) -> Term:
    return (1 + call("erf", x / _ROOT_TWO)) / 2


BASIC: Rewriting = {
    "sinh": lambda x: (_exp(x) - _exp(-x)) / 2,
    "cosh": lambda x: (_exp(x) + _exp(-x)) / 2,
    "tanh": lambda x: (_exp(2 * x) - 1) / (_exp(2 * x) + 1),
    "tan": lambda x: call("sin", x) / call("cos", x),
    "erf": lambda x: 1 - 2 * call("ndtr", -_ROOT_TWO * x),
}
"""To the few functions that have expansions."""

IDENTITIES: tuple[Rewriting, ...] = (
    {"exp": lambda x: 1 + call("expm1", x)},
    {"log": lambda x: call("log1p", cancelled(x - 1))},
    {"cos": lambda x: 1 - 2 * call("sin", x / 2) ** 2},
    {"cosh": lambda x: 1 + 2 * call("sinh", x / 2) ** 2},
    {"ndtr": _complement},
    {"ndtr": _through_erf},
    {"ndtr": lambda x: normal_density(x) * call("mills", -x)},
    {"gamma": lambda x: (x - 1) * call("gamma", x - 1)},
)


class Expansion(NamedTuple):
    variable: Callable[[Term], Term]
    """What the function is expanded in, given its argument."""
    region: Callable[[Term], Term]
    forms: tuple[Callable[[Term], Term], ...]
    """With more and more leading terms."""


def _beyond(start: int) -> Callable[[Term], Term]:
    return lambda x: call("<", number(start), x)


def _normal_tail(depth: int) -> Callable[[Term], Term]:
    """1 − Φ(x) by Laplace's continued fraction."""

    def tail(x: Term) -> Term:
        rest = hold(fraction_tail(x, depth))
        for numerator in range(depth - 1, 0, -1):
            rest = numerator / (x + rest)
        return normal_density(x) / (x + rest)

    return tail


def _taylor(name: str, coefficient: Callable[[int], Fraction], radius: Fraction = Fraction(1)) -> Expansion:
    def series(x: Term) -> Term:
        orders = [n for n in range(_LEADING_TERMS, 80) if abs(coefficient(n)) * radius ** (n - _LEADING_TERMS) > 1e-20]
        first, step = orders[0], orders[1] - orders[0]
        rest = polynomial(x**step, f"{name}_remainder", [coefficient(n) for n in orders])
        return add(*(x**n * coefficient(n) for n in range(first))) + x**first * rest

    return Expansion(lambda x: x, lambda x: call("<", call("abs", x), number(radius)), (series,))


def _alternating(parity: int, denominator: Callable[[int], int | Fraction]) -> Callable[[int], Fraction]:
    return lambda n: Fraction((-1) ** (n // 2) * (n % 2 == parity)) / (denominator(n) or 1)


def _scaled(expansion: Expansion, outer: Callable[[Term], Term]) -> Expansion:
    (series,) = expansion.forms
    return expansion._replace(forms=(lambda x: outer(series(x)),))


def _bernoulli(n: int) -> Fraction:
    value = fmpq.bernoulli(n)
    return Fraction(int(value.p), int(value.q))


def _asymptotic(name: str, x: Term, divisor: Callable[[int], int]) -> Term:
    """Σ B_2n / (divisor(2n) x^2n), with its first term exact."""
    first, *rest = (_bernoulli(2 * n) / divisor(2 * n) for n in range(1, _STIRLING_TERMS + 1))
    return x**-2 * first + polynomial(x**-2, f"{name}_remainder", rest) / x**4


def _stirling(x: Term) -> Term:
    correction = hold(x * _asymptotic("stirling", x, lambda n: n * (n - 1)))
    return _exp((x - HALF) * call("log", x) - x + call("log", 2 * PI) / 2 + correction)


def _digamma(x: Term) -> Term:
    return call("log", x) - HALF / x - _asymptotic("digamma", x, lambda n: n)


def _trigamma(x: Term) -> Term:
    return (1 + HALF / x + _asymptotic("trigamma", x, lambda n: 1)) / x


def _far_left(outer: Callable[[Term], Term], variable: Callable[[Term], Term]) -> Expansion:
    tails = map(_normal_tail, (2, 4, 6))
    return Expansion(variable, _beyond(TAIL_START), tuple(lambda x, tail=tail: outer(tail(x)) for tail in tails))


_LOG = _taylor("log", lambda n: Fraction((-1) ** (n + 1), n) if n else Fraction(0), Fraction(1, 4))
_NORMAL = _taylor("normal", _alternating(1, lambda n: n * 2 ** (n // 2) * factorial(n // 2)))

EXPANSIONS: tuple[dict[str, Expansion], ...] = (
    {"ndtr": _far_left(lambda tail: tail, lambda x: -x)},
    {"ndtr": _far_left(lambda tail: 1 - tail, lambda x: x)},
    {"ndtr": Expansion(lambda x: x, _beyond(0), (_complement,))},
    {
        "gamma": Expansion(lambda x: x, _beyond(_STIRLING_START), (_stirling,)),
        "digamma": Expansion(lambda x: x, _beyond(_STIRLING_START), (_digamma,)),
        "trigamma": Expansion(lambda x: x, _beyond(_STIRLING_START), (_trigamma,)),
    },
    {
        "exp": _taylor("exp", lambda n: Fraction(1, factorial(n))),
        "sin": _taylor("sin", _alternating(1, factorial)),
        "cos": _taylor("cos", _alternating(0, factorial)),
        "atan": _taylor("atan", _alternating(1, lambda n: n), Fraction(1, 4)),
        "asin": _taylor(
            "asin", lambda n: Fraction(n % 2 * comb(n // 2 * 2, n // 2), 4 ** (n // 2) * max(n, 1)), HALF / 2
        ),
        "log": _LOG._replace(variable=lambda x: cancelled(x - ONE)),
        "ndtr": _scaled(_NORMAL, lambda series: series / (2 * PI) ** HALF + HALF),
    },
)
"""The functions of one family are expanded together, each where its own argument is in its region."""
