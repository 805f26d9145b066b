"""Points that floats cannot hold or evaluate: next to the end of a range, very far out, or at a large count."""

from collections.abc import Iterator

import numpy as np
from flint import arb

from derive.tree import nodes as t
from numeric.oracle.balls import Balls
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.raw import Raw, join
from numeric.oracle.sampling.regions import Box
from numeric.oracle.search.judging import Judge, Point

_FAR = (200, 2**20)
"""Powers of 2. At the second, even a logarithm is large."""
_MOST_SYMBOLS = 4


def extreme_points(judge: Judge, point: Point) -> tuple[Raw, int] | None:
    """Copies of the point with one number moved, in balls, and the precision that they need."""
    space, test, largest = judge.sampler.space, judge.test, judge.sampler.palette.constants.max()
    if space.equations or test.mentions(t.Derivative, t.Function) or not (test.is_order or largest > 6):
        return None
    # Next to an end, the logarithm of the distance must outgrow the claim's numbers.
    depth, moved = int(np.clip(3 * largest, 200, 8000)), []
    boxes = [region for region in space.regions.values() if isinstance(region, Box)]
    with Floats() as floats, Balls(bits := depth + 312) as balls:
        evaluator = space.bind(judge.sampler.base(floats, point.sizes), point.raw)
        for box in boxes[:_MOST_SYMBOLS] if all(values.size for values in point.raw.values()) else ():
            lower, upper = (float(limit.flat[0]) for limit in box.limits(evaluator))
            for value in _values(judge, box, lower, upper, depth):
                moved.append({symbol: balls.array(values) for symbol, values in point.raw.items()})
                moved[-1][box.symbol].flat[0] = value
    return (join(*moved), bits) if moved else None


def _values(judge: Judge, box: Box, lower: float, upper: float, depth: int) -> Iterator[arb]:
    if box.is_unbounded_integer:
        # A formula can be right up to a count that is written in it, and be off by 1 in 2ⁿ just beyond.
        written = [int(each) for each in judge.sampler.palette.constants if 6 < each <= 2000]
        yield from (arb(each + 1) for each in written[-2:])
    sums = [each for each in judge.test.nodes if isinstance(each, t.Reduce)]
    counts = any(box.symbol in each.lower.free | each.upper.free for each in sums)
    if counts or not judge.test.is_order:
        return
    for end, inwards in ((lower, 1), (upper, -1)):
        if np.isinf(end):
            yield from (-inwards * arb(2) ** power for power in _FAR)
        elif not box.integer:
            yield from (end + inwards * arb(2) ** -power for power in (_FAR if end == 0 else (depth,)))
