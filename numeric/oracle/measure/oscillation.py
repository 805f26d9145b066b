"""The integral over a ray of a wave that dies away slowly, such as sin(x) / x. In floats.

A smooth cut-off at distance T removes the oscillating part of the tail to all orders. What does not oscillate leaves
powers of 1 / T, which Wynn's algorithm removes from a doubling sequence of T.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from numeric.oracle.arithmetic import Array
from numeric.oracle.floats import Floats

Curve = Callable[[Array], Array]
"""Takes distances along the ray."""

_RADIANS = 110.0 * 2.0 ** np.arange(7)
"""The phases of the slowest beat at which the cut-offs are centred."""
_PANEL, _MOST_PANELS = 2.0, 16_000
_DISTANCES = np.logspace(-12, 14, 2000)


def panels(waves: Sequence[tuple[Curve, int]]) -> tuple[Array, Array] | None:
    """Edges that are `_PANEL` radians apart, and the centres of the cut-offs, from each wave's phase and harmonics.

    None if a beat is too slow to outlast: it would pass for a part that does not oscillate.
    """
    phases = np.array([(values := phase(_DISTANCES)) - values[0] for phase, _ in waves])
    if len(waves) > 3 or not np.isfinite(phases).all():
        return None
    fast = np.maximum.accumulate(np.abs(phases).sum(axis=0))
    beats = np.abs(np.array(list(product(*(range(-most, most + 1) for _, most in waves)))) @ phases)
    slow = np.maximum.accumulate(beats[beats[:, -1] > 1e-14 * fast[-1]], axis=1).min(axis=0, initial=np.inf)

    def reaching(radians: Array, phase: Array) -> Array:
        return np.exp(np.interp(np.log(radians), np.log(phase + 1e-300), np.log(_DISTANCES)))

    centres = reaching(_RADIANS, slow)
    counts = np.interp(2 * centres, _DISTANCES, fast) / _PANEL
    if not 4 * _RADIANS[-1] < slow[-1] < np.inf or (kept := counts <= _MOST_PANELS).sum() < 3:
        return None
    edges = reaching(_PANEL * np.arange(1, counts[kept][-1] + 2), fast)
    return np.insert(edges, 0, np.geomspace(min(edges[0], centres[0] / 50), edges[0], 8)[:-1]), centres[kept]


def tail(function: Curve, edges: Array, centres: Array) -> tuple[float, float]:
    """From the first edge on: the value, which is NaN if the wave does not die away, and its error."""
    sums = []
    for order in (12, 18):
        nodes, weights = np.polynomial.legendre.leggauss(order)
        halves = np.diff(edges)[:, None] / 2
        distances = edges[:-1, None] + halves * (1 + nodes)
        terms = function(distances.ravel()).reshape(distances.shape) * halves * weights
        sums.append(np.array([_cut_off(terms, distances, centre) for centre in centres]))
    sizes = np.abs(terms).sum(axis=1)
    eighth = len(sizes) // 8
    if not sizes[-eighth:].mean() <= 0.8 * sizes[eighth : 2 * eighth].mean():
        return np.nan, 0.0
    noise = 1e-12 * sizes.sum() + 4 * np.abs(sums[1] - sums[0]).max()
    changes = np.abs(np.diff(sums[1]))
    if (changes[-2:] < noise).all():
        return sums[1][-1], 3 * noise
    if len(changes) < 4 or not (changes[-3:] < 0.9 * changes[-4:-1]).all():
        return 0.0, np.inf
    value, error = _limit(sums[1])
    return value, 10 * (error + noise)


def _cut_off(terms: Array, distances: Array, centre: float) -> float:
    near = distances < 2 * centre
    return float(terms[near] @ Floats().apply("Phi", 8.5 * (1 - distances[near] / centre)))


def _limit(sequence: Array) -> tuple[float, float]:
    """From the even column of Wynn's table whose last three entries agree best."""
    before, column, candidates = np.zeros(len(sequence) + 1), sequence, []
    while len(column) >= 3:
        if np.isfinite(spread := np.ptp(column[-3:])):
            candidates.append((spread, column[-1]))
        for _ in range(2):
            before, column = column, before[1:-1] + 1 / np.diff(column)
    error, value = min(candidates, default=(np.inf, 0.0))
    return value, error
