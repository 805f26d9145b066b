"""Tests that compare the values of the two sides."""

from abc import abstractmethod
from fractions import Fraction

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Claim
from numeric.oracle.arithmetic import Arithmetic, Array, every
from numeric.oracle.claims.trial import (
    Outcome,
    Test,
    Trial,
    all_finite,
    digits_needed,
    digits_of,
    overlap,
    undefined_trial,
)
from numeric.oracle.evaluator import Evaluator


class Comparison(Test):
    def __init__(self, left: Expr, right: Expr, note: str = "") -> None:
        super().__init__(left, right)
        self.note = note

    def judge(self, evaluator: Evaluator) -> list[Trial]:
        sides = (evaluator.spread(evaluator.value(side)) for side in (self.left, self.right))
        return [self.trial(evaluator, left, right) for left, right in zip(*sides, strict=True)]

    def trial(self, evaluator: Evaluator, left: Array, right: Array, note: str = "") -> Trial:
        arithmetic = evaluator.arithmetic
        if not (all_finite(left) and all_finite(right)):
            if trial := undefined_trial(arithmetic, left, right):
                return trial
            if not all(each.is_finite() or each.is_exact() for side in (left, right) for each in side.flat):
                return Trial(Outcome.VAGUE)
            if {self.left, self.right}.isdisjoint((t.INFINITY, t.Neg(t.INFINITY))):
                sides = [name for name, side in (("left", left), ("right", right)) if not all_finite(side)]
                return (
                    Trial(Outcome.INFINITE, left, right, undefined=sides[0])
                    if len(sides) == 1
                    else Trial(Outcome.UNDEFINED)
                )
            left, right = (np.where(left == right, arithmetic.zero, side) for side in (left, right))
        outcome, digits = self._compare(evaluator, left, right)
        return Trial(outcome, left, right, digits, note or self.note)

    @abstractmethod
    def _compare(self, evaluator: Evaluator, left: Array, right: Array) -> tuple[Outcome, float | None]: ...

    def _overlap(self, evaluator: Evaluator, left: Array, right: Array, then: Outcome) -> tuple[Outcome, float]:
        digits = digits_of(evaluator.arithmetic, left, right)
        return then if digits >= digits_needed(evaluator.log, self.heavy) else Outcome.VAGUE, digits


class Equality(Comparison):
    def _compare(self, evaluator: Evaluator, left: Array, right: Array) -> tuple[Outcome, float | None]:
        if not overlap(left, right):
            return Outcome.FAILS, None
        return self._overlap(evaluator, left, right, Outcome.AGREES)


class Inequation(Comparison):
    """The sides differ."""

    is_order = strict = True

    def _compare(self, evaluator: Evaluator, left: Array, right: Array) -> tuple[Outcome, float | None]:
        signs = np.abs(evaluator.arithmetic.sign(left - right))
        if (signs == 1).any():
            return Outcome.AGREES, None
        return (Outcome.FAILS, None) if (signs == 0).all() else self._overlap(evaluator, left, right, Outcome.TIE)

    def slack_between(self, arithmetic: Arithmetic, left: Array, right: Array) -> Array:
        return np.abs(left - right).max(axis=(1, 2))


class Order(Comparison):
    is_order = True

    def __init__(self, left: Expr, right: Expr, operator: str) -> None:
        super().__init__(left, right)
        self.strict, self._rising = operator in ("<", ">", "succ"), operator.startswith("<")

    def _margins(self, arithmetic: Arithmetic, left: Array, right: Array) -> Array:
        return right - left if self._rising else left - right

    def slack_between(self, arithmetic: Arithmetic, left: Array, right: Array) -> Array:
        return self._margins(arithmetic, left, right).min(axis=(1, 2), initial=np.inf)

    def _compare(self, evaluator: Evaluator, left: Array, right: Array) -> tuple[Outcome, float | None]:
        margins = self._margins(evaluator.arithmetic, left, right)
        if every(margins > evaluator.arithmetic.zero):
            return Outcome.AGREES, None
        signs = evaluator.arithmetic.sign(margins)
        if (signs < 0).any() or (self.strict and (signs == 0).any()):
            return Outcome.FAILS, None
        if not np.isnan(signs).any():
            return Outcome.AGREES, None
        if not evaluator.arithmetic.finite(margins[np.isnan(signs)]).all():
            return Outcome.VAGUE, None
        return self._overlap(evaluator, left, right, Outcome.TIE if self.strict else Outcome.AGREES)[0], None


class Definiteness(Order):
    def _margins(self, arithmetic: Arithmetic, left: Array, right: Array) -> Array:
        difference = left - right
        smallest = arithmetic.eigenvalues(difference)[..., -1:, :]
        return np.where(arithmetic.symmetric(difference)[..., None, None], smallest, -np.abs(smallest) - 1)

    def trial(self, evaluator: Evaluator, left: Array, right: Array, note: str = "") -> Trial:
        trial = super().trial(evaluator, left, right)
        if trial.outcome is Outcome.FAILS:
            symmetric = evaluator.arithmetic.symmetric(left - right)
            smallest = float(evaluator.arithmetic.eigenvalues(left - right)[-1, 0])
            trial.note = (
                f"left − right has the eigenvalue {smallest:.6g}" if symmetric else "left − right is not symmetric"
            )
        return trial


class Rounding(Comparison):
    """The left side rounds to the right one."""

    is_order = True

    def __init__(self, left: Expr, right: Expr, decimals: int) -> None:
        super().__init__(left, right)
        self._half_unit = (Fraction(10) ** -decimals / 2).as_integer_ratio()

    def slack_between(self, arithmetic: Arithmetic, left: Array, right: Array) -> Array:
        return (arithmetic.rational(*self._half_unit)[0] - np.abs(left - right)).min(axis=(-1, -2))

    def _compare(self, evaluator: Evaluator, left: Array, right: Array) -> tuple[Outcome, float | None]:
        arithmetic = evaluator.arithmetic
        margins = arithmetic.rational(*self._half_unit)[0] - np.abs(left - right)
        signs = arithmetic.sign(margins)
        if (signs < 0).any():
            return Outcome.FAILS, None
        halfway = arithmetic.radii(margins) < 1e-20 * float(Fraction(*self._half_unit))
        return Outcome.AGREES if ((signs >= 0) | halfway).all() else Outcome.VAGUE, None


class Distributed(Equality):
    def __init__(self, claim: Claim) -> None:
        super().__init__(claim.left, claim.right)
        self._claim = claim

    def judge(self, evaluator: Evaluator) -> list[Trial]:
        from numeric.oracle.measure import distributed_pairs

        pairs = distributed_pairs(self._claim, evaluator, evaluator.log.rng)
        trials = [self.trial(evaluator, pair.left, pair.right, pair.what) for pair in pairs]
        for outcome in (Outcome.FAILS, Outcome.UNDEFINED):
            if found := [trial for trial in trials if trial.outcome is outcome]:
                return found[:1]
        agreeing = [trial for trial in trials if trial.outcome is Outcome.AGREES]
        return [
            min(agreeing, key=lambda trial: trial.digits or 0)
            if 2 * len(agreeing) > len(trials)
            else Trial(Outcome.VAGUE)
        ]
