"""Telling a maximum from its impostors: a collapse, a ridge, a run to infinity."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.quantities import dimensions, plain_name, unindexed
from derive.tree import nodes as t
from derive.tree.traversal import walk
from numeric.fit.charts import FLOOR, Array, Chart, Definite, Entries, Simplex, Values
from numeric.fit.em import Breakdown
from numeric.fit.newton import Curvature
from numeric.fit.surfaces import Point, Surface
from numeric.fit.task import Task, is_sparse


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


def refuse_singular_design(task: Task, columns: dict[str, list[str]]) -> None:
    """Where known rows multiply an unknown that has no prior, their columns must be independent."""
    model = task.model
    products = [node for each in model.observations for node in walk(each.draw.distribution) if isinstance(node, t.Mul)]
    designs: set[t.Symbol] = set()
    for product in products:
        arrays = [_array_in(factor) for factor in product.factors if not factor.shape.is_scalar]
        if len(arrays) == 2 and any(each in model.parameters for each in arrays):
            designs |= {each for each in model.known if each in arrays and dimensions(each)[0] == model.rows}
    for symbol in (each for each in model.known if each in designs and len(dimensions(each)) == 2):
        matrix = task.data[symbol.name]
        if matrix.shape[1] > 2000:
            continue
        if involved := _dependent(matrix, columns.get(symbol.name)):
            name = plain_name(symbol.name)
            if matrix.shape[1] > task.rows:
                raise FitError(
                    f"the design is singular: {name} has {matrix.shape[1]} columns but only {task.rows} rows"
                )
            fault = (
                f"columns {', '.join(involved)} of {name} are linearly dependent, or too nearly so"
                if involved[1:]
                else f"column {involved[0]} of {name} is all 0"
            )
            raise FitError(
                f"the design is singular: {fault}. Drop one, centre one that varies little, or give the weights a prior"
            )


def refuse_flat_data(task: Task, columns: dict[str, list[str]]) -> None:
    """After a failure: no covariance fits rows that lie in a plane, however few components there are."""
    for each in task.model.observations:
        matrix, distribution = task.data[each.symbol.name], each.draw.distribution
        if distribution.name != "normal" or np.ndim(matrix) != 2 or is_sparse(matrix) or matrix.shape[1] > 2000:
            continue
        unknowns = (task.chart.blocks.get(symbol.name) for symbol in distribution.parameters[1].free)
        if len(matrix) <= matrix.shape[1] or not any(isinstance(block, Definite) for block in unknowns):
            continue
        if involved := _dependent(matrix - matrix[0], columns.get(each.symbol.name)):
            name = plain_name(each.symbol.name)
            raise FitError(
                f"the covariance is singular: columns {', '.join(involved)} of {name} determine each other. Drop one"
                if involved[1:]
                else f"the covariance is singular: column {involved[0]} of {name} is constant. Drop it"
            ) from None


def _dependent(matrix: Any, labels: list[str] | None) -> list[str]:
    """Some columns that are linearly dependent, as far as a Hessian made of them could tell."""
    gram = (matrix.T @ matrix).toarray() if is_sparse(matrix) else matrix.T @ matrix
    scales = np.sqrt(np.where(np.diagonal(gram) > 0, np.diagonal(gram), 1))
    eigenvalues, eigenvectors = np.linalg.eigh(gram / np.outer(scales, scales))
    if eigenvalues[0] >= 1e-11:
        return []
    places = np.flatnonzero(np.abs(eigenvectors[:, 0]) > 1e-4)[:12]
    return [labels[place] if labels else str(place + 1) for place in places]


def refuse_total_censoring(task: Task) -> None:
    for each in task.model.observations:
        if each.flag and not task.model.priors and len(task.model.observations) == 1:
            flags = np.asarray(task.data[each.flag.symbol.name])
            if flags.flat[0] and flags.min() == flags.max():
                raise FitError(f"every value of {plain_name(each.symbol.name)} is censored, so there is no maximum")


def _array_in(factor: t.Expr) -> t.Expr:
    while isinstance(factor, t.Transpose | t.Slice):
        factor = factor.operand if isinstance(factor, t.Transpose) else factor.base
    return unindexed(factor)[0]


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
