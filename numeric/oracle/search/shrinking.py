"""Finds a failure with small sizes and round numbers, which is easy to check by hand."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from numeric.oracle.arithmetic import Array, some
from numeric.oracle.claims.trial import Outcome, Test
from numeric.oracle.errors import Inconclusive, OutOfTime
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.palette import ROUND
from numeric.oracle.sampling.raw import Raw, count, take
from numeric.oracle.sampling.sampler import Batch
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.search.hunting import NOISE, relative_slack, rounded
from numeric.oracle.search.judging import Judge, Point


def clutter_of(raw: Raw, rows: int) -> Array:
    """How hard each point is to check by hand. Zeros count against it, since they hide what goes wrong."""
    values = np.hstack([np.zeros((rows, 0)), *(each.reshape(rows, -1) for each in raw.values())])
    fractions = (values % 1 != 0) * 2 + (values * 4 % 1 != 0) * 8
    return (np.log1p(np.abs(values)) + 0.3 * (values < 0) + 0.9 * (values == 0) + fractions).sum(axis=1)


def _first_failure(judge: Judge, sizes: Sizes, raw: Raw, rows: Array) -> Point | None:
    points = judge.points(sizes, take(raw, rows), np.full(len(rows), ROUND)) if len(rows) else []
    return points[-1] if points and points[-1].trial.outcome is Outcome.FAILS else None


def _by_clutter(raw: Raw, chosen: Array) -> Array:
    """The chosen rows, plainest first, and only one of those that are equally plain."""
    rows = chosen.nonzero()[0]
    return rows[np.unique(clutter_of(take(raw, rows), len(rows)), return_index=True)[1]] if len(rows) else rows


def _seems_to_fail(test: Test, slack: Array) -> Array:
    return slack <= (1e-13 if test.strict else -NOISE)


def plainest_failure(judge: Judge, batch: Batch, slack: Array) -> Point | None:
    """The plainest of the round points at which the claim seems to fail in floats, if it does fail there."""
    rows = _by_clutter(batch.raw, _seems_to_fail(judge.test, slack) & (batch.tempers == ROUND))
    return _first_failure(judge, batch.sizes, batch.raw, rows[:1])


def _plainest_of(judge: Judge, sizes: Sizes, raw: Raw, below: float = np.inf) -> Point | None:
    """A failure among these points, of those with less clutter than `below`."""
    sampler, test = judge.sampler, judge.test
    with Floats() as floats:
        evaluator = sampler.space.bind(sampler.base(floats, sizes), raw)
        promising = sampler.space.satisfied(evaluator) & (clutter_of(raw, count(raw)) < below)
        if not test.heavy and some(seen := promising & _seems_to_fail(test, relative_slack(test, evaluator))):
            promising = seen
    rows = _by_clutter(raw, promising)
    # Without a screening in floats, the very plainest points are too often those at which any formula works.
    return _first_failure(judge, sizes, raw, rows[len(rows) // 3 :][: 1 + test.certain] if test.heavy else rows[:3])


def _round_failure(judge: Judge, sizes: Sizes) -> Point | None:
    with Floats() as floats:
        batch = judge.sampler.draw(floats, sizes, np.full(48, ROUND))
    return _plainest_of(judge, sizes, batch.raw) if batch else None


def _simplified(judge: Judge, point: Point) -> Point:
    """Rounds the values, and scales them down for as long as the claim still fails."""
    for digits in (1, 2, 4):
        if found := _plainest_of(judge, point.sizes, rounded(point.raw, digits, significant=True)):
            point = found
            break
    factors = np.concatenate([np.linspace(1, 0.1, 19), np.geomspace(0.1, 1e-9, 25)])
    large = [each for each, values in point.raw.items() if np.abs(values).max() > 3]
    for symbol in () if judge.test.heavy else large[:4]:
        versions = take(point.raw, np.zeros(len(factors), dtype=int))
        versions[symbol] = np.rint(np.multiply.outer(factors, point.raw[symbol][0])) + 0.0
        point = _plainest_of(judge, point.sizes, versions, clutter_of(point.raw, 1)[0]) or point
    return point


def _smaller_sizes(judge: Judge, sizes: Sizes) -> Iterator[Sizes]:
    current, seen = np.array(list(sizes.values()), dtype=int), [sizes]
    one_or_two = [np.minimum(current, 1 + (np.arange(len(current)) == place)) for place in range(len(current))]
    growing = [np.minimum(current, cap) for cap in (2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 48, 100)]
    for wish in (np.minimum(current, 1), *one_or_two * (not judge.test.heavy), *growing):
        if (
            (smaller := judge.sampler.chooser.near(wish)) is not None
            and smaller not in seen
            and sum(smaller.values()) < current.sum()
        ):
            seen.append(smaller)
            yield smaller


def shrink(judge: Judge, point: Point) -> Point:
    judge.log.functions = point.functions
    if point.plain or not (point.raw or point.sizes):
        return point
    try:
        for sizes in (*islice(_smaller_sizes(judge, point.sizes), 2 if judge.test.heavy else 12), point.sizes):
            if found := _round_failure(judge, sizes):
                return found
        return point if point.is_extreme else _simplified(judge, point)
    except (Inconclusive, OutOfTime):
        return point
