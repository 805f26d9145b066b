"""Regularised EM for a Gaussian mixture: how the mixing weights converge, and which size BIC picks."""

from collections import Counter

import numpy as np
from common import model, options, panels, save

from proofs import fit

WEIGHTS = [0.4, 0.3, 0.2, 0.1]
MEANS = np.array([[0, 0], [3.5, 1], [-1, 4], [7, 6]])
FACTORS = np.array([[[1, 0], [0.5, 0.8]], [[0.8, 0], [-0.6, 1]], [[1.3, 0], [0, 0.6]], [[0.6, 0], [0.2, 0.6]]])


def simulate(count, rng):
    labels = rng.choice(4, count, p=WEIGHTS)
    return MEANS[labels] + np.einsum("nab,nb->na", FACTORS[labels], rng.normal(size=(count, 2)))


def regularised(x, sizes, seed, **more):
    """The priors are worth one more point in each component, with a tenth of the data's covariance."""
    priors = {"K": sizes, "a": 2, "nu": x.shape[1] + 2, "S": np.linalg.inv(np.cov(x.T) / 10)}
    return fit(model("regularised-mixture"), {"x": x}, priors, restarts=1, start="seeds", seed=seed, **more)


def main():
    chosen = options(__doc__, "a CSV file of two columns with a header (default: four simulated components)")
    rng, runs = np.random.default_rng(0), 2 if chosen.quick else 10
    samples = [simulate(count, rng) for count in ((40, 400) if chosen.quick else (40, 400, 8000))]
    samples = [np.loadtxt(chosen.data, delimiter=",", skiprows=1)] if chosen.data else samples
    figure, axes = panels(max(len(samples), 2), 2)

    x = samples[len(samples) // 2]
    paths = [regularised(x, 4, seed, accelerate=False, history=True, iterations=150) for seed in range(runs)]
    best = max(paths, key=lambda each: each.trace[-1])
    rank = np.argsort(np.argsort(-best.parameters["pi"]))
    axes[0, 0].scatter(*x.T, s=8, c=[f"C{rank[k]}" for k in best.responsibilities().argmax(axis=1)], linewidths=0)
    axes[0, 0].set(title=f"The best fit of 4 components, n = {len(x)}")
    for path in paths:
        weights = np.array([each["pi"] for each in path.history])[:, np.argsort(-path.parameters["pi"])]
        for place, panel in enumerate(axes[0, 1:]):
            panel.set_prop_cycle(color=["tab:blue", "tab:orange", "tab:green", "tab:red"])
            panel.plot(np.abs(weights - weights[-1])[:-1] if place else weights, linewidth=0.8, alpha=0.7)
    axes[0, 1].set(xlabel="iteration", title=f"The weights, from {runs} starts", xlim=(0, 60))
    for panel in axes[0, 2:]:
        panel.set(xlabel="iteration", title="Their distance from the end", yscale="log", ylim=(1e-7, 1))

    for x, panel in zip(samples, axes[1], strict=False):
        fits = [regularised(x, range(1, 7), seed) for seed in range(runs)]
        for each in fits:
            panel.plot(*zip(*((one.fixed["K"], one.bic) for one in each.comparison), strict=True), "C0.-", alpha=0.4)
        panel.set(xlabel="components", title=f"BIC (lower is better), n = {len(x)}")
        votes = Counter(int(each.fixed["K"]) for each in fits).most_common()
        print(f"n = {len(x)}: " + ", ".join(f"K = {size} in {count} of {runs} runs" for size, count in votes))
    for panel in axes[1, len(samples) :]:
        panel.remove()
    save(figure, chosen.out, "mixture-selection")


if __name__ == "__main__":
    main()
