"""Writes a counterexample down."""

import numpy as np
from flint import arb

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Array
from numeric.oracle.balls import Balls
from numeric.oracle.finding import Counterexample, Shown
from numeric.oracle.rules.functions import describe
from numeric.oracle.search.judging import Judge, Point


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
    with Balls(16384 if point.is_extreme else judge.bits) as balls:
        evaluator = judge.evaluator(balls, point.sizes, point.raw)
        values = {
            each.name: shown(evaluator.value(each).reshape([evaluator.size(size) for size in each.family + each.axes]))
            for each in symbols
        }
        parts = walk(*exprs) if exprs else judge.test.nodes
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
