"""How the rules meet their side conditions: show them, split into cases on them, or decline."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from derive.algebra import Stuck, equal, is_zero
from derive.algebra.trees import opposite
from derive.rules.context import Context, is_closed, is_operator
from derive.rules.trees import Names, depends
from derive.tree import nodes as t
from derive.tree.build import for_all
from derive.tree.distributions import DISTRIBUTIONS, support, validity
from derive.tree.nodes import ZERO, Expr, Symbol
from derive.tree.traversal import map_children, walk

_Result = TypeVar("_Result")

_MOST_NESTED_CASES = 5


class Undecided(Exception):
    """The result depends on a condition that the facts leave open: `by_cases` catches this."""

    def __init__(self, condition: t.Relation) -> None:
        self.condition = condition


def decide(ctx: Context, left: Expr, operator: t.Comparison, right: Expr = ZERO) -> bool:
    condition = t.Relation(operator, left, right)
    if ctx.facts.holds(condition):
        return True
    if ctx.facts.holds(opposite(condition)):
        return False
    raise Undecided(condition)


def by_cases(compute: Callable[[Context], Expr], ctx: Context, depth: int = 0) -> Expr:
    try:
        return compute(ctx)
    except Undecided as undecided:
        condition = undecided.condition
    if depth == _MOST_NESTED_CASES:
        raise Stuck("too many cases")
    yes, no = (by_cases(compute, ctx.given(case), depth + 1) for case in (condition, opposite(condition)))
    return yes if equal(yes, no, ctx.facts, quick=True) else t.Cases((condition,), (yes,), no)


def require(ctx: Context, *conditions: Expr) -> None:
    """By the sign rules alone: the inequality provers take long to give up, and most refusals are expected."""
    if not all(map(ctx.facts.holds, conditions)):
        raise Stuck("a side condition does not follow from the hypotheses")


def unshown(ctx: Context, conditions: Iterable[Expr]) -> list[Expr]:
    return [condition for condition in conditions if not ctx.facts.holds(condition)]


def with_spread(ctx: Context, variance: Expr) -> Context:
    """For a normal that must not be degenerate: says so in the report where the hypotheses do not."""
    condition = t.Relation(">" if variance.shape.is_scalar else "succ", variance, ZERO)
    if ctx.facts.holds(condition):
        return ctx
    if is_zero(variance, ctx.facts, quick=True):
        raise Stuck("nothing varies")
    ctx.assuming(condition)
    return ctx.given(condition)


def first(ctx: Context, *strategies: Callable[[], _Result | None]) -> _Result:
    for strategy in strategies:
        if (result := ctx.attempt(strategy)) is not None:
            return result
    raise Stuck("no rule applies")


def closed(expr: Expr, ctx: Context) -> Expr:
    if (result := ctx.close(expr)) is None:
        raise Stuck("an inner operator stays")
    return result


def closed_over(expr: Expr, symbols: Collection[Symbol], ctx: Context) -> Expr:
    """Closed, except that a named density that is free of the symbols may stay: it reads better."""
    if not depends(expr, symbols):
        operators = [each for each in walk(expr) if is_operator(each)]
        if all(isinstance(each, t.Density) and isinstance(each.distribution, t.Distribution) for each in operators):
            return expr
    if is_operator(expr) or expr.binds or isinstance(expr, t.Named) or is_closed(expr):
        return closed(expr, ctx)
    return map_children(expr, lambda child: closed_over(child, symbols, ctx))


def conclude(ctx: Context, node: Expr, value: Expr, reason: str) -> None:
    steps = ctx.derivation.steps
    if not steps or (steps[-1].claim.left, steps[-1].claim.right) != (node, value):
        ctx.step(node, value, "by the last step" if steps and steps[-1].claim.right == value else reason)


def inside(ctx: Context, model: Sequence[t.Draw]) -> Context:
    """Where the drawn symbols may be anywhere in their supports. A law is defined only if its parameters are valid."""
    valid = [for_all(draw.indices, draw.sizes, each) for draw in model for each in validity(draw.distribution)]
    supports = [
        for_all(draw.indices, draw.sizes, each if DISTRIBUTIONS[draw.distribution.name].discrete else _strict(each))
        for draw in model
        for each in support(draw.distribution, draw.target)
    ]
    return ctx.bind([draw.symbol for draw in model], [*valid, *supports]) if model else ctx


def _strict(condition: Expr) -> Expr:
    """A continuous draw is almost never at an end of its support."""
    match condition:
        case t.Relation("<=" | ">=" as operator, left, right):
            return t.Relation("<" if operator == "<=" else ">", left, right)
    return condition


def names_for(ctx: Context, *exprs: Expr) -> Names:
    """New symbols, about which nothing is known."""
    return Names(*exprs, taken=ctx.taken())


def expectation(value: Expr, x: Symbol, distribution: t.Distribution) -> Expr:
    """For the left side of a step."""
    return t.Expectation(t.Law((value,), (t.Draw(x, distribution),)))
