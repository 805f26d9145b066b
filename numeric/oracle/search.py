"""The search for a counterexample: which sizes and points are tried, and in what order."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Literal

import numpy as np

from derive.tree import nodes as t
from derive.tree.traversal import contains
from numeric.oracle.arithmetic import Array
from numeric.oracle.claims.trial import Outcome, Trial
from numeric.oracle.coverage import Coverage
from numeric.oracle.errors import Inconclusive
from numeric.oracle.floats import Floats
from numeric.oracle.hunting import (
    around_switch,
    as_fractions,
    creep,
    relative_slack,
    rounded,
    suspects,
    switches,
    tighten,
    touches,
)
from numeric.oracle.judging import Judge, Point
from numeric.oracle.rules.functions import STEEP
from numeric.oracle.sampling.palette import BROAD, ROUND, TAME, WILD
from numeric.oracle.sampling.regions import Box
from numeric.oracle.sampling.sampler import Batch
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.sampling.space import Raw, count, join, take

Effort = Literal["full", "quick"]

_MIX = np.array([TAME, ROUND, WILD, BROAD, WILD, ROUND, WILD, WILD])
_HEAVY_MIX = np.array([TAME, ROUND, BROAD, BROAD, WILD])
_HEAVY_TEMPERS = (TAME, BROAD, ROUND, TAME, BROAD, ROUND, BROAD, TAME)
_DEAR = 1_500_000
"""The work, about a second's worth, beyond which a heavy claim gets no optional trials."""
_BALL_WORK = 1500
"""What the points judged in one round may cost, beyond the first few."""


class Refuted(Exception):
    def __init__(self, point: Point) -> None:
        self.point = point


class Search:
    def __init__(self, judge: Judge, effort: Effort) -> None:
        self.judge, self.test, self.sampler, self.log = judge, judge.test, judge.sampler, judge.log
        self.quick = effort == "quick"
        self.points: list[Point] = []
        self.screened = 0
        self.satisfiable = False
        self.obstacles: list[tuple[Sizes, str]] = []
        """The sizes at which nothing could be computed, and why."""
        self.touching: list[Point] = []
        """Where the sides of a strict inequality seem to meet."""
        self._switches = switches(self.test, frozenset(self.sampler.symbols))
        self._coverage = Coverage(self.test, self._switches, self.sampler.palette.constants)
        self._first_cost = self._cost = 0.0
        """Of one point, in the first round and in the last, in numbers computed."""

    def run(self) -> None:
        """Raises `Refuted`."""
        if not self.sampler.symbols and self.test.heavy:
            self._round({}, 1)
        elif self.test.heavy:
            self._run_heavy()
        else:
            self._run_light()

    def tally(self, outcome: Outcome) -> list[Point]:
        return [point for point in self.points if point.trial.outcome is outcome]

    def _wishes(self) -> Iterator[Array]:
        """Small sizes without end: all different first, then the special cases."""
        number, rng = len(self.sampler.chooser.symbols), self.log.rng
        distinct = 2 + np.arange(number) % (3 if self.test.heavy else 4)
        yield distinct
        yield distinct[::-1] + (number == 1)
        yield np.ones(number, dtype=int)
        yield np.roll(distinct, 1) + (2 if number < 3 or not self.test.heavy else 0) - (self.test.heavy and number == 2)
        for place in rng.permutation(number if number > 1 else 0)[:3]:
            yield np.where(np.arange(number) == place, 1, distinct[::-1] if place % 2 else distinct)
        yield np.full(number, 2)
        while True:
            yield rng.integers(1, 5 if self.test.heavy else 7, number)

    def _run_light(self) -> None:
        number = len(self.sampler.chooser.symbols)
        planned = 2 if self.quick else (3, 4, 6, 7)[min(number, 3)]
        tried: list[Sizes] = []
        for attempt, wish in zip(range(24), self._wishes(), strict=False):
            enough = len(self.tally(Outcome.AGREES)) >= (3 if self.sampler.symbols else 1)
            if (attempt >= planned or not self.sampler.symbols) and (enough or (attempt >= 8 and not number)):
                break
            if (sizes := self.sampler.chooser.near(wish)) is not None and (
                sizes not in tried or not number or not enough
            ):
                tried.append(sizes)
                points = 24 if self.quick or self._first_cost > 1500 else 96 if number else 256
                self._round(sizes, points, hunt=not self.quick and len(tried) <= 3)
        written = [int(each) for each in self.sampler.palette.constants if each in range(6, 65)]
        for size, place in islice(
            product(written[::-1], range(number)), 4 if self._first_cost < 500 and not self.quick else 0
        ):
            # A number in the claim may be the size at which something changes, or an index that needs this size.
            for wish in (np.where(np.arange(number) == place, size, 2), np.full(number, min(size + 1, 9)))[
                : 1 + (not enough)
            ]:
                if (sizes := self.sampler.chooser.near(wish)) is not None:
                    self._optional_round(sizes, 96 if self._first_cost < 100 else 24)
        if not self.quick and (agreeing := self.tally(Outcome.AGREES)):
            self._look_closely(agreeing[0])
            self._grow(agreeing[0].sizes)
            if any(contains(side, t.Function) for side in (self.test.left, self.test.right)):
                self.log.functions = STEEP
                for _ in range(8 if self.test.is_order else 1):
                    self._optional_round(agreeing[0].sizes, 24)

    def _run_heavy(self) -> None:
        least, most = (2, 2) if self.quick else (10, 24) if self.test.is_order else (6, 10)
        for attempt, wish in zip(range(40), self._wishes(), strict=False):
            agreeing = len(self.tally(Outcome.AGREES))
            if agreeing >= (least if self.log.work > 20_000 else most) or (agreeing >= 4 and self.log.work > _DEAR):
                break
            if len(self.obstacles) + len(self.tally(Outcome.VAGUE)) >= 6 + agreeing:
                break
            if (sizes := self.sampler.chooser.near(wish)) is not None:
                self._round(sizes, 60, temper=_HEAVY_TEMPERS[attempt % len(_HEAVY_TEMPERS)])
        if not self.quick and (agreeing_points := self.tally(Outcome.AGREES)):
            self._roam(agreeing_points[0].sizes)

    def _roam(self, small: Sizes) -> None:
        """An equation between smooth sides that holds near 1 holds far away too. A bound or a branch need not."""
        palette, budget = self.sampler.palette, self.log.work + _DEAR
        landmarks = bool(np.abs(np.log2(palette.constants)).max() > 3)
        # Coincidences are where integrals and limits jump, and where strict bounds are met.
        for _ in range(
            4
            if self.test.strict
            or self._switches
            or not any(contains(side, t.Law, t.Optimum) for side in (self.test.left, self.test.right))
            else 1
        ):
            if self._coverage.unseen and self.log.work < 100_000:
                self._optional_round(small, 60, temper=ROUND)
        if not (self.test.is_order or landmarks or self._switches):
            return
        for attempt in range(24 if self.test.is_order else 12 if landmarks else 3):
            palette.reach = (6, 40, 400)[attempt % 3]
            if self.log.work < budget and self.sampler.space.regions:
                self._optional_round(small, 100, temper=WILD)
        palette.reach = 6
        for size, symbol in product((12, 36) if self.test.is_order else (7,), list(small)[:3]):
            sizes = self.sampler.chooser.near([size if each == symbol else min(small[each], 2) for each in small])
            if sizes is not None and self.log.work < budget:
                self._optional_round(sizes, 40)
        if self.test.is_order and not self.sampler.space.equations:
            self.points += (walked := creep(self.judge, self.tally(Outcome.AGREES), self.log.work + _DEAR))
            if walked and walked[-1].trial.outcome is Outcome.FAILS:
                raise Refuted(walked[-1])

    def _grow(self, small: Sizes) -> None:
        """Larger sizes and integers, one at a time, for as long as they are affordable."""
        palette, limit, typical = self.sampler.palette, 4 if self.test.is_order else 1, self._first_cost
        for symbol in list(small)[:4]:
            cost, previous = typical, small[symbol]
            for size in (11, 36, 300)[: 3 if self.test.is_order else 2]:
                sizes = self.sampler.chooser.near([size if each == symbol else min(small[each], 2) for each in small])
                if sizes is None or sizes[symbol] < size or (size > 11 and cost > 400 * limit):
                    break
                points = int(np.clip(30_000 * limit / (cost * (size / previous) ** 2 + 1), 8 if cost < 5000 else 1, 48))
                cost, previous = self._optional_round(sizes, points, hunt=size == 11 and len(small) < 3), size
        if any(
            isinstance(region, Box) and region.is_unbounded_integer for region in self.sampler.space.regions.values()
        ):
            for palette.reach in (40, 400, 20_000, 10**7):
                if (
                    self._optional_round(
                        small, (256 if self._cost < 40 else 64) if palette.reach < 1000 or self._cost < 40 else 16
                    )
                    > 400 * limit
                ):
                    break
            palette.reach = 6

    def _optional_round(self, sizes: Sizes, points: int, *, temper: int = TAME, hunt: bool = False) -> float:
        """One that may prove too large without harm. Returns the cost of a point."""
        obstacles = len(self.obstacles)
        self._round(sizes, points, temper=temper, hunt=hunt, large=True)
        blocked = len(self.obstacles) > obstacles
        del self.obstacles[obstacles:]
        return np.inf if blocked else self._cost

    def _look_closely(self, point: Point) -> None:
        """One point at a much higher precision, which also sees differences like 1 − Φ(c) for the claim's constants."""
        largest = min(max(self.sampler.palette.constants[self.sampler.palette.constants <= 1000]), 100)
        bits = int(min(768 + 0.8 * largest**2, 8192)) if self.sampler.symbols else 8192
        try:
            self._judge(point.sizes, point.raw, np.array([point.temper]), bits, point.functions)
        except Inconclusive:
            return

    def _round(self, sizes: Sizes, points: int, *, temper: int = TAME, hunt: bool = False, large: bool = False) -> None:
        self.log.functions += 1
        self._cost = np.inf
        try:
            with Floats() as floats:
                tempers = np.resize(np.insert(_HEAVY_MIX, 0, [temper] * 5) if self.test.heavy else _MIX, points)
                batch = self.sampler.draw(floats, sizes, tempers, insist=not self.satisfiable)
                if batch is None:
                    return
                self.satisfiable = True
                if self.test.heavy:
                    self._judge_one(batch, temper)
                    return
                self._screen(batch, large)
                if hunt and batch.raw:
                    self._hunt(batch)
        except Inconclusive as obstacle:
            self.obstacles.append((sizes, str(obstacle)))

    def _judge_one(self, batch: Batch, temper: int) -> None:
        rows, before = [self._coverage.pick(batch, temper)], len(self.tally(Outcome.AGREES))
        try:
            self._judge(batch.sizes, take(batch.raw, rows), batch.tempers[rows])
        finally:
            self._coverage.record(len(self.tally(Outcome.AGREES)) > before)

    def _screen(self, batch: Batch, large: bool = False) -> None:
        before = self.log.entries
        self.test.slack(batch.evaluator)
        self._cost = (self.log.entries - before) / len(batch.tempers) + self.sampler.cost(batch.base)
        self._first_cost = self._first_cost or self._cost
        self.screened += len(batch.tempers)
        affordable = int(_BALL_WORK / (self._cost + 30))
        rows = suspects(
            self.test, batch, min(max(affordable, 1 if large or self.quick else 3), 24), self._undefined_sides()
        )
        if large and affordable < 1:
            # Only what seems to fail is worth its price in balls.
            rows = rows[relative_slack(self.test, batch.evaluator)[rows] < -1e-6][: 1 + (self._cost < 20_000)]
            rows = rows[(batch.tempers[rows] < WILD) | self.test.is_order]
        if len(rows):
            self._judge(batch.sizes, take(batch.raw, rows), batch.tempers[rows])

    def _undefined_sides(self) -> set[str]:
        return {point.trial.undefined for point in self.points}

    def _hunt(self, batch: Batch) -> None:
        if self._cost > 3000:
            return
        found = (
            [around_switch(switch, self.sampler, batch) for switch in self._switches[:4]]
            if self.log.functions == 1
            else []
        )
        if self.test.is_order and (ends := tighten(self.test, self.sampler, batch, 6 if batch.sizes else 14)):
            found += [ends, rounded(ends, 2)]
            if self.test.strict and len(rows := touches(self.test, self.sampler, batch, ends)):
                near = take(ends, rows[:1])
                self._judge(
                    batch.sizes, join(as_fractions(near), rounded(near, 2), rounded(near, 4)), np.full(3, ROUND)
                )
                self.touching.append(Point(batch.sizes, rounded(near, 6), WILD, self.log.functions, Trial(Outcome.TIE)))
        if not (candidates := [each for each in found if each]):
            return
        raw, space = join(*candidates), self.sampler.space
        rows = np.flatnonzero(space.satisfied(space.bind(batch.base, raw)))
        if len(rows):
            raw = take(raw, rows)
            self._screen(Batch(batch.sizes, raw, np.full(count(raw), WILD), batch.base, space.bind(batch.base, raw)))

    def _judge(
        self, sizes: Sizes, raw: Raw, tempers: Array, bits: int | None = None, functions: int | None = None
    ) -> None:
        latest = self.log.functions
        self.log.functions = functions or latest
        points = self.judge.points(sizes, raw, tempers, bits)
        self.log.functions = latest
        self.points += points
        if points and points[-1].trial.outcome is Outcome.FAILS:
            raise Refuted(points[-1])
