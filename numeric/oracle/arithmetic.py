"""What the evaluator needs of its numbers. `+`, `-`, `*`, `@` and `.sum` work on the arrays of either arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np
from numpy import count_nonzero

Array = np.ndarray[Any, Any]
ROUNDING = 2.0**-50
"""A generous relative error for a short computation in floats."""
_LARGEST_KEPT = 64


# On the small arrays of a search, these take a third of the time of `.any()` and `.all()`.
def some(mask: Array) -> bool:
    return bool(count_nonzero(mask))


def every(mask: Array | np.bool_) -> bool:
    return count_nonzero(mask) == mask.size


def largest(values: Array) -> Array:
    """Of each element's entries, in floats."""
    return values[:, 0, 0] if values.shape[1:] == (1, 1) else values.max(axis=(1, 2), initial=-np.inf)


def frozen(array: Array) -> Array:
    """For one that is cached."""
    array.flags.writeable = False
    return array


class Arithmetic(ABC):
    """Undefined is NaN. Methods work entry by entry, or on the last two axes, and broadcast over the rest.

    Use one only inside its `with` block, which sets the precision or silences NumPy's warnings.
    """

    bits: int
    rigorous: bool
    """Whether the numbers carry their own error."""
    zero: Array
    one: Array
    nan: Array
    for_balls = False
    """Floats stand in for balls, so a method that cannot bound its error in floats must not use them."""

    def __enter__(self) -> Self:
        self._quiet = np.errstate(all="ignore")
        self._quiet.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._quiet.__exit__(None, None, None)

    @abstractmethod
    def array(self, values: Any) -> Array:
        """From floats, integers, booleans or balls, in the same shape."""

    @abstractmethod
    def rational(self, numerator: int, denominator: int) -> Array:
        """Of shape (1, 1, 1)."""

    @abstractmethod
    def constant(self, name: str) -> Array:
        """pi, e or infinity, of shape (1, 1, 1)."""

    @abstractmethod
    def radii(self, values: Array) -> Array:
        """As floats."""

    @abstractmethod
    def widen(self, values: Array, error: Any) -> Array:
        """With |error|, in floats or balls, added to the radius. An infinite error means "could not compute"."""

    @abstractmethod
    def midpoints(self, values: Array) -> Array:
        """Without their radii."""

    @abstractmethod
    def undefined(self, values: Array) -> Array: ...

    @abstractmethod
    def has_undefined(self, values: Array) -> bool: ...

    @abstractmethod
    def sign(self, values: Array) -> Array:
        """−1, 0 or 1 as floats, and NaN where it is not certain."""

    @abstractmethod
    def symmetric(self, matrices: Array) -> Array:
        """Whether each matrix is symmetric, as far as can be told."""

    @abstractmethod
    def finite(self, values: Array) -> Array:
        """Defined, computed and not infinite."""

    @abstractmethod
    def negligible(self, difference: Array, *terms: Array) -> Array:
        """Whether a difference of `terms` is 0 as far as this arithmetic can tell, and it can tell well."""

    @abstractmethod
    def divide(self, numerator: Array, denominator: Array) -> Array: ...

    @abstractmethod
    def real_power(self, base: Array, exponent: Array) -> Array: ...

    @abstractmethod
    def apply(self, function: str, *arguments: Array) -> Array:
        """One of the tree's functions, or log_gamma, log1p, expm1, log_Phi or root_of_squares (never negative)."""

    @abstractmethod
    def inverse(self, matrices: Array) -> Array: ...

    @abstractmethod
    def det(self, matrices: Array) -> Array:
        """Of shape (..., 1, 1)."""

    @abstractmethod
    def eigenvalues(self, matrices: Array) -> Array:
        """Of symmetric matrices, as columns, largest first."""

    @abstractmethod
    def symmetric_power(self, matrices: Array, exponent: Array) -> Array:
        """Of a batch of symmetric matrices, through their eigenvalues."""

    def floats(self, values: Array) -> Array:
        return values.astype(float, copy=False)

    def full(self, shape: tuple[int, ...], value: float) -> Array:
        return _filled(type(self), shape, value)

    def identity(self, size: int) -> Array:
        return (_identity if size <= _LARGEST_KEPT else _identity.__wrapped__)(type(self), size)

    def only(self, defined: Array | np.bool_, values: Array) -> Array:
        """`values` where `defined`, and NaN elsewhere."""
        return values if every(defined) else np.where(defined, values, self.nan)

    def integers(self, values: Array) -> tuple[Array, Array]:
        """The nearest integers, and where the values are those integers."""
        floats = self.floats(values)
        nearest = np.rint(floats)
        whole = (np.abs(floats - nearest) <= (0 if self.rigorous else 1e-9)) & (np.abs(nearest) < 2**53)
        if self.rigorous:
            whole &= self.radii(values) < 1e-20
        return (nearest if every(whole) else np.where(whole, nearest, 0)).astype(np.int64), whole

    def power(self, base: Array, exponent: Array) -> Array:
        """0⁰ = 1, and a negative base takes integer powers only."""
        if exponent.size == 1:
            if (only := exponent.item()) == 2:
                return base * base
            if only == -1:
                return self.divide(self.one, base)
        result = self.real_power(base, exponent)
        if self.has_undefined(base) or self.has_undefined(exponent):
            return self.only(~(self.undefined(base) | self.undefined(exponent)), result)
        return result

    def _elimination(self, matrices: Array) -> Iterator[tuple[Array, Array]]:
        """Each pivot of A = L D Lᵀ with the column of L below it, from the lower triangle and without pivoting."""
        while matrices.shape[-1] > 1:
            pivot, below = matrices[..., :1, :1], matrices[..., 1:, :1]
            yield pivot, (ratios := self.divide(below, pivot))
            matrices = matrices[..., 1:, 1:] - ratios * below.swapaxes(-1, -2)
        yield matrices, matrices[..., :0, :]

    def pivots(self, matrices: Array) -> Array:
        """As a column. All are positive just if the matrix is positive definite."""
        if matrices.shape[-1] == 1:
            return matrices
        return np.concatenate([pivot for pivot, _ in self._elimination(matrices)], axis=-2)

    def cholesky(self, matrices: Array) -> Array:
        """The lower factor; it has NaN in it where the matrix is not positive definite."""
        lower, pivots = self.full(matrices.shape, 0.0).copy(), []
        for column, (pivot, ratios) in enumerate(self._elimination(matrices)):
            lower[..., column, column], lower[..., column + 1 :, column : column + 1] = self.one[()], ratios
            pivots.append(pivot)
        diagonal = np.concatenate(pivots, axis=-1)
        return lower * self.apply("sqrt", self.only(~(diagonal == self.zero), diagonal))


@lru_cache(maxsize=1024)
def _filled(kind: type[Arithmetic], shape: tuple[int, ...], value: float) -> Array:
    return np.broadcast_to(kind().array(value), shape)


@cache
def _identity(kind: type[Arithmetic], size: int) -> Array:
    return frozen(np.where(np.eye(size, dtype=bool), kind.one, kind.zero)[None])
