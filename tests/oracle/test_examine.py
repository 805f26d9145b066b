"""Verdicts on the model-labelled claims in claims.jsonl, and what a finding says beside its verdict."""

import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from derive.reader import read
from derive.tree import nodes as t
from derive.tree.problem import Claim
from numeric.oracle import examine

CASES = [json.loads(line) for line in Path(__file__).with_name("claims.jsonl").read_text().splitlines()]


def finding(claim, *given, **options):
    problem = read(claim, given)
    return examine(problem.claims[0], problem.hypotheses, **options)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["claim"][:70])
def test_verdict(case):
    found = finding(case["claim"], *case["given"], seconds=120)
    assert found.status == case["expect"], found
    assert (found.counterexample is not None) == (found.status == "wrong")
    json.dumps(asdict(found), allow_nan=False)


def test_a_counterexample_is_small_round_and_true():
    found = finding(
        r"\operatorname{tr}(ABAB) = \operatorname{tr}(A^2 B^2)",
        r"A, B \in \mathbb{R}^{n \times n}",
        r"A \succ 0",
        r"B \succ 0",
    )
    example = found.counterexample
    a, b = np.array(example.values["A"]), np.array(example.values["B"])
    assert example.values["n"] == 2
    assert (4 * a % 1 == 0).all() and (4 * b % 1 == 0).all()
    assert min(np.linalg.eigvalsh(a)[0], np.linalg.eigvalsh(b)[0]) > 0
    assert (example.left, example.right) == pytest.approx((np.trace(a @ b @ a @ b), np.trace(a @ a @ b @ b)))


def test_a_distant_counterexample_is_scaled_down():
    assert 1234.5 < finding(r"\max(x, 1234.5) = 1234.5").counterexample.values["x"] <= 20_000


def test_sides_that_differ_late_are_shown_to_differ():
    example = finding(r"\frac{1}{3} + 10^{-30} = \frac{1}{3}").counterexample
    assert example.left != example.right
    assert finding(r"1 + 10^{-300} = 1").counterexample.note == "they differ by 1.00e-300"


def test_a_counterexample_names_its_arbitrary_function():
    example = finding("f(-x) = f(x)", r"f : \mathbb{R} \to \mathbb{R}").counterexample
    assert example.values["f"].startswith("x ↦")


def test_a_beaten_maximiser_is_shown_beside_the_better_point():
    example = finding(r"\arg\max_x (a \log x - x) = 2 a", "a > 0", "x > 0").counterexample
    a = example.values["a"]
    assert example.right == pytest.approx(2 * a)
    assert a * math.log(example.left) - example.left > a * math.log(2 * a) - 2 * a


def test_evidence_has_sizes_of_one_four_and_a_few_dozen():
    evidence = finding(r"\|x\|^2 = x^\top x", r"x \in \mathbb{R}^d").evidence
    assert {1, 36} < set(evidence.sizes["d"]) and {4, 5} & set(evidence.sizes["d"])
    assert evidence.digits >= 70 and evidence.trials >= 10 and evidence.screened >= 200


def test_sides_with_different_domains_are_reported():
    found = finding(r"\log x^2 = 2 \log x")
    assert (found.status, found.undefined) == ("holds", ("right",))
    assert "right side" in found.assuming[0]
    assert finding(r"\log x^2 = 2 \log x", "x > 0").assuming == ()


def test_an_estimate_on_the_edge_is_an_assumption():
    claim = r"\arg\max_\lambda \sum_{i=1}^n (x_i \log \lambda - \lambda) = \frac{1}{n} \sum_{i=1}^n x_i"
    assert "degenerate" in finding(claim, r"\lambda > 0", r"x \in \mathbb{N}_0^n").assuming[0]
    assert finding(claim, r"\lambda > 0", r"x \in \mathbb{N}^n").assuming == ()


def test_several_maximisers_are_noted():
    assert "several" in finding(r"\arg\min_x (x^2 - 1)^2 = 1").reason
    assert "several" not in finding(r"\arg\min_x (x - 1)^2 = 1").reason


@pytest.mark.parametrize(
    ("claim", "given", "reason"),
    [
        ("x = x", ["y > 1", "y < 0"], "satisfy the hypotheses"),
        (r"\log x = 1", ["x < 0"], "undefined"),
        (r"\sin x + 2 \cos x < \sqrt{5}", [], "seem to be equal"),
        (r"f(a) \ge 0", [r"f : \mathbb{R} \to \mathbb{R}", r"f(x) \ge 0"], "all values of f"),
        (r"\operatorname{tr}(A^\top) = \operatorname{tr}(A)", [r"A \in \mathbb{R}^{5000 \times 5000}"], "too large"),
        (
            r"\mathbb{E}[\max_j x_j] = \Phi^{-1}\left(\frac{d - 0.375}{d + 0.25}\right)",
            ["d = 8", r"x \sim \mathcal{N}(\mathbf{0}, I_d)"],
            "sampling",
        ),
    ],
)
def test_unknown_says_why(claim, given, reason):
    found = finding(claim, *given, seconds=120)
    assert found.status == "unknown" and reason in found.reason


def test_running_out_of_time_is_unknown():
    assert "did not finish" in finding("x + 1 = 1 + x", seconds=-1).reason


@pytest.mark.parametrize(("right", "status"), [(r"\mu_k^2", "holds"), (r"\mu_k^2 + \mu_1", "wrong")])
def test_a_constant_may_depend_on_the_other_members(right, status):
    problem = read(rf"\sum_{{j=1}}^K \mu_j^2 = {right}", [r"\mu \in \mathbb{R}^K", r"k \in \{1, \dots, K\}"])
    symbols = {symbol.name: symbol for symbol in problem.hypotheses.symbols}
    claim = Claim(
        "constant", problem.claims[0].left, problem.claims[0].right, (t.Index(symbols[r"\mu"], (symbols["k"],)),)
    )
    assert examine(claim, problem.hypotheses).status == status


def test_quick_effort_refutes_with_fewer_points():
    given = r"A, B \in \mathbb{R}^{n \times n}"
    assert finding("AB = BA", given, effort="quick").status == "wrong"
    quick, full = (finding(r"(AB)^\top = B^\top A^\top", given, effort=effort) for effort in ("quick", "full"))
    assert quick.status == "holds" and quick.evidence.screened < full.evidence.screened / 4


def test_the_same_seed_gives_the_same_finding_in_any_thread():
    def run(case):
        return finding(case["claim"], *case["given"], seed=7, seconds=120)

    alone = [run(case) for case in CASES[::16]]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, CASES[::16])) == pickle.loads(pickle.dumps(alone))


def test_a_counterexample_next_to_an_end_is_not_shown_as_the_end():
    assert finding(r"-\log(1 - p) \le 50", "0 < p < 1").counterexample.values["p"].startswith("1 − ")


def test_a_sum_to_the_wrong_size_is_a_fault_of_shapes():
    found = finding(
        r"\sum_{i=1}^n \sum_{j=1}^m A_{ij} = \mathbf{1}_m^\top A \mathbf{1}_n", r"A \in \mathbb{R}^{m \times n}"
    )
    assert found.status == "wrong"
    assert "i runs to n, along an axis of length m" in found.reason
    assert found.counterexample.values["n"] > found.counterexample.values["m"]


def test_a_subscript_need_not_be_declared_an_integer():
    assert finding(r"x_{2 z} + x_{2 z} = 2 x_{2 z}", r"x \in \mathbb{R}^n", r"z \in \mathbb{R}").status == "holds"
