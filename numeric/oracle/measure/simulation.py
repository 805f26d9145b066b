"""A Monte Carlo estimate of a mean or a covariance, to show beside its closed form."""

from dataclasses import replace

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import multiply, number
from derive.tree.nodes import Expr
from derive.tree.traversal import unnamed
from numeric.oracle.arithmetic import Array
from numeric.oracle.balls import Balls
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.measure.estimates import as_balls, product, reciprocal
from numeric.oracle.measure.families import FAMILIES, Generator
from numeric.oracle.measure.integrands import Integrand
from numeric.oracle.measure.nodes import Delta, Site, Sites, Stack, Tie, free_in, private, replaced
from numeric.oracle.measure.planning import plan_for
from numeric.oracle.measure.ratios import ratio_of, sizes_of
from numeric.oracle.measure.sampling import ancestral
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.structure import factors

_SAMPLES, _FEWEST_EFFECTIVE = 100_000, 2000
_DEGREES = 4
"""Of the Student proposal, whose tails outweigh those of what it imitates."""


def monte_carlo(expr: Expr, evaluator: Evaluator, rng: Generator) -> tuple[Array, Array]:
    """The estimate and its standard error, each of shape (rows, columns), at the evaluator's one point.

    Where the condition is rare, samples come from a proposal that is fitted to it. The weights are exact, so a poor
    fit costs precision only.
    """
    node = unnamed(expr)
    if not isinstance(node, t.Expectation | t.Covariance):
        raise Inconclusive("only a mean or a covariance can be sampled")
    law, sizes = node.law, next(sizes_of(evaluator, node))[0]
    ratios = [ratio_of(t.Expectation(replace(law, values=(value,))), sizes) for value in law.values]
    sites, group = _with_observations(ratios[0].sites, ratios[0].condition, [each.value for each in ratios])
    weight, *values = group.items
    with Floats() as floats:
        quick = evaluator.detach(node.free, floats)
        samples, weights = _weighted(ancestral(quick, sites, _SAMPLES, rng)[0], weight, 0.0)
        if not 1 / (weights**2).sum() >= _FEWEST_EFFECTIVE:
            samples, weights = _weighted(*_proposed(quick, sites, weight, sizes, rng))
        if not 1 / (weights**2).sum() >= _FEWEST_EFFECTIVE / 10:
            raise Inconclusive("the condition is too rare to sample")
        found = [np.where(weights > 0, samples.value(value), 0.0) for value in values]
        terms = found[0]
        if isinstance(node, t.Covariance):
            left, right = (each - (weights * each).sum(axis=0) for each in (found[0], found[-1]))
            terms = left * right.swapaxes(1, 2)
        mean = (weights * terms).sum(axis=0)
        return mean, np.sqrt(((weights * (terms - mean)) ** 2).sum(axis=0))


def _with_observations(sites: Sites, condition: Expr, values: list[Expr]) -> tuple[Sites, t.Group]:
    """The sites that are not observed; then their weight, and the values."""
    parts = factors(condition, private(condition))
    by_symbol: dict[Expr, Site] = {site.symbol: site for site in sites}
    seen = {part: by_symbol[part.value] for part in parts if isinstance(part, Delta | Tie) and part.value in by_symbol}
    if any(isinstance(part, Delta) and part not in seen for part in parts):
        raise Inconclusive("a condition of probability 0 cannot be sampled")
    densities: dict[Expr, Expr] = {part: site.density for part, site in seen.items()}
    weight = multiply(*(densities.get(part, part) for part in parts))
    sites, group = replaced(sites, t.Group((weight, *values)), {site.symbol: part.at for part, site in seen.items()})
    assert isinstance(group, t.Group)
    return sites, group


def _weighted(samples: Evaluator, weight: Expr, log_proposal: Array | float) -> tuple[Evaluator, Array]:
    """With weights that sum to 1."""
    found = Integrand(factors(weight, private(weight))).run(samples).spread(_SAMPLES)
    logs = np.nan_to_num(np.log(found.value.ravel()) + found.log - log_proposal, nan=-np.inf, neginf=-np.inf)
    weights = np.exp(logs - logs.max())
    return samples, (weights / weights.sum())[:, None, None]


def _proposed(
    evaluator: Evaluator, sites: Sites, weight: Expr, sizes: Sizes, rng: Generator
) -> tuple[Evaluator, Expr, Array]:
    """Samples from around the conditional mean and covariance, their weight and their log density."""
    if any(FAMILIES[site.family].discrete or site.family in ("dirichlet", "wishart") for site in sites):
        raise Inconclusive("the condition is too rare to sample")
    entries = tuple(entry for site in sites for entry in sizes.entries(site.symbol))
    vector = Stack(entries, number(len(entries)))
    with Balls() as balls:
        exact = evaluator.detach(free_in(sites, weight), balls)
        mass = reciprocal(balls, plan_for(sites, weight, sizes).run(exact))
        mean, square = (
            as_balls(balls, product(balls, mass, plan_for(sites, multiply(weight, each), sizes).run(exact)))[0]
            for each in (vector, t.Mul((vector, t.Transpose(vector))))
        )
        centre, covariance = balls.floats(mean), balls.floats(square - mean @ mean.T)
    noise = rng.standard_normal((_SAMPLES, len(entries), 1)) / np.sqrt(
        rng.gamma(_DEGREES / 2, 2 / _DEGREES, (_SAMPLES, 1, 1))
    )
    points = centre + evaluator.arithmetic.cholesky(covariance) @ noise
    blocks = np.split(points, np.cumsum([sizes.count(site.symbol) for site in sites])[:-1], axis=1)
    samples = evaluator.bind({site.symbol: block for site, block in zip(sites, blocks, strict=True)})
    log_proposal = -(_DEGREES + len(entries)) / 2 * np.log1p((noise**2).sum(axis=(1, 2)) / _DEGREES)
    return samples, multiply(weight, *(site.density for site in sites)), log_proposal
