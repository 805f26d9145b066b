"""Bayesian linear regression: α and β by maximising the evidence, the predictive band, and the evidence by size."""

import numpy as np
from common import model, options, panels, save

from proofs import fit, generate

PREDICTIVE = [
    r"m, \varphi \in \mathbb{R}^M",
    r"S \in \mathbb{R}^{M \times M}",
    r"S \succ 0",
    r"\beta > 0",
    r"w \sim \mathcal{N}(m, S)",
    r"t \mid w \sim \mathcal{N}(w^\top \varphi, \beta^{-1})",
]


def points(path):
    if path:
        return np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1), unpack=True)
    rng = np.random.default_rng(1)
    x = rng.random(25)
    return x, np.sin(2 * np.pi * x) + 0.25 * rng.normal(size=25)


def main():
    chosen = options(
        __doc__, "a CSV file with a header, whose first two columns are input and target (default: a sine)"
    )
    x, t = points(chosen.data)

    def features(inputs, degree):
        return np.polynomial.legendre.legvander(2 * (inputs - x.min()) / np.ptp(x) - 1, degree)

    fits = [
        fit(model("bayesian-regression"), {"Phi": features(x, degree), "t": t - t.mean()}) for degree in range(1, 10)
    ]
    evidence = [each.log_evidence for each in fits]
    degree, best = 1 + np.argmax(evidence), fits[np.argmax(evidence)]
    alpha, beta, posterior = best.parameters["alpha"], best.parameters["beta"], best.posterior["w"]
    print(f"degree {degree}: alpha {alpha:.4g}, beta {beta:.4g}, log evidence {best.log_evidence:.3f}")

    moments = generate(r"f(\varphi, m, S, \beta) := (\mathbb{E}[t], \operatorname{Var}[t])", given=PREDICTIVE)
    grid = np.linspace(x.min() - 0.08 * np.ptp(x), x.max() + 0.08 * np.ptp(x), 200)
    mean, variance = np.array(
        [moments(row, posterior.mean, posterior.variance, beta) for row in features(grid, degree)]
    ).T
    figure, (band, by_degree) = panels(2, size=(4.4, 3.2))
    band.fill_between(grid, *(t.mean() + mean + side * np.sqrt(variance) for side in (-2, 2)), alpha=0.25, linewidth=0)
    band.plot(grid, t.mean() + mean)
    band.plot(x, t, "k.", markersize=4)
    band.set(xlabel="input", ylabel="target", title=f"Degree {degree}: mean ± 2 standard deviations")
    by_degree.plot(range(1, 10), evidence, "o-")
    by_degree.set(xlabel="degree of the polynomial", ylabel="log evidence")
    save(figure, chosen.out, "bayesian-regression")


if __name__ == "__main__":
    main()
