"""Where an iteration begins."""

from functools import partial

import numpy as np

from derive.rules.fitting.model import choices
from derive.rules.fitting.quantities import dimensions
from numeric.fit.charts import Array, Values
from numeric.fit.clustering import first_labels
from numeric.fit.em import Breakdown, updated
from numeric.fit.extents import size_of
from numeric.fit.surfaces import IMPOSSIBLE
from numeric.fit.task import Task

WAYS = ("k-means", "seeds", "random")
"""To share the rows out among components: by clustering, by the nearest of some random rows, or by chance."""
_USUAL_WAYS = ("k-means", "k-means", "seeds", "k-means", "random")
_SOFTENING = 0.01
"""Of each row goes to all components alike, so that none starts empty or rules a value out."""
_BLIND_STARTS = 8


def usual_starts(task: Task) -> int:
    if task.outline.hidden == "discrete":
        return 10
    return 1 if task.outline.is_closed else _BLIND_STARTS * (2 if _curve_places(task) else 1)


def start(task: Task, attempt: int, way: str | None, rng: np.random.Generator) -> Values:
    """The first attempt is the most promising; later ones are more scattered."""
    outline = task.outline
    if outline.hidden != "discrete" or not outline.has_bound:
        values = _anywhere(task, rng, scattered=attempt > 0 or outline.hidden in ("continuous", "discrete"))
        return _in_units_of_data(task, values, rng) if attempt >= _BLIND_STARTS and _curve_places(task) else values
    draw = next(draw for draw in task.model.latents if choices(draw) is not None)
    count = size_of(choices(draw) or draw.sizes[0], task.data)
    labels = first_labels(task, count, way or _USUAL_WAYS[attempt % len(_USUAL_WAYS)], attempt, rng)
    shares = np.full((task.rows, count), _SOFTENING / count)
    shares[np.arange(task.rows), labels] += 1 - _SOFTENING
    values = _anywhere(task, rng, scattered=len(task.model.latents) > 1)
    for _ in range(1 if outline.is_joint or not outline.is_closed else 3):
        values = updated(task.chart, values, partial(task.maximise, {outline.moments[0]: shares}, steps=30))
    return values


def _anywhere(task: Task, rng: np.random.Generator, scattered: bool) -> Values:
    """Where reals are 0 and scales 1, or a random point; further out until the data are possible there."""
    chart = task.chart
    spread = (
        1 if task.outline.hidden != "nothing" else np.where(chart.logarithmic, 1, 10 ** rng.uniform(-1, 1, chart.size))
    )
    values = chart.values(rng.normal(size=chart.size) * spread * scattered)
    if task.outline.is_closed and (task.outline.is_smooth or task.outline.is_joint):
        return values
    for attempt in range(400):
        if IMPOSSIBLE < task.objective(values) < np.inf:
            return values
        scale = 10 ** rng.uniform(-3, 1 + attempt / 40)
        u = rng.normal(size=chart.size)
        values = chart.values(np.where(chart.logarithmic, u + np.log(scale), (np.abs(u) if attempt % 2 else u) * scale))
    raise Breakdown(values)


def _row_columns(task: Task) -> list[Array]:
    symbols = (each for each in task.model.known if dimensions(each) == (task.model.rows,))
    return [task.data[each.name] for each in symbols if each.name in task.data]


def _curve_places(task: Task) -> list[int]:
    """The coordinates of the scalar unknowns, in a model that may be a curve through two columns."""
    places = [task.chart.slices[name].start for name, block in task.chart.blocks.items() if not block.shape]
    return places if len(places) > 1 and len(_row_columns(task)) > 1 else []


def _in_units_of_data(task: Task, values: Values, rng: np.random.Generator) -> Values:
    """A curve's unknown is often a value of some column, a spread or a rate: each in turn takes the best of such."""
    chart, columns = task.chart, [column[np.isfinite(column)] for column in _row_columns(task)]
    spreads = np.array([column.std() for column in columns if column.size and np.ptp(column)])
    u, best = chart.coordinates(values), task.objective(values)
    for place in np.concatenate([rng.permutation(_curve_places(task)) for _ in range(3)]):
        scales = np.concatenate([spreads, 1 / spreads, np.outer(spreads, 1 / spreads).ravel()[:9]])
        scales = scales * rng.choice([-1, 1], len(scales)) * 10 ** rng.uniform(-0.5, 0.7, len(scales))
        for guess in np.concatenate([scales, *(rng.choice(column, 3) for column in columns if column.size)]):
            trial = u.copy()
            trial[place] = np.log(abs(guess)) if chart.logarithmic[place] else guess
            if np.isfinite(trial[place]) and best < (objective := task.objective(chart.values(trial))) < np.inf:
                u, best = trial, objective
    return chart.values(u)
