"""Minimises a function over a space, by whichever method suits its facts."""

from collections.abc import Callable

import numpy as np

from numeric.oracle.arithmetic import Array
from numeric.oracle.descent import Objective, constrained, newton
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.sampling.facts import operator_of
from numeric.oracle.sampling.raw import Raw
from numeric.oracle.sampling.space import Chart, Space

Loss = Callable[[Evaluator, Array], Array]
"""From a batch of points, and the start that each came from, to one float for each."""

INSIDE = 1e-10
"""How far inside an inequality a constrained search stays, so that rounding does not put its result outside."""


def is_constrained(space: Space) -> bool:
    """Whether a minimum is likely to lie on a constraint that no region takes care of."""
    return bool(space.equations) or any(operator_of(fact) in ("<=", ">=") for fact in space.inequalities)


def objective_on(chart: Chart, loss: Loss) -> Objective:
    def objective(coordinates: Array, owners: Array) -> Array:
        raw, evaluator = chart.at(coordinates, owners)
        allowed = evaluator.satisfies(*chart.space.unassured) & (np.abs(coordinates).max(axis=1, initial=0) < 1e100)
        for values in raw.values():
            allowed = allowed & np.isfinite(values).reshape(len(values), -1).all(axis=1)
        return np.where(allowed, loss(evaluator, owners), np.inf)

    return objective


def descend(space: Space, base: Evaluator, starts: Raw, loss: Loss, iterations: int, **limits: float) -> Raw:
    """Where each start ends, which need not satisfy the facts. `limits` are those of `newton`."""
    chart = Chart(space, base, starts)
    owners = np.arange(len(chart.start))
    if not chart.start.shape[1]:
        return starts
    if not is_constrained(space):
        return chart.at(newton(objective_on(chart, loss), chart.start, iterations, **limits)[0], owners)[0]

    def from_start(owner: int) -> Array:
        def problem(coordinates: Array) -> tuple[Array, Array, Array]:
            rows, nothing = np.full(len(coordinates), owner), np.zeros((len(coordinates), 0))
            evaluator = chart.at(coordinates, rows)[1]
            residuals = space.residuals(evaluator) if space.equations else nothing
            margins = space.margins(evaluator) - INSIDE if space.inequalities else nothing
            return loss(evaluator, rows), residuals[:, independent], margins

        return constrained(problem, np.nan_to_num(chart.start[owner]))

    independent = _independent_equations(chart)
    ends = np.array([from_start(owner) for owner in range(len(owners))])
    if space.equations:
        return Chart(space, base, chart.at(ends, owners)[0]).project()
    # At a corner of a constraint the search may stop just outside it, so go back a little towards the start.
    retreats = ends + np.array([0, 1e-9, 1e-8, 1e-7, 1e-5, 1e-3, 0.1])[:, None, None] * (chart.start - ends)
    margins = space.margins(chart.at(retreats.reshape(-1, ends.shape[1]), np.tile(owners, len(retreats)))[1])
    return chart.at(retreats[(margins > 0).all(axis=1).reshape(len(retreats), -1).argmax(axis=0), owners], owners)[0]


def _independent_equations(chart: Chart) -> list[int]:
    """The constrained search fails on equations that repeat each other, as those of a symmetric matrix do."""
    chosen: list[int] = []
    if chart.space.equations:
        jacobian = np.nan_to_num(chart.jacobian(np.nan_to_num(chart.start[:1]), np.zeros(1, dtype=int))[1][0])
        for row in range(len(jacobian)):
            if np.linalg.matrix_rank(jacobian[[*chosen, row]], rtol=1e-7) > len(chosen):
                chosen.append(row)
    return chosen
