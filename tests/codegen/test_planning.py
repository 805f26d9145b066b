"""Plans against plain NumPy at sizes that take several blocks, and what they cost."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse, special, stats

from derive.reader import read_function
from derive.tree.nodes import Symbol
from numeric.codegen import Output
from proofs import generate

pytestmark = pytest.mark.filterwarnings("error")

DATA = [
    r"X \in \mathbb{R}^{n \times d}",
    r"u, v \in \mathbb{R}^n",
    r"A \in \mathbb{R}^{d \times d}",
    r"S \in \mathbb{R}^{d \times d}",
    r"S \succ 0",
    r"w \in \mathbb{R}^d",
    "s > 0",
]
REGRESSION = [
    r"\Phi \in \mathbb{R}^{N \times M}",
    r"\alpha > 0",
    r"\beta > 0",
    r"w \sim \mathcal{N}(\mathbf{0}, \alpha^{-1} I_M)",
    r"t \mid w \sim \mathcal{N}(\Phi w, \beta^{-1} I_N)",
]
MIXTURE = [
    r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n", r"\pi \in \Delta_K", r"\mu_k \in \mathbb{R}^d, \quad k = 1, \dots, K", r"\Sigma_k \succ 0, \quad k = 1, \dots, K", r"l \in \{1, \dots, K\}",
    r"q_{ik} := \pi_k \mathcal{N}(x_i \mid \mu_k, \Sigma_k), \quad i = 1, \dots, n, \quad k = 1, \dots, K",
    r"r_{ik} := \frac{q_{ik}}{\sum_{j=1}^K q_{ij}}, \quad i = 1, \dots, n, \quad k = 1, \dots, K",
]  # fmt: skip
n, K, member = Symbol("n"), Symbol("K"), Symbol("l")


def data(rows, columns=5):
    rng = np.random.default_rng(0)
    A = rng.normal(size=(columns, columns))
    u, v = rng.normal(size=(2, rows))
    return {
        "X": rng.normal(size=(rows, columns)),
        "u": u,
        "v": v,
        "A": A,
        "S": A @ A.T + np.eye(columns),
        "w": rng.normal(size=columns),
        "s": 0.7,
    }


def peak_memory(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def compiled(function, target):
    """JAX would otherwise compile each operation on its own."""
    return pytest.importorskip("jax").jit(function) if target == "jax" else function


def by_member(unverified, formula, given, target, **options):
    """The first output is a number, and the others have a member for each l."""
    read = read_function(formula, given)
    first, *others = read.body.items
    outputs = [Output("total", first), *(Output("member", each, (member,), (K,)) for each in others)]
    return unverified(read, outputs, target, rows=n, **options)


inv = np.linalg.inv
ALGEBRA = {
    r"A^{-1} w + S^{-1} w + A^3 w": lambda A, S, w, **_: inv(A) @ w + inv(S) @ w + A @ A @ A @ w,
    r"\det A + \log \det(s S) + \lambda_1(S) + \operatorname{tr}(S^{-1} A)": lambda A, S, s, **_: np.linalg.det(A) + np.log(np.linalg.det(s * S)) + np.linalg.eigvalsh(S)[-1] + np.trace(inv(S) @ A),
    r"S^{1/2} A S^{-1}": lambda A, S, **_: (lambda e, q: (q * e**0.5) @ q.T)(*np.linalg.eigh(S)) @ A @ inv(S),
    r"\operatorname{diag}(X S^{-1} X^\top)": lambda X, S, **_: np.einsum("ia,ab,ib->i", X, inv(S), X),
    r"X^\top \operatorname{diag}(e^u) X": lambda X, u, **_: X.T * np.exp(u) @ X,
    r"(s I + X S X^\top)^{-1} u": lambda X, S, s, u, **_: np.linalg.solve(s * np.eye(len(u)) + X @ S @ X.T, u),
    r"\log \det(\operatorname{diag}(e^u) + X X^\top)": lambda X, u, **_: np.linalg.slogdet(np.diag(np.exp(u)) + X @ X.T)[1],
    r"(X^\top X + s I)^{-1} X^\top u": lambda X, s, u, **_: np.linalg.solve(X.T @ X + s * np.eye(5), X.T @ u),
    r"\sum_{i=1}^n \sum_{j=1}^n e^{-(u_i - v_j)^2}": lambda u, v, **_: np.exp(-((u[:, None] - v) ** 2)).sum(),
    r"\sum_{i=2}^n (u_i - u_{i-1})^2 + \sum_{i=1}^n \sum_{j=1}^i i v_j": lambda u, v, **_: (np.diff(u) ** 2).sum() + np.arange(1, len(v) + 1) @ v.cumsum(),
    r"\operatorname{softmax}(X w) + (\max_i u_i) v": lambda X, w, u, v, **_: special.softmax(X @ w) + u.max() * v,
    r"\begin{pmatrix} A & w \\ w^\top & s \end{pmatrix}": lambda A, w, s, **_: np.block([[A, w[:, None]], [w, s]]),
    r"(A \otimes S) \operatorname{vec}(A \odot S)": lambda A, S, **_: np.kron(A, S) @ (A * S).T.ravel(),
}  # fmt: skip


def test_array_algebra(unverified, target):
    formula = read_function(f"f(X, u, v, A, S, w, s) := ({', '.join(ALGEBRA)})", DATA)
    outputs = [Output("value", each) for each in formula.body.items]
    function, values = unverified(formula, outputs, target, rows=n), data(603)
    for found, (text, expected) in zip(compiled(function, target)(**values), ALGEBRA.items(), strict=True):
        np.testing.assert_allclose(found, expected(**values), rtol=1e-9, atol=1e-11, err_msg=text)


@pytest.mark.parametrize(
    "formula",
    [r"\operatorname{tr}(X X^\top)", r"\operatorname{diag}(X S X^\top)", r"X^\top \operatorname{diag}(u) X", r"(I - X (X^\top X)^{-1} X^\top) u", r"(I - \frac{1}{n} \mathbf{1} \mathbf{1}^\top) X", r"u^\top (s I + X X^\top)^{-1} v", r"\log \det(I + u u^\top)", r"u v^\top X w", r"\sum_{i=1}^n \sum_{j=1}^n |u_i - v_j|"],
)  # fmt: skip
def test_no_square_intermediate_in_the_rows(unverified, formula):
    read, rows = read_function(f"f(X, u, v, A, S, w, s) := {formula}", DATA), 8000
    function = unverified(read, [Output("value", read.body)])
    assert peak_memory(lambda: function(**data(rows))) < rows**2 * 8 / 5


@pytest.mark.parametrize("shape", [(200_000, 20), (20, 200_000)])
def test_the_evidence_needs_less_memory_than_its_input_either_way(shape):
    function, design = (
        generate(r"f(t, \Phi, \alpha, \beta) := \log p(t)", REGRESSION),
        np.random.default_rng(0).normal(size=shape),
    )
    assert peak_memory(function, design[:, 0].copy(), design, 2.0, 3.0) < design.nbytes / 10


@pytest.mark.parametrize("shape", [(603, 21), (9, 40)])
def test_the_evidence(unverified, target, shape):
    function, design = (
        generate(r"f(t, \Phi, \alpha, \beta) := \log p(t)", REGRESSION, target),
        np.random.default_rng(0).normal(size=shape),
    )
    t, alphas = np.sin(np.arange(shape[0])), np.array([0.5, 2])
    true = [stats.multivariate_normal.logpdf(t, cov=np.eye(len(t)) / 3 + design @ design.T / alpha) for alpha in alphas]
    np.testing.assert_allclose(compiled(function, target)(t, design, alphas, 3.0), true, rtol=1e-11)


def mixture_step(unverified, target):
    formula = r"f(x, \pi, \mu, \Sigma) := (\sum_{i=1}^n \log \sum_{j=1}^K q_{ij}, \sum_{i=1}^n r_{il} x_i, \sum_{i=1}^n r_{il} (x_i - \mu_l) (x_i - \mu_l)^\top)"
    return by_member(unverified, formula, MIXTURE, target)


def mixture(rows, dimension, components=3):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(components, dimension, dimension))
    return (
        9 * rng.normal(size=(rows, dimension)),
        rng.dirichlet(np.ones(components)),
        rng.normal(size=(components, dimension)),
        roots @ roots.mT + np.eye(dimension),
    )


def test_a_mixture_step(unverified, target, monkeypatch):
    function = compiled(mixture_step(unverified, target), target)
    if target == "numba":
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    for rows, dimension in (1, 1), (517, 2), (300, 7), (20_003, 18):
        x, weights, means, covariances = arguments = mixture(rows, dimension)
        logs = np.log(weights) + np.transpose(
            [np.atleast_1d(stats.multivariate_normal.logpdf(x, *pair)) for pair in zip(means, covariances, strict=True)]
        )
        r, centred = special.softmax(logs, axis=1), x[:, None] - means
        expected = (
            special.logsumexp(logs, axis=1).sum(),
            r.T @ x,
            np.einsum("ik,ika,ikb->kab", r, centred, centred, optimize=True),
        )
        for found, true in zip(function(*arguments), expected, strict=True):
            np.testing.assert_allclose(found, true, rtol=0, atol=1e-11 * np.abs(true).max())
    if target in ("numpy", "numba"):
        with pytest.raises(np.linalg.LinAlgError):
            function(x, weights, means, -covariances)


def test_a_mixture_step_is_one_pass_in_bounded_memory(unverified):
    function = mixture_step(unverified, "numpy")
    assert [function.source.count(each) for each in ("for rows in", "cholesky(", "np.exp(")] == [1, 1, 1]
    assert peak_memory(function, *mixture(200_000, 5)) < 4e6


@pytest.mark.parametrize("library", ["numpy", "numba"])
@pytest.mark.parametrize("repeats", [1, 10**5])  # long documents make most responsibilities exactly 0
def test_sparse_counts_stay_sparse(unverified, library, repeats):
    pytest.importorskip(library)
    given = [
        r"t_i \in \mathbb{N}_0^W, \quad i = 1, \dots, n", r"\pi \in \Delta_K", r"\mu \in \mathbb{R}^{K \times W}", r"\mu \ge 0", r"l \in \{1, \dots, K\}",
        r"q_{ik} := \pi_k \prod_{w=1}^W \frac{\mu_{kw}^{t_{iw}}}{t_{iw}!}, \quad i = 1, \dots, n, \quad k = 1, \dots, K",
    ]  # fmt: skip
    formula = r"f(t, \pi, \mu) := (\sum_{i=1}^n \log \sum_{j=1}^K q_{ij}, \sum_{i=1}^n \frac{q_{il}}{\sum_{j=1}^K q_{ij}} t_i)"
    function = by_member(unverified, formula, given, library, sparse=read_function(formula, given).parameters[:1])
    rng = np.random.default_rng(0)
    counts, weights, words = (
        repeats * rng.poisson(0.01, (500, 4000)),
        np.arange(1, 5) / 10,
        rng.dirichlet(np.ones(4000), 4),
    )
    words[0, :9] = 0
    logs = (
        np.log(weights)
        + np.transpose([special.xlogy(counts, each).sum(1) for each in words])
        - special.gammaln(counts + 1).sum(1)[:, None]
    )
    for matrix in counts, sparse.coo_matrix(counts), sparse.csr_array(counts):
        total, weighted = function(matrix, weights, words)
        assert total == pytest.approx(special.logsumexp(logs, axis=1).sum(), rel=1e-12)
        np.testing.assert_allclose(weighted, special.softmax(logs, axis=1).T @ counts, atol=1e-9 * repeats)
    assert peak_memory(function, matrix, weights, words) < counts.nbytes / 5


def test_members_are_picked_by_labels_that_count_from_one(target):
    given = [r"X \in \mathbb{R}^{n \times K}", r"z_i \in \{1, \dots, K\}, \quad i = 1, \dots, n", r"m \in \mathbb{R}^K"]
    function, X, z = (
        generate(r"f(X, z, m) := \sum_{i=1}^n (X_{i, z_i} - m_{z_i})^2", given, target),
        data(603)["X"],
        np.arange(603) % 5,
    )
    assert float(function(X, z + 1, X[0])) == pytest.approx(((X[np.arange(603), z] - X[0, z]) ** 2).sum())
    with pytest.raises(ValueError, match="from 1 to 5"):
        function(X, z, X[0])


def test_scalars_broadcast(target):
    function = generate(r"f(a, b) := (\frac{\phi(a)}{1 - \Phi(a)} - a + b, 2 a)", target=target)
    for a, b in (3.0, 1), (np.linspace(-5, 5, 700)[:, None], np.arange(400)), ([1, 2, 3], 0.5), (np.zeros((0, 2)), 1.0):
        first, second = compiled(function, target)(a, b)
        a, b = np.broadcast_arrays(a, b)
        assert tuple(first.shape) == tuple(second.shape) == a.shape
        np.testing.assert_allclose(first, stats.norm.pdf(a) / stats.norm.sf(a) - a + b, rtol=1e-11)
        np.testing.assert_array_equal(second, 2 * a)


def test_a_value_its_gradient_and_its_hessian_share_one_pass():
    given = [
        r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n",
        r"w \in \mathbb{R}^d",
        r"y \in \mathbb{R}^n",
        r"L(w) := \sum_{i=1}^n y_i w^\top x_i - e^{w^\top x_i}",
    ]
    function = generate(r"f(w, x, y) := (L(w), \nabla_w L(w), \nabla_w^2 L(w))", given)
    assert [function.source.count(each) for each in ("for rows in", "np.exp(")] == [1, 1]
    X, w, y = data(20_000)["X"], np.full(5, 0.1), np.arange(20_000) % 3
    rates = np.exp(X @ w)
    for found, true in zip(
        function(w, X, y), (y @ X @ w - rates.sum(), (y - rates) @ X, -X.T * rates @ X), strict=True
    ):
        np.testing.assert_allclose(found, true, rtol=1e-10)
