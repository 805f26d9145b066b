"""The raw numbers that points are made of. They have few binary digits, so that sums and products stay exact."""

from collections.abc import Iterable
from functools import cache
from math import prod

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


def constants_in(exprs: Iterable[Expr]) -> list[float]:
    """The positive numbers that are written out, 10⁴ and 1/3 among them."""
    found = set()
    for each in (each for expr in exprs for each in walk(expr)):
        value = rational_value(each)
        if isinstance(each, t.Power):
            base, exponent = rational_value(each.base), rational_value(each.exponent)
            value = base ** int(exponent) if base and exponent and abs(exponent) <= 100 else None
        if value and 1e-100 < abs(value) < 1e100:
            found.add(abs(float(value)))
    return sorted(found)


@cache
def _stocks() -> Array:
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], (5, _STOCK))
    generic = rng.integers(1200, 9000, (5, _STOCK)) / 4096
    stocks = generic * 2.0 ** np.rint(rng.uniform(-1, 1, (5, _STOCK)) * np.array([[0], [0], [3], [0], [30]]))
    stocks[_ROUND] = rng.choice([0, 0, 1, 1, 1, 1, 2, 2, 3, 0.5], _STOCK)
    return stocks * signs


class Palette:
    def __init__(self, rng: np.random.Generator, constants: Iterable[float] = (), reach: int = 6) -> None:
        self.rng = rng
        self.reach = reach
        """Integers stay about this close to 0 or to their bounds."""
        self.constants = np.array([1.0, *constants])
        bases = rng.choice(self.constants, _STOCK) ** rng.choice([1, 1, 1, 1, 1, -1, 2], _STOCK)
        factors = rng.choice([1, 1, 1, 1, 1, 0, 0.5, 2, 32, 1 - 2**-6, 1 + 2**-6, 1 - 2**-20, 1 + 2**-20], _STOCK)
        self._stocks = _stocks().copy()
        self._stocks[_SPECIAL] = bases * factors * rng.choice([1, 1, -1], _STOCK)

    def reals(self, tempers: Array, dimensions: tuple[int, ...]) -> Array:
        """Of shape (len(tempers), *dimensions)."""
        count, entries = len(tempers), prod(dimensions)
        dice = self.rng.integers(0, 8, (3, count))
        styles = _STYLES[tempers, dice[0]]
        values = self._stocks[styles[:, None], self.rng.integers(0, _STOCK, (count, entries))]
        if tempers.any():
            octaves = np.rint(_OCTAVES[tempers, dice[1]] * self.rng.uniform(-1, 1, count) * (styles != _SPECIAL))
            if entries > 1:
                # Equal entries, nearly equal ones, one sign and one dominant entry are where bounds are tight.
                pattern = np.where((tempers == WILD) | ((tempers == ROUND) & (dice[2] == 0)), dice[2], 7)[:, None]
                values = np.where(pattern <= 1, values[:, :1] + pattern * values / 64, values)
                values = np.where(((tempers == ROUND) & (dice[2] == 1) & (dice[1] < 3))[:, None], 0.0, values)
                values = np.where(pattern == 2, np.abs(values), values)
                values = np.where(
                    (pattern == 3) & (np.arange(entries) != dice[1, :, None] % entries), values / 1024, values
                )
            values = values * 2.0 ** octaves[:, None]
        # One point of each batch is the origin.
        values[np.flatnonzero(tempers == ROUND)[2:3]] = 0
        # Equal entries and equal singular values meet bounds that grow with the size, so they are not left to chance.
        wild = np.flatnonzero(tempers == WILD)
        if entries > 1:
            values[wild[1:2]] = 1
            if min(dimensions[-2:]) > 1:
                values[wild[2:3]] = np.broadcast_to(np.eye(dimensions[-2], dimensions[-1]), dimensions).ravel()
        return values.reshape(count, *dimensions)

    def chance(self, tempers: Array, probability: float, rank: int) -> Array:
        """Picks some of the round and wild points, as a mask with `rank` axes."""
        picked = ((tempers == WILD) | (tempers == ROUND)) & (self.rng.random(len(tempers)) < probability)
        return picked.reshape(-1, *[1] * (rank - 1))
