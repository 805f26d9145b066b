"""The rule for `Integral`: a mean under a density that is a factor, a kernel over its region, or a scalar integral."""

from dataclasses import replace

from derive.algebra import Stuck, expand
from derive.rules.context import Context
from derive.rules.probability.expectations import mean
from derive.rules.probability.families import normal, title
from derive.rules.probability.kernels import REGIONS, fits, recognise
from derive.rules.probability.models.gaussian import is_linear_in, marginal
from derive.rules.probability.moments import sort_factors
from derive.rules.probability.monomials import linearly, termwise
from derive.rules.probability.reasoning import by_cases, closed, conclude, expectation, first, inside, require
from derive.rules.probability.scalar.integration import integrate
from derive.rules.probability.scalar.ranges import Interval, at_most, over_pieces
from derive.rules.trees import negate
from derive.tree import nodes as t
from derive.tree.build import add, conjunction, multiply
from derive.tree.distributions import DISTRIBUTIONS, validity
from derive.tree.nodes import ONE, ZERO, Distribution, Draw, Expr, Symbol
from derive.tree.traversal import substitute, unnamed


def integral_rule(node: Expr, ctx: Context) -> Expr:
    assert isinstance(node, t.Integral)
    x, lower, upper = node.variable, node.lower, node.upper
    if lower is None or upper is None:
        value = _over_domain(node.body, x, node.domain, ctx)
    elif x in lower.free | upper.free:
        u = ctx.fresh("u", like=x, avoiding=(node,))
        return replace(node, variable=u, body=substitute(node.body, {x: u}))
    else:
        start, end = closed(lower, ctx), closed(upper, ctx)

        def oriented(where: Context) -> Expr:
            if at_most(start, end, where):
                return _over_interval(node.body, x, Interval(start, end), where)
            return negate(_over_interval(node.body, x, Interval(end, start), where))

        value = by_cases(oriented, ctx.bind([x]))
    conclude(ctx, node, value, "by linearity")
    return value


def _over_domain(body: Expr, x: Symbol, domain: tuple[Expr, ...], ctx: Context) -> Expr:
    ctx = ctx.bind([x])
    if x.shape.is_scalar:
        allowed = t.Indicator(conjunction(domain)) if domain else ONE
        return over_pieces(
            allowed,
            x,
            Interval(),
            ctx,
            lambda rest, piece, where: multiply(rest, _over_interval(body, x, piece, where)),
        )
    stated = ctx.given(*domain)
    for region, conditions in REGIONS.items():
        where = ctx.given(*conditions(x))
        if fits(region, x) and all(map(stated.facts.holds, conditions(x))) and all(map(where.facts.holds, domain)):
            break
    else:
        raise Stuck("no listed distribution has this support")

    def of_product(factors: tuple[Expr, ...], local: Context) -> Expr:
        found = sort_factors(factors, x, local)
        law, mass = recognise(add(*found.tilts), x, region, local)
        require(local, *validity(law))
        rest = multiply(*found.entries, *found.logs, *found.others)
        reason = f"the kernel of the {title(law)} distribution"
        left = t.Integral(multiply(*factors), x, None, None, domain)
        local.step(left, multiply(mass, expectation(rest, x, law)) if rest != ONE else mass, reason, *validity(law))
        return multiply(mass, mean(rest, (Draw(x, law),), local))

    def by_kernels() -> Expr:
        return linearly(closed(body, where), [x], where, lambda part, local: termwise(part, [x], local, of_product))

    return first(ctx, lambda: _as_mean(body, x, domain, ctx), by_kernels)


def _over_interval(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr:
    where = ctx.bind([x], interval.conditions(x))
    return first(
        ctx,
        lambda: _as_mean(body, x, tuple(interval.conditions(x)), ctx.bind([x])),
        lambda: expand(integrate(closed(body, where), x, interval, where), ctx.facts),
    )


def weighing(body: Expr, x: Symbol, ctx: Context) -> tuple[Distribution, Expr] | None:
    """A continuous density of x that is a factor of the body, and the rest."""
    body = unnamed(body)
    if isinstance(body, t.Density) and isinstance(body.distribution, t.Law) and body.at == (x,):
        law = ctx.close(body.distribution)
        body = t.Density(law, body.at) if isinstance(law, Distribution) else body
    match body:
        case t.Density(Distribution() as law, at) if at == (x,) and x not in law.free:
            return None if DISTRIBUTIONS[law.name].discrete else (law, ONE)
        case t.Apply("phi", arguments) if arguments == (x,) and x.shape.is_scalar:
            return normal(ZERO, ONE), ONE
        case t.Neg(operand) if found := weighing(operand, x, ctx):
            return found[0], t.Neg(found[1])
        case t.Div(numerator, denominator) if found := weighing(numerator, x, ctx):
            return found[0], t.Div(found[1], denominator)
        case t.Mul(factors):
            for place, factor in reversed(list(enumerate(factors))):
                if factor.shape.is_scalar and (found := weighing(factor, x, ctx)):
                    return found[0], multiply(*factors[:place], found[1], *factors[place + 1 :])
    return None


def _as_mean(body: Expr, x: Symbol, conditions: tuple[Expr, ...], ctx: Context) -> Expr | None:
    if (found := weighing(body, x, ctx)) is None:
        return None
    law, rest = found
    where = inside(ctx, [Draw(x, law)])
    cuts = [t.Indicator(each) for each in conditions if not where.facts.holds(each)]
    match unnamed(rest):
        case t.Density(Distribution() as child, (point,)) if not cuts and law.name == "normal" and x not in point.free:
            if is_linear_in(child, frozenset([x])):
                return t.Density(marginal(child, Draw(x, law), where), (point,))
    return mean(multiply(*cuts, closed(rest, where.given(*conditions))), (Draw(x, law),), ctx)
