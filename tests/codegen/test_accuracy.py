"""Generated code against mpmath, which shares nothing with the generator or the oracle."""

import mpmath
import numpy as np
import pytest

from derive.reader import read_function
from derive.tree.build import apply, number
from numeric.codegen import Output
from proofs import generate
from proofs.generation import write

pytestmark = pytest.mark.filterwarnings("error")
mp = mpmath.mp.clone()
mp.dps = 80

NORMAL = [r"\mu, c \in \mathbb{R}", r"\sigma > 0", r"z \sim \mathcal{N}(\mu, \sigma^2)"]
STANDARDISED = np.concatenate([np.linspace(-40, 8, 97), [2 - 1e-9, 2 + 1e-9], np.geomspace(8, 1e6, 40)])
MOMENTS = r"f(\mu, \sigma, c) := (\mathbb{E}[z \mid z \ge c], \operatorname{Var}[z \mid z \ge c])"


def assert_accurate(found, true):
    true = np.array(true, dtype=float)
    normal = np.abs(true) >= np.finfo(float).tiny
    assert np.isfinite(np.asarray(found)).all()
    np.testing.assert_allclose(np.asarray(found)[normal], true[normal], rtol=1e-12, atol=0)


def true_moments(mu, sigma, c):
    mu, sigma, c = map(mp.mpf, (mu, sigma, c))
    a = (c - mu) / sigma
    ratio = mp.npdf(a) / mp.ncdf(-a)
    return mu + sigma * ratio, sigma**2 * (1 + a * ratio - ratio**2)


def assert_moments_accurate(function):
    for mu, sigma, c in (0.0, 1.0, STANDARDISED), (-STANDARDISED / 8, 0.125, 0.0), (1e3, 3.0, 1e3 + 3 * STANDARDISED):
        true = np.array([true_moments(*point) for point in np.broadcast(mu, sigma, c)], dtype=float)
        for found, column in zip(function(mu, sigma, c), true.T, strict=True):
            assert_accurate(found, column)


def log_normal_cdf(x):
    return mp.log1p(-mp.ncdf(-x)) if x > 0 else mp.log(mp.ncdf(x))


def test_truncated_moments(target):
    assert_moments_accurate(generate(MOMENTS, NORMAL, target))


@pytest.mark.parametrize(
    "moments",
    [
        r"(\mu + \sigma R(a), \sigma^2 (1 - R(a) (R(a) - a)))",
        r"(m, \mu^2 + \sigma^2 + \sigma (c + \mu) \frac{\phi(-a)}{\Phi(-a)} - m^2)",
        r"(\mu + \frac{\sigma \sqrt{2 / \pi} e^{-a^2 / 2}}{1 - \operatorname{erf}(a / \sqrt{2})}, \sigma^2 - (m - \mu) (m - c))",
    ],
)
def test_stability_does_not_depend_on_the_spelling(moments):
    given = [
        r"\sigma > 0",
        r"a := \frac{c}{\sigma} - \frac{\mu}{\sigma}",
        r"R(x) := \frac{\phi(x)}{1 - \Phi(x)}",
        r"m := \mu + \sigma R(a)",
    ]
    assert_moments_accurate(generate(rf"f(\mu, \sigma, c) := {moments}", given))


def test_log_normal_cdf_and_softplus(target):
    x = np.concatenate(
        [-STANDARDISED, [0.0, -1e12, -1e150], np.geomspace(1e-20, 800, 30), -np.geomspace(1e-20, 800, 30)]
    )
    log_cdf, softplus = generate(r"f(x) := (\log \Phi(x), \log(1 + e^x))", target=target)(x)
    assert_accurate(log_cdf, [log_normal_cdf(mp.mpf(each)) for each in x])
    assert_accurate(softplus, [mp.log1p(mp.exp(each)) for each in x])


def test_log_of_the_probit_integral():
    function = generate(r"f(\mu, \sigma) := \log \int \Phi(a) \mathcal{N}(a \mid \mu, \sigma^2) \, da", [r"\sigma > 0"])
    for sigma in 1e-3, 2.0, 1e4:
        assert_accurate(
            function(-STANDARDISED, sigma),
            [log_normal_cdf(-mu / mp.sqrt(1 + mp.mpf(sigma) ** 2)) for mu in STANDARDISED],
        )


def test_log_sum_exp(target):
    function = generate(r"f(x) := \log \sum_{i=1}^n e^{x_i}", [r"x \in \mathbb{R}^n"], target)
    for x in [1e4, 1e4, -3], [-1e4, -2e4, -1e4 - 1], [0, -40, -50], [0.5, -np.inf, 0.25], [1e308, 0, 1e308]:
        assert_accurate(
            [function(np.array(x, dtype=float))], [max(x) + mp.log(sum(mp.exp(mp.mpf(each) - max(x)) for each in x))]
        )


@pytest.mark.parametrize("scale", [1e-9, 1, 60, 1e5])
def test_logistic_log_likelihood_and_its_gradient(scale):
    given = [
        r"a \in \mathbb{R}^n",
        r"y \in \{0, 1\}^n",
        r"\sigma(t) := \frac{1}{1 + e^{-t}}",
        r"L(w) := \sum_{i=1}^n y_i \log \sigma(w a_i) + (1 - y_i) \log(1 - \sigma(w a_i))",
    ]
    function, a = generate("f(w, a, y) := (L(w), L'(w))", given), np.array([1.5, -2, 3, -1])
    for y in a > 0, np.array([1, 1, 0, 0]):
        margins = [mp.mpf(each) for each in (2 * y - 1) * a]
        value = -sum(mp.log1p(mp.exp(-scale * each)) for each in margins)
        assert_accurate(function(scale, a, y), [value, sum(each / (1 + mp.exp(scale * each)) for each in margins)])


def test_poisson_log_likelihood():
    function = generate(
        r"f(y, \lambda) := \sum_{i=1}^n \log \frac{\lambda^{y_i} e^{-\lambda}}{y_i!}",
        [r"y \in \mathbb{N}_0^n", r"\lambda > 0"],
    )
    for y, rate in (
        ([0, 0], 1e-300),
        ([0, 3, 200], 2.5),
        ([10**6, 10**6 + 40], 1e6),
        ([10**12], 1e12),
        ([1, 10**9], 0.1),
    ):
        assert_accurate([function(y, rate)], [sum(k * mp.log(rate) - rate - mp.loggamma(k + 1) for k in y)])


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_gaussian_log_density_in_500_dimensions(scale):
    """The determinant is far outside the range of floats. Σ = s (I + u uᵀ) has a closed form to compare with."""
    formula = r"f(x, \mu, \Sigma) := \log \frac{\exp(-\frac{1}{2} (x - \mu)^\top \Sigma^{-1} (x - \mu))}{\sqrt{(2\pi)^d \det \Sigma}}"
    function = generate(formula, [r"x, \mu \in \mathbb{R}^d", r"\Sigma \succ 0"])
    x, u = np.random.default_rng(0).normal(size=(2, 500))
    u /= 16
    quadratic = (mp.fdot(x, x) - mp.fdot(x, u) ** 2 / (1 + mp.fdot(u, u))) / scale
    true = -(500 * mp.log(2 * mp.pi * scale) + mp.log(1 + mp.fdot(u, u)) + quadratic) / 2
    assert_accurate([function(x, np.zeros(500), scale * (np.eye(500) + np.outer(u, u)))], [true])


@pytest.mark.parametrize(
    "evidence",
    [
        r"\log p(t)",
        r"\frac{M}{2} \ln \alpha + \frac{N}{2} \ln \frac{\beta}{2\pi} - \frac{\beta}{2} t^\top t + \frac{\beta^2}{2} t^\top \Phi A^{-1} \Phi^\top t - \frac{1}{2} \ln \det A",
    ],
)
def test_log_evidence_where_the_fit_is_nearly_exact(evidence):
    given = [
        r"\Phi \in \mathbb{R}^{N \times M}",
        r"\alpha > 0",
        r"\beta > 0",
        r"w \sim \mathcal{N}(\mathbf{0}, \alpha^{-1} I_M)",
        r"t \mid w \sim \mathcal{N}(\Phi w, \beta^{-1} I_N)",
        r"A := \alpha I + \beta \Phi^\top \Phi",
    ]
    function, rng = generate(rf"f(t, \Phi, \alpha, \beta) := {evidence}", given), np.random.default_rng(0)
    for rows, columns in (12, 3), (3, 12):
        design = rng.normal(size=(rows, columns))
        t = design @ rng.normal(size=columns) + 1e-5 * rng.normal(size=rows)
        covariance = mp.eye(rows) / 1e7 + mp.matrix(design) * mp.matrix(design).T / 2
        true = -(mp.log(mp.det(2 * mp.pi * covariance)) + mp.fdot(t, mp.lu_solve(covariance, mp.matrix(t)))) / 2
        assert_accurate([function(t, design, 2.0, 1e7)], [true])


# Each has a point at which the formula, typed in as it stands, loses most or all of its digits.
FURTHER = {
    "expected improvement": (r"f(\mu, \sigma, b) := (\mu - b) \Phi(\frac{\mu - b}{\sigma}) + \sigma \phi(\frac{\mu - b}{\sigma})", [r"\sigma > 0"], (0, 1, 30), lambda m, s, b: (m - b) * mp.ncdf(m - b) + mp.npdf(m - b)),
    "its logarithm": (r"f(z) := \log(z \Phi(z) + \phi(z))", [], (-1e5,), lambda z: mp.log(z * mp.ncdf(z) + mp.npdf(z))),
    "zero-truncated Poisson mean": (r"f(\lambda) := \frac{\lambda}{1 - e^{-\lambda}}", [r"\lambda > 0"], (1e-11,), lambda x: x / (1 - mp.exp(-x))),
    "its variance": (r"f(\lambda) := \frac{\lambda + \lambda^2}{1 - e^{-\lambda}} - \frac{\lambda^2}{(1 - e^{-\lambda})^2}", [r"\lambda > 0"], (1e-9,), lambda x: (x + x**2) / (1 - mp.exp(-x)) - (x / (1 - mp.exp(-x))) ** 2),
    "Box-Cox": (r"f(x, \lambda) := \frac{x^\lambda - 1}{\lambda}", ["x > 0"], (3, 1e-13), lambda x, k: (x**k - 1) / k),
    "complementary log-log": (r"f(\eta) := \log(1 - \exp(-e^\eta))", [], (-900,), lambda x: mp.log(-mp.expm1(-mp.exp(x)))),
    "at least one success": (r"f(p, n) := 1 - (1 - p)^n", ["0 < p < 1", r"n \in \mathbb{N}"], (1e-17, 50), lambda p, n: 1 - (1 - p) ** n),
    "Polya-gamma mean": (r"f(c) := \frac{1}{2c} \tanh \frac{c}{2}", [], (1e-200,), lambda c: mp.tanh(c / 2) / (2 * c)),
    "von Mises-Fisher normaliser": (r"f(\kappa) := \log \frac{\kappa}{4\pi \sinh \kappa}", [r"\kappa > 0"], (5000,), lambda k: mp.log(k / (4 * mp.pi * mp.sinh(k)))),
    "binary entropy": (r"f(p) := -p \log p - (1 - p) \log(1 - p)", [r"0 \le p \le 1"], (1e-20,), lambda p: -p * mp.log(p) - (1 - p) * mp.log(1 - p)),
    "pseudo-Huber": (r"f(x, \delta) := \delta^2 (\sqrt{1 + (x / \delta)^2} - 1)", [r"\delta > 0"], (1e-9, 2), lambda x, d: d**2 * (mp.sqrt(1 + (x / d) ** 2) - 1)),
    "extreme-value distribution": (r"f(x, \xi) := \exp(-(1 + \xi x)^{-1/\xi})", [r"\xi > 0", "x > 0"], (2, 1e-14), lambda x, k: mp.exp(-((1 + k * x) ** (-1 / k)))),
    "negative binomial": (r"f(k, r, \mu) := \log \frac{\Gamma(k + r)}{k! \, \Gamma(r)} + r \log \frac{r}{r + \mu} + k \log \frac{\mu}{r + \mu}", [r"k \in \mathbb{N}_0", "r > 0", r"\mu > 0"], (3, 1e11, 2.5), lambda k, r, m: mp.loggamma(k + r) - mp.loggamma(k + 1) - mp.loggamma(r) + r * mp.log(r / (r + m)) + k * mp.log(m / (r + m))),
    "gamma entropy": (r"f(a) := a + \log \Gamma(a) + (1 - a) \psi(a)", ["a > 0"], (1e10,), lambda a: a + mp.loggamma(a) + (1 - a) * mp.digamma(a)),
    "skew normal": (r"f(x, \alpha) := \log(2 \phi(x) \Phi(\alpha x))", [], (-50, 20), lambda x, a: mp.log(2 * mp.npdf(x) * mp.ncdf(a * x))),
    "exponentially modified normal": (r"f(x, \lambda, \sigma) := \frac{\lambda}{2} e^{\frac{\lambda}{2} (\lambda \sigma^2 - 2x)} \operatorname{erfc}(\frac{\lambda \sigma^2 - x}{\sqrt{2} \sigma})", [r"\lambda > 0", r"\sigma > 0"], (1, 1e4, 1), lambda x, k, s: k / 2 * mp.exp(k / 2 * (k - 2 * x)) * mp.erfc((k - x) / mp.sqrt(2))),
    "tanh's log Jacobian": (r"f(u) := \log(1 - \tanh^2 u)", [], (2000,), lambda u: -2 * mp.log(mp.cosh(u))),
    "Ornstein-Uhlenbeck variance": (r"f(\theta, t, \sigma) := \frac{\sigma^2}{2\theta} (1 - e^{-2\theta t})", [r"\theta > 0", "t > 0", r"\sigma > 0"], (1e-14, 1, 1), lambda k, t, s: (1 - mp.exp(-2 * k)) / (2 * k)),
    "ordinal logistic": (r"f(a, b, x) := \log(\operatorname{sigmoid}(b - x) - \operatorname{sigmoid}(a - x))", ["a < b"], (1, 2, -60), lambda a, b, x: mp.log(mp.sigmoid(b - x) - mp.sigmoid(a - x))),
    "Weibull variance": (r"f(k) := \Gamma(1 + 2/k) - \Gamma(1 + 1/k)^2", ["k > 0"], (1e7,), lambda k: mp.gamma(1 + 2 / k) - mp.gamma(1 + 1 / k) ** 2),
    "continuous Bernoulli normaliser": (r"f(\eta) := \log \frac{e^\eta - 1}{\eta}", [], (-1e-9,), lambda x: mp.log(mp.expm1(x) / x)),
    "Kumaraswamy distribution": (r"f(x, a, b) := 1 - (1 - x^a)^b", ["0 < x < 1", "a > 0", "b > 0"], (1e-6, 3, 0.3), lambda x, a, b: 1 - (1 - x**a) ** b),
    "Cauchy tail": (r"f(x, m, s) := \frac{1}{2} - \frac{1}{\pi} \arctan \frac{x - m}{s}", ["s > 0"], (3e9, 1, 0.5), lambda x, m, s: mp.atan(s / (x - m)) / mp.pi),
    "effective sample size": (r"f(w) := \frac{(\sum_{i=1}^n e^{w_i})^2}{\sum_{i=1}^n e^{2 w_i}}", [r"w \in \mathbb{R}^n"], ([-900, -901],), None),
}  # fmt: skip


@pytest.mark.parametrize("name", FURTHER)
def test_further_formulas(name):
    formula, given, point, truth = FURTHER[name]
    generated = write(formula, given, "numpy")
    assert not generated.inaccuracy
    true = truth(*map(mp.mpf, point)) if truth else (1 + mp.exp(-1)) ** 2 / (1 + mp.exp(-2))
    assert_accurate([generated.function(*point)], [true])


def test_polygamma_left_of_zero(unverified, target):
    x = np.array([-1e11 - 0.25, -30.3, -1.4, -1e-9, 0.5, 1e9])
    read = read_function("f(x) := x", [])
    outputs = [Output("value", apply("polygamma", number(order), read.body)) for order in (1, 2)]
    for order, found in enumerate(unverified(read, outputs, target)(x), 1):
        far = -mp.pi * mp.diff(lambda u: mp.cot(mp.pi * u), -0.25, order) + (-1) ** order * mp.psi(order, 1 - x[0])
        assert_accurate(found, [far, *(mp.psi(order, each) for each in x[1:])])


def test_zero_times_log_zero_is_zero(target):
    entropy = generate(r"f(p) := -\sum_{k=1}^K p_k \log p_k", [r"p \in \mathbb{R}^K", r"p \ge 0"], target)
    assert float(entropy(np.array([0.5, 0, 0.5]))) == pytest.approx(np.log(2))


def test_a_variance_from_raw_sums_is_centred():
    function = generate(
        r"f(x) := \frac{1}{n} \sum_{i=1}^n x_i^2 - \left(\frac{1}{n} \sum_{i=1}^n x_i\right)^2", [r"x \in \mathbb{R}^n"]
    )
    assert function(1e9 + np.array([-1.0, 0, 1])) == pytest.approx(2 / 3, rel=1e-14)


def gradient_in(target, function):
    if target == "jax":
        jax = pytest.importorskip("jax")
        return jax.jit(jax.grad(lambda x: function(x).sum()))
    torch = pytest.importorskip("torch")
    return lambda x: torch.func.grad(lambda x: function(x).sum())(torch.tensor(x))


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_gradients_are_finite_and_right_in_the_tails(library):
    pytest.importorskip(library)
    moments = generate(MOMENTS, NORMAL, library)
    given = [r"\sigma(t) := \frac{1}{1 + e^{-t}}", r"y \in \{0, 1\}"]
    others = generate(
        r"f(x, y) := (\log \Phi(x), \log(1 + e^x), \sigma(x), y \log \sigma(x) + (1 - y) \log(1 - \sigma(x)))",
        given,
        library,
    )

    def variance_slope(c):
        ratio = mp.npdf(c) / mp.ncdf(-c)
        return ratio * ((ratio - c) * (c - 2 * ratio) + 1)

    x = np.array([-1e6, -800, -35, -5, -1e-9, 0, 1, 2, 2.5, 9, 35, 800, 1e6])
    for function, slope in [
        (lambda c: moments(0.0, 1.0, c)[0], lambda c: (ratio := mp.npdf(c) / mp.ncdf(-c)) * (ratio - c)),
        (lambda c: moments(0.0, 1.0, c)[1], variance_slope),
        (lambda x: others(x, 1.0)[0], lambda x: mp.npdf(x) / mp.ncdf(x)),
        (lambda x: others(x, 1.0)[1], mp.sigmoid),
        (lambda x: others(x, 1.0)[2], lambda x: mp.sigmoid(x) * mp.sigmoid(-x)),
        (lambda x: others(x, 1.0)[3], lambda x: mp.sigmoid(-x)),
    ]:
        true = np.array([slope(mp.mpf(each)) for each in x], dtype=float)
        np.testing.assert_allclose(gradient_in(library, function)(x), true, rtol=1e-10, atol=1e-300)


@pytest.mark.parametrize("library", ["jax", "torch"])
def test_the_gradient_of_log_sum_exp_is_softmax(library):
    pytest.importorskip(library)
    function = generate(r"f(x) := \log \sum_{i=1}^n e^{x_i}", [r"x \in \mathbb{R}^n"], library)
    np.testing.assert_allclose(
        gradient_in(library, function)(np.array([1e4, 1e4, 1e4 - 50])), [0.5, 0.5, np.exp(-50) / 2], rtol=1e-12
    )
