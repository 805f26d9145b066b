"""Limits of any shape, by continuity and by l'Hôpital's rule."""

from __future__ import annotations

from derive.algebra import Facts, differentiate, expand, is_zero
from derive.algebra.structure import infinite_sign
from derive.prover.growth import limit_at_infinity
from derive.rules.context import Context
from derive.rules.smoothness import is_smooth
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import expand_names, substitute

_MOST_DERIVATIVES = 3
_SIDES: dict[str, t.Comparison] = {"above": ">", "below": "<", "both": "!="}


def limit(node: t.Limit, context: Context) -> Expr | None:
    x, point = node.variable, context.close(node.point)
    if point is None or not x.shape.is_scalar or x in point.free:
        return None
    if infinite_sign(point):
        near = t.Relation(">" if point == t.INFINITY else "<", x, ZERO)
    else:
        near = t.Relation(_SIDES[node.side], x, point)
    inside = context.bind((x,), [near, *[t.Belongs(x, "integers")] * node.integer])
    body = inside.close(node.body)
    if body is None:
        return None
    if (result := context.attempt(lambda: _smooth_limit(body, x, point, context.facts.without(x), near))) is not None:
        context.step(node, result, "by continuity, and by l'Hôpital's rule where that gives 0 / 0")
        return result
    if (result := context.attempt(lambda: _by_growth(node, body, point, context.bind((x,))))) is not None:
        context.step(node, result, "compare the leading terms")
        return result
    from derive.prover import scalar_limits

    return scalar_limits.limit(node, body, point, inside.facts, context)


def _by_growth(node: t.Limit, body: Expr, point: Expr, context: Context) -> Expr | None:
    x = node.variable
    if infinite_sign(point):
        paths: list[Expr] = [x if point == t.INFINITY else t.Neg(x)]
    else:
        sides = {"above": add(point, t.Div(ONE, x)), "below": subtract(point, t.Div(ONE, x))}
        paths = [path for side, path in sides.items() if node.side in (side, "both")]
    if not body.shape.is_scalar:
        return None
    found = {limit_at_infinity(substitute(body, {x: path}), x, context) for path in paths}
    return found.pop() if len(found) == 1 else None


def _smooth_limit(body: Expr, x: Symbol, point: Expr, facts: Facts, near: Expr) -> Expr | None:
    if not infinite_sign(point):
        return _at(expand_names(body), x, point, facts, _MOST_DERIVATIVES)
    turned = substitute(expand_names(body), {x: t.Div(ONE, x)})
    return _at(expand(turned, facts.given(near)), x, ZERO, facts, _MOST_DERIVATIVES)


def _at(expr: Expr, x: Symbol, point: Expr, facts: Facts, derivatives: int) -> Expr | None:
    def value(each: Expr) -> Expr | None:
        return substitute(each, {x: point}) if is_smooth(each, [x], facts, {x: point}) else None

    if (direct := value(expr)) is not None:
        return direct
    if isinstance(expr, t.Power) and expr.shape.is_scalar and (base := value(expr.base)) and facts.positive(base):
        exponent = _at(t.Mul((expr.exponent, apply("log", expr.base))), x, point, facts, derivatives)
        return exponent and apply("exp", exponent)
    above, below = _fraction(expr)
    ends = value(above), value(below)
    if not derivatives or not all(end is not None and is_zero(end, facts) for end in ends):
        return None
    return _at(t.Div(differentiate(above, x), differentiate(below, x)), x, point, facts, derivatives - 1)


def _fraction(expr: Expr) -> tuple[Expr, Expr]:
    if isinstance(expr, t.Mul):
        aboves, belows = zip(*map(_fraction, expr.factors), strict=True)
        return multiply(*aboves), multiply(*belows)
    if isinstance(expr, t.Div) and expr.denominator.shape.is_scalar:
        above, below = _fraction(expr.numerator)
        return above, multiply(below, expr.denominator)
    return expr, ONE
