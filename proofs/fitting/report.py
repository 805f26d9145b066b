"""A fit as labelled lines for a terminal, and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from derive.rules.fitting.quantities import dimensions, plain_name
from numeric.fit.diagnosis import entry_name
from proofs.fitting.result import BIC_CONVENTION, Fit
from proofs.reports.text import printable

_MOST_ENTRIES = 60
"""Of one unknown, in the terminal."""


def as_json(fit: Fit) -> dict[str, Any]:
    found = {
        **_figures(fit),
        "parameters": fit.parameters,
        "standard_errors": fit.standard_errors,
        "posterior": {name: asdict(each) for name, each in fit.posterior.items()},
        "bic_convention": BIC_CONVENTION,
        "rows": fit.count,
        "method": fit.method,
        "trace": fit.trace,
        "checks": checks(fit),
        "notes": fit.notes,
    }
    if fit.comparison:
        found |= {"criterion": fit.criterion, "comparison": [_figures(each) for each in fit.comparison]}
    return _jsonable(found)


def _figures(fit: Fit) -> dict[str, Any]:
    optional = {"log_prior": fit.log_prior, "log_evidence": fit.log_evidence}
    return {
        "set": fit.fixed,
        "log_likelihood": fit.log_likelihood,
        **{name: value for name, value in optional.items() if value is not None},
        "bic": fit.bic,
        "free_parameters": fit.free,
        "iterations": fit.iterations,
        "converged": fit.converged,
    }


def _jsonable(value: Any) -> Any:
    """A standard error that does not exist is null."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _jsonable(value.tolist())
    if isinstance(value, dict):
        return {key: _jsonable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_jsonable(each) for each in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def checks(fit: Fit) -> dict[str, str]:
    """Those made before the fit, during it and after it."""
    found = dict(fit.checks)
    if fit.iterations:
        found["objective"] = f"never fell in {_count(fit.iterations, 'iteration')}"
    if (remaining := fit.outcome.ending.remaining) is not None:
        verdict = "vanishes" if fit.outcome.ending.is_stationary else "does not vanish"
        found["gradient"] = f"{verdict}: a further step would gain {max(remaining, 0):.1g}"
    return found


def as_text(fit: Fit, steps: bool = False) -> str:
    title = f"{'fitted' if fit.converged else 'NOT CONVERGED'}  by {fit.method}"
    title += f" in {_count(fit.iterations, 'iteration')}" if fit.method != "closed form" else ""
    title += f", the best of {fit.outcome.starts} starts" if fit.outcome.starts > 1 else ""
    sections = [_roles(fit), _comparison(fit), fit.steps if steps else [], _estimates(fit), _summary(fit)]
    blocks = [
        "\n".join(f"{printable(label):>14}  {printable(text)}".rstrip() for label, text in rows) for rows in sections
    ]
    return title + "\n" + "\n\n".join(block for block in blocks if block)


def _roles(fit: Fit) -> Iterator[tuple[str, str]]:
    model, data = fit.task.model, fit.task.data
    observed = [each.symbol for each in model.observations]
    known = [each for each in model.known if each not in observed]
    latent = [draw.symbol for draw in (*model.priors, *model.latents)] + [
        each.draw.symbol for each in model.observations if each.tails
    ]
    for label, symbols in (("observed", observed), ("known", known), ("latent", latent), ("sizes", list(model.sizes))):
        names = []
        for symbol in symbols:
            name, columns = plain_name(symbol.name), fit.labels.get(symbol.name, [])
            if not dimensions(symbol) and symbol.name in data:
                name += f" = {data[symbol.name]:.10g}"
            elif columns and columns != [name] and len(columns) <= 12:
                name += f" = ({', '.join(columns)})" if columns[1:] else f" = {columns[0]}"
            names.append(name)
        if names:
            yield label, ", ".join(names)
    for each in model.observations:
        if each.flag:
            flags = np.asarray(data[each.flag.symbol.name])
            counts = [
                f"{count} on the {side}"
                for side, count in (("left", (flags < 0).sum()), ("right", (flags > 0).sum()))
                if count
            ]
            yield "censored", " and ".join(counts) or "none"


def varied(fit: Fit) -> list[str]:
    """The names whose values a comparison compares."""
    return [name for name in fit.fixed if any(each.fixed[name] != fit.fixed[name] for each in fit.comparison)]


def _comparison(fit: Fit) -> Iterator[tuple[str, str]]:
    if fit.comparison:
        yield "", f"{'log-likelihood':>14}  {'free':>6}  {'log evidence' if fit.criterion == 'evidence' else 'BIC':>14}"
    for each in fit.comparison:
        figure = each.log_evidence if fit.criterion == "evidence" else each.bic
        remarks = ["best"] * (each.outcome is fit.outcome) + ["not converged"] * (not each.converged)
        label = ", ".join(f"{name} = {each.fixed[name]:g}" for name in varied(fit))
        yield label, f"{each.log_likelihood:14.3f}  {each.free:6}  {figure:14.3f}  {', '.join(remarks)}"


def _estimates(fit: Fit) -> Iterator[tuple[str, str]]:
    if fit.parameters:
        yield "", f"{'estimate':>14}" + f"  {'std. error':>10}" * bool(fit.standard_errors)
    model = fit.task.model
    for name, value in fit.parameters.items():
        value, errors = np.asarray(value), np.asarray(fit.standard_errors.get(name, np.nan * np.asarray(value)))
        symbol = next(each for each in model.hypotheses.symbols if plain_name(each.name) == name)
        if value.size > _MOST_ENTRIES:
            yield name, f"{' × '.join(map(str, value.shape)):>14}  entries, which --json prints"
            continue
        is_symmetric = model.domain(symbol).structure == "definite"
        columns = _column_names(fit, symbol.axes[0]) if len(symbol.axes) == 1 else None
        for index in np.ndindex(value.shape):
            if not is_symmetric or index[-2] <= index[-1]:
                error = "" if np.isnan(errors[index]) else f"{errors[index]:.4g}"
                yield (
                    entry_name(name, index),
                    f"{value[index]:14.7g}  {error:>10}  {columns[index[-1]] if columns else ''}",
                )


def _column_names(fit: Fit, size: Any) -> list[str] | None:
    """Of the bound symbol that has this many columns."""
    wide = (each for each in fit.task.model.known if dimensions(each)[1:] == (size,) and each.name in fit.labels)
    return next((fit.labels[each.name] for each in wide if fit.labels[each.name] != [plain_name(each.name)]), None)


def _summary(fit: Fit) -> Iterator[tuple[str, str]]:
    for name, posterior in fit.posterior.items():
        small = [f"{role} {value:.7g}" for role, value in posterior.parameters.items() if not np.ndim(value)]
        law = posterior.distribution.replace("_", " ") + (f" with {', '.join(small)}" if small else "")
        yield (
            "posterior",
            f"{name} is {law}; the estimate is its mean"
            if posterior.is_exact
            else f"the estimate of {name} is its mode",
        )
    yield "log-likelihood", f"{fit.log_likelihood:.6f}"
    if fit.log_prior is not None:
        yield "log prior", f"{fit.log_prior:.6f}"
    if fit.log_evidence is not None:
        yield "log evidence", f"{fit.log_evidence:.6f}" + "  (Laplace's approximation)" * (fit.log_prior is not None)
    yield "BIC", f"{fit.bic:.6f}  ({BIC_CONVENTION}; k = {fit.free}, n = {fit.count})"
    if fit.iterations > 1:
        shown = [f"{value:.2f}" for value in fit.trace]
        yield "trace", " → ".join(shown if len(shown) < 7 else [*shown[:4], "…", shown[-1]])
    for place, (name, finding) in enumerate(checks(fit).items()):
        yield "" if place else "checked", f"{name}: {finding}"
    yield from (("note", note) for note in fit.notes)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
