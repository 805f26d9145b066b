import pytest

from proofs.result import Case
from proofs.verdicts import judge

MATRICES = (r"A, B \in \mathbb{R}^{n \times n}", r"x \in \mathbb{R}^n")
WIDE = (r"X \in \mathbb{R}^{n \times d}", r"y \in \mathbb{R}^n", r"w \in \mathbb{R}^d")
GAMMA = ("a, b > 0", r"\lambda \sim \mathrm{Gamma}(a, b)", r"y \mid \lambda \sim \mathrm{Poisson}(\lambda)")


@pytest.mark.parametrize(
    ("given", "claim", "fix", "advice", "underlined"),
    [
        (
            (),
            r"\frac{(a + b)^2}{2} = \frac{a^2}{2} + b^2 + a b",
            r"\frac{a^2}{2} + \frac{b^2}{2} + a b",
            "the second term needs a factor ½",
            "b^2",
        ),
        ((), r"(a - b)^2 = a^2 + 2 a b + b^2", "a^2 - 2 a b + b^2", "the second term has the wrong sign", "2 a b"),
        ((), r"\frac{d}{dx} (3x + 1)^4 = 12 (3x + 1)^2", "12 (3 x + 1)^3", "`2` should be `3`", "2"),
        (MATRICES, r"\nabla_x x^T A x = (A + A) x", r"(A^\top + A) x", "needs a transpose", "A"),
        (MATRICES, r"(A B)^{-1} = A^{-1} B^{-1}", "B^{-1} A^{-1}", "must change places", "A^{-1} B^{-1}"),
        (MATRICES, r"(A x)_i = \sum_{j=1}^n A_{ij} x_i", r"\sum_{j=1}^n A_{ij} x_j", "`i` should be `j`", "i"),
        (WIDE, r"\nabla_w \|y - X w\|^2 = 2 X (X w - y)", r"2 X^\top (X w - y)", "`X` needs a transpose", "X"),
        (
            GAMMA,
            r"\lambda \mid y \sim \mathrm{Gamma}(a + y, b)",
            r"\mathrm{Gamma}(a + y, b + 1)",
            "lacks the term `1`",
            "b",
        ),
        (
            GAMMA,
            r"\log p(\lambda \mid y) = (a + y - 1) \log \lambda + (b + 1) \lambda + \text{const}",
            r"(a + y - 1) \log(\lambda) - (b + 1) \lambda + \text{const}",
            "sign",
            r"(b + 1) \lambda",
        ),
        ((), r"\Phi(1) \approx 0.8431", "0.8413", "rounds to", r"\approx"),
    ],
)
def test_the_smallest_edit_is_found_and_placed(given, claim, fix, advice, underlined):
    result = judge(Case(claim, given))
    assert (result.verdict, result.fix) == ("wrong", fix)
    assert advice in result.advice
    assert claim[result.place.start : result.place.end] == underlined


@pytest.mark.parametrize(
    ("given", "claim", "fix"),
    [
        ((), r"(a + b)^3 = a^3 + a^2 b + a b^2 + b^3", "a^3 + 3 a^2 b + 3 a b^2 + b^3"),
        ((), r"x^2 + 6 x + 1 = (x + 3)^2 + 1", "(x + 3)^2 - 8"),
        ((), r"\cos(x + y) = \cos x \cos y - \sin x \cos y", r"\cos(x) \cos(y) - \sin(x) \sin(y)"),
        (("a, b > 0",), r"\log(a b^2) = \log a + (\log b)^2", r"\log(a) + \log(b^2)"),
        ((), r"2 \Phi(a) = 1 + \operatorname{erf}(a)", r"1 + \operatorname{erf}\left( \frac{a}{\sqrt{2}} \right)"),
        (
            MATRICES,
            r"\sum_i (x_i - 1)^2 = (\sum_i x_i)^2 - 2 \sum_i x_i + n",
            r"\sum_{i=1}^n x_i^2 - 2 \sum_{i=1}^n x_i + n",
        ),
        (MATRICES, r"(B x)^T A (B x) = x^T B^T B x", r"x^\top B^\top A B x"),
        (
            MATRICES,
            r"\sum_i \frac{x_i^2}{1 + x_i^2} = n - \sum_i \frac{1}{1 + A_{ii}^2}",
            r"n - \sum_{i=1}^n \frac{1}{1 + x_i^2}",
        ),
        (MATRICES, r"(A + B)^2 = A^2 + 2 A B + B^2", "A^2 + A B + B A + B^2"),
        (WIDE, r"\|y - X w\|^2 = y^T y + w^T X^T X w", r"y^\top y + w^\top X^\top X w - 2 y^\top X w"),
    ],
)
def test_a_rarer_slip_is_mended_in_the_users_own_terms(given, claim, fix):
    assert judge(Case(claim, given)).fix == fix


def test_a_slip_that_is_copied_under_two_sums_is_mended_at_once():
    given = (r"x_i \in \mathbb{R}, \quad i = 1, \dots, n", r"r_i > 0, \quad i = 1, \dots, n")
    result = judge(Case(r"\arg\min_m \sum_i r_i (x_i - m)^2 = \frac{\sum_i r_i^2 x_i}{\sum_i r_i^2}", given))
    assert result.advice == "each `r_i^2` should be `r_i`"


def test_the_right_side_is_derived_where_no_small_edit_helps():
    result = judge(Case(r"\operatorname{Var}(y) = a", GAMMA))
    assert judge(Case(rf"{result.fix} = \frac{{a}}{{b}} + \frac{{a}}{{b^2}}", GAMMA)).accepted


@pytest.mark.parametrize(
    ("given", "claim", "advice"),
    [
        (MATRICES, r"\nabla_x x^T A x = 2 A x", "true if A is symmetric"),
        ((), r"\sqrt{x^2} = x", "true if x > 0"),
        (("x > 0",), r"\log x < x - 1", r"true with \le for <"),
    ],
)
def test_a_missing_hypothesis_or_another_order_is_named(given, claim, advice):
    assert advice in judge(Case(claim, given)).advice


def test_a_fix_may_be_undefined_where_what_was_written_is():
    given = (r"x \in \mathbb{R}^n", r"r \in \mathbb{R}_+^n", r"w \in \mathbb{R}")
    claim = r"\arg\min_w \sum_i r_i (1 - w x_i)^2 = \frac{\sum_i r_i^2 x_i}{\sum_i r_i^2 x_i^2}"
    assert "r_i^2" not in judge(Case(claim, given)).fix
