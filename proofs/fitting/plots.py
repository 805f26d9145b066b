"""Pictures of a fit: the data with the model, the trace, and any comparison."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.quantities import dimensions, plain_name
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.nodes import Symbol
from numeric.fit.extents import is_sparse
from numeric.fit.task import Task
from proofs.extras import import_extra
from proofs.fitting.report import varied
from proofs.fitting.result import Fit

_MOST_POINTS = 5000
Panel = Callable[[Fit, Any], None]


def new_figure(path: Path) -> Any:
    """Fails early where no picture could be written."""
    import_extra("matplotlib", "plot")
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise FitError(f"the name of a plot must end in .png, .svg or .pdf, and {path} does not")
    return Figure(layout="constrained")


def plot(fit: Fit, path: Path) -> None:
    figure = new_figure(path)
    panels: list[Panel] = [
        _data_panel(fit),
        *[_trace] * (fit.iterations > 0),
        *[_comparison] * (len(fit.comparison) > 1),
    ]
    figure.set_size_inches(4.6 * len(panels), 3.8)
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        panel(fit, axes)
    try:
        figure.savefig(path, dpi=100)
    except OSError as error:
        raise FitError(f"cannot write {path}: {error.strerror}") from None


def _data_panel(fit: Fit) -> Panel:
    model = fit.task.model
    values = fit.task.data[model.response.symbol.name]
    if is_sparse(values) or not 1 <= np.ndim(values) <= 2:
        return _estimates
    if values.ndim == 2 and values.shape[1] > 1:
        return _scatter
    by_row = [each for each in model.known if model.rows in dimensions(each) and each != model.response.symbol]
    if any(each in model.response.draw.distribution.free for each in by_row):
        return _regression
    return _histogram if model.in_row(model.response.draw) else _estimates


def _label(fit: Fit, symbol: Symbol, column: int = 0) -> str:
    labels = fit.labels.get(symbol.name)
    text = labels[column] if labels else f"{plain_name(symbol.name)}[{column + 1}]"
    return text.replace("$", r"\$")  # a heading is text, not Matplotlib's mathematics


def _sample(fit: Fit) -> Task:
    return fit.task.subsample(_MOST_POINTS, np.random.default_rng(0))


def _colours(fit: Fit, task: Task) -> Any:
    if task.outline.hidden != "discrete" or not task.outline.moments:
        return "C0"
    shares = task.call("e_step", fit.values)[task.outline.moments[0]]
    return [f"C{component % 10}" for component in shares.argmax(axis=1)]


def _density(fit: Fit, points: np.ndarray) -> np.ndarray | None:
    """At other values of the observed variable, if nothing else has rows but its censoring flag."""
    model = fit.task.model
    response, rows = model.response, model.rows
    others = [each for each in model.known if rows in dimensions(each) and each != response.symbol]
    if (
        len(model.observations) > 1
        or not isinstance(rows, Symbol)
        or any(each in response.draw.distribution.free for each in others)
    ):
        return None
    data = fit.task.data | {response.symbol.name: points, rows.name: len(points)}
    data |= {response.flag.symbol.name: np.zeros(len(points))} if response.flag else {}
    return np.exp(Task(fit.task.program, data, "numpy").call("log_density", fit.values)["rows"])


def _histogram(fit: Fit, axes: Any) -> None:
    response = fit.task.model.response
    values = fit.task.data[response.symbol.name]
    is_discrete = DISTRIBUTIONS[response.draw.distribution.name].discrete or bool(response.tails and not response.flag)
    low, high = values.min(), values.max()
    if is_discrete and high - low <= 200:
        points = np.arange(low, high + 1)
        axes.hist(values.ravel(), np.arange(low - 0.5, high + 1), density=True, color="0.8", label="data")
    else:
        points = np.linspace(low, high, 400).round(0 if is_discrete else 15)
        axes.hist(
            values.ravel(),
            int(np.clip(2 * len(values) ** (1 / 3), 10, 80)) + 10,
            density=True,
            color="0.8",
            label="data",
        )
    if (density := _density(fit, points.reshape(-1, *values.shape[1:]))) is not None:
        axes.plot(
            points, density, ".-" if is_discrete else "-", label="fit before censoring" if response.flag else "fit"
        )
    axes.set(xlabel=_label(fit, response.symbol), ylabel="density")
    axes.legend(frameon=False)


def _scatter(fit: Fit, axes: Any) -> None:
    task, response = _sample(fit), fit.task.model.response
    values = task.data[response.symbol.name]
    axes.scatter(values[:, 0], values[:, 1], s=9, c=_colours(fit, task), alpha=0.7, linewidths=0)
    if values.shape[1] == 2 and response.draw.distribution.name == "normal":
        grid = np.stack(np.meshgrid(*(np.linspace(a, b, 120) for a, b in (axes.get_xlim(), axes.get_ylim()))), axis=-1)
        if (density := _density(fit, grid.reshape(-1, 2))) is not None:
            levels = density.max() * np.array([0.02, 0.1, 0.3, 0.7])
            axes.contour(grid[..., 0], grid[..., 1], density.reshape(120, 120), levels, colors="0.3", linewidths=0.7)
    axes.set(xlabel=_label(fit, response.symbol, 0), ylabel=_label(fit, response.symbol, 1))


def _regression(fit: Fit, axes: Any) -> None:
    task, response = _sample(fit), fit.task.model.response
    values, predicted = task.data[response.symbol.name].ravel(), task.call("predict", fit.values)["prediction"].ravel()
    is_censored = task.data[response.flag.symbol.name] != 0 if response.flag else np.zeros(len(values), bool)
    colours = np.broadcast_to(np.array(_colours(fit, task)), values.shape)
    axes.scatter(
        predicted[~is_censored],
        values[~is_censored],
        s=12,
        c=list(colours[~is_censored]),
        alpha=0.7,
        linewidths=0,
        label="observed",
    )
    if is_censored.any():
        axes.scatter(
            predicted[is_censored],
            values[is_censored],
            s=16,
            facecolors="none",
            edgecolors="C3",
            alpha=0.6,
            label="censored",
        )
        axes.legend(frameon=False)
    axes.axline((predicted.mean(),) * 2, slope=1, color="0.3", linewidth=0.8)
    axes.set(xlabel="fitted mean", ylabel=_label(fit, response.symbol))


def _estimates(fit: Fit, axes: Any) -> None:
    for name, value in fit.parameters.items():
        axes.plot(np.arange(1, min(np.size(value), _MOST_POINTS) + 1), np.ravel(value)[:_MOST_POINTS], ".", label=name)
    axes.set(xlabel="entry", ylabel="estimate")
    if fit.parameters:
        axes.legend(frameon=False)


def _trace(fit: Fit, axes: Any) -> None:
    axes.plot(fit.trace, ".-")
    axes.set(xlabel="iteration", ylabel="log-likelihood" + " + log prior" * (fit.log_prior is not None))
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.ticklabel_format(useOffset=False)


def _comparison(fit: Fit, axes: Any) -> None:
    by_evidence, names = fit.criterion == "evidence", varied(fit)
    figures = [each.log_evidence if by_evidence else each.bic for each in fit.comparison]
    axes.plot(figures, "o-")
    axes.plot(
        [each.outcome is fit.outcome for each in fit.comparison].index(True),
        fit.log_evidence if by_evidence else fit.bic,
        "o",
        color="C3",
    )
    axes.set_xticks(
        range(len(figures)), [", ".join(f"{each.fixed[name]:g}" for name in names) for each in fit.comparison]
    )
    axes.set(xlabel=", ".join(names), ylabel="log evidence" if by_evidence else "BIC (lower is better)")
