"""For other parts of the product: a point that satisfies hypotheses, and the value of an expression at a point.

Arrays have their natural shapes here: a family's axes, then the symbol's own, so that a scalar has none.
"""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from derive.tree.conditions import conjuncts
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.balls import Balls
from numeric.oracle.claims.trial import is_heavy
from numeric.oracle.errors import Inconclusive, OutOfTime
from numeric.oracle.evaluator import Evaluator, Log
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.palette import BROAD, TAME, WILD
from numeric.oracle.sampling.sampler import Batch, Sampler

_MOST_BITS = 16_384


@dataclass(frozen=True)
class Estimate:
    value: Array
    """NaN where it is undefined."""
    error: Array
    """Infinite where it could not be computed."""
    methods: tuple[str, ...] = ()
    """The inexact methods that it took."""


def find_point(sampler: Sampler, sizes: Mapping[str, int] | None = None, temper: int = TAME) -> Batch | None:
    """The first point of the batch is the one nearest in temper."""
    number, rng = len(sampler.chooser.symbols), sampler.log.rng
    with Floats() as floats:
        for attempt in range(12):
            wish = 2 + rng.permutation(number) % 4 if attempt < 3 else rng.integers(1, 7, number)
            tempers = np.repeat([temper, BROAD, WILD], [4, 1, 1] if attempt == 0 else [32, 32, 64])
            chosen = sampler.chooser.near(wish, sizes)
            if chosen is not None and (batch := sampler.draw(floats, chosen, tempers, insist=attempt > 0)):
                return batch
    return None


def draw_point(
    hypotheses: Hypotheses,
    symbols: Iterable[Symbol] | None = None,
    *,
    sizes: Mapping[str, int] | None = None,
    seed: int = 0,
    wild: bool = False,
) -> dict[Symbol, Array]:
    """Floats for these symbols (or all) and those tied to them. Equations hold to float precision.

    Sizes that are not given by name are small and different. `wild` values have any scale, and may be on a boundary.
    """
    sampler = Sampler(list(hypotheses.symbols if symbols is None else symbols), hypotheses, Log(seed))
    if (batch := find_point(sampler, sizes, WILD if wild else TAME)) is None:
        raise Inconclusive("no values were found that satisfy the hypotheses")
    size = batch.evaluator.size
    return {
        each: batch.evaluator.value(each)[0].reshape([*map(size, each.family + each.axes)]).copy()
        for each in sampler.symbols
    }


def evaluator_at(
    arithmetic: Arithmetic, values: Mapping[Symbol, Any], log: Log | None = None
) -> tuple[Evaluator, tuple[int, ...]]:
    """And the shape of the batch, which is made of any extra leading axes. Sizes are read off the arrays."""
    arrays = {symbol: np.asarray(value, dtype=float) for symbol, value in values.items()}
    own = {
        symbol: array.shape[max(array.ndim - len(symbol.family + symbol.axes), 0) :] for symbol, array in arrays.items()
    }
    batch = np.broadcast_shapes(*(array.shape[: array.ndim - len(own[symbol])] for symbol, array in arrays.items()))
    bound: dict[Symbol, Array] = {}
    for symbol, array in arrays.items():
        if len(own[symbol]) != len(symbol.family + symbol.axes):
            raise Inconclusive(f"{symbol.name} needs {len(symbol.family + symbol.axes)} axes, but has {array.ndim}")
        for size, length in zip(symbol.family + symbol.axes, own[symbol], strict=True):
            if isinstance(size, Symbol) and bound.setdefault(size, np.full((1, 1, 1), float(length))).flat[0] != length:
                raise Inconclusive(f"the arrays disagree on the size {size.name}")
        array = array if array.shape == own[symbol] else np.broadcast_to(array, batch + own[symbol])
        bound[symbol] = array.reshape(-1, *own[symbol], *[1] * (2 - len(symbol.axes)))
    return Evaluator(arithmetic, bound, log), batch


def satisfies(hypotheses: Hypotheses, values: Mapping[Symbol, Any]) -> Array:
    """Whether the facts about these symbols hold, equations to float precision; one answer for each of the batch."""
    with Floats() as floats:
        evaluator, batch = evaluator_at(floats, values)
        known = {each for symbol in values for each in symbol.free}
        facts = [fact for fact in conjuncts((*hypotheses.facts, *hypotheses.supports)) if fact.free <= known]
        return evaluator.spread(evaluator.satisfies(*facts)).reshape(batch)


def evaluate(
    expr: Expr, values: Mapping[Symbol, Any], *, digits: int = 17, seed: int = 0, seconds: float = 20
) -> Estimate:
    """Raises the precision until every entry has these digits, or the method gives no more: `error` tells."""
    log = Log(seed, deadline=time.monotonic() + seconds)
    bits, value, error, previous = 128, np.zeros(0), np.zeros(0), np.inf
    rows: Any = slice(None)
    while True:
        with Balls(bits) as balls:
            evaluator, batch = evaluator_at(balls, values, log)
            shape = batch + tuple(evaluator.size(size) for size in expr.shape.axes)
            evaluator = evaluator if bits == 128 else evaluator.detach(expr.free, balls, rows)
            try:
                result = evaluator.spread(evaluator.value(expr))
            except OutOfTime:
                raise Inconclusive(f"the value could not be computed in {seconds:g} s") from None
            if bits == 128:
                value, error = np.empty(result.shape), np.empty(result.shape)
            value[rows], error[rows] = balls.floats(result), balls.radii(result)
            # A radius below the smallest float leaves nothing to gain, and neither does a sure overflow.
            sure = np.isinf(value[rows]) & ~np.isnan(balls.sign(result))
            error[rows] = np.where(sure | (error[rows] < 1e-323), 0.0, error[rows])
            rows = np.flatnonzero(
                (error > 10.0**-digits * np.abs(value)).any(axis=(1, 2))
                | (np.isinf(error) & ~np.isnan(value)).any(axis=(1, 2))
            )
        if not len(rows) or bits >= _MOST_BITS:
            break
        if is_heavy(expr) and (bits >= 512 or log.statistical or error[rows].max() > previous / 2):
            break
        bits, previous = bits * 4, error[rows].max()
    return Estimate(value.reshape(shape), error.reshape(shape), tuple(sorted(log.methods)))
