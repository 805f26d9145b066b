"""Derivatives by differences at high precision. They know no rule of differentiation, so they share no bug with one."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from statistics import median

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import root_symbol, walk
from derive.tree.variables import is_plain, isolate
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.balls import Balls
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.rules.arrays import indexed_axes

_SAFETY = 16
"""The radius is this many times the third difference, which is large at a kink."""
_MOST_IN_BALLS = 50_000


def places(evaluator: Evaluator, variable: Expr) -> Array:
    """Where each entry of a plain variable lies in its symbol's flattened value, or −1 where it is out of range."""
    if isinstance(variable, t.Symbol):
        dimensions = evaluator.dimensions(variable)
        return np.arange(prod(dimensions)).reshape(1, *dimensions)
    assert isinstance(variable, t.Index)
    result = evaluator.spread(places(evaluator, variable.base))
    valid = np.ones(evaluator.batch, dtype=bool)
    for axis, index in reversed(list(zip(indexed_axes(variable.base), variable.indices, strict=False))):
        offsets, inside = evaluator.positions(index, result.shape[axis])
        valid &= True if inside is None else inside
        result = np.moveaxis(result, axis, 1)[np.arange(evaluator.batch), offsets]
    return np.where(valid[:, None, None], result if result.ndim == 3 else result.reshape(-1, 1, 1), -1)


@t.node
class Patched(Expr):
    """The value of `symbol`, with the members or entries in `moved` taken from `twin`."""

    symbol: t.Symbol
    twin: t.Symbol
    moved: tuple[Expr, ...]


def covered(evaluator: Evaluator, symbol: t.Symbol, parts: Sequence[Expr]) -> Array:
    """Which entries of the symbol lie in these members or entries of it."""
    dimensions = evaluator.dimensions(symbol)
    where = np.hstack([evaluator.spread(places(evaluator, each)).reshape(evaluator.batch, -1) for each in parts])
    return (np.arange(prod(dimensions)) == where[:, :, None]).any(axis=1).reshape(-1, *dimensions)


def _patched(evaluator: Evaluator, node: Patched) -> Array:
    return np.where(
        covered(evaluator, node.symbol, node.moved), evaluator.value(node.twin), evaluator.value(node.symbol)
    )


def step_sizes(arithmetic: Arithmetic, at: Array, value: Array, depth: int) -> Array:
    """Powers of 2 that balance truncation against the error of `value`, which has `depth` derivatives inside."""
    if arithmetic.rigorous:
        errors = [each.rel_accuracy_bits() for each in value.flat[:64] if each.is_finite() and not each.contains(0)]
        expected = arithmetic.bits * (2 / 3) ** depth
        bits, smallest = min(max(median(errors), 24), expected) if errors else expected, 2.0**-24
    else:
        bits, smallest = 52 * (2 / 3) ** depth, 2.0**-4
    magnitudes = np.abs(arithmetic.floats(at))
    scales = np.where((magnitudes > 0) & (magnitudes < np.inf), np.maximum(magnitudes, smallest), 1.0)
    return 2.0 ** np.floor(np.log2(scales) - min(bits / 3, 900))


def slope(arithmetic: Arithmetic, moved: Callable[[Array], Array], centre: Array, steps: Array) -> Array:
    """`moved` takes multiples of the step and gives the values there, along a new last axis."""
    steps = arithmetic.array(steps)
    if not arithmetic.rigorous:
        values = moved(np.array([-1.0, 1.0]))
        return (values[..., 1] - values[..., 0]) / (2 * steps)
    values = moved(np.array([-1.0, 1.0, 2.0]))
    before, after, beyond = values[..., 0], values[..., 1], values[..., 2]
    third = beyond - before + (centre - after) * arithmetic.array(3.0)
    return arithmetic.widen(after - before, arithmetic.midpoints(third) * arithmetic.array(_SAFETY) + third) / (
        steps + steps
    )


def rounded_from_balls(evaluator: Evaluator, node: Expr) -> Array:
    """For floats that must be right to their last digits, which differences in floats are not."""
    if evaluator.batch * 4 ** _nesting(node) > _MOST_IN_BALLS:
        raise Inconclusive("a derivative under an integral or an expectation has too many dimensions")
    with Balls(192) as balls:
        exact = evaluator.detach(node.free, balls).value(node)
        values, radii = balls.floats(exact), balls.radii(exact)
    vanishes = (np.abs(values) <= radii) & (radii < 1e-15)
    return np.where(vanishes, 0.0, np.where(radii <= 1e-12 * np.abs(values), values, np.nan))


def _derivative(evaluator: Evaluator, node: t.Derivative) -> Array:
    if evaluator.arithmetic.for_balls:
        return rounded_from_balls(evaluator, node)
    if not is_plain(node.variable):
        variable, symbol, value, (body,) = isolate(node.variable, node.body)
        return evaluator.bind({symbol: evaluator.value(value)}).value(t.Derivative(body, variable, node.symmetric))
    arithmetic, batch, root = evaluator.arithmetic, evaluator.batch, root_symbol(node.variable)
    assert root is not None
    evaluator.log.note("differences")
    targets = evaluator.spread(places(evaluator, node.variable))
    mirrored = targets.swapaxes(-1, -2).reshape(batch, -1)
    targets, shape = targets.reshape(batch, -1), targets.shape[1:]
    count = targets.shape[1]
    whole, centre = evaluator.spread(evaluator.value(root)), evaluator.value(node.body)
    flat = whole.reshape(batch, -1)
    evaluator.allow(3 * count * max(flat.size, batch * centre[0].size))
    steps = step_sizes(arithmetic, flat[np.arange(batch)[:, None], targets], centre, _nesting(node.body))

    def moved(multiples: Array) -> Array:
        points = flat.repeat(count * len(multiples), axis=0).reshape(batch, count, len(multiples), -1)
        shifts = arithmetic.array(steps[:, :, None] * multiples / (1 + node.symmetric))
        for entries in (targets, mirrored)[: 1 + node.symmetric]:
            points[np.arange(batch)[:, None], np.arange(count), :, entries] += shifts
        child = evaluator.bind({root: points.reshape(-1, *whole.shape[1:])}, repeat=count * len(multiples))
        return child.spread(child.value(node.body)).reshape(batch, count, len(multiples), -1).swapaxes(2, 3)

    slopes = slope(arithmetic, moved, centre.reshape(len(centre), 1, -1), steps[:, :, None])
    slopes = arithmetic.only(
        (targets[:, :, None] >= 0) & ~arithmetic.undefined(centre).reshape(len(centre), 1, -1), slopes
    )
    if node.body.shape.is_scalar:
        return slopes.reshape(batch, *shape)
    return slopes.reshape(batch, *centre.shape[1:]) if node.variable.shape.is_scalar else slopes.swapaxes(1, 2)


@lru_cache(maxsize=256)
def _nesting(expr: Expr) -> int:
    """How many derivatives deep it goes."""
    return max(
        (
            1 + _nesting(each.body) if isinstance(each, t.Derivative) else each.primes
            for each in walk(expr)
            if isinstance(each, t.Derivative | t.Call)
        ),
        default=0,
    )


RULES: dict[type, Rule] = {t.Derivative: _derivative, Patched: _patched}
