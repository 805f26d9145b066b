"""Climbing without a Hessian: where the function has kinks or jumps, or too many unknowns for Newton's method."""

from collections.abc import Iterator

import numpy as np

from numeric.fit.charts import Array
from numeric.fit.newton import rounding
from numeric.fit.surfaces import Point, Surface

_MOST_FOR_SIMPLEX_SEARCH = 40
_FRUITLESS_ROUNDS = 3
"""After which a fine search among kinks ends. Each has a smaller simplex than the last."""


def search(
    surface: Surface, point: Point, tolerance: float, has_gradient: bool, is_smooth: bool, effort: int = 200
) -> Iterator[Point]:
    """Rounds of L-BFGS and of Nelder and Mead's search, each of `effort` steps, for as long as a round gains."""
    from scipy.optimize import minimize

    def loss(move: Array) -> tuple[float, Array]:
        trial = surface.at(point.u + units * move)
        return min(-trial.value, 1e300), -trial.gradient * units

    size, rng, fruitless = len(point.u), np.random.default_rng(0), 0
    while fruitless < (1 if is_smooth or tolerance > 1e-6 else _FRUITLESS_ROUNDS):
        if not fruitless:
            units = np.ones(size) if is_smooth else np.array([_unit(surface, point, place) for place in range(size)])
        move = np.zeros(size)
        if has_gradient:
            options = {"maxiter": effort, "ftol": 1e-15, "gtol": 0, "maxcor": 30}
            move = minimize(loss, move, jac=True, method="L-BFGS-B", options=options).x
        if not has_gradient or (not is_smooth and size <= _MOST_FOR_SIMPLEX_SEARCH):
            # A fresh, randomly turned simplex does not stall on the ridge where the last one did.
            reach = 0.05 * (np.abs(point.u) * ~surface.chart.logarithmic + 1) if is_smooth else 2 * 0.03**fruitless
            simplex = move + reach * np.vstack([np.zeros(size), np.linalg.qr(rng.normal(size=(size, size)))[0]])
            settings = {
                "maxfev": effort * size,
                "xatol": np.inf,
                "fatol": tolerance,
                "adaptive": size > 2,
                "initial_simplex": simplex,
            }
            move = minimize(lambda move: loss(move)[0], move, method="Nelder-Mead", options=settings).x
        higher = surface.at(point.u + units * move)
        fruitless = 0 if higher.value > point.value + tolerance + rounding(point.value) else fruitless + 1
        if not fruitless:
            yield (point := higher)


def _unit(surface: Surface, point: Point, place: int) -> float:
    """A move of one coordinate that changes the objective by about 1, so that the data's units do not matter."""

    def change(length: float) -> float:
        step = length * (np.arange(len(point.u)) == place)
        ends = (surface.at(point.u + step).value, surface.at(point.u - step).value)
        return max((abs(end - point.value) for end in ends if end > -np.inf), default=np.inf)

    first = length = 0.05 * (1 if surface.chart.logarithmic[place] else abs(point.u[place]) + 0.01)
    is_short = change(length) < 1
    if is_short and surface.chart.logarithmic[place]:
        return length
    for _ in range(25):
        following = length * (4 if is_short else 0.25)
        if (change(following) < 1) != is_short:
            return max(length, following)
        length = following
    return first
