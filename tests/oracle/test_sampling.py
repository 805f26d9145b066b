"""Drawn points satisfy their hypotheses, by NumPy's account and not only by the oracle's."""

import numpy as np
import pytest
from numpy.linalg import det, eigvalsh, matrix_rank

from derive.reader import read
from numeric.oracle import Inconclusive, draw_point, satisfies

SQUARE = r"A \in \mathbb{R}^{n \times n}"


def hypotheses(*given):
    return read("0 = 0", given).hypotheses


def draws(given, count=12, **options):
    facts = hypotheses(*given)
    return [
        {symbol.name.lstrip("\\"): value for symbol, value in draw_point(facts, seed=seed, **options).items()}
        for seed in range(count)
    ]


@pytest.mark.parametrize("wild", [False, True])
@pytest.mark.parametrize(
    ("given", "holds"),
    [
        (["0 < a < b", "b < 1"], lambda a, b: 0 < a < b < 1),
        (["a > 1000", "b > a", "b < 1000.01"], lambda a, b: 1000 < a < b < 1000.01),
        ([r"x \in \mathbb{R}^n", r"a \ge x_i, \quad i = 1, \dots, n"], lambda x, a, n: a >= x.max()),
        ([r"p_i \in \Delta_K, \quad i = 1, \dots, n"], lambda p, **_: (p > 0).all() and np.allclose(p.sum(axis=1), 1)),
        ([r"z \in \{0, 1\}^K", r"\sum_{k=1}^K z_k = 1"], lambda z, K: sorted(z) == [0] * int(K - 1) + [1]),
        ([r"y \in \{-1, 1\}^n"], lambda y, n: (abs(y) == 1).all()),
        ([SQUARE, r"A \succ 0"], lambda A, n: (A == A.T).all() and eigvalsh(A)[0] > 0),
        ([SQUARE, r"A = A^\top", r"\det A < 0"], lambda A, n: (A == A.T).all() and det(A) < 0),
        ([r"U \in \mathbb{R}^{n \times k}", r"U^\top U = I"], lambda U, n, k: np.allclose(U.T @ U, np.eye(int(k)))),
        (
            [SQUARE, r"A \succeq 0", r"u \in \mathbb{R}^n", "A u = c u", r"u^\top u = 1"],
            lambda A, u, c, n: np.allclose(A @ u, c * u, atol=1e-9 * abs(A).max() + 1e-10) and np.isclose(u @ u, 1),
        ),
        (["a, b > 0", "a^2 + b^3 = 7"], lambda a, b: min(a, b) > 0 and np.isclose(a**2 + b**3, 7)),
        ([r"X \in \mathbb{R}^{n \times d}", "n > 3 d + 20"], lambda X, n, d: X.shape == (n, d) and n > 3 * d + 20),
        (
            [r"p \in \Delta_K", r"x \sim \mathrm{Multinomial}(5, p)"],
            lambda x, **_: x.sum() == 5 and (x >= 0).all() and (x % 1 == 0).all(),
        ),
    ],
)
def test_points_satisfy_the_hypotheses(given, holds, wild):
    assert all(holds(**point) for point in draws(given, wild=wild))


def test_wild_points_have_both_signs_many_scales_and_boundaries():
    points = draws([r"a \in \mathbb{R}", r"b \ge 2", SQUARE, r"A \succeq 0"], 120, wild=True)
    a = np.array([point["a"] for point in points])
    assert a.min() < -100 and a.max() > 100 and 0 < abs(a[a != 0]).min() < 0.01
    assert any(point["b"] == 2 for point in points)
    assert {matrix_rank(point["A"]) == point["n"] for point in points} == {True, False}


def test_sizes_differ_unless_they_are_given():
    given = [r"X \in \mathbb{R}^{n \times d}"]
    assert all(point["n"] != point["d"] for point in draws(given))
    assert draws(given, 1, sizes={"n": 50, "d": 1})[0]["X"].shape == (50, 1)


def test_contradictory_hypotheses_are_refused():
    with pytest.raises(Inconclusive, match="satisfy"):
        draw_point(hypotheses("a > 1", "a^2 < 1"))


def test_satisfies_tells_points_apart():
    facts = hypotheses(r"p \in \Delta_K")
    (p,) = (symbol for symbol in facts.symbols if symbol.name == "p")
    assert satisfies(facts, {p: [[0.3, 0.7], [0.3, 0.6], [0, 1]]}).tolist() == [True, False, False]
