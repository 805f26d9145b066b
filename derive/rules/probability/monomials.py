"""Linearity: taking a sum, an integral or a mean apart, first as matrices and then entry by entry."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from derive.algebra import Stuck, expand
from derive.algebra.trees import same_indices
from derive.rules.context import Context
from derive.rules.probability.reasoning import names_for
from derive.rules.trees import (
    Names,
    depends,
    divide,
    exp,
    factors_of,
    half,
    has_fixed_range,
    natural,
    negate,
    pick,
    power,
    times,
)
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, rational_value, total
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import substitute, unnamed, walk

_MOST_MONOMIALS = 3000
_HIGHEST_POWER = 40

Range = tuple[Symbol, Expr, Expr]


class Monomial(NamedTuple):
    """The sum over `ranges` of a constant times scalar factors that vary. A square is a factor that is there twice."""

    coefficient: Expr = ONE
    factors: tuple[Expr, ...] = ()
    ranges: tuple[Range, ...] = ()


def linearly(expr: Expr, symbols: Collection[Symbol], ctx: Context, operator: Callable[[Expr, Context], Expr]) -> Expr:
    """Move a linear operator on functions of `symbols` inwards. It is handed scalars and plain symbols only."""

    def go(part: Expr, where: Context = ctx) -> Expr:
        return linearly(part, symbols, where, operator)

    expr = unnamed(expr)
    if not depends(expr, symbols):
        return expr if expr == ZERO else multiply(operator(ONE, ctx), expr)
    match expr:
        case t.Add(terms):
            return add(*map(go, terms))
        case t.Neg(operand) | t.Transpose(operand) | t.Trace(operand) | t.Diag(operand) | t.Vec(operand):
            return type(expr)(go(operand))
        case t.Mul(factors) if sum(depends(factor, symbols) for factor in factors) == 1:
            return t.Mul(tuple(go(factor) if depends(factor, symbols) else factor for factor in factors))
        case t.Div(numerator, denominator) if not depends(denominator, symbols):
            return t.Div(go(numerator), denominator)
        case t.Block(rows):
            return t.Block(tuple(tuple(map(go, row)) for row in rows))
        case t.Reduce("sum", _, lower, upper) if has_fixed_range(expr, symbols):
            index = names_for(ctx, expr, *symbols).index()
            body = go(substitute(expr.body, {expr.index: index}), ctx.within(index, lower, upper))
            return t.Reduce("sum", index, lower, upper, body)
        case t.Cases((t.Relation() as condition,), (value,), Expr() as otherwise) if not depends(condition, symbols):
            return t.Cases(
                (condition,),
                (go(value, ctx.given(condition)),),
                go(otherwise, ctx.given(t.Logic("not", (condition,)))),
            )
    if expr.shape.is_scalar or isinstance(expr, Symbol):
        return operator(expr, ctx)
    return entrywise(expr, symbols, ctx, go)


def entrywise(expr: Expr, symbols: Collection[Symbol], ctx: Context, scalar: Callable[[Expr, Context], Expr]) -> Expr:
    """The array of what `scalar` makes of each entry."""
    names = names_for(ctx, expr, *symbols)
    row, column = (ONE if size == ONE else names.index() for size in expr.shape)
    indices = tuple(index for index in (row, column) if isinstance(index, Symbol))
    ctx = ctx.over(indices, expr.shape.axes)
    array = t.Tabulate(indices, expr.shape.axes, scalar(_Expansion(symbols, names).cell(expr, row, column), ctx))
    return t.Transpose(array) if expr.shape.is_row else array


def termwise(
    expr: Expr, symbols: Collection[Symbol], ctx: Context, operator: Callable[[tuple[Expr, ...], Context], Expr]
) -> Expr:
    """Apply a linear operator to a scalar, given what it makes of a product of factors."""
    terms = []
    for coefficient, factors, ranges in _Expansion(symbols, names_for(ctx, expr, *symbols)).monomials(expr, ctx):
        where = reduce(lambda outer, each: outer.within(*each), ranges, ctx)
        term = times(coefficient, operator(factors, where))
        for index, lower, upper in reversed(ranges if term != ZERO else ()):
            term = t.Reduce("sum", index, lower, upper, term)
        terms.append(term)
    return add(*terms)


class _Expansion:
    """Multiplies out what varies, and leaves each constant part as it was written."""

    def __init__(self, symbols: Collection[Symbol], names: Names) -> None:
        self.symbols, self.names = symbols, names

    def monomials(self, expr: Expr, ctx: Context, split_logs: bool = True) -> list[Monomial]:
        def go(part: Expr) -> list[Monomial]:
            return self.monomials(part, ctx, split_logs)

        expr = unnamed(expr)
        if not depends(expr, self.symbols):
            return [] if expr == ZERO else [Monomial(expr)]
        match expr:
            case t.Add(terms):
                return _merged([each for term in terms for each in go(term)])
            case t.Neg(operand):
                return [each._replace(coefficient=negate(each.coefficient)) for each in go(operand)]
            case t.Mul(factors) if all(factor.shape.is_scalar for factor in factors):
                return reduce(_product, map(go, factors))
            case t.Div(numerator, denominator):
                return reduce(_product, map(self._reciprocal, factors_of(denominator)), go(numerator))
            case t.Power(t.Norm(operand, t.TWO), exponent) if (count := natural(exponent)) and count % 2 == 0:
                return go(power(self._sum_of_squares(operand), count // 2))
            case t.Power(base, exponent) if (count := natural(exponent)) is not None and count <= _HIGHEST_POWER:
                return reduce(_product, (go(base) for _ in range(count)), [Monomial()])
            case t.Reduce("sum", _, lower, upper) if has_fixed_range(expr, self.symbols):
                index = self.names.index()
                body = substitute(expr.body, {expr.index: index})
                found = self.monomials(body, ctx.within(index, lower, upper), split_logs)
                return [each._replace(ranges=((index, lower, upper), *each.ranges)) for each in found]
            case t.Apply("log") if split_logs and not self._has_modulus(parts := expand(expr, ctx.facts)):
                return self.monomials(parts, ctx, False)
            case t.Apply("cosh" | "sinh" as function, (argument,)):
                mirrored = exp(t.Neg(argument))
                return go(half(add(exp(argument), mirrored if function == "cosh" else t.Neg(mirrored))))
            case t.Apply("erf", (argument,)):
                return go(add(multiply(t.TWO, apply("Phi", multiply(apply("sqrt", t.TWO), argument))), number(-1)))
        opened = self.cell(expr, ONE, ONE)
        return [Monomial(ONE, (expr,))] if opened == expr else go(opened)

    def cell(self, expr: Expr, row: Expr, column: Expr) -> Expr:
        """An entry, with the indices moved inwards. The index along an axis of size 1 is 1."""
        expr = unnamed(expr)
        indices = [index for index, size in zip((row, column), expr.shape, strict=True) if size != ONE]
        if not depends(expr, self.symbols):
            return pick(expr, *indices)

        def same(part: Expr) -> Expr:
            return part if part.shape.is_scalar else self.cell(part, row, column)

        match expr:
            case t.Transpose(operand):
                return self.cell(operand, column, row)
            case t.Mul(factors) if not all(factor.shape.is_scalar for factor in factors):
                left, right = multiply(*factors[:-1]), factors[-1]
                if left.shape.is_scalar or right.shape.is_scalar:
                    return multiply(same(left), same(right))
                return self._summed(
                    left.shape.columns, lambda k: multiply(self.cell(left, row, k), self.cell(right, k, column))
                )
            case t.Trace(operand):
                return self._summed(operand.shape.rows, lambda k: self.cell(operand, k, k))
            case t.Index(base, inner) if not (isinstance(base, Symbol) and base.family):
                first, second = (ONE, *inner) if base.shape.is_row else (*inner, ONE)[:2]
                return self.cell(base, first, second)
            case t.Slice(base, kind, index):
                return self.cell(base, index, column) if kind == "row" else self.cell(base, row, index)
            case _ if not indices:
                return expr
            case t.Add(terms):
                return add(*map(same, terms))
            case t.Neg(operand):
                return t.Neg(same(operand))
            case t.Hadamard(left, right):
                return multiply(same(left), same(right))
            case t.Power(base, exponent) if base.shape.is_matrix:
                if (count := natural(exponent)) and count <= _HIGHEST_POWER:
                    return self.cell(multiply(*[base] * count), row, column)
            case t.Div(left, right) | t.Power(left, right):
                return type(expr)(same(left), same(right))
            case t.Apply(function, arguments):
                return t.Apply(function, tuple(map(same, arguments)))
            case t.Cases(conditions, values, otherwise):
                return t.Cases(conditions, tuple(map(same, values)), otherwise and same(otherwise))
            case t.Diag(operand):
                return multiply(same_indices((row,), (column,)), self.cell(operand, row, ONE))
            case t.Reduce("sum"):
                index = self.names.index()
                return replace(expr, index=index, body=same(substitute(expr.body, {expr.index: index})))
        return pick(expr, *indices)

    def _has_modulus(self, expr: Expr) -> bool:
        """The log of a factor whose sign is not known is that of its absolute value."""
        moduli = (each for each in walk(expr) if isinstance(each, t.Apply) and each.function == "abs")
        return any(depends(each, self.symbols) for each in moduli)

    def _summed(self, size: Expr, body: Callable[[Expr], Expr]) -> Expr:
        if size == ONE:
            return body(ONE)
        index = self.names.index()
        return total(index, size, body(index))

    def _sum_of_squares(self, array: Expr) -> Expr:
        rows, columns = array.shape
        return self._summed(rows, lambda i: self._summed(columns, lambda j: power(self.cell(array, i, j), 2)))

    def _reciprocal(self, factor: Expr) -> list[Monomial]:
        if not depends(factor, self.symbols):
            return [Monomial(divide(ONE, factor))]
        base, exponent = (factor.base, factor.exponent) if isinstance(factor, t.Power) else (factor, ONE)
        return [Monomial(ONE, (t.Power(base, negate(exponent)),))]


def _product(left: list[Monomial], right: list[Monomial]) -> list[Monomial]:
    if len(left) * len(right) > _MOST_MONOMIALS:
        raise Stuck("too many terms")
    return _merged(
        [
            Monomial(times(a.coefficient, b.coefficient), a.factors + b.factors, a.ranges + b.ranges)
            for a in left
            for b in right
        ]
    )


def _merged(monomials: list[Monomial]) -> list[Monomial]:
    alike: dict[tuple[tuple[Expr, ...], tuple[Range, ...]], list[Expr]] = {}
    for coefficient, factors, ranges in monomials:
        ordered = tuple(sorted(factors, key=repr)) if len(set(factors)) > 1 else factors
        alike.setdefault((ordered, ranges), []).append(coefficient)
    totals = {key: _total(coefficients) for key, coefficients in alike.items()}
    return [Monomial(coefficient, *key) for key, coefficient in totals.items() if coefficient != ZERO]


def _total(terms: list[Expr]) -> Expr:
    """With the numbers added up, so that a divergent term is seen to cancel."""
    values = [rational_value(term) for term in terms]
    others = [term for term, value in zip(terms, values, strict=True) if value is None]
    return add(*others, number(sum(value for value in values if value is not None)))
