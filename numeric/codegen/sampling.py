"""Inputs that are hard on floating point: tiny, huge, zero, and nearly equal to one another."""

from collections.abc import Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from numeric.codegen.bounds import Bounds

DECADES = 12
"""Magnitudes run from 10^−DECADES to 10^DECADES."""


def hard_points(bounds: Sequence[Bounds], count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """One row for each variable. In the first sixth of the columns all are ordinary."""
    shape = len(bounds), count
    signs = rng.choice([-1.0, 1.0], shape)
    ordinary = 2 * rng.standard_normal(shape)
    kinds = [
        signs * 10 ** rng.uniform(0, 1.7, shape),
        signs * 10 ** rng.uniform(1.5, 3, shape),
        signs * 10 ** rng.uniform(3, DECADES, shape),
        signs * 10 ** rng.uniform(-3, 0, shape),
        signs * 10 ** rng.uniform(-DECADES, -3, shape),
        np.zeros(shape),
    ]
    extreme = np.choose(rng.choice(len(kinds), shape, p=[0.25, 0.15, 0.22, 0.1, 0.18, 0.1]), kinds)
    chosen = rng.random(shape) < rng.choice([0.0, 0.4, 1.0], count)
    chosen[rng.integers(len(bounds), size=count), np.arange(count)] = True
    chosen[:, : count // 6] = False
    points = np.where(chosen, extreme, ordinary)
    for column in range(count - count // 6 * (len(bounds) > 1), count):
        first, second = rng.choice(len(bounds), 2, replace=False)
        value = points[first, column] = abs(kinds[rng.integers(3)][first, column])
        points[second, column] = value + ordinary[second, column] * rng.choice([0.0, 1.0, value**0.5])
    return np.array([within(row, each) for row, each in zip(points, bounds, strict=True)])


def within(values: NDArray[np.float64], bounds: Bounds) -> NDArray[np.float64]:
    """Any reals, moved inside the bounds so that extreme ones stay extreme."""
    lower, upper, open_below, open_above, integer = bounds
    size = np.abs(values)
    if lower > -inf and upper < inf:
        depth = (upper - lower) * np.minimum(size, 1 / np.maximum(size, 1))
        values = np.where(values < 0, upper - depth, lower + depth)
    elif lower > -inf or upper < inf:
        values = lower + size if lower > -inf else upper - size
    values = np.round(values) if integer else values
    nudge = 1 if integer else min(1, (upper - lower) / 2)
    values = np.where(open_below & (values <= lower), lower + nudge, values)
    return np.where(open_above & (values >= upper), upper - nudge, values)
