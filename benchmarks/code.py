"""Generated code beside lambdify, JAX, SciPy and scikit-learn, on one thread. Prints Markdown tables.

Each figure is the best CPU time of several rounds, in which the contenders take turns. Needs the `benchmark` extra.
"""

import os
import subprocess
import sys
import time
import tracemalloc
import warnings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):  # XLA keeps a pool of threads whatever its flags say
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import jax.scipy as jsp  # noqa: E402
import numpy as np  # noqa: E402
import sympy  # noqa: E402
from scipy import linalg, special, stats  # noqa: E402
from sklearn.linear_model import BayesianRidge  # noqa: E402
from sklearn.mixture import GaussianMixture  # noqa: E402

from proofs import generate  # noqa: E402

jax.config.update("jax_enable_x64", True)
warnings.simplefilter("ignore")
RNG = np.random.default_rng(0)
ROUNDS, SECONDS_PER_ROUND = 7, 0.02

NORMAL = [r"\mu, c \in \mathbb{R}", r"\sigma > 0", r"z \sim \mathcal{N}(\mu, \sigma^2)"]
REGRESSION = [
    r"\Phi \in \mathbb{R}^{N \times M}",
    r"\alpha > 0",
    r"\beta > 0",
    r"w \sim \mathcal{N}(\mathbf{0}, \alpha^{-1} I_M)",
    r"t \mid w \sim \mathcal{N}(\Phi w, \beta^{-1} I_N)",
]
MIXTURE = [
    r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n",
    r"\pi \in \Delta_K",
    r"\mu_k \in \mathbb{R}^d, \quad k = 1, \dots, K",
    r"\Sigma_k \succ 0, \quad k = 1, \dots, K",
    r"r_{ik} := \frac{\pi_k \mathcal{N}(x_i \mid \mu_k, \Sigma_k)}"
    r"{\sum_{j=1}^K \pi_j \mathcal{N}(x_i \mid \mu_j, \Sigma_j)}, \quad i = 1, \dots, n, \quad k = 1, \dots, K",
]
FORMULAS = {
    "truncated mean and variance": (
        r"f(\mu, \sigma, c) := (\mathbb{E}[z \mid z \ge c], \operatorname{Var}[z \mid z \ge c])",
        NORMAL,
    ),
    "log Φ": (r"f(x) := \log \Phi(x)", []),
    "log of the probit integral": (
        r"f(\mu, \sigma) := \log \int \Phi(a) \mathcal{N}(a \mid \mu, \sigma^2) \, da",
        [r"\sigma > 0"],
    ),
    "log evidence": (r"f(t, \Phi, \alpha, \beta) := \log p(t)", REGRESSION),
    "mixture responsibilities": (r"f(x, \pi, \mu, \Sigma) := r", MIXTURE),
}
LAMBDIFIED = [
    (r"f(x) := \frac{1}{1 + e^{-x}}", [], "1 / (1 + exp(-x))"),
    (r"f(x) := x^2 + 3 x + 1", [], "x**2 + 3*x + 1"),
    (r"f(x) := x \Phi(x)", [], "x * erfc(-x / sqrt(2)) / 2"),
    (r"f(x, y) := \sin(x) e^{-y}", [], "sin(x) * exp(-y)"),
    (r"f(x, y) := \mathcal{N}(x \mid 1, y^2)", ["y > 0"], "exp(-(x - 1)**2 / (2 * y**2)) / (sqrt(2 * pi) * y)"),
    (r"f(x, y) := \log \mathcal{N}(x \mid 1, y^2)", ["y > 0"], "-(x - 1)**2 / (2 * y**2) - log(y) - log(2 * pi) / 2"),
    (r"f(x, y) := \Phi(x / \sqrt{1 + y^2})", [], "erfc(-x / sqrt(2 + 2 * y**2)) / 2"),
]
"""Formulas that lambdify computes accurately."""


def timings(contenders):
    """Milliseconds a call."""
    repeats, best = {}, dict.fromkeys(contenders, np.inf)
    for name, call in contenders.items():
        call()
        start = time.process_time()
        call()
        repeats[name] = SECONDS_PER_ROUND / max(time.process_time() - start, 1e-6)
    for turn in range(ROUNDS):
        for name, call in contenders.items():
            if turn and repeats[name] < 0.05:  # far too slow to matter
                continue
            count, start = max(1, int(repeats[name])), time.process_time()
            for _ in range(count):
                call()
            best[name] = min(best[name], 1e3 * (time.process_time() - start) / count)
    return best


def table(title, header, rows):
    print(f"### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def jitted(function, *arguments):
    """The arguments are on the device already, and the call waits for its result."""
    compiled, on_device = jax.jit(function), jax.device_put(arguments)
    return lambda: jax.block_until_ready(compiled(*on_device))


def truncated_moments(count):
    mu, sigma, c = RNG.normal(size=count), RNG.uniform(0.5, 2, count), RNG.normal(size=count)
    m, s, k = sympy.symbols("m s k")
    a = (k - m) / s
    ratio = sympy.exp(-(a**2) / 2) * sympy.sqrt(2 / sympy.pi) / sympy.erfc(a / sympy.sqrt(2))
    lambdified = sympy.lambdify((m, s, k), (m + s * ratio, s**2 * (1 + a * ratio - ratio**2)), "scipy", cse=True)

    def in_jax(mu, sigma, c):
        a = (c - mu) / sigma
        ratio = jsp.stats.norm.pdf(a) / jsp.special.ndtr(-a)
        return mu + sigma * ratio, sigma**2 * (1 + a * ratio - ratio**2)

    peers = {"lambdify": lambda: lambdified(mu, sigma, c), "JAX": jitted(in_jax, mu, sigma, c)}
    if count <= 1000:
        peers["SciPy"] = lambda: stats.truncnorm.stats((c - mu) / sigma, np.inf, mu, sigma)
    return f"{count:,} points", (mu, sigma, c), peers


def log_normal_cdf(count):
    x, s = 3 * RNG.normal(size=count), sympy.Symbol("s")
    lambdified = sympy.lambdify(s, sympy.log(sympy.erfc(-s / sympy.sqrt(2), evaluate=False) / 2), "scipy")
    peers = {"lambdify": lambda: lambdified(x), "JAX": jitted(jsp.special.log_ndtr, x)}
    return f"{count:,} points", (x,), peers | {"SciPy": lambda: special.log_ndtr(x)}


def regression_data(rows, columns=50):
    design = RNG.normal(size=(rows, columns))
    return design @ RNG.normal(size=columns) + RNG.normal(size=rows) / 2, design, 2.0, 4.0


def log_evidence(rows):
    arguments = t, design, alpha, beta = regression_data(rows)

    def in_weight_space(xp, algebra, t, design, alpha, beta):
        n, m = design.shape
        factor = xp.linalg.cholesky(alpha * xp.eye(m) + beta * (design.T @ design))
        mean = beta * algebra.cho_solve((factor, True), t @ design)
        misfit = beta * xp.sum((t - design @ mean) ** 2) + alpha * mean @ mean
        return (m * xp.log(alpha) + n * xp.log(beta / (2 * np.pi)) - misfit) / 2 - xp.log(xp.diag(factor)).sum()

    priors = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0.0)
    model = BayesianRidge(
        max_iter=1, alpha_init=beta, lambda_init=alpha, compute_score=True, fit_intercept=False, **priors
    )
    peers = {
        "JAX": jitted(lambda *given: in_weight_space(jnp, jsp.linalg, *given), *arguments),
        "scikit-learn": lambda: model.fit(design, t).scores_[0],
        "by hand": lambda: in_weight_space(np, linalg, *arguments),
    }
    if rows <= 500:
        covariance = np.eye(rows) / beta + design @ design.T / alpha
        peers["SciPy"] = lambda: stats.multivariate_normal.logpdf(t, cov=covariance)
    return f"N = {rows:,}, M = 50", arguments, peers


def responsibilities(rows, dimension, components):
    means = RNG.normal(size=(components, dimension))
    x = means[RNG.integers(components, size=rows)] + RNG.normal(size=(rows, dimension))
    roots = RNG.normal(size=(components, dimension, dimension)) / dimension**0.5
    covariances, weights = roots @ roots.mT + np.eye(dimension), RNG.dirichlet(np.full(components, 9))
    model = GaussianMixture(components)
    model.weights_, model.means_ = weights, means
    model.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(covariances)).mT

    def in_jax(x, weights, means, covariances):
        logs = jax.vmap(jsp.stats.multivariate_normal.logpdf, (None, 0, 0))(x, means, covariances)
        return jax.nn.softmax(logs.T + jnp.log(weights), axis=1)

    def in_scipy():
        logs = [stats.multivariate_normal.logpdf(x, *pair) for pair in zip(means, covariances, strict=True)]
        return special.softmax(np.transpose(logs) + np.log(weights), axis=1)

    arguments = x, weights, means, covariances
    peers = {"JAX": jitted(in_jax, *arguments), "SciPy": in_scipy, "scikit-learn": lambda: model.predict_proba(x)}
    return f"n = {rows:,}, d = {dimension}, K = {components}", arguments, peers


JOBS = {
    "truncated mean and variance": (truncated_moments, [(1000,), (10**6,)]),
    "log Φ": (log_normal_cdf, [(1000,), (10**6,)]),
    "log evidence": (log_evidence, [(200,), (2000,), (10**5,)]),
    "mixture responsibilities": (responsibilities, [(400, 2, 4), (8000, 2, 4), (10**5, 10, 8)]),
}
PEERS, OURS = ("lambdify", "JAX", "SciPy", "scikit-learn"), ("numpy", "numba")


def against_peers():
    rows = []
    for job, (prepare, sizes) in JOBS.items():
        functions = {target: generate(*FORMULAS[job], target=target) for target in OURS}
        for size in sizes:
            label, arguments, calls = prepare(*size)
            calls |= {target: lambda f=f, given=arguments: f(*given) for target, f in functions.items()}
            for name, call in calls.items():  # all must be doing the same job
                np.testing.assert_allclose(call(), calls["numpy"](), rtol=1e-5, atol=1e-6, err_msg=f"{job}: {name}")
            times = timings(calls)
            ratio = min(times[name] for name in PEERS if name in times) / min(times[name] for name in OURS)
            cells = [f"{times[name]:.3g}" if name in times else "" for name in (*PEERS, "by hand", *OURS)]
            rows.append([job, label, *cells, f"{ratio:.1f}×"])
    header = ["job", "size", *PEERS, "NumPy by hand", "generated NumPy", "generated Numba", "best against fastest peer"]
    table("Milliseconds a call", header, rows)


def against_lambdify():
    rows, counts = [], (10**4, 10**5, 10**6)
    for formula, given, expression in LAMBDIFIED:
        function, parsed = generate(formula, given), sympy.sympify(expression)
        lambdified = sympy.lambdify(sorted(parsed.free_symbols, key=str), parsed, "scipy", cse=True)
        rows.append([f"`{formula}`"])
        for count in counts:
            arguments = (RNG.normal(size=count), RNG.uniform(0.5, 2, count))[: len(parsed.free_symbols)]
            np.testing.assert_allclose(function(*arguments), lambdified(*arguments), rtol=1e-9, atol=1e-12)
            times = timings({f: lambda f=f, given=arguments: f(*given) for f in (function, lambdified)})
            rows[-1].append(f"{times[lambdified] / times[function]:.2f}×")
    table("Speed of the NumPy target against lambdify", ["formula", *(f"{count:,} points" for count in counts)], rows)


def memory():
    function, arguments = generate(*FORMULAS["log evidence"]), regression_data(10**6)
    tracemalloc.start()
    function(*arguments)
    extra = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sizes = [f"{each / 1e6:.3g}" for each in (arguments[0].nbytes + arguments[1].nbytes, extra)]
    table("Memory of the log evidence", ["size", "input, MB", "extra, MB"], [["N = 1,000,000, M = 50", *sizes]])


def generation():
    rows = []
    for job, (formula, given) in FORMULAS.items():
        command = [sys.executable, "-m", "proofs", "code", formula, *(f"--given={each}" for each in given)]
        seconds = []
        for _ in range(2):
            before = sum(os.times()[2:4])
            subprocess.run(command, check=True, capture_output=True)
            seconds.append(sum(os.times()[2:4]) - before)
        rows.append([job, f"{min(seconds):.2f}"])
    table("The whole `derive code` command: imports, derivation and verification", ["result", "seconds"], rows)


if __name__ == "__main__":
    for part in (against_peers, against_lambdify, memory, generation):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
