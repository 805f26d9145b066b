"""Data that allow no maximum: a singular design, rows in a plane, and nothing but censored values."""

from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.quantities import dimensions, plain_name, unindexed
from derive.tree import nodes as t
from derive.tree.traversal import walk
from numeric.fit.charts import Definite
from numeric.fit.extents import is_sparse
from numeric.fit.task import Task

_MOST_COLUMNS = 2000
"""Of a matrix whose rank is worth finding."""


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
        if matrix.shape[1] > _MOST_COLUMNS or not (involved := _dependent(matrix, columns.get(symbol.name))):
            continue
        name = plain_name(symbol.name)
        if matrix.shape[1] > task.rows:
            raise FitError(f"the design is singular: {name} has {matrix.shape[1]} columns but only {task.rows} rows")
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
        is_table = np.ndim(matrix) == 2 and not is_sparse(matrix) and matrix.shape[1] <= _MOST_COLUMNS
        if distribution.name != "normal" or not is_table:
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
