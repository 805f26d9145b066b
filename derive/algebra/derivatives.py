"""Derivatives of trees. No facts are used: entries move freely, whatever the hypotheses say of them."""

from __future__ import annotations

from dataclasses import replace

from derive.algebra.normal.polynomial import Stuck
from derive.algebra.partials import is_partial
from derive.algebra.tangents import Tangent
from derive.tree import nodes as t
from derive.tree.build import add, entry, multiply, zeros
from derive.tree.nodes import HALF, Expr, Symbol
from derive.tree.traversal import contains, fresh_indices, map_children, rewrite, root_symbol, substitute
from derive.tree.variables import is_plain, isolate


def differentiate(expr: Expr, variable: Expr, symmetric: bool = False) -> Expr:
    """What `Derivative(expr, variable, symmetric)` equals, unsimplified."""
    if not is_plain(variable):
        plain, symbol, value, (inner,) = isolate(variable, expr)
        return _put_back(differentiate(inner, plain, symmetric), symbol, value, root_symbol(variable))
    expr = resolved(expr)
    if variable.shape.is_scalar:
        return Tangent(variable)(expr) or zeros(expr.shape)
    axes = variable.shape.axes
    row, *indices = fresh_indices(1 + len(axes), expr, variable)
    partial = Tangent(entry(variable, *indices))(expr)
    if partial is None:
        return zeros(t.Derivative(expr, variable).shape)
    if not expr.shape.is_scalar:
        if not (expr.shape.is_vector and variable.shape.is_vector):
            raise Stuck("this derivative is not a matrix")
        return t.Tabulate((row, *indices), (expr.shape.rows, *axes), entry(partial, row))
    gradient = t.Tabulate(tuple(indices), axes, partial)
    if symmetric and variable.shape.is_matrix:
        return multiply(HALF, add(gradient, t.Transpose(gradient)))
    return t.Transpose(gradient) if variable.shape.is_row else gradient


def _put_back(expr: Expr, symbol: Symbol, value: Expr, root: Symbol | None) -> Expr:
    if not symbol.family or root is None:
        return substitute(expr, {symbol: value})

    def member(each: Expr) -> Expr:
        is_member = isinstance(each, t.Index) and each.base == symbol
        return substitute(value, {root: replace(each, base=root)}) if is_member else each  # type: ignore[call-arg]

    return rewrite(expr, member)


def resolved(expr: Expr) -> Expr:
    """With every derivative and `At` worked out, except the partial derivatives of arbitrary functions."""
    if not contains(expr, t.Derivative, t.At) or is_partial(expr):
        return expr
    if isinstance(expr, t.Derivative):
        return differentiate(expr.body, expr.variable, expr.symmetric)
    if isinstance(expr, t.At):
        result = substitute(resolved(expr.body), {expr.variable: resolved(expr.value)})
        return rewrite(result, _without_idle_at)
    return resolved(expr.body) if isinstance(expr, t.Named) else map_children(expr, resolved)


def _without_idle_at(expr: Expr) -> Expr:
    return expr.body if isinstance(expr, t.At) and expr.variable not in expr.body.free else expr
