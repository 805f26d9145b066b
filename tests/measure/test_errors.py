"""A ball must contain the true value, since one that misses it makes a true claim `wrong`."""

import numpy as np
import pytest

from derive.reader import read, read_expression
from numeric.oracle import Inconclusive, evaluator_at, examine
from numeric.oracle.balls import Balls
from numeric.oracle.evaluator import Log
from numeric.oracle.floats import Floats
from numeric.oracle.measure import monte_carlo

NORMAL, OTHER = r"x \sim \mathcal{N}(a, b^2)", r"y \sim \mathcal{N}(0, c^2)"
IDENTITIES = [
    (r"\int_0^\infty x^{a-1} e^{-b x} \, dx = \Gamma(a) / b^a", []),
    (r"\int_0^1 x^{a-1} (1-x)^{b-1} \, dx = B(a, b)", []),
    (r"\int_{-\infty}^\infty \frac{b}{b^2 + (x - a)^2} \, dx = \pi", []),
    (r"\int_0^a |x - b| \, dx = \frac{b^2 + (a - b) |a - b|}{2}", []),
    (r"\int_0^\infty e^{-a x} \cos(b x) \, dx = \frac{a}{a^2 + b^2}", []),
    (r"\int_0^\infty \frac{\sin(a x) \sin((a + b) x)}{x^2} \, dx = \pi a / 2", []),
    (r"\int_0^\infty \frac{\sin((a + b) x) \cos(a x)}{x} \, dx = \pi / 2", []),
    (r"\int_0^a \int_0^b e^{-|x - y|} \, dy \, dx = 2 \min(a, b) + e^{-a} + e^{-b} - 1 - e^{-|a - b|}", []),
    (r"\mathbb{E}[x \mid x > c] = a + b \phi((c - a) / b) / \Phi((a - c) / b)", [NORMAL]),
    (r"\mathbb{E}[\Phi(c x)] = \Phi(c a / \sqrt{1 + c^2 b^2})", [NORMAL]),
    (r"P(e^x < c) = \Phi((\log c - a) / b)", [NORMAL]),
    (r"P(x y > 0, x > y) = P(x > y, y > 0) + P(x > y, x < 0)", [NORMAL, OTHER]),
    (r"P(x < y) = \frac{a}{a + b}", [r"x \sim \mathrm{Exponential}(a)", r"y \sim \mathrm{Exponential}(b)"]),
    (r"\mathbb{E}[x / (x + y)] = \frac{a}{a + b}", [r"x \sim \mathrm{Gamma}(a, c)", r"y \sim \mathrm{Gamma}(b, c)"]),
    (r"\mathbb{E}[1 / (x + 1)] = (1 - e^{-a}) / a", [r"x \sim \mathrm{Poisson}(a)"]),
    (r"P(y > 0) = 1 - (b / (1 + b))^a", [r"x \sim \mathrm{Gamma}(a, b)", r"y \mid x \sim \mathrm{Poisson}(x)"]),
]


def at(arithmetic, hypotheses, values, seed=0):
    named = {symbol: values[symbol.name] for symbol in hypotheses.symbols if symbol.name in values}
    return evaluator_at(arithmetic, named, Log(np.random.default_rng(seed)))[0]


@pytest.mark.parametrize(("claim", "given"), IDENTITIES)
def test_balls_contain_the_truth_at_all_scales_and_are_mostly_tight(claim, given, points=12):
    problem, rng, tight = read(claim, ["a, b, c > 0", *given]), np.random.default_rng(0), 0
    for spread in np.linspace(0.3, 3, points):
        values = dict(zip("abc", 10 ** rng.uniform(-spread, spread, 3), strict=True))
        with Balls() as balls:
            evaluator = at(balls, problem.hypotheses, values)
            try:
                left, right = (
                    evaluator.value(side).item() for side in (problem.claims[0].left, problem.claims[0].right)
                )
            except Inconclusive:
                continue
            assert left.overlaps(right) and not left.is_nan(), values
            tight += (left - right).rad() < 1e-6 * abs(right)
    assert tight >= points / 3


def test_floats_take_a_batch_and_survive_a_rare_event():
    expr, hypotheses = read_expression(r"\mathbb{E}[(x - w)^2 \mid x > c]", [NORMAL, "b > 0"])
    values = {"a": 1.0, "b": 2.0, "c": 101.0, "w": np.array([0.0, 50.0, 101.0])}
    with Balls() as balls:
        exact = [at(balls, hypotheses, values | {"w": w}).floats(expr).item() for w in values["w"]]
    with Floats() as floats:
        assert at(floats, hypotheses, values).value(expr).ravel() == pytest.approx(exact, rel=1e-6)


UNIFORMS = [rf"{name} \sim \mathrm{{Uniform}}(0, 1)" for name in "uvxy"]


def test_sampling_is_the_last_resort_and_its_ball_is_wide_enough():
    expr, hypotheses = read_expression(r"P(u + v + x + y \le 1)", UNIFORMS)
    for seed in range(5):
        with Balls() as balls:
            value = (evaluator := at(balls, hypotheses, {}, seed)).value(expr).item()
            assert evaluator.log.statistical and value.contains(1 / 24) and value.rad() < 0.01


@pytest.mark.parametrize("body", [r"(u + v + x + y)^{-3.9}", r"\mathbb{1}[u + v + x + y < 0.01]"])
def test_sampling_gives_no_value_for_a_heavy_tail_or_a_rare_event(body):
    expr, hypotheses = read_expression(rf"\mathbb{{E}}[{body}]", UNIFORMS)
    with Balls() as balls, pytest.raises(Inconclusive):
        at(balls, hypotheses, {}).value(expr)


@pytest.mark.parametrize(
    ("text", "given"),
    [
        (r"\mathbb{E}[x \mid x \ge c]", [NORMAL]),
        (r"\mathbb{E}[x \mid x \le -100]", [NORMAL]),
        (r"\operatorname{Var}(x \mid x \ge 60)", [NORMAL]),
        (r"P(x > y)", [NORMAL, OTHER]),
        (r"\operatorname{Cov}(x, x + y)", [NORMAL, OTHER]),
        (r"\mathbb{E}[x \mid z]", [r"x \sim \mathrm{Gamma}(a, b)", r"z \mid x \sim \mathrm{Poisson}(x)"]),
    ],
)
def test_monte_carlo_agrees_within_its_standard_error(text, given):
    expr, hypotheses = read_expression(text, ["a, b, c > 0", *given])
    with Balls() as balls:
        evaluator = at(balls, hypotheses, {"a": 1.0, "b": 2.0, "c": 1.5, "z": 3})
        exact, (mean, error) = evaluator.floats(expr).item(), monte_carlo(expr, evaluator, np.random.default_rng(0))
    assert abs(mean.item() - exact) < 4.5 * error.item() < 0.1 * abs(exact)


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        (r"P(x^{0.017} \le 10^{-6}) = 1 - e^{-10^{-6}}", [r"x \sim \mathrm{Weibull}(0.017, 1)"]),
        (r"P(\log x > 1000) = \Phi(-10)", [r"x \sim \mathrm{LogNormal}(0, 10^4)"]),
        (r"P(\log x > 10^5) = \Phi(-10)", [r"x \sim \mathrm{LogNormal}(0, 10^8)"]),
        (r"\int_0^\infty \frac{\sin(98.46875 x) \sin(98.46887 x)}{x^2} \, dx = 49.234375 \pi", []),
        (r"\int_0^{10^{700}} e^{-x} \, dx = 1 - e^{-10^{700}}", []),
        (r"\int_0^\infty \frac{\sin(103.25431749722 x) \cos(0.12590350131 x)}{x} \, dx = \pi / 2", []),
    ],
)
def test_hidden_mass_and_slow_beats_refute_no_true_claim(claim, given):
    problem = read(claim, given)
    assert examine(problem.claims[0], problem.hypotheses).status != "wrong"
