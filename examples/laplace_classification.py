"""Bayesian probit classification by Laplace's approximation: the predictive against the point estimate."""

import numpy as np
from common import model, options, panels, save

from proofs import fit, generate

PREDICTIVE = [r"m, x \in \mathbb{R}^d", r"S \in \mathbb{R}^{d \times d}", r"S \succ 0", r"w \sim \mathcal{N}(m, S)"]


def points(path):
    if path:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        return (table[:, :2] - table[:, :2].mean(axis=0)) / table[:, :2].std(axis=0), table[:, 2]
    rng, labels = np.random.default_rng(3), np.arange(40) % 2
    return 0.8 * rng.normal(size=(40, 2)) + np.outer(2 * labels - 1, [0.9, 0.7]), labels


def main():
    chosen = options(
        __doc__, "a CSV file with a header: two inputs, then a class of 0 or 1 (default: two simulated clouds)"
    )
    x, y = points(chosen.data)
    design = np.column_stack([np.ones(len(x)), x])
    fitted = fit(model("bayesian-classifier"), {"x": design, "y": y}, {"alpha": [0.01, 0.03, 0.1, 0.3, 1, 3, 10]})
    posterior = fitted.posterior["w"]
    print(f"alpha {fitted.fixed['alpha']:g}: log evidence {fitted.log_evidence:.3f}, mode {posterior.mean.round(3)}")

    predictive = generate(r"f(x, m, S) := \mathbb{E}[\Phi(w^\top x)]", given=PREDICTIVE)
    across, up = np.meshgrid(*[np.linspace(-5, 5, 15 if chosen.quick else 60)] * 2)
    grid = np.column_stack([np.ones(across.size), across.ravel(), up.ravel()])
    chances = {
        "At the mode": fitted.predict({"x": grid}),
        "Averaged over the posterior": np.array([predictive(row, posterior.mean, posterior.variance) for row in grid]),
    }
    figure, axes = panels(2, size=(4.0, 3.6), sharey=True)
    for (title, chance), panel in zip(chances.items(), axes, strict=True):
        lines = panel.contour(
            across, up, chance.reshape(across.shape), [0.05, 0.25, 0.5, 0.75, 0.95], colors="0.3", linewidths=0.8
        )
        panel.clabel(lines, fontsize=8)
        panel.scatter(*x.T, s=14, c=np.where(y == 1, "C3", "C0"))
        panel.set(title=title)
    save(figure, chosen.out, "laplace-classification")


if __name__ == "__main__":
    main()
