"""The rules for optima and inequalities, without the oracle's veto, on model-labelled cases."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from derive.prover import answer, prove
from derive.reader import read
from derive.tree.problem import Claim
from numeric.oracle import examine

CASES = [json.loads(line) for line in Path(__file__).with_name("optima_and_bounds.jsonl").read_text().splitlines()]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[case["claim"][:60] for case in cases])


@each([case for case in CASES if not case["claim"].endswith("?")])
def test_a_claim_is_proved_only_if_true(case):
    problem = read(case["claim"], case["given"])
    assert all(prove(claim, problem.hypotheses) for claim in problem.claims) == case["truth"]


@each([case for case in CASES if case["claim"].endswith("?")])
def test_an_optimum_is_derived_only_if_there_is_one_and_the_numbers_do_not_refute_it(case):
    problem = read(case["claim"], case["given"])
    found = answer(problem.question, problem.hypotheses)
    assert (found is not None) == case["truth"]
    if found:
        hypotheses = replace(problem.hypotheses, facts=problem.hypotheses.facts + found.assuming)
        assert examine(Claim("=", problem.question.subject, found.expr), hypotheses, effort="quick").status != "wrong"


OPPOSITES = {"<=": ">", "<": ">=", ">=": "<", ">": "<="}


@each(
    [
        case
        for case in CASES
        if case["truth"] and (r"\le " in case["claim"] or r"\ge " in case["claim"]) and "?" not in case["claim"]
    ][::15]
)
def test_the_opposite_of_a_true_bound_is_not_proved(case):
    problem = read(case["claim"], case["given"])
    claim = problem.claims[0]
    opposite = replace(claim, kind=OPPOSITES[claim.kind]) if claim.kind in OPPOSITES else replace(claim, kind="<")
    assert prove(opposite, problem.hypotheses) is None
