"""Where an iteration begins."""

from typing import Any

import numpy as np

from derive.rules.fitting.model import choices
from derive.rules.fitting.quantities import dimensions
from numeric.fit.charts import Array, Values
from numeric.fit.em import Breakdown
from numeric.fit.extents import size_of
from numeric.fit.surfaces import IMPOSSIBLE
from numeric.fit.task import Task, is_sparse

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
    labels = _labels(task, count, way or _USUAL_WAYS[attempt % len(_USUAL_WAYS)], attempt, rng)
    shares = np.full((task.rows, count), _SOFTENING / count)
    shares[np.arange(task.rows), labels] += 1 - _SOFTENING
    values = _anywhere(task, rng, scattered=len(task.model.latents) > 1)
    for _ in range(1 if outline.is_joint or not outline.is_closed else 3):
        try:
            following = task.maximise({outline.moments[0]: shares}, values, steps=30)
        except np.linalg.LinAlgError:
            raise Breakdown(values) from None
        if not task.chart.contains(following):
            raise Breakdown(values)
        values = task.chart.inside(following)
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


def _labels(task: Task, count: int, way: str, attempt: int, rng: np.random.Generator) -> Array:
    features = _features(task, with_covariates=attempt % 2 == 1)
    if way == "random" or features is None:
        return rng.permutation(task.rows) % count
    squares = np.asarray((features * features).sum(axis=1)).ravel()

    def distances(centres: Any) -> Array:
        centres = centres.toarray() if is_sparse(centres) else centres
        return np.maximum(squares[:, None] - 2 * (features @ centres.T) + (centres**2).sum(axis=1), 0)

    chosen = list(rng.choice(task.rows, 1 if way == "k-means" else count, replace=count > task.rows))
    nearest = distances(features[chosen]).min(axis=1)
    while len(chosen) < count:  # greedy k-means++
        weights = nearest + 1e-300
        candidates = rng.choice(task.rows, 2 + int(np.log(count)), p=weights / weights.sum())
        options = np.minimum(distances(features[candidates]), nearest[:, None])
        chosen.append(candidates[best := options.sum(axis=0).argmin()])
        nearest = options[:, best]
    labels = distances(features[chosen]).argmin(axis=1)
    for _ in range(10 if way == "k-means" else 0):
        members = (labels[:, None] == np.arange(count)).astype(float)
        centres = (features.T @ members).T / np.maximum(members.sum(axis=0), 1)[:, None]
        previous, labels = labels, distances(centres).argmin(axis=1)
        if (labels == previous).all():
            break
    return labels


def _features(task: Task, with_covariates: bool) -> Any:
    """The rows as points: standardised columns, or for counts that come with their total, directions."""
    model = task.model
    observed = [each for each in model.observations if model.in_row(each.draw)]
    for each in observed:
        value = task.data[each.symbol.name]
        if is_sparse(value) or each.draw.distribution.name == "multinomial":
            roots = abs(value) ** 0.5
            scales = 1 / np.sqrt(np.maximum(np.asarray(abs(value).sum(axis=1)).reshape(-1, 1), 1e-300))
            return roots.multiply(scales).tocsr() if is_sparse(value) else roots * scales
    symbols = [each.symbol for each in observed]
    if with_covariates:
        symbols += [each for each in model.known if dimensions(each)[:1] == (model.rows,) and each not in symbols]
    arrays = [
        task.data[each.name] for each in symbols if each.name in task.data and not is_sparse(task.data[each.name])
    ]
    if not arrays:
        return None
    columns = np.hstack([array.reshape(task.rows, -1) for array in arrays])
    columns = columns[:, np.isfinite(columns).all(axis=0)]
    spread = columns.std(axis=0)
    return (columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1)
