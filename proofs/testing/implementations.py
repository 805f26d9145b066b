"""`assert_implements`: the user's own code against a formula."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive.errors import DeriveError
from derive.prover import closed_form
from derive.reader import read_function
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim, Formula
from derive.tree.traversal import contains
from numeric.oracle import Inconclusive, draw_point, evaluate, examine
from numeric.oracle.arithmetic import Array
from proofs.reports.text import plain
from proofs.testing.searching import smallest_failure
from proofs.testing.strategies import Point, as_argument, fits, points

_NUDGE = 1e-9
_BACKWARD_ERROR = 100
"""Code may give the exact value for inputs that are off by this many rounding errors."""
_ORDINARY_POINTS = 12
_EXTREMES = (40, -40, 1000, -1000, 0.001, -0.001)


@dataclass(frozen=True)
class _Mismatch:
    point: Point
    expected: Array
    found: Array | Exception

    @property
    def is_gross(self) -> bool:
        """Off in the first digit; or in single precision, where nudging the input shows nothing, off at all."""
        if isinstance(self.found, Exception) or self.found.dtype != float:
            return True
        return not np.abs(self.found.ravel() - self.expected.ravel()).max() < 0.1 * np.abs(self.expected).max()


@dataclass
class _Comparison:
    function: Callable[..., Any]
    formula: Formula
    outputs: list[Expr]
    rtol: float | None
    atol: float | None
    convert: Callable[[Any], Any] = field(default=lambda value: value)
    compared: int = 0

    def call(self, point: Point) -> list[Array]:
        arguments = [
            self.convert(as_argument(each, point[each], self.formula.hypotheses)) for each in self.formula.parameters
        ]
        with np.errstate(all="ignore"):
            result = self.function(*arguments)
        results = list(result) if len(self.outputs) > 1 else [result]
        return [np.asarray(each.detach().cpu() if hasattr(each, "detach") else each) for each in results]

    def mismatch(self, point: Point) -> _Mismatch | None:
        try:
            estimates = [evaluate(output, point, seconds=2) for output in self.outputs]
        except Inconclusive:
            return None
        if not all(np.isfinite(each.value).all() and np.isfinite(each.error).all() for each in estimates):
            return None
        self.compared += 1
        try:
            results = self.call(point)
        except Exception as error:  # whatever the user's code raises is a finding
            return _Mismatch(point, estimates[0].value, error)
        for output, estimate, found in zip(self.outputs, estimates, results, strict=True):
            if np.squeeze(found).shape != np.squeeze(estimate.value).shape:
                return _Mismatch(point, estimate.value, ValueError(f"its result has the shape {found.shape}"))
            if not self._is_close(output, point, estimate.value, estimate.error, found.reshape(estimate.value.shape)):
                return _Mismatch(point, estimate.value, found)
        return None

    def _is_close(self, output: Expr, point: Point, expected: Array, error: Array, found: Array) -> bool:
        kind = np.finfo(found.dtype if found.dtype.kind == "f" else float)
        scale = np.abs(expected).max()
        if scale > kind.max / 1e3:
            return True
        rtol = float(kind.eps) ** 0.5 if self.rtol is None else self.rtol
        slack = rtol * scale + (float(kind.eps) * 1e3 if self.atol is None else self.atol) + error.max()
        gap = np.abs(found - expected).max()
        return bool(
            gap <= slack or gap <= slack + _BACKWARD_ERROR * kind.eps * self._sensitivity(output, point, expected)
        )

    def _sensitivity(self, output: Expr, point: Point, expected: Array) -> float:
        """How far the value moves for each unit of relative change in the inputs."""
        try:
            moved = [evaluate(output, self.nudged(point, _NUDGE, seed), seconds=2).value for seed in range(3)]
        except Inconclusive:
            return np.inf
        return float(np.nan_to_num(np.abs(np.array(moved) - expected), nan=np.inf).max() / _NUDGE)

    def nudged(self, point: Point, step: float, seed: int) -> Point:
        """Integers stay as they are, and symmetric matrices symmetric."""
        rng, moved = np.random.default_rng(seed), dict(point)
        facts = (*self.formula.hypotheses.facts, *self.formula.hypotheses.supports)
        fixed = {symbol for fact in facts if contains(fact, t.Belongs, t.OneOf) for symbol in fact.free}
        for symbol in (each for each in self.formula.parameters if each not in fixed):
            noise = np.asarray(rng.uniform(-1, 1, point[symbol].shape))
            if symbol.shape.is_matrix and symbol.shape.rows == symbol.shape.columns:
                noise = (noise + noise.swapaxes(-1, -2)) / 2
            moved[symbol] = point[symbol] * (1 + step * noise)
        return moved


def assert_implements(
    function: Callable[..., Any],
    formula: str,
    given: Iterable[str] = (),
    *,
    rtol: float | None = None,
    atol: float | None = None,
) -> None:
    """Raises AssertionError unless `function` computes `f(a, b) := EXPRESSION`, on ordinary and extreme inputs.

    By default it must get half the digits of its own floating-point type right, as far as the problem allows.
    """
    __tracebackhide__ = True
    read = read_function(formula, list(given))
    outputs = [
        _quick_form(output, read) for output in (read.body.items if isinstance(read.body, t.Group) else [read.body])
    ]
    if unbound := read.body.free - {each for parameter in read.parameters for each in parameter.free}:
        raise DeriveError(
            f"the formula depends on {', '.join(sorted(each.name for each in unbound))}: make each a parameter"
        )
    comparison = _Comparison(function, read, outputs, rtol, atol)
    ordinary = [draw_point(read.hypotheses, seed=seed) for seed in range(_ORDINARY_POINTS)]
    _choose_arrays(comparison, ordinary[0])
    mismatches = [found for point in ordinary if (found := comparison.mismatch(point))]
    name = (formula, read.hypotheses, getattr(function, "__qualname__", ""))
    smallest = smallest_failure(points(read.hypotheses), lambda point: comparison.mismatch(point) is not None, name)
    mismatch = (smallest and comparison.mismatch(smallest)) or next(iter(mismatches), None)
    mismatch = mismatch or next(filter(None, map(comparison.mismatch, _extremes(read, ordinary[0]))), None)
    if mismatch:
        is_often_far_off = sum(each.is_gross for each in mismatches) > _ORDINARY_POINTS / 4
        is_wrong = is_often_far_off or any(_is_smoothly_off(comparison, each) for each in (mismatch, *mismatches))
        raise AssertionError(_describe(read, mismatch, is_wrong))
    if not comparison.compared:
        raise AssertionError(f"{formula} could not be evaluated at any input, so nothing was compared")


def _extremes(formula: Formula, point: Point) -> Iterator[Point]:
    """Each argument in turn, far out. Overflow must not depend on the luck of the draw."""
    for largest in _EXTREMES:
        for symbol in (
            each for each in formula.parameters if each not in formula.hypotheses.sizes and point[each].any()
        ):
            if fits(formula.hypotheses, point, symbol, value := point[symbol] / np.abs(point[symbol]).max() * largest):
                yield point | {symbol: value}


def _quick_form(expr: Expr, formula: Formula) -> Expr:
    """A confirmed closed form reaches further into the tails than quadrature or an optimiser does."""
    if not contains(expr, t.Integral, t.Law, t.Optimum, t.Limit, t.Entropy, t.Divergence):
        return expr
    closed = closed_form(expr, formula.hypotheses)
    return closed if closed and examine(Claim("=", expr, closed), formula.hypotheses).status == "holds" else expr


def _choose_arrays(comparison: _Comparison, point: Point) -> None:
    """PyTorch code takes tensors and nothing else; all other code gets NumPy's arrays and Python's numbers."""
    if (torch := sys.modules.get("torch")) is None or not _raises(comparison, point):
        return
    plain_arrays, comparison.convert = comparison.convert, lambda value: torch.as_tensor(np.asarray(value))
    if isinstance(_raises(comparison, point), TypeError | AttributeError):
        comparison.convert = plain_arrays


def _raises(comparison: _Comparison, point: Point) -> Exception | None:
    try:
        comparison.call(point)
    except Exception as error:
        return error
    return None


def _is_smoothly_off(comparison: _Comparison, mismatch: _Mismatch) -> bool:
    """Lost digits show as NaN, as steps or as noise when the input moves a little; a wrong formula moves smoothly."""
    if isinstance(mismatch.found, Exception):
        return not isinstance(mismatch.found, ArithmeticError | np.linalg.LinAlgError)
    if mismatch.found.dtype != float:
        return False
    error = np.abs(mismatch.found.ravel() - mismatch.expected.ravel()).max()
    for way in (1, -1):  # each by itself, since a smallest failure often sits on the edge of a branch
        with suppress(Exception), np.errstate(all="ignore"):
            close = [comparison.nudged(mismatch.point, way * count * 1e-7, 0) for count in range(3)]
            values = np.array([_flat(comparison.call(point)) for point in close])
            # A smooth part over a rounded one is smooth close by, but its error jumps about further out.
            further = [comparison.nudged(mismatch.point, way * count * 1e-2, 0) for count in range(5)]
            errors = [
                _flat(comparison.call(point)) - _flat([evaluate(each, point).value for each in comparison.outputs])
                for point in further
            ]
            slope, bend = np.abs(values[2] - values[0]).max(), np.abs(np.diff(values, 2, axis=0)).max()
            if 1e3 * bend < min(slope, error) and 10 * np.abs(np.diff(errors, 2, axis=0)).max() < error:
                return True
    return False


def _flat(arrays: list[Array]) -> Array:
    return np.concatenate([each.ravel() for each in arrays])


def _describe(formula: Formula, mismatch: _Mismatch, is_wrong: bool) -> str:
    shown: Mapping[Symbol, Array] = {
        each: mismatch.point[each] for each in (*formula.hypotheses.sizes, *formula.parameters)
    }
    found = mismatch.found
    return "\n".join(
        [
            f"wrong formula: the function does not compute {formula.name}"
            if is_wrong
            else f"loses precision: the function computes {formula.name} at ordinary inputs, but not accurately here",
            *(
                f"  {plain(symbol.name)} = {as_argument(symbol, value, formula.hypotheses)!r}"
                for symbol, value in shown.items()
            ),
            f"  the formula gives  {mismatch.expected.tolist()}",
            f"  the function gives {found.tolist()}"
            if isinstance(found, np.ndarray)
            else f"  the function fails: {found!r}",
        ]
    )
