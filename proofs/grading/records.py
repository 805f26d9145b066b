"""A submission's grade, kept on disk so that an interrupted run resumes."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from proofs.documents import Document
from proofs.files import write_text
from proofs.grading.marking import Mark


@dataclass(frozen=True, slots=True)
class Grade:
    submission: str
    marks: Sequence[Mark]
    steps: dict[str, int]
    """How many got each verdict."""
    slips: Sequence[str]
    """Each as "problem: what to change"."""
    report: str = ""
    note: str = ""


def recall(record: Path, terms: str) -> tuple[Grade, list[Path]] | None:
    """With the submission's files, if neither they nor the `terms` of the grading have changed."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads(record.read_text())
        files = list(map(Path, saved["files"]))
        if saved["fingerprint"] == _fingerprint(terms, files):
            return Grade(**saved["grade"] | {"marks": [Mark(**each) for each in saved["grade"]["marks"]]}), files
    return None


def keep(record: Path, terms: str, document: Document, grade: Grade) -> None:
    files = [*document.files, *document.absent]
    saved = {"files": list(map(str, files)), "fingerprint": _fingerprint(terms, files), "grade": asdict(grade)}
    write_text(record, json.dumps(saved))


def _fingerprint(terms: str, files: Iterable[Path]) -> str:
    return sha256(repr((terms, [each.read_bytes() if each.is_file() else None for each in files])).encode()).hexdigest()
