"""Checking each step of a document against the one before."""

from collections.abc import Iterator
from dataclasses import replace

from proofs.documents.argument.drafts import Doubt
from proofs.documents.model import Document, JudgeAll, Step, StepResult
from proofs.documents.verdicts.conventions import with_conventions
from proofs.documents.verdicts.imposed import with_imposed
from proofs.documents.verdicts.judging import in_rounds, judge_step
from proofs.documents.verdicts.origins import trace_slips
from proofs.result import Result


def check_document(document: Document, judge_all: JudgeAll) -> Iterator[StepResult]:
    """One result for each step, in order. `judge_all` is called a few times, each time with a batch of cases."""
    steps = document.steps
    outcomes = with_conventions(document, in_rounds([judge_step(step.plan) for step in steps], judge_all), judge_all)
    outcomes = with_imposed(steps, outcomes, judge_all)
    origins = trace_slips(steps, outcomes, judge_all)
    slips = {
        step.number: replace(outcome.attempt.case, mend=True)
        for step, outcome in zip(steps, outcomes, strict=True)
        if outcome.result.verdict == "wrong" and step.number not in origins and outcome.attempt
        if outcome.attempt.sides[1] == step.right and not step.plan.draft.premises
    }
    mended = dict(zip(slips, judge_all(list(slips.values())) if slips else (), strict=True))
    for step, outcome in zip(steps, outcomes, strict=True):
        result, origin = outcome.result, origins.get(step.number)
        if (diagnosed := mended.get(step.number)) and diagnosed.verdict == "wrong":
            result = replace(diagnosed, assuming=result.assuming, seconds=result.seconds + diagnosed.seconds)
        yield StepResult(
            step,
            _explained(step, result, outcome.doubt, origin),
            outcome.attempt.case if outcome.attempt else None,
            origin,
        )


def _explained(step: Step, result: Result, doubt: Doubt | None, origin: Step | None) -> Result:
    if origin:
        where = str(origin.place) if origin.place.file == step.place.file else f"{origin.place.file}, {origin.place}"
        verb = "carries on" if result.verdict == "wrong" else "follows from, and so carries on,"
        return replace(result, reason=f"it {verb} the slip at {where}")
    if result.verdict == "wrong" and step.plan.draft.premises:
        premise = step.plan.draft.premises[0]
        return replace(result, reason=f"it does not follow from {premise.left} = {premise.right}")
    if doubt and doubt.advice:
        note = (
            f"% derive: {doubt.advice}"
            if step.place.file.lower().endswith("tex")
            else f"<!-- derive: {doubt.advice} -->"
        )
        return replace(result, advice=f"a comment before the step would help, such as: {note}")
    return result
