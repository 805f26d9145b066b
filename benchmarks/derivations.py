"""The five headline derivations, with their cross-check, beside stock SymPy. Prints a Markdown table.

python benchmarks/derivations.py
"""

import multiprocessing
import time
from collections.abc import Callable

import sympy as sp
from sympy import stats

from proofs import check

PEER_SECONDS = 30
n, d, i = sp.symbols("n d i", integer=True, positive=True)
mu, c, a = sp.symbols("mu c a", real=True)
sigma, alpha, beta = sp.symbols("sigma alpha beta", positive=True)


def solved_covariance(weight: sp.Expr) -> object:
    Sigma, X, mean = sp.MatrixSymbol("Sigma", d, d), sp.MatrixSymbol("X", d, n), sp.MatrixSymbol("mu", d, 1)
    residual = X[:, i] - mean
    term = sp.log(sp.Determinant(Sigma)) + sp.Trace(residual.T * Sigma.inv() * residual)
    return sp.solve(sp.Sum(-weight * term / 2, (i, 0, n - 1)).diff(Sigma), Sigma)


def sympy_estimate() -> object:
    return solved_covariance(sp.S.One)


def sympy_m_step() -> object:
    return solved_covariance(sp.IndexedBase("r", positive=True)[i])


def sympy_truncated() -> object:
    z = stats.Normal("z", mu, sigma)
    return stats.E(z**2, z >= c)


def sympy_evidence() -> object:
    X, w, t = sp.MatrixSymbol("X", n, d), sp.MatrixSymbol("w", d, 1), sp.MatrixSymbol("t", n, 1)
    return sp.integrate(sp.exp(-sp.Trace(beta * (t - X * w).T * (t - X * w) + alpha * w.T * w) / 2), (w, -sp.oo, sp.oo))


def sympy_probit() -> object:
    density = sp.exp(-((a - mu) ** 2) / (2 * sigma**2)) / sp.sqrt(2 * sp.pi * sigma**2)
    return sp.integrate((1 + sp.erf(a / sp.sqrt(2))) / 2 * density, (a, -sp.oo, sp.oo))


DATA = [r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n", "n > d"]
DERIVATIONS = {
    "a Gaussian's covariance, by maximum likelihood": (
        r"\arg\max_{\Sigma \succ 0} \sum_{i=1}^n \log \mathcal{N}(x_i \mid \mu, \Sigma) = ?",
        [*DATA, r"\mu \in \mathbb{R}^d", r"\Sigma \in \mathbb{R}^{d \times d}"],
        sympy_estimate,
    ),
    "a truncated normal's second moment": (
        r"\mathbb{E}[z^2 \mid z \ge c] = ?",
        [r"\sigma > 0", r"z \sim \mathcal{N}(\mu, \sigma^2)"],
        sympy_truncated,
    ),
    "a Gaussian mixture's M-step for a covariance": (
        r"\arg\max_{\Sigma_k} \sum_{i=1}^n \sum_{j=1}^K r_{ij} \log \mathcal{N}(x_i \mid \mu_j, \Sigma_j) = ?",
        [
            *DATA,
            r"\mu_j \in \mathbb{R}^d, \Sigma_j \in \mathbb{R}^{d \times d}, \Sigma_j \succ 0, \quad j = 1, \dots, K",
            r"r_i \in \Delta_K, \quad i = 1, \dots, n",
        ],
        sympy_m_step,
    ),
    "the log evidence of linear regression": (
        r"\log p(t) = ?",
        [
            r"X \in \mathbb{R}^{n \times d}, \alpha > 0, \beta > 0",
            r"w \sim \mathcal{N}(0, \alpha^{-1} I_d)",
            r"t \mid w \sim \mathcal{N}(X w, \beta^{-1} I_n)",
        ],
        sympy_evidence,
    ),
    "the probit–Gaussian integral": (
        r"\int \Phi(a) \mathcal{N}(a \mid \mu, \sigma^2) \, da = ?",
        [r"\sigma > 0"],
        sympy_probit,
    ),
}


def attempt(derivation: Callable[[], object]) -> str:
    started = time.perf_counter()
    try:
        found = derivation()
    except Exception as error:
        return f"raises `{type(error).__name__}`"
    is_closed = (
        isinstance(found, sp.Expr) and not found.has(sp.Integral, sp.nan)
        if not isinstance(found, list)
        else bool(found)
    )
    return f"{'an answer' if is_closed else 'no answer'} after {time.perf_counter() - started:.1f} s"


def main() -> None:
    check(r"\mathbb{E}[x^3] = ?", [r"x \sim \mathrm{Gamma}(2, 3)"])
    print("| derivation | derive, warm, with its cross-check | SymPy |\n|---|---|---|")
    for name, (question, given, peer) in DERIVATIONS.items():
        started = time.perf_counter()
        result = check(question, given)
        seconds = time.perf_counter() - started
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                theirs = pool.apply_async(attempt, (peer,)).get(PEER_SECONDS)
            except multiprocessing.TimeoutError:
                theirs = f"no answer in {PEER_SECONDS} s"
        print(f"| {name} | {result.verdict} in {seconds:.2f} s | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
