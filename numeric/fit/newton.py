"""Newton's method, made to climb where the function is not concave."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from numeric.fit.charts import Array
from numeric.fit.surfaces import Point, Surface

_LONGEST_LOGARITHMIC_STEP = 4.0
_ON_BOUNDARY = 1e-6
"""The curvature below which a logarithmic coordinate no longer matters: its unknown has reached a bound."""


@dataclass(frozen=True)
class Curvature:
    """The eigenvalues of minus the Hessian, scaled to a unit diagonal, over the coordinates that are `free`."""

    free: Array
    scales: Array
    eigenvalues: Array
    eigenvectors: Array
    noise: float
    """Smaller eigenvalues cannot be told from 0."""

    @staticmethod
    def at(surface: Surface, point: Point) -> "Curvature":
        hessian = surface.hessian(point)
        diagonal = np.abs(np.diagonal(hessian))
        is_level = (diagonal < _ON_BOUNDARY) & (np.abs(point.gradient) < _ON_BOUNDARY)
        free = ~(surface.chart.logarithmic & is_level & (point.gradient * np.sign(point.u) > -1e-12))
        scales = np.sqrt(np.where(diagonal > 0, diagonal, 1))[free]
        kept = hessian if len(scales) == len(free) else hessian[np.ix_(free, free)]
        eigenvalues, eigenvectors = np.linalg.eigh(kept / (-scales[:, None] * scales))
        return Curvature(free, scales, eigenvalues, eigenvectors, 1e-13 if surface.is_exact else 1e-7)

    def step(self, gradient: Array) -> Array:
        along = self.eigenvectors.T @ (gradient[self.free] / self.scales)
        return self.direction(along / np.maximum(np.abs(self.eigenvalues), self.noise))

    def direction(self, along: Array) -> Array:
        """From its components along the eigenvectors."""
        direction = np.zeros(len(self.free))
        direction[self.free] = self.eigenvectors @ along / self.scales
        return direction

    @property
    def flat(self) -> Array:
        return self.eigenvalues < 10 * self.noise


def newton(surface: Surface, point: Point, tolerance: float) -> Iterator[Point]:
    """Each point is higher than the last. Ends where less than `tolerance` is left to gain, or no step gains."""
    while True:
        curvature = Curvature.at(surface, point)
        step = curvature.step(point.gradient)
        if point.gradient @ step / 2 > tolerance + rounding(point.value):
            higher = _search(surface, point, step)
        else:
            higher = _leave_saddle(surface, point, curvature)
        if higher is None:
            return
        yield (point := higher)


def rounding(value: float) -> float:
    """How much of a change in a sum of this size may be rounding error."""
    return 1e-14 * abs(value)


def _search(surface: Surface, point: Point, step: Array) -> Point | None:
    longest = np.abs(step[surface.chart.logarithmic]).max(initial=0)
    step = step * min(1, _LONGEST_LOGARITHMIC_STEP / max(longest, 1e-300))
    promise = point.gradient @ step
    for attempt in range(60):
        trial = surface.at(point.u + step)
        if trial.value - point.value > 1e-4 * promise:
            break
        if promise < rounding(point.value):
            return None
        shrink = 0.5 if attempt < 3 else 0.1
        step, promise = step * shrink, promise * shrink
    else:
        return None
    # On the steep side of an exponential, Newton's step is far too short.
    if attempt == 0 and promise > 1 and trial.gradient @ step > 0.3 * promise:
        while (
            longest < 2 * _LONGEST_LOGARITHMIC_STEP
            and (further := surface.at(trial.u + step)).value > trial.value + 0.1
        ):
            trial, step, longest = further, 2 * step, 2 * longest
    return trial


def _leave_saddle(surface: Surface, point: Point, curvature: Curvature) -> Point | None:
    if not len(curvature.eigenvalues) or curvature.eigenvalues[0] > -1e-4:
        return None
    direction = curvature.direction(np.eye(len(curvature.eigenvalues))[0])
    trials = (surface.at(point.u + length * direction) for length in (1, -1, 0.1, -0.1, 0.01, -0.01))
    return next((trial for trial in trials if trial.value > point.value + 1e-9 + rounding(point.value)), None)
