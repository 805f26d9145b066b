"""SymPy objects in, and SymPy objects out."""

import numpy as np
import pytest
import sympy as sp

from derive.algebra.interchange import from_sympy, to_sympy
from derive.prover import answer, prove
from derive.reader import read_expression
from numeric.oracle import draw_point, evaluate

x, s = sp.Symbol("x", real=True), sp.Symbol("sigma", positive=True)
n, i = sp.symbols("n i", integer=True, positive=True)
A, B, u = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n), sp.MatrixSymbol("u", n, 1)
y = sp.IndexedBase("y")
k, even, odd = sp.Symbol("k", integer=True), sp.Symbol("m", even=True), sp.Symbol("m", odd=True)


@pytest.mark.parametrize(
    ("left", "right", "true"),
    [
        (sp.log(s**x), x * sp.log(s), True),
        (sp.sqrt(x**2 + 2 * x + 1), x + 1, False),
        (sp.Trace(A * B), sp.Trace(B * A), True),
        (A * B, B * A, False),
        ((u.T * A * u)[0, 0], sp.Trace(A * u * u.T), True),
        (sp.Sum(y[i] - x, (i, 1, n)), sp.Sum(y[i], (i, 1, n)) - n * x, True),
        (sp.floor(odd / 2, evaluate=False), odd / 2, False),
        (sp.floor(even / 2, evaluate=False), even / 2, True),
        (sp.Sum(i, (i, 1, k)), k * (k + 1) / 2, True),
        (sp.log(s, 2, evaluate=False), sp.log(s) / sp.log(2), True),
        (sp.Derivative(sp.erf(x), x), 2 * sp.exp(-(x**2)) / sp.sqrt(sp.pi), True),
    ],
)
def test_a_relation_is_a_claim(left, right, true):
    problem = from_sympy(sp.Eq(left, right, evaluate=False))
    assert (prove(problem.claims[0], problem.hypotheses) is not None) == true


def test_an_expression_is_a_question():
    problem = from_sympy(sp.Integral(sp.exp(-s * x), (x, 0, sp.oo)))
    assert to_sympy(answer(problem.question, problem.hypotheses).expr) == 1 / sp.Symbol("sigma")


def test_members_may_count_from_zero():
    problem = from_sympy(sp.Sum(y[k], (k, 0, n - 1)))
    point = draw_point(problem.hypotheses, sizes={"n": 3})
    (members,) = (value for symbol, value in point.items() if symbol.name == "y")
    assert len(members) == 3 and np.isclose(evaluate(problem.question.subject, point).value, np.sum(members))


@pytest.mark.parametrize(
    "value",
    [
        sp.Eq(x, x),
        sp.besselj(0, x),
        x + sp.Symbol("x"),
        sp.Symbol("z", imaginary=True),
        sp.Symbol("p", prime=True),
        sp.Symbol("a", commutative=False),
        sp.Derivative(x**2, (x, n)),
        sp.Sum(i, (i, 5, 1)),
    ],
)
def test_what_cannot_be_read_is_named(value):
    with pytest.raises(ValueError, match="SymPy"):
        from_sympy(value)


@pytest.mark.parametrize(
    "text",
    [
        r"(A^\top A + s I)^{-1} u",
        r"u^\top A u + \log \det(A A^\top)",
        r"\sum_{i=1}^n u_i A_{i1}",
        r"\operatorname{diag}(u) \tanh(A u)",
        r"\Phi(s) \|u\|",
    ],
)
def test_an_answer_keeps_its_value(text):
    expr, hypotheses = read_expression(text, [r"A \in \mathbb{R}^{n \times n}", r"u \in \mathbb{R}^n", "s > 0"])
    point = draw_point(hypotheses, sizes={"n": 2})
    values = {symbol.name: value for symbol, value in point.items()}
    result = to_sympy(expr).subs(sp.Symbol("n"), 2).subs(sp.Symbol("s"), float(values["s"])).doit()
    result = result.as_explicit() if isinstance(result, sp.MatrixExpr) else result
    result = result.subs({each: sp.ImmutableMatrix(values[each.name]) for each in result.atoms(sp.MatrixSymbol)}).doit()
    assert np.allclose(np.array(result.evalf(), dtype=float).ravel(), evaluate(expr, point).value.ravel())
