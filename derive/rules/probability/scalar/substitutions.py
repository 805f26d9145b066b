"""Choosing a change of variable that brings an integrand nearer to a power or to a listed kernel."""

from collections.abc import Callable
from typing import NamedTuple

from derive.algebra import Stuck, expand
from derive.rules.context import Context
from derive.rules.probability.reasoning import require
from derive.rules.probability.scalar.charts import line_of
from derive.rules.probability.scalar.ranges import POSITIVE, UNIT, Interval
from derive.rules.trees import MINUS_INFINITY, divide, exp, factors_of, is_infinite, natural, negate, power, times
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr, Symbol
from derive.tree.traversal import walk


class Change(NamedTuple):
    """The old variable as a monotone function of a new one, which runs over `interval`."""

    old: Callable[[Expr], Expr]
    rising: bool
    interval: Interval


def changes_of_variable(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> list[Change]:
    """One for each part of the interval."""
    bases, exponents = _opaque_bases(body, x), _exponents(body, x)
    lines = [line for base in bases if base != x and (line := line_of(base, x, ctx))]
    nested = [exponent for host in (*bases, *exponents) for exponent in _exponents(host, x)]
    if nested and (line := line_of(nested[0], x, ctx)):
        return [_to_exponential(line[1], interval, ctx)]
    if lines and len(bases) == 1 and not exponents:
        return [_to_line(*lines[0], interval, ctx)]
    if interval not in (POSITIVE, UNIT):
        return _to_standard(interval, ctx)
    for node in (each for host in (*bases, *exponents) for each in walk(host)):
        if isinstance(node, t.Power) and node.base == x and ctx.facts.positive(order := node.exponent):
            return [Change(lambda u: power(u, divide(ONE, order)), True, interval)]
    if interval == POSITIVE and lines and ctx.facts.positive(multiply(*lines[0])):
        ratio = divide(*lines[0])
        return [Change(lambda u: divide(multiply(ratio, subtract(ONE, u)), u), False, UNIT)]
    if interval == UNIT and apply("log", x) in walk(body):
        return [Change(lambda u: exp(t.Neg(u)), False, POSITIVE)]
    raise Stuck("no change of variable helps")


def _opaque_bases(body: Expr, x: Symbol) -> list[Expr]:
    """What stands in a log, a root or a power that cannot be multiplied out."""
    found = []
    for node in walk(body):
        match node:
            case t.Power(base, exponent) if natural(exponent) is None:
                found.append(base)
            case t.Apply("log" | "sqrt", (base,)):
                found.append(base)
            case t.Div(_, denominator):
                found += [each.base if isinstance(each, t.Power) else each for each in factors_of(denominator)]
    return [base for base in dict.fromkeys(found) if x in base.free and not _is_root(base)]


def _is_root(expr: Expr) -> bool:
    return isinstance(expr, t.Apply) and expr.function == "sqrt"


def _exponents(body: Expr, x: Symbol) -> list[Expr]:
    return [
        node.arguments[0]
        for node in walk(body)
        if isinstance(node, t.Apply) and node.function == "exp" and x in node.free
    ]


def _to_exponential(rate: Expr, interval: Interval, ctx: Context) -> Change:
    """u = exp(r x)."""
    rising = _is_rising(rate, ctx)
    ends = [
        (INFINITY if (end == INFINITY) == rising else ZERO) if is_infinite(end) else exp(times(rate, end))
        for end in interval[:2]
    ]
    return Change(lambda u: divide(apply("log", u), rate), rising, _ordered(ends, rising, ctx))


def _to_line(a: Expr, b: Expr, interval: Interval, ctx: Context) -> Change:
    """u = a + b x."""
    rising = _is_rising(b, ctx)
    ends = [(end if rising else negate(end)) if is_infinite(end) else add(a, times(b, end)) for end in interval[:2]]
    return Change(lambda u: divide(subtract(u, a), b), rising, _ordered(ends, rising, ctx))


def _to_standard(interval: Interval, ctx: Context) -> list[Change]:
    lower, upper = interval[:2]
    if interval == Interval():
        return [Change(negate, False, POSITIVE), Change(lambda u: u, True, POSITIVE)]
    if lower == MINUS_INFINITY:
        return [Change(lambda u: subtract(upper, u), False, POSITIVE)]
    if upper == INFINITY:
        return [Change(lambda u: add(lower, u), True, POSITIVE)]
    return [Change(lambda u: add(lower, multiply(subtract(upper, lower), u)), True, UNIT)]


def _is_rising(slope: Expr, ctx: Context) -> bool:
    if ctx.facts.positive(slope):
        return True
    require(ctx, t.Relation("<", slope, ZERO))
    return False


def _ordered(ends: list[Expr], rising: bool, ctx: Context) -> Interval:
    lower, upper = (end if is_infinite(end) else expand(end, ctx.facts) for end in ends[:: 1 if rising else -1])
    return Interval(lower, upper)
