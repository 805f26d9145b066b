"""A first component for each row of a mixture. k-means is written out, since the rows may be sparse."""

from typing import Any

import numpy as np

from derive.rules.fitting.quantities import dimensions
from numeric.fit.charts import Array
from numeric.fit.extents import is_sparse
from numeric.fit.task import Task


def first_labels(task: Task, count: int, way: str, attempt: int, rng: np.random.Generator) -> Array:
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
