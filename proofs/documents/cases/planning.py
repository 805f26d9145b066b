"""From a step to the cases that would decide it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.errors import ReadError
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import Cursor, has, runs_in, split
from proofs.documents.argument import constants
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.statements import has_constant, without_constant
from proofs.documents.cases.attempts import Attempt, Doubt, Plan, attempt, facts_for, over_members, remember_shapes
from proofs.documents.cases.consequences import consequence_attempts
from proofs.documents.cases.doubts import borrowed, doubts_about
from proofs.documents.cases.tables import Tabled, as_tables, as_unknowns
from proofs.documents.context.densities import defined_density, densities_in, is_abstract, written_out
from proofs.documents.context.draws import with_named_laws, with_points
from proofs.documents.context.scope import Fact, View
from proofs.documents.context.terms import Name, has_chance, tokens_of, written
from proofs.documents.source.macros import RUNAWAY

_MOST_ATTEMPTS = 3
_DENSITY = re.compile(r"(?<![A-Za-z\\])[pP]\s*(?:\\left)?\(")
_TWO_PI = re.compile(r"(?<![\^_])2\s*\\pi(?![_a-z])")
_ARBITRARY = "the distributions are arbitrary, positive and over finite ranges"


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
    if draft.reason not in ("a solution", "an update rule"):
        is_restated = not draft.earlier and draft.view.lexicon.call(tokens_of(draft.left.string))
        for found in attempts_at(draft, draft.left.string, draft.right.string):
            if isinstance(found, Attempt) and is_restated and found.problem is None:
                found = found.doubting(Doubt("the name may have a new meaning here"))
            yield found.doubting(*doubts_about(draft), *borrowed(draft, found)) if isinstance(found, Attempt) else found
    yield from consequence_attempts(draft)


def attempts_at(draft: Draft, left: str, right: str, instead: Sequence[Fact] = ()) -> Iterator[Attempt | Doubt]:
    """As written where the reader can take it, and else rewritten into what it can."""
    if optima := _objectives(left, right):
        yield from _same_optimum(draft, *optima)
        return
    view, count = draft.view, 0
    left, right = (with_named_laws(with_points(side, view, draft.passage.words), view) for side in (left, right))
    densities = [
        each for side in (left, right) for each in densities_in(tokens_of(written_out(side, view, False)), view.lexicon)
    ]
    has_definitions = any((known := defined_density(each, view)) and not known[0].assumed for each in densities)
    forms = [(left, right), *(tuple(written_out(side, view, each) for side in (left, right)) for each in (True, False))]
    for form in dict.fromkeys(forms):
        for found in _concrete(draft, over_members(form[0]), over_members(form[1]), instead):
            count += isinstance(found, Attempt)
            yield found
        if count and not has_definitions and not any(_DENSITY.search(side) for side in form):
            return
    for form in (
        dict.fromkeys(forms[:0:-1])
        if any(is_abstract(side, view) or has_chance(tokens_of(side)) or _DENSITY.search(side) for side in forms[2])
        else ()
    ):
        for found in _abstract(draft, form, has_definitions):
            count += isinstance(found, Attempt)
            yield found
            if count >= _MOST_ATTEMPTS:
                return
    if not count and not view.forgets and any(fact.problem < view.problem for fact in view.select(left, right)):
        afresh = replace(draft, view=View(view.scope, view.time, view.problem, forgets=True))
        doubt = Doubt("it does not fit what the earlier problems say of its letters")
        for found in attempts_at(afresh, left, right, instead):
            count += isinstance(found, Attempt)
            yield found.doubting(doubt) if isinstance(found, Attempt) else found
    if not count and not instead and not view.forgets:
        yield from _with_later_forms(draft, left, right)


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
    if isinstance(found, Attempt) and varying and not is_sure:
        found = found.doubting(Doubt("it is unclear which variable the constant is free of", f"varying {varying[0]}"))
    yield found


def _abstract(draft: Draft, sides: tuple[str, ...], has_definitions: bool) -> Iterator[Attempt | Doubt]:
    view = draft.view
    has_densities = any(next(densities_in(tokens_of(side), view.lexicon), None) for side in sides)
    if any(fact.kind == "draw" for fact in view.select(*sides)) and not (
        has_densities or any(is_abstract(side, view) for side in sides)
    ):
        return
    if tabled := as_tables(sides, view):
        found = tabled_attempt(draft, tabled)
        if isinstance(found, Attempt) and (
            has_definitions or not tabled.is_faithful or any(fact.kind == "draw" for fact in view.select(*sides))
        ):
            found = found.doubting(
                Doubt("it does not hold for arbitrary distributions, and the model is not read in full")
            )
        elif isinstance(found, Attempt) and any(
            name.indices and name.base in tabled.kept for side in tabled.sides for name in view.lexicon.names(side)
        ):
            found = found.doubting(Doubt("nothing says how the densities are related to the other names"))
        elif (
            isinstance(found, Attempt)
            and tabled.variables > 1
            and (draft.passage.has_independence or tabled.variables > 2)
        ):
            found = found.doubting(
                Doubt("it does not hold for arbitrary distributions, and may rest on an independence")
            )
        yield found
    elif any(has_chance(tokens_of(side)) for side in sides):
        yield from _any_random_variables(draft, sides)
    if (unknowns := as_unknowns(sides, view)) and not has_constant(sides[1]):
        found = tabled_attempt(draft, unknowns)
        doubt = Doubt("it does not follow by algebra alone, and nothing says what the densities are", r"p(x) := …")
        yield found.doubting(doubt) if isinstance(found, Attempt) else found


def tabled_attempt(draft: Draft, tabled: Tabled) -> Attempt | Doubt:
    left, right = tabled.sides
    is_loose = draft.sign.kind == "propto" or has_constant(left) or has_constant(right)
    if is_loose and not tabled.varying:
        return Doubt("it is unclear which variable the constant is free of")
    lexicon = draft.view.lexicon
    kept = [name.latex for side in tabled.sides for name in lexicon.names(side) if name.base in tabled.kept]
    facts = [*tabled.facts, *(fact for fact in facts_for(draft, *kept) if fact.kind != "draw")]
    relation = "=" if draft.sign.kind == "propto" and constants.is_logarithm(draft) else ""
    found = attempt(
        draft,
        left,
        right + r" + \text{const}" * bool(relation),
        facts,
        relation=relation,
        varying=tabled.varying if is_loose else (),
    )
    return (
        replace(
            found,
            assuming=(_ARBITRARY,),
            is_exact=r"\int" not in draft.claim and "partial" not in draft.claim and "nabla" not in draft.claim,
        )
        if isinstance(found, Attempt)
        else found
    )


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
    if isinstance(found, Attempt):
        found = replace(
            found.provided(
                f"{', '.join(name.latex for name in names)}: random, with any distribution over a finite range"
            ),
            is_exact=False,
        )
        said = [
            fact
            for name in names
            for fact in view.about(name)
            if fact.kind in ("constraint", "shape")
            or (re.search("⟦|unbiased", fact.latex) and fact.kind == "described" and "of ⟦" not in fact.latex)
        ]
        supposed = any(name in fact.subjects for fact in draft.provisional for name in names)
        if (draft.passage.has_independence and len(names) > 1) or said or supposed:
            found = found.doubting(
                Doubt("it does not hold for arbitrary random variables", rf"{names[0].latex} \sim …")
            )
    yield found


def _is_random(name: Name, draft: Draft) -> bool:
    is_said = any(
        "random" in fact.latex or "estimator" in fact.latex
        for fact in draft.view.about(name)
        if fact.kind == "described"
    )
    return is_said or name.stem in ("X", "Y", "Z", r"\epsilon", r"\varepsilon") or name.stem.startswith(r"\hat")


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
