"""Sums, products, maxima and minima over an index, whose range may differ along the batch."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Literal, NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Array
from numeric.oracle.errors import Inconclusive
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


def _whole_limit(evaluator: Evaluator, limit: Expr, rounding: Literal["floor", "ceil"]) -> tuple[Array, Array]:
    """As floats, and where a ball is too wide to tell: ⌊√3 √3⌋ may be 2 or 3 at any precision."""
    arithmetic, values = evaluator.arithmetic, evaluator.spread(evaluator.value(limit)).ravel()
    nearest = np.rint(arithmetic.floats(values))
    settled = np.isinf(nearest)
    if evaluator.log.ties or not arithmetic.rigorous:
        settled |= arithmetic.negligible(values - arithmetic.array(nearest), values)
    rounded = arithmetic.apply(rounding, values)
    unsure = ~settled & ~np.isnan(nearest) & (arithmetic.radii(rounded) > 0)
    return np.where(settled, nearest, arithmetic.floats(rounded)), unsure


def _index_range(evaluator: Evaluator, node: t.Reduce | t.ForAll) -> tuple[Array, Array, Array]:
    """For each element the first index and the number of indices, as floats, and whether they are in doubt."""
    first, unsure_below = _whole_limit(evaluator, node.lower, "ceil")
    last, unsure_above = _whole_limit(evaluator, node.upper, "floor")
    return first, np.maximum(last - first + 1, 0), unsure_below | unsure_above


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
    if sweep := _common_sweep(evaluator, node):
        return sweep
    first, counts, unsure = _index_range(evaluator, node)
    if unsure.any():
        raise Inconclusive("the range of an index could not be computed accurately enough")
    return _ragged_sweep(evaluator, node.index, first, counts)


def _reduce(evaluator: Evaluator, node: t.Reduce) -> Array:
    arithmetic = evaluator.arithmetic
    if sweep := _common_sweep(evaluator, node):
        return _combined(evaluator, node, sweep)
    first, counts, unsure = _index_range(evaluator, node)
    if np.isinf(counts).any():
        return infinite_series(evaluator, node)
    defined = counts >= (node.operation in ("max", "min"))
    sweep = _ragged_sweep(evaluator, node.index, first, np.where(defined, counts, 0))
    result = _combined(evaluator, node, sweep) if sweep else _neutral(evaluator, node)
    result = arithmetic.only(defined[:, None, None], result)
    return (
        np.where(unsure[:, None, None], arithmetic.widen(arithmetic.zero, np.inf), result) if unsure.any() else result
    )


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
