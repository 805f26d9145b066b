"""A document as it was read, and what the check says about each of its steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from proofs.documents.argument.drafts import Role
from proofs.documents.cases.attempts import Plan
from proofs.documents.context.view import View
from proofs.documents.source.settings import Settings
from proofs.documents.source.text import Place, Region, Sources, Text
from proofs.result import Case, Result

JudgeAll = Callable[[Sequence[Case]], Iterator[Result]]


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "prose", "inline", "display", "break"]
    text: str
    """Plain text, or LaTeX with its macros expanded."""
    place: Place
    level: int = 0
    """Of a heading: 1 is outermost."""


@dataclass(frozen=True, eq=False)
class Step:
    """One relation sign, with the side before it and the side after."""

    number: int
    place: Place
    block: int
    offset: int
    """Of the sign, in the text of its block."""
    role: Role
    left: str
    relation: str
    right: str
    head: str
    """The first side of its chain."""
    given: tuple[str, ...]
    varying: tuple[str, ...]
    problem: tuple[str, ...]
    """The headings above it, outermost first."""
    plan: Plan = field(repr=False)
    traced: Text = field(repr=False)
    sources: Sources = field(repr=False)

    @property
    def claim(self) -> str:
        return self.traced.string

    def region(self, start: int, end: int) -> Region | None:
        """Where the user wrote `claim[start:end]`."""
        return self.sources.region(self.traced[max(start, 0) : max(end, 0)])


@dataclass(frozen=True)
class Answer:
    r"""What a \boxed holds."""

    latex: str
    problem: tuple[str, ...]
    place: Place
    given: tuple[str, ...]
    step: int | None


@dataclass(frozen=True, eq=False)
class Document:
    path: Path
    files: tuple[Path, ...]
    """All that was read."""
    absent: tuple[Path, ...]
    """What was looked for and would have been read."""
    blocks: tuple[Block, ...]
    steps: tuple[Step, ...]
    answers: tuple[Answer, ...]
    notes: tuple[str, ...]
    """What was left out, and why."""
    settings: Settings
    sources: Sources = field(repr=False)
    endings: Mapping[tuple[str, ...], View] = field(repr=False)

    def source_line(self, place: Place) -> str:
        return self.sources.line(place)

    def hypotheses(self, problem: tuple[str, ...], *formulas: str) -> tuple[str, ...]:
        """Those in force at the end of a problem that bear on the formulas. Definitions have `:=`."""
        view = self.endings.get(problem)
        return view.hypotheses(*formulas) if view else ()


@dataclass(frozen=True)
class StepResult:
    step: Step
    result: Result
    """Its verdict may also be `definition`, `condition` or `skipped`."""
    case: Case | None = None
    """The case that decided it."""
    origin: Step | None = None
    """The earlier slip that this step carries on."""

    @property
    def as_written(self) -> bool:
        return self.case is not None and self.case.claim == self.step.claim
