"""An `Optimum` at one point of the other symbols: its feasible set, and a search for its best point."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import root_symbol
from derive.tree.variables import is_plain, isolate
from numeric.oracle.arithmetic import Array
from numeric.oracle.balls import Balls
from numeric.oracle.claims.trial import is_heavy
from numeric.oracle.descent import evolve
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.sampling.explore import descend, is_constrained, objective_on
from numeric.oracle.sampling.palette import BROAD, ROUND, TAME, WILD, Palette, constants_in
from numeric.oracle.sampling.raw import Raw, count, join, take
from numeric.oracle.sampling.regions import Box, Choice
from numeric.oracle.sampling.space import Chart, Space

_MOST_CANDIDATES = 20_000
_MOST_COORDINATES = 60


@dataclass(frozen=True)
class Program:
    """An optimum with plain variables, as a loss to be minimised."""

    variables: tuple[Expr, ...]
    loss: Expr
    space: Space
    stand_ins: dict[Symbol, Expr]
    """What each new symbol stands for, where some of its members keep their values."""
    outside: frozenset[Symbol]
    constants: tuple[float, ...]
    costly: bool
    """The loss takes an inexact method itself."""

    def base(self, evaluator: Evaluator) -> Evaluator:
        return evaluator.bind({symbol: evaluator.value(value) for symbol, value in self.stand_ins.items()})


@lru_cache(maxsize=64)
def program_of(node: t.Optimum) -> Program:
    exprs, variables, stand_ins = (node.body, *node.constraints, *node.domain), [], {}
    for variable in node.variables:
        if not is_plain(variable):
            signs = _signs_of_power(variable, exprs[1:])
            variable, symbol, value, exprs = isolate(variable, *exprs)
            exprs += tuple(t.Relation(sign, variable, t.ZERO) for sign in signs)
            stand_ins[symbol] = value
        variables.append(variable)
    roots = {variable: root for variable in variables if (root := root_symbol(variable))}
    parts = {root: [each for each in roots if roots[each] == root] for root in roots.values() if root not in roots}
    symbols = list(dict.fromkeys(roots.values()))
    space = Space(symbols, [fact for fact in exprs[1:] if not fact.free.isdisjoint(symbols)], parts)
    return Program(
        tuple(variables),
        t.Neg(exprs[0]) if node.sense == "max" else exprs[0],
        space,
        {symbol: value for symbol, value in stand_ins.items() if symbol in parts},
        frozenset((exprs[0].free - set(symbols)) | space.outside()),
        tuple(constants_in(exprs)),
        is_heavy(exprs[0]),
    )


def _signs_of_power(variable: Expr, facts: tuple[Expr, ...]) -> list[t.Comparison]:
    """σ² is positive, and Σ⁻¹ is as definite as Σ."""
    if not isinstance(variable, t.Power):
        return []
    positive: t.Comparison = "succ" if variable.shape.is_matrix else ">"
    if variable.exponent == t.TWO and t.Relation(">=", variable.base, t.ZERO) in facts:
        return [">="]
    return [positive] if variable.exponent == t.TWO or t.Relation(positive, variable.base, t.ZERO) in facts else []


class Landscape:
    """The loss in floats. The base has a batch of one."""

    def __init__(self, program: Program, base: Evaluator) -> None:
        self.program, self.space, self.base = program, program.space, base
        self._rng, self._effort = base.log.rng, 4 if base.log.thorough else 1
        nearby = np.abs(
            np.concatenate([[1.0], *(base.value(each).ravel()[:8] for each in sorted(program.outside, key=repr))])
        )
        self._palette = Palette(self._rng, [*program.constants, *nearby[(nearby > 0) & (nearby < 1e100)]], reach=1000)

    def _loss(self, evaluator: Evaluator, _: Array | None = None) -> Array:
        return evaluator.spread(evaluator.value(self.program.loss))[:, 0, 0]

    def ranked(self, raw: Raw, evaluator: Evaluator | None = None) -> tuple[Raw, Array]:
        """The feasible points among these, best first, and their losses."""
        evaluator = evaluator or self.space.bind(self.base, raw)
        losses = self._loss(evaluator)
        rows = np.flatnonzero(self.space.satisfied(evaluator) & (losses < np.inf))
        rows = rows[losses[rows].argsort(kind="stable")]
        return take(raw, rows), losses[rows]

    def everything(self) -> Raw | None:
        """Every candidate, if they are few."""
        options: list[tuple[float, float]] = []
        shapes = {}
        for symbol, region in self.space.regions.items():
            if not region.discrete or not isinstance(region, Box | Choice):
                return None
            if any(not each.free.isdisjoint(self.space.regions.keys() - {symbol}) for each in region.needs()):
                return None
            moving = self.space.moving(self.base, symbol)
            shapes[symbol] = moving.shape
            lower, upper = (np.broadcast_to(end, (1, *moving.shape))[0] for end in region.limits(self.base))
            if isinstance(region, Box) and region.total is not None and (lower >= 0).all():
                upper = np.minimum(upper, self.base.value(region.total).item())
            options += zip(
                np.where(moving, lower, 0).ravel(), np.where(moving, upper - lower + 1, 1).ravel(), strict=True
            )
        first, counts = np.array(options).T
        if not (counts >= 1).all() or not counts.prod() <= _MOST_CANDIDATES:
            return None
        strides = np.cumprod(counts) / counts
        table = first + np.arange(counts.prod())[:, None] // strides % counts
        columns = np.split(table, np.cumsum([np.prod(shape) for shape in shapes.values()])[:-1], axis=1)
        return {symbol: part.reshape(-1, *shapes[symbol]) for symbol, part in zip(shapes, columns, strict=True)}

    def scatter(self, points: int) -> tuple[Raw, Array, Raw]:
        """Feasible points of every scale, ranked, with their losses; and some tame points to start from."""
        if sum(self.space.moving(self.base, each).size for each in self.space.regions) <= 2 and not (
            self.space.equations or self.program.costly
        ):
            points *= 8
        tempers = np.resize(
            [TAME, BROAD, WILD, WILD, ROUND, WILD], points * self._effort // (6 if self.space.equations else 1)
        )
        raw, evaluator = self.space.draw(self.base, self._palette, tempers)
        return *self.ranked(raw, evaluator), take(raw, np.flatnonzero(tempers <= TAME))

    def starts(self, ranked: Raw, tame: Raw, number: int) -> Raw:
        """The best points so far, and others that owe nothing to them."""
        number *= self._effort
        spread = np.unique(np.geomspace(1, max(count(ranked) // 3, 1), number // 2).astype(int)) - 1
        feasible = tame if is_constrained(self.space) else self.ranked(tame)[0]
        return join(
            take(ranked, spread[: count(ranked)]), take(feasible, np.arange(count(feasible))[: number - len(spread)])
        )

    def improve(self, starts: Raw, iterations: int, **limits: float) -> tuple[Raw, Array]:
        """Ranked."""
        if count(starts) and any(region.discrete for region in self.space.regions.values()):
            starts = self._climb(starts)
        if not count(starts):
            return starts, np.zeros(0)
        return self.ranked(descend(self.space, self.base, starts, self._loss, iterations, **limits))

    def neighbours(self, raw: Raw, each: int) -> Raw:
        """Points that differ in one or two discrete entries: `each` of them for every point."""
        result = take(raw, np.arange(count(raw)).repeat(each))
        discrete = [symbol for symbol, region in self.space.regions.items() if region.discrete]
        for share in (1, 0.4):
            owners = self._rng.integers(0, len(discrete), count(result))
            for place, symbol in enumerate(discrete):
                rows = np.flatnonzero((owners == place) & (self._rng.random(len(owners)) < share))
                entries = self._rng.choice(np.flatnonzero(self.space.moving(self.base, symbol)), len(rows))
                steps = self._rng.choice([1, 1, 1, 1, 2, 3, 8, 50, 1000], len(rows)) * self._rng.choice(
                    [-1, 1], len(rows)
                )
                result[symbol].reshape(len(owners), -1)[rows, entries] += steps
        return result

    def _climb(self, points: Raw) -> Raw:
        number, each = count(points), 96
        losses = np.full(number, np.inf)
        for _ in range(40):
            candidates = self.neighbours(points, each)
            for symbol, values in candidates.items():
                values[::each] = points[symbol]
            evaluator = self.space.bind(self.base, candidates)
            values = np.nan_to_num(np.where(self.space.satisfied(evaluator), self._loss(evaluator), np.inf), nan=np.inf)
            values = values.reshape(number, each)
            if not (values.min(axis=1) < losses).any():
                break
            points, losses = take(candidates, np.arange(number) * each + values.argmin(axis=1)), values.min(axis=1)
        return points

    def polish(self, ends: Raw) -> Raw:
        """Descends with a loss that is evaluated in balls, for where rounding drowns it in floats."""
        symbols = self.program.loss.free

        def precise(evaluator: Evaluator) -> Array:
            with Balls(192) as balls:
                return self._loss(evaluator.detach(symbols, balls))

        offset = precise(self.space.bind(self.base, take(ends, [0])))[0]

        def loss(evaluator: Evaluator, _: Array) -> Array:
            with Balls(192) as balls:
                return balls.floats(evaluator.spread(precise(evaluator) - offset))

        return descend(self.space, self.base, ends, loss, 5)

    def solve(self) -> tuple[Raw, Array, bool]:
        """The ends of independent searches, best first, and their losses; or, with True, all candidates."""
        if (everything := self.everything()) is not None:
            return *self.ranked(everything), True
        ranked, scattered, tame = self.scatter(192)
        if Chart(self.space, self.base, take(tame, [0])).start.shape[1] > _MOST_COORDINATES:
            raise Inconclusive("the optimum has too many variables")
        ends, losses = self.improve(self.starts(ranked, tame, 4 if is_constrained(self.space) else 6), 40)
        if len(scattered) and not (losses[:1] <= scattered[0] + 1e-9 * abs(scattered[0])).any():
            # The descent from the best point got lost, as it does where the objective is unbounded.
            ends, losses = self.ranked(join(take(ranked, [0]), ends))
        if not len(losses) or (len(losses) > 1 and losses[1] - losses[0] <= 1e-11 * (abs(losses[0]) + 1e-3)):
            return ends, losses, False
        # The searches disagree: there are kinks or several valleys. Search again around the best end.
        chart = Chart(self.space, self.base, take(ends, [0] * 3))
        if chart.start.shape[1]:
            shaken = chart.start + 0.05 * self._rng.standard_normal(chart.start.shape) * (1 + np.abs(chart.start))
            if is_constrained(self.space):
                again = self.improve(chart.at(shaken, np.arange(3))[0], 40)[0]
            else:
                again = chart.at(evolve(objective_on(chart, self._loss), shaken, self._rng, 120)[0], np.arange(3))[0]
            ends, losses = self.ranked(join(ends, again))
        return ends, losses, False
