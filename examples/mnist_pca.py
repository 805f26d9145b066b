"""Principal components of handwritten digits, centred or not, by EM for probabilistic PCA."""

from math import isqrt

import numpy as np
from common import model, options, panels, save

from proofs import fit, generate

CENTRED = model("probabilistic-pca")
UNCENTRED = [line.replace(r" + \mu", "") for line in CENTRED if not line.startswith(r"\mu")]
GIVEN = [r"x_i \in \mathbb{R}^d, \quad i = 1, \dots, n", r"\mu \in \mathbb{R}^d", r"U \in \mathbb{R}^{d \times q}"]
SCATTER = r"f(x, \mu, U) := \frac{1}{n} \sum_{i=1}^n U^\top (x_i - \mu) (x_i - \mu)^\top U"
ERROR = r"f(x, \mu, U) := \frac{1}{n} \sum_{i=1}^n \|x_i - \mu - U U^\top (x_i - \mu)\|^2"


def digits(path):
    if path:
        return np.loadtxt(path, delimiter=",")[:, :-1]
    from sklearn.datasets import load_digits

    return load_digits().data


def main():
    chosen = options(
        __doc__, "a CSV file (or .csv.gz) without a header: pixels, then a label (default: scikit-learn's 8 × 8 digits)"
    )
    x = digits(chosen.data)[:: 6 if chosen.quick else 1]
    side, counts = isqrt(x.shape[1]), (1, 5, 20, 100) if x.shape[1] > 100 else (1, 5, 20, 40)
    scatter, error = generate(SCATTER, given=GIVEN), generate(ERROR, given=GIVEN)
    shown = x[np.linspace(0, len(x) - 1, 10).astype(int)]
    figure, axes = panels(2, size=(4.8, 3.1))
    print(f"{'share of the variance kept':28}" + "".join(f"{count:8}" for count in counts))
    for (name, given), panel in zip({"centred": CENTRED, "not centred": UNCENTRED}.items(), axes, strict=True):
        # A tenth more dimensions than are wanted make the last wanted ones converge fast.
        start = {
            "W": x[np.linspace(0, len(x) - 1, counts[-1] * 11 // 10).astype(int)].T / 10,
            "mu": x.mean(axis=0),
            "sigma": 1,
        }
        fitted = fit(
            given,
            {"x": x},
            {"q": start["W"].shape[1]},
            start=start,
            iterations=10 if chosen.quick else 40,
            accelerate=False,
        )
        # The model determines a subspace. The components are the axes of the data's scatter within it.
        mean, basis = fitted.parameters.get("mu", np.zeros(side * side)), np.linalg.qr(fitted.parameters["W"])[0]
        components = basis @ np.linalg.eigh(scatter(x, mean, basis))[1][:, ::-1]
        kept = [1 - error(x, mean, components[:, :count]) / x.var(axis=0).sum() for count in counts]
        print(f"{name:28}" + "".join(f"{share:8.4f}" for share in kept))
        rows = [0.5 + components.T[:10] / (2 * np.abs(components.T[:10]).max(axis=1, keepdims=True)), shown / x.max()]
        rows += [
            (mean + (shown - mean) @ components[:, :count] @ components[:, :count].T) / x.max() for count in counts
        ]
        picture = np.array(rows).reshape(len(rows), 10, side, side).transpose(0, 2, 1, 3).reshape(len(rows) * side, -1)
        panel.imshow(picture, cmap="gray_r", vmin=0, vmax=1)
        panel.set_yticks(
            (np.arange(len(rows)) + 0.5) * side, ["components", "digits", *(f"from {count}" for count in counts)]
        )
        panel.set(title=name, xticks=[])
    save(figure, chosen.out, "mnist-pca")


if __name__ == "__main__":
    main()
