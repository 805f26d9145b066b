"""The scalar functions that `Apply` may name, and the built-in names that are defined through them."""

from collections.abc import Callable
from typing import TypeGuard

from derive.tree import nodes as t
from derive.tree.build import add, apply, entry, multiply, number, subtract, total, transpose
from derive.tree.nodes import ONE, TWO, ZERO, Expr
from derive.tree.traversal import fresh_indices

FUNCTIONS: dict[str, tuple[str, int]] = {
    "exp": (r"\exp", 1),
    "log": (r"\log", 1),
    "sqrt": (r"\sqrt", 1),
    "abs": (r"\operatorname{abs}", 1),
    "sign": (r"\operatorname{sign}", 1),
    "floor": (r"\operatorname{floor}", 1),
    "ceil": (r"\operatorname{ceil}", 1),
    "sin": (r"\sin", 1),
    "cos": (r"\cos", 1),
    "tan": (r"\tan", 1),
    "asin": (r"\arcsin", 1),
    "acos": (r"\arccos", 1),
    "atan": (r"\arctan", 1),
    "sinh": (r"\sinh", 1),
    "cosh": (r"\cosh", 1),
    "tanh": (r"\tanh", 1),
    "erf": (r"\operatorname{erf}", 1),
    "phi": (r"\phi", 1),  # the standard normal density
    "Phi": (r"\Phi", 1),  # its distribution function
    "Phi_inverse": (r"\Phi^{-1}", 1),
    "gamma": (r"\Gamma", 1),
    "factorial": (r"\operatorname{factorial}", 1),  # Γ(x + 1)
    "polygamma": (r"\psi", 2),  # (order, x); order 0 is the digamma function
    "binomial": (r"\binom", 2),  # (n, k); 0 for an integer k below 0 or above a natural n
    "max": (r"\max", 2),
    "min": (r"\min", 2),
}
"""The LaTeX of each, and its number of arguments."""


def is_wave(expr: Expr) -> TypeGuard[t.Apply]:
    return isinstance(expr, t.Apply) and expr.function in ("sin", "cos")


def filled_like(value: Expr, model: Expr) -> Expr:
    """A scalar, repeated to the shape of `model`."""
    return value if model.shape.is_scalar else multiply(value, t.Filled(1, *model.shape))


def sum_of_entries(array: Expr) -> Expr:
    axes = array.shape.axes
    indices = fresh_indices(len(axes), array)
    result = entry(array, *indices)
    for index, size in reversed(list(zip(indices, axes, strict=True))):
        result = total(index, size, result)
    return result


def _one_plus(x: Expr) -> Expr:
    return add(filled_like(ONE, x), x)


def _one_minus(x: Expr) -> Expr:
    return subtract(filled_like(ONE, x), x)


def _square(x: Expr) -> Expr:
    return t.Hadamard(x, x) if x.shape.is_matrix else t.Power(x, TWO)


def _diagonal(matrix: Expr) -> Expr:
    (index,) = fresh_indices(1, matrix)
    return t.Tabulate((index,), (matrix.shape.rows,), entry(matrix, index, index))


def _gamma(x: Expr) -> Expr:
    return apply("gamma", x)


def _beta(*arguments: Expr) -> Expr:
    if len(arguments) > 1:
        return t.Div(multiply(*map(_gamma, arguments)), _gamma(add(*arguments)))
    (vector,), (index,) = arguments, fresh_indices(1, *arguments)
    product = t.Reduce("product", index, ONE, vector.shape.rows, _gamma(entry(vector, index)))
    return t.Div(product, _gamma(sum_of_entries(vector)))


def _double_factorial(n: Expr) -> Expr:
    (index,) = fresh_indices(1, n)
    factor = subtract(add(n, TWO), multiply(TWO, index))
    return t.Reduce("product", index, ONE, apply("ceil", t.Div(n, TWO)), factor)


DERIVED: dict[str, Callable[..., Expr]] = {
    r"\cot": lambda x: t.Div(apply("cos", x), apply("sin", x)),
    r"\sec": lambda x: t.Div(ONE, apply("cos", x)),
    r"\csc": lambda x: t.Div(ONE, apply("sin", x)),
    r"\coth": lambda x: t.Div(apply("cosh", x), apply("sinh", x)),
    r"\operatorname{sech}": lambda x: t.Div(ONE, apply("cosh", x)),
    r"\operatorname{csch}": lambda x: t.Div(ONE, apply("sinh", x)),
    r"\operatorname{arsinh}": lambda x: apply("log", add(x, apply("sqrt", _one_plus(_square(x))))),
    r"\operatorname{arcosh}": lambda x: apply("log", add(x, apply("sqrt", t.Neg(_one_minus(_square(x)))))),
    r"\operatorname{artanh}": lambda x: multiply(t.HALF, apply("log", t.Div(_one_plus(x), _one_minus(x)))),
    r"\operatorname{erfc}": lambda x: multiply(TWO, apply("Phi", t.Neg(multiply(apply("sqrt", TWO), x)))),
    r"\operatorname{sigmoid}": lambda x: t.Div(ONE, _one_plus(apply("exp", t.Neg(x)))),
    r"\operatorname{logit}": lambda x: apply("log", t.Div(x, _one_minus(x))),
    r"\operatorname{softplus}": lambda x: apply("log", _one_plus(apply("exp", x))),
    r"\operatorname{ReLU}": lambda x: apply("max", x, ZERO),
    r"\operatorname{softmax}": lambda x: t.Div(apply("exp", x), sum_of_entries(apply("exp", x))),
    r"\operatorname{logsumexp}": lambda x: apply("log", sum_of_entries(apply("exp", x))),
    r"\operatorname{dfactorial}": _double_factorial,
    r"\operatorname{diag}": _diagonal,
    r"\operatorname{adj}": lambda x: multiply(t.Det(x), t.Power(x, number(-1))),
    r"\sigma_{\max}": lambda x: apply("sqrt", t.Eigenvalue(multiply(transpose(x), x), ONE)),
    "B": _beta,
}
"""Functions that need no rules of their own, since they are read as their definitions."""


def derived(name: str, *arguments: Expr) -> t.Named:
    return t.Named(name, (), arguments, DERIVED[name](*arguments))


def logarithm(x: Expr, base: Expr) -> t.Named:
    return t.Named(r"\log", (base,), (x,), t.Div(apply("log", x), apply("log", base)))


def delta(left: Expr, right: Expr) -> t.Named:
    return t.Named(r"\delta", (left, right), (), t.Indicator(t.Relation("=", left, right)))
