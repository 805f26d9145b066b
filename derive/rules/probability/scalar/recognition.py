"""Naming a scalar's distribution from its density."""

from collections.abc import Callable
from functools import partial

from derive.algebra import Stuck, collect, equal, expand
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, density
from derive.rules.probability.family import Region
from derive.rules.probability.kernels import REGIONS, recognise
from derive.rules.probability.reasoning import Undecided, first, require
from derive.rules.probability.scalar.counts import count_law
from derive.rules.probability.scalar.ranges import Interval, pieces
from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.distributions import support, validity
from derive.tree.nodes import INFINITY, ONE, ZERO, Distribution, Expr, Symbol
from derive.tree.traversal import contains

DensityAt = Callable[[Context], Expr]
"""Works out the density at a symbol, given what is known of that symbol."""


def continuous_law(density_at: DensityAt, y: Symbol, ctx: Context) -> Distribution:
    """A density that is a listed one on a region has no mass left for anywhere else."""

    def on(region: Region) -> Distribution | None:
        where = ctx.bind([y], REGIONS[region](y))
        found = expand(density_at(where), where.facts)
        if found == ZERO or contains(found, t.Cases, t.Indicator):
            return None
        return first(where, lambda: _by_kernel(found, y, region, where), lambda: _by_guess(found, y, where))

    return first(ctx, *(partial(on, region) for region in ("positive", "unit interval", "reals")))


def _by_kernel(found: Expr, y: Symbol, region: Region, ctx: Context) -> Distribution | None:
    law, mass = recognise(apply("log", found), y, region, ctx)
    require(ctx, *validity(law))
    return law if equal(mass, ONE, ctx.facts) else None


def _by_guess(found: Expr, y: Symbol, ctx: Context) -> Distribution | None:
    collected = collect(apply("log", found), y, ctx.facts)
    odd = [*(piece.coefficient for piece in collected.others), *filter(None, [collected.quadratic])]
    if len(odd) != 1:
        return None
    for name, family in FAMILIES.items():
        if family.guess is not None:
            parameters = family.guess(odd[0], collected.log or ZERO)
            law = Distribution(name, tuple(expand(each, ctx.facts) for each in parameters))
            covered = all(ctx.bind([y], support(law, y)).facts.holds(each) for each in ctx.local if y in each.free)
            if covered and all(map(ctx.facts.holds, validity(law))) and equal(found, density(law, y), ctx.facts):
                return law
    return None


def discrete_law(density_at: DensityAt, y: Symbol, ctx: Context) -> Distribution | None:
    """The listed distribution whose masses on the naturals are in the same proportions."""
    naturals = Interval(ZERO, INFINITY, discrete=True)
    try:
        found = list(pieces(density_at(ctx.bind([y], naturals.conditions(y))), y, naturals, ctx))
    except Undecided:
        raise Stuck("the support is not known") from None
    if len(found) != 1:
        return None
    masses, interval = found[0]
    return count_law(masses, y, interval, ctx.bind([y], interval.conditions(y)))


def best_known(law: Distribution, ctx: Context) -> Distribution:
    """Under the narrowest name that fits."""
    family = FAMILIES[law.name]
    return (family.narrowed and family.narrowed(*(expand(each, ctx.facts) for each in law.parameters))) or law
