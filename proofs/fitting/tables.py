"""Named columns, from a CSV file as people save it, from an .npz file, or from Python."""

import csv
import io
import os
import re
import zipfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from pathlib import Path
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from numeric.fit.extents import is_sparse
from proofs.fitting.cells import MISSING, as_numbers, decimal_mark, is_number

LARGEST_CSV = 500 * 2**20
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|mean|average)s?:?", re.IGNORECASE)


@dataclass
class Table:
    columns: dict[str, Any]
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
    _numbers: dict[str, Any] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"line {self.lines[row]} of {self.title}" if self.lines else f"row {row + 1} of {self.title}"

    def numbers(self, name: str) -> Any:
        """Floats, with NaN for a cell that is missing or no number. An array of floats is not copied."""
        if name in self.repeated:
            raise FitError(f"{self.title} has several columns called {name}: rename one")
        if name not in self._numbers:
            self._numbers[name] = self._converted(name, self.columns[name])
        return self._numbers[name]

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

    def _converted(self, name: str, column: Any) -> Any:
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
                self.columns[name] = [str(cell) for cell in column]
                return self._converted(name, self.columns[name])
        raise FitError(f"{name} in {self.title} is not an array of real numbers")


def as_table(data: Any) -> Table:
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        return _read_npz(path) if path.suffix.lower() == ".npz" else _read_csv(path)
    if hasattr(data, "columns"):
        names = [str(name) for name in data.columns]
        return Table({str(name): data[name] for name in data.columns}, repeated=_repeated(names))
    if isinstance(data, Mapping):
        _check_row_labels(data)
        return Table({str(name): value for name, value in data.items()}, has_arrays=True)
    raise FitError('the data must be a path, a data frame, or a dict by symbol, such as {"x": array}')


def _check_row_labels(data: Mapping[Any, Any]) -> None:
    """Rows are paired by position, which is not what pandas objects with different indexes mean."""
    indexes = [(name, value.index) for name, value in data.items() if hasattr(getattr(value, "index", None), "equals")]
    for (name, index), (other, other_index) in combinations(indexes, 2):
        if len(index) == len(other_index) and not index.equals(other_index):
            raise FitError(
                f"the rows of {name} and {other} have different indexes: "
                "align them, or pass .to_numpy() to pair the rows by position"
            )


def _read_npz(path: Path) -> Table:
    try:
        with np.load(path) as archive:
            return Table(dict(archive), path.name, has_arrays=True)
    except OSError as error:
        raise FitError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise FitError(f"{path} is not an .npz file of numeric arrays, as numpy.savez writes") from None


def _read_csv(path: Path) -> Table:
    from proofs.files import read_text

    if path.suffix.lower() in (".xls", ".xlsx", ".ods", ".npy", ".gz", ".zip", ".parquet"):
        raise FitError(f"{path} is neither a .csv nor an .npz file: save it as one of those")
    text = read_text(path, LARGEST_CSV)
    try:
        delimiter = _delimiter(text)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, row) for row in reader if _has_content(row)]
    except csv.Error as error:
        raise FitError(f"{path} is not a CSV file: {error}") from None
    names, rows = _split_header(rows, path.name)
    if rows[1:] and not any(map(is_number, rows[0][1])) and sum(map(is_number, rows[1][1])) > 1:
        if any(
            cell.strip().lower() not in MISSING and is_number(below)
            for cell, below in zip(rows[0][1], rows[1][1], strict=False)
        ):
            raise FitError(f"line {rows[0][0]} of {path.name} looks like a second header, such as units: delete it")
    for line, row in rows:
        if len(row) != len(names):
            if any(cell.strip() for cell in row[len(names) :]):
                raise FitError(f"line {line} of {path.name} has {len(row)} cells, but the header has {len(names)}")
            row[:] = [*row, *[""] * len(names)][: len(names)]
    if label := next((cell for cell in rows[-1][1] if _SUMMARY.fullmatch(cell.strip())), None):
        if sum(label in row for _, row in rows) == 1:
            raise FitError(f'line {rows[-1][0]} of {path.name} is a summary ("{label}"), not an observation: delete it')
    columns = dict(zip(names, zip(*(row for _, row in rows), strict=True), strict=True))
    mark = decimal_mark(cell.strip() for _, row in rows[:2000] for cell in row)
    return Table(
        columns, path.name, [line for line, _ in rows], _repeated(names), mark or ("" if delimiter == ";" else None)
    )


def _has_content(row: list[str]) -> bool:
    """A line of one empty cell in quotes is how a missing value is saved in a file of one column."""
    is_comment = bool(row) and (
        row[0].startswith("# ") or (row[0].startswith("#") and len(row) == 1 and row[0].lower() not in MISSING)
    )
    return row == [""] or (any(map(str.strip, row)) and not is_comment)


def _delimiter(text: str) -> str:
    """The one that cuts the most lines into the same number of cells, and leaves numbers whole."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]

    def merit(delimiter: str) -> tuple[bool, int, int]:
        reader = csv.reader(io.StringIO(text[:200_000]), delimiter=delimiter, skipinitialspace=True)
        rows = [row for row in islice(reader, 200) if _has_content(row)] or [[]]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        whole = [row for row in rows if len(row) == width]
        # With one column of decimal commas, only the header shows that the commas cut nothing.
        has_header = not all(map(is_number, whole[0])) or len(rows[0]) == width or delimiter != ","
        return width > 1 and has_header, count, sum(is_number(cell) for row in whole for cell in row)

    best = max("\t;,|", key=merit)
    return best if merit(best)[0] else " " if merit(" ")[0] and merit(" ")[2] > merit(" ")[1] else "\t"


def _split_header(rows: list[tuple[int, list[str]]], title: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Titles above the header fill fewer cells than the rows do. Without a header, the columns are V1, V2, …"""

    def filled(row: list[str]) -> int:
        return sum(bool(cell.strip()) for cell in row)

    if not rows:
        raise FitError(f"{title} is empty")
    usual = Counter(filled(row) for _, row in rows[:200]).most_common(1)[0][0]
    first = next((place for place, (_, row) in enumerate(rows) if filled(row) >= usual and any(map(is_number, row))), 1)
    while first > 0 and any(map(is_number, rows[first - 1][1])) and len(rows[first - 1][1]) == len(rows[first][1]):
        first -= 1
    above = [place for place in range(first) if not rows[place][1][0].startswith("sep=")]
    if above:
        width = len(rows[min(first, len(rows) - 1)][1])
        merits = {place: (min(filled(rows[place][1]), usual), len(rows[place][1]) == width) for place in above}
        first = max(reversed(above) if usual == 1 else above, key=merits.__getitem__)
    header = rows[first][1]
    if not above and all(is_number(cell) or cell.strip().lower() in MISSING for cell in header):
        return [f"V{place + 1}" for place in range(len(header))], rows[first:]
    body = [(line, row) for line, row in rows[first + 1 :] if row != header and (row != [""] or not header[1:])]
    if not body:
        raise FitError(f"{title} has a header but no rows")
    return [" ".join(cell.split()) or f"V{place + 1}" for place, cell in enumerate(header)], body


def _repeated(names: list[str]) -> frozenset[str]:
    return frozenset(name for name, count in Counter(names).items() if count > 1)
