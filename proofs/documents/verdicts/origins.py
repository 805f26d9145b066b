"""Whether a wrong step only carries on an earlier slip."""

import re
from collections.abc import Iterator, Mapping, Sequence

from proofs.documents.argument.drafts import Doubt
from proofs.documents.cases.attempts import Attempt
from proofs.documents.cases.planning import first_attempt
from proofs.documents.context.terms import has_chance, tokens_of, written
from proofs.documents.model import JudgeAll, Step
from proofs.documents.verdicts.judging import Inquiry, Outcome, in_rounds
from proofs.result import Result

_MOST_SLIPS = 4
"""How many slips back the origin is looked for."""


def _find_origin(
    step: Step, slips: Sequence[Step], results: Mapping[int, Step], before: Sequence[Step]
) -> Inquiry[Step | None]:
    """`results` has the last step of each chain, and `before` the earlier steps that have the same left side."""
    draft, trials = step.plan.draft, list[tuple[Step, Attempt]]()
    for slip in reversed(slips[-_MOST_SLIPS:]):
        for left in dict.fromkeys(_with_result(step, slip, results[slip.plan.draft.chain], before)):
            found = first_attempt(draft, left, step.right)
            trials += [(slip, found)] if found else []
    judged = yield [found.case for _, found in trials]
    origin = next((slip for (slip, _), result in zip(trials, judged, strict=True) if result.accepted), None)
    is_read_off = has_chance(tokens_of(step.left)) or draft.sign.kind == "~"  # as a mean is from a cited kernel
    return origin or next((slip for slip in slips if is_read_off and slip.plan.draft.chain in draft.cites), None)


def _with_result(step: Step, slip: Step, result: Step, before: Sequence[Step]) -> Iterator[str]:
    """The step's left side, as it is if the slip's chain is right."""
    if slip.plan.draft.chain == step.plan.draft.chain:
        yield slip.left  # the slip lasted one row
        return
    head, value = _plain(slip.head), rf"\left( {result.right} \right)"
    for left in map(_plain, (step.left, *(each.right for each in before))):
        if head and f" {head} " in f" {left} ":
            yield f" {left} ".replace(f" {head} ", f" {value} ").strip()


def _plain(latex: str) -> str:
    text = written(tokens_of(latex))
    return " ".join(re.sub(r"[()\[\]]", r" \g<0> ", text).split())


def trace_slips(steps: Sequence[Step], outcomes: list[Outcome], judge_all: JudgeAll) -> dict[int, Step]:
    """The slip that each step carries on. A step that is valid only from a wrong result gets its own outcome back."""
    origins: dict[int, Step] = {}
    slips: list[Step] = []
    by_chain: dict[int, Step] = {}
    by_left: dict[str, list[Step]] = {}
    results = {step.plan.draft.chain: step for step in steps}
    inquiries = {}
    for step in steps:
        draft, outcome = step.plan.draft, outcomes[step.number]
        used = outcome.uses if outcome.uses is not None else draft.premises[0].chain if draft.premises else None
        if used in by_chain and used != draft.chain:
            if outcome.otherwise and outcome.uses is not None and outcome.otherwise.result.verdict == "wrong":
                outcomes[step.number] = outcome = outcome.otherwise
            elif outcome.result.verdict == "wrong":  # the author may have gone back to the right result
                doubt = Doubt(f"it does not follow from the wrong result at {by_chain[used].place}")
                outcomes[step.number] = outcome = Outcome(Result("unknown", doubt.reason), outcome.attempt)
            if outcome.result.verdict in ("wrong", "proved", "holds"):
                origins[step.number] = by_chain[used]
                by_chain.setdefault(draft.chain, by_chain[used])
        elif outcome.result.verdict == "wrong":
            if slips:
                inquiries[step.number] = _find_origin(step, slips[-8:], results, by_left.get(step.left, [])[-2:])
            slips.append(step)
            by_chain.setdefault(draft.chain, step)
        by_left.setdefault(step.left, []).append(step)
    for number, origin in zip(inquiries, in_rounds(list(inquiries.values()), judge_all), strict=True):
        if origin:
            origins[number] = origins.get(origin.number, origin)
    return origins
