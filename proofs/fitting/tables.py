"""Named columns, as numbers or as text, with the place of each row for messages."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from numeric.fit.extents import is_sparse
from proofs.fitting.cells import MISSING, as_numbers


@dataclass
class Table:
    columns: Mapping[str, Any]
    """Arrays, or the cells of a file as text."""
    title: str = "the data"
    lines: Sequence[int] | None = None
    """Where each row stands in the file."""
    repeated: frozenset[str] = frozenset()
    mark: str | None = "."
    """The file's decimal mark, if it shows one."""
    has_arrays: bool = False
    """The names are those of symbols, rather than headings."""
    is_new: bool = False
    """It comes after the fit, so a word that no row has is no sign of a slip."""
    converted: dict[str, Any] = field(default_factory=dict)
    """The columns whose numbers are at hand."""

    def place(self, row: int) -> str:
        return f"line {self.lines[row]} of {self.title}" if self.lines else f"row {row + 1} of {self.title}"

    def numbers(self, name: str) -> Any:
        """Floats, with NaN for a cell that is missing or no number. An array of floats is not copied."""
        if name in self.repeated:
            raise FitError(f"{self.title} has several columns called {name}: rename one")
        if name not in self.converted:
            self.converted[name] = self._as_floats(name, self.columns[name])
        return self.converted[name]

    def texts(self, name: str) -> list[str]:
        return [str(cell).strip() for cell in self.columns[name]]

    def fault(self, name: str, row: int) -> str | None:
        """Why a column has no number in this row."""
        numbers = self.numbers(name)
        if is_sparse(numbers) or not numbers.ndim or not np.isnan(numbers[row]).any():
            return None
        cell = str(self.columns[name][row]).strip() if isinstance(self.columns[name], list | tuple) else ""
        if cell.lower() in MISSING or numbers.ndim > 1:
            advice = f"fill it in, or leave such rows out with --where 'present({name})'"
            return f"{name} is missing in {self.place(row)}: {advice}"
        advice = f"; for an indicator, write {name}={cell[:40]}" if cell[0].isalpha() else ""
        return f'{name} is "{cell[:40]}" in {self.place(row)}, which is not a number{advice}'

    def _as_floats(self, name: str, column: Any) -> Any:
        if is_sparse(column):
            from scipy.sparse import csr_array

            matrix = csr_array(column, dtype=float)
            if not matrix.has_canonical_format:
                (matrix := matrix.copy()).sum_duplicates()
            return matrix
        if isinstance(column, list | tuple) and column and isinstance(column[0], str):
            return as_numbers(self.texts(name), self.mark, lambda row: f"{name} in {self.place(row)}")
        try:
            if np.ma.isMaskedArray(column):
                return np.ma.filled(column.astype(float), np.nan)
            if hasattr(column, "to_numpy"):
                return np.asarray(column.to_numpy(dtype=float, na_value=np.nan), order="C")
            if np.asarray(column).dtype.kind not in "cMm":
                return np.asarray(column, dtype=float, order="C")
        except (TypeError, ValueError):
            if getattr(column, "ndim", 0) == 1:
                self.columns = {**self.columns, name: [str(cell) for cell in column]}
                return self._as_floats(name, self.columns[name])
        raise FitError(f"{name} in {self.title} is not an array of real numbers")


def repeated_in(names: list[str]) -> frozenset[str]:
    return frozenset(name for name, count in Counter(names).items() if count > 1)
