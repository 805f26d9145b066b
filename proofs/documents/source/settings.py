"""The `derive.toml` beside a document: a course's macros, hypotheses and conventions."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from derive.errors import DeriveError
from proofs.files import read_text

SETTINGS_FILE = "derive.toml"
_LARGEST = 2**20
_CHOICES: dict[str, tuple[str, str]] = {
    "gradients": ("columns", "rows"),
    "gamma": ("rate", "scale"),
    "log": ("e", "2"),
}
"""The convention of a case, and the other one that a document may follow."""


@dataclass(frozen=True)
class Settings:
    macros: str = ""
    given: tuple[str, ...] = ()
    conventions: Mapping[str, bool] = field(default_factory=dict)
    """For each that is set, whether the document follows the other convention."""


def read_settings(path: Path) -> Settings:
    try:
        table = tomllib.loads(read_text(path, _LARGEST))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DeriveError(f"{path}: {error}") from None
    if unknown := table.keys() - {"macros", "given", *_CHOICES}:
        raise DeriveError(f"{path}: `{min(unknown)}` is no setting; these are: macros, given, {', '.join(_CHOICES)}")
    macros, given = table.get("macros", ""), table.get("given", [])
    if not isinstance(macros, str):
        raise DeriveError(rf"{path}: `macros` is a string of \newcommand lines")
    if not isinstance(given, list) or not all(isinstance(each, str) for each in given):
        raise DeriveError(f"{path}: `given` is a list of hypotheses, each a string")
    conventions = {}
    for name in _CHOICES.keys() & table.keys():
        usual, other = _CHOICES[name]
        if str(table[name]) not in (usual, other):
            raise DeriveError(f'{path}: `{name}` is "{usual}" or "{other}"')
        conventions[name] = str(table[name]) == other
    return Settings(macros, tuple(given), conventions)
