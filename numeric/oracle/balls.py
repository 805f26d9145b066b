"""Ball arithmetic on NumPy object arrays: every number carries a bound on its own error.

Arb answers NaN both outside a function's domain and for a ball that straddles its edge. Only the first is undefined.
The second becomes a ball of infinite radius, which more precision may cure.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from threading import RLock
from typing import Any, Self

import numpy as np
from flint import acb, acb_mat, arb, arb_mat, ctx, fmpq

from numeric.oracle.arithmetic import Arithmetic, Array, every, frozen

NAN, VAGUE, ZERO, ONE = arb("nan"), arb(0, float("inf")), arb(0), arb(1)

_PRECISION_LOCK = RLock()
"""Arb's precision is one setting for the whole process."""


_ufunc = cache(np.frompyfunc)


def _each(function: Callable[..., arb], *arrays: Any) -> Array:
    return np.asarray(_ufunc(function, len(arrays), 1)(*arrays), dtype=object)


def _read(function: Callable[[arb], Any], values: Array, kind: type) -> Array:
    return np.fromiter(map(function, values.flat), kind, values.size).reshape(values.shape)


@lru_cache(maxsize=1024)
def _rational(numerator: int, denominator: int, _bits: int) -> Array:
    return frozen(np.full((1, 1, 1), arb(numerator if denominator == 1 else fmpq(numerator, denominator)), object))


@lru_cache(maxsize=64)
def _constant(name: str, _bits: int) -> Array:
    return frozen(np.full((1, 1, 1), {"pi": arb.pi, "e": arb.const_e, "infinity": arb.pos_inf}[name](), object))


def _is_pole(x: arb) -> bool:
    return x.is_integer() and x <= 0


def _sign(x: arb) -> arb:
    return NAN if x.is_nan() else x.sgn()


@lru_cache(maxsize=16)
def _root_of_half(_bits: int) -> arb:
    return arb(2).rsqrt()


def _normal_cdf(x: arb) -> arb:
    if x.is_exact() and not x.is_finite():
        return ONE if x > 0 else ZERO if x < 0 else NAN
    return (-x * _root_of_half(ctx.prec)).erfc() / 2


def _polygamma(order: arb, x: arb) -> arb:
    return x.digamma() if order.is_zero() else acb(x).polygamma(acb(order)).real


def _binomial(n: arb, k: arb) -> arb:
    if k.is_integer() and not n.is_nan():
        if k < 256:
            return ZERO if k < 0 else n.bin(int(float(k)))
        if n < 0:
            return k.cos_pi() * (k - n).gamma() * (k + 1).rgamma() * (-n).rgamma()
    return (n + 1).gamma() * (k + 1).rgamma() * (n - k + 1).rgamma()


def _power(base: arb, exponent: arb) -> arb:
    result = base**exponent
    if not result.is_nan():
        return result
    if base.contains(0) and exponent > 0 and exponent.is_integer():
        return arb(0, (base.abs_upper() ** exponent).upper())
    outside = (base < 0 and not exponent.contains_integer()) or (base.is_zero() and exponent < 0)
    return NAN if outside else VAGUE


def _nowhere(*_: arb) -> bool:
    return False


_FUNCTIONS: dict[str, tuple[Callable[..., arb], Callable[..., bool]]] = {
    **{name: (getattr(arb, name), _nowhere) for name in ("exp", "expm1", "floor", "ceil", "sin", "cos", "tan")},
    **{name: (getattr(arb, name), _nowhere) for name in ("atan", "sinh", "cosh", "tanh", "erf", "max", "min")},
    "log": (arb.log, lambda x: x <= 0),
    "log1p": (arb.log1p, lambda x: x <= -1),
    "sqrt": (arb.sqrt, lambda x: x < 0),
    "root_of_squares": (lambda x: x.nonnegative_part().sqrt() if x.is_finite() else x, _nowhere),
    "abs": (abs, _nowhere),
    "sign": (_sign, _nowhere),
    "asin": (arb.asin, lambda x: abs(x) > 1),
    "acos": (arb.acos, lambda x: abs(x) > 1),
    "phi": (lambda x: (-x * x / 2).exp() / (2 * arb.pi()).sqrt(), _nowhere),
    "Phi": (_normal_cdf, _nowhere),
    "log_Phi": (lambda x: (-_normal_cdf(-x)).log1p() if x > 0 else _normal_cdf(x).log(), _nowhere),
    "Phi_inverse": (lambda p: -arb(2).sqrt() * (2 * p).erfcinv(), lambda p: p <= 0 or p >= 1),
    "gamma": (arb.gamma, _is_pole),
    "log_gamma": (arb.lgamma, lambda x: x <= 0),
    "factorial": (lambda x: (x + 1).gamma(), lambda x: _is_pole(x + 1)),
    "polygamma": (_polygamma, lambda order, x: _is_pole(x)),
    "binomial": (_binomial, lambda n, k: _is_pole(n + 1)),
}
"""Each function, and the test that its arguments are surely outside its domain."""


def _widen(value: arb, error: arb) -> arb:
    return value + (arb(0, error.abs_upper()) if error.is_finite() else VAGUE)


def _inverse(matrix: arb_mat) -> list[arb]:
    entries = matrix.inv(nonstop=True).entries()
    if entries[0].is_finite():
        return entries
    singular = any(entry.is_nan() for entry in matrix.entries()) or matrix.det().is_zero()
    return [NAN if singular else VAGUE] * len(entries)


def _det(matrix: arb_mat) -> list[arb]:
    return [NAN if any(entry.is_nan() for entry in matrix.entries()) else matrix.det()]


def _spectral_error(matrix: arb_mat) -> arb:
    """Weyl's bound for the entries' radii, and a wide margin for the rounding of the QR algorithm."""
    return arb(0, sum((entry.rad() + abs(entry) * ONE / 2 ** (ctx.prec - 16) for entry in matrix.entries()), ZERO))


def _eigenvalues(matrix: arb_mat) -> list[arb]:
    size, entries = matrix.nrows(), matrix.entries()
    if not all(entry.is_finite() for entry in entries):
        return [NAN if any(entry.is_nan() for entry in entries) else VAGUE] * size
    if all(entry.is_zero() for place, entry in enumerate(entries) if place % (size + 1)):
        values = entries[:: size + 1]
        error = arb(0, sum((value.rad() for value in values), ZERO))
    else:
        values, error = [each.real for each in acb_mat(matrix.mid()).eig(algorithm="approx")], _spectral_error(matrix)
    return [value + error for value in sorted((value.mid() for value in values), reverse=True)]


def _symmetric_power(matrix: arb_mat, exponent: arb) -> list[arb]:
    size = matrix.nrows()
    if not all(entry.is_finite() for entry in matrix.entries()):
        return _eigenvalues(matrix) * size
    values, vectors = acb_mat(matrix.mid()).eig(right=True, algorithm="approx")
    powers = [_power(value.real.mid() + _spectral_error(matrix), exponent) for value in values]
    if not all(power.is_finite() for power in powers):
        return [NAN if any(power.is_nan() for power in powers) else VAGUE] * size**2
    diagonal = acb_mat([[powers[row] if row == column else 0 for column in range(size)] for row in range(size)])
    error = 16 * sum((power.rad() for power in powers), ZERO)
    result = (vectors * diagonal * vectors.inv(nonstop=True)).entries()
    return [_widen(entry.real, error) if entry.is_finite() else VAGUE for entry in result]


def _each_matrix(function: Callable[[arb_mat], list[arb]], matrices: Array, shape: tuple[int, int]) -> Array:
    """A batch often repeats the very same matrix, which is worked on once."""
    size = matrices.shape[-1]
    done: dict[tuple[int, ...], list[arb]] = {}
    results: list[arb] = []
    for entries in matrices.reshape(-1, size * size).tolist():
        if (key := tuple(map(id, entries))) not in done:
            done[key] = function(arb_mat(size, size, entries))
        results += done[key]
    return np.fromiter(results, dtype=object, count=len(results)).reshape(*matrices.shape[:-2], *shape)


class Balls(Arithmetic):
    rigorous = True
    zero, one, nan = (frozen(np.array(value)) for value in (ZERO, ONE, NAN))

    def __init__(self, bits: int = 128) -> None:
        self.bits = bits

    def __enter__(self) -> Self:
        _PRECISION_LOCK.acquire()
        self._outer_bits, ctx.prec = ctx.prec, self.bits
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        ctx.prec = self._outer_bits
        _PRECISION_LOCK.release()

    def array(self, values: Any) -> Array:
        values = np.asarray(values)
        if values.dtype == object:
            return values
        if values.dtype == bool:
            return np.where(values, self.one, self.zero)
        # Exact at any precision.
        return np.fromiter(map(arb, values.ravel().tolist()), object, values.size).reshape(values.shape)

    def rational(self, numerator: int, denominator: int) -> Array:
        return _rational(numerator, denominator, ctx.prec)

    def constant(self, name: str) -> Array:
        return _constant(name, ctx.prec)

    def radii(self, values: Array) -> Array:
        return _read(arb.rad, values, float)

    def widen(self, values: Array, error: Any) -> Array:
        return _each(_widen, values, self.array(error))

    def midpoints(self, values: Array) -> Array:
        return _each(arb.mid, values)

    def undefined(self, values: Array) -> Array:
        return _read(arb.is_nan, values, bool)

    def has_undefined(self, values: Array) -> bool:
        return any(map(arb.is_nan, values.flat))

    def finite(self, values: Array) -> Array:
        return _read(arb.is_finite, values, bool)

    def sign(self, values: Array) -> Array:
        above, below = values > self.zero, values < self.zero
        signs = np.subtract(above, below, dtype=float)
        return signs if every(signs) else np.where(above | below | (values == self.zero), signs, np.nan)

    def symmetric(self, matrices: Array) -> Array:
        # Balls are unequal only where they do not overlap.
        return ~(matrices != matrices.swapaxes(-1, -2)).any(axis=(-1, -2))

    def negligible(self, difference: Array, *terms: Array) -> Array:
        scale = 1 + sum(np.abs(self.floats(term)) for term in terms)
        return ~(np.abs(self.sign(difference)) == 1) & (
            self.radii(difference) < 2.0 ** -min(self.bits / 2, 900) * scale
        )

    def divide(self, numerator: Array, denominator: Array) -> Array:
        return self._settle(np.asarray(numerator / denominator), lambda _, y: y.is_zero(), numerator, denominator)

    def real_power(self, base: Array, exponent: Array) -> Array:
        return _each(_power, base, exponent)

    def apply(self, function: str, *arguments: Array) -> Array:
        evaluate, outside = _FUNCTIONS[function]
        return self._settle(_each(evaluate, *arguments), outside, *arguments)

    def _settle(self, results: Array, outside: Callable[..., bool], *arguments: Array) -> Array:
        """Keep NaN only where it is certain."""
        if self.has_undefined(results):
            failed = self.undefined(results)
            places = zip(*(np.broadcast_to(argument, results.shape)[failed] for argument in arguments), strict=True)
            results[failed] = [NAN if any(map(arb.is_nan, xs)) or outside(*xs) else VAGUE for xs in places]
        return results

    def inverse(self, matrices: Array) -> Array:
        size = matrices.shape[-1]
        return self.divide(self.one, matrices) if size == 1 else _each_matrix(_inverse, matrices, (size, size))

    def det(self, matrices: Array) -> Array:
        return matrices if matrices.shape[-1] == 1 else _each_matrix(_det, matrices, (1, 1))

    def eigenvalues(self, matrices: Array) -> Array:
        return _each_matrix(_eigenvalues, matrices, (matrices.shape[-1], 1))

    def symmetric_power(self, matrices: Array, exponent: Array) -> Array:
        size = matrices.shape[-1]
        pairs = zip(*np.broadcast_arrays(matrices, exponent), strict=True)
        entries = [_symmetric_power(arb_mat(matrix.tolist()), power[0, 0]) for matrix, power in pairs]
        return np.array(entries, dtype=object).reshape(-1, size, size)
