"""The smallest change that makes a wrong claim true: an edit, the derived right side, or one more hypothesis."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from derive.printer import latex
from derive.printer.rules import RELATION_SIGNS
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Claim, Hypotheses, Problem
from derive.tree.traversal import contains
from numeric.oracle import Inconclusive, evaluate
from numeric.oracle.floats import Floats
from proofs.diagnosis.coefficients import solved_edits
from proofs.diagnosis.conditions import OTHER_ORDERS, missing_hypothesis, true_order
from proofs.diagnosis.deriving import derived_edits, derived_side
from proofs.diagnosis.edits import Edit
from proofs.diagnosis.screening import Screen
from proofs.diagnosis.sites import Site, sites_of
from proofs.diagnosis.slips import REWRITING, SAME_DOMAIN, Stock, common_edits, rarer_edits
from proofs.diagnosis.verifying import mends, with_right_side
from proofs.result import OTHER_RELATION, Case, Place, Result

_FEWEST_EDITS, _MOST_EDITS = 40, 2000
_MOST_WORK = 250_000
"""Between those numbers of edits, what their evaluation may cost."""
_MOST_VERIFIED = 5


def mend(case: Case, problem: Problem, claim: Claim, result: Result) -> Result:
    step = next(at for at, each in enumerate(problem.claims) if each is claim)
    with suppress(Inconclusive):
        if claim.kind == "approx":
            result = _rounded(case, claim, step, result)
        elif claim.kind not in OTHER_ORDERS:
            result = _corrected(case, problem.hypotheses, claim, step, result)
        elif kind := true_order(problem.hypotheses, claim):
            advice = f"true with {RELATION_SIGNS[kind]} for {RELATION_SIGNS[claim.kind]}"
            result = replace(result, advice=advice, hint=OTHER_RELATION)
    if missing := missing_hypothesis(problem.hypotheses, claim):
        advice = f"{result.advice}; as it stands, it is true if {missing}" if result.advice else f"true if {missing}"
        return replace(result, advice=advice, hint=result.hint or "a hypothesis is missing")
    return result


def _corrected(case: Case, hypotheses: Hypotheses, claim: Claim, step: int, result: Result) -> Result:
    is_value = claim.kind == "=" and not isinstance(claim.right, t.Group)
    written = claim.right if is_value else None
    for edit in _candidates(claim, hypotheses):
        fix = latex(edit.formula, hypotheses) + r" + \text{const}" * (claim.kind == "constant")
        if mends(case, with_right_side(case, claim, fix), step, edit.kind in SAME_DOMAIN, written):
            span = edit.span or edit.site.expr.span
            place = Place(case.claim, *span) if span else result.place
            return replace(result, fix=fix, advice=edit.sentence, hint=f"look for {edit.kind} here", place=place)
    return result


def _candidates(claim: Claim, hypotheses: Hypotheses) -> Iterator[Edit]:
    # A closed form is the better target for an optimum, and the only one for a distribution or several estimates.
    is_hard = contains(claim.left, t.Optimum) or isinstance(claim.left, t.Law)
    derived = derived_side(claim.left, hypotheses) if is_hard else None
    sites = list(sites_of(Site(claim.right)))
    restating = []
    if derived or not (isinstance(claim.left, t.Law) or isinstance(claim.right, t.Group)):
        with suppress(Inconclusive):
            for edit in islice(_screened(claim, sites, derived or claim.left, hypotheses), _MOST_VERIFIED):
                if edit.kind in REWRITING and edit.formula == claim.left:
                    restating.append(edit)
                else:
                    yield edit
    yield from derived_edits(claim, sites, derived if is_hard else derived_side(claim.left, hypotheses), hypotheses)
    yield from restating


def _screened(claim: Claim, sites: list[Site], target: Expr, hypotheses: Hypotheses) -> Iterator[Edit]:
    """The small edits that give the right side the value of `target`: at one point, and at one more for each miss."""
    stock, seen = Stock(claim, hypotheses), {claim.right}
    with Floats() as floats:
        screen = Screen(claim, target, hypotheses, floats)
        if not (first := screen.probes(1)):
            return
        budget = first[0].work + _MOST_WORK
        edits = chain(common_edits(sites, stock), solved_edits(sites, stock.names, screen), rarer_edits(sites, stock))
        for count, edit in enumerate(islice(edits, _MOST_EDITS)):
            if count >= _FEWEST_EDITS and first[0].work > budget:
                return
            if screen.passes(edit.site, edit.replacement, points=len(seen)) and edit.formula not in seen:
                seen.add(edit.formula)
                yield edit


def _rounded(case: Case, claim: Claim, step: int, result: Result) -> Result:
    if claim.left.free or not claim.left.shape.is_scalar or claim.decimals < 0:
        return result
    fix = f"{float(evaluate(claim.left, {}).value):.{claim.decimals}f}"
    if not mends(case, with_right_side(case, claim, fix), step):
        return result
    return replace(result, fix=fix, advice=f"the value rounds to {fix}", hint="look at the digits")
