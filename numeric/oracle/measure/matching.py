"""Dirichlet and Wishart sites, integrated by matching a weight to their sufficient statistics."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import inverse, multiply
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import rewrite
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.estimates import Estimate, Plan, estimate, product
from numeric.oracle.measure.families import FAMILIES, log_det
from numeric.oracle.measure.guards import is_smooth
from numeric.oracle.measure.integrands import named_log_density
from numeric.oracle.measure.nodes import (
    Adjugate,
    Delta,
    Site,
    Sites,
    Symbols,
    offspring,
    symbols_of,
)
from numeric.oracle.measure.plans import Fallback
from numeric.oracle.measure.polynomials import degree
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.structure import factors, log_part


class Statistics(NamedTuple):
    """Of an exponential family. Each function takes the arithmetic first, and statistics are columns."""

    of: Callable[..., Array]
    tilted: Callable[..., tuple[Array, ...]]
    """The parameters after the density is multiplied by exp(coefficients · statistics)."""
    mean: Callable[..., Array]
    probes: Callable[[np.random.Generator, int, int], Array]
    """So many exact points of the support, of that size."""


def _digamma(ar: Arithmetic, x: Array) -> Array:
    return ar.apply("polygamma", ar.zero, x)


def _simplex_probes(rng: np.random.Generator, count: int, size: int) -> Array:
    return (rng.multinomial(2**16 - size, rng.dirichlet(np.full(size, 2.0), count))[:, :, None] + 1) / 2**16


def _definite_probes(rng: np.random.Generator, count: int, size: int) -> Array:
    roots = np.rint(256 * rng.standard_normal((count, size, size + 2))) / 512
    return roots @ roots.swapaxes(1, 2) + np.eye(size) / 16


def _with_triangle(first: Array, matrix: Array) -> Array:
    triangle = matrix[:, *np.triu_indices(matrix.shape[1]), None]
    batch = max(len(first), len(triangle))
    return np.concatenate([np.broadcast_to(each, (batch, *each.shape[1:])) for each in (first, triangle)], axis=1)


def _wishart_tilted(ar: Arithmetic, coefficients: Array, scale: Array, degrees: Array) -> tuple[Array, ...]:
    upper = ar.full((len(coefficients), *scale.shape[1:]), 0.0).copy()
    upper[:, *np.triu_indices(scale.shape[1])] = coefficients[:, 1:, 0]
    return ar.inverse(ar.inverse(scale) - upper - upper.swapaxes(1, 2)), degrees + 2 * coefficients[:, :1]


def _wishart_mean(ar: Arithmetic, scale: Array, degrees: Array) -> Array:
    halves = (degrees - ar.array(np.arange(scale.shape[1], dtype=float)[:, None])) / 2
    return _with_triangle(_digamma(ar, halves).sum(axis=1, keepdims=True) + log_det(ar, 2 * scale), degrees * scale)


STATISTICS = {
    "dirichlet": Statistics(
        lambda ar, x: ar.apply("log", x),
        lambda ar, coefficients, alpha: (alpha + coefficients,),
        lambda ar, alpha: _digamma(ar, alpha) - _digamma(ar, alpha.sum(axis=1, keepdims=True)),
        _simplex_probes,
    ),
    "wishart": Statistics(
        lambda ar, x: _with_triangle(log_det(ar, x), x), _wishart_tilted, _wishart_mean, _definite_probes
    ),
}
_CHECKS = 3
"""Probes beyond those that the coefficients take."""


@dataclass(frozen=True)
class Matched:
    """For a weight whose logarithm is affine in a site's statistics: that is tested on its values, at full precision.

    The weight then only changes the site's parameters. What else there is of the integrand is affine in the
    statistics too, or is left to a plan with the new parameters.
    """

    site: Site
    free: Symbols
    weight: Plan
    value: Expr | None
    rest: Plan
    """Over `renewed(site)`, unless there is a value."""
    otherwise: Fallback

    @property
    def cost(self) -> float:
        return 12 * self.weight.cost + self.rest.cost

    def run(self, evaluator: Evaluator) -> Estimate:
        found = self._attempt(evaluator.detach(self.free, evaluator.arithmetic))
        return self.otherwise.run(evaluator) if found is None else found

    def _attempt(self, evaluator: Evaluator) -> Estimate | None:
        ar, batch, symbol, kind = evaluator.arithmetic, evaluator.batch, self.site.symbol, STATISTICS[self.site.family]
        size, rng = evaluator.size(symbol.shape.rows), np.random.default_rng(0)
        count = kind.of(ar, ar.array(kind.probes(rng, 1, size))).shape[1] + 1
        probes = ar.array(kind.probes(rng, count + _CHECKS, size))
        design = np.concatenate([ar.full((len(probes), 1), 1.0), kind.of(ar, probes)[:, :, 0]], axis=1)[None]
        solver = ar.inverse(design[:, :count])
        child = evaluator.bind({symbol: np.tile(probes, (batch, 1, 1))}, repeat=len(probes))

        def fit(values: Array) -> Array | None:
            values = child.spread(values).reshape(batch, len(probes), -1)
            coefficients = solver @ values[:, :count]
            misfit = design[:, count:] @ coefficients - values[:, count:]
            return coefficients if ar.negligible(misfit, np.abs(values).sum(axis=1, keepdims=True)).all() else None

        weights = self.weight.run(child)
        if not (weights.error < ar.floats(weights.log) + np.log(np.abs(ar.floats(weights.value))).ravel() - 25).all():
            return None
        if (tilt := fit(ar.apply("log", weights.value) + weights.log[:, None, None])) is None:
            return None
        parameters = kind.tilted(ar, tilt[:, 1:], *map(evaluator.value, self.site.parameters))
        new = renewed(self.site)
        moved = evaluator.bind(dict(zip(new.parameters, parameters, strict=True)))  # type: ignore[arg-type]
        at = moved.bind({symbol: probes[:1]})
        log = named_log_density(at, self.site.density)[0] + design[:, :1] @ tilt - named_log_density(at, new.density)[0]
        valid = ~ar.undefined(log) & FAMILIES[new.family].valid(ar, *parameters)
        log = np.where(valid, log, ar.zero)
        error = -np.inf if ar.rigorous else log.ravel() + np.log(1e-10 * (1 + np.abs(tilt).sum(axis=(1, 2))))
        mass = estimate(ar, ar.only(valid, ar.full(valid.shape, 1.0)), log, error)
        evaluator.log.note("sufficient statistics")
        if self.value is None:
            return product(ar, mass, self.rest.run(moved))
        if (line := fit(values := child.value(self.value))) is None:
            return None
        mean = line[:, :1] + kind.mean(ar, *parameters).swapaxes(1, 2) @ line[:, 1:]
        return product(ar, mass, estimate(ar, mean.reshape(batch, *values.shape[1:])))


def renewed(site: Site) -> Site:
    """With a private symbol for each parameter."""
    names: list[Symbol] = [offspring(site.symbol, f"new{i}", each.shape.axes) for i, each in enumerate(site.parameters)]
    return site._replace(parameters=tuple(names))


def can_match(site: Site, rest: Sites, parts: tuple[Expr, ...], sizes: Sizes) -> bool:
    """Whether `Matched` is worth a try. It tests at a few points, so there must be no branches."""
    if site.family not in STATISTICS or (site.family == "dirichlet" and sizes.count(site.symbol) == 1):
        return False
    if not rest and degree(multiply(*parts), frozenset({site.symbol})) < inf:
        return False
    if not all(part.shape.is_scalar or part.free.isdisjoint(symbols_of(rest)) for part in parts):
        return False
    everything = (*parts, *(parameter for each in rest for parameter in each.parameters))
    return all(is_smooth(each, site.symbol) and not isinstance(each, Delta) for each in everything)


def weight_and_rest(site: Site, body: Expr, sizes: Sizes) -> tuple[Expr, Expr]:
    """A guess at the factors whose logarithms are affine in the statistics, and the others."""
    own, size = frozenset({site.symbol}), sizes.size(site.symbol.shape.rows)

    def is_weight(factor: Expr) -> bool:
        match factor:
            case t.Div(t.ONE, base) | t.Power(base) | t.Apply("sqrt", (base,)):
                return factor.shape.is_scalar and is_weight(base)
            case t.Index():
                return site.family == "dirichlet"
        return (factor.shape.is_scalar and isinstance(factor, t.Density | t.Det)) or log_part(factor) is not None

    def without_inverse(expr: Expr) -> Expr:
        return t.Div(Adjugate(site.symbol, size), t.Det(site.symbol)) if expr == inverse(site.symbol) else expr

    parts = factors(rewrite(body, without_inverse) if site.family == "wishart" else body, own)
    return multiply(*filter(is_weight, parts)), multiply(*(part for part in parts if not is_weight(part)))
