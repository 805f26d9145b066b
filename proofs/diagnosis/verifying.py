"""Putting a fix into the claim's own text, and checking the outcome."""

from derive.errors import ReadError
from derive.reader import read
from derive.tree.problem import Claim
from numeric.oracle import examine
from proofs.result import Case


def mends(case: Case, text: str, step: int, same_domain: bool = False) -> bool:
    """Whether this step of the rewritten claim holds, with its right side defined wherever its left one is.

    An edit with the `same_domain` as what the user wrote is not blamed for where that is undefined.
    """
    try:
        problem = read(text, case.given, varying=case.varying)
    except ReadError:
        return False
    finding = examine(problem.claims[step], problem.hypotheses, seed=case.seed, seconds=case.seconds / 4)
    return finding.status == "holds" and (same_domain or "right" not in finding.undefined)


def with_right_side(case: Case, claim: Claim, right: str) -> str:
    """The claim's text up to this step, ending in another right side."""
    assert claim.span is not None
    return f"{case.claim[: claim.span.end]} {right}"
