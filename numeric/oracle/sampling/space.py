"""All the values of some symbols that satisfy some facts, while a base evaluator holds the other symbols fixed."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from derive.tree.conditions import conjuncts
from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Arithmetic, Array, every
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.rules.conditions import differences
from numeric.oracle.rules.derivatives import covered
from numeric.oracle.sampling.facts import Reading, operator_of
from numeric.oracle.sampling.palette import Palette
from numeric.oracle.sampling.raw import Raw, as_meant, count
from numeric.oracle.sampling.regions import Region


class Space:
    def __init__(
        self, symbols: Sequence[Symbol], facts: Iterable[Expr], parts: Mapping[Symbol, list[Expr]] | None = None
    ) -> None:
        """Of a symbol in `parts`, only the members or entries listed there move."""
        self.facts = list(dict.fromkeys(conjuncts(facts)))
        reading = Reading(symbols, self.facts)
        self.regions, self.parts = reading.regions, parts or {}
        continuous = {symbol for symbol, region in self.regions.items() if not region.discrete}
        loose = [fact for fact in reading.rest if not fact.free.isdisjoint(continuous)]
        self.equations = [fact for fact in loose if operator_of(fact) == "="]
        self.inequalities = [fact for fact in loose if operator_of(fact) in ("<", "<=", ">", ">=")]
        self.unassured = reading.rest + reading.dropped
        """The facts that points from a chart may fail."""
        self._dependent = {
            symbol
            for symbol, region in self.regions.items()
            if any(not expr.free.isdisjoint(self.regions) for expr in region.needs())
        }

    def _build(self, base: Evaluator, make: Callable[[Region, Evaluator], Array]) -> tuple[Raw, Evaluator]:
        raw: Raw = {}
        values: Raw = {}
        for symbol, region in self.regions.items():
            earlier = base.bind(values) if symbol in self._dependent else base
            raw[symbol] = make(region, earlier)
            values[symbol] = region.settle(earlier, as_meant(base.arithmetic, raw[symbol]))
            if symbol in self.parts:
                values[symbol] = np.where(self._moving(base, symbol), values[symbol], base.value(symbol))
        return raw, base.bind(values)

    def moving(self, base: Evaluator, symbol: Symbol) -> Array:
        """The entries that move, for a base with a batch of one."""
        return self._moving(base, symbol)[0] if symbol in self.parts else np.ones(base.dimensions(symbol), dtype=bool)

    def _moving(self, base: Evaluator, symbol: Symbol) -> Array:
        return covered(base, symbol, self.parts[symbol])

    def bind(self, base: Evaluator, raw: Raw) -> Evaluator:
        """The points, still without `equations` solved to more than float precision."""
        return self._build(base, lambda region, _: raw[region.symbol])[1]

    def draw(self, base: Evaluator, palette: Palette, tempers: Array) -> tuple[Raw, Evaluator]:
        """In floats. Most of the points satisfy the facts; `satisfies` says which."""
        drawn: dict[tuple[type, tuple[int, ...]], Array] = {}

        def make(region: Region, earlier: Evaluator) -> Array:
            values = region.draw(earlier, palette, tempers)
            # Two symbols that are equal, or nearly so, make many bounds tight.
            if (twin := drawn.get(kind := (type(region), values.shape))) is not None and not region.discrete:
                values = palette.near_twin(tempers, values, twin)
            drawn[kind] = values
            return values

        raw, evaluator = self._build(base, make)
        if self.equations:
            raw = Chart(self, base, raw).project()
            evaluator = self.bind(base, raw)
        return raw, evaluator

    def satisfied(self, evaluator: Evaluator) -> Array:
        result = evaluator.satisfies(*self.facts)
        if not evaluator.arithmetic.rigorous:
            for symbol in self.regions:
                if not every(finite := np.isfinite(evaluator.value(symbol))):
                    result = result & finite.reshape(len(finite), -1).all(axis=1)
        return evaluator.spread(result)

    def residuals(self, evaluator: Evaluator) -> Array:
        return np.concatenate([differences(evaluator, fact) for fact in self.equations], axis=1)

    def margins(self, evaluator: Evaluator) -> Array:
        """How far inside each of `inequalities` the points are."""
        signs = [1 if operator_of(fact) in (">", ">=") else -1 for fact in self.inequalities]
        return np.hstack(
            [sign * differences(evaluator, fact) for sign, fact in zip(signs, self.inequalities, strict=True)]
        )

    def exact(self, base: Evaluator, raw: Raw) -> Evaluator:
        """The points in balls that contain true solutions of `equations`, found by Newton's method from `raw`."""
        if not self.equations:
            return self.bind(base, raw)
        arithmetic = base.arithmetic
        with Floats() as floats:
            rough = base.detach(self.outside(), floats)
            chart = Chart(self, rough, raw, plain=True)
            inverse = _pseudo_inverse(chart.jacobian(chart.start, np.arange(count(raw)))[1])
        coordinates = as_meant(arithmetic, chart.start)
        for _ in range(min(arithmetic.bits // 24, 20) + 2):
            residuals = self.residuals(evaluator := self.bind(base, chart.scatter(coordinates, arithmetic)))
            if (arithmetic.sign(residuals) == 0).all():
                return evaluator
            sizes, radii = np.nan_to_num(arithmetic.floats(residuals)), arithmetic.radii(residuals)
            coordinates = arithmetic.midpoints(coordinates - arithmetic.array((inverse @ sizes[:, :, None])[:, :, 0]))
            if not (np.abs(sizes) > 16 * radii + 2.0**-arithmetic.bits).any():
                break
        error = 1024 * (np.abs(inverse) @ (np.abs(sizes) + radii + 2.0 ** -min(arithmetic.bits, 1000))[:, :, None])
        return self.bind(base, chart.scatter(arithmetic.widen(coordinates, error[:, :, 0]), arithmetic))

    def outside(self) -> set[Symbol]:
        """The symbols that the base must hold."""
        mentioned = {symbol for expr in (*self.facts, *self.regions) for symbol in expr.free}
        moved = {symbol for parts in self.parts.values() for part in parts for symbol in part.free}
        return (mentioned - self.regions.keys()) | moved


def _pseudo_inverse(jacobians: Array) -> Array:
    """Rows are scaled first, so that an equation in small numbers is not taken for a redundant one."""
    jacobians = np.nan_to_num(jacobians, posinf=0, neginf=0)
    norms = np.abs(jacobians).max(axis=2, keepdims=True, initial=0)
    norms = np.maximum(norms, 1e-7 * norms.max(axis=1, keepdims=True, initial=0) + 1e-100)
    return np.linalg.pinv(jacobians / norms, rcond=1e-7) / norms.swapaxes(1, 2)


class Chart:
    """Unconstrained float coordinates around a batch of anchor points, whose discrete values stay as they are.

    With `plain`, the coordinates are the raw values themselves.
    """

    def __init__(self, space: Space, base: Evaluator, anchors: Raw, *, plain: bool = False) -> None:
        self.space, self.base, self.anchors, self._plain = space, base, anchors, plain
        self._folded = anchors if plain else {}

        def fold(region: Region, earlier: Evaluator) -> Array:
            raw = anchors[region.symbol]
            self._folded[region.symbol] = raw if region.discrete else region.fold(earlier, raw)
            return raw

        if not plain:
            space._build(base, fold)
        self._masks = {
            symbol: region.movable(anchors[symbol].shape[1:]) & space.moving(base, symbol)
            for symbol, region in space.regions.items()
        }
        columns = [self._folded[symbol][:, mask] for symbol, mask in self._masks.items()]
        self.start = np.concatenate([np.zeros((count(anchors), 0)), *columns], axis=1)
        """The anchors' own coordinates."""

    def scatter(self, coordinates: Array, arithmetic: Arithmetic, owners: Array | None = None) -> Raw:
        """The coordinates in their symbols' shapes. `owners` gives the anchor of each row."""
        result, used = {}, 0
        for symbol, mask in self._masks.items():
            anchors = self._folded[symbol]
            result[symbol] = arithmetic.array(anchors.copy() if owners is None else anchors[owners])
            result[symbol][:, mask] = coordinates[:, used : (used := used + int(mask.sum()))]
        return result

    def at(self, coordinates: Array, owners: Array) -> tuple[Raw, Evaluator]:
        scattered = self.scatter(coordinates, self.base.arithmetic, owners)

        def unfold(region: Region, earlier: Evaluator) -> Array:
            values = scattered[region.symbol]
            return values if self._plain or region.discrete else region.unfold(earlier, values)

        return self.space._build(self.base, unfold)

    def jacobian(self, coordinates: Array, owners: Array) -> tuple[Array, Array]:
        """The residuals of the equations, and their derivatives."""
        rows, dimension = coordinates.shape
        steps = 2.0**-17 * np.maximum(np.abs(coordinates), 2.0**-6)
        offsets = np.vstack([np.zeros(dimension), np.eye(dimension), -np.eye(dimension)])
        points = (coordinates[:, None] + offsets * steps[:, None]).reshape(rows * len(offsets), dimension)
        values = self.space.residuals(self.at(points, owners.repeat(len(offsets)))[1]).reshape(rows, len(offsets), -1)
        slopes = (values[:, 1 : dimension + 1] - values[:, dimension + 1 :]) / (2 * steps[:, :, None])
        return values[:, 0], slopes.swapaxes(1, 2)

    def project(self) -> Raw:
        """The anchors moved onto the equations by Newton's method. Those that are on them stay as they are."""
        coordinates, everyone = np.nan_to_num(self.start), np.arange(len(self.start))
        active, moved = everyone, np.zeros(len(everyone), dtype=bool)
        for iteration in range(25):
            residuals, jacobians = self.jacobian(coordinates[active], active)
            steps = (_pseudo_inverse(jacobians) @ np.nan_to_num(residuals, posinf=0, neginf=0)[:, :, None])[:, :, 0]
            lengths = (np.abs(steps) / (1 + np.abs(coordinates[active]))).max(axis=1, initial=0)
            coordinates[active] -= steps / np.maximum(lengths, 1)[:, None]
            moved[active] |= lengths > 0
            active = active[lengths > 1e-9]
            if not len(active) or (iteration >= 7 and len(active) < len(everyone) / 2):
                break
        raw = self.at(coordinates, everyone)[0]
        raw = {symbol: np.where(np.abs(x - x.round(4)) < 1e-13, x.round(4) + 0.0, x) for symbol, x in raw.items()}
        return {
            symbol: np.where(moved.reshape(-1, *[1] * (values.ndim - 1)), values, self.anchors[symbol])
            for symbol, values in raw.items()
        }
