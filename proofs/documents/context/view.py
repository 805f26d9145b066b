"""What is in force at one point of a document, and which of it bears on a formula."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, cast

from proofs.documents.context.scope import GIVEN, PREAMBLE, Fact, Scope, is_same
from proofs.documents.context.terms import FAMILY, REDEFINABLE, Lexicon, Name, has_derivative, tokens_of

_Value = TypeVar("_Value")
_MOST_IN_ONE_CASE = 80
_MEMORY = 6
"""For how many problems a statement lasts, unless it stands before the first."""
_PROPERTY = re.compile(r"\\text\{ [a-z ]+\}")
_BUILT_IN = frozenset(
    r"""e \pi I \mathbb{E} \mathbb{P} \mathbb{V} \mathbb{R} \mathbb{N} \mathbb{I} \mathbf{0} \mathbf{1}
    \mathcal{N}""".split()
)
_BUILT_IN_FUNCTIONS = frozenset(r"\phi \varphi \Phi \Gamma \psi \sigma B E N p P q H".split())


@dataclass(frozen=True)
class View:
    scope: Scope
    time: int
    problem: int
    forgets: bool = False
    """Of the other problems, only the functions count."""
    _memory: dict[int, dict[object, Any]] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, scope: Scope) -> Self:
        """What is added afterwards does not change it, except as a later explanation of an unknown name."""
        scope.time += 1
        return cls(scope, scope.time - 1, scope.problem)

    @property
    def lexicon(self) -> Lexicon:
        return self.scope.lexicon

    def about(self, name: Name) -> list[Fact]:
        """Those of the name itself; failing that, of the array that it is an entry of, or of its own entries."""
        return self._remembered(name, lambda: self._look_up(name))

    def _remembered(self, key: object, find: Callable[[], _Value]) -> _Value:
        """Until the scope changes."""
        if (known := self._memory.get(self.scope.changes)) is None:
            self._memory.clear()
            known = self._memory[self.scope.changes] = {}
        if key not in known:
            known[key] = find()
        return cast(_Value, known[key])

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
        own = _in_its_font([fact for fact in facts if is_same(fact.subject_like(name), name)], name)
        return own + _of_whole_or_parts(facts, own, name)

    def _random_labels(self, name: Name) -> list[Fact]:
        """How the z of μ_z is drawn, if it picks a member of a family."""
        facts = self._about(name.label[1:]) if name.label.startswith("_") else ()
        return [fact for fact in facts if fact.kind == "draw" and "Cat" in fact.body and fact.problem == self.problem]

    def _is_out_of_reach(self, fact: Fact, name: Name) -> bool:
        """What another problem said of a letter holds for that letter in that font, and a bold family is no vector."""
        subject = fact.subject_like(name)
        if subject.bold and name.bold and subject.indices and not name.indices and fact.kind != "draw":
            return True
        if name.latex == "I" and not name.called and fact.parameters is not None:
            return True
        if fact.problem in (GIVEN, self.problem):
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
        given = tuple(instead)
        return list(self._remembered(("select", formulas, given), lambda: self._select(formulas, given)))

    def _select(self, formulas: tuple[str, ...], given: tuple[Fact, ...]) -> list[Fact]:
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

    def has_draw(self, *formulas: str) -> bool:
        return any(fact.kind == "draw" for fact in self.select(*formulas))

    def hypotheses(self, *formulas: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(fact.latex for fact in self.select(*formulas) if fact.is_hypothesis))

    def mentioned(self, fact: Fact) -> list[Name]:
        if not fact.is_hypothesis or fact.fixed:
            return []
        return list(self.lexicon.names(fact.body if fact.kind == "definition" else _PROPERTY.sub("", fact.latex)))

    def depends(self, *formulas: str, only_definitions: bool = False) -> dict[str, Name]:
        """The names that the formulas rest on, through definitions, draws and sizes; without the built-in ones."""
        key = ("depends", formulas, only_definitions)
        return dict(self._remembered(key, lambda: self._depends(formulas, only_definitions)))

    def _depends(self, formulas: tuple[str, ...], only_definitions: bool) -> dict[str, Name]:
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


def _in_its_font(facts: list[Fact], name: Name) -> list[Fact]:
    """Bold and plain are different names once this one is declared."""
    same = [fact for fact in facts if fact.subject_like(name).bold == name.bold]
    if any(fact.kind in ("shape", "definition", "draw") for fact in same):
        return [fact for fact in facts if fact in same or fact.kind in ("bound", "constraint")]
    return facts


def _of_whole_or_parts(facts: list[Fact], own: list[Fact], name: Name) -> list[Fact]:
    """What is said of the array that the name is an entry of, or of its own entries."""
    if name.called and name.stem in "pq" and not name.indices:
        return []
    has_value = any(fact.kind in ("definition", "draw") for fact in own)
    is_settled = has_value or any(fact.kind == "shape" and "^" in fact.latex for fact in own)
    newest = max((fact.problem for fact in own), default=0)

    def bears(fact: Fact) -> bool:
        more_indices = len(fact.subject_like(name).indices) - len(name.indices)
        if not more_indices or GIVEN < fact.problem < newest or fact.parameters is not None:
            return False
        if is_settled:
            return more_indices > 0 and not has_value and fact.kind in ("bound", "constraint", "doubt")
        return more_indices < 0 or name.bold or name.stem == r"\pi" or fact.kind != "definition"

    return list(filter(bears, facts))
