"""The search for a claim that takes an inexact method at every point: a few points, chosen with care."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import cycle, islice, product

import numpy as np

from derive.tree import nodes as t
from numeric.oracle.claims.trial import Outcome
from numeric.oracle.errors import Inconclusive
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.palette import BROAD, ROUND, TAME, WILD
from numeric.oracle.sampling.raw import take
from numeric.oracle.sampling.sampler import Batch
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.sampling.space import Chart
from numeric.oracle.search.base import Search
from numeric.oracle.search.coverage import Coverage
from numeric.oracle.search.ends import changes_regime, end_points
from numeric.oracle.search.judging import Judge, Point

_TEMPERS = (ROUND, TAME, BROAD, TAME, BROAD, ROUND, BROAD, TAME)
_DRAWS = {
    temper: np.resize([temper] * 5 + [TAME, ROUND, BROAD, BROAD, WILD], 100 if temper == WILD else 60)
    for temper in (TAME, ROUND, BROAD, WILD)
}
"""The points from which one of each temper is picked."""
_CHEAP, _DEAR = 20_000, 1_000_000
"""Amounts of work: below the first a claim gets more trials than it needs, and beyond the second fewer."""


def _exceeds(sizes: Sizes, others: Sizes) -> bool:
    return sizes != others and all(sizes[each] >= others[each] for each in sizes) and max(others.values()) > 2


class Probing(Search):
    def __init__(self, judge: Judge, quick: bool) -> None:
        super().__init__(judge, quick)
        self._coverage = Coverage(self.test, self._switches, self.sampler.palette.constants)
        self._landmarks = bool(np.abs(np.log2(self.sampler.palette.constants)).max() > 3)
        """The claim has large or tiny numbers in it, so it may fail far away or by very little."""

    def run(self) -> None:
        if self.sampler.symbols:
            self._try_small_sizes()
        else:
            for _ in range(4 if self.test.mentions(t.Function) else 1):
                self._probe({}, TAME)
        if self.quick or (first := self.typical()) is None:
            return
        worthwhile = self._landmarks or not self.sampler.symbols
        if worthwhile and self.log.work < _DEAR and not (first.trial.sampled or self.test.mentions(t.Optimum)):
            series_only = not self.test.mentions(t.Integral, t.Law, t.Entropy, t.Divergence, t.Limit)
            self._look_closely(first, 2048 if series_only and self.log.work < _CHEAP else 512)
        elif self._landmarks and self.test.certain:
            self._look_closely(first, 2048)
        if self.sampler.symbols:
            self._try_coincidences(first.sizes)
            self._try_far_away(first.sizes)
            self._try_ends(next((point for point in self.tally(Outcome.AGREES) if point.plain), first))
        if self.test.is_order and not self.sampler.space.equations:
            budget = self.log.work + _DEAR
            for point in sorted((point for point in self.points if point.raw), key=self._slack)[:2]:
                self._creep(point, budget)

    def try_more(self) -> None:
        budget = self.log.work + _DEAR
        for sizes in islice(self._small_sizes(4), 16):
            if sizes is not None and self.log.work < budget:
                self._probe(sizes, TAME, optional=True)

    def _probe(self, sizes: Sizes, temper: int, *, optional: bool = False, plain: bool = False) -> None:
        tempers = np.full(48, ROUND) if plain else _DRAWS[temper]
        self._round(sizes, tempers, partial(self._judge_one, temper=temper, plain=plain), optional=optional)

    def _judge_one(self, batch: Batch, temper: int, plain: bool) -> None:
        rows, points = [self._coverage.pick(batch, temper, plain=plain)], []
        try:
            points = self.judge.points(batch.sizes, take(batch.raw, rows), batch.tempers[rows])
        finally:
            self._coverage.record(any(point.trial.outcome is Outcome.AGREES for point in points))
        self._record([replace(point, plain=plain) for point in points])

    def _try_small_sizes(self) -> None:
        least, most = (2, 2) if self.quick else (10, 24) if self.test.is_order else (6, 10)
        for sizes, temper in islice(zip(self._small_sizes(4), cycle(_TEMPERS[self.quick :])), 40):
            agreeing, work = len(self.tally(Outcome.AGREES)), self.log.work
            if agreeing >= (most if work < _CHEAP else least if work < _DEAR else min(least, 4)):
                break
            if len(self.obstacles) + len(self.tally(Outcome.VAGUE)) >= 6 + agreeing:
                break
            if sizes is not None and not any(_exceeds(sizes, too_large) for too_large, _ in self.obstacles):
                self._probe(sizes, temper, plain=temper == ROUND and sizes is self._smallest)

    def _try_coincidences(self, small: Sizes) -> None:
        """Zeros and equal values are where integrals and limits jump, and where strict bounds are met."""
        smooth = self.test.mentions(t.Law, t.Optimum) and not (self.test.strict or self._switches)
        for _ in range(2 if smooth else 5):
            if self._coverage.unseen and self.log.work < 5 * _CHEAP:
                self._probe(small, ROUND, optional=True)

    def _try_ends(self, anchor: Point) -> None:
        """From round values if possible, so that an end such as 2 / λ is met exactly."""
        budget, self.log.functions = self.log.work + _DEAR, anchor.functions
        fragile = changes_regime(self.test)
        for raw, is_closed in end_points(self.judge, anchor, open_too=fragile):
            if self.log.work < budget:
                with suppress(Inconclusive):
                    self._record(points := self.judge.points(anchor.sizes, raw, np.array([ROUND])))
                    if fragile and is_closed and any(point.trial.outcome is Outcome.VAGUE for point in points):
                        self.blind_spot = "the sides could not be computed accurately enough at the end of a range"

    def _try_far_away(self, small: Sizes) -> None:
        """An equation between smooth sides that holds near 1 holds far away too. A bound or a branch need not."""
        palette, budget = self.sampler.palette, self.log.work + _DEAR
        usual = palette.reach
        trials = 24 if self.test.is_order else 12 if self._landmarks else 3 if self._switches else 0
        for palette.reach in islice(cycle((usual, 40, 400)), trials if self.sampler.space.regions else 0):
            if self.log.work < budget:
                self._probe(small, WILD, optional=True)
        palette.reach = usual
        for size, symbol in product((12, 36) if self.test.is_order else (7,) if trials else (), list(small)[:3]):
            if (sizes := self._with_large(small, symbol, size)) and self.log.work < budget:
                self._probe(sizes, TAME, optional=True)

    def _slack(self, point: Point) -> float:
        """Relative, and infinite where it is 0 or unknown, since neither shows a way to go."""
        left, right = point.trial.left, point.trial.right
        if left is None or right is None or point.trial.outcome is not Outcome.AGREES:
            return np.inf
        scale = max(each.abs_upper() for side in (left, right) for each in side.flat)
        with Floats() as floats:
            slack = float(
                self.test.slack_between(floats, *(floats.array(side / scale)[None] for side in (left, right)))[0]
            )
        return slack if slack > 1e-9 else np.inf

    def _creep(self, best: Point, budget: float) -> None:
        """Random steps that tighten an inequality. One that helps is tried again, and longer."""
        sampler, length, step = self.sampler, 0.5, None
        self.log.functions = best.functions
        with Floats() as floats:
            base = sampler.base(floats, best.sizes)
            for _ in range(18):
                chart = Chart(sampler.space, base, best.raw)
                if self.log.work > budget or not chart.start.size:
                    return
                fresh = length * self.log.rng.standard_normal(chart.start.shape) * np.maximum(np.abs(chart.start), 1)
                steps = np.vstack([fresh, -fresh] if step is None else [fresh, -fresh, 1.5 * step])
                raw = chart.at(chart.start + steps, np.zeros(len(steps), dtype=int))[0]
                found: dict[int, Point] = {}
                for row in np.flatnonzero(self._coverage.within_reach(raw)).tolist():
                    with suppress(Inconclusive):
                        self._record(points := self.judge.points(best.sizes, take(raw, [row]), np.array([WILD])))
                        if points and self._slack(points[0]) < self._slack(best):
                            found[row] = points[0]
                if found:
                    row = min(found, key=lambda each: self._slack(found[each]))
                    best, step = found[row], steps[row]
                else:
                    length, step = 0.6 * length, None
