"""From the formula for an entry to one for the whole array: f(xᵢ) yᵢ becomes f(x) ⊙ y."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

from derive.algebra.normal.polynomial import Stuck
from derive.tree import nodes as t
from derive.tree.build import multiply, transpose
from derive.tree.functions import derived
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.shapes import is_entrywise, shape_of_axes


def as_array(entry: Expr, indices: tuple[Symbol, ...], sizes: tuple[Expr, ...]) -> Expr | None:
    shape = shape_of_axes(sizes)

    def filled(expr: Expr) -> Expr:
        if isinstance(expr, t.Neg):
            return t.Neg(filled(expr.operand))
        return multiply(expr, t.Filled(1, *shape)) if expr.shape.is_scalar else expr

    def lift(expr: Expr) -> Expr:
        """Scalars stay scalars."""
        if expr.free.isdisjoint(indices):
            return expr
        match expr:
            case t.Index(base, at) if base.free.isdisjoint(indices) and len(at) == len(base.shape.axes):
                return _spread(base, at, indices, shape)
            case t.Add(terms):
                return t.Add(tuple(filled(lift(term)) for term in terms))
            case t.Neg(operand):
                return t.Neg(lift(operand))
            case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
                lifted = list(map(lift, factors))
                arrays = reduce(t.Hadamard, [each for each in lifted if not each.shape.is_scalar])
                return multiply(*[each for each in lifted if each.shape.is_scalar], arrays)
            case t.Div(above, below):
                return t.Div(lift(above), lift(below))
            case t.Power(base, exponent) if not shape.is_matrix:
                return t.Power(lift(base), lift(exponent))
            case t.Power(base, t.TWO):
                return t.Hadamard(lift(base), lift(base))
            case t.Apply(function, arguments):
                return t.Apply(function, tuple(map(lift, arguments)))
            case t.Call(function, member, arguments) if is_entrywise(function) and t.Group(member).free.isdisjoint(
                indices
            ):
                return replace(expr, arguments=tuple(map(lift, arguments)))
            case t.Named(_, (), (argument,), body) if argument.shape.is_scalar and not shape.is_matrix:
                return replace(expr, arguments=(lift(argument),), body=filled(lift(body)))
            case t.Named(body=body):
                return lift(body)
            case t.Reduce("sum", _, lower, upper, body) if t.Group((lower, upper)).free.isdisjoint(indices):
                return replace(expr, body=lift(body))
            case t.At(body, variable, value) if value.free.isdisjoint(indices):
                return t.At(lift(body), variable, value)
            case t.Derivative(t.Call() as body, t.Index(variable, at)) if at == indices and variable.shape == shape:
                return t.Derivative(body, variable)
        raise Stuck("not a formula in entries")

    try:
        return filled(lift(entry))
    except Stuck:
        return None


def _turned(array: Expr) -> Expr:
    return t.Mul(tuple(map(transpose, reversed(array.factors)))) if isinstance(array, t.Mul) else transpose(array)


def _spread(array: Expr, at: tuple[Expr, ...], indices: tuple[Symbol, ...], shape: t.Shape) -> Expr:
    """The array of this shape whose entry at `indices` is array[at]."""
    if isinstance(array, Symbol) and array.family:
        raise Stuck("a member, not an entry")
    moving = [each for each in at if not each.free.isdisjoint(indices)]
    if not set(moving) <= set(indices):
        raise Stuck("a computed subscript")
    if len(set(moving)) == 2:
        result = array if at == indices else _turned(array)
    else:
        if len(at) == 1:
            line = transpose(array) if array.shape.is_row else array
        elif len(moving) == 2:
            line = derived(r"\operatorname{diag}", array)
        else:
            line = t.Slice(array, "column", at[1]) if at[0] in moving else transpose(t.Slice(array, "row", at[0]))
        if moving[0] != indices[0]:
            result = t.Mul((t.Filled(1, shape.rows, ONE), transpose(line)))
        else:
            result = t.Mul((line, t.Transpose(t.Filled(1, shape.columns, ONE)))) if shape.is_matrix else line
    if result.shape != shape:
        raise Stuck("only a part of the array")
    return result
