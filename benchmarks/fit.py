"""Fits against scikit-learn and SciPy, on one thread, by CPU time, the best of several interleaved runs.

    python benchmarks/fit.py [FOLDER] [--only mixture,tobit,topics,command,scale]

FOLDER may hold faithful.csv, affairs.csv and nips.tar.gz. Simulated data stand in for any that it lacks.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from numeric.fit.compiling import LARGE_PASS
from proofs import fit

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
SCIKIT_LEARN_SCRIPT = """
import sys, numpy as np
from sklearn.mixture import GaussianMixture
x = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
model = GaussianMixture(2, tol=1e-9, reg_covar=0, random_state=0).fit(x)
print(model.score(x) * len(x))
"""


def model(name):
    return (EXAMPLES / "models" / f"{name}.txt").read_text().splitlines()


def race(runners, rounds):
    """The least CPU time of each, and its result. A first round, which compiles, does not count."""
    results, least = [run() for run in runners], [np.inf] * len(runners)
    for _ in range(rounds):
        for place, run in enumerate(runners):
            began = time.process_time()
            run()
            least[place] = min(least[place], time.process_time() - began)
    return np.array(least), results


def race_iterations(runners, few, many, rounds):
    """Each takes a number of iterations. The difference between a long run and a short one leaves out the set-up."""
    times, results = race([partial(run, count) for run in runners for count in (few, many)], rounds)
    return (times[1::2] - times[::2]) / (many - few), results[1::2]


def exactly(given, data, sizes, start, target, count):
    fitted = fit(given, data, sizes, start=start, iterations=count, accelerate=False, target=target)
    assert fitted.iterations == count, "it converged early, so the time of an iteration would be understated"
    return fitted.log_likelihood


def table(title, heads, rows):
    print(f"\n### {title}\n\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def against_first(times):
    return [f"{1e3 * times[0]:.3g} ms", *(f"{1e3 * each:.3g} ms ({times[0] / each:.1f}×)" for each in times[1:])]


def gap(likelihoods):
    return f"{np.ptp(likelihoods) / abs(likelihoods[0]):.0e}"


def clusters(rows, d, count, spread):
    """Built in place, so that the data are all the memory that it takes."""
    rng = np.random.default_rng(0)
    centres, x = spread * rng.normal(size=(count, d)), rng.normal(size=(rows, d))
    for block in np.array_split(x, rows // 50_000 + 1):
        block += centres[rng.integers(count, size=len(block))]
    return x


def mixture(_):
    from sklearn.mixture import GaussianMixture

    def row(rows, d, count, many, rounds):
        x = clusters(rows, d, count, 1 / np.sqrt(d))
        start = {"pi": np.full(count, 1 / count), "mu": x[:count] / 3, "Sigma": np.tile(np.eye(d), (count, 1, 1))}
        begin = {"weights_init": start["pi"], "means_init": start["mu"], "precisions_init": start["Sigma"]}

        def peer(iterations):
            options = {"max_iter": iterations, "tol": 0, "reg_covar": 0, "init_params": "random_from_data", **begin}
            return GaussianMixture(count, **options).fit(x).score(x) * rows

        ours = [
            partial(exactly, model("gaussian-mixture"), {"x": x}, {"K": count}, start, target)
            for target in ("numpy", "numba")
        ]
        times, likelihoods = race_iterations([peer, *ours], 1, many, rounds)
        work = fit(model("gaussian-mixture"), {"x": x}, {"K": count}, start=start, iterations=0).task.work
        first = "Numba" if work >= LARGE_PASS else "NumPy"
        return f"{rows:,}", d, count, *against_first(times), first, gap(likelihoods)

    shapes = [(400, 2, 4, 101, 7), (8000, 2, 4, 41, 5), (100_000, 10, 8, 9, 3), (20_000, 64, 10, 6, 3)]
    heads = [
        "n",
        "d",
        "K",
        "scikit-learn",
        "NumPy target",
        "Numba target",
        "default for one fit",
        "relative gap in log L",
    ]
    table("An iteration for a Gaussian mixture", heads, (row(*shape) for shape in shapes))


def tobit_by_bfgs(x, y):
    """From least squares, in w and log σ, with the analytic gradient; each kind of row is touched only as it must be."""
    from scipy import optimize, special

    seen, hidden, values = x[y > 0], x[y <= 0], y[y > 0]

    def loss(point):
        w, sigma = point[:-1], np.exp(point[-1])
        residuals, limits = (values - seen @ w) / sigma, -(hidden @ w) / sigma
        tails = special.log_ndtr(limits)
        ratios = np.exp(-0.5 * limits**2 - tails) / np.sqrt(2 * np.pi)
        squares = residuals @ residuals
        value = tails.sum() - 0.5 * squares - len(values) * (point[-1] + 0.5 * np.log(2 * np.pi))
        return -value, -np.append((residuals @ seen - ratios @ hidden) / sigma, squares - len(values) - ratios @ limits)

    w = np.linalg.solve(x.T @ x, x.T @ y)
    return -optimize.minimize(loss, np.append(w, np.log(np.std(y - x @ w))), jac=True, method="BFGS").fun


def tobit(folder):
    def simulated(rows, d, shift):
        rng = np.random.default_rng(0)
        x = np.column_stack([np.ones(rows), rng.normal(size=(rows, d - 1))])
        return (
            "simulated",
            x,
            np.maximum(x[:, 1:] @ rng.normal(size=d - 1) / np.sqrt(d) + shift + rng.normal(size=rows), 0),
        )

    def row(name, x, y):
        def ours(target):
            return fit(model("left-censored"), {"x": x, "y": y}, {"c": 0}, target=target).log_likelihood

        times, likelihoods = race([partial(tobit_by_bfgs, x, y), partial(ours, "numpy"), partial(ours, "numba")], 7)
        return name, f"{len(x):,}", x.shape[1], f"{np.mean(y == 0):.0%}", *against_first(times), gap(likelihoods)

    sets = [simulated(10_000, 10, 0.5), simulated(10_000, 10, -1.2), simulated(100_000, 10, 0)]
    if (path := folder / "affairs.csv").exists():
        columns = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 2, 3, 5, 7, 8))
        sets.insert(0, ("Affairs", np.column_stack([np.ones(len(columns)), columns[:, 1:]]), columns[:, 0].copy()))
    heads = ["data", "n", "d", "censored", "SciPy's BFGS", "NumPy target", "Numba target", "relative gap in log L"]
    table("A whole Tobit fit (ours with standard errors)", heads, (row(*each) for each in sets))


def topics(folder):
    from scipy import special

    sys.path.insert(0, str(EXAMPLES))
    from corpus import read_corpus, simulate_corpus

    is_real = (path := folder / "nips.tar.gz").exists()
    counts, _ = read_corpus(path) if is_real else simulate_corpus(1500, 12_375, 600)
    constant = special.gammaln(counts.sum(axis=1) + 1).sum() - special.gammaln(counts.data + 1).sum()

    def row(count):
        start = fit(
            model("multinomial-mixture"), {"x": counts}, {"K": count}, start="random", restarts=1, iterations=0
        ).parameters

        def peer(iterations):
            pi, mu = start["pi"], start["mu"]
            for _ in range(iterations + 1):
                logs = counts @ np.log(mu + 1e-200).T + np.log(pi)
                totals = special.logsumexp(logs, axis=1, keepdims=True)
                shares = np.exp(logs - totals)
                pi, mu = shares.mean(axis=0), (counts.T @ shares).T
                mu /= mu.sum(axis=1, keepdims=True)
            return totals.sum() + constant

        ours = [
            partial(exactly, model("multinomial-mixture"), {"x": counts}, {"K": count}, start, target)
            for target in ("numpy", "numba")
        ]
        times, likelihoods = race_iterations([peer, *ours], 1, 5, 7)
        return count, *against_first(times), gap(likelihoods)

    heads = ["K", "plain scipy.sparse", "NumPy target", "Numba target", "relative gap in log L"]
    table(
        f"An iteration for a multinomial mixture, on {'NIPS' if is_real else 'a simulated corpus'}",
        heads,
        map(row, (10, 30)),
    )


def child_seconds(command, **variables):
    """And what it printed."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | variables
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, printed


def command(folder):
    with tempfile.TemporaryDirectory() as scratch:
        if not (is_real := (path := folder / "faithful.csv").exists()):
            np.savetxt(
                path := Path(scratch) / "x.csv",
                clusters(272, 2, 2, 3),
                delimiter=",",
                header="eruptions,waiting",
                comments="",
            )
        ours = [sys.executable, "-m", "proofs", "fit", "--given-file", EXAMPLES / "models" / "gaussian-mixture.txt"]
        ours += ["--set", "K=2", "--bind", "x=eruptions,waiting", "--json", path]
        rounds = [
            [child_seconds([sys.executable, "-c", SCIKIT_LEARN_SCRIPT, path])]
            + [child_seconds(ours, XDG_CACHE_HOME=f"{scratch}/{attempt}") for _ in ("cold", "cached")]
            for attempt in range(4)
        ]
    times = np.min([[seconds for seconds, _ in each] for each in rounds], axis=0)
    likelihoods = [float(rounds[0][0][1]), json.loads(rounds[0][1][1])["log_likelihood"]]
    cells = [f"{times[0]:.2f} s", *(f"{each:.2f} s ({times[0] / each:.1f}×)" for each in times[1:]), gap(likelihoods)]
    heads = ["scikit-learn script", "derive fit, cold", "derive fit, cached", "relative gap in log L"]
    table(f"The whole command, on {'Old Faithful' if is_real else '272 simulated points'}", heads, [cells])


def measure_scale(rows):
    """In a process of its own, whose peak memory is then the fit's."""
    x, began = clusters(rows, 10, 8, 2), time.process_time()
    fitted = fit(model("gaussian-mixture"), {"x": x}, {"K": 8})
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps([seconds, fitted.iterations, fitted.converged, x.nbytes, peak]))


def scale(_):
    def row(rows):
        seconds, iterations, converged, data, peak = json.loads(
            child_seconds([sys.executable, __file__, "--rows", str(rows)])[1]
        )
        return (
            f"{rows:,}",
            f"{seconds:.1f} s",
            iterations,
            converged,
            f"{data / 1e6:,.0f} MB",
            f"{peak / 1e6:,.0f} MB ({peak / data:.2f}×)",
        )

    row(100_000)  # fills the cache
    heads = ["n", "whole fit", "iterations on all rows", "converged", "data", "peak memory of the process"]
    table(
        "A Gaussian mixture with d = 10 and K = 8, with default options",
        heads,
        map(row, (100_000, 1_000_000, 3_000_000, 10_000_000)),
    )


def main():
    parts = {each.__name__: each for each in (mixture, tobit, topics, command, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("no real data"))
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--rows", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # scikit-learn warns of each run that is stopped early
    if options.rows:
        return measure_scale(options.rows)
    for name in options.only.split(","):
        parts[name](options.folder)


if __name__ == "__main__":
    main()
