"""Readings of a failed step with a hypothesis that the document leaves unstated, or states in loose words."""

import re
from collections.abc import Iterator

from derive.reader.tokens import split
from derive.tree import nodes as t
from proofs.documents import wording
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.arbitrary import tabled_attempt
from proofs.documents.cases.attempts import Attempt
from proofs.documents.cases.gaps import plain_name
from proofs.documents.cases.tables import as_tables
from proofs.documents.context.densities import is_abstract
from proofs.documents.context.expansion import written_out
from proofs.documents.context.properties import on_simplex
from proofs.documents.context.scope import Fact, bounded
from proofs.documents.context.terms import Name, tokens_of, written
from proofs.documents.verdicts.alternatives import Alternative, varied

_LABELS = ("t", "y", "z", "x", "d", r"\delta", "I")
_NEEDS_SIGNS = re.compile(
    r"log|ln|sqrt|\\int|\\lim|\\infty|[<>|]|\\[lg]eq?\b|vert|Vert|\^\{?[^2T\\{]|\^\{?\\(?!top)|max|min|succ"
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
        is_plain = all(index in draft.lexicon.indices for index in name.indices)
        is_size = symbol and t.Belongs(symbol, "integers") in failed.problem.hypotheses.facts
        if symbol and is_plain and not is_size and name.base not in stated and name.latex not in draft.passage.sizes:
            yield name, len(symbol.axes) + len(symbol.family) - len(name.indices)


def with_signs(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    names = [name for name, rank in _undeclared(draft, failed, "shape", "bound", "draw") if rank == 0]
    stated = {name.base for fact in failed.facts for name in fact.subjects}
    sizes = [name for name in draft.lexicon.names(failed.case.claim) if name.latex in draft.passage.sizes - stated]
    names += sizes if failed.problem and not re.search(r"\\sum|\\prod", failed.case.claim) else []
    if names and _NEEDS_SIGNS.search(" ".join([failed.case.claim, *(fact.body for fact in failed.facts)])):
        chances = [name for name in names if re.search(rf"1\s*-\s*{re.escape(name.stem)}", failed.case.claim)]
        bounds = [f"0 < {name.latex} < 1" if name in chances else f"{name.latex} > 0" for name in names]
        yield Alternative(varied(draft, failed, list(map(bounded, names, bounds)), *bounds))


def with_structure(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    undeclared = list(_undeclared(draft, failed, "shape", "draw", "constraint"))[:6]
    weights = [name for name, rank in undeclared if rank == 0 and _may_be_weights(name, failed)]
    for group in [[name] for name in weights] + [weights] * (len(weights) == 2):
        yield _as_weights(group, draft, failed)
    for name, rank in undeclared:
        if rank == 2:
            yield from _as_special_matrix(name, draft, failed)
        elif rank == 0:
            yield from _as_symmetric_entries(name, draft, failed)
            yield from _as_label(name, draft, failed)


def _as_special_matrix(name: Name, draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    is_transposed = re.search(re.escape(name.stem) + r"\}*\^\{?-?\s*(?:T|\\top)", failed.case.claim)
    is_settled = any(
        fact.kind == "bound" or (fact.kind == "described" and wording.ANY_MATRIX.fullmatch(fact.latex))
        for fact in draft.view.about(name)
    )
    if not is_transposed and not is_settled:
        statement = rf"{name.latex} \succ 0"
        excuse = Doubt(f"it holds if {name.latex} is symmetric and positive definite", statement)
        yield Alternative(varied(draft, failed, [bounded(name, statement)]), excuse)
    if name.stem in ("U", "V", "Q") and draft.passage.structure:
        statement = rf"{name.latex}^\top {name.latex} = I"
        yield Alternative(varied(draft, failed, [bounded(name, statement)], statement))


def _as_symmetric_entries(name: Name, draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    if len(name.indices) == 2 and not name.label and len({draft.ranges.get(index) for index in name.indices}) == 1:
        statement = rf"{name.stem} = {name.stem}^\top"
        yield Alternative(
            varied(draft, failed, [Fact("constraint", (name,), statement)]),
            Doubt(f"it holds if {statement}", statement),
        )


def _may_be_weights(name: Name, failed: Attempt) -> bool:
    return bool(name.indices) and name.letter not in ("x", r"\mu", r"\sigma") and not _has_total(name, failed)


def _as_weights(names: list[Name], draft: Draft, failed: Attempt) -> Alternative:
    facts = [fact for name in names for fact in on_simplex(name, draft.passage.ranges)]
    listed = " and the ".join(name.latex for name in names)
    excuse = (
        None
        if all(name.letter == r"\pi" for name in names)
        else Doubt(f"it holds if the {listed} sum to 1", facts[-1].latex)
    )
    return Alternative(varied(draft, failed, facts, facts[-1].latex), excuse)


def _as_label(name: Name, draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    if name.letter not in _LABELS or any(fact.kind == "bound" for fact in draft.view.about(name)):
        return
    for values in ("0, 1", "-1, 1")[: 1 + (name.letter in "ty")]:
        statement = rf"{name.latex} \in \{{{values}\}}"
        is_said = draft.passage.has_signed_labels and values == "-1, 1"
        excuse = None if is_said else Doubt(f"it holds if {statement}", statement)
        yield Alternative(varied(draft, failed, [bounded(name, statement)], statement), excuse)


def _has_total(name: Name, failed: Attempt) -> bool:
    """Nobody gives a name to a sum that is 1."""
    sums = [tokens_of(fact.body) for fact in failed.facts if fact.kind == "definition" and not fact.subject.indices]
    total = re.compile(rf"\\sum(?:[_^](?:\{{[^{{}}]*\}}|\w))* ?{re.escape(name.stem)}_(?:\{{\w\}}|\w)")
    return any(total.fullmatch(written(tokens)) for tokens in sums)


def with_even_prior(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The words may call a prior uniform or symmetric, which is read for a Beta(a, b)."""
    if not (even := wording.EVEN_PRIOR.search(draft.words)):
        return
    laws = [tokens_of(fact.body) for fact in failed.facts if fact.kind == "draw"]
    betas = [split(law[1].inside, ",") for law in laws if len(law) == 2 and law[0].word == "beta"]
    if betas and len(betas[0]) == 2 and (last := draft.lexicon.plain(betas[0][1])):
        values = [written(betas[0][0])] + ["1"] * ("symmetric" not in even[0])
        statements = [f"{last.latex} = {value}" for value in values]
        more = [bounded(last.name, each) for each in statements]
        yield Alternative(varied(draft, failed, more, *statements), is_needed=True)
    else:
        yield Alternative(_unread(even), is_needed=True)


def _unread(words: re.Match[str]) -> Doubt:
    return Doubt(f"what the text supposes (“{words[0]}”) was not read", is_weak=True)


def with_equal_classes(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The words may say that two classes are equally likely, without naming their priors."""
    priors = [name for name in draft.view.depends(*failed.sides).values() if name.stem == r"\pi" and not name.indices]
    if 0 < len(priors) <= 2 and wording.EQUAL_CLASSES.search(draft.passage.words):
        statement = f"{priors[0].latex} = {priors[1].latex if priors[1:] else '1/2'}"
        excuse = None if wording.EQUAL_CLASSES.search(draft.words) else Doubt(f"it holds if {statement}", statement)
        yield Alternative(varied(draft, failed, [bounded(priors[0], statement)], statement), excuse)
    elif said := wording.EQUAL_CLASSES.search(draft.words):
        yield Alternative(_unread(said), is_needed=True)


def with_centred_data(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The words may centre the data without naming them."""
    data = [
        name
        for name in draft.view.depends(*failed.sides).values()
        if name.stem in ("x", "y") and len(name.indices) == 1
    ]
    if data and wording.CENTRES.search(draft.passage.words):
        sums = [rf"\sum_{{{name.indices[0]}}} {name.latex} = 0" for name in data]
        facts = [Fact("constraint", (name,), each) for name, each in zip(data, sums, strict=True)]
        yield Alternative(varied(draft, failed, facts), Doubt("it holds if the data are centred", sums[0]))


def with_dimension(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """The D of (2π)^{D/2}."""
    sizes = draft.view.depends(failed.sides[1]).keys() - draft.view.depends(failed.sides[0]).keys()
    vectors = [name for name, rank in _undeclared(draft, failed, "shape") if rank == 1]
    for size in sorted(sizes & set("dDpMmnNkK"))[:2]:
        for name in vectors[:2]:
            statement = rf"{name.latex} \in \mathbb{{R}}^{size}"
            guessed = tuple(fact for fact in failed.facts if fact.kind == "shape" and fact.subject.base == name.base)
            yield Alternative(varied(draft, failed, [bounded(name, statement)], statement, without=guessed))


def with_independence(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    """Inputs and data that stand only right of the bars are often left out of a density."""
    sides = tuple(written_out(side.string, draft.view, False) for side in (draft.left, draft.right))
    if any(is_abstract(side, draft.view) for side in sides) and (
        tabled := as_tables(sides, draft.view, conditions_matter=False)
    ):
        found, assumed = tabled_attempt(draft, tabled), "a density does not depend on the conditions that it leaves out"
        has_parameter = re.search(r"\\int|\\theta|\\beta|\\mu|(?<![a-z\\])w", draft.claim) and tabled.variables > 1
        yield Alternative(
            found.provided(assumed),
            None if has_parameter else Doubt(f"it holds only if {assumed}"),
        )
