"""Increasing maps around an objective, which do not move its maximiser."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from derive.algebra.slopes import ENTIRE, INCREASING
from derive.rules.optimisation.summands import is_likelihood
from derive.rules.optimisation.task import Task
from derive.rules.weights import negated, scaled, split_number
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply
from derive.tree.nodes import TWO, Expr
from derive.tree.traversal import unnamed

Restore = Callable[[Expr], Expr]
"""From the best value of the new objective to that of the old."""

_DEEPEST = 8


def forms(task: Task) -> Iterator[tuple[Task, Restore]]:
    """The task as it is and with fewer maps around it; where it ends in a product, that product's logarithm."""
    chain: list[tuple[Task, Restore]] = [(task, lambda value: value)]
    while len(chain) < _DEEPEST and (peeled := _peeled(chain[-1][0])) is not None:
        inner, restore = peeled
        chain.append((replace(task, objective=inner), _composed(chain[-1][1], restore)))
    # Sums and scalings are the summands' own business, and a logarithm is better split than removed.
    kept = [chain[0], *([chain[-1]] if any(_is_curved(each.objective) for each, _ in chain[:-1]) else [])]
    last, restore_last = chain[-1]
    logarithm = _logarithm(last)
    if logarithm is None:
        yield from kept if _is_logarithm(task.objective) else reversed(kept)
        return
    sign, logged = logarithm
    product = (logged, _composed(restore_last, lambda value: scaled(sign, apply("exp", scaled(sign, value)))))
    yield from (kept[0], product, *kept[1:]) if _is_logarithm(task.objective) else (product, *kept)


def _composed(outer: Restore, inner: Restore) -> Restore:
    return lambda value: outer(inner(value))


def _core(objective: Expr) -> Expr:
    return unnamed(split_number(unnamed(objective))[1])


def _is_curved(objective: Expr) -> bool:
    return not isinstance(_core(objective), t.Add | t.Mul)


def _is_logarithm(objective: Expr) -> bool:
    core = _core(objective)
    return isinstance(core, t.Apply) and core.function == "log"


def _logarithm(task: Task) -> tuple[int, Task] | None:
    factor, _ = split_number(unnamed(task.objective))
    core = _core(task.objective)
    if not isinstance(core, t.Mul | t.Div | t.Power | t.Density | t.Cases | t.Reduce):
        return None
    if isinstance(core, t.Reduce) and core.operation != "product":
        return None
    if isinstance(core, t.Power) and core.exponent == TWO:
        return None
    if isinstance(core, t.Mul) and not all(each.shape.is_scalar for each in core.factors):
        return None
    size = replace(task, objective=scaled(abs(factor), core))
    if factor > 0 and is_likelihood(size):
        return 1, replace(task, objective=apply("log", size.objective))
    if factor < 0 and task.inside.facts.positive(core):
        return -1, replace(task, objective=t.Neg(apply("log", size.objective)))
    return None


def _peeled(task: Task) -> tuple[Expr, Restore] | None:
    """The objective without its outermost map."""
    factor, core = split_number(unnamed(task.objective))[0], _core(task.objective)
    if not factor or (found := _monotone_map(core, task)) is None:
        return None
    inner, direction, rebuilt = found
    sign = direction if factor > 0 else -direction
    return (inner if sign > 0 else negated(inner)), lambda value: scaled(factor, rebuilt(scaled(sign, value)))


def _monotone_map(core: Expr, task: Task) -> tuple[Expr, int, Restore] | None:
    facts = task.inside.facts
    match core:
        case t.Add(parts) | t.Mul(parts) if len(moving := [each for each in parts if task.moves(each)]) == 1:
            fixed = [each for each in parts if not task.moves(each)]
            if isinstance(core, t.Add):
                return moving[0], 1, lambda value: add(*fixed, value)
            if all(each.shape.is_scalar for each in parts) and (sign := facts.sign(multiply(*fixed))):
                return moving[0], sign, lambda value: multiply(*fixed, value)
        case t.Div(above, below) if not task.moves(below) and (sign := facts.sign(below)):
            return above, sign, lambda value: t.Div(value, below)
        case t.Div(above, below) if not task.moves(above) and facts.positive(below) and (sign := facts.sign(above)):
            return below, -sign, lambda value: t.Div(above, value)
        case t.Power(t.E, exponent):
            return exponent, 1, lambda value: apply("exp", value)
        case t.Power(t.Norm(), t.TWO) | t.Power(t.Apply("abs"), t.TWO):
            return None
        case t.Power(base, exponent) if not task.moves(exponent) and (sign := facts.sign(exponent)):
            if facts.positive(base) or (sign > 0 and facts.nonnegative(base)):
                return base, sign, lambda value: t.Power(value, exponent)
        case t.Apply(name, (operand,)) if name in INCREASING:
            defined = {"log": facts.positive, "sqrt": facts.nonnegative}
            if name in ENTIRE or (name in defined and defined[name](operand)):
                return operand, 1, lambda value: apply(name, value)
        case t.Norm(_, t.TWO):
            return t.Power(core, TWO), 1, lambda value: apply("sqrt", value)
    return None
