"""The evaluator's rules for integrals and probability. Each is a ratio of two integrals over sites."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import add, apply, inverse, like, multiply, subtract, transpose
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children, substitute, unnamed
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.measure.deltas import is_continuous, observation
from numeric.oracle.measure.estimates import Estimate, Plan, as_balls, largest, product, reciprocal
from numeric.oracle.measure.families import LINE
from numeric.oracle.measure.grounding import Grounding
from numeric.oracle.measure.integrands import NESTED_ERROR, log_density_rule, named_log_density
from numeric.oracle.measure.nodes import Adjugate, LogDensity, Root, Site, Sites, Stack, Tie, private
from numeric.oracle.measure.planning import plan_for, single_line
from numeric.oracle.measure.plans import TooHard, run_affordably
from numeric.oracle.measure.sampling import Sampled
from numeric.oracle.measure.sizes import Sizes, structural_symbols
from numeric.oracle.measure.structure import conjuncts, factors, is_named_density


class Ratio(NamedTuple):
    """∫ condition · value / ∫ condition, where no condition is ONE."""

    sites: Sites
    value: Expr
    condition: Expr = ONE


class Plans(NamedTuple):
    numerator: Plan
    denominator: Plan | None

    @property
    def cost(self) -> float:
        return sum(plan.cost for plan in self if plan is not None)

    @property
    def samples(self) -> bool:
        return any(isinstance(plan, Sampled) for plan in self)

    def run(self, evaluator: Evaluator) -> Estimate:
        ar, found = evaluator.arithmetic, self.numerator.run(evaluator)
        return (
            found if self.denominator is None else product(ar, found, reciprocal(ar, self.denominator.run(evaluator)))
        )


def ratio_of(node: Expr, sizes: Sizes) -> Ratio:
    grounding = Grounding(sizes, node)
    if isinstance(node, t.Integral):
        return _integral_ratio(node, grounding)
    law = node.distribution if isinstance(node, t.Density) else node.parts[0]
    assert isinstance(law, t.Law)
    sites = grounding.model(law.model)
    conditions = [observation(*pair, sites) for pair in grounding.pairs(law.observed, law.at)]
    for event in conjuncts(t.Logic("and", tuple(map(grounding.ground, law.events)))):
        is_equation = isinstance(event, t.Relation) and event.operator == "="
        conditions.append(_observed_event(event, sites) if is_equation else t.Indicator(event))
    if isinstance(node, t.Density):
        value = multiply(*(observation(*pair, sites) for pair in grounding.pairs(law.values, node.at)))
    else:
        value = grounding.ground(law.values[0])
        value = multiply(*(_tie(part, sites) for part in factors(value, private(value))))
    return Ratio(sites, value, multiply(*conditions))


def _observed_event(event: Expr, sites: Sites) -> Expr:
    left, right = sorted(children(event), key=lambda side: not private(side))
    if left.shape.is_scalar != right.shape.is_scalar:
        return t.Indicator(event)
    return (
        observation(subtract(left, right), multiply(ZERO, t.Filled(0, *left.shape)), sites)
        if private(right)
        else observation(left, right, sites)
    )


def _tie(factor: Expr, sites: Sites) -> Expr:
    match factor:
        case t.Indicator(t.Relation("=", left, right) as event) if not is_continuous(t.Group((left, right)), sites):
            return _observed_event(event, sites)
    return factor


def _integral_ratio(node: t.Integral, grounding: Grounding) -> Ratio:
    sites: list[Site] = []
    weights, body = [], unnamed(node)
    # Limits fix the order of integration, so only integrals without them merge with the one around them.
    while isinstance(body, t.Integral) and not (sites and body.lower is not None):
        limits = (
            LINE if body.lower is None or body.upper is None else tuple(map(grounding.ground, (body.lower, body.upper)))
        )
        if sites and body.variable in node.binds:
            break
        site, weight = _measure(grounding.variable(body.variable), limits, [*map(grounding.ground, body.domain)])
        sites.append(site)
        weights.append(weight)
        body = unnamed(body.body)
    return Ratio(tuple(sites), multiply(*weights, grounding.ground(body)))


def _measure(symbol: Symbol, limits: tuple[Expr, ...], domain: list[Expr]) -> tuple[Site, Expr]:
    """A site and a weight that make up volume on the domain."""
    if symbol.family:
        raise Inconclusive("an integral runs over a whole family")
    rows, site = symbol.shape.rows, Site(symbol, "length", limits)
    implied: list[Expr] = []
    if (simplex := t.Belongs(symbol, "simplex")) in domain:
        site, implied = Site(symbol, "dirichlet", (t.Filled(1, rows, ONE),)), [simplex, t.Relation(">", symbol, ZERO)]
    elif cone := [
        each for each in domain if each in (t.Relation("succ", symbol, ZERO), t.Relation("succeq", symbol, ZERO))
    ]:
        site = Site(symbol, "wishart", (t.Identity(rows), add(rows, ONE)))
        implied = [*cone, t.Relation("=", symbol, transpose(symbol))]
    rest = [part for each in domain if each not in implied for part in conjuncts(each)]
    if any(
        isinstance(each, t.Belongs | t.OneOf) or (isinstance(each, t.Relation) and each.operator == "=")
        for each in rest
    ):
        raise Inconclusive("an integral runs over a domain that has no volume")
    return site, multiply(*map(t.Indicator, rest), t.Div(ONE, site.density) if implied else ONE)


@lru_cache(maxsize=512)
def _planned(node: Expr, sizes: Sizes) -> Plans | str:
    try:
        sites, value, condition = ratio_of(node, sizes)
        numerator = plan_for(sites, multiply(condition, value), sizes)
        return Plans(numerator, None if condition == ONE else plan_for(sites, condition, sizes))
    except Inconclusive as reason:
        return str(reason)


def plans_of(node: Expr, sizes: Sizes) -> Plans:
    if isinstance(plans := _planned(node, sizes), str):
        raise Inconclusive(plans)
    return plans


def sizes_of(evaluator: Evaluator, node: Expr) -> Iterator[tuple[Sizes, Array | None]]:
    """Each setting of the structural integers, with the elements of the batch that have it: None for all."""
    ar, symbols = evaluator.arithmetic, structural_symbols(node)
    columns = []
    for symbol in symbols:
        values = evaluator.value(symbol).ravel()
        nearest = np.rint(ar.floats(values))
        columns.append(np.where((values == nearest) & (np.abs(nearest) < 1e6), nearest, np.inf))
    table = np.stack(np.broadcast_arrays(*columns), axis=1) if columns else np.zeros((1, 0))
    settings = table[:1] if (table == table[:1]).all() else np.unique(table, axis=0)
    for setting in settings:
        sizes = Sizes(
            tuple((symbol, int(value)) for symbol, value in zip(symbols, setting, strict=True) if value < np.inf)
        )
        yield sizes, None if len(settings) == 1 else np.flatnonzero((table == setting).all(axis=1))


def _integrated(evaluator: Evaluator, node: Expr) -> Array:
    result = None
    for sizes, rows in sizes_of(evaluator, node):
        found = _computed(evaluator.detach(node.free, evaluator.arithmetic, rows), node, sizes)
        if rows is None:
            return found
        if result is None:
            result = np.empty((evaluator.batch, *found.shape[1:]), dtype=found.dtype)
        result[rows] = found
    assert result is not None
    return result


def _computed(evaluator: Evaluator, node: Expr, sizes: Sizes) -> Array:
    ar = evaluator.arithmetic
    if (plans := plans_of(node, sizes)).samples and not ar.rigorous:
        raise TooHard  # a search has no use for noise
    found = run_affordably(plans, evaluator, node.free)
    if not ar.rigorous:
        return _as_floats(found)
    if (found.error == np.inf).all():
        raise Inconclusive("an integral or an expectation did not converge numerically")
    values = as_balls(ar, found)
    if values.shape == (1, 1, 1) and values.flat[0].is_nan():
        return ar.full((1, 1, 1), _divergent_value(evaluator, node, sizes))
    return values


def _divergent_value(evaluator: Evaluator, node: Expr, sizes: Sizes) -> float:
    """±∞ for an integral over one scalar that diverges with one sign only, else NaN."""
    sites, value, condition = ratio_of(node, sizes)
    single = single_line(sites, multiply(condition, value), sizes)
    signs = set() if single is None else single.blow_ups(evaluator)
    return signs.pop() * np.inf if signs in ({1}, {-1}) else np.nan


def _as_floats(found: Estimate) -> Array:
    values = found.value * np.exp(found.log)[:, None, None]
    accurate = np.exp(found.error) <= NESTED_ERROR * (largest(np.abs(values)) + 1e-3)
    return np.where(accurate[:, None, None], values, np.nan)


def _density(evaluator: Evaluator, node: t.Density) -> Array:
    if not is_named_density(node):
        return _integrated(evaluator, node)
    ar, (log, zero) = evaluator.arithmetic, named_log_density(evaluator, node)
    return np.where(zero, ar.array(0.0), ar.apply("exp", log))


def log_density(evaluator: Evaluator, node: t.Density) -> Array:
    """Without the underflow of the density itself."""
    return evaluator.value(LogDensity(node))


def _log_density(evaluator: Evaluator, node: LogDensity) -> Array:
    if evaluator.arithmetic.rigorous or is_named_density(node.density):
        return log_density_rule(evaluator, node)
    (sizes, rows), *_ = sizes_of(evaluator, node.density)
    if rows is not None:
        return log_density_rule(evaluator, node)
    found = run_affordably(plans_of(node.density, sizes), evaluator, node.free)
    log = np.log(found.value.ravel()) + found.log
    return np.where(
        (found.error < log + np.log(NESTED_ERROR * (1 + np.abs(log)))) | (found.error == -np.inf), log, np.nan
    )[:, None, None]


def centred_product(law: t.Law, first: Expr, second: Expr) -> t.Expectation:
    """The mean of (a − first)(b − second)ᵀ for the law's values a and b."""
    left, right = subtract(law.values[0], first), subtract(law.values[-1], second)
    return t.Expectation(replace(law, values=(t.Mul((left, transpose(right))),)))


def _covariance(evaluator: Evaluator, node: t.Covariance) -> Array:
    """About the midpoints of the means, whose error then counts only to second order."""
    ar, law = evaluator.arithmetic, node.law
    values = law.values[0], law.values[-1]
    means = [evaluator.value(t.Expectation(replace(law, values=(value,)))) for value in values]
    depth = sum(symbol.name.startswith("centre") for symbol in node.free)
    centres = [like(f"centre {depth} {values.index(value)}", value) for value in values]
    if any((ar.radii(mean) == np.inf).all() and not ar.undefined(mean).any() for mean in means):
        raise Inconclusive("an integral or an expectation did not converge numerically")
    middles = [np.where(ar.finite(mean), ar.midpoints(mean), ar.array(np.nan)) for mean in means]
    about = evaluator.bind(dict(zip(centres, middles, strict=True))).value(centred_product(law, *centres))
    return np.where(ar.finite(about), about - (means[0] - middles[0]) * (means[1] - middles[1]).swapaxes(1, 2), about)


def as_law(distribution: t.Distribution | t.Law) -> t.Law:
    """With bound symbols that nothing outside it can mention."""
    if isinstance(distribution, t.Distribution):
        symbol = like("drawn" + "'" * len(distribution.free), distribution)
        return t.Law((symbol,), (t.Draw(symbol, distribution),))
    names = {symbol: replace(symbol, name=f"drawn {symbol.name}") for symbol in distribution.binds}
    scoped: dict[str, Any] = {
        name: tuple(substitute(each, names) for each in getattr(distribution, name)) for name in t.Law.scoped
    }
    return replace(distribution, **scoped)


@lru_cache(maxsize=256)
def _information(node: t.Entropy | t.Divergence) -> t.Expectation:
    law = as_law(node.parts[0])
    logs = [apply("log", t.Density(each, law.values)) for each in node.parts]
    return t.Expectation(replace(law, values=(t.Neg(logs[0]) if isinstance(node, t.Entropy) else subtract(*logs),)))


def _stack(evaluator: Evaluator, node: Stack) -> Array:
    entries = np.concatenate(np.broadcast_arrays(*map(evaluator.value, node.items)), axis=1)
    return entries.reshape(len(entries), evaluator.size(node.rows), -1)


def _root(ar: Arithmetic, matrices: Array) -> Array:
    return ar.only(ar.symmetric(matrices)[:, None, None], ar.cholesky(matrices))


RULES: dict[type, Rule] = {
    t.Integral: _integrated,
    t.Expectation: _integrated,
    t.Covariance: _covariance,
    t.Density: _density,
    t.Entropy: lambda evaluator, node: evaluator.value(_information(node)),
    t.Divergence: lambda evaluator, node: evaluator.value(_information(node)),
    LogDensity: _log_density,
    Stack: _stack,
    Adjugate: lambda evaluator, node: evaluator.value(t.Mul((t.Det(node.operand), inverse(node.operand)))),
    Root: lambda evaluator, node: _root(evaluator.arithmetic, evaluator.value(node.operand)),
    Tie: lambda evaluator, node: evaluator.arithmetic.array(
        evaluator.satisfies(t.Relation("=", *node.parts))[:, None, None]
    ),
}
