"""The value or the place of an optimum, as a ball that is only as narrow as independent searches agree."""

import numpy as np

from derive.tree import nodes as t
from numeric.oracle.arithmetic import Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.floats import Floats
from numeric.oracle.optimisation import Landscape, program_of
from numeric.oracle.sampling.explore import is_constrained
from numeric.oracle.sampling.space import take

_MOST_PROBLEMS = 400


def solution(evaluator: Evaluator, node: t.Optimum) -> tuple[Array, list[Array]]:
    """The best value, and each variable's value there, for a batch of one."""
    arithmetic, program = evaluator.arithmetic, program_of(node)
    base, space = program.base(evaluator), program.space
    with Floats() as floats:
        ends, losses, exhaustive = Landscape(program, base.detach(program.outside, floats)).solve()
    evaluator.log.note("enumeration" if exhaustive else "optimisation")
    if not len(losses):
        raise Inconclusive("no point was found that meets the constraints of the optimum")
    close = losses <= losses[0] + 1e-9 * (abs(losses[0]) + 1e-3)
    rivals = np.arange(np.clip(close.sum(), 1, 8))
    points = space.exact(base, take(ends, rivals)) if arithmetic.rigorous else space.bind(base, take(ends, rivals))
    values = points.spread(points.value(program.loss))
    sound = np.flatnonzero(space.satisfied(points) & arithmetic.finite(values).ravel())
    if not len(sound):
        raise Inconclusive("the optimum could not be confirmed")
    places = [points.spread(points.value(variable))[sound] for variable in program.variables]
    spreads = [np.ptp(arithmetic.floats(place), axis=0).max() for place in places]
    best = values[sound[:1]]
    if exhaustive:
        for row in sound[1:]:
            best = arithmetic.apply("min", best, values[[row]])
        places = [
            arithmetic.widen(place[:1], np.inf if spread else 0.0)
            for place, spread in zip(places, spreads, strict=True)
        ]
    else:
        # A feasible point bounds the optimum on one side for certain. The other side is an estimate.
        scale = abs(losses[0]) + 1e-3
        doubt = 20 * (losses[1] - losses[0]) if len(losses) > 1 else np.inf
        runaway = max(np.abs(each[0]).max() for each in ends.values()) > 1e12 and scale > 1e-2
        doubt = 1000 * (scale + 1) if runaway or not doubt < 1e-3 * scale else doubt
        doubt += scale * (1e-8 if is_constrained(space) else 1e-12) + (1e-9 if is_constrained(space) else 0)
        best = arithmetic.widen(best - arithmetic.array(doubt * arithmetic.rigorous), doubt)
        errors = [
            10 * spread + 1e-7 * np.abs(arithmetic.floats(place)).max() + 1e-9
            for place, spread in zip(places, spreads, strict=True)
        ]
        places = [
            arithmetic.widen(place[:1], error if len(sound) > 1 else np.inf)
            for place, error in zip(places, errors, strict=True)
        ]
    return -best if node.sense == "max" else best, places


def _optimum(evaluator: Evaluator, node: t.Optimum) -> Array:
    if node.argument and len(node.variables) > 1:
        raise Inconclusive("the maximiser of several variables must be a whole side of the claim")
    rows = evaluator.batch if any(len(evaluator.value(symbol)) > 1 for symbol in node.free) else 1
    if rows > _MOST_PROBLEMS:
        raise Inconclusive("it takes too many optimisations to evaluate")
    solutions = (solution(evaluator.detach(node.free, evaluator.arithmetic, [row]), node) for row in range(rows))
    return np.concatenate([places[0] if node.argument else best for best, places in solutions])


RULES: dict[type, Rule] = {t.Optimum: _optimum}
