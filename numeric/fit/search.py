"""Climbing without a Hessian: where the function has kinks or jumps, or too many unknowns for Newton's method."""

from collections.abc import Iterator

import numpy as np

from numeric.fit.charts import Array
from numeric.fit.newton import rounding
from numeric.fit.surfaces import Point, Surface

_MOST_FOR_SIMPLEX_SEARCH = 40


def search(
    surface: Surface, point: Point, tolerance: float, has_gradient: bool, is_smooth: bool, effort: int = 200
) -> Iterator[Point]:
    """Rounds of L-BFGS and of Nelder and Mead's search, each of `effort` steps, for as long as a round gains."""
    from scipy.optimize import minimize

    def loss(u: Array) -> tuple[float, Array]:
        trial = surface.at(u)
        return min(-trial.value, 1e300), -trial.gradient

    size, rng = len(point.u), np.random.default_rng(0)
    while True:
        u = point.u
        if has_gradient:
            options = {"maxiter": effort, "ftol": 1e-15, "gtol": 0, "maxcor": 30}
            u = minimize(loss, u, jac=True, method="L-BFGS-B", options=options).x
        if not has_gradient or (not is_smooth and size <= _MOST_FOR_SIMPLEX_SEARCH):
            # A fresh, randomly turned simplex does not stall on the ridge where the last one did.
            reach = 0.05 * np.where(surface.chart.logarithmic, 1, np.abs(u) + 0.01)
            simplex = u + reach * np.vstack([np.zeros(size), np.linalg.qr(rng.normal(size=(size, size)))[0]])
            settings = {
                "maxfev": effort * size,
                "xatol": np.inf,
                "fatol": tolerance,
                "adaptive": size > 2,
                "initial_simplex": simplex,
            }
            u = minimize(lambda u: loss(u)[0], u, method="Nelder-Mead", options=settings).x
        higher = surface.at(u)
        if not higher.value > point.value + tolerance + rounding(point.value):
            return
        yield (point := higher)
