"""Inputs that are hard on floating point: tiny, huge, zero, and nearly equal to one another."""

from collections.abc import Sequence
from math import inf

import numpy as np
from numpy.typing import NDArray

from numeric.codegen.terms.bounds import Bounds

DECADES = 12
"""Magnitudes run from 10^−DECADES to 10^DECADES."""


def hard_points(bounds: Sequence[Bounds], count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """One row for each variable. In the first sixth of the columns all are ordinary.

    In the last quarter one lies near another or near a product of two, as a draw lies near its mean.
    """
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
    points = np.array([within(row, each) for row, each in zip(points, bounds, strict=True)])
    for column in range(count - count // 4 * (len(bounds) > 1), count):
        target, *others = rng.permutation(len(bounds))[:3]
        first, second = points[others[0], column], points[others[-1], column]
        centre = first * second if len(others) > 1 and rng.random() < 0.4 else first
        spread = rng.choice([0.0, 1.0, abs(centre) ** 0.5, 5 * second])
        value, (lower, upper, *_, integer) = centre + spread * ordinary[target, column], bounds[target]
        value = round(value) if integer else value
        if lower < value < upper and abs(value) < 10.0**DECADES:
            points[target, column] = value
    return points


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
