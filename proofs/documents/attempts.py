"""One way to put a step as a case: a claim, the hypotheses that the reader can take, and what is in doubt."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from derive.errors import ReadError, ShapeError
from derive.printer import latex
from derive.reader import readings
from derive.tree import nodes as t
from derive.tree.problem import Problem
from derive.tree.traversal import root_symbol, walk
from proofs.documents.drafts import Draft
from proofs.documents.properties import on_simplex
from proofs.documents.ranges import for_all
from proofs.documents.scope import Fact
from proofs.documents.statements import is_normalised
from proofs.documents.terms import Call, Name, derivative_variables, has_derivative, is_number, tokens_of
from proofs.result import Case

_MOST_CHARACTERS = 12_000
_MOST_DROPPED = 4


class Doubt(NamedTuple):
    reason: str
    advice: str = ""
    """What to write after `derive:` in a comment."""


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

    def doubting(self, *doubts: Doubt) -> Attempt:
        return replace(self, doubts=self.doubts + doubts)

    def provided(self, *assuming: str) -> Attempt:
        return replace(self, assuming=self.assuming + assuming)


@dataclass(frozen=True)
class Plan:
    draft: Draft
    attempts: tuple[Attempt, ...] = ()
    """Each says the same; the step holds if one of them does."""
    obstacle: Doubt | None = None
    """Why there is none."""


def attempt(
    draft: Draft, left: str, right: str, facts: Sequence[Fact], *, relation: str = "", varying: Sequence[str] = ()
) -> Attempt | Doubt:
    """A hypothesis that cannot be read is left out, and then no counterexample counts."""
    claim, facts, doubts = f"{left} {relation or draft.sign.spelling} {right}", list(facts), list[Doubt]()
    for _ in range(_MOST_DROPPED + 1):
        given = tuple(dict.fromkeys(fact.latex for fact in facts if fact.is_hypothesis))
        if len(claim) + sum(map(len, given)) > _MOST_CHARACTERS:
            return Doubt(f"with its hypotheses this step has more than {_MOST_CHARACTERS:,} characters")
        problem = _read(claim, given, tuple(varying))
        case = Case(claim, given, tuple(varying), mend=False)
        if isinstance(problem, Problem):
            assuming = tuple(dict.fromkeys(fact.assumed for fact in facts if fact.assumed.strip()))
            return _vacuity(problem) or Attempt(case, (left, right), tuple(facts), problem, assuming, tuple(doubts))
        guessed = [fact for fact in facts if fact.assumed and fact.kind in ("shape", "bound")]
        if problem.source in given:
            facts = [fact for fact in facts if fact.latex != problem.source]
            doubts.append(Doubt(f"the hypothesis `{_short(problem.source)}` cannot be read: {problem.message}"))
        elif guessed and (isinstance(problem, ShapeError) or "shape" in problem.message):
            facts = [fact for fact in facts if fact not in guessed]
            doubts.append(Doubt(f"it does not fit the shapes that were inferred: {problem.message}"))
        elif isinstance(problem, ShapeError):
            return Attempt(case, (left, right), tuple(facts), None, (), tuple(doubts))
        else:
            return doubts[0] if doubts else Doubt(str(problem), _advice_for(problem.message))
    return doubts[0]


@lru_cache(maxsize=2048)
def _read(claim: str, given: tuple[str, ...], varying: tuple[str, ...]) -> Problem | ReadError:
    try:
        return next(readings(claim, given, varying=varying))
    except ReadError as error:
        return error.with_traceback(None)


def _short(text: str) -> str:
    return text if len(text) <= 60 else text[:59] + "…"


def _advice_for(message: str) -> str:
    if "random" in message:
        return r"x \sim \mathcal{N}(0, 1)"
    return "varying w" if "constant is free of" in message else r"x \in \mathbb{R}^d" if "shape" in message else ""


def _vacuity(problem: Problem) -> Doubt | None:
    """A derivative or an expectation that sees nothing would pass any slip."""
    claim = problem.claims[0]
    if problem.question or len(problem.claims) > 1:
        return Doubt("this is not one step")
    nodes = [node for side in (claim.left, claim.right) for node in walk(side)]
    derivatives = [node for node in nodes if isinstance(node, t.Derivative)]
    blind = [node for node in derivatives if (root := root_symbol(node.variable)) and root not in node.body.free]
    for node in blind:
        is_unexplained = isinstance(node.body, t.Symbol | t.Index | t.Call) or len(blind) == len(derivatives)
        if is_unexplained and claim.right != t.ZERO:
            body, variable = _short(latex(node.body)), latex(node.variable)
            return Doubt(f"nothing says how {body} depends on {variable}", f"{body} := …")
    laws = [node for node in nodes if isinstance(node, t.Law)]
    if laws and not any(law.model for law in laws):
        return Doubt("nothing says which variables are random", r"x \sim \mathcal{N}(0, 1)")
    if claim.variables and all(variable.free.isdisjoint(claim.left.free | claim.right.free) for variable in claim.variables):
        return Doubt("it is unclear which variable the constant is free of", "varying w")
    return None


def facts_for(draft: Draft, *formulas: str, instead: Iterable[Fact] = ()) -> list[Fact]:
    """What is in force and bears on the formulas, with what the author plainly means besides."""
    view, instead = draft.view, list(instead)
    names = [name for formula in formulas for name in view.lexicon.names(formula)]
    for factorisation in draft.provisional:
        if factorisation.kind == "definition" and factorisation.explains and view.about(factorisation.subject):
            factors = {name.base for name in view.mentioned(factorisation)} - view.depends(factorisation.subject.latex).keys()
            instead += [factorisation] if factors & {name.base for name in names} else []
    facts = [each for fact in view.select(*formulas, instead=instead) for each in _released(fact, draft)]
    if draft.passage.has_multiplier and any(_is_multiplier(formula) for formula in formulas):
        facts = [fact for fact in facts if fact.kind != "constraint"]
    names += [name for fact in facts for name in view.mentioned(fact)]
    stated = {(name.base, fact.kind) for fact in facts for name in fact.subjects if fact.is_hypothesis}
    parameters = {parameter for fact in facts for parameter in fact.parameters or ()}
    for name in {(name.base, len(name.indices)): name for name in names}.values():
        kinds = {kind for base, kind in stated if base == name.base}
        if not kinds & {"bound", "definition", "draw"} and (bound := _customary_bound(name, draft)):
            facts.append(Fact("bound", (name,), for_all(bound, [name], {}), assumed=bound))
        elif not kinds and name.latex not in parameters and (shape := draft.passage.shapes.get((name.base, len(name.indices)))):
            facts.append(shape)
        if name.latex in draft.passage.ranges.values() and any(each.base == name.base and each.indices for each in names):
            if not any(fact.kind == "definition" and fact.subject.latex == name.latex for fact in facts):
                facts.append(Fact("shape", (name,), rf"{name.latex} \in \mathbb{{N}}"))
    return facts + list(_namesakes(facts, draft))


def _released(fact: Fact, draft: Draft) -> Iterator[Fact]:
    """Of a quantity that is held fixed, only its range is known."""
    if not fact.fixed:
        yield fact
    elif is_normalised(fact):
        yield from on_simplex(Call(fact.subject), draft.passage.ranges)
    else:
        yield Fact("described", fact.subjects, "held fixed", assumed=f"{fact.subject.latex} is held fixed")


def _is_multiplier(formula: str) -> bool:
    """The derivative in a multiplier is the constraint itself, which must then not be assumed."""
    return any(variable[0].text in (r"\lambda", r"\nu") for variable in derivative_variables(tokens_of(formula)))


def _customary_bound(name: Name, draft: Draft) -> str:
    if name.called and name.letter == r"\sigma" or any(index not in draft.view.lexicon.indices for index in name.indices):
        return ""
    if name.letter == r"\Sigma" and len(name.indices) < 2:
        return rf"{name.latex} \succ 0"
    is_weight = name.letter == r"\pi" and len(name.indices) == 1
    return f"{name.latex} > 0" if is_weight or (name.letter == r"\sigma" and len(name.indices) < 2 and not name.bold) else ""


def _namesakes(facts: Sequence[Fact], draft: Draft) -> Iterator[Fact]:
    """In m_k = wᵀ**m**_k, the bold letter is another name."""
    for fact in facts:
        if fact.kind == "definition" and not fact.subject.bold:
            for name in draft.view.mentioned(fact):
                if name.bold and name.base == fact.subject.base:
                    yield Fact("shape", (name,), for_all(rf"{name.latex} \text{{ vector}}", [name], {}))


def remember_shapes(found: Attempt, draft: Draft) -> None:
    """What this step shows to be an array is one in the later steps too, where its use may not show it."""
    symbols = {re.sub(r"\\(?:mathbf|boldsymbol)\{(.*?)\}", r"\1", each.name): each for each in found.problem.hypotheses.symbols} if found.problem else {}
    declared = {name.base for fact in found.facts if fact.kind in ("shape", "definition", "draw") for name in fact.subjects}
    formulas = [*found.sides, *(fact.body for fact in found.facts if fact.kind == "definition")]
    for name in (name for formula in formulas for name in draft.view.lexicon.names(formula)):
        symbol = symbols.get(name.base)
        if symbol and symbol.axes and name.base not in declared and len(name.indices) == len(symbol.family):
            shape = "matrix" if len(symbol.axes) == 2 else "vector"
            is_whole = has_derivative(tokens_of(found.sides[0])) and is_number(tokens_of(found.sides[1]))
            if not is_whole and all(index in draft.view.lexicon.indices for index in name.indices):
                statement = for_all(rf"{name.latex} \text{{ {shape}}}", [name], {})
                fact = Fact("shape", (name,), statement, assumed=f"{name.latex} is a {shape}")
                draft.passage.shapes.setdefault((name.base, len(name.indices)), fact)
