"""The test for each kind of claim."""

from derive.tree import nodes as t
from derive.tree.problem import Claim, Hypotheses
from derive.tree.traversal import contains
from numeric.oracle import measure
from numeric.oracle.claims.comparisons import Definiteness, Distributed, Equality, Inequation, Order, Rounding
from numeric.oracle.claims.dependence import independence
from numeric.oracle.claims.maximisers import Maximiser, is_maximiser
from numeric.oracle.claims.trial import Test


def _stacked(group: t.Group) -> t.Block:
    return t.Block(tuple((t.Vec(item),) for item in group.items))


def choose_test(claim: Claim, hypotheses: Hypotheses) -> tuple[Test, Hypotheses]:
    """The hypotheses come back with any symbols that the test adds."""
    left, right = claim.left, claim.right
    match claim.kind:
        case "constant" | "proportional":
            return independence(
                measure.without_normalisers(claim) if contains(left, t.Law) or contains(right, t.Law) else claim,
                hypotheses,
            )
        case "=" if is_maximiser(left) or is_maximiser(right):
            return Maximiser(left, right), hypotheses
        case "=" if isinstance(left, t.Group) and isinstance(right, t.Group):
            return Equality(_stacked(left), _stacked(right)), hypotheses
        case "=":
            return Equality(left, right), hypotheses
        case "!=":
            return Inequation(left, right), hypotheses
        case "approx":
            return Rounding(left, right, claim.decimals), hypotheses
        case "distributed":
            return Distributed(claim), hypotheses
        case "succ" | "succeq":
            return Definiteness(left, right, claim.kind), hypotheses
    return Order(left, right, claim.kind), hypotheses
