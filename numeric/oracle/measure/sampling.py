"""Random values of a model: points to compare distributions at, and Monte Carlo where nothing else reaches."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import multiply
from derive.tree.nodes import Expr
from derive.tree.traversal import contains
from numeric.oracle.arithmetic import Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.estimates import Estimate, estimate, joined
from numeric.oracle.measure.families import FAMILIES, Generator
from numeric.oracle.measure.integrands import Integrand
from numeric.oracle.measure.nodes import Sites, Tie, free_in
from numeric.oracle.measure.plans import TooHard

SAMPLES, _MOST_RUNS = 100_000, 8
_STANDARD_ERRORS = 9
"""A normal deviate exceeds 6.1 with probability 10⁻⁹; the rest is for skewness and for the error of the error."""
_FEWEST_EFFECTIVE = 400
"""Of the samples that the variance rests on. With fewer, the tail is too heavy to trust the standard error."""


def sample(evaluator: Evaluator, family: str, parameters: Iterable[Expr], rng: Generator) -> Array:
    """One typical value for each element of a batch in floats."""
    values = [evaluator.spread(evaluator.value(each)) for each in parameters]
    if not (
        FAMILIES[family].valid(evaluator.arithmetic, *values).all() and all(np.isfinite(each).all() for each in values)
    ):
        raise Inconclusive(f"the parameters of a {family.replace('_', ' ')} distribution are not valid")
    try:
        return np.asarray(FAMILIES[family].sample(rng, *values), dtype=float)
    except ValueError as error:
        raise Inconclusive(f"the parameters of a {family.replace('_', ' ')} distribution are too extreme") from error


def trial_points(evaluator: Evaluator, distribution: t.Distribution, rng: Generator) -> Array:
    """Distinct round points of the support: typical ones first; for a scalar, those far out in each tail last."""
    name, family = distribution.name, FAMILIES[distribution.name]
    drawn = sample(evaluator.bind({}, repeat=256), name, distribution.parameters, rng)
    size = drawn.shape[1]
    if name == "dirichlet":
        drawn = (rng.multinomial(4096 - size, drawn[:4, :, 0])[:, :, None] + 1) / 4096
    elif name == "wishart":
        drawn = drawn[:4] + np.eye(size) * drawn.mean(axis=0) / 16
    elif size == 1:
        lower, upper = (evaluator.value(limit).item() for limit in family.limits(*distribution.parameters))
        middle, low, high, highest, lowest = typical = np.sort(drawn.ravel())[[128, 48, 208, 250, 5]]
        if family.discrete:
            drawn = np.clip([*typical, lower, 4 * highest + 20], lower, upper)
        else:
            below = middle - 12 * (middle - lowest) if lower == -np.inf else lower + (lowest - lower) / 4096
            above = middle + 12 * (highest - middle) if upper == np.inf else upper - (upper - highest) / 4096
            drawn = np.array([*typical, below, above])
            room = np.minimum(np.minimum(drawn - lower, upper - drawn), high - low)
            grid = 2.0 ** np.floor(np.log2(room / 256 + 1e-300))
            margin = 1e-9 * (upper - lower) if upper < np.inf else 1e-30  # samples may pile up on an end
            drawn = np.clip(np.rint(drawn / grid) * grid, max(lower + margin, -1e30), min(upper - margin, 1e30))
        drawn = drawn[:, None, None]
    else:
        drawn = drawn[:5]
    return drawn[np.sort(np.unique(drawn, axis=0, return_index=True)[1])]


def ancestral(evaluator: Evaluator, sites: Sites, count: int, rng: Generator) -> tuple[Evaluator, Array]:
    """An evaluator with samples of the sites, and the mass of their measure."""
    evaluator, mass = evaluator.bind({}, repeat=count), np.ones((1, 1, 1))
    for site in sites:
        if site.family == "length":
            mass = mass * (evaluator.value(site.parameters[1]) - evaluator.value(site.parameters[0]))
        evaluator = evaluator.bind({site.symbol: sample(evaluator, site.family, site.parameters, rng)})
    return evaluator, mass


@dataclass(frozen=True)
class Sampled:
    """Monte Carlo, in floats. The error is exceeded with a probability under 10⁻⁹, and is infinite for heavy tails."""

    sites: Sites
    factors: tuple[Expr, ...]
    cost: float = 5 * SAMPLES

    def run(self, evaluator: Evaluator) -> Estimate:
        values = [factor for factor in self.factors if not isinstance(factor, t.Indicator | Tie)]
        if evaluator.batch > _MOST_RUNS or any(contains(factor, t.Indicator, t.Cases) for factor in values):
            # A branch that no sample takes could hold any amount of mass.
            raise TooHard
        evaluator.log.note("Monte Carlo", statistical=True)
        free = free_in(self.sites, multiply(*self.factors))
        return joined([*map(self._one, evaluator.singles(free, evaluator.arithmetic, _MOST_RUNS, "simulations"))])

    def _one(self, evaluator: Evaluator) -> Estimate:
        samples, mass = ancestral(evaluator, self.sites, SAMPLES, evaluator.log.rng)
        found = Integrand(self.factors).run(samples).spread(SAMPLES)
        scale = found.log[(found.value != 0).any(axis=(1, 2))].max(initial=-700)
        terms = found.value * mass * np.exp(np.minimum(found.log - scale, 0))[:, None, None]
        squares = (terms - (mean := terms.mean(axis=0, keepdims=True))) ** 2
        effective = squares.sum(axis=0) ** 2 / (squares**2).sum(axis=0)
        trusted = squares.any() and np.isfinite(mean).all() and not (effective < _FEWEST_EFFECTIVE).any()
        error = _STANDARD_ERRORS * np.sqrt(squares.mean(axis=0).max() / SAMPLES) + 1e-10 * np.abs(mean).max()
        log = np.array([scale])
        return estimate(evaluator.arithmetic, np.nan_to_num(mean), log, np.log(error) + log if trusted else np.inf)
