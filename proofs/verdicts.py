"""From a case to its verdict, in this process: read it, try to refute it, then prove or mend it."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from derive.errors import ReadError, ShapeError
from derive.printer import claim_latex, hypotheses_latex, latex
from derive.prover import Step as ProofStep
from derive.prover import answer, prove
from derive.reader import readings
from derive.tree import nodes as t
from derive.tree.problem import Claim, Hypotheses, Problem
from numeric.oracle import Finding, examine
from proofs import diagnosis
from proofs.closed_sides import refute_in_closed_form
from proofs.cross_check import monte_carlo_check
from proofs.result import Answer, Case, Place, Result, Step

_SEARCH_SHARE = 0.75
"""Of a case's time, what the numeric search may use."""


def judge(case: Case) -> Result:
    """With no limit on time beyond the step budgets; `proofs.check` has one."""
    started = time.perf_counter()
    return replace(deque(judgements(case), maxlen=1)[0], seconds=time.perf_counter() - started)


def judgements(case: Case) -> Iterator[Result]:
    """Each result rests on more work than the one before, so the last that arrives in time can be used."""
    deadline = time.monotonic() + case.seconds * _SEARCH_SHARE
    failures: list[tuple[Problem, Claim, Result]] = []
    try:
        for problem in readings(case.claim, case.given, varying=case.varying):
            claim, result = _search(case, problem, deadline)
            if claim is None:
                if problem.question is None:
                    yield result
                claim, result = _prove(case, problem, result, deadline)
            if claim is None:
                yield result if problem.question is None else _answer(case, problem, result, deadline)
                return
            failures.append((problem, claim, result))
    except ShapeError as error:
        yield (result := _unreadable(error, "wrong"))
        if case.mend:
            yield diagnosis.mend_shapes(case, result)
        return
    except ReadError as error:
        yield _unreadable(error, "unknown")
        return
    problem, claim, result = failures[0]
    if undecided := [(each, other) for each, _, other in failures if other.verdict == "unknown"]:
        reading, other = undecided[0]
        prefix = "" if result is other else f"false as first read, but undecided if {' and '.join(reading.assuming)}: "
        yield replace(other, reason=prefix + other.reason)
        return
    yield result
    if case.mend:
        yield diagnosis.mend(case, problem, claim, result)


def _search(case: Case, problem: Problem, deadline: float) -> tuple[Claim | None, Result]:
    """The first step of the chain that is wrong, or else the first that is undecided."""
    hypotheses = problem.hypotheses
    understood = Result(
        "holds", assuming=problem.assuming, claim=_chain(problem), hypotheses=hypotheses_latex(hypotheses)
    )
    failure: tuple[Claim, Result] | None = None
    for claim in problem.claims:
        finding = examine(claim, hypotheses, seed=case.seed, seconds=_left(deadline))
        if finding.blind_spot and not prove(claim, hypotheses):
            finding = Finding("unknown", f"{finding.blind_spot}, and no proof was found")
        if finding.status == "holds":
            understood = _with_finding(understood, finding)
        elif (result := _failed(case, problem, claim, understood, finding)).verdict == "wrong":
            return claim, result
        else:
            failure = failure or (claim, result)
    return failure or (None, understood)


def _failed(case: Case, problem: Problem, claim: Claim, understood: Result, finding: Finding) -> Result:
    count = len(problem.claims)
    reason = f"step {problem.claims.index(claim) + 1} of {count}: " * (count > 1) + finding.reason
    result = replace(
        _with_finding(understood, finding), reason=reason, place=claim.span and Place(case.claim, *claim.span)
    )
    if finding.status == "wrong" and problem.doubts:
        return replace(result, verdict="unknown", reason=f"false as read, but {problem.doubts[0]}", counterexample=None)
    return result


def _prove(case: Case, problem: Problem, result: Result, deadline: float) -> tuple[Claim | None, Result]:
    """For claims that the numbers agree with. One without a proof is searched again, in closed form."""
    hypotheses = problem.hypotheses
    proofs = []
    for claim in problem.claims:
        if case.prove and (proof := prove(claim, hypotheses)):
            proofs.append(proof)
        elif finding := refute_in_closed_form(claim, hypotheses, seed=case.seed, seconds=_left(deadline)):
            return claim, _failed(case, problem, claim, result, finding)
    if len(proofs) < len(problem.claims):
        return None, result
    steps = tuple(_step(step, hypotheses) for proof in proofs if case.steps for step in proof.steps)
    conditions = [latex(condition, hypotheses) for proof in proofs for condition in proof.assuming]
    return None, replace(_assuming(result, *conditions), verdict="proved", steps=steps)


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 1)


def _answer(case: Case, problem: Problem, result: Result, deadline: float) -> Result:
    assert problem.question is not None
    subject, hypotheses = problem.question.subject, problem.hypotheses
    found = answer(problem.question, hypotheses)
    if found is None:
        return replace(result, verdict="unknown", reason="no closed form was found; a claimed one can still be checked")
    text = latex(found.expr, hypotheses)
    conditions = tuple(latex(each, hypotheses) for each in found.assuming)
    # What is confirmed is the text that the user will see, read back in.
    asked, _, rest = case.claim.rpartition("?")
    try:
        shown = next(readings(f"{asked}{text}{rest}", case.given))
    except ReadError as error:
        return replace(result, verdict="unknown", reason=f"an answer was derived but cannot be written down: {error}")
    narrowed = replace(shown.hypotheses, facts=shown.hypotheses.facts + found.assuming)
    finding = examine(shown.claims[-1], narrowed, seed=case.seed, seconds=_left(deadline))
    if finding.status != "holds":
        why = (
            "the numbers disagree with it"
            if finding.status == "wrong"
            else f"it could not be confirmed: {finding.reason}"
        )
        return replace(result, verdict="unknown", reason=f"an answer was derived, but {why}")
    result = _assuming(replace(_with_finding(result, finding), verdict=result.verdict), *conditions)
    if isinstance(subject, t.Expectation | t.Covariance) and result.evidence:
        if sampled := monte_carlo_check(subject, found.expr, narrowed, case.seed):
            result = replace(result, evidence=result.evidence | {"monte_carlo": sampled})
    steps = result.steps + tuple(_step(step, hypotheses) for step in (found.steps if case.steps else ()))
    return replace(result, answer=Answer(text, found.expr), steps=steps)


def _with_finding(result: Result, finding: Finding) -> Result:
    return replace(
        _assuming(result, *finding.assuming),
        verdict=finding.status,
        counterexample=dict(vars(finding.counterexample)) if finding.counterexample else None,
        evidence=dict(vars(finding.evidence)) if finding.status == "holds" else None,
        undefined=finding.undefined,
    )


def _assuming(result: Result, *more: str) -> Result:
    return replace(result, assuming=tuple(dict.fromkeys([*result.assuming, *more])))


def _unreadable(error: ReadError, verdict: str) -> Result:
    place = Place(error.source, *error.span) if error.span else None
    return Result("wrong" if verdict == "wrong" else "unknown", reason=str(error), place=place)


def _step(step: ProofStep, hypotheses: Hypotheses) -> Step:
    conditions, given = (tuple(latex(each, hypotheses) for each in group) for group in (step.conditions, step.given))
    text = claim_latex(step.claim, hypotheses)
    if step.claim.kind == "constant" and len(step.claim.variables) == 1:
        text = text.removesuffix("}") + " w.r.t. } " + latex(step.claim.variables[0], hypotheses)
    return Step(text, step.reason, conditions, given)


def _chain(problem: Problem) -> str:
    hypotheses = problem.hypotheses
    parts = [claim_latex(claim, hypotheses, continued=at > 0) for at, claim in enumerate(problem.claims)]
    if question := problem.question:
        parts += [] if parts else [latex(question.subject, hypotheses)]
        parts.append(r"\sim ?" if isinstance(question.subject, t.Law) else "= ?")
    return " ".join(parts)
