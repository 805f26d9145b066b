"""Grading one submission, and remembering the outcome so that an interrupted run resumes."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from derive.errors import DeriveError
from proofs.documents import SUFFIXES, Document, StepResult, check_document, read_document
from proofs.files import write_text
from proofs.grading.key import Expected, offered_answers, problem_number
from proofs.grading.marking import Mark, mark_problem
from proofs.reports.html import document_html
from proofs.running.batch import Checker


@dataclass(frozen=True)
class Grade:
    submission: str
    marks: Sequence[Mark]
    steps: dict[str, int]
    """How many got each verdict."""
    slips: Sequence[str]
    """Each as "problem: what to change"."""
    report: str = ""
    note: str = ""


def find_submissions(paths: Iterable[Path], excluded: Iterable[Path]) -> list[Path]:
    """A folder stands for the documents in it, at any depth."""
    left_out = [path.resolve() for path in excluded]
    found: list[Path] = []
    for path in paths:
        inside = [each for each in sorted(path.rglob("*")) if _is_document(each, path)] if path.is_dir() else [path]
        found += [each for each in inside if not any(each.resolve().is_relative_to(other) for other in left_out)]
    return list(dict.fromkeys(found))


def _is_document(path: Path, folder: Path) -> bool:
    is_hidden = any(part.startswith((".", "__")) for part in path.relative_to(folder).parts)
    return path.suffix.lower() in SUFFIXES and path.is_file() and not is_hidden and not path.is_symlink()


def grade(path: Path, key: Sequence[Expected], checker: Checker, folder: Path, hints: bool) -> Grade:
    name = re.sub(r"[^\w.-]+", "_", path.name)[:80] + "-" + sha256(bytes(path)).hexdigest()[:8]
    record, report = folder / ".progress" / f"{name}.json", f"reports/{name}.html"
    try:
        document = read_document(path)
    except DeriveError as error:
        return Grade(
            str(path),
            [Mark(each.name, "unknown", each.points, "the file cannot be read") for each in key],
            {},
            [],
            note=str(error),
        )
    fingerprint = sha256(
        repr((version("derive-check"), key, hints, [each.read_bytes() for each in document.files])).encode()
    ).hexdigest()
    with suppress(OSError, ValueError, KeyError, TypeError):
        saved = json.loads(record.read_text())
        if saved["fingerprint"] == fingerprint and (folder / report).exists():
            return Grade(**saved["grade"] | {"marks": [Mark(**each) for each in saved["grade"]["marks"]]})
    results = list(check_document(document, checker.judge_all))
    marks = _marks(document, key, checker)
    verdicts = Counter[str](each.result.verdict for each in results)
    graded = Grade(str(path), marks, dict(verdicts), _slips(results, key), report, "; ".join(document.notes))
    write_text(folder / report, document_html(document, results, hints, marks))
    write_text(record, json.dumps({"fingerprint": fingerprint, "grade": asdict(graded)}))
    return graded


def _marks(document: Document, key: Sequence[Expected], checker: Checker) -> list[Mark]:
    marks: list[Mark] = []
    for problem, answers in groupby(key, lambda each: each.problem):
        marks += mark_problem(
            list(answers), offered_answers(document, problem), lambda case: checker.submit(case).result()
        )
    if all(mark.outcome == "missing" for mark in marks) and document.steps:
        return [Mark(mark.problem, "unknown", mark.points, "none of its headings matches the key's") for mark in marks]
    return marks


def _slips(results: Sequence[StepResult], key: Sequence[Expected]) -> list[str]:
    names = {each.problem: each.name.partition(" #")[0] for each in key}
    slips = []
    for each in results:
        if each.result.verdict == "wrong" and each.origin is None:
            problem = names.get(problem_number(each.step.problem)) or " ".join(each.step.problem[-2:])
            slips.append(f"{problem}: {each.result.advice or 'a wrong step'}".removeprefix(": "))
    return list(dict.fromkeys(slips))
