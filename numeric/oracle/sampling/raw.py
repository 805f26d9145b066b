"""Batches of points as floats, and the exact numbers that those floats stand for."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats

Raw = dict[Symbol, Array]
"""A batch of points as floats, before their regions settle them."""


def take(raw: Raw, rows: Sequence[int] | Array) -> Raw:
    return {symbol: values.take(rows, axis=0) for symbol, values in raw.items()}


def join(*batches: Raw) -> Raw:
    return {symbol: np.concatenate([raw[symbol] for raw in batches]) for symbol in batches[0]}


def count(raw: Raw) -> int:
    return len(next(iter(raw.values()))) if raw else 1


@cache
def familiar_irrationals() -> dict[float, Expr]:
    """Simple multiples of π, e, log 2 and square roots, by the floats that stand for them."""
    numbers = {number: t.Number(Fraction(number)) for number in range(1, 8)}
    roots = [t.Apply("sqrt", (numbers[number],)) for number in (2, 3, 5, 6, 7)]
    units = [t.PI, t.E, t.Div(t.ONE, t.E), t.Power(t.E, t.TWO), t.Apply("sqrt", (t.E,)), t.Apply("log", (t.TWO,))]
    multiples = [
        t.Div(t.Mul((numbers[above], unit)), numbers[below])
        for unit, above, below in product(units + roots, (1, 2, 3, 4), (1, 2, 3, 4, 6))
    ]
    with Floats() as floats:
        evaluator = Evaluator(floats, {})
        return {evaluator.value(each).item(): each for each in (*multiples, *map(t.Neg, multiples))}


def as_meant(arithmetic: Arithmetic, raw: Array) -> Array:
    """In balls, the float nearest to 0.1, 1/3 or π stands for that very number."""
    values = arithmetic.array(raw)
    if not arithmetic.rigorous or raw.dtype == object or raw.size > 256:
        return values
    for place in (np.frexp(raw.ravel())[0] * 2.0**44 % 1 > 0).nonzero()[0].tolist():
        number = float(raw.item(place))
        if float(text := f"{number:.9g}") == number:
            values.flat[place] = arithmetic.rational(*Fraction(text).as_integer_ratio()).item()
        elif 1e-6 < abs(number) < 100 and abs(720720 * number - round(720720 * number)) < 1e-8:
            values.flat[place] = arithmetic.rational(round(720720 * number), 720720).item()
        elif (irrational := familiar_irrationals().get(number)) is not None:
            values.flat[place] = Evaluator(arithmetic, {}).value(irrational).item()
    return values
