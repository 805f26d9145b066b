"""Kernel lookup: a log density, collected by its statistics, names its distribution and gives its total mass."""

from collections.abc import Callable
from typing import NamedTuple

from derive.algebra import Stuck, collect, expand
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, widened
from derive.rules.probability.family import Region
from derive.rules.trees import exp, power
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract, zeros
from derive.tree.nodes import ONE, ZERO, Distribution, Expr, Symbol

STATISTICS: dict[str, Callable[[Expr], Expr]] = {
    "log complement": lambda x: apply("log", subtract(ONE, x)),
    "log squared": lambda x: power(apply("log", x), 2),
    "log factorial": lambda x: apply("log", apply("factorial", x)),
}
"""Of a scalar, beyond the four that `collect` knows in any shape: linear, quadratic, inverse and log."""

REGIONS: dict[Region, Callable[[Expr], tuple[Expr, ...]]] = {
    "reals": lambda x: (),
    "positive": lambda x: (t.Relation(">", x, ZERO),),
    "unit interval": lambda x: (t.Relation(">", x, ZERO), t.Relation("<", x, ONE)),
    "simplex": lambda x: (t.Belongs(x, "simplex"),),
    "definite": lambda x: (t.Relation("succ", x, ZERO),),
    "naturals": lambda x: (t.Belongs(x, "integers"), t.Relation(">=", x, ZERO)),
}


class Recognised(NamedTuple):
    """The function is `mass` times the density of `distribution`, provided that its parameters are valid."""

    distribution: Distribution
    mass: Expr


def coefficients(log_kernel: Expr, x: Symbol, ctx: Context) -> tuple[Expr, dict[str, Expr]]:
    """The constant term, and the coefficient of each statistic that is present."""
    found = collect(log_kernel, x, ctx.facts)
    known = {name: getattr(found, name) for name in ("linear", "quadratic", "inverse", "log")}
    others = {}
    if found.others and x.shape.is_scalar:
        others = {name: found.coefficient(statistic(x)) for name, statistic in STATISTICS.items()}
    if sum(value is not None for value in others.values()) != len(found.others):
        raise Stuck("no listed distribution has these statistics")
    return found.constant, {name: value for name, value in (known | others).items() if value is not None}


def recognise(log_kernel: Expr, x: Symbol, region: Region, ctx: Context) -> Recognised:
    """`ctx` knows that x is in the region."""
    constant, present = coefficients(log_kernel, x, ctx)
    for name, family in FAMILIES.items():
        kernel = family.kernel
        if kernel is None or kernel.region != region or not fits(region, x):
            continue
        if not set(kernel.statistics[: kernel.needed]) <= set(present) <= set(kernel.statistics):
            continue
        values = [present.get(each, ZERO if x.shape.is_matrix else zeros(x.shape)) for each in kernel.statistics]
        if (parameters := kernel.parameters(*values)) is not None:
            parameters = tuple(expand(parameter, ctx.facts) for parameter in parameters)
            mass = multiply(exp(add(constant, kernel.offset(*values))), family.normaliser(*parameters))
            return Recognised(Distribution(name, parameters), mass)
    raise Stuck("no listed distribution has this kernel")


def fits(region: Region, x: Symbol) -> bool:
    if region in ("simplex", "definite"):
        return x.shape.is_vector if region == "simplex" else x.shape.is_matrix
    return x.shape.is_scalar or (region == "reals" and x.shape.is_vector)


def region_of(distribution: Distribution) -> Region:
    kernel = FAMILIES[widened(distribution).name].kernel
    if kernel is None:
        raise Stuck("this distribution has no kernel")
    return kernel.region
