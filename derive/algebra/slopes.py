"""The derivatives of the scalar functions."""

from collections.abc import Callable

from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract
from derive.tree.nodes import HALF, ONE, PI, TWO, ZERO, Expr


def _square(x: Expr) -> Expr:
    return t.Power(x, TWO)


def _root_of_complement(x: Expr) -> Expr:
    return apply("sqrt", subtract(ONE, _square(x)))


def _digamma_after(x: Expr) -> Expr:
    return apply("polygamma", ZERO, add(x, ONE))


def _exceeds(a: Expr, b: Expr) -> Expr:
    return t.Indicator(t.Relation(">", a, b))


ENTIRE = ("exp", "sin", "cos", "sinh", "cosh", "tanh", "erf", "phi", "Phi", "atan")
"""The functions that are smooth on the whole real line."""

INCREASING = ("exp", "log", "sqrt", "Phi", "Phi_inverse", "tanh", "atan", "asin", "erf", "sinh")
"""Strictly, on the whole of their domains."""

SLOPES: dict[str, Callable[..., tuple[Expr | None, ...]]] = {
    "exp": lambda x: (apply("exp", x),),
    "log": lambda x: (t.Div(ONE, x),),
    "sqrt": lambda x: (t.Div(HALF, apply("sqrt", x)),),
    "abs": lambda x: (apply("sign", x),),
    **dict.fromkeys(("sign", "floor", "ceil"), lambda x: (ZERO,)),
    "sin": lambda x: (apply("cos", x),),
    "cos": lambda x: (t.Neg(apply("sin", x)),),
    "tan": lambda x: (add(ONE, _square(apply("tan", x))),),
    "asin": lambda x: (t.Div(ONE, _root_of_complement(x)),),
    "acos": lambda x: (t.Neg(t.Div(ONE, _root_of_complement(x))),),
    "atan": lambda x: (t.Div(ONE, add(ONE, _square(x))),),
    "sinh": lambda x: (apply("cosh", x),),
    "cosh": lambda x: (apply("sinh", x),),
    "tanh": lambda x: (subtract(ONE, _square(apply("tanh", x))),),
    "erf": lambda x: (t.Div(multiply(TWO, apply("exp", t.Neg(_square(x)))), apply("sqrt", PI)),),
    "phi": lambda x: (t.Neg(multiply(x, apply("phi", x))),),
    "Phi": lambda x: (apply("phi", x),),
    "Phi_inverse": lambda x: (t.Div(ONE, apply("phi", apply("Phi_inverse", x))),),
    "gamma": lambda x: (multiply(apply("gamma", x), apply("polygamma", ZERO, x)),),
    "factorial": lambda x: (multiply(apply("factorial", x), _digamma_after(x)),),
    "polygamma": lambda order, x: (None, apply("polygamma", add(order, ONE), x)),
    "binomial": lambda n, k: (
        multiply(apply("binomial", n, k), subtract(_digamma_after(n), _digamma_after(subtract(n, k)))),
        multiply(apply("binomial", n, k), subtract(_digamma_after(subtract(n, k)), _digamma_after(k))),
    ),
    "max": lambda a, b: (_exceeds(a, b), subtract(ONE, _exceeds(a, b))),
    "min": lambda a, b: (_exceeds(b, a), subtract(ONE, _exceeds(b, a))),
}
"""The derivative of each function by each argument, away from its kinks and jumps."""
