"""Reading and writing users' text files."""

from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from derive.errors import DeriveError

LARGEST_FILE = 50 * 2**20
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
"""The first that fits, since formulas look like garbled text. UTF-16 and UTF-32 need their byte-order mark."""


def read_text(path: Path, largest: int = LARGEST_FILE) -> str:
    """With `\\n` for every line end, and without a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(largest + 1)
    except OSError as error:
        raise DeriveError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > largest:
        raise DeriveError(f"{path} is larger than the limit of {largest / 2**20:g} MB")
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=inf)
    decoded = min(readings, key=lambda each: min(map(_ENCODINGS.index, each.could_be_from_charset)), default=None)
    if decoded is None:
        raise DeriveError(f"{path} is not text: save it as UTF-8")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    """All of it or none, so that an interrupted run leaves no half-written file."""
    partial = path.with_name(path.name + ".partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(text, encoding=encoding, errors="replace", newline="")
        partial.replace(path)
    except OSError as error:
        raise DeriveError(f"cannot write {path}: {error.strerror}") from None
