"""For NumPy, and for what the Numba target leaves to NumPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from numeric.codegen.runtime.common import _array


def _shift(largest: Any) -> Any:
    """Taken from exponents before they are summed."""
    return np.minimum(np.maximum(largest, -1e308), 1e308)


def _polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    value = coefficients[0] * x
    for coefficient in coefficients[1:-1]:
        value += coefficient
        value *= x
    return value + coefficients[-1]


def _triangular_inverse(lower: Any) -> Any:
    return np.linalg.inv(lower)


def _blocks(count: int, width: int) -> Iterator[slice]:
    """Blocks of rows that fit the cache, yet are long enough for matrix products to run at full speed."""
    width = max(width, 1)
    step = max(min(2**16 // width, 2**13), min(256, 2**22 // width), 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _elementwise(formula: Callable[..., Any], *arguments: Any) -> Any:
    """Broadcasts the arguments, and takes large ones in blocks that fit the cache."""
    spread, step = np.broadcast(*arguments), 16_000
    if spread.size <= 2 * step:
        arrays = map(np.asarray, formula(*arguments))
        return [each[()] if each.shape == spread.shape else np.full(spread.shape, each) for each in arrays]
    whole = [each if each.shape in ((), spread.shape) else np.broadcast_to(each, spread.shape) for each in arguments]
    flat = [each.reshape(-1) if each.ndim else each for each in whole]
    results: list[Any] = []
    for start in range(0, spread.size, step):
        values = formula(*(each[start : start + step] if each.ndim else each for each in flat))
        results = results or [np.empty(spread.size) for _ in values]
        for result, value in zip(results, values, strict=True):
            result[start : start + step] = value
    return [result.reshape(spread.shape) for result in results]


def _piecewise(region: Any, inside: Callable[..., Any], outside: Callable[..., Any], *arguments: Any) -> Any:
    """`inside` is computed only where it is wanted."""
    shape = np.broadcast(region, *arguments).shape
    if not region.any() or region.all():
        values = (inside if region.any() else outside)(*arguments)
        return [value if np.shape(value) == shape else np.full(shape, value) for value in values]

    def spread(array: Any) -> Any:
        return array if array.shape == shape else np.broadcast_to(array, shape)

    places = np.flatnonzero(spread(region))
    values = [np.full(shape, value) for value in outside(*arguments)]
    patches = inside(*(spread(each).take(places) if np.ndim(each) else each for each in arguments))
    for value, patch in zip(values, patches, strict=True):
        value.reshape(-1)[places] = patch
    return values


def _counts(name: str, value: Any) -> Any:
    """A matrix, which stays sparse if it is."""
    if not sparse.issparse(value):
        return _array(name, value, 2)
    matrix = sparse.csr_array(value, dtype=np.float64) if not isinstance(value, sparse.csr_array) else value
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix.astype(np.float64, copy=False)


def _on_nonzeros(function: Callable[[Any], Any], matrix: Any) -> Any:
    if not sparse.issparse(matrix):
        return function(matrix)
    return sparse.csr_array((function(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
