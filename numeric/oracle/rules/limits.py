"""Limits, from values ever so much closer to the point. One that does not settle is undefined or not computed."""

from itertools import pairwise

import numpy as np
from flint import arb

from derive.tree import nodes as t
from derive.tree.traversal import contains, walk
from numeric.oracle.arithmetic import Array
from numeric.oracle.balls import NAN, VAGUE
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.rules.extrapolation import agreed, extrapolate, levin, narrowest, rho, wynn
from numeric.oracle.rules.series import element_by_element
from numeric.oracle.sampling.sizes import size_symbols

_WOBBLES = (0, 1, 3)
"""Each distance is tried with neighbours of both parities, so that an oscillation cannot pass for a limit."""


def _limit(evaluator: Evaluator, node: t.Limit) -> Array:
    evaluator.log.note("limits")
    if node.variable in size_symbols([node.body]):
        return element_by_element(evaluator, node, 256, lambda each: _in_size(each, node))
    bits = min(max(evaluator.arithmetic.bits, 128), 512)
    inexact = contains(node.body, t.Integral, t.Law, t.Optimum, t.Divergence, t.Entropy)
    return element_by_element(
        evaluator, node, bits if inexact else 8 * bits, lambda each: _both_sides(each, node, bits, inexact)
    )


def _in_size(evaluator: Evaluator, node: t.Limit) -> Array:
    """Only small sizes can be evaluated. That settles a rational function of the size, as most moments are."""
    if node.point != t.INFINITY or any(node.variable in symbol.free for symbol in node.free):
        raise Inconclusive(f"a limit in the size {node.variable.name} of given data cannot be evaluated")
    values = np.vstack([_values(evaluator, node, [arb(size)]) for size in range(3, 12)])
    return np.array([rho(list(column)) for column in values.T], dtype=object).reshape(1, *evaluator.dimensions(node))


def _both_sides(evaluator: Evaluator, node: t.Limit, bits: int, inexact: bool) -> Array:
    point = evaluator.value(node.point).item()
    if point.is_finite():
        directions = {"both": (1, -1), "above": (1,), "below": (-1,)}[node.side]
    else:
        directions = (1 if point > 0 else -1,)
    sides = [_one_side(evaluator, node, point, direction, bits, inexact) for direction in directions]
    # A side on which the function is not defined at all, as for x log x, has no say.
    limits = [side for side in sides if side is not None] or [[NAN] * int(np.prod(evaluator.dimensions(node)))]
    results = [_common(first, last) for first, last in zip(limits[0], limits[-1], strict=True)]
    return np.array(results, dtype=object).reshape(1, *evaluator.dimensions(node))


def _common(first: arb, second: arb) -> arb:
    return first if first is second or first == second else first.union(second) if first.overlaps(second) else NAN


def _values(evaluator: Evaluator, node: t.Limit, places: list[arb]) -> Array:
    child = evaluator.bind({node.variable: np.array(places, dtype=object)[:, None, None]})
    return child.spread(child.value(node.body)).reshape(len(places), -1)


def _one_side(
    evaluator: Evaluator, node: t.Limit, point: arb, direction: int, bits: int, inexact: bool
) -> list[arb] | None:
    counted = any(
        isinstance(each, t.Reduce) and node.variable in each.lower.free | each.upper.free for each in walk(node.body)
    )
    if counted and not point.is_finite():
        return _extrapolated(evaluator, node, direction)
    near = _approach(
        evaluator, node, point, direction, (5, 10, 20, 40) if inexact else (bits // 8, bits // 4, bits // 2, bits)
    )
    if near is None or inexact:
        return near
    if point.is_zero() or not point.is_finite():
        # A ball's exponent has no limit, so where nothing cancels even log x can be followed all the way.
        far = _approach(evaluator, node, point, direction, (2**12, 2**24, 2**48, 2**96)) or near
        near = [
            own if _is_sharp(own) and own.overlaps(other) else other if _is_sharp(other) else own
            for own, other in zip(near, far, strict=True)
        ]
    if not point.is_finite() and any(not each.is_nan() and not _is_sharp(each) for each in near):
        near = [
            narrowest(own, other) for own, other in zip(near, _extrapolated(evaluator, node, direction), strict=True)
        ]
    return near


def _is_sharp(limit: arb) -> bool:
    return not limit.is_nan() and (limit.is_exact() or limit.rad() < 1e-10 * (1 + limit.abs_lower()))


def _extrapolated(evaluator: Evaluator, node: t.Limit, direction: int) -> list[arb]:
    values = _values(evaluator, node, [arb(direction * n) for n in range(20, 72)])
    return [_from_first_terms(list(column)) for column in values.T]


def _approach(
    evaluator: Evaluator, node: t.Limit, point: arb, direction: int, powers: tuple[int, ...]
) -> list[arb] | None:
    """At distances of about 2 to these powers, or their inverses. None if the function is undefined there."""
    distances = [arb(2) ** power + wobble for power in powers for wobble in _WOBBLES]
    if not node.integer:
        distances = [(each * arb(1 + (place % 3) / 7.3)).mid() for place, each in enumerate(distances)]
    places = [point + direction / each if point.is_finite() else direction * each for each in distances]
    values = _values(evaluator, node, places)
    if all(value.is_nan() for value in values[-len(_WOBBLES) :].flat):
        return None
    return [_settled(column.reshape(len(powers), -1)) for column in values.T]


def _settled(stages: Array) -> arb:
    """The limit of rows of values, each row twice as many digits from the point as the one before."""
    if any(value.is_nan() for value in stages[-2:].flat):
        return NAN
    while len(stages) > 3 and not all(value.rad() < 1e-6 * (1 + value.abs_lower()) for value in stages[-1]):
        stages = stages[:-1]
    if not all(value.is_finite() and value.rad() < 1e-6 * (1 + value.abs_lower()) for value in stages[-3:].flat):
        return VAGUE
    last = stages[-1, 0]
    gaps = [max((value - last).abs_upper() for value in row) for row in stages[-3:]]
    noise = 4 * sum((value.rad() for value in stages[-2:].flat), arb(0))
    if gaps[2] <= gaps[1] + noise and (gaps[1] <= noise or gaps[1] <= gaps[0] / 8):
        return agreed([*stages[-2], *stages[-1]])
    steps = [after - before for before, after in pairwise(stages[-3:, 0])]
    if steps[1] / steps[0] > 0.99 and all((value - stages[-2, 0]) / steps[1] > 0.5 for value in stages[-1]):
        return arb.pos_inf() if steps[1] > 0 else arb.neg_inf()
    if gaps[2] > gaps[1] / 4 and gaps[2] > noise:
        return NAN
    return agreed([stages[-2, 0], last]) if 0 < steps[1] / steps[0] < 0.75 else VAGUE


def _from_first_terms(values: list[arb]) -> arb:
    """For a sequence whose far members would take too many terms."""
    if not all(value.is_finite() for value in values):
        return VAGUE
    steps = [(after - before).abs_upper() for before, after in pairwise(values)]
    if (values[-1] - values[-2]).contains(0) and (values[-1] - values[-9]).contains(0):
        return agreed(values[-9:])
    early, late = sum(steps[:6], arb(0)), sum(steps[-6:], arb(0))
    alternating = (values[-1] - values[-2]) * (values[-2] - values[-3]) < 0
    if not late < early * (0.8 if alternating else 0.28):  # The steps of the harmonic series fall to 0.35 here.
        return VAGUE
    return narrowest(extrapolate(values, 20, levin), extrapolate(values, 20, wynn))


RULES: dict[type, Rule] = {t.Limit: _limit}
