"""Readings of a failed step with more, or less, of what the document has said before."""

import re
from collections.abc import Iterator
from dataclasses import replace

from proofs.documents import wording
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.argument.estimates import plain_base
from proofs.documents.cases.attempts import Attempt
from proofs.documents.cases.hypotheses import facts_for
from proofs.documents.cases.planning import attempts_at
from proofs.documents.context.meanings import NOISE, is_normalised, is_observation
from proofs.documents.context.properties import on_simplex
from proofs.documents.context.scope import GIVEN, PREAMBLE
from proofs.documents.context.terms import has_chance, has_constant, has_derivative, tokens_of
from proofs.documents.verdicts.alternatives import Alternative, varied

_NEAR = 4


def with_provisional(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """At a solution, in a special case, or by an equation stated nearby."""
    known = draft.view.depends(*failed.sides).keys() | {name.base for fact in failed.facts for name in fact.subjects}
    is_said = bool(wording.USES_CONDITION.search(draft.words))
    is_gradient = has_derivative(tokens_of(draft.head))
    facts = [fact for fact in draft.provisional if known & {name.base for name in fact.subjects}]
    estimated = {plain_base(name) for name in draft.lexicon.names(draft.claim) if plain_base(name) != name.base}
    distinct = estimated & draft.lexicon.bases(draft.claim)  # a step that has θ beside θ* tells the two apart
    facts = [fact for fact in facts if distinct.isdisjoint(name.base for name in fact.subjects)]
    facts = [fact for fact in facts if is_said or not is_gradient or fact.explains][-4:]
    values = list({fact.subject.base: fact for fact in facts if fact.kind == "definition"}.values())
    for group in [
        *([fact] for fact in facts),
        *([values] if len(values) > 1 else []),
        *([facts] if len(facts) > max(len(values), 1) else []),
    ]:
        instead = [fact for fact in group if fact.kind == "definition"]
        more = [fact for fact in group if fact.kind != "definition"]
        all_facts = facts_for(draft, *failed.sides, *(fact.latex for fact in more), instead=instead) + more
        found = varied(
            draft, failed, all_facts, *(fact.latex.replace(":=", "=") for fact in group), without=failed.facts
        )
        is_stated = any(fact.kind != "definition" and fact.explains for fact in group)
        is_near = any(draft.view.time - fact.time <= _NEAR and fact.explains for fact in group)
        yield Alternative(found, is_needed=is_near or (len(group) == 1 and (is_stated or (is_said and bool(more)))))


def with_lapsed(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    known = draft.view.depends(*failed.sides)
    if facts := [fact for fact in draft.passage.lapsed if fact.subject.base in known]:
        excuse = Doubt(f"it holds if {facts[-1].latex} still does", facts[-1].latex)
        yield Alternative(varied(draft, failed, facts), excuse)


def with_earlier_meanings(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """What was taken for a name's new meaning may have been its value in a special case."""
    if earlier := [fact.replaces for fact in draft.view.select(*draft.sides) if fact.replaces]:
        yield from map(Alternative, attempts_at(draft, *draft.sides, earlier))


def with_new_meanings(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """A letter that another problem defined may mean something else here."""
    inherited = tuple(
        fact
        for fact in failed.facts
        if fact.problem not in (GIVEN, draft.view.problem) and fact.kind in ("definition", "shape")
    )
    shown = {(name.base, len(name.indices)) for name in draft.view.depends(*failed.sides).values()}
    families = tuple(
        fact
        for fact in failed.facts
        if PREAMBLE < fact.problem < draft.view.problem and fact.subject.indices and (fact.subject.base, 0) in shown
    )
    if families:  # the α here need not be the vector of another problem's α_i
        yield Alternative(varied(draft, failed, [], without=families))
    if any(fact.kind == "definition" or failed.problem is None for fact in inherited):
        name = inherited[0].subject.latex
        excuse = Doubt(f"it holds if {name} has a new meaning in this problem", f"fixed {name}")
        is_derivative = has_derivative(tokens_of(failed.case.claim))
        yield Alternative(varied(draft, failed, [], without=inherited), excuse if is_derivative else None)


def with_given_parameters(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """A parameter that has a prior may be given."""
    draws, shown = [fact for fact in failed.facts if fact.kind == "draw"], draft.lexicon.bases(failed.sides[1])
    older = tuple(fact for fact in draws if PREAMBLE < fact.problem < draft.view.problem)
    if len(older) < len(draws) and any(fact.subject.base in shown for fact in older):
        yield Alternative(varied(draft, failed, [], f"{older[0].subject.latex} is given", without=older))
    parents = draft.lexicon.bases(*(fact.body for fact in draws))
    priors = tuple(fact for fact in draws if fact.subject.base in parents)
    if priors and has_chance(tokens_of(failed.case.claim)) and not wording.MARGINAL.search(draft.words):
        is_given = any(fact.subject.base in shown or fact.problem < draft.view.problem for fact in priors)
        assumed = f"{priors[0].subject.latex} is given"
        excuse = None if is_given or wording.CONDITIONAL.search(draft.words) else Doubt(f"it holds if {assumed}")
        yield Alternative(varied(draft, failed, [], assumed, without=priors), excuse)


def with_fixed_shares(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    definitions = [fact for fact in failed.facts if fact.kind == "definition"]
    shares = tuple(fact for fact in definitions if len(fact.subject.indices) > 1 and is_normalised(fact))
    is_varied = has_derivative(tokens_of(failed.case.claim)) or has_constant(failed.sides[1])
    if shares and is_varied and "exp" not in shares[0].body:
        name = shares[0].subject.latex
        weights = [each for fact in shares for each in on_simplex(fact.subject, draft.passage.ranges)]
        excuse = Doubt(f"it holds if {name} is held fixed", f"fixed {name}")
        yield Alternative(varied(draft, failed, weights, without=shares), excuse)


def with_definitions(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """A quantity held fixed still has its value, and a defined name may be used in the form last given."""
    selected = draft.view.select(*failed.sides)
    fixed = [replace(fact, fixed=False) for fact in selected if fact.fixed]
    if fixed and not has_derivative(tokens_of(failed.case.claim)):
        yield from map(Alternative, attempts_at(draft, *failed.sides, fixed))
    models = [fact for fact in selected if is_observation(fact, draft.view)]
    if has_derivative(tokens_of(draft.head)) and re.search(r"\\(?:log|ln)\s*[pq]", draft.head):
        # a score is taken at a fixed point, however that point was drawn
        models += [
            fact
            for fact in selected
            if fact.kind == "definition" and any(name.stem in NOISE for name in draft.view.mentioned(fact))
        ]
    if models and models[0] in failed.facts:
        yield Alternative(varied(draft, failed, [], without=tuple(models)))
    elif models:
        yield Alternative(varied(draft, failed, models))
    used = {fact.subject.base for fact in draft.view.select(draft.claim) if fact.kind == "definition"}
    for form in [form for form in draft.forms if form.fact.subject.base in used and form.chain != draft.chain][-2:]:
        if form.fact.bundled and failed.sides != draft.sides:
            yield Alternative(Doubt(f"it may use a later form of {form.fact.subject.latex}"), is_needed=True)
        for found in attempts_at(draft, *draft.sides, [form.fact]):
            yield Alternative(found, chain=form.chain)
