"""Draws sizes and values for the symbols that some expressions depend on."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from derive.tree import nodes as t
from derive.tree.conditions import conjuncts
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import contains, walk
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.descent import newton
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Log
from numeric.oracle.sampling.palette import BROAD, ROUND, WILD, Palette, constants_in
from numeric.oracle.sampling.raw import Raw, join, take
from numeric.oracle.sampling.sizes import SizeChooser, Sizes, size_symbols
from numeric.oracle.sampling.space import Chart, Space

_MOST_ENTRIES = 200_000


@dataclass
class Batch:
    """Points of the same sizes that satisfy the facts in floats."""

    sizes: Sizes
    raw: Raw
    tempers: Array
    base: Evaluator
    """Holds the sizes."""
    evaluator: Evaluator


def _linked(symbols: set[Symbol], facts: Sequence[Expr]) -> set[Symbol]:
    """These symbols, and those that facts tie to them."""
    further = symbols.union(*(fact.free for fact in facts if not fact.free.isdisjoint(symbols)))
    return symbols if len(further) == len(symbols) else _linked(further, facts)


def _about_functions(exprs: Sequence[Expr], facts: Sequence[Expr], mentioned: set[Symbol]) -> list[Expr]:
    functions = {each for each in walk(*exprs) if type(each) is t.Function}
    found = [fact for fact in facts if functions and not functions.isdisjoint(walk(fact))]
    for fact in found:
        for call in (each for each in walk(fact) if isinstance(each, t.Call)):
            # In f(x) > 0 with an x that occurs nowhere else, all x are meant, and one sample cannot ensure that.
            if any(each in fact.free and each not in mentioned for each in call.arguments):
                raise Inconclusive(
                    f"a condition on all values of {call.function.name} cannot be sampled; state it as a range"
                )
    return found


class Sampler:
    def __init__(self, exprs: Sequence[Expr], hypotheses: Hypotheses, log: Log) -> None:
        self.log = log
        facts = list(dict.fromkeys(conjuncts((*hypotheses.facts, *hypotheses.supports))))
        mentioned = {symbol for expr in exprs for symbol in expr.free}
        about_functions = _about_functions(exprs, facts, mentioned)
        reached = _linked(mentioned.union(*(fact.free for fact in about_functions)), facts)
        self.other_facts = [fact for fact in facts if fact.free.isdisjoint(reached) and not contains(fact, t.Function)]
        """They bear on the claim only if nothing satisfies them."""
        facts = [fact for fact in facts if not fact.free.isdisjoint(reached) or fact in about_functions]
        undeclared = sorted(reached.difference(hypotheses.symbols), key=repr)
        self.symbols = [symbol for symbol in dict.fromkeys(hypotheses.symbols) if symbol in reached] + undeclared
        sizes = size_symbols([*exprs, *facts, *self.symbols]) & reached
        about_sizes = [
            fact for fact in facts if fact.free <= sizes and not size_symbols([fact]) and fact not in about_functions
        ]
        self.chooser = SizeChooser([each for each in self.symbols if each in sizes], about_sizes, log.rng)
        self.space = Space(
            [each for each in self.symbols if each not in sizes], [fact for fact in facts if fact not in about_sizes]
        )
        shapes = {each.shape for each in walk(*exprs, *facts)}
        self._matrices = [shape for shape in shapes if shape.is_matrix and all(size.free <= sizes for size in shape)]
        self.palette = Palette(log.rng, constants_in([*exprs, *facts]))

    def base(self, arithmetic: Arithmetic, sizes: Sizes) -> Evaluator:
        return Evaluator(
            arithmetic, {symbol: np.array(float(size), ndmin=3) for symbol, size in sizes.items()}, self.log
        )

    def entries(self, base: Evaluator) -> int:
        """How many numbers make up one point."""
        return sum(prod(base.dimensions(symbol)) for symbol in self.space.regions)

    def cost(self, base: Evaluator) -> float:
        """Of making and checking one point, for which a matrix may have to be factorised."""
        shapes = [base.dimensions(symbol) for symbol in self.space.regions]
        return float(sum(prod(shape) * (1 + min(shape[-2:]) / 3) for shape in shapes))

    def draw(self, floats: Arithmetic, sizes: Sizes, tempers: Array, *, insist: bool = False) -> Batch | None:
        """With `insist`, where chance meets the inequalities nowhere, a descent looks for a way into them."""
        base, space = self.base(floats, sizes), self.space
        cost = 10 * self.entries(base) ** 2 if space.equations else self.entries(base)
        cost = max([cost, *(base.size(rows) * base.size(columns) // 4 for rows, columns in self._matrices)])
        if cost > _MOST_ENTRIES:
            raise Inconclusive("the arrays are too large")
        affordable = max(_MOST_ENTRIES // (cost + 1), 1) if space.regions else 1
        tempers = tempers[: min(affordable, 24) if space.equations else affordable]
        raw, evaluator = space.draw(base, self.palette, tempers)
        rows = space.satisfied(evaluator).nonzero()[0]
        if not len(rows) and insist and space.inequalities:
            raw = self._enter(Chart(space, base, take(raw, np.arange(min(len(tempers), 16)))))
            rows = np.flatnonzero(space.satisfied(evaluator := space.bind(base, raw)))
        if not len(rows):
            return None
        if len(rows) < evaluator.batch:
            settled = {each: evaluator.spread(evaluator.value(each)) for each in raw}
            raw, evaluator = take(raw, rows), base.bind(take(settled, rows))
        return Batch(sizes, raw, tempers[rows], base, evaluator)

    def draw_sparse(self, floats: Arithmetic, sizes: Sizes, points: int) -> Batch | None:
        """Points of small integers, mostly 0, that happen to satisfy the facts.

        Newton's method finds the generic solutions of an equation. These are the special ones, such as an A ≠ 0 with
        A² = 0.
        """
        base, space, rng = self.base(floats, sizes), self.space, self.log.rng
        if points * self.entries(base) > _MOST_ENTRIES:
            return None
        raw = {
            symbol: rng.choice([0.0, 0, 0, 0, 0, 1, 1, 1, -1, 2], (points, *base.dimensions(symbol)))
            for symbol in space.regions
        }
        return self._satisfying(base, sizes, raw, ROUND)

    def draw_scattered(self, floats: Arithmetic, sizes: Sizes, known: Raw) -> Batch | None:
        """Points at all distances from a known one, and where descents from afar enter the inequalities."""
        base, space = self.base(floats, sizes), self.space
        chart, lengths = Chart(space, base, known), np.geomspace(1, 1e-14, 48)[:, None]
        steps = lengths * self.log.rng.standard_normal((len(lengths), chart.start.shape[1])) * (1 + np.abs(chart.start))
        raw = chart.at(chart.start + steps, np.zeros(len(steps), dtype=int))[0]
        if space.equations:
            raw = Chart(space, base, raw).project()
        elif self.entries(base) <= 4 and self.palette.constants.max() > 8:
            raw = join(raw, self._enter(Chart(space, base, space.draw(base, self.palette, np.full(64, WILD))[0])))
        return self._satisfying(base, sizes, raw, BROAD)

    def _satisfying(self, base: Evaluator, sizes: Sizes, raw: Raw, temper: int) -> Batch | None:
        rows = np.flatnonzero(self.space.satisfied(self.space.bind(base, raw)))
        if not len(rows):
            return None
        raw = take(raw, rows)
        return Batch(sizes, raw, np.full(len(rows), temper), base, self.space.bind(base, raw))

    def _enter(self, chart: Chart) -> Raw:
        slack = 10.0 ** self.log.rng.uniform(-6, 0, len(chart.start))

        def violation(coordinates: Array, owners: Array) -> Array:
            evaluator = chart.at(coordinates, owners)[1]
            total = (np.minimum(self.space.margins(evaluator) - slack[owners, None], 0) ** 2).sum(axis=1)
            return total + ((self.space.residuals(evaluator) ** 2).sum(axis=1) if self.space.equations else 0)

        raw = chart.at(newton(violation, chart.start, 30)[0], np.arange(len(chart.start)))[0]
        return Chart(self.space, chart.base, raw).project() if self.space.equations else raw
