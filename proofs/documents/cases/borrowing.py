"""What a case takes from a stand-in or from another problem, which the author may not mean."""

import re
from collections.abc import Iterator

from proofs.documents import wording
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt
from proofs.documents.context.densities import has_density
from proofs.documents.context.scope import PREAMBLE, Fact
from proofs.documents.context.terms import has_chance, tokens_of

_PAST_TWO_MOMENTS = re.compile(
    r"\^\s*\{?[3-9]|log|exp|e\^|[<>]|\\[lg]eq?\b|\\sim|\\mid|Var\}?[^=]*\^\s*\{?2\}?\s*[)\]]"
)


def borrowed(draft: Draft, found: Attempt) -> Iterator[Doubt]:
    tokens = tokens_of(found.case.claim)
    uses_density = has_density(tokens, draft.lexicon)
    uses_draws = uses_density or has_chance(tokens) or draft.sign.kind == "~"
    for fact in found.facts:
        name, is_draw = fact.subject.latex, fact.kind == "draw"
        if is_draw and "geom" in fact.body.lower() and wording.COUNTS_FAILURES.search(draft.passage.words):
            yield Doubt(f"{name} may count the failures, and so start at 0")
        if is_draw and uses_draws and fact.assumed and (uses_density or not _can_stand_in(fact, draft)):
            yield Doubt(f"a normal distribution stands in for that of {name}", rf"{name} \sim …")
        elif is_draw and uses_draws and _is_stale(fact, draft, found):
            yield Doubt(f"the distribution of {name} is taken from another problem", rf"{name} \sim …")
        elif found.problem is None and fact.is_hypothesis and PREAMBLE < fact.problem < draft.view.problem - 1:
            yield Doubt(f"the shape of {name} is taken from another problem", rf"{name} \in …")


def _can_stand_in(draw: Fact, draft: Draft) -> bool:
    """Whether the two moments that were stated are all that the step can depend on."""
    if _names_other_law(draw, draft) or r"\check" in draw.body or _PAST_TWO_MOMENTS.search(draft.claim):
        return False
    return draft.passage.has_independence or "_" not in draw.subject.latex


def _is_stale(draw: Fact, draft: Draft, found: Attempt) -> bool:
    view = draft.view
    drawn_here = {fact.subject.base for fact in found.facts if fact.kind == "draw" and fact.problem == view.problem}
    if not PREAMBLE < draw.problem < view.problem or drawn_here & view.lexicon.bases(draw.body):
        return False
    is_old = draw.problem < view.problem - 1 and draw.subject.base not in draft.passage.carried
    is_used = view.depends(draw.body).keys() & view.lexicon.bases(draft.right.string)
    return _names_other_law(draw, draft) or (is_old and not is_used)


def _names_other_law(draw: Fact, draft: Draft) -> bool:
    own = ("gaussian", "normal") if re.match(r"\\mathcal\s*\{?N|N\b", draw.body) else ()
    return any(law not in own and law[:3] not in draw.body.lower() for law in draft.passage.laws)
