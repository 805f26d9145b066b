"""Answers look as a textbook prints them."""

import re
from pathlib import Path

import pytest

from derive.printer import latex
from derive.prover import answer, closed_form
from derive.reader import read, read_expression
from numeric.oracle import evaluate

DATA = r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n"
MEAN = r"\bar{x} := \frac{1}{n} \sum_{i=1}^n x_i"
SCATTER = r"S := \frac{1}{n} \sum_{i=1}^n (x_i - \bar{x})(x_i - \bar{x})^\top"
REGRESSION = [r"X \in \mathbb{R}^{n \times d}", r"y \in \mathbb{R}^n", r"w \in \mathbb{R}^d"]
SIGMOID = r"\sigma(a) := \frac{1}{1 + e^{-a}}"


@pytest.mark.parametrize(
    ("subject", "given", "expected"),
    [
        (r"\nabla_w \|y - X w\|^2", REGRESSION, r"2 X^\top (X w - y)"),
        (r"\nabla_X \log \det(X^\top X + I)", REGRESSION, r"2 X (I_d + X^\top X)^{-1}"),
        (
            r"\nabla_w^2 \sum_{i=1}^n g(X_{i,:} w)",
            [*REGRESSION, r"g : \mathbb{R} \to \mathbb{R}"],
            r"X^\top \operatorname{diag}(g''(X w)) X",
        ),
        (r"\nabla_w \log \sum_{j=1}^d e^{w_j}", REGRESSION, r"\operatorname{softmax}(w)"),
        (r"\frac{d}{da} \sigma(a)", [SIGMOID], r"\sigma(a) (1 - \sigma(a))"),
        (r"\frac{1}{n} \sum_{i=1}^n x_i x_i^\top - \bar{x} \bar{x}^\top", [DATA, MEAN, SCATTER], "S"),
        (r"\sum_{i=1}^n (x_i - \bar{x})^\top S^{-1} (x_i - \bar{x})", [DATA, MEAN, SCATTER], "d n"),
        (
            r"\sum_{i=1}^n y_i^2 - 2 m \sum_{i=1}^n y_i + n m^2",
            [r"y_i \in \mathbb{R}, \quad i = 1, \dots, n"],
            r"\sum_{i=1}^n (y_i - m)^2",
        ),
        (r"\frac{\Gamma(a + 2)}{\Gamma(a)}", ["a > 0"], "a (a + 1)"),
        (r"\log 2 + \log \pi + 2 \log s", ["s > 0"], r"\log(2 \pi s^2)"),
        (r"\int_0^t x e^{-s x^2} \, dx", ["s, t > 0"], r"\frac{1 - \exp(-s t^2)}{2 s}"),
        (r"\sin^2 x + \cos^2 x", [], "1"),
    ],
)
def test_the_answer_is_the_textbook_s(subject, given, expected):
    problem = read(f"{subject} = ?", given)
    found = answer(problem.question, problem.hypotheses)
    assert latex(found.expr, problem.hypotheses) == expected
    assert found.steps[-1].claim.right == found.expr


def test_an_answer_is_defined_where_the_question_is():
    expr, hypotheses = read_expression(r"\frac{d}{dx} \sum_{k=1}^n k x^{n - k + 1}", [r"n \in \mathbb{N}"])
    symbols = {symbol.name: symbol for symbol in hypotheses.symbols}
    assert evaluate(closed_form(expr, hypotheses), {symbols["n"]: 3, symbols["x"]: 0.0}).value == 3


def test_there_is_no_answer_without_a_closed_form():
    assert closed_form(*read_expression(r"\int_0^1 f(x) \, dx", [r"f : \mathbb{R} \to \mathbb{R}"])) is None


@pytest.mark.parametrize(
    "block", re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/deriving.md").read_text(), re.S)
)
def test_the_examples_in_the_manual_run(block):
    assert "assert" in block
    exec(block, {})
