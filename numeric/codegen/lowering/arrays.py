"""Ways to build arrays and take them apart, and functions of square matrices."""

from collections.abc import Callable

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from numeric.codegen.lowering.context import Lowering, Place, Rule, position_on
from numeric.codegen.terms import matrices
from numeric.codegen.terms.core import (
    HALF,
    Axis,
    Term,
    bind,
    call,
    delta,
    number,
    rename,
    where,
)
from numeric.codegen.terms.sums import gather, total


def _slice(low: Lowering, expr: t.Slice, place: Place) -> Term:
    index = low.scalar(expr.index, place)
    if expr.kind == "row":
        return low.picked(expr.base, place, index, position_on(place.column))
    return low.picked(expr.base, place, position_on(place.row), index)


def _tabulate(low: Lowering, expr: t.Tabulate, place: Place) -> Term:
    positions = map(position_on, (place.row, place.column))
    return low.scalar(expr.body, place.within(dict(zip(expr.indices, positions, strict=False))))


def _block(low: Lowering, expr: t.Block, place: Place) -> Term:
    def joined(pieces: list[tuple[Expr, Callable[[Term], Term]]], at: Term) -> Term:
        (length, piece), *later = pieces
        if not later:
            return piece(at)
        return where(call("<=", at, low.size(length)), piece(at), joined(later, at - low.size(length)))

    def strip(blocks: tuple[Expr, ...]) -> Callable[[Term], Term]:
        def piece(block: Expr, row: Term) -> Callable[[Term], Term]:
            return lambda column: low.picked(block, place, row, column)

        return lambda row: joined(
            [(each.shape.columns, piece(each, row)) for each in blocks], position_on(place.column)
        )

    return joined([(blocks[0].shape.rows, strip(blocks)) for blocks in expr.rows], position_on(place.row))


def _unravelled(axis: Axis | None, period: Term) -> tuple[Term, Term]:
    """A position as a slow and a fast position, of which the fast one runs to `period`."""
    laps = call("floor", (position_on(axis) - HALF) / period)
    return laps + 1, position_on(axis) - laps * period


def _vec(low: Lowering, expr: t.Vec, place: Place) -> Term:
    column, row = _unravelled(place.row, low.size(expr.operand.shape.rows))
    return low.picked(expr.operand, place, row, column)


def _kronecker(low: Lowering, expr: t.Kronecker, place: Place) -> Term:
    rows, columns = (_unravelled(axis, low.size(size)) for axis, size in zip(place[:2], expr.right.shape, strict=True))
    return low.picked(expr.left, place, rows[0], columns[0]) * low.picked(expr.right, place, rows[1], columns[1])


def _of_square(rule: Callable[[Lowering, Term, Axis, Axis], Term]) -> Callable[..., Term]:
    def lower(low: Lowering, expr: t.Trace | t.Det, place: Place) -> Term:
        inner = low.anywhere(expr.operand, place)
        matrix = low.value(expr.operand, inner)
        return rule(low, matrix, *inner.axes) if inner.axes else matrix

    return lower


def _eigenvalue(low: Lowering, expr: t.Eigenvalue, place: Place) -> Term:
    inner = low.anywhere(expr.operand, place)
    matrix = low.value(expr.operand, inner)
    if not inner.axes:
        return matrix
    ascending = bind("eigenvalues", (matrix,), inner.axes, (inner.row,))
    return gather(inner.row, ascending, inner.row.size + 1 - low.scalar(expr.index, place))


RULES: dict[type[Expr], Rule] = {
    t.Identity: lambda low, expr, place: delta(place.row, place.column),
    t.Filled: lambda low, expr, place: number(expr.value),
    t.Slice: _slice,
    t.Tabulate: _tabulate,
    t.Block: _block,
    t.Transpose: lambda low, expr, place: low.value(expr.operand, place.at(place.column, place.row)),
    t.Trace: _of_square(lambda low, matrix, a, b: total([a], rename(matrix, {b: a}))),
    t.Det: _of_square(lambda low, matrix, a, b: matrices.determinant(matrix, a, b, low.knows(matrix))),
    t.Diag: lambda low, expr, place: delta(place.row, place.column) * low.value(expr.operand, place.at(place.row)),
    t.Vec: _vec,
    t.Kronecker: _kronecker,
    t.Eigenvalue: _eigenvalue,
}
