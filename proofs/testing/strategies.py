"""A Hypothesis strategy for values that satisfy hypotheses."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from derive.errors import DeriveError
from derive.reader import read_model
from derive.rules.fitting.quantities import plain_name, unindexed
from derive.tree import nodes as t
from derive.tree.nodes import Symbol
from derive.tree.problem import Hypotheses
from numeric.codegen.lowering.declarations import declarations_of, facts_of
from numeric.oracle import Inconclusive, draw_point, evaluator_at, satisfies
from numeric.oracle.arithmetic import Array
from numeric.oracle.balls import Balls

Point = dict[Symbol, Array]
LARGEST_SIZE = 6
_ENTRIES = (
    st.integers(-3, 3).map(float),
    st.integers(-400, 400).map(lambda eighths: eighths / 8),
    st.builds(lambda digits, power: digits * 10.0**power, st.integers(-99, 99), st.integers(-3, 1)),
)


def values(given: Iterable[str] | str, *, largest_size: int = LARGEST_SIZE) -> st.SearchStrategy[dict[str, Any]]:
    r"""Dictionaries from each name, without backslashes and fonts, to a number or an array. Sizes are among them.

    Examples shrink towards small sizes and whole numbers.
    """
    hypotheses = read_model(lines_of(given))
    ordinary_point(hypotheses, 0)
    whole = whole_symbols(hypotheses)

    def by_name(point: Point) -> dict[str, Any]:
        return {plain_name(symbol.name): as_argument(value, symbol in whole) for symbol, value in point.items()}

    return points(hypotheses, largest_size).map(by_name)


def lines_of(given: Iterable[str] | str) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def ordinary_point(hypotheses: Hypotheses, seed: int) -> Point:
    """Raises `DeriveError` if nothing satisfies the hypotheses."""
    try:
        return draw_point(hypotheses, seed=seed)
    except Inconclusive as error:
        raise DeriveError(str(error)) from None


def whole_symbols(hypotheses: Hypotheses) -> set[Symbol]:
    """Those declared to hold integers. A label in {0, 1} is mostly used as a weight, so it is not among them."""
    declared = {
        unindexed(fact.value)[0]
        for fact, _ in facts_of(hypotheses)
        if isinstance(fact, t.Belongs) and fact.collection == "integers"
    }
    return {
        symbol for symbol, each in declarations_of(hypotheses).bounds.items() if each.integer and symbol in declared
    }


def as_argument(value: Array, is_whole: bool) -> Any:
    """A copy, with integers as integers, and a scalar as a Python number."""
    value = value.astype(int if is_whole else float)
    return value if value.ndim else value.item()


def fits(hypotheses: Hypotheses, point: Point, symbol: Symbol, value: Array) -> bool:
    """Whether the symbol may take this value. In balls, since in floats a singular matrix can pass for definite."""
    facts = [fact for fact in (*hypotheses.facts, *hypotheses.supports) if symbol in fact.free]
    with Balls(128) as balls, suppress(Inconclusive):
        return bool(evaluator_at(balls, point | {symbol: value})[0].satisfies(*facts).all())
    return False


@st.composite
def points(draw: st.DrawFn, hypotheses: Hypotheses, largest_size: int = LARGEST_SIZE) -> Point:
    """The oracle builds a point on the constraint set; each value then gives way to a simpler one that also fits."""
    sizes: dict[Symbol, Array] = {}
    for size in hypotheses.sizes:
        start = draw(st.integers(0, largest_size - 1))
        options = (np.array(1.0 + (start + step) % largest_size) for step in range(largest_size))
        allowed = (each for each in options if satisfies(hypotheses, sizes | {size: each}))
        if (length := next(allowed, None)) is not None:
            sizes[size] = length
    try:
        point = draw_point(
            hypotheses,
            sizes={size.name: int(length) for size, length in sizes.items()},
            seed=draw(st.integers(0, 2**16)),
        )
    except Inconclusive:
        reject()
    for symbol in (each for each in hypotheses.symbols if each not in hypotheses.sizes):
        if (style := draw(st.integers(0, len(_ENTRIES)))) < len(_ENTRIES):
            drawn = draw(arrays(float, point[symbol].shape, elements=_ENTRIES[style], fill=st.nothing()))
            candidates = (drawn, np.abs(drawn), np.round(point[symbol]), np.round(point[symbol], 2))
            point[symbol] = next((each for each in candidates if fits(hypotheses, point, symbol, each)), point[symbol])
    return point
