"""Limits of sequences of balls, each with an estimate of its error. None of this shows that a sequence converges."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import comb

from flint import arb

from numeric.oracle.balls import VAGUE

_SAFETY = 32


def agreed(estimates: Sequence[arb]) -> arb:
    """The last estimate, widened by its distance from the others."""
    if not all(each.is_finite() for each in estimates):
        return VAGUE
    error = sum(((each - estimates[-1]).abs_upper() for each in estimates[:-1]), arb(0))
    return estimates[-1] + arb(0, (_SAFETY * error).upper())


def narrowest(*balls: arb) -> arb:
    return min(balls, key=lambda ball: ball.rad())


def levin(values: Sequence[arb], first: int) -> arb:
    """Levin's u transform, for errors like nᵃ xⁿ (c₀ + c₁/n + …). The first value is number `first`."""
    order = len(values) - 2
    numerator = denominator = arb(0)
    for j in range(order + 1):
        weight = (-1) ** j * comb(order, j) * arb(first + j + 1) ** (order - 2) / (values[j + 1] - values[j])
        numerator, denominator = numerator + weight * values[j + 1], denominator + weight
    return numerator / denominator


def wynn(values: Sequence[arb], _: int = 0) -> arb:
    """Wynn's ε algorithm, for errors that are sums of geometric or oscillating terms."""
    previous, current, best = [arb(0)] * len(values), [value.mid() for value in values], values[-1]
    for column in range(1, len(values)):
        gaps = [(after - before).mid() for before, after in pairwise(current)]
        if any(gap.is_zero() for gap in gaps):
            break
        previous, current = current, [(carry + 1 / gap).mid() for carry, gap in zip(previous[1:], gaps, strict=False)]
        best = current[-1] if column % 2 == 0 else best
    return best + arb(0, 1024 * values[-1].rad())


def rho(values: Sequence[arb]) -> arb:
    """Wynn's ρ algorithm, which is exact for a rational function of n."""
    previous, current = [arb(0)] * len(values), list(values)
    for column in range(1, len(values)):
        gaps = [after - before for before, after in pairwise(current)]
        if any(gap.contains(0) for gap in gaps):
            return agreed(current[-2:]) if column % 2 else VAGUE
        previous, current = current, [carry + column / gap for carry, gap in zip(previous[1:], gaps, strict=False)]
    return VAGUE


def extrapolate(values: Sequence[arb], first: int, method: Callable[[Sequence[arb], int], arb]) -> arb:
    """From the last values, by three orders of the method on different windows."""
    windows = [(len(values) - end - length, length) for end, length in ((15, 27), (6, 31), (0, 35))]
    if windows[0][0] < 0:
        return VAGUE
    return agreed([method(values[start : start + length], first + start) for start, length in windows])
