"""The sets that one symbol can be drawn from by construction.

A region draws raw floats, and `settle` makes of them a value that lies in it exactly (a vector is divided by its sum,
a matrix made orthonormal). For searching, `unfold` maps unconstrained coordinates to raw floats, and `fold` maps back.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Array, every, frozen, some
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.rules.derivatives import places
from numeric.oracle.rules.reductions import sweep_of
from numeric.oracle.sampling.palette import ROUND, TAME, WILD, Palette


@dataclass
class Region:
    symbol: Symbol

    @property
    def discrete(self) -> bool:
        return False

    def needs(self) -> list[Expr]:
        """What the region depends on."""
        return []

    def draw(self, evaluator: Evaluator, palette: Palette, tempers: Array) -> Array:
        return palette.reals(tempers, evaluator.dimensions(self.symbol))

    def settle(self, evaluator: Evaluator, raw: Array) -> Array:
        return raw

    def movable(self, dimensions: tuple[int, ...]) -> Array:
        """The entries that have a coordinate."""
        return np.full(dimensions, not self.discrete)

    def unfold(self, evaluator: Evaluator, coordinates: Array) -> Array:
        return coordinates

    def fold(self, evaluator: Evaluator, raw: Array) -> Array:
        return raw

    def raw_of(self, evaluator: Evaluator, value: Array) -> Array:
        """What settles to a value that lies in the region."""
        return value


class Bound(NamedTuple):
    quantifiers: tuple[t.ForAll, ...]
    target: Expr
    """The symbol, or the member or entry that is bounded."""
    limit: Expr
    upper: bool
    strict: bool


def _inside(lower: Array, upper: Array, distance: Array, unbounded: Array) -> Array:
    """At this distance from the lower limit, or else from the upper one."""
    if every(below := np.isfinite(lower)):
        return lower + distance
    return np.where(below, lower + distance, np.where(np.isfinite(upper), upper - distance, unbounded))


@lru_cache(maxsize=64)
def _lower_triangle(size: int) -> Array:
    return frozen(np.tri(size, dtype=bool))


def _mirrored(matrices: Array) -> Array:
    return np.where(_lower_triangle(matrices.shape[-1]), matrices, matrices.swapaxes(-1, -2))


@dataclass
class Box(Region):
    """Entries between bounds. They may be integers, mirror each other, or have `total` as their sum over `summed`."""

    bounds: list[Bound] = field(default_factory=list)
    integer: bool = False
    symmetric: bool = False
    total: Expr | None = None
    summed: tuple[int, ...] = ()
    _constant_limits: tuple[Array, Array] | None = field(default=None, init=False)

    @property
    def discrete(self) -> bool:
        return self.integer

    def needs(self) -> list[Expr]:
        ranges = [side for bound in self.bounds for each in bound.quantifiers for side in (each.lower, each.upper)]
        indices = [bound.target for bound in self.bounds if bound.target != self.symbol]
        return [bound.limit for bound in self.bounds] + ranges + indices + ([self.total] if self.total else [])

    @property
    def is_unbounded_integer(self) -> bool:
        ends = {
            bound.upper
            for bound in self.bounds
            if not bound.upper or rational_value(bound.limit) in range(8) or bound.limit.free
        }
        return self.integer and len(ends) < 2

    def limits(self, evaluator: Evaluator) -> tuple[Array, Array]:
        """The lowest and highest value of each entry, in arrays that broadcast."""
        if self._constant_limits:
            return self._constant_limits
        negated = [np.array(-np.inf), np.array(-np.inf)]
        for bound in self.bounds:
            limit = self._limit(evaluator, bound)
            if self.integer:
                limit = np.floor(limit + 1e-9) + 1 if bound.strict else np.ceil(limit - 1e-9)
            negated[bound.upper] = np.maximum(negated[bound.upper], limit)
        limits = negated[0], -negated[1]
        if not any(bound.quantifiers or bound.limit.free or bound.target != self.symbol for bound in self.bounds):
            self._constant_limits = limits if limits[0].ndim == limits[1].ndim == 0 else None
        return limits

    def _limit(self, evaluator: Evaluator, bound: Bound) -> Array:
        """Negated if it is an upper one."""
        sign = -1 if bound.upper else 1
        if bound.target == self.symbol and not bound.quantifiers:
            if (literal := rational_value(bound.limit)) is not None and abs(literal) < 1e308:
                return np.array(sign * float(literal))
            return sign * np.expand_dims(evaluator.floats(bound.limit), tuple(range(1, len(self.symbol.family) + 1)))
        dimensions = evaluator.dimensions(self.symbol)
        result = np.full((evaluator.batch, prod(dimensions) + 1), -np.inf)
        rows = np.arange(evaluator.batch)
        for each in bound.quantifiers:
            if (sweep := sweep_of(evaluator, each)) is None:
                return np.array(-np.inf)
            evaluator, rows = sweep.child, rows.repeat(sweep.counts)
        targets, limits = np.broadcast_arrays(
            evaluator.spread(places(evaluator, bound.target)), evaluator.floats(bound.limit)
        )
        np.maximum.at(result, (rows.reshape(-1, *[1] * (targets.ndim - 1)), targets), sign * limits)
        return result[:, :-1].reshape(-1, *dimensions)

    def draw(self, evaluator: Evaluator, palette: Palette, tempers: Array) -> Array:
        values = super().draw(evaluator, palette, tempers)
        if not (self.bounds or self.integer):
            return values
        lower, upper = self.limits(evaluator)
        tempers = tempers.reshape(-1, *[1] * (values.ndim - 1))
        if self.integer:
            return self._draw_integers(evaluator, palette, tempers, values, lower, upper)
        below, above = np.isfinite(lower), np.isfinite(upper)
        distance = np.abs(values)
        if any(bound.strict for bound in self.bounds):
            distance = np.where(distance == 0, 1.0, distance)
        moved = _inside(lower, upper, distance, values)
        if some(below & above):
            share = np.where(tempers == ROUND, np.minimum(distance, 3) / 4, distance / (1 + distance))
            part = (upper - lower) * share.astype(np.float32)
            moved = np.where(below & above, np.where(np.signbit(values), upper - part, lower + part), moved)
        return np.where((tempers == WILD) & (values > lower) & (values < upper), values, moved)

    def _draw_integers(
        self, evaluator: Evaluator, palette: Palette, tempers: Array, values: Array, lower: Array, upper: Array
    ) -> Array:
        rng, reach = palette.rng, np.where(tempers == TAME, 4, np.where(tempers == ROUND, 2, palette.reach))
        steps = np.floor((reach + 1.0) ** rng.random(values.shape)) - (rng.random(values.shape) < 0.25)
        steps = np.where(np.abs(values) > 1.5, np.floor(rng.random(values.shape) * (reach + 1)), steps)
        steps = np.where(tempers == TAME, palette.dice(5, values.shape), steps)
        width = upper - lower + 1
        steps = np.where(width <= reach, np.floor(rng.random(values.shape) * width), steps)
        steps = np.where((tempers == ROUND) & (values == 0), 0, steps)
        below, above = np.isfinite(lower), np.isfinite(upper)
        from_above = above & (~below | ((values < 0) & (width <= 4 * reach)))
        result = np.where(
            from_above, upper - steps, np.where(below, lower + steps, steps * np.where(values < 0, -1, 1))
        )
        nearest = np.rint(values)
        special = (tempers == WILD) & (nearest >= lower) & (nearest <= upper) & (np.abs(nearest) <= reach)
        result = np.where(special, nearest, result)
        # A slow growth shows only at the very end of the reach.
        last = np.arange(len(tempers)).reshape(tempers.shape) == len(tempers) - 1
        result = np.where(last & (tempers == WILD) & below & ~above, lower + reach, result)
        if self.total is None or len(self.summed) != 1 or not below.all():
            return result
        (axis,), floor = self.summed, np.broadcast_to(lower, values.shape)
        total = evaluator.floats(self.total).reshape(-1, *[1] * (values.ndim - 2))
        spare = np.clip(np.nan_to_num(total - floor.sum(axis=axis)), 0, 1e9).astype(int)
        shares = np.full(values.shape[axis], 1 / values.shape[axis])
        return floor + np.moveaxis(rng.multinomial(spare, shares), -1, axis)

    def settle(self, evaluator: Evaluator, raw: Array) -> Array:
        if self.symmetric:
            raw = _mirrored(raw)
        if self.total is None or self.integer:
            return raw
        arithmetic, sums = evaluator.arithmetic, raw.sum(axis=self.summed, keepdims=True)
        total = evaluator.value(self.total).reshape(-1, *[1] * (raw.ndim - 1))
        if any(bound.limit == t.ZERO and not bound.upper for bound in self.bounds):
            return arithmetic.divide(raw * total, sums)
        return raw + (total - sums) / arithmetic.array(raw.size // sums.size)

    def movable(self, dimensions: tuple[int, ...]) -> Array:
        return super().movable(dimensions) & (_lower_triangle(dimensions[-1]) if self.symmetric else True)

    def _chart_limits(self, evaluator: Evaluator) -> tuple[Array, Array, bool]:
        # A closed end is reached at a finite coordinate, where the map turns smoothly.
        lower, upper = self.limits(evaluator)
        return lower, upper, not all(bound.strict for bound in self.bounds)

    def unfold(self, evaluator: Evaluator, coordinates: Array) -> Array:
        if not self.bounds:
            return coordinates
        lower, upper, closed = self._chart_limits(evaluator)
        below, above = np.isfinite(lower), np.isfinite(upper)
        distance = coordinates**2 if closed else np.exp(coordinates)
        result = _inside(lower, upper, distance, coordinates)
        if not some(below & above):
            return result
        share = np.sin(coordinates) ** 2 if closed else 1 / (1 + 1 / distance)
        return np.where(below & above, lower + (upper - lower) * share, result)

    def fold(self, evaluator: Evaluator, raw: Array) -> Array:
        if not self.bounds:
            return raw
        lower, upper, closed = self._chart_limits(evaluator)
        below, above = np.isfinite(lower), np.isfinite(upper)
        distance = np.maximum(np.where(below, raw - lower, upper - raw), 1e-300)
        share = np.clip(distance / (upper - lower), 1e-300, 1 - 1e-16)
        if closed:
            return np.where(below & above, np.arcsin(np.sqrt(share)), np.where(below | above, np.sqrt(distance), raw))
        return np.where(below & above, np.log(share / (1 - share)), np.where(below | above, np.log(distance), raw))


@dataclass
class Choice(Region):
    """Each entry is one of the options. The raw value is the option's number."""

    options: tuple[Expr, ...]

    @property
    def discrete(self) -> bool:
        return True

    def needs(self) -> list[Expr]:
        return list(self.options)

    def limits(self, _: Evaluator) -> tuple[Array, Array]:
        return np.array(0.0), np.array(len(self.options) - 1.0)

    def draw(self, evaluator: Evaluator, palette: Palette, tempers: Array) -> Array:
        return 1.0 * palette.rng.integers(0, len(self.options), (len(tempers), *evaluator.dimensions(self.symbol)))

    def _values(self, evaluator: Evaluator, rank: int) -> list[Array]:
        return [evaluator.value(option).reshape(-1, *[1] * (rank - 1)) for option in self.options]

    def settle(self, evaluator: Evaluator, raw: Array) -> Array:
        numbers = np.rint(evaluator.arithmetic.floats(raw)) % len(self.options)
        return np.select([numbers == each for each in range(len(self.options))], self._values(evaluator, raw.ndim))

    def raw_of(self, evaluator: Evaluator, value: Array) -> Array:
        floats = evaluator.arithmetic.floats
        distances = [np.abs(floats(value - option)) for option in self._values(evaluator, value.ndim)]
        return evaluator.arithmetic.array(np.argmin(distances, axis=0))


@dataclass
class Definite(Region):
    """`offset` ± a positive definite or semidefinite matrix."""

    strict: bool
    offset: Expr = t.ZERO
    negative: bool = False

    def needs(self) -> list[Expr]:
        return [self.offset]

    def draw(self, evaluator: Evaluator, palette: Palette, tempers: Array) -> Array:
        dimensions = evaluator.dimensions(self.symbol)
        size, rank = dimensions[-1], len(dimensions) + 1
        factor = palette.reals(tempers, dimensions) * ~palette.chance(tempers, 0.1, rank)
        diagonal = np.abs(palette.reals(tempers, (*dimensions[:-1], 1)))
        diagonal = np.where(diagonal == 0, 1.0, diagonal) * evaluator.arithmetic.identity(size)
        tempers_by_entry = tempers.reshape(-1, *[1] * (rank - 1))
        if not self.strict:
            singular = palette.chance(tempers, 0.6, rank)
            ranks = palette.rng.integers(0, size, singular.shape)
            factor, diagonal = factor * (~singular | (np.arange(size) < ranks)), diagonal * ~singular
        gram = factor @ factor.swapaxes(-1, -2)
        return np.where(tempers_by_entry == ROUND, gram + diagonal, gram / 2 ** size.bit_length() + diagonal / 2)

    def settle(self, evaluator: Evaluator, raw: Array) -> Array:
        raw = -_mirrored(raw) if self.negative else _mirrored(raw)
        return raw if self.offset == t.ZERO else evaluator.value(self.offset) + raw

    def raw_of(self, evaluator: Evaluator, value: Array) -> Array:
        raw = value - evaluator.value(self.offset)
        return -raw if self.negative else raw

    def movable(self, dimensions: tuple[int, ...]) -> Array:
        return np.broadcast_to(_lower_triangle(dimensions[-1]), dimensions)

    def unfold(self, evaluator: Evaluator, coordinates: Array) -> Array:
        factor = np.where(_lower_triangle(coordinates.shape[-1]), coordinates, 0.0)
        if self.strict:
            factor = np.where(np.eye(factor.shape[-1], dtype=bool), np.exp(factor), factor)
        return factor @ factor.swapaxes(-1, -2)

    def fold(self, evaluator: Evaluator, raw: Array) -> Array:
        diagonal = np.eye(raw.shape[-1], dtype=bool)
        factor = evaluator.arithmetic.cholesky(raw * (1 + 1e-14 * diagonal) + 1e-100 * diagonal)
        return np.where(diagonal, np.log(factor), factor) if self.strict else factor


@dataclass
class Orthonormal(Region):
    """Has orthonormal columns, or rows. A unit vector is the case of one column."""

    rows: bool = False

    def settle(self, evaluator: Evaluator, raw: Array) -> Array:
        arithmetic, rest = evaluator.arithmetic, raw.swapaxes(-1, -2) if self.rows else raw
        if rest.shape[-1] > rest.shape[-2]:
            return arithmetic.full(raw.shape, np.nan)
        columns = []
        while rest.shape[-1]:
            first, rest = rest[..., :1], rest[..., 1:]
            columns.append(arithmetic.divide(first, arithmetic.apply("sqrt", first.swapaxes(-1, -2) @ first)))
            rest = rest - columns[-1] * (columns[-1].swapaxes(-1, -2) @ rest)
        result = np.concatenate(columns, axis=-1)
        return result.swapaxes(-1, -2) if self.rows else result


@dataclass
class Determined(Region):
    """Equal to an expression in other symbols."""

    value: Expr

    def needs(self) -> list[Expr]:
        return [self.value]

    def settle(self, evaluator: Evaluator, raw: Array) -> Array:
        return np.broadcast_to(evaluator.value(self.value), raw.shape)

    def movable(self, dimensions: tuple[int, ...]) -> Array:
        return np.zeros(dimensions, dtype=bool)
