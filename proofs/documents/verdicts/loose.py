"""Readings of a failed step whose `=` is loose: a decimal is rounded, or a constant is dropped."""

import re
from collections.abc import Iterator

from proofs.documents import wording
from proofs.documents.argument import constants
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt, attempt
from proofs.documents.context.terms import has_constant
from proofs.documents.verdicts.alternatives import Alternative

_LOG_RATIO = re.compile(r"\s*\\(?:log|ln)\s*(?:\\left)?[(\[]?\s*\\[dt]?frac")


def with_rounding(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    if draft.sign.kind == "=" and re.fullmatch(r"-?\s*\d*\.\d+\s*(?:\\%|\\times\s*10\^.*)?", failed.sides[1]):
        found = attempt(draft, *failed.sides, failed.facts, relation=r"\approx")
        yield Alternative(found.provided("the decimal is rounded"))
    if draft.sign.kind == "=" and re.search(r"\d\.\d\d", failed.sides[0]):
        yield Alternative(Doubt("its left side has decimals that may be rounded"), is_needed=True)


def without_constants(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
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
        yield Alternative(found.provided(dropped), excuse, is_needed=is_sure)
    if is_said and not is_sure:
        yield Alternative(Doubt("it is unclear which terms are dropped", "varying w"), is_needed=True)
