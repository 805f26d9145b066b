"""The mean of a product of factors under one distribution of the table.

Entries of the variable make a moment. Powers and exponentials tilt the density, which stays in its family. A log is a
sufficient statistic, so its cumulants are the derivatives of the log normaliser.
"""

from collections.abc import Sequence
from typing import NamedTuple

from derive.algebra import Stuck, differentiate, expand
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, log_density, normal, title, widened
from derive.rules.probability.kernels import Recognised, coefficients, recognise, region_of
from derive.rules.probability.reasoning import expectation, names_for, require
from derive.rules.trees import exp, logarithm, partitions, power, replace_nodes, times
from derive.tree import nodes as t
from derive.tree.build import add, apply, inverse, multiply
from derive.tree.distributions import DISTRIBUTIONS, validity
from derive.tree.nodes import ONE, ZERO, Distribution, Expr, Symbol
from derive.tree.traversal import substitute

_HIGHEST_ARRAY_ORDER = 8
_MOST_LOGS = 4


class Sorted(NamedTuple):
    """The factors of a monomial, by the part that they play."""

    entries: list[Expr]
    tilts: list[Expr]
    """The log of each factor that is a positive number to a power."""
    logs: list[Expr]
    others: list[Expr]


def sort_factors(factors: Sequence[Expr], x: Symbol, ctx: Context) -> Sorted:
    found = Sorted([], [], [], [])
    for factor in factors:
        match factor:
            case _ if factor == x:
                found.entries.append(factor)
            case t.Index(base, indices) if base == x and not any(x in index.free for index in indices):
                found.entries.append(factor)
            case t.Apply("phi", (argument,)):
                found.tilts.append(log_density(normal(ZERO, ONE), argument))
            case t.Apply("log"):
                found.logs.append(factor)
            case t.Apply("exp") | t.Power(t.E):
                found.tilts.append(logarithm(factor))
            case t.Power(base) | t.Apply("sqrt", (base,)) if ctx.facts.positive(base):
                found.tilts.append(logarithm(factor))
            case t.Reduce("product", index, lower, upper, body) if ctx.within(index, lower, upper).facts.positive(body):
                found.tilts.append(logarithm(factor))
            case t.Det() if ctx.facts.positive(factor):
                found.tilts.append(logarithm(factor))
            case _:
                found.others.append(factor)
    return found


def monomial_mean(factors: Sequence[Expr], x: Symbol, distribution: Distribution, ctx: Context) -> Expr:
    """`ctx` knows that x is in the support."""
    if not factors:
        return ONE
    value, reason, conditions = _mean(factors, x, widened(distribution), ctx)
    require(ctx, *conditions)
    value = expand(value, ctx.facts)
    ctx.step(expectation(product_of(factors), x, distribution), value, reason, *conditions)
    return value


def product_of(factors: Sequence[Expr]) -> Expr:
    """With equal factors as a power."""
    counts = {factor: factors.count(factor) for factor in factors}
    return multiply(*(power(factor, count) for factor, count in counts.items()))


def _mean(
    factors: Sequence[Expr], x: Symbol, distribution: Distribution, ctx: Context
) -> tuple[Expr, str, tuple[Expr, ...]]:
    family, name = FAMILIES[distribution.name], title(distribution)
    entries, tilts, logs, others = sort_factors(factors, x, ctx)
    if len(entries) == len(factors):
        value, conditions = _moment(entries, distribution)
        return value, f"a moment of the {name} distribution", conditions
    if family.generating and not logs and (found := _generated(entries, tilts, others, x, distribution, ctx)):
        return found[0], f"the generating function of the {name} distribution", found[1]
    match factors:
        case [t.Index(base, indices)] if family.inverse_mean and base == inverse(x):
            value, conditions = family.inverse_mean(*distribution.parameters)
            return t.Index(value, indices), f"the mean of the inverse {name} distribution", conditions
    if others:
        raise Stuck("a factor is no statistic")
    region = region_of(distribution)
    if region in ("positive", "unit interval", "simplex"):
        entries, tilts = [], [*tilts, *(apply("log", entry) for entry in entries)]
    if entries and logs:
        raise Stuck("a factor is no statistic")
    tilted = Recognised(distribution, ONE)
    if tilts:
        tilted = recognise(add(log_density(distribution, x), *tilts), x, region, ctx)
    value, conditions = _moment(entries, tilted.distribution)
    value = multiply(tilted.mass, value, log_moment(logs, x, tilted.distribution, ctx))
    reasons = [f"the integrand is again a {title(tilted.distribution)} kernel"] * bool(tilts)
    reasons += ["a sufficient statistic's cumulants are derivatives of the log normaliser"] * bool(logs)
    return value, "; ".join(reasons), (*(validity(tilted.distribution) if tilts else ()), *conditions)


def _moment(entries: Sequence[Expr], distribution: Distribution) -> tuple[Expr, tuple[Expr, ...]]:
    if not entries:
        return ONE, ()
    moment = FAMILIES[distribution.name].moment
    indices = [entry.indices if isinstance(entry, t.Index) else () for entry in entries]
    if moment is None or (indices[0] and len(indices) > _HIGHEST_ARRAY_ORDER):
        raise Stuck("this moment is not in the table")
    if (found := moment(indices, *distribution.parameters)) is None:
        raise Stuck("this moment is not in the table")
    return found


def _generated(
    entries: list[Expr], tilts: list[Expr], others: list[Expr], x: Symbol, distribution: Distribution, ctx: Context
) -> tuple[Expr, tuple[Expr, ...]] | None:
    """The mean of xᵏ exp(sᵀx), or of xᵏ bˣ for a count and a base of any sign."""
    generating = FAMILIES[distribution.name].generating
    assert generating is not None
    if entries and not x.shape.is_scalar:
        return None
    s = names_for(ctx, x, distribution, *tilts, *others).variable(x)
    value, conditions = generating(s, *distribution.parameters)
    for _ in entries:
        value = differentiate(value, s)
    match others:
        case [t.Power(base, exponent)] if exponent == x and x not in base.free and not tilts:
            if (
                not DISTRIBUTIONS[distribution.name].discrete
                or s in (value := replace_nodes(value, {exp(s): base})).free
            ):
                return None
            return value, tuple(replace_nodes(each, {exp(s): apply("abs", base)}) for each in conditions)
        case []:
            constant, present = coefficients(add(*tilts), x, ctx)
            if set(present) == {"linear"}:
                at = {s: present["linear"]}
                return multiply(exp(constant), substitute(value, at)), tuple(substitute(c, at) for c in conditions)
    return None


def log_moment(logs: Sequence[Expr], x: Symbol, distribution: Distribution, ctx: Context) -> Expr:
    """The mean of a product of sufficient statistics."""
    if not logs:
        return ONE
    if len(logs) > _MOST_LOGS:
        raise Stuck("too many logs")
    names = names_for(ctx, x, distribution, *logs)
    shifts = [names.variable() for _ in logs]
    shifted = add(log_density(distribution, x), *map(multiply, shifts, logs))
    nearby = recognise(shifted, x, region_of(distribution), ctx)
    if nearby.distribution.name != distribution.name:
        raise Stuck("a log is no sufficient statistic")

    def cumulant(block: tuple[Symbol, ...]) -> Expr:
        value = logarithm(nearby.mass)
        for shift in block:
            value = differentiate(value, shift)
        return substitute(value, dict.fromkeys(shifts, ZERO))

    return add(*(times(*map(cumulant, blocks)) for blocks in partitions(shifts)))
