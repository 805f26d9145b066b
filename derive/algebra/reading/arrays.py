"""Entries, blocks, inverses and determinants."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.algebra.normal import determinants, inverses, special, sums, words
from derive.algebra.normal.polynomial import ONE, ZERO, Poly, single, total
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import children, unnamed

if TYPE_CHECKING:
    from derive.algebra.reading.reader import Reader, Rule


def _index(read: Reader, expr: t.Index) -> Poly:
    at = tuple(map(read.reduced, expr.indices))
    if isinstance(expr.base, Symbol) and expr.base.family:
        return read.symbol(expr.base, at)
    return read.entry(expr.base, *_row_and_column(expr.base, at))


def _block(read: Reader, expr: t.Block) -> Poly:
    heights = tuple(read.sizes(row[0])[0] for row in expr.rows)
    widths = tuple(read.sizes(each)[1] for each in expr.rows[0])
    lefts = [words.embedding(read.ring, heights, i) for i in range(len(heights))]
    rights = [words.transposed(read.ring, words.embedding(read.ring, widths, j)) for j in range(len(widths))]
    return total(
        read.times(lefts[i], read(each), rights[j]) for i, row in enumerate(expr.rows) for j, each in enumerate(row)
    )


def _stacked(read: Reader, expr: t.Vec | t.Kronecker) -> Poly:
    """Entry by entry, with a pair of indices for each place in the result."""
    parts = list(children(expr))
    sizes = [size for each in parts for size in read.sizes(each)]
    indices = read.fresh(*sizes)
    at = [single(index) if size != ONE else ONE for index, size in zip(indices, sizes, strict=True)]
    value = read.times(*[read.entry(each, *at[2 * n : 2 * n + 2]) for n, each in enumerate(parts)])
    if isinstance(expr, t.Vec):
        frame = words.basis(read.ring, (at[1], at[0]), (sizes[1], sizes[0]))
    else:
        left, right = (words.basis(read.ring, tuple(at[n::2]), tuple(sizes[n::2])) for n in (0, 1))
        frame = read.times(left, words.transposed(read.ring, right))
    used = tuple(index for index, size in zip(indices, sizes, strict=True) if size != ONE)
    return sums.summed(read.ring, used, read.times(value, frame))


def _slice(read: Reader, expr: t.Slice) -> Poly:
    (rows, columns), at = read.sizes(expr.base), read.reduced(expr.index)
    if expr.kind == "row":
        return read.times(words.unit_row(read.ring, at, rows), read(expr.base))
    return read.times(read(expr.base), words.unit(read.ring, at, columns))


def _diag(read: Reader, expr: t.Diag) -> Poly:
    return read.tabulated(
        expr, lambda i, j: read.times(special.is_zero(read.ring, i - j), read.entry(expr.operand, i, ONE))
    )


def inverse(read: Reader, expr: Expr) -> Poly:
    expr = unnamed(expr)
    match expr:
        case t.Power(base, exponent) if rational_value(exponent) == -1:
            return read(base)
        case t.Kronecker(left, right) if _is_square(left) and _is_square(right):
            return read(t.Kronecker(*(t.Power(each, t.Neg(t.ONE)) for each in (left, right))))
    return inverses.inverse(read.ring, read.noted(expr), read.sizes(expr)[0])


def _determinant(read: Reader, expr: t.Det) -> Poly:
    match unnamed(expr.operand):
        case t.Power(base, exponent) if rational_value(exponent) is not None:
            return read(t.Power(t.Det(base), exponent))
        case t.Kronecker(a, b) if _is_square(a) and _is_square(b):
            return read(t.Mul((t.Power(t.Det(a), b.shape.rows), t.Power(t.Det(b), a.shape.rows))))
    return determinants.determinant(read.ring, read.noted(expr.operand), read.sizes(expr.operand)[0])


def _row_and_column(array: Expr, at: tuple[Poly, ...]) -> tuple[Poly, Poly]:
    return (ONE, at[0]) if array.shape.is_row else (at[0], at[1] if len(at) > 1 else ONE)


def _is_square(expr: Expr) -> bool:
    return expr.shape.rows == expr.shape.columns


def _eigenvalue(read: Reader, expr: t.Eigenvalue) -> Poly:
    return determinants.eigenvalue(read.ring, read.noted(expr.operand), read.sizes(expr.operand)[0], read(expr.index))


def _hadamard(read: Reader, expr: t.Hadamard) -> Poly:
    return read.times(read(expr.left), read(expr.right)) if expr.shape.is_scalar else read.tabulated(expr)


RULES: dict[type, Rule] = {
    t.Identity: lambda read, expr: ONE,
    t.Filled: lambda read, expr: read.tabulated(expr, lambda i, j: ONE) if expr.value else ZERO,
    t.Index: _index,
    t.Slice: _slice,
    t.Tabulate: lambda read, expr: read.tabulated(expr),
    t.Block: _block,
    t.Transpose: lambda read, expr: words.transposed(read.ring, read(expr.operand)),
    t.Trace: lambda read, expr: words.trace(read.ring, read(expr.operand), read.sizes(expr.operand)[0]),
    t.Det: _determinant,
    t.Diag: _diag,
    t.Vec: _stacked,
    t.Hadamard: _hadamard,
    t.Kronecker: _stacked,
    t.Eigenvalue: _eigenvalue,
}
