"""The order in which the methods are tried. Each finds a global maximum or declines."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from derive.algebra import expand
from derive.rules.inequalities.curvature import convex_conditions
from derive.rules.optimisation.arrays import by_kernel, matrix_quadratic
from derive.rules.optimisation.candidates import by_comparison
from derive.rules.optimisation.decomposition import by_elimination, by_profile, entry_by_entry, written_out
from derive.rules.optimisation.multipliers import by_multipliers, coupling_constraints
from derive.rules.optimisation.scalar import among_options, on_interval
from derive.rules.optimisation.small import by_kkt_conditions
from derive.rules.optimisation.spectral import of_ratio, on_orthonormal_columns, on_sphere
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import SideConditions, Solution, Task
from derive.rules.optimisation.transforms import forms
from derive.rules.smoothness import has_defined_powers
from derive.rules.trees import is_affine
from derive.rules.weights import difference, negated, scaled, split_number
from derive.tree import nodes as t
from derive.tree.build import add, apply
from derive.tree.traversal import substitute, unnamed

Method = Callable[[], Solution | None]


def maximise(task: Task) -> Solution | None:
    """A solution with nothing pending, whose steps have been recorded."""
    if len(task.variables) == 1:
        for method in (among_options, of_ratio, _of_absolute_value):
            if (found := task.ctx.attempt(partial(_settled, task, partial(method, task)))) is not None:
                return found
    for form, restore in forms(task):
        if (found := task.ctx.attempt(partial(_of_form, task, form))) is not None:
            return found if found.value is None else replace(found, value=restore(found.value))
    return task.ctx.attempt(partial(_settled, task, partial(by_comparison, task))) if len(task.variables) == 1 else None


def _of_form(task: Task, form: Task) -> Solution | None:
    flat = Flat(form)
    if len(flat.summands) + len(flat.constants) > 1 and flat.constants:
        reason = "drop the terms that are constant"
        task.ctx.step(
            task.node(), flat.task.node(), reason if form is task else f"apply an increasing map, and {reason}"
        )
    elif form is not task:
        task.ctx.step(task.node(), flat.task.node(), "an increasing map does not move the optimum")
    for method in _methods(flat):
        if (found := task.ctx.attempt(partial(_settled, flat.task, method))) is not None:
            # The flat objective is the simpler where the point is known to lie in the supports.
            inside = bool(flat.supports) and all(map(task.moves, flat.supports))
            return (
                replace(found, value=add(found.best(flat.task.objective), flat.constant))
                if inside or found.value
                else found
            )
    return None


def _methods(flat: Flat) -> Iterator[Method]:
    task, single = flat.task, len(flat.task.variables) == 1
    if single:
        yield partial(written_out, task, maximise)
    if coupling_constraints(task):
        yield partial(by_elimination, task, maximise)
        yield from [partial(on_sphere, flat)] if single else []
        if not is_affine(task.objective, task.variables) or len(
            convex_conditions(task.conditions, task.variables)
        ) < len(task.conditions):
            yield partial(by_multipliers, task, maximise)
        yield partial(by_kkt_conditions, task)
    elif single:
        yield from (
            partial(method, flat) for method in (on_interval, by_kernel, on_orthonormal_columns, matrix_quadratic)
        )
        yield partial(entry_by_entry, flat, maximise)
    if not single:
        yield partial(by_profile, task, maximise)


def _settled(task: Task, method: Method) -> Solution | None:
    """Check the point against the conditions that the method left out."""
    found = method()
    if found is None or (found.pending and not found.points):
        return None
    side = SideConditions(task, found)
    side.shown += found.shown
    if not all(side.meets(substitute(each, found.points)) for each in found.pending):
        return None
    if not has_defined_powers(task.objective, found.points, task.inside.facts, side.ctx.facts):
        return None
    found = side.solution(found.points, found.reason, value=found.value)
    if found.points:
        points = tuple(found.points[x] for x in task.variables)
        side.ctx.step(task.node(), points[0] if len(points) == 1 else t.Group(points), found.reason, *found.shown)
    else:
        side.ctx.step(task.node(argument=False), found.best(task.objective), found.reason, *found.shown)
    return found


def _of_absolute_value(task: Task) -> Solution | None:
    """The largest |f| is the larger of the largest f and the largest −f."""
    factor, core = split_number(unnamed(task.objective))
    if factor <= 0 or not (isinstance(core := unnamed(core), t.Apply) and core.function == "abs"):
        return None
    branches = [
        replace(task, objective=scaled(factor, each)) for each in (core.arguments[0], negated(core.arguments[0]))
    ]
    above = maximise(branches[0])
    below = above and maximise(branches[1])
    if above is None or below is None:
        return None
    side = SideConditions(task, above, below)
    values = [
        expand(found.best(branch.objective), side.ctx.facts)
        for found, branch in zip((above, below), branches, strict=True)
    ]
    reason = "the largest |f| is the larger of the largest f and the largest −f"
    for found, (value, other) in zip((above, below), (values, values[::-1]), strict=True):
        if side.nonnegative(difference(value, other)):
            return side.solution(found.points, reason, value=value)
    return side.solution({}, reason, value=apply("max", *values))
