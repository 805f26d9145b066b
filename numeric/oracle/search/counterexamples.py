"""Shrinks a counterexample to small sizes and round numbers, and writes it down."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import arb

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Array, some
from numeric.oracle.balls import Balls
from numeric.oracle.claims.trial import Outcome, Test
from numeric.oracle.errors import Inconclusive, OutOfTime
from numeric.oracle.finding import Counterexample, Shown
from numeric.oracle.floats import Floats
from numeric.oracle.rules.functions import describe
from numeric.oracle.sampling.palette import ROUND
from numeric.oracle.sampling.sampler import Batch
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.sampling.space import Raw, count, take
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


def _is_extreme(point: Point) -> bool:
    return any(values.dtype == object for values in point.raw.values())


def shrink(judge: Judge, point: Point) -> Point:
    judge.log.functions = point.functions
    if point.plain or not (point.raw or point.sizes):
        return point
    try:
        for sizes in (*islice(_smaller_sizes(judge, point.sizes), 2 if judge.test.heavy else 12), point.sizes):
            if found := _round_failure(judge, sizes):
                return found
        return point if _is_extreme(point) else _simplified(judge, point)
    except (Inconclusive, OutOfTime):
        return point


def _number(ball: arb, digits: int) -> Shown:
    if not ball.is_finite():
        return "∞" if ball > 0 else "−∞" if ball < 0 else "undefined"
    if ball.contains(0):
        return 0
    value = float(ball)
    if digits == 17 and 0 < abs(value) < 1e15 and 0 < abs(rest := ball - value) < 1e-40:
        return f"{value:.17g} {'+' if rest > 0 else '−'} {abs(rest).str(7, radius=False)}"
    digits = int(min(digits, max(ball.rel_accuracy_bits() * 0.30103, 3)))
    if digits > 17 or not 1e-300 < abs(value) < 1e300:
        return str(ball.mid().str(digits, radius=False))
    value = value if ball.is_integer() else float(f"{value:.{digits}g}")
    return int(value) if value % 1 == 0 and abs(value) < 1e15 else value


def shown(values: Array, digits: int = 17) -> Shown:
    return (
        _number(values.item(), digits)
        if values.ndim == 0
        else [shown(values[row, ...], digits) for row in range(len(values))]
    )


def _squeezed(side: Array) -> Array:
    side = side.reshape(side.shape[-2:]) if side.ndim > 2 else side
    return side.reshape(()) if side.size == 1 else side.ravel() if side.shape[-1] == 1 else side


def values_at(judge: Judge, point: Point, *exprs: Expr) -> dict[str, Shown]:
    """Of all symbols, or of those that `exprs` depend on."""
    judge.log.functions, judge.log.deadline = point.functions, float("inf")
    symbols = [each for each in judge.sampler.symbols if not exprs or any(each in expr.free for expr in exprs)]
    with Balls(16384 if _is_extreme(point) else judge.bits) as balls:
        evaluator = judge.evaluator(balls, point.sizes, point.raw)
        values = {
            each.name: shown(evaluator.value(each).reshape([evaluator.size(size) for size in each.family + each.axes]))
            for each in symbols
        }
        parts = (each for side in exprs or (judge.test.left, judge.test.right) for each in walk(side))
        return values | {each.name: describe(evaluator, each) for each in parts if isinstance(each, t.Function)}


def write_down(judge: Judge, point: Point) -> Counterexample:
    """With as many digits as it takes to tell the sides apart."""
    trial = point.trial
    assert trial.left is not None and trial.right is not None
    left, right = _squeezed(trial.left), _squeezed(trial.right)
    digits = next((each for each in (7, 15, 40) if shown(left, each) != shown(right, each)), 7)
    sides, note = [shown(left, digits), shown(right, digits)], trial.note
    with Balls(judge.bits):
        gap = max((each.abs_lower() for each in np.ravel(left - right)), default=arb(0))
        if sides[0] == sides[1] and gap > 0:
            note = note or f"they differ by {gap.str(3, radius=False)}"
        for place, (own, other) in enumerate(((left, right), (right, left))):
            # An optimum that runs away is known on one side only.
            if own.ndim == 0 and gap > 0 and own.item().is_finite() and own.item().rad() > gap / 4:
                above = bool(np.all(own > other))
                end = own.item().lower() if above else own.item().upper()
                sides[place] = f"{'≥' if above else '≤'} {float(end):.6g}"
    return Counterexample(values_at(judge, point), sides[0], sides[1], note)
