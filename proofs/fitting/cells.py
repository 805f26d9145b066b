"""Numbers as spreadsheets write them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from derive.rules.fitting.errors import FitError

MISSING = frozenset(("", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "nat", ".", "-", "?"))
_WORDS = {"true": 1.0, "false": 0.0, "inf": np.inf, "-inf": -np.inf}
_PLAIN = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "’": "'"})
_GROUPS = {".": "[, ']", ",": "[. ']"}
_NUMBERS = {
    mark: re.compile(rf"[-+]?(?=[{mark}]?\d)([1-9]\d{{0,2}}({groups}\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?")
    for mark, groups in _GROUPS.items()
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip().translate(_PLAIN)) for pattern in _NUMBERS.values())


def decimal_mark(cells: Iterable[str]) -> str | None:
    """From the first cell that can be read in one way only: 1,5 and 1.234,5 can, and 1,234 cannot."""
    for cell in cells:
        if "." in cell or "," in cell:
            fitting = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell.translate(_PLAIN))]
            if len(fitting) == 1:
                return fitting[0]
    return None


def as_numbers(cells: list[str], mark: str | None, place: Callable[[int], str]) -> np.ndarray:
    """NaN for a cell that is no number.

    `mark` is the file's decimal mark. If that shows none, it is None where a point is the custom, and else "".
    """
    mark = decimal_mark(cells) or mark
    if mark in (".", None):
        with suppress(ValueError):
            return np.array(cells, dtype=float)
        with suppress(ValueError):
            return np.array(["nan" if cell.lower() in MISSING else cell for cell in cells], dtype=float)
    numbers = np.full(len(cells), np.nan)
    for row, cell in enumerate(cell.translate(_PLAIN) for cell in cells):
        if not mark and ("," in cell or (mark == "" and "." in cell)) and is_number(cell):
            either = " or ".join(dict.fromkeys((cell.replace(",", "."), re.sub("[.,]", "", cell))))
            raise FitError(
                f'{place(row)} is "{cell}", which may mean {either}: '
                "save the file with commas between cells, decimal points and no thousands separators"
            )
        if _NUMBERS[mark or "."].fullmatch(cell):
            numbers[row] = float(re.sub(_GROUPS[mark or "."], "", cell).replace(",", "."))
        else:
            numbers[row] = _WORDS.get(cell.lower(), np.nan)
    return numbers
