"""The search for a claim that is cheap to evaluate: hundreds of points in floats, and the telling ones in balls."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, product

import numpy as np

from derive.tree import nodes as t
from numeric.oracle.claims.trial import Outcome, Trial, overlap
from numeric.oracle.errors import Inconclusive
from numeric.oracle.floats import Floats
from numeric.oracle.rules.functions import STEEP
from numeric.oracle.sampling.facts import operator_of
from numeric.oracle.sampling.palette import BROAD, ROUND, TAME, WILD
from numeric.oracle.sampling.raw import Raw, count, join, take
from numeric.oracle.sampling.regions import Box
from numeric.oracle.sampling.sampler import Batch
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.search.base import Search
from numeric.oracle.search.extremes import extreme_points
from numeric.oracle.search.hunting import (
    around_switch,
    as_familiar,
    on_switch,
    relative_slack,
    rounded,
    suspects,
    tighten,
    touches,
)
from numeric.oracle.search.judging import Point
from numeric.oracle.search.shrinking import plainest_failure

_MIX = np.resize([TAME, ROUND, WILD, BROAD, WILD, ROUND, WILD, WILD], 4096)
_ROUNDS = (3, 4, 6, 7)
"""At small sizes, by how many sizes there are."""
_ELEMENTARY = frozenset({"exp", "log", "sqrt", "abs", "sinh", "cosh", "tanh", "max", "min"})
"""Functions that are quick even to a million bits."""
_BALL_COST = 1500
"""What the points judged in one round may cost, beyond the first few. A cost is a count of numbers computed."""
_CLOSE_COST = 5e8
"""The most that the cost of a point, times its precision in bits, may be."""
_DESCENT_COST = 400_000
"""What the descent from one start may cost."""


class Screening(Search):
    _smallest_cost = _first_cost = _cost = 0.0
    """Of one point: at the smallest sizes, in the first round beyond them, and in the latest."""

    def run(self) -> None:
        self._try_small_sizes()
        if self.quick:
            return
        self._try_written_sizes()
        if typical := self.typical():
            self._look_closely(typical, self._close_bits(typical))
            self._try_sparse_solutions(small := typical.sizes)
            self._try_large_sizes(small)
            self._try_huge_sizes(small)
            self._try_large_integers(small)
            self._try_extremes(typical)
            self._try_rare_regions(typical)
            if self.test.mentions(t.Function):
                self.log.functions = STEEP
                for _ in range(8 if self.test.is_order else 1):
                    self._extra(small, 24)

    def try_more(self) -> None:
        for sizes in islice(self._small_sizes(5), 4):
            if sizes is not None:
                self._round(sizes, _MIX[:96], self._screen, optional=True)

    def _try_small_sizes(self) -> None:
        number, symbols = len(self.sampler.chooser.symbols), self.sampler.symbols
        is_constant = not symbols and not self.test.mentions(t.Function)
        planned = 1 if is_constant else 2 if self.quick else _ROUNDS[min(number, 3)]
        tried: list[Sizes] = []
        for attempt, sizes in enumerate(islice(self._small_sizes(5), 24 if number else 8)):
            enough = len(self.tally(Outcome.AGREES)) >= (3 if symbols else 1)
            if attempt >= planned and (enough or not symbols or len(self.obstacles) > 5):
                break
            if sizes is None or (sizes and sizes in tried and enough):
                continue
            tried.append(sizes)
            points = 3 if self.obstacles else 24 if self.quick or self._first_cost > 1500 else 96 if number else 256
            hunt = not self.quick and len(tried) <= 3
            screen = partial(self._screen, hunt=hunt, branches=len(tried) == 1 + bool(number))
            self._round(sizes, _MIX[:points], screen)
            if attempt == 0 and number and not self.quick:
                self._smallest_cost, self._first_cost = self._first_cost, 0
        self._first_cost = self._first_cost or self._smallest_cost

    def _try_written_sizes(self) -> None:
        """A number in the claim may be the size at which something changes, or an index that needs this size."""
        chooser = self.sampler.chooser
        number, written = (
            len(chooser.symbols),
            [int(each) for each in self.sampler.palette.constants if each in range(6, 65)],
        )
        for size, place in islice(product(written[::-1], range(number)), 4 if self._first_cost < 500 else 1):
            wishes = [np.where(np.arange(number) == place, size, 2)]
            wishes += [] if self.tally(Outcome.AGREES) else [np.full(number, size + 1)]
            for sizes in filter(None, map(chooser.near, wishes)):
                self._extra(sizes, 96 if self._first_cost < 100 else 24)

    def _try_large_sizes(self, small: Sizes) -> None:
        """One at a time, for as long as they are affordable. Bounds get more of this than equations do."""
        allowance = 4 if self.test.is_order else 1
        for symbol in list(small)[:4]:
            cost, previous = self._first_cost, small[symbol]
            for size in (11, 36, 300) if self.test.is_order else (11, 36):
                if (sizes := self._with_large(small, symbol, size)) is None or (size > 11 and cost > 400 * allowance):
                    break
                points = np.clip(30_000 * allowance / (cost * (size / previous) ** 2 + 1), 8 if cost < 5000 else 1, 48)
                cost, previous = self._extra(sizes, int(points), hunt=size == 11 and len(small) < 3), size

    def _try_huge_sizes(self, small: Sizes) -> None:
        """A number in a bound may stand where √d or log d belongs, and then it fails only at a huge size."""
        if not self.test.is_order or np.abs(np.log2(self.sampler.palette.constants)).max() <= 2:
            return
        for symbol in list(small)[:2] if self._first_cost < 200 else ():
            for size in (60, 2000, 10_000):
                sizes = self._with_large(small, symbol, size)
                if sizes is None or self._extra(sizes, 8) > 20 * size + 100_000 * (size < 100):
                    break

    def _try_sparse_solutions(self, small: Sizes) -> None:
        for size in (2, 3)[: 1 + bool(small)] if self.sampler.space.equations else ():
            sizes = self.sampler.chooser.near(np.full(len(small), size))
            with Floats() as floats, suppress(Inconclusive):
                if sizes is not None and (batch := self.sampler.draw_sparse(floats, sizes, 600)):
                    self._screen(batch, sparing=True)

    def _try_large_integers(self, small: Sizes) -> None:
        palette, cost = self.sampler.palette, self._first_cost
        if any(
            isinstance(region, Box) and region.is_unbounded_integer for region in self.sampler.space.regions.values()
        ):
            usual = palette.reach
            for palette.reach in (40, 400, 20_000, 10**7):
                plenty = 4096 if self.test.is_order and palette.reach > 40 else 256
                cost = self._extra(small, plenty if cost < 40 else 64 if palette.reach < 1000 else 16)
                if cost > (1600 if self.test.is_order else 400):
                    break
            palette.reach = usual

    def _try_extremes(self, point: Point) -> None:
        found = extreme_points(self.judge, point)
        if not found or self._first_cost * count(found[0]) > 4 * _BALL_COST:
            return
        raw, bits = found
        with suppress(Inconclusive):
            # Out here a value that cannot be computed is to be expected, so only a failure counts.
            for row, trial in enumerate(self.judge.trials(point.sizes, raw, bits)):
                if trial and trial.outcome is Outcome.FAILS:
                    self._record(self.judge.points(point.sizes, take(raw, [row]), np.array([WILD]), bits))

    def _try_rare_regions(self, point: Point) -> None:
        """Chance may have met a narrow region at its centre only, and a distant one not at all."""
        if self.sampler.space.inequalities and self._first_cost < 400:
            with Floats() as floats, suppress(Inconclusive):
                if batch := self.sampler.draw_scattered(floats, point.sizes, point.raw):
                    self._screen(batch, sparing=True)

    def _extra(self, sizes: Sizes, points: int, *, hunt: bool = False) -> float:
        """An optional round. Returns the cost of one of its points."""
        screen = partial(self._screen, hunt=hunt, sparing=True)
        return self._cost if self._round(sizes, _MIX[:points], screen, optional=True) else np.inf

    def _close_bits(self, point: Point) -> int:
        """Enough to see a difference like 1 − Φ(c) for the claim's constants, or like e⁻ˣ at this point."""
        constants = self.sampler.palette.constants
        bits = min(768 + 0.8 * constants[constants <= 1000].max() ** 2, 8192) if self.sampler.symbols else 8192
        if constants.max() > 30:
            sides = (self.test.left, self.test.right)
            functions = {each.function for each in self.test.nodes if isinstance(each, t.Apply)}
            elementary = functions <= _ELEMENTARY and not self.test.mentions(t.Derivative, t.Density)
            needed = 768 + 1.1 * self.judge.hidden_bits(point, *sides)
            if needed < min(2**21 if elementary else 2**15, _CLOSE_COST / (self._first_cost + 1)):
                bits = max(bits, needed)
            elif point.trial.left is not None and point.trial.right is not None:
                # A huge factorial is no sign that something tiny was dropped, as a tail is.
                is_tail = functions.isdisjoint(("gamma", "factorial"))
                if is_tail and overlap(point.trial.left, point.trial.right):
                    self.blind_spot = "the sides agree to hundreds of digits, but a tail in them is smaller still"
        return int(bits)

    def _screen(self, batch: Batch, *, hunt: bool = False, branches: bool = False, sparing: bool = False) -> None:
        before = self.log.entries
        slack = relative_slack(self.test, batch.evaluator)
        self._cost = (self.log.entries - before) / len(slack) + self.sampler.cost(batch.base)
        self._first_cost = self._first_cost or self._cost
        self.screened += len(slack)
        if batch.sizes is self._smallest and (plain := plainest_failure(self.judge, batch, slack)):
            self._record([replace(plain, plain=True)])
        affordable = int(_BALL_COST / (self._cost + 30))
        number = min(max(affordable, 1 if sparing or self.quick else 3), 24)
        rows = suspects(self.test, batch, slack, number, {point.trial.undefined for point in self.points})
        if sparing and not affordable:
            # Only what seems to fail is worth its price in balls.
            rows = rows[(slack[rows] < -1e-6) & ((batch.tempers[rows] < WILD) | self.test.is_order)]
            rows = rows[: 2 if self._cost < 20_000 else 1]
        # A point that plainly fails in floats nearly always fails in balls, and then the others are not needed.
        obvious = int(len(rows) > 0 and slack[rows[0]] < -1e-3 and batch.tempers[rows[0]] < WILD)
        for chosen in (rows[:obvious], rows[obvious:]):
            if len(chosen):
                self._record(self.judge.points(batch.sizes, take(batch.raw, chosen), batch.tempers[chosen]))
        if hunt and batch.raw and self._cost <= 3000:
            self._hunt(batch, self._switches[: 4 * branches])

    def _hunt(self, batch: Batch, switches: list[t.Expr]) -> None:
        space, cost = self.sampler.space, self._cost
        found = [self._hunt_branch(switch, batch) for switch in switches]
        iteration_cost = cost * (20 + min(self.sampler.entries(batch.base), 20) ** 2 / 2)
        iterations = int(np.clip(_DESCENT_COST / iteration_cost, 2, 6 if batch.sizes else 14))
        if self.test.is_order and (ends := tighten(self.test, self.sampler, batch, iterations)):
            found += [ends, rounded(ends, 2)]
            if self.test.strict and len(rows := touches(self.test, self.sampler, batch, ends)):
                self._judge_touching(batch.sizes, take(ends, rows[: 12 if space.unassured else 1]))
        if candidates := [each for each in found if each]:
            raw = join(*candidates)
            if count(raw := take(raw, np.flatnonzero(space.satisfied(space.bind(batch.base, raw))))):
                tempers = np.full(count(raw), WILD)
                self._screen(Batch(batch.sizes, raw, tempers, batch.base, space.bind(batch.base, raw)), sparing=True)
        self._cost = cost

    def _hunt_branch(self, switch: t.Expr, batch: Batch) -> Raw | None:
        """Where a value jumps, the claim can fail on the boundary alone. Floats cannot tell, so balls judge that."""
        around = around_switch(switch, self.sampler, batch)
        if around and self.test.jumps:
            for raw in filter(None, (on_switch(switch, self.sampler, batch), as_familiar(take(around, [0, 2])))):
                self._record(self.judge.points(batch.sizes, raw, np.full(count(raw), ROUND)))
        return around

    def _judge_touching(self, sizes: Sizes, near: Raw) -> None:
        """The sides may meet exactly at a simple number nearby. If not, the claim stays in doubt."""
        guesses = join(as_familiar(near), rounded(near, 2), rounded(near, 4))
        self._record(self.judge.points(sizes, guesses, np.full(count(guesses), ROUND)))
        # Under x ≠ y, or any other open condition, they may meet just where the condition fails.
        if all(operator_of(fact) in ("=", "<=", ">=") for fact in self.sampler.space.unassured):
            place = rounded(take(near, [0]), 6)
            self.touching.append(Point(sizes, place, WILD, self.log.functions, Trial(Outcome.TIE)))
