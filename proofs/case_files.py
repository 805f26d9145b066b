"""Cases from a `.jsonl` file."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from derive.errors import DeriveError
from proofs.files import read_text
from proofs.result import Case, Result


def read_cases(path: Path, defaults: Case) -> Iterator[tuple[Any, Case | Result]]:
    """Each case with its id. A line that is no case gets its result at once, and costs the others nothing."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        name, where = f"{path.name}:{number}", f"line {number} of {path.name}"
        try:
            fields = _fields(line, where)
            name = fields.get("id", name)
            yield name, _case(fields, where, defaults)
        except DeriveError as error:
            yield name, Result("unknown", reason=str(error))


def _fields(line: str, where: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        hint = r"; in JSON a backslash is written \\" if "escape" in str(error) else ""
        raise DeriveError(f"{where} is not JSON: {getattr(error, 'msg', 'it is too large')}{hint}") from None
    return {key.lower(): value for key, value in row.items()} if isinstance(row, dict) else {}


def _case(fields: dict[str, Any], where: str, defaults: Case) -> Case:
    claim, given = fields.get("claim"), fields.get("given") or []
    given = given if isinstance(given, list) else [given]
    if not isinstance(claim, str) or not all(isinstance(each, str) for each in given):
        raise DeriveError(f'{where} needs a "claim" that is text, and any "given" as a list of texts')
    if any(map(_has_swallowed_command, (claim, *given))):
        raise DeriveError(rf"in {where} a command such as \frac or \theta has lost its backslash: in JSON write \\")
    return replace(defaults, claim=claim, given=(*defaults.given, *given))


def _has_swallowed_command(text: str) -> bool:
    r"""JSON reads \t, \n, \r, \f and \b as blanks, which would quietly turn \theta into h·e·t·a."""
    from derive.reader.vocabulary import is_command

    escapes = {"\t": "t", "\n": "n", "\r": "r", "\f": "f", "\b": "b"}
    return any(is_command(escapes[each] + text[at + 1 : at + 20]) for at, each in enumerate(text) if each in escapes)
