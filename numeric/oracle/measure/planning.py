"""Chooses how to compute an integral over sites, from its form alone. A plan serves for all values of its symbols."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from math import inf

from derive.tree import nodes as t
from derive.tree.build import add, multiply, subtract
from derive.tree.nodes import ONE, ZERO, Expr
from derive.tree.traversal import substitute, walk
from numeric.oracle.errors import Inconclusive
from numeric.oracle.measure import compounds, deltas, gaussians, matching, spheres
from numeric.oracle.measure.cubature import cubature
from numeric.oracle.measure.estimates import Plan
from numeric.oracle.measure.families import FAMILIES
from numeric.oracle.measure.integrands import Integrand
from numeric.oracle.measure.lines import Quadrature, Summation, line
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
from numeric.oracle.measure.plans import DEAREST, Fallback, Product, Separable, Sum, TooHard
from numeric.oracle.measure.polynomials import coefficients, degree, is_bounded
from numeric.oracle.measure.sampling import Sampled
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.structure import expansion, factors, log_part

_CHEAP = 1000
"""A cost that is not worth improving on."""
_MOST_ATTEMPTS = 600
Parts = tuple[Expr, ...]


def plan_for(sites: Sites, body: Expr, sizes: Sizes, *, radial: bool = True) -> Plan:
    """By exact methods and quadrature if they can do it, else by sampling."""
    planner = _Planner(sizes, radial)
    try:
        return planner.plan(sites, body)
    except TooHard:
        sites, parts = planner.observed(sites, body, everything=True)
        if any(isinstance(part, Delta) for part in parts) or not all(is_bounded(*site.parameters) for site in sites):
            raise
        return Sampled(sites, parts)


def single_line(sites: Sites, body: Expr, sizes: Sizes) -> Quadrature | Summation | None:
    """The plain sum or integral, if there is just one scalar to integrate over."""
    planner = _Planner(sizes)
    sites, parts = planner.observed(sites, body, everything=True)
    if len(sites) != 1 or not sites[0].symbol.shape.is_scalar or any(isinstance(part, Delta) for part in parts):
        return None
    return line(sites[0], (), multiply(*parts), sizes, planner.plan)


class _Planner:
    def __init__(self, sizes: Sizes, radial: bool = True) -> None:
        self._sizes, self._radial = sizes, radial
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

    def _later(self, build: Callable[["_Planner"], Plan], sites: Sites, body: Expr) -> Fallback:
        """By a planner of its own, since threads share plans."""
        return Fallback(lambda: build(_Planner(self._sizes, self._radial)), free_in(sites, body))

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
            return self._alone(sites[0], parts)
        attempts = (partial(attempt, sites, body) for attempt in (self._rotated, self._expanded, self._spherical))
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
        logs = {part: log for part in parts if (log := log_part(part)) is not None}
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
            otherwise = (
                None if polynomial else self._later(lambda planner: planner._numerically(sites, parts), sites, body)
            )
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

    def _spherical(self, sites: Sites, body: Expr) -> Plan | None:
        if not self._radial or (sphere := spheres.Sphere.of(sites, body)) is None:
            return None
        shifted = self._later(
            lambda planner: planner.plan(*sphere.integral(central=False)), *sphere.integral(central=False)
        )
        otherwise = Fallback(partial(plan_for, sites, body, self._sizes, radial=False), free_in(sites, body))
        return spheres.Radial(sphere, self.plan(*sphere.integral(central=True)), shifted, otherwise)

    def _expanded(self, sites: Sites, body: Expr) -> Plan | None:
        terms = expansion(body, symbols_of(sites), self._sizes)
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
            yield partial(self._over, sites, body, site)

    def _over(self, sites: Sites, body: Expr, site: Site) -> Plan:
        return _affordable(line(site, without(sites, site), body, self._sizes, self.plan))

    def _alone(self, site: Site, parts: Parts) -> Plan:
        """A parabola with symbols of its own times a weight also has a plan in terms of the weight's moments."""
        own, direct = frozenset({site.symbol}), self._over((site,), multiply(*parts), site)
        weight = multiply(*(part for part in parts if degree(part, own) > 2))
        parabola = multiply(*(part for part in parts if degree(part, own) <= 2))
        shared = free_in((site,), weight)
        if (
            degree(parabola, own) > 2
            or parabola.free - own <= shared
            or not weight.shape.is_scalar
            or site.family == "length"
        ):
            return direct
        origin = site.parameters[0] if FAMILIES[site.family].located else ZERO
        terms = coefficients(substitute(parabola, {site.symbol: add(origin, site.symbol)}), site.symbol)
        moments = (multiply(weight, *[subtract(site.symbol, origin)] * power) for power in range(len(terms)))
        pairs = zip(terms, (self._over((site,), moment, site) for moment in moments), strict=True)
        return Separable(
            direct,
            Sum(tuple(Product(Integrand((term,)), (plan,), term) for term, plan in pairs)),
            shared,
            parabola.free - own,
        )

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
        whole, rest, own = multiply(*parts), without(sites, site), frozenset({site.symbol})

        def apart(planner: _Planner) -> Plan:
            return planner.plan(*compounds.taken_apart(sites, whole, site, self._sizes))

        if not matching.can_match(site, rest, parts, self._sizes):
            return apart(self)
        linked = [part for part in parts if not part.free.isdisjoint(symbols_of(rest))]
        weight, others = matching.weight_and_rest(
            site, multiply(*(part for part in parts if part not in linked)), self._sizes
        )
        weight = multiply(weight, *linked)
        value = None if degree(others, own) < inf else others
        remainder = self.plan((matching.renewed(site),), ONE if value else others)
        return matching.Matched(
            site, free_in(sites, whole), self.plan(rest, weight), value, remainder, self._later(apart, sites, whole)
        )


def _affordable(plan: Plan) -> Plan:
    if plan.cost > DEAREST:
        raise TooHard
    return plan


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
