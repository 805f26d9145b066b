"""Signs from the outermost node: products, sums, integrals and expectations of parts whose signs can be shown."""

from collections.abc import Iterator
from dataclasses import replace

from derive.algebra.trees import operands
from derive.rules.context import Context
from derive.rules.inequalities.goals import Goal, Prover, Search
from derive.rules.trees import is_infinite, pick
from derive.rules.weights import is_nothing, negated, scaled, signed_terms, split_number
from derive.tree import nodes as t
from derive.tree.build import multiply, transpose
from derive.tree.distributions import draw_support
from derive.tree.nodes import ZERO, Expr
from derive.tree.traversal import fresh_indices, rewrite, substitute, unnamed, walk

_EVIDENT_DEPTH, _EVIDENT_BUDGET = 10, 10_000


def evident(condition: Expr, ctx: Context) -> bool:
    """From the facts and from structure alone, so it is quick to fail."""
    if ctx.facts.holds(condition):
        return True
    goals = list(goals_of(condition, ctx))
    search = Search(lambda _: [by_structure, by_witness], [_EVIDENT_DEPTH], _EVIDENT_BUDGET, record=False)
    return bool(goals) and all(map(search.proves, goals))


def goals_of(condition: Expr, ctx: Context) -> Iterator[Goal]:
    """Nothing, unless the condition is an order."""
    match condition:
        case t.ForAll(index, lower, upper, inner):
            fresh = ctx.fresh("i", like=index, avoiding=(condition, *ctx.facts.conditions))
            yield from goals_of(substitute(inner, {index: fresh}), ctx.within(fresh, lower, upper))
        case t.Relation("succ" | "succeq" as operator, left, right):
            yield Goal(right, left, operator == "succ", ctx)
        case t.Relation(">" | ">=" as operator, left, right):
            yield from goals_of(t.Relation("<" if operator == ">" else "<=", right, left), ctx)
        case t.Relation("<" | "<=" as operator, left, right):
            axes = left.shape.axes or right.shape.axes
            indices = fresh_indices(len(axes), condition, *ctx.facts.conditions) if axes else ()
            small, large = (side if side.shape.is_scalar else pick(side, *indices) for side in (left, right))
            yield Goal(small, large, operator == "<", ctx.over(indices, axes))


def under_law(law: t.Law, ctx: Context) -> Context:
    """What is sure of the values that a law draws."""
    return ctx.bind(law.binds, [*(each for draw in law.model for each in draw_support(draw)), *law.events])


def entered(node: t.Reduce, ctx: Context) -> tuple[Expr, Context]:
    """The body, under an index of which nothing else speaks."""
    index = node.index
    if any(index in each.free for each in (node.lower, node.upper, *ctx.facts.conditions)):
        index = ctx.fresh("i", like=index, avoiding=(node, *ctx.facts.conditions))
    return substitute(node.body, {node.index: index}), ctx.within(index, node.lower, node.upper)


def outside_binders(expr: Expr) -> Iterator[Expr]:
    """The nodes that mention no bound symbol, innermost first."""
    for child in operands(expr):
        yield from (each for each in outside_binders(child) if each.free.isdisjoint(expr.binds))
    yield expr


def extreme_in(goal: Goal) -> t.Reduce | None:
    """A maximum or a minimum over finitely many indices."""

    def is_extreme(node: Expr) -> bool:
        return isinstance(node, t.Reduce) and node.operation in ("max", "min") and node.upper != t.INFINITY

    if not any(is_extreme(each) or (isinstance(each, t.Norm) and each.order == t.INFINITY) for each in walk(goal.gap)):
        return None
    found = (each for each in outside_binders(goal.expanded) if isinstance(each, t.Reduce) and is_extreme(each))
    return next((each for each in found if not is_infinite(each.lower)), None)


def by_witness(goal: Goal, prover: Prover) -> str | None:
    """A maximum over indices is one of its terms, and no other term is larger."""
    if (node := extreme_in(goal)) is None:
        return None
    (place,) = fresh_indices(1, goal.expanded, goal.gap, *goal.facts.conditions)
    best = substitute(node.body, {node.index: place})
    beaten = t.Relation("<=" if node.operation == "max" else ">=", node.body, best)
    inside = goal.ctx.within(place, node.lower, node.upper).given(t.ForAll(node.index, node.lower, node.upper, beaten))

    def named(each: Expr) -> Expr:
        if not isinstance(each, t.Reduce) or replace(each, index=node.index, body=node.body) != node:
            return each
        return best if substitute(each.body, {each.index: place}) == best else each

    shown = prover.restated(ZERO, rewrite(goal.expanded, named), inside)
    return "name the index at which the extreme is reached" if shown else None


def by_structure(goal: Goal, prover: Prover) -> str | None:
    factor, core = split_number(goal.gap)
    if isinstance(core, t.Named):
        return by_structure(replace(goal, small=t.ZERO, large=scaled(factor, core.body)), prover)
    if not factor:
        return None
    sign, ctx, strict = (1 if factor > 0 else -1), goal.ctx, goal.strict
    match core:
        case t.Add() if _of_sum([scaled(sign * own, term) for own, term in signed_terms(core)], goal, prover):
            return "each term has that sign"
        case t.Mul(factors):
            return _of_product(sign, list(factors), goal, prover)
        case t.Div(above, below) if below.shape.is_scalar:
            return _of_product(sign, [above, below], goal, prover)
        case t.Reduce("sum" | "max" | "min", _, lower, upper):
            body, inside = entered(core, ctx)
            finite = not any(map(is_infinite, (lower, upper)))
            if (not strict or (finite and goal.facts.holds(t.Relation("<=", lower, upper)))) and prover.signed(
                scaled(sign, body), ctx=inside
            ):
                return "each term has that sign"
        case t.Expectation(law) if prover.signed(scaled(sign, law.values[0]), ctx=under_law(law, ctx)):
            return "the mean of a quantity has that quantity's sign"
        case t.Integral(body) if not strict and (region := _under_integral(core, ctx)):
            return "the integrand has that sign" if prover.signed(scaled(sign, body), ctx=region) else None
        case t.Apply("min" | "max" as name, arguments) if core.shape.is_scalar:
            needed = all if (name == "min") == (sign > 0) else any
            if needed(prover.signed(scaled(sign, each)) for each in arguments):
                return "compare with each argument"
        case t.Trace(matrix) | t.Eigenvalue(matrix) if goal.facts.symmetric(matrix):
            return "the matrix has that sign" if prover.signed(scaled(sign, matrix)) else None
        case _ if sign > 0:
            return _of_positive_node(core, goal, prover)
    return None


def _of_sum(parts: list[Expr], goal: Goal, prover: Prover) -> bool:
    doubtful = [part for part in parts if not goal.facts.semidefinite(part)]
    opposed = len({split_number(part)[0] > 0 for part in doubtful}) > 1
    if opposed or any(goal.facts.semidefinite(negated(part)) for part in doubtful):
        return False
    if not all(prover.signed(part, False) for part in doubtful):
        return False
    return not goal.strict or any(map(prover.signed, sorted(parts, key=lambda part: part in doubtful)))


def _under_integral(node: t.Integral, ctx: Context) -> Context | None:
    """What is known of the variable, unless the limits may be the wrong way round."""
    x, lower, upper = node.variable, node.lower, node.upper
    if lower is None or upper is None:
        return ctx.bind([x], node.domain)
    if x in lower.free | upper.free or not ctx.facts.holds(t.Relation("<=", lower, upper)):
        return None
    ends = [t.Relation("<", *pair) for pair in ((lower, x), (x, upper)) if not any(map(is_infinite, pair))]
    return ctx.bind([x], [*ends, *node.domain])


def _of_positive_node(core: Expr, goal: Goal, prover: Prover) -> str | None:
    match core:
        case t.Divergence() if not goal.strict:
            return "by Jensen's inequality, a Kullback–Leibler divergence is not below 0"
        case t.Covariance(law) if not goal.strict and len(set(law.values)) == 1:
            return "a variance is the mean of a square"
        case t.Density() if not goal.strict:
            return "a density is not below 0"
        case t.Det(inner) if goal.facts.symmetric(inner) and prover.signed(inner):
            return "a determinant is the product of the eigenvalues"
        case t.Apply("sqrt", (inner,)) | t.Power(inner) if inner.shape == core.shape and (
            core.shape.is_scalar or isinstance(core, t.Power)
        ):
            return "a power has the sign of its base" if prover.signed(inner) else None
    return None


def _of_product(sign: int, factors: list[Expr], goal: Goal, prover: Prover) -> str | None:
    facts = goal.facts
    parts = [each for each in factors if each.shape.is_scalar]
    arrays = [each for each in factors if not each.shape.is_scalar]
    stripped = False
    while len(arrays) > 2 and not goal.strict and unnamed(transpose(arrays[0])) == unnamed(arrays[-1]):
        arrays, stripped = arrays[1:-1], True
    if arrays:
        middle = multiply(*arrays)
        if not (parts or stripped) or middle.shape.rows != middle.shape.columns:
            return None
        parts.append(middle)
    above, doubtful = (facts.definite if goal.strict else facts.semidefinite), []
    for part in parts:
        if above(negated(part)) and not above(part):
            sign = -sign
        elif not above(part):
            doubtful.append(part)
    if not doubtful or is_nothing(doubtful[0]):
        return "each factor has a known sign" if sign > 0 and not doubtful else None
    *others, last = doubtful
    for part in others:
        if not prover.signed(part):
            if not prover.signed(negated(part)):
                return None
            sign = -sign
    return "each factor has a known sign" if prover.signed(scaled(sign, last)) else None
