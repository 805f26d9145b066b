"""Shrinks a counterexample to small sizes and round numbers, and writes it down."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from flint import arb

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Array
from numeric.oracle.balls import Balls
from numeric.oracle.claims.trial import Outcome
from numeric.oracle.errors import Inconclusive, OutOfTime
from numeric.oracle.finding import Counterexample, Shown
from numeric.oracle.floats import Floats
from numeric.oracle.hunting import NOISE, relative_slack, rounded
from numeric.oracle.judging import Judge, Point
from numeric.oracle.rules.functions import describe
from numeric.oracle.sampling.palette import ROUND
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.sampling.space import Raw, join, take


def _clutter(raw: Raw, rows: int) -> Array:
    """How hard each point is to check by hand. Zeros count against it, since they hide what goes wrong."""
    total = np.zeros(rows)
    for values in raw.values():
        values = values.reshape(rows, -1)
        fractions = (values % 1 != 0) * 2 + (values * 4 % 1 != 0) * 8
        total += (np.log1p(np.abs(values)) + 0.3 * (values < 0) + 0.9 * (values == 0) + fractions).sum(axis=1)
    return total


def _failing(judge: Judge, sizes: Sizes, raw: Raw | None = None) -> Point | None:
    """The first of these points that fails; without any, the plainest of some round ones."""
    sampler, test = judge.sampler, judge.test
    with Floats() as floats:
        if raw is None:
            if (batch := sampler.draw(floats, sizes, np.full(48, ROUND))) is None:
                return None
            order = _clutter(batch.raw, len(batch.tempers)).argsort()
            raw, evaluator = batch.raw, batch.evaluator
            promising = np.ones(len(order), dtype=bool)
            order = order[len(order) // 3 :] if test.heavy else order
        else:
            evaluator = sampler.space.bind(sampler.base(floats, sizes), raw)
            promising, order = sampler.space.satisfied(evaluator), np.arange(evaluator.batch)
        if not test.heavy:
            slack = relative_slack(test, evaluator)
            seen = promising & (slack <= (1e-13 if test.strict else -NOISE))
            promising = seen if seen.any() else promising
        rows = order[promising[order]][: 1 if test.heavy else 3]
    points = judge.points(sizes, take(raw, rows), np.full(len(rows), ROUND)) if len(rows) else []
    return points[-1] if points and points[-1].trial.outcome is Outcome.FAILS else None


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
    if not point.raw and not point.sizes:
        return point
    try:
        for sizes in (*islice(_smaller_sizes(judge, point.sizes), 2 if judge.test.heavy else 12), point.sizes):
            if found := _failing(judge, sizes):
                return found
        versions = [rounded(point.raw, 0), *(rounded(point.raw, digits, significant=True) for digits in (1, 2, 3, 5))]
        return (_failing(judge, point.sizes, join(*versions)) if point.raw else None) or point
    except (Inconclusive, OutOfTime):
        return point


def _number(ball: arb, digits: int) -> Shown:
    if not ball.is_finite():
        return "∞" if ball > 0 else "−∞" if ball < 0 else "undefined"
    if ball.contains(0):
        return 0
    value = float(ball)
    digits = int(min(digits, max(ball.rel_accuracy_bits() * 0.30103, 3)))
    if digits > 17 or not 1e-300 < abs(value) < 1e300:
        return str(ball.mid().str(digits, radius=False))
    value = float(f"{value:.{digits}g}")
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
    with Balls(judge.bits) as balls:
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
    sides = _squeezed(trial.left), _squeezed(trial.right)
    digits = next((each for each in (7, 15, 40, 100, 400) if shown(sides[0], each) != shown(sides[1], each)), 7)
    return Counterexample(values_at(judge, point), shown(sides[0], digits), shown(sides[1], digits), trial.note)
