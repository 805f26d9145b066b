"""Known results are proved, what the rules derive agrees with the oracle, and false twins are not proved."""

from dataclasses import replace
from pathlib import Path

import pytest

from derive.prover import answer, prove
from derive.reader import read
from derive.tree import nodes as t
from derive.tree.problem import Claim, Question
from numeric.oracle import examine


def results():
    given = []
    for line in Path(__file__).with_name("results.txt").read_text().splitlines():
        if line.startswith("given "):
            given = line.removeprefix("given ").split(" ; ")
        elif line and not line.startswith("#"):
            yield pytest.param(line, given, id=line[:60])


def twin(side):
    """With another value, whatever the value was."""
    if isinstance(side, t.Distribution):
        *others, last = side.parameters
        return replace(side, parameters=(*others, t.Div(last, t.TWO)))
    return t.Add((side, t.ONE if side.shape.is_scalar else t.Filled(1, *side.shape)))


def status(claim, hypotheses, *conditions):
    symbols = sorted(t.Group((claim.left, claim.right, *conditions)).free - set(hypotheses.symbols), key=repr)
    wider = replace(hypotheses, symbols=(*hypotheses.symbols, *symbols), facts=(*hypotheses.facts, *conditions))
    return examine(claim, wider, effort="quick").status


@pytest.mark.parametrize(("text", "given"), list(results()))
def test_result_is_proved_and_its_twin_is_not(text, given):
    problem = read(text, given)
    (claim,) = problem.claims
    assert prove(claim, problem.hypotheses)
    assert not prove(replace(claim, right=twin(claim.right)), problem.hypotheses)


@pytest.mark.parametrize(("text", "given"), list(results())[:112:2])
def test_answer_agrees_with_the_oracle(text, given):
    problem = read(text, given)
    (claim,) = problem.claims
    found = answer(Question(claim.left), problem.hypotheses)
    assert status(replace(claim, right=found.expr), problem.hypotheses, *found.assuming) == "holds"


@pytest.mark.parametrize(
    ("text", "given"),
    [
        (r"\mathbb{E}[z^3 \mid a \le z \le b] = ?", [r"\sigma > 0", "a < b", r"z \sim \mathcal{N}(\mu, \sigma^2)"]),
        (r"\mathbb{E}[\Phi(w^\top x)] = ?", [r"m, x \in \mathbb{R}^d", r"S \succ 0", r"w \sim \mathcal{N}(m, S)"]),
        (r"w \mid y \sim ?", [r"X \in \mathbb{R}^{n \times d}", "a, b > 0", r"w \sim \mathcal{N}(0, a I_d)", r"y \mid w \sim \mathcal{N}(X w, b I_n)"]),
        (r"\mathrm{KL}(\mathrm{Gamma}(a, b) \| \mathrm{Exponential}(c)) = ?", ["a, b, c > 0"]),
        (r"\int_0^\infty \frac{x^2}{(1 + x)^{a + 3}} \, dx = ?", ["a > 0"]),
    ],
)  # fmt: skip
def test_each_step_is_a_true_claim(text, given):
    problem = read(text, given)
    found = answer(problem.question, problem.hypotheses)
    assert len(found.steps) > 1
    for step in found.steps:
        assert step.reason
        assert status(step.claim, problem.hypotheses, *step.given, *found.assuming) == "holds"


@pytest.mark.parametrize(
    ("text", "given"),
    [
        (r"\mathbb{E}[x]", [r"x \sim t_1"]),
        (r"\mathbb{E}[x^3]", [r"\nu > 2", r"x \sim t_\nu"]),
        (r"\mathbb{E}[x]", ["a, b > 0", r"x \sim \mathrm{InvGamma}(a, b)"]),
        (r"\mathbb{E}[1 / x]", [r"x \sim \mathrm{Exponential}(1)"]),
        (r"\mathbb{E}[e^{t x}]", ["a, b > 0", r"x \sim \mathrm{Gamma}(a, b)"]),
        (r"\mathbb{E}[e^{x^2}]", [r"x \sim \mathcal{N}(0, 1)"]),
        (r"\mathbb{E}[e^x]", [r"x \sim \mathrm{LogNormal}(0, 1)"]),
        (r"\mathbb{E}[2^x]", [r"x \sim \mathrm{Geometric}(1/2)"]),
        (r"\mathbb{E}[1 / x]", [r"x \sim \mathcal{N}(0, 1)"]),
        (r"\mathbb{E}[x / y]", [r"y \sim \mathcal{N}(0, 1)", r"x \sim \mathcal{N}(0, 1)"]),
        (r"\mathbb{E}[x \mid x > 2]", [r"x \sim \mathrm{Uniform}(0, 1)"]),
        (r"\mathbb{E}[y]", [r"x \sim \mathcal{N}(1, 1)", r"y \mid x \sim \mathrm{Poisson}(x)"]),
        (r"\mathbb{E}[W^{-1}]", [r"V \in \mathbb{R}^{d \times d}", r"V \succ 0", r"W \sim \mathrm{Wishart}(V, d)"]),
        (r"\mathrm{KL}(\mathcal{N}(0, 1) \| \mathrm{Exponential}(1))", []),
        (r"\int_{-\infty}^\infty e^{-a x^2} \, dx", [r"a \in \mathbb{R}"]),
        (r"\int e^{-x^\top A x} \, dx", [r"A \in \mathbb{R}^{d \times d}", r"A = A^\top", r"x \in \mathbb{R}^d"]),
        (r"\int_0^1 x^{a - 1} \, dx", [r"a \in \mathbb{R}"]),
        (r"\int_{-1}^1 \frac{1}{x^2} \, dx", []),
        (r"\int_{-\infty}^\infty \frac{x}{1 + x^2} \, dx", []),
        (r"\int_0^\pi \frac{1}{\cos^2 x} \, dx", []),
        (r"\int_0^\infty \Phi(x) \, dx", []),
        (r"\int_0^\infty \cos x \, dx", []),
    ],
)
def test_what_may_not_exist_gets_no_answer(text, given):
    problem = read(text + " = ?", given)
    assert answer(problem.question, problem.hypotheses) is None


@pytest.mark.parametrize(
    ("text", "given"),
    [
        (r"\mathbb{E}[x \mid x > c] = c + 1", [r"x \sim \mathrm{Exponential}(1)"]),
        (r"P(x \le c) = c", [r"x \sim \mathrm{Uniform}(0, 1)"]),
        (r"P(x \ge n) = (1 - p)^n", [r"n \in \mathbb{N}", "0 < p < 1", r"x \sim \mathrm{Geometric}(p)"]),
        (r"\mathrm{Gamma}(x \mid 2, 1) = x e^{-x}", []),
        (r"\int_0^c |x| \, dx = \frac{c^2}{2}", []),
        (r"\int_0^{2 \pi} \frac{1}{2 + \cos x} \, dx = 0", []),
        (r"\operatorname{Cov}(x_i, x_j) = 0", [r"x_k \sim \mathcal{N}(0, 1), \quad k = 1, \dots, n", r"i, j \in \{1, \dots, n\}"]),
        (r"\sum_{i=1}^n x_i \sim \mathrm{Poisson}(n)", [r"r \sim \mathrm{Exponential}(1)", r"x_i \mid r \sim \mathrm{Poisson}(r), \quad i = 1, \dots, n"]),
        (r"x + x \sim \mathrm{Poisson}(2)", [r"x \sim \mathrm{Poisson}(1)"]),
        (r"x + y \sim \mathrm{Gamma}(2, 1)", [r"x \sim \mathrm{Exponential}(1)", r"y \sim \mathrm{Exponential}(2)"]),
        (r"c x \sim \mathrm{Exponential}(1 / |c|)", [r"x \sim \mathrm{Exponential}(1)"]),
        (r"x^2 \sim \chi^2_1", [r"x \sim \mathcal{N}(m, 1)"]),
        (r"x^\top x \sim \chi^2_d", [r"S \in \mathbb{R}^{d \times d}", r"S \succ 0", r"x \sim \mathcal{N}(0, S)"]),
        (r"\max(x, 0) \sim \mathcal{N}(0, 1)", [r"x \sim \mathcal{N}(0, 1)"]),
        (r"\mathbb{E}[f(x)] = \mathbb{E}[f(2 y)]", [r"f : \mathbb{R} \to \mathbb{R}", r"x \sim \mathcal{N}(0, 2)", r"y \sim \mathcal{N}(0, 1)"]),
        (r"\mathbb{E}[f(x) f(y)] = \mathbb{E}[f(x)^2]", [r"f : \mathbb{R} \to \mathbb{R}", r"x \sim \mathcal{N}(0, 1)", r"y \sim \mathcal{N}(0, 1)"]),
        (r"\sum_{k=0}^{n-1} \binom{n}{k} p^k (1 - p)^{n - k} = 1", [r"n \in \mathbb{N}", "0 < p < 1"]),
    ],
)  # fmt: skip
def test_a_claim_that_needs_a_missing_condition_is_not_proved(text, given):
    problem = read(text, given)
    (claim,) = problem.claims
    assert not prove(claim, problem.hypotheses)


@pytest.mark.parametrize("subject", [r"z^k \mid z \ge c", r"(z - \mu)^k \mid z < c", r"z^k \mid c < z < c + 1", "z^k"])
def test_a_truncated_moment_of_symbolic_order_agrees_with_the_oracle(subject):
    given = [r"\sigma > 0", r"k \in \mathbb{N}_0", r"z \sim \mathcal{N}(\mu, \sigma^2)"]
    problem = read(rf"\mathbb{{E}}[{subject}] = ?", given)
    found = answer(problem.question, problem.hypotheses)
    assert status(Claim("=", problem.question.subject, found.expr), problem.hypotheses) == "holds"
