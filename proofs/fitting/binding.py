"""From a table's columns to the arrays of a model's symbols."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.model import observable_symbols
from derive.rules.fitting.quantities import dimensions, plain_name
from derive.tree.nodes import Symbol
from derive.tree.problem import Hypotheses
from numeric.fit.extents import is_sparse
from proofs.fitting.formulas import Column, read_columns
from proofs.fitting.tables import Table

BLOCK = 1 << 16
"""How many rows are examined at a time, so that no copy of a large array is made."""


@dataclass
class Bound:
    arrays: dict[Symbol, Any]
    table: Table
    kept: np.ndarray | None = None
    """The table's rows that were picked, if not all."""
    censored: np.ndarray | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    """What each column of a symbol was bound to."""

    def place(self, row: int) -> str:
        return self.table.place(row if self.kept is None else int(self.kept[row]))


def symbol_called(name: str, hypotheses: Hypotheses) -> Symbol:
    symbols = observable_symbols(hypotheses)
    if (symbol := symbols.get(plain_name(name))) is None:
        raise FitError(f"the model has no symbol {name}; it has {', '.join(symbols)}")
    return symbol


def bind(
    table: Table, hypotheses: Hypotheses, formulas: Mapping[str, str], where: str | None, censored: str | None
) -> Bound:
    """A column or an array that is named after a symbol needs no formula."""
    columns = {symbol_called(name, hypotheses): read_columns(text, table) for name, text in formulas.items()}
    used = {source for each in columns.values() for column in each for source in column.sources}
    symbols = observable_symbols(hypotheses)
    row_sizes = {dimensions(draw.symbol)[:1] for draw in hypotheses.model[-1:]} | {
        draw.sizes[:1] for draw in hypotheses.model if draw.sizes
    }
    for name in table.columns:
        symbol = symbols.get(plain_name(name))
        if (
            symbol
            and symbol not in columns
            and name not in used
            and (table.has_arrays or dimensions(symbol)[:1] in row_sizes)
        ):
            columns[symbol] = [Column(name, table.numbers(name), (name,))]
    bound = Bound({}, table)
    lengths = [column.values.shape[0] for each in columns.values() for column in each if column.values.ndim]
    count = max(lengths, default=len(table.lines or ()))
    if where is not None:
        bound.kept = np.flatnonzero(_test(where, bound, count))
        if not len(bound.kept):
            raise FitError(f"no row of {table.title} satisfies {where}")
    if censored is not None:
        bound.censored = _test(censored, bound, count)
    for symbol, each in columns.items():
        arrays = [_picked(column, bound, count) for column in each]
        bound.arrays[symbol] = _side_by_side(arrays, symbol, count if bound.kept is None else len(bound.kept))
        if all(array.ndim < 2 for array in arrays):
            bound.labels[symbol.name] = [column.text for column in each]
    return bound


def _test(text: str, bound: Bound, count: int) -> np.ndarray:
    column, *others = read_columns(text, bound.table)
    if others or np.shape(column.values) != (count,):
        raise FitError(f"`{text}` must be one test of each row, such as age>30 and age<60")
    values = _picked(column, bound, count)
    if not np.isin(values, (0, 1)).all():
        raise FitError(f"`{text}` is not true or false in each row: compare it with something, as in {text}>0")
    return values == 1


def _picked(column: Column, bound: Bound, count: int) -> Any:
    """Without the rows that were left out, and with a message for the first value that is no number."""
    values = column.values
    if bound.kept is not None and values.ndim and values.shape[0] == count:
        values = values[bound.kept]
    if is_sparse(values) or not values.ndim:
        if np.isnan(values.data if is_sparse(values) else values).any():
            raise FitError(f"{column.text} has a value that is missing or undefined")
        return values
    if (row := first_row(values, np.isnan)) is not None:
        source = row if bound.kept is None else int(bound.kept[row])
        faults = [fault for name in column.sources if (fault := bound.table.fault(name, source))]
        raise FitError(faults[0] if faults else f"{column.text} is undefined in {bound.place(row)}")
    return values


def first_row(array: np.ndarray, test: Any) -> int | None:
    """In which an entry passes the test."""
    for start in range(0, len(array), BLOCK):
        if (found := test(array[start : start + BLOCK])).any():
            return start + int(np.argwhere(found)[0][0])
    return None


def _side_by_side(arrays: list[Any], symbol: Symbol, count: int) -> Any:
    if len(arrays) == 1:
        return arrays[0]
    try:
        return np.column_stack([array if array.ndim else np.full(count, array) for array in arrays])
    except ValueError:
        raise FitError(
            f"the columns of {plain_name(symbol.name)} cannot stand side by side: they must be dense and equally long"
        ) from None
