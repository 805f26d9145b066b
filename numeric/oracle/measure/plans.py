"""Plans that only combine others, and the choice of arithmetic for a plan."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from operator import is_

import numpy as np

from derive.tree.nodes import Expr
from numeric.oracle.arithmetic import Arithmetic, Array, largest
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.measure.estimates import (
    Estimate,
    Plan,
    estimate,
    heights,
    product,
    products,
    tolerance,
    total,
)
from numeric.oracle.measure.integrands import Integrand
from numeric.oracle.measure.nodes import Symbols

DEAREST = 2.5e6
"""The highest cost of a plan."""
_DEAREST_IN_BALLS = 24_000
"""For a whole batch."""
_INPUT_ERROR = 1e-11
"""A relative error that covers the rounding of the parameters to floats."""
_CANCELLATION = 1e-11
"""What may be left of an integrand whose terms cancel. A counterexample in floats must fail by more."""


class TooHard(Inconclusive):
    def __init__(self) -> None:
        super().__init__("an integral or an expectation has too many dimensions")


@dataclass(frozen=True)
class Product:
    """Of a constant and of independent integrals, which are skipped where the constant is 0."""

    constant: Integrand
    integrals: tuple[Plan, ...]
    whole: Expr

    @property
    def cost(self) -> float:
        return sum(plan.cost for plan in self.integrals)

    def run(self, evaluator: Evaluator) -> Estimate:
        ar, (constant, zero) = evaluator.arithmetic, self.constant.weighed(evaluator)
        if not zero.any():
            return products(ar, [constant, *(plan.run(evaluator) for plan in self.integrals)])
        blank = estimate(ar, ar.full((len(zero), *evaluator.dimensions(self.whole)), 0.0))
        if zero.all():
            return blank
        rows, result = np.flatnonzero(~zero), Estimate(*(part.copy() for part in blank))
        live = evaluator.bind({}, rows=rows)
        found = product(ar, constant.take(rows), products(ar, [plan.run(live) for plan in self.integrals]))
        result.value[rows], result.log[rows], result.error[rows] = found
        return result


@dataclass(frozen=True)
class Sum:
    terms: tuple[Plan, ...]

    @property
    def cost(self) -> float:
        return sum(plan.cost for plan in self.terms)

    def run(self, evaluator: Evaluator) -> Estimate:
        return total(evaluator.arithmetic, [plan.run(evaluator) for plan in self.terms])


@dataclass(frozen=True)
class Separable:
    """Two plans for one integral. The second pays where `shared` symbols stay put and the `moving` ones do not."""

    direct: Plan
    separated: Plan
    shared: Symbols
    moving: Symbols

    @property
    def cost(self) -> float:
        return self.direct.cost

    def run(self, evaluator: Evaluator) -> Estimate:
        ar = evaluator.arithmetic
        if ar.rigorous and evaluator.detach(self.moving, ar).batch == 1:
            return self.direct.run(evaluator)
        if narrowed(evaluator, self.shared).batch > 1:
            return self.direct.run(evaluator)
        found = self.separated.run(evaluator)
        # The terms may cancel, and a moment may diverge where its coefficient is 0.
        accurate = found.error <= heights(ar, found)[0] + np.log(100 * tolerance(ar))
        return found if accurate.all() else self.direct.run(evaluator)


def narrowed(evaluator: Evaluator, symbols: Symbols) -> Evaluator:
    """With these symbols alone, and with one element if all are alike."""

    def is_repeated(values: Array) -> bool:
        # An inexact ball is not equal to itself, but a copy of it is the same object.
        same = values == values[:1]
        return bool(same.all() or (values.dtype == object and all(map(is_, values.flat, cycle(values[0].flat)))))

    repeated = all(len(values := evaluator.value(symbol)) == 1 or is_repeated(values) for symbol in symbols)
    return evaluator.detach(symbols, evaluator.arithmetic, [0] if repeated else None)


def _is_sharp(balls: Arithmetic, values: Array) -> bool:
    """Whether floats can stand for these."""
    return not (balls.radii(values) > _INPUT_ERROR * (1 + np.abs(balls.floats(values)))).any()


def _run_affordably(plan: Plan, evaluator: Evaluator, free: Symbols) -> Estimate:
    """Where balls would take too long, floats do the work, and their error is kept."""
    ar = evaluator.arithmetic
    evaluator = evaluator.detach(free, ar)
    work = plan.cost * evaluator.batch
    if work > 4 * DEAREST:
        raise TooHard
    slowness = max(1, ar.bits / 192) ** 2 if evaluator.batch > 16 else 1
    if not ar.rigorous or work * slowness <= _DEAREST_IN_BALLS or plan.cost <= 20:
        return plan.run(evaluator)
    if not all(_is_sharp(ar, evaluator.value(symbol)) for symbol in free):
        raise Inconclusive("a parameter of an integral could not be computed accurately enough")
    with Floats(for_balls=True) as floats:
        value, log, error = plan.run(evaluator.detach(free, floats))
        # NaN may be an overflow and 0 an underflow, so neither is believed.
        error = np.logaddexp(error, np.log(_INPUT_ERROR * largest(np.abs(value)) + 1e-290) + log)
        if evaluator.log.thorough:
            error = np.logaddexp(error, np.log(_CANCELLATION))
        failed = ~(np.isfinite(value).all(axis=(1, 2)) & np.isfinite(log) & (error < np.inf))
    value, log = np.where(failed[:, None, None], 0.0, value), np.where(failed, 0.0, log)
    return Estimate(ar.array(value), ar.array(log), np.where(failed, np.inf, error))


@dataclass(frozen=True)
class Affordable:
    plan: Plan
    free: Symbols

    @property
    def cost(self) -> float:
        return self.plan.cost

    def run(self, evaluator: Evaluator) -> Estimate:
        return _run_affordably(self.plan, evaluator, self.free)


@dataclass(frozen=True)
class Fallback:
    """A plan that is made only if another turns out not to apply."""

    make: Callable[[], Plan]
    free: Symbols

    @cached_property
    def _plan(self) -> Plan:
        return self.make()

    def run(self, evaluator: Evaluator) -> Estimate:
        return _run_affordably(self._plan, evaluator, self.free)
