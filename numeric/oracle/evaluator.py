"""Evaluates a tree as it is written, for a whole batch of points at once, in either arithmetic."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.errors import Inconclusive, OutOfTime

_LARGEST_SIZE = 10_000
LARGEST_BATCH = {True: 300_000, False: 4_000_000}
"""By `Arithmetic.rigorous`. A larger batch would take too much memory."""


@dataclass
class Log:
    """What an evaluator shares with its children: randomness, the deadline, and a record of inexact methods."""

    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    functions: int = 0
    """The seed that picks each arbitrary function."""
    deadline: float = float("inf")
    """By `time.monotonic`."""
    methods: set[str] = field(default_factory=set)
    statistical: bool = False
    """The current trial rests on sampling."""
    work: float = 0
    """Roughly in operations on balls. Budgets count this and not time, so that the same seed gives the same report."""
    entries: int = 0
    """How many numbers have been computed."""
    memo: dict[Any, Any] = field(default_factory=dict)
    """For rules to keep what is dear to compute, for as long as one claim is examined."""
    thorough: bool = False
    """The run is to confirm a counterexample, so searches go further."""
    ties: bool = False
    """The precision is so high that a branch takes sides that it cannot tell apart for equal."""

    def note(self, method: str, *, statistical: bool = False) -> None:
        self.methods.add(method)
        self.statistical |= statistical

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime


class Evaluator:
    """Values have the shape (batch, rows, columns), with a family's axes after the batch axis.

    The batch axis has length `batch` or 1. Arrays are shared, so never write to one.
    """

    def __init__(self, arithmetic: Arithmetic, values: Mapping[Symbol, Array], log: Log | None = None) -> None:
        self.arithmetic = arithmetic
        self.log = log or Log()
        self._known: dict[Any, Array] = {symbol: arithmetic.array(value) for symbol, value in values.items()}
        self._bound = frozenset(values)
        self._parent: Evaluator | None = None
        self._rows: Array | None = None
        self.batch: int = max((len(value) for value in values.values()), default=1)

    def bind(self, values: Mapping[Symbol, Array], *, repeat: int = 1, rows: Array | None = None) -> Evaluator:
        """A child in which the symbols have these values, and which reuses whatever does not depend on them.

        Its batch is this one's with each element `repeat` times in a row, or else the elements that `rows` lists.
        A batch of one simply broadcasts.
        """
        self.log.check_time()
        child = Evaluator(self.arithmetic, values, self.log)
        child.batch = max(child.batch, self.batch * repeat if rows is None else len(rows))
        if child.batch > LARGEST_BATCH[self.arithmetic.rigorous]:
            raise Inconclusive("it takes too many terms to evaluate")
        if self.batch > 1:
            child._rows = np.arange(self.batch).repeat(repeat) if rows is None and repeat > 1 else rows
        child._parent = self
        return child

    def detach(self, symbols: Iterable[Symbol], arithmetic: Arithmetic, rows: Any = None) -> Evaluator:
        """A fresh evaluator with these symbols' values, in any arithmetic, for the elements in `rows` or all."""
        values = {symbol: self.value(symbol) for symbol in symbols}
        if rows is not None:
            values = {symbol: value[rows] if len(value) > 1 else value for symbol, value in values.items()}
        return Evaluator(arithmetic, values, self.log)

    def value(self, expr: Expr) -> Array:
        result = self._known.get(expr)
        if result is None:
            if self._parent is not None and self._bound.isdisjoint(expr.free):
                result = self._parent.value(expr)
                if self._rows is not None and len(result) > 1:
                    self.allow(len(self._rows) * result[0].size)
                    result = result[self._rows]
            elif (rule := _rules().get(type(expr))) is not None:
                result = rule(self, expr)
                self.log.entries += result.size
                self.log.work += 25 + result.size * (1 if self.arithmetic.rigorous else 0.02)
            else:
                raise Inconclusive(f"a {type(expr).__name__.lower()} has no numeric value here")
            self._known[expr] = result
        return result

    def allow(self, entries: float) -> None:
        """Refuses an array that would take too much memory."""
        if entries > 8 * LARGEST_BATCH[self.arithmetic.rigorous]:
            raise Inconclusive("the arrays are too large")

    def source(self, expr: Expr) -> tuple[Array, Array]:
        """An array, and the element of it that each of the batch takes: `value` without copying a large array."""
        if self._parent is not None and self._bound.isdisjoint(expr.free):
            array, rows = self._parent.source(expr)
            return array, rows if self._rows is None or len(rows) == 1 else rows[self._rows]
        array = self.value(expr)
        return array, np.arange(len(array))

    def spread(self, value: Array) -> Array:
        """With the batch axis at its full length."""
        return value if len(value) == self.batch else np.broadcast_to(value, (self.batch, *value.shape[1:]))

    def floats(self, expr: Expr) -> Array:
        return self.arithmetic.floats(self.value(expr))

    def size(self, expr: Expr) -> int:
        """The value of a size, which is the same for the whole batch."""
        if isinstance(expr, t.Number):
            return int(expr.value)
        sizes = self.arithmetic.floats(self.source(expr)[0]).ravel()
        if sizes[0] > _LARGEST_SIZE:
            raise Inconclusive(f"a size above {_LARGEST_SIZE:,} is too large to try: write it as a letter")
        if not (sizes[0] >= 0 and sizes[0] % 1 == 0) or (len(sizes) > 1 and (sizes != sizes[0]).any()):
            raise Inconclusive("a size is not a fixed natural number")
        return int(sizes[0])

    def dimensions(self, expr: Expr) -> tuple[int, ...]:
        """The shape of a value without its batch axis."""
        family = expr.family if isinstance(expr, Symbol) else ()
        return tuple([self.size(size) for size in (*family, *expr.shape)])

    def truth(self, condition: Expr) -> Array:
        """Of shape (batch,): 1 true, 0 false, 0.5 too close to tell, NaN undefined."""
        from numeric.oracle.rules.conditions import truth

        return truth(self, condition, ties=self.log.ties)

    def satisfies(self, *conditions: Expr) -> Array:
        """Booleans of shape (batch,). Sides that agree to working precision count as equal, as hypotheses need."""
        from numeric.oracle.rules.conditions import truth

        result = np.ones(1, dtype=bool)
        for condition in conditions:
            result = result & (truth(self, condition, ties=True) == 1)
        return result


Rule = Callable[[Evaluator, Any], Array]


@cache
def _rules() -> dict[type, Rule]:
    from numeric.oracle.rules.table import RULES

    return RULES
