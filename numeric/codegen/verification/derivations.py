"""A derived form against the formula as the user wrote it: by quadrature, Monte Carlo, differences or optimisation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Claim, Hypotheses
from derive.tree.traversal import contains, unnamed
from numeric.codegen.errors import GenerationError
from numeric.codegen.verification.accuracy import Floats
from numeric.codegen.verification.inputs import Arguments, Batch, Runner, describe_point
from numeric.oracle import Finding, Inconclusive, evaluate, evaluator_at, examine, measure
from numeric.oracle.floats import Floats as FloatArithmetic

MONTE_CARLO = "Monte Carlo"
_STANDARD_ERRORS = 7
_DIGITS = 6
_ATTEMPTS = 4


@dataclass(frozen=True)
class Comparison:
    """The function beside an independent evaluation of the formula, at one point."""

    method: str
    arguments: Arguments
    value: Floats
    estimate: Floats
    error: Floats
    """The estimate's standard error for Monte Carlo, else a bound."""


@dataclass(frozen=True)
class Derivation:
    output: int
    finding: Finding
    comparisons: tuple[Comparison, ...]


def check_derivation(
    run: Runner, output: int, written: Expr, closed: Expr, hypotheses: Hypotheses, tried: Sequence[Batch]
) -> Derivation:
    """Raises `GenerationError` if the two differ, or if nothing confirms that they agree."""
    finding = examine(Claim("=", written, closed), hypotheses, effort="quick")
    if finding.status == "wrong":
        raise GenerationError(
            f"the derived form is refuted by a numeric check: {finding.counterexample or finding.reason}"
        )
    comparisons: tuple[Comparison, ...] = ()
    points = [(batch, row) for batch in tried for row in range(batch.ordinary)]
    # An optimum may be reached at several points, so there the search for a better one above is the check.
    for batch, row in [] if contains(written, t.Optimum) else points[:_ATTEMPTS]:
        if comparisons := tuple(_compared(run(*batch.arguments(row))[output], written, batch, row)):
            break
    if finding.status != "holds" and not comparisons:
        raise GenerationError(f"a closed form was derived, but no numeric check could confirm it: {finding.reason}")
    return Derivation(output, finding, comparisons)


def _compared(value: Floats, written: Expr, batch: Batch, row: int) -> Iterator[Comparison]:
    for method, estimate, error in _estimates(written, batch, row):
        if not (np.isfinite(estimate).all() and np.isfinite(error).all()):
            continue
        estimate, error = (np.reshape(each, np.shape(value)) for each in (estimate, error))
        slack = 10.0**-_DIGITS * (np.abs(estimate).max() + 1e-3)
        if (np.abs(value - estimate) <= _STANDARD_ERRORS * error + slack).all():
            yield Comparison(method, batch.arguments(row), value, estimate, error)
        elif method != MONTE_CARLO:  # whose standard error is no guide where the tails are heavy
            at = describe_point(batch.parameters, batch.arguments(row))
            raise GenerationError(f"the function gives {value} at {at}, but {method} gives {estimate}")


def _estimates(written: Expr, batch: Batch, row: int) -> Iterator[tuple[str, Floats, Floats]]:
    try:
        if isinstance(moment := unnamed(written), t.Expectation | t.Covariance):
            with FloatArithmetic() as floats:
                evaluator, _ = evaluator_at(floats, batch.point(row))
                sample = measure.monte_carlo(moment, evaluator, np.random.default_rng(0))
            yield MONTE_CARLO, *sample
        estimate = evaluate(written, batch.point(row), digits=_DIGITS + 2)
        yield " and ".join(estimate.methods) or "ball arithmetic", estimate.value, estimate.error
    except Inconclusive:
        return
