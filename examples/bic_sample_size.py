"""How many points BIC needs before it keeps preferring a diagonal covariance to a full one, when that is the truth."""

import numpy as np
from common import options, panels, save

from proofs import generate

GIVEN = [
    r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n",
    r"\mu \in \mathbb{R}^d",
    r"\Sigma \in \mathbb{R}^{d \times d}",
    r"\Sigma \succ 0",
    r"v \in \mathbb{R}_+^d",
    "n > d",
]
FULL = r"f(x) := \max_{\mu, \Sigma} \sum_{i=1}^n \log \mathcal{N}(x_i \mid \mu, \Sigma)"
DIAGONAL = r"f(x) := \max_{\mu, v} \sum_{i=1}^n \sum_{j=1}^d \log \mathcal{N}(x_{ij} \mid \mu_j, v_j)"


def needed(x, full, diagonal):
    """The length from which every longer prefix of x prefers the diagonal model."""
    count, d = x.shape
    for n in range(count, d, -1):
        if 2 * (full(x[:n]) - diagonal(x[:n])) >= d * (d - 1) / 2 * np.log(n):
            return n + 1
    return d + 1


def main():
    chosen = options(__doc__, "a CSV file of independent columns, whose rows are shuffled (default: standard normals)")
    repeats, length = (3, 60) if chosen.quick else (40, 400)
    full, diagonal, rng = generate(FULL, given=GIVEN), generate(DIAGONAL, given=GIVEN), np.random.default_rng(0)
    table = np.loadtxt(chosen.data, delimiter=",", skiprows=1) if chosen.data else rng.normal(size=(100 * length, 10))
    figure, axes = panels(1, size=(5.5, 3.4))
    print(" d  median  90th percentile")
    for d in range(2, min(10, table.shape[1]) + 1):
        counts = [needed(rng.permutation(table)[:length, :d], full, diagonal) for _ in range(repeats)]
        print(f"{d:2}  {np.median(counts):6.1f}  {np.quantile(counts, 0.9):15.1f}")
        axes.scatter(d + rng.uniform(-0.2, 0.2, repeats), counts, s=10, color="C0", alpha=0.5, linewidths=0)
        axes.plot([d - 0.3, d + 0.3], [np.median(counts)] * 2, color="C3")
    axes.set(xlabel="dimension d", ylabel="points needed", yscale="log", title="Each run, and the median")
    save(figure, chosen.out, "bic-sample-size")


if __name__ == "__main__":
    main()
