"""Evaluating a product at given points, with its densities and exponentials kept as logarithms."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import multiply
from derive.tree.distributions import is_named_density
from derive.tree.nodes import Expr
from derive.tree.traversal import contains
from numeric.oracle.arithmetic import ROUNDING, Array, every, some
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.estimates import Estimate, estimate, log_expm1, log_size
from numeric.oracle.measure.families import FAMILIES, LINE, entry_sum, everywhere
from numeric.oracle.measure.nodes import Tie
from numeric.oracle.measure.structure import log_part

NESTED_ERROR = 1e-8
"""The relative error of an integral's value in floats: one that is worse is NaN."""


def named_log_density(evaluator: Evaluator, density: t.Density) -> tuple[Array, Array]:
    """The logarithm, and where the density is 0; the logarithm is 0 there."""
    assert isinstance(density.distribution, t.Distribution)
    ar, family, trees = evaluator.arithmetic, FAMILIES[density.distribution.name], density.distribution.parameters
    x, parameters = evaluator.value(density.at[0]), [evaluator.value(each) for each in trees]
    log, powers, outside = family.kernel(ar, x, *parameters)
    zero = _beyond_support(evaluator, density.distribution, x) | outside
    for base, exponent in powers:
        terms = exponent * ar.apply("log", base)
        if some(vanishes := base == ar.zero):
            terms = np.where(vanishes, np.where(np.asarray(exponent) < 0, ar.nan, ar.zero), terms)
            zero = zero | ~everywhere(~(vanishes & (np.asarray(exponent) > 0)))
        log = log + entry_sum(terms)
    valid = family.valid(ar, *parameters)
    if ar.has_undefined(x):
        valid = valid & everywhere(~ar.undefined(x))
    if not ar.rigorous:
        zero = zero | (log == -np.inf)
    if some(zero) or np.shape(log) != zero.shape:
        log = np.where(zero, ar.zero, log)
    return ar.only(valid, log), zero & valid


def _beyond_support(evaluator: Evaluator, distribution: t.Distribution, x: Array) -> Array:
    ar, family = evaluator.arithmetic, FAMILIES[distribution.name]
    lower, upper = family.limits(*distribution.parameters)
    beyond = np.zeros(x.shape, dtype=bool)
    if lower is not LINE[0]:
        beyond = beyond | (x < evaluator.value(lower))
    if upper is not LINE[1]:
        beyond = beyond | (x > evaluator.value(upper))
    if family.discrete and not every(whole := ar.integers(x)[1]):
        beyond = beyond | (~whole & (np.abs(ar.floats(x)) < 2**53) & (ar.radii(x) < 1e-20))
    return ~everywhere(~beyond)


@dataclass(frozen=True)
class Integrand:
    """The plan that has nothing left to integrate."""

    factors: tuple[Expr, ...]
    cost: float = 1

    @cached_property
    def _parts(self) -> tuple[list[t.Density], list[Expr], list[Expr], Expr]:
        densities, indicators, logs, rest = [], list[Expr](), [], []
        for factor in self.factors:
            if isinstance(factor, t.Density) and is_named_density(factor):
                densities.append(factor)
            elif isinstance(factor, t.Indicator | Tie):
                indicators.append(factor)
            elif (log := log_part(factor)) is not None:
                logs.append(log)
            else:
                rest.append(factor)
        return densities, indicators, logs, multiply(*sorted(rest, key=lambda factor: not factor.shape.is_scalar))

    @cached_property
    def _rounding(self) -> float:
        inexact = t.Integral, t.Expectation, t.Covariance, t.Entropy, t.Divergence, t.Law, t.Derivative, t.Limit
        nested = any(contains(factor, *inexact) for factor in self.factors)
        return NESTED_ERROR if nested else ROUNDING

    def run(self, evaluator: Evaluator) -> Estimate:
        return self.weighed(evaluator)[0]

    def weighed(self, evaluator: Evaluator) -> tuple[Estimate, Array]:
        """With the elements at which a density or an indicator is 0, whatever the other factors are."""
        ar, (densities, indicators, log_trees, rest) = evaluator.arithmetic, self._parts
        value, logs = evaluator.value(rest), [evaluator.value(tree) for tree in log_trees]
        zero = np.zeros((1, 1, 1), dtype=bool)
        for density in densities:
            log, outside = named_log_density(evaluator, density)
            logs.append(log)
            zero = zero | outside
        for indicator in indicators:
            value = value * (holds := evaluator.value(indicator))
            zero = zero | (holds == ar.zero)
        log = reduce(np.add, logs) if logs else ar.full((1, 1, 1), 0.0)
        if not ar.rigorous:
            zero = zero | (log == -np.inf)
        if logs and ar.has_undefined(log):
            undefined = ar.undefined(log)
            value, log = ar.only(~undefined, value), np.where(undefined, ar.zero, log)
        if some(zero):
            value, log = np.where(zero, ar.zero, value), np.where(zero, ar.zero, log)
        if ar.rigorous:
            return estimate(ar, value, log), zero.ravel()
        doubt = np.where(zero, 0, ROUNDING * sum(map(np.abs, logs)) + self._rounding).ravel()
        error = log_size(ar, value)[0] + log.ravel() + log_expm1(doubt)
        return estimate(ar, value, log, np.where(np.isnan(error), -np.inf, error)), zero.ravel()
