"""Cases from a `.jsonl` file."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from proofs.files import read_text
from proofs.result import Case, Result


def read_cases(path: Path, defaults: Case) -> Iterator[tuple[Any, Case | Result]]:
    """Each case with its id. A line that is no case gets its result at once, and costs the others nothing."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        name, where = f"{path.name}:{number}", f"line {number} of {path.name}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            hint = r"; in JSON a backslash is written \\" if "escape" in str(error) else ""
            yield (
                name,
                Result("unknown", reason=f"{where} is not JSON: {getattr(error, 'msg', 'it is too large')}{hint}"),
            )
            continue
        fields = {key.lower(): value for key, value in row.items()} if isinstance(row, dict) else {}
        claim, given = fields.get("claim"), fields.get("given") or []
        given = [given] if isinstance(given, str) else given
        name = fields.get("id", name)
        if (
            not isinstance(claim, str)
            or not isinstance(given, list)
            or not all(isinstance(each, str) for each in given)
        ):
            yield (
                name,
                Result("unknown", reason=f'{where} needs a "claim" that is text, and any "given" as a list of texts'),
            )
        elif any(_has_swallowed_command(text) for text in (claim, *given)):
            yield (
                name,
                Result(
                    "unknown",
                    reason=rf"in {where} a command such as \frac or \theta has lost its backslash: in JSON write \\",
                ),
            )
        else:
            yield name, replace(defaults, claim=claim, given=(*defaults.given, *given))


def _has_swallowed_command(text: str) -> bool:
    r"""JSON reads \t, \n, \r, \f and \b as blanks, which would quietly turn \theta into h·e·t·a."""
    from derive.reader.vocabulary import is_command

    escapes = {"\t": "t", "\n": "n", "\r": "r", "\f": "f", "\b": "b"}
    return any(is_command(escapes[each] + text[at + 1 : at + 20]) for at, each in enumerate(text) if each in escapes)
