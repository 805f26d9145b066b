"""A second search for a claim that holds without a proof, with its sides in closed form.

An integral or an expectation is tried at a few points, to a few dozen digits. Its closed form is tried at thousands, to
any precision, and so shows failures that are narrow, distant or tiny.
"""

from dataclasses import replace

from derive.prover import answer
from derive.tree import nodes as t
from derive.tree.problem import Claim, Hypotheses, Question
from derive.tree.traversal import contains, unnamed
from numeric.oracle import INEXACT, Finding, examine


def refute_in_closed_form(claim: Claim, hypotheses: Hypotheses, *, seed: int, seconds: float) -> Finding | None:
    sides = [unnamed(side) for side in (claim.left, claim.right)]
    if claim.kind == "distributed" or any(isinstance(side, t.Optimum) and side.argument for side in sides):
        return None
    forms: dict[t.Expr, t.Expr] = {}
    for side in sides:
        if contains(side, *INEXACT):
            if (found := answer(Question(side), hypotheses)) is None or found.assuming:
                return None
            forms[side] = found.expr
    if not forms:
        return None
    left, right = (forms.get(side, side) for side in sides)
    finding = examine(replace(claim, left=left, right=right), hypotheses, seed=seed, seconds=seconds / 2)
    if finding.status != "wrong":
        return None
    # The counterexample rests on the prover, so each closed form is confirmed as an answer would be.
    checks = [examine(Claim("=", *pair), hypotheses, seed=seed, seconds=seconds / 4) for pair in forms.items()]
    if any(check.status == "wrong" or check.undefined for check in checks):
        return None
    if any(check.status == "unknown" for check in checks):
        return Finding("unknown", "it fails for the closed form of a side, which the numbers could not confirm")
    return finding
