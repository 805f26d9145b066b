"""The prover on its own, with no oracle to veto it."""

import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from derive.printer import claim_latex
from derive.prover import prove
from derive.reader import ReadError, ShapeError, read
from derive.tree import nodes as t
from derive.tree.traversal import contains, map_children, walk
from numeric.oracle import examine

HERE = Path(__file__).parent
MEASURED = (t.Optimum, t.Law, t.Integral, t.Limit)


def listed(name):
    given = []
    for line in (HERE / name).read_text().splitlines():
        if line.startswith("given "):
            given = line.removeprefix("given ").split(" ; ")
        elif line and not line.startswith("#"):
            yield line, given


def false_cases():
    for path in sorted((HERE.parent / "cases").glob("*.jsonl")):
        for case in map(json.loads, path.read_text().splitlines()):
            if case.get("truth") is False:
                yield case["claim"], case["given"]


def each(cases):
    return pytest.mark.parametrize(("text", "given"), [pytest.param(*case, id=case[0][:60]) for case in cases])


def is_refuted(claim, hypotheses, *conditions):
    symbols = sorted(t.Group((claim.left, claim.right, *conditions)).free - set(hypotheses.symbols), key=repr)
    wider = replace(hypotheses, symbols=(*hypotheses.symbols, *symbols), facts=(*hypotheses.facts, *conditions))
    return examine(claim, wider, effort="quick").status == "wrong"


@each(listed("true.txt"))
def test_a_true_claim_is_proved(text, given):
    problem = read(text, given)
    assert all(prove(claim, problem.hypotheses) for claim in problem.claims)


@each([*listed("false.txt"), *false_cases()])
def test_a_false_claim_is_not_proved(text, given):
    try:
        problem = read(text, given)
    except (ReadError, ShapeError):
        pytest.skip("the reader refuses its shapes")
    assert not all(prove(claim, problem.hypotheses) for claim in problem.claims)


def slips(expr):
    match expr:
        case t.Number(value):
            yield t.Number(value + 1)
        case t.Neg(operand) | t.Transpose(operand) | t.Power(operand) | t.Apply(_, (operand,)):
            yield operand
        case t.Add(terms):
            yield t.Add((*terms[:-1], t.Neg(terms[-1])))
        case t.Mul(factors):
            yield t.Mul(factors[::-1])
        case t.Index(base, (row, column)):
            yield t.Index(base, (column, row))
        case t.Reduce(lower=lower):
            yield replace(expr, lower=t.Add((lower, t.ONE)))


def swapped(expr, old, new):
    if expr == old or isinstance(expr, t.Symbol | t.Named | t.Function | t.Filled | t.Identity):
        return new if expr == old else expr
    return map_children(expr, lambda child: swapped(child, old, new))


def test_no_mutant_that_changes_the_value_is_proved():
    """A mutant has a slip in its right side, or one hypothesis less."""
    chooser, refuted = random.Random(0), 0
    for text, given in list(listed("true.txt"))[::2]:
        problem = read(text, given)
        claim, hypotheses = problem.claims[0], problem.hypotheses
        if (
            claim.kind != "="
            or contains(t.Group((claim.left, claim.right)), *MEASURED)
            or contains(claim.right, t.Derivative)
        ):
            continue
        sides = [swapped(claim.right, old, new) for old in walk(claim.right) for new in slips(old)]
        mutants = [
            (replace(claim, right=x), hypotheses) for x in sides if x.shape == claim.right.shape and not x.misfit
        ]
        mutants = chooser.sample(mutants, min(2, len(mutants)))
        for fact in [each for each in hypotheses.facts if getattr(each, "operator", "") in ("=", "succ")][:1]:
            mutants.append((claim, replace(hypotheses, facts=tuple(each for each in hypotheses.facts if each != fact))))
        for mutant, weaker in mutants:
            if is_refuted(mutant, weaker):
                refuted += 1
                assert prove(mutant, weaker) is None, claim_latex(mutant, weaker)
    assert refuted > 50


@each(list(listed("true.txt"))[::4])
def test_each_step_can_be_printed_and_holds(text, given):
    problem = read(text, given)
    proof = prove(problem.claims[0], problem.hypotheses)
    assert proof.steps
    for step in proof.steps:
        assert step.reason and claim_latex(step.claim, problem.hypotheses)
        if not contains(t.Group((step.claim.left, step.claim.right)), *MEASURED):
            assert not is_refuted(step.claim, problem.hypotheses, *step.given, *proof.assuming)


def test_a_kink_is_reported_as_an_assumption():
    problem = read(r"\frac{d}{dx} |x| = \operatorname{sign}(x)")
    assert prove(problem.claims[0], problem.hypotheses).assuming == (t.Relation("!=", t.Symbol("x"), t.ZERO),)


@pytest.mark.parametrize(
    ("text", "true"),
    [
        (r"\log p(w \mid y) = -\frac{1}{2} w^2 - \frac{1}{2} (y - w)^2 + \text{const}", True),
        (r"\log p(w \mid y) = -\frac{1}{2} w^2 - (y - w)^2 + \text{const}", False),
        (r"p(w \mid y) \propto e^{w y - w^2}", True),
        (r"p(w \mid y) \propto y e^{w y - w^2}", False),
        (r"p(w \mid y) \propto \mathbb{1}[w > 0] e^{w y - w^2}", False),
    ],
)
def test_claims_up_to_a_constant_or_a_factor(text, true):
    problem = read(text, [r"w \sim \mathcal{N}(0, 1)", r"y \mid w \sim \mathcal{N}(w, 1)"])
    assert (prove(problem.claims[0], problem.hypotheses) is not None) == true


def test_a_huge_expansion_is_given_up():
    problem = read(r"(a + b + c + d + f + g)^{60} = (a + b + c + d + f + g + 1)^{60}")
    assert prove(problem.claims[0], problem.hypotheses) is None


def test_school_algebra_is_proved_without_importing_sympy():
    claims = [
        r"\frac{x^2 - 1}{x^2 + 3 x + 2} = \frac{x - 1}{x + 2}",
        r"\tan(x/2) = \frac{\sin x}{1 + \cos x}",
        r"\int_0^\pi x \sin^2 x \, dx = \pi^2 / 4",
        r"\sum_{k=0}^\infty \frac{k x^k}{k!} = x e^x",
        r"e^\pi > \pi^e",
    ]
    script = (
        "import sys; from derive.prover import prove; from derive.reader import read\n"
        "assert all(prove(each.claims[0], each.hypotheses) for each in map(read, sys.argv[1:]))\n"
        "assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, *claims], check=True, cwd=HERE.parents[1])
