"""Constraints by Lagrange multipliers.

A feasible point that maximises the Lagrangian globally, with multipliers of the right sign that are 0 beside a slack
inequality, maximises the objective. No convexity is needed beyond what solves the Lagrangian.
"""

from dataclasses import replace
from itertools import combinations

from derive.algebra import expand, simplify, solve_linear
from derive.rules.inequalities.intervals import interval_of
from derive.rules.inequalities.weights import difference, negated, quotient, scaled
from derive.rules.optimisation.crossing import invert
from derive.rules.optimisation.decomposition import Solver
from derive.rules.optimisation.kernel import kernel_of
from derive.rules.optimisation.members import member_conditions
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import SideConditions, Solution, Task
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, transpose
from derive.tree.functions import filled_like
from derive.tree.nodes import TWO, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_indices, substitute, unnamed

_MOST_INEQUALITIES = 4
_REASON = "the point is feasible and optimises the Lagrangian globally, with the multiplier that the constraint fixes"


def coupling_constraints(task: Task) -> list[t.Relation]:
    """The equations and weak inequalities that are more than a bound on one scalar, or on each entry."""
    found = []
    for condition in task.conditions:
        if not (isinstance(condition, t.Relation) and condition.operator in ("=", "<=") and task.moves(condition)):
            continue
        if condition.left.shape.is_matrix or condition.right.shape.is_matrix:
            continue
        moved = [each for each in task.variables if each in condition.free]
        if condition.operator == "=" or len(moved) > 1 or not _is_bound(condition, moved[0], task):
            found.append(condition)
    return found


def _is_bound(condition: Expr, x: Symbol, task: Task) -> bool:
    if x.shape.is_scalar:
        return not interval_of(x, [condition], task.ctx.facts).others
    member = t.Index(x, fresh_indices(len(x.family or x.shape.axes), condition))
    return not member_conditions([condition], member, task.fresh("u", member))[1]


def by_multipliers(task: Task, solve: Solver) -> Solution | None:
    """Try each set of inequalities as the active one."""
    constraints = coupling_constraints(task)
    equations = [each for each in constraints if each.operator == "="]
    inequalities = [each for each in constraints if each.operator == "<="]
    if not constraints or len(inequalities) > _MOST_INEQUALITIES:
        return None
    relaxed = task.subject_to(each for each in task.conditions if each not in constraints)
    for count in range(len(inequalities) + 1):
        for active in combinations(inequalities, count):
            slack = [each for each in inequalities if each not in active]
            found = task.ctx.attempt(lambda: _feasible(task, _enforced(relaxed, [*active, *equations], solve), slack))  # noqa: B023
            if found is not None:
                return found
    return None


def _feasible(task: Task, found: Solution | None, conditions: list[t.Relation]) -> Solution | None:
    if found is None or not found.points:
        return None
    side = SideConditions(task, found)
    side.shown += found.shown
    if not all(side.holds(substitute(each, found.points)) for each in conditions):
        return None
    reason = found.reason if found.reason == _REASON else "the optimum without the constraints satisfies them"
    return side.solution(found.points, reason, found.pending)


def _enforced(task: Task, constraints: list[t.Relation], solve: Solver) -> Solution | None:
    if not constraints:
        return solve(task)
    first, *others = constraints
    slack = _slack(first, task)
    multiplier = task.fresh(r"\lambda", slack, *constraints, *task.ctx.facts.conditions)
    # The Lagrangian is f + λ · slack; which sign of λ makes it concave is found by trial.
    ranges: list[t.Comparison | None] = [">=", ">"] if first.operator == "<=" else [None, ">", "<"]
    for operator in ranges if slack.shape.is_scalar else [None] if first.operator == "=" else []:
        known = [t.Relation(operator, multiplier, ZERO)] if operator else []
        objective = add(task.objective, multiply(transpose(multiplier), slack))
        lagrangian = replace(task, objective=objective, ctx=task.ctx.given(*known))
        inner = task.ctx.attempt(lambda: _enforced(lagrangian, others, solve))  # noqa: B023
        if inner is None or not inner.points or any(multiplier in each.free for each in inner.assumed):
            continue
        side = SideConditions(task, inner)
        residual = Task(substitute(slack, inner.points), (multiplier,), tuple(known), side.ctx)
        value = _multiplier(residual, side, may_rest=operator == ">=")
        if value is not None:
            points = {x: simplify(substitute(point, {multiplier: value}), side.ctx.facts) for x, point in inner.points.items()}
            return side.solution(points, _REASON, inner.pending)
    return None


def _slack(constraint: t.Relation, task: Task) -> Expr:
    """What is 0, or at least 0, just where the constraint holds."""
    left, right = unnamed(constraint.left), unnamed(constraint.right)
    if isinstance(left, t.Norm) and left.order == TWO and task.ctx.facts.nonnegative(right):
        left, right = t.Power(left, TWO), t.Power(right, TWO)
    if left.shape.is_scalar != right.shape.is_scalar:
        left, right = (filled_like(left, right), right) if left.shape.is_scalar else (left, filled_like(right, left))
    return difference(right, left)


def _multiplier(residual: Task, side: SideConditions, may_rest: bool) -> Expr | None:
    """Where the residual is 0. One that `may_rest` is 0 itself if the constraint holds without it."""
    multiplier, facts = residual.variable, residual.inside.facts
    if not multiplier.shape.is_scalar:
        solved = solve_linear(residual.objective, multiplier, facts)
        return solved[0] if solved and (side.positive(solved[1]) or side.positive(negated(solved[1]))) else None
    flat = Flat(residual)
    kernel = kernel_of(flat)
    if kernel is None or len(statistics := kernel.statistics(multiplier)) != 1:
        return None
    ((statistic, coefficient),) = statistics.items()
    constant = expand(add(flat.constant, kernel.constant), facts)
    inversion = invert(statistic, multiplier, quotient(negated(constant), coefficient), facts)
    # The slack of the Lagrangian's maximiser never falls as its multiplier grows.
    if inversion is None or not side.positive(scaled(inversion.direction, coefficient)):
        return None
    if not all(map(side.positive, inversion.positive)):
        return None
    if may_rest:
        return inversion.root if side.nonnegative(inversion.root) else apply("max", inversion.root, ZERO)
    signs = [-1 if each.operator == "<" else 1 for each in residual.conditions if isinstance(each, t.Relation)]
    return inversion.root if all(side.positive(scaled(sign, inversion.root)) for sign in signs) else None


