"""The contract on how a case is read, through to its verdict."""

import pytest

from proofs.result import Case
from proofs.verdicts import judge

SQUARE = r"L \in \mathbb{R}^{n \times n}"
PAIR = [r"X, Y \sim \mathcal{N}(0, 1)"]
PARTITIONED = [
    r"m \in \mathbb{R}^p, A \in \mathbb{R}^{p \times p}, B \in \mathbb{R}^{p \times q}, C \in \mathbb{R}^{q \times q}",
    r"\begin{pmatrix} x \\ y \end{pmatrix} \sim \mathcal{N}\left( \begin{pmatrix} m \\ \mathbf{0} \end{pmatrix}, \begin{pmatrix} A & B \\ B^T & C \end{pmatrix} \right)",
]


@pytest.mark.parametrize(
    ("given", "claim", "verdict"),
    [
        ([], r"1 / 2 x = \frac{x}{2}", "true"),
        ([], r"1 / 2 x = \frac{1}{2 x}", "true"),
        ([], r"1 / 2 x = 2 x", "wrong"),
        ([], r"x \ge 0 \implies |x| = x", "true"),
        ([], r"x \le 0 \implies |x| = x", "wrong"),
        ([r"x \in \mathbb{R}"], r"x_+ + x_- = |x|", "true"),
        ([], r"\lg 8 = 3", "true"),
        ([SQUARE], r"L^\top_{ij} = L_{ji}", "true"),
        ([SQUARE], r"L^\top_{ij} = L_{ij}", "wrong"),
        ([SQUARE], r"\sum_k L^{-1}_{ik} L_{kj} = \delta_i^j", "true"),
        ([SQUARE], r"(L^{-1})_{ii} = L_{ii}^{-1}", "wrong"),
        ([r"z \in \mathbb{R}^n"], r"\operatorname{softmax}(z + c) = \operatorname{softmax}(z)", "true"),
        ([r"x^{(i)} \in \mathbb{R}^d, \quad i = 1, \dots, m"], r"\sum_i x^i_1 = \sum_i x^{(i)}_1", "true"),
        (PAIR, r"p(X) = \mathcal{N}(0, 1)", "true"),
        (PAIR, r"p(X) = \mathcal{N}(0, 2)", "wrong"),
        (PAIR, r"p(X) = \mathcal{N}_X(0, 1)", "unknown"),
        (PAIR, r"\log p(X) = -X^2 / 2 + c", "true"),
        (PAIR, r"\log p(X) = -X^2 + C_1", "wrong"),
        ([r"X \sim \mathcal{N}(c, 1)"], r"\log p(X) = -(X - 1)^2 / 2 + c", "wrong"),
        (PAIR, r"\log p(X, Y) = -X^2 / 2 + \text{terms not involving } X", "true"),
        ([], r"1 + 2 + 4 + \dots = 1", "unknown"),
        ([], r"d(x y) = x \, dy + y \, dx", "unknown"),
        ([], r"(c + d x)^2 = c^2 + d^2 x^2", "wrong"),
        ([], r"E[a X + b] = a E[X] + b", "unknown"),
        (["f(x, y) := x^2 y"], "f_x = 2 x y", "unknown"),
        (PAIR, r"\sigma_X = 1", "true"),
        (PAIR, r"P(X > z_\alpha) = \alpha", "unknown"),
        ([*PAIR, "Z := X + Y", r"X \perp Z"], r"\mathbb{E}[X Z] = 1", "unknown"),
        ([r"x \sim \mathrm{Gamma}(\alpha = 2, \beta = 3)"], r"\mathbb{E}[x] = 6", "unknown"),
        ([r"x_1, \dots, x_n \in \mathbb{R}", "n > 2"], r"x_{(2)} \le x_{(3)}", "unknown"),
        ([SQUARE], r"(L L^t)^t = L L^t", "true"),
        ([SQUARE], r"\det L = \prod_{i=1}^n \lambda_i", "unknown"),
        ([SQUARE], r"L^T L = \sum_i l_i l_i^T", "true"),
        ([SQUARE], r"L^T L = 2 \sum_i l_i l_i^T", "wrong"),
        ([SQUARE], r"1^T L 1 = \operatorname{tr}(L 11^T)", "true"),
        ([SQUARE, r"L \text{ is lower triangular}"], r"\det L = \prod_i L_{ii}", "true"),
        ([SQUARE, r"L \text{ is lower triangular}"], r"L = L^T", "wrong"),
        ([], r"f(x + y) = f(x) + f(y)", "unknown"),
        ([], r"\frac{d}{dx} f(2x) = 2 f'(2x)", "true"),
        ([], r"\frac{dy}{dx} = 2x", "unknown"),
        ([r"x \in \mathbb{R}^n"], r"\hat{\mu} = \bar{x}", "unknown"),
        ([r"A \in \mathbb{R}^{n \times n}"], r"\det e^A = e^{\operatorname{tr} A}", "unknown"),
        ([r"k \in \mathbb{N}", "c := k"], r"\sum_{k=1}^n c = n c", "true"),
        ([r"\sigma^2 > 0"], r"\sqrt{\sigma^2} = \sigma", "true"),
        ([r"s^2 := a^2 + 1"], r"s^4 = (a^2 + 1) s \cdot s", "true"),
        ([r"r_t \in \mathbb{R}, \quad t = 0, \dots, T"], r"\sum_{t=0}^T r_t = r_0 + \sum_{t=1}^T r_t", "true"),
        ([r"n \in \mathbb{N}_0"], r"\sum_{i=1}^n 1 > 0", "wrong"),
        ([r"x > 0", r"x < 0"], "x = x", "unknown"),
        ([], r"\int x^2 \, dx = \frac{x^3}{3} + C", "true"),
        ([], r"1 + 1 = 2 = 3 = 3", "wrong"),
        (["a > 0"], r"H(t_a) = H(t_{a + 0})", "true"),
        ([r"t_i \sim \mathrm{Bernoulli}(1/2), \quad i = 1, \dots, n"], r"H(t_1) = \log 2", "true"),
        (
            [r"\theta \sim \mathcal{N}(0, 1)", r"x \sim \mathcal{N}(\theta, 1)"],
            r"\mathrm{KL}(p(\theta, x) \| p(\theta) p(x)) = 0",
            "unknown",
        ),
        (PARTITIONED, r"\mathbb{E}[x \mid y] = m + B C^{-1} y", "true"),
        (PARTITIONED, r"\operatorname{Cov}(x \mid y) = A", "wrong"),
        ([*PAIR, r"\operatorname{Cov}(X, Y) = \rho"], r"\operatorname{Var}(X + Y) = 2", "unknown"),
        ([*PAIR, "X > 0"], r"\mathbb{E}[X] = 0", "unknown"),
        (PAIR, r"\mathbb{E}(X - 1)^2 = 2", "true"),
        (PAIR, r"\mathbb{E}(X)^2 = 1", "wrong"),
        ([*PAIR, r"n \in \mathbb{N}"], r"\mathbb{E}[X^{2n}] = (2n - 1)!!", "true"),
        (PAIR, "P(X < 40) = 1", "wrong"),
        ([r"p, q \in \Delta_K"], r"\mathrm{KL}(p \| q) \le 100", "wrong"),
        ([r"\pi \in (0, 1)"], r"\pi \mathcal{N}(0 \mid 0, 1) = \pi / \sqrt{2\pi}", "true"),
        ([r"\pi \in (0, 1)"], r"\sin(2\pi) = 0", "wrong"),
        ([], r"\epsilon = \varepsilon", "wrong"),
        ([r"\epsilon > 0"], r"\varepsilon > 0", "true"),
        ([], r"2\frac{1}{2} = \frac52", "true"),
        ([], "1.5e3 + 1e-1 = 1500.1", "true"),
        ([], r"e^{10} \approx 22000", "true"),
        ([], r"e^{10} \approx 21000", "wrong"),
        ([], "i^2 = -1", "unknown"),
        ([], r"\sin 30^\circ = 1/2", "true"),
        ([], "x^T = x", "unknown"),
        ([], r"\det(A + B) = \det A + \det B", "wrong"),
        ([], r"(A B)^{-1} \det A = A^{-1} B^{-1} \det A", "wrong"),
        ([r"x \in \mathbb{R}^n"], r"\sum_{j \ne i} x_j = \sum_j x_j - x_i", "true"),
        ([], r"s + t - s \vee t = s \wedge t", "true"),
        (PAIR, r"P(X > 0 \wedge Y > 0) = \mathbb{V}\mathrm{ar}[X / 2]", "true"),
        ([], "s = s, t", "unknown"),
        ([], r"\sqrt{x^2} = x \quad (x > 0)", "true"),
        ([], r"\sqrt{x^2} = x \text{ if } x \ge 0", "true"),
        ([], r"x + x = 2x \qquad (3)", "true"),
        ([], r"\cot^{-1}(1) = \pi / 4", "unknown"),
        ([r"x \sim \mathrm{Exponential}(1)"], r"\mathbb{E}[\log x] = -\gamma", "true"),
        ([], r"(1 + \gamma)^2 = 1 + \gamma^2", "wrong"),
        ([], "J_0(0) = 1", "unknown"),
        ([], "[0, 1] = (0, 1)", "unknown"),
        (PAIR, r"\mathbb{E}[X \mid X > -30] = 0", "unknown"),
        ([r"H := I - \frac{1}{n} \mathbf{1} \mathbf{1}^\top"], "H^2 = H", "true"),
        ([SQUARE], r"\|L\|_F = \|L\|_2", "wrong"),
        ([SQUARE], r"\|L\|_2^2 = \operatorname{tr}(L^\top L)", "unknown"),
        ([], r"\min_{u_{1}, u_{2}} \left( u_{1}^2 + u_{2}^2 \right) = 0", "true"),
        ([], r"(w - m)^2 = w^2 - 2 m w + \text{const w.r.t. } w", "true"),
        ([], r"(w - m)^2 = w^2 - 2 m w + \text{const w.r.t. } m", "wrong"),
        (
            [r"x \in \mathbb{R}^2"],
            r"\arg\min_{x : x_1 + x_2 = 1, x_2 \le 2 x_1} (x^T x - 1) = \arg\min_{x : x_1 + x_2 = 1, x_2 \le 2 x_1} x^T x",
            "unknown",
        ),
        (["0 < a, b < 1"], "a b < b", "true"),
        ([SQUARE, r"L_{ij} = 0, \quad i < j"], r"\det L = \prod_{i=1}^n L_{ii}", "true"),
        ([SQUARE, r"L_{ij} = 0 \text{ for } i < j"], r"\det L = 0", "wrong"),
        ([SQUARE, r"x \in \mathbb{R}^n", r"x^T L x > 0, \quad \forall x \ne 0"], r"\operatorname{tr} L > 0", "unknown"),
        ([SQUARE, r"\sum_{j=1}^n L_{ij} = 1"], r"L \mathbf{1} = \mathbf{1}", "true"),
        ([r"f : \mathbb{R} \to \mathbb{R}", "f(-x) = -f(x)"], "f(0) = 0", "unknown"),
        ([r"y \in \mathbb{R}", r"\epsilon \sim \mathcal{N}(0, 1)", r"y = a + \epsilon"], r"\mathbb{E}[y] = a", "true"),
        (["x_1 = 1"], r"\sum_{i=1}^n x_i^2 \ge 1", "true"),
        (["x_i > 0", r"i = 1, \dots, n"], r"\sum_{i=1}^n x_i > 0", "true"),
        ([], r"\sqrt{x^2} = x, \quad x > 0", "true"),
        ([], r"\frac{d}{dx} [u(x) v(x)] = u'(x) v(x) + u(x) v'(x)", "true"),
        (
            [r"x_i \sim \mathcal{N}(0, 1), \quad i = 1, \dots, n"],
            r"p(x_1, \dots, x_n) = \mathcal{N}(x \mid 0, I)",
            "true",
        ),
        (
            [r"t \sim \mathrm{Gamma}(1, 1)", r"x_i \mid t \sim \mathcal{N}(0, 1/t), \quad i = 1, \dots, n"],
            r"t \mid x_1, \dots, x_n \sim \mathrm{Gamma}(1 + n/2, 1 + x^T x / 2)",
            "true",
        ),
        ([r"\theta \sim \mathrm{Dir}(1, 1)"], r"H(\theta) = 0", "true"),
    ],
)
def test_verdict(given, claim, verdict):
    result = judge(Case(claim, tuple(given), mend=False))
    assert ("true" if result.accepted else result.verdict) == verdict


VECTORS = [r"x, y \in \mathbb{R}^n", r"A \in \mathbb{R}^{n \times n}"]
SMOOTH = [*VECTORS, r"f : \mathbb{R}^n \to \mathbb{R}"]
BINOMIAL = [r"X \sim \mathrm{Bin}(n, p)"]
SAMPLE = [r"X_1, \dots, X_n \sim \mathcal{N}(\mu, \sigma^2)"]
BAYES = [r"\theta \sim \mathcal{N}(0, 1)", r"y_i \mid \theta \sim \mathcal{N}(\theta, 1), \quad i = 1, \dots, n"]
DATA = [r"x_1, \dots, x_n \in \mathbb{R}"]
ENCODER = [r"m, s \in \mathbb{R}_+^d", r"u \sim \mathcal{N}(0, I_d)"]


@pytest.mark.parametrize(
    ("given", "true", "slip"),
    [
        (VECTORS, r"(x - y)^2 = \|x - y\|^2", r"x^2 = x x^T"),
        (VECTORS, r"(x, y) = y^T x", r"(x, y) = x y^T"),
        (VECTORS, r"x \otimes y = x y^T", r"\operatorname{vec}(x y^T) = x \otimes y"),
        (VECTORS, r"\nabla_x x^T y + \|x\|^2 = y + 2x", r"\nabla_x (x^T y + x^T x) = \nabla_x x^T y + x^T x"),
        (VECTORS, r"A A^{-1} = \mathbb{1}", r"(I + A) x = (1 + A) x"),
        (VECTORS, r"\sum_i \sigma(x)_i = 1", r"\sum_i \operatorname{sigmoid}(x)_i = 1"),
        (VECTORS, r"\sum_i \operatorname{softmax}(x_i) = 1", r"\operatorname{softmax}(x_i) = 1"),
        (VECTORS, r"\tanh'(x) = 1 - \tanh(x) \odot \tanh(x)", r"\tanh'(x) = 1 - \tanh(x)"),
        ([*VECTORS, "H := A A^T"], r"h_{ii} \ge 0", r"h_{ij} \ge 0"),
        (PAIR, r"E[X - Y]^2 = 2", r"E[X - Y]^2 = E[(X - Y)^2]"),
        (PAIR, r"E(X - 1)(Y - 1) = 1", r"E(X) Y = E(X Y) + 1"),
        (PAIR, r"\sigma^2(X + Y) = 2", r"\sigma_{X + Y} = \sigma_X + \sigma_Y"),
        (PAIR, r"\rho(X, Y) = \sigma_{XY} + \mu_X", r"\rho_{XY} = 1"),
        (PAIR, r"I(X, Y) = 0", r"I(X, Y) = 1"),
        (BINOMIAL, r"\operatorname{Var}(X) = n p q", r"\operatorname{Var}(X) = p q"),
        ([r"X \sim \mathrm{Exp}(1)"], r"f_X(x) = e^{-x}", r"f_X(x) = e^{x}"),
        ([r"X \sim \mathrm{Geom}(p)"], r"P(X = k) = (1 - p)^{k - 1} p", r"P(X = k) = (1 - p)^k p"),
        (SAMPLE, r"\operatorname{Var}(X) = \sigma^2", r"E[X^T X] = \sigma^2 + \mu^2"),
        (BAYES, r"\operatorname{Var}(\theta \mid \mathcal{D}) = 1 / (n + 1)", r"\operatorname{Var}(\theta \mid D) = 1"),
        (BAYES, r"\pi(\theta \mid y) \propto \pi(\theta) p(y \mid \theta)", r"\pi(\theta \mid y) \propto \pi(\theta)"),
        (BAYES, r"E_\theta[\bar y] = \theta", r"E_\theta[\bar y] = n \theta"),
        (DATA, r"\min(x_i) \le \bar x \le \max x_i", r"\max x_i \le \bar x"),
        (DATA, r"\Sigma x_i = n \bar x", r"\Sigma_i x_i^2 = n \bar x^2"),
        (ENCODER, r"m + s \odot u \sim \mathcal{N}(m, s^2 I)", r"m + s \odot u \sim \mathcal{N}(m, s)"),
        (BINOMIAL, r"E[X^2] = \sigma^2 + \mu^2", r"E[X^2] = \mu^2"),
        ([r"X \sim \mathrm{Exp}(a)"], r"p(x \mid a) = a e^{-a x}", r"p(x \mid \theta) = e^{-a x}"),
        (VECTORS, r"\frac{\partial}{\partial y_j} x^T y = x^j", r"\frac{\partial}{\partial y_j} x^T y = y^j"),
        (VECTORS, r"\nabla \|A x\|^2 = 2 A^T A x", r"\nabla (x^T A x) = 2 A x"),
        (SMOOTH, r"\nabla [f(A x)] = A^T \nabla f(A x)", r"\nabla [f(A x)] = \nabla f(A x)"),
        (DATA, r"n \bar x = k \text{ where } k = \sum_i x_i", r"\bar x = k, \quad k := \sum_i x_i"),
        (PAIR, r"\sigma(X) \sigma(Y) = 1", r"E[\sigma(X)] = 1"),
        (VECTORS, r"(A x)(i) = \sum_j A(i, j) x(j)", r"(A x)[i] = \sum_j A[j, i] x[j]"),
        (VECTORS, r"A^2_{ij} = \sum_k A_{ik} A_{kj}", r"A_{ij}^2 = \sum_k A_{ik} A_{kj}"),
        (BINOMIAL, r"\sum_x x P(X = x) = n p", r"\sum_x x p_X(x) = p"),
        (
            [r"\Phi \in \mathbb{R}^{N \times M}"],
            r"\Phi^T \Phi = \sum_n \phi_n \phi_n^T",
            r"\Phi^T \Phi = 2 \sum_n \phi_n \phi_n^T",
        ),
        (["p = N(m, 1)", "q = N(0, 1)"], r"KL(p \| q) = m^2 / 2", r"KL(p \| q) = m^2"),
        (["q := N(m, 1)"], r"\int x q(x) \, dx = m", r"q(m) = 1"),
        ([r"u \in \mathbb{R}^d", r"J := \exp(u^\top c)"], r"\nabla_c J = J u", r"\nabla_c J = u"),
        ([], r"\int_0^12x \, dx = 1", r"2^10 = 1000"),
        ([], r"\pdv[2]{x^3}{x} + \pdv{x y}{x}{y} = 6x + 1", r"\dv{x} x^3 = 3x"),
        ([], r"(1 + 1/n)^n \to e \text{ as } n \to \infty", r"1/n \to 1 \text{ as } n \to \infty"),
        ([], r"x + 1/x \ge 2, \quad x > 0", r"x + 1/x \ge 2 \quad \text{for all real } x"),
    ],
)
def test_a_custom_is_read_and_hides_no_slip(given, true, slip):
    assert judge(Case(true, tuple(given), prove=False)).accepted
    assert judge(Case(slip, tuple(given), mend=False)).verdict == "wrong"


@pytest.mark.parametrize(
    ("given", "claim", "reason"),
    [
        ([], r"H_n = \sum_{k=1}^n 1/k", "what H_n is"),
        (DATA, r"(n - 1) s^2 = \sum_i (x_i - \bar x)^2", "what s is"),
        (PAIR, r"p(X) = \frac{1}{Z} e^{-X^2 / 2}", "what Z is"),
        (BAYES, r"\theta \mid y \sim \mathcal{N}(m_n, 1 / (n + 1))", "what m_n is"),
        (BAYES, r"\operatorname{Var}(\theta \mid Y) = 1 / (n + 1)", "what Y is"),
        (VECTORS, r"x^T A x \le \lambda_{\max} x^T x", r"what \lambda_{\mathrm{max}} is"),
        (DATA, r"\|X\|_F^2 = \sum_i x_i^2", "what X is"),
        (SMOOTH, r"\sum_i \partial_i f(x) = \mathbf{1}^T \nabla f(x)", "name the entry"),
        (BINOMIAL, r"I(p) = \frac{n}{p (1 - p)}", "I(…) is read as a product"),
        (VECTORS, r"A^T e = 0", "Euler's number"),
        (VECTORS, r"\Delta_x \|x\|^2 = 2 n", r"what \Delta_x is"),
        ([], r"\frac{d}{dx} y^2 = 2 y y'", "depend on each other"),
        ([], r"|x| = x \quad \text{(as it is positive)}", "is not read"),
    ],
)
def test_a_name_or_a_remark_that_is_not_explained_makes_no_claim_wrong(given, claim, reason):
    result = judge(Case(claim, tuple(given)))
    assert result.verdict == "unknown" and reason in result.reason


@pytest.mark.parametrize(
    "claim",
    [
        r"\operatorname{Var}(t X) = 1",
        r"\operatorname{Var}(X) = \operatorname{Var}(c X)",
        r"E[X^2] = E[(X - t)^2] + t^2",
    ],
)
def test_a_letter_that_stands_for_any_number_needs_no_explanation(claim):
    assert judge(Case(claim, tuple(PAIR), mend=False)).verdict == "wrong"


def test_a_remark_after_a_true_claim_is_reported():
    result = judge(Case(r"(a + b)^2 = a^2 + 2ab + b^2 \quad \text{by the binomial theorem}"))
    assert result.accepted and "binomial theorem" in result.assuming[0]


def test_a_bounded_scalar_is_not_taken_for_a_matrix():
    assert not judge(Case(r"A + \lambda = A + \lambda I", (*VECTORS, r"\lambda > 0"))).accepted


def test_the_report_says_which_reading_held():
    assert "a/bc is (a/b)c" in judge(Case(r"1 / 2 x = \frac{x}{2}")).assuming


@pytest.mark.parametrize(
    ("given", "claim"),
    [
        ([r"x \sim \mathcal{N}(m, 1)", r"\mathbb{E}[x^2] = 1"], "m^2 + 2 = 2"),
        ([r"E[X] = \mu", r"E[Y] = \nu"], r"E[X + Y] = \mu + \nu"),
        ([r"E[X] = \mu"], r"E[2 X] = 2 \mu"),
    ],
)
def test_a_stated_mean_does_not_define_the_letter_e(given, claim):
    assert judge(Case(claim, tuple(given), mend=False)).verdict != "wrong"
