"""What the evaluator needs of its numbers. `+`, `-`, `*`, `@` and `.sum` work on the arrays of either arithmetic."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


class Arithmetic(ABC):
    """Undefined is NaN. Methods work entry by entry, or on the last two axes, and broadcast over the rest.

    Use one only inside its `with` block, which sets the precision or silences NumPy's warnings.
    """

    bits: int
    rigorous: bool
    """Whether the numbers carry their own error."""
    for_balls = False
    """Floats stand in for balls, so a method that cannot bound its error in floats must not use them."""

    @abstractmethod
    def __enter__(self) -> "Arithmetic": ...

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    @abstractmethod
    def array(self, values: Any) -> Array:
        """From floats, integers, booleans or balls, in the same shape."""

    @abstractmethod
    def rational(self, value: Fraction) -> Array:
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
        return np.broadcast_to(self.array(value), shape)

    def identity(self, size: int) -> Array:
        return np.where(np.eye(size, dtype=bool), self.array(1.0), self.array(0.0))[None]

    def only(self, defined: Array | np.bool_, values: Array) -> Array:
        """`values` where `defined`, and NaN elsewhere."""
        return values if defined.all() else np.where(defined, values, self.array(np.nan))

    def sign(self, values: Array) -> Array:
        """−1, 0 or 1 as floats, and NaN where it is not certain."""
        zero = self.array(0.0)
        return np.where(values > zero, 1.0, np.where(values < zero, -1.0, np.where(values == zero, 0.0, np.nan)))

    def integers(self, values: Array) -> tuple[Array, Array]:
        """The nearest integers, and where the values are those integers."""
        floats = self.floats(values)
        nearest = np.rint(floats)
        whole = (np.abs(floats - nearest) <= (0 if self.rigorous else 1e-9)) & (np.abs(nearest) < 2**53)
        if self.rigorous:
            whole &= self.radii(values) < 1e-20
        return np.where(whole, nearest, 0).astype(np.int64), whole

    def power(self, base: Array, exponent: Array) -> Array:
        """0⁰ = 1, and a negative base takes integer powers only."""
        if exponent.size == 1:
            if (only := exponent.flat[0]) == 2:
                return base * base
            if only == -1:
                return self.divide(self.array(1.0), base)
        return self.only(~(self.undefined(base) | self.undefined(exponent)), self.real_power(base, exponent))

    def symmetric(self, matrices: Array) -> Array:
        """Whether each matrix is symmetric, as far as can be told."""
        if self.rigorous:
            return ~(np.abs(self.sign(matrices - matrices.swapaxes(-1, -2))) == 1).any(axis=(-1, -2))
        scale = np.abs(matrices).max(axis=(-1, -2), keepdims=True)
        return (np.abs(matrices - matrices.swapaxes(-1, -2)) <= 1e-9 * scale).all(axis=(-1, -2))

    def eliminate(self, matrices: Array) -> tuple[Array, Array]:
        """L and the pivots D (as a column) in A = L D Lᵀ, from the lower triangle and without pivoting."""
        size = matrices.shape[-1]
        lower = np.broadcast_to(self.identity(size)[0], matrices.shape).copy()
        pivots = []
        for column in range(size):
            pivots.append(matrices[..., :1, :1])
            if column + 1 < size:
                below = matrices[..., 1:, :1]
                lower[..., column + 1 :, column : column + 1] = ratios = self.divide(below, pivots[-1])
                matrices = matrices[..., 1:, 1:] - ratios * below.swapaxes(-1, -2)
        return lower, np.concatenate(pivots, axis=-2)

    def cholesky(self, matrices: Array) -> Array:
        """The lower factor; it has NaN in it where the matrix is not positive definite."""
        lower, pivots = self.eliminate(matrices)
        return lower * self.apply("sqrt", self.only(~(self.sign(pivots) == 0), pivots)).swapaxes(-1, -2)
