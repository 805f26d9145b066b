import numpy as np
import pytest
from hypothesis import given, settings
from scipy import special, stats

from proofs import assert_identity, assert_implements, values

TRUNCATED = (r"m(\mu, \sigma, c) := \mathbb{E}[z \mid z \ge c]", [r"\sigma > 0", r"z \sim \mathcal{N}(\mu, \sigma^2)"])
REGRESSION = [r"X \in \mathbb{R}^{n \times d}", r"y \in \mathbb{R}^n", r"w \in \mathbb{R}^d"]
GRADIENT = (r"g(X, y, w) := \nabla_w \|y - X w\|^2", REGRESSION)
SPD = [r"x \in \mathbb{R}^d", r"\Sigma \in \mathbb{R}^{d \times d}", r"\Sigma \succ 0"]


@pytest.fixture(autouse=True)
def seeded():
    previous = settings.get_current_profile_name()
    settings.register_profile("seeded", derandomize=True, database=None, max_examples=60)
    settings.load_profile("seeded")
    yield
    settings.load_profile(previous)


def test_an_identity_passes_and_a_slip_or_an_unknown_fails():
    matrices = [r"A, B \in \mathbb{R}^{n \times n}"]
    assert_identity(r"(A B)^\top = B^\top A^\top", matrices)
    with pytest.raises(AssertionError, match=r"(?s)wrong.*n = 2"):
        assert_identity(r"(A B)^\top = A^\top B^\top", matrices)
    with pytest.raises(AssertionError, match="unknown"):
        assert_identity(r"\foo = 1")


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(values([*SPD, r"\pi \in \Delta_K", "K > d", r"k \in \{1, \dots, K\}"]))
def test_drawn_values_satisfy_the_hypotheses(drawn):
    assert np.linalg.eigvalsh(drawn["Sigma"]).min() > 0 and np.allclose(drawn["Sigma"], drawn["Sigma"].T)
    assert drawn["pi"].sum() == pytest.approx(1) and drawn["pi"][drawn["k"] - 1] > 0
    assert len(drawn["pi"]) == drawn["K"] > len(drawn["x"])


def test_the_naive_truncated_mean_loses_precision_and_a_careful_one_passes():
    def naive(mu, sigma, c):
        return mu + sigma * stats.norm.pdf((c - mu) / sigma) / (1 - stats.norm.cdf((c - mu) / sigma))

    with pytest.raises(AssertionError, match="loses precision"):
        assert_implements(naive, *TRUNCATED)
    assert_implements(
        lambda mu, sigma, c: mu + sigma * np.sqrt(2 / np.pi) / special.erfcx((c - mu) / sigma / np.sqrt(2)), *TRUNCATED
    )


@pytest.mark.parametrize(
    "function", [lambda X, y, w: 2 * X @ (X @ w - y), lambda X, y, w: X.T @ (X @ w - y)], ids=["transpose", "factor"]
)
def test_a_wrong_gradient_is_a_wrong_formula(function):
    with pytest.raises(AssertionError, match=r"(?s)wrong formula.*the formula gives"):
        assert_implements(function, *GRADIENT)


def test_a_slip_in_one_branch_is_a_wrong_formula():
    with pytest.raises(AssertionError, match="wrong formula"):
        assert_implements(lambda x: abs(x) if x > -20 else -x - 1, r"f(x) := |x|")


def test_a_smooth_part_over_a_rounded_one_loses_precision():
    with pytest.raises(AssertionError, match="loses precision"):
        assert_implements(
            lambda x: stats.norm.pdf(x) / (1 - stats.norm.cdf(x)), r"f(x) := \frac{\phi(x)}{1 - \Phi(x)}", ["x < 8.1"]
        )


def test_overflow_is_found_whatever_is_drawn():
    with pytest.raises(AssertionError, match="loses precision"):
        assert_implements(lambda x: np.log(1 + np.exp(x)), r"f(x) := \log(1 + e^x)")


def test_correct_numpy_and_scipy_code_passes():
    assert_implements(lambda X, y, w: 2 * X.T @ (X @ w - y), *GRADIENT)
    assert_implements(special.logsumexp, r"f(x) := \log \sum_{i=1}^d e^{x_i}", SPD[:1])
    assert_implements(
        lambda x, S: stats.multivariate_normal.logpdf(x, cov=S),
        r"f(x, \Sigma) := \log \mathcal{N}(x \mid 0, \Sigma)",
        SPD,
    )


def test_correct_jax_code_passes_in_single_precision():
    jax = pytest.importorskip("jax")
    assert_implements(jax.nn.softplus, r"f(x) := \log(1 + e^x)")


def test_correct_torch_code_passes():
    torch = pytest.importorskip("torch")
    assert_implements(lambda X, y, w: 2 * torch.mv(X.t(), torch.mv(X, w) - y), *GRADIENT)
    with pytest.raises(AssertionError, match="wrong formula"):
        assert_implements(lambda X, y, w: torch.mv(X.t(), torch.mv(X, w) - y), *GRADIENT)
