"""Iterating a step that never lowers the objective, with Varadhan and Roland's extrapolation where it crawls."""

from collections.abc import Callable, Iterator
from math import isfinite
from typing import NamedTuple

import numpy as np

from numeric.fit.charts import Chart, Values
from numeric.fit.newton import rounding

Step = Callable[[Values], tuple[float, Values]]
"""Gives the objective at some values, and the next values."""

_CRAWLING = 0.6
"""Extrapolate once a step gains more than this share of what the one before gained."""


class Breakdown(Exception):
    """The iteration left the domain or the finite numbers, or fell, just after these values."""

    def __init__(self, values: Values, fell: bool = False) -> None:
        super().__init__()
        self.values, self.fell = values, fell


class Visit(NamedTuple):
    values: Values
    objective: float
    following: Values


def iterate(step: Step, chart: Chart, start: Values, tolerance: float, accelerate: bool) -> Iterator[Visit]:
    """The best so far after each pass over the data, until little is left to gain."""
    if (first := _visit(step, start)) is None:
        raise Breakdown(start)
    recent = [first]
    yield first
    longest = 4.0
    while True:
        last = recent[-1]
        following = chart.admitted(last.following)
        if following is None or (current := _visit(step, following)) is None:
            raise Breakdown(last.values)
        gain = current.objective - last.objective
        if gain < -slack(last.objective):
            raise Breakdown(last.values, fell=True)
        yield current if gain >= 0 else last
        recent = [*recent[-2:], current]
        rate = gain / max(last.objective - recent[0].objective, 1e-300) if len(recent) == 3 else 1.0
        if gain <= rounding(last.objective) or gain < tolerance * max(1 - rate, 1e-3):
            return
        if accelerate and len(recent) == 3 and rate > _CRAWLING:
            leap, length = _extrapolated(chart, last, current, longest)
            if leap is not None:
                landed = _visit(step, leap)
                if landed is not None and landed.objective >= current.objective and chart.contains(landed.following):
                    current, longest = landed, longest * 4 if length == longest else longest
                else:
                    longest = max(length / 4, 2.0)
                yield current
                recent = [current]


def updated(chart: Chart, values: Values, update: Callable[[Values], Values]) -> Values:
    """One update, which must stay in the domain."""
    try:
        following = update(values)
    except np.linalg.LinAlgError:
        raise Breakdown(values) from None
    if not chart.contains(following):
        raise Breakdown(values)
    return chart.inside(following)


def slack(objective: float) -> float:
    """How far an objective may seem to fall by rounding alone."""
    return 1e-8 + 1e4 * rounding(objective)


def _visit(step: Step, values: Values) -> Visit | None:
    try:
        objective, following = step(values)
    except np.linalg.LinAlgError:
        return None
    return Visit(values, objective, following) if isfinite(objective) else None


def _extrapolated(chart: Chart, last: Visit, current: Visit, longest: float) -> tuple[Values | None, float]:
    """Along the parabola through three iterates. It keeps sums and symmetry, and is shortened to keep the rest."""
    first, second, third = map(chart.flat, (last.values, current.values, current.following))
    speed, bend = second - first, third - 2 * second + first
    weights = 1 / (np.abs(second) + np.abs(second).mean() * 1e-3 + 1e-300) ** 0.5
    length = min(float(np.linalg.norm(speed * weights) / (np.linalg.norm(bend * weights) + 1e-300)), longest)
    while length > 1.2:
        leap = chart.unflat(first + 2 * length * speed + length**2 * bend)
        if chart.contains(leap):
            return chart.inside(leap), length
        length = (length + 1) / 2
    return None, length
