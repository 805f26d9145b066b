"""What every search keeps track of, and how it draws and judges a round of points."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from derive.tree.nodes import Symbol
from numeric.oracle.arithmetic import Array
from numeric.oracle.claims.trial import Outcome
from numeric.oracle.errors import Inconclusive
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.sampler import Batch
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.search.hunting import switches
from numeric.oracle.search.judging import Judge, Point


class Refuted(Exception):
    def __init__(self, point: Point) -> None:
        self.point = point


class Search(ABC):
    def __init__(self, judge: Judge, quick: bool) -> None:
        self.judge, self.test, self.sampler, self.log = judge, judge.test, judge.sampler, judge.log
        self.quick = quick
        self.points: list[Point] = []
        self.screened = 0
        self.obstacles: list[tuple[Sizes, str]] = []
        """The sizes at which nothing could be computed, and why."""
        self.touching: list[Point] = []
        """Where the sides of a strict inequality seem to meet."""
        self.blind_spot = ""
        """Where the claim may well fail without the search being able to see it."""
        self._switches = switches(self.test, frozenset(self.sampler.symbols))
        self._satisfiable = False
        self._smallest = self.sampler.chooser.near([1] * len(self.sampler.chooser.symbols))

    @abstractmethod
    def run(self) -> None:
        """Raises `Refuted`."""

    @abstractmethod
    def try_more(self) -> None:
        """Further ordinary points, for when those so far were all special in some way. Raises `Refuted`."""

    def tally(self, outcome: Outcome) -> list[Point]:
        return [point for point in self.points if point.trial.outcome is outcome]

    def typical(self) -> Point | None:
        """A point at which the claim holds, with sizes that differ if there is one."""
        agreeing = self.tally(Outcome.AGREES)
        return min(agreeing, key=lambda point: (point.plain, point.sizes == self._smallest), default=None)

    def _small_sizes(self, largest: int) -> Iterator[Sizes | None]:
        """Without end, and None where the facts allow nothing like what is wished for.

        The smallest come first, since most slips show there and then need no shrinking. A quick search leaves them out.
        """
        number, rng, near = len(self.sampler.chooser.symbols), self.log.rng, self.sampler.chooser.near
        distinct = 2 + np.arange(number) % (largest - 1)
        if not self.quick:
            yield self._smallest
        yield near(distinct)
        yield near(distinct[::-1] + (number == 1))
        yield near(np.roll(largest + 2 - distinct, number > 2))
        for place in rng.permutation(number if number > 1 else 0)[:3]:
            yield near(np.where(np.arange(number) == place, 1, distinct[::-1] if place % 2 else distinct))
        yield near(np.full(number, 2))
        while True:
            yield near(rng.integers(1, largest + 1, number))

    def _with_large(self, small: Sizes, symbol: Symbol, size: int) -> Sizes | None:
        sizes = self.sampler.chooser.near([size if each == symbol else min(small[each], 2) for each in small])
        return sizes if sizes is not None and sizes[symbol] >= size else None

    def _round(self, sizes: Sizes, tempers: Array, inspect: Callable[[Batch], None], *, optional: bool = False) -> bool:
        """Whether it came off. An optional round may prove too large, and that casts no doubt on the claim."""
        self.log.functions += 1
        try:
            with Floats() as floats:
                if batch := self.sampler.draw(floats, sizes, tempers, insist=not self._satisfiable):
                    self._satisfiable = True
                    inspect(batch)
                return batch is not None
        except Inconclusive as obstacle:
            self.obstacles += [] if optional else [(sizes, str(obstacle))]
            return False

    def _look_closely(self, point: Point, bits: int) -> None:
        """The same point again, at a much higher precision."""
        latest, self.log.functions = self.log.functions, point.functions
        with suppress(Inconclusive):
            self._record(self.judge.points(point.sizes, point.raw, np.array([point.temper]), bits))
        self.log.functions = latest

    def _record(self, points: list[Point]) -> None:
        self.points += points
        if points and points[-1].trial.outcome is Outcome.FAILS:
            raise Refuted(points[-1])
