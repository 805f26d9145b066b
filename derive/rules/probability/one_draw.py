"""The mean over one draw, with every other symbol held fixed."""

from collections.abc import Sequence
from functools import partial

from derive.algebra import Stuck, equal, expand
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, density
from derive.rules.probability.moments import monomial_mean
from derive.rules.probability.monomials import entrywise, linearly, termwise
from derive.rules.probability.reasoning import expectation, first, inside, names_for
from derive.rules.probability.scalar.counts import count_mean
from derive.rules.probability.scalar.integration import integrate
from derive.rules.probability.scalar.normal_integrals import normal_integral, of_any_order
from derive.rules.probability.scalar.ranges import Interval, interval_of, piecewise_linearly
from derive.rules.trees import divide, is_infinite
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number, subtract
from derive.tree.distributions import support
from derive.tree.nodes import ONE, TWO, ZERO, Distribution, Expr, Symbol
from derive.tree.traversal import substitute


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
        return piecewise_linearly(value, x, interval, ctx, partial(count_mean, x, distribution, interval))

    def any_order(factors: Sequence[Expr], piece: Interval, where: Context) -> Expr:
        m, v = distribution.parameters
        return of_any_order(factors, x, m, v, piece, where)

    return first(
        ctx,
        lambda: (
            _through_image(value, x, distribution, ctx)
            if family.image
            else piecewise_linearly(value, x, interval, ctx, partial(_of_real, x, distribution, interval))
        ),
        lambda: _by_symmetry(value, x, distribution, ctx),
        lambda: integrate(multiply(value, density(distribution, x)), x, interval, ctx),
        lambda: piecewise_linearly(value, x, interval, ctx, any_order) if distribution.name == "normal" else None,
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


def _by_symmetry(value: Expr, x: Symbol, distribution: Distribution, ctx: Context) -> Expr | None:
    """A function that is odd about its value at the centre. If it is bounded below, it is bounded, and has a mean."""
    if distribution.name != "normal" or not value.shape.is_scalar:
        return None
    if not any(ctx.facts.holds(t.Relation(">=", value, number(floor))) for floor in (0, -1, -2)):
        return None
    centre = distribution.parameters[0]
    middle, right, left = (substitute(value, {x: add(centre, shift)}) for shift in (ZERO, x, t.Neg(x)))
    if not equal(add(left, right), multiply(TWO, middle), ctx.facts):
        return None
    ctx.step(expectation(value, x, distribution), middle, "by symmetry about the mean")
    return middle
