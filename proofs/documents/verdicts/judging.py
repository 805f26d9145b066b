"""The verdict on one step. Many steps are judged side by side, in rounds."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt, Plan
from proofs.documents.cases.doubts import with_doubts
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
    if failures := [(with_doubts(draft, each), result) for each, result in tried if result.verdict == "wrong"]:
        failed, result = min(failures, key=lambda pair: bool(pair[0].doubts))
        options = list(_alternatives(draft, failed))
    elif tried and (draft.premises or not draft.tentative):
        failed, result = tried[0]
        options = list(unstated.with_signs(draft, failed))
    else:
        return _undecided(plan, plan.obstacle or Doubt("it could not be decided"))
    readable = [(each, each.attempt) for each in options if isinstance(each.attempt, Attempt)]
    results = yield [found.case for _, found in readable]
    judged = [(each, found, other) for (each, found), other in zip(readable, results, strict=True)]
    rescue = next(((each, found, other) for each, found, other in judged if other.accepted and not each.excuse), None)
    if rescue and rescue[0].chain is None:
        return passing(*rescue[1:])
    if failures:
        outcome = yield from _false_as_read(plan, failed, result, _doubts(failed, options, judged))
    else:
        outcome = _undecided(plan, Doubt(result.reason), failed)
    return replace(passing(*rescue[1:]), uses=rescue[0].chain, otherwise=outcome) if rescue else outcome


def _doubts(
    failed: Attempt, options: list[Alternative], judged: list[tuple[Alternative, Attempt, Result]]
) -> list[Doubt]:
    """The weak ones last."""
    doubts = [each.excuse for each, _, other in judged if other.accepted and each.excuse] + list(failed.doubts)
    doubts += [each.attempt for each in options if each.is_needed and isinstance(each.attempt, Doubt)]
    doubts += [
        Doubt(f"it could not be decided if {found.assuming[-1] if found.assuming else 'read otherwise'}")
        for each, found, other in judged
        if each.is_needed and other.verdict == "unknown"
    ]
    return sorted(doubts, key=lambda doubt: doubt.is_weak)


def _false_as_read(plan: Plan, failed: Attempt, result: Result, doubts: list[Doubt]) -> Inquiry[Outcome]:
    if doubts and doubts[0].is_weak:
        (diagnosed,) = yield [replace(failed.case, mend=True)]
        doubts = [] if is_small_slip(plan.draft, failed, diagnosed) else doubts
    if not doubts:
        return Outcome(_assuming(result, failed), failed)
    return _undecided(plan, doubts[0]._replace(reason=f"false as read, but {doubts[0].reason}"), failed, is_false=True)


def _alternatives(draft: Draft, failed: Attempt) -> Iterator[Alternative]:
    is_consequence = failed.is_consequence and failed.sides != draft.sides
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
