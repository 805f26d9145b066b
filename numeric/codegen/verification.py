"""Checks a generated function against the oracle: its closed form in balls, and the formula as it was written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import rewrite, unnamed
from numeric.codegen.accuracy import Floats, condition_numbers, relative_errors, true_values
from numeric.codegen.errors import GenerationError
from numeric.codegen.examples import Batch, batches
from numeric.oracle import Inconclusive, evaluate, evaluator_at, measure
from numeric.oracle.floats import Floats as FloatArithmetic

TOLERANCE = 1e-12
WELL_CONDITIONED = 1e3
_NEGLIGIBLE = 5e-15
_HOPELESS = 1e10
"""From this condition number on, no answer counts as a failure."""
_GROSS = 1e-6
_STANDARD_ERRORS = 7
_POINTS_AS_WRITTEN = 2

Arguments = tuple[Floats, ...]
Runner = Callable[..., Sequence[Floats]]
"""The generated function, on NumPy arrays, with its outputs in a sequence."""


@dataclass(frozen=True)
class Example:
    arguments: Arguments
    output: int
    true: Floats
    error: float
    ordinary: bool


@dataclass(frozen=True)
class Comparison:
    """The function beside an independent evaluation of the formula as it was written."""

    method: str
    arguments: Arguments
    output: int
    value: Floats
    estimate: Floats
    error: Floats
    """The estimate's standard error for Monte Carlo, else a bound."""


@dataclass
class Verification:
    examples: list[Example] = field(default_factory=list)
    """Well conditioned, with a known true value."""
    failures: list[Example] = field(default_factory=list)
    ill_conditioned: int = 0
    comparisons: list[Comparison] = field(default_factory=list)

    @property
    def worst_error(self) -> float:
        return max(example.error for example in self.examples)


def verify(
    run: Runner,
    parameters: Sequence[Symbol],
    closed: Sequence[Expr],
    written: Sequence[Expr],
    hypotheses: Hypotheses,
    broadcasts: bool,
) -> Verification:
    """`written` has the formula of each closed form. Raises `GenerationError` unless ordinary inputs come out right."""
    found = Verification()
    tried = list(batches(parameters, [*closed, *written], hypotheses))
    for batch in tried:
        values = _values(run, batch, len(closed), broadcasts)
        for output, expr in enumerate(closed):
            _measure(found, batch, output, expr, values[output])
    if {example.output for example in found.examples} != set(range(len(closed))):
        raise GenerationError("the function could not be verified: the formula has a value at none of the inputs tried")
    if wrong := [each for each in found.failures if each.ordinary and each.error > _GROSS]:
        at = describe_point(parameters, wrong[0].arguments)
        raise GenerationError(f"no form of this formula was accurate even at ordinary inputs, such as {at}")
    for output, formula in enumerate(written):
        if formula != closed[output]:
            found.comparisons += _compare(run, parameters, tried, output, formula)
    return found


def _values(run: Runner, batch: Batch, outputs: int, broadcasts: bool) -> list[list[Floats]]:
    def attempt(arguments: Arguments) -> Sequence[Any]:
        try:
            return run(*arguments)
        except (np.linalg.LinAlgError, ArithmeticError):
            return [np.nan] * outputs

    if broadcasts:
        return [list(each) for each in run(*(batch.values[each] for each in batch.parameters))]
    return [list(each) for each in zip(*(attempt(batch.arguments(row)) for row in range(batch.count)), strict=True)]


def _with_complements(expr: Expr) -> Expr:
    """1 − Φ(x) as Φ(−x): at x = 10⁶ the difference would take 10¹² bits."""
    terms = [unnamed(term) for term in expr.terms] if isinstance(expr, t.Add) else []
    for term in terms:
        positive = not isinstance(term, t.Neg)
        inner, one = (term, t.Neg(t.ONE)) if positive else (unnamed(term.operand), t.ONE)  # type: ignore[attr-defined]
        if isinstance(inner, t.Apply) and inner.function == "Phi" and one in terms:
            terms.remove(one)
            complement = apply("Phi", t.Neg(*inner.arguments))
            terms[terms.index(term)] = t.Neg(complement) if positive else complement
            return t.Add(tuple(terms))
    return expr


def _measure(found: Verification, batch: Batch, output: int, expr: Expr, values: list[Floats]) -> None:
    spellings = [rewrite(expr, _with_complements)]
    try:
        true = true_values(spellings, batch.points, batch.count)
    except Inconclusive:
        return
    shape = tuple(length for length, size in zip(true.shape[1:], expr.shape, strict=True) if size != t.ONE)
    errors = relative_errors(np.array([np.broadcast_to(value, shape) for value in values]), true)
    conditions, (doubtful,) = np.zeros(batch.count), np.nonzero(errors > _NEGLIGIBLE)
    conditions[doubtful] = condition_numbers(spellings, batch.points, true, doubtful, batch.inexact)
    for row in np.flatnonzero(np.isfinite(true).all(axis=(1, 2))):
        example = Example(batch.arguments(row), output, true[row].reshape(shape), errors[row], row < batch.ordinary)
        if conditions[row] <= WELL_CONDITIONED:
            found.examples.append(example)
        else:
            found.ill_conditioned += 1
        allowed = TOLERANCE if conditions[row] <= WELL_CONDITIONED else TOLERANCE * conditions[row] / 10
        if errors[row] > allowed and conditions[row] < _HOPELESS:
            found.failures.append(example)


def _compare(
    run: Runner, parameters: Sequence[Symbol], tried: list[Batch], output: int, formula: Expr
) -> list[Comparison]:
    comparisons: list[Comparison] = []
    points = [(batch, row) for row in range(_POINTS_AS_WRITTEN + 1) for batch in tried[:2] if row < batch.ordinary]
    for batch, row in points[: _POINTS_AS_WRITTEN + 1]:
        value = run(*batch.arguments(row))[output]
        for method, estimate, error in _estimates(formula, batch, row, sampled=not comparisons):
            if not (np.isfinite(estimate).all() and np.isfinite(error).all()):
                continue
            estimate, error = (np.reshape(each, np.shape(value)) for each in (estimate, error))
            agrees = np.abs(value - estimate) <= _STANDARD_ERRORS * error + _GROSS * np.abs(estimate).max() + 1e-9
            if agrees.all():
                comparisons.append(Comparison(method, batch.arguments(row), output, value, estimate, error))
            elif method != "Monte Carlo":  # whose standard error is no guide where the tails are heavy
                at = describe_point(parameters, batch.arguments(row))
                raise GenerationError(f"the derived form gives {value} at {at}, but {method} gives {estimate}")
        if len({id(each.value) for each in comparisons}) == _POINTS_AS_WRITTEN:
            break
    if not comparisons:
        raise GenerationError(
            "a closed form was derived, but the formula as written could not be evaluated to check it"
        )
    return comparisons


def _estimates(formula: Expr, batch: Batch, row: int, sampled: bool) -> Iterator[tuple[str, Floats, Floats]]:
    try:
        estimate = evaluate(formula, batch.point(row), digits=8)
        yield " and ".join(sorted(estimate.methods)) or "ball arithmetic", estimate.value, estimate.error
        if sampled and isinstance(moment := unnamed(formula), t.Expectation | t.Covariance):
            with FloatArithmetic() as floats:
                evaluator, _ = evaluator_at(floats, batch.point(row))
                sample = measure.monte_carlo(moment, evaluator, np.random.default_rng(0))
            yield "Monte Carlo", *sample
    except Inconclusive:
        return


def describe_point(parameters: Sequence[Symbol], arguments: Arguments) -> str:
    def shown(value: Floats) -> str:
        return (
            f"{value:.6g}"
            if not value.ndim
            else f"({' x '.join(map(str, value.shape))} array up to {np.abs(value).max():.2g})"
        )

    return ", ".join(f"{symbol.name} = {shown(value)}" for symbol, value in zip(parameters, arguments, strict=True))
