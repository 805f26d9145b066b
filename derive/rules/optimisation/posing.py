"""From an `Optimum` as it is written to a task in plain symbols, and back."""

from dataclasses import dataclass, replace

from derive.algebra import Stuck, focus
from derive.rules.context import Context
from derive.rules.intervals import plain_conditions
from derive.rules.optimisation.members import focused, member_conditions, member_objective
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import Solution, Task
from derive.rules.optimisation.transforms import forms
from derive.rules.weights import negated
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import ZERO, Expr, Symbol
from derive.tree.traversal import root_symbol, substitute, unnamed
from derive.tree.variables import is_plain, isolate


@dataclass(frozen=True)
class Posed:
    task: Task
    """It has the node's maximiser, though terms that are constant may be missing."""
    node: t.Optimum
    objective: Expr
    """The node's body, with plain symbols or their members for its variables."""
    members: dict[Symbol, Expr]
    """What each variable of the task stands for, where that is a member or an entry."""
    originals: dict[Symbol, Expr]
    """What each symbol that was brought in for a power stands for."""

    def written(self, expr: Expr) -> Expr:
        return substitute(expr, self.originals)

    def whole_objective(self) -> Expr:
        """In the task's variables."""
        objective = self.objective
        for u, member in self.members.items():
            objective = focused(objective, member, u)
        return objective

    def point(self, solution: Solution) -> Expr | None:
        if not solution.points:
            return None
        points = tuple(self.written(solution.points[x]) for x in self.task.variables[: len(self.node.variables)])
        return points[0] if len(points) == 1 else t.Group(points)

    def value(self, solution: Solution) -> Expr | None:
        if solution.value is not None and not self.members:
            return self.written(solution.value if self.node.sense == "max" else negated(solution.value))
        return self.written(substitute(self.whole_objective(), solution.points)) if solution.points else None


def pose(node: t.Optimum, ctx: Context) -> Posed:
    variables, body, conditions = list(node.variables), node.body, [*node.constraints, *node.domain]
    while isinstance(inner := unnamed(body), t.Optimum) and inner.sense == node.sense and not inner.argument:
        if {root_symbol(each) for each in inner.variables} & {root_symbol(each) for each in variables}:
            break
        variables, body = [*variables, *inner.variables], inner.body
        conditions += [*inner.constraints, *inner.domain]
    originals: dict[Symbol, Expr] = {}
    outer = ctx.bind([each for each in map(root_symbol, variables) if each and _moves_whole(each, variables)])
    for place, variable in enumerate(variables):
        if not is_plain(variable):
            variables[place], symbol, originals_value, (body, *conditions) = isolate(variable, body, *conditions)
            originals[symbol] = originals_value
            if isinstance(variable, t.Power) and (rational_value(variable.exponent) or 1) % 2 == 0:
                conditions.append(t.Relation("<=", ZERO, symbol))
    roots = tuple(dict.fromkeys(root for each in variables if (root := root_symbol(each))))
    whole = Task(body if node.sense == "max" else t.Neg(body), roots, (), outer.bind(roots)).subject_to(conditions)
    if all(isinstance(each, Symbol) for each in variables):
        return Posed(whole, node, body, {}, originals)
    if len(roots) < len(variables):
        return _entries_posed(whole, node, body, variables, originals, outer)
    # The other members keep their values, of which the hypotheses still speak.
    kept = [each for each in whole.conditions if each not in plain_conditions(node.constraints)]
    rest = outer.given(
        *(
            each
            for each in kept
            if any(symbol in each.free for symbol in originals) and _is_about_members(each, variables)
        )
    )
    task = next(forms(whole))[0]
    members: dict[Symbol, Expr] = {}
    for place, variable in enumerate(variables):
        if isinstance(variable, t.Index):
            variables[place] = u = task.fresh("u", variable, node)
            task, members[u] = _for_member(task, variable, u), variable
    task = replace(task, variables=tuple(each for each in variables if isinstance(each, Symbol)), ctx=rest)
    return Posed(task, node, body, members, originals)


def _moves_whole(root: Symbol, variables: list[Expr]) -> bool:
    return any(root == (each.base if isinstance(each, t.Power) else each) for each in variables)


def _is_about_members(condition: Expr, variables: list[Expr]) -> bool:
    return not any(each in condition.free for each in variables)


def _for_member(task: Task, member: t.Index, u: Symbol) -> Task:
    root = root_symbol(member)
    assert root is not None
    flat = Flat(task, avoiding=[member])
    about_root = [each for each in flat.task.conditions if root in each.free]
    own, coupled = member_conditions(about_root, member, u)
    others = [each for each in flat.task.conditions if root not in each.free]
    variables = tuple(u if each == root else each for each in task.variables)
    objective = member_objective(flat, member, u, own)
    return replace(task, objective=objective, variables=variables).subject_to(
        [*own, *_focused(coupled, member, u), *others]
    )


def _focused(conditions: list[Expr], member: Expr, u: Symbol) -> list[Expr]:
    if not conditions:
        return []
    stand_in, _, found = focus(ZERO, member, tuple(conditions))
    return [substitute(each, {stand_in: u}) for each in found]


def _entries_posed(
    whole: Task, node: t.Optimum, body: Expr, variables: list[Expr], originals: dict[Symbol, Expr], ctx: Context
) -> Posed:
    """Several entries of one array, each named by a number."""
    if originals or not all(
        isinstance(each, t.Index) and not any(index.free for index in each.indices) for each in variables
    ):
        raise Stuck("two variables may be the same entry")
    objective, conditions = whole.objective, list(whole.conditions)
    members: dict[Symbol, Expr] = {}
    for member in variables:
        u = whole.fresh("u", member, node, *members)
        earlier = [each for each in conditions if root_symbol(member) not in each.free]
        conditions = [*earlier, *_focused([each for each in conditions if each not in earlier], member, u)]
        objective, members[u] = focused(objective, member, u), member
    return Posed(Task(objective, tuple(members), (), ctx).subject_to(conditions), node, body, members, originals)
