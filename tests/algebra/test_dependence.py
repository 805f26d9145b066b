"""Taking expressions apart by a variable, and the facts that the parts are judged by."""

import pytest

from derive.algebra import Facts, collect, equal, factor_out, focus, polynomial, solve_linear
from derive.reader import read_expression
from derive.tree import nodes as t

GIVEN = [
    r"X \in \mathbb{R}^{n \times d}", r"y \in \mathbb{R}^n", r"w \in \mathbb{R}^d", r"W \in \mathbb{R}^{n \times d}",
    r"S \in \mathbb{R}^{d \times d}", r"S \succ 0", "s > 0", r"a \in \mathbb{R}", r"\pi \in \Delta_n", r"k \in \{1, \dots, n\}",
    r"v_i \in \mathbb{R}^d, \quad i = 1, \dots, n",
]  # fmt: skip
FACTS = Facts.of(read_expression("a", GIVEN)[1])


def tree(text):
    return read_expression(text, GIVEN)[0]


def test_a_quadratic_form_gives_its_matrix_and_its_vector():
    found = collect(tree(r"\|y - X w\|^2 + s w^\top w"), tree("w"), FACTS)
    assert equal(found.quadratic, tree(r"X^\top X + s I_d"), FACTS)
    assert equal(found.linear, tree(r"-2 X^\top y"), FACTS)
    assert equal(found.constant, tree(r"y^\top y"), FACTS) and not found.others


def test_a_log_density_gives_its_sufficient_statistics():
    found = collect(tree(r"n \log \det S + \sum_{i=1}^n v_i^\top S^{-1} v_i"), tree("S"), FACTS)
    assert found.log == tree("n") and equal(found.inverse, tree(r"\sum_{i=1}^n v_i v_i^\top"), FACTS)
    scalar = collect(tree(r"\log(s^a (1 + s)^2 e^{-3 s})"), tree("s"), FACTS)
    assert scalar.log == tree("a") and scalar.coefficient(tree(r"\log(1 + s)")) == t.TWO


def test_factors_and_degrees():
    free, dependent = factor_out(tree(r"e^{a + s} (2 s)^a"), [tree("s")], FACTS)
    assert equal(free, tree("2^a e^a"), FACTS) and equal(dependent, tree("s^a e^s"), FACTS)
    assert polynomial(tree("(a + s)^2"), tree("a"), FACTS).keys() == {0, 1, 2}
    assert polynomial(tree("e^a"), tree("a"), FACTS) is None


def test_a_linear_matrix_equation_is_solved():
    value, _ = solve_linear(tree(r"W S + s W - X"), tree("W"), FACTS)
    assert equal(value, tree(r"X (S + s I_d)^{-1}"), FACTS)


def test_a_member_takes_its_facts_along():
    symbol, focused, conditions = focus(
        tree(r"\sum_{i=1}^n y_i \log \pi_i"), tree(r"\pi_k"), [t.Relation(">", tree(r"\pi"), t.ZERO)]
    )
    assert conditions == (t.Relation(">", symbol, t.ZERO),)
    assert collect(focused, symbol, FACTS.given(*conditions)).log == tree("y_k")


@pytest.mark.parametrize(
    ("question", "text", "shown"),
    [
        ("positive", r"s + \|y - X w\|^2", True),
        ("positive", r"w^\top S w", False),
        ("nonnegative", r"1 - \pi_k", True),
        ("nonnegative", r"n - k", True),
        ("positive", r"1 - \Phi(a)", True),
        ("definite", r"S^{-1} + X^\top X", True),
        ("definite", r"X^\top X", False),
        ("semidefinite", r"\sum_{i=1}^n \pi_i (v_i - w)(v_i - w)^\top", True),
        ("invertible", r"S S", True),
        ("symmetric", r"X^\top W", False),
        ("integer", r"n k - 1", True),
        ("integer", r"n / 2", False),
    ],
)
def test_facts_answer_questions(question, text, shown):
    assert getattr(FACTS, question)(tree(text)) == shown


def test_what_is_logged_is_positive_unless_its_weight_may_be_zero():
    assert FACTS.defined(tree(r"\log a")).positive(tree("a"))
    assert not FACTS.defined(tree(r"a \log a")).positive(tree("a"))
    assert not FACTS.without(tree("s")).positive(tree("s"))
