"""Each line is: hypotheses, a way to write something, and a plain way to write the same."""

import pytest

from derive.printer import latex
from derive.reader import read, read_expression, readings
from derive.tree.traversal import expand_names

VECTORS = [r"x, y \in \mathbb{R}^n", r"A, B \in \mathbb{R}^{n \times n}"]
SMOOTH = [*VECTORS, r"f : \mathbb{R}^n \to \mathbb{R}"]
DATA = [r"x_i, y_i \in \mathbb{R}, \quad i = 1, \dots, n"]
NORMAL = [r"\sigma > 0", r"z \sim \mathcal{N}(\mu, \sigma^2)", r"w \mid z \sim \mathcal{N}(z, 1)"]
SAMPLE = [r"x_i \sim \mathrm{Poisson}(\lambda), \quad i = 1, \dots, n"]

SAME = [
    ([], r"\frac12 x", r"\frac{1}{2} x"),
    ([], r"\dfrac1n", r"\frac{1}{n}"),
    ([], r"{a \over b}", r"\frac{a}{b}"),
    ([], r"{n \choose k}", r"\binom{n}{k}"),
    ([], r"a \times b \cdot c", "a b c"),
    ([], r"10^12", r"10^{12}"),
    ([], r"1{,}000 x", "1000 x"),
    ([], r"x^\frac12", r"x^{\frac{1}{2}}"),
    ([], r"σ² − μ", r"\sigma^2 - \mu"),
    ([], r"log(x) + exp(y)", r"\log(x) + \exp(y)"),
    ([], r"\text{exp}\{-x\}", r"\exp(-x)"),
    ([], r"\exp{-x} y", r"\exp(-x) y"),
    ([], r"\ln 2 \pi x", r"\log(2 \pi x)"),
    ([], r"x \log x \sin y", r"x \log(x) \sin(y)"),
    ([], r"\log n!", r"\log(n!)"),
    ([], r"\log (n - 1)!", r"\log((n - 1)!)"),
    ([], r"\sin^2 x", r"(\sin(x))^2"),
    ([], r"\tan^{-1} x", r"\arctan(x)"),
    ([], r"2|x| |y|", r"2 \lvert x \rvert \lvert y \rvert"),
    ([], r"||x|-|y||", r"\left| \left| x \right| - \left| y \right| \right|"),
    ([], r"\mid x \mid", r"|x|"),
    ([], r"\underbrace{a b}_{= c} + \boxed{d} \tag{3}", r"a b + d"),
    ([], r"1 + 2 + \dots + n", r"\sum_{i=1}^n i"),
    ([], r"\mathbb{1}\{x > 0\}", r"[x > 0]"),
    ([], r"\mathbf{1}_{\{x > 0\}}", r"[x > 0]"),
    ([], r"I(x > 0)", r"[x > 0]"),
    ([], r"\mathbb{1}_{[a, b)}(x)", r"[a \le x < b]"),
    (
        [],
        r"\begin{cases} x, & \text{if $x > 0$}, \\ 0 & \text{otherwise.} \end{cases}",
        r"\begin{cases} x & x > 0 \\ 0 & \text{else} \end{cases}",
    ),
    ([], r"\sum_{s \in \{-1, 1\}} s x", r"(-1) x + 1 x"),
    ([], r"\sum_{k \ge 0} x^k", r"\sum_{k=0}^\infty x^k"),
    ([], r"\int_0^1 \frac{dx}{1 + x}", r"\int_0^1 \frac{1}{1 + x} dx"),
    ([], r"\int_0^1 dx \, x^2", r"\int_0^1 x^2 \, \mathrm{d}x"),
    ([], r"\int_0^1 \int_0^x x y \, dy \, dx", r"\int_0^1 \left( \int_0^x x y \, dy \right) dx"),
    ([], r"\frac{d}{dx} x^2 \Big|_{x=1}", r"\left. \frac{d}{dx} x^2 \right|_{x = 1}"),
    (
        [],
        r"\frac{\partial^2 x y}{\partial x \partial y}",
        r"\frac{\partial}{\partial x} \frac{\partial}{\partial y} x y",
    ),
    ([], r"\frac{d^2}{dx^2} x^3", r"\partial_x \partial_x x^3"),
    (
        [r"\sigma > 0"],
        r"\frac{\partial^2}{\partial (\sigma^2)^2} \sigma",
        r"\frac{\partial}{\partial \sigma^2} \frac{\partial}{\partial \sigma^2} \sigma",
    ),
    ([], r"\psi'(x) + \psi_1(y)", r"\psi^{(1)}(x) + \operatorname{trigamma}(y)"),
    ([], r"\lim_{x \to 0^+} x", r"\lim_{x \downarrow 0} x"),
    ([], r"d(x^2)/dx", r"\frac{d}{dx} x^2"),
    ([], r"\partial^2 (x y) / \partial x \partial y", r"\partial_x \partial_y (x y)"),
    ([], r"\frac{\delta x^2}{\delta x}", r"\frac{d}{dx} x^2"),
    ([], r"(x^2)'", r"\frac{d}{dx} x^2"),
    ([], r"x**2", "x^2"),
    ([], r"x \bmod 3", r"x - 3 \lfloor x / 3 \rfloor"),
    ([], r"x^+ - x^-", r"\max(x, 0) - \max(-x, 0)"),
    ([], r"\Sigma_{i=1}^n i", r"\sum_{i=1}^n i"),
    ([], r"1 + x + \dots + x^{n-1}", r"\sum_{i=0}^{n-1} x^i"),
    ([], r"1 + x + \frac{x^2}{2!} + \cdots", r"\sum_{i=0}^\infty \frac{x^i}{i!}"),
    ([], r"1 + 3 + \dots + (2n - 1)", r"\sum_{i=1}^n (2i - 1)"),
    ([], r"\int_0^1 x \dd x", r"\int_0^1 x \, dx"),
    ([r"\beta^{new} := 2 a", r"RSS = a^2"], r"\beta^\text{new} + \mathrm{RSS}", "2 a + a^2"),
    (["f(x) := x^3"], r"\frac{df}{dx}(2)", r"\left. \frac{d}{dx} x^3 \right|_{x = 2}"),
    (DATA, r"x_{(n)} - x_{(1)}", r"(\max_i x_i) - \min_i x_i"),
    (DATA, r"\#\{i : x_i > 0\} + \bar{x}_n", r"(\sum_{i : x_i > 0} 1) + \bar{x}"),
    (VECTORS, r"x[i] A[i, j]", "x_i A_{ij}"),
    (VECTORS, r"\sum_{i,j} a_{ij}", r"\sum_{i,j} A_{ij}"),
    (VECTORS, r"\sum_i a_i^T x", r"\sum_i (A_{i,:}^T)^T x"),
    (VECTORS, r"1^T x", r"\mathbf{1}^T x"),
    (VECTORS, r"\|x\|_{\ell_1}", r"\|x\|_1"),
    (VECTORS, r"\operatorname{logdet}(A)", r"\log(\det A)"),
    (NORMAL, r"E z^2 - E z E w", r"\mathbb{E}[z^2] - \mathbb{E}[z] \mathbb{E}[w]"),
    (NORMAL, r"\mathbb{E}[z; z > 0]", r"\mathbb{E}[z \mathbb{1}[z > 0]]"),
    (VECTORS, r"x' A^\mathsf{T} y", r"x^\top A^\top y"),
    (VECTORS, r"\mathbf{x}^{\intercal} \bm{y}", r"x^\top y"),
    (SMOOTH, r"\nabla_x f(x)^\top y + y^T \nabla_x^2 f(x) y", r"(\nabla_x f(x))^\top y + y^T (\nabla_x^2 f(x)) y"),
    (SMOOTH, r"\nabla f(x + y)^\top y", r"(\nabla f(x + y))^\top y"),
    (VECTORS, r"x \cdot A y", r"x^T (A y)"),
    (VECTORS, r"\langle x, y \rangle", r"x^T y"),
    (VECTORS, r"||x||^2_2", r"\lVert x \rVert^2"),
    (VECTORS, r"tr\{A B\} + {\rm Tr}(A)", r"\operatorname{tr}(A B) + \operatorname{tr} A"),
    (VECTORS, r"|A| \det B", r"\det(A) \det(B)"),
    (VECTORS, r"A^{-T}", r"(A^\top)^{-1}"),
    (VECTORS, r"A_{12}", r"A_{1, 2}"),
    (VECTORS, r"A x^T y", r"A (x^T y)"),
    (VECTORS, r"\sum_{ij} A_{ij}", r"\sum_{i=1}^n \sum_{j=1}^n A_{i,j}"),
    (VECTORS, r"\sum_{i,j=1}^n A_{ij}", r"\sum_{i=1}^n \sum_{j=1}^n A_{i,j}"),
    (VECTORS, r"\sum_{i<j} A_{ij}", r"\sum_i \sum_{j : i < j} A_{ij}"),
    (VECTORS, r"\operatorname{diag}(x_1, \ldots, x_n)", r"\operatorname{diag}(x)"),
    (VECTORS, r"\max(x_1, \dots, x_n)", r"\max_{1 \le i \le n} x_i"),
    (VECTORS, r"\underset{x}{\operatorname{arg\,min}} \; x^T x + 1", r"\arg\min_x (x^T x + 1)"),
    (VECTORS, r"\max_{\|x\| = 1} x^T y", r"\max_{x : \|x\| = 1} x^T y"),
    (DATA, r"\sum_i y_i \log x_i + (1 - y_i) x_i - 3", r"\sum_{i=1}^n (y_i \log x_i + (1 - y_i) x_i) - 3"),
    (DATA, r"\sum_{i \in [n]} x_i + \sum_{i=1}^n y_i", r"(\sum_{i=1}^n x_i) + (\sum_{i=1}^n y_i)"),
    (DATA, r"x_1 x_2 \cdots x_n", r"\prod_{i=1}^n x_i"),
    (DATA, r"\sum_i x^2_i", r"\sum_i {x_i}^2"),
    (
        [r"x^{(i)} \in \mathbb{R}^d, \; i = 1, 2, \ldots, m"],
        r"\sum_i x^{(i)T} x^{(i)}",
        r"\sum_{i=1}^m {x^{(i)}}^T x^{(i)}",
    ),
    ([r"w_{ML} \in \mathbb{R}^d"], r"w_\text{ML}", r"w_{\mathrm{ML}}"),
    ([r"\boldsymbol{\mu_k} \in \mathbb{R}^d, k = 1, ..., K"], r"\sum_k \mu_k", r"\sum_k {\boldsymbol\mu}_k"),
    (NORMAL, r"E[z | z > 0]", r"\mathbb{E}(z \mid z > 0)"),
    (NORMAL, r"\mathbb{E}[ |z| \mid |w| < 1 ]", r"\mathbb{E}[\lvert z \rvert \mid \lvert w \rvert < 1]"),
    (NORMAL, r"\Pr\{z > 0, w > 0\}", r"P(z > 0 \text{ and } w > 0)"),
    (NORMAL, r"\mathbb{V}[z]", r"\operatorname{var}(z)"),
    (NORMAL, r"F_z(1)", r"P(z \le 1)"),
    (NORMAL, r"p(z; \mu, \sigma)", r"p(z)"),
    (NORMAL, r"\mathbb{E}_{p(z \mid w)}[z]", r"\mathbb{E}[z \mid w]"),
    (NORMAL, r"N(1; 0, 2)", r"\mathcal{N}(1 \mid 0, 2)"),
    (NORMAL, r"D_{KL}(\mathcal{N}(0, 1) || \mathcal{N}(1, 1))", r"\mathrm{KL}(\mathcal{N}(0, 1) \| \mathcal{N}(1, 1))"),
    (SAMPLE, r"p(x_{1:n})", r"p(x_1, x_2, \ldots, x_n)"),
]


def tree(text, given):
    return expand_names(read_expression(text, given)[0])


@pytest.mark.parametrize(("given", "spelling", "plain"), SAME, ids=[row[1] for row in SAME])
def test_spellings_of_one_formula(given, spelling, plain):
    assert tree(spelling, given) == tree(plain, given)


SAME_HYPOTHESES = [
    ([r"x_1, \dots, x_n \overset{\text{iid}}{\sim} \text{Pois}(\lambda)"], SAMPLE),
    ([r"x_i \sim \operatorname{Poisson}(\lambda) \text{ for } i = 1, \ldots, n"], SAMPLE),
    ([r"x_i \sim Poisson(\lambda) \quad \forall i \in \{1, \dots, n\}"], SAMPLE),
    ([r"x_i \sim Poisson(\lambda) \; (1 \le i \le n)"], SAMPLE),
    ([r"p \in (0, 1)"], [r"0 < p < 1"]),
    ([r"a > 0, b > 0"], [r"a, b \in \mathbb{R}_+"]),
    ([r"a, b > 0"], [r"a \in \mathbb{R}^{+}", r"b \in \mathbb{R}_{>0}"]),
    ([r"\pi \in \Delta^{K-1}"], [r"\pi \in \Delta_K"]),
    ([r"S \in \mathbb{S}^d_{++}"], [r"S \succ 0", r"S \in \mathbb{R}^{d \times d}"]),
    ([r"S \in \mathbb{R}^{d \times d}", r"S \text{ positive definite}"], [r"S \succ 0"]),
    ([r"w \mid z \sim N(z, 1)", r"z \sim \chi^2_k"], [r"z \sim \chi^2(k)", r"w \sim \mathcal{N}(z, 1)"]),
    ([r"x_1, \dots, x_n \text{ i.i.d. } \mathcal{P}(\lambda)"], SAMPLE),
    ([r"x_1, \dots, x_n \sim_{iid} \text{Pois}(\lambda)"], SAMPLE),
    ([r"x \sim \mathrm{Gamma}(\text{scale} = s, \text{shape} = a)"], [r"x \sim \mathrm{Gamma}(a, 1/s)"]),
    ([r"x \sim N(\mu = 1, \sigma = 2)"], [r"x \sim N(1, 2^2)"]),
    ([r"x, y \sim N(0, 1)", r"x \perp\!\!\!\perp y"], [r"x, y \sim N(0, 1)"]),
    ([r"y = \pm 1"], [r"y \in \{-1, 1\}"]),
    ([r"a, b \text{ are positive}"], ["a, b > 0"]),
    ([r"f : x \mapsto x^2", r"2 a =: m"], ["f(x) := x^2", "m := 2 a"]),
    (
        [r"X \in \mathbb{R}^{n \times d}", r"\operatorname{rank}(X) = d"],
        [r"X \in \mathbb{R}^{n \times d}", r"X^T X \succ 0"],
    ),
    ([r"Q \in \mathbb{R}^{n \times n}", r"Q \text{ is orthogonal}"], [r"Q \in \mathbb{R}^{n \times n}", "Q^T Q = I"]),
    ([r"m = 2 a"], [r"m \triangleq 2 a"]),
]


@pytest.mark.parametrize(("spelling", "plain"), SAME_HYPOTHESES, ids=[row[0][0] for row in SAME_HYPOTHESES])
def test_spellings_of_one_hypothesis(spelling, plain):
    one, other = (read("1 = 1", given).hypotheses for given in (spelling, plain))
    assert (set(one.symbols), set(one.facts), one.model, one.definitions) == (
        set(other.symbols),
        set(other.facts),
        other.model,
        other.definitions,
    )


@pytest.mark.parametrize(
    ("given", "text", "meanings"),
    [
        ([], r"a / b c", [r"\frac{a}{b c}", r"\frac{a}{b} c"]),
        ([], r"\log(x)^2", [r"(\log x)^2", r"\log(x^2)"]),
        ([], r"\log x \cdot y", [r"\log(x) y", r"\log(x y)"]),
        (VECTORS, r"A B \odot A", [r"(A B) \odot A", r"A (B \odot A)"]),
    ],
)
def test_an_ambiguous_formula_has_each_reading(given, text, meanings):
    found = [problem.claims[0].left for problem in readings(f"{text} = 0", given)]
    assert found == [tree(meaning, given) for meaning in meanings]


@pytest.mark.parametrize(
    ("given", "claim", "ranks"),
    [
        ([], r"\nabla_x x^T A x = 2 A x", {"x": 1, "A": 2}),
        ([], r"\operatorname{tr}(A B) = \operatorname{tr}(B A)", {"A": 2, "B": 2}),
        ([], r"\|y - X w\|^2 = (y - X w)^T (y - X w)", {"y": 1, "X": 2, "w": 1}),
        ([], r"\frac{\partial}{\partial x_k} \sum_{i=1}^n x_i^2 = 2 x_k", {"x": 1, "k": 0}),
        (
            [],
            r"(\mathbf{A} + \lambda I) \mathbf{v} = \lambda \mathbf{v}",
            {r"\mathbf{A}": 2, r"\mathbf{v}": 1, r"\lambda": 0},
        ),
        ([r"\Sigma \succ 0", r"x \sim \mathcal{N}(\mu, \Sigma)"], r"\mathbb{E}[x] = \mu", {"x": 1, r"\mu": 1}),
        ([], r"a (b + c) = a b + a c", {"a": 0, "b": 0}),
    ],
)
def test_use_shows_the_shape_of_an_undeclared_letter(given, claim, ranks):
    found = {symbol.name: len(symbol.axes) for symbol in read(claim, given).hypotheses.symbols}
    assert {name: found[name] for name in ranks} == ranks


def test_equal_parts_keep_their_own_places_when_a_size_is_inferred():
    claim = "A = (A + I) - (A + I) + A"
    first, second, _ = read(claim, VECTORS).claims[0].right.terms
    assert (first.span.start, second.operand.span.start) == (claim.index("("), claim.rindex("("))


def test_a_claim_leaves_nothing_behind_for_the_next_with_the_same_hypotheses():
    given = ["a > 0", r"S := \sum_{i=1}^n y_i"]
    before = read("x + S = S + x", given)
    assert read(r"x^T x = \max_{b > 0} k! - b", given).hypotheses.symbols != before.hypotheses.symbols
    assert read("x + S = S + x", given) == before


@pytest.mark.parametrize(("opening", "closing"), [("h(1 + ", ")"), (r"\exp(", ")"), (r"\log(", ")^2")])
def test_deep_nesting_is_read_and_printed_in_one_pass(opening, closing):
    value, _ = read_expression(opening * 19 + "x" + closing * 19 + " + h", ["h > 0"])
    assert read_expression(latex(value), ["h > 0"])[0] == value
