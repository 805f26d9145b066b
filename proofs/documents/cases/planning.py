"""From a step to the cases that would decide it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.errors import ReadError
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import Cursor, letters_in, split
from proofs.documents.argument import constants
from proofs.documents.argument.drafts import SOLUTION, UPDATE, Doubt, Draft
from proofs.documents.cases.arbitrary import abstract_attempts
from proofs.documents.cases.attempts import Attempt, Plan, attempt
from proofs.documents.cases.consequences import consequence_attempts
from proofs.documents.cases.hypotheses import facts_for, over_members, remember_shapes
from proofs.documents.cases.named_laws import with_named_laws, with_points
from proofs.documents.context.densities import densities_in, is_abstract
from proofs.documents.context.expansion import defined_density, written_out
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import (
    has_chance,
    has_constant,
    integration_variables,
    tokens_of,
    without_constant,
    written,
)
from proofs.documents.context.view import View
from proofs.documents.source.macros import RUNAWAY

_MOST_ATTEMPTS = 3
_DENSITY = re.compile(r"(?<![A-Za-z\\])[pP]\s*(?:\\left)?\(")
_BARE_LIMITS = re.compile(r"(\]|\\(?:right|[bB]igg?r?)\s*\|)\s*_\s*(\w|\{[^{}=]*\})\s*\^")
_TWO_PI = re.compile(r"(?<![\^_])2\s*\\pi(?![_a-z])")


def plan(draft: Draft) -> Plan:
    if draft.role != "claim" and not draft.tentative:
        return Plan(draft, obstacle=Doubt(draft.reason))
    if RUNAWAY in draft.claim:
        return Plan(draft, obstacle=Doubt("a macro in it calls itself, or writes more than the limit"))
    try:
        for side in (draft.left, draft.right):
            tokenise(side.string)
    except ReadError as error:
        return Plan(draft, obstacle=Doubt(str(error)))
    obstacle = None
    for found in all_attempts(draft):
        if isinstance(found, Attempt):
            if draft.role == "claim":
                remember_shapes(found, draft)
            return Plan(draft, found)
        obstacle = obstacle or found
    return Plan(draft, obstacle=obstacle)


def all_attempts(draft: Draft) -> Iterator[Attempt | Doubt]:
    """Each says the same, so the step holds if one of them does."""
    if draft.reason not in (SOLUTION, UPDATE):
        yield from attempts_at(draft, *draft.sides)
    for found in consequence_attempts(draft):
        yield replace(found, is_consequence=True) if isinstance(found, Attempt) else found


def attempts_at(draft: Draft, left: str, right: str, instead: Sequence[Fact] = ()) -> Iterator[Attempt | Doubt]:
    """With all that is known; failing that, without the earlier problems; failing that, with later forms."""
    if optima := _objectives(left, right):
        yield from _same_optimum(draft, *optima)
        return
    view, is_read = draft.view, False
    left, right = (with_named_laws(with_points(side, view, draft.passage.words), view) for side in (left, right))
    left, right = (_with_variable_in_limits(side, draft) for side in (left, right))
    for found in _in_each_form(draft, (left, right), instead):
        is_read |= isinstance(found, Attempt)
        yield found
    if is_read or view.forgets:
        return
    if any(fact.problem < view.problem for fact in view.select(left, right)):
        afresh = replace(draft, view=View(view.scope, view.time, view.problem, forgets=True))
        for found in attempts_at(afresh, left, right, instead):
            is_read |= isinstance(found, Attempt)
            yield found.doubting(Doubt("it does not fit what the earlier problems say of its letters"))
    if not is_read and not instead:
        yield from _with_later_forms(draft, left, right)


def first_attempt(draft: Draft, left: str, right: str) -> Attempt | None:
    return next((each for each in attempts_at(draft, left, right) if isinstance(each, Attempt)), None)


def _in_each_form(draft: Draft, sides: tuple[str, ...], instead: Sequence[Fact]) -> Iterator[Attempt | Doubt]:
    """As written where the reader can take it, and else rewritten into what it can."""
    view, count = draft.view, 0
    full, with_densities = (tuple(written_out(side, view, each) for side in sides) for each in (True, False))
    densities = [each for side in with_densities for each in densities_in(tokens_of(side), view.lexicon)]
    has_definitions = any((known := defined_density(each, view)) and not known[0].assumed for each in densities)
    for left, right in dict.fromkeys([sides, full, with_densities]):
        for found in _concrete(draft, over_members(left), over_members(right), instead):
            count += isinstance(found, Attempt)
            yield found
        if count and not has_definitions and not _DENSITY.search(f"{left} {right}"):
            return
    if not any(
        is_abstract(side, view) or has_chance(tokens_of(side)) or _DENSITY.search(side) for side in with_densities
    ):
        return
    for form in dict.fromkeys([with_densities, full]):
        for found in abstract_attempts(draft, form, has_definitions):
            count += isinstance(found, Attempt)
            yield found
            if count >= _MOST_ATTEMPTS:
                return


def _with_variable_in_limits(side: str, draft: Draft) -> str:
    """The variable of [F]_a^b is that of the integral before it in the chain."""
    if not _BARE_LIMITS.search(side):
        return side
    variables = {
        each for earlier in (*draft.earlier, *draft.sides) for each in integration_variables(tokens_of(earlier))
    }
    variables &= letters_in(tokens_of(side))
    if len(variables) != 1:
        return side
    (variable,) = variables
    return _BARE_LIMITS.sub(lambda match: f"{match[1]}_{{{variable} = {match[2].strip('{}')}}}^", side)


def _concrete(draft: Draft, left: str, right: str, instead: Sequence[Fact]) -> Iterator[Attempt | Doubt]:
    facts = facts_for(draft, left, right, instead=instead)
    if any(fact.subject.latex == r"\pi" and fact.kind == "bound" for fact in facts):  # a probability π beside 2π
        left, right = (_TWO_PI.sub(r"2 \\uppi ", side) for side in (left, right))
        facts = [replace(fact, latex=_TWO_PI.sub(r"2 \\uppi ", fact.latex)) for fact in facts]
    if draft.sign.kind != "propto" and not (has_constant(left) or has_constant(right)):
        yield attempt(draft, left, right, facts)
        return
    if has_constant(left) and has_constant(right) and not any(fact.subject.latex == "C" for fact in facts):
        left, right = without_constant(left), without_constant(right) + r" + \text{const}"  # C may change
    varying, is_sure = constants.varying_in(draft)
    found = attempt(draft, left, right, facts, varying=varying)
    if draft.sign.kind == "propto" and constants.is_logarithm(draft):
        yield attempt(draft, left, rf"{right} + \text{{const}}", facts, relation="=", varying=varying)
    if varying and not is_sure:
        found = found.doubting(Doubt("it is unclear which variable the constant is free of", f"varying {varying[0]}"))
    yield found


def _with_later_forms(draft: Draft, left: str, right: str) -> Iterator[Attempt | Doubt]:
    """Where the first form of a defined name cannot be read, its last may be."""
    used = {fact.subject.base for fact in draft.view.select(left, right) if fact.kind == "definition"}
    forms = {form.fact.subject.base: form.fact for form in draft.forms if form.fact.subject.base in used}
    if forms:
        yield from (each for each in attempts_at(draft, left, right, list(forms.values())) if isinstance(each, Attempt))


def _objectives(left: str, right: str) -> tuple[str, str, bool, tuple[str, ...]] | None:
    """Of arg max f = arg max g: f, g, whether the senses agree, and the variables."""
    parts = []
    for side in (left, right):
        cursor = Cursor(tokens_of(side))
        if cursor.peek().word not in ("argmax", "argmin") or cursor.peek(1).sign != "_" or len(cursor.tokens) < 4:
            return None
        parts.append((cursor.next().word, cursor.script("_"), written(cursor.rest)))
    (sense, variables, first), (other_sense, others, second) = parts
    is_same = written(variables) == written(others)
    return (first, second, sense == other_sense, tuple(map(written, split(variables, ",")))) if is_same else None


def _same_optimum(
    draft: Draft, first: str, second: str, agree: bool, varying: tuple[str, ...]
) -> Iterator[Attempt | Doubt]:
    """Enough, though not needed: the objectives differ by a constant, perhaps after a logarithm is taken."""
    sign, doubt = "" if agree else "-", Doubt("the objectives differ by more than a constant or a logarithm")
    second = without_constant(second)
    inner = replace(draft, passage=replace(draft.passage, varying=varying))
    for left in (first, rf"\log \left( {first} \right)"):
        right = rf"{sign}\left( {second} \right)"
        found = [*attempts_at(inner, left, right), *attempts_at(inner, left, rf"{right} + \text{{const}}")]
        yield from (
            replace(each.doubting(doubt), is_exact=False) if isinstance(each, Attempt) else each for each in found
        )
