"""What a fitted model offers, against closed forms written here."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse, special, stats

from proofs import fit

EACH = r", \quad i = 1, \dots, n"
rng = np.random.default_rng(1)
X = np.column_stack([np.ones(200), rng.normal(size=200)])
LATENT = X @ [0.3, 1.2] + rng.normal(size=200)
CLOUD = rng.normal(size=(240, 2)) + np.repeat([[0, 0], [4.5, 1], [0, 6]], 80, axis=0)


def test_one_iteration_is_the_textbook_em_step_even_far_from_the_origin(model):
    x = CLOUD + 1e7
    start = {"pi": [0.4, 0.6], "mu": x[[0, 200]], "Sigma": 2}
    fitted = fit(model("gaussian-mixture"), {"x": x}, {"K": 2}, start=start, iterations=1)
    logs = np.log(start["pi"]) + np.column_stack([stats.multivariate_normal(mean, 2).logpdf(x) for mean in start["mu"]])
    shares = special.softmax(logs, axis=1)
    assert (fitted.iterations, fitted.converged) == (1, False)
    assert fitted.parameters["pi"] == pytest.approx(shares.mean(axis=0))
    for k in range(2):
        assert fitted.parameters["Sigma"][k] == pytest.approx(
            np.cov(CLOUD.T, aweights=shares[:, k], bias=True), rel=1e-6
        )


def test_bic_picks_the_size_and_new_data_are_scored(model):
    fitted = fit(model("gaussian-mixture"), {"x": CLOUD}, {"K": range(1, 5)}, restarts=3)
    assert fitted.fixed == {"K": 3}
    assert [each.free for each in fitted.comparison] == [5, 11, 17, 23]
    assert fitted.bic == pytest.approx(-2 * fitted.log_likelihood + 17 * np.log(240))
    new, (pi, mu, sigma) = CLOUD[::50] + 0.1, fitted.parameters.values()
    joint = pi * np.column_stack([stats.multivariate_normal(*each).pdf(new) for each in zip(mu, sigma, strict=True)])
    assert fitted.responsibilities({"x": new}) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))
    assert fitted.score_rows({"x": new}) == pytest.approx(np.log(joint.sum(axis=1)))
    assert fitted.score() == pytest.approx(fitted.log_likelihood)
    assert fitted.predict()[0] == pytest.approx(CLOUD.mean(axis=0))


def test_acceleration_shortens_a_crawl(model):
    data = {"x": X, "y": np.maximum(LATENT, 2.2)}
    plain, fast = (fit(model("left-censored"), data, {"c": 2.2}, accelerate=each) for each in (False, True))
    assert fast.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-6)
    assert fast.iterations * 10 < plain.iterations


def test_many_rows_start_on_a_sample(model):
    x = np.tile(CLOUD, (100, 1))
    many, few = (fit(model("gaussian-mixture"), {"x": each}, {"K": 3}, restarts=2) for each in (x, CLOUD))
    assert many.converged
    assert many.log_likelihood == pytest.approx(100 * few.log_likelihood, rel=1e-9)


def test_least_squares_has_the_usual_standard_errors_and_predictions(model):
    fitted = fit(model("linear-regression"), {"x": X, "y": LATENT})
    sigma = fitted.parameters["sigma"]
    assert fitted.parameters["w"] == pytest.approx(np.linalg.lstsq(X, LATENT)[0])
    assert fitted.standard_errors["w"] == pytest.approx(sigma * np.diag(np.linalg.inv(X.T @ X)) ** 0.5)
    assert fitted.standard_errors["sigma"] == pytest.approx(sigma / 400**0.5)
    assert fitted.predict({"x": [[1, 2]]}) == pytest.approx([fitted.parameters["w"] @ [1, 2]])


def test_standard_errors_by_differences_do_not_depend_on_units():
    x = CLOUD[:80] * [1e-5, 1e6]
    fitted = fit([r"\mu \in \mathbb{R}^d", r"\Sigma \succ 0", r"x_i \sim \mathcal{N}(\mu, \Sigma)" + EACH], {"x": x})
    assert fitted.standard_errors["mu"] == pytest.approx(x.std(axis=0) / 80**0.5, rel=1e-5)
    assert np.diag(fitted.standard_errors["Sigma"]) == pytest.approx(x.var(axis=0) / 40**0.5, rel=1e-5)


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1, 1e8)])
def test_a_mixture_converges_in_any_units(model, unit, origin):
    usual, moved = (
        fit(model("gaussian-mixture"), {"x": x}, {"K": 3}, restarts=1) for x in (CLOUD, origin + unit * CLOUD)
    )
    assert moved.converged
    assert moved.standard_errors["mu"] == pytest.approx(unit * usual.standard_errors["mu"], rel=1e-2)


def test_an_estimate_on_the_boundary_has_no_standard_error():
    fitted = fit([r"x_i \sim \mathrm{Poisson}(\lambda)" + EACH], {"x": np.zeros(9)})
    assert fitted.converged
    assert fitted.parameters["lambda"] == pytest.approx(0)
    assert np.isnan(fitted.standard_errors["lambda"])


def test_a_flag_gives_the_same_fit_as_the_limits(model):
    y = np.minimum(LATENT, 1)
    by_limit = fit(model("right-censored"), {"x": X, "y": y}, {"c": 1})
    by_flag = fit(model("right-censored"), {"x": X, "y": y, "seen": y < 1}, censored="seen = 0")
    assert by_flag.parameters["w"] == pytest.approx(by_limit.parameters["w"])
    assert by_limit.score({"x": X[:50], "y": y[:50]}) + by_limit.score({"x": X[50:], "y": y[50:]}) == pytest.approx(
        by_flag.log_likelihood
    )


def test_probit_predicts_probabilities(model):
    fitted = fit(model("probit"), {"x": X, "y": LATENT > 0})
    assert fitted.predict({"x": X[:3]}) == pytest.approx(special.ndtr(X[:3] @ fitted.parameters["w"]))


def test_a_conjugate_posterior_is_exact():
    fitted = fit(
        [r"p \sim \mathrm{Beta}(2, 3)", r"x_i \mid p \sim \mathrm{Bernoulli}(p)" + EACH], {"x": [1, 1, 1, 0, 1]}
    )
    assert (fitted.posterior["p"].distribution, fitted.posterior["p"].parameters) == ("beta", {"a": 6, "b": 4})
    assert fitted.parameters == {"p": pytest.approx(0.6)}
    assert fitted.log_evidence == pytest.approx(special.betaln(6, 4) - special.betaln(2, 3))


def test_laplace_approximation(model):
    y = LATENT > 0
    fitted = fit(model("bayesian-classifier"), {"x": X, "y": y}, {"alpha": 2})
    posterior = fitted.posterior["w"]
    grid = posterior.mean + np.stack(np.meshgrid(*[np.linspace(-0.9, 0.9, 61)] * 2), axis=-1).reshape(-1, 2)
    logs = special.log_ndtr((2 * y - 1) * (grid @ X.T)).sum(axis=1) + stats.norm(0, 0.5**0.5).logpdf(grid).sum(axis=1)
    assert not posterior.is_exact
    assert fitted.log_evidence == pytest.approx(special.logsumexp(logs) + 2 * np.log(0.03), abs=0.02)
    assert posterior.variance == pytest.approx(
        np.cov(grid.T, aweights=special.softmax(logs), bias=True), rel=0.05, abs=2e-4
    )


def test_probabilistic_pca_finds_the_eigenvalues_and_counts_no_rotation(model):
    x = rng.normal(size=(150, 4)) * [3, 2, 1, 1]
    fitted = fit(model("probabilistic-pca"), {"x": x}, {"q": 2})
    (w, mu, sigma), eigenvalues = fitted.parameters.values(), np.linalg.eigvalsh(np.cov(x.T, bias=True))
    assert sigma**2 == pytest.approx(eigenvalues[:2].mean(), rel=1e-4)
    assert (fitted.free, fitted.standard_errors) == (4 * 2 - 1 + 4 + 1, {})
    assert fitted.latent().mean == pytest.approx((x - mu) @ w @ np.linalg.inv(w.T @ w + sigma**2 * np.eye(2)))


def test_sparse_counts_fit_as_dense_ones(model):
    counts = rng.multinomial(12, rng.dirichlet(np.full(30, 0.2), 2)[np.arange(80) % 2])
    dense, stored = (
        fit(model("multinomial-mixture"), {"x": x}, {"K": 2}, restarts=2) for x in (counts, sparse.coo_matrix(counts))
    )
    assert stored.converged
    assert stored.log_likelihood == pytest.approx(dense.log_likelihood)


def test_data_frames(model):
    frame = pytest.importorskip("pandas").DataFrame({"dose": X[:, 1], "site": ["a", "b"] * 100, "y": LATENT})
    fitted = fit(model("linear-regression"), frame, bind={"x": "1, dose, site=b"})
    design = np.column_stack([X, np.arange(200) % 2])
    assert fitted.parameters["w"] == pytest.approx(np.linalg.lstsq(design, LATENT)[0])
    assert fitted.predict(frame[["dose", "site"]][:1]) == pytest.approx(design[:1] @ fitted.parameters["w"])
    assert fit(model("linear-regression"), {"x": frame[["dose"]], "y": frame["y"]}).converged


def test_numba_gives_the_same_fit(model):
    pytest.importorskip("numba")
    fits = [
        fit(model("gaussian-mixture"), {"x": CLOUD}, {"K": 3}, restarts=1, target=each) for each in ("numpy", "numba")
    ]
    assert fits[1].parameters["mu"] == pytest.approx(fits[0].parameters["mu"], abs=1e-5)


def test_threads_and_seeds_agree():
    given = [
        r"\pi \in \Delta_K",
        r"z_i \sim \mathrm{Cat}(\pi)" + EACH,
        r"r \in \mathbb{R}_+^K",
        r"x_i \mid z_i \sim \mathrm{Exponential}(r_{z_i})" + EACH,
    ]
    x = np.exp(2 * LATENT)
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: pickle.dumps(fit(given, {"x": x}, {"K": 2}, restarts=2).parameters), range(3)))
    assert len(set(found)) == 1


@pytest.mark.parametrize("name", ["gaussian-mixture", "left-censored", "bayesian-classifier"])
def test_the_standalone_module_reaches_the_same_maximum(model, name):
    data, fixed, start = {
        "gaussian-mixture": (
            {"x": CLOUD[80:]},
            {"K": 2},
            {"pi": [0.5, 0.5], "mu": CLOUD[[80, 200]], "Sigma": [np.eye(2)] * 2},
        ),
        "left-censored": ({"x": X, "y": np.maximum(LATENT, 0), "c": np.zeros(200)}, {}, {"w": [0, 0], "sigma": 1}),
        "bayesian-classifier": ({"x": X, "y": LATENT > 0, "alpha": 2}, {}, {"w": [0, 0]}),
    }[name]
    fitted, module = fit(model(name), data, fixed, restarts=1), {}
    exec(fitted.source, module)
    estimates, reached = module["fit"](**data, **start)
    assert not any(
        line.split()[1].startswith(("derive", "numeric", "proofs"))
        for line in fitted.source.splitlines()
        if line.startswith(("import", "from"))
    )
    assert reached == pytest.approx(fitted.trace[-1])
    assert set(estimates) == set(fitted.parameters)


def test_small_fits_turn_to_numba_once_it_pays(model, monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setattr("numeric.fit.program.SECONDS_TO_COMPILE", 0.01)
    given = [*model("gaussian-mixture"), r"u \in \mathbb{R}"]  # a model that no other test has fitted
    fits = [fit(given, {"x": CLOUD}, {"K": 3}, restarts=1) for _ in range(60)]
    compiled = [each.task.is_compiled for each in fits]
    assert compiled == sorted(compiled) and (compiled[0], compiled[-1]) == (False, True)
    assert fits[-1].parameters["mu"] == pytest.approx(fits[0].parameters["mu"], abs=1e-9)


def test_the_callers_error_state_does_not_matter(model):
    with np.errstate(all="raise"):
        fitted = fit(model("gaussian-mixture"), {"x": CLOUD * [1, 30]}, {"K": 3}, restarts=1)
        assert fitted.converged and "BIC" in repr(fitted)
        assert fitted.responsibilities({"x": [[1e4, 0]]}).sum() == pytest.approx(1)


def test_a_model_with_many_scalar_unknowns():
    u, orders = 3 * X[:, 1], range(1, 31)
    mean = " + ".join(rf"a_{{{j}}} \cos({j} u_i)" for j in orders)
    design, y = np.cos(np.outer(u, orders)), rng.poisson(np.exp(np.cos(u)))
    given = [r"u_i \in \mathbb{R}" + EACH, rf"y_i \sim \mathrm{{Poisson}}(\exp({mean}))" + EACH]
    fitted = fit(given, {"u": u, "y": y}, restarts=1)
    rates = np.exp(design @ [fitted.parameters[f"a_{j}"] for j in orders])
    assert design.T @ (y - rates) == pytest.approx(np.zeros(30), abs=1e-3)
    errors = np.diag(np.linalg.inv(design.T * rates @ design)) ** 0.5
    assert [fitted.standard_errors[f"a_{j}"] for j in orders] == pytest.approx(errors, rel=1e-4)
