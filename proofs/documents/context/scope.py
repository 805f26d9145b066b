"""What a document has said about its names, and when."""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Literal

from proofs.documents.context.ranges import for_all
from proofs.documents.context.terms import Lexicon, Name

Kind = Literal["shape", "bound", "constraint", "draw", "definition", "density", "doubt", "described"]
"""A `density` defines something like p(x | θ). A `doubt` is what was said of a name and not understood."""

GIVEN = 0
"""The problem of what is given from outside the document, or added to a case. It holds in every problem."""
PREAMBLE = 1
"""What stands before the first problem counts as one, and holds for all."""
_MOST_ABOUT_ONE_NAME = 16
_LOOKAHEAD = 20
"""How many steps later a definition may come."""


@dataclass(frozen=True)
class Fact:
    kind: Kind
    subjects: tuple[Name, ...]
    latex: str = ""
    """As a hypothesis; for a doubt, the words."""
    body: str = ""
    """The right side of a definition or a draw."""
    parameters: tuple[str, ...] | None = None
    """Of a function."""
    assumed: str = ""
    """How to say it under `assuming`, if the document does not state it."""
    fixed: bool = False
    """A definition that derivatives do not look into."""
    bundled: bool = False
    """A function whose arguments, such as `{x_n}` or `x_1, …, x_n`, only list what it depends on."""
    explains: bool = False
    """It is offered as what a name means, so it also holds for the formulas just before."""
    is_case: bool = False
    """It is one case among others, as "for w > 0" is."""
    replaces: Fact | None = field(default=None, compare=False)
    """The definition before, if this one may be no more than a special case of it."""
    problem: int = 0
    time: int = 0

    @property
    def subject(self) -> Name:
        return self.subjects[0]

    @property
    def is_hypothesis(self) -> bool:
        return self.kind not in ("density", "doubt", "described")

    def subject_like(self, name: Name) -> Name:
        return next(each for each in self.subjects if each.base == name.base)


def shaped(name: Name, shape: str, assumed: str = "") -> Fact:
    """That it is a vector or a matrix, of any size."""
    return Fact("shape", (name,), for_all(rf"{name.latex} \text{{ {shape}}}", [name], {}), assumed=assumed)


def bounded(name: Name, statement: str, assumed: str = "") -> Fact:
    return Fact("bound", (name,), for_all(statement, [name], {}), assumed=assumed)


@dataclass
class Scope:
    """Time counts steps. Every earlier state is kept, for the steps that stand there."""

    lexicon: Lexicon
    time: int = 0
    problem: int = 0
    changes: int = 0
    random: set[str] = field(default_factory=set)
    """The letters that stand left of the bar in a density."""
    recent: deque[Fact] = field(default_factory=lambda: deque(maxlen=60))
    _times: dict[str, list[int]] = field(default_factory=dict)
    _states: dict[str, list[tuple[Fact, ...]]] = field(default_factory=dict)

    def about(self, base: str, time: int | None = None) -> tuple[Fact, ...]:
        at = bisect_right(self._times.get(base, ()), self.time if time is None else time)
        return self._states[base][at - 1] if at else ()

    def current(self, base: str, *kinds: Kind) -> list[Fact]:
        """What this problem has said of it."""
        return [fact for fact in self.about(base) if fact.problem == self.problem and (fact.kind in kinds or not kinds)]

    def later(self, base: str, time: int, problem: int) -> tuple[Fact, ...]:
        at = bisect_right(self._times.get(base, ()), time)
        states = self._states.get(base, [])[at : at + 1]
        return tuple(
            fact
            for fact in (states[0] if states else ())
            if fact.problem == problem and fact.time > time
            if fact.kind in ("shape", "bound") or (fact.explains and fact.time - time <= _LOOKAHEAD)
        )

    def definition(self, name: Name) -> Fact | None:
        found = [fact for fact in self.about(name.base) if fact.kind == "definition" and is_same(fact.subject, name)]
        return next((fact for fact in found if fact.subject.bold == name.bold), found[0] if found else None)

    def add(self, fact: Fact, introduces: bool = True) -> None:
        """A name introduced anew in another problem loses what was said of it before."""
        fact = replace(fact, problem=self.problem, time=self.time)
        self.recent.append(fact)
        for name in fact.subjects:
            before = self.about(name.base)
            same = [old for old in before if (old.kind, old.latex) == (fact.kind, fact.latex)]
            if fact.kind != "definition" and any(old.problem in (GIVEN, PREAMBLE, self.problem) for old in same):
                continue
            kept = [old for old in before if old not in same and not _replaces(fact, old, name, introduces)]
            self._set(name.base, (*kept[-_MOST_ABOUT_ONE_NAME:], fact))

    def hold_fixed(self, name: Name) -> None:
        fact = self.definition(name)
        if fact and not fact.fixed and fact.parameters is None:
            self.change(fact, replace(fact, fixed=True))

    def change(self, old: Fact, new: Fact | None) -> None:
        for name in old.subjects if new or old.problem != GIVEN else ():
            changed = (new if each == old else each for each in self.about(name.base))
            self._set(name.base, tuple(filter(None, changed)))

    def _set(self, base: str, facts: tuple[Fact, ...]) -> None:
        self.changes += 1
        times, states = self._times.setdefault(base, []), self._states.setdefault(base, [])
        if times and times[-1] == self.time:
            states[-1] = facts
        else:
            times.append(self.time)
            states.append(facts)


def is_same(one: Name, other: Name) -> bool:
    return one.base == other.base and len(one.indices) == len(other.indices)


def _replaces(new: Fact, old: Fact, name: Name, introduces: bool) -> bool:
    subject = old.subject_like(name)
    if old.problem == GIVEN:
        return new.kind == old.kind == "definition" and is_same(subject, name)
    if "density" in (new.kind, old.kind):
        return new.kind == old.kind and new.latex == old.latex
    if not is_same(subject, name) or (subject.bold != name.bold and old.problem == new.problem):
        return False
    if old.problem != new.problem and introduces:
        return old.kind == "definition" or new.kind not in ("described", "doubt", "constraint")
    if new.is_case and old.is_case:
        return new.time > old.time + 1
    if new.kind == "definition":
        return old.kind in ("definition", "draw", "doubt", "constraint", "bound")
    if new.kind == "draw":
        is_other_case = (
            old.kind == "draw"
            and "=" in old.latex.partition(r"\sim")[0]
            and old.latex.partition(r"\sim")[0] != new.latex.partition(r"\sim")[0]
        )
        return old.kind in ("definition", "draw") and not is_other_case
    return new.kind == old.kind == "shape" and (not new.assumed or bool(old.assumed))
