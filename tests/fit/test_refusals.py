"""A fit that would be wrong is a message instead."""

import numpy as np
import pytest

from derive.rules.fitting import algorithm, factors, maximisation
from derive.tree import nodes as t
from derive.tree.build import multiply, number
from proofs.fitting import FitError, fit

EACH = r", \quad i = 1, \dots, n"
LINEAR = [r"w \in \mathbb{R}^d", r"x_i \in \mathbb{R}^d" + EACH]
LOGISTIC = [*LINEAR, r"y_i \sim \mathrm{Bernoulli}(\operatorname{sigmoid}(w^\top x_i))" + EACH]
NORMAL = [r"x_i \sim \mathcal{N}(\mu, \sigma^2)" + EACH]
rng = np.random.default_rng(2)
X = np.column_stack([np.ones(60), rng.normal(size=60)])
Y = X @ [0.2, 1.0] + rng.normal(size=60)


def with_value(array, row, value):
    array = np.array(array, float)
    array[row] = value
    return array


@pytest.mark.parametrize(("given", "data", "fixed", "message"), [
    ("gaussian-mixture", {"x": np.repeat([[0.1, 0.3], [5, 7], [2, 9]], 20, axis=0)}, {"K": 3}, r"collapsed: Sigma\[\d\] became singular"),
    ("gaussian-mixture", {"x": X}, {"K": 2}, "column 1 of x is constant"),
    ("gaussian-mixture", {"x": np.column_stack([Y, X[:, 1], 2 * Y + 1])}, {"K": 2}, "columns 1, 3 of x determine each other"),
    ("linear-regression", {"x": X + np.array([0, 1e6]), "y": Y}, {}, "too nearly so.*centre"),
    ("left-censored", {"x": X, "y": np.maximum(Y, np.log(0.5))}, {"c": -0.6932}, "just short of it, such as -0.693147"),
    ("left-censored", {"x": X, "y": np.maximum(Y, np.log(0.5))}, {"c": -0.693}, "beyond the limit.*where it is -0.693147"),
    ([r"e_i \sim \mathcal{N}(0, s^2)" + EACH, r"y_i := a + e_i" + EACH, r"v_i \sim \mathcal{N}(e_i, 1)" + EACH], {"y": Y, "v": Y}, {}, "cannot be observed"),
    ("gaussian-mixture", {"x": Y[:6].reshape(3, 2)}, {"K": 5}, "starts failed"),
    ("gaussian-mixture", {"x": X}, {}, "--set K=2"),
    ("gaussian-mixture", {"x": X}, {"K": 1.5}, "whole number"),
    ("gaussian-mixture", {"x": X}, {"K": 2, "d": 3}, "make d 3"),
    ("gaussian-mixture", {"y": X}, {"K": 2}, "no random variable"),
    ("gaussian-mixture", {"x": X}, {"k": 2}, "no symbol k"),
    ("linear-regression", {"x": np.column_stack([X, 3 - 2 * X[:, 1]]), "y": Y}, {}, "columns 1, 2, 3 of x are linearly dependent"),
    ("linear-regression", {"x": X, "y": X @ [0.1, 0.7]}, {}, "sigma shrank to 0"),
    ("linear-regression", {"x": X, "y": with_value(Y, 6, np.nan)}, {}, "y is missing in row 7"),
    ("linear-regression", {"x": with_value(X, 2, np.inf), "y": Y}, {}, "x is inf in row 3"),
    ("linear-regression", {"x": X[:50], "y": Y}, {}, "make n 50"),
    ("linear-regression", {"y": Y}, {}, "x has a value for each row, but is not in the data"),
    ("left-censored", {"x": X, "y": Y}, {"c": 0}, "beyond the limit"),
    ("left-censored", {"x": X, "y": Y}, {}, "--censored"),
    ("left-censored", {"x": X, "y": 0 * Y}, {"c": 0}, "every value of y is censored"),
    ("probit", {"x": X, "y": X[:, 1] > 0}, {}, "no maximum"),
    ("probit", {"x": X, "y": 2.0 * (Y > 0)}, {}, "must be 0 or 1"),
    (LOGISTIC, {"x": X, "y": X[:, 1] > 0.3}, {}, "no maximum"),
    (LOGISTIC, {"x": np.column_stack([X, np.arange(60) < 5]), "y": with_value(Y > 0, slice(5), 1)}, {}, r"no maximum.*w\[3\]"),
    ("bayesian-classifier", {"x": X, "y": Y > 0}, {}, "--set alpha"),
    ("bayesian-classifier", {"x": X, "y": Y > 0}, {"alpha": -1}, "alpha is -1, but must be above 0"),
    (NORMAL, {"x": np.full(9, 0.1)}, {}, "sigma shrank to 0"),
    (NORMAL, {"x": X}, {}, "declare it as a vector"),
    ([r"a < b", r"x_i \sim \mathcal{N}(a, b^2)" + EACH], {"x": Y + 9}, {}, "breaks the hypothesis"),
    ([*LINEAR, r"w^\top w = 1", r"y_i \sim \mathcal{N}(w^\top x_i, 1)" + EACH], {"x": X, "y": Y}, {}, "cannot keep the constraint"),
    ([r"x_i \sim \mathrm{Poisson}(r)" + EACH], {"x": [1, 2.5]}, {}, "x is 2.5 in row 2 of the data, but must be a whole number"),
    ([r"x_i \sim \mathrm{Binomial}(m, p)" + EACH], {"x": [1, 2]}, {}, "m takes whole values"),
    ([r"x_i \sim \mathrm{Binomial}(m_i, p)" + EACH], {"x": [1, 4], "m": [3, 3]}, {}, "x is 4 in row 2 of the data, but must be at most m"),
    ("multinomial-mixture", {"x": [[1, 2], [3, 4]], "m": [3, 3]}, {"K": 1}, "add up to 7"),
    ([r"z_i \sim \mathcal{N}(\mu, 1)" + EACH, r"y_i := z_i^2" + EACH], {"y": Y**2}, {}, "cannot be observed"),
])  # fmt: skip
def test_message(model, given, data, fixed, message):
    with pytest.raises(FitError, match=message):
        fit(model(given) if isinstance(given, str) else given, data, fixed, restarts=2)


def test_a_prior_prevents_the_collapse(model):
    x = np.repeat([[0.1, 0.3], [5, 7], [2, 9]], 20, axis=0)
    fitted = fit(model("regularised-mixture"), {"x": x}, {"K": 3, "a": 2, "nu": 4, "S": 1}, restarts=2)
    assert fitted.converged
    assert fitted.parameters["Lambda"][0] == pytest.approx(21 * np.eye(2), abs=1e-6)


def test_unknowns_that_the_data_do_not_determine_are_named():
    fitted = fit([r"x_i \sim \mathcal{N}(a + b, 1)" + EACH], {"x": Y})
    assert sum(fitted.parameters.values()) == pytest.approx(Y.mean())
    assert (fitted.free, fitted.standard_errors) == (1, {})
    assert "do not determine a, b" in fitted.notes[0]


def scaled(expr):
    return multiply(t.Div(number(11), number(10)), expr)


def spoil_updates(monkeypatch):
    derive_updates = maximisation.derive_updates

    def spoilt(*arguments, **named):
        found = derive_updates(*arguments, **named)
        return found._replace(quantities=tuple(each._replace(expr=scaled(each.expr)) for each in found.quantities))

    monkeypatch.setattr(algorithm, "derive_updates", spoilt)


def spoil_expectations(monkeypatch):
    given = factors._given
    monkeypatch.setattr(factors, "_given", lambda *arguments: scaled(given(*arguments)))


def spoil_likelihood(monkeypatch):
    log_density = factors.log_density
    monkeypatch.setattr(factors, "log_density", lambda *arguments: scaled(log_density(*arguments)))


def spoil_hessian(monkeypatch):
    hessian = algorithm.RowDerivatives.hessian
    monkeypatch.setattr(algorithm.RowDerivatives, "hessian", lambda self: list(map(scaled, hessian(self))))


@pytest.mark.parametrize(("spoil", "check", "rate"), [
    (spoil_updates, "M-step", "r_a"), (spoil_expectations, "E-step", "r_b"), (spoil_likelihood, "likelihood", "r_c"), (spoil_hessian, "derivatives", "r_d"),
])  # fmt: skip
def test_the_checks_catch_a_wrong_derivation(monkeypatch, spoil, check, rate):
    """Each has its own name for the rate, so that none finds another's work in the cache."""
    spoil(monkeypatch)
    given = [rf"z_i \sim \mathrm{{Exponential}}({rate})" + EACH, r"y_i := \min(z_i, c)" + EACH]
    with pytest.raises(FitError, match=f"the derived {check} failed its check"):
        fit(given, {"y": np.minimum(np.abs(Y), 1)}, {"c": 1})
