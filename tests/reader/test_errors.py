import contextlib
import json
import random
import re
from pathlib import Path

import pytest

from derive.reader import ReadError, ShapeError, read, readings


@pytest.mark.parametrize(
    ("given", "claim", "place", "advice"),
    [
        ([], r"\foo{x} = 1", r"\foo", r"\operatorname{foo}"),
        ([], r"(a + b = 1", "(", "never closed"),
        ([], r"a + = b", "+", "ends too early"),
        ([], r"a + b", "a + b", "claims nothing"),
        ([], r"x^-1 = 1", "-1", "x^{-1}"),
        ([], r"\int x^2 = 1", r"\int", r"\, dx"),
        ([], r"\sum_k 1 = 2", "k", "range"),
        ([], r"\mathbb{E}[x] = 0", r"\mathbb{E}[x]", r"\sim"),
        ([], r"x \approx y", r"\approx", "decimal"),
        ([], r"a b \propto a", r"\propto", "which variable"),
        ([], r"1 + 3 + \dots + n = 1", r"1 + 3 + \dots + n", r"\sum"),
        ([], r"\chi^2_1() = 1", r"\chi^2_1()", "point"),
        ([], r"a = b, c = d", "c = d", "one claim at a time"),
        ([r"x \sim \mathrm{Zipf}(2)"], "x = x", r"\mathrm{Zipf}", "Poisson"),
        ([r"x \sim \mathrm{Gamma}(2)"], "x = x", r"\mathrm{Gamma}(2)", "shape, rate"),
        ([r"f(x) := f(x) + 1"], "f(1) = 1", "f(x) + 1", "itself"),
        ([r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n"], "x = x", "x", "index"),
    ],
)
def test_an_error_points_at_its_place_and_says_what_to_write(given, claim, place, advice):
    with pytest.raises(ReadError) as caught:
        read(claim, given)
    error = caught.value
    assert not isinstance(error, ShapeError)
    assert error.source[error.span.start : error.span.end] == place
    assert advice in error.message


def test_declared_shapes_that_do_not_fit_are_named():
    with pytest.raises(ShapeError, match=r"`A` is an? m × n matrix, `x` is a vector of length m"):
        read("A x = x", [r"A \in \mathbb{R}^{m \times n}", r"x \in \mathbb{R}^m"])


@pytest.mark.parametrize(
    "given",
    [
        [r"A \in \mathbb{R}^{m \times n}", r"x \in \mathbb{R}^m", r"m \le n", r"n \le m"],
        [r"A \in \mathbb{R}^{m \times n}", r"x \in \mathbb{R}^m", r"m - n = 0"],
        [r"A \in \mathbb{R}^{m \times n}", r"x \in \mathbb{R}^m", r"y := A x"],
    ],
)
def test_a_misfit_is_not_the_claims_fault_if_a_hypothesis_may_explain_it(given):
    with pytest.raises(ReadError) as caught:
        read("y = x" if "y" in given[-1] else "A x = x", given)
    assert not isinstance(caught.value, ShapeError)


@pytest.mark.parametrize(
    "claim",
    [
        "(" * 10_000 + "x" + ")" * 10_000 + " = x",
        "x + " * 20_000 + "x = x",
        "9" * 5_000 + " = 1",
        r"\sqrt" * 9_000 + " x = 1",
        r"\sin" * 5_000 + " x = 1",
    ],
    ids=range(5),
)
def test_input_past_a_limit_is_refused(claim):
    with pytest.raises(ReadError):
        read(claim)


def garbled_cases(count, seed):
    """Real cases with tokens dropped, repeated, swapped or taken from another case."""
    rng = random.Random(seed)
    files = sorted((Path(__file__).parents[1] / "cases").glob("*.jsonl"))
    cases = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    for _ in range(count):
        case, donor = rng.sample(cases, 2)
        texts = [case["claim"], *case["given"]]
        which = rng.choice([0, rng.randrange(len(texts))])
        tokens, spare = (
            re.findall(r"\\[A-Za-z]+|\\.|\S", text)
            for text in (texts[which], rng.choice([donor["claim"], *donor["given"]]))
        )
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(tokens) + 1)
            start = rng.randrange(len(spare))
            inserted = rng.choice(
                [[], spare[start : start + rng.randint(1, 4)], ["{", "}"], ["(", ")"], [rng.choice("_^,|:=")]]
            )
            tokens[at : at + rng.randint(0, 2)] = inserted
        texts[which] = " ".join(tokens)
        yield texts[0], texts[1:]


def test_garbled_input_is_read_or_refused_but_never_crashes():
    accepted = 0
    for claim, given in garbled_cases(1500, seed=0):
        with contextlib.suppress(ReadError):
            accepted += bool(list(readings(claim, given)))
    assert 50 < accepted < 1400
