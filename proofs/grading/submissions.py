"""Grading one submission."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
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
from proofs.grading.records import Grade, keep, recall
from proofs.reports.html import document_html
from proofs.running.batch import Checker


@dataclass(frozen=True)
class Grader:
    key: Sequence[Expected]
    checker: Checker
    folder: Path
    hints: bool
    others: Set[Path]
    """The key's files and the submissions, none of which a submission may include."""

    def grade(self, path: Path) -> Grade:
        try:
            return self._grade(path)
        except Exception as error:  # one submission must not cost the class its marks
            marks = [Mark.of(each, "unknown", "the file was not graded") for each in self.key]
            return Grade(str(path), marks, {}, [], note=explained(error))

    @cached_property
    def _terms(self) -> str:
        return repr((version("derive-check"), self.key, self.hints))

    def _grade(self, path: Path) -> Grade:
        name = re.sub(r"[^\w.-]+", "_", path.name)[:80] + "-" + sha256(bytes(path)).hexdigest()[:8]
        record, report = self.folder / ".progress" / f"{name}.json", f"reports/{name}.html"
        if (self.folder / report).exists() and (recalled := recall(record, self._terms)):
            self._refuse_borrowing(recalled[1])
            return recalled[0]
        document = read_document(path)
        self._refuse_borrowing(document.files)
        results, marks = list(check_document(document, self.checker.judge_all)), self._marks(document)
        verdicts = Counter[str](each.result.verdict for each in results)
        graded = Grade(str(path), marks, dict(verdicts), self._slips(results), report, "; ".join(document.notes))
        write_text(self.folder / report, document_html(document, results, self.hints, marks))
        keep(record, self._terms, document, graded)
        return graded

    def _refuse_borrowing(self, files: Sequence[Path]) -> None:
        for each in files[1:]:
            if each.resolve() in self.others and each.suffix != ".toml":
                raise DeriveError(f"it includes {each}, which is the key or another submission")

    def _marks(self, document: Document) -> list[Mark]:
        marks: list[Mark] = []
        for problem, answers in groupby(self.key, lambda each: each.problem):
            offered = offered_answers(document, problem)
            if not offered and has_unplaced_work(document, problem, {each.problem for each in self.key}):
                marks += [Mark.of(each, "unknown", "its headings are not the key's") for each in answers]
            else:
                marks += mark_problem(list(answers), offered, lambda case: self.checker.submit(case).result())
        return marks

    def _slips(self, results: Sequence[StepResult]) -> list[str]:
        names = {each.problem: each.name.partition(" #")[0] for each in self.key}
        slips = []
        for each in results:
            if each.result.verdict == "wrong" and each.origin is None:
                problem = names.get(problem_number(each.step.problem)) or " ".join(each.step.problem[-2:])
                slips.append(f"{problem}: {each.result.advice or 'a wrong step'}".removeprefix(": "))
        return list(dict.fromkeys(slips))
