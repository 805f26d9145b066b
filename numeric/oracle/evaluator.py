"""Evaluates a tree as it is written, for a whole batch of points at once, in either arithmetic."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Arithmetic, Array, every, frozen
from numeric.oracle.errors import Inconclusive, OutOfTime

_LARGEST_SIZE = 10_000
LARGEST_BATCH = {True: 300_000, False: 4_000_000}
"""By `Arithmetic.rigorous`. A larger batch would take too much memory."""
_LARGEST_KEPT = 4096
"""What is computed inside a sum is kept for the next sum over the same range, up to a batch this large."""


class Positions(NamedTuple):
    """The values of an index, counted from 0, with −1 for one that is no integer; and bounds on them."""

    offsets: Array
    lowest: int
    highest: int


@dataclass
class Log:
    """What an evaluator shares with its children: randomness, the deadline, and a record of inexact methods."""

    seed: int | np.random.Generator = 0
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

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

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
        self._given = dict(values)
        """Converted only on use, since sizes and indices are seldom needed as balls."""
        self._bound = frozenset(self._given)
        self._known: dict[Expr, Array] = {}
        self._numbers: dict[Expr, float | None] = {}
        self._positions: dict[Expr, Positions] = {}
        self._ranges: dict[tuple[Symbol, int, int], tuple[dict[Expr, Array], dict[Any, Any]]] = {}
        self._parent: Evaluator | None = None
        self._rows: Array | None = None
        self.batch: int = max(map(len, values.values())) if values else 1

    def bind(self, values: Mapping[Symbol, Array], *, repeat: int = 1, rows: Array | None = None) -> Evaluator:
        """A child in which the symbols have these values, and which reuses whatever does not depend on them.

        Its batch is this one's with each element `repeat` times in a row, or else the elements that `rows` lists.
        A batch of one simply broadcasts.
        """
        self.log.check_time()
        child = Evaluator(self.arithmetic, values, self.log)
        child.batch = max(child.batch, self.batch * repeat if rows is None else len(rows))
        self.allow_batch(child.batch)
        if self.batch > 1:
            child._rows = np.arange(self.batch).repeat(repeat) if rows is None and repeat > 1 else rows
        child._parent = self
        return child

    def over(self, index: Symbol, first: int, count: int) -> Evaluator:
        """A child with `count` elements in a row for each element, in which the index counts up from `first`."""
        self.allow_batch(self.batch * count)
        is_small = self.batch * count <= _LARGEST_KEPT
        rows, values, positions = (_counting if is_small else _counting.__wrapped__)(self.batch, first, count)
        child = self.bind({index: values}, rows=rows)
        child._positions[index] = positions
        if is_small:
            # The child itself is not kept, since that would close a cycle of references.
            child._known, child._ranges = self._ranges.setdefault((index, first, count), (child._known, child._ranges))
        return child

    def detach(self, symbols: Iterable[Symbol], arithmetic: Arithmetic, rows: Any = None) -> Evaluator:
        """A fresh evaluator with these symbols' values, in any arithmetic, for the elements in `rows` or all."""
        values = {symbol: self.value(symbol) for symbol in symbols}
        if rows is not None:
            values = {symbol: value[rows] if len(value) > 1 else value for symbol, value in values.items()}
        return Evaluator(arithmetic, values, self.log)

    def singles(self, symbols: Collection[Symbol], arithmetic: Arithmetic, most: int, what: str) -> list[Evaluator]:
        """For methods that take one element at a time: each detached, or only one if these symbols do not vary."""
        whole = self.detach(symbols, arithmetic)
        if whole.batch > most:
            raise Inconclusive(f"it takes too many {what} to evaluate")
        return [whole.detach(symbols, arithmetic, [row]) for row in range(whole.batch)]

    def value(self, expr: Expr) -> Array:
        result = self._known.get(expr)
        if result is None:
            if self._parent is not None and self._bound.isdisjoint(expr.free):
                result = self._parent.value(expr)
                if self._rows is not None and len(result) > 1:
                    self.allow(len(self._rows) * result.size // len(result))
                    result = result.take(self._rows, axis=0)
            elif type(expr) is Symbol:
                if (given := self._given.get(expr)) is None:
                    raise Inconclusive(f"{expr.name} has no value")
                result = self.arithmetic.array(given)
            elif (rule := _rules().get(type(expr))) is not None:
                result = rule(self, expr)
                self.log.entries += result.size
                self.log.work += 25 + result.size * (1 if self.arithmetic.rigorous else 0.02)
            else:
                raise Inconclusive(f"a {type(expr).__name__.lower()} has no numeric value here")
            self._known[expr] = result
        return result

    def allow_batch(self, elements: float) -> None:
        if not elements <= LARGEST_BATCH[self.arithmetic.rigorous]:
            raise Inconclusive("it takes too many terms to evaluate")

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
        if len(value) == self.batch:
            return value
        if len(value) == 1 and value.size * self.batch <= _LARGEST_KEPT:
            return value.repeat(self.batch, axis=0)  # quicker to make than a view
        return np.broadcast_to(value, (self.batch, *value.shape[1:]))

    def floats(self, expr: Expr) -> Array:
        return self.arithmetic.floats(self.value(expr))

    def number(self, expr: Expr) -> float | None:
        """The value of a scalar, if it is exactly the same float for the whole batch."""
        if self._parent is not None and self._bound.isdisjoint(expr.free):
            if (common := self._parent.number(expr)) is not None or self._rows is None:
                return common
        if expr not in self._numbers:
            given = self._given.get(expr) if type(expr) is Symbol else None
            values = self.value(expr) if given is None else given
            self._numbers[expr] = first if every(values == (first := float(values.item(0)))) else None
        return self._numbers[expr]

    def size(self, expr: Expr) -> int:
        """The value of a size, which is the same for the whole batch."""
        if type(expr) is t.Number:
            return expr.ratio[0] // expr.ratio[1]
        size = self.number(expr)
        if size is not None and size > _LARGEST_SIZE:
            raise Inconclusive(f"a size above {_LARGEST_SIZE:,} is too large to try: write it as a letter")
        if size is None or size < 0 or not size.is_integer():
            raise Inconclusive("a size is not a fixed natural number")
        return int(size)

    def positions(self, index: Expr, length: int) -> tuple[Array, Array | None]:
        """Where an index points along an axis, from 0; and, unless it does so everywhere, where it is in range."""
        offsets, lowest, highest = self._positions_of(index)
        if lowest >= 0 and highest < length:
            return offsets, None
        inside = (offsets >= 0) & (offsets < length)
        return np.where(inside, offsets, 0), inside

    def _positions_of(self, index: Expr) -> Positions:
        if (found := self._positions.get(index)) is None:
            if self._parent is not None and self._bound.isdisjoint(index.free):
                found = self._parent._positions_of(index)
                if self._rows is not None and len(found.offsets) > 1:
                    found = Positions(found.offsets.take(self._rows), found.lowest, found.highest)
            else:
                offsets = self.arithmetic.integers(self.value(index).ravel())[0] - 1
                found = Positions(offsets, offsets.min(initial=0), offsets.max(initial=0))
            self._positions[index] = found
        return found

    def dimensions(self, expr: Expr) -> tuple[int, ...]:
        """The shape of a value without its batch axis."""
        family = expr.family if isinstance(expr, Symbol) else ()
        return tuple([self.size(size) for size in (*family, *expr.shape)])

    def truth(self, condition: Expr) -> Array:
        """Of shape (batch,) or (1,): 1 true, 0 false, 0.5 too close to tell, NaN undefined."""
        return _conditions().truth(self, condition, ties=self.log.ties)

    def satisfies(self, *conditions: Expr) -> Array:
        """Booleans of shape (batch,) or (1,). Sides that agree to working precision count as equal."""
        return _conditions().satisfied(self, conditions)


Rule = Callable[[Evaluator, Any], Array]


@lru_cache(maxsize=512)
def _counting(batch: int, first: int, count: int) -> tuple[Array, Array, Positions]:
    """For `Evaluator.over`: the parent's rows, and the index as floats and as positions."""
    rows, steps = np.divmod(np.arange(batch * count), count)
    values = frozen((steps + float(first))[:, None, None])
    return frozen(rows), values, Positions(frozen(steps + (first - 1)), first - 1, first + count - 2)


# The rules import this module.
@cache
def _rules() -> dict[type, Rule]:
    return import_module("numeric.oracle.rules.table").RULES


@cache
def _conditions() -> ModuleType:
    return import_module("numeric.oracle.rules.conditions")
