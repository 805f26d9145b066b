"""Small tools for building and inspecting the trees that the rules work on."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeVar

from derive.algebra.trees import operands
from derive.tree import nodes as t
from derive.tree.build import add, apply, conjunction, inverse, like, multiply, number, rational_value, subtract
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children, fresh_name, map_children, names_in, substitute, unnamed

_Item = TypeVar("_Item")

MINUS_INFINITY: Expr = t.Neg(INFINITY)


class Names:
    """Hands out symbols whose names differ from one another and from all those in some expressions."""

    def __init__(self, *avoiding: Expr, taken: Iterable[str] = ()) -> None:
        self._taken = names_in(*avoiding).union(taken)

    def index(self) -> Symbol:
        return Symbol(self._take("ijklmrs"))

    def variable(self, model: Expr = ONE) -> Symbol:
        """With the shape of `model`."""
        return like(self._take("uvsyz"), model)

    def member(self, family: Symbol, rank: int) -> Symbol:
        """To stand for what `rank` indices pick from a symbol."""
        return replace(family, name=self._take("uvsyz"), axes=family.axes if family.family else family.axes[rank:],
                       family=())  # fmt: skip

    def _take(self, letters: str) -> str:
        self._taken.add(name := fresh_name(self._taken, letters))
        return name


def depends(expr: Expr, symbols: Collection[Symbol]) -> bool:
    return not expr.free.isdisjoint(symbols)


def is_infinite(bound: Expr) -> bool:
    return bound in (INFINITY, MINUS_INFINITY)


def is_affine(expr: Expr, symbols: Collection[Symbol]) -> bool:
    """As written: a constant plus a linear function of the symbols."""
    if not depends(expr, symbols) or isinstance(expr, Symbol):
        return True
    match expr:
        case t.Named(body=body):
            return is_affine(body, symbols)
        case t.Add() | t.Neg() | t.Transpose() | t.Trace() | t.Block() | t.Tabulate() | t.Vec() | t.Diag():
            return all(is_affine(child, symbols) for child in children(expr))
        case t.Reduce("sum"):
            return has_fixed_range(expr, symbols) and is_affine(expr.body, symbols)
        case t.Mul() | t.Hadamard() | t.Div() | t.Index() | t.Slice():
            varying = [place for place, child in enumerate(children(expr)) if depends(child, symbols)]
            may_vary = len(varying) == 1 and (varying == [0] or isinstance(expr, t.Mul | t.Hadamard))
            return may_vary and is_affine(list(children(expr))[varying[0]], symbols)
    return False


def has_fixed_range(expr: t.Reduce, symbols: Collection[Symbol]) -> bool:
    """Finite, and free of the symbols."""
    return not any(is_infinite(bound) or depends(bound, symbols) for bound in (expr.lower, expr.upper))


def natural(expr: Expr) -> int | None:
    """The value of a literal 0, 1, 2, …"""
    value = rational_value(unnamed(expr))
    return int(value) if value is not None and value >= 0 and value.denominator == 1 else None


def negate(expr: Expr) -> Expr:
    return expr if expr == ZERO else expr.operand if isinstance(expr, t.Neg) else t.Neg(expr)


def times(*scalars: Expr) -> Expr:
    return ZERO if ZERO in scalars else multiply(*scalars)


def divide(numerator: Expr, denominator: Expr) -> Expr:
    return numerator if denominator == ONE or numerator == ZERO else t.Div(numerator, denominator)


def half(expr: Expr) -> Expr:
    return divide(expr, t.TWO)


def power(base: Expr, exponent: Expr | int | Fraction) -> Expr:
    exponent = exponent if isinstance(exponent, Expr) else number(exponent)
    return base if ONE in (exponent, base) else ONE if exponent == ZERO else t.Power(base, exponent)


def reciprocal(expr: Expr) -> Expr:
    """Of a scalar or a matrix."""
    if isinstance(expr, t.Power) and rational_value(expr.exponent) == -1:
        return expr.base
    return divide(ONE, expr) if expr.shape.is_scalar else inverse(expr)


def exp(expr: Expr) -> Expr:
    return ONE if expr == ZERO else apply("exp", expr)


def root(expr: Expr) -> Expr:
    return ONE if expr == ONE else apply("sqrt", expr)


def rising(start: Expr, count: int, step: int = 1) -> Expr:
    """start (start + step) (start + 2 step) …, with `count` factors."""
    return multiply(*(add(start, number(step * place)) for place in range(count)))


def pick(array: Expr, *indices: Expr) -> Expr:
    """An entry."""
    if isinstance(array, t.Tabulate):
        return substitute(array.body, dict(zip(array.indices, indices, strict=True)))
    if isinstance(array, t.Filled):
        return number(array.value)
    return t.Index(array, indices) if indices else array


def product_over(indices: Sequence[Symbol], sizes: Sequence[Expr], body: Expr) -> Expr:
    for index, size in reversed(list(zip(indices, sizes, strict=True))):
        body = t.Reduce("product", index, ONE, size, body) if index in body.free else power(body, size)
    return body


def only_where(conditions: Sequence[Expr], value: Expr) -> Expr:
    """0 where a condition fails, even if the value is undefined there."""
    if not conditions or value == ZERO:
        return value
    zero = ZERO if value.shape.is_scalar else t.Filled(0, *value.shape)
    return t.Cases((conjunction(conditions),), (value,), zero)


def factors_of(expr: Expr) -> list[Expr]:
    """Of a product of scalars; any other expression is its own one factor."""
    if isinstance(inner := unnamed(expr), t.Mul) and all(factor.shape.is_scalar for factor in inner.factors):
        return [part for factor in inner.factors for part in factors_of(factor)]
    return [inner]


def logarithm(expr: Expr) -> Expr:
    """The log of a scalar whose factors are all positive, as a sum."""
    match expr:
        case t.ONE:
            return ZERO
        case t.Named(body=body):
            return logarithm(body)
        case t.Mul(factors) if all(factor.shape.is_scalar for factor in factors):
            return add(*map(logarithm, factors))
        case t.Div(numerator, denominator):
            return subtract(logarithm(numerator), logarithm(denominator))
        case t.Apply("exp", (exponent,)) | t.Power(t.E, exponent):
            return exponent
        case t.Apply("sqrt", (operand,)):
            return half(apply("log", operand))
        case t.Power(base, exponent):
            return times(exponent, apply("log", base))
        case t.Reduce("product"):
            return replace(expr, operation="sum", body=logarithm(expr.body))
    return apply("log", expr)


def replace_nodes(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Swap whole subtrees, except under a binder of one of their symbols."""
    if expr in replacements:
        return replacements[expr]
    active = {old: new for old, new in replacements.items() if old.free <= expr.free}
    if not active:
        return expr
    if isinstance(expr, t.Named):
        return replace_nodes(expr.body, active)
    return map_children(expr, lambda child: replace_nodes(child, active))


def uses(expr: Expr, symbol: Symbol, rank: int) -> list[t.Index] | None:
    """The members of a symbol that occur. None if it also occurs whole, or at an index that `expr` binds."""
    if symbol not in expr.free:
        return []
    if isinstance(expr, t.Index) and expr.base == symbol and len(expr.indices) == rank:
        return None if any(symbol in index.free for index in expr.indices) else [expr]
    if expr == symbol:
        return None
    found: list[t.Index] = []
    for child in operands(expr):
        inner = uses(child, symbol, rank)
        if inner is None or any(depends(use, expr.binds) for use in inner):
            return None
        found += inner
    return list(dict.fromkeys(found))


def partitions(items: Sequence[_Item], largest: int | None = None) -> Iterator[list[tuple[_Item, ...]]]:
    """Every way to split the items into blocks, each of which keeps their order."""
    if not items:
        yield []
        return
    first = items[0]
    for blocks in partitions(items[1:], largest):
        yield [(first,), *blocks]
        for place, block in enumerate(blocks):
            if largest is None or len(block) < largest:
                yield [*blocks[:place], (first, *block), *blocks[place + 1 :]]


def free_in(exprs: Iterable[Expr]) -> frozenset[Symbol]:
    return frozenset().union(*(expr.free for expr in exprs))
