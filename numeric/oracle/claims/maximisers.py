"""Tests `arg max f = v` by looking for a feasible point that is better than v. Nothing less refutes it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import arb

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import contains, root_symbol, unnamed, walk
from numeric.oracle.arithmetic import Array
from numeric.oracle.claims.trial import Outcome, Test, Trial, digits_needed, digits_of, is_heavy
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.optimisation import Landscape, Program, program_of
from numeric.oracle.rules.derivatives import places
from numeric.oracle.rules.optima import solution
from numeric.oracle.sampling.facts import relaxed
from numeric.oracle.sampling.raw import Raw, count, join, take
from numeric.oracle.sampling.space import Chart

SEVERAL = "it is one of several optimal points"
_STEPS = np.array([2.0**-6, 2.0**-20, 2.0**-48])


def is_maximiser(expr: Expr) -> bool:
    return isinstance(node := unnamed(expr), t.Optimum) and node.argument


class Candidate(NamedTuple):
    loss: arb
    point: Array
    """The variable's value, or those of several in one column."""

    def distance(self, other: "Candidate") -> float:
        """Relative to this point's size."""
        here, there = self.point.astype(float), other.point.astype(float)
        return float(np.abs(here - there).max() / (np.abs(here).max() or 1.0))


class Maximiser(Test):
    def __init__(self, left: Expr, right: Expr) -> None:
        super().__init__(left, right)
        self._flipped = not is_maximiser(left)
        optimum, self._claimed = map(unnamed, (right, left) if self._flipped else (left, right))
        assert isinstance(optimum, t.Optimum)
        self._program: Program = program_of(optimum)
        self._costly = self._program.costly
        self._edges_to_try = 2
        self.certain = not any(is_heavy(side) or contains(side, t.Derivative) for side in (optimum.body, self._claimed))
        self.clamped = any(
            isinstance(each, t.Cases | t.Indicator) or (isinstance(each, t.Apply) and each.function in ("max", "min"))
            for each in walk(self._claimed)
        )
        """The claimed point can lie on an edge for a whole range of data, which is then not degenerate."""

    def judge(self, evaluator: Evaluator) -> list[Trial]:
        claimed = self._claimed_values(evaluator)
        arithmetic, space = evaluator.arithmetic, self._program.space
        if any(arithmetic.undefined(value).any() for value in claimed):
            return [Trial(Outcome.UNDEFINED, undefined="left" if self._flipped else "right")]
        if not all(arithmetic.finite(value).all() for value in claimed):
            return [Trial(Outcome.VAGUE)]
        base = self._program.base(evaluator)
        at = self._placed(base, claimed)
        raw = {symbol: region.raw_of(at, at.value(symbol)) for symbol, region in space.regions.items()}
        evaluator.log.note("optimisation")
        with Floats() as floats:
            rivals, losses = self._rivals(base.detach(self._program.outside, floats), raw)
        contenders = [space.exact(base, rivals)] if len(losses) else []
        if not space.equations and not all(region.discrete for region in space.regions.values()):
            contenders.append(self._nearby(base, raw))
        return [self._verdict(at, contenders)]

    def _claimed_values(self, evaluator: Evaluator) -> list[Array]:
        if isinstance(self._claimed, t.Optimum) and self._claimed.argument:
            values = solution(evaluator, self._claimed)[1]
        else:
            items = self._claimed.items if isinstance(self._claimed, t.Group) else (self._claimed,)
            values = [evaluator.value(item) for item in items]
        if len(values) != len(self._program.variables):
            raise Inconclusive("the optimum needs one value for each of its variables")
        return values

    def _placed(self, base: Evaluator, claimed: list[Array]) -> Evaluator:
        values: Raw = {}
        for variable, value in zip(self._program.variables, claimed, strict=True):
            root = root_symbol(variable)
            assert root is not None
            if root == variable:
                if value.shape[1:] != base.dimensions(root) and value.size > 1:
                    raise Inconclusive(f"the claimed value does not have the shape of {root.name}")
                values[root] = np.broadcast_to(value, (base.batch, *base.dimensions(root)))
            elif ((where := base.spread(places(base, variable))) >= 0).all():
                values[root] = base.spread(values.get(root, base.value(root))).copy()
                values[root].reshape(base.batch, -1)[np.arange(base.batch)[:, None, None], where] = value
            else:
                raise Inconclusive(f"the index of {root.name} is out of range")
        return base.bind(values)

    def suspicious(self, evaluator: Evaluator) -> Array:
        space, loss, rng = self._program.space, self._program.loss, evaluator.log.rng
        if not self.certain:
            return super().suspicious(evaluator)
        base = self._program.base(evaluator)
        at = self._placed(base, self._claimed_values(evaluator))
        own = at.spread(at.value(loss)).ravel()
        defined = np.all(
            [np.isfinite(at.value(each)).reshape(at.batch, -1).all(axis=1) for each in space.regions], axis=0
        )
        outside = defined & ~at.satisfies(*map(relaxed, space.facts))
        if self._edges_to_try and (edge := defined & ~(at.satisfies(*space.facts) & np.isfinite(own))).any():
            # Degenerate data belong in the report, so they are sought and not left to chance.
            self._edges_to_try -= 1
            outside = outside | edge
        if space.equations or any(region.discrete for region in space.regions.values()):
            return outside
        relative, absolute, moved = np.array([[0, 0.3, 0.3, 1e-2, 1e-4]]).T, np.array([[1, 0, 0, 1e-5, 1e-7]]).T, {}
        for symbol, region in space.regions.items():
            raw = region.raw_of(at, at.value(symbol)).reshape(at.batch, 1, -1)
            shifts = rng.standard_normal((at.batch, len(relative), raw.shape[2])) * (relative * np.abs(raw) + absolute)
            moved[symbol] = (raw + np.hstack([shifts, -shifts, -raw])).reshape(-1, *at.dimensions(symbol))
        nearby = space.bind(base.bind({}, repeat=2 * len(relative) + 1), moved)
        losses = np.where(nearby.satisfies(*space.facts), nearby.spread(nearby.value(loss)).ravel(), np.inf)
        return outside | (losses.reshape(at.batch, -1) < (own - 1e-8 * (np.abs(own) + 1e-3))[:, None]).any(axis=1)

    def _rivals(self, base: Evaluator, claimed: Raw) -> tuple[Raw, Array]:
        """The best few points that a search in floats finds, near the claimed one and far from it."""
        landscape, space = Landscape(self._program, base), self._program.space
        if (everything := landscape.everything()) is not None:
            ranked, losses = landscape.ranked(everything)
            return take(ranked, np.arange(len(losses))[:4]), losses[:4]
        claimed = {symbol: base.arithmetic.array(value) for symbol, value in claimed.items()}
        ranked, _, tame = landscape.scatter(24 if self._costly else 120)
        found = [take(ranked, np.arange(count(ranked))[:1]), {symbol: -value for symbol, value in claimed.items()}]
        if any(region.discrete for region in space.regions.values()):
            found.append(landscape.neighbours(claimed, 32))
        dimension = Chart(space, base, claimed).start.shape[1]
        if dimension <= 24 or space.equations:
            starts = join(claimed, landscape.starts(ranked, tame, 2 if self._costly or space.equations else 3))
            iterations = 30 if base.log.thorough else 2 if self._costly else 6
            found.append(landscape.improve(starts, iterations, tolerance=1e-7)[0])
        ranked, losses = landscape.ranked(join(*found))
        rows = np.arange(len(losses))
        # Those that tie with the best come along, to show whether there are several.
        rows = rows[(rows < 2) | ((rows < 6) & (np.abs(losses - losses[:1]) <= 1e-12 * (np.abs(losses[:1]) + 1e-2)))]
        return take(ranked, rows), losses[rows]

    def _nearby(self, base: Evaluator, claimed: Raw) -> Evaluator:
        """Steps of several lengths to either side. One of them is better unless the slope is 0 to many digits."""
        arithmetic, rng, space = base.arithmetic, base.log.rng, self._program.space
        steps = _STEPS[:2] if self._costly else _STEPS if arithmetic.bits < 1024 else np.append(_STEPS, 2.0**-400)
        lengths, moved = np.concatenate([steps, steps[1:]]), {}
        for symbol, value in claimed.items():
            sizes = np.abs(arithmetic.floats(value))
            directions = rng.integers(1, 64, (len(lengths), sizes.size)) * rng.choice(
                [-1 / 64, 1 / 64], (len(lengths), sizes.size)
            )
            # At a kink or an edge, only a step along one axis may help.
            directions[len(steps) :] *= np.arange(sizes.size) == rng.choice(
                np.flatnonzero(space.moving(base, symbol)), (len(steps) - 1, 1)
            )
            scales = 2.0 ** np.floor(np.log2(np.where(sizes > 0, sizes, sizes.max() or 1.0)))
            shifts = (directions * lengths[:, None]).reshape(-1, *value.shape[1:]) * scales
            moved[symbol] = value + arithmetic.array(
                np.concatenate([shifts, -shifts]) * (not space.regions[symbol].discrete)
            )
        return space.bind(base, moved)

    def _verdict(self, at: Evaluator, contenders: list[Evaluator]) -> Trial:
        arithmetic, space = at.arithmetic, self._program.space
        own, feasible = self._candidate(at, 0), space.satisfied(at)[0]
        rivals = [
            rival
            for each in contenders
            for row in np.flatnonzero(space.satisfied(each)).tolist()
            if (rival := self._candidate(each, row)).loss.is_finite()
        ]
        if not (feasible and own.loss.is_finite()):
            return self._off_domain(at, own, rivals) if rivals else Trial(Outcome.UNDEFINED)
        if better := [rival for rival in rivals if rival.loss < own.loss]:
            return self._beaten(own, better)
        loss = np.array([own.loss], dtype=object)
        if digits_of(arithmetic, loss, loss) < min(digits_needed(at.log, True), 4) and not own.loss.contains(0):
            return Trial(Outcome.VAGUE)
        if arithmetic.radii(own.point).max() > 1e-4 * (1e-3 + np.abs(arithmetic.floats(own.point)).max()):
            return Trial(Outcome.VAGUE)
        tied = [
            rival for rival in rivals if abs(float(rival.loss - own.loss)) <= (1e-13 * abs(float(own.loss)) or 1e-14)
        ]
        return Trial(Outcome.AGREES, note=SEVERAL if any(own.distance(rival) > 0.005 for rival in tied) else "")

    def _off_domain(self, at: Evaluator, own: Candidate, rivals: list[Candidate]) -> Trial:
        """The claimed point is not feasible, or the objective has no value there."""
        space, best = self._program.space, min(rivals, key=lambda rival: rival.loss.mid())
        feasible = space.satisfied(at)[0]
        if any(at.truth(relaxed(fact))[0] == 0 for fact in space.facts):
            return self._failure(own, best, "is not feasible")
        if better := [rival for rival in rivals if rival.loss < own.loss]:
            return self._beaten(own, better)
        # A point that was itself computed is too inexact to show that it meets an equation.
        if (feasible and not own.loss.is_nan()) or (not feasible and is_heavy(self._claimed)):
            return Trial(Outcome.VAGUE)
        if feasible and all(own.distance(rival) > 0.05 for rival in rivals):
            return self._failure(own, best, "is outside the objective's domain")
        return replace(self._failure(own, best, "is on the edge of the domain, not in it"), outcome=Outcome.DEGENERATE)

    def _candidate(self, evaluator: Evaluator, row: int) -> Candidate:
        loss, *values = (
            evaluator.spread(evaluator.value(each))[row] for each in (self._program.loss, *self._program.variables)
        )
        return Candidate(
            loss.item(), values[0] if len(values) == 1 else np.vstack([each.reshape(-1, 1) for each in values])
        )

    def _beaten(self, own: Candidate, better: list[Candidate]) -> Trial:
        best = min(better, key=lambda rival: rival.loss.mid())
        gain = (own.loss - best.loss).mid().str(3, radius=False)
        return self._failure(own, best, f"is beaten by the other one, whose objective is better by {gain}")

    def _failure(self, own: Candidate, rival: Candidate, fault: str) -> Trial:
        if self._flipped:
            return Trial(Outcome.FAILS, own.point, rival.point, note=f"the claimed point (left) {fault}")
        return Trial(Outcome.FAILS, rival.point, own.point, note=f"the claimed point (right) {fault}")
