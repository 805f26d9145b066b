"""Double-exponential quadrature over intervals, for a whole batch of integrals at once.

Each piece between two landmarks is mapped to the line by u, the logarithm of the distance from its ends. A scan over
all scales finds the peak of the integrand in u, and the trapezoid rule in t, where u = centre + width · sinh t, does
the rest. The error is the change on halving the step, which is about the square root of the true error.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.balls import Balls
from numeric.oracle.measure.estimates import (
    Estimate,
    grouped,
    heights,
    joined,
    largest,
    rescaled,
    tolerance,
)

Function = Callable[[Array, Array], Estimate]
"""Takes elements of the batch, and a point for each."""

_NEAR = (1, 2, 3, 4.5, 6.5, 9, 13, 18, 24, 32, 44, 60, 85, 130, 250, 690)
_FAR = (2000, 6000, 20000)
"""Distances in u that only balls can reach."""
_CENTRAL = 13
"""Up to here a value counts even if none of its digits is known. Beyond, that is taken for cancellation."""
_RESOLVED = 6
"""A peak is resolved when its neighbours' logarithms are this close."""
_MOST_ZOOMS, _FIRST_STEPS, _MOST_SPLIT_PIECES = 24, 64, 8


class Pieces(NamedTuple):
    """Intervals from `start` to `end`, or where `ray` is ±1 from `start` to ±∞."""

    rows: Array
    start: Array
    end: Array
    ray: Array

    def take(self, chosen: Array) -> "Pieces":
        return Pieces(*(part[chosen] for part in self))

    def points(self, ar: Arithmetic, u: Array) -> tuple[Array, Array, Array]:
        """For u of shape (pieces, n): the points, and their derivative in u as a factor and a logarithm."""
        ray, start, end = self.ray[:, None], self.start[:, None], self.end[:, None]
        upper_half = (ray == 0) & (u > 0)
        log = np.where(upper_half, -u, u)
        distance, factor = ar.apply("exp", log), ar.full((1, 1), 1.0)
        if (ray == 0).any():
            share = np.where(ray == 0, (end - start) / (grown := 1 + distance), factor)
            distance, factor = distance * share, np.where(ray == 0, share / grown, factor)
        anchor, distance = np.where(upper_half, end, start), np.where(upper_half | (ray < 0), -distance, distance)
        if not ar.rigorous:
            return np.where(np.abs(distance) > 2.0**-48 * np.abs(anchor), anchor + distance, np.nan), factor, log
        with Balls(2 * _FAR[-1]):  # an exact sum, so that the integrand can recover the distance from a singular end
            return anchor + ar.midpoints(distance), factor, log


def pieces_between(ar: Arithmetic, lower: Array, upper: Array, marks: Array) -> Pieces:
    """From limits of shape (batch,), lower first, and landmarks of shape (batch, n), of which some may be NaN."""
    open_below, open_above = lower == -np.inf, upper == np.inf
    usable = ar.finite(marks) & (marks > lower[:, None]) & (marks < upper[:, None])
    some = marks[np.arange(len(marks)), usable.argmax(axis=1)] if marks.size else lower
    filler = np.where(open_below, np.where(open_above, np.where(usable.any(axis=1), some, ar.array(0.0)), upper), lower)
    ends = [np.where(is_open, filler, limit)[:, None] for is_open, limit in ((open_below, lower), (open_above, upper))]
    edges = np.sort(ar.midpoints(np.concatenate([*ends, np.where(usable, marks, filler[:, None])], axis=1)), axis=1)
    start, end = edges[:, :-1], edges[:, 1:]
    rows, columns = np.nonzero(end - start > np.abs(start) * 2.0 ** max(12 - ar.bits, -900))
    parts = [Pieces(rows, start[rows, columns], end[rows, columns], np.zeros(len(rows)))]
    for is_open, edge, ray in ((open_below, edges[:, 0], -1), (open_above, edges[:, -1], 1)):
        rows = np.flatnonzero(is_open & (lower < upper))
        parts.append(Pieces(rows, edge[rows], edge[rows], np.full(len(rows), ray)))
    return Pieces(*map(np.concatenate, zip(*parts, strict=True)))


class _Survey:
    """Where the mass of each piece lies. Arrays have a row for each piece."""

    def __init__(self, ar: Arithmetic, function: Function, pieces: Pieces) -> None:
        self._ar, self._function, self._pieces = ar, function, pieces
        self.u = self.height = np.empty((len(pieces.rows), 0))
        self.trusted = np.empty(self.u.shape, dtype=bool)
        everyone = np.ones(len(self.u), dtype=bool)
        self._look(everyone, np.array([0.0, *_NEAR, *(-u for u in _NEAR)]))
        self._middle = self.height[:, 0]
        if ar.rigorous and (unfinished := (self._significant() & (np.abs(self.u) == _NEAR[-1])).any(axis=1)).any():
            self._look(unfinished, np.array([*_FAR, *(-u for u in _FAR)], dtype=float))
        self._zoom()

    def _look(self, chosen: Array, u: Array) -> None:
        u = np.broadcast_to(u, (chosen.sum(), u.shape[-1]))
        sample = _sample(self._ar, self._function, self._pieces.take(chosen), self._ar.array(u))
        self.shape = sample.value.shape[1:]
        height, sure = (part.reshape(u.shape) for part in heights(self._ar, sample))
        trusted = (height < np.inf) & (sure | (np.abs(u) <= _CENTRAL))
        for name, found, blank in (("u", u, np.nan), ("height", height, np.nan), ("trusted", trusted, False)):
            columns = np.full((len(chosen), u.shape[1]), blank)
            columns[chosen] = found
            setattr(self, name, np.concatenate([getattr(self, name), columns], axis=1))

    def _at(self, columns: Array) -> tuple[Array, Array, Array]:
        rows = np.arange(len(columns))
        return self.u[rows, columns], self.height[rows, columns], self.trusted[rows, columns]

    def _next(self, u: Array, side: int) -> tuple[Array, Array, Array]:
        """The nearest point on that side; NaN if there is none."""
        gaps = side * (self.u - u[:, None])
        found, height, trusted = self._at(np.where(gaps > 0, gaps, np.inf).argmin(axis=1))
        exists = side * (found - u) > 0
        return np.where(exists, found, np.nan), np.where(exists, height, np.nan), exists & trusted

    def _peak(self) -> tuple[Array, Array]:
        u, height, trusted = self._at(np.where(self.trusted, self.height, -np.inf).argmax(axis=1))
        return u, np.where(trusted, height, -np.inf)

    def _floor(self) -> Array:
        return self._peak()[1] + np.log(tolerance(self._ar)) - 10

    def _significant(self) -> Array:
        return self.trusted & (self.height >= self._floor()[:, None]) & (self.height > -np.inf)

    def _zoom(self) -> None:
        shares = np.array([0.25, 0.5, 0.75])
        for zooms in range(_MOST_ZOOMS + 1):
            self.centre, self.top = self._peak()
            (left, below, left_known), (right, above, right_known) = (self._next(self.centre, side) for side in (-1, 1))
            drops, gaps = self.top - np.stack([below, above]), np.stack([self.centre - left, right - self.centre])
            known = (left_known | (drops[0] > 0)) & (right_known | (drops[1] > 0))
            blurred = known & (drops.max(axis=0) > _RESOLVED) & (gaps.min(axis=0) > 1e-13 * np.abs(self.centre))
            if zooms == _MOST_ZOOMS or not blurred.any():
                break
            offsets = np.concatenate([-gaps[0, :, None] * shares, gaps[1, :, None] * shares], axis=1)
            self._look(blurred, (self.centre[:, None] + offsets)[blurred])
        widths = np.fmin(*(gaps / np.sqrt(np.clip(drops, 0.5, 4 * _RESOLVED))))
        self.width = np.where(np.isnan(widths), 1.0, 1.5 * widths)

    def end(self, side: int) -> tuple[Array, Array]:
        """How far the mass reaches, and the logarithm of what lies beyond: NaN if that diverges."""
        last, height, _ = self._at(np.where(self._significant(), side * self.u, -np.inf).argmax(axis=1))
        beyond, next_height, _ = self._next(last, side)
        within, previous_height, _ = self._next(last, -side)
        decay = (previous_height - height) / np.abs(last - within)
        undecayed = np.where(side * last > 3, np.nan, np.inf)
        tail = np.where(decay > 1e-9, height - np.log(np.minimum(decay, 1)) + np.log(10), undecayed)
        faded = next_height < self._floor()
        return np.where(faded, beyond, last), np.where(faded, -np.inf, tail)

    def emptiness(self) -> Array:
        """The logarithm of the error of a piece in which no mass was found: NaN if it is undefined."""
        return np.where(self._middle < np.inf, -np.inf, self._middle)


def _sample(ar: Arithmetic, function: Function, pieces: Pieces, u: Array, weights: Array | None = None) -> Estimate:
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


def integrate(ar: Arithmetic, function: Function, pieces: Pieces, batch: int, splits: int = 3) -> Estimate:
    """The sum over the pieces of each element, of which there must be at least one in all."""
    survey = _Survey(ar, function, pieces)
    (lower, below), (upper, above) = survey.end(-1), survey.end(1)
    mass, scales = survey.top + np.log(survey.width), np.full(batch, -np.inf)
    np.maximum.at(scales, pieces.rows, mass)
    scales = np.where(scales == -np.inf, 0.0, scales)[pieces.rows]
    slight = survey.top + np.log(upper - lower + 1) + 3
    error = np.where(survey.top == -np.inf, survey.emptiness(), np.logaddexp(below, above))
    hopeless = np.bincount(pieces.rows, ~(error < np.inf), batch)[pieces.rows] > 0
    live = ~hopeless & (slight > scales + np.log(tolerance(ar)) - 3)
    value = ar.only(~np.isnan(error)[:, None, None], ar.full((len(error), *survey.shape), 0.0)).copy()
    error = np.where(np.isnan(error), -np.inf, np.where(live | hopeless, error, np.logaddexp(error, slight)))
    parts, rows = [Estimate(value, ar.array(scales), error)], [pieces.rows]
    if live.any():
        rule = _Trapezoids(ar, function, pieces.take(live), survey.centre[live], survey.width[live], scales[live])
        rule.converge(lower[live], upper[live], np.exp(error - scales)[live])
        value[live], error[live] = rule.value, np.log(rule.error) + scales[live]
        rough = np.flatnonzero(live)[rule.rough]
        if splits and 0 < len(rough) <= _MOST_SPLIT_PIECES:
            value[rough], error[rough] = ar.array(0.0), -np.inf
            parts.append(integrate(ar, function, halves(pieces.take(rough), rule.roughest()), batch, splits - 1))
            rows.append(np.arange(batch))
    return grouped(ar, joined(parts), np.concatenate(rows), batch)


def halves(pieces: Pieces, cuts: Array) -> Pieces:
    downwards = pieces.ray < 0
    start, end = np.where(downwards, cuts, pieces.start), np.where(downwards, pieces.start, cuts)
    near = Pieces(pieces.rows, start, end, np.zeros(len(cuts)))
    return Pieces(*map(np.concatenate, zip(near, pieces._replace(start=cuts), strict=True)))


class _Trapezoids:
    """The trapezoid rule on each piece, with values in units of exp(scale)."""

    def __init__(
        self, ar: Arithmetic, function: Function, pieces: Pieces, centre: Array, width: Array, scales: Array
    ) -> None:
        self._ar, self._function, self._pieces = ar, function, pieces
        self._centre, self._width, self._scales = centre[:, None], width[:, None], scales

    def _nodes(self, chosen: Array, shares: Array) -> tuple[Array, Array]:
        """u at these shares of the range in t, and its derivative."""
        ar = self._ar
        length, width = ar.array(self._length[chosen]), ar.array(self._width[chosen] / 2)
        grown = ar.apply("exp", ar.array(self._first[chosen]) + length * ar.array(shares))
        shrunk = 1 / grown
        return ar.array(self._centre[chosen]) + width * (grown - shrunk), (width * length) * (grown + shrunk)

    def _terms(self, chosen: Array, shares: Array) -> tuple[Array, Array, Array]:
        """Of shape (pieces, nodes, rows, columns), with the sums of their sizes and of their errors."""
        ar, scales = self._ar, self._scales[chosen].repeat(len(shares))
        sample = _sample(ar, self._function, self._pieces.take(chosen), *self._nodes(chosen, shares))
        terms, shape = rescaled(ar, sample, scales), (len(chosen), len(shares))
        sizes, errors = largest(np.abs(ar.floats(terms))), np.exp(sample.error - scales)
        self._last = chosen, shares, ar.floats(terms).sum(axis=(1, 2)).reshape(shape)
        return terms.reshape(*shape, *terms.shape[1:]), sizes.reshape(shape).sum(1), errors.reshape(shape).sum(1)

    def converge(self, lower: Array, upper: Array, tails: Array) -> None:
        """Sets `value`, `error`, and `rough`: the pieces on which the rule has not settled."""
        ar, rows, steps, goal = self._ar, self._pieces.rows, _FIRST_STEPS, tolerance(self._ar)
        self._first = np.arcsinh((lower[:, None] - self._centre) / self._width)
        self._length = np.arcsinh((upper[:, None] - self._centre) / self._width) - self._first
        active = np.arange(len(rows))
        terms, size, noise = self._terms(active, np.arange(steps + 1) / steps)
        self.value, coarse = terms.sum(axis=1) / steps, terms[:, ::2].sum(axis=1) / (steps // 2)
        size, noise, change, earlier = size / steps, noise / steps, np.zeros(len(rows)), np.zeros(len(rows))
        most_steps = (1024 if len(rows) <= 64 else 256) * (2 if ar.bits > 128 else 1)
        while True:
            earlier[active], difference = change[active], self.value[active] - coarse
            change[active] = largest(np.abs(ar.floats(difference)))
            known = goal * np.bincount(rows, size)[rows] + tails + noise
            active = active[change[active] > known[active] + largest(ar.radii(difference))]
            if not len(active) or steps >= most_steps:
                break
            steps *= 2
            terms, new_size, new_noise = self._terms(active, np.arange(1, steps, 2) / steps)
            coarse = self.value[active]
            self.value[active] = coarse / 2 + terms.sum(axis=1) / steps
            size[active], noise[active] = size[active] / 2 + new_size / steps, noise[active] / 2 + new_noise / steps
        self.rough = active
        change[active] = 4 * np.maximum(change, earlier)[active]
        error = 4 * change + tails + noise + goal * size / 100
        self.error = np.where(np.isnan(error), np.inf, error)

    def roughest(self) -> Array:
        """The point of each rough piece at which the integrand is least smooth."""
        chosen, shares, terms = self._last
        bumps = np.abs(np.diff(terms[np.isin(chosen, self.rough)], 6, axis=1))
        u = self._nodes(self.rough, shares[bumps.argmax(axis=1) + 3, None])[0]
        return self._pieces.take(self.rough).points(self._ar, u)[0][:, 0]
