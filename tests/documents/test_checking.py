"""True steps raise no alarm, and slips are found, in the ways that people write."""

import re

import pytest

from proofs.documents import check_document, read_document
from proofs.running.batch import Checker


@pytest.fixture(scope="module")
def checker():
    with Checker() as running:
        yield running


@pytest.fixture
def verdicts(checker, tmp_path):
    """Of the steps in displays."""

    def check(text):
        path = tmp_path / "homework.md"
        path.write_text(re.sub(r"\$\$.*?\$\$ ?", "\n\n\\g<0>\n\n", text), encoding="utf-8")
        document = read_document(path)
        return [
            "confirmed" if each.result.accepted else each.result.verdict
            for each in check_document(document, checker.judge_all)
            if document.blocks[each.step.block].kind == "display"
        ]

    return check


def problems(*texts):
    return "".join(f"## Problem {number}\n\n{text}\n\n" for number, text in enumerate(texts, 1))


SAMPLE = r"Let $x_1, \dots, x_n$ be i.i.d. $\mathcal{N}(0, v)$."
NO_SLIPS = {
    "a draw of another problem": problems(
        SAMPLE, r"Each $x_i$ is now a Poisson count, so $$\mathbb{E}[x_i^2] = \operatorname{Var}(x_i) + v^2$$"
    ),
    "a normal that stands in": r"Let $Y$ have mean $1$ and variance $1$. It is a waiting time: $$\mathbb{E}[Y^3] = 6$$",
    "a case that has ended": r"Let $h(u) = |u| + u^2$. For $u > 0$, $$h'(u) = 2u + 1$$ and otherwise $$h'(u) "
    r"= 2u - 1$$",
    "structure in words": r"Take a basis of eigenvectors and stack it in $Q$. $$\|Q^\top a\|^2 = a^\top Q "
    r"Q^\top Q Q^\top a$$",
    "a name given in words": r"Let $a > 0$ and $c > 0$, and call the sum of these $s$. $$a / s + c / s = s / s$$",
    "a hidden argument": r"Let $m > 0$, $r = \log m$ and $G(r) = m^2$. Then $$G'(r) = 2 m^2$$",
    "the meaning of a word": r"A map $g : \mathbb{R} \to \mathbb{R}$ is subadditive if $$g(a + b) \le g(a) + g(b)$$",
    "a posterior mean": r"$$\mathbb{E}[r \mid h] = h / 2$$ $$\frac{d}{dr} \log p(r \mid h) = \frac{h}{r}$$",
    "a score at a drawn point": r"Let $q(z) = \mathcal{N}(z \mid m, 1)$, $\epsilon \sim \mathcal{N}(0, 1)$ "
    r"and $z = m + \epsilon$. $$\frac{\partial}{\partial m} \log q(z) = z - m$$",
    "a branch in words": r"Let $r(a) = \max(0, 2a)$. Where the unit is active, $$r'(a) = 2$$",
    "a solution in words": r"Let $g(r) = k \log r - r$. At the mode, $$g''(r) = -1 / r$$",
    "a second equation": r"In balance $$u a = v c$$ and they add to one, so $$u = \frac{c}{a + c}$$",
    "rows in words": r"Each row of $A \in \mathbb{R}^{n \times n}$ sums to one, so we have "
    r"$$\sum_{i=1}^n \sum_{j=1}^n A_{ij} = \sum_{i=1}^n 1$$",
    "entries in words": r"The entries of $A \in \mathbb{R}^{n \times n}$ off the diagonal vanish. Expanding, "
    r"$$\operatorname{tr}(A A) = \sum_{i=1}^n A_{ii}^2$$",
    "centring in words": r"Let $x_1, \dots, x_n \in \mathbb{R}$. We subtract the mean first. Expanding, "
    r"$$\sum_{i=1}^n (x_i - a)^2 = \sum_{i=1}^n x_i^2 + n a^2$$",
    "a count of failures": r"Let $N \sim \mathrm{Geometric}(r)$ count the failures. $$\mathbb{E}[N] = (1 - r) / r$$",
    "a premise in words": r"Let $x \sim \mathrm{Bernoulli}(r)$. The coin is fair, so $$\operatorname{Var}(x) = 1/4$$",
    "the other classes": r"Let $z \in \mathbb{R}^K$. The true class is $c$, and $L = \sum_j z_j^2 - z_c$. "
    r"For the other classes we get $$\frac{\partial L}{\partial z_k} = 2 z_k$$",
    "a deviation in a density": r"Here $s$ is the standard deviation. Then "
    r"$$\log \mathcal{N}(x \mid 0, s) = -\log s - \frac{x^2}{2 s^2} - \frac12 \log 2\pi$$",
    "an index set apart": r"Let $z \in \mathbb{R}^K$. The true class is $c$, and $L = \sum_j z_j^2 - z_c$. "
    r"For $k \neq c$, $$\frac{\partial L}{\partial z_k} = 2 z_k$$",
    "a one-hot target": r"Let $z \in \mathbb{R}^K$ and $y$ be a one-hot vector. The true class is $c$, so we have "
    r"$$\sum_k y_k z_k = z_c$$",
    "two indices that differ": r"Let $z \in \mathbb{R}^K$ and $p_k = e^{z_k} / \sum_j e^{z_j}$. For $i \neq k$, "
    r"$$\frac{\partial p_i}{\partial z_k} = -p_i p_k$$",
    "a second loss": r"Let $a, b \in \mathbb{R}$. $$J = (a - b)^2$$ Try a robust fit instead. Then $$J = |a - b|$$",
    "a special case in unfamiliar words": r"Let $x \sim \mathcal{N}(m, v)$. A driftless walker has "
    r"$$\mathbb{E}[x^2] = v$$",
    "a special case said afterwards": r"Let $x \sim \mathcal{N}(m, v)$. Then $$\mathbb{E}[x^2] = v$$ "
    r"for a driftless walker.",
    "a term that the words make vanish": r"Let $x_1, \dots, x_n \in \mathbb{R}$. For detrended series we have "
    r"$$\sum_{i=1}^n (x_i - a)^2 = \sum_{i=1}^n x_i^2 + n a^2$$",
    "an equation with a bracket": r"Let $r, s > 0$. In the steady state $$v (v + r) = r s$$",
    "an equation that is then solved": r"$$2 (u + 1) = 3 u + 2$$ so $$u = 0$$",
    "an equation with a common factor": r"$$u^2 - 3 u = 2 u - 6$$",
    "two names that coincide": r"Let $k_0 > 0$ and $v = k_0 - k_1^2 / (k_0 + 1)$. At the twin input, "
    r"$$v = k_0 - k_0^2 / (k_0 + 1) = k_0 / (k_0 + 1)$$",
    "a reason in words": r"Let $u \in \mathbb{R}^n$. The columns were rescaled beforehand, so "
    r"$$\|c u\|^2 + u_1 = c^2 u^\top u + u_1 = c^2 + u_1$$",
    "a subject far from its verb": r"The residual $r$ of a fit is orthogonal to $f$. Expanding, "
    r"$$\|f + r\|^2 = f^\top f + 2 f^\top r + r^\top r = f^\top f + r^\top r$$",
    "a symmetric Dirichlet": r"Let $a \in \mathbb{R}_+^K$ and $w \sim \mathrm{Dir}(a)$. For a symmetric prior, "
    r"$$\mathbb{E}[w_k] = 1 / K$$",
    "all vanishes in words": r"Let $a, c \in \mathbb{R}$. Randomisation removes the confounder: "
    r"$$(a + c) - a = 2 c - c = 0$$",
    "a solution of another model": r"Let $J(a, b) = (y - a - b x)^2$. $$\frac{\partial J}{\partial b} = "
    r"-2 x (y - a - b x)$$ A line through the origin gives $$\hat b = y / x$$",
    "a solution of all cases": r"Let $c > 0$ and $h(w) = (w - z)^2 / 2 + c |w|$. For $w < 0$, $$h'(w) = w - z - c$$ "
    r"Altogether $$\hat w = \operatorname{sign}(z) \max(|z| - c, 0)$$",
    "a special value that is no new meaning": r"Let $a, c > 0$. $$s = a c / (a + c)$$ For twins $$s = a / 2$$ "
    r"Expanding, $$s (a + c) = (a + c) s = a c$$",
    "an equation that was imposed": r"Let $a, c > 0$. Because of the lever, we have $$a u = c v$$ Expanding, "
    r"$$(a u + 1) (c v + 1) = a u c v + a u + c v + 1 = a u c v + 2 a u + 1$$",
    "a letter that was a multiplier": problems(
        r"Let $a_i \ge 0$ for $i = 1, \dots, n$.",
        r"Let $c > 0$ and $Z(a) = c e^{-a} + e^a$. $$Z'(a) = e^a - c e^{-a} = 0$$ $$\Rightarrow e^{2a} = c$$",
    ),
    "a mean that is drawn anew": problems(
        SAMPLE, r"Let $\bar x \sim \mathcal{N}(m, 1)$. Then $$\mathbb{E}[\bar x] = m$$"
    ),
    "a size that is positive": SAMPLE
    + r" With $s = \sum_{i=1}^n x_i$ and $v > 0$, $$v / (n + v) = v / (v + n) < v / n$$",
    "two sets of weights": r"Expanding, $$\sum_{k=1}^K (a_k - c_k) = \sum_{k=1}^K a_k - \sum_{k=1}^K c_k = 0 K$$",
    "a variable of mean zero": r"We have a control $Y$ of mean zero. Then $$\mathbb{E}[X - 2 Y] = \mathbb{E}[X]$$",
    "variables that are alike": r"Twins look alike, so $$\mathbb{E}[X + Y] = \mathbb{E}[X] + \mathbb{E}[Y] "
    r"= 2 \mathbb{E}[X]$$",
    "undirected edges": r"Expanding, $$\sum_{i=1}^n \sum_{j=1}^n W_{ij} (f_i + f_j) = "
    r"2 \sum_{i=1}^n \sum_{j=1}^n W_{ij} f_i$$",
    "a matrix of an unfamiliar kind": r"Let $P$ be a nilpotent matrix. Expanding, $$(I + P) (I - P) = I - P^2 = I$$",
    "a fraction that is no derivative": r"Let $A \succ 0$ and let $d_1, \dots, d_n$ be its widths. Expanding, "
    r"$$\operatorname{tr} A = \sum_{j=1}^n \frac{d_j}{d_j + 1} \operatorname{tr} A$$",
}


@pytest.mark.parametrize("text", NO_SLIPS.values(), ids=NO_SLIPS)
def test_a_true_step_is_not_called_wrong(verdicts, text):
    found = verdicts(text)
    assert found
    assert "wrong" not in found


LAST_STEPS = {
    "a letter that was a family": (
        problems(SAMPLE, r"Let $0 < r < 1$. $$\log \left( r^x (1 - r)^{1 - x} \right) = x \log r + @ \log(1 - r)$$"),
        "(1 - x)",
        "(1 + x)",
    ),
    "a hypothesis that is restated": (
        problems(*[r"Let $z \sim \mathcal{N}(m, 1)$."] * 9) + r"$$\mathbb{E}[z^2] = m^2 + @$$",
        "1",
        "2",
    ),
    "so that, as hence": (r"$$F(u) = u^3 + u$$ so that $$\frac{dF}{du} = @ u^2 + 1$$", "3", "2"),
    "a solution without words": (
        r"Let $c > 0$ and $R(u) = e^u - c u$. $$\frac{dR}{du} = e^u - c = 0$$ $$u = @ \log c$$",
        "",
        "2",
    ),
    "a one-hot vector": (
        r"Let $t \in \mathbb{R}^k$ and $a \in \mathbb{R}^k$, where $t$ is one-hot. "
        r"$$\sum_{j=1}^k t_j (a_j + 1) = \sum_{j=1}^k t_j a_j + @$$",
        "1",
        "2",
    ),
    "a decomposition": (r"Take the thin SVD $A = U S V^\top$. Then $$A A^\top = U @ U^\top$$", "S^2", "S"),
    "a feature map": (
        r"For $a, b \in \mathbb{R}$ we have $$1 + @ a b = \phi(a)^\top \phi(b)$$ where $\phi(a) = (1, 2a)^\top$.",
        "4",
        "2",
    ),
    "a result that is named": (
        r"Let $a > 0$. $$(a + 1)^2 = a^2 + 2a + 1$$ Call this $s$. Then $$\sqrt{s} = a + @$$",
        "1",
        "2",
    ),
    "a name of several letters": (r"$$SSE = (y - b)^2$$ Then $$\frac{\partial SSE}{\partial b} = @ (b - y)$$", "2", ""),
    "a random index": (
        r"Let $\pi \in \Delta_K$ and $m_k \in \mathbb{R}$ for $k = 1, \dots, K$. Draw $c \sim "
        r"\mathrm{Categorical}(\pi)$ "
        r"and $x \mid c \sim \mathcal{N}(m_c, 1)$. $$\mathbb{E}[x] = \sum_{k=1}^K \pi_k @$$",
        "m_k",
        "m_k^2",
    ),
    "a distribution with a name": (r"Let $q = \mathcal{N}(m, 1)$. $$\mathbb{E}_q[z^2] = m^2 + @$$", "1", "2"),
    "labels in words": (r"The labels are $\pm 1$, so we have $$(y - s)^2 = (1 - @ y s)^2$$", "", "2"),
    "a prior in words": (
        r"Let $k \sim \mathrm{Poisson}(r)$. The rate has a Gamma prior with shape $a$ and rate $c$. "
        r"$$\mathbb{E}[r \mid k] = \frac{a + k}{c + @}$$",
        "1",
        "2",
    ),
    "orthonormal columns": (
        r"The columns of $U \in \mathbb{R}^{D \times M}$ are orthonormal, and $z \in \mathbb{R}^M$. Expanding, "
        r"$$\|U z - z_1 U z\|^2 = (1 @ z_1)^2 z^\top z$$",
        "-",
        "+",
    ),
    "the inverse of a named result": (
        r"Let $a > 0$. $$a (a + 1) = a^2 + a$$ Call this $c$. By partial fractions, $$c^{-1} = 1 / a @ 1 / (a + 1)$$",
        "-",
        "+",
    ),
    "an index that the words name": (
        r"Let $z \in \mathbb{R}^K$ and $p_k = e^{z_k} / \sum_j e^{z_j}$. The true class is $c$, so we have "
        r"$$\log p_c = z_c @ \log \sum_j e^{z_j}$$",
        "-",
        "+",
    ),
    "another name is fixed": (
        r"Let $r \sim \mathrm{Bernoulli}(s)$. The output is $h = r a$ for a fixed input $a$. $$\mathbb{E}[h] = a @$$",
        "s",
        "s^2",
    ),
    "a precision in a normal": (
        r"Let $x \sim \mathcal{N}(0, \tau)$, where $\tau$ is the precision. Then $$\mathbb{E}[x^2] = @$$",
        r"1 / \tau",
        r"\tau",
    ),
    "a uniform prior": (
        r"Let $r \sim \mathrm{Beta}(a, b)$. With a uniform prior, $$\operatorname{Var}(r) = \frac{a}{@ b}$$",
        "12",
        "6",
    ),
    "equal classes": (
        r"Let $\pi_1, \pi_2, u > 0$. The classes are equally likely, so we have "
        r"$$\frac{\pi_1 u}{\pi_1 u + \pi_2} = \frac{u}{u + @}$$",
        "1",
        "2",
    ),
    "a divergence without its points": (
        r"Let $q(z) = \mathcal{N}(z \mid m, 1)$ and $p(z) = \mathcal{N}(z \mid 0, 1)$. "
        r"$$\mathrm{KL}(q \| p) = m^2 / @$$",
        "2",
        "4",
    ),
    "eigenvectors": (
        r"Let $C$ have the orthonormal eigenvectors $v_1, \dots, v_d$, with all its eigenvalues $\lambda_1, "
        r"\dots, \lambda_d$."
        r" Then $$v_j^\top C v_j = @$$",
        r"\lambda_j",
        r"\lambda_j^2",
    ),
    "probability vectors": (
        r"Let $a$ and $c$ be probability vectors of length $K$. $$\sum_{k=1}^K (a_k + c_k) = \sum_{k=1}^K @ a_k$$",
        "2",
        "3",
    ),
    "an eigenvector": (
        r"Let $A$ be symmetric, and let $v$ be an eigenvector with eigenvalue $s$. Then $$A (A v) = s^@ v$$",
        "2",
        "3",
    ),
    "the entries of a vector": (
        r"The entries of $u \in \mathbb{R}^d$ are independent standard normals. $$\mathbb{E}[u^\top u] = @ d$$",
        "",
        "2",
    ),
    "a row that is named first": (
        r"Let $X \in \mathbb{R}^{n \times d}$; row $i$ of $X$ is $x_i^{\mathsf{T}}$. Expanding, "
        r"$$\sum_{i=1}^n x_i x_i^\top = @ X^\top X$$",
        "",
        "2",
    ),
    "an inner product of undeclared names": (
        r"Let $J = \exp(u^\top c)$. $$\frac{\partial J}{\partial c} = @ \exp(u^\top c) u$$",
        "",
        "2",
    ),
    "a shape that is outdated": (
        problems(r"Let $s \in \mathbb{R}^K$.", "Two.", r"Expanding, $$s (1 / s + 1) (s + 1) = s^2 + @ s + 1$$"),
        "2",
        "3",
    ),
    "a covariance of any variables": (
        r"$$\mathrm{Var}(X - Y) = \mathrm{Var}(X) @ 2 \mathrm{Cov}(X, Y) + \mathrm{Var}(Y)$$",
        "-",
        "+",
    ),
    "a variable beside its optimum": (
        r"Let $J(u) = (u - c)^2$. $$J'(u) = 2 (u - c) = 0$$ So $u^* = c$. Expanding, $$3 u - 3 c = @ (u - u^*)$$",
        "3",
        "2",
    ),
    "a range in words": (r"For $q$ between 0 and 1, we have $$|q| + |1 - q| + q = 1 @ q$$", "+", "-"),
    "a Frobenius norm in F": (
        r"Let $F = \|A\|_F^2$ for $A \in \mathbb{R}^{n \times d}$. $$\nabla_A F = @ A$$",
        "2",
        "3",
    ),
    "a substitution in an integral": (
        r"Let $f \sim \mathcal{N}(m, 1)$. Substituting $f = m + u$, $$\mathbb{E}[f^2] = m^2 + @$$",
        "1",
        "2",
    ),
    "a name that cancels": (r"$$\frac{e^{a - c}}{e^{a - c} + e^{-c}} = \frac{e^a}{e^a @ 1}$$", "+", "-"),
    "an index of a delta": (
        r"Let $s_k = e^{z_k} / \sum_j e^{z_j}$. $$\frac{\partial s_k}{\partial z_l} = s_k (\delta_{kl} @ s_l)$$",
        "-",
        "+",
    ),
    "a value at one point": (
        r"Let $s(z) = 1 / (1 + e^{-z})$. When $z = 0$, $s(z) = 1/2$. Differentiating, $$s'(z) = s(z) (1 @ s(z))$$",
        "-",
        "+",
    ),
    "rows that are counted by n": (
        r"Let $X$ be the matrix with rows $x_n^\top$. Expanding, $$\sum_{n=1}^N (w^\top x_n)^2 = @ w^\top X^\top X w$$",
        "",
        "2",
    ),
    "a product that is no new name": (r"$$\frac{d}{du} (c^2 u^2 + c^2 u) = c^2 (@ u + 1)$$", "2", "3"),
    "a law before its name": (r"Take a Poisson count $X$ with mean $r$. Then $$\mathbb{E}[X^2] = r @ r^2$$", "+", "-"),
    "a cited equation": (r"From equation (2), $$\frac{d}{du} u^3 = @ u^2$$", "3", "2"),
    "a solution after an arrow": (
        r"Let $c > 1$ and $R(u) = e^u - c u$ for $u > 0$. $$R'(u) = e^u - c = 0 \implies \hat u = @ \log c$$",
        "",
        "2",
    ),
    "a definition that is inverted": (r"Let $s = 2 r + 1$. Inverting, $$r = (s @ 1) / 2$$", "-", "+"),
    "a letter that becomes a size": (
        problems(r"Let $r = a^2$.", r"Let $B \in \mathbb{R}^{d \times r}$. $$\nabla_B \|B\|_F^2 = @ B$$"),
        "2",
        "3",
    ),
    "strata": (
        r"Stratum $h$ has mean $m_h$ and standard deviation $s_h$. Expanding, "
        r"$$\sum_{h=1}^H (m_h + s_h)^2 = \sum_{h=1}^H (m_h^2 + @ m_h s_h + s_h^2)$$",
        "2",
        "m_h",
    ),
    "an editor's dash": (r"Let $g(\pi) = \ln(1 – \pi)$. $$g’(\pi) = @ 1 / (1 – \pi)$$", "-", ""),
    "an identity without words": (r"$$a^3 - b^3 = (a - b) (a^2 @ a b + b^2)$$", "+", "-"),
    "a small slip among unfamiliar words": (
        r"Let $x \sim \mathcal{N}(m, v)$. A drunken walker has $$\mathbb{E}[x^2] = m^2 @ v$$",
        "+",
        "-",
    ),
    "a primed name": (r"Let $c = a + 1$ and $c' = 2 c$. Expanding, $$c' - c = a + @$$", "1", "2"),
    "a member left out": (
        r"Let $m = \sum_{j=1}^n x_j$ and $m_{-i} = m - x_i$. Expanding, $$m - m_{-i} + x_i = @ x_i$$",
        "2",
        "3",
    ),
    "the entries of a diagonal": (
        r"Let $W$ be the diagonal matrix with entries $s_i^2$. Then $$\operatorname{tr} W = \sum_i s_i^@$$",
        "2",
        "4",
    ),
    "limits without their variable": (r"Let $c > 0$. $$\int_0^1 c u \, du = \left[ c u^2 / @ \right]_0^1$$", "2", "3"),
    "labels of either sign": (r"Let $y = \pm 1$. Expanding, $$(y + s)^2 = 1 + @ y s + s^2$$", "2", ""),
    "independent errors": (
        r"Let $y = X b + \epsilon$, where $X \in \mathbb{R}^{n \times p}$ is fixed and the errors are independent "
        r"$N(0, v)$. Then $$\mathbb{E}[X^\top \epsilon \epsilon^\top X] = @ v X^\top X$$",
        "",
        "2",
    ),
    "a law with formulas in its bracket": (
        r"Let $z$ be a Poisson($r$) variable. $$\mathbb{E}[z^2] = r + r^@$$",
        "2",
        "3",
    ),
    "a bound that is no parameter": (
        r"If $u$ is exponential with rate $r$ and $s > 0$, $$P(u > s) = e^{-@ r s}$$",
        "",
        "2",
    ),
    "a model under the title": (
        "# Sheet\n\nLet $x \\sim \\mathcal{N}(0, 1)$ and $y = 2 x$.\n\n"
        + problems("One.", "Two.", "Three.", r"$$\operatorname{Var}(y) = @$$"),
        "4",
        "2",
    ),
    "the entropy of a probability": (
        r"Let $0 < p < 1$ and $H(p) = -p \log p - (1 - p) \log(1 - p)$. $$H'(p) = \log(1 - p) @ \log p$$",
        "-",
        "+",
    ),
}


@pytest.mark.parametrize(("text", "right", "slip"), LAST_STEPS.values(), ids=LAST_STEPS)
def test_the_last_step_is_decided(verdicts, text, right, slip):
    assert verdicts(text.replace("@", right))[-1] == "confirmed"
    assert verdicts(text.replace("@", slip))[-1] == "wrong"


def test_an_inequality_the_wrong_way_round_is_a_slip_among_any_words(verdicts):
    assert verdicts(r"Every schoolchild has seen $$a^2 + c^2 \le 2 a c$$") == ["wrong"]


@pytest.mark.parametrize(("words", "verdict"), [("By the previous equation,", "confirmed"), ("In general", "unknown")])
def test_an_imposed_equation_confirms_only_a_step_that_cites_it(verdicts, words, verdict):
    model = r"Let $m, c \in \mathbb{R}$. Under the null, we have $$2 m + c = 3 c$$"
    assert verdicts(rf"{model} {words} $$(m + c)^2 = m^2 + 2 m c + c^2 = m^2 + 3 m c$$") == [
        "unknown",
        "confirmed",
        verdict,
    ]


def test_a_name_after_a_gap_explains_the_step_before_it(verdicts):
    text = r"Let $a, c > 0$. $$\frac{a}{a + c} = 1 - w, \qquad w = \frac{c}{a + c}$$"
    assert verdicts(text) == ["confirmed", "definition"]


def test_a_constraint_does_not_outlive_its_problem(verdicts):
    text = problems(
        r"The data $x_1, \dots, x_n$ are centred.",
        r"Let $c > 0$.",
        r"Expanding, $$\sum_{i=1}^n (x_i + 1)^2 = \sum_{i=1}^n x_i^2 + n$$",
    )
    assert verdicts(text) == ["unknown"]


def test_an_update_is_not_confirmed_as_a_solution(verdicts):
    text = r"Let $J(w) = w^4$. $$\frac{dJ}{dw} = 4 w^3$$ One step is $$w^{\text{new}} = w - 7 \frac{dJ}{dw}$$"
    assert verdicts(text) == ["confirmed", "definition"]


def test_log_odds_do_not_lose_a_term_unremarked(verdicts):
    text = r"Let $\pi_1, \pi_2 > 0$. $$\log \frac{\pi_1 e^{\mu_1}}{\pi_2 e^{\mu_2}} = \mu_1 - \mu_2$$"
    assert verdicts(text) == ["unknown"]


def test_counts_with_a_named_total_are_no_weights(verdicts):
    text = (
        r"Let $m_k > 0$ and $M = \sum_{k=1}^K m_k$. Expanding, $$\sum_{k=1}^K m_k (m_k + M) = \sum_{k=1}^K m_k^2 + M$$"
    )
    assert verdicts(text) == ["wrong"]
