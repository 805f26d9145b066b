"""The table against SciPy, and random means under each entry against the oracle."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from derive.prover import answer
from derive.reader import read, read_expression
from derive.rules.probability.families import FAMILIES, log_density
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.problem import Claim
from numeric.oracle import evaluate, examine

PAIR, SPREAD = r"\begin{pmatrix} 0.25 \\ 0.75 \end{pmatrix}", r"\begin{pmatrix} 2 & 1 \\ 1 & 3 \end{pmatrix}"
DENSITIES = {
    rf"\mathcal{{N}}({PAIR} \mid 2 {PAIR}, {SPREAD})": stats.multivariate_normal([0.5, 1.5], [[2, 1], [1, 3]]).logpdf([0.25, 0.75]),
    r"\mathcal{N}(2 \mid 1, 9)": stats.norm(1, 3).logpdf(2),
    r"\mathrm{Bernoulli}(0 \mid 0.3)": stats.bernoulli(0.3).logpmf(0),
    r"\mathrm{Binomial}(2 \mid 7, 0.3)": stats.binom(7, 0.3).logpmf(2),
    rf"\mathrm{{Categorical}}(2 \mid {PAIR})": np.log(0.75),
    rf"\mathrm{{Multinomial}}(8 {PAIR} \mid 8, {PAIR})": stats.multinomial(8, [0.25, 0.75]).logpmf([2, 6]),
    r"\mathrm{Poisson}(4 \mid 3)": stats.poisson(3).logpmf(4),
    r"\mathrm{Geometric}(4 \mid 0.3)": stats.geom(0.3).logpmf(4),
    r"\mathrm{Uniform}(2 \mid 1, 4)": stats.uniform(1, 3).logpdf(2),
    r"\mathrm{Exponential}(2 \mid 3)": stats.expon(scale=1 / 3).logpdf(2),
    r"\mathrm{Gamma}(2 \mid 3.5, 5)": stats.gamma(3.5, scale=1 / 5).logpdf(2),
    r"\mathrm{InvGamma}(2 \mid 3.5, 5)": stats.invgamma(3.5, scale=5).logpdf(2),
    r"\mathrm{Beta}(0.2 \mid 3.5, 5)": stats.beta(3.5, 5).logpdf(0.2),
    rf"\mathrm{{Dirichlet}}({PAIR} \mid 3 {PAIR})": stats.dirichlet([0.75, 2.25]).logpdf([0.25, 0.75]),
    r"\mathrm{Laplace}(2 \mid 3, 5)": stats.laplace(3, 5).logpdf(2),
    r"\mathrm{LogNormal}(2 \mid 3, 4)": stats.lognorm(2, scale=np.exp(3)).logpdf(2),
    r"\mathrm{ChiSquared}(2 \mid 5)": stats.chi2(5).logpdf(2),
    r"\mathrm{Student}(2 \mid 5)": stats.t(5).logpdf(2),
    r"\mathrm{Weibull}(2 \mid 3, 5)": stats.weibull_min(3, scale=5).logpdf(2),
    rf"\mathrm{{Wishart}}(2 {SPREAD} \mid {SPREAD}, 3.5)": stats.wishart(3.5, [[2, 1], [1, 3]]).logpdf([[4, 2], [2, 6]]),
}  # fmt: skip


def test_every_distribution_has_an_entry_that_is_tested():
    tested = {read_expression(text, [])[0].distribution.name for text in DENSITIES}
    assert set(FAMILIES) == set(DISTRIBUTIONS) == tested


@pytest.mark.parametrize(("text", "expected"), DENSITIES.items())
def test_log_density_agrees_with_scipy(text, expected):
    node, _ = read_expression(text, [])
    assert evaluate(log_density(node.distribution, *node.at), {}).value == pytest.approx(expected, rel=1e-12)


LAWS = [
    r"\mathcal{N}(m, a)", r"\mathrm{Bernoulli}(p)", r"\mathrm{Binomial}(n, p)", r"\mathrm{Poisson}(a)",
    r"\mathrm{Geometric}(p)", r"\mathrm{Uniform}(m, m + a)", r"\mathrm{Exponential}(a)", r"\mathrm{Gamma}(3, b)",
    r"\mathrm{InvGamma}(a + 4, b)", r"\mathrm{Beta}(a, b)", r"\mathrm{Laplace}(m, a)", r"\mathrm{LogNormal}(m, p)",
    r"\chi^2_n", r"t_{a + 4}", r"\mathrm{Weibull}(2, b)",
]  # fmt: skip
FACTORS = [
    "x", "(x - c)^2", "|x - 1|", r"\max(c - x, 0)", r"\min(x, b)", r"\mathbb{1}[x \ge c]", r"\mathbb{1}[x^2 < b]",
    r"\mathbb{1}[c x > 1]", r"\mathbb{1}[x \ne n]", r"\operatorname{sign}(x - 2)",
]  # fmt: skip


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(LAWS), st.lists(st.sampled_from(FACTORS), min_size=1, max_size=2))
def test_a_random_mean_keeps_its_value(law, factors):
    known = ["a, b > 0", r"m, c \in \mathbb{R}", "0 < p < 1", r"n \in \mathbb{N}", rf"x \sim {law}"]
    problem = read(r"\mathbb{E}[" + r" \cdot ".join(factors) + "] = ?", known)
    found = answer(problem.question, problem.hypotheses)
    assume(found is not None)
    finding = examine(Claim("=", problem.question.subject, found.expr), problem.hypotheses, effort="quick", seconds=2)
    assume(finding.status != "unknown")
    assert finding.status == "holds"
