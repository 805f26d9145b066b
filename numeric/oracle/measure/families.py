"""The one table of distributions: density, support, moments and random values, each from its definition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from math import comb, factorial
from typing import Any, NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr
from numeric.oracle.arithmetic import Arithmetic, Array

Generator = np.random.Generator
LINE, HALF_LINE, UNIT = (t.Neg(INFINITY), INFINITY), (ZERO, INFINITY), (ZERO, ONE)


class Kernel(NamedTuple):
    """A density exp(log) ∏ baseᵉ over the pairs (base, e), in which 0⁰ = 1. It is 0 where `outside`."""

    log: Any
    powers: tuple[tuple[Array, Any], ...] = ()
    outside: Any = False


@dataclass(frozen=True)
class Family:
    """Arrays have the shape (batch, rows, columns), and parameters come in the tree's order."""

    kernel: Callable[..., Kernel]
    """Takes the arithmetic, a value within the limits, and the parameters."""
    valid: Callable[..., Array]
    """Takes the arithmetic and the parameters."""
    limits: Callable[..., tuple[Expr, Expr]]
    """Of each entry of a value. Takes the parameters as trees."""
    sample: Callable[..., Array]
    """Takes a generator, and parameters in floats with one element for each sample."""
    moment: Callable[..., Array] | None = None
    """Of a scalar. Takes the arithmetic, an order from 1 up and the parameters; NaN where there is no such moment."""
    located: bool = False
    """The first parameter shifts it, and moments are about that parameter."""
    discrete: bool = False


def _log(ar: Arithmetic, x: Array) -> Array:
    return ar.apply("log", x)


def _log_gamma(ar: Arithmetic, x: Array) -> Array:
    return ar.apply("log_gamma", x)


def _log_pi(ar: Arithmetic, multiple: int = 1) -> Array:
    return _log(ar, multiple * ar.constant("pi"))


def entry_sum(x: Array) -> Array:
    return x if x.shape[1:] == (1, 1) else x.sum(axis=(1, 2), keepdims=True)


def everywhere(holds: Array) -> Array:
    return holds if holds.shape[1:] == (1, 1) else np.asarray(holds.all(axis=(1, 2), keepdims=True))


def _rising(x: Array, order: int, step: int = 1) -> Array:
    return reduce(np.multiply, (x + step * i for i in range(order)))


def _positive(ar: Arithmetic, *parameters: Array) -> Array:
    return reduce(np.logical_and, (everywhere(each > ar.zero) for each in parameters))


def _second_positive(ar: Arithmetic, _: Array, spread: Array) -> Array:
    return _positive(ar, spread)


def _is_probability(_: Arithmetic, p: Array) -> Array:
    return everywhere(~((p < 0) | (p > 1)))


def _sums_to_one(ar: Arithmetic, p: Array) -> Array:
    """Loosely, since a derivative moves one entry at a time."""
    return everywhere(~(p < 0)) & (np.abs(ar.floats(entry_sum(p)) - 1) < 1e-4)


def _is_count(ar: Arithmetic, n: Array) -> Array:
    return ar.integers(n)[1] & ~(n < 0)


def _definite(ar: Arithmetic, matrix: Array) -> Array:
    if matrix.shape[1] == 1:
        return ~(matrix <= ar.zero)
    return ar.symmetric(matrix)[:, None, None] & everywhere(~(ar.pivots(matrix) <= ar.zero))


def log_det(ar: Arithmetic, matrix: Array) -> Array:
    return entry_sum(_log(ar, ar.pivots(matrix))) if matrix.shape[1] > 1 else _log(ar, matrix)


def _from_factorial_moments(order: int, falling: Callable[[int], Array]) -> Array:
    def stirling(k: int) -> int:
        return sum((-1) ** (k - j) * comb(k, j) * j**order for j in range(k + 1)) // factorial(k)

    return reduce(np.add, (falling(k) * stirling(k) for k in range(1, order + 1)))


def _normal(ar: Arithmetic, x: Array, mean: Array, covariance: Array) -> Kernel:
    residual, size = x - mean, covariance.shape[1]
    square = (
        residual * residual / covariance if size == 1 else entry_sum(residual * (ar.inverse(covariance) @ residual))
    )
    return Kernel(ar.rational(-1, 2) * (square + (size * _log_pi(ar, 2) + log_det(ar, covariance))))


def _normal_sample(rng: Generator, mean: Array, covariance: Array) -> Array:
    if mean.shape[1] == 1:
        return rng.normal(mean, np.sqrt(covariance))
    return mean + np.linalg.cholesky(covariance) @ rng.standard_normal(mean.shape)


def _standard_moment(order: int) -> int:
    return 0 if order % 2 else factorial(order) // (factorial(order // 2) * 2 ** (order // 2))


def _binomial(ar: Arithmetic, x: Array, n: Array, p: Array) -> Kernel:
    return Kernel(_log_gamma(ar, n + 1) - _log_gamma(ar, x + 1) - _log_gamma(ar, n - x + 1), ((p, x), (1 - p, n - x)))


def _labels(ar: Arithmetic, p: Array) -> Array:
    return ar.array(np.arange(1.0, p.shape[1] + 1).reshape(1, -1, 1))


def _categorical(ar: Arithmetic, x: Array, p: Array) -> Kernel:
    labels, whole = ar.integers(x)
    # A ball that is too wide to be one label says nothing about its probability.
    log = 0 if whole.all() else ar.widen(ar.full(x.shape, 0.0), np.where(whole, 0, np.inf))
    return Kernel(log, ((np.take_along_axis(p, np.clip(labels - 1, 0, p.shape[1] - 1), axis=1), 1),))


def _categorical_sample(rng: Generator, p: Array) -> Array:
    return 1 + entry_sum(p.cumsum(axis=1)[:, :-1] <= rng.random((len(p), 1, 1)))


def _multinomial(ar: Arithmetic, x: Array, n: Array, p: Array) -> Kernel:
    log = _log_gamma(ar, n + 1) - entry_sum(_log_gamma(ar, x + 1))
    return Kernel(log, ((p, x),), np.abs(ar.floats(entry_sum(x) - n)) > 0.5)


def _multinomial_sample(rng: Generator, n: Array, p: Array) -> Array:
    return rng.multinomial(n[:, 0, 0].astype(int), (p / entry_sum(p))[:, :, 0])[:, :, None]


def _geometric_moment(_: Arithmetic, order: int, p: Array) -> Array:
    return _from_factorial_moments(order, lambda k: factorial(k) * (1 - p) ** (k - 1) / p**k)


def _gamma(ar: Arithmetic, x: Array, shape: Array, rate: Array) -> Kernel:
    return Kernel(shape * _log(ar, rate) - _log_gamma(ar, shape) - rate * x, ((x, shape - 1),))


def _chi_squared(ar: Arithmetic, x: Array, degrees: Array) -> Kernel:
    return _gamma(ar, x, degrees / 2, ar.array([[[0.5]]]))


def _chi(ar: Arithmetic, x: Array, degrees: Array) -> Kernel:
    return Kernel(_chi_squared(ar, x * x, degrees).log + _log(ar, ar.array([[[2.0]]])), ((x, degrees - 1),))


def _chi_moment(ar: Arithmetic, order: int, degrees: Array) -> Array:
    log = (
        order / 2 * _log(ar, ar.array([[[2.0]]])) + _log_gamma(ar, (degrees + order) / 2) - _log_gamma(ar, degrees / 2)
    )
    return ar.apply("exp", log)


def _inverse_gamma(ar: Arithmetic, x: Array, shape: Array, scale: Array) -> Kernel:
    return Kernel(shape * _log(ar, scale) - _log_gamma(ar, shape) - scale / x, ((x, -shape - 1),), x <= 0)


def _beta(ar: Arithmetic, x: Array, a: Array, b: Array) -> Kernel:
    return Kernel(_log_gamma(ar, a + b) - _log_gamma(ar, a) - _log_gamma(ar, b), ((x, a - 1), (1 - x, b - 1)))


def _dirichlet(ar: Arithmetic, x: Array, alpha: Array) -> Kernel:
    log = _log_gamma(ar, entry_sum(alpha)) - entry_sum(_log_gamma(ar, alpha))
    return Kernel(log, ((x, alpha - 1),), ~_sums_to_one(ar, x))


def _dirichlet_sample(rng: Generator, alpha: Array) -> Array:
    logs = np.log(rng.gamma(alpha + 1)) - rng.exponential(1 / alpha)  # a small shape would underflow
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    return shares / entry_sum(shares)


def _lognormal(ar: Arithmetic, x: Array, mean: Array, variance: Array) -> Kernel:
    return Kernel(_normal(ar, log := _log(ar, x), mean, variance).log - log, (), x <= 0)


def _student(ar: Arithmetic, x: Array, degrees: Array) -> Kernel:
    scale = _log_gamma(ar, (degrees + 1) / 2) - _log_gamma(ar, degrees / 2) - (_log(ar, degrees) + _log_pi(ar)) / 2
    return Kernel(scale - (degrees + 1) / 2 * ar.apply("log1p", x * x / degrees))


def _student_moment(ar: Arithmetic, order: int, degrees: Array) -> Array:
    spread = reduce(np.multiply, (degrees / (degrees - 2 * i - 2) for i in range(order // 2)), degrees**0)
    return ar.only(degrees > order, spread * _standard_moment(order))


def _weibull(ar: Arithmetic, x: Array, shape: Array, scale: Array) -> Kernel:
    return Kernel(_log(ar, shape / scale) - ar.power(x / scale, shape), ((x / scale, shape - 1),))


def _wishart(ar: Arithmetic, x: Array, scale: Array, degrees: Array) -> Kernel:
    size = scale.shape[1]
    log_gamma = entry_sum(_log_gamma(ar, (degrees + 1 - _labels(ar, scale)) / 2)) + size * (size - 1) / 4 * _log_pi(ar)
    log = (degrees - size - 1) * log_det(ar, x) - entry_sum(ar.inverse(scale) * x) - degrees * log_det(ar, 2 * scale)
    return Kernel(log / 2 - log_gamma, (), ~_definite(ar, x))


def _wishart_sample(rng: Generator, scale: Array, degrees: Array) -> Array:
    size = scale.shape[1]
    diagonal = np.sqrt(rng.chisquare(degrees - np.arange(size))) * np.eye(size)
    root = np.linalg.cholesky(scale) @ (diagonal + np.tril(rng.standard_normal(scale.shape), -1))
    square = root @ root.swapaxes(1, 2)
    return (square + square.swapaxes(1, 2)) / 2


def _flat_moment(_: Arithmetic, order: int, lower: Array, upper: Array) -> Array:
    return (upper - lower) ** order / (order + 1)


FAMILIES: dict[str, Family] = {
    "normal": Family(
        _normal, lambda ar, mean, covariance: _definite(ar, covariance), lambda *_: LINE, _normal_sample,
        lambda ar, r, mean, variance: variance ** (r // 2) * _standard_moment(r), located=True,
    ),
    "bernoulli": Family(
        lambda ar, x, p: Kernel(0, ((p, x), (1 - p, 1 - x))), _is_probability, lambda p: UNIT,
        lambda rng, p: rng.random(p.shape) < p, lambda ar, r, p: p, discrete=True,
    ),
    "binomial": Family(
        _binomial, lambda ar, n, p: _is_count(ar, n) & _is_probability(ar, p), lambda n, p: (ZERO, n),
        lambda rng, n, p: rng.binomial(n.astype(int), p),
        lambda ar, r, n, p: _from_factorial_moments(r, lambda k: _rising(n, k, -1) * p**k), discrete=True,
    ),
    "categorical": Family(
        _categorical, _sums_to_one, lambda p: (ONE, p.shape.rows), _categorical_sample,
        lambda ar, r, p: entry_sum(p * _labels(ar, p) ** r), discrete=True,
    ),
    "multinomial": Family(
        _multinomial, lambda ar, n, p: _is_count(ar, n) & _sums_to_one(ar, p), lambda n, p: (ZERO, n),
        _multinomial_sample, discrete=True,
    ),
    "poisson": Family(
        lambda ar, x, rate: Kernel(-rate - _log_gamma(ar, x + 1), ((rate, x),)), lambda ar, rate: ~(rate < 0),
        lambda rate: HALF_LINE, lambda rng, rate: rng.poisson(rate),
        lambda ar, r, rate: _from_factorial_moments(r, lambda k: rate**k), discrete=True,
    ),
    "geometric": Family(
        lambda ar, x, p: Kernel(_log(ar, p), ((1 - p, x - 1),)), lambda ar, p: _is_probability(ar, p) & (p > 0),
        lambda p: (ONE, INFINITY), lambda rng, p: rng.geometric(p), _geometric_moment, discrete=True,
    ),
    "uniform": Family(
        lambda ar, x, a, b: Kernel(-_log(ar, b - a)), lambda ar, a, b: a < b, lambda a, b: (a, b),
        lambda rng, a, b: rng.uniform(a, b), _flat_moment, located=True,
    ),
    "exponential": Family(
        lambda ar, x, rate: Kernel(_log(ar, rate) - rate * x), _positive, lambda rate: HALF_LINE,
        lambda rng, rate: rng.exponential(1 / rate), lambda ar, r, rate: factorial(r) / rate**r,
    ),
    "gamma": Family(
        _gamma, _positive, lambda *_: HALF_LINE, lambda rng, shape, rate: rng.gamma(shape, 1 / rate),
        lambda ar, r, shape, rate: _rising(shape, r) / rate**r,
    ),
    "inverse_gamma": Family(
        _inverse_gamma, _positive, lambda *_: HALF_LINE, lambda rng, shape, scale: scale / rng.gamma(shape),
        lambda ar, r, shape, scale: ar.only(shape > r, scale**r / _rising(shape - 1, r, -1)),
    ),
    "beta": Family(
        _beta, _positive, lambda *_: UNIT, lambda rng, a, b: rng.beta(a, b),
        lambda ar, r, a, b: _rising(a, r) / _rising(a + b, r),
    ),
    "dirichlet": Family(_dirichlet, _positive, lambda _: UNIT, _dirichlet_sample),
    "laplace": Family(
        lambda ar, x, centre, scale: Kernel(-_log(ar, 2 * scale) - np.abs(x - centre) / scale), _second_positive,
        lambda *_: LINE, lambda rng, centre, scale: rng.laplace(centre, scale),
        lambda ar, r, centre, scale: scale**r * (0 if r % 2 else factorial(r)), located=True,
    ),
    "lognormal": Family(
        _lognormal, _second_positive, lambda *_: HALF_LINE,
        lambda rng, mean, variance: rng.lognormal(mean, np.sqrt(variance)),
        lambda ar, r, mean, variance: ar.apply("exp", r * mean + r * r / 2 * variance),
    ),
    "chi_squared": Family(
        _chi_squared, _positive, lambda _: HALF_LINE, lambda rng, degrees: rng.chisquare(degrees),
        lambda ar, r, degrees: _rising(degrees, r, 2),
    ),
    "student": Family(
        _student, _positive, lambda _: LINE, lambda rng, degrees: rng.standard_t(degrees), _student_moment
    ),
    "weibull": Family(
        _weibull, _positive, lambda *_: HALF_LINE, lambda rng, shape, scale: scale * rng.weibull(shape),
        lambda ar, r, shape, scale: scale**r * ar.apply("gamma", 1 + r / shape),
    ),
    "wishart": Family(
        _wishart, lambda ar, scale, degrees: _definite(ar, scale) & (degrees > scale.shape[1] - 1), lambda *_: LINE,
        _wishart_sample,
    ),
    # The diagonal of a Wishart matrix's root.
    "chi": Family(_chi, _positive, lambda _: HALF_LINE, lambda rng, k: np.sqrt(rng.chisquare(k)), _chi_moment),
    # Length, between two limits in either order. Its moments and its samples are those of the uniform distribution.
    "length": Family(
        lambda ar, x, a, b: Kernel(0), lambda ar, a, b: ~(ar.undefined(a) | ar.undefined(b)), lambda a, b: (a, b),
        lambda rng, a, b: a + (b - a) * rng.random(a.shape), _flat_moment, located=True,
    ),
}  # fmt: skip
