"""What a document has said about its names, and which of that is in force at each point."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from proofs.documents.context.terms import FAMILY, REDEFINABLE, Lexicon, Name, has_derivative, tokens_of

Kind = Literal["shape", "bound", "constraint", "draw", "definition", "density", "doubt", "described"]
"""A `density` defines something like p(x | θ). A `doubt` is what was said of a name and not understood."""

PREAMBLE = 1
"""What stands before the first problem counts as one, and holds for all."""
_MOST_ABOUT_ONE_NAME = 16
_MOST_IN_ONE_CASE = 80
_LOOKAHEAD = 20
"""How many steps later a definition may come."""
_MEMORY = 6
"""For how many problems a statement lasts, unless it stands before the first."""
_PROPERTY = re.compile(r"\\text\{ [a-z ]+\}")
_BUILT_IN = frozenset(
    r"""e \pi I \mathbb{E} \mathbb{P} \mathbb{V} \mathbb{R} \mathbb{N} \mathbb{I} \mathbf{0} \mathbf{1}
    \mathcal{N}""".split()
)
_BUILT_IN_FUNCTIONS = frozenset(r"\phi \varphi \Phi \Gamma \psi \sigma B E N p P q H".split())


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
    problem: int = 0
    time: int = 0

    @property
    def subject(self) -> Name:
        return self.subjects[0]

    @property
    def is_hypothesis(self) -> bool:
        return self.kind not in ("density", "doubt", "described")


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

    def view(self) -> View:
        """What is added afterwards does not change it, except as a later explanation of an unknown name."""
        self.time += 1
        return View(self, self.time - 1, self.problem)

    def about(self, base: str, time: int | None = None) -> tuple[Fact, ...]:
        at = bisect_right(self._times.get(base, ()), self.time if time is None else time)
        return self._states[base][at - 1] if at else ()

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
            if fact.kind != "definition" and any(old.problem in (PREAMBLE, self.problem) for old in same):
                continue
            kept = [old for old in before if old not in same and not _replaces(fact, old, name, introduces)]
            self.set(name.base, (*kept[-_MOST_ABOUT_ONE_NAME:], fact))

    def change(self, old: Fact, new: Fact | None) -> None:
        for name in old.subjects:
            changed = (new if each == old else each for each in self.about(name.base))
            self.set(name.base, tuple(filter(None, changed)))

    def set(self, base: str, facts: tuple[Fact, ...]) -> None:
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
    subject = next(each for each in old.subjects if each.base == name.base)
    if "density" in (new.kind, old.kind):
        return new.kind == old.kind and new.latex == old.latex
    if not is_same(subject, name) or (subject.bold != name.bold and old.problem == new.problem):
        return False
    if old.problem != new.problem and introduces:
        return (
            old.kind == "definition"
            if new.kind in ("described", "doubt")
            else new.kind != "constraint" or old.kind == "definition"
        )
    if new.is_case and old.is_case:
        return new.time > old.time + 1
    if new.kind == "definition":
        return old.kind in ("definition", "draw", "doubt", "constraint") or (old.kind == "bound")
    if new.kind == "draw":
        is_other_case = (
            old.kind == "draw"
            and "=" in old.latex.partition(r"\sim")[0]
            and old.latex.partition(r"\sim")[0] != new.latex.partition(r"\sim")[0]
        )
        return old.kind in ("definition", "draw") and not is_other_case
    return new.kind == old.kind == "shape" and (not new.assumed or bool(old.assumed))


@dataclass(frozen=True)
class View:
    scope: Scope
    time: int
    problem: int
    forgets: bool = False
    """Of the other problems, only the functions count."""
    _known: dict[tuple[Name, int], list[Fact]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def lexicon(self) -> Lexicon:
        return self.scope.lexicon

    def about(self, name: Name) -> list[Fact]:
        """Those of the name itself; failing that, of the array that it is an entry of, or of its own entries."""
        key = (name, self.scope.changes)
        if key not in self._known:
            self._known[key] = self._look_up(name)
        return self._known[key]

    def _look_up(self, name: Name) -> list[Fact]:
        facts = list(self._about(name.base))
        if name.label[1:].isdigit() and name.label != "_0" and not any(each.is_hypothesis for each in facts):
            member = name._replace(
                label=FAMILY * (name.stem in self.lexicon.sizes), indices=(*name.indices, *name.label[1:])
            )
            return [*facts, *(each for each in self.about(member) if each.subject.indices or each.kind == "shape")]
        if labels := self._random_labels(name):
            return [*self.about(name._replace(label="", indices=(*name.indices, "k"))), *labels]
        facts = [fact for fact in facts if fact.kind != "density" and not self._is_out_of_reach(fact, name)]
        subjects = [next(each for each in fact.subjects if each.base == name.base) for fact in facts]
        pairs = list(zip(facts, subjects, strict=True))
        own = [(fact, subject) for fact, subject in pairs if is_same(subject, name)]
        if any(subject.bold == name.bold and fact.kind in ("shape", "definition", "draw") for fact, subject in own):
            own = [
                (fact, subject)
                for fact, subject in own
                if subject.bold == name.bold or fact.kind in ("bound", "constraint")
            ]
        settled = [
            fact.problem
            for fact, _ in own
            if fact.kind in ("definition", "draw") or (fact.kind == "shape" and "^" in fact.latex)
        ]
        newest = max((fact.problem for fact, _ in own), default=0)
        others = [
            fact
            for fact, subject in pairs
            if not is_same(subject, name) and fact.problem >= newest and fact.parameters is None
            if not (name.called and name.stem in "pq" and not name.indices)
            if not settled
            or (
                fact.kind in ("bound", "constraint", "doubt")
                and len(subject.indices) > len(name.indices)
                and not any(f.kind in ("definition", "draw") for f, _ in own)
            )
            if len(subject.indices) < len(name.indices) or name.bold or name.stem == r"\pi" or fact.kind != "definition"
        ]
        return [fact for fact, _ in own] + others

    def _random_labels(self, name: Name) -> list[Fact]:
        """How the z of μ_z is drawn, if it picks a member of a family."""
        facts = self._about(name.label[1:]) if name.label.startswith("_") else ()
        return [fact for fact in facts if fact.kind == "draw" and "Cat" in fact.body and fact.problem == self.problem]

    def _is_out_of_reach(self, fact: Fact, name: Name) -> bool:
        """What another problem said of a letter holds for that letter in that font, and a bold family is no vector."""
        subject = next(each for each in fact.subjects if each.base == name.base)
        if subject.bold and name.bold and subject.indices and not name.indices and fact.kind != "draw":
            return True
        if name.latex == "I" and not name.called and fact.parameters is not None:
            return True
        if fact.problem == self.problem:
            return False
        if name.latex in ("E", "P") and name.called and fact.kind == "definition" and fact.parameters is None:
            return True
        if fact.problem > PREAMBLE and (r"\check" in fact.latex or (fact.kind == "constraint" and fact.assumed)):
            return True
        is_small = len(subject.base) == 1 and subject.base.islower() and not subject.indices
        if fact.kind == "definition" and fact.parameters is not None and not fact.bundled:
            return subject.bold != name.bold
        if self.forgets or (
            fact.problem > PREAMBLE
            and self.problem - fact.problem > (2 if is_small and fact.kind in ("definition", "doubt") else _MEMORY)
        ):
            return True
        if is_same(subject, name):
            return (
                subject.bold != name.bold
                and fact.kind in ("definition", "shape")
                and (is_small or bool(name.indices) or fact.kind == "definition")
            )
        is_family = bool(subject.indices) and fact.kind == "shape" and "^" in fact.latex
        if fact.problem > PREAMBLE and (subject.stem in "xyzt" or is_family) and not name.bold and not subject.bold:
            return True  # x and x_i are the data of one problem
        return fact.kind == "definition" and (
            len(subject.indices) > len(name.indices) or name.bold or (is_small and not subject.bold)
        )

    def densities(self, base: str) -> list[Fact]:
        return [fact for fact in self._about(base) if fact.kind == "density"]

    def select(self, *formulas: str, instead: Iterable[Fact] = ()) -> list[Fact]:
        """All that bears on the formulas. What is given `instead` stands for everything about its subject."""
        given = list(instead)
        sees_functions = any(has_derivative(tokens_of(formula)) for formula in formulas)
        pending = [name for formula in formulas for name in self.lexicon.names(formula)]
        seen: set[Name] = set()
        found: dict[Fact, None] = {}
        for name in pending:
            if name in seen or len(found) > _MOST_IN_ONE_CASE:
                continue
            seen.add(name)
            replaced = [fact for fact in given if any(is_same(subject, name) for subject in fact.subjects)]
            is_replaced = any(fact.kind in ("definition", "draw", "described") for fact in replaced)
            for fact in replaced + ([] if is_replaced else self.about(name)):
                is_stale = fact.parameters is not None and not (
                    name.called or sees_functions or fact.problem == self.problem
                )
                if fact not in found and not is_stale:
                    found[fact] = None
                    pending += self.mentioned(fact)
        return sorted(found, key=lambda fact: fact.time)

    def hypotheses(self, *formulas: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(fact.latex for fact in self.select(*formulas) if fact.is_hypothesis))

    def mentioned(self, fact: Fact) -> list[Name]:
        if not fact.is_hypothesis or fact.fixed:
            return []
        return list(self.lexicon.names(fact.body if fact.kind == "definition" else _PROPERTY.sub("", fact.latex)))

    def depends(self, *formulas: str, only_definitions: bool = False) -> dict[str, Name]:
        """The names that the formulas rest on, through definitions, draws and sizes; without the built-in ones."""
        pending = [name for formula in formulas for name in self.lexicon.names(formula)]
        found: dict[str, Name] = {}
        seen: set[Name] = set()
        for name in pending:
            if name in seen or len(seen) > 5 * _MOST_IN_ONE_CASE:
                continue
            seen.add(name)
            facts = [fact for fact in self.about(name) if fact.is_hypothesis]
            definition = next((fact for fact in facts if fact.kind == "definition" and not fact.fixed), None)
            if definition:
                own = {each.base for parameter in definition.parameters or () for each in self.lexicon.names(parameter)}
                pending += [each for each in self.mentioned(definition) if not (name.called and each.base in own)]
            elif not self._is_built_in(name, facts):
                found.setdefault(name.base, name)
                pending += [each for fact in facts if not only_definitions for each in self.mentioned(fact)]
        return found

    def _is_built_in(self, name: Name, facts: list[Fact]) -> bool:
        if self.lexicon.is_index(name._replace(called=False)) and not any(fact.kind == "draw" for fact in facts):
            return True
        if name.stem in ("I", r"\delta", r"\mathbf{1}", r"\mathbf{0}", r"\mathbb{E}", "E") and not facts:
            return name.stem != r"\delta" or len(name.indices) == 2
        if name.stem.lower() in REDEFINABLE:
            return True
        is_bare = not (name.indices or name.label or name.bold or any(not fact.subject.indices for fact in facts))
        return is_bare and (name.stem in _BUILT_IN or (name.stem in _BUILT_IN_FUNCTIONS and name.called and not facts))

    def _about(self, base: str) -> tuple[Fact, ...]:
        facts = self.scope.about(base, self.time)
        if any(fact.is_hypothesis for fact in facts):
            return facts
        return facts + self.scope.later(base, self.time, self.problem)
