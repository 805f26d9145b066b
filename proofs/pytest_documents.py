"""The steps of documents as tests: a wrong step fails, and an undecided one is skipped with its reason."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from derive.errors import DeriveError
from proofs.documents import SUFFIXES, Document, Step, check_document, read_document
from proofs.reports.findings import checked_step
from proofs.result import Result
from proofs.running.batch import Checker


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return DocumentFile.from_parent(parent, path=file_path) if file_path.suffix.lower() in SUFFIXES else None


class DocumentFile(pytest.File):
    document: Document

    def collect(self) -> Iterator[pytest.Item]:
        try:
            self.document = read_document(self.path)
        except DeriveError as error:
            raise self.CollectError(str(error)) from None
        names: set[str] = set()
        for step in self.document.steps:
            if step.role in ("claim", "unreadable"):
                name = f"{f'cell{step.place.cell}-' if step.place.cell else ''}line{step.place.line}"
                name += f"-{step.number}" * (name in names)
                names.add(name)
                yield StepItem.from_parent(self, name=name, step=step)

    @cached_property
    def results(self) -> list[Result]:
        """All at once, since a step's verdict may rest on earlier ones."""
        with Checker() as checker:
            return [
                checked_step(self.document, each).result for each in check_document(self.document, checker.judge_all)
            ]


class StepItem(pytest.Item):
    parent: DocumentFile

    def __init__(self, *, step: Step, **others: Any) -> None:
        super().__init__(**others)
        self.step = step

    def runtest(self) -> None:
        result = self.parent.results[self.step.number]
        if result.verdict == "wrong":
            pytest.fail(str(result), pytrace=False)
        if not result.accepted:
            pytest.skip(f"{result.verdict}: {result.reason}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.step.place.line - 1, f"{self.path.name}, {self.name}"
