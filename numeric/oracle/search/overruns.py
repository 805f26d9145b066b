"""Sums that run over one size while their index counts along another.

Such a sum is defined only where the sizes happen to fit, and is often right just there. It is a fault of shapes, and
not a point outside a side's domain.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import children


class Overrun(NamedTuple):
    counter: Symbol
    upper: Symbol
    size: Symbol


def overruns(expr: Expr, sizes: Collection[Symbol], uppers: Mapping[Expr, Expr] | None = None) -> Iterator[Overrun]:
    """`uppers` gives the last value of each index that is bound around `expr`."""
    uppers = uppers or {}
    if isinstance(expr, t.Reduce):
        uppers = {**uppers, expr.index: expr.upper}
    for index, size in _counted(expr):
        if (upper := uppers.get(index)) != size and upper in sizes and size in sizes:
            assert isinstance(index, Symbol) and isinstance(upper, Symbol) and isinstance(size, Symbol)
            yield Overrun(index, upper, size)
    # A branch may keep the index in range.
    for child in () if isinstance(expr, t.Cases) else children(expr):
        yield from overruns(child, sizes, uppers)


def _counted(expr: Expr) -> Iterator[tuple[Expr, Expr]]:
    """The node's indices, each with the size that it counts along."""
    match expr:
        case t.Index(Symbol(family=family), indices) if family:
            yield from zip(indices, family, strict=True)
        case t.Index(base, (index,)):
            yield index, next((size for size in base.shape if size != t.ONE), t.ONE)
        case t.Index(base, indices):
            yield from zip(indices, base.shape, strict=True)
        case t.Slice(base, kind, index):
            yield index, base.shape[kind == "column"]
