"""A scan over all scales, which finds where the mass of an integrand lies and how its tails fall."""

import numpy as np

from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.measure.estimates import heights, tolerance
from numeric.oracle.measure.pieces import FARTHEST, FLOAT_REACH, Function, Pieces, sampled

_NEAR = (1, 2, 3, 4.5, 6.5, 9, 13, 18, 24, 32, 44, 60, 85, 130, 250, FLOAT_REACH)
_FAR = (2000, 6000, FARTHEST)
"""Distances in u that only balls can reach."""
_CENTRAL = 13
"""Up to here a value counts even if none of its digits is known. Beyond, that is taken for cancellation."""
_RESOLVED = 6
"""A peak is resolved when its neighbours' logarithms are this close."""
_MOST_ZOOMS = 24


class Survey:
    """Where the mass of each piece lies. Arrays have a row for each piece."""

    def __init__(self, ar: Arithmetic, function: Function, pieces: Pieces) -> None:
        self._ar, self._function, self._pieces = ar, function, pieces
        self.u = self.height = np.empty((len(pieces.rows), 0))
        self.sure = np.empty(self.u.shape, dtype=bool)
        self.trusted: Array = self.sure
        everyone = np.ones(len(self.u), dtype=bool)
        grid = np.array([0.0, *_NEAR, *(-u for u in _NEAR)])
        self._look(everyone, grid if ar.rigorous else np.clip(grid, *(limit[:, None] for limit in pieces.reach())))
        self._middle = self.height[:, 0]
        # Mass may lie beyond a tail that has not faded, behind a branch, or at the end of a vast piece.
        lingering = (self._significant() | (self.height == -np.inf)) & (np.abs(self.u) == FLOAT_REACH)
        if ar.rigorous and (unfinished := lingering.any(axis=1) | (pieces.end - pieces.start > 1e100)).any():
            self._look(unfinished, np.array([*_FAR, *(-u for u in _FAR)], dtype=float))
        self._zoom()

    def _look(self, chosen: Array, u: Array) -> None:
        u = np.broadcast_to(u, (chosen.sum(), u.shape[-1]))
        sample = sampled(self._ar, self._function, self._pieces.take(chosen), self._ar.array(u))
        self.shape = sample.value.shape[1:]
        height, sure = (part.reshape(u.shape) for part in heights(self._ar, sample))

        def extended(known: Array, found: Array, blank: float) -> Array:
            columns = np.full((len(chosen), u.shape[1]), blank, dtype=known.dtype)
            columns[chosen] = found
            return np.concatenate([known, columns], axis=1)

        self.u, self.height = extended(self.u, u, np.nan), extended(self.height, height, np.nan)
        self.sure = extended(self.sure, sure, False)
        self.trusted = (self.height < np.inf) & (self.sure | (np.abs(self.u) <= _CENTRAL))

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
        # A broad peak near a singular end is smoother than the middle of its piece.
        broad = (self.width > 3) & (self._pieces.ray == 0) & (self._middle > self._floor())
        self.centre, self.width = np.where(broad, 0.0, self.centre), np.where(broad, 3.0, self.width)

    def _last(self, side: int) -> Array:
        return np.where(self._significant(), side * self.u, -np.inf).argmax(axis=1)

    def end(self, side: int) -> tuple[Array, Array]:
        """How far the mass reaches, and the logarithm of what lies beyond: NaN if that diverges, ∞ if unknown."""
        last, height, _ = self._at(columns := self._last(side))
        beyond, next_height, _ = self._next(last, side)
        within, previous_height, _ = self._next(last, -side)
        fall, blur = previous_height - height, 1e-14 * np.abs(height)
        decay = (fall - blur) / np.abs(last - within)
        faded = next_height < self._floor()
        # Heading away from an end, a value without a known digit is no obstacle: it borders a jump.
        inwards = (side * last < 0) & (next_height < np.inf)
        # Rounding may put the last point before a finite end on the wrong side of a jump, or leave noise around 0.
        stray = (previous_height == -np.inf) & (side * last >= 18) & ((self._pieces.ray == 0) | (side < 0))
        noise = ~self.sure[np.arange(len(columns)), columns] | ((blur > 1e-9) & (np.abs(fall) <= blur))
        # A tail that has hardly begun to fall may yet change its mind.
        extrapolated = height - np.log(np.minimum(decay, 1) / 10) + 2 * np.maximum(0, 5 - decay * np.abs(last))
        # So may one that rises gently up to where precision runs out.
        settled = np.isnan(beyond) | (np.abs(fall) < 1e-6) | (decay < -0.2)
        cases = (
            (faded, -np.inf),
            (inwards, next_height + 3),
            (decay > 1e-9, extrapolated),
            (stray, height + 3),
            (noise, height + blur + 10),
            (settled & (side * last >= 24), np.nan),
        )
        tail = np.select([holds for holds, _ in cases], [tail for _, tail in cases], np.inf)
        return np.where(faded | inwards, beyond, last), tail

    def blow_ups(self) -> set[float]:
        """The signs of a scalar integrand far out on the ends at which it diverges; NaN if anything is unclear."""
        signs = {np.nan} if ((self.top == -np.inf) & (self.emptiness() != -np.inf)).any() else set()
        for side in (-1, 1):
            tails, last = self.end(side)[1], self._at(self._last(side))[0]
            if (chosen := (self.top > -np.inf) & ~(tails < np.inf)).any():
                u = self._ar.array(last[chosen, None] * np.linspace(0.5, 1, 24))
                found = self._ar.sign(sampled(self._ar, self._function, self._pieces.take(chosen), u).value)
                signs |= set(found.flat) if np.isnan(tails[chosen]).all() else {np.nan}
        return signs

    def valleys(self) -> Array:
        """For each piece, the u between two separate peaks, of which the lower one may matter; NaN if it has one."""
        order = np.argsort(self.u, axis=1)
        u, height = (np.take_along_axis(each, order, axis=1) for each in (self.u, self.height))
        trusted = np.take_along_axis(self.trusted, order, axis=1)
        known = np.where(trusted & (np.abs(u) < 44), height, -np.inf)
        rims = np.minimum(np.maximum.accumulate(known, axis=1), np.maximum.accumulate(known[:, ::-1], axis=1)[:, ::-1])
        depths = np.nan_to_num(np.where(trusted, rims - height, 0.0))
        deepest = np.arange(len(u)), depths.argmax(axis=1)
        matters = (depths[deepest] > 3 * _RESOLVED) & (rims[deepest] + depths[deepest] > self._floor())
        return np.where(matters, u[deepest], np.nan)

    def emptiness(self) -> Array:
        """The logarithm of the error of a piece in which no mass was found: NaN if it is undefined."""
        return np.where(self._middle < np.inf, -np.inf, self._middle)
