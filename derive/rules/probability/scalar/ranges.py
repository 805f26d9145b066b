"""Splitting the range of a scalar wherever an indicator, a case, |·|, sign, max or min switches."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from math import ceil, floor
from typing import NamedTuple

from derive.algebra import Stuck, expand
from derive.algebra.trees import operands
from derive.rules.context import Context
from derive.rules.probability.monomials import linearly, termwise
from derive.rules.probability.reasoning import by_cases, decide, require
from derive.rules.probability.scalar.charts import Chart, chart
from derive.rules.trees import MINUS_INFINITY, is_infinite, negate, replace_nodes, times
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, rational_value, subtract, zeros
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr, Symbol
from derive.tree.traversal import expand_names, rewrite

_TRUE, _FALSE = t.Relation("=", ZERO, ZERO), t.Relation("!=", ZERO, ZERO)
_SIGNS_THAT_SATISFY = {"<": (-1,), "<=": (-1, 0), "=": (0,), "!=": (-1, 1), ">=": (0, 1), ">": (1,)}


class Interval(NamedTuple):
    """Open. Of integers, it has `lower` and stops before `upper`."""

    lower: Expr = MINUS_INFINITY
    upper: Expr = INFINITY
    discrete: bool = False

    def conditions(self, x: Expr) -> list[Expr]:
        found: list[Expr] = [t.Belongs(x, "integers")] if self.discrete else []
        if not is_infinite(self.lower):
            found.append(t.Relation(">=" if self.discrete else ">", x, self.lower))
        if not is_infinite(self.upper):
            found.append(
                t.Relation("<=", x, subtract(self.upper, ONE)) if self.discrete else t.Relation("<", x, self.upper)
            )
        return found


POSITIVE, UNIT = Interval(ZERO, INFINITY), Interval(ZERO, ONE)


Evaluate = Callable[[Expr, Interval, Context], Expr]
EvaluateProduct = Callable[[tuple[Expr, ...], Interval, Context], Expr]


def over_pieces(body: Expr, x: Symbol, interval: Interval, ctx: Context, evaluate: Evaluate) -> Expr:
    """The sum of `evaluate` over the parts of the interval, on each of which the body has no switch left."""

    def compute(where: Context) -> Expr:
        parts = list(pieces(expand_names(body), x, interval, where))
        values = [evaluate(part, piece, where.bind([x], piece.conditions(x))) for part, piece in parts]
        return add(*values) if values else zeros(body.shape)

    return by_cases(compute, ctx.bind([x]))


def piecewise_linearly(body: Expr, x: Symbol, interval: Interval, ctx: Context, evaluate: EvaluateProduct) -> Expr:
    """A linear operator, given what it makes of a product of factors with no switch, on a part of the interval."""

    def again(part: Expr, piece: Interval, where: Context) -> Expr:
        return piecewise_linearly(part, x, piece, where, evaluate)

    def scalar(part: Expr, where: Context) -> Expr:
        return again(part, interval, where) if has_switch(part, x) else termwise(part, [x], where, product)

    def product(factors: tuple[Expr, ...], where: Context) -> Expr:
        if any(has_switch(factor, x) for factor in factors):
            return again(multiply(*factors), interval, where)
        return evaluate(factors, interval, where)

    return over_pieces(body, x, interval, ctx, again) if has_switch(body, x) else linearly(body, [x], ctx, scalar)


def has_switch(expr: Expr, x: Symbol) -> bool:
    return _switch(expr, x) is not None


def interval_of(conditions: tuple[Expr, ...], x: Symbol) -> Interval:
    """From the support of a scalar, as `tree.distributions` writes it."""
    discrete = t.Belongs(x, "integers") in conditions
    lower, upper = Interval()[:2]
    for condition in conditions:
        match condition:
            case t.Relation(">" | ">=", left, bound) if left == x:
                lower = bound
            case t.Relation("<" | "<=", bound, right) if right == x:
                lower = bound
            case t.Relation("<" | "<=", _, bound):
                upper = add(bound, ONE) if discrete else bound
    return Interval(lower, upper, discrete)


def _switch(expr: Expr, x: Symbol) -> Expr | None:
    """An innermost one that is not under a binder."""
    if x not in expr.free or expr.binds:
        return None
    for child in operands(expr):
        if (found := _switch(child, x)) is not None:
            return found
    match expr:
        case t.Relation(_, left, right) if left.shape.is_scalar and right.shape.is_scalar:
            return expr
        case t.Apply("abs" | "sign" | "max" | "min") if expr.shape.is_scalar:
            return expr
        case t.Belongs(_, "integers") | t.OneOf():
            return expr
        case t.Cases((t.Relation(_, left, right) as condition, *_)) if left.shape.is_scalar and right.shape.is_scalar:
            return condition
    return None


def _sides(switch: Expr) -> tuple[Expr, Expr]:
    if isinstance(switch, t.Relation):
        return switch.left, switch.right
    assert isinstance(switch, t.Apply)
    return switch.arguments[0], (*switch.arguments, ZERO)[1]


def _value(switch: Expr, sign: int) -> Expr:
    """Where the first side less the second has this sign."""
    if isinstance(switch, t.Relation):
        return _TRUE if sign in _SIGNS_THAT_SATISFY[switch.operator] else _FALSE
    assert isinstance(switch, t.Apply)
    left, right = _sides(switch)
    if switch.function in ("max", "min"):
        return left if (sign >= 0) == (switch.function == "max") else right
    return number(sign) if switch.function == "sign" else left if sign >= 0 else negate(left)


def pieces(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Iterator[tuple[Expr, Interval]]:
    """Those on which the body is not plainly 0. May raise `Undecided`."""
    if (switch := _switch(body, x)) is None:
        if body != zeros(body.shape):
            yield body, interval
        return
    if isinstance(switch, t.Relation) and x not in switch.free:
        truth = decide(ctx, switch.left, switch.operator, switch.right)
        yield from pieces(_settled(body, switch, _TRUE if truth else _FALSE), x, interval, ctx)
        return
    local = ctx.bind([x], interval.conditions(x))
    if (plainer := _as_comparisons(switch, x, local)) is not None:
        yield from pieces(_settled(body, switch, plainer), x, interval, ctx)
        return
    left, right = _sides(switch)
    if known := next((sign for sign in (1, -1) if local.facts.positive(times(number(sign), subtract(left, right)))), 0):
        found = Chart((), known)
    else:
        found = chart(left, right, x, local) if x not in right.free else chart(subtract(left, right), ZERO, x, local)
    for lower, upper, sign in _stretches(found, switch, interval.discrete, ctx):
        if (part := _overlap(interval, lower, upper, ctx)) is not None:
            yield from pieces(_settled(body, switch, _value(switch, sign)), x, part, ctx)


def _as_comparisons(switch: Expr, x: Symbol, ctx: Context) -> Expr | None:
    """A condition on a set or on a rounded value, in terms that `chart` takes."""
    match switch:
        case t.OneOf(value, options) if value.shape.is_scalar:
            return t.Logic("or", tuple(t.Relation("=", value, option) for option in options))
        case t.OneOf() | t.Belongs():
            require(ctx, switch)
            return _TRUE
        case t.Relation(operator, t.Apply("floor" | "ceil" as way, (value,)), level) if x not in level.free:
            require(ctx, t.Belongs(level, "integers"))
            if way == "floor":
                below, above = t.Relation("<", value, level), t.Relation(">=", value, add(level, ONE))
            else:
                below, above = t.Relation("<=", value, subtract(level, ONE)), t.Relation(">", value, level)
            by_sign = {-1: below, 0: t.Logic("not", (t.Logic("or", (below, above)),)), 1: above}
            return t.Logic("or", tuple(by_sign[sign] for sign in _SIGNS_THAT_SATISFY[operator]))
    return None


def _stretches(found: Chart, switch: Expr, discrete: bool, ctx: Context) -> list[tuple[Expr, Expr, int]]:
    """The whole line, cut into stretches on which the switch has one value, each with a sign that gives that value."""
    sign = found.sign * (-1) ** len(found.points)
    cuts, signs = [MINUS_INFINITY], [sign]
    if discrete and len(found.points) > 1 and not ctx.facts.holds(t.Relation("<", *found.points)):
        raise Stuck("two roots may coincide")
    for point in found.points:
        if not discrete:
            cuts.append(point)
        elif _value(switch, 0) == _value(switch, -sign):
            cuts.append(_rounded(point, "ceil", ctx))
        else:
            if _value(switch, 0) != _value(switch, sign):
                cuts.append(_rounded(point, "ceil", ctx))
                signs.append(0)
            cuts.append(expand(add(_rounded(point, "floor", ctx), ONE), ctx.facts))
        signs.append(sign := -sign)
    return [(*ends, sign) for ends, sign in zip(pairwise([*cuts, INFINITY]), signs, strict=True)]


def _rounded(point: Expr, way: str, ctx: Context) -> Expr:
    if (value := rational_value(point)) is not None:
        return number(ceil(value) if way == "ceil" else floor(value))
    return point if ctx.facts.integer(point) else apply(way, point)


def at_most(left: Expr, right: Expr, ctx: Context) -> bool:
    """Either answer will do where they are equal. May raise `Undecided`."""
    if left in (right, MINUS_INFINITY) or right == INFINITY:
        return True
    if left == INFINITY or right == MINUS_INFINITY:
        return False
    if ctx.facts.holds(t.Relation("<=", left, right)):
        return True
    return not decide(ctx, left, ">=", right)


def _overlap(interval: Interval, lower: Expr, upper: Expr, ctx: Context) -> Interval | None:
    if at_most(upper, interval.lower, ctx) or at_most(interval.upper, lower, ctx):
        return None
    lower = interval.lower if at_most(lower, interval.lower, ctx) else lower
    upper = interval.upper if at_most(interval.upper, upper, ctx) else upper
    return Interval(lower, upper, interval.discrete)


def _settled(body: Expr, switch: Expr, value: Expr) -> Expr:
    return rewrite(replace_nodes(body, {switch: value}), _folded)


def _folded(expr: Expr) -> Expr:
    match expr:
        case t.Logic("not", (operand,)) if operand in (_TRUE, _FALSE):
            return _FALSE if operand == _TRUE else _TRUE
        case t.Logic("and" | "or" as operator, operands):
            decisive, neutral = (_FALSE, _TRUE) if operator == "and" else (_TRUE, _FALSE)
            kept = tuple(operand for operand in operands if operand != neutral)
            return decisive if decisive in kept else t.Logic(operator, kept) if kept[1:] else (*kept, neutral)[0]
        case t.Indicator(condition) if condition in (_TRUE, _FALSE):
            return ONE if condition == _TRUE else ZERO
        case t.Cases(conditions, values, otherwise) if _FALSE in conditions or _TRUE in conditions:
            pairs = [pair for pair in zip(conditions, values, strict=True) if pair[0] != _FALSE]
            if (place := next((k for k, pair in enumerate(pairs) if pair[0] == _TRUE), None)) is not None:
                pairs, otherwise = pairs[:place], pairs[place][1]
            if pairs:
                return t.Cases(tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs), otherwise)
            if otherwise is None:
                raise Stuck("no case applies")
            return otherwise
        case t.Mul(factors) if ZERO in factors:
            return zeros(expr.shape)
    return expr
