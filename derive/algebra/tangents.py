"""The derivative of a tree by one scalar: one rule for each node."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from derive.algebra.normal.polynomial import Stuck
from derive.algebra.partials import partial_parts
from derive.algebra.slopes import ENTIRE, SLOPES
from derive.algebra.trees import is_series, norm_definition, same_indices, sum_over
from derive.tree import nodes as t
from derive.tree.build import (
    add,
    apply,
    entry,
    inverse,
    like,
    multiply,
    number,
    rational_value,
    subtract,
    transpose,
    zeros,
)
from derive.tree.nodes import HALF, ONE, TWO, ZERO, Expr, Symbol
from derive.tree.shapes import is_entrywise
from derive.tree.traversal import fresh_indices, fresh_name, names_in, rewrite, root_symbol, substitute, unnamed, walk


def _unit(size: Expr, index: Expr) -> Expr:
    return t.Slice(t.Identity(size), "column", index)


def _sum(*terms: Expr | None) -> Expr | None:
    kept = [term for term in terms if term is not None]
    return add(*kept) if kept else None


def _times(factor: Expr, tangent: Expr | None) -> Expr | None:
    return None if tangent is None else multiply(factor, tangent)


class Tangent:
    """The derivative by one scalar, a symbol or an entry. `None` stands for zero."""

    def __init__(self, variable: Expr) -> None:
        self.variable, self.root = variable, root_symbol(variable)
        self.done: dict[Expr, Expr | None] = {}
        self.member: tuple[Expr, ...] = ()
        self.direction: Expr = ONE
        if isinstance(variable, t.Index) and not (isinstance(variable.base, Symbol) and variable.base.family):
            array, at = variable.base, variable.indices
            units = [_unit(size, index) for size, index in zip(array.shape.axes, at, strict=True)]
            self.direction = (
                t.Transpose(units[0]) if array.shape.is_row else multiply(units[0], *map(t.Transpose, units[1:]))
            )
            variable = array
        if isinstance(variable, t.Index):
            self.member = variable.indices

    def __call__(self, expr: Expr) -> Expr | None:
        if self.root not in expr.free:
            return None
        if expr not in self.done:
            rule = _RULES.get(type(expr))
            if rule is None:
                raise Stuck(f"no derivative of {type(expr).__name__}")
            self.done[expr] = rule(self, self.apart(expr))
        return self.done[expr]

    def apart(self, expr: Any) -> Any:
        """With its bound indices renamed where the variable has the same."""
        for old in expr.binds if isinstance(expr, t.Reduce | t.Tabulate) else ():
            if old.name in names_in(self.variable):
                (new,) = fresh_indices(1, expr, self.variable)
                body = substitute(expr.body, {old: new})
                if isinstance(expr, t.Reduce):
                    expr = replace(expr, index=new, body=body)
                else:
                    expr = replace(
                        expr, indices=tuple(new if each == old else each for each in expr.indices), body=body
                    )
        return expr

    def fixed(self, *exprs: Expr | None) -> None:
        if any(each is not None and self.root in each.free for each in exprs):
            raise Stuck("the variable is a size, a subscript or a limit")

    def linear(self, expr: Any, name: str) -> Expr | None:
        self.fixed(*[part for part in expr.parts if isinstance(part, Expr) and part is not getattr(expr, name)])
        inner = self(getattr(expr, name))
        return None if inner is None else replace(expr, **{name: inner})

    def symbol(self, expr: Symbol) -> Expr | None:
        self.fixed(*expr.axes)
        return self.direction

    def index(self, expr: t.Index) -> Expr | None:
        self.fixed(*expr.indices)
        if expr.base != self.root or not self.member:
            return self.linear(expr, "base")
        return multiply(same_indices(expr.indices, self.member), self.direction)

    def product(self, expr: t.Mul) -> Expr | None:
        factors = expr.factors
        pairs = [(at, self(factor)) for at, factor in enumerate(factors)]
        return _sum(*[t.Mul((*factors[:at], each, *factors[at + 1 :])) for at, each in pairs if each is not None])

    def bilinear(self, expr: t.Hadamard | t.Kronecker) -> Expr | None:
        left, right = self(expr.left), self(expr.right)
        return _sum(left and replace(expr, left=left), right and replace(expr, right=right))

    def entrywise(self, expr: Expr, build: Callable[..., Expr], *arrays: Expr) -> Expr | None:
        indices = fresh_indices(len(expr.shape.axes), expr, self.variable)
        body = build(*[each if each.shape.is_scalar else entry(each, *indices) for each in arrays])
        table = self(t.Tabulate(indices, expr.shape.axes, body))
        return t.Transpose(table) if table is not None and expr.shape.is_row else table

    def quotient(self, expr: t.Div) -> Expr | None:
        above, below = expr.numerator, expr.denominator
        if not below.shape.is_scalar:
            return self.entrywise(expr, t.Div, above, below)
        first, second = self(above), self(below)
        return _sum(
            first and t.Div(first, below), second and t.Neg(t.Div(multiply(second, above), t.Power(below, TWO)))
        )

    def power(self, expr: t.Power) -> Expr | None:
        base, exponent, value = unnamed(expr.base), expr.exponent, rational_value(expr.exponent)
        if base.shape.is_matrix:
            if value is None or value.denominator > 1:
                raise Stuck("no derivative of this matrix power")
            if value == -1:
                return (inner := self(base)) and t.Neg(t.Mul((expr, inner, expr)))
            return self(t.Mul((base if value > 0 else inverse(base),) * abs(int(value)))) if value else None
        if not expr.shape.is_scalar:
            return self.entrywise(expr, t.Power, base, exponent)
        if isinstance(base, t.Norm) and base.order == exponent == TWO:
            return (inner := self(base.operand)) and multiply(TWO, _inner_product(base.operand, inner))
        lowered = subtract(exponent, ONE) if value is None else number(value - 1)
        rest = ONE if value in (0, 1) else expr.base if value == 2 else t.Power(expr.base, lowered)
        through_base = _times(multiply(exponent, rest), self(base))
        return _sum(through_base, _times(multiply(expr, apply("log", base)), self(exponent)))

    def function(self, expr: t.Apply) -> Expr | None:
        if not expr.shape.is_scalar:
            return self.entrywise(expr, lambda *each: apply(expr.function, *each), *expr.arguments)
        if expr.function == "log":
            return self.relative(expr.arguments[0])
        pairs = list(zip(SLOPES[expr.function](*expr.arguments), expr.arguments, strict=True))
        self.fixed(*[argument for slope, argument in pairs if slope is None])
        return _sum(
            *[_times(slope, self(argument)) for slope, argument in pairs if slope not in (None, ZERO) and slope]
        )

    def relative(self, expr: Expr) -> Expr | None:
        """The derivative of log |expr|."""
        expr = unnamed(expr)
        if self.root not in expr.free:
            return None
        match expr:
            case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
                return _sum(*map(self.relative, factors))
            case t.Div(above, below):
                return _sum(self.relative(above), _times(number(-1), self.relative(below)))
            case t.Power(base, exponent) if self.root not in exponent.free:
                return _times(exponent, self.relative(base))
            case t.Apply("exp", (argument,)):
                return self(argument)
            case t.Apply("sqrt" | "abs" as function, (argument,)):
                return _times(HALF if function == "sqrt" else ONE, self.relative(argument))
            case t.Det(operand):
                return (inner := self(operand)) and t.Trace(multiply(inverse(operand), inner))
            case t.Reduce("product"):
                self.fixed(expr.lower, expr.upper)
                product = self.apart(expr)
                return (inner := self.relative(product.body)) and replace(product, operation="sum", body=inner)
        return (inner := self(expr)) and t.Div(inner, expr)

    def reduction(self, expr: t.Reduce) -> Expr | None:
        if is_series(expr):
            raise Stuck("a series is not differentiated term by term")
        if expr.operation == "sum":
            return self.linear(expr, "body")
        if expr.operation != "product" or not expr.shape.is_scalar:
            raise Stuck("no derivative of this")
        return _times(expr, self.relative(expr))

    def norm(self, expr: t.Norm) -> Expr | None:
        if expr.order != TWO:
            return self(norm_definition(expr))
        return (inner := self(expr.operand)) and t.Div(_inner_product(expr.operand, inner), expr)

    def filled(self, expr: Expr) -> Expr:
        return self(expr) or zeros(expr.shape)

    def cases(self, expr: t.Cases) -> Expr:
        return t.Cases(
            expr.conditions, tuple(map(self.filled, expr.values)), expr.otherwise and self.filled(expr.otherwise)
        )

    def call(self, expr: t.Call) -> Expr | None:
        self.fixed(*expr.indices)
        if is_entrywise(expr.function):
            if not expr.shape.is_scalar:
                return self.entrywise(expr, lambda each: replace(expr, arguments=(each,)), *expr.arguments)
            return _times(replace(expr, primes=expr.primes + 1), self(expr.arguments[0]))
        taken, symbols = names_in(expr, self.variable), []
        for argument in expr.arguments:
            symbols.append(like(fresh_name(taken, "uvsyz"), argument))
            taken.add(symbols[-1].name)
        general = replace(expr, arguments=tuple(symbols))
        indices = fresh_indices(len(expr.shape.axes), expr, general, self.variable)
        inner = self.chained(entry(general, *indices), symbols, expr.arguments)
        return t.Tabulate(indices, expr.shape.axes, inner) if indices and inner is not None else inner

    def partial(self, expr: t.At | t.Derivative) -> Expr | None:
        """After `resolved`, only partial derivatives of arbitrary functions are left."""
        layers: list[t.At] = []
        core: Expr = expr
        while isinstance(core, t.At):
            layers.append(core)
            core = core.body
        call = partial_parts(core)[0]
        symbols = [each for each in call.arguments if isinstance(each, Symbol)]
        values = [
            reduce(lambda x, at: substitute(x, {at.variable: at.value}), layers[::-1], each) for each in call.arguments
        ]
        others = {at.variable: at.value for at in layers if at.variable not in symbols}
        taken, renaming = names_in(expr, self.variable), {}
        for symbol in symbols:
            renaming[symbol] = replace(symbol, name=fresh_name(taken, "uvsyz"))
            taken.add(renaming[symbol].name)
        core = rewrite(core, lambda each: (renaming | others).get(each, each))  # type: ignore[call-overload]
        return self.chained(core, list(renaming.values()), tuple(values))

    def chained(self, core: Expr, symbols: list[Symbol], values: tuple[Expr, ...]) -> Expr | None:
        """The chain rule for `core`, a function of `symbols`, at `values`."""
        terms = []
        for symbol, value in zip(symbols, values, strict=True):
            if (inner := self(value)) is None:
                continue
            indices = fresh_indices(len(symbol.shape.axes), core, inner, *values)
            slope: Expr = t.Derivative(core, entry(symbol, *indices))
            for each, point in zip(symbols, values, strict=True):
                slope = t.At(slope, each, point)
            terms.append(sum_over(indices, symbol.shape.axes, multiply(slope, entry(inner, *indices))))
        return _sum(*terms)

    def integral(self, expr: t.Integral) -> Expr | None:
        """Leibniz's rule, where the range is finite and the integrand is smooth in the variable."""
        if expr.lower is None or expr.upper is None or expr.variable in self.variable.free - {self.root}:
            raise Stuck("no derivative of this integral")
        ends = [
            (inner := self(end)) and multiply(number(sign), inner, substitute(expr.body, {expr.variable: end}))
            for end, sign in ((expr.upper, 1), (expr.lower, -1))
        ]
        if expr.variable == self.root or self.root not in expr.body.free:
            return _sum(*ends)
        if t.INFINITY in walk(t.Group((expr.lower, expr.upper))) or not all(map(_is_smooth, walk(expr.body))):
            raise Stuck("differentiating under this integral is not justified")
        return _sum(*ends, (inside := self(expr.body)) and replace(expr, body=inside))


def _is_smooth(expr: Expr) -> bool:
    match expr:
        case t.Apply(function):
            return function in ENTIRE
        case t.Power(base, exponent):
            return base == t.E or (isinstance(exponent, t.Number) and exponent.value.denominator == 1)
        case t.Div(_, below):
            return not below.free
    return isinstance(expr, t.Number | t.Constant | Symbol | t.Add | t.Neg | t.Mul | t.Call | t.Function | t.Named)


def _inner_product(left: Expr, right: Expr) -> Expr:
    product = multiply(transpose(left), right)
    return product if product.shape.is_scalar else t.Trace(product)


_RULES: dict[type, Callable[[Tangent, Any], Expr | None]] = {
    t.Symbol: Tangent.symbol,
    t.Named: lambda d, expr: d(expr.body),
    t.Add: lambda d, expr: _sum(*map(d, expr.terms)),
    **dict.fromkeys((t.Neg, t.Transpose, t.Trace, t.Diag, t.Vec), lambda d, expr: d.linear(expr, "operand")),
    t.Mul: Tangent.product,
    t.Div: Tangent.quotient,
    t.Power: Tangent.power,
    t.Apply: Tangent.function,
    t.Cases: Tangent.cases,
    t.Indicator: lambda d, expr: None,
    t.Reduce: Tangent.reduction,
    t.Index: Tangent.index,
    t.Slice: lambda d, expr: d.linear(expr, "base"),
    t.Tabulate: lambda d, expr: d.linear(expr, "body"),
    t.Block: lambda d, expr: t.Block(tuple(tuple(map(d.filled, row)) for row in expr.rows)),
    t.Det: lambda d, expr: _times(expr, d.relative(expr)),
    t.Hadamard: Tangent.bilinear,
    t.Kronecker: Tangent.bilinear,
    t.Norm: Tangent.norm,
    t.Call: Tangent.call,
    t.Derivative: Tangent.partial,
    t.At: Tangent.partial,
    t.Integral: Tangent.integral,
}
