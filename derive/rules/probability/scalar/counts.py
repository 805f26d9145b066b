"""Sums over the values of a count.

The terms of the Poisson, binomial, geometric and negative binomial series all obey (k + 1) t(k + 1) = (a k + b) t(k).
That recurrence gives a series' total and moments, and names a distribution from its masses.
"""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

from derive.algebra import Stuck, equal, expand, is_zero
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, density, from_falling
from derive.rules.probability.moments import monomial_mean, product_of
from derive.rules.probability.monomials import termwise
from derive.rules.probability.reasoning import closed, expectation, first, inside, names_for, require
from derive.rules.probability.scalar.charts import line_of
from derive.rules.probability.scalar.integration import integrate
from derive.rules.probability.scalar.ranges import UNIT, Interval
from derive.rules.trees import divide, exp, is_infinite, natural, negate, power, times
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, rational_value, subtract
from derive.tree.nodes import ONE, ZERO, Distribution, Expr, Symbol
from derive.tree.traversal import substitute, unnamed

_LONGEST_WRITTEN_SUM = 40


class Recurrence(NamedTuple):
    """Of terms from k = 0 to k = `last`, after which they would be 0."""

    a: Expr
    b: Expr
    last: Expr | None


def recurrence(term: Expr, x: Symbol, interval: Interval, ctx: Context) -> Recurrence:
    """With k = x − lower. `ctx` knows that x is in the interval."""
    line = line_of(multiply(subtract(add(x, ONE), interval.lower), _ratio(term, x, ctx)), x, ctx)
    if line is None:
        raise Stuck("the terms obey no such recurrence")
    a, b = line[1], expand(add(line[0], times(line[1], interval.lower)), ctx.facts)
    if is_infinite(interval.upper):
        require(ctx, t.Relation("<", a, ONE), t.Relation(">", a, number(-1)))
        return Recurrence(a, b, None)
    last = expand(subtract(interval.upper, add(interval.lower, ONE)), ctx.facts)
    if a == ZERO or not is_zero(add(multiply(a, last), b), ctx.facts):
        raise Stuck("the series is cut short")
    return Recurrence(a, b, last)


def count_law(masses: Expr, x: Symbol, interval: Interval, ctx: Context) -> Distribution | None:
    """Of a count that has these masses on the interval, and none outside it."""
    a, b, last = recurrence(masses, x, interval, ctx)
    if interval.lower == ZERO and last is not None:
        return Distribution("binomial", (last, divide(a, subtract(a, ONE))))
    if interval.lower == ZERO and a == ZERO:
        return Distribution("poisson", (b,))
    if interval.lower == ONE and last is None and equal(a, b, ctx.facts):
        return Distribution("geometric", (subtract(ONE, a),))
    return None


def _ratio(term: Expr, x: Symbol, ctx: Context) -> Expr:
    """Of the term at x + 1 to that at x."""
    term = unnamed(term)
    if x not in term.free:
        return ONE

    def step(exponent: Expr) -> Expr:
        if (line := line_of(exponent, x, ctx)) is None:
            raise Stuck("the terms obey no such recurrence")
        return line[1]

    match term:
        case t.Neg(operand):
            return _ratio(operand, x, ctx)
        case t.Mul(factors) if all(factor.shape.is_scalar for factor in factors):
            return multiply(*(_ratio(factor, x, ctx) for factor in factors))
        case t.Div(numerator, denominator):
            return divide(_ratio(numerator, x, ctx), _ratio(denominator, x, ctx))
        case t.Apply("exp", (exponent,)):
            return exp(step(exponent))
        case t.Power(base, exponent) if x not in base.free:
            return power(base, step(exponent))
        case t.Power(base, exponent) if (value := rational_value(exponent)) and value.denominator == 1:
            return power(_ratio(base, x, ctx), exponent)
        case t.Apply("factorial", (n,)):
            return _ratio(apply("gamma", add(n, ONE)), x, ctx)
        case t.Apply("binomial", (n, k)) if all(map(ctx.facts.nonnegative, (k, subtract(n, k)))):
            whole, *parts = (_ratio(apply("factorial", each), x, ctx) for each in (n, k, subtract(n, k)))
            return divide(whole, multiply(*parts))
        case t.Apply("gamma", (z,)) if (slope := rational_value(step(z))) in (1, -1):
            return z if slope == 1 else divide(ONE, subtract(z, ONE))
    require(ctx, t.Relation("!=", term, ZERO))
    return divide(substitute(term, {x: add(x, ONE)}), term)


def count_mean(
    x: Symbol, distribution: Distribution, whole: Interval, factors: Sequence[Expr], piece: Interval, ctx: Context
) -> Expr:
    """The sum over a piece of the support, of a product of factors times the masses."""
    mass, cumulative = density(distribution, x), FAMILIES[distribution.name].cumulative
    term = multiply(product_of(factors), mass)

    def by_cumulative() -> Expr | None:
        if cumulative is None or factors:
            return None
        ends = (subtract(end, ONE) if not is_infinite(end) else None for end in piece[:2])
        start, stop = (ONE if end is None else cumulative(end, *distribution.parameters) for end in ends)
        return subtract(stop, start)

    def by_complement() -> Expr | None:
        """A tail is the whole less the head, if the factors are defined there too."""
        head = whole._replace(upper=piece.lower)
        if piece.upper != whole.upper or set(factors) - {x}:
            return None
        if not is_infinite(piece.upper) and _length(head, ctx) is None:
            return None
        everywhere = monomial_mean(factors, x, distribution, inside(ctx, [t.Draw(x, distribution)]))
        return subtract(everywhere, _as_written(term, x, head, ctx))

    return first(
        ctx,
        lambda: monomial_mean(factors, x, distribution, ctx) if piece == whole else None,
        lambda: None if _length(piece, ctx) is None else _as_written(term, x, piece, ctx),
        by_cumulative,
        lambda: sum_of_series([*factors, mass], x, piece, ctx),
        lambda: _of_reciprocal(factors, x, distribution, ctx) if piece == whole else None,
        by_complement,
        lambda: _as_written(term, x, piece, ctx),
    )


def _length(interval: Interval, ctx: Context) -> int | None:
    """If it is a small number."""
    if is_infinite(interval.upper):
        return None
    found = natural(expand(subtract(interval.upper, interval.lower), ctx.facts))
    return found if found is not None and found <= _LONGEST_WRITTEN_SUM else None


def _sum_node(term: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr:
    lower, upper = interval[:2]
    k, last = names_for(ctx, term, lower, upper).index(), upper if is_infinite(upper) else subtract(upper, ONE)
    return t.Reduce("sum", k, lower, last, substitute(term, {x: k}))


def _as_written(term: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr:
    if (length := _length(interval, ctx)) is None:
        return closed(_sum_node(term, x, interval, ctx), ctx)
    return add(*(substitute(term, {x: add(interval.lower, number(step))}) for step in range(length)))


def by_ratios(node: t.Reduce, ctx: Context) -> Expr:
    """A sum of scalars with a closed body, as a combination of such series."""
    k, stop = node.index, node.upper if is_infinite(node.upper) else add(node.upper, ONE)
    interval, where = Interval(node.lower, stop, discrete=True), ctx.within(k, node.lower, node.upper)
    return termwise(node.body, [k], where, lambda parts, local: sum_of_series(parts, k, interval, local))


def sum_of_series(factors: Sequence[Expr], x: Symbol, interval: Interval, ctx: Context) -> Expr:
    """Of a product of factors. `ctx` knows that x is in the interval."""
    term, degree = multiply(*(each for each in factors if each != x)), factors.count(x)
    outside = ctx.bind([x])

    def from_point(start: Expr, a: Expr, b: Expr, growth: Expr) -> Expr:
        """The first term, the total as a multiple of it, and the mean of the power of x."""

        def falling(j: int) -> Expr:
            return divide(multiply(*(add(b, times(number(m), a)) for m in range(j))), power(subtract(ONE, a), j))

        moments = [from_falling(falling)([()] * j).value if j else ONE for j in range(degree + 1)]
        shifted = [times(number(comb(degree, j)), power(start, degree - j), each) for j, each in enumerate(moments)]
        return multiply(substitute(term, {x: start}), growth, add(*shifted))

    ratio = expand(_ratio(term, x, ctx), ctx.facts)
    if x not in ratio.free and not is_infinite(interval.upper):
        # Geometric: the difference of two tails, which is an identity whether or not they converge.
        require(outside, t.Relation("!=", ratio, ONE), t.Relation("<=", *interval[:2]))
        value = subtract(*(from_point(end, ratio, ratio, divide(ONE, subtract(ONE, ratio))) for end in interval[:2]))
    else:
        a, b, last = recurrence(term, x, interval, ctx)
        require(outside, t.Relation(">=", last or ZERO, ZERO))
        exponent = last if last is not None else negate(divide(b, a))
        value = from_point(interval.lower, a, b, exp(b) if a == ZERO else power(subtract(ONE, a), exponent))
    value = expand(value, outside.facts)
    reason = "a binomial, geometric or exponential series, by the ratio of its terms"
    ctx.step(_sum_node(multiply(power(x, degree), term), x, interval, ctx), value, reason)
    return value


def _of_reciprocal(factors: Sequence[Expr], x: Symbol, distribution: Distribution, ctx: Context) -> Expr | None:
    """1 / (x + c) is the integral of u^(x + c − 1) over the unit interval: integrate the generating function."""
    match factors:
        case [t.Power(base, exponent)] if exponent == number(-1) and ctx.facts.positive(base):
            if x in (shift := expand(subtract(base, add(x, ONE)), ctx.facts)).free:
                return None
            u = names_for(ctx, base, distribution).variable()
            where = ctx.bind([u], UNIT.conditions(u))
            integrand = multiply(t.Power(u, shift), monomial_mean([t.Power(u, x)], x, distribution, where))
            reason = "1/a is the integral of u^(a − 1) from 0 to 1"
            ctx.step(expectation(factors[0], x, distribution), t.Integral(integrand, u, *UNIT[:2]), reason)
            return integrate(expand(integrand, where.facts), u, UNIT, where)
    return None
