"""A function's results beside the formula's true values, and what kind of fault a mismatch shows."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Formula
from derive.tree.traversal import contains
from numeric.oracle import Estimate, Inconclusive, evaluate
from numeric.oracle.arithmetic import Array
from proofs.testing.strategies import Point
from proofs.testing.subjects import DOUBLE, Returned, Subject

_NUDGE = 1e-9
_ABSOLUTE_ERROR = 1000
_BACKWARD_ERROR = 100
"""Code may give the exact value for inputs that are off by this many rounding errors."""


@dataclass(frozen=True)
class Mismatch:
    point: Point
    expected: Array
    found: Returned | Exception

    @property
    def is_gross(self) -> bool:
        """Off in the first digit; or in single precision, where nudging the input shows nothing, off at all."""
        if isinstance(self.found, Exception) or self.found.rounding > DOUBLE:
            return True
        return not _gap(self.found, self.expected) < 0.1 * np.abs(self.expected).max()


@dataclass
class Comparison:
    subject: Subject
    formula: Formula
    outputs: list[Expr]
    rtol: float | None
    atol: float | None
    compared: int = 0

    def mismatch(self, point: Point) -> Mismatch | None:
        try:
            estimates = [evaluate(output, point, seconds=2) for output in self.outputs]
        except Inconclusive:
            return None
        if not all(np.isfinite(each.value).all() and np.isfinite(each.error).all() for each in estimates):
            return None
        self.compared += 1
        try:
            results = self.subject(point)
        except Exception as error:  # whatever the user's code raises is a finding
            return Mismatch(point, estimates[0].value, error)
        for output, estimate, found in zip(self.outputs, estimates, results, strict=True):
            if np.squeeze(found.values).shape != np.squeeze(estimate.value).shape:
                return Mismatch(point, estimate.value, ValueError(f"its result has the shape {found.values.shape}"))
            if not self._is_close(output, point, estimate, found):
                return Mismatch(point, estimate.value, found)
        return None

    def is_smoothly_off(self, mismatch: Mismatch) -> bool:
        """When the input moves a little, lost digits show as NaN, steps or noise; a wrong formula moves smoothly."""
        if isinstance(mismatch.found, Exception):
            return not isinstance(mismatch.found, ArithmeticError | np.linalg.LinAlgError)
        if mismatch.found.rounding > DOUBLE:
            return False
        error = _gap(mismatch.found, mismatch.expected)
        for way in (1, -1):  # each by itself, since a smallest failure often sits on the edge of a branch
            with suppress(Exception), np.errstate(all="ignore"):
                values = np.array([self._found(self._nudged(mismatch.point, way * k * 1e-7, 0)) for k in range(3)])
                # A smooth part over a rounded one is smooth close by, but its error jumps about further out.
                further = [self._nudged(mismatch.point, way * k * 1e-2, 0) for k in range(5)]
                errors = [self._found(point) - self._true(point) for point in further]
                slope, bend = np.abs(values[2] - values[0]).max(), np.abs(np.diff(values, 2, axis=0)).max()
                if 1e3 * bend < min(slope, error) and 10 * np.abs(np.diff(errors, 2, axis=0)).max() < error:
                    return True
        return False

    def _found(self, point: Point) -> Array:
        return np.concatenate([each.values for each in self.subject(point)], axis=None)

    def _true(self, point: Point) -> Array:
        return np.concatenate([evaluate(each, point).value for each in self.outputs], axis=None)

    def _is_close(self, output: Expr, point: Point, expected: Estimate, found: Returned) -> bool:
        scale, half = np.abs(expected.value).max(), found.rounding**0.5
        if scale > found.largest * max(1e-3, half):
            return True
        # In half precision, hundreds of rounding errors would excuse anything.
        atol = min(_ABSOLUTE_ERROR * found.rounding, half) if self.atol is None else self.atol
        slack = (half if self.rtol is None else self.rtol) * scale + atol + expected.error.max()
        if (gap := _gap(found, expected.value)) <= slack:
            return True
        backward = min(_BACKWARD_ERROR * found.rounding, half)
        return bool(gap <= slack + backward * self._sensitivity(output, point, expected.value))

    def _sensitivity(self, output: Expr, point: Point, expected: Array) -> float:
        """How far the value moves for each unit of relative change in the inputs."""
        try:
            moved = [evaluate(output, self._nudged(point, _NUDGE, seed), seconds=2).value for seed in range(3)]
        except Inconclusive:
            return np.inf
        return float(np.nan_to_num(np.abs(np.array(moved) - expected), nan=np.inf).max() / _NUDGE)

    def _nudged(self, point: Point, step: float, seed: int) -> Point:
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


def _gap(found: Returned, expected: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.abs(found.values.ravel() - expected.ravel()).max())
