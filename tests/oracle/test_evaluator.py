"""Values in both arithmetics, against NumPy and SciPy."""

import math

import numpy as np
import pytest
from scipy import linalg, special

from derive.reader import read_expression
from derive.tree import nodes as t
from derive.tree.functions import FUNCTIONS
from numeric.oracle import Inconclusive, evaluate, evaluator_at
from numeric.oracle.balls import Balls
from numeric.oracle.floats import Floats

GIVEN = [
    r"A, S \in \mathbb{R}^{n \times n}",
    r"S \succ 0",
    r"x \in \mathbb{R}^n",
    r"m_j \in \mathbb{R}^n, \quad j = 1, \dots, K",
    r"k \in \{1, \dots, K\}",
]
_rng = np.random.default_rng(0)
A, x, m = _rng.normal(size=(3, 3)), _rng.normal(size=3), _rng.normal(size=(4, 3))
S = A @ A.T + np.eye(3)
VALUES = {"A": A, "S": S, "x": x, "m": m, "k": 2, "n": 3, "K": 4}


def prepared(text, given=(), **values):
    expr, _ = read_expression(text, given)
    return expr, {symbol: values[symbol.name] for symbol in expr.free if symbol.name in values}


def value(text, given=(), **values):
    return evaluate(*prepared(text, given, **values))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"A^{-2} x", np.linalg.solve(A @ A, x)),
        (r"A^5", np.linalg.matrix_power(A, 5)),
        (r"S^{1/2}", linalg.sqrtm(S)),
        (r"\det A + \operatorname{tr}(A)", np.linalg.det(A) + np.trace(A)),
        (r"\operatorname{vec}(A)", A.ravel(order="F")),
        (r"A \otimes x", np.kron(A, x[:, None])),
        (r"A \odot S + \operatorname{diag}(x)", A * S + np.diag(x)),
        (r"A_{:,2} A_{3,:}", np.outer(A[:, 1], A[2])),
        (r"\begin{pmatrix} A & x \\ x^\top & 1 \end{pmatrix}", np.block([[A, x[:, None]], [x, 1]])),
        (
            r"\|x\|_1 + \|x\|_3 + \|x\|_\infty + \|A\|_F",
            sum(np.linalg.norm(x, p) for p in (1, 3, np.inf)) + np.linalg.norm(A),
        ),
        (r"\lambda_2(S) - \lambda_{\min}(S)", np.diff(np.linalg.eigvalsh(S))[0]),
        (
            r"\sum_{i=1}^K \sum_{j=i+1}^K m_i m_j^\top",
            sum(np.outer(m[i], m[j]) for i in range(4) for j in range(i + 1, 4)),
        ),
        (r"\prod_{i=1}^n \max_{j} m_{ji}", m.max(axis=0).prod()),
        (r"\sum_{j=k+3}^K m_j", np.zeros(3)),
        (r"\nabla_{m_k} \sum_{j=1}^K j \, m_j^\top A m_j", 2 * (A + A.T) @ m[1]),
        (r"\frac{\partial}{\partial x} (A x)", A),
        (r"\nabla_S \operatorname{tr}(A S)", (A + A.T) / 2),
        (r"\nabla_x^2 (x^\top A x)", A + A.T),
    ],
)
def test_both_arithmetics_agree_with_numpy(text, expected):
    expr, values = prepared(text, GIVEN, **VALUES)
    np.testing.assert_allclose(evaluate(expr, values).value, expected, rtol=1e-12, atol=1e-14)
    with Floats() as floats:
        rough = evaluator_at(floats, values)[0].value(expr)
    np.testing.assert_allclose(rough.reshape(np.shape(expected)), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_function_has_one_value_and_one_domain(function):
    points = np.array([-2.0, -0.75, 0.25, 0.5, 3.0])
    arguments = [np.full(5, 2.0), points][-FUNCTIONS[function][1] :]
    with Balls() as balls, Floats() as floats:
        exact = balls.floats(balls.apply(function, *map(balls.array, arguments)))
        rough = floats.apply(function, *arguments)
    np.testing.assert_allclose(np.where(np.isfinite(rough), rough, np.nan), exact, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"a \log a", 0),
        (r"a \log \frac{a}{b}", 0),
        (r"a \log \frac{b}{a}", 0),
        (r"a^a", 1),
        (r"(-b)^3", -8),
        (r"\mathbb{1}[a > 0] \log(a - 1)", 0),
        (r"b \log a", math.nan),
        (r"a \log(-b)", math.nan),
        (r"a \cdot \frac{1}{a}", math.nan),
        (r"(\log a)^a", math.nan),
        (r"(-b)^{1/2}", math.nan),
        (r"\begin{cases} 1 & a > 0 \\ 2 & a < 0 \end{cases}", math.nan),
    ],
)
def test_conventions_at_zero(text, expected):
    np.testing.assert_equal(value(text, a=0, b=2).value, expected)


def test_an_index_out_of_range_is_undefined():
    np.testing.assert_equal(value("m_{k+2}", GIVEN, **VALUES | {"k": [2, 3]}).value, [m[3], np.full(3, np.nan)])


def test_undefined_is_not_the_same_as_not_computed():
    assert math.isnan(value(r"\frac{1}{a - a}", a=1).value)
    blurred = value(r"\frac{1}{\sin \pi}")
    assert not math.isnan(blurred.value) and math.isinf(blurred.error)


def test_a_kink_has_no_sharp_derivative():
    assert value(r"\frac{d}{da} |a|", a=[-1, 0, 1]).error.tolist() == [
        pytest.approx(0, abs=1e-17),
        pytest.approx(16, abs=15),
        pytest.approx(0, abs=1e-17),
    ]


def test_precision_rises_only_as_far_as_each_point_needs():
    points = np.array([1.0, 1e-30, 1e-200])
    np.testing.assert_allclose(value("e^a - 1", a=points).value, np.expm1(points), rtol=1e-15)
    assert value(r"\log(1 - \Phi(a))", a=1e6).value == pytest.approx(special.log_ndtr(-1e6), rel=1e-14)


def test_leading_axes_broadcast():
    assert value(r"a \, x^\top x", GIVEN, a=np.ones((5, 1)), x=m).value.shape == (5, 4)


def test_arrays_that_disagree_on_a_size_are_refused():
    with pytest.raises(Inconclusive, match="size n"):
        value("A x", GIVEN, A=A, x=np.ones(2))


def test_a_child_reuses_what_does_not_depend_on_its_symbols():
    a, b = t.Symbol("a"), t.Symbol("b")
    with Floats() as floats:
        parent, _ = evaluator_at(floats, {a: [1, 2]})
        child = parent.bind({b: np.arange(4.0).reshape(4, 1, 1)}, repeat=2)
        assert child.value(t.Add((t.Neg(a), b))).ravel().tolist() == [-1, 0, 0, 1]
        entries = parent.log.entries
        parent.value(t.Neg(a))
        assert parent.log.entries == entries
