"""For Numba. The elementary functions are written out without branches, so that loops over them vectorise."""

import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numba
import numpy as np
from numba.extending import overload
from scipy import sparse

_inlined = numba.njit(forceinline=True, error_model="numpy", fastmath={"contract"})

_BLOCK = 256

_STRIDE = _BLOCK + 8  # so that the rows of a buffer do not compete for the same lines of the cache

_SHARE = 2**18  # the fewest numbers that repay starting a thread

_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(13, 0, -1))

_LOG_SERIES = tuple(2 / n for n in range(19, 0, -2))


def _compiled(function: Callable[..., Any]) -> Any:
    """Numba's cache needs a module that it can import again, and a folder that it can write to."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    if __name__ in sys.modules and os.path.isfile(function.__code__.co_filename):
        with suppress(RuntimeError):
            return numba.njit(function, cache=True, **options)
    return numba.njit(function, **options)


@_inlined
def _horner(x: float, coefficients: tuple[float, ...]) -> float:
    """Odd and even powers apart, which halves the chain of dependent operations."""
    square, high, low = x * x, coefficients[0], coefficients[1]
    for place in range(2, len(coefficients) - 1, 2):
        high, low = high * square + coefficients[place], low * square + coefficients[place + 1]
    return (high * square + coefficients[-1]) + low * x if len(coefficients) % 2 else high * x + low


@_inlined
def _exp(x: float) -> float:
    x = -746.0 if x < -746.0 else 710.0 if x > 710.0 else x
    rounded = x * 1.4426950408889634 + 6755399441055744.0  # the nearest integer to x / log 2 is now in the low bits
    turns, power = rounded - 6755399441055744.0, np.float64(rounded).view(np.int64) - 0x4338000000000000
    rest = x - turns * 0.6931471803691238 - turns * 1.9082149292705877e-10
    first, second = np.int64((power >> 1) + 1023 << 52), np.int64(power - (power >> 1) + 1023 << 52)
    return (1.0 + rest * _horner(rest, _EXP_SERIES)) * first.view(np.float64) * second.view(np.float64)


@_inlined
def _expm1(x: float) -> float:
    near, far = x * _horner(x, _EXP_SERIES), _exp(x) - 1.0
    return near if abs(x) < 0.35 else far


@_inlined
def _logarithm(x: float, excess: float) -> float:
    """log x, where `excess` is x - 1 before any rounding."""
    tiny = x < 1e-300
    bits = np.float64(x * 2.0**64 if tiny else x).view(np.int64)
    power = (bits - 0x3FE6A09E667F3BCD) >> 52
    rest = excess if power == 0 else np.int64(bits - (power << 52)).view(np.float64) - 1.0
    ratio = rest / (2.0 + rest)
    value = (power - 64 * tiny) * 0.6931471805599453 + ratio * _horner(ratio * ratio, _LOG_SERIES)
    special_value = -math.inf if x == 0.0 else math.nan if x < 0.0 else x
    return value if (x > 0.0) & (x < math.inf) else special_value


@_inlined
def _log(x: float) -> float:
    return _logarithm(x, x - 1.0)


@_inlined
def _log1p(x: float) -> float:
    return _logarithm(1.0 + x, x)


@_inlined
def _hypot(x: float, y: float) -> float:
    size = abs(x) + abs(y)
    scale, back = (2.0**-600, 2.0**600) if size > 1e150 else (2.0**600, 2.0**-600) if size < 1e-140 else (1.0, 1.0)
    return math.sqrt((x * scale) ** 2 + (y * scale) ** 2) * back


@numba.njit(forceinline=True, fastmath={"reassoc", "contract"})
def _plus(total: float, value: float) -> float:
    """The only addition that may be reordered, which is what lets a sum vectorise."""
    return total + value


@_inlined
def _place(position: float, length: int) -> int:
    """Positions count from 1. One that is out of range belongs to a term that is not selected."""
    return min(max(int(position) - 1, 0), length - 1)


def _at(values: Any, row: int) -> Any:
    """An entry of an array, or a number as it is."""
    return values[row] if np.ndim(values) else values


@overload(_at, forceinline=True, strict=False)
def _at_by_type(values: Any, row: Any) -> Any:
    if isinstance(values, numba.types.Array):
        return lambda values, row: values[row]
    return lambda values, row: values


@_compiled
def _multiply_block(weights: Any, block: Any, result: Any, count: int, triangular: bool) -> None:
    """result = weights @ block, two rows by four terms at a time."""
    height, depth = weights.shape
    if not depth:
        result[:] = 0.0
        return
    for top in range(0, height, 2):
        bottom = min(top + 1, height - 1)
        end = min(top + 2, depth) if triangular else depth
        # The first one to four terms start the sums, and leave a multiple of four.
        odd = (end - 1) % 4 + 1
        b, c, d = min(1, odd - 1), min(2, odd - 1), min(3, odd - 1)
        p, q, r, s = (
            weights[top, 0],
            weights[top, b] * (odd > 1),
            weights[top, c] * (odd > 2),
            weights[top, d] * (odd > 3),
        )
        t, u = weights[bottom, 0], weights[bottom, b] * (odd > 1)
        v, w = weights[bottom, c] * (odd > 2), weights[bottom, d] * (odd > 3)
        for row in range(count):
            e, f, g, h = block[0, row], block[b, row], block[c, row], block[d, row]
            result[top, row], result[bottom, row] = p * e + q * f + r * g + s * h, t * e + u * f + v * g + w * h
        for a in range(np.uint32(odd), end, 4):
            p, q, r, s = weights[top, a], weights[top, a + 1], weights[top, a + 2], weights[top, a + 3]
            t, u, v, w = weights[bottom, a], weights[bottom, a + 1], weights[bottom, a + 2], weights[bottom, a + 3]
            for row in range(count):
                e, f, g, h = block[a, row], block[a + 1, row], block[a + 2, row], block[a + 3, row]
                upper = result[top, row] + p * e + q * f + r * g + s * h
                lower = result[bottom, row] + t * e + u * f + v * g + w * h
                result[top, row], result[bottom, row] = upper, lower


@_compiled
def _add_products(left: Any, right: Any, total: Any, count: int, symmetric: bool) -> None:
    """total += left @ right.T, four rows by four at a time. A tile that juts out repeats the last row."""
    height, width = total.shape
    for a in range(0, height, 4):
        a1, a2, a3 = min(a + 1, height - 1), min(a + 2, height - 1), min(a + 3, height - 1)
        for b in range(0, a + 1 if symmetric else width, 4):
            b1, b2, b3 = min(b + 1, width - 1), min(b + 2, width - 1), min(b + 3, width - 1)
            s = t = u = v = (0.0, 0.0, 0.0, 0.0)
            for row in range(count):
                others = right[b, row], right[b1, row], right[b2, row], right[b3, row]
                s, t = _plus_four(s, left[a, row], others), _plus_four(t, left[a1, row], others)
                u, v = _plus_four(u, left[a2, row], others), _plus_four(v, left[a3, row], others)
            tile = s, t, u, v
            for i in range(a, min(a + 4, height)):
                for j in range(b, min(b + 4, i + 1 if symmetric else width)):
                    total[i, j] += tile[i - a][j - b]
                    if symmetric:
                        total[j, i] = total[i, j]


@_inlined
def _plus_four(s: Any, x: float, y: Any) -> Any:
    return _plus(s[0], x * y[0]), _plus(s[1], x * y[1]), _plus(s[2], x * y[2]), _plus(s[3], x * y[3])


@_compiled
def _buffer(shape: tuple[int, ...], size: int) -> Any:
    """Starts on a line of the cache, so that no vector straddles two."""
    memory = np.empty(size + 8)
    start = -np.int64(memory.ctypes.data) // 8 % 8
    return memory[start : start + size].reshape(shape)


@_compiled
def _transpose_block(rows: Any, block: Any) -> None:
    count, width = rows.shape
    tiled = count - count % 8 if width >= 16 else 0
    if tiled:
        rows = rows.copy()  # a plain copy streams from memory about three times as fast as a transposing one
    for first in range(0, tiled, 8):
        for column in range(width):
            for place in range(8):
                block[column, np.uint64(first + place)] = rows[np.uint64(first + place), column]
    for column in range(width):
        for row in range(np.uint64(tiled), np.uint64(count)):
            block[column, row] = rows[row, column]


@_compiled
def _substitute(lower: Any, vector: Any, solution: Any, both_ways: bool) -> None:
    """Solves L x = vector, or with `both_ways` L L' x = vector."""
    for a in range(len(lower)):
        total = 0.0
        for b in range(a):
            total = _plus(total, lower[a, b] * solution[b])
        solution[a] = (vector[a] - total) / lower[a, a]
    for a in range(len(lower) - 1 if both_ways else -1, -1, -1):
        known = solution[a] = solution[a] / lower[a, a]
        for b in range(a):
            solution[b] -= known * lower[a, b]


@_compiled
def _cholesky(matrix: Any, lower: Any) -> None:
    """A column at a time, and four of its entries at once, since they do not wait for one another."""
    last = len(lower) - 1
    lower[:] = 0.0
    for b in range(last + 1):
        scale = 0.0
        for a in range(b, last + 1, 4):
            rows = np.uint64(a), np.uint64(min(a + 1, last)), np.uint64(min(a + 2, last)), np.uint64(min(a + 3, last))
            sums = 0.0, 0.0, 0.0, 0.0
            for c in range(b):
                sums = _plus_four(
                    sums, lower[b, c], (lower[rows[0], c], lower[rows[1], c], lower[rows[2], c], lower[rows[3], c])
                )
            if a == b:
                if not matrix[b, b] > sums[0]:
                    raise np.linalg.LinAlgError("Matrix is not positive definite")
                scale = 1.0 / math.sqrt(matrix[b, b] - sums[0])
            for place in range(4):
                lower[rows[place], b] = (matrix[rows[place], b] - sums[place]) * scale


@_compiled
def _invert_triangle(lower: Any, inverse: Any) -> None:
    for a in range(len(lower)):
        for b in range(len(lower)):
            inverse[a, b] = (a == b) / lower[a, a]
        for c in range(a):
            weight = lower[a, c] / lower[a, a]
            for b in range(c + 1):
                inverse[a, b] -= weight * inverse[c, b]


def _sparse_product(counts: Any, dense: Any) -> Any:
    if not sparse.issparse(counts):
        return counts @ dense
    result = np.zeros((counts.shape[0], dense.shape[1]))
    arrays = counts.indptr, counts.indices, counts.data, np.ascontiguousarray(dense), result
    _gather_rows(*arrays, (0,) * dense.shape[1])
    return result


def _transposed_sparse_product(counts: Any, dense: Any) -> Any:
    """Weights that have underflowed to 0, as most responsibilities do, cost nothing."""
    if not sparse.issparse(counts) or np.count_nonzero(dense) > dense.size // 3:
        return counts.T @ dense
    result = np.zeros((dense.shape[1], counts.shape[1]))
    _scatter_rows(counts.indptr, counts.indices, counts.data, np.ascontiguousarray(dense), result)
    return result.T


@_compiled
def _gather_rows(starts: Any, columns: Any, entries: Any, dense: Any, result: Any, width: tuple[int, ...]) -> None:
    """Four entries at a time. The length of `width` is part of its type, so the compiler knows the innermost loop."""
    for row in range(len(result)):
        values, places = entries[starts[row] : starts[row + 1]], columns[starts[row] : starts[row + 1]]
        whole = len(values) // 4 * 4
        for at in range(0, whole, 4):
            p, q, r, s = values[at], values[at + 1], values[at + 2], values[at + 3]
            a, b = np.uint64(places[at]), np.uint64(places[at + 1])
            c, d = np.uint64(places[at + 2]), np.uint64(places[at + 3])
            for k in range(len(width)):
                result[row, k] += p * dense[a, k] + q * dense[b, k] + r * dense[c, k] + s * dense[d, k]
        for at in range(whole, len(values)):
            for k in range(len(width)):
                result[row, k] += values[at] * dense[places[at], k]


@_compiled
def _scatter_rows(starts: Any, columns: Any, entries: Any, dense: Any, result: Any) -> None:
    for k in range(len(result)):
        for row in range(len(dense)):
            weight, first, last = dense[row, k], np.uint64(starts[row]), np.uint64(starts[row + 1])
            if weight != 0.0:
                for at in range(first, last):
                    result[k, np.uint64(columns[at])] += entries[at] * weight


def _shared_out(task: Callable[[int, int], Any], count: int, width: int) -> list[Any]:
    """The task's result for each thread's share of the rows. NUMBA_NUM_THREADS limits the threads."""
    threads = min(numba.config.NUMBA_NUM_THREADS, count * width // _SHARE)
    if threads < 2:
        return [task(0, count)]
    ends = [count * thread // threads for thread in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(task, ends, ends[1:]))


def _over_rows(kernel: Callable[..., Any], count: int, width: int, combine: tuple[Any, ...], *arguments: Any) -> Any:
    if count * width < _SHARE:
        return kernel(0, count, *arguments)
    totals, *others = _shared_out(lambda first, last: kernel(first, last, *arguments), count, width)
    for more in others:
        totals = [function(x, y) for function, x, y in zip(combine, totals, more, strict=True)]
    return totals


def _compiled_elementwise(kernel: Callable[..., None], outputs: int, *arguments: Any) -> Any:
    shape = np.broadcast(*arguments).shape if len(arguments) > 1 else arguments[0].shape
    results = [np.empty(shape) for _ in range(outputs)]
    flat: list[Any] = [
        x.ravel() if x.shape == shape else np.broadcast_to(x, shape).flatten() if x.ndim else float(x)
        for x in (*arguments, *results)
    ]
    if flat[-1].size < _SHARE:
        kernel(*flat)
    else:
        _shared_out(lambda start, stop: kernel(*(x[start:stop] if np.ndim(x) else x for x in flat)), flat[-1].size, 2)
    return results if shape else [result[()] for result in results]
