"""A function of scalars out to the ends of the range of floats, where a value on the way may overflow or underflow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from derive.tree.nodes import Expr
from derive.tree.problem import Hypotheses
from numeric.codegen.verification.accuracy import Floats
from numeric.codegen.verification.inputs import Batch, Runner, allowed
from numeric.codegen.verification.precision import Example, measured
from numeric.oracle import Inconclusive

_FAR_POINTS = 60
_EDGE_POINTS = 20
_DECADES = 60, 300
_HALVINGS = 70
_SURELY_FINITE = 1e308


def extreme_batch(run: Runner, batch: Batch, hypotheses: Hypotheses) -> Batch:
    """Ordinary points with some arguments scaled far up or down, and points at which the function just overflows."""
    points = np.array([batch.values[each] for each in batch.parameters])
    movable = np.array([[each in batch.inexact] for each in batch.parameters])
    rng = np.random.default_rng(2)
    scales = 10 ** (rng.uniform(*_DECADES, _FAR_POINTS) * rng.choice([-1, 1], _FAR_POINTS))
    moved = movable & (rng.random((len(points), _FAR_POINTS)) < 0.7)
    far = points[:, np.arange(_FAR_POINTS) % batch.ordinary] * np.where(moved, scales, 1)
    ordinary = np.where(movable, points[:, np.arange(batch.count) % batch.ordinary], points)
    columns = np.hstack([far, _edges(run, ordinary, points)[:, :_EDGE_POINTS]])
    return allowed(replace(batch, values=dict(zip(batch.parameters, columns, strict=True)), ordinary=0), hypotheses)


def _edges(run: Runner, inside: Floats, outside: Floats) -> Floats:
    """By bisection, between each pair of points of which the second alone gives an infinite result."""

    def overflows(points: Floats) -> Any:
        try:
            return np.isinf(run(*points)).any(axis=0)
        except ArithmeticError:  # of a constant, and so at every point
            return np.ones(points.shape[1], bool)

    crossing = overflows(outside) & ~overflows(inside)
    for _ in range(_HALVINGS if crossing.any() else 0):
        middle = (inside + outside) / 2
        is_outside = overflows(middle) & crossing
        inside, outside = np.where(is_outside | ~crossing, inside, middle), np.where(is_outside, middle, outside)
    return outside[:, crossing]


def range_failures(run: Runner, closed: Sequence[Expr], batch: Batch) -> list[Example]:
    try:
        failures = measured(run, closed, [batch], broadcasts=True).failures if batch.count else []
    except Inconclusive:
        return []
    return [each for each in failures if abs(each.true) < _SURELY_FINITE]
