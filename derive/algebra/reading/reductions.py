"""Sums, products and extremes over an index."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from derive.algebra.members import subscript_sizes
from derive.algebra.normal import folds, signs, special, sums
from derive.algebra.normal.polynomial import ZERO, Kind, Poly, single, total
from derive.algebra.trees import is_series, operands
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol

if TYPE_CHECKING:
    from derive.algebra.reading.reader import Reader, Rule

_LONGEST_UNROLLED = 120


def _reduce(read: Reader, expr: t.Reduce) -> Poly:
    if is_series(expr) or not (expr.shape.is_scalar or expr.operation == "sum"):
        return read.opaque(expr)
    ring, lower, upper = read.ring, read.size(expr.lower), read.size(expr.upper)
    length = (upper - lower).shifted(1)

    def at(value: Poly) -> Poly:
        return read.binding((expr.index,), (value,))(expr.body)

    if length.value is not None and length.value <= _LONGEST_UNROLLED and expr.operation in ("sum", "product"):
        if length.value < 2 or _counts(expr.body, expr.index):
            members = [at(lower.shifted(k)) for k in range(int(length.value))]
            return total(members) if expr.operation == "sum" else read.times(*members)
    if expr.operation != "sum":
        (index,) = read.fresh(length)
        return folds.folded(ring, expr.operation, index, at(single(index) + lower.shifted(-1)))
    squares = [sums.size_of(leaf) for leaf in sorted(length.leaves) if leaf.kind is Kind.INDEX]
    if ring.thorough and (size := subscript_sizes(expr.body).get(expr.index)) is not None:
        is_shifted_whole = lower.value is not None and (read.size(size) - upper).value is not None
        squares += [] if is_shifted_whole else [read.size(size)]
    for whole in squares:
        # A triangle is a square with an indicator in it, and so is a stretch of an array.
        if signs.of(ring, lower) == signs.POSITIVE and signs.is_nonnegative(ring, whole - upper):
            (index,) = read.fresh(whole)
            inside = [special.apply(ring, "from", gap) for gap in (single(index) - lower, upper - single(index))]
            return sums.summed(ring, (index,), read.times(*inside, at(single(index))))
    if ring.thorough and not lower and signs.is_nonnegative(ring, upper):
        return at(ZERO) + read(replace(expr, lower=t.ONE))
    (index,) = read.fresh(length)
    return sums.summed(ring, (index,), at(single(index) + lower.shifted(-1)))


def _counts(expr: Expr, index: Symbol) -> bool:
    """Whether the index occurs as a number, and not only as a subscript."""
    if index not in expr.free or expr == index:
        return expr == index
    if isinstance(expr, t.Index | t.Slice):
        return _counts(expr.base, index)
    return any(_counts(each, index) for each in operands(expr))


RULES: dict[type, Rule] = {
    t.Reduce: _reduce,
}
