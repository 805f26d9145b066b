"""Whole claims about integrals and probability, through the oracle."""

from pathlib import Path

import pytest

from derive.reader import read
from numeric.oracle import examine


def cases():
    given = []
    for number, line in enumerate(Path(__file__).with_name("claims.txt").read_text(encoding="utf-8").splitlines(), 1):
        label, _, text = line.partition(" ")
        if label == "given":
            given = text.strip().split(" ; ")
        elif label in ("holds", "wrong", "unknown"):
            yield pytest.param(given, text.strip(), label, id=f"line {number}")


def status(claim, given, effort="full"):
    problem = read(claim, given)
    (only,) = problem.claims
    return examine(only, problem.hypotheses, effort=effort, seconds=300).status


@pytest.mark.parametrize(("given", "claim", "label"), list(cases()))
def test_verdict(given, claim, label):
    assert status(claim, given, "quick" if label == "holds" else "full") == label


def test_a_posterior_without_a_computable_normaliser_is_still_judged():
    given = [
        r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n",
        r"d > 2",
        r"w \sim \mathcal{N}(\mathbf{0}, I_d)",
        r"t_i \mid w \sim \mathrm{Bernoulli}(\Phi(w^\top x_i)), \quad i = 1, \dots, n",
    ]
    likelihood = r"\prod_{i=1}^n \Phi((2 t_i - 1) w^\top x_i)"
    assert status(rf"p(w \mid t_1, \dots, t_n) \propto e^{{-w^\top w / 2}} {likelihood}", given) == "holds"
    assert status(rf"p(w \mid t_1, \dots, t_n) \propto e^{{-w^\top w}} {likelihood}", given) == "wrong"
    assert status(r"w \mid t_1, \dots, t_n \sim \mathcal{N}(\mathbf{0}, I_d)", given) == "wrong"
