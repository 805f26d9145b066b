"""Notices a claim that agrees only because it is undefined nearly everywhere, as √(p − p²) = √(p² − p) does."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations, islice

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Symbol
from numeric.oracle.claims.trial import Outcome
from numeric.oracle.errors import Inconclusive
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.palette import BROAD, TAME
from numeric.oracle.sampling.raw import Raw, count, take
from numeric.oracle.sampling.regions import Box
from numeric.oracle.sampling.space import Chart
from numeric.oracle.search.base import Search
from numeric.oracle.search.judging import Point

_Trait = Callable[[Point], bool]
_STEP = 2.0**-12


def confinement(search: Search) -> str | None:
    """The special case outside which the claim was never seen to be defined, if there is one."""
    singular = [point for point in search.tally(Outcome.VAGUE) if point.temper == TAME]
    missing = search.tally(Outcome.UNDEFINED) + search.tally(Outcome.INFINITE) + singular
    agreeing = search.tally(Outcome.AGREES)
    for special, outside, clear in _special_cases(search) if missing and agreeing else ():
        others = [point for point in agreeing if outside(point)]
        if any(point.temper in (TAME, BROAD) for point in others) or not any(map(clear, missing)):
            continue
        if not any(_is_defined_nearby(search, point) for point in islice(reversed(others), 6)):
            return f"for special values or {special}" if others and special else special or "at isolated values"
    return None


def _special_cases(search: Search) -> Iterator[tuple[str, _Trait, _Trait]]:
    """Each in words, with the tests that a point is not of that case, and that it is of no case like it."""
    yield "", lambda _: True, lambda _: True
    sizes = search.sampler.chooser.symbols
    for first, second in (*((size, None) for size in sizes), *combinations(sizes, 2)):

        def differ(point: Point, first: Symbol = first, second: Symbol | None = second) -> bool:
            return point.sizes[first] != (point.sizes[second] if second else 1)

        yield f"where {first.name} = {second.name if second else 1}", differ, differ
    for box in search.sampler.space.regions.values():
        if isinstance(box, Box) and box.integer and box.bounds and not (box.symbol.axes or box.symbol.family):
            for end, word in enumerate(("least", "greatest")):

                def off_end(point: Point, box: Box = box, end: int = end) -> bool:
                    return not _at_ends(search, box, point)[end]

                def inside(point: Point, box: Box = box) -> bool:
                    return not any(_at_ends(search, box, point))

                yield f"where {box.symbol.name} has its {word} value", off_end, inside


def _at_ends(search: Search, box: Box, point: Point) -> list[bool]:
    with Floats() as floats:
        evaluator = search.sampler.space.bind(search.sampler.base(floats, point.sizes), point.raw)
        return [bool((evaluator.value(box.symbol) == limit).all()) for limit in box.limits(evaluator)]


def _is_defined_nearby(search: Search, point: Point) -> bool:
    with suppress(Inconclusive):
        trials = [search.judge.trials(point.sizes, raw, search.judge.bits)[0] for raw in _neighbours(search, point)]
        outcomes = [trial.outcome for trial in trials if trial]
        return not outcomes or Outcome.AGREES in outcomes
    return False


def _neighbours(search: Search, point: Point) -> list[Raw]:
    space = search.sampler.space
    with Floats() as floats:
        chart = Chart(space, base := search.sampler.base(floats, point.sizes), point.raw)
        if not chart.start.size:
            return []
        step = _STEP * search.log.rng.standard_normal(chart.start.shape) * (1 + np.abs(chart.start))
        raw = chart.at(chart.start + np.vstack([step, -step]), np.zeros(2, dtype=int))[0]
        raw = Chart(space, base, raw).project() if space.equations else raw
    near = [take(raw, [row]) for row in range(count(raw))]
    # In (−1)ⁿ and in a subscript the integers are meant, whether or not they were declared.
    parts = search.test.nodes
    exponents = {symbol for each in parts if isinstance(each, t.Power) for symbol in each.exponent.free}
    indices = [index for each in parts if isinstance(each, t.Index | t.Call) for index in each.indices]
    held = {symbol: values for symbol, values in point.raw.items() if any(symbol in each.free for each in indices)}
    whole = {symbol: values + 2 for symbol, values in point.raw.items() if symbol in exponents}
    return [each | held for each in near] + [each | whole | held for each in near if whole]
