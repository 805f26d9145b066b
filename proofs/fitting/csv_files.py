"""A CSV file as people save it: with any delimiter, and with titles, comments and empty rows around the data."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from proofs.fitting.cells import MISSING, decimal_mark, is_number
from proofs.fitting.tables import Table, repeated_in

LARGEST_CSV = 500 * 2**20
_SAMPLE = 2000
"""The rows that show a file's form."""
_SUMMARY = re.compile(r"(grand |sub)?(total|sum|mean|average)s?:?", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")

Cells = tuple[str, ...]
Row = tuple[int, Cells]
"""With its line."""


def read_csv(path: Path) -> Table:
    from proofs.files import read_text

    if path.suffix.lower() in (".xls", ".xlsx", ".ods", ".npy", ".gz", ".zip", ".parquet"):
        raise FitError(f"{path} is neither a .csv nor an .npz file: save it as one of those")
    text = read_text(path, LARGEST_CSV)
    try:
        delimiter, lines = _delimiter(text), text.split("\n")
        rows = _rows(lines, delimiter)
        sample = list(islice(rows, _SAMPLE))
        if len(sample) == _SAMPLE and ' "' not in text:  # NumPy's reader takes a quote after a space for text
            if table := _regular(_table(sample, delimiter, path.name), lines, delimiter):
                return table
        everything = [*sample, *rows]
    except csv.Error as error:
        raise FitError(f"{path} is not a CSV file: {error}") from None
    line, last = everything[-1] if everything[1:] else (0, ())
    table = _table(everything, delimiter, path.name)
    if (label := _summary_label(last)) and sum(column.count(label) for column in table.columns.values()) == 1:
        raise FitError(f'line {line} of {path.name} is a summary ("{label}"), not an observation: delete it')
    return table


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """As tuples, which the garbage collector need not visit again and again."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in map(tuple, reader) if _has_content(row))


def _table(rows: list[Row], delimiter: str, title: str) -> Table:
    names, rows = _split_header(rows, title)
    if rows[1:] and _is_second_header(rows[0][1], rows[1][1]):
        raise FitError(f"line {rows[0][0]} of {title} looks like a second header, such as units: delete it")
    width = len(names)
    cells = [row if len(row) == width else _resized(row, width, f"line {line} of {title}") for line, row in rows]
    columns = {name: [row[place] for row in cells] for place, name in enumerate(names)}
    mark = decimal_mark(cell.strip() for row in cells[:_SAMPLE] for cell in row) or ("" if delimiter == ";" else None)
    return Table(columns, title, [line for line, _ in rows], repeated_in(names), mark)


def _is_second_header(row: Cells, below: Cells) -> bool:
    if any(map(is_number, row)) or sum(map(is_number, below)) < 2:
        return False
    return any(
        cell.strip().lower() not in MISSING and is_number(under) for cell, under in zip(row, below, strict=False)
    )


def _resized(row: Cells, width: int, place: str) -> Cells:
    if any(cell.strip() for cell in row[width:]):
        raise FitError(f"{place} has {len(row)} cells, but the header has {width}")
    return (*row, *[""] * width)[:width]


def _summary_label(row: Cells) -> str | None:
    return next((cell for cell in row if _SUMMARY.fullmatch(cell.strip())), None)


def _regular(sample: Table, lines: list[str], delimiter: str) -> Table | None:
    """The whole table by NumPy's far quicker reader, if each line is a row and the sample's plain numbers go on."""
    assert sample.lines
    first, end = sample.lines[0], next(end for end in range(len(lines), 0, -1) if lines[end - 1])
    body = _Body(list(sample.columns), lines[first - 1 : end], delimiter)
    numeric = [name for name, cells in sample.columns.items() if all(map(_PLAIN_NUMBER.fullmatch, cells))]
    has_asides = any(line.lstrip('"').startswith("#") for line in body.lines if "#" in line)
    has_asides |= any(_summary_label(row) for _, row in _rows(body.lines[-1:], delimiter))
    if has_asides or not numeric or sample.repeated or sample.mark not in (".", None):
        return None
    # One column of numbers shows that each line is an observation, though a late gap in another spoil the whole.
    for floats in numeric, numeric[:1], numeric[-1:]:
        with suppress(ValueError, TypeError):  # a cell that is no number, a row of another length, an odd delimiter
            records = body.read(dtype=[(name, float if name in floats else "U1") for name in body.names])
            if len(records) != len(body.lines):
                break
            numbers = {name: records[name].copy() for name in floats}
            return replace(sample, columns=body, lines=range(first, end + 1), converted=numbers)
    return None


@dataclass(eq=False)
class _Body(Mapping[str, list[str]]):
    """The cells of regular lines. A column is cut out when it is first wanted as text."""

    names: list[str]
    lines: list[str]
    delimiter: str
    _texts: dict[str, list[str]] = field(default_factory=dict)

    def read(self, **options: Any) -> np.ndarray:
        return np.loadtxt(self.lines, delimiter=self.delimiter, quotechar='"', comments=None, ndmin=1, **options)

    def __getitem__(self, name: str) -> list[str]:
        if name not in self._texts:
            self._texts[name] = self.read(dtype=object, usecols=self.names.index(name)).tolist()
        return self._texts[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def _has_content(row: Cells) -> bool:
    """A line of one empty cell in quotes is how a missing value is saved in a file of one column."""
    is_comment = bool(row) and (
        row[0].startswith("# ") or (row[0].startswith("#") and len(row) == 1 and row[0].lower() not in MISSING)
    )
    return row == ("",) or (any(map(str.strip, row)) and not is_comment)


def _delimiter(text: str) -> str:
    """The one that cuts the most lines into the same number of cells, and leaves numbers whole."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]
    start = text[:200_000].split("\n")

    @cache
    def merit(delimiter: str) -> tuple[bool, int, int]:
        rows = [row for _, row in islice(_rows(start, delimiter), 200)] or [()]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        whole = [row for row in rows if len(row) == width]
        # With one column of decimal commas, only the header shows that the commas cut nothing.
        has_header = not all(map(is_number, whole[0])) or len(rows[0]) == width or delimiter != ","
        return width > 1 and has_header, count, sum(is_number(cell) for row in whole for cell in row)

    best = max("\t;,|", key=merit)
    return best if merit(best)[0] else " " if merit(" ")[0] and merit(" ")[2] > merit(" ")[1] else "\t"


def _split_header(rows: list[Row], title: str) -> tuple[list[str], list[Row]]:
    """Titles above the header fill fewer cells than the rows do. Without a header, the columns are V1, V2, …"""

    def filled(row: Cells) -> int:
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
    body = [(line, row) for line, row in rows[first + 1 :] if row != header and (row != ("",) or not header[1:])]
    if not body:
        raise FitError(f"{title} has a header but no rows")
    return [" ".join(cell.split()) or f"V{place + 1}" for place, cell in enumerate(header)], body
