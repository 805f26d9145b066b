"""The verdict on one step. Many steps are judged side by side, in rounds."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt, Plan
from proofs.documents.cases.planning import all_attempts
from proofs.documents.model import JudgeAll
from proofs.documents.verdicts import loose, recalled, unstated
from proofs.documents.verdicts.alternatives import Alternative
from proofs.documents.verdicts.slips import is_small_slip
from proofs.result import Case, Result, Verdict

_Value = TypeVar("_Value")
Inquiry = Generator[list[Case], list[Result], _Value]
"""Asks for batches of cases to be judged, and ends with its answer."""
_READINGS = (
    unstated.with_signs,
    loose.with_rounding,
    loose.without_constants,
    unstated.with_dimension,
    recalled.with_provisional,
    recalled.with_definitions,
    recalled.with_earlier_meanings,
    recalled.with_new_meanings,
    recalled.with_given_parameters,
    recalled.with_fixed_shares,
    recalled.with_lapsed,
    unstated.with_independence,
    unstated.with_structure,
    unstated.with_even_prior,
    unstated.with_equal_classes,
    unstated.with_centred_data,
)
"""What is tried before a step is called wrong. The first that holds is reported."""


@dataclass(frozen=True)
class Outcome:
    result: Result
    attempt: Attempt | None = None
    doubt: Doubt | None = None
    uses: int | None = None
    """The earlier chain, if any, whose result makes the step valid."""
    otherwise: "Outcome | None" = None
    """The outcome if that chain has a slip."""
    is_false: bool = False
    """It fails as it was read, though it is not called wrong."""


def in_rounds(inquiries: Sequence[Inquiry[_Value]], judge_all: JudgeAll) -> list[_Value]:
    answers: dict[int, _Value] = {}
    results: dict[Case, Result] = {}
    waiting: dict[int, list[Case] | None] = dict.fromkeys(range(len(inquiries)))
    while waiting:
        for at, asked in list(waiting.items()):
            try:
                waiting[at] = (
                    next(inquiries[at]) if asked is None else inquiries[at].send([results[case] for case in asked])
                )
            except StopIteration as finished:
                answers[at] = finished.value
                del waiting[at]
        if cases := list(
            dict.fromkeys(case for asked in waiting.values() for case in asked or () if case not in results)
        ):
            results.update(zip(cases, judge_all(cases), strict=True))
    return [answers[at] for at in range(len(inquiries))]


def judge_step(plan: Plan) -> Inquiry[Outcome]:
    draft, tried = plan.draft, list[tuple[Attempt, Result]]()
    for batch in _batches(plan):
        tried += zip(batch, (yield [each.case for each in batch]), strict=True)
        if passed := next((pair for pair in tried if pair[1].accepted), None):
            return passing(*passed)
    failures = sorted((pair for pair in tried if pair[1].verdict == "wrong"), key=lambda pair: bool(pair[0].doubts))
    if not tried or (draft.tentative and not draft.premises and not failures):
        return _undecided(plan, plan.obstacle or Doubt("it could not be decided"))
    failed, result = (failures or tried)[0]
    options = list(_alternatives(draft, failed) if failures else unstated.with_signs(draft, failed))
    readable = [(each, each.attempt) for each in options if isinstance(each.attempt, Attempt)]
    judged = list(zip(readable, (yield [found.case for _, found in readable]), strict=True))
    doubts = [each.excuse for (each, _), other in judged if other.accepted and each.excuse] + list(failed.doubts)
    doubts += [each.attempt for each in options if each.is_needed and isinstance(each.attempt, Doubt)]
    doubts += [
        Doubt(f"it could not be decided if {found.assuming[-1] if found.assuming else 'read otherwise'}")
        for (each, found), other in judged
        if each.is_needed and other.verdict == "unknown"
    ]
    is_rescued = any(other.accepted and not each.excuse for (each, _), other in judged)
    if failures and doubts and all(doubt.is_weak for doubt in doubts) and not is_rescued:
        (diagnosed,) = yield [replace(failed.case, mend=True)]
        doubts = [] if is_small_slip(draft, failed, diagnosed) else doubts
    doubts.sort(key=lambda doubt: doubt.is_weak)
    if not failures:
        outcome = _undecided(plan, Doubt(result.reason), failed)
    elif doubts:
        outcome = _undecided(
            plan, doubts[0]._replace(reason=f"false as read, but {doubts[0].reason}"), failed, is_false=True
        )
    else:
        outcome = Outcome(_assuming(result, failed), failed)
    for (each, found), other in judged:
        if other.accepted and not each.excuse:
            return replace(passing(found, other), uses=each.chain, otherwise=outcome)
    return outcome


def _alternatives(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    is_consequence = draft.premises and failed.sides != draft.sides
    for source in (unstated.with_signs, recalled.with_new_meanings) if is_consequence else _READINGS:
        yield from source(draft, failed)


def _batches(plan: Plan) -> Iterator[list[Attempt]]:
    if plan.first:
        yield [plan.first]
        others = {each.case: each for each in all_attempts(plan.draft) if isinstance(each, Attempt)}
        if rest := [
            each
            for each in others.values()
            if each.sides != plan.first.sides or plan.draft.premises or each.case.claim != plan.first.case.claim
        ]:
            yield rest


def passing(attempt: Attempt, result: Result) -> Outcome:
    result = result if attempt.is_exact else replace(result, verdict="holds", steps=())
    return Outcome(_assuming(result, attempt), attempt)


def _assuming(result: Result, attempt: Attempt) -> Result:
    """Without what the reader inferred about the tables that stand for densities."""
    assuming = dict.fromkeys(each for each in (*attempt.assuming, *result.assuming) if r"\check" not in each)
    return replace(result, assuming=tuple(assuming))


def _undecided(plan: Plan, doubt: Doubt, attempt: Attempt | None = None, is_false: bool = False) -> Outcome:
    draft = plan.draft
    if draft.role in ("claim", "unreadable"):
        return Outcome(Result("unknown", doubt.reason), attempt, doubt, is_false=is_false)
    reason = draft.reason + (f"; not confirmed: {doubt.reason}" if draft.premises and attempt else "")
    return Outcome(Result(cast(Verdict, draft.role), reason), attempt if is_false else None, is_false=is_false)
