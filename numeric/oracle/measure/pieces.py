"""Intervals between landmarks, each mapped to the line by u, the logarithm of the distance from its ends."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.balls import Balls
from numeric.oracle.measure.estimates import Estimate

Function = Callable[[Array, Array], Estimate]
"""Takes elements of the batch, and a point for each."""

FLOAT_REACH, FARTHEST = 690, 20_000
"""How far u goes in floats, and in balls."""
_RESOLUTION = 2.0**-48
"""Of floats, with a margin for the error of a landmark."""


class Pieces(NamedTuple):
    """Intervals from `start` to `end`, or where `ray` is ±1 from `start` to ±∞."""

    rows: Array
    start: Array
    end: Array
    ray: Array

    def take(self, chosen: Array) -> "Pieces":
        return Pieces(*(part[chosen] for part in self))

    def beside(self, others: "Pieces") -> "Pieces":
        return Pieces(*map(np.concatenate, zip(self, others, strict=True)))

    def reach(self) -> tuple[Array, Array]:
        """The range of u in which floats can tell a point from the ends."""
        length = np.where(self.ray == 0, self.end - self.start, 1.0)
        lowest, highest = (np.log(4 * _RESOLUTION * np.abs(end) / length) for end in (self.start, self.end))
        return np.minimum(lowest, np.where(self.ray == 0, -1, np.inf)), np.where(
            self.ray == 0, np.maximum(-highest, 1), np.inf
        )

    def points(self, ar: Arithmetic, u: Array) -> tuple[Array, Array, Array]:
        """For u of shape (pieces, n): the points, and their derivative in u as a factor and a logarithm."""
        ray, start, end = self.ray[:, None], self.start[:, None], self.end[:, None]
        upper_half = (ray == 0) & (u > ar.zero)
        log = np.where(upper_half, -u, u)
        distance, factor = ar.apply("exp", log), ar.full((1, 1), 1.0)
        if (ray == 0).any():
            share = np.where(ray == 0, (end - start) / (grown := ar.one + distance), factor)
            distance, factor = distance * share, np.where(ray == 0, share / grown, factor)
        anchor, distance = np.where(upper_half, end, start), np.where(upper_half | (ray < 0), -distance, distance)
        if not ar.rigorous:
            return np.where(np.abs(distance) > _RESOLUTION * np.abs(anchor), anchor + distance, np.nan), factor, log
        with Balls(2 * FARTHEST):  # an exact sum, so that the integrand can recover the distance from a singular end
            return anchor + ar.midpoints(distance), factor, log


def pieces_between(ar: Arithmetic, lower: Array, upper: Array, marks: Array) -> Pieces:
    """From limits of shape (batch,), lower first, and landmarks of shape (batch, n), of which some may be NaN."""
    open_below, open_above = lower == -np.inf, upper == np.inf
    usable = ar.finite(marks) & (marks > lower[:, None]) & (marks < upper[:, None])
    some = marks[np.arange(len(marks)), usable.argmax(axis=1)] if marks.size else lower
    filler = np.where(open_below, np.where(open_above, np.where(usable.any(axis=1), some, ar.zero), upper), lower)
    ends = [np.where(is_open, filler, limit)[:, None] for is_open, limit in ((open_below, lower), (open_above, upper))]
    edges = np.sort(ar.midpoints(np.concatenate([*ends, np.where(usable, marks, filler[:, None])], axis=1)), axis=1)
    start, end = edges[:, :-1], edges[:, 1:]
    rows, columns = np.nonzero(end - start > np.abs(start) * 2.0 ** max(12 - ar.bits, -900))
    parts = [Pieces(rows, start[rows, columns], end[rows, columns], np.zeros(len(rows)))]
    for is_open, edge, ray in ((open_below, edges[:, 0], -1), (open_above, edges[:, -1], 1)):
        rows = np.flatnonzero(is_open & (lower < upper))
        parts.append(Pieces(rows, edge[rows], edge[rows], np.full(len(rows), ray)))
    return reduce(Pieces.beside, parts)


def halves(pieces: Pieces, cuts: Array) -> Pieces:
    downwards = pieces.ray < 0
    start, end = np.where(downwards, cuts, pieces.start), np.where(downwards, pieces.start, cuts)
    near = Pieces(pieces.rows, start, end, np.zeros(len(cuts)))
    return near.beside(pieces._replace(start=cuts))


def sampled(ar: Arithmetic, function: Function, pieces: Pieces, u: Array, weights: Array | None = None) -> Estimate:
    """The integrand with respect to u, times the weights, piece by piece."""
    x, factor, log = pieces.points(ar, u)
    found = function(pieces.rows.repeat(u.shape[1]), x.ravel()).spread(x.size)
    factor, log = np.broadcast_to(factor if weights is None else factor * weights, x.shape).ravel(), log.ravel()
    error = found.error
    if not (exact := error == -np.inf).all():
        error = np.where(exact, error, error + ar.floats(log) + np.log(ar.floats(factor)))
    value = found.value * factor[:, None, None]
    if not ar.rigorous and (lost := np.isnan(x).ravel()).any():
        value, error = np.where(lost[:, None, None], 0.0, value), np.where(lost, np.inf, error)
    return Estimate(value, found.log + log, error)
