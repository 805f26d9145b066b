"""Conventions that hold for a whole document or not at all: gradients as rows, scale for rate, logarithms to base 2."""

import re
from collections.abc import Callable
from dataclasses import replace

from derive.reader.tokens import Tokens, has, split
from proofs.documents import wording
from proofs.documents.argument.drafts import Doubt, Draft
from proofs.documents.cases.attempts import Attempt, attempt
from proofs.documents.cases.doubts import with_doubts
from proofs.documents.cases.planning import first_attempt
from proofs.documents.context.terms import derivative_variables, has_derivative, rewritten_latex, tokens_of, written
from proofs.documents.model import Document, JudgeAll
from proofs.documents.verdicts.judging import Outcome, passing
from proofs.result import Result

Convention = Callable[[Draft, Attempt | None], Attempt | Doubt | None]
_WITH_RATE = ("gamma", "gam", "ga", "exponential", "expo")


def _as_rows(draft: Draft, first: Attempt | None) -> Attempt | Doubt | None:
    left, right = draft.sides
    if (
        not has_derivative(tokens_of(left)[:3])
        or has_derivative(tokens_of(right))
        or len(list(derivative_variables(tokens_of(left)))) > 1
    ):
        return None
    if first and first.problem and not (first.problem.claims[0].left.shape.is_vector and first.problem.assuming):
        return None  # it is no gradient, or the declared shapes make the right side a column
    return first_attempt(draft, rf"\left( {left} \right)^\top", right)


def _rewriting(change: Callable[[str], str]) -> Convention:
    def convention(draft: Draft, first: Attempt | None) -> Attempt | Doubt | None:
        if first is None:
            return None
        left, right = map(change, first.sides)
        facts = tuple(replace(fact, latex=change(fact.latex)) if fact.is_hypothesis else fact for fact in first.facts)
        if ((left, right), facts) == (first.sides, first.facts):
            return None
        found = attempt(draft, left, right, facts, relation=first.relation, varying=first.case.varying)
        return replace(found, assuming=first.assuming, doubts=first.doubts) if isinstance(found, Attempt) else found

    return convention


def _by_scale(latex: str) -> str:
    def invert(run: Tokens, at: int) -> tuple[str, int] | None:
        is_named = run[at].word in _WITH_RATE or (run[at].text == "Exp" and run[at].kind == "word")
        if not is_named or not has(run[at + 1 : at + 2], ["()"]):
            return None
        inside = run[at + 1].inside
        last = split(inside, ",", "given", ";")[-1]
        if run[at].word.startswith("ga") and len(last) == len(inside):
            return None
        return (
            rf"{written(run[at : at + 1])}({written(inside[: -len(last) or None])} \frac{{1}}{{{written(last)}}})",
            at + 2,
        )

    return rewritten_latex(latex, invert)


def _in_bits(latex: str) -> str:
    return re.sub(r"\\log(?![_a-z])", r"\\log_2 ", latex)


_CONVENTIONS = {
    "gradients": (_as_rows, "gradients are rows", None),
    "gamma": (_rewriting(_by_scale), "Gamma and Exponential take a scale, not a rate", wording.SAYS_RATE),
    "log": (_rewriting(_in_bits), "logarithms are to base 2", wording.SAYS_NATS),
}
"""How each changes a step, how it is reported, and the words that rule it out."""


def with_conventions(document: Document, outcomes: list[Outcome], judge_all: JudgeAll) -> list[Outcome]:
    """Unless it is set, a convention is adopted if it mends a step and spoils none."""
    outcomes = list(outcomes)
    prose = " ".join(block.text for block in document.blocks if block.kind == "prose")
    claims = [step for step in document.steps if step.role in ("claim", "unreadable") and step.left and step.right]

    def retried(convention: Convention, accepted: bool) -> list[tuple[int, Attempt, Result]]:
        steps = [step for step in claims if outcomes[step.number].result.accepted == accepted]
        changed = {step.number: convention(step.plan.draft, outcomes[step.number].attempt) for step in steps}
        attempts = {number: each for number, each in changed.items() if isinstance(each, Attempt)}
        return list(zip(attempts, attempts.values(), judge_all([each.case for each in attempts.values()]), strict=True))

    for name, (convention, assumed, denial) in _CONVENTIONS.items():
        is_set = document.settings.conventions.get(name)
        if is_set is False or (is_set is None and denial and denial.search(prose)):
            continue
        failing = retried(convention, accepted=False)
        if not is_set and not any(result.accepted for _, _, result in failing):
            continue
        others = retried(convention, accepted=True)
        if not is_set and any(result.verdict == "wrong" for _, _, result in others):
            continue
        for number, found, result in failing + others:
            found, before = found.provided(assumed), outcomes[number].result
            if result.accepted and not before.accepted:
                outcomes[number] = passing(found, result)
            elif (
                result.verdict == "wrong"
                and is_set
                and not with_doubts(document.steps[number].plan.draft, found).doubts
                and before.verdict != "unknown"
            ):
                outcomes[number] = Outcome(replace(result, assuming=(*found.assuming, *result.assuming)), found)
    return outcomes
