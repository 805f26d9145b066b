"""What else the author may mean by a step that fails as first read."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from derive.reader.tokens import split
from derive.tree import nodes as t
from proofs.documents.argument import constants
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.statements import NOISE, has_constant, is_normalised, is_observation
from proofs.documents.cases.attempts import Attempt, Doubt, attempt, facts_for, plain_name
from proofs.documents.cases.planning import attempts_at, tabled_attempt
from proofs.documents.cases.tables import as_tables
from proofs.documents.context import wording
from proofs.documents.context.densities import is_abstract, written_out
from proofs.documents.context.properties import on_simplex
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import PREAMBLE, Fact
from proofs.documents.context.terms import Call, Name, has_chance, has_derivative, tokens_of, written

_NEEDS_SIGNS = re.compile(
    r"log|ln|sqrt|\\int|\\lim|\\infty|[<>|]|\\[lg]eq?\b|vert|Vert|\^\{?[^2T\\{]|\^\{?\\(?!top)|max|min|succ"
)
_ANY = re.compile(
    r"(?i)(?:[\W\d]|(?:is|are|be|an?|any|the|arbitrary|general|square|real|invertible|fixed|by)\b)*matri\w+\W*"
)
_LOG_RATIO = re.compile(r"\s*\\(?:log|ln)\s*(?:\\left)?[(\[]?\s*\\[dt]?frac")
_NEAR = 4


class Alternative(NamedTuple):
    attempt: Attempt | Doubt
    excuse: Doubt | None = None
    """If set, the document does not say enough for this reading to pass the step: it only makes it `unknown`."""
    is_needed: bool = False
    """The step is wrong only if this is wrong too."""
    chain: int | None = None
    """The earlier chain whose result it uses."""


def alternatives(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    if draft.premises and failed.sides != (draft.left.string, draft.right.string):
        yield from with_signs(draft, failed)
        return
    for source in _SOURCES:
        yield from source(draft, failed)


def _varied(
    draft: Draft, failed: Attempt, more: list[Fact], *assuming: str, without: tuple[Fact, ...] = ()
) -> Attempt | Doubt:
    relation = failed.case.claim[len(failed.sides[0]) : -len(failed.sides[1])].strip()
    facts = [fact for fact in failed.facts if fact not in without] + more
    found = attempt(draft, *failed.sides, facts, relation=relation, varying=failed.case.varying)
    return (
        replace(found, assuming=(*failed.assuming, *assuming), is_exact=failed.is_exact)
        if isinstance(found, Attempt)
        else found
    )


def _undeclared(draft: Draft, failed: Attempt, *kinds: str) -> Iterator[tuple[Name, int]]:
    """The names of which the document states nothing of these kinds, each with its rank."""
    if failed.problem is None:
        return
    symbols = {plain_name(each): each for each in failed.problem.hypotheses.symbols}
    stated = {
        name.base
        for fact in failed.facts
        if fact.kind in kinds and not (fact.assumed and fact.kind == "shape")
        for name in fact.subjects
    }
    for name in draft.view.depends(*failed.sides).values():
        symbol = symbols.get(name.base)
        is_plain = all(index in draft.view.lexicon.indices for index in name.indices)
        is_size = symbol and t.Belongs(symbol, "integers") in failed.problem.hypotheses.facts
        if (
            symbol
            and is_plain
            and not is_size
            and name.base not in stated
            and name.latex not in draft.passage.ranges.values()
        ):
            yield name, len(symbol.axes) + len(symbol.family) - len(name.indices)


def _about(name: Name, statement: str) -> Fact:
    return Fact("bound", (name,), for_all(statement, [name], {}))


def with_signs(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    names = [name for name, rank in _undeclared(draft, failed, "shape", "bound", "draw") if rank == 0]
    if names and _NEEDS_SIGNS.search(" ".join([failed.case.claim, *(fact.body for fact in failed.facts)])):
        chances = [name for name in names if re.search(rf"1\s*-\s*{re.escape(name.stem)}", failed.case.claim)]
        bounds = [f"0 < {name.latex} < 1" if name in chances else f"{name.latex} > 0" for name in names]
        yield Alternative(_varied(draft, failed, list(map(_about, names, bounds)), *bounds))


def _with_structure(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    for name, rank in list(_undeclared(draft, failed, "shape", "draw", "constraint"))[:6]:
        facts = draft.view.about(name)
        is_transposed = re.search(re.escape(name.stem) + r"\}*\^\{?-?\s*(?:T|\\top)", failed.case.claim)
        if (
            rank == 2
            and not is_transposed
            and not any(
                fact.kind == "bound" or (fact.kind == "described" and _ANY.fullmatch(fact.latex)) for fact in facts
            )
        ):
            statement = rf"{name.latex} \succ 0"
            yield Alternative(
                _varied(draft, failed, [_about(name, statement)]),
                Doubt(f"it holds if {name.latex} is symmetric and positive definite", statement),
            )
        if rank == 2 and name.stem in ("U", "V", "Q") and draft.passage.structure:
            statement = rf"{name.latex}^\top {name.latex} = I"
            yield Alternative(_varied(draft, failed, [_about(name, statement)], statement))
        if rank == 0 and name.indices and name.letter not in ("x", r"\mu", r"\sigma") and not _has_total(name, failed):
            weights = list(on_simplex(Call(name), draft.passage.ranges))
            excuse = (
                None if name.letter == r"\pi" else Doubt(f"it holds if the {name.latex} sum to 1", weights[-1].latex)
            )
            yield Alternative(_varied(draft, failed, weights, weights[-1].latex), excuse)
        if (
            rank == 0
            and name.letter in ("t", "y", "z", "x", "d", r"\delta", "I")
            and not any(fact.kind == "bound" for fact in facts)
        ):
            for values in ("0, 1", "-1, 1")[: 1 + (name.letter in "ty")]:
                statement = rf"{name.latex} \in \{{{values}\}}"
                is_said = draft.passage.has_signed_labels and values == "-1, 1"
                excuse = None if is_said else Doubt(f"it holds if {statement}", statement)
                yield Alternative(_varied(draft, failed, [_about(name, statement)], statement), excuse)


def _has_total(name: Name, failed: Attempt) -> bool:
    """Nobody gives a name to a sum that is 1."""
    sums = [tokens_of(fact.body) for fact in failed.facts if fact.kind == "definition" and not fact.subject.indices]
    total = re.compile(rf"\\sum(?:[_^](?:\{{[^{{}}]*\}}|\w))* ?{re.escape(name.stem)}_(?:\{{\w\}}|\w)")
    return any(total.fullmatch(written(tokens)) for tokens in sums)


def _with_even_prior(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The words may call a Beta(a, b) prior uniform or symmetric."""
    even = wording.EVEN_PRIOR.search(draft.words)
    for tokens in (tokens_of(fact.body) for fact in failed.facts if fact.kind == "draw"):
        parameters = split(tokens[1].inside, ",") if len(tokens) == 2 and tokens[0].word == "beta" else []
        if even and len(parameters) == 2 and (last := draft.view.lexicon.plain(parameters[1])):
            values = [written(parameters[0])] + ["1"] * ("symmetric" not in even[0])
            statements = [f"{last.latex} = {value}" for value in values]
            more = [_about(last.name, each) for each in statements]
            yield Alternative(_varied(draft, failed, more, *statements), is_needed=True)


def _with_equal_classes(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The words may say that two classes are equally likely, without naming their priors."""
    priors = [name for name in draft.view.depends(*failed.sides).values() if name.stem == r"\pi" and not name.indices]
    if 0 < len(priors) <= 2 and wording.EQUAL_CLASSES.search(draft.passage.words):
        statement = f"{priors[0].latex} = {priors[1].latex if priors[1:] else '1/2'}"
        excuse = None if wording.EQUAL_CLASSES.search(draft.words) else Doubt(f"it holds if {statement}", statement)
        yield Alternative(_varied(draft, failed, [_about(priors[0], statement)], statement), excuse)


def _with_centred_data(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The words may centre the data without naming them."""
    data = [
        name
        for name in draft.view.depends(*failed.sides).values()
        if name.stem in ("x", "y") and len(name.indices) == 1
    ]
    if data and wording.CENTRES.search(draft.passage.words):
        sums = [rf"\sum_{{{name.indices[0]}}} {name.latex} = 0" for name in data]
        facts = [Fact("constraint", (name,), each) for name, each in zip(data, sums, strict=True)]
        yield Alternative(_varied(draft, failed, facts), Doubt("it holds if the data are centred", sums[0]))


def _with_dimension(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The D of (2π)^{D/2}."""
    sizes = draft.view.depends(failed.sides[1]).keys() - draft.view.depends(failed.sides[0]).keys()
    vectors = [name for name, rank in _undeclared(draft, failed, "shape") if rank == 1]
    for size in sorted(sizes & set("dDpMmnNkK"))[:2]:
        for name in vectors[:2]:
            statement = rf"{name.latex} \in \mathbb{{R}}^{size}"
            guessed = tuple(fact for fact in failed.facts if fact.kind == "shape" and fact.subject.base == name.base)
            yield Alternative(_varied(draft, failed, [_about(name, statement)], statement, without=guessed))


def _rounded(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    if draft.sign.kind == "=" and re.fullmatch(r"-?\s*\d*\.\d+\s*(?:\\%|\\times\s*10\^.*)?", failed.sides[1]):
        found = attempt(draft, *failed.sides, failed.facts, relation=r"\approx")
        yield Alternative(found.provided("the decimal is rounded") if isinstance(found, Attempt) else found)
    if draft.sign.kind == "=" and re.search(r"\d\.\d\d", failed.sides[0]):
        yield Alternative(Doubt("its left side has decimals that may be rounded"), is_needed=True)


def _without_constants(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    left, right = failed.sides
    if draft.sign.kind != "=" or has_constant(left) or has_constant(right):
        return
    varying, is_sure = constants.varying_in(draft)
    is_said = bool(wording.DROPS_CONSTANTS.search(draft.words))
    if draft.after_proportional or (is_said and not constants.is_logarithm(draft)):
        excuse = None if is_said else Doubt("the sides differ by a constant factor, and the sign is =")
        yield Alternative(attempt(draft, left, right, failed.facts, relation=r"\propto", varying=varying), excuse)
    if varying and (
        is_said or (constants.is_objective(draft) and constants.has_only_varying_terms(right, varying, draft))
    ):
        found = attempt(draft, left, rf"{right} + \text{{const}}", failed.facts, varying=varying)
        dropped = f"a constant, free of {', '.join(varying)}, is dropped"
        is_odds = not (is_said or is_sure) and _LOG_RATIO.match(draft.head)
        excuse = Doubt(f"it holds if {dropped}", f"varying {varying[0]}") if is_odds else None
        yield Alternative(found.provided(dropped) if isinstance(found, Attempt) else found, excuse, is_needed=is_sure)
    if is_said and not is_sure:
        yield Alternative(Doubt("it is unclear which terms are dropped", "varying w"), is_needed=True)


def _with_provisional(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """At a solution, in a special case, or by an equation stated nearby."""
    known = draft.view.depends(*failed.sides).keys() | {name.base for fact in failed.facts for name in fact.subjects}
    is_said = bool(wording.USES_CONDITION.search(draft.words))
    is_gradient = has_derivative(tokens_of(draft.head))
    facts = [fact for fact in draft.provisional if known & {name.base for name in fact.subjects}]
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
        found = _varied(
            draft, failed, all_facts, *(fact.latex.replace(":=", "=") for fact in group), without=failed.facts
        )
        is_stated = any(fact.kind != "definition" and fact.explains for fact in group)
        is_near = any(draft.view.time - fact.time <= _NEAR and fact.explains for fact in group)
        yield Alternative(found, is_needed=is_near or (len(group) == 1 and (is_stated or (is_said and bool(more)))))


def _with_lapsed(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    known = draft.view.depends(*failed.sides)
    if facts := [fact for fact in draft.passage.lapsed if fact.subject.base in known]:
        excuse = Doubt(f"it holds if {facts[-1].latex} still does", facts[-1].latex)
        yield Alternative(_varied(draft, failed, facts), excuse)


def _with_less(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """A letter may have a new meaning, and a parameter with a prior may be given."""
    tokens = tokens_of(failed.case.claim)
    inherited = tuple(
        fact
        for fact in failed.facts
        if fact.problem and fact.problem != draft.view.problem and fact.kind in ("definition", "shape")
    )
    if any(fact.kind == "definition" or failed.problem is None for fact in inherited):
        excuse = Doubt(
            f"it holds if {inherited[0].subject.latex} has a new meaning in this problem",
            f"fixed {inherited[0].subject.latex}",
        )
        yield Alternative(_varied(draft, failed, [], without=inherited), excuse if has_derivative(tokens) else None)
    draws = [fact for fact in failed.facts if fact.kind == "draw"]
    older = tuple(fact for fact in draws if PREAMBLE < fact.problem < draft.view.problem)
    shown = {name.base for name in draft.view.lexicon.names(failed.sides[1])}
    if len(older) < len(draws) and any(fact.subject.base in shown for fact in older):
        yield Alternative(_varied(draft, failed, [], f"{older[0].subject.latex} is given", without=older))
    parents = {name.base for fact in draws for name in draft.view.lexicon.names(fact.body)}
    if has_chance(tokens) and (priors := tuple(fact for fact in draws if fact.subject.base in parents)):
        is_given = any(fact.subject.base in shown or fact.problem < draft.view.problem for fact in priors)
        is_given = is_given or bool(wording.CONDITIONAL.search(draft.words))
        if not wording.MARGINAL.search(draft.words):
            assumed = f"{priors[0].subject.latex} is given"
            yield Alternative(
                _varied(draft, failed, [], assumed, without=priors),
                None if is_given else Doubt(f"it holds if {assumed}"),
            )
    shares = tuple(
        fact
        for fact in failed.facts
        if fact.kind == "definition" and len(fact.subject.indices) > 1 and is_normalised(fact)
    )
    if shares and (has_derivative(tokens) or has_constant(failed.sides[1])) and "exp" not in shares[0].body:
        name = shares[0].subject.latex
        weights = [each for fact in shares for each in on_simplex(Call(fact.subject), draft.passage.ranges)]
        yield Alternative(
            _varied(draft, failed, weights, without=shares), Doubt(f"it holds if {name} is held fixed", f"fixed {name}")
        )


def _with_definitions(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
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
        yield Alternative(_varied(draft, failed, [], without=tuple(models)))
    elif models:
        yield Alternative(_varied(draft, failed, models))
    used = {fact.subject.base for fact in draft.view.select(draft.claim) if fact.kind == "definition"}
    for form in [form for form in draft.forms if form.fact.subject.base in used and form.chain != draft.chain][-2:]:
        if form.fact.bundled and failed.sides != (draft.left.string, draft.right.string):
            yield Alternative(Doubt(f"it may use a later form of {form.fact.subject.latex}"), is_needed=True)
        for found in attempts_at(draft, draft.left.string, draft.right.string, [form.fact]):
            yield Alternative(found, chain=form.chain)


def _with_independence(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """Inputs and data that stand only right of the bars are often left out of a density."""
    sides = tuple(written_out(side.string, draft.view, False) for side in (draft.left, draft.right))
    if any(is_abstract(side, draft.view) for side in sides) and (
        tabled := as_tables(sides, draft.view, conditions_matter=False)
    ):
        found, assumed = tabled_attempt(draft, tabled), "a density does not depend on the conditions that it leaves out"
        has_parameter = re.search(r"\\int|\\theta|\\beta|\\mu|(?<![a-z\\])w", draft.claim) and tabled.variables > 1
        yield Alternative(
            found.provided(assumed) if isinstance(found, Attempt) else found,
            None if has_parameter else Doubt(f"it holds only if {assumed}"),
        )


_SOURCES = (
    with_signs, _rounded, _without_constants, _with_dimension, _with_provisional, _with_definitions, _with_less,
    _with_lapsed, _with_independence, _with_structure, _with_even_prior, _with_equal_classes, _with_centred_data,
)  # fmt: skip
