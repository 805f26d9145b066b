"""Building arrays, taking them apart, and linear algebra."""

from functools import reduce
from math import prod

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from numeric.oracle.arithmetic import Array
from numeric.oracle.evaluator import Evaluator, Rule


def indexed_axes(base: Expr) -> tuple[int, ...]:
    """The axes of a value that `Index` runs along."""
    if isinstance(base, t.Symbol) and base.family:
        return tuple(range(1, len(base.family) + 1))
    return tuple(axis for axis, size in enumerate(base.shape, 1) if size != t.ONE) or (1,)


def _select(evaluator: Evaluator, base: Expr, indices: dict[int, Expr]) -> Array:
    """Without the indexed axes, and undefined where an index is out of range."""
    array, rows = evaluator.source(base)
    if array.ndim > 1 + len(indices) and 1 not in indices:
        array = array.swapaxes(1, 2)
    found = [evaluator.positions(*pair) for pair in zip(indices.values(), array.shape[1:], strict=False)]
    if not array.size:
        return evaluator.arithmetic.full((1, *array.shape[1 + len(indices) :]), np.nan)
    evaluator.allow(evaluator.batch * prod(array.shape[1 + len(found) :]))
    result = array[(rows, *[offsets for offsets, _ in found])]
    for _, inside in found:
        if inside is not None:
            result = evaluator.arithmetic.only(inside.reshape(-1, *[1] * (result.ndim - 1)), result)
    return result


def _index(evaluator: Evaluator, node: t.Index) -> Array:
    result = _select(evaluator, node.base, dict(zip(indexed_axes(node.base), node.indices, strict=False)))
    return result if result.ndim == 3 else result.reshape(-1, 1, 1)


def _slice(evaluator: Evaluator, node: t.Slice) -> Array:
    axis = 1 if node.kind == "row" else 2
    return np.expand_dims(_select(evaluator, node.base, {axis: node.index}), axis)


def _tabulate(evaluator: Evaluator, node: t.Tabulate) -> Array:
    sizes = [evaluator.size(size) for size in node.sizes]
    child = evaluator
    for index, size in zip(node.indices, sizes, strict=True):
        child = child.over(index, 1, size)
    return child.spread(child.value(node.body)).reshape(evaluator.batch, sizes[0], -1)


def _block(evaluator: Evaluator, node: t.Block) -> Array:
    rows = [[evaluator.value(block) for block in row] for row in node.rows]
    if any(len(block) > 1 for row in rows for block in row):
        rows = [[evaluator.spread(block) for block in row] for row in rows]
    return np.concatenate([np.concatenate(row, axis=2) for row in rows], axis=1)


def _diag(evaluator: Evaluator, node: t.Diag) -> Array:
    vector = evaluator.value(node.operand)
    return np.where(np.eye(max(vector.shape[1:]), dtype=bool), vector, evaluator.arithmetic.zero)


def _vec(evaluator: Evaluator, node: t.Vec) -> Array:
    matrix = evaluator.value(node.operand)
    return matrix.swapaxes(1, 2).reshape(len(matrix), -1, 1)


def _kronecker(evaluator: Evaluator, node: t.Kronecker) -> Array:
    left, right = evaluator.value(node.left), evaluator.value(node.right)
    product = left[:, :, None, :, None] * right[:, None, :, None, :]
    return product.reshape(len(product), left.shape[1] * right.shape[1], -1)


def _norm(evaluator: Evaluator, node: t.Norm) -> Array:
    arithmetic, value = evaluator.arithmetic, evaluator.value(node.operand)
    entries = value.reshape(len(value), -1, 1)
    if node.order == t.TWO:
        return arithmetic.apply("root_of_squares", (entries * entries).sum(axis=1, keepdims=True))
    if node.order == t.ZERO:
        return np.abs(arithmetic.apply("sign", entries)).sum(axis=1, keepdims=True)
    if node.order == t.INFINITY:
        return reduce(lambda a, b: arithmetic.apply("max", a, b), np.abs(entries).swapaxes(0, 1))[:, None]
    order = evaluator.value(node.order)
    total = arithmetic.power(np.abs(entries), order).sum(axis=1, keepdims=True)
    return arithmetic.power(total, arithmetic.divide(arithmetic.one, order))


@t.node
class _Spectrum(Expr):
    """All eigenvalues as a column, so that they are computed once for every index."""

    operand: Expr


def _spectrum(evaluator: Evaluator, node: _Spectrum) -> Array:
    arithmetic, matrix = evaluator.arithmetic, evaluator.value(node.operand)
    return arithmetic.only(arithmetic.symmetric(matrix)[:, None, None], arithmetic.eigenvalues(matrix))


RULES: dict[type, Rule] = {
    t.Identity: lambda evaluator, node: evaluator.arithmetic.identity(evaluator.size(node.size)),
    t.Filled: lambda evaluator, node: evaluator.arithmetic.full((1, *evaluator.dimensions(node)), float(node.value)),
    t.Index: _index,
    t.Slice: _slice,
    t.Tabulate: _tabulate,
    t.Block: _block,
    t.Transpose: lambda evaluator, node: evaluator.value(node.operand).swapaxes(1, 2),
    t.Trace: lambda evaluator, node: evaluator.value(node.operand).diagonal(0, 1, 2).sum(axis=1)[:, None, None],
    t.Det: lambda evaluator, node: evaluator.arithmetic.det(evaluator.value(node.operand)),
    t.Diag: _diag,
    t.Vec: _vec,
    t.Kronecker: _kronecker,
    t.Norm: _norm,
    t.Eigenvalue: lambda evaluator, node: _select(evaluator, _Spectrum(node.operand), {1: node.index})[:, None],
    _Spectrum: _spectrum,
}
