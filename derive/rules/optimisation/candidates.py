"""A scalar with several critical points: take the one that the rules of inequalities show to be no worse than any x."""

from derive.algebra import differentiate, expand
from derive.rules.inequalities.structure import evident
from derive.rules.intervals import interval_of
from derive.rules.optimisation.crossing import cleared
from derive.rules.optimisation.task import Solution, Task
from derive.tree import nodes as t
from derive.tree.build import add, multiply, rational_value
from derive.tree.nodes import Expr
from derive.tree.traversal import contains, substitute

_HIGHEST_DEGREE = 6


def by_comparison(task: Task) -> Solution | None:
    x = task.variable
    if task.exact or not x.shape.is_scalar or x.family or contains(task.objective, t.Reduce, t.Index, t.Expectation):
        return None
    ends = [bound.value for bound in interval_of(x, task.conditions, task.ctx.facts).bounds if not bound.strict]
    if (critical := _critical_points(task)) is None:
        return None
    for point in [*critical, *ends]:
        if not all(evident(substitute(each, {x: point}), task.ctx) for each in task.conditions):
            continue
        value = expand(substitute(task.objective, {x: point}), task.ctx.facts)
        if task.inside.holds(t.Relation("<=", task.objective, value)):
            return Solution({x: point}, "no other point is better than this one")
    return None


def _critical_points(task: Task) -> list[Expr] | None:
    x, facts = task.variable, task.inside.facts
    found = cleared(differentiate(task.objective, x), x, facts)
    if found is None or not all(each == x or _is_low_power(each, x) for each in found[1]):
        return None
    import sympy

    from derive.algebra.bridge import Bridge

    bridge = Bridge(task.ctx.facts)
    slope, variable = bridge.function_of(x, add(found[0], *(multiply(c, each) for each, c in found[1].items())))
    roots = sympy.roots(slope, variable, cubics=False, quartics=False)
    return [bridge.from_sympy(root) for root in sorted(roots, key=sympy.default_sort_key) if root.is_real]


def _is_low_power(statistic: Expr, x: Expr) -> bool:
    return (
        isinstance(statistic, t.Power)
        and statistic.base == x
        and rational_value(statistic.exponent) in range(2, _HIGHEST_DEGREE + 1)
    )
