"""Whether a wrong step rests on an earlier equation that was imposed.

An equation that is no identity, and that was not called wrong, is something that the author supposes.
"""

from collections import deque
from collections.abc import Sequence

from proofs.documents import wording
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt
from proofs.documents.cases.hypotheses import facts_for
from proofs.documents.context.scope import Fact
from proofs.documents.model import JudgeAll, Step
from proofs.documents.verdicts.alternatives import varied
from proofs.documents.verdicts.judging import Inquiry, Outcome, in_rounds, passing
from proofs.result import Result

_MOST_IMPOSED = 4
"""How many such equations back a step may reach."""


def with_imposed(steps: Sequence[Step], outcomes: list[Outcome], judge_all: JudgeAll) -> list[Outcome]:
    imposed: deque[Draft] = deque(maxlen=_MOST_IMPOSED)
    inquiries = {}
    for step, outcome in zip(steps, outcomes, strict=True):
        draft = step.plan.draft
        if outcome.result.verdict == "wrong" and not draft.premises:
            inquiries[step.number] = _under(draft, outcome, [each for each in imposed if each.passage is draft.passage])
        elif outcome.is_false and step.role == "claim" and draft.sign.kind == "=" and not draft.earlier:
            imposed.append(draft)
    changed = dict(zip(inquiries, in_rounds(list(inquiries.values()), judge_all), strict=True))
    return [changed.get(number, outcome) for number, outcome in enumerate(outcomes)]


def _under(draft: Draft, outcome: Outcome, imposed: list[Draft]) -> Inquiry[Outcome]:
    failed, known = outcome.attempt, draft.view.depends(*draft.sides).keys()
    assert failed is not None
    trials: list[Attempt] = []
    for equation in imposed:
        if equation.chain != draft.chain and draft.view.depends(*equation.sides).keys() & known:
            fact = Fact("constraint", draft.lexicon.names(equation.claim), equation.claim)
            found = varied(draft, failed, [*facts_for(draft, equation.claim), fact], equation.claim)
            trials += [found] if isinstance(found, Attempt) else []
    judged = list(zip(trials, (yield [found.case for found in trials]), strict=True))
    is_cited = wording.CITES_EQUATION.search(draft.words)
    for found, result in sorted(judged, key=lambda pair: not pair[1].accepted):
        if result.accepted and is_cited:
            return passing(found, result)
        if result.accepted or (is_cited and result.verdict == "unknown"):
            verb = "holds" if result.accepted else "could not be decided"
            doubt = Doubt(f"false as read, but it {verb} if {found.assuming[-1]}", found.assuming[-1])
            return Outcome(Result("unknown", doubt.reason), failed, doubt)
    return outcome
