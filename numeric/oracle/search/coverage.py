"""Picks the few points at which a slow claim is judged, so that each shows something that the others did not."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Array, some
from numeric.oracle.claims.trial import Test, is_heavy
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.sampling.palette import ROUND, WILD
from numeric.oracle.sampling.raw import Raw, count
from numeric.oracle.sampling.sampler import Batch
from numeric.oracle.search.shrinking import clutter_of


def _dwindles(evaluator: Evaluator, series: t.Reduce) -> Array:
    """Where the terms fall, so that the series may converge."""
    children = (evaluator.bind({series.index: np.full((1, 1, 1), index)}) for index in (16.0, 32.0))
    early, late = (np.abs(child.value(series.body)).max(axis=(1, 2)) for child in children)
    return np.asarray(late < early)


def _plainness(batch: Batch) -> Array:
    """Highest a little above the very plainest points, at which too many formulas work."""
    clutter = clutter_of(batch.raw, len(batch.tempers))
    levels = np.unique(clutter)
    return 1 / (1 + np.abs(clutter - levels[len(levels) // 3]))


class Coverage:
    """Keeps count of traits: a symbol that is 0, negative or large, two that are equal, the side of a branch."""

    def __init__(self, test: Test, switches: Sequence[Expr], constants: Array) -> None:
        self._test, self._switches = test, switches
        self._octaves = 6 + 1.5 * np.abs(np.log2(constants)).max() + 4 * test.is_order
        """Inexact methods are not to be relied on at scales that the claim itself gives no cause for."""
        self._series = [
            each
            for side in (test.left, test.right)
            for each in walk(side)
            if isinstance(each, t.Reduce) and each.upper == t.INFINITY and not is_heavy(each.body)
            if each.operation == "sum" and each.free <= side.free
        ]
        self._seen: Counter[Hashable] = Counter()
        self._latest: list[Hashable] = []
        self._picks = self._misses = 0
        self.unseen = True
        """Whether the last round points had coincidences that are still untried."""

    def _traits(self, batch: Batch, temper: int) -> dict[Hashable, Array]:
        rows = len(batch.tempers)
        values = {symbol: each.reshape(rows, -1) for symbol, each in batch.raw.items()}
        traits: dict[Hashable, Array] = {}
        for switch in self._switches[:6]:
            signs = np.sign(batch.evaluator.spread(batch.evaluator.value(switch))[:, 0, 0])
            traits |= {(switch, sign): signs == sign for sign in (-1, 0, 1)}
        for symbol, each in values.items():
            if each.shape[1] == 1:
                traits |= {(symbol, "negative"): each[:, 0] < 0, (symbol, "positive"): each[:, 0] > 0}
                if temper == ROUND:
                    traits |= {(symbol, number): each[:, 0] == number for number in (0, 1)}
            if temper == WILD:
                size = np.abs(each).max(axis=1)
                traits |= {(symbol, "large", limit): size > limit for limit in (30, 1000)} | {
                    (symbol, "small"): size < 0.02
                }
        if temper == ROUND:
            twins = [pair for pair in combinations(values, 2) if values[pair[0]].shape == values[pair[1]].shape]
            traits |= {pair: (values[pair[0]] == values[pair[1]]).all(axis=1) for pair in twins[:12]}
        return traits

    def within_reach(self, raw: Raw) -> Array:
        sizes = np.abs(np.hstack([np.ones((count(raw), 1)), *(each.reshape(len(each), -1) for each in raw.values())]))
        return np.abs(np.log2(sizes + (sizes == 0))).max(axis=1) <= self._octaves

    def pick(self, batch: Batch, temper: int, *, plain: bool = False) -> int:
        """A suspicious point, or else one of this temper that is plain, or has traits that are new."""
        evaluator, wild = batch.evaluator, batch.tempers == WILD
        traits = self._traits(batch, temper)
        new = [rows for trait, rows in traits.items() if self._seen[trait] < 2]
        merits = _plainness(batch) if plain else np.minimum(np.add.reduce(new, dtype=int), 14)
        scores = 30.0 * (batch.tempers == temper) - 15 * wild * (temper != WILD) + merits
        scores += 60 * self._test.suspicious(evaluator) * (~wild | (self._picks % 3 == 2))
        scores -= 200 * ~self.within_reach(batch.raw)
        if 2 * self._misses > self._picks:
            # The claim is seldom defined, so let the side that is cheap to evaluate show where it is.
            for side in (self._test.left, self._test.right):
                if not is_heavy(side) and not isinstance(side, t.Distribution | t.Group):
                    scores += 45 * np.isfinite(evaluator.value(side)).all(axis=(1, 2))
            for series in self._series:
                scores += 45 * _dwindles(evaluator, series)
        row = int(scores.argmax())
        self._picks += 1
        self._latest = [trait for trait, rows in traits.items() if rows[row]]
        if temper == ROUND:
            self.unseen = any(not rows[row] and some(rows) for rows in new)
        return row

    def record(self, decided: bool) -> None:
        """A trait of a point at which nothing was decided gets a second chance."""
        self._misses += not decided
        self._seen.update(self._latest * (1 + decided))
