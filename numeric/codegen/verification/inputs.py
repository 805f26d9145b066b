"""Inputs at which a function is verified: ordinary ones first, then extreme ones, all within the hypotheses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import walk
from numeric.codegen.errors import GenerationError
from numeric.codegen.lowering.declarations import declarations_of
from numeric.codegen.names import identifier
from numeric.codegen.terms.bounds import ANYWHERE, Bounds
from numeric.codegen.verification.accuracy import Floats
from numeric.codegen.verification.sampling import hard_points, within
from numeric.oracle import Inconclusive, draw_point, satisfies

_SCALAR_POINTS = 480
_WHOLE_POINTS = 40
_SIZES = ((6, 2), (2, 3), (3, 5), (1, 1))
"""The first size, and the others: so that each of a function's plans is run."""
_VARIANTS = 14
_SCALES = (30.0, 1e3, 1e6, 1e-3, 1e-8)

Arguments = tuple[Floats, ...]
Runner = Callable[..., Sequence[Floats]]
"""The generated function, on NumPy arrays, with its outputs in a sequence."""


@dataclass(frozen=True)
class Batch:
    parameters: Sequence[Symbol]
    values: dict[Symbol, Floats]
    """With the batch axis first, then the shape of an argument. The sizes are among them."""
    ordinary: int
    """This many points at the start are ordinary."""
    inexact: Sequence[Symbol]

    @property
    def count(self) -> int:
        return len(next(iter(self.values.values()), [0]))

    @cached_property
    def points(self) -> dict[Symbol, Floats]:
        """In the oracle's layout."""
        return {s: each.reshape(*each.shape, *[1] * (2 - len(s.axes))) for s, each in self.values.items()}

    def point(self, row: int) -> dict[Symbol, Floats]:
        return {symbol: np.asarray(values[row]) for symbol, values in self.values.items()}

    def arguments(self, row: int) -> Arguments:
        return tuple(np.asarray(self.values[symbol][row]) for symbol in self.parameters)


def batches(parameters: Sequence[Symbol], exprs: Sequence[Expr], hypotheses: Hypotheses) -> Iterator[Batch]:
    declared = declarations_of(hypotheses).bounds
    bounds = {symbol: declared.get(symbol, ANYWHERE) for symbol in parameters}
    sizes = _sizes(parameters, exprs)
    inexact = [symbol for symbol in parameters if not bounds[symbol].integer and symbol not in sizes]
    rng, found = np.random.default_rng(1), 0
    if parameters and not sizes and not any(symbol.axes or symbol.family for symbol in parameters):
        columns = hard_points(list(bounds.values()), _SCALAR_POINTS, rng)
        columns = np.hstack([columns, np.round(columns[:, :_WHOLE_POINTS])])  # poles and ties lie at whole numbers
        batch = allowed(
            Batch(parameters, dict(zip(parameters, columns, strict=True)), _SCALAR_POINTS // 6, inexact), hypotheses
        )
        if batch.ordinary:
            yield batch
            return
    for seed, (first, others) in enumerate(_SIZES):
        wanted = {size.name: others if place else first for place, size in enumerate(sizes)}
        if point := _drawn(hypotheses, [*parameters, *sizes], wanted, seed):
            variants = [
                point,
                *(_stretched(point, bounds, sizes, rng) for _ in range(_VARIANTS * bool(point.keys() - sizes))),
            ]
            values = {symbol: np.array([each[symbol] for each in variants], dtype=float) for symbol in point}
            yield allowed(Batch(parameters, values, 1, inexact), hypotheses)
            found += 1
    if not parameters:
        yield Batch((), {}, 1, ())
    elif not found:
        raise GenerationError("the function could not be verified: no input was found that satisfies the hypotheses")


def _sizes(parameters: Sequence[Symbol], exprs: Sequence[Expr]) -> list[Symbol]:
    """The sizes in the arguments' shapes, and the arguments that are limits of sums."""
    parts = [part for expr in exprs for part in walk(expr)]
    limits = {symbol for part in parts if isinstance(part, t.Reduce) for symbol in part.lower.free | part.upper.free}
    limits |= {symbol for part in parts for size in part.shape for symbol in size.free}
    shown = [size for each in parameters for axis in (*each.family, *each.axes) for size in sorted(axis.free, key=repr)]
    return list(dict.fromkeys((*shown, *(each for each in parameters if each in limits))))


def _drawn(hypotheses: Hypotheses, symbols: list[Symbol], sizes: dict[str, int], seed: int) -> dict[Symbol, Floats]:
    for wanted in sizes, None:
        try:
            point = draw_point(hypotheses, symbols, sizes=wanted, seed=seed)
            return {symbol: point[symbol] for symbol in symbols}
        except Inconclusive:
            continue
    return {}


def _stretched(
    point: dict[Symbol, Floats], bounds: dict[Symbol, Bounds], sizes: list[Symbol], rng: np.random.Generator
) -> dict[Symbol, Floats]:
    """With one or two arguments far larger or smaller."""
    result, free = dict(point), [symbol for symbol in bounds if symbol not in sizes]
    for place in rng.integers(len(free), size=rng.integers(1, 3)):
        symbol, scale = free[place], rng.choice(_SCALES)
        value = point[symbol] * scale
        outside = (value <= bounds[symbol].lower) | (value >= bounds[symbol].upper) | bounds[symbol].integer
        result[symbol] = np.where(outside, within(value, bounds[symbol]), value)
    return result


def allowed(batch: Batch, hypotheses: Hypotheses) -> Batch:
    kept = satisfies(hypotheses, batch.values)
    values = {symbol: each[kept] for symbol, each in batch.values.items()}
    return Batch(batch.parameters, values, int(kept[: batch.ordinary].sum()), batch.inexact)


def describe_point(parameters: Sequence[Symbol], arguments: Arguments) -> str:
    def shown(value: Floats) -> str:
        return (
            f"{value:.6g}"
            if not value.ndim
            else f"({' x '.join(map(str, value.shape))} array up to {np.abs(value).max():.2g})"
        )

    return ", ".join(
        f"{identifier(symbol.name)} = {shown(value)}" for symbol, value in zip(parameters, arguments, strict=True)
    )
