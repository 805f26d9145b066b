"""For every target. `xp` becomes the target's array library."""

import math
from collections.abc import Callable
from typing import Any

import numpy as xp


def _array(name: str, value: Any, dimensions: int) -> Any:
    array = _floats(value)
    if array.ndim != dimensions or 0 in array.shape:
        raise ValueError(
            f"{name} must have {dimensions} dimension(s), none empty, but has the shape {tuple(array.shape)}"
        )
    return array


def _floats(value: Any) -> Any:
    return xp.asarray(value, dtype=xp.float64)


def _check_shape(name: str, array: Any, shape: tuple[int, ...], written: str) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {written} = {shape}, but has {tuple(array.shape)}")


def _check_labels(name: str, labels: Any, count: int) -> None:
    if ((labels < 1) | (labels > count) | (labels % 1 != 0)).any():
        raise ValueError(f"{name} must hold whole numbers from 1 to {count}")


def _check_whole(name: str, values: Any, nonnegative: bool) -> None:
    if ((values % 1 != 0) | ((values < 0) & nonnegative)).any():
        raise ValueError(f"{name} was read as an integer{' from 0 up' * nonnegative}: if it is not, declare it real")


def _whole_number(name: str, value: Any) -> int:
    if value % 1 != 0:
        raise ValueError(f"{name} must be a whole number, but is {value}")
    return int(value)


def _index(position: Any, length: int) -> Any:
    """Positions count from 1. One that is out of range belongs to a term that is not selected."""
    return xp.clip(position - 1, 0, length - 1).astype(int)


def _polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    value = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        value = value * x + coefficient
    return value


def _for_each(function: Callable[..., Any], *scalars: Any) -> Any:
    """Scalar arguments broadcast, and their shape comes first in each result."""
    shape = tuple(xp.broadcast_shapes(*(each.shape for each in scalars)))
    if not math.prod(shape):
        raise ValueError("a scalar argument is an empty array")
    columns = [xp.broadcast_to(each, shape).reshape(-1) for each in scalars]
    results = [function(*point) for point in zip(*columns, strict=True)]

    def stacked(values: Any) -> Any:
        array = xp.stack([_floats(value) for value in values])
        return array.reshape(shape + tuple(array.shape[1:]))

    return tuple(map(stacked, zip(*results, strict=True))) if isinstance(results[0], tuple) else stacked(results)


def _piecewise(region: Any, inside: Callable[..., Any], outside: Callable[..., Any], *arguments: Any) -> Any:
    """Each side is differentiated only where it is selected, so that its NaNs elsewhere reach no gradient."""
    chosen = inside(*(xp.where(region, each, _constant(each)) for each in arguments))
    others = outside(*(xp.where(region, _constant(each), each) for each in arguments))
    return [xp.where(region, one, other) for one, other in zip(chosen, others, strict=True)]


def _shift(largest: Any) -> Any:
    """Taken from exponents before they are summed. It cancels, so it needs no derivative."""
    return _constant(xp.clip(largest, -1e308, 1e308))


def _constant(value: Any) -> Any:
    return value
