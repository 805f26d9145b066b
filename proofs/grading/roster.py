"""Which files are submissions."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from derive.errors import DeriveError
from proofs.documents import SUFFIXES, read_document

_UNREADABLE = frozenset((".pdf", ".doc", ".docx", ".odt", ".zip"))
"""Handed in, so they get a row for the teacher to fill."""


def find_submissions(paths: Sequence[Path], excluded: Iterable[Path]) -> list[Path]:
    """Each path is one student's, or with a single folder each entry in it."""
    left_out = [path.resolve() for path in excluded]

    def is_kept(path: Path) -> bool:
        return not any(path.resolve().is_relative_to(other) for other in left_out)

    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        students: dict[str, list[Path]] = {}
        for each in sorted(path.rglob("*")):
            if _is_handed_in(each, path) and is_kept(each):
                entry = each.relative_to(path).parts[0] if each.parent != path else each.stem
                students.setdefault(entry if len(paths) == 1 else "", []).append(each)
        for files in students.values():
            found += _without_parts([each for each in files if each.suffix.lower() in SUFFIXES]) or files
    return list(filter(is_kept, dict.fromkeys(found)))


def _is_handed_in(path: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    return path.suffix.lower() in SUFFIXES | _UNREADABLE and path.is_file() and not is_hidden and not path.is_symlink()


def _without_parts(documents: list[Path]) -> list[Path]:
    parts: set[Path] = set()
    for path in documents if len(documents) > 1 else ():
        with suppress(DeriveError):  # grading it gives the reason
            parts.update(each.resolve() for each in read_document(path).files[1:])
    return [path for path in documents if path.resolve() not in parts]
