"""A function to be maximised, in a chart's coordinates, with its gradient and its Hessian."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import inf

import numpy as np

from numeric.fit.charts import Array, Chart, Entries, Values

IMPOSSIBLE = -1e200
"""An objective below this stands for the log of 0, which generated code keeps finite."""


@dataclass
class Point:
    """Outside the region where the function is finite, `value` is −∞."""

    u: Array
    value: float
    gradient: Array
    hessian: Array | None = None


class Surface:
    """`function` gives the value, then any gradient by unknown, then any blocks of the Hessian's upper triangle."""

    def __init__(self, chart: Chart, function: Callable[[Values], Values], is_exact: bool = False) -> None:
        self.chart, self._function = chart, function
        self.is_exact = is_exact
        """The function gives the Hessian."""
        self._steps: Array | None = None

    def at(self, u: Array) -> Point:
        nowhere = Point(u, -inf, np.zeros_like(u))
        try:
            results = self._function(self.chart.values(u))
        except np.linalg.LinAlgError:
            return nowhere
        value, *derivatives = results.values()
        if not IMPOSSIBLE < value < inf:
            return nowhere
        if not derivatives:
            return Point(u, float(value), np.zeros_like(u))
        point = Point(u, float(value), self.chart.pull(u, results))
        if blocks := derivatives[len(self.chart.blocks) :]:
            point.hessian = self._pulled_hessian(u, self.chart.flat(results), blocks)
            if not np.isfinite(point.hessian).all():
                return nowhere
        return point if np.isfinite(point.gradient).all() else nowhere

    def hessian(self, point: Point) -> Array:
        """The derived one, or else central differences of the derived gradient."""
        if point.hessian is None:
            if self._steps is None:
                self._steps = 1e-5 * np.where(self.chart.logarithmic, 1, np.abs(point.u) + 1e-2)
            columns = np.stack([self._column(point, place) for place in range(len(point.u))])
            point.hessian = (columns + columns.T) / 2
        return point.hessian

    def _column(self, point: Point, place: int) -> Array:
        """The step is made a small part of a standard error, whatever the coordinate's unit."""
        assert self._steps is not None
        column = np.zeros_like(point.u)
        for _ in range(12):
            step = np.zeros_like(point.u)
            step[place] = size = max(self._steps[place], 1e-13 * abs(point.u[place]))
            ahead, behind = self.at(point.u + step), self.at(point.u - step)
            if min(ahead.value, behind.value) == -inf:
                self._steps[place] /= 100
                continue
            column = (ahead.gradient - behind.gradient) / (ahead.u[place] - behind.u[place])
            # Far beyond a narrow peak the gradient is small again, and only the values show the step to be too long.
            drop = abs(2 * point.value - ahead.value - behind.value) - 1e-13 * abs(point.value)
            reach = np.sqrt(max(size**2 * abs(column[place]), drop))
            if reach > 3e-3:
                self._steps[place] = size * 3e-4 / reach
            elif reach < 1e-6 and not self.chart.logarithmic[place] and reach > 0:
                self._steps[place] = size * min(3e-4 / reach, 1e3)
            else:
                break
        return column

    def _pulled_hessian(self, u: Array, gradient: Array, blocks: list[Array]) -> Array:
        hessian, first, second = np.empty((len(u), len(u))), np.empty(len(u)), np.empty(len(u))
        for (one, other), block in zip(
            combinations_with_replacement(self.chart.slices.values(), 2), blocks, strict=True
        ):
            hessian[one, other] = np.asarray(block).reshape(one.stop - one.start, -1)
            if one != other:
                hessian[other, one] = hessian[one, other].T
        for name, entries in self.chart.blocks.items():
            assert isinstance(entries, Entries)
            place = self.chart.slices[name]
            first[place], second[place] = entries.derivatives(u[place])
        hessian *= first[:, None] * first
        hessian.flat[:: len(u) + 1] += gradient * second
        return hessian
