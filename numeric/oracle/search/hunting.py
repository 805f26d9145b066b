"""Searches in floats for the points most worth judging: narrow failures, and both sides of every branch."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import subtract
from derive.tree.nodes import Expr
from numeric.oracle.arithmetic import Array, every, largest, some
from numeric.oracle.claims.trial import Test, is_heavy
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.sampling.explore import descend, is_constrained
from numeric.oracle.sampling.palette import ROUND, WILD
from numeric.oracle.sampling.raw import Raw, count, familiar_irrationals, join, take
from numeric.oracle.sampling.sampler import Batch, Sampler
from numeric.oracle.sampling.space import Chart

NOISE = 1e-7
"""Rounding explains a smaller relative failure in floats."""


def relative_slack(test: Test, evaluator: Evaluator) -> Array:
    slack, scale = test.slack(evaluator)
    return np.where(np.isfinite(scale), slack / (scale + 1e-290), np.nan)


def suspects(test: Test, batch: Batch, slack: Array, number: int, undefined: set[str]) -> Array:
    """Rows to judge: those that seem to fail, one of each temper, one for a side's domain, and then any."""
    tempers = batch.tempers
    failing = (slack < (0 if test.is_order else -NOISE)).nonzero()[0]
    if len(failing) > 1:
        failing = failing[np.lexsort((slack[failing], tempers[failing], slack[failing] > -1e-3))]
    listed = tempers.tolist()
    chosen = failing[: max(number // 2, 1) + 1].tolist()
    chosen += [listed.index(temper) for temper in sorted(set(listed))][: max(number - 1, 1)]
    if test.is_order:
        tight = ((np.abs(slack) < 1e-13) & (tempers == ROUND)).nonzero()[0]
        chosen += [*tight[:2].tolist(), np.abs(slack).argsort().item(0)]
    if not every(defined := np.isfinite(slack)):
        chosen += _one_sided(test, batch, undefined)
    # Where the claim is seldom defined, the points at which it is come first.
    chosen += defined.nonzero()[0][: max(number // 2, 1)].tolist()
    chosen += (tempers == WILD).nonzero()[0][: max(number - len(chosen), 0)].tolist()
    return np.array(list(dict.fromkeys(chosen)), dtype=int)


def _one_sided(test: Test, batch: Batch, known: set[str]) -> list[int]:
    """For each side that is not yet known to, a row at which it alone has no value; a round one if possible."""
    evaluator, found = batch.evaluator, []
    left, right = (
        np.isfinite(largest(np.abs(evaluator.spread(evaluator.value(each))))) for each in (test.left, test.right)
    )
    for side, alone in (("left", right & ~left), ("right", left & ~right)):
        if side not in known and some(alone):
            found.append(int((alone * (1 + (batch.tempers == ROUND))).argmax()))
    return found


def tighten(test: Test, sampler: Sampler, batch: Batch, iterations: int) -> Raw | None:
    """Descends on the slack of an inequality, absolute and relative, from the tightest points and some tame ones."""
    slack = relative_slack(test, batch.evaluator)
    usable = np.flatnonzero(np.abs(slack) > 1e-9)
    if not len(usable):
        return None
    moderate = usable[batch.tempers[usable] < WILD]
    picks = [usable[slack[usable].argsort()[:1]], moderate[slack[moderate].argsort()[:1]], moderate[:1]]
    # Sides that must differ can meet in any valley, not only in the deepest.
    picks += [moderate[1:4]] if test.strict and not batch.sizes else []
    rows = (moderate[:1] if is_constrained(sampler.space) and len(moderate) else np.concatenate(picks)).repeat(2)

    def loss(evaluator: Evaluator, owners: Array) -> Array:
        absolute, scale = test.slack(evaluator)
        relative = absolute / (scale + 1e-290)
        # Rounding errors must not lure the descent.
        return np.where(
            (np.abs(relative) < 1e-12) | (owners % 2 == 1), np.where(np.abs(relative) < 1e-12, 0, relative), absolute
        )

    return descend(sampler.space, batch.base, take(batch.raw, rows), loss, iterations, tolerance=1e-3, enough=-1e-3)


def rounded(raw: Raw, digits: int, *, significant: bool = False) -> Raw:
    def one(values: Array) -> Array:
        if not significant:
            return np.round(values, digits) + 0.0
        return np.array([float(f"{each:.{digits}g}") for each in values.flat]).reshape(values.shape)

    return {symbol: one(values) for symbol, values in raw.items()}


def as_familiar(raw: Raw) -> Raw:
    """Each value as the nearest simple fraction, or multiple of a constant such as π."""
    irrationals = np.array(list(familiar_irrationals()))

    def nearest(value: float) -> float:
        if not abs(value) < 1e6:
            return value
        fraction = float(Fraction(value).limit_denominator(16))
        irrational = irrationals[np.abs(irrationals - value).argmin()]
        return irrational if abs(irrational - value) < min(abs(fraction - value), 1e-4) else fraction

    return {symbol: np.vectorize(nearest, otypes=[float])(values) for symbol, values in raw.items()}


def touches(test: Test, sampler: Sampler, batch: Batch, ends: Raw) -> Array:
    """The rows at which the slack has a minimum of about 0 inside the domain, not merely a limit at its edge."""
    space = sampler.space
    chart, each = Chart(space, batch.base, ends), 8
    owners = np.arange(len(chart.start)).repeat(2 * each + 1)
    steps = 0.1 * sampler.log.rng.standard_normal((each, chart.start.shape[1]))
    steps = np.tile(np.vstack([np.zeros(steps.shape[1]), steps, -steps]), (len(chart.start), 1))
    slack, scale = (
        part.reshape(len(chart.start), -1) for part in test.slack(chart.at(chart.start[owners] + steps, owners)[1])
    )
    # On a constraint the slack falls further to one side, and the descent ends less sharply.
    around, blur = (slack[:, 1:].max(axis=1), 1e3) if is_constrained(space) else (slack[:, 1:].min(axis=1), 1)
    assured = [fact for fact in space.facts if fact not in space.unassured]
    inside = space.bind(batch.base, rounded(ends, 3)).satisfies(*assured)
    moderate = np.all([np.abs(values).reshape(len(around), -1).max(axis=1) < 1e4 for values in ends.values()], axis=0)
    vanishes = np.abs(slack[:, 0]) < np.minimum(1e-7 * around, blur * 1e-11 * (1 + np.minimum(scale[:, 0], 1e4)))
    return np.flatnonzero(inside & moderate & vanishes & (around > 1e-10 * scale[:, 0]))


def switches(test: Test, known: frozenset[t.Symbol]) -> list[Expr]:
    """Expressions whose sign chooses a branch."""

    def of(each: Expr) -> Iterator[Expr]:
        match each:
            case t.Relation("=" | "!=" | "<" | "<=" | ">" | ">=", left, right) | t.Apply("max" | "min", (left, right)):
                yield subtract(left, right)
            case t.Apply("abs" | "sign" | "floor" | "ceil", (argument,)) | t.Apply("sqrt", (t.Power(argument, t.TWO),)):
                yield argument

    found = (switch for each in test.nodes if isinstance(each, t.Relation | t.Apply) for switch in of(each))
    return [each for each in dict.fromkeys(found) if each.free and each.free <= known and not is_heavy(each)]


def around_switch(switch: Expr, sampler: Sampler, batch: Batch) -> Raw | None:
    """Three points on the boundary of a branch, and then some to either side of it at several distances."""

    def loss(evaluator: Evaluator, _: Array | None = None) -> Array:
        return evaluator.spread(evaluator.value(switch))[:, 0, 0] ** 2

    usable = np.flatnonzero(np.isfinite(distances := loss(batch.evaluator)))
    if not len(usable):
        return None
    starts = take(batch.raw, [*usable[:2], usable[distances[usable].argmin()]])
    ends = descend(sampler.space, batch.base, starts, loss, 8, tolerance=1e-2)
    chart, owners = Chart(sampler.space, batch.base, ends), np.tile(np.arange(3), 16)
    steps = (
        sampler.log.rng.standard_normal((len(owners), chart.start.shape[1]))
        * np.geomspace(1, 1e-8, len(owners))[:, None]
    )
    return join(
        ends, rounded(ends, 3), chart.at(chart.start[owners] + steps * (1 + np.abs(chart.start[owners])), owners)[0]
    )


def on_switch(switch: Expr, sampler: Sampler, batch: Batch) -> Raw | None:
    """Round points with one number moved, so that they lie exactly on the boundary of a branch that is linear in it."""
    starts = take(batch.raw, np.flatnonzero(batch.tempers == ROUND)[:6])
    chart = Chart(sampler.space, batch.base, starts, plain=True)
    if not chart.start.size:
        return None
    owners = np.arange(count(starts))
    axes = np.eye(chart.start.shape[1])[owners % chart.start.shape[1]]
    here, there = (
        (evaluator := chart.at(chart.start + step * axes, owners)[1]).spread(evaluator.value(switch))[:, 0]
        for step in (0, 1)
    )
    moves = here[:, :1] / (here - there)[:, :1]
    rows = np.flatnonzero(np.isfinite(moves))
    if not len(rows):
        return None
    raw = chart.at((chart.start + moves * axes)[rows], rows)[0]
    return {symbol: np.rint(values * 720720_000) / 720720_000 + 0.0 for symbol, values in raw.items()}
