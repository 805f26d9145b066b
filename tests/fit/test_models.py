"""Each model's fit against its log-likelihood written with scipy.stats, which a general optimiser cannot improve."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import optimize, special, stats

from proofs import fit

EACH, PER_K = r", \quad i = 1, \dots, n", r", \quad k = 1, \dots, K"
MIXED = [r"\pi \in \Delta_K", r"z_i \sim \mathrm{Categorical}(\pi)" + EACH]
LINEAR = [r"w \in \mathbb{R}^d", r"x_i \in \mathbb{R}^d" + EACH]
N = 300
rng = np.random.default_rng(0)
Z = rng.integers(2, size=N)
X = np.column_stack([np.ones(N), rng.normal(size=(N, 2))])
ETA = X @ [0.5, 1.0, -0.7]
NOISE = rng.normal(size=N)
CLOUD = rng.normal(size=(N, 3)) * [1, 2, 0.5] + 4 * Z[:, None]
TIMES, LIMITS = 3 * rng.weibull(1.7, N), rng.uniform(1, 6, N)
GROUPS = rng.integers(12, size=N)


@dataclass
class Case:
    given: list[str]
    data: dict
    objective: Callable
    """Takes the data, then the unknowns by name."""
    method: str
    set: dict = field(default_factory=dict)


def mixture(pi, logs):
    return special.logsumexp(np.log(pi / pi.sum()) + logs, axis=1).sum()


def censored(law, y, c):
    return np.where(y < c, law.logpdf(y), law.logsf(y)).sum()


def normal(x, mean, covariance):
    return stats.multivariate_normal(mean, (covariance + covariance.T) / 2).logpdf(x)


def columns(logs):
    return np.column_stack(list(logs))


CASES = {
    "normal": Case(
        [r"x_i \sim \mathcal{N}(\mu, \sigma^2)" + EACH], {"x": 1e6 + NOISE},
        lambda x, mu, sigma: stats.norm(mu, sigma).logpdf(x).sum(), "closed form"),
    "multivariate normal": Case(
        [r"\mu \in \mathbb{R}^d", r"\Sigma \succ 0", r"x_i \sim \mathcal{N}(\mu, \Sigma)" + EACH], {"x": CLOUD},
        lambda x, mu, Sigma: normal(x, mu, Sigma).sum(), "closed form"),
    "least squares": Case(
        [*LINEAR, r"y_i \sim \mathcal{N}(w^\top x_i, \sigma^2)" + EACH], {"x": X, "y": ETA + NOISE},
        lambda x, y, w, sigma: stats.norm(x @ w, sigma).logpdf(y).sum(), "closed form"),
    "least squares by matrix": Case(
        [r"X \in \mathbb{R}^{n \times d}", r"w \in \mathbb{R}^d", r"y \sim \mathcal{N}(X w, \beta^{-1} I)"], {"X": X, "y": ETA + NOISE},
        lambda X, y, w, beta: stats.norm(X @ w, beta**-0.5).logpdf(y).sum(), "closed form"),
    "poisson": Case(
        [r"x_i \sim \mathrm{Poisson}(\lambda)" + EACH], {"x": rng.poisson(3, N)},
        lambda x, **p: stats.poisson(p["lambda"]).logpmf(x).sum(), "closed form"),
    "uniform": Case(
        [r"x_i \sim \mathrm{Uniform}(0, \theta)" + EACH], {"x": 50 * rng.random(N)},
        lambda x, theta: stats.uniform(0, theta).logpdf(x).sum(), ""),
    "two samples": Case(
        [r"x_i \sim \mathcal{N}(a, \sigma^2)" + EACH, r"y_j \sim \mathcal{N}(b, \sigma^2), \quad j = 1, \dots, m"], {"x": NOISE, "y": ETA[:40]},
        lambda x, y, a, b, sigma: stats.norm(a, sigma).logpdf(x).sum() + stats.norm(b, sigma).logpdf(y).sum(), "closed form"),
    "exponential decay": Case(
        [r"x_i \in \mathbb{R}" + EACH, r"y_i \sim \mathcal{N}(a e^{-b x_i} + c, \sigma^2)" + EACH], {"x": LIMITS - 1, "y": 30 * np.exp(0.8 - 0.8 * LIMITS) + 5 + NOISE},
        lambda x, y, a, b, c, sigma: stats.norm(a * np.exp(-b * x) + c, sigma).logpdf(y).sum(), "Newton"),
    "labelled classes": Case(
        [*MIXED, r"\mu_k \in \mathbb{R}^d" + PER_K, r"\Sigma \succ 0", r"x_i \mid z_i \sim \mathcal{N}(\mu_{z_i}, \Sigma)" + EACH], {"x": CLOUD, "z": Z + 1},
        lambda x, z, pi, mu, Sigma: (np.log(pi / pi.sum())[z - 1] + normal(x - mu[z - 1], None, Sigma)).sum(), "closed form"),
    "gamma": Case(
        [r"x_i \sim \mathrm{Gamma}(a, b)" + EACH], {"x": rng.gamma(2.5, 400, N)},
        lambda x, a, b: stats.gamma(a, scale=1 / b).logpdf(x).sum(), "Newton"),
    "dirichlet": Case(
        [r"\alpha \in \mathbb{R}_+^d", r"x_i \sim \mathrm{Dirichlet}(\alpha)" + EACH], {"x": rng.dirichlet([2, 5, 1], N)},
        lambda x, alpha: stats.dirichlet(alpha).logpdf(x.T).sum(), "Newton"),
    "logistic": Case(
        [*LINEAR, r"y_i \sim \mathrm{Bernoulli}(\operatorname{sigmoid}(w^\top x_i))" + EACH], {"x": X, "y": rng.random(N) < special.expit(ETA)},
        lambda x, y, w: special.log_expit((2 * y - 1) * (x @ w)).sum(), "Newton"),
    "least absolute deviations": Case(
        [*LINEAR, r"y_i \sim \mathrm{Laplace}(w^\top x_i, b)" + EACH], {"x": X, "y": ETA + NOISE},
        lambda x, y, w, b: stats.laplace(x @ w, b).logpdf(y).sum(), "direct search"),
    "gaussian mixture": Case(
        [*MIXED, r"\mu_k \in \mathbb{R}^d" + PER_K, r"\Sigma_k \succ 0" + PER_K, r"x_i \mid z_i \sim \mathcal{N}(\mu_{z_i}, \Sigma_{z_i})" + EACH], {"x": CLOUD},
        lambda x, pi, mu, Sigma: mixture(pi, columns(normal(x, *each) for each in zip(mu, Sigma, strict=True))), "EM", {"K": 2}),
    "scalar mixture": Case(
        [*MIXED, r"\mu_k \in \mathbb{R}" + PER_K, r"\sigma_k > 0" + PER_K, r"x_i \mid z_i \sim \mathcal{N}(\mu_{z_i}, \sigma_{z_i}^2)" + EACH], {"x": CLOUD[:, 0]},
        lambda x, pi, mu, sigma: mixture(pi, stats.norm(mu, sigma).logpdf(x[:, None])), "EM", {"K": 2}),
    "poisson mixture": Case(
        [*MIXED, r"\lambda_k > 0" + PER_K, r"x_i \mid z_i \sim \mathrm{Poisson}(\lambda_{z_i})" + EACH], {"x": rng.poisson(2 + 5 * Z)},
        lambda x, pi, **p: mixture(pi, stats.poisson(p["lambda"]).logpmf(x[:, None])), "EM", {"K": 2}),
    "bernoulli mixture": Case(
        [*MIXED, r"0 < p_{kj} < 1, \quad k = 1, \dots, K, \quad j = 1, \dots, d", r"x_{ij} \mid z_i \sim \mathrm{Bernoulli}(p_{z_i j}), \quad i = 1, \dots, n, \quad j = 1, \dots, d"],
        {"x": rng.random((N, 5)) < 0.25 + 0.5 * Z[:, None]},
        lambda x, pi, p: mixture(pi, x @ np.log(p).T + ~x @ np.log1p(-p).T), "EM", {"K": 2}),
    "multinomial mixture": Case(
        [*MIXED, r"\mu_k \in \Delta_V" + PER_K, r"x_i \mid z_i \sim \mathrm{Multinomial}(m_i, \mu_{z_i})" + EACH],
        {"x": rng.multinomial(rng.integers(5, 20, N), np.array([[0.5, 0.3, 0.1, 0.1], [0.1, 0.2, 0.3, 0.4]])[Z])},
        lambda x, pi, mu: mixture(pi, columns(stats.multinomial.logpmf(x, x.sum(axis=1), each / each.sum()) for each in mu)), "EM", {"K": 2}),
    "gamma mixture": Case(
        [*MIXED, r"a_k, b_k > 0" + PER_K, r"x_i \mid z_i \sim \mathrm{Gamma}(a_{z_i}, b_{z_i})" + EACH], {"x": rng.gamma(3 + 20 * Z, 2)},
        lambda x, pi, a, b: mixture(pi, stats.gamma(a, scale=1 / b).logpdf(x[:, None])), "generalised EM", {"K": 2}),
    "regression mixture": Case(
        [*MIXED, r"w_k \in \mathbb{R}^d" + PER_K, r"\sigma_k > 0" + PER_K, LINEAR[1], r"y_i \mid z_i \sim \mathcal{N}(w_{z_i}^\top x_i, \sigma_{z_i}^2)" + EACH],
        {"x": X, "y": (2 * Z - 1) * 2 * ETA + 0.5 * NOISE},
        lambda x, y, pi, w, sigma: mixture(pi, stats.norm(x @ w.T, sigma).logpdf(y[:, None])), "EM", {"K": 2}),
    "zero-inflated poisson": Case(
        [r"0 < p < 1", "r > 0", r"z_i \sim \mathrm{Bernoulli}(p)" + EACH, r"x_i \mid z_i \sim \mathrm{Poisson}(z_i r)" + EACH], {"x": Z * rng.poisson(3, N)},
        lambda x, p, r: np.log((1 - p) * (x == 0) + p * stats.poisson(r).pmf(x)).sum(), "EM"),
    "mixture with priors": Case(
        [r"\pi \sim \mathrm{Dirichlet}(a)", r"a \in \mathbb{R}_+^K", MIXED[1], r"\mu_k \sim \mathcal{N}(0, 10)" + PER_K, r"v_k \sim \mathrm{InvGamma}(3, 2)" + PER_K, r"x_i \mid z_i \sim \mathcal{N}(\mu_{z_i}, v_{z_i})" + EACH],
        {"x": CLOUD[:, 0]},
        lambda x, pi, mu, v: mixture(pi, stats.norm(mu, v**0.5).logpdf(x[:, None])) + stats.dirichlet([5, 5]).logpdf(pi / pi.sum()) + (stats.norm(0, 10**0.5).logpdf(mu) + stats.invgamma(3, scale=2).logpdf(v)).sum(),
        "EM", {"K": 2, "a": 5}),
    "right-censored": Case(
        [*LINEAR, r"z_i \sim \mathcal{N}(w^\top x_i, \sigma^2)" + EACH, r"y_i := \min(z_i, c_i)" + EACH], {"x": X, "y": np.minimum(ETA + NOISE, LIMITS - 3), "c": LIMITS - 3},
        lambda x, y, c, w, sigma: censored(stats.norm(x @ w, sigma), y, c), "EM"),
    "censored on both sides": Case(
        [r"z_i \sim \mathrm{Exponential}(r)" + EACH, r"y_i := \max(1, \min(z_i, 4))" + EACH], {"y": np.clip(TIMES, 1, 4)},
        lambda y, r: censored(stats.expon(scale=1 / r), y[y > 1], 4) + stats.expon(scale=1 / r).logcdf(y[y == 1]).sum(), "EM"),
    "censored exponential": Case(
        [r"z_i \sim \mathrm{Exponential}(r)" + EACH, r"y_i := \min(z_i, c_i)" + EACH], {"y": np.minimum(TIMES, LIMITS), "c": LIMITS},
        lambda y, c, r: censored(stats.expon(scale=1 / r), y, c), "EM"),
    "censored weibull": Case(
        [r"z_i \sim \mathrm{Weibull}(k, s)" + EACH, r"y_i := \min(z_i, c_i)" + EACH], {"y": 1e3 * np.minimum(TIMES, LIMITS), "c": 1e3 * LIMITS},
        lambda y, c, k, s: censored(stats.weibull_min(k, scale=s), y, c), "Newton"),
    "probit": Case(
        [*LINEAR, r"z_i \sim \mathcal{N}(w^\top x_i, 1)" + EACH, r"y_i := \mathbb{1}[z_i > 0]" + EACH], {"x": X, "y": ETA + NOISE > 0},
        lambda x, y, w: special.log_ndtr((2 * y - 1) * (x @ w)).sum(), "EM"),
    "probabilistic PCA": Case(
        [r"W \in \mathbb{R}^{d \times q}", r"\mu \in \mathbb{R}^d", r"z_i \sim \mathcal{N}(0, I_q)" + EACH, r"x_i \mid z_i \sim \mathcal{N}(W z_i + \mu, \sigma^2 I)" + EACH], {"x": CLOUD},
        lambda x, W, mu, sigma: normal(x, mu, W @ W.T + sigma**2 * np.eye(3)).sum(), "EM", {"q": 2}),
    "evidence": Case(
        [r"\alpha, \beta > 0", r"\Phi \in \mathbb{R}^{N \times M}", r"w \sim \mathcal{N}(0, \alpha^{-1} I_M)", r"t \mid w \sim \mathcal{N}(\Phi w, \beta^{-1} I)"], {"Phi": X[:50], "t": (ETA + NOISE)[:50]},
        lambda Phi, t, alpha, beta, w: normal(t, None, Phi @ Phi.T / alpha + np.eye(50) / beta), "EM"),
    "random intercepts": Case(
        [r"g_i \in \{1, \dots, J\}" + EACH, r"u_j \sim \mathcal{N}(0, \tau^2), \quad j = 1, \dots, J", r"y_i \mid u \sim \mathcal{N}(\mu + u_{g_i}, \sigma^2)" + EACH],
        {"g": GROUPS[:60] + 1, "y": (3 + rng.normal(size=12)[GROUPS] + NOISE)[:60]},
        lambda g, y, mu, tau, sigma, u: normal(y - mu, None, tau**2 * (g[:, None] == g) + sigma**2 * np.eye(60)), "EM"),
    "gamma-poisson": Case(
        [r"u_i \sim \mathrm{Gamma}(a, b)" + EACH, r"x_i \mid u_i \sim \mathrm{Poisson}(u_i)" + EACH], {"x": rng.negative_binomial(3, 0.3, N)},
        lambda x, a, b: stats.nbinom(a, b / (1 + b)).logpmf(x).sum(), "Newton"),
}  # fmt: skip


def gain_of_general_optimiser(case, estimates):
    shapes = {name: np.shape(value) for name, value in estimates.items()}
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()])[:-1]
    start = np.concatenate([np.ravel(value) for value in estimates.values()])
    scales = np.minimum(np.abs(start), 1) + 1e-3

    def loss(move):
        pieces = zip(shapes.items(), np.split(start + scales * move, ends), strict=True)
        try:
            value = case.objective(**case.data, **{name: piece.reshape(shape)[()] for (name, shape), piece in pieces})
        except (ValueError, np.linalg.LinAlgError):
            return 1e12
        return -value if np.isfinite(value) else 1e12

    with np.errstate(all="ignore"):
        return loss(0 * start) - optimize.minimize(loss, 0 * start, method="L-BFGS-B", options={"maxiter": 5}).fun


@pytest.mark.parametrize("name", CASES)
def test_reaches_the_maximum(name):
    case = CASES[name]
    fitted = fit(case.given, case.data, case.set)
    assert fitted.converged
    assert fitted.method.startswith(case.method)
    assert not any(finding.startswith("not checked") for finding in fitted.checks.values())
    assert fitted.trace[-1] == pytest.approx(case.objective(**case.data, **fitted.parameters), rel=1e-9)
    assert (np.diff(fitted.trace) >= -1e-9).all()
    assert gain_of_general_optimiser(case, fitted.parameters) < 1e-5
