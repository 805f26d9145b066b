"""Advice that leaves both sides as they are: another relation sign, or one more hypothesis."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

from derive.tree import nodes as t
from derive.tree.nodes import ZERO, Expr
from derive.tree.problem import Claim, Hypotheses
from derive.tree.traversal import contains
from numeric.oracle import examine
from proofs.diagnosis.screening import SLOW

OTHER_ORDERS: dict[str, tuple[t.Comparison, ...]] = {
    "<": ("<=", ">", ">="), ">": (">=", "<", "<="), "<=": (">=",), ">=": ("<=",), "succ": ("succeq",),
    "succeq": (), "!=": (),
}  # fmt: skip
_MOST_HYPOTHESES = 8


def true_order(hypotheses: Hypotheses, claim: Claim) -> t.Comparison | None:
    return next((kind for kind in OTHER_ORDERS[claim.kind] if _holds(replace(claim, kind=kind), hypotheses)), None)


def missing_hypothesis(hypotheses: Hypotheses, claim: Claim) -> str | None:
    if contains(claim.left, *SLOW) or contains(claim.right, *SLOW):
        return None
    for words, condition in islice(_usual_hypotheses(hypotheses, claim), _MOST_HYPOTHESES):
        if _holds(claim, replace(hypotheses, facts=(*hypotheses.facts, condition))):
            return words
    return None


def _usual_hypotheses(hypotheses: Hypotheses, claim: Claim) -> Iterator[tuple[str, Expr]]:
    """What people forget to assume, for the symbols that have nothing like it yet."""
    used = claim.left.free | claim.right.free
    bounded = {side for fact in hypotheses.facts if isinstance(fact, t.Relation) for side in (fact.left, fact.right)}
    plain = [each for each in hypotheses.symbols if each in used and not each.family]
    squares = [each for each in plain if each.shape.is_matrix and each.shape.rows == each.shape.columns]
    is_order = claim.kind not in ("=", "constant", "proportional")
    for matrix in (each for each in squares if each not in bounded):
        yield f"{matrix.name} is symmetric", t.Relation("=", matrix, t.Transpose(matrix))
        if is_order:
            yield f"{matrix.name} is positive definite", t.Relation("succ", matrix, ZERO)
    if is_order or contains(t.Group((claim.left, claim.right)), t.Apply, t.Norm, t.Power):
        for scalar in (each for each in plain if each.shape.is_scalar and each not in bounded):
            yield f"{scalar.name} > 0", t.Relation(">", scalar, ZERO)
    for left, right in combinations(squares, 2):
        if left.shape == right.shape and len(squares) == 2:
            yield f"{left.name} and {right.name} commute", t.Relation("=", t.Mul((left, right)), t.Mul((right, left)))


def _holds(claim: Claim, hypotheses: Hypotheses) -> bool:
    return all(examine(claim, hypotheses, seconds=1, effort=effort).status == "holds" for effort in ("quick", "full"))
