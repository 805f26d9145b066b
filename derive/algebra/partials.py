"""Partial derivatives of arbitrary functions, which stay in a closed form."""

from __future__ import annotations

from derive.algebra.normal.polynomial import Stuck
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.shapes import is_entrywise


def partial_parts(expr: Expr) -> tuple[t.Call, tuple[Expr, ...], list[tuple[int, tuple[Expr, ...]]]]:
    """Of ∂²f(u, v)ₖ / ∂uᵢ ∂v: the call, (k,), and the position and the entry of each variable."""
    variables = []
    while isinstance(expr, t.Derivative) and not expr.symmetric:
        variables.append(expr.variable)
        expr = expr.body
    call, output = (expr.base, expr.indices) if isinstance(expr, t.Index) else (expr, ())
    if not (variables and isinstance(call, t.Call) and expr.shape.is_scalar) or is_entrywise(call.function):
        raise Stuck("not a partial derivative")
    places = [(each.base, each.indices) if isinstance(each, t.Index) else (each, ()) for each in variables]
    plain = all(isinstance(each, Symbol) for each in call.arguments) and len(set(call.arguments)) == len(call.arguments)
    if not plain or not all(base in call.arguments for base, _ in places):
        raise Stuck("not a partial derivative")
    if not all(each.shape.is_scalar for each in variables):
        raise Stuck("not a partial derivative")
    return call, output, [(call.arguments.index(base), at) for base, at in places]


def is_partial(expr: Expr) -> bool:
    """Whether it is a derivative of an arbitrary function by entries of its own arguments, perhaps at a point."""
    while isinstance(expr, t.At):
        expr = expr.body
    try:
        return isinstance(expr, t.Derivative) and bool(partial_parts(expr))
    except Stuck:
        return False
