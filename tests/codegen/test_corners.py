"""Inputs that verification does not draw: large sizes, infinities, and plain numbers."""

from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse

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
