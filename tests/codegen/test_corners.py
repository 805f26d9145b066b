"""Inputs that verification does not draw: large sizes, infinities, and plain numbers."""

from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse

from derive.errors import DeriveError
from numeric.codegen import TARGETS
from proofs import generate

SQUARE = [r"A \in \mathbb{R}^{n \times n}", r"x \in \mathbb{R}^n"]
on_each_target = pytest.mark.parametrize("target", [each for each in TARGETS if find_spec(each)])


@pytest.mark.parametrize(
    ("formula", "times"), [(r"\log |\det A|", 1), (r"\log ((\det A)^2)", 2), (r"\log \frac{1}{|\det A|}", -1)]
)
def test_a_logarithm_undoes_a_determinant_of_either_sign(formula, times):
    matrix = np.random.default_rng(0).normal(size=(400, 400))
    assert generate(f"f(A) := {formula}", SQUARE)(matrix) == pytest.approx(times * np.linalg.slogdet(matrix)[1])


@pytest.mark.parametrize(
    ("formula", "times"),
    [
        (r"\log \left| \prod_{i=1}^n x_i \right|", 1),
        (r"\log \frac{1}{\prod_{i=1}^n x_i}", -1),
        (r"\log ((\prod_{i=1}^n x_i)^2)", 2),
    ],
)
def test_a_logarithm_undoes_a_long_product(formula, times):
    assert generate(f"f(x) := {formula}", SQUARE)(np.full(1000, -10)) == pytest.approx(times * 1000 * np.log(10))


@on_each_target
def test_a_root_or_a_quotient_of_long_products_stays_in_range(target):
    function = generate(
        r"f(x) := ((\prod_{i=1}^n x_i)^{1/n}, \frac{\prod_{i=1}^n x_i}{\prod_{i=1}^n (x_i + 10^{-4})})", SQUARE, target
    )
    assert [float(each) for each in function(np.full(1000, -0.1))] == pytest.approx([0.1, 0.999**-1000])
    assert [float(each) for each in function([0, 2])] == [0, 0]


@on_each_target
def test_two_infinite_exponents(target):
    values = [-np.inf, np.inf, np.nan, 0]
    found = generate(r"f(a, b) := \log(e^a + e^b)", target=target)(values, values)
    np.testing.assert_allclose(np.asarray(found), [-np.inf, np.inf, np.nan, np.log(2)])


@on_each_target
def test_a_power_of_a_size_may_pass_64_bits(target):
    assert float(generate("f(x) := n^8 x_1", SQUARE, target)(np.ones(1000))) == pytest.approx(1e24)
    inside_a_loop = generate(r"f(x) := \sum_{i=1}^n \sin(x_i / n^8) n^8", SQUARE, target)
    assert float(inside_a_loop(np.ones(1000))) == pytest.approx(1000)


@on_each_target
def test_a_maximum_keeps_a_nan(target):
    assert np.isnan(float(generate(r"f(x) := \max_i \sin(x_i)", SQUARE, target)([1, np.nan, 2])))


@pytest.mark.filterwarnings("ignore::proofs.generation.InaccuracyWarning")
def test_a_binomial_coefficient_at_the_poles_of_gamma():
    choose = generate(r"f(x, k) := \binom{x}{k}", [r"k \in \mathbb{N}_0", r"x \in \mathbb{R}"])
    assert choose([-3, -3, -1, 4, 0.5], [1, 2, 0, 7, 2]) == pytest.approx([-3, 6, 1, 0, -1 / 8])


@on_each_target
@pytest.mark.parametrize("x", [0.5, -3])
def test_an_argument_that_was_taken_for_a_count_is_checked(target, x):
    choose = generate(r"f(x) := \binom{x}{2}", target=target)
    assert float(choose(4)) == pytest.approx(6)
    with pytest.raises(ValueError, match="x was read as an integer from 0 up"):
        choose(x)


def test_a_product_of_two_sparse_matrices_can_be_factorised():
    counts = np.random.default_rng(0).poisson(1, (30, 3))
    function = generate(r"f(X) := \log \det(X^\top X + I_d)", [r"X \in \mathbb{N}_0^{n \times d}"])
    gram = generate(r"f(X) := X^\top X", [r"X \in \mathbb{N}_0^{n \times d}"])(sparse.csr_array(counts))
    assert isinstance(gram, np.ndarray)
    assert function(sparse.csr_array(counts)) == pytest.approx(np.linalg.slogdet(gram + np.eye(3))[1])


def test_a_constant_output_at_a_plain_number():
    assert generate(r"f(x) := (x^2, \frac{d^2}{dx^2} x^2)")(3) == (9, 2)


def test_a_result_is_not_the_callers_array():
    matrix = np.eye(2)
    assert not np.shares_memory(generate(r"f(A) := A^\top", SQUARE)(matrix), matrix)


@pytest.mark.filterwarnings("ignore::proofs.generation.InaccuracyWarning")
def test_a_value_that_is_zero_at_size_one_is_not_refused():
    gradient = generate(r"f(A, x) := \nabla_x \frac{x^\top A x}{x^\top x}", SQUARE)
    assert gradient([[1, 0], [0, 3]], [1, 1]) == pytest.approx([-1, 1])


@on_each_target
def test_a_root_of_squares_to_the_ends_of_the_floats(target):
    function = generate(r"f(x, y) := (\sqrt{x^2 + y^2}, \frac{x}{\sqrt{4 + x^2}})", target=target)
    scales = np.array([1e-300, 1e-200, 1e-160, 1, 1e160, 1e200, 1e307])
    length, ratio = map(np.asarray, function(-3 * scales, 4 * scales))
    np.testing.assert_allclose(length, 5 * scales, rtol=1e-14)
    np.testing.assert_allclose(ratio, -3 * scales / np.hypot(2, 3 * scales), rtol=1e-14)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp == 1024, reason="long doubles are doubles here")
@pytest.mark.parametrize(("formula", "point", "true"), [
    (r"\frac{x^y - 1}{y}", (10, 310), 1e308 / 3.1),
    (r"\frac{x y}{x + y}", (3e200, 6e200), 2e200),
    (r"\frac{x y}{x + y}", (3e-200, 6e-200), 2e-200),
    (r"\log \Gamma(y) - \log(1 + x^2 / y)", (1e200, 2), np.log(2) - 400 * np.log(10)),
])  # fmt: skip
def test_numpy_goes_on_where_a_value_on_the_way_leaves_the_floats(formula, point, true):
    function = generate(f"f(x, y) := {formula}", ["x > 0", "y > 0"])
    assert function(*point) == pytest.approx(true, rel=1e-12, abs=0)
    many = np.ones((40_000, 2))
    many[-1] = point
    assert function(*many.T)[[0, -1]] == pytest.approx([function(1, 1), true], rel=1e-12, abs=0)
    assert "No failure was found" in function.report


def test_an_overflow_that_no_form_avoids_is_reported():
    pytest.importorskip("torch")
    report = generate(r"f(x, y) := \frac{x^y - 1}{y}", ["x > 0"], "torch").report
    assert "Far outside that range it can fail" in report


def test_equal_outputs_are_separate_arrays():
    first, second = generate(r"f(x) := (\log(1 + e^x), \log(e^x + 1))")(np.zeros(3))
    assert not np.shares_memory(first, second)


@on_each_target
@pytest.mark.filterwarnings("error")
def test_reversed_and_read_only_arrays(target):
    x = np.arange(3.0)
    x.flags.writeable = False
    function = generate("f(x, y) := x - 2 y", target=target)
    assert np.asarray(function(x[::-1], x)).tolist() == [2, -1, -4]


@pytest.mark.parametrize(
    ("formula", "true"), [(r"\sqrt{a b}", 4), (r"\frac{1}{\sqrt{a b}}", 0.25), ("(4 a b)^{1/3}", 4)]
)
def test_a_root_of_a_product(formula, true):
    assert generate(f"f(a, b) := {formula}", ["a > 0", "b > 0"])(2, 8) == pytest.approx(true)


@on_each_target
def test_an_indicator_hides_what_is_undefined_or_overflows(target):
    function = generate(r"f(x) := \mathbb{1}[x > 0] \mathbb{1}[x < 9] \frac{\sqrt{x} e^{-x}}{9 - x}", target=target)
    np.testing.assert_allclose(np.asarray(function([-1e3, -1, 4, 9])), [0, 0, 0.4 * np.exp(-4), 0], rtol=1e-14)
    total = generate(r"f(x) := \sum_{i=1}^n \mathbb{1}[x_i > 0] \log x_i", SQUARE, target)
    assert float(total([-1, 0, 2, 3])) == pytest.approx(np.log(6))


@on_each_target
def test_terms_that_are_left_out_do_not_set_the_shift(target):
    given = [r"x, t \in \mathbb{R}^n", r"k \in \{1, \dots, n\}"]
    at_risk = r"\sum_{j=1}^n \mathbb{1}[t_j \ge t_k] e^{x_j}"
    function = generate(rf"f(x, t) := (\log {at_risk}, \frac{{e^{{x_k}}}}{{\sum_{{j=k}}^n e^{{x_j}}}})", given, target)
    logs, shares = map(np.asarray, function([3000, 1, 1], [1, 2, 3]))
    np.testing.assert_allclose(logs, [3000, 1 + np.log(2), 1], rtol=1e-14)
    np.testing.assert_allclose(shares, [1, 0.5, 1], rtol=1e-14)


@pytest.mark.filterwarnings("ignore::proofs.generation.InaccuracyWarning")
def test_a_root_brings_a_sum_of_powers_back_into_range():
    function = generate(r"f(x, s) := (\|x\|_s, (\frac{1}{n} \sum_{i=1}^n |x_i|^s)^{1/s})", [*SQUARE, r"s \ge 1"])
    assert function([-1e3, 0, 1e3, 1], 500) == pytest.approx([1e3 * 2**0.002, 1e3 * 0.5**0.002], rel=1e-13)
    assert function([0, 0], 3) == (0, 0)


def test_the_root_of_a_symmetric_product():
    given = [r"S, T \in \mathbb{R}^{d \times d}", r"S \succ 0", r"T \succ 0"]
    fidelity = generate(r"f(S, T) := \operatorname{tr}((S^{1/2} T S^{1/2})^{1/2})", given)
    s, t = np.array([[2, 1], [1, 3]]), np.array([[5, -2], [-2, 1]])
    assert fidelity(s, t) == pytest.approx(np.sqrt(np.linalg.eigvals(s @ t)).sum())
    with pytest.raises(DeriveError, match="symmetric"):
        generate(r"f(S, T) := (S T)^{1/2}", given)


@on_each_target
def test_a_long_linear_predictor_is_one_variable(target):
    predictor = "a + b x + c x^2 + g x^3 + h x^4 + k x^5"
    function = generate(rf"f(x, a, b, c, g, h, k) := \log \operatorname{{sigmoid}}({predictor})", target=target)
    found = np.asarray(function([-10, 0, 2], 1, 1, 1, 1, 1, 1))
    np.testing.assert_allclose(found, -np.logaddexp(0, [90909, -1, -63]), rtol=1e-13)
