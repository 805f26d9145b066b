"""Decides claims numerically. It knows the tree and no rule of algebra, so that a rule cannot confirm itself."""

from numeric.oracle.claims.trial import INEXACT
from numeric.oracle.errors import Inconclusive
from numeric.oracle.finding import Counterexample, Evidence, Finding
from numeric.oracle.points import Estimate, draw_point, evaluate, evaluator_at, satisfies
from numeric.oracle.search.verdict import examine

__all__ = [
    "INEXACT",
    "Counterexample",
    "Estimate",
    "Evidence",
    "Finding",
    "Inconclusive",
    "draw_point",
    "evaluate",
    "evaluator_at",
    "examine",
    "satisfies",
]
