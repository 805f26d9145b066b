"""The mean over one draw, with every other symbol held fixed."""

from collections.abc import Sequence
from functools import partial

from derive.rules.context import Context

from derive.algebra import Stuck, expand
from derive.rules.probability.families import FAMILIES, density
from derive.rules.probability.moments import monomial_mean, product_of
from derive.rules.probability.monomials import entrywise, linearly, termwise
from derive.rules.probability.normal_integrals import normal_integral
from derive.rules.probability.ranges import UNIT, Interval, interval_of, piecewise_linearly
from derive.rules.probability.reasoning import closed, expectation, first, inside, names_for
from derive.rules.probability.scalar_integrals import integrate
from derive.rules.probability.trees import divide, is_infinite, natural
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number, subtract
from derive.tree.distributions import support
from derive.tree.nodes import ONE, Distribution, Expr, Symbol
from derive.tree.traversal import substitute

_LONGEST_WRITTEN_SUM = 40


def expect(value: Expr, x: Symbol, distribution: Distribution, ctx: Context) -> Expr:
    """The value is closed, and `ctx` knows that x is in the support."""
    if x not in value.free:
        return value
    family, index = FAMILIES[distribution.name], names_for(ctx, value, distribution).index()
    if found := family.average(lambda point: substitute(value, {x: point}), index, *distribution.parameters):
        ctx.step(expectation(value, x, distribution), found, "sum over the outcomes")
        return found
    if not x.shape.is_scalar:
        return linearly(value, [x], ctx, partial(_of_array, x, distribution))
    interval = interval_of(support(distribution, x), x)
    if interval.discrete:
        return piecewise_linearly(value, x, interval, ctx, partial(_of_count, x, distribution, interval))
    return first(
        ctx,
        lambda: (
            _through_image(value, x, distribution, ctx)
            if family.image
            else piecewise_linearly(value, x, interval, ctx, partial(_of_real, x, distribution, interval))
        ),
        lambda: integrate(multiply(value, density(distribution, x)), x, interval, ctx),
    )


def _of_array(x: Symbol, distribution: Distribution, value: Expr, ctx: Context) -> Expr:
    if value == x:
        return expand(entrywise(x, [x], ctx, partial(_of_array, x, distribution)), ctx.facts)
    return termwise(value, [x], ctx, lambda factors, where: monomial_mean(factors, x, distribution, where))


def _of_real(
    x: Symbol, distribution: Distribution, whole: Interval, factors: Sequence[Expr], piece: Interval, ctx: Context
) -> Expr:
    def against_density() -> Expr:
        if distribution.name == "normal":
            m, v = distribution.parameters
            return normal_integral(factors, x, m, v, piece, ctx)
        if not factors and (cumulative := FAMILIES[distribution.name].cumulative):
            upper = ONE if is_infinite(piece.upper) else cumulative(piece.upper, *distribution.parameters)
            return subtract(upper, cumulative(piece.lower, *distribution.parameters))
        raise Stuck("no rule for this distribution")

    return first(ctx, lambda: monomial_mean(factors, x, distribution, ctx) if piece == whole else None, against_density)


def _through_image(value: Expr, x: Symbol, distribution: Distribution, ctx: Context) -> Expr:
    image = FAMILIES[distribution.name].image
    assert image is not None
    source, maps = image(*distribution.parameters)
    u = names_for(ctx, value, distribution).variable()
    where = inside(ctx, [t.Draw(u, source)])
    # Each map on its own, so that two divergent halves cannot cancel.
    values = [substitute(value, {x: function(u)}) for function in maps]
    means = divide(add(*(expectation(each, u, source) for each in values)), number(len(maps)))
    ctx.step(expectation(value, x, distribution), means, "as a function of a simpler variable")
    return divide(add(*(expect(each, u, source, where) for each in values)), number(len(maps)))


def _of_count(
    x: Symbol, distribution: Distribution, whole: Interval, factors: Sequence[Expr], piece: Interval, ctx: Context
) -> Expr:
    lower, upper = piece[:2]
    term, cumulative = multiply(product_of(factors), density(distribution, x)), FAMILIES[distribution.name].cumulative

    def count(start: Expr, stop: Expr) -> int | None:
        found = None if is_infinite(stop) else natural(expand(subtract(stop, start), ctx.facts))
        return found if found is not None and found <= _LONGEST_WRITTEN_SUM else None

    def summed(start: Expr, stop: Expr) -> Expr:
        if (length := count(start, stop)) is not None:
            return add(*(substitute(term, {x: add(start, number(step))}) for step in range(length)))
        k, last = names_for(ctx, term, start, stop).index(), stop if is_infinite(stop) else subtract(stop, ONE)
        return closed(t.Reduce("sum", k, start, last, substitute(term, {x: k})), ctx)

    def everywhere() -> Expr:
        where = inside(ctx, [t.Draw(x, distribution)])
        return first(
            where,
            lambda: monomial_mean(factors, x, distribution, where),
            lambda: _of_reciprocal(factors, x, distribution, where),
            lambda: summed(*whole[:2]),
        )

    if piece == whole:
        return everywhere()
    if cumulative and not factors:
        start, stop = (
            ONE if is_infinite(end) else cumulative(subtract(end, ONE), *distribution.parameters) for end in piece[:2]
        )
        return subtract(stop, start)
    if upper == whole.upper and count(lower, upper) is None and not cumulative:
        # A tail is the whole less the head, if the factors are defined there too.
        if (is_infinite(upper) or count(whole.lower, lower) is not None) and set(factors) <= {x}:
            return subtract(everywhere(), summed(whole.lower, lower))
    return summed(lower, upper)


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
