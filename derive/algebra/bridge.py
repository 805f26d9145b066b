"""Scalars to SymPy and back, for what SymPy is good at. Importing this module imports SymPy, which is slow."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import sympy as sp

from derive.algebra.facts import Facts
from derive.algebra.normal.polynomial import Stuck
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number
from derive.tree.functions import DERIVED, derived, logarithm
from derive.tree.nodes import Expr, Symbol

_SAME: dict[str, Any] = {
    "exp": sp.exp, "log": sp.log, "abs": sp.Abs, "sign": sp.sign, "floor": sp.floor, "ceil": sp.ceiling,
    "sin": sp.sin, "cos": sp.cos, "tan": sp.tan, "asin": sp.asin, "acos": sp.acos, "atan": sp.atan,
    "sinh": sp.sinh, "cosh": sp.cosh, "tanh": sp.tanh, "erf": sp.erf, "gamma": sp.gamma, "factorial": sp.factorial,
    "polygamma": sp.polygamma, "binomial": sp.binomial, "max": sp.Max, "min": sp.Min,
}  # fmt: skip
_SPELT: dict[str, Callable[..., Any]] = {
    "sqrt": sp.sqrt,
    "phi": lambda x: sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi),
    "Phi": lambda x: sp.erfc(-x / sp.sqrt(2)) / 2,
    "Phi_inverse": lambda p: sp.sqrt(2) * sp.erfinv(2 * p - 1),
}
_DERIVED = {
    sp.cot: r"\cot", sp.sec: r"\sec", sp.csc: r"\csc", sp.coth: r"\coth", sp.sech: r"\operatorname{sech}",
    sp.csch: r"\operatorname{csch}", sp.asinh: r"\operatorname{arsinh}", sp.acosh: r"\operatorname{arcosh}",
    sp.atanh: r"\operatorname{artanh}", sp.erfc: r"\operatorname{erfc}", sp.beta: "B",
}  # fmt: skip
_NAMES = {function: name for name, function in _SAME.items()}
_CONSTANTS = {t.PI: sp.pi, t.E: sp.E, t.INFINITY: sp.oo}
_RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_LOGIC = {"and": sp.And, "or": sp.Or, "not": sp.Not}


class Translator:
    """The scalar nodes, both ways. A subclass says what becomes of the others."""

    def other_to_sympy(self, expr: Expr) -> Any:
        raise NotImplementedError

    def other_from_sympy(self, value: Any) -> Expr:
        raise NotImplementedError

    def to_sympy(self, expr: Expr) -> Any:
        to = self.to_sympy
        match expr:
            case t.Named(body=body):
                return to(body)
            case _ if not expr.shape.is_scalar:
                pass
            case t.Number(value):
                return sp.Rational(value.numerator, value.denominator)
            case t.Constant():
                return _CONSTANTS[expr]
            case t.Add(terms):
                return sp.Add(*map(to, terms))
            case t.Neg(operand):
                return -to(operand)
            case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
                return sp.Mul(*map(to, factors))
            case t.Div(above, below):
                return to(above) / to(below)
            case t.Power(base, exponent):
                return to(base) ** to(exponent)
            case t.Apply(function, arguments):
                return (_SAME.get(function) or _SPELT[function])(*map(to, arguments))
            case t.Indicator(condition) if _is_scalar_condition(condition):
                return sp.Piecewise((1, to(condition)), (0, True))
            case t.Cases(conditions, values, otherwise) if all(map(_is_scalar_condition, conditions)):
                last = [] if otherwise is None else [(to(otherwise), True)]
                return sp.Piecewise(*zip(map(to, values), map(to, conditions), strict=True), *last)
            case t.Relation(operator, left, right) if _is_scalar_condition(expr):
                return _RELATIONS[operator](to(left), to(right))
            case t.Logic(operator, operands):
                return _LOGIC[operator](*map(to, operands))
        return self.other_to_sympy(expr)

    def from_sympy(self, value: Any) -> Expr:
        value, back = sp.S(value) if isinstance(value, int) else value, self.from_sympy
        if isinstance(value, sp.MatrixExpr | sp.MatrixBase):
            return self.other_from_sympy(value)
        if isinstance(value, sp.Rational):
            whole = number(int(value.p))
            return whole if value.q == 1 else t.Div(whole, number(int(value.q)))
        for constant, known in _CONSTANTS.items():
            if value == known or (value == -known and constant == t.INFINITY):
                return constant if value == known else t.Neg(constant)
        if value is sp.EulerGamma:
            return t.Neg(apply("polygamma", t.ZERO, t.ONE))
        if isinstance(value, sp.Add | sp.Mul):
            return (add if isinstance(value, sp.Add) else multiply)(*map(back, value.args))
        if isinstance(value, sp.Pow):
            return t.Power(back(value.base), back(value.exp))
        if value.func in (sp.Max, sp.Min):
            return reduce(lambda a, b: apply(_NAMES[value.func], a, b), map(back, value.args))
        if value.func is sp.log and len(value.args) == 2:
            return logarithm(*map(back, value.args))
        if value.func in _NAMES:
            return apply(_NAMES[value.func], *map(back, value.args))
        if value.func in _DERIVED and _DERIVED[value.func] in DERIVED:
            arguments = value.args * 2 if value.func is sp.beta and len(value.args) == 1 else value.args
            return derived(_DERIVED[value.func], *map(back, arguments))
        if value.func is sp.loggamma:
            return apply("log", apply("gamma", back(value.args[0])))
        if isinstance(value, sp.Piecewise):
            last = back(value.args[-1].expr) if value.args[-1].cond is sp.true else None
            pairs = value.args[: -1 if last else None]
            return t.Cases(tuple(back(x.cond) for x in pairs), tuple(back(x.expr) for x in pairs), last)
        for operator, kind in _RELATIONS.items():
            if isinstance(value, kind):
                return t.Relation(operator, back(value.lhs), back(value.rhs))  # type: ignore[arg-type]
        for operator, kind in _LOGIC.items():
            if isinstance(value, kind):
                return t.Logic(operator, tuple(map(back, value.args)))  # type: ignore[arg-type]
        return self.other_from_sympy(value)


def _is_scalar_condition(condition: Expr) -> bool:
    if isinstance(condition, t.Logic):
        return all(map(_is_scalar_condition, condition.operands))
    if not isinstance(condition, t.Relation) or condition.operator not in _RELATIONS:
        return False
    return condition.left.shape.is_scalar and condition.right.shape.is_scalar


class Bridge(Translator):
    """Symbols carry their signs. A scalar that is made of arrays, or has an operator, crosses as a symbol."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.symbols: dict[Expr, Any] = {}

    def to_sympy(self, expr: Expr) -> Any:
        match expr:
            case t.Apply("binomial", (n, k)) if not self._is_quotient_of_gammas(n, k):
                return self.other_to_sympy(expr)
        return super().to_sympy(expr)

    def _is_quotient_of_gammas(self, n: Expr, k: Expr) -> bool:
        """As SymPy takes it to be. At a negative integer n, that holds only as n moves while an integer k stays."""
        return self.facts.positive(add(n, t.ONE)) or (self.facts.integer(k) and not n.free <= k.free)

    def other_to_sympy(self, expr: Expr) -> Any:
        if not expr.shape.is_scalar:
            raise Stuck("SymPy is asked about scalars only")
        if expr not in self.symbols:
            tests = ("positive", "negative", "nonnegative", "nonpositive", "nonzero")
            known = {next((test for test in tests if getattr(self.facts, test)(expr)), "real"): True, "real": True}
            known |= {"integer": True} if self.facts.integer(expr) else {}
            self.symbols[expr] = sp.Symbol(f"s{len(self.symbols)}", **known)
        return self.symbols[expr]

    def other_from_sympy(self, value: Any) -> Expr:
        found = next((expr for expr, symbol in self.symbols.items() if symbol == value), None)
        if found is None:
            raise Stuck(f"no tree for SymPy's {type(value).__name__}")
        return found

    def function_of(self, x: Symbol, expr: Expr) -> tuple[Any, Any]:
        """The expression and the variable, which must not cross inside something that SymPy takes for a constant."""
        value = self.to_sympy(expr)
        if any(x in each.free and each != x for each in self.symbols):
            raise Stuck("SymPy cannot see the variable")
        return value, self.to_sympy(x)
