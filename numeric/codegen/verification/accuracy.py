"""True values from the oracle, condition numbers, and the error that floating point is allowed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.tree.nodes import Expr, Symbol
from numeric.oracle.balls import Balls
from numeric.oracle.evaluator import Evaluator

Floats = NDArray[np.float64]
Points = Mapping[Symbol, Any]
"""In the oracle's layout: (batch, *family, rows, columns)."""

WELL_CONDITIONED = 1e3
"""The largest condition number at which full accuracy is promised."""
SMALLEST_NORMAL = float(np.finfo(float).tiny)
_PRECISIONS = (160, 1400)
_NUDGE = 2.0**-40
_NUDGES = 2


def _selected(points: Points, rows: Any) -> Points:
    return {symbol: value[rows] if len(value) > 1 else value for symbol, value in points.items()}


def true_values(spellings: Sequence[Expr], points: Points, count: int) -> Floats:
    """Of shape (count, rows, columns): NaN where the value is undefined or too hard to pin down.

    The spellings are equal; a later one is used where an earlier one cancels beyond the precision.
    """
    result, pending = np.empty(0), np.arange(count)
    for bits, expr in ((bits, expr) for bits in _PRECISIONS for expr in spellings):
        with Balls(bits) as balls:
            evaluator = Evaluator(balls, _selected(points, pending))
            value = evaluator.value(expr)
            value = np.broadcast_to(value, (len(pending), *value.shape[1:]))
            floats, radii, undefined = balls.floats(value), balls.radii(value), balls.undefined(value)
            settled = radii <= np.maximum(1e-18 * np.abs(floats).max(axis=(1, 2), keepdims=True), 1e-320)
        result = result if result.size else np.full(floats.shape, np.nan)
        result[pending] = np.where(settled & ~undefined, floats, np.nan)
        pending = pending[~(settled | undefined).all(axis=(1, 2))]
        if not len(pending):
            break
    return result


def relative_errors(found: Floats, true: Floats) -> Floats:
    """For each of a batch, against the largest entry. 0 where the true value is unknown or past the largest float."""
    found, true = found.reshape(len(true), -1), true.reshape(len(true), -1)
    with np.errstate(all="ignore"):
        scale, miss = np.abs(true).max(axis=1), np.abs(found - true).max(axis=1)
        errors = np.where(scale < SMALLEST_NORMAL, np.where(miss < 1e-300, 0, 1 + miss), miss / scale)
    return np.where(np.isfinite(scale), np.where(np.isnan(errors), np.inf, errors), 0.0)


def condition_numbers(
    spellings: Sequence[Expr], points: Points, true: Floats, rows: NDArray[np.intp], inexact: Sequence[Symbol]
) -> Floats:
    """How much the value at some of the points magnifies a relative change in the `inexact` inputs."""
    rng, worst = np.random.default_rng(0), np.zeros(len(rows))
    for turn in range(_NUDGES if len(rows) else 0):
        nudged = dict(_selected(points, rows))
        for place, symbol in enumerate(inexact):
            value = np.broadcast_to(nudged[symbol], (len(rows), *nudged[symbol].shape[1:]))
            weights = rng.uniform(0.5, 1, value.shape) * (rng.choice([-1, 1], value.shape) if turn else (-1) ** place)
            if value.shape[-1] == value.shape[-2] and np.array_equal(value, value.swapaxes(-1, -2)):
                weights = np.tril(weights) + np.tril(weights, -1).swapaxes(-1, -2)
            nudged[symbol] = value * (1 + _NUDGE * weights)
        changes = relative_errors(true_values(spellings, nudged, len(rows)), true[rows])
        worst = np.maximum(worst, np.where(np.isfinite(changes), changes, 0) / _NUDGE)
    return worst
