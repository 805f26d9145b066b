"""Models as textbooks write them, on data in awkward units and containers."""

import numpy as np
import pytest
from scipy import optimize, sparse, stats

from proofs.fitting import FitError, fit

EACH = r", \quad i = 1, \dots, n"
LINEAR = [r"w \in \mathbb{R}^d", r"x_i \in \mathbb{R}^d" + EACH]
NOISE = r"\epsilon_i \sim \mathcal{N}(0, \sigma^2)" + EACH
rng = np.random.default_rng(3)
X = np.column_stack([np.ones(80), rng.normal(size=(80, 2))])
ERRORS = rng.normal(size=80)
Y = X @ [0.5, 1, -0.7] + ERRORS
YEARS = np.linspace(1950, 2020, 80)


@pytest.mark.parametrize("given", [
    [*LINEAR, NOISE, r"y_i = w^\top x_i + \epsilon_i" + EACH],
    [*LINEAR, r"\sigma > 0", r"e_j \sim \mathcal{N}(0, 1), \quad j = 1, \dots, n", r"y_i := w^\top x_i - \sigma e_i" + EACH],
    [r"x \in \mathbb{R}^{n \times d}", LINEAR[0], r"\epsilon \sim \mathcal{N}(0, \sigma^2 I_n)", r"y = x w + \epsilon"],
])  # fmt: skip
def test_noise_may_be_written_out(given):
    fitted = fit(given, {"x": X, "y": Y})
    w = np.linalg.lstsq(X, Y)[0]
    assert fitted.parameters["w"] == pytest.approx(w)
    assert fitted.log_likelihood == pytest.approx(stats.norm.logpdf(Y, X @ w, np.std(Y - X @ w)).sum())


def test_noise_that_is_observed_stays():
    fitted = fit([NOISE, r"y_i := 1 + \epsilon_i" + EACH], {"epsilon": ERRORS})
    assert fitted.parameters["sigma"] == pytest.approx(np.sqrt(np.mean(ERRORS**2)))


def test_noise_may_stand_inside_a_limit(model):
    data = {"x": X, "y": np.maximum(Y, 0)}
    fitted = fit([*LINEAR, NOISE, r"y_i := \max(w^\top x_i + \epsilon_i, c)" + EACH], data, {"c": 0})
    assert fitted.log_likelihood == pytest.approx(fit(model("left-censored"), data, {"c": 0}).log_likelihood)


@pytest.mark.parametrize("limit", [0.1, 0.7])  # single precision rounds one up and one down
def test_single_precision_is_still_at_the_limit(model, limit):
    double, single = (
        fit(model("left-censored"), {"x": X, "y": np.maximum(Y, limit).astype(kind)}, {"c": limit}) for kind in "df"
    )
    assert single.log_likelihood == pytest.approx(double.log_likelihood, abs=1e-4)


def test_a_limit_that_no_row_meets_is_noted(model):
    assert fit(model("left-censored"), {"x": X, "y": Y}, {"c": -50}).notes == [
        "no value of y is censored: check the limit"
    ]


def test_rows_in_another_order_are_refused(model):
    pandas = pytest.importorskip("pandas")
    x, y = pandas.DataFrame(X), pandas.Series(Y)
    assert fit(model("linear-regression"), {"x": x, "y": y}).parameters["w"] == pytest.approx(np.linalg.lstsq(X, Y)[0])
    with pytest.raises(FitError, match="x and y have different indexes"):
        fit(model("linear-regression"), {"x": x, "y": y.sort_values()})


def test_a_direct_search_is_free_of_units():
    given = [*LINEAR, r"y_i \sim \mathrm{Laplace}(w^\top x_i, b)" + EACH]
    fitted = fit(given, {"x": X * [1, 1e5, 1e-4], "y": 1e4 * Y}, restarts=1)
    least = -optimize.linprog(-Y, A_eq=X.T, b_eq=np.zeros(3), bounds=(-1, 1)).fun
    assert fitted.parameters["b"] == pytest.approx(1e4 * least / len(Y), rel=1e-3)


@pytest.mark.parametrize(("mean", "curve"), [
    (r"A / (1 + \exp(-r (x_i - m)))", 500 / (1 + np.exp(-0.2 * (YEARS - 1990)))),
    (r"a + b \max(x_i - m, 0)", 1 + 2 * np.maximum(YEARS - 1990, 0)),
])  # fmt: skip
def test_a_curve_is_found_far_from_the_origin(mean, curve):
    fitted = fit([rf"y_i \sim \mathcal{{N}}({mean}, \sigma^2)" + EACH], {"x": YEARS, "y": curve + ERRORS})
    assert fitted.parameters["m"] == pytest.approx(1990, abs=1)
    assert fitted.log_likelihood >= stats.norm.logpdf(ERRORS).sum()


@pytest.mark.parametrize("labels", [(1, 2), (2, 3)])
def test_an_empty_category_is_a_bound_wherever_it_stands(labels):
    given = [r"\pi \in \Delta_K", r"y_i \sim \mathrm{Categorical}(\pi)" + EACH]
    fitted = fit(given, {"y": np.repeat(labels, (20, 60))}, {"K": 3})
    assert fitted.free == 2
    assert fitted.standard_errors["pi"][np.array(labels) - 1] == pytest.approx(np.sqrt(0.25 * 0.75 / 80))


def test_a_design_may_be_sparse(model):
    fitted = fit(model("linear-regression"), {"x": sparse.csr_array(X), "y": Y})
    assert fitted.parameters["w"] == pytest.approx(np.linalg.lstsq(X, Y)[0])
