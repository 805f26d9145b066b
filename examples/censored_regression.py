"""Censored regression against least squares, on a life test that ended before every unit had failed."""

import numpy as np
from common import model, options, panels, save

from proofs import fit


def simulate():
    rng = np.random.default_rng(0)
    temp = np.repeat([150.0, 170, 190, 220], 15)
    life, end = (
        np.exp(-14 + 10_000 / (273.2 + temp) + 0.6 * rng.normal(size=60)),
        np.repeat([8000, 5000, 2000, 800], 15),
    )
    return {"temp": temp, "time": np.minimum(life, end), "cens": (life < end).astype(float)}


def main():
    chosen = options(__doc__, "motors.csv, with columns temp, time and cens, which is 0 for a unit still running")
    data, columns = chosen.data or simulate(), {"x": "1, 1000/(273.2 + temp)", "y": "log(time)"}
    fits = {
        "censored regression": fit(model("right-censored"), data, bind=columns, censored="cens = 0"),
        "least squares, all rows": fit(model("linear-regression"), data, bind=columns),
        "least squares, failures only": fit(model("linear-regression"), data, bind=columns, where="cens = 1"),
    }
    figure, axes = panels(1, size=(5.5, 3.6))
    table = np.genfromtxt(chosen.data, delimiter=",", names=True) if chosen.data else data
    failed, grid = table["cens"] == 1, np.linspace(125, 225, 50)
    axes.plot(table["temp"][failed], table["time"][failed], "k.", label="failed")
    axes.plot(table["temp"][~failed], table["time"][~failed], "k^", fillstyle="none", label="still running")
    print(f"{'':30}{'intercept':>10}{'slope':>8}{'sigma':>8}{'median hours at 130 C':>24}")
    for name, fitted in fits.items():
        axes.plot(grid, np.exp(fitted.predict({"temp": grid})), label=name)
        (intercept, slope), life = fitted.parameters["w"], np.exp(fitted.predict({"temp": [130.0]})[0])
        print(f"{name:30}{intercept:10.3f}{slope:8.3f}{fitted.parameters['sigma']:8.3f}{life:24,.0f}")
    axes.set(xlabel="temperature (°C)", ylabel="hours", yscale="log")
    axes.legend(frameon=False)
    save(figure, chosen.out, "censored-regression")


if __name__ == "__main__":
    main()
