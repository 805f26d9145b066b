"""Points at the ends of each scalar's range, for a claim that is too slow to meet them by chance."""

from collections.abc import Iterator

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.functions import is_wave
from derive.tree.traversal import walk
from numeric.oracle.claims.trial import Test
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.raw import Raw
from numeric.oracle.sampling.regions import Box
from numeric.oracle.search.judging import Judge, Point

_MOST_SYMBOLS = 4


def changes_regime(test: Test) -> bool:
    """Whether a side may follow one formula near 1 and another further out, with no branch written in it."""
    return any(map(_has_regimes, test.nodes))


def _has_regimes(node: t.Expr) -> bool:
    match node:
        case t.Limit() | t.Reduce(upper=t.INFINITY):
            return True
        case t.Integral():
            return any(map(is_wave, node.descendants))
        case t.Optimum():
            return any(map(_is_attainable_bound, (*node.constraints, *node.domain)))
    return False


def _is_attainable_bound(condition: t.Expr) -> bool:
    """One at 0 is left out, since it does not come nearer as the data grow."""
    relations = (each for each in walk(condition) if isinstance(each, t.Relation))
    return any(each.operator in ("<=", ">=") and any(map(rational_value, each.inside)) for each in relations)


def end_points(judge: Judge, anchor: Point, *, open_too: bool) -> Iterator[tuple[Raw, bool]]:
    """Copies of the anchor with one scalar on a closed end, and with all on their last such ends.

    `open_too` adds points just inside an open end, and beyond all of the claim's numbers where there is no end. Each
    point comes with whether one scalar alone was moved to a closed end.
    """
    sampler = judge.sampler
    corner: Raw = {}
    far = np.ceil(4 * sampler.palette.constants.max() + 5)
    boxes = [each for each in sampler.space.regions.values() if isinstance(each, Box) and each.total is None]
    with Floats() as floats:
        evaluator = sampler.space.bind(sampler.base(floats, anchor.sizes), anchor.raw)
        scalars = [box for box in boxes if not (box.symbol.axes or box.symbol.family)][:_MOST_SYMBOLS]
        ends = [(box.symbol, *end) for box in scalars for end in _ends(evaluator, box, far)]
    for symbol, value, is_closed in ends:
        moved = {symbol: np.full((1, 1, 1), value)}
        corner |= moved if is_closed else {}
        if is_closed or open_too:
            yield anchor.raw | moved, is_closed
    if len(corner) > 1:
        yield anchor.raw | corner, False


def _ends(evaluator: Evaluator, box: Box, far: float) -> Iterator[tuple[float, bool]]:
    """Each value, and whether it is a closed end."""
    lower, upper = (float(limit.flat[0]) for limit in box.limits(evaluator))
    for end, other, is_upper in ((lower, upper, False), (upper, lower, True)):
        outwards = 1 if is_upper else -1
        if np.isinf(end):
            yield (other if np.isfinite(other) else 0) + outwards * (far + 0.375 * (not box.integer)), False
        elif box.integer:
            continue
        elif not any(bound.strict for bound in box.bounds if bound.upper == is_upper):
            yield end + 0.0, True
        elif np.isfinite(other):
            yield end + (other - end) / 32, False
