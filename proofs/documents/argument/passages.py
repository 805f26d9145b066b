"""Where a document's problems start, and what is true of each as a whole."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from derive.reader.tokens import Tokens, runs_in, split
from proofs.documents import wording
from proofs.documents.argument.drafts import Passage
from proofs.documents.context import customs
from proofs.documents.context.densities import densities_in
from proofs.documents.context.ranges import usual_ranges
from proofs.documents.context.scope import PREAMBLE, Fact, Scope
from proofs.documents.context.terms import derivative_variables, primed_variable, tokens_of
from proofs.documents.source.pieces import PART_LEVEL
from proofs.documents.source.sentences import Unit, formulas_of, sides_of

_PLUS_OR_MINUS_ONE = re.compile(r"[\s\\{]*(?:\\pm\s*1|[-+]?1\s*,\s*-1|-1\s*,\s*\+?1)[\s\\}.,]*")


def problems_in(units: Sequence[Unit]) -> Iterator[Sequence[Unit]]:
    """A problem starts at a heading that is named like one, or at one of the outermost level that repeats.

    What stands under the document's title belongs to the preamble.
    """
    counts = Counter(unit.level for unit in units if unit.kind == "heading")
    repeated = [level for level, count in counts.items() if count > 1 and level != PART_LEVEL]
    outermost, start = min(repeated, default=0), 0
    for at, unit in enumerate(units):
        is_title = start == 0 and counts[unit.level] == 1 and unit.level < outermost
        if unit.kind == "heading" and (
            (unit.level <= outermost and not is_title) or wording.PROBLEM_TITLE.match(unit.words)
        ):
            yield units[start:at]
            start = at
    yield units[start:]


def open_passage(problem: Sequence[Unit], before: Passage, scope: Scope) -> Passage:
    """Also moves the scope on to this problem."""
    customs.name_constants(problem)
    formulas, words = list(formulas_of(problem)), " ".join(unit.words for unit in problem)
    sides, lexicon = list(map(tokens_of, sides_of(problem))), scope.lexicon
    varied = [call for side in sides for call in map(lexicon.plain, _varied_in(side)) if call]
    scope.problem += 1
    scope.random = {item.name.stem for side in sides for each in densities_in(side, lexicon) for item in each.values}
    passage = Passage(
        ranges=before.ranges | usual_ranges(formulas),
        words=words,
        varied={call.name.base: call for call in varied if call.name.base not in lexicon.indices},
        has_independence=bool(wording.INDEPENDENCE.search(words)) or any(r"\perp" in each for each in formulas),
        has_multiplier=bool(wording.MULTIPLIER.search(words)),
        has_signed_labels="label" in words and any(map(_PLUS_OR_MINUS_ONE.fullmatch, formulas)),
        laws=frozenset(wording.NAMES_LAW.findall(words.lower())),
        shapes=customs.inner_products(problem, lexicon),
        carried=before.used,
        lapsed=(*before.lapsed, *_end_constraints(formulas, before.used, scope))[-8:],
    )
    customs.start_problem(problem, scope, passage.ranges)
    return passage


def _varied_in(side: Tokens) -> Iterator[Tokens]:
    """What is differentiated or optimised over."""
    yield from derivative_variables(side)
    yield primed_variable(side)
    for run in runs_in(side):
        for at, token in enumerate(run[:-2]):
            if token.word in ("argmax", "argmin", "max", "min") and run[at + 1].sign == "_":
                yield from split(run[at + 2].contents, ",")


def _end_constraints(formulas: Sequence[str], carried: set[str], scope: Scope) -> Iterator[Fact]:
    """A constraint ends when a whole problem does without its name, or when the name loses its index."""
    names = [name for formula in formulas for name in scope.lexicon.names(formula)]
    arrays = {name.base for name in names if name.indices or name.bold} | {r"\pi"}
    for base in dict.fromkeys(name.base for name in names):
        for fact in scope.about(base):
            is_unused = fact.problem < scope.problem - 1 and base not in carried
            is_constraint = fact.kind == "constraint" and ":=" not in fact.latex and fact.problem > PREAMBLE
            if is_constraint and (is_unused or (base not in arrays and fact.subject.indices)):
                scope.change(fact, None)
                yield fact
