"""Constraints by Lagrange multipliers.

A feasible point that maximises the Lagrangian globally, with multipliers of the right sign that are 0 beside a slack
inequality, maximises the objective. No convexity is needed beyond what solves the Lagrangian.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

from derive.algebra import expand, simplify, solve_linear, terms
from derive.rules.intervals import interval_of
from derive.rules.optimisation.crossing import invert
from derive.rules.optimisation.decomposition import Solver
from derive.rules.optimisation.kernel import kernel_of
from derive.rules.optimisation.members import member_conditions
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import SideConditions, Solution, Task
from derive.rules.trees import pick, replace_nodes
from derive.rules.weights import difference, negated, quotient, scaled
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, total, transpose
from derive.tree.functions import filled_like
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_indices, substitute, unnamed

_MOST_INEQUALITIES = 4
_REASON = "the point is feasible and optimises the Lagrangian globally, with the multiplier that the constraint fixes"


def coupling_constraints(task: Task) -> list[Expr]:
    """The equations and weak inequalities that are more than a bound on one scalar, or on each entry."""
    found: list[Expr] = []
    for condition in filter(task.moves, task.conditions):
        match condition:
            case t.ForAll(_, t.ONE, _, t.Relation("=", left, right)) if left.shape.is_scalar and right.shape.is_scalar:
                found += [] if any(x.family for x in task.variables) else [condition]
            case t.Relation("=" | "<=", left, right) if not (left.shape.is_matrix or right.shape.is_matrix):
                moved = [each for each in task.variables if each in condition.free]
                if _is_equation(condition) or len(moved) > 1 or not _is_bound(condition, moved[0], task):
                    found.append(condition)
    return found


def _is_equation(constraint: Expr) -> bool:
    return not (isinstance(constraint, t.Relation) and constraint.operator == "<=")


def _is_bound(condition: Expr, x: Symbol, task: Task) -> bool:
    if x.shape.is_scalar:
        return not interval_of(x, [condition], task.ctx.facts).others
    member = t.Index(x, fresh_indices(len(x.family or x.shape.axes), condition))
    return not member_conditions([condition], member, task.fresh("u", member))[1]


def by_multipliers(task: Task, solve: Solver) -> Solution | None:
    """Try each set of inequalities as the active one."""
    constraints = coupling_constraints(task)
    equations = [each for each in constraints if _is_equation(each)]
    inequalities = [each for each in constraints if not _is_equation(each)]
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


def _feasible(task: Task, found: Solution | None, conditions: list[Expr]) -> Solution | None:
    if found is None or not found.points:
        return None
    side = SideConditions(task, found)
    side.shown += found.shown
    if not all(side.holds(substitute(each, found.points)) for each in conditions):
        return None
    reason = found.reason if found.reason == _REASON else "the optimum without the constraints satisfies them"
    return side.solution(found.points, reason, found.pending)


def _enforced(task: Task, constraints: list[Expr], solve: Solver) -> Solution | None:
    if not constraints:
        return solve(task)
    first, *others = constraints
    slack = _slack(first, task)
    multiplier = task.fresh(r"\lambda", slack, *constraints)
    # The Lagrangian is f + λ · slack; which sign of λ makes it concave is found by trial.
    ranges: list[t.Comparison | None] = [None, ">", "<"] if _is_equation(first) else [">=", ">"]
    if not (slack.shape.is_scalar or isinstance(slack, t.Tabulate)):
        ranges = [None] if _is_equation(first) else []
    for operator in ranges:
        known = [t.Relation(operator, multiplier, ZERO)] if operator else []
        lagrangian = replace(
            task, objective=add(task.objective, _weighted(multiplier, slack)), ctx=task.ctx.given(*known)
        )
        inner = task.ctx.attempt(partial(_enforced, lagrangian, others, solve))
        if inner is None or not inner.points or any(multiplier in each.free for each in inner.assumed):
            continue
        side = SideConditions(task, inner)
        residual = Task(substitute(slack, inner.points), (multiplier,), tuple(known), side.ctx)
        value = _multiplier(residual, side, may_rest=operator == ">=")
        if value is not None:
            points = {
                x: simplify(substitute(point, {multiplier: value}), side.ctx.facts) for x, point in inner.points.items()
            }
            return side.solution(points, _REASON, inner.pending)
    return None


def _weighted(multiplier: Symbol, slack: Expr) -> Expr:
    if isinstance(slack, t.Tabulate):
        return total(slack.indices[0], slack.sizes[0], multiply(t.Index(multiplier, slack.indices), slack.body))
    return multiply(transpose(multiplier), slack)


def _slack(constraint: Expr, task: Task) -> Expr:
    """What is 0, or at least 0, just where the constraint holds."""
    if isinstance(constraint, t.ForAll):
        return t.Tabulate((constraint.index,), (constraint.upper,), _slack(constraint.condition, task))
    assert isinstance(constraint, t.Relation)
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
        solved = None if residual.conditions else solve_linear(residual.objective, multiplier, facts)
        if solved and (side.positive(solved[1]) or side.positive(negated(solved[1]))):
            return solved[0]
        return _one_by_one(residual, side)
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


def _one_by_one(residual: Task, side: SideConditions) -> Expr | None:
    """The multipliers, where each constraint has only its own left in it."""
    multiplier, size = residual.variable, residual.variable.shape.rows
    (k,) = fresh_indices(1, residual.objective, *residual.ctx.facts.conditions)
    own, ctx = t.Index(multiplier, (k,)), side.ctx.within(k, ONE, size)
    u = residual.fresh("u", own)
    entry = add(*(term.expr for term in terms(pick(residual.objective, k), ctx.facts.given(*residual.conditions))))
    part = Task(
        replace_nodes(entry, {own: u}),
        (u,),
        tuple(substitute(each, {multiplier: u}) for each in residual.conditions),
        ctx,
        exact=True,
    )
    value = None if multiplier in part.objective.free else _multiplier(part, SideConditions(part), may_rest=False)
    return None if value is None else t.Tabulate((k,), (size,), value)
