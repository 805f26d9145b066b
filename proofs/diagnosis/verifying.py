"""Putting a fix into the claim's own text, and checking the outcome."""

from functools import partial

from derive.errors import ReadError
from derive.reader import read
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Claim
from numeric.oracle import examine
from proofs.result import Case


def mends(case: Case, text: str, step: int, same_domain: bool = False, written: Expr | None = None) -> bool:
    """Whether this step of the rewritten claim holds, with its right side defined wherever its left one is.

    An edit is not blamed for where the right side as `written` is undefined too, nor if it has the `same_domain`.
    """
    try:
        problem = read(text, case.given, varying=case.varying)
    except ReadError:
        return False
    claim, search = problem.claims[step], partial(examine, seed=case.seed, seconds=case.seconds / 4)
    finding = search(claim, problem.hypotheses)
    if finding.status == "holds" and not same_domain and "right" in finding.undefined and written:
        domains = Claim("=", t.Mul((t.ZERO, written)), t.Mul((t.ZERO, claim.right)))
        finding = search(domains, problem.hypotheses)
    return finding.status == "holds" and (same_domain or "right" not in finding.undefined)


def with_right_side(case: Case, claim: Claim, right: str) -> str:
    """The claim's text up to this step, ending in another right side."""
    assert claim.span is not None
    return f"{case.claim[: claim.span.end]} {right}"
