import pytest
import sympy

from proofs import check


def test_sympy_goes_in_and_comes_out():
    x, p = sympy.Symbol("x", real=True), sympy.Symbol("p", positive=True)
    assert check(sympy.Eq(sympy.log(p**2 + p), sympy.log(p) + sympy.log(p + 1))).verdict == "proved"
    assert check(sympy.Eq(sympy.Abs(x), x)).verdict == "wrong"
    assert check(sympy.Eq(sympy.Abs(x), x), given=[x > 1]).verdict == "proved"
    answer = check(r"\int_0^\infty t e^{-p t} \, dt = ?", given="p > 0").answer.sympy
    assert answer.subs(dict.fromkeys(answer.free_symbols, 2)) == sympy.Rational(1, 4)


def test_a_notebook_shows_typeset_verdicts():
    shell = pytest.importorskip("IPython").InteractiveShell.instance()
    from IPython.utils.capture import capture_output

    shell.run_line_magic("load_ext", "proofs")
    with capture_output() as captured:
        shell.run_cell_magic("derive", "", "given x > 0\n\\sqrt{x^2} = x\n\n\\log x = x")
    pages = [output.data["text/html"] for output in captured.outputs]
    assert [">proved<" in pages[0], ">wrong<" in pages[1], "<msqrt>" in pages[0]] == [True] * 3


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (r"\Phi(x) = 1", "unknown"),
        (r"\tanh(x^2) = 1", "unknown"),
        (r"\Phi(x) + \Phi(-x) = 1", "proved"),
        (r"\sum_{k=1}^{5000} k \cdot k! = 5001! - 1", "holds"),
    ],
)
def test_agreement_says_nothing_where_a_tail_is_beyond_any_precision(claim, verdict):
    assert check(claim, given="x > 1000").verdict == verdict


def test_a_series_that_cannot_be_summed_at_the_end_of_its_range_is_not_accepted():
    series = r"\sum_{k=1}^\infty \frac{(-1)^{k+1} \sin(k x)}{k} = \frac{x}{2}"
    assert check(series, given=r"-\pi \le x \le \pi").verdict == "unknown"
    assert check(series, given=r"-2 \le x \le 2").accepted
