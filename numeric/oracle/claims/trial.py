"""What a test of a claim is, and what it can find at one point."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain, repeat

import numpy as np
from flint import arb

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import contains, walk
from numeric.oracle.arithmetic import Arithmetic, Array, largest
from numeric.oracle.balls import ONE, ZERO
from numeric.oracle.evaluator import Evaluator, Log

INEXACT = (t.Integral, t.Law, t.Entropy, t.Divergence, t.Optimum, t.Limit)


class Outcome(Enum):
    AGREES = auto()
    FAILS = auto()
    UNDEFINED = auto()
    INFINITE = auto()
    """One side diverges. It is undefined there, but a claim that it never meets is wrong."""
    VAGUE = auto()
    """The balls are too wide to tell."""
    UNCONFIRMED = auto()
    """It seemed to fail, and a second look neither bore that out nor dismissed it."""
    TIE = auto()
    """Sides that must differ are equal as far as the precision goes."""
    DEGENERATE = auto()
    """A claimed maximiser lies on the edge of its domain."""


@dataclass
class Trial:
    outcome: Outcome
    left: Array | None = None
    right: Array | None = None
    digits: float | None = None
    note: str = ""
    undefined: str = ""
    """The side that is undefined, if it is only one."""
    sampled: bool = False
    """It rests on Monte Carlo."""


def is_heavy(expr: Expr) -> bool:
    """Whether it takes an inexact method, point by point, and so is too slow to search with."""
    if contains(expr, *INEXACT):
        return True
    sums = (each for each in walk(expr) if type(each) is t.Reduce) if t.Constant in expr.kinds else ()
    return any(t.INFINITY in walk(each.lower, each.upper) for each in sums)


class Test(ABC):
    is_order = False
    """The claim can fail in a narrow region, so it pays to minimise `slack`."""

    certain = False
    """A failure rests on no estimate, whatever methods found it."""
    strict = False
    """It fails where the sides are equal."""

    def __init__(self, left: Expr, right: Expr) -> None:
        self.left, self.right = left, right
        self.heavy = is_heavy(left) or is_heavy(right)
        self.nodes = tuple(walk(left, right))

    def mentions(self, *kinds: type[Expr]) -> bool:
        return contains(self.left, *kinds) or contains(self.right, *kinds)

    @property
    def jumps(self) -> bool:
        """Whether a side may be discontinuous."""
        return any(
            isinstance(each, t.Indicator | t.Cases)
            or (isinstance(each, t.Apply) and each.function in ("sign", "floor", "ceil"))
            for each in self.nodes
        )

    @abstractmethod
    def judge(self, evaluator: Evaluator) -> list[Trial]:
        """One trial for each of the batch, in balls."""

    def slack(self, evaluator: Evaluator) -> tuple[Array, Array]:
        """In floats: by how much the claim holds (negative where it seems to fail), and the size of its sides."""
        left, right = evaluator.value(self.left), evaluator.value(self.right)
        scale = largest(np.maximum(np.abs(left), np.abs(right)))
        return evaluator.spread(self.slack_between(evaluator.arithmetic, left, right)), evaluator.spread(scale)

    def suspicious(self, evaluator: Evaluator) -> Array:
        """For a heavy claim: the points of a batch in floats at which some cheap sign says that it fails."""
        return np.zeros(evaluator.batch, dtype=bool)

    def slack_between(self, arithmetic: Arithmetic, left: Array, right: Array) -> Array:
        return -largest(np.abs(left - right))


def digits_needed(log: Log, heavy: bool) -> float:
    return 1.3 if log.statistical else 6 if heavy else 20


def digits_of(arithmetic: Arithmetic, left: Array, right: Array) -> float:
    """How many digits of two overlapping arrays of balls are known to be the same."""
    radius = max(map(arb.rad, (left - right).flat), default=ZERO)
    if not radius > ZERO:
        return arithmetic.bits * 0.30103
    scale = max(map(arb.abs_lower, chain(left.flat, right.flat)))
    has_scale = scale > ZERO
    ratio = float(((scale if has_scale else ONE) / radius).log()) / 2.302585 if radius.is_finite() else 0.0
    # Where both sides may be 0 there is no scale to go by, so more is asked.
    return min(ratio if has_scale else ratio * 2 / 3, arithmetic.bits * 0.30103)


def undefined_trial(arithmetic: Arithmetic, left: Array, right: Array) -> Trial | None:
    missing = [name for name, side in (("left", left), ("right", right)) if arithmetic.has_undefined(side)]
    if not missing:
        return None
    return Trial(Outcome.UNDEFINED, undefined=missing[0] if all_finite(left) or all_finite(right) else "")


def all_finite(balls: Array) -> bool:
    return all(map(arb.is_finite, balls.flat))


def overlap(left: Array, right: Array) -> bool:
    return all(map(arb.contains, (left - right).flat, repeat(ZERO)))
