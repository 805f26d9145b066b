"""Quotients, powers, logarithms, norms and the named functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from derive.algebra import structure
from derive.algebra.normal import inverses, powers, products, signs, special, words
from derive.algebra.normal.polynomial import ONE, Poly, Stuck, constant, total
from derive.algebra.reading import arrays
from derive.algebra.trees import is_series, norm_definition
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import unnamed

if TYPE_CHECKING:
    from derive.algebra.reading.reader import Reader, Rule


def scalar_operation(read: Reader, expr: Expr, parts: list[Poly]) -> Poly:
    match expr:
        case t.Apply(function):
            return special.apply(read.ring, function, *parts)
        case t.Div():
            return powers.quotient(read.ring, *parts)
        case t.Power():
            return powers.power(read.ring, *parts)
    return read.times(*parts)


def _apply(read: Reader, expr: t.Apply) -> Poly:
    if not expr.shape.is_scalar:
        return read.tabulated(expr)
    if expr.function == "log":
        return _logarithm(read, expr.arguments[0], True)
    form: Callable[[Expr], Poly] = (
        read.noted if expr.function in ("sqrt", "abs", "sign", "max", "min", "gamma") else read
    )
    return special.apply(read.ring, expr.function, *map(form, expr.arguments))


def _logarithm(read: Reader, expr: Expr, whole: bool = False) -> Poly:
    """Of the absolute value. A product is split here, before it is multiplied out."""
    expr = unnamed(expr)
    match expr:
        case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
            return total([_logarithm(read, each) for each in factors])
        case t.Div(above, below):
            return _logarithm(read, above) - _logarithm(read, below)
        case t.Power(base, exponent):
            return read.times(read(exponent), _logarithm(read, base))
        case t.Apply("exp", (argument,)):
            return read(argument)
        case t.Apply("sqrt", (argument,)):
            return _logarithm(read, argument).scaled(special.HALF)
        case t.Reduce("product", index, lower, upper, body) if not is_series(expr):
            return read(t.Reduce("sum", index, lower, upper, t.Apply("log", (t.Apply("abs", (body,)),))))
        case t.Apply("abs", (argument,)):
            return _logarithm(read, argument)
    return (powers.log if whole else powers.log_of_size)(read.ring, read.noted(expr))


def _reciprocal(read: Reader, expr: Expr) -> Poly:
    expr = unnamed(expr)
    match expr:
        case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
            return read.times(*[_reciprocal(read, each) for each in factors])
        case t.Power(base, t.Number(value)) if value.denominator == 1 and value:
            return powers.rational_power(read.ring, _reciprocal(read, base), int(value))
    return powers.reciprocal(read.ring, read.noted(expr))


def _quotient(read: Reader, expr: t.Div) -> Poly:
    if not expr.denominator.shape.is_scalar:
        return read.tabulated(expr)
    return read.times(read(expr.numerator), _reciprocal(read, expr.denominator))


def _power(read: Reader, expr: t.Power) -> Poly:
    base, exponent = unnamed(expr.base), read.reduced(expr.exponent) if expr.exponent.shape.is_scalar else None
    if exponent is None or not (base.shape.is_scalar or base.shape.is_matrix):
        return read.tabulated(expr)
    value = exponent.value
    if base.shape.is_matrix:
        if value is not None and value.denominator == 1:
            return products.repeated(
                read.ring, read(base) if value >= 0 else arrays.inverse(read, base), abs(int(value))
            )
        if not signs.is_integer(read.ring, exponent) and structure.sign(read, base) & signs.NEGATIVE:
            return read.opaque(expr)
        return inverses.matrix_power(read.ring, read.noted(base), read.sizes(base)[0], exponent)
    if value is None or value.denominator > 1:
        return powers.power(read.ring, read.noted(base), exponent)
    if isinstance(base, t.Norm) and base.order == t.TWO and value == 2:
        return _squared_norm(read, base.operand)
    return powers.rational_power(read.ring, read(base) if value >= 0 else _reciprocal(read, base), abs(int(value)))


def _squared_norm(read: Reader, expr: Expr) -> Poly:
    array = read(expr)
    return words.trace(read.ring, read.times(words.transposed(read.ring, array), array), read.sizes(expr)[1])


def _norm(read: Reader, expr: t.Norm) -> Poly:
    if expr.order == t.TWO:
        square = t.Power(expr, t.TWO)
        return powers.rational_power(read.ring, read.noted(square), special.HALF)
    return read(norm_definition(expr))


def _constant(read: Reader, expr: t.Constant) -> Poly:
    if expr == t.INFINITY:
        raise Stuck("not a finite value")
    return special.pi(read.ring) if expr == t.PI else powers.exp(read.ring, ONE)


RULES: dict[type, Rule] = {
    t.Number: lambda read, expr: constant(expr.value),
    t.Constant: _constant,
    t.Div: _quotient,
    t.Power: _power,
    t.Apply: _apply,
    t.Norm: _norm,
}
