"""A bound from a global optimum: the gap is at least its minimum over one of its variables."""

from derive.algebra import expand
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.termwise import term_bounds
from derive.rules.inequalities.variables import movable
from derive.rules.intervals import plain_conditions
from derive.rules.optimisation.solver import maximise
from derive.rules.optimisation.task import Task
from derive.rules.weights import negated
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import contains, root_symbol, walk

_MOST_VARIABLES, _MOST_TERMS = 4, 12


def by_minimum(goal: Goal, prover: Prover) -> str | None:
    if contains(goal.gap, t.Law, t.Integral, t.Optimum, t.Function) or goal.path.count(by_minimum) > 2:
        return None
    if len(goal.terms) > _MOST_TERMS:
        return None
    redundant = set(term_bounds(goal.facts))
    known = [each for each in plain_conditions(goal.facts.conditions) if each not in redundant]
    for x in sorted(movable(goal.gap), key=lambda each: each.shape.is_matrix)[:_MOST_VARIABLES]:
        conditions = [each for each in known if x in each.free and _shapes_domain(each, x)]
        task = Task(t.Neg(goal.gap), (x,), (), goal.ctx.bind([x]), exact=True).subject_to(conditions)

        def bounded(task: Task = task) -> bool:
            found = maximise(task)
            return found is not None and prover.signed(
                expand(negated(found.best(task.objective)), task.ctx.facts), ctx=task.ctx
            )

        if goal.ctx.attempt(bounded):
            return "the gap is at least its global minimum"
    return None


def _shapes_domain(condition: Expr, x: Symbol) -> bool:
    """Leaving a condition out only lowers the minimum, and the others would stand in the solver's way."""
    while isinstance(condition, t.ForAll):
        condition = condition.condition
    if not isinstance(condition, t.Relation) or condition.operator == "!=":
        return False
    if any(isinstance(each, t.Apply | t.Det | t.Density) and x in each.free for each in walk(condition)):
        return False
    bare = any(root_symbol(side) == x and not isinstance(side, t.Power) for side in (condition.left, condition.right))
    return bare or x.shape.is_scalar or condition.operator in ("=", "<=")
