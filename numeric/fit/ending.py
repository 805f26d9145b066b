"""After the last iteration: that the gradient vanishes, and what the curvature there says."""

from dataclasses import dataclass, field

import numpy as np

from derive.rules.fitting.errors import FitError
from numeric.fit.charts import Array, Chart, Entries, Simplex, Values
from numeric.fit.diagnosis import involved_in, runaway
from numeric.fit.newton import Curvature, rounding
from numeric.fit.surfaces import Point
from numeric.fit.task import Task

_NEGLIGIBLE_GAIN = 1e-4
"""So the estimates are within about a hundredth of a standard error of the maximum."""


@dataclass
class Ending:
    free: int
    """How many numbers the data determine."""
    remaining: float | None = None
    """What a step along the gradient could still gain; None where that has no meaning, as at a kink."""
    is_stationary: bool = True
    covariance: Array | None = None
    """Of the unknowns' entries in turn: the inverse of the observed information. NaN for an entry at a bound."""
    log_volume: float | None = None
    """What Laplace's approximation adds to the log of the joint density at its mode, to give the evidence."""
    notes: list[str] = field(default_factory=list)


def examine(task: Task, values: Values, point: Point | None) -> Ending:
    """`point` is the surface at `values`, if Newton's method has been there."""
    ending = Ending(task.chart.size)
    if not task.chart.size:
        return ending
    if not task.outline.is_smooth:
        ending.notes.append(
            "the likelihood has kinks or jumps, so there is no gradient to check and no standard errors"
        )
        return ending
    point = point or task.surface.at(task.chart.coordinates(values))
    if point.value == -np.inf:
        ending.is_stationary = False
        ending.notes.append("the gradient is not finite at the estimates")
        return ending
    if task.affords_hessian:
        _use_curvature(task, point, ending)
    else:
        ending.remaining = _gain_along_gradient(task, point)
        ending.notes.append(
            f"standard errors are left out: the Hessian of {task.chart.size:,} unknowns would take too long"
        )
    assert ending.remaining is not None
    ending.is_stationary &= ending.remaining < _NEGLIGIBLE_GAIN + 1e3 * rounding(point.value)
    return ending


def _use_curvature(task: Task, point: Point, ending: Ending) -> None:
    chart, curvature = task.chart, Curvature.at(task.surface, point)
    ending.remaining = float(point.gradient @ curvature.step(point.gradient) / 2)
    if ending.remaining > _NEGLIGIBLE_GAIN:
        return
    is_plain = task.outline.hidden in ("nothing", "censored")
    if (direction := runaway(task.surface, point, curvature)) is not None:
        is_far = np.abs(direction) > 1e-3 * (np.abs(point.u) + 1e-6)
        weights = is_far * direction * np.sqrt(np.abs(np.diagonal(task.surface.hessian(point))))
        if (unbounded := weights * ~chart.logarithmic).any():
            message = f"the likelihood has no maximum: it keeps rising as the fit takes {involved_in(chart, unbounded)}"
            if is_plain:
                raise FitError(f"{message} to infinity, as when the classes are separable. A prior cures that")
            ending.notes.append(f"{message} to infinity, so these estimates mean only 'very large'")
            return
        if weights.any():
            culprits = involved_in(chart, weights)
            ending.notes.append(f"the likelihood is highest in a limit of {culprits}, so there are no standard errors")
            return
    moves = chart.jacobian(point.u)[:, curvature.free] / curvature.scales @ curvature.eigenvectors
    at_edge = curvature.flat & _on_face(chart, curvature, moves) if curvature.flat.any() else curvature.flat
    if (curvature.flat & ~at_edge).any():
        if curvature.eigenvalues[0] < -1e-3:
            ending.is_stationary = False
            ending.notes.append("the estimates are at a saddle point, not a maximum")
            return
        along = curvature.direction(np.eye(len(curvature.flat))[0])
        along[curvature.free] *= curvature.scales
        ending.notes.append(
            f"the data do not determine {involved_in(chart, along)}: other values fit as well, "
            "so these estimates are one choice of many, and have no standard errors"
        )
        if is_plain and not task.is_solved and not np.diagonal(task.surface.hessian(point))[~chart.logarithmic].all():
            ending.notes.append("an unknown has no effect here, so this may be a plateau: try more --restarts")
        if task.outline.hidden != "discrete":  # a symmetry, such as a rotation; in a mixture, a component too many
            ending.free -= int(curvature.flat.sum())
        return
    root = moves[:, ~at_edge] / np.sqrt(curvature.eigenvalues[~at_edge])
    ending.covariance = root @ root.T
    if not curvature.free.all() or at_edge.any():
        bounded = ~curvature.free | (np.abs(curvature.direction(at_edge * 1.0)) > 1e-6)
        ending.notes.append(f"{involved_in(chart, bounded * 1.0)} reached a bound, where there is no standard error")
        spread, entries = np.sqrt(np.diagonal(ending.covariance)), chart.flat(chart.values(point.u))
        at_bound = (spread == 0) | (np.minimum(np.abs(entries), np.abs(1 - entries)) < 1e-9 * (spread < 1e-7))
        ending.covariance[at_bound, :] = ending.covariance[:, at_bound] = np.nan
    elif not task.model.parameters and all(isinstance(block, Entries) for block in chart.blocks.values()):
        ending.log_volume = chart.size / 2 * np.log(2 * np.pi) + float(np.linalg.slogdet(root)[1])


def _on_face(chart: Chart, curvature: Curvature, moves: Array) -> Array:
    """The eigenvectors that move no entry of a simplex: with its last at 0, the others' coordinates can all rise."""
    in_simplex = np.zeros(chart.size, bool)
    for name, block in chart.blocks.items():
        in_simplex[chart.slices[name]] = isinstance(block, Simplex)
    elsewhere = np.abs(curvature.eigenvectors[~in_simplex[curvature.free]]).max(axis=0, initial=0)
    return (elsewhere < 1e-4) & (np.abs(moves).max(axis=0) < 1e-6)


def _gain_along_gradient(task: Task, point: Point) -> float:
    """From the curvature in that one direction."""
    direction, slope = point.gradient, float(point.gradient @ point.gradient)
    if slope == 0:
        return 0.0
    length = 1e-6 / np.abs(direction / np.where(task.chart.logarithmic, 1, np.abs(point.u) + 1e-3)).max()
    bend = (slope - task.surface.at(point.u + length * direction).gradient @ direction) / length
    return slope**2 / (2 * abs(bend)) if bend else slope
