"""An integral, a mean or a density as a ratio of two integrals over sites, and the plans for the two."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import add, multiply, subtract, transpose, zeros
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import unnamed
from numeric.oracle.arithmetic import Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.deltas import is_continuous, observation
from numeric.oracle.measure.estimates import Estimate, either, heights, product, reciprocal
from numeric.oracle.measure.families import LINE
from numeric.oracle.measure.grounding import Grounding
from numeric.oracle.measure.guards import is_smooth
from numeric.oracle.measure.nodes import Delta, Site, Sites, free_in, private
from numeric.oracle.measure.planning import plan_for
from numeric.oracle.measure.plans import Affordable
from numeric.oracle.measure.sampling import Sampled
from numeric.oracle.measure.sizes import Sizes, structural_symbols
from numeric.oracle.measure.structure import conjuncts, factors


class Ratio(NamedTuple):
    """∫ condition · value / ∫ condition, where no condition is ONE."""

    sites: Sites
    value: Expr
    condition: Expr = ONE


class Plans(NamedTuple):
    numerator: Affordable
    denominator: Affordable | None
    on_atoms: "Plans | None" = None
    """For an observed value that may have a probability of its own, as min(z, c) has at c."""

    @property
    def cost(self) -> float:
        return sum(plan.cost for plan in self if plan is not None)

    @property
    def samples(self) -> bool:
        return any(each and isinstance(each.plan, Sampled) for each in (self.numerator, self.denominator))

    def run(self, evaluator: Evaluator) -> Estimate:
        ar = evaluator.arithmetic
        if self.on_atoms is not None and self.on_atoms.denominator is not None:
            height, sure = heights(ar, self.on_atoms.denominator.run(evaluator))
            if (atoms := sure & (height > -np.inf)).any():
                return either(atoms, self.on_atoms.run(evaluator), self._replace(on_atoms=None).run(evaluator))
        if self.denominator is None:
            return self.numerator.run(evaluator)
        return product(ar, self.numerator.run(evaluator), reciprocal(ar, self.denominator.run(evaluator)))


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
    left, right = sorted(event.parts[1:], key=lambda side: not private(side))
    if left.shape.is_scalar != right.shape.is_scalar:
        return t.Indicator(event)
    if private(right):
        left, right = subtract(left, right), zeros(left.shape)
    return observation(left, right, sites)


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


def _plans(ratio: Ratio, sizes: Sizes) -> Plans:
    sites, value, condition = ratio
    parts = factors(condition, private(condition))
    kinked = [
        part for part in parts if isinstance(part, Delta) and not all(is_smooth(part, each.symbol) for each in sites)
    ]
    events = (t.Indicator(t.Relation("=", *part.parts)) if part in kinked else part for part in parts)
    if len(kinked) > 1:
        raise Inconclusive("more than one observed value may be an atom")

    def planned(body: Expr) -> Affordable:
        return Affordable(plan_for(sites, body, sizes), free_in(sites, body))

    on_atoms = _plans(Ratio(sites, value, multiply(*events)), sizes) if kinked else None
    return Plans(planned(multiply(condition, value)), None if condition == ONE else planned(condition), on_atoms)


@lru_cache(maxsize=512)
def _planned(node: Expr, sizes: Sizes) -> Plans | str:
    """Or why there are none."""
    try:
        return _plans(ratio_of(node, sizes), sizes)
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
