"""Printing a tree and reading it back gives the same tree."""

import json
from functools import cache
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from derive.printer import claim_latex, hypotheses_latex, latex
from derive.reader import ShapeError, read, read_expression, read_model
from derive.tree import nodes as t
from derive.tree.build import apply, inverse, number
from derive.tree.functions import derived

GIVEN = [
    r"a, b, \sigma_0 \in \mathbb{R}",
    r"x, \hat{\mu} \in \mathbb{R}^n",
    r"A, \Sigma \in \mathbb{R}^{n \times n}",
    r"f : \mathbb{R} \to \mathbb{R}",
]
HYPOTHESES = read_model(GIVEN)
SYMBOLS = {symbol.name: symbol for symbol in HYPOTHESES.symbols}
N, A = SYMBOLS["n"], SYMBOLS["a"]
FUNCTION = t.Function("f", ((),))
INDICES = tuple(map(t.Symbol, "ijk"))


@cache
def trees(rank, depth, bound=0):
    """Scalars, vectors or matrices, inside `bound` sums."""
    leaves = [symbol for symbol in HYPOTHESES.symbols if len(symbol.axes) == rank]
    leaves += [[number(2), number(13), t.PI, *INDICES[:bound]], [t.Filled(1, N, t.ONE)], [t.Identity(N)]][rank]
    if not depth:
        return st.sampled_from(leaves)
    scalar, vector, matrix = (trees(each, depth - 1, bound) for each in range(3))
    same = (scalar, vector, matrix)[rank]
    index = st.sampled_from([t.ONE, *INDICES[:bound]])
    options = [
        st.sampled_from(leaves),
        st.lists(same, min_size=2, max_size=3).map(lambda terms: t.Add(tuple(terms))),
        st.builds(t.Neg, same),
        st.builds(lambda *factors: t.Mul(factors), scalar, scalar, same),
        st.builds(t.Div, same, scalar),
        st.builds(apply, st.sampled_from(["exp", "log", "sqrt", "abs", "Phi", "gamma", "tanh"]), same),
        st.builds(
            t.Reduce,
            st.just("sum"),
            st.just(INDICES[bound]),
            st.just(t.ONE),
            st.just(N),
            trees(rank, depth - 1, bound + 1),
        ),
        st.builds(t.Derivative, same, st.just(A)),
        st.builds(t.At, same, st.just(A), scalar),
        st.builds(t.Integral, same, st.just(A), scalar, scalar),
        st.builds(t.Limit, same, st.just(A), st.just(t.ZERO), st.sampled_from(["both", "above"])),
        st.builds(lambda a, b, c: t.Cases((t.Relation("<", a, t.ONE),), (b,), c), scalar, same, same),
    ]
    options += [
        [
            st.builds(t.Power, scalar, scalar),
            st.builds(lambda u, m, v: t.Mul((t.Transpose(u), m, v)), vector, matrix, vector),
            st.builds(t.Trace, matrix) | st.builds(t.Det, matrix),
            st.builds(t.Norm, vector, st.sampled_from([t.ONE, t.TWO, t.INFINITY]))
            | st.builds(t.Norm, matrix, st.just(t.TWO)),
            st.builds(t.Index, vector, st.tuples(index)) | st.builds(t.Index, matrix, st.tuples(index, index)),
            st.builds(apply, st.sampled_from(["max", "binomial"]), scalar, scalar)
            | st.builds(apply, st.just("factorial"), scalar),
            st.builds(t.Call, st.just(FUNCTION), st.just(()), st.tuples(scalar), st.integers(0, 2)),
            st.builds(
                t.Reduce,
                st.sampled_from(["product", "max"]),
                st.just(INDICES[bound]),
                st.just(t.ONE),
                st.just(N),
                trees(0, depth - 1, bound + 1),
            ),
            st.builds(t.Optimum, st.just("min"), st.booleans(), st.just((A,)), scalar),
            st.builds(lambda x, m, v: t.Density(t.Distribution("normal", (m, v)), (x,)), vector, vector, matrix),
            st.builds(lambda a, b: t.Indicator(t.Relation(">=", a, b)), scalar, scalar),
        ],
        [
            st.builds(lambda *factors: t.Mul(factors), matrix, vector),
            st.builds(t.Hadamard, vector, vector),
            st.builds(t.Slice, matrix, st.just("column"), index),
            st.builds(t.Derivative, scalar, st.just(SYMBOLS["x"])),
            st.builds(derived, st.just(r"\operatorname{softmax}"), vector),
        ],
        [
            st.builds(lambda *factors: t.Mul(factors), matrix, matrix),
            st.builds(lambda u, v: t.Mul((u, t.Transpose(v))), vector, vector),
            st.builds(t.Transpose, matrix) | st.builds(inverse, matrix) | st.builds(t.Diag, vector),
        ],
    ][rank]
    return st.one_of(options)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2).flatmap(lambda rank: trees(rank, 3)))
def test_a_random_tree_reads_back(tree):
    assert read_expression(latex(tree, HYPOTHESES), GIVEN)[0] == tree


def test_every_labelled_case_reads_back_with_its_hypotheses():
    count = 0
    for file in (Path(__file__).parents[1] / "cases").glob("*.jsonl"):
        for case in map(json.loads, file.read_text().splitlines()):
            try:
                problem = read(case["claim"], case["given"])
            except ShapeError:
                assert not case["truth"]
                continue
            for claim in problem.claims:
                again = read(claim_latex(claim, problem.hypotheses), case["given"]).claims[0]
                assert (again.kind, again.left, again.right) == (claim.kind, claim.left, claim.right), case["id"]
                count += 1
            assert all(hypotheses_latex(problem.hypotheses))
    assert count > 300
