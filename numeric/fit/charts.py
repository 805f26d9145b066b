"""Free coordinates for the unknowns: any vector of them stands for values inside the domains.

Standalone modules carry a copy of this one, so it imports nothing of the project.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import inf, nextafter, prod
from typing import Any

import numpy as np

Array = np.ndarray
Values = dict[str, Any]
"""Arrays, by the name of their symbol."""
FLOOR = 1e-200
"""How near 0 an entry of a simplex gets, so that its log stays finite. Others, which are squared, get the root."""


class Block(ABC):
    """The coordinates of one symbol."""

    def __init__(self, shape: tuple[int, ...], logarithmic: Array) -> None:
        self.shape, self.size = shape, logarithmic.size
        self.logarithmic = logarithmic.ravel()
        """Which coordinates reach the domain's boundary at infinity."""

    @abstractmethod
    def value(self, u: Array) -> Array: ...

    @abstractmethod
    def coordinates(self, value: Array) -> Array: ...

    @abstractmethod
    def pull(self, u: Array, gradient: Array) -> Array:
        """The gradient in the coordinates, from that in the symbol's entries."""

    @abstractmethod
    def contains(self, value: Array) -> bool:
        """The boundary counts, where a density can be finite on it."""

    @abstractmethod
    def inside(self, value: Array) -> Array:
        """Off the boundary, and free of what rounding did to its structure."""

    def admitted(self, value: Array) -> Array | None:
        """A quick `inside`, perhaps in place. None for a value outside, unless the next evaluation will find that."""
        return value


class Entries(Block):
    def __init__(self, shape: tuple[int, ...], lower: float, upper: float) -> None:
        super().__init__(shape, np.full(shape, lower > -inf or upper < inf))
        self.lower, self.upper = lower, upper
        self._least = max(nextafter(lower, inf), FLOOR**0.5 if lower == 0 else -inf)
        self._most = min(nextafter(upper, -inf), -(FLOOR**0.5) if upper == 0 else inf)

    def value(self, u: Array) -> Array:
        u = u.reshape(self.shape)
        if self.upper == inf:
            return u if self.lower == -inf else self.inside(self.lower + np.exp(u))
        return self.inside(
            self.upper - np.exp(-u) if self.lower == -inf else self.lower + (self.upper - self.lower) / (1 + np.exp(-u))
        )

    def coordinates(self, value: Array) -> Array:
        if self.upper == inf:
            return value if self.lower == -inf else np.log(value - self.lower)
        return (0 if self.lower == -inf else np.log(value - self.lower)) - np.log(self.upper - value)

    def derivatives(self, u: Array) -> tuple[Array, Array]:
        """The first and the second, of each entry in its coordinate."""
        if self.upper == inf:
            return (np.ones_like(u), np.zeros_like(u)) if self.lower == -inf else (np.exp(u), np.exp(u))
        if self.lower == -inf:
            return np.exp(-u), -np.exp(-u)
        first = (self.upper - self.lower) / (2 + 2 * np.cosh(u))
        return first, -first * np.tanh(u / 2)

    def pull(self, u: Array, gradient: Array) -> Array:
        is_free = self.lower == -inf and self.upper == inf
        return gradient if is_free else np.ravel(gradient) * self.derivatives(u)[0]

    def contains(self, value: Array) -> bool:
        least, most, slack = value.min(), value.max(), 1e-12
        return bool(-inf < least and most < inf and least >= self.lower - slack and most <= self.upper + slack)

    def inside(self, value: Array) -> Array:
        return np.minimum(np.maximum(value, self._least), self._most)

    def admitted(self, value: Array) -> Array | None:
        if (self.lower == -inf or value.min() >= self._least) and (self.upper == inf or value.max() <= self._most):
            return value
        return self.inside(value) if self.contains(value) else None


class Simplex(Block):
    """The logs of the entries, less that of the last."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape, np.ones((*shape[:-1], shape[-1] - 1), bool))

    def value(self, u: Array) -> Array:
        logs = np.zeros(self.shape)
        logs[..., :-1] = u.reshape(logs[..., :-1].shape)
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return self.inside(weights / weights.sum(axis=-1, keepdims=True))

    def coordinates(self, value: Array) -> Array:
        return np.log(value[..., :-1]) - np.log(value[..., -1:])

    def pull(self, u: Array, gradient: Array) -> Array:
        value = self.value(u)
        weighted = value * gradient
        return (weighted - value * weighted.sum(axis=-1, keepdims=True))[..., :-1]

    def contains(self, value: Array) -> bool:
        return bool(value.min() >= -1e-12 and np.abs(value.sum(axis=-1) - 1).max() < 1e-6)

    def inside(self, value: Array) -> Array:
        return np.maximum(value, FLOOR)

    def admitted(self, value: Array) -> Array | None:
        least = value.min()
        return value if least >= FLOOR else np.maximum(value, FLOOR, out=value) if least >= -1e-12 else None


class Definite(Block):
    """The Cholesky factor: the logs of its diagonal, and each row over its diagonal entry. So units do not matter."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._rows, self._columns = np.tril_indices(shape[-1])
        self._diagonal = self._rows == self._columns
        super().__init__(shape, np.broadcast_to(self._diagonal, (*shape[:-2], len(self._rows))))

    def _factor(self, u: Array) -> tuple[Array, Array]:
        u = u.reshape(*self.shape[:-2], -1)
        scales, unit = np.exp(u[..., self._diagonal])[..., None], np.zeros(self.shape)
        unit[..., self._rows, self._columns] = np.where(self._diagonal, 1, u)
        return scales * unit, scales

    def value(self, u: Array) -> Array:
        factor, _ = self._factor(u)
        return factor @ factor.mT

    def coordinates(self, value: Array) -> Array:
        factor = np.linalg.cholesky(value)
        scales = np.diagonal(factor, axis1=-2, axis2=-1)
        u = (factor / scales[..., None])[..., self._rows, self._columns]
        u[..., self._diagonal] = np.log(scales)
        return u

    def pull(self, u: Array, gradient: Array) -> Array:
        factor, scales = self._factor(u)
        by_factor = (gradient + gradient.mT) @ factor
        pulled = (by_factor * scales)[..., self._rows, self._columns]
        pulled[..., self._diagonal] = (by_factor * factor).sum(axis=-1)
        return pulled

    def contains(self, value: Array) -> bool:
        try:
            return bool(np.isfinite(np.linalg.cholesky(value)).all())
        except np.linalg.LinAlgError:
            return False

    def inside(self, value: Array) -> Array:
        return (value + value.mT) / 2


class Chart:
    def __init__(self, blocks: dict[str, Block]) -> None:
        self.blocks = blocks
        ends = np.cumsum([0, *(block.size for block in blocks.values())])
        self.slices = {name: slice(ends[place], ends[place + 1]) for place, name in enumerate(blocks)}
        self.size = int(ends[-1])
        self.logarithmic = _joined(block.logarithmic for block in blocks.values()).astype(bool)

    def values(self, u: Array) -> Values:
        return {name: block.value(u[self.slices[name]]) for name, block in self.blocks.items()}

    def coordinates(self, values: Values) -> Array:
        return _joined(block.coordinates(values[name]) for name, block in self.blocks.items())

    def pull(self, u: Array, gradient: Values) -> Array:
        return _joined(block.pull(u[self.slices[name]], gradient[name]) for name, block in self.blocks.items())

    def contains(self, values: Values) -> bool:
        return all(block.contains(np.asarray(values[name])) for name, block in self.blocks.items())

    def inside(self, values: Values) -> Values:
        return {name: block.inside(np.asarray(values[name])) for name, block in self.blocks.items()}

    def admitted(self, values: Values) -> Values | None:
        found = {}
        for name, block in self.blocks.items():
            if (value := block.admitted(np.asarray(values[name]))) is None:
                return None
            found[name] = value
        return found

    def flat(self, values: Values) -> Array:
        return _joined(values[name] for name in self.blocks)

    def unflat(self, entries: Array) -> Values:
        ends = np.cumsum([prod(block.shape) for block in self.blocks.values()])
        pieces = zip(self.blocks.items(), np.split(entries, ends[:-1]), strict=True)
        return {name: piece.reshape(block.shape) for (name, block), piece in pieces}

    def jacobian(self, u: Array) -> Array:
        """Of the flat entries in the coordinates."""
        entries = [(block, self.slices[name]) for name, block in self.blocks.items() if isinstance(block, Entries)]
        if len(entries) == len(self.blocks):
            return np.diag(_joined(block.derivatives(u[place])[0] for block, place in entries))
        steps = 1e-5 * np.where(self.logarithmic, 1, 1 + np.abs(u))
        columns = [self.flat(self.values(u + step)) - self.flat(self.values(u - step)) for step in np.diag(steps)]
        return np.stack(columns, axis=1) / (2 * steps)


def _joined(arrays: Iterable[Any]) -> Array:
    return np.concatenate([np.zeros(0), *arrays], axis=None)
