"""The raw numbers that points are made of. They have few binary digits, so that sums and products stay exact."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Array

TAME, ROUND, BROAD, WILD = range(4)
"""The temper of a point: generic and near 1; small and round; of moderate scales; anything at all."""

_STOCK = 512
_GENERIC, _ROUND, _SPREAD, _SPECIAL, _EXTREME = range(5)
_STYLES = np.array(
    [
        [_GENERIC] * 8,
        [_ROUND] * 8,
        [_GENERIC] * 5 + [_SPREAD] * 3,
        [_GENERIC, _GENERIC, _GENERIC, _ROUND, _SPREAD, _SPECIAL, _SPECIAL, _EXTREME],
    ]
)
"""By temper: the stocks from which a symbol may take its entries."""
_OCTAVES = np.array([[0] * 8, [0] * 8, [0, 0, 0, 1, 2, 2, 3, 3], [0, 0, 0, 2, 4, 8, 16, 36]])
"""By temper: how far a symbol's scale may be from 1."""
_RECIPES = 2048
"""For each temper."""
_DOMINANCE = 1024
_UNUSUAL = np.array([temper in (ROUND, WILD) for temper in range(4)])
_NUDGES = np.array([0, 0, 2**-5, 2**-12])


def constants_in(exprs: Iterable[Expr]) -> list[float]:
    """The positive numbers that are written out, 10⁴ and 1/3 among them."""
    found = set()
    for each in {each for each in walk(*exprs) if isinstance(each, t.Number | t.Div | t.Power) and not each.free}:
        value = rational_value(each)
        if isinstance(each, t.Power):
            base, exponent = rational_value(each.base), rational_value(each.exponent)
            value = base ** int(exponent) if base and exponent and abs(exponent) <= 100 else None
        if value:
            with suppress(OverflowError):
                found.add(abs(float(value)))
    return sorted(each for each in found if 1e-100 < each < 1e100)


@cache
def _stocks() -> tuple[Array, Array, Array]:
    """The entries of each style; and the powers and multiples of a claim's constants that make the special ones."""
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], (5, _STOCK))
    generic = rng.integers(1200, 9000, (5, _STOCK)) / 4096
    stocks = generic * 2.0 ** np.rint(rng.uniform(-1, 1, (5, _STOCK)) * np.array([[0], [0], [3], [0], [30]]))
    stocks[_ROUND] = rng.choice([0, 0, 1, 1, 1, 1, 2, 2, 3, 0.5], _STOCK)
    factors = rng.choice([1, 1, 1, 1, 1, 0, 0.5, 2, 32, 1 - 2**-6, 1 + 2**-6, 1 - 2**-20, 1 + 2**-20], _STOCK)
    return stocks * signs, rng.integers(0, 7, _STOCK).clip(4) - 4, factors * rng.choice([1, 1, -1], _STOCK)


class _Recipes(NamedTuple):
    """How the value of one symbol at one point is made. They are rolled in advance, so that a draw is a few lookups.

    Entries x come from the stock at `start`, and become `shared` · x₁ + `own` · x; one is then multiplied by `lead`.
    """

    start: Array
    shared: Array
    own: Array
    lead: Array


@cache
def _recipes(is_array: bool) -> _Recipes:
    """Those of each temper lie together."""
    rng, tempers = np.random.default_rng(1), np.arange(4).repeat(_RECIPES)
    dice = np.indices((4, 8, 8, 8, _RECIPES // 512))[1:4].reshape(3, -1)
    styles = _STYLES[tempers, dice[0]]
    scales = 2.0 ** np.rint(_OCTAVES[tempers, dice[1]] * rng.uniform(-1, 1, len(tempers)) * (styles != _SPECIAL))
    # Equal entries, nearly equal ones, one sign and one dominant entry are where bounds are tight.
    wild, round_ = (tempers == WILD) & is_array, (tempers == ROUND) & is_array
    equal, zero = (wild | round_) & (dice[2] == 0), round_ & (dice[2] == 1) & (dice[1] < 3)
    close, positive, dominant = (wild & (dice[2] == face) for face in (1, 2, 3))
    own = np.select([equal | zero, close, dominant], [0, 1 / 64, 1 / _DOMINANCE], 1)
    start = (styles + 5 * positive) * _STOCK
    return _Recipes(
        start[:, None], (scales * (equal | close))[:, None], (scales * own)[:, None], np.where(dominant, _DOMINANCE, 1)
    )


@lru_cache(maxsize=256)
def _fixed_rows(tempers: bytes) -> tuple[Array, Array, Array]:
    """The points of a batch that are not left to chance: the origin, all ones, and identity matrices.

    They are the plainest counterexamples, and equal entries or singular values meet bounds that grow with the size.
    """
    round_, wild = (np.flatnonzero(np.frombuffer(tempers, dtype=int) == each) for each in (ROUND, WILD))
    return round_[2:3], np.append(round_[3:4], wild[1:2]), wild[2:3]


class Palette:
    def __init__(self, rng: np.random.Generator, constants: Iterable[float] = (), reach: int = 6) -> None:
        self.rng = rng
        self.reach = reach
        """Integers stay about this close to 0 or to their bounds."""
        self.constants = np.array([1.0, *constants])

    @cached_property
    def _stock(self) -> Array:
        """All styles in a row, and then all again without their signs."""
        stocks, powers, factors = _stocks()
        forms = np.array([self.constants, 1 / self.constants, self.constants**2])
        special = forms[powers, self.dice(len(self.constants), _STOCK)] * factors
        signed = np.concatenate([*stocks[:_SPECIAL], special, *stocks[_SPECIAL + 1 :]])
        return np.concatenate([signed, np.abs(signed)])

    def dice(self, faces: int, shape: int | tuple[int, ...]) -> Array:
        """From 0. A third of the time of `rng.integers`."""
        return (self.rng.random(shape) * faces).astype(int)

    def reals(self, tempers: Array, dimensions: tuple[int, ...]) -> Array:
        """Of shape (len(tempers), *dimensions)."""
        count, entries = len(tempers), prod(dimensions)
        recipes, chosen = _recipes(entries > 1), tempers * _RECIPES + self.dice(_RECIPES, count)
        drawn = self._stock.take(recipes.start.take(chosen, axis=0) + self.dice(_STOCK, (count, entries)))
        values = recipes.own.take(chosen, axis=0) * drawn
        origin, ones, identity = _fixed_rows(tempers.astype(int, copy=False).tobytes())
        if entries > 1:
            values += recipes.shared.take(chosen, axis=0) * drawn[:, :1]
            values[np.arange(count), self.dice(entries, count)] *= recipes.lead.take(chosen)
            if min(dimensions[-2:]) > 1:
                values.reshape(count, *dimensions)[identity] = np.eye(dimensions[-2], dimensions[-1])
        values[origin], values[ones] = 0, 1
        return values.reshape(count, *dimensions)

    def chance(self, tempers: Array, probability: float, rank: int) -> Array:
        """Picks some of the round and wild points, as a mask with `rank` axes."""
        picked = _UNUSUAL.take(tempers) & (self.rng.random(len(tempers)) < probability)
        return picked.reshape(-1, *[1] * (rank - 1))

    def near_twin(self, tempers: Array, values: Array, twin: Array) -> Array:
        """At some points, the values of the twin or nearly so."""
        picked = self.chance(tempers, 0.12, values.ndim)
        return np.where(picked, twin + values * _NUDGES.take(self.dice(len(_NUDGES), picked.shape)), values)
