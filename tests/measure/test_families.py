"""The table of distributions, against SciPy, and its columns against one another."""

import numpy as np
import pytest
from scipy import stats

from derive.tree import nodes as t
from derive.tree.distributions import DISTRIBUTIONS
from numeric.oracle.balls import Balls
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.measure import log_density
from numeric.oracle.measure.families import FAMILIES
from numeric.oracle.measure.matching import STATISTICS

SHARES, SCALE = np.array([0.25, 0.125, 0.625]), np.array([[2.0, 0.5], [0.5, 1.0]])
REFERENCES = [
    ("normal", (0.5, 2.25), stats.norm(0.5, 1.5)),
    ("normal", ([1.0, -1.0], SCALE), stats.multivariate_normal([1, -1], SCALE)),
    ("bernoulli", (0.25,), stats.bernoulli(0.25)),
    ("binomial", (7, 0.25), stats.binom(7, 0.25)),
    ("categorical", (SHARES,), stats.rv_discrete(values=([1, 2, 3], SHARES))),
    ("multinomial", (5, SHARES), stats.multinomial(5, SHARES)),
    ("poisson", (2.5,), stats.poisson(2.5)),
    ("geometric", (0.25,), stats.geom(0.25)),
    ("uniform", (-1, 2.5), stats.uniform(-1, 3.5)),
    ("exponential", (4,), stats.expon(scale=0.25)),
    ("gamma", (2.5, 4), stats.gamma(2.5, scale=0.25)),
    ("inverse_gamma", (9.5, 2), stats.invgamma(9.5, scale=2)),
    ("beta", (0.5, 2.5), stats.beta(0.5, 2.5)),
    ("dirichlet", ([0.5, 2.0, 3.0],), stats.dirichlet([0.5, 2, 3])),
    ("laplace", (1, 0.5), stats.laplace(1, 0.5)),
    ("lognormal", (0.5, 0.25), stats.lognorm(0.5, scale=np.exp(0.5))),
    ("chi_squared", (3,), stats.chi2(3)),
    ("student", (9.5,), stats.t(9.5)),
    ("weibull", (1.5, 2), stats.weibull_min(1.5, scale=2)),
    ("wishart", (SCALE, 3.5), stats.wishart(3.5, SCALE)),
    ("chi", (2.5,), stats.chi(2.5)),
]
each_family = pytest.mark.parametrize(("name", "parameters", "reference"), REFERENCES, ids=[r[0] for r in REFERENCES])


def batch(value, count=1):
    array = np.asarray(value, dtype=float)
    return np.tile(array.reshape(1, *array.shape, *[1] * (2 - array.ndim)), (count, 1, 1))


def samples(name, parameters, count):
    return 1.0 * FAMILIES[name].sample(np.random.default_rng(0), *(batch(each, count) for each in parameters))


def log_densities(arithmetic, name, parameters, points):
    arrays = [points, *map(batch, parameters)]
    symbols = [t.Symbol(f"s{i}", tuple(t.Number(n) for n in each.shape[1:] if n > 1)) for i, each in enumerate(arrays)]
    with arithmetic:
        evaluator = Evaluator(arithmetic, dict(zip(symbols, arrays, strict=True)))
        density = t.Density(t.Distribution(name, tuple(symbols[1:])), (symbols[0],))
        return arithmetic.floats(log_density(evaluator, density)).ravel(), evaluator.floats(density).ravel()


def test_every_distribution_has_an_entry_and_a_reference():
    assert set(DISTRIBUTIONS) <= set(FAMILIES) & {name for name, *_ in REFERENCES}
    assert all(FAMILIES[name].discrete == kind.discrete for name, kind in DISTRIBUTIONS.items())


@each_family
@pytest.mark.parametrize("arithmetic", [Balls, Floats])
def test_density(name, parameters, reference, arithmetic):
    points = samples(name, parameters, 6)
    log = reference.logpmf if FAMILIES[name].discrete else reference.logpdf
    expected = [float(log(x.squeeze())) for x in points]
    logs, densities = log_densities(arithmetic(), name, parameters, points)
    assert logs == pytest.approx(expected, rel=1e-11)
    assert densities == pytest.approx(np.exp(expected), rel=1e-11)


@each_family
def test_samples_have_the_mean_and_the_spread(name, parameters, reference):
    drawn, expected = samples(name, parameters, 40_000), reference.rvs(size=40_000, random_state=1)
    for power in (1, 2):
        ours, theirs = (each.reshape(40_000, -1) ** power for each in (drawn, expected))
        assert (np.abs(ours.mean(0) - theirs.mean(0)) < 7 * theirs.std(0) / 200).all()


@pytest.mark.parametrize(
    ("name", "parameters", "reference"), [each for each in REFERENCES if np.ndim(each[2].rvs()) == 0]
)
def test_moments(name, parameters, reference):
    family = FAMILIES[name]
    origin = parameters[0] if family.located else 0
    with Floats() as floats:
        for order in range(1, 6):
            expected = reference.expect(lambda x: (x - origin) ** order)  # noqa: B023
            assert family.moment(floats, order, *map(batch, parameters)).item() == pytest.approx(
                expected, rel=1e-6, abs=1e-7
            )


@pytest.mark.parametrize(("name", "parameters"), [each[:2] for each in REFERENCES if each[0] in STATISTICS])
def test_mean_of_the_statistics(name, parameters):
    with Floats() as floats:
        drawn = STATISTICS[name].of(floats, samples(name, parameters, 100_000))
        mean = STATISTICS[name].mean(floats, *map(batch, parameters))[0]
    assert (np.abs(drawn.mean(0) - mean) < 5 * drawn.std(0) / np.sqrt(100_000)).all()


@pytest.mark.parametrize("arithmetic", [Balls, Floats])
@pytest.mark.parametrize(
    ("name", "parameters", "point", "expected"),
    [
        ("poisson", (2,), 1.5, 0),
        ("binomial", (3, 0.5), 4, 0),
        ("binomial", (3, 1), 3, 1),
        ("bernoulli", (0,), 1, 0),
        ("categorical", (SHARES,), 4, 0),
        ("multinomial", (5, SHARES), [1, 1, 1], 0),
        ("gamma", (2, 1), -1, 0),
        ("lognormal", (0, 1), 0, 0),
        ("beta", (1, 2), 0, 2),
        ("wishart", (SCALE, 3), [[1, 2], [2, 1]], 0),
        ("normal", (0, -1), 0, np.nan),
        ("normal", ([0, 0], [[1, 0.5], [0, 1]]), [0, 0], np.nan),
        ("bernoulli", (1.5,), 1, np.nan),
        ("categorical", ([0.5, 0.75],), 1, np.nan),
        ("uniform", (2, 1), 5, np.nan),
    ],
)
def test_edges_of_the_support_and_invalid_parameters(arithmetic, name, parameters, point, expected):
    assert log_densities(arithmetic(), name, parameters, batch(point))[1][0] == pytest.approx(expected, nan_ok=True)
