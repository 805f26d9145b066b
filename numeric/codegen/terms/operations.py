"""The scalar operations of terms: what each one means, what it costs, and how each target spells it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import pi, sqrt
from typing import Any

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import add, apply, subtract
from derive.tree.nodes import Expr


@dataclass(frozen=True)
class Operation:
    noun: str
    """What an intermediate result is called."""
    compute: Callable[..., Any]
    meaning: Callable[..., Expr] | None
    """As a tree, for the oracle."""
    code: str
    """For any target without an entry in `spellings`; `{xp}` is the array library."""
    spellings: dict[str, str | None] = field(default_factory=dict)
    """By target, with `python` for plain numbers. None: use the definition in `kernels`, if there is one."""
    cost: int = 1
    """In multiplications, roughly."""

    def spelling(self, target: str) -> str | None:
        return self.spellings.get(target, self.code)


def _special(name: str) -> Callable[..., Any]:
    def compute(*args: Any) -> Any:
        from scipy import special

        return getattr(special, name)(*args)

    return compute


def _elementary(name: str, cost: int = 5, meaning: Callable[..., Expr] | None = None, **spellings: str) -> Operation:
    spellings = {"python": f"math.{name}({{0}})", **spellings}
    return Operation(
        name, getattr(np, name), meaning or partial(apply, name), f"{{xp}}.{name}({{0}})", {**spellings}, cost
    )


def _in_scipy(name: str, meaning: Callable[..., Expr], cost: int, **spellings: str | None) -> Operation:
    spellings = {"torch": f"torch.special.{name}({{0}})", "numba": None, "python": None, **spellings}
    return Operation(name, _special(name), meaning, f"special.{name}({{0}})", spellings, cost)


def _comparison(sign: str, compute: Callable[..., Any], written: t.Comparison) -> Operation:
    return Operation("condition", compute, partial(t.Relation, written), f"{{0}} {sign} {{1}}")


def _connective(word: Any, sign: str, compute: Callable[..., Any]) -> Operation:
    return Operation("condition", compute, lambda *operands: t.Logic(word, operands), f"{{0}} {sign} {{1}}")


def _extreme(name: str) -> Operation:
    function, builtin = f"{name}imum", f"{name}({{0}}, {{1}})"
    return Operation(
        function,
        getattr(np, function),
        partial(apply, name),
        f"{{xp}}.{function}({{0}}, {{1}})",
        {"python": builtin},
        3,
    )


def _constant(name: str, value: Any, meaning: Expr | None, code: str) -> Operation:
    return Operation(name, lambda: value, None if meaning is None else lambda: meaning, code, cost=0)


def _log_of(function: str) -> Callable[[Expr], Expr]:
    return lambda x: apply("log", apply(function, x))


def _mills(x: Any) -> Any:
    return sqrt(pi / 2) * _special("erfcx")(x * sqrt(0.5))


def _choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return t.Cases((condition,), (then,), otherwise)


def _both(code: str) -> dict[str, Any]:
    return {"python": code, "numba": code}


def _differentiable(code: str | None) -> dict[str, Any]:
    return {"jax": code, "torch": code}


OPERATIONS: dict[str, Operation] = {
    "pi": _constant("pi", pi, t.PI, "math.pi"),
    "inf": _constant("infinity", np.inf, t.INFINITY, "math.inf"),
    "nan": _constant("undefined", np.nan, t.Div(t.ZERO, t.ZERO), "math.nan"),
    "true": _constant("always", True, None, "True"),
    "false": _constant("never", False, None, "False"),
    "exp": _elementary("exp", numba="_exp({0})"),
    "log": _elementary("log", numba="_log({0})"),
    "expm1": _elementary("expm1", 6, lambda x: subtract(apply("exp", x), t.ONE), numba="_expm1({0})"),
    "log1p": _elementary("log1p", 6, lambda x: apply("log", add(t.ONE, x)), numba="_log1p({0})"),
    "sqrt": _elementary("sqrt", 3),
    "abs": _elementary("abs", 1, python="abs({0})"),
    "sign": _elementary("sign", 1, python="(({0} > 0) - ({0} < 0))"),
    **{name: _elementary(name, 1) for name in ("floor", "ceil")},
    **{name: _elementary(name, 20) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{name: _elementary(name, 20, numba=f"math.{name}({{0}})") for name in ("asin", "acos", "atan")},
    "hypot": Operation(
        "length", np.hypot, None, "{xp}.hypot({0}, {1})",
        {"python": "math.hypot({0}, {1})", "numba": "_hypot({0}, {1})"}, 10,
    ),
    "power": Operation("power", np.power, t.Power, "{0} ** {1}", cost=20),
    "erf": _in_scipy("erf", partial(apply, "erf"), 50, **_both("math.erf({0})")),
    "ndtr": _in_scipy(
        "ndtr", partial(apply, "Phi"), 50,
        torch="0.5 * torch.special.erfc(-math.sqrt(0.5) * {0})", jax="0.5 * special.erfc(-math.sqrt(0.5) * {0})",
    ),
    "log_ndtr": _in_scipy("log_ndtr", _log_of("Phi"), 90, **_differentiable(None)),
    "mills": Operation(
        "mills_ratio", _mills, lambda x: t.Div(apply("Phi", t.Neg(x)), apply("phi", x)),
        "math.sqrt(math.pi / 2) * special.erfcx(math.sqrt(0.5) * {0})",
        dict.fromkeys(("python", "numba", "jax", "torch")), 120,
    ),
    "ndtri": _in_scipy("ndtri", partial(apply, "Phi_inverse"), 80),
    "gamma": _in_scipy("gamma", partial(apply, "gamma"), 70, torch=None, **_both("math.gamma({0})")),
    "gammaln": _in_scipy(
        "gammaln", lambda x: apply("log", apply("abs", apply("gamma", x))), 70, **_both("math.lgamma({0})")
    ),
    "digamma": _in_scipy("digamma", partial(apply, "polygamma", t.ZERO), 70),
    "trigamma": Operation(
        "trigamma", partial(_special("polygamma"), 1), partial(apply, "polygamma", t.ONE), "special.polygamma(1, {0})",
        {"torch": "torch.special.zeta(2, {0})", "numba": None, "python": None}, 200,
    ),
    "polygamma": Operation(
        "polygamma", _special("polygamma"), partial(apply, "polygamma"), "special.polygamma({0}, {1})",
        {"torch": "torch.special.polygamma({0}, {1})", "numba": None, "python": None}, 200,
    ),
    "max": _extreme("max"),
    "min": _extreme("min"),
    # max(x, y) and |x − y| of a log-sum-exp, which must take the same side of a tie for the derivative to be right.
    "larger": Operation(
        "larger", np.maximum, partial(apply, "max"), "np.maximum({0}, {1})",
        {**_both("max({0}, {1})"), **_differentiable(None)}, 3,
    ),
    "gap": Operation(
        "gap", lambda x, y: np.abs(x - y), lambda x, y: apply("abs", subtract(x, y)), "",
        dict.fromkeys(("python", "numpy", "numba", "jax", "torch")), 2,
    ),
    "<": _comparison("<", np.less, "<"),
    "<=": _comparison("<=", np.less_equal, "<="),
    "==": _comparison("==", np.equal, "="),
    "and": _connective("and", "&", np.logical_and),
    "or": _connective("or", "|", np.logical_or),
    "not": Operation("condition", np.logical_not, lambda x: t.Logic("not", (x,)), "~{0}", _both("not {0}")),
    "where": Operation("choice", np.where, _choice, "{xp}.where({0}, {1}, {2})", _both("{1} if {0} else {2}"), 4),
    # As `where`, but each side is computed only where it is wanted.
    "piecewise": Operation("choice", np.where, _choice, "{xp}.where({0}, {1}, {2})", _both("{1} if {0} else {2}"), 4),
    "polynomial": Operation(
        "series", lambda x, data: np.polyval(data[1], x), None, "_polynomial({0}, {1})",
        {"numba": "_horner({0}, {1})"}, 40,
    ),
    "hold": Operation("value", lambda x: x, lambda x: x, "{0}", cost=0),
}  # fmt: skip

CONDITIONS = frozenset(("<", "<=", "==", "and", "or", "not", "true", "false"))
ELEMENTWISE = frozenset((*OPERATIONS, "number", "add", "mul"))
ARITHMETIC = frozenset(("input", "number", "add", "mul", "hold", "pi"))
"""What a term without calls is made of."""
