"""Large problems as small ones: entry by entry, and one variable after another."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from derive.algebra import expand, polynomial, simplify
from derive.algebra.trees import sum_over
from derive.rules.inequalities.structure import evident
from derive.rules.intervals import interval_of
from derive.rules.optimisation.members import member_conditions, member_objective
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import SideConditions, Solution, Task
from derive.rules.weights import difference, negated, quotient
from derive.tree import nodes as t
from derive.tree.build import add, for_all, rational_value
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_indices, map_children, substitute, walk

Solver = Callable[[Task], Solution | None]

_MOST_VARIABLES = 4
"""For which every order is tried."""
_MOST_ENTRIES = 4


def entry_by_entry(flat: Flat, solve: Solver) -> Solution | None:
    """Where each term holds one entry of an array, or one member of a family."""
    task, x = flat.task, flat.task.variable
    sizes = x.family or x.shape.axes
    if not sizes:
        return None
    indices = fresh_indices(len(sizes), task.objective, *task.conditions, *task.ctx.facts.conditions)
    member, ctx = t.Index(x, indices), task.ctx.over(indices, sizes)
    u = task.fresh("u", member, member)
    own, coupled = member_conditions(task.conditions, member, u)
    part = Task(ZERO, (u,), tuple(own), ctx, task.exact)
    part = replace(part, objective=member_objective(flat, member, u, part.inside.local[len(task.ctx.local) :]))
    if x in part.objective.free or (found := solve(part)) is None or not found.points:
        return None
    point = found.points[u]
    shown, assumed = (
        tuple(_for_each(indices, sizes, each) for each in group) for group in (found.shown, found.assumed)
    )
    if x.family:  # a whole family has no tree
        best = _with_members(task.objective, x, indices, point)
        return None if coupled or x in best.free else Solution({}, _SEPARATE, shown, assumed, value=best)
    whole = t.Tabulate(indices, sizes, point)
    value = None
    if found.value is not None:
        correction = sum_over(indices, sizes, difference(found.value, substitute(part.objective, found.points)))
        value = expand(add(substitute(task.objective, {x: whole}), correction), task.ctx.facts)
    return Solution({x: whole}, _SEPARATE, shown, assumed, tuple(coupled), value)


_SEPARATE = "each term holds one entry, so the entries are optimised one by one"


def _for_each(indices: tuple[Symbol, ...], sizes: tuple[Expr, ...], condition: Expr) -> Expr:
    used = [(index, size) for index, size in zip(indices, sizes, strict=True) if index in condition.free]
    return for_all(tuple(index for index, _ in used), tuple(size for _, size in used), condition)


def _with_members(expr: Expr, family: Symbol, indices: tuple[Symbol, ...], member: Expr) -> Expr:
    if family not in expr.free or not member.free.difference(indices).isdisjoint(expr.binds):
        return expr
    if isinstance(expr, t.Index) and expr.base == family:
        return substitute(member, dict(zip(indices, expr.indices, strict=True)))
    if isinstance(expr, t.Named):
        return _with_members(expr.body, family, indices, member)
    return map_children(expr, lambda child: _with_members(child, family, indices, member))


def written_out(task: Task, solve: Solver) -> Solution | None:
    """A short vector whose entries are named by number, as so many scalars."""
    x = task.variable
    length = rational_value(x.shape.rows)
    if not x.shape.is_vector or x.family or length is None or length > _MOST_ENTRIES:
        return None
    if not any(isinstance(each, t.Index) and each.base == x and not each.indices[0].free for each in walk(task.node())):
        return None
    entries: list[Symbol] = []
    for place in range(1, int(length) + 1):
        entries.append(task.fresh(f"u_{{{place}}}", ONE, *entries))
    column = {x: t.Block(tuple((each,) for each in entries))}
    conditions = [each for condition in task.conditions for each in _per_entry(substitute(condition, column))]
    objective = expand(substitute(task.objective, column), task.ctx.facts)
    found = solve(Task(objective, tuple(entries), tuple(conditions), task.ctx, task.exact))
    if found is None or not found.points:
        return None
    return replace(found, points={x: substitute(column[x], found.points)}, reason="write out the entries")


def _per_entry(condition: Expr) -> list[Expr]:
    match condition:
        case t.Relation("<" | "<=" as operator, bound, t.Block(rows)) if bound.shape.is_scalar:
            return [t.Relation(operator, bound, entry) for (entry,) in rows]
        case t.Relation("<" | "<=" as operator, t.Block(rows), bound) if bound.shape.is_scalar:
            return [t.Relation(operator, entry, bound) for (entry,) in rows]
    return [condition]


def by_profile(task: Task, solve: Solver) -> Solution | None:
    """Solve for one variable in terms of the others, and put it in."""
    for x in task.variables if len(task.variables) <= _MOST_VARIABLES else task.variables[:1]:
        if (found := task.ctx.attempt(partial(_profiled, task, x, solve))) is not None:
            return found
    return None


def by_elimination(task: Task, solve: Solver) -> Solution | None:
    """Use a linear equation to remove a scalar."""
    for condition in task.conditions:
        if not (isinstance(condition, t.Relation) and condition.operator == "=" and condition.left.shape.is_scalar):
            continue
        for x in task.variables:
            if not x.shape.is_scalar or x.family or x not in condition.free:
                continue
            line = polynomial(difference(condition.left, condition.right), x, task.ctx.facts)
            if line is None or not line.keys() <= {0, 1} or 1 not in line or not task.inside.facts.nonzero(line[1]):
                continue
            pinned = {x: quotient(negated(line.get(0, ZERO)), line[1])}
            conditions = tuple(substitute(each, pinned) for each in task.conditions if each != condition)
            if len(task.variables) == 1:
                return Solution(pinned, "the constraint leaves one point", pending=conditions)
            others = tuple(each for each in task.variables if each != x)
            found = solve(Task(substitute(task.objective, pinned), others, conditions, task.ctx, task.exact))
            if found is not None and found.points:
                points = {x: substitute(pinned[x], found.points), **found.points}
                return replace(found, points=points, reason="use the constraint to remove a variable")
    return None


def _profiled(task: Task, x: Symbol, solve: Solver) -> Solution | None:
    others = tuple(each for each in task.variables if each != x)
    theirs = tuple(each for each in task.conditions if x not in each.free)
    own = tuple(each for each in task.conditions if x in each.free)
    for other in others:  # a bound for each datum is a bound by the extreme one
        theirs += tuple(interval_of(other, theirs, task.ctx.facts).conditions) if other.shape.is_scalar else ()
    theirs = tuple(dict.fromkeys(theirs))
    first = solve(Task(task.objective, (x,), own, task.ctx.given(*theirs), task.exact))
    if first is None:
        return None
    settled = tuple(each for each in first.assumed if not task.moves(each))
    facts = task.ctx.facts.given(*theirs, *first.assumed)
    points = {x: simplify(first.points[x], facts)} if first.points else {}
    profile = Task(
        replace(first, points=points).best(task.objective), others, theirs, task.ctx.given(*settled), task.exact
    )
    second = solve(profile)
    if second is None:
        return None
    # The first stage must be right for all values of the other variables, not only for the best.
    everywhere = profile.inside.given(*second.assumed)
    if not all(evident(each, everywhere) for each in first.assumed if each not in settled):
        return None
    side = SideConditions(task, replace(first, assumed=settled), second)
    reason = "optimise over one variable, put it in, and optimise over the rest"
    if not (points and second.points):
        return side.solution({}, reason, value=second.best(profile.objective))
    shared = [each for each in own if not each.free.isdisjoint(others)]
    joint = {x: substitute(points[x], second.points), **second.points}
    return side.solution(joint, reason, shared, None if first.value is None else second.best(profile.objective))
