"""A program with its data."""

from functools import cached_property, partial
from itertools import islice

import numpy as np

from derive.rules.fitting.quantities import dimensions
from derive.tree.nodes import Symbol
from numeric.fit.charts import Chart, Values
from numeric.fit.compiling import LARGE_PASS, has_numba, seconds_in_numpy
from numeric.fit.extents import block_for, is_sparse, shape_of, size_of
from numeric.fit.newton import newton
from numeric.fit.program import Program, Sizes
from numeric.fit.search import search
from numeric.fit.surfaces import Surface

_WORTH_DIFFERENCING = 3e8
"""The most work for a Hessian by differences."""


class Task:
    def __init__(self, program: Program, data: Values, target: str = "auto") -> None:
        """`data` has all known symbols and sizes."""
        self.program, self.data, self.target = program, data, target
        self.model, self.outline = program.model, program.outline
        self.rows = size_of(self.model.rows, data)
        self.sparse = tuple(sorted(name for name, value in data.items() if is_sparse(value)))
        self.chart = Chart(
            {each.name: block_for(self.model.domain(each), shape_of(each, data), data) for each in program.estimated}
        )

    def call(self, name: str, values: Values) -> Values:
        return self.program.function(name, self.sparse)({**self.data, **values})

    @cached_property
    def work(self) -> float:
        """Of one pass, roughly in multiplications."""
        density = min((self.data[name].nnz / np.prod(self.data[name].shape) for name in self.sparse), default=1)
        return self.rows * self.chart.size * density

    @cached_property
    def affords_hessian(self) -> bool:
        if self.outline.has_hessian:
            return self.chart.size <= 2000
        return self.outline.is_smooth and self.chart.size <= 400 and self.work * self.chart.size <= _WORTH_DIFFERENCING

    @cached_property
    def is_compiled(self) -> bool:
        # With a continuous latent variable, the time goes into matrix products, which NumPy does as well.
        if self.target != "auto" or self.is_solved or self.outline.hidden == "continuous":
            return self.target == "numba"
        price = self.program.price(self.outline.iterated, self.sparse, self._sizes)
        return (self.work >= LARGE_PASS or self.program.spent[self.sparse, self._sizes] >= price) and has_numba()

    def hot(self, name: str, values: Values) -> Values:
        """`call`, for a function that each iteration needs: in the fastest form that pays."""
        if self.is_compiled:
            return self.program.function(name, self.sparse, self._sizes)({**self.data, **values})
        self.program.spent[self.sparse, self._sizes] += seconds_in_numpy(self.work)
        return self.call(name, values)

    @cached_property
    def _sizes(self) -> Sizes:
        """Those that compiled code is made for."""
        return tuple((size.name, int(self.data[size.name])) for size in self.model.sizes if size != self.model.rows)

    @property
    def is_solved(self) -> bool:
        """The estimates have a closed form, or there are none."""
        return not self.outline.estimated or (self.outline.is_joint and self.outline.hidden == "nothing")

    @cached_property
    def surface(self) -> Surface:
        outline = self.outline
        if outline.has_hessian and self.affords_hessian:
            return Surface(self.chart, partial(self.hot, "hessian"), is_exact=True)
        if outline.has_gradient and outline.moments and (self.work < LARGE_PASS or not outline.is_fused):
            return Surface(self.chart, self._gradient_through_bound)
        return Surface(self.chart, partial(self.call, "gradient" if outline.has_gradient else "objective"))

    def _gradient_through_bound(self, values: Values) -> Values:
        """The same as the function `gradient`, which is then not generated, but with the E-step held in memory."""
        moments = self.call("e_step", values)
        _, *gradient = self.call("bound", values | moments).items()
        return {"objective": moments["objective"], **dict(gradient)}

    def objective(self, values: Values) -> float:
        """Through a function that is needed anyway. NaN where a matrix is singular."""
        outline = self.outline
        try:
            if outline.is_fused or (outline.moments and outline.is_closed):
                return float(self.hot("step" if outline.is_fused else "e_step", values)["objective"])
            if outline.has_hessian and self.affords_hessian and not self.is_solved:
                return float(self.hot("hessian", values)["objective"])
            return float(self.call("e_step" if outline.moments else "objective", values)["objective"])
        except np.linalg.LinAlgError:
            return float("nan")

    def step(self, values: Values) -> tuple[float, Values]:
        """One iteration of EM: the objective at these values, and the next."""
        if self.outline.is_fused:
            following = self.hot("step", values)
            return float(following.pop("objective")), following
        moments = self.hot("e_step", values) if self.outline.moments else self.call("objective", values)
        return float(moments["objective"]), self.maximise(moments, values, steps=1)

    def update(self, moments: Values, values: Values) -> Values:
        """Makes the updates that have a closed form."""
        for stage in self.outline.stages:
            values = values | self.call(stage, values | moments)
        return values

    def maximise(self, moments: Values, values: Values, steps: int) -> Values:
        """The M-step. What has no closed form takes up to `steps` numeric ones on the bound."""
        updated = self.update(moments, values)
        if self.outline.is_closed:
            return updated
        return self.climb_bound(moments, self.chart.inside(updated) if self.chart.contains(updated) else values, steps)

    def climb_bound(self, moments: Values, values: Values, steps: int) -> Values:
        surface = self.bound(moments)
        point = surface.at(self.chart.coordinates(values))
        if self.affords_hessian:
            path = newton(surface, point, 1e-10)
        else:
            path = search(surface, point, 1e-9, self.outline.has_gradient, self.outline.is_smooth, effort=30)
        return self.chart.values([point, *islice(path, steps)][-1].u)

    def bound(self, moments: Values) -> Surface:
        wanted = ("bound", *self.chart.blocks)

        def function(values: Values) -> Values:
            return {name: each for name, each in self.call("bound", values | moments).items() if name in wanted}

        return Surface(self.chart, function)

    def restricted(self, names: list[str], values: Values) -> "Task":
        """With the other unknowns held at these values."""
        task = Task(self.program, self.data | values, self.target)
        task.chart = Chart({name: self.chart.blocks[name] for name in names})
        return task

    def subsample(self, count: int, rng: np.random.Generator) -> "Task":
        """Or this task, if it has no more rows than that, or rows that are not independent."""
        rows, flags = self.model.rows, [each.flag.symbol for each in self.model.observations if each.flag]
        by_row = [each for each in (*self.model.known, *flags) if rows in dimensions(each) and each.name in self.data]
        separable = all(rows not in dimensions(each)[1:] for each in by_row)
        separable &= all(self.model.in_row(each.draw) for each in self.model.observations)
        if self.rows <= 2 * count or not separable or not isinstance(rows, Symbol):
            return self
        chosen = np.sort(rng.choice(self.rows, count, replace=False, shuffle=False))
        data = self.data | {each.name: self.data[each.name][chosen] for each in by_row} | {rows.name: count}
        return Task(self.program, data, "numba" if self.is_compiled else "numpy")
