"""Cases for a step about distributions or random variables that the document leaves arbitrary."""

import re
from collections.abc import Iterator
from dataclasses import replace

from derive.reader.tokens import has, runs_in
from proofs.documents.argument import constants
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt, attempt
from proofs.documents.cases.hypotheses import facts_for
from proofs.documents.cases.tables import Tabled, as_tables
from proofs.documents.cases.unknowns import as_unknowns
from proofs.documents.context.densities import has_density, is_abstract
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Name, has_chance, has_constant, tokens_of

_ARBITRARY = "the distributions are arbitrary, positive and over finite ranges"


def abstract_attempts(draft: Draft, sides: tuple[str, ...], has_definitions: bool) -> Iterator[Attempt | Doubt]:
    view = draft.view
    is_about_densities = any(has_density(tokens_of(side), view.lexicon) or is_abstract(side, view) for side in sides)
    if view.has_draw(*sides) and not is_about_densities:
        return
    if tabled := as_tables(sides, view):
        is_modelled = has_definitions or view.has_draw(*sides)
        yield tabled_attempt(draft, tabled).doubting(*_beyond_tables(draft, tabled, is_modelled))
    elif any(has_chance(tokens_of(side)) for side in sides):
        yield from _any_random_variables(draft, sides)
    if (unknowns := as_unknowns(sides, view)) and not has_constant(sides[1]):
        doubt = Doubt("it does not follow by algebra alone, and nothing says what the densities are", r"p(x) := …")
        yield tabled_attempt(draft, unknowns).doubting(doubt)


def _beyond_tables(draft: Draft, tabled: Tabled, is_modelled: bool) -> Iterator[Doubt]:
    """What the author may know of the distributions, and the tables do not."""
    names = [name for side in tabled.sides for name in draft.lexicon.names(side)]
    if is_modelled or not tabled.is_faithful:
        yield Doubt("it does not hold for arbitrary distributions, and the model is not read in full")
    elif any(name.indices and name.base in tabled.kept for name in names):
        yield Doubt("nothing says how the densities are related to the other names")
    elif tabled.variables > (1 if draft.passage.has_independence else 2):
        yield Doubt("it does not hold for arbitrary distributions, and may rest on an independence")
    elif has_chance(tokens_of(draft.claim)):
        yield from _beyond_variables(
            draft, [name for name in draft.lexicon.names(draft.claim) if _is_random(name, draft)]
        )


def _beyond_variables(draft: Draft, names: list[Name]) -> Iterator[Doubt]:
    is_supposed = any(name in fact.subjects for fact in draft.provisional for name in names)
    is_said = any(_restricts(fact) for name in names for fact in draft.view.about(name))
    is_known = (draft.passage.has_independence and len(names) > 1) or is_said or is_supposed
    if names and (is_known or draft.unfamiliar_word):
        yield Doubt(
            "it does not hold for arbitrary random variables", rf"{names[0].latex} \sim …", is_weak=not is_known
        )


def tabled_attempt(draft: Draft, tabled: Tabled) -> Attempt | Doubt:
    left, right = tabled.sides
    is_loose = draft.sign.kind == "propto" or has_constant(left) or has_constant(right)
    if is_loose and not tabled.varying:
        return Doubt("it is unclear which variable the constant is free of")
    lexicon = draft.lexicon
    kept = [name.latex for side in tabled.sides for name in lexicon.names(side) if name.base in tabled.kept]
    facts = [*tabled.facts, *(fact for fact in facts_for(draft, *kept) if fact.kind != "draw")]
    relation = ""
    if draft.sign.kind == "propto" and constants.is_logarithm(draft):
        relation, right = "=", rf"{right} + \text{{const}}"
    found = attempt(draft, left, right, facts, relation=relation, varying=tabled.varying if is_loose else ())
    is_exact = not re.search(r"\\int|partial|nabla", draft.claim)
    return replace(found, assuming=(_ARBITRARY,), is_exact=is_exact) if isinstance(found, Attempt) else found


def _any_random_variables(draft: Draft, sides: tuple[str, ...]) -> Iterator[Attempt | Doubt]:
    """Variables of which nothing is known are arbitrary functions of one outcome."""
    view = draft.view
    if any(has(run, ["given"]) for side in sides for run in runs_in(tokens_of(side))):
        return
    names = [name for name in view.depends(*sides).values() if _is_random(name, draft)]
    facts = [fact for fact in facts_for(draft, *sides) if fact.subject.base not in [name.base for name in names]]
    if (
        not names
        or any(name.indices or name.bold or name.called for name in names)
        or any(fact.kind == "draw" for fact in facts)
    ):
        return
    outcome = (Name(r"\varsigma", "", (), False, r"\varsigma"),)
    model = [r"\varpi \in \Delta_{\varkappa}", r"\varsigma \sim \mathrm{Categorical}(\varpi)"]
    for name, letter in zip(names, "abcdefgh", strict=False):
        model += [
            rf"\check{{{letter}}} \in \mathbb{{R}}^{{\varkappa}}",
            rf"{name.latex} := \check{{{letter}}}_{{\varsigma}}",
        ]
    found = attempt(draft, sides[0], sides[1], [*(Fact("bound", outcome, each) for each in model), *facts])
    found = found.doubting(*_beyond_variables(draft, names))
    assumed = f"{', '.join(name.latex for name in names)}: random, with any distribution over a finite range"
    yield replace(found.provided(assumed), is_exact=False) if isinstance(found, Attempt) else found


def _restricts(fact: Fact) -> bool:
    if fact.kind == "described":
        return bool(re.search("⟦|unbiased|zero|unit", fact.latex)) and "of ⟦" not in fact.latex
    return fact.kind in ("constraint", "shape")


def _is_random(name: Name, draft: Draft) -> bool:
    is_said = any(
        "random" in fact.latex or "estimator" in fact.latex
        for fact in draft.view.about(name)
        if fact.kind == "described"
    )
    return is_said or name.stem in ("X", "Y", "Z", r"\epsilon", r"\varepsilon") or name.stem.startswith(r"\hat")
