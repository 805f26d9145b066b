"""One way to put a step as a case: a claim, the hypotheses that the reader can take, and what is in doubt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from derive.errors import ReadError, ShapeError
from derive.printer import latex
from derive.reader import readings
from derive.reader.tokens import letters_in
from derive.tree.problem import Problem
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.gaps import loose_ends, shortened, takes_density_for_product, vacuity
from proofs.documents.context.scope import GIVEN, PREAMBLE, Fact
from proofs.documents.context.terms import tokens_of
from proofs.result import Case

_MOST_CHARACTERS = 12_000
_MOST_DROPPED = 4
_SHAPE_WORD = re.compile(r"^[^_]*\\text\{ (?:vector|matrix)\}$")


@dataclass(frozen=True)
class Attempt:
    case: Case
    sides: tuple[str, str]
    facts: tuple[Fact, ...]
    problem: Problem | None
    """None if the shapes do not fit."""
    assuming: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """Why a counterexample would not show that the author is wrong."""
    is_exact: bool = True
    """Whether a proof of the case is a proof of the step."""
    is_consequence: bool = False
    """Whether the case is that the step follows from its premise, and not that it is an identity."""

    @property
    def relation(self) -> str:
        return self.case.claim[len(self.sides[0]) : -len(self.sides[1])].strip()

    def doubting(self, *doubts: Doubt) -> Attempt:
        return replace(self, doubts=self.doubts + doubts)

    def provided(self, *assuming: str) -> Attempt:
        return replace(self, assuming=self.assuming + assuming)


@dataclass(frozen=True)
class Plan:
    draft: Draft
    first: Attempt | None = None
    obstacle: Doubt | None = None
    """Why there is none."""


def attempt(
    draft: Draft, left: str, right: str, facts: Sequence[Fact], *, relation: str = "", varying: Sequence[str] = ()
) -> Attempt | Doubt:
    """A hypothesis that cannot be read is left out, and then no counterexample counts."""
    claim, facts, doubts = f"{left} {relation or draft.sign.spelling} {right}", tuple(facts), list[Doubt]()
    misfits: list[Doubt] = []
    for _ in range(_MOST_DROPPED + 1):
        given = tuple(dict.fromkeys(fact.latex for fact in facts if fact.is_hypothesis))
        if len(claim) + sum(map(len, given)) > _MOST_CHARACTERS:
            return Doubt(f"with its hypotheses this step has more than {_MOST_CHARACTERS:,} characters")
        case = Case(claim, given, tuple(varying), mend=False)
        found, problem = (
            Attempt(case, (left, right), facts, None, doubts=tuple(doubts)),
            _read(claim, given, case.varying),
        )
        if isinstance(problem, Problem):
            return _as_read(found.doubting(*misfits), problem, draft)
        if problem.source == claim and "declare each" in problem.message and (misfit := _with_inferred_shapes(found)):
            return misfit
        guessed = [fact for fact in facts if fact.assumed and fact.kind in ("shape", "bound")]
        if problem.source in given:
            doubts += _without(next(fact for fact in facts if fact.latex == problem.source), problem, draft)
            facts = tuple(fact for fact in facts if fact.latex != problem.source)
        elif guessed and (isinstance(problem, ShapeError) or "shape" in problem.message):
            facts = tuple(fact for fact in facts if fact not in guessed)
            misfits = [Doubt(f"it does not fit the shapes that were inferred: {problem.message}")]
        elif isinstance(problem, ShapeError) and (outdated := _outdated_shapes(facts, draft)):
            facts = tuple(fact for fact in facts if fact not in outdated)
        elif isinstance(problem, ShapeError):
            return found
        else:
            return doubts[0] if doubts else Doubt(str(problem), _advice_for(problem.message))
    return doubts[0] if doubts else Doubt("too many of its hypotheses cannot be read")


def _as_read(found: Attempt, problem: Problem, draft: Draft) -> Attempt | Doubt:
    if takes_density_for_product(problem, found.case.claim, draft):
        return Doubt("nothing says what the density is", "p(x) := …")
    called = {name.base for name in draft.lexicon.names(found.case.claim) if name.called}
    unread = [fact.subject for fact in found.facts if fact.bundled and fact.subject.base in called]
    assuming = tuple(dict.fromkeys(fact.assumed for fact in found.facts if fact.assumed.strip()))
    return vacuity(problem) or replace(found, problem=problem, assuming=assuming).doubting(
        *loose_ends(problem, found.facts), *(Doubt(f"the arguments of {name.latex} were not read") for name in unread)
    )


def _without(dropped: Fact, error: ReadError, draft: Draft) -> Iterator[Doubt]:
    """Nothing is lost with a guess, or with what another problem said of a letter that has changed its meaning."""
    is_inherited = GIVEN < dropped.problem < draft.view.problem
    is_outdated = is_inherited and (dropped.kind not in ("definition", "draw") or "do not fit" in error.message)
    if not is_outdated and not (dropped.assumed and dropped.kind != "draw"):
        yield Doubt(f"the hypothesis `{shortened(dropped.latex)}` cannot be read: {error.message}", is_weak=True)


def _outdated_shapes(facts: Sequence[Fact], draft: Draft) -> list[Fact]:
    """Those of letters that a whole problem has since done without."""
    old = [fact for fact in facts if fact.kind == "shape" and PREAMBLE < fact.problem < draft.view.problem - 1]
    return [fact for fact in old if fact.subject.base not in draft.passage.carried]


def _with_inferred_shapes(found: Attempt) -> Attempt | None:
    """If the shapes that the left side forces do not fit the right."""
    case, shapes = found.case, _inferred_shapes(*found.sides, found.case.given)
    stated = (*shapes, *(each for each in case.given if not _SHAPE_WORD.search(each)))
    if shapes and isinstance(_read(case.claim, stated, case.varying), ShapeError):
        return replace(found, case=replace(case, given=stated), assuming=shapes)
    return None


@lru_cache(maxsize=2048)
def _read(claim: str, given: tuple[str, ...], varying: tuple[str, ...]) -> Problem | ReadError:
    try:
        return next(readings(claim, given, varying=varying))
    except ReadError as error:
        return error.with_traceback(None)


def _inferred_shapes(left: str, right: str, given: tuple[str, ...]) -> tuple[str, ...]:
    """The shapes that the left side forces. Where the document names no sizes, the right side must make sense too."""
    problem = _read(f"{left} = {left}", given, ())
    if not isinstance(problem, Problem):
        return ()
    arrays = [symbol for symbol in problem.hypotheses.symbols if symbol.axes and not symbol.family]
    stated = letters_in(tuple(token for each in (left, *given) for token in tokens_of(each)))
    invented = {latex(size) for symbol in arrays for size in symbol.axes} - stated
    if invented and (
        invented & letters_in(tokens_of(right)) or not isinstance(_read(f"{right} = {right}", given, ()), Problem)
    ):
        return ()
    declared = {each.partition(r" \in ")[0] for each in given}
    sizes = {symbol.name: r" \times ".join(map(latex, symbol.axes)) for symbol in arrays}
    return tuple(
        rf"{name} \in \mathbb{{R}}^{{{size}}}"
        for name, size in sizes.items()
        if not any(each.startswith((name + "_", name + "^")) or each == name for each in declared)
    )


def _advice_for(message: str) -> str:
    if "random" in message:
        return r"x \sim \mathcal{N}(0, 1)"
    return "varying w" if "constant is free of" in message else r"x \in \mathbb{R}^d" if "shape" in message else ""
