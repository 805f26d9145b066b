"""A fitted model."""

from dataclasses import dataclass, field
from functools import cached_property
from math import log
from pathlib import Path
from typing import Any

import numpy as np

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.quantities import plain_name
from derive.tree.distributions import DISTRIBUTIONS
from numeric.fit.charts import Values
from numeric.fit.driver import Outcome
from numeric.fit.extents import size_of
from numeric.fit.task import Task
from proofs.fitting.rereading import Rereader

BIC_CONVENTION = "-2 log L + k log n; lower is better"


@dataclass(frozen=True)
class Posterior:
    """Of a latent variable. `parameters` are the distribution's, by their roles."""

    distribution: str
    parameters: dict[str, Any]
    mean: Any
    variance: Any
    is_exact: bool = True
    """Else it is Laplace's approximation."""


@dataclass(repr=False)
class Fit:
    task: Task
    outcome: Outcome
    checks: dict[str, str]
    labels: dict[str, list[str]]
    """What the columns of each bound symbol were."""
    fixed: dict[str, Any]
    reader: Rereader
    comparison: list["Fit"] = field(default_factory=list)
    """Where several values were set, the fit for each."""
    refusals: list[str] = field(default_factory=list)
    """And why any of them has none."""
    criterion: str = "BIC"
    """What chose this one among them: the evidence, if all have one and are of one size."""

    def __repr__(self) -> str:
        from proofs.fitting.report import as_text

        return as_text(self)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The maximum; for a shared latent variable that was integrated out, the posterior mean."""
        return _plain(self.values)

    @cached_property
    def standard_errors(self) -> dict[str, Any]:
        """From the observed information, or a posterior's standard deviations. Empty where they do not exist."""
        errors = {}
        if (covariance := self.outcome.ending.covariance) is not None:
            errors = _plain(self.task.chart.unflat(np.sqrt(np.diagonal(covariance))))
        for name, posterior in self.posterior.items():
            if posterior.is_exact and name in self.parameters and posterior.variance is not None:
                errors[name] = np.sqrt(
                    np.diagonal(posterior.variance) if np.ndim(posterior.variance) else posterior.variance
                )
        return errors

    @property
    def covariance(self) -> np.ndarray | None:
        """Of the entries of the maximised unknowns, in the order of `parameters`."""
        return self.outcome.ending.covariance

    @cached_property
    def trace(self) -> np.ndarray:
        """The log-likelihood, plus any log prior, at the start and after each iteration."""
        constant = self.task.call("constant", {})["constant"] if self.task.outline.has_constant else 0
        return np.array(self.outcome.run.trace) + constant

    @property
    def history(self) -> list[dict[str, Any]]:
        """The unknowns at each point of `trace`, if `history=True` was passed."""
        return [_plain(values) for values in self.outcome.run.history]

    @cached_property
    def log_prior(self) -> float | None:
        if not any(draw.symbol.name in self.task.outline.estimated for draw in self.task.model.priors):
            return None
        return float(self.task.call("log_prior", self.values)["log_prior"])

    @property
    def log_likelihood(self) -> float:
        """With all its constants, and with the latent variables that are not maximised over integrated out."""
        return float(self.trace[-1]) - (self.log_prior or 0)

    @property
    def log_evidence(self) -> float | None:
        """Exact where the shared latent variable was integrated out, else by Laplace's approximation."""
        if self._integrated:
            return self.log_likelihood
        volume = self.outcome.ending.log_volume
        return None if volume is None else float(self.trace[-1] + volume)

    @property
    def free(self) -> int:
        return self.outcome.ending.free

    @property
    def count(self) -> int:
        """The n of BIC: the rows, and those of any observed variable that has rows of its own."""
        model = self.task.model
        sizes = {size for each in model.observations for size in each.draw.sizes[:1]} | {model.rows}
        return sum(size_of(size, self.task.data) for size in sizes)

    @property
    def bic(self) -> float:
        """−2 log L + k log n, so lower is better."""
        return -2 * self.log_likelihood + self.free * log(self.count)

    @property
    def iterations(self) -> int:
        return len(self.outcome.run.trace) - 1

    @property
    def converged(self) -> bool:
        return bool(self.outcome.run.is_finished and self.outcome.ending.is_stationary)

    @property
    def method(self) -> str:
        return ", then ".join(self.outcome.run.methods) or "Newton"

    @property
    def notes(self) -> list[str]:
        notes, outcome = list(self.outcome.ending.notes), self.outcome
        if not outcome.run.is_finished:
            notes.insert(0, "the limit on iterations was reached before convergence: raise --iterations")
        elif not outcome.ending.is_stationary:
            notes.insert(
                0, "the iteration stalled where the gradient does not vanish: these are not the best estimates"
            )
        if outcome.failures:
            notes.append(
                f"{len(outcome.failures)} of {outcome.starts} starts broke down and were dropped; {outcome.failures[0]}"
            )
        for each in self.task.model.observations:
            if each.flag and not np.any(self.task.data[each.flag.symbol.name]):
                notes.append(f"no value of {plain_name(each.symbol.name)} is censored: check the limit")
        return notes + self.refusals

    @cached_property
    def posterior(self) -> dict[str, Posterior]:
        """Of each shared latent variable: exact if it was integrated out, else normal about the mode."""
        if self._integrated:
            return {plain_name(self._integrated): self._posterior(self.task)}
        found, start, covariance = {}, 0, self.covariance
        for name, value in self._in_order().items():
            place, start = slice(start, start + np.size(value)), start + np.size(value)
            if covariance is not None and any(draw.symbol.name == name for draw in self.task.model.priors):
                mean, variance = _number(value), _number(covariance[place, place].reshape(np.shape(value) * 2))
                found[plain_name(name)] = Posterior(
                    "normal", {"mean": mean, "variance": variance}, mean, variance, False
                )
        return found

    @cached_property
    def steps(self) -> list[tuple[str, str]]:
        """The derived algorithm, as labelled lines of LaTeX."""
        from derive.rules.fitting.explanation import explain

        program = self.task.program
        return [(label, text) for label, text in program.remember("steps", lambda: explain(program.algorithm))]

    @cached_property
    def source(self) -> str:
        """A module with the derived functions and a plain loop, which does not import this project."""
        from numeric.fit.standalone import standalone

        return standalone(self.task, has_limits=self.reader.censored is None)

    def responsibilities(self, data: Any = None) -> np.ndarray:
        """The probability of each component for each row."""
        outline = self.task.outline
        if outline.hidden != "discrete" or not outline.moments:
            raise FitError("responsibilities need a model with one discrete latent variable for each row")
        return self._on(data).call("e_step", self.values)[outline.moments[0]]

    def latent(self, data: Any = None) -> Posterior:
        """The posterior of the continuous variable that is drawn for each row, with the rows along the first axis."""
        if len(self.task.outline.posteriors) != 1 or self._integrated or self.task.outline.hidden == "discrete":
            raise FitError("this model has no one continuous latent variable for each row")
        return self._posterior(self._on(data))

    def predict(self, data: Any = None) -> np.ndarray:
        """The observed variable's mean at `parameters`: before any censoring; for a class, the chance of a 1."""
        try:
            return self._on(data, covariates_only=True).call("predict", self.values)["prediction"]
        except KeyError as error:
            raise FitError(f"a prediction needs {plain_name(error.args[0])} in the data") from None

    def score_rows(self, data: Any = None) -> np.ndarray:
        """The log-density of each row, at `parameters`."""
        if not all(self.task.model.in_row(each.draw) for each in self.task.model.observations):
            raise FitError("the model does not draw its data row by row, so only `score` applies")
        return self._on(data).call("log_density", self.values)["rows"]

    def score(self, data: Any = None) -> float:
        """The log-likelihood of the data, at `parameters`."""
        return float(sum(np.sum(each) for each in self._on(data).call("log_density", self.values).values()))

    def plot(self, path: str | Path) -> None:
        from proofs.fitting.plots import plot

        plot(self, Path(path))

    def _on(self, data: Any, covariates_only: bool = False) -> Task:
        return self.task if data is None else self.reader.task(data, covariates_only)

    def _in_order(self) -> Values:
        return {name: self.outcome.run.values[name] for name in self.task.chart.blocks}

    @cached_property
    def values(self) -> Values:
        """`parameters`, by their names in LaTeX."""
        means = {self._integrated: self.posterior[plain_name(self._integrated)].mean} if self._integrated else {}
        return self._in_order() | means

    @property
    def _integrated(self) -> str | None:
        return next(
            (each.symbol.name for each in self.task.model.priors if each.symbol.name in self.task.outline.posteriors),
            None,
        )

    def _posterior(self, task: Task) -> Posterior:
        (name,) = task.outline.posteriors.values()
        found = {key: _number(value) for key, value in task.call("posterior", self._in_order()).items()}
        parameters = {role: found[f"parameter_{place}"] for place, role in enumerate(DISTRIBUTIONS[name].parameters)}
        return Posterior(name, parameters, found["mean"], found.get("variance"))


def _number(value: Any) -> Any:
    return value if np.ndim(value) else float(value)


def _plain(values: Values) -> dict[str, Any]:
    return {plain_name(name): _number(value) for name, value in values.items()}
