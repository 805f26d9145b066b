"""Vectorised float64: quick enough to search with, and never trusted with a verdict."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from numeric.oracle.arithmetic import ROUNDING, Arithmetic, Array, every, frozen, some


def _special(name: str) -> Callable[..., Array]:
    """SciPy takes longer to load than most claims take to check."""
    function = cache(lambda: getattr(import_module("scipy.special"), name))
    return lambda *arguments: function()(*arguments)


_true_gamma, _log_gamma, _true_binomial = map(_special, ("gamma", "gammaln", "binom"))


def _gamma(x: Array) -> Array:
    return np.where((x <= 0) & (x == np.rint(x)), np.nan, _true_gamma(x))


def _binomial(n: Array, k: Array) -> Array:
    whole = k == np.rint(k)
    reflected = whole & (n < 0)
    value = _true_binomial(np.where(reflected, k - n - 1, n), k) * np.where(reflected & (k % 2 == 1), -1, 1)
    return np.where(whole & (k < 0), 0.0, value)


def _snapped(x: Array) -> Array:
    """Or else ⌊√3 √3⌋ would be 2."""
    nearest = np.rint(x)
    return np.where(np.abs(x - nearest) < ROUNDING * np.abs(x), nearest, x)


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name) for name in "exp log sqrt abs sign sin cos tan asin acos atan".split()},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh", "log1p", "expm1")},
    "floor": lambda x: np.floor(_snapped(x)),
    "ceil": lambda x: np.ceil(_snapped(x)),
    "root_of_squares": np.sqrt,
    "erf": _special("erf"),
    "phi": lambda x: np.exp(-x * x / 2) / np.sqrt(2 * np.pi),
    "Phi": _special("ndtr"),
    "log_Phi": _special("log_ndtr"),
    "Phi_inverse": _special("ndtri"),
    "gamma": _gamma,
    "log_gamma": lambda x: np.where(x > 0, _log_gamma(x), np.nan),
    "factorial": lambda x: _gamma(x + 1),
    "polygamma": _special("polygamma"),
    "binomial": _binomial,
    "max": np.maximum,
    "min": np.minimum,
}


_CONSTANTS = {"pi": np.pi, "e": np.e, "infinity": np.inf}


@lru_cache(maxsize=1024)
def _rational(numerator: int, denominator: int) -> Array:
    value = Fraction(numerator, denominator)
    return frozen(np.full((1, 1, 1), float(value) if abs(value) < 1e308 else np.inf if value > 0 else -np.inf))


class Floats(Arithmetic):
    """log 0 and overflow are infinite here, so use `finite` to test for a value."""

    bits = 53
    rigorous = False
    zero, one, nan = (frozen(np.array(value)) for value in (0.0, 1.0, np.nan))

    def __init__(self, *, for_balls: bool = False) -> None:
        self.for_balls = for_balls

    def array(self, values: Any) -> Array:
        return np.asarray(values, dtype=float)

    def rational(self, numerator: int, denominator: int) -> Array:
        return _rational(numerator, denominator)

    def constant(self, name: str) -> Array:
        return self.full((1, 1, 1), _CONSTANTS[name])

    def radii(self, values: Array) -> Array:
        return np.zeros(values.shape)

    def widen(self, values: Array, error: Any) -> Array:
        return np.where(np.isfinite(self.array(error)), values, np.nan)

    def midpoints(self, values: Array) -> Array:
        return values

    def undefined(self, values: Array) -> Array:
        return np.isnan(values)

    def has_undefined(self, values: Array) -> bool:
        return some(np.isnan(values))

    def finite(self, values: Array) -> Array:
        return np.isfinite(values)

    def sign(self, values: Array) -> Array:
        return np.sign(values)

    def symmetric(self, matrices: Array) -> Array:
        if not some(skew := matrices - matrices.swapaxes(-1, -2)):
            return np.ones(matrices.shape[:-2], dtype=bool)
        return (np.abs(skew) <= 1e-9 * np.abs(matrices).max(axis=(-1, -2), keepdims=True)).all(axis=(-1, -2))

    def negligible(self, difference: Array, *terms: Array) -> Array:
        return np.isfinite(difference) & (np.abs(difference) <= 1e-11 + 1e-10 * sum(map(np.abs, terms)))

    def divide(self, numerator: Array, denominator: Array) -> Array:
        quotient = numerator / denominator
        return quotient if every(denominator) else np.where(denominator != 0, quotient, np.nan)

    def real_power(self, base: Array, exponent: Array) -> Array:
        return base**exponent if every(base) else self.only((base != 0) | (exponent >= 0), base**exponent)

    def apply(self, function: str, *arguments: Array) -> Array:
        return _FUNCTIONS[function](*arguments)

    def inverse(self, matrices: Array) -> Array:
        if matrices.shape[-1] == 1:
            return self.divide(self.one, matrices)
        try:
            return np.linalg.inv(matrices)
        except np.linalg.LinAlgError:
            regular = np.isfinite(np.linalg.slogdet(matrices)[1])[..., None, None]
            return self.only(regular, np.linalg.inv(np.where(regular, matrices, np.eye(matrices.shape[-1]))))

    def det(self, matrices: Array) -> Array:
        return np.linalg.det(matrices)[..., None, None]

    def eigenvalues(self, matrices: Array) -> Array:
        finite = np.isfinite(matrices).all(axis=(-1, -2), keepdims=True)
        return self.only(finite, np.linalg.eigvalsh(np.where(finite, matrices, 0.0))[..., ::-1, None])

    def symmetric_power(self, matrices: Array, exponent: Array) -> Array:
        finite = np.isfinite(matrices).all(axis=(-1, -2), keepdims=True)
        values, vectors = np.linalg.eigh(np.where(finite, matrices, 0.0))
        return self.only(finite, (vectors * values[..., None, :] ** exponent) @ vectors.swapaxes(-1, -2))
