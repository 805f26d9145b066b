"""For NumPy, and for what the Numba target leaves to NumPy."""

import math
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
        arrays, shape = map(np.asarray, formula(*arguments)), spread.shape
        return [each[()] if each.shape == shape else np.full(shape, each) for each in arrays]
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
    """`inside` is computed only where it is wanted. Both sides give new arrays, which may be written to."""
    shape = np.broadcast(region, *arguments).shape

    def spread(value: Any) -> Any:
        return value if getattr(value, "shape", None) == shape else np.full(shape, value)

    (places,) = spread(region).reshape(-1).nonzero()
    if len(places) in (0, math.prod(shape)):
        return [spread(value) for value in (inside if len(places) else outside)(*arguments)]
    values = [np.ascontiguousarray(spread(value)) for value in outside(*arguments)]
    patches = inside(*[spread(each).take(places) if getattr(each, "ndim", 0) else each for each in arguments])
    for value, patch in zip(values, patches, strict=True):
        value.reshape(-1)[places] = patch
    return values


def _widening(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Where a value on the way leaves the range of floats, the entries in doubt are computed again in long doubles."""

    def widened(*arguments: Any) -> Any:
        return [np.asarray(value, float) for value in formula(*(each.astype(np.longdouble) for each in arguments))]

    def watched(*arguments: Any) -> Any:
        mishaps = []
        with np.errstate(over="call", under="call", call=lambda *mishap: mishaps.append(mishap)):
            values = formula(*arguments)
        if not mishaps:
            return values
        doubtful = np.False_
        for size in map(np.abs, arguments):
            doubtful = doubtful | (size > 1e12) | ((size < 1e-12) & (size > 0))
        for value in values:
            doubtful = doubtful | ~np.isfinite(value)
        return _piecewise(doubtful, widened, lambda *_: values, *arguments)

    return watched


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
