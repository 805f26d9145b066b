"""The rule for an `Optimum`, and proofs that a given point is a global optimum."""

from dataclasses import replace
from functools import partial

from derive.algebra import Term, differentiate, equal, is_zero, split, terms
from derive.rules.context import Context
from derive.rules.inequalities.curvature import convex_conditions, is_convex
from derive.rules.optimisation.posing import Posed, pose
from derive.rules.optimisation.solver import maximise
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import Solution, Task
from derive.rules.optimisation.transforms import forms
from derive.rules.smoothness import domain_conditions, is_smooth
from derive.rules.weights import difference, negated
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim
from derive.tree.traversal import substitute, unnamed

Points = dict[Symbol, Expr]


def optimum(node: Expr, ctx: Context) -> Expr | None:
    assert isinstance(node, t.Optimum)
    posed = pose(node, ctx)
    if (found := _solved(posed, ctx)) is None:
        return None
    if not node.argument and (value := posed.value(found)) is not None:
        ctx.step(node, value, "the value at the optimum")
        return value
    return posed.point(found) if node.argument else None


def is_optimal(claim: Claim, ctx: Context) -> bool:
    """`arg max f = v`, where v need not be the only maximiser."""
    node, other = unnamed(claim.left), claim.right
    if not (isinstance(node, t.Optimum) and node.argument):
        node, other = unnamed(claim.right), claim.left
    if not (isinstance(node, t.Optimum) and node.argument):
        return False
    posed = pose(node, ctx)
    if isinstance(twin := unnamed(other), t.Optimum) and twin.argument and _share_optima(posed, pose(twin, ctx)):
        ctx.step(node, twin, "the objectives differ by an increasing map, so they have the same optima")
        return True
    if (closed := ctx.close(other)) is None:
        return False
    items = closed.items if isinstance(closed, t.Group) else (closed,)
    if len(items) != len(node.variables):
        return False
    points = dict(zip(posed.task.variables, items, strict=False))
    solved: list[Solution] = []
    if ctx.attempt(lambda: _matches_solution(posed, points, solved, ctx)):
        return True
    if len(points) < len(posed.task.variables) or posed.originals.keys() - set(points):
        return False
    certificates = {_is_stationary: "the objective is concave on a convex domain, and its gradient is 0 at this point"}
    if not solved:
        certificates[_is_unbeaten] = "the point is feasible, and no other is better"
    for certificate, reason in certificates.items():
        if ctx.attempt(partial(certificate, posed.task, points, ctx)) and _is_feasible(posed.task, points, ctx):
            ctx.step(node, other, reason)
            return True
    return False


def _solved(posed: Posed, ctx: Context) -> Solution | None:
    if posed.members:
        ctx.step(replace(posed.node, argument=True), posed.task.node(), "keep the terms that hold this member")
    found = maximise(posed.task)
    for condition in found.assumed if found else ():
        ctx.assuming(posed.written(condition))
    return found


def _matches_solution(posed: Posed, points: Points, solved: list[Solution], ctx: Context) -> bool:
    """Leaves in `solved` the solution that it compared, if there is one."""
    if (found := _solved(posed, ctx)) is None:
        return False
    solved.append(found)
    inner = ctx.given(*map(posed.written, found.assumed))
    if found.points:
        derived = [inner.close(posed.written(found.points[x])) for x in points]
        if all(
            each is not None and equal(each, given, inner.facts)
            for each, given in zip(derived, points.values(), strict=True)
        ):
            return True
    task = posed.task
    if (
        len(points) < len(task.variables)
        or posed.originals.keys() - set(points)
        or not _is_feasible(task, points, inner)
    ):
        return False
    reached, best = inner.close(substitute(task.objective, points)), inner.close(found.best(task.objective))
    if reached is None or best is None or not equal(reached, best, inner.facts):
        return False
    inner.step(reached, best, "the point is feasible and reaches the optimal value")
    return True


def _is_feasible(task: Task, points: Points, ctx: Context) -> bool:
    conditions = [*task.conditions, *domain_conditions(task.objective, task.variables)]
    return all(ctx.holds(substitute(each, points)) for each in conditions)


def _is_stationary(task: Task, points: Points, ctx: Context) -> bool:
    for form, _ in forms(task):
        flat = Flat(form).task
        region = flat.ctx.given(*convex_conditions(flat.conditions, flat.variables))
        objective = flat.inside.close(flat.objective)
        if (
            objective is None
            or not is_smooth(objective, flat.variables, region.facts)
            or not _is_feasible(flat, points, ctx)
        ):
            continue
        gradients = (substitute(differentiate(objective, x), points) for x in flat.variables)
        if all(is_zero(each, ctx.facts) for each in gradients) and is_convex(
            negated(objective), flat.variables, region
        ):
            return True
    return False


def _is_unbeaten(task: Task, points: Points, ctx: Context) -> bool:
    # The claimed point may be written in the free symbols of the same names, so the variables get new ones.
    names: Points = {}
    for x in task.variables:
        names[x] = task.fresh("u", x, *points.values(), *names.values(), *ctx.facts.conditions)
    region = ctx.given(*(substitute(each, names) for each in task.conditions))
    anywhere, there = (region.close(substitute(task.objective, each)) for each in (names, points))
    return anywhere is not None and there is not None and region.holds(t.Relation("<=", anywhere, there))


def _share_optima(first: Posed, second: Posed) -> bool:
    if first.node.variables != second.node.variables or len(first.task.variables) != len(second.task.variables):
        return False
    if any(len(each.task.variables) != len(each.node.variables) for each in (first, second)):
        return False
    names = dict(zip(second.task.variables, first.task.variables, strict=True))
    tasks = [[Flat(form).task for form, _ in forms(each.task)] for each in (first, second)]
    for one in tasks[0]:
        for other in tasks[1]:
            theirs = [substitute(each, names) for each in other.conditions]
            if not (
                all(map(one.inside.facts.holds, theirs))
                and all(map(one.ctx.facts.given(*theirs).holds, one.conditions))
            ):
                continue
            ours, others = (one.inside.close(each) for each in (one.objective, substitute(other.objective, names)))
            if ours is not None and others is not None and _proportional(ours, others, one):
                return True
    return False


def _proportional(first: Expr, second: Expr, task: Task) -> bool:
    """Whether one is a positive multiple of the other, but for a constant."""
    facts = task.inside.facts
    first, second = (split(each, task.variables, facts)[1] for each in (first, second))
    ours, theirs = terms(first, facts), terms(second, facts)
    if not ours or len(ours) != len(theirs):
        return False

    def weight(term: Term) -> Expr:
        fixed = [
            (base, power) for base, power in term.factors if not task.moves(base) and base.free.isdisjoint(term.indices)
        ]
        return term._replace(indices=(), sizes=(), factors=tuple(fixed)).expr

    ratios = dict.fromkeys([t.ONE, *(t.Div(weight(ours[0]), weight(each)) for each in theirs)])
    return any(
        facts.positive(ratio) and is_zero(difference(first, t.Mul((ratio, second))), facts, quick=True)
        for ratio in ratios
    )
