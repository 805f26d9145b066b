"""The value or the place of an optimum, as a ball that is only as narrow as independent searches agree."""

from functools import reduce

import numpy as np

from derive.tree import nodes as t
from numeric.oracle.arithmetic import Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.floats import Floats
from numeric.oracle.optimisation import Landscape, Program, program_of
from numeric.oracle.sampling.explore import is_constrained
from numeric.oracle.sampling.raw import Raw, take

_MOST_PROBLEMS = 400


def solution(evaluator: Evaluator, node: t.Optimum) -> tuple[Array, list[Array]]:
    """The best value, and each variable's value there, for a batch of one."""
    arithmetic, program = evaluator.arithmetic, program_of(node)
    base = program.base(evaluator)
    with Floats() as floats:
        landscape = Landscape(program, base.detach(program.outside, floats))
        ends, rough, exhaustive = landscape.solve()
        evaluator.log.note("enumeration" if exhaustive else "optimisation")
        if not len(rough):
            raise Inconclusive("no point was found that meets the constraints of the optimum")
        ends = take(ends, np.arange(len(rough))[: 8 if exhaustive else 3])
        losses, places = _confirmed(base, program, ends)
        scale = abs(rough[0]) + 1e-3
        noisy = abs(float(losses[0].item()) - rough[0]) > 1e-10 * scale
        if noisy and not (exhaustive or program.costly):
            losses, places = _confirmed(base, program, landscape.polish(ends))
    gaps = arithmetic.floats(losses - losses[:1]).ravel()
    best, equal = losses[:1], gaps <= (1e-25 if exhaustive else 1e-9) * scale
    errors = [10 * np.ptp(arithmetic.floats(place[equal]), axis=0).max() for place in places]
    if exhaustive:
        best = reduce(lambda a, b: arithmetic.apply("min", a, b), losses[equal][:, None])
        errors = [np.inf if error else 0.0 for error in errors]
    else:
        reach = np.max([np.abs(each).reshape(len(each), -1).max(axis=1) for each in ends.values()], axis=0)
        level = len(gaps) > 1 and gaps[1] <= 1e-13 * scale and np.ptp(reach[:2]) > 0.01 * reach[0]
        lost = float(losses[0].item()) - rough[0] > 1e-3 * (scale + 1)
        runaway = lost or (reach[0] > 1e12 and scale > 1e-2 and not level)
        doubt = _doubt(
            np.inf if runaway or len(gaps) < 2 else max(gaps[1], arithmetic.radii(best).item()),
            scale,
            noisy or is_constrained(program.space),
            evaluator.log.thorough,
        )
        # A feasible point bounds the optimum on one side for certain. Only the other side is an estimate.
        best = arithmetic.widen(best - arithmetic.array(doubt * arithmetic.rigorous), doubt)
        precision = 1e-3 if evaluator.log.thorough else 1e-8
        sizes = [precision * (np.abs(arithmetic.floats(place[0])).max() + 0.1) for place in places]
        errors = [error + size if equal.sum() > 1 else np.inf for error, size in zip(errors, sizes, strict=True)]
    places = [arithmetic.widen(place[:1], error) for place, error in zip(places, errors, strict=True)]
    return -best if node.sense == "max" else best, places


def _doubt(disagreement: float, scale: float, rough: bool, thorough: bool) -> float:
    """How much better the true optimum may be. To refute a claim, a search must fall short of it by a wide margin."""
    if not disagreement < 1e-4 * scale:
        return 1000 * (scale + 1)
    floor = 1e-4 * (scale + 0.1) if thorough else 1e-8 * (scale + 0.1) if rough else 1e-13 * scale
    return 20 * disagreement + floor


def _confirmed(base: Evaluator, program: Program, ends: Raw) -> tuple[Array, list[Array]]:
    """The losses and the variables at those of the points that are feasible in the base's arithmetic, best first."""
    arithmetic, space = base.arithmetic, program.space
    points = space.exact(base, ends) if arithmetic.rigorous else space.bind(base, ends)
    losses = points.spread(points.value(program.loss))
    rows = np.flatnonzero(space.satisfied(points) & arithmetic.finite(losses).ravel())
    if not len(rows):
        raise Inconclusive("the optimum could not be confirmed")
    rows = rows[arithmetic.floats(losses[rows] - losses[rows[:1]]).ravel().argsort(kind="stable")]
    return losses[rows], [points.spread(points.value(variable))[rows] for variable in program.variables]


def _optimum(evaluator: Evaluator, node: t.Optimum) -> Array:
    if node.argument and len(node.variables) > 1:
        raise Inconclusive("the maximiser of several variables must be a whole side of the claim")
    problems = evaluator.singles(node.free, evaluator.arithmetic, _MOST_PROBLEMS, "optimisations")
    solutions = (solution(each, node) for each in problems)
    return np.concatenate([places[0] if node.argument else best for best, places in solutions])


RULES: dict[type, Rule] = {t.Optimum: _optimum}
