"""Chooses how to compute an integral over sites, from its form alone. A plan serves for all values of its symbols."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import multiply
from derive.tree.nodes import ONE, Expr
from derive.tree.traversal import walk
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure import compounds, deltas, gaussians
from numeric.oracle.measure.cubature import cubature
from numeric.oracle.measure.estimates import Estimate, Plan, estimate, product, products, total
from numeric.oracle.measure.families import FAMILIES
from numeric.oracle.measure.guards import is_smooth
from numeric.oracle.measure.integrands import Integrand
from numeric.oracle.measure.lines import Quadrature, Summation
from numeric.oracle.measure.nodes import (
    Delta,
    Site,
    Sites,
    Tie,
    free_in,
    offspring,
    parents_of,
    private,
    symbols_of,
    without,
)
from numeric.oracle.measure.polynomials import degree, is_bounded
from numeric.oracle.measure.sampling import Sampled
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.structure import expansion, factors

DEAREST = 2.5e6
"""The highest cost of a plan."""
_CHEAP = 1000
"""A cost that is not worth improving on."""
_MOST_ATTEMPTS = 600
Parts = tuple[Expr, ...]


class TooHard(Inconclusive):
    def __init__(self) -> None:
        super().__init__("an integral or an expectation has too many dimensions")


@dataclass(frozen=True)
class Product:
    """Of a constant and of independent integrals, which are skipped where the constant is 0."""

    constant: Integrand
    integrals: tuple[Plan, ...]
    whole: Expr

    @property
    def cost(self) -> float:
        return sum(plan.cost for plan in self.integrals)

    def run(self, evaluator: Evaluator) -> Estimate:
        ar, (constant, zero) = evaluator.arithmetic, self.constant.weighed(evaluator)
        if not zero.any():
            return products(ar, [constant, *(plan.run(evaluator) for plan in self.integrals)])
        blank = estimate(ar, ar.full((len(zero), *evaluator.dimensions(self.whole)), 0.0))
        if zero.all():
            return blank
        rows, result = np.flatnonzero(~zero), Estimate(*(part.copy() for part in blank))
        live = evaluator.bind({}, rows=rows)
        found = product(ar, constant.take(rows), products(ar, [plan.run(live) for plan in self.integrals]))
        result.value[rows], result.log[rows], result.error[rows] = found
        return result


@dataclass(frozen=True)
class Sum:
    terms: tuple[Plan, ...]

    @property
    def cost(self) -> float:
        return sum(plan.cost for plan in self.terms)

    def run(self, evaluator: Evaluator) -> Estimate:
        return total(evaluator.arithmetic, [plan.run(evaluator) for plan in self.terms])


def plan_for(sites: Sites, body: Expr, sizes: Sizes) -> Plan:
    """By exact methods and quadrature if they can do it, else by sampling."""
    planner = _Planner(sizes)
    try:
        return planner.plan(sites, body)
    except TooHard:
        sites, parts = planner.observed(sites, body, everything=True)
        if any(isinstance(part, Delta) for part in parts) or not all(is_bounded(*site.parameters) for site in sites):
            raise
        return Sampled(sites, parts)


class _Planner:
    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self._done: dict[tuple[Sites, Parts], Plan | None] = {}

    def plan(self, sites: Sites, body: Expr) -> Plan:
        sites, parts = self.observed(sites, body)
        symbols = symbols_of(sites)
        constant = tuple(part for part in parts if part.free.isdisjoint(symbols))
        if any(isinstance(part, Delta) for part in constant):
            raise Inconclusive("a random variable has no density, since it is a function of the others")
        integrals = tuple(self._remembered(*group) for group in _components(sites, parts))
        if not integrals:
            return Integrand(constant)
        return _affordable(
            integrals[0] if len(integrals) == 1 and not constant else Product(Integrand(constant), integrals, body)
        )

    def observed(self, sites: Sites, body: Expr, everything: bool = False) -> tuple[Sites, Parts]:
        """Without the sites that observations fix, or that nothing depends on."""
        while True:
            parts = factors(body, private(body))
            needed = deltas.ancestors(sites, body.free | symbols_of(site for site in sites if site.family == "length"))
            sites = tuple(site for site in sites if site.symbol in needed)
            for place, part in enumerate(parts):
                if not isinstance(part, Delta | Tie) or (not everything and _is_gaussian_observation(sites, part)):
                    continue
                if (solution := deltas.solution(sites, part)) is not None:
                    sites, body = deltas.solved(sites, multiply(*parts[:place], *parts[place + 1 :]), *solution)
                    break
            else:
                return sites, parts

    def _remembered(self, sites: Sites, parts: Parts) -> Plan:
        if (sites, parts) not in self._done:
            self._done[sites, parts] = None
            if len(self._done) < _MOST_ATTEMPTS:
                with suppress(TooHard):
                    self._done[sites, parts] = _affordable(self._connected(sites, parts))
        if (plan := self._done[sites, parts]) is None:
            raise TooHard
        return plan

    def _later(self, build: Callable[["_Planner"], Plan]) -> Callable[[], Plan]:
        """A plan that is made only if it is needed, by a planner of its own since threads share plans."""
        return lambda: build(_Planner(self._sizes))

    def _connected(self, sites: Sites, parts: Parts) -> Plan:
        body, symbols = multiply(*parts), symbols_of(sites)
        if (exact := cubature(sites, body)) is not None:
            return exact
        roots = [site for site in sites if site.parents.isdisjoint(symbols)]
        if compound := next(filter(compounds.is_compound, roots), None):
            return self._compound(sites, parts, compound)
        observations = [part for part in parts if isinstance(part, Delta)]
        if awkward := [each for each in observations if not _is_gaussian_observation(sites, each)]:
            if (compound := next(filter(compounds.is_compound, sites), None)) is not None:
                return self.plan(*compounds.taken_apart(sites, body, compound, self._sizes))
            return self._band(sites, parts, awkward[0])
        if outer := [site for site in roots if site.family != "normal" and site.symbol in parents_of(sites)]:
            return self._cheapest(lambda: self._expanded(sites, body), *self._conditionings(sites, parts, outer))
        if (gaussian := self._gaussian(sites, parts, observations)) is not None:
            return gaussian
        return self._numerically(sites, parts)

    def _numerically(self, sites: Sites, parts: Parts) -> Plan:
        body, roots = multiply(*parts), [site for site in sites if site.parents.isdisjoint(symbols_of(sites))]
        if len(sites) == 1:
            return self._over(sites, body, sites[0])
        attempts = lambda: self._rotated(sites, body), lambda: self._expanded(sites, body)
        return self._cheapest(*attempts, *self._conditionings(sites, parts, roots))

    @staticmethod
    def _cheapest(*attempts: Callable[[], Plan | None]) -> Plan:
        plans: list[Plan] = []
        for attempt in attempts:
            with suppress(TooHard):
                plans += filter(None, [attempt()])
            if plans and plans[-1].cost <= _CHEAP:
                break
        if not plans:
            raise TooHard
        return min(plans, key=lambda plan: plan.cost)

    def _gaussian(self, sites: Sites, parts: Parts, observations: list[Delta]) -> Plan | None:
        body, symbols = multiply(*parts), symbols_of(sites)
        logs = {part: log for part in parts if (log := gaussians.log_part(part)) is not None}
        polynomial = all(
            degree(logs[part], symbols) <= 2 if part in logs else degree(part, symbols) < inf for part in parts
        )
        if len(sites) == 1 and sites[0].symbol.shape.is_scalar and not (polynomial or observations):
            return None
        if normal := [site for site in sites if site.family == "normal" and not gaussians.is_standard(site)]:
            for site in reversed(normal):
                sites, body = gaussians.whitened(sites, body, site, self._sizes)
            return self.plan(sites, body)
        if observations:
            return self._conditioned(sites, parts, observations)
        if gaussians.quadratic_factors(sites, parts):
            otherwise = None if polynomial else self._later(lambda planner: planner._numerically(sites, parts))
            return gaussians.completed_square(sites, parts, self.plan, otherwise)
        return None

    def _conditioned(self, sites: Sites, parts: Parts, observations: list[Delta]) -> Plan:
        """On affine functions of standard normal sites: after a rotation, each fixes one more site."""
        rotation = gaussians.Rotation.of(sites, [each.value for each in observations], self._sizes)
        if rotation.count > len(rotation.change.old):
            raise Inconclusive("a normal distribution is degenerate, and has no density")
        marks = [mark for each in observations for mark in self._sizes.entries(each.at)]
        sites, body = rotation.applied(
            sites, multiply(*(part for part in parts if part not in observations)), self._sizes
        )
        for place in reversed(range(rotation.count)):
            site = gaussians.standard_normal(rotation.change.new[place])
            solution = deltas.solution((site,), Delta(rotation.entry(place), marks[place]))
            assert solution is not None
            sites, body = deltas.solved(sites, body, *solution)
        return gaussians.Rotated(rotation, self.plan(sites, body))

    def _rotated(self, sites: Sites, body: Expr) -> Plan | None:
        forms, sites, body = gaussians.projections(sites, body)
        rotation = gaussians.Rotation.of(sites, forms, self._sizes)
        if not 0 < rotation.count < len(rotation.change.old) or not all(
            gaussians.is_standard(site) for site in sites if site.symbol in rotation.change.old
        ):
            return None
        return gaussians.Rotated(rotation, self.plan(*rotation.applied(sites, body, self._sizes)))

    def _expanded(self, sites: Sites, body: Expr) -> Plan | None:
        terms = expansion(body, symbols_of(sites))
        return Sum(tuple(self.plan(sites, term) for term in terms)) if terms else None

    def _conditionings(self, sites: Sites, parts: Parts, roots: list[Site]) -> Iterator[Callable[[], Plan]]:
        """Integrals with one of the two most promising roots outermost."""
        body = multiply(*parts)
        comparisons = [each for each in walk(body) if isinstance(each, t.Relation)]

        def rank(site: Site) -> tuple[object, ...]:
            own, family = frozenset({site.symbol}), FAMILIES[site.family]
            largest = max((len(group) for group, _ in _components(without(sites, site), parts)), default=0)
            curved = any(degree(side, own) > 1 for each in comparisons for side in (each.left, each.right))
            finite = family.discrete and is_bounded(*family.limits(*site.parameters))
            return degree(body, own) < inf and site.symbol not in parents_of(sites), not finite, largest, not curved

        for site in sorted((root for root in roots if root.symbol.shape.is_scalar), key=rank)[:2]:
            yield lambda site=site: self._over(sites, body, site)  # type: ignore[misc]

    def _over(self, sites: Sites, body: Expr, site: Site) -> Plan:
        rest, weighted = without(sites, site), body if site.family == "length" else multiply(site.density, body)
        line = Summation if FAMILIES[site.family].discrete else Quadrature
        return _affordable(line(site, rest, body, self._sizes, self.plan(rest, weighted)))

    def _band(self, sites: Sites, parts: Parts, delta: Delta) -> Plan:
        others = multiply(*(part for part in parts if part is not delta))
        if not delta.value.shape.is_scalar:
            pairs = zip(self._sizes.entries(delta.value), self._sizes.entries(delta.at), strict=True)
            return self.plan(sites, multiply(*(deltas.observation(*pair, sites) for pair in pairs), others))
        if not delta.at.free.isdisjoint(symbols_of(sites)):
            raise TooHard
        half_width = offspring(sites[0].symbol, f"band{sum(isinstance(part, Delta) for part in parts)}")
        return deltas.Band(delta.at, half_width, self.plan(sites, multiply(deltas.band(delta, half_width), others)))

    def _compound(self, sites: Sites, parts: Parts, site: Site) -> Plan:
        body, rest, own = multiply(*parts), without(sites, site), frozenset({site.symbol})

        def apart(planner: _Planner) -> Plan:
            return planner.plan(*compounds.taken_apart(sites, body, site, self._sizes))

        weights = [part for part in parts if rest or (degree(part, own) == inf and _looks_like_a_weight(part))]
        others = multiply(*(part for part in parts if part not in weights))
        if (
            site.family not in compounds.STATISTICS
            or (site.family == "dirichlet" and self._sizes.count(site.symbol) == 1)
            or (degree(body, own) < inf
            and not rest)
            or not all(each.shape.is_scalar for each in weights)
            or not all(
                is_smooth(each, site.symbol) and not isinstance(each, Delta)
                for each in (*parts, *(p for s in rest for p in s.parameters))
            )
        ):
            return apart(self)
        value = None if degree(others, own) < inf else others
        remainder = self.plan((compounds.renewed(site),), ONE if value else others)
        weight = self.plan(rest, multiply(*weights))
        return compounds.Matched(site, free_in(sites, body), weight, value, remainder, self._later(apart))


def _affordable(plan: Plan) -> Plan:
    if plan.cost > DEAREST:
        raise TooHard
    return plan


def _looks_like_a_weight(factor: Expr) -> bool:
    """A guess, which `Matched` tests."""
    match factor:
        case t.Div(t.ONE, operand):
            return degree(operand, private(operand)) < inf or _looks_like_a_weight(operand)
        case t.Power(base):
            return factor.shape.is_scalar and (degree(base, private(base)) < inf or _looks_like_a_weight(base))
    return (factor.shape.is_scalar and isinstance(factor, t.Density | t.Det)) or _is_exponential(factor)


def _is_exponential(factor: Expr) -> bool:
    return factor.shape.is_scalar and isinstance(factor, t.Apply) and factor.function in ("exp", "sqrt")


def _is_gaussian_observation(sites: Sites, factor: Delta | Tie) -> bool:
    """Whether an affine function of several normal scalars is observed, which is best left to a rotation."""
    symbols, involved = symbols_of(sites), [site for site in sites if site.symbol in factor.free]
    return (
        isinstance(factor, Delta)
        and factor.value not in symbols
        and all(site.family == "normal" for site in involved)
        and factor.at.free.isdisjoint(symbols)
        and degree(factor.value, symbols) == 1
    )


def _components(sites: Sites, parts: Parts) -> list[tuple[Sites, Parts]]:
    """Groups of sites that no factor and no parameter connects, with their factors."""
    symbols = symbols_of(sites)
    groups: list[frozenset[t.Symbol]] = []
    for linked in (
        *((site.parents & symbols) | {site.symbol} for site in sites),
        *(part.free & symbols for part in parts),
    ):
        if linked:
            touching = [group for group in groups if not group.isdisjoint(linked)]
            groups = [*(group for group in groups if group not in touching), linked.union(*touching)]
    return [
        (tuple(site for site in sites if site.symbol in group), tuple(part for part in parts if part.free & group))
        for group in groups
    ]
