"""Values with a scale and an error of their own, so that floats neither underflow nor forget how good they are."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np

from numeric.oracle.arithmetic import ROUNDING, Arithmetic, Array, every, largest, some
from numeric.oracle.evaluator import Evaluator


class Estimate(NamedTuple):
    """value · exp(log) for each element of a batch. The three arrays have the same length."""

    value: Array
    """Of shape (batch, rows, columns). NaN is undefined."""
    log: Array
    error: Array
    """Floats: the logarithm of a bound on each entry's error, beyond any radius. +∞ is "could not compute"."""

    def take(self, rows: Array) -> "Estimate":
        return Estimate(*(part[rows] for part in self))

    def spread(self, batch: int) -> "Estimate":
        return self if len(self.log) == batch else self.take(np.zeros(batch, dtype=int))


class Plan(Protocol):
    """A way to compute one integral, at any values of its free symbols."""

    @property
    def cost(self) -> float:
        """About how many times it evaluates an integrand."""

    def run(self, evaluator: Evaluator) -> Estimate: ...


def estimate(ar: Arithmetic, value: Array, log: Array | None = None, error: Array | float = -np.inf) -> Estimate:
    log = ar.full((1,), 0.0) if log is None else log.ravel()
    error = np.array(error, copy=None, ndmin=1)
    batch = max(len(value), len(log), len(error))
    return Estimate(*[part if len(part) == batch else part.repeat(batch, axis=0) for part in (value, log, error)])


def tolerance(ar: Arithmetic) -> float:
    """The relative error that inexact methods aim at."""
    return 2.0 ** -min(ar.bits / 2, 200) if ar.rigorous else 1e-10


def log_size(ar: Arithmetic, values: Array) -> tuple[Array, Array]:
    """The logarithms of the largest entry's size and of the largest radius, even beyond the range of floats."""
    sizes = np.log(np.abs(ar.floats(values)))
    if not ar.rigorous:
        return largest(sizes), np.full(len(values), -np.inf)
    radii = np.log(ar.radii(values))
    if some(extreme := ~(np.abs(sizes) < 600) & (values != ar.zero) | (radii == np.inf)):
        for place in zip(*np.nonzero(extreme), strict=True):
            ball = values[place]
            if ball.is_finite():
                sizes[place], radii[place] = (_float_log(part) for part in (abs(ball.mid()), ball.rad()))
    return largest(sizes), largest(radii)


def _float_log(exact: Array) -> float:
    return -np.inf if exact == 0 else float(exact.log())  # type: ignore[attr-defined]


def heights(ar: Arithmetic, each: Estimate) -> tuple[Array, Array]:
    """The logarithm of a bound on each element's size (NaN if undefined), and whether its first digits are known."""
    size, radius = log_size(ar, each.value)
    log, error = ar.floats(each.log), each.error
    if ar.rigorous:
        doubt = ar.radii(each.log)
        radius = np.logaddexp(radius, size + log_expm1(doubt))
    sure = ((error < size + log - 1) | (error == -np.inf)) & ((radius < size - 16) | (radius == -np.inf))
    return np.logaddexp(np.logaddexp(size, radius) + log, error), sure


def log_expm1(x: Array) -> Array:
    """A little more than log(eˣ − 1)."""
    return np.log(x) + x


def product(ar: Arithmetic, left: Estimate, right: Estimate) -> Estimate:
    """One of them is a scalar."""
    error: Array | float = -np.inf
    for one, other in ((left, right), (right, left)):
        if not every(exact := one.error == -np.inf):
            error = np.logaddexp(error, np.where(exact, -np.inf, one.error + heights(ar, other)[0]))
    return estimate(ar, left.value * right.value, left.log + right.log, error)


def rescaled(ar: Arithmetic, each: Estimate, log: Array) -> Array:
    """The values in units of exp(log), which is given in floats."""
    factors = ar.apply("exp", each.log - ar.array(log))[:, None, None]
    if ar.rigorous:
        return each.value * factors
    # A huge factor may belong to a tiny value.
    apart = np.copysign(np.exp(np.log(np.abs(each.value)) + (each.log - log)[:, None, None]), each.value)
    return np.where(factors < 1e300, each.value * factors, apart)


def grouped(ar: Arithmetic, terms: Estimate, rows: Array, batch: int) -> Estimate:
    """For each element, the sum of the terms that `rows` assigns to it."""
    sizes = heights(ar, terms)[0]
    scales = np.full(batch, -np.inf)
    np.maximum.at(scales, rows, np.where(np.isfinite(sizes), sizes, -np.inf))
    scales[scales == -np.inf] = 0
    values = rescaled(ar, terms, scales[rows])
    total = ar.full((batch, *values.shape[1:]), 0.0).copy()
    np.add.at(total, rows, values)
    errors = np.exp(terms.error - scales[rows]) + (0 if ar.rigorous else ROUNDING * np.exp(sizes - scales[rows]))
    return Estimate(total, ar.array(scales), np.log(np.bincount(rows, errors, batch)) + scales)


def joined(parts: Sequence[Estimate]) -> Estimate:
    return Estimate(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def total(ar: Arithmetic, terms: Sequence[Estimate]) -> Estimate:
    batch = max(len(term.log) for term in terms)
    return grouped(ar, joined([term.spread(batch) for term in terms]), np.tile(np.arange(batch), len(terms)), batch)


def products(ar: Arithmetic, factors: Sequence[Estimate]) -> Estimate:
    return reduce(lambda left, right: product(ar, left, right), factors)


def either(chosen: Array, first: Estimate, second: Estimate) -> Estimate:
    value = np.where(chosen[:, None, None], first.value, second.value)
    return Estimate(value, np.where(chosen, first.log, second.log), np.where(chosen, first.error, second.error))


def reciprocal(ar: Arithmetic, each: Estimate) -> Estimate:
    """Of a scalar."""
    size = log_size(ar, each.value)[0] + ar.floats(each.log)
    error = np.where(each.error < size - 1, each.error - 2 * size + 1, np.where(each.error > -np.inf, np.inf, -np.inf))
    unknown = (error == np.inf)[:, None, None] & ~ar.undefined(each.value)
    return Estimate(np.where(unknown, ar.one, ar.divide(ar.one, each.value)), -each.log, error)


def as_balls(ar: Arithmetic, each: Estimate) -> Array:
    """Of an estimate in either arithmetic."""
    values = ar.array(each.value) * ar.apply("exp", ar.array(each.log))[:, None, None]
    if every(each.error == -np.inf):
        return values
    finite = np.isfinite(each.error)
    errors = ar.apply("exp", ar.array(np.where(finite, each.error, 0.0)))
    errors = np.where(finite, errors, ar.array(np.where(each.error < 0, 0.0, np.inf)))
    return ar.widen(values, errors[:, None, None])
