"""A goal in other terms: other variables, unfolded definitions, or one term more."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from derive.algebra import Facts, expand, polynomial
from derive.algebra.domains import implied
from derive.rules.inequalities.branches import by_cases
from derive.rules.inequalities.curvature import known_range
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.structure import outside_binders
from derive.rules.trees import replace_nodes
from derive.rules.weights import difference, quotient
from derive.tree import nodes as t
from derive.tree.build import add
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children, contains, rewrite, substitute, walk

_MOST_PARTS = 3
_SCALAR_NODES = (t.Add, t.Neg, t.Mul, t.Div, t.Power, t.Apply, t.Symbol, t.Number, t.Constant)


def movable(expr: Expr) -> list[Symbol]:
    """The free symbols that are no size and no index, the most used first."""
    fixed: set[Symbol] = set()
    uses: dict[Symbol, int] = {}
    for node in walk(expr):
        match node:
            case t.Symbol(_, axes, family):
                places: tuple[Expr, ...] = (*axes, *family)
            case t.Index(_, indices):
                places = indices
            case t.Reduce(_, _, lower, upper):
                places = (lower, upper)
            case t.Identity() | t.Filled():
                places = tuple(children(node))
            case _:
                places = ()
        fixed.update(symbol for place in places for symbol in place.free)
        for child in children(node):
            if isinstance(child, Symbol) and child in expr.free:
                uses[child] = uses.get(child, 0) + (2 if isinstance(node, t.Apply | t.Power) else 1)
    return sorted((symbol for symbol in uses if symbol not in fixed), key=lambda symbol: (-uses[symbol], symbol.name))


def by_generalising(goal: Goal, prover: Prover) -> str | None:
    """Show it for any scalars in place of the entries, sums and traces, within the ranges that are known of them."""
    uses = Counter(compound_scalars(goal.expanded))
    parts = list(uses)
    # A part that occurs once is unrelated to the others once it is a symbol, and the facts know its range already.
    if not 0 < len(parts) <= _MOST_PARTS or min(uses.values()) < 2 or by_generalising in goal.path:
        return None
    symbols: dict[Expr, Expr] = {}
    for part in parts:
        symbols[part] = goal.ctx.fresh("u", like=part, avoiding=(goal.gap, *goal.facts.conditions, *symbols.values()))
    ranges = [each for part, u in symbols.items() for each in known_range(part, u, goal.facts)]
    ranges += [
        t.Relation("<=", symbols[a], symbols[b])
        for a, b in permutations(parts, 2)
        if goal.facts.holds(t.Relation("<=", a, b))
    ]
    restated = [
        new
        for each in goal.facts.conditions
        if (new := replace_nodes(each, symbols)) != each and not any(compound_scalars(new))
    ]
    general = replace_nodes(goal.expanded, symbols)
    ctx, only_entries = (
        goal.ctx.given(*ranges, *restated),
        all(isinstance(each, t.Index) and isinstance(each.base, Symbol | t.Index) for each in parts),
    )
    shown = prover.restated(ZERO, general, ctx) if only_entries else prover.signed(general, ctx=ctx)
    return "it holds for any numbers in these ranges" if shown else None


def compound_scalars(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, (*_SCALAR_NODES, t.Relation)) and all(child.shape.is_scalar for child in children(expr)):
        for child in children(expr):
            yield from compound_scalars(child)
    else:
        yield expr


def by_standardising(goal: Goal, prover: Prover) -> str | None:
    """Take the argument a x + b of a function as the variable, in place of x."""
    if by_standardising in goal.path:
        return None
    functions = [
        each
        for each in outside_binders(goal.expanded)
        if isinstance(each, t.Apply) and each.function not in ("exp", "log", "sqrt")
    ]
    argument = next((each.arguments[0] for each in functions if len(each.arguments[0].free) > 1), None)
    if argument is None or any(compound_scalars(argument)):
        return None
    for x in sorted(argument.free, key=lambda x: (sum(x in each.free for each in goal.facts.conditions), x.name)):
        line = polynomial(argument, x, goal.facts) if x in movable(goal.gap) else None
        if line is None or max(line) != 1 or not goal.facts.nonzero(line[1]):
            continue
        u = goal.ctx.fresh("u", avoiding=(goal.gap,))
        value = {x: quotient(difference(u, line.get(0, ZERO)), line[1])}
        known = [substitute(each, value) for each in goal.facts.conditions if x in each.free]
        ctx = goal.ctx.bind([x], [*known, *known_range(argument, u, goal.facts)])
        shown = prover.restated(ZERO, expand(substitute(goal.expanded, value), ctx.facts), ctx)
        return "take the argument of the function as the variable" if shown else None
    return None


def by_unfolding(goal: Goal, prover: Prover) -> str | None:
    """The thorough normal form takes A + u vᵀ apart, and has exponentials for hyperbolic functions."""

    def unfolds(node: Expr) -> bool:
        is_hyperbolic = isinstance(node, t.Apply) and node.function in ("sinh", "cosh")
        return is_hyperbolic or (isinstance(node, t.Add) and node.shape.is_matrix)

    if goal.path not in ((), (by_cases,)) or not any(map(unfolds, walk(goal.gap))):
        return None
    opened = expand(goal.gap, goal.facts, thorough=True)
    return "use the definitions, and expand" if opened != goal.expanded and prover.signed(opened) else None


def by_induction(goal: Goal, prover: Prover) -> str | None:
    """The gap does not shrink as a sum gains a term."""
    if by_induction in goal.path or any(each.axes or each.family for each in goal.gap.free):
        return None
    lengths = [each.upper for each in walk(goal.gap) if isinstance(each, t.Reduce)]
    for n in sorted(
        {symbol for length in lengths for symbol in length.free} & goal.gap.free, key=lambda each: each.name
    ):
        if not (goal.facts.integer(n) and goal.facts.nonnegative(n)):
            continue
        start = ONE if goal.facts.positive(n) else ZERO
        ctx = goal.ctx.within(n, start, INFINITY)
        if all(map(ctx.facts.holds, implied(goal.gap))) and prover.signed(
            expand(substitute(goal.gap, {n: start}), ctx.facts), ctx=ctx
        ):
            step = expand(difference(_grown(goal.gap, n, ctx.facts), goal.gap), ctx.facts)
            if not contains(step, t.Reduce) and prover.signed(step, False, ctx):
                return "by induction on the number of terms"
    return None


def _grown(expr: Expr, n: Symbol, facts: Facts) -> Expr:
    """At n + 1, with the last term of each sum set apart."""
    longer = add(n, ONE)

    def apart(node: Expr) -> Expr:
        if isinstance(node, t.Reduce) and node.operation == "sum" and node.upper == longer:
            if node.lower.free <= expr.free and facts.holds(t.Relation("<=", node.lower, longer)):
                return add(replace(node, upper=n), substitute(node.body, {node.index: longer}))
        return node

    return rewrite(substitute(expr, {n: longer}), apart)
