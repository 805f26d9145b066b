"""Local minimisation in floats, from many starts at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from numeric.oracle.arithmetic import Array

Objective = Callable[[Array, Array], Array]
"""From points (count, dimension) and the start that each belongs to, to values; NaN or ∞ where there is none."""

_MULTIPLES = np.array([1, 2, 4, 16, 256, 0.5, 0.2, 2**-4, 2**-6, 2**-9, 2**-13])
_LARGEST_HESSIAN = 20


@lru_cache(maxsize=64)
def _stencil(dimension: int) -> tuple[Array, Array, Array]:
    axes = np.eye(dimension)
    rows, columns = np.triu_indices(dimension if dimension <= _LARGEST_HESSIAN else 0, 1)
    return np.vstack([np.zeros(dimension), axes, -axes, axes[rows] + axes[columns]]), rows, columns


def _values(objective: Objective, points: Array, owners: Array) -> Array:
    values = objective(points.reshape(points.shape[0] * points.shape[1], -1), owners.repeat(points.shape[1]))
    return np.where(np.isfinite(values), values, np.inf).reshape(points.shape[:2])


def _directions(values: Array, dimension: int) -> tuple[Array, Array]:
    """Newton's step and the gradient's, in units of the stencil. Negative curvature is mirrored, to leave saddles."""
    _, rows, columns = _stencil(dimension)
    rises = values[:, 1:] - values[:, :1]
    rises = np.nan_to_num(
        rises / (np.abs(np.where(np.isfinite(rises), rises, 0)).max(axis=1, keepdims=True) + 1e-300), posinf=0, neginf=0
    )
    ahead, behind = rises[:, :dimension], rises[:, dimension : 2 * dimension]
    gradient, diagonal = (ahead - behind) / 2, ahead + behind
    if not len(rows):
        return -gradient / (np.abs(diagonal) + 1e-9), -gradient
    hessian = diagonal[:, :, None] * np.eye(dimension)
    hessian[:, columns, rows] = rises[:, 2 * dimension :] - ahead[:, rows] - ahead[:, columns]
    curvatures, axes = np.linalg.eigh(hessian)
    curvatures = np.abs(curvatures) + 1e-7 * np.abs(curvatures).max(axis=1, keepdims=True) + 1e-12
    return -(axes @ ((gradient[:, None] @ axes)[:, 0] / curvatures)[:, :, None])[:, :, 0], -gradient


def newton(
    objective: Objective, starts: Array, iterations: int, *, tolerance: float = 1e-14, enough: float = -np.inf
) -> tuple[Array, Array]:
    """Where each start ends, and the value there. All stop once one is below `enough`."""
    points, active = np.nan_to_num(starts), np.arange(len(starts))
    dimension = points.shape[1]
    if not dimension or not iterations:
        return points, _values(objective, points[:, None], active)[:, 0]
    best, stencil = np.full(len(points), np.inf), _stencil(dimension)[0]
    for _ in range(iterations):
        here = points[active]
        scales = np.maximum(np.abs(here), 1)
        around = _values(objective, here[:, None] + 2e-5 * stencil * scales[:, None], active)
        step, downhill = _directions(around, dimension)
        step = 2e-5 * step / np.maximum(2e-5 * np.abs(step).max(axis=1, keepdims=True) / 2, 1)
        downhill = downhill / (np.abs(downhill).max(axis=1, keepdims=True) + 1e-300)
        moves = np.concatenate([step[:, None] * _MULTIPLES[:, None], downhill[:, None] * _MULTIPLES[5:, None]], axis=1)
        candidates = here[:, None] + np.clip(moves, -3, 3) * scales[:, None]
        values = _values(objective, candidates, active)
        chosen = np.arange(len(active)), values.argmin(axis=1)
        better = values[chosen] < around[:, 0]
        points[active[better]] = candidates[chosen][better]
        best[active] = np.minimum(values[chosen], around[:, 0])
        active = active[around[:, 0] - values[chosen] > tolerance * np.abs(values[chosen])]
        if not len(active) or best.min() < enough:
            break
    return points, best


def evolve(objective: Objective, starts: Array, rng: np.random.Generator, generations: int) -> tuple[Array, Array]:
    """Random steps whose shape is learnt from the good ones. It needs no derivative, so it follows kinks."""
    points, owners = starts.copy(), np.arange(len(starts))
    count, dimension = points.shape
    best, means = _values(objective, points[:, None], owners)[:, 0], starts.copy()
    shapes = 0.05 * np.maximum(np.abs(points), 1)[:, :, None] * np.eye(dimension)
    brood, elite = 30 + 20 * dimension, 4 + 3 * dimension
    for _ in range(generations):
        steps = rng.standard_normal((count, brood, dimension)) @ shapes * rng.choice([0.5, 1, 2.5], (count, brood, 1))
        values = _values(objective, means[:, None] + steps, owners)
        order = values.argsort(axis=1)[:, :elite]
        chosen, lowest = steps[owners[:, None], order], values[owners, order[:, 0]]
        points[lowest < best] = (means + chosen[:, 0])[lowest < best]
        best = np.minimum(best, lowest)
        means = means + chosen.mean(axis=1)
        shapes = np.linalg.qr(np.concatenate([chosen * (0.8 / elite) ** 0.5, 0.2**0.5 * shapes], axis=1)).R
        if (np.abs(shapes).max(axis=(1, 2)) < 1e-12 * (1 + np.abs(means).max(axis=1))).all():
            break
    return points, best


def constrained(problem: Callable[[Array], tuple[Array, Array, Array]], start: Array) -> Array:
    """`problem` maps points to their values, residuals that must be 0, and margins that must not be negative."""
    from scipy.optimize import minimize

    dimension = len(start)

    @lru_cache(maxsize=2)
    def linearised(key: bytes) -> list[tuple[Array, Array]]:
        point = np.frombuffer(key)
        steps = 1e-6 * np.maximum(np.abs(point), 1)
        values = problem(point + _stencil(dimension)[0][: 2 * dimension + 1] * steps)
        parts = [np.nan_to_num(part, nan=1e30, posinf=1e30, neginf=-1e30) for part in values]
        return [(part[0], (part[1 : dimension + 1] - part[dimension + 1 :]).T / (2 * steps)) for part in parts]

    def piece(which: int, derivative: int, scale: float = 1) -> Callable[[Array], Array]:
        return lambda point: linearised(np.asarray(point, dtype=float).tobytes())[which][derivative] / scale

    conditions = [
        {"type": kind, "fun": piece(which, 0), "jac": piece(which, 1)}
        for which, kind in ((1, "eq"), (2, "ineq"))
        if len(piece(which, 0)(start))
    ]
    scale = float(np.abs(piece(0, 1)(start)).max()) + 1e-100
    options = {"ftol": 1e-15, "maxiter": 60}
    result = minimize(
        piece(0, 0, scale), start, jac=piece(0, 1, scale), constraints=conditions, method="SLSQP", options=options
    )
    return np.nan_to_num(result.x)
