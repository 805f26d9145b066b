from itertools import count
from unittest import SkipTest

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from scipy import special, stats

from proofs import DeriveError, assert_identity, assert_implements, values

TRUNCATED = (r"m(\mu, \sigma, c) := \mathbb{E}[z \mid z \ge c]", [r"\sigma > 0", r"z \sim \mathcal{N}(\mu, \sigma^2)"])
REGRESSION = [r"X \in \mathbb{R}^{n \times d}", r"y \in \mathbb{R}^n", r"w \in \mathbb{R}^d"]
GRADIENT = (r"g(X, y, w) := \nabla_w \|y - X w\|^2", REGRESSION)
SPD = [r"x \in \mathbb{R}^d", r"\Sigma \in \mathbb{R}^{d \times d}", r"\Sigma \succ 0"]


@pytest.fixture(autouse=True)
def seeded():
    settings.register_profile("previous", settings())
    settings.register_profile("seeded", derandomize=True, database=None, max_examples=60)
    settings.load_profile("seeded")
    yield
    settings.load_profile("previous")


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


def test_torch_code_with_single_precision_weights_or_results_passes():
    torch = pytest.importorskip("torch")
    assert_implements(lambda x: torch.mv(x[:, None], torch.tensor([2.0])), "f(x) := 2 x", SPD[:1])
    assert_implements(lambda x: torch.tanh(x).bfloat16(), r"f(x) := \tanh x")


@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
def test_half_precision_is_held_to_half_its_digits(kind):
    if kind == "bfloat16":
        pytest.importorskip("ml_dtypes")
    assert_implements(lambda x: np.tanh(x).astype(kind), r"f(x) := \tanh x")
    with pytest.raises(AssertionError, match="wrong formula"):
        assert_implements(lambda x: (np.tanh(x) / 2).astype(kind), r"f(x) := \tanh x")


@pytest.mark.parametrize(("function", "message"), [
    (lambda x: (x, None), "None, which is not made of real numbers"),
    (lambda x: (x, x + 0j), "not made of real numbers"),
    (lambda x: (x, x, x), "gives 3 results, and the formula has 2"),
])  # fmt: skip
def test_a_result_of_the_wrong_kind_is_a_finding(function, message):
    with pytest.raises(AssertionError, match=f"(?s)wrong formula.*{message}"):
        assert_implements(function, "f(x) := (x, x)")


def test_a_failure_that_does_not_repeat_is_reported():
    calls = count()
    with pytest.raises(AssertionError, match="the function gives"):
        assert_implements(lambda x: x + (next(calls) == 30), "f(x) := x")


def test_labels_can_index():
    labels = [r"m \in \mathbb{R}^K", r"z_i \in \{1, \dots, K\}, \quad i = 1, \dots, n"]
    assert_implements(lambda m, z: m[z - 1].sum(), r"f(m, z) := \sum_{i=1}^n m_{z_i}", labels)


@settings(derandomize=True, database=None, deadline=None, max_examples=3)
@given(values(r"\mathbf{x} \in \mathbb{R}^d"))
def test_names_lose_their_fonts(drawn):
    assert drawn["x"].shape == (drawn["d"],)


def test_one_hypothesis_needs_no_list_and_impossible_ones_are_refused():
    assert_implements(np.log, r"f(x) := \log x", "x > 0")
    with pytest.raises(DeriveError, match="satisfy the hypotheses"):
        assert_implements(np.log, r"f(x) := \log x", ["x > 0", "x < 0"])
    with pytest.raises(DeriveError, match="satisfy the hypotheses"):
        values(["x > 0", "x < 0"])


def test_a_profile_that_generates_nothing_does_not_skip_the_test():
    settings.register_profile("replaying", phases=[Phase.explicit])
    settings.load_profile("replaying")
    try:
        with pytest.raises(AssertionError, match="wrong formula"):
            assert_implements(np.sin, r"f(x) := \cos x")
    except SkipTest:
        pytest.fail("skipped")
