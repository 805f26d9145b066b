"""`assert_implements`: the user's own code against a formula."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np

from derive.errors import DeriveError
from derive.reader import read_function
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Claim, Formula
from derive.tree.traversal import contains
from numeric.oracle import examine
from proofs.reports.text import plain
from proofs.testing.comparison import Comparison, Mismatch
from proofs.testing.searching import smallest_failure
from proofs.testing.strategies import Point, as_argument, fits, lines_of, ordinary_point, points
from proofs.testing.subjects import Subject

_ORDINARY_POINTS = 12
_EXTREMES = (40, -40, 1000, -1000, 0.001, -0.001)


def assert_implements(
    function: Callable[..., Any],
    formula: str,
    given: Iterable[str] | str = (),
    *,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Raises AssertionError unless `function` computes `f(a, b) := EXPRESSION`, on ordinary and extreme inputs.

    By default it must get half the digits of its own floating-point type right, as far as the problem allows.
    """
    __tracebackhide__ = True
    given = lines_of(given)
    read = read_function(formula, given)
    written = read.body.items if isinstance(read.body, t.Group) else [read.body]
    if unbound := read.body.free - {each for parameter in read.parameters for each in parameter.free}:
        raise DeriveError(
            f"the formula depends on {', '.join(sorted(each.name for each in unbound))}: make each a parameter"
        )
    outputs = [_quick_form(output, read) for output in written]
    ordinary = [ordinary_point(read.hypotheses, seed) for seed in range(_ORDINARY_POINTS)]
    comparison = Comparison(Subject(function, read, len(outputs), ordinary[0]), read, outputs, rtol, atol)
    mismatches = [found for point in ordinary if (found := comparison.mismatch(point))]
    name = (formula, given, getattr(function, "__qualname__", ""))
    mismatch = smallest_failure(points(read.hypotheses), comparison.mismatch, name) or next(iter(mismatches), None)
    mismatch = mismatch or next(filter(None, map(comparison.mismatch, _extremes(read, ordinary[0]))), None)
    if mismatch:
        is_often_far_off = sum(each.is_gross for each in mismatches) > _ORDINARY_POINTS / 4
        is_wrong = is_often_far_off or any(map(comparison.is_smoothly_off, (mismatch, *mismatches)))
        raise AssertionError(_describe(comparison, mismatch, is_wrong))
    if not comparison.compared:
        raise AssertionError(f"{formula} could not be evaluated at any input, so nothing was compared")


def _extremes(formula: Formula, point: Point) -> Iterator[Point]:
    """Each argument in turn, far out. Overflow must not depend on the luck of the draw."""
    movable = [each for each in formula.parameters if each not in formula.hypotheses.sizes and point[each].any()]
    for largest, symbol in product(_EXTREMES, movable):
        if fits(formula.hypotheses, point, symbol, value := point[symbol] / np.abs(point[symbol]).max() * largest):
            yield point | {symbol: value}


def _quick_form(expr: Expr, formula: Formula) -> Expr:
    """A confirmed closed form reaches further into the tails than quadrature or an optimiser does."""
    if not contains(expr, t.Integral, t.Law, t.Optimum, t.Limit, t.Entropy, t.Divergence):
        return expr
    from derive.prover import closed_form

    closed = closed_form(expr, formula.hypotheses)
    return closed if closed and examine(Claim("=", expr, closed), formula.hypotheses).status == "holds" else expr


def _describe(comparison: Comparison, mismatch: Mismatch, is_wrong: bool) -> str:
    formula, found = comparison.formula, mismatch.found
    if is_wrong:
        lines = [f"wrong formula: the function does not compute {formula.name}"]
    else:
        lines = [f"loses precision: the function computes {formula.name} at ordinary inputs, but not accurately here"]
    for symbol in dict.fromkeys((*formula.hypotheses.sizes, *formula.parameters)):
        value = as_argument(mismatch.point[symbol], symbol in comparison.subject.whole)
        lines.append(f"{plain(symbol.name)} = {value!r}")
    lines.append(f"the formula gives  {mismatch.expected.tolist()}")
    if isinstance(found, Exception):
        return "\n  ".join([*lines, f"the function fails: {found!r}"])
    return "\n  ".join([*lines, f"the function gives {found.values.tolist()}"])
