"""The exact mean of a polynomial in independent scalars, from a few of its values and their moments.

The polynomial is expanded in Newton's basis on the nodes mean + step · (0, 1, −1, 2, …). The basis polynomial of
degree 1 has mean 0, so degree p in D variables takes about D^(p/2) values.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import islice, pairwise, product
from math import comb, prod
from typing import NamedTuple

import numpy as np

from derive.tree.nodes import Expr
from numeric.oracle.arithmetic import ROUNDING, Array, largest
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.estimates import Estimate, estimate
from numeric.oracle.measure.families import FAMILIES
from numeric.oracle.measure.nodes import Site, Sites, Symbols, free_in, parents_of, symbols_of
from numeric.oracle.measure.polynomials import degree, is_bounded

_HIGHEST_DEGREE, _MOST_TERMS = 24, 20_000
Orders = tuple[tuple[int, int], ...]
"""Pairs of a variable and its order in one basis polynomial."""


class Rule(NamedTuple):
    """A point's weight is a sum of terms: a product of basis means over an integer."""

    offsets: Array
    """(points, variables), in steps from the mean."""
    orders: Array
    """(bases, variables)."""
    bases: Array
    points: Array
    divisors: Array


def _offset(node: int) -> int:
    return (node + 1) // 2 * (1 if node % 2 else -1)


def _orders(degrees: tuple[int, ...], total: int, first: int = 0) -> Iterator[Orders]:
    yield ()
    for variable in range(first, len(degrees) if total > 1 else 0):
        for order in range(2, min(degrees[variable], total) + 1):
            yield from (((variable, order), *rest) for rest in _orders(degrees, total - order, variable + 1))


@lru_cache(maxsize=256)
def _rule(degrees: tuple[int, ...], total: int) -> Rule | None:
    bases = list(islice(_orders(degrees, total), _MOST_TERMS))
    if sum(prod(order + 1 for _, order in basis) for basis in bases) >= _MOST_TERMS:
        return None
    highest = range(max(degrees) + 1)
    gaps = [[prod(_offset(j) - _offset(i) for i in range(k + 1) if i != j) for j in range(k + 1)] for k in highest]
    places: dict[Orders, int] = {}
    terms, orders = [], np.zeros((len(bases), len(degrees)), dtype=int)
    for index, basis in enumerate(bases):
        for nodes in product(*(range(order + 1) for _, order in basis)):
            point = tuple((variable, node) for (variable, _), node in zip(basis, nodes, strict=True) if node)
            divisor = prod(gaps[order][node] for (_, order), node in zip(basis, nodes, strict=True))
            terms.append((index, places.setdefault(point, len(places)), divisor))
        for variable, order in basis:
            orders[index, variable] = order
    offsets = np.zeros((len(places), len(degrees)))
    for point, place in places.items():
        for variable, node in point:
            offsets[place, variable] = _offset(node)
    indices, points, divisors = zip(*terms, strict=True)
    return Rule(offsets, orders, np.array(indices), np.array(points), np.array(divisors, dtype=object))


def cubature(sites: Sites, body: Expr) -> "Cubature | None":
    symbols = symbols_of(sites)
    if not parents_of(sites).isdisjoint(symbols) or (total := degree(body, symbols)) > 8 * _HIGHEST_DEGREE:
        return None
    if not all(FAMILIES[site.family].moment and site.symbol.shape.is_scalar for site in sites):
        return None
    if not all(is_bounded(*site.parameters) for site in sites):
        return None
    degrees = tuple(int(degree(body, frozenset({site.symbol}))) for site in sites)
    rule = _rule(degrees, int(total)) if max(degrees) <= _HIGHEST_DEGREE else None
    return rule and Cubature(sites, body, degrees, rule)


@dataclass(frozen=True)
class Cubature:
    sites: Sites
    body: Expr
    degrees: tuple[int, ...]
    rule: Rule

    @property
    def cost(self) -> float:
        return len(self.rule.offsets)

    @cached_property
    def _free(self) -> Symbols:
        return free_in(self.sites, self.body)

    def run(self, evaluator: Evaluator) -> Estimate:
        evaluator.log.note("exact cubature")
        ar, rule = evaluator.arithmetic, self.rule
        evaluator = evaluator.detach(self._free, ar)
        batch, count = evaluator.batch, len(rule.offsets)
        points, means, mass, strain = {}, [], ar.full((1, 1, 1), 1.0), np.ones((1, 1, 1))
        for site, order, offsets, orders in zip(self.sites, self.degrees, rule.offsets.T, rule.orders.T, strict=True):
            centre, step, basis_means, site_mass = _basis(evaluator, site, order)
            points[site.symbol] = evaluator.spread(centre + step * ar.array(offsets[:, None])).reshape(-1, 1, 1)
            means.append(basis_means[:, orders])
            mass = mass * site_mass
            if not ar.rigorous and order > 1:
                strain = np.maximum(
                    strain, (1 + np.abs(centre / step)) ** (1 if FAMILIES[site.family].located else order)
                )
        divisors = rule.divisors if ar.rigorous else rule.divisors.astype(float)
        terms = reduce(np.multiply, means)[:, rule.bases] / divisors
        weights = ar.full((count, len(terms)), 0.0).copy()
        np.add.at(weights, rule.points, terms.T)
        child = evaluator.bind(points, repeat=count)
        values = child.spread(child.value(self.body))
        weighted = values.reshape(batch, count, *values.shape[1:]) * weights.T[:, :, None, None]
        if ar.rigorous:
            return estimate(ar, weighted.sum(axis=1) * mass)
        error = largest(np.abs(weighted).sum(axis=1) * np.abs(mass) * strain) * 16 * ROUNDING
        return estimate(
            ar,
            weighted.sum(axis=1) * mass,
            error=np.nan_to_num(np.log(error), nan=-np.inf, neginf=-np.inf, posinf=np.inf),
        )


def _basis(evaluator: Evaluator, site: Site, order: int) -> tuple[Array, Array, Array, Array]:
    """The mean, the step, the means of the basis polynomials in steps (batch, order + 1), and the total mass."""
    ar, family = evaluator.arithmetic, FAMILIES[site.family]
    assert family.moment is not None
    parameters, one = [evaluator.value(each) for each in site.parameters], ar.full((1, 1, 1), 1.0)
    mass = ar.only(family.valid(ar, *parameters), parameters[1] - parameters[0] if site.family == "length" else one)
    raw = [one, *(family.moment(ar, power, *parameters) for power in range(1, max(order, 1) + 1))]
    centre = raw[1] + parameters[0] if family.located else raw[1]
    if order < 2:
        return centre, one, ar.full((1, 2), 1.0), mass
    shifts = [one]
    for _ in range(order):
        shifts.append(shifts[-1] * -raw[1])
    central = [reduce(np.add, (comb(r, j) * raw[j] * shifts[r - j] for j in range(r + 1))) for r in range(order + 1)]
    step = ar.midpoints(ar.apply("sqrt", np.where(central[2] > 0, central[2], one)))
    moments, means = [moment / step**power for power, moment in enumerate(central)], []
    for node in range(order + 1):
        means.append(moments[0])
        moments = [higher - _offset(node) * lower for lower, higher in pairwise(moments)]
    return centre, step, np.concatenate(np.broadcast_arrays(*means), axis=1)[:, :, 0], mass
