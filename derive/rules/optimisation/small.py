"""Small linear and quadratic programmes with numbers for coefficients: solve the KKT conditions of each active set."""

from itertools import combinations
from typing import Any

from derive.rules.optimisation.task import Solution, Task
from derive.rules.weights import difference
from derive.tree import nodes as t

_MOST_VARIABLES, _MOST_CONSTRAINTS = 4, 7


def by_kkt_conditions(task: Task) -> Solution | None:
    constraints = [each for each in task.conditions if isinstance(each, t.Relation) and each.operator in ("=", "<=")]
    whole = t.Group((task.objective, *constraints))
    if task.exact or not whole.free <= set(task.variables) or any(x.axes or x.family for x in task.variables):
        return None
    if len(task.variables) > _MOST_VARIABLES or len(constraints) > _MOST_CONSTRAINTS:
        return None
    import sympy

    from derive.algebra.bridge import Bridge

    bridge = Bridge(task.ctx.facts)
    unknowns = [bridge.to_sympy(x) for x in task.variables]
    objective = bridge.to_sympy(task.objective)
    slacks = [(bridge.to_sympy(difference(each.right, each.left)), each.operator == "=") for each in constraints]
    for each in (objective, *(slack for slack, _ in slacks)):
        if not each.free_symbols <= set(unknowns) or not each.is_polynomial(*unknowns) or sympy.total_degree(each) > 2:
            return None
    equations = [slack for slack, is_equation in slacks if is_equation]
    inequalities = [slack for slack, is_equation in slacks if not is_equation]
    for count in range(len(unknowns) - len(equations) + 1):
        for active in combinations(inequalities, count):
            if (point := _certified(objective, equations, list(active), inequalities, unknowns)) is not None:
                points = {x: bridge.from_sympy(point[each]) for x, each in zip(task.variables, unknowns, strict=True)}
                pending = tuple(each for each in task.conditions if each not in constraints)
                return Solution(points, "the KKT conditions hold here, and the Lagrangian is concave", pending=pending)
    return None


def _certified(
    objective: Any, equations: list[Any], active: list[Any], inequalities: list[Any], unknowns: list[Any]
) -> Any:
    """A feasible point that maximises a Lagrangian of these constraints everywhere."""
    import sympy

    tight = [*active, *equations]
    multipliers = [sympy.Dummy(real=True) for _ in tight]
    if len([each for each in tight if sympy.total_degree(each) > 1]) > 1:
        return None
    lagrangian = objective + sum(weight * slack for weight, slack in zip(multipliers, tight, strict=True))
    system = [*(lagrangian.diff(x) for x in unknowns), *tight]
    try:
        solutions = sympy.solve(system, [*unknowns, *multipliers], dict=True, cubics=False, quartics=False)
    except NotImplementedError:
        return None
    for point in solutions:
        if len(point) < len(system) or not all(value.is_number and value.is_real for value in point.values()):
            continue
        signed = [*multipliers[: len(active)], *inequalities]
        if all(sympy.simplify(each.subs(point)).is_nonnegative for each in signed):
            if sympy.hessian(lagrangian, unknowns).subs(point).is_negative_semidefinite:
                return point
    return None
