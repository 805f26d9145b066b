"""Grading one submission, and remembering the outcome so that an interrupted run resumes."""

import json
import re
from collections import Counter
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from importlib.metadata import version
from itertools import groupby
from pathlib import Path

from derive.errors import DeriveError, explained
from proofs.documents import Document, StepResult, check_document, read_document
from proofs.files import write_text
from proofs.grading.key import Expected, problem_number
from proofs.grading.marking import Mark, mark_problem
from proofs.grading.offers import has_unplaced_work, offered_answers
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


def grade(path: Path, key: Sequence[Expected], checker: Checker, folder: Path, hints: bool, others: Set[Path]) -> Grade:
    """`others` are the key's files and the submissions, none of which a submission may include."""
    try:
        return _grade(path, key, checker, folder, hints, others)
    except Exception as error:  # one submission must not cost the class its marks
        marks = [Mark(each.name, "unknown", each.points, "the file was not graded") for each in key]
        return Grade(str(path), marks, {}, [], note=explained(error))


def _grade(
    path: Path, key: Sequence[Expected], checker: Checker, folder: Path, hints: bool, others: Set[Path]
) -> Grade:
    name = re.sub(r"[^\w.-]+", "_", path.name)[:80] + "-" + sha256(bytes(path)).hexdigest()[:8]
    record, report = folder / ".progress" / f"{name}.json", f"reports/{name}.html"
    document = read_document(path)
    for each in document.files[1:]:
        if each.resolve() in others and each.suffix != ".toml":
            raise DeriveError(f"it includes {each}, which is the key or another submission")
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
        offered = offered_answers(document, problem)
        found = mark_problem(list(answers), offered, lambda case: checker.submit(case).result())
        if not offered and has_unplaced_work(document, problem, {each.problem for each in key}):
            found = [Mark(each.problem, "unknown", each.points, "its headings are not the key's") for each in found]
        marks += found
    return marks


def _slips(results: Sequence[StepResult], key: Sequence[Expected]) -> list[str]:
    names = {each.problem: each.name.partition(" #")[0] for each in key}
    slips = []
    for each in results:
        if each.result.verdict == "wrong" and each.origin is None:
            problem = names.get(problem_number(each.step.problem)) or " ".join(each.step.problem[-2:])
            slips.append(f"{problem}: {each.result.advice or 'a wrong step'}".removeprefix(": "))
    return list(dict.fromkeys(slips))
