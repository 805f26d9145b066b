"""Sums, products, maxima and minima over an index, whose range may differ along the batch."""

from functools import reduce

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import LARGEST_BATCH, Evaluator, Rule
from numeric.oracle.rules.algebra import times


def index_range(evaluator: Evaluator, lower: Expr, upper: Expr) -> tuple[Array, Array]:
    """The first index and the number of indices for each element, as floats."""
    first, last = np.ceil(evaluator.floats(lower) - 1e-9).ravel(), np.floor(evaluator.floats(upper) + 1e-9).ravel()
    return evaluator.spread(first), evaluator.spread(np.maximum(last - first + 1, 0))


def over_range(evaluator: Evaluator, index: Symbol, first: Array, counts: Array) -> Evaluator:
    """A child with `counts` elements in a row for each element, one for each value of the index."""
    if not counts.sum() <= LARGEST_BATCH[evaluator.arithmetic.rigorous]:
        raise Inconclusive("it takes too many terms to evaluate")
    counts = counts.astype(int)
    rows = np.arange(evaluator.batch).repeat(counts)
    indices = np.arange(len(rows)) + (first - counts.cumsum() + counts)[rows]
    return evaluator.bind({index: evaluator.arithmetic.array(indices)[:, None, None]}, rows=rows)


def padded(terms: Array, counts: Array, padding: Array) -> Array:
    """The terms of `over_range`, with a row for each element."""
    longest = int(counts.max())
    if counts.min() == longest:
        return terms.reshape(len(counts), longest, *terms.shape[1:])
    table = np.broadcast_to(padding, (len(counts), longest, *terms.shape[1:])).copy()
    table[np.arange(longest) < counts[:, None]] = terms
    return table


def _reduce(evaluator: Evaluator, node: t.Reduce) -> Array:
    arithmetic = evaluator.arithmetic
    first, counts = index_range(evaluator, node.lower, node.upper)
    if np.isinf(counts).any():
        from numeric.oracle.rules.series import infinite_series

        return infinite_series(evaluator, node)
    extreme = node.operation in ("max", "min")
    defined = counts >= extreme
    counts = np.where(defined, counts, 0)
    if not counts.any():
        return arithmetic.only(defined[:, None, None], _neutral(evaluator, node))
    child = over_range(evaluator, node.index, first, counts)
    terms = child.spread(child.value(node.body))
    table = padded(terms, counts, terms[0] if counts.min() == counts.max() else _neutral(evaluator, node))
    if node.operation == "sum":
        result = table.sum(axis=1)
    elif extreme:
        result = reduce(lambda a, b: arithmetic.apply(node.operation, a, b), table.swapaxes(0, 1))
    else:
        result = reduce(times, table.swapaxes(0, 1)) if node.body.shape.is_matrix else table.prod(axis=1)
    return arithmetic.only(defined[:, None, None], result)


def _neutral(evaluator: Evaluator, node: t.Reduce) -> Array:
    dimensions = evaluator.dimensions(node)
    if node.operation == "product":
        return evaluator.arithmetic.identity(dimensions[0])
    return evaluator.arithmetic.full((1, *dimensions), {"sum": 0.0, "max": -np.inf, "min": np.inf}[node.operation])


RULES: dict[type, Rule] = {t.Reduce: _reduce}
