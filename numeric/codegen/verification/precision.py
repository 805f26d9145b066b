"""How accurate a generated function is, measured in ball arithmetic at ordinary and extreme inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.nodes import Expr
from derive.tree.traversal import rewrite, unnamed
from numeric.codegen.errors import GenerationError
from numeric.codegen.verification.accuracy import (
    WELL_CONDITIONED,
    Floats,
    condition_numbers,
    relative_errors,
    true_values,
)
from numeric.codegen.verification.inputs import Arguments, Batch, Runner, describe_point
from numeric.oracle import Inconclusive

TOLERANCE = 1e-12
_NEGLIGIBLE = 5e-15
_HOPELESS = 1e10
"""From this condition number on, no answer counts as a failure."""
_GROSS = 1e-6


@dataclass(frozen=True)
class Example:
    arguments: Arguments
    output: int
    true: Floats
    error: float
    ordinary: bool


@dataclass
class Precision:
    examples: list[Example] = field(default_factory=list)
    """Well conditioned, with a known true value."""
    failures: list[Example] = field(default_factory=list)
    ill_conditioned: int = 0
    extremes: int = 0
    """How many points were tried beyond the range of the examples."""
    extreme_failures: list[Example] = field(default_factory=list)

    @property
    def worst_error(self) -> float:
        return max(example.error for example in self.examples)


def measure_precision(run: Runner, closed: Sequence[Expr], tried: Sequence[Batch], broadcasts: bool) -> Precision:
    """Raises `GenerationError` unless ordinary inputs come out right."""
    try:
        found = measured(run, closed, tried, broadcasts)
    except Inconclusive as error:
        raise GenerationError(f"the function could not be verified: {error}") from None
    if {example.output for example in found.examples} != set(range(len(closed))):
        raise GenerationError("the function could not be verified: the formula has a value at none of the inputs tried")
    for output in range(len(closed)):
        wrong = [each for each in found.failures if each.ordinary and each.output == output and _is_gross(each)]
        if len(wrong) <= sum(batch.ordinary for batch in tried) / 10:
            continue
        at = describe_point(tried[0].parameters, wrong[0].arguments)
        raise GenerationError(f"no form of this formula was accurate even at ordinary inputs, such as {at}")
    return found


def measured(run: Runner, closed: Sequence[Expr], tried: Sequence[Batch], broadcasts: bool) -> Precision:
    found, exprs = Precision(), [rewrite(expr, _with_complements) for expr in closed]
    for batch in tried:
        truths = [true_values([expr], batch.points, batch.count) for expr in exprs]
        for output, values in enumerate(_values(run, batch, len(exprs), broadcasts)):
            _measure(found, batch, output, exprs[output], truths[output], values)
    return found


def _is_gross(failure: Example) -> bool:
    """Beside an exact 0, a rounding error is an inaccuracy, and no sign of a wrong function."""
    return failure.error > _GROSS + (0 if failure.true.any() else 1)


def _values(run: Runner, batch: Batch, outputs: int, broadcasts: bool) -> list[list[Floats]]:
    def attempt(arguments: Arguments) -> Sequence[Any]:
        try:
            return run(*arguments)
        except (ValueError, ArithmeticError):  # a matrix that rounds to a singular one, or 1 / (n − 1) at n = 1
            return [np.nan] * outputs

    if broadcasts:
        results = attempt(tuple(batch.values[each] for each in batch.parameters))
        return [list(np.broadcast_to(each, batch.count)) for each in results]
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


def _measure(found: Precision, batch: Batch, output: int, expr: Expr, true: Floats, values: list[Floats]) -> None:
    shape = tuple(length for length, size in zip(true.shape[1:], expr.shape, strict=True) if size != t.ONE)
    errors = relative_errors(np.array([np.broadcast_to(value, shape) for value in values]), true)
    conditions, (doubtful,) = np.zeros(batch.count), np.nonzero(errors > _NEGLIGIBLE)
    conditions[doubtful] = condition_numbers([expr], batch.points, true, doubtful, batch.inexact)
    for row in np.flatnonzero(np.isfinite(true).all(axis=(1, 2))).tolist():
        example = Example(batch.arguments(row), output, true[row].reshape(shape), errors[row], row < batch.ordinary)
        if conditions[row] <= WELL_CONDITIONED:
            found.examples.append(example)
        else:
            found.ill_conditioned += 1
        allowed = TOLERANCE if conditions[row] <= WELL_CONDITIONED else TOLERANCE * conditions[row] / 10
        if errors[row] > allowed and conditions[row] < _HOPELESS:
            found.failures.append(example)
