"""Exact rules for integrals, expectations, densities, entropies and laws."""

from derive.rules.probability.densities import density_rule, divergence_rule, entropy_rule, law_rule
from derive.rules.probability.expectations import covariance_rule, expectation_rule
from derive.rules.probability.integrals import integral_rule
from derive.rules.probability.provers import by_densities, by_integrands, by_series
from derive.tree import nodes as t

RULES = {
    t.Integral: integral_rule,
    t.Expectation: expectation_rule,
    t.Covariance: covariance_rule,
    t.Law: law_rule,
    t.Density: density_rule,
    t.Entropy: entropy_rule,
    t.Divergence: divergence_rule,
}
PROVERS = {"distributed": (by_densities,), "=": (by_series, by_integrands)}
