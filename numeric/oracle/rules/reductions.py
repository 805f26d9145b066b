"""Sums, products, maxima and minima over an index, whose range may differ along the batch."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Array
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.rules.algebra import times
from numeric.oracle.rules.series import infinite_series


class Sweep(NamedTuple):
    """The values of an index, for each element of a batch."""

    child: Evaluator
    """Has `counts` elements in a row for each element, one for each value of the index."""
    counts: Array | int

    def table(self, terms: Array, padding: Callable[[], Array]) -> Array:
        """Values from the child, with a row for each element."""
        terms, counts = self.child.spread(terms), self.counts
        if isinstance(counts, int):
            return terms.reshape(len(terms) // counts, counts, *terms.shape[1:])
        longest = counts.max()
        table = np.broadcast_to(padding(), (len(counts), longest, *terms.shape[1:])).copy()
        table[np.arange(longest) < counts[:, None]] = terms
        return table


def index_range(evaluator: Evaluator, lower: Expr, upper: Expr) -> tuple[Array, Array]:
    """The first index and the number of indices for each element, as floats."""
    first, last = np.ceil(evaluator.floats(lower) - 1e-9).ravel(), np.floor(evaluator.floats(upper) + 1e-9).ravel()
    return evaluator.spread(first), evaluator.spread(np.maximum(last - first + 1, 0))


def _common_sweep(evaluator: Evaluator, node: t.Reduce | t.ForAll) -> Sweep | None:
    """In the usual case that the range is the same for the whole batch, and neither empty nor huge."""
    first, last = evaluator.number(node.lower), evaluator.number(node.upper)
    if first is None or last is None or not (-1e15 < first <= last < 1e15 and first.is_integer() and last.is_integer()):
        return None
    count = int(last - first) + 1
    return Sweep(evaluator.over(node.index, int(first), count), count)


def _ragged_sweep(evaluator: Evaluator, index: Symbol, first: Array, counts: Array) -> Sweep | None:
    if not counts.any():
        return None
    evaluator.allow_batch(counts.sum())
    counts = counts.astype(int)
    rows = np.arange(evaluator.batch).repeat(counts)
    indices = np.arange(len(rows)) + (first - counts.cumsum() + counts)[rows]
    return Sweep(evaluator.bind({index: indices[:, None, None]}, rows=rows), counts)


def sweep_of(evaluator: Evaluator, node: t.ForAll) -> Sweep | None:
    """None if the range is empty for the whole batch."""
    return _common_sweep(evaluator, node) or _ragged_sweep(
        evaluator, node.index, *index_range(evaluator, node.lower, node.upper)
    )


def _reduce(evaluator: Evaluator, node: t.Reduce) -> Array:
    if sweep := _common_sweep(evaluator, node):
        return _combined(evaluator, node, sweep)
    first, counts = index_range(evaluator, node.lower, node.upper)
    if np.isinf(counts).any():
        return infinite_series(evaluator, node)
    defined = counts >= (node.operation in ("max", "min"))
    sweep = _ragged_sweep(evaluator, node.index, first, np.where(defined, counts, 0))
    result = _combined(evaluator, node, sweep) if sweep else _neutral(evaluator, node)
    return evaluator.arithmetic.only(defined[:, None, None], result)


def _combined(evaluator: Evaluator, node: t.Reduce, sweep: Sweep) -> Array:
    table = sweep.table(sweep.child.value(node.body), lambda: _neutral(evaluator, node))
    if node.operation == "sum":
        return np.add.reduce(table, axis=1)
    if node.operation != "product":
        return reduce(partial(evaluator.arithmetic.apply, node.operation), table.swapaxes(0, 1))
    return reduce(times, table.swapaxes(0, 1)) if node.body.shape.is_matrix else np.multiply.reduce(table, axis=1)


def _neutral(evaluator: Evaluator, node: t.Reduce) -> Array:
    dimensions = evaluator.dimensions(node)
    if node.operation == "product":
        return evaluator.arithmetic.identity(dimensions[0])
    return evaluator.arithmetic.full((1, *dimensions), {"sum": 0.0, "max": -np.inf, "min": np.inf}[node.operation])


RULES: dict[type, Rule] = {t.Reduce: _reduce}
