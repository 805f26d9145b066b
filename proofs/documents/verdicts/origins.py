"""Whether a wrong step only carries on an earlier slip."""

from collections.abc import Iterator, Mapping, Sequence

from proofs.documents.cases.attempts import Attempt
from proofs.documents.cases.planning import attempts_at
from proofs.documents.context.terms import has_chance, tokens_of, written
from proofs.documents.model import Step
from proofs.documents.verdicts.judging import Inquiry

_MOST_SLIPS = 4
"""How many slips back the origin is looked for."""


def find_origin(
    step: Step, slips: Sequence[Step], results: Mapping[int, Step], before: Sequence[Step]
) -> Inquiry[Step | None]:
    """`results` has the last step of each chain, and `before` the earlier steps that have the same left side."""
    draft, trials = step.plan.draft, list[tuple[Step, Attempt]]()
    for slip in reversed(slips[-_MOST_SLIPS:]):
        for left in dict.fromkeys(_with_result(step, slip, results[slip.plan.draft.chain], before)):
            found = next((each for each in attempts_at(draft, left, step.right) if isinstance(each, Attempt)), None)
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
    for bracket in "([{}])":
        text = text.replace(bracket, f" {bracket} ") if bracket in "()[]" else text
    return " ".join(text.split())
