"""Conventions that hold for a whole document or not at all: gradients as rows, scale for rate, logarithms to base 2."""

import re
from collections.abc import Callable
from dataclasses import replace

from derive.reader.tokens import Tokens, has, split
from proofs.documents.argument.drafts import Draft
from proofs.documents.cases.attempts import Attempt, Doubt, attempt
from proofs.documents.cases.planning import attempts_at
from proofs.documents.context.densities import rewritten
from proofs.documents.context.terms import derivative_variables, has_derivative, tokens_of, written
from proofs.documents.model import Document, JudgeAll
from proofs.documents.verdicts.judging import Outcome, passing

_WITH_RATE = ("gamma", "gam", "ga", "exponential", "expo")


def _as_rows(draft: Draft, first: Attempt | None) -> Attempt | Doubt | None:
    left, right = draft.left.string, draft.right.string
    if (
        not has_derivative(tokens_of(left)[:3])
        or has_derivative(tokens_of(right))
        or len(list(derivative_variables(tokens_of(left)))) > 1
    ):
        return None
    if first and first.problem and not first.problem.claims[0].left.shape.is_vector:
        return None
    return next(
        (each for each in attempts_at(draft, rf"\left( {left} \right)^\top", right) if isinstance(each, Attempt)), None
    )


def _rewriting(change: Callable[[str], str]) -> Callable[[Draft, Attempt | None], Attempt | Doubt | None]:
    def convention(draft: Draft, first: Attempt | None) -> Attempt | Doubt | None:
        if first is None:
            return None
        left, right = map(change, first.sides)
        facts = tuple(replace(fact, latex=change(fact.latex)) if fact.is_hypothesis else fact for fact in first.facts)
        if ((left, right), facts) == (first.sides, first.facts):
            return None
        relation = first.case.claim[len(first.sides[0]) : -len(first.sides[1])].strip()
        found = attempt(draft, left, right, facts, relation=relation, varying=first.case.varying)
        return replace(found, assuming=first.assuming, doubts=first.doubts) if isinstance(found, Attempt) else found

    return convention


def _by_scale(latex: str) -> str:
    changed = False

    def invert(run: Tokens, at: int) -> tuple[str, int] | None:
        nonlocal changed
        is_named = run[at].word in _WITH_RATE or (run[at].text == "Exp" and run[at].kind == "word")
        if not is_named or not has(run[at + 1 : at + 2], ["()"]):
            return None
        inside = run[at + 1].inside
        last = split(inside, ",", "given", ";")[-1]
        if run[at].word.startswith("ga") and len(last) == len(inside):
            return None
        changed = True
        return (
            rf"{written(run[at : at + 1])}({written(inside[: -len(last) or None])} \frac{{1}}{{{written(last)}}})",
            at + 2,
        )

    result = rewritten(tokens_of(latex), invert)
    return result if changed else latex


def _in_bits(latex: str) -> str:
    return re.sub(r"\\log(?![_a-z])", r"\\log_2 ", latex)


_CONVENTIONS = {
    "gradients": (_as_rows, "gradients are rows", "(?!)"),
    "gamma": (_rewriting(_by_scale), "Gamma and Exponential take a scale, not a rate", r"(?<!learning )\brate\b"),
    "log": (_rewriting(_in_bits), "logarithms are to base 2", r"\bnats\b|natural log"),
}
"""How each changes a step, how it is reported, and the words that rule it out."""


def with_conventions(document: Document, outcomes: list[Outcome], judge_all: JudgeAll) -> list[Outcome]:
    """Unless it is set, a convention is adopted if it mends a step and spoils none."""
    outcomes = list(outcomes)
    prose = " ".join(block.text for block in document.blocks if block.kind == "prose")
    for name, (convention, assumed, denial) in _CONVENTIONS.items():
        is_set = document.settings.conventions.get(name)
        if is_set is False or (is_set is None and re.search(denial, prose, re.IGNORECASE)):
            continue

        def changed(failing: bool) -> dict[int, Attempt]:
            found = {
                step.number: convention(step.plan.draft, outcome.attempt)  # noqa: B023
                for step, outcome in zip(document.steps, outcomes, strict=True)
                if step.role in ("claim", "unreadable")
                and step.left
                and step.right
                and outcome.result.accepted != failing
            }
            return {number: each for number, each in found.items() if isinstance(each, Attempt)}

        attempts = changed(failing=True)
        results = dict(
            zip(attempts, judge_all([each.case for each in attempts.values()]) if attempts else (), strict=True)
        )
        if not (is_set or any(result.accepted for result in results.values())):
            continue
        others = changed(failing=False)
        spoiled = dict(zip(others, judge_all([each.case for each in others.values()]) if others else (), strict=True))
        if not is_set and any(result.verdict == "wrong" for result in spoiled.values()):
            continue
        for number, result in (results | spoiled).items():
            found = (attempts | others)[number].provided(assumed)
            if result.accepted and number in attempts:
                outcomes[number] = passing(found, result)
            elif (
                result.verdict == "wrong"
                and is_set
                and not found.doubts
                and (number in others or outcomes[number].result.verdict == "wrong")
            ):
                outcomes[number] = Outcome(replace(result, assuming=(*found.assuming, *result.assuming)), found)
    return outcomes
