"""Telling a maximum from its impostors: a collapse, a ridge, a run to infinity."""

from collections.abc import Iterator

import numpy as np

from derive.rules.fitting.quantities import plain_name
from numeric.fit.charts import FLOOR, Array, Chart, Definite, Entries, Simplex, Values
from numeric.fit.em import Breakdown
from numeric.fit.newton import Curvature
from numeric.fit.surfaces import Point, Surface
from numeric.fit.task import Task


def entry_name(name: str, index: tuple[int, ...]) -> str:
    """Counted from 1, as the formulas count."""
    return plain_name(name) + (f"[{', '.join(str(each + 1) for each in index)}]" if index else "")


def rests_on_rounding(task: Task, values: Values, objective: float) -> bool:
    """At a true maximum the last digits of the unknowns do not matter. Where a variance has collapsed, they do."""
    rng, nudged = np.random.default_rng(0), {}
    for name, value in values.items():
        draws = rng.uniform(-1, 1, np.shape(value))
        factors = 1 + 1e-13 * (draws + np.sign(draws))
        nudged[name] = np.where(np.abs(value) < 1e-50, 2 * value, value * factors)
    return not abs(task.objective(task.chart.inside(nudged)) - objective) < 1e-3 + 1e-11 * abs(objective)


def explain(task: Task, breakdown: Breakdown) -> str:
    """What went wrong, from the last values that were sound and the step that followed."""
    values = breakdown.values
    try:
        following = task.step(values)[1] if task.outline.is_closed else values
    except np.linalg.LinAlgError:
        following = values
    is_mixture = task.outline.hidden == "discrete"
    advice = (
        "use fewer components, look for outliers and repeated rows, or give it a prior"
        if is_mixture
        else "the data may fit the model exactly, or be too few"
    )
    for name, index, trouble in _extremes(task, values, following):
        if trouble == "empty":
            return f"component {index[-1] + 1} lost all its rows: use fewer components"
        subject = "a component collapsed: " if is_mixture else ""
        return f"{subject}{entry_name(name, index)} {trouble}, where the likelihood has no maximum: {advice}"
    if breakdown.fell:
        return "the objective fell in an iteration, which only rounding error can cause: centre and rescale the data"
    if outside := [
        name for name, block in task.chart.blocks.items() if not block.contains(np.asarray(following[name]))
    ]:
        return f"the update of {plain_name(outside[0])} left its domain: check the data and any prior's constants"
    return "no values of the unknowns were found at which the data have a finite log-likelihood"


def _extremes(task: Task, *candidates: Values) -> Iterator[tuple[str, tuple[int, ...], str]]:
    found: list[tuple[float, str, tuple[int, ...], str]] = []
    for name, block in task.chart.blocks.items():
        for value in (np.asarray(values[name]) for values in candidates):
            if not np.isfinite(value).all():
                continue
            if isinstance(block, Simplex) and value.ndim == 1 and task.outline.hidden == "discrete":
                smallness, trouble = value * task.rows * 1e-3, "empty"
            elif isinstance(block, Definite):
                eigenvalues = np.linalg.eigvalsh(value)
                smallness, trouble = eigenvalues[..., 0] / max(eigenvalues.max(), FLOOR), "became singular"
            elif isinstance(block, Entries) and block.lower == 0 and block.upper == np.inf:
                smallness = np.minimum(value, 1 / np.maximum(value, FLOOR))
                trouble = "shrank to 0" if value.flat[smallness.argmin()] < 1 else "grew without bound"
            else:
                continue
            index = tuple(map(int, np.unravel_index(smallness.argmin(), smallness.shape)))
            found.append((float(smallness.min()), name, index, trouble))
    return (each[1:] for each in sorted(found) if each[0] < 1e-7)


def runaway(surface: Surface, point: Point, curvature: Curvature) -> Array | None:
    """The direction in which the objective rises for ever, if any: several of Newton's steps overshoot a real peak."""
    step = curvature.step(point.gradient)
    promise = point.gradient @ step
    if promise < 1e-13 or (np.abs(step) < 1e-4 * np.abs(point.u)).all():
        return None
    for length in (20, 4):
        if (far := surface.at(point.u + length * step)).value > -np.inf:
            return step if far.gradient @ step > -promise else None
    return None


def involved_in(chart: Chart, direction: Array) -> str:
    """The entries that a direction in the coordinates moves most."""
    weights = np.abs(direction) / np.abs(direction).max()
    names = []
    for name, block in chart.blocks.items():
        places = np.flatnonzero(weights[chart.slices[name]] > 0.1)
        if isinstance(block, Entries) and len(places) <= 4:
            names += [entry_name(name, tuple(map(int, np.unravel_index(place, block.shape)))) for place in places]
        elif len(places):
            names.append(plain_name(name))
    return ", ".join(names)
