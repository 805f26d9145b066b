"""The model-labelled cases, through the same workers that users get."""

import json
from collections import Counter
from pathlib import Path

import pytest

from proofs import check_all

CASES = Path(__file__).parents[1] / "cases"


def load(name):
    return [json.loads(line) for line in (CASES / f"{name}.jsonl").read_text().splitlines()]


def results_for(cases):
    return list(check_all([(case["claim"], case["given"]) for case in cases], seconds=60))


@pytest.mark.parametrize(
    ("name", "right", "proved"),
    [
        ("seeds", 0.97, 0.9),
        ("courses", 0.92, 0.75),
        ("errata", 0.92, 0.75),
        ("traps", 0.92, 0.75),
        ("other-chapters", 0.92, 0.75),
        ("other-topics", 0.92, 0.75),
    ],
)
def test_claims_get_sound_verdicts(name, right, proved):
    cases = load(name)
    pairs = list(zip(cases, results_for(cases), strict=True))
    assert [
        case["id"] for case, result in pairs if result.verdict != "unknown" and result.accepted != case["truth"]
    ] == []
    assert all(result.verdict == "wrong" for case, result in pairs if case.get("misprint"))
    verdicts = Counter(result.verdict for _, result in pairs)
    assert verdicts["unknown"] <= (1 - right) * len(cases)
    assert verdicts["proved"] >= proved * sum(case["truth"] for case in cases)


@pytest.mark.parametrize(("name", "share"), [("seed-questions", 1), ("questions", 0.85)])
def test_answers_equal_the_expected_ones(name, share):
    cases = load(name)
    answered = [
        (case, result.answer.latex) for case, result in zip(cases, results_for(cases), strict=True) if result.answer
    ]
    assert len(answered) >= share * len(cases)
    comparisons = [
        case
        | {
            "claim": case["claim"].replace("?", answer)
            if r"\sim ?" in case["claim"]
            else f"{answer} = {case['expect']}"
        }
        for case, answer in answered
    ]
    assert [
        case["id"] for case, result in zip(comparisons, results_for(comparisons), strict=True) if not result.accepted
    ] == []
