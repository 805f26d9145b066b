"""Convexity, by the rules of composition or by second derivatives, and Jensen's inequality for any convex function."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from derive.algebra import Facts, Term, differentiate, expand
from derive.rules.context import Context
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.indexed import Indices, is_rectangular, sum_of
from derive.rules.inequalities.structure import entered, evident, outside_binders, under_law
from derive.rules.intervals import plain_conditions
from derive.rules.smoothness import is_smooth
from derive.rules.trees import is_affine, power, replace_nodes
from derive.rules.weights import quotient, scaled, signed_terms, split_number
from derive.tree import nodes as t
from derive.tree.build import add, multiply
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import substitute, unnamed, walk


def convex_conditions(conditions: Iterable[Expr], symbols: Collection[Symbol]) -> list[Expr]:
    """Those that are linear in the symbols, and so hold on the segment between any two points where they do."""

    def is_linear(condition: Expr) -> bool:
        if isinstance(condition, t.ForAll):
            return is_linear(condition.condition)
        sides = (
            (condition.left, condition.right)
            if isinstance(condition, t.Relation) and condition.operator != "!="
            else ()
        )
        return condition.free.isdisjoint(symbols) or (bool(sides) and all(is_affine(side, symbols) for side in sides))

    return [each for each in plain_conditions(conditions) if is_linear(each)]


def is_convex(expr: Expr, symbols: Collection[Symbol], ctx: Context) -> bool:
    """Jointly, where the facts hold; as the symbols move, that must be a convex set."""
    if is_affine(expr, symbols) or _composes(expr, symbols, ctx):
        return True
    moving = [each for each in symbols if each in expr.free]
    if len(moving) != 1 or moving[0].shape.is_matrix or moving[0].family or not is_smooth(expr, moving, ctx.facts):
        return False
    hessian = expand(differentiate(differentiate(expr, moving[0]), moving[0]), ctx.facts)
    return ctx.holds(t.Relation("succeq" if hessian.shape.is_matrix else ">=", hessian, ZERO))


def _composes(expr: Expr, symbols: Collection[Symbol], ctx: Context) -> bool:
    factor, core = split_number(expr)
    facts, sign = ctx.facts, 1 if factor > 0 else -1
    match core:
        case t.Named(body=body):
            return is_convex(scaled(sign, body), symbols, ctx)
        case t.Add(terms) if all(is_convex(scaled(sign, term), symbols, ctx) for term in terms):
            return True
        case t.Reduce("sum" | "max", _, lower, upper) if (lower.free | upper.free).isdisjoint(symbols):
            body, inside = entered(core, ctx)
            return (sign > 0 or core.operation == "sum") and is_convex(scaled(sign, body), symbols, inside)
        case t.Mul(factors) if fixed := [
            each for each in factors if each.shape.is_scalar and each.free.isdisjoint(symbols)
        ]:
            weight, rest = multiply(*fixed), multiply(*(each for each in factors if each not in fixed))
            way = 1 if facts.nonnegative(weight) else -1 if facts.nonpositive(weight) else 0
            return bool(way) and is_convex(scaled(sign * way, rest), symbols, ctx)
        case t.Div(above, below) if below.free.isdisjoint(symbols) and facts.positive(below):
            return is_convex(scaled(sign, above), symbols, ctx)
        case t.Norm(inner, order) | t.Power(t.Norm(inner, order), t.TWO) if sign > 0 and is_affine(inner, symbols):
            return order == t.INFINITY or facts.holds(t.Relation(">=", order, ONE))
        case t.Apply("abs", (inner,)) if sign > 0:
            return is_affine(inner, symbols)
        case t.Apply("max" | "min" as name, arguments) if (name == "max") == (sign > 0):
            return all(is_convex(scaled(sign, each), symbols, ctx) for each in arguments)
        case t.Apply("exp", (inner,)) | t.Power(t.E, inner) if sign > 0 and is_convex(inner, symbols, ctx):
            return True
        case t.Apply("log", (t.Det(inner),)) if sign < 0:
            return is_affine(inner, symbols) and facts.definite(inner)
    return _is_convex_in_a_part(expr, symbols, ctx)


def _is_convex_in_a_part(expr: Expr, symbols: Collection[Symbol], ctx: Context) -> bool:
    """A convex function of one affine scalar."""
    for part in outside_binders(expr):
        if (
            part.shape.is_scalar
            and not isinstance(part, Symbol)
            and not part.free.isdisjoint(symbols)
            and is_affine(part, symbols)
        ):
            u = ctx.fresh("u", like=part, avoiding=(expr, *ctx.facts.conditions))
            if (outer := replace_nodes(expr, {part: u})).free.isdisjoint(symbols):
                return is_convex(outer, [u], ctx.given(*known_range(part, u, ctx.facts)))
    return False


def known_range(value: Expr, u: Expr, facts: Facts) -> list[Expr]:
    """How the facts place a value against 0 and 1, said of u."""
    found: list[Expr] = []
    sides: tuple[tuple[tuple[t.Comparison, Expr], ...], ...] = (
        ((">", ZERO), (">=", ZERO)),
        (("<", ZERO), ("<=", ZERO), ("<", ONE), ("<=", ONE)),
    )
    for candidates in sides:
        tightest = next((pair for pair in candidates if facts.holds(t.Relation(pair[0], value, pair[1]))), None)
        found += [t.Relation(tightest[0], u, tightest[1])] if tightest else []
    return found


def by_convexity(goal: Goal, prover: Prover) -> str | None:
    """Σ w f(y) ≥ W f(Σ w y / W)."""
    if by_convexity in goal.path or not is_rectangular(goal.terms):
        return None
    indices = Indices(goal)
    terms = [indices.opened(term) for term in goal.terms]
    u = goal.ctx.fresh("u", like=ONE, avoiding=(goal.gap, *goal.facts.conditions))
    groups: dict[tuple[Expr, Expr, Symbol], list[tuple[Term, Expr]]] = {}
    for term in terms:
        for entry in _entries(term):
            if (found := _weighted_function(term, entry, u)) is not None:
                groups.setdefault((entry, found[0], term.indices[0]), []).append((term, found[1]))
    for (entry, weight, index), members in groups.items():
        function, facts = add(*(each for _, each in members)), indices.inside(goal.ctx, [index]).facts
        mass = expand(indices.summed([index], weight), goal.facts)
        if is_affine(function, [u]) or not (facts.nonnegative(weight) and goal.facts.positive(mass)):
            continue
        if _is_convex_on_range(function, u, goal.ctx.given(*known_range(entry, u, facts))):
            mean = quotient(indices.summed([index], multiply(weight, entry)), mass)
            rest = sum_of(term for term in terms if all(term is not each for each, _ in members))
            if prover.weakened(expand(add(multiply(mass, substitute(function, {u: mean})), rest), goal.facts)):
                return "Jensen's inequality: the mean of a convex function is at least the function of the mean"
    return None


def _is_convex_on_range(function: Expr, u: Symbol, ctx: Context) -> bool:
    if is_affine(function, [u]):
        return False
    if not is_smooth(function, [u], ctx.facts):
        return is_convex(function, [u], ctx)
    return evident(t.Relation(">=", expand(differentiate(differentiate(function, u), u), ctx.facts), ZERO), ctx)


def _entries(term: Term) -> list[Expr]:
    if len(term.indices) != 1:
        return []
    nodes = (node for base, _ in term.factors for node in outside_binders(base))
    return list(
        dict.fromkeys(
            each
            for each in nodes
            if isinstance(each, t.Index) and each.shape.is_scalar and term.indices[0] in each.free
        )
    )


def _weighted_function(term: Term, entry: Expr, u: Symbol) -> tuple[Expr, Expr] | None:
    """The term's body as a weight times a function of the entry alone."""
    (index,) = term.indices
    weight = tuple(pair for pair in term.factors if index in pair[0].free and entry not in set(walk(pair[0])))
    body = term._replace(indices=(), sizes=(), factors=tuple(pair for pair in term.factors if pair not in weight))
    function = replace_nodes(body.expr, {entry: u})
    return None if index in function.free else (multiply(*(power(base, own) for base, own in weight)), function)


def by_convexity_of_a_mean(goal: Goal, prover: Prover) -> str | None:
    """E f(Y) ≥ f(E Y), for a Y whose mean also occurs."""
    parts = signed_terms(goal.gap)
    means = [node for node in outside_binders(goal.gap) if isinstance(node, t.Expectation) and node.shape.is_scalar]
    for place, (factor, term) in enumerate(parts):
        if not isinstance(term := unnamed(term), t.Expectation):
            continue
        law = term.law
        for mean in means:
            if mean == term or replace(mean.law, values=law.values) != law:
                continue
            u = goal.ctx.fresh("u", like=ONE, avoiding=(goal.gap, *goal.facts.conditions))
            function = scaled(factor, replace_nodes(law.values[0], {mean.law.values[0]: u}))
            limits = known_range(mean.law.values[0], u, under_law(law, goal.ctx).facts)
            if function.free.isdisjoint(law.binds) and _is_convex_on_range(function, u, goal.ctx.given(*limits)):
                rest = [scaled(*part) for at, part in enumerate(parts) if at != place]
                known = goal.ctx.given(*(substitute(each, {u: mean}) for each in limits))
                if prover.signed(add(substitute(function, {u: mean}), *rest), ctx=known):
                    return "Jensen's inequality: the mean of a convex function is at least the function of the mean"
    return None
