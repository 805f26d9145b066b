"""Double-exponential quadrature over intervals, for a whole batch of integrals at once.

A survey finds the peak of the integrand on each piece, and the trapezoid rule in t, where u = centre + width · sinh t,
does the rest. The error is the change on halving the step, which is about the square root of the true error.
"""

import numpy as np

from numeric.oracle.arithmetic import Arithmetic, Array, largest
from numeric.oracle.measure.estimates import Estimate, grouped, joined, rescaled, tolerance
from numeric.oracle.measure.pieces import Function, Pieces, halves, sampled
from numeric.oracle.measure.survey import Survey

_FIRST_STEPS, _MOST_SPLIT_PIECES = 64, 8


def integrate(ar: Arithmetic, function: Function, pieces: Pieces, batch: int, splits: int = 3) -> Estimate:
    """The sum over the pieces of each element, of which there must be at least one in all."""
    survey = Survey(ar, function, pieces)
    if splits and len(pieces.rows) <= 4 * _MOST_SPLIT_PIECES and (twin := ~np.isnan(valleys := survey.valleys())).any():
        cuts = pieces.take(twin).points(ar, ar.array(valleys[twin, None]))[0][:, 0]
        return integrate(ar, function, pieces.take(~twin).beside(halves(pieces.take(twin), cuts)), batch, splits - 1)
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
            value[rough], error[rough] = ar.zero, -np.inf
            parts.append(integrate(ar, function, halves(pieces.take(rough), rule.roughest()), batch, splits - 1))
            rows.append(np.arange(batch))
    return grouped(ar, joined(parts), np.concatenate(rows), batch)


class _Trapezoids:
    """The trapezoid rule on each piece, with values in units of exp(scale)."""

    def __init__(
        self, ar: Arithmetic, function: Function, pieces: Pieces, centre: Array, width: Array, scales: Array
    ) -> None:
        self._ar, self._function, self._pieces = ar, function, pieces
        self._centre, self._width, self._scales = centre[:, None], width[:, None], scales

    def _nodes(self, chosen: Array, shares: Array) -> tuple[Array, Array]:
        """u at these evenly spaced shares of the range in t, and its derivative."""
        ar = self._ar
        first, length, width = (ar.array(each[chosen]) for each in (self._first, self._length, self._width / 2))
        if ar.rigorous and shares.shape[-1] > 1:
            # A product takes a tenth of the time of an exponential, and balls keep count of its rounding.
            steps = ar.apply("exp", length * ar.array(shares[1] - shares[0])).repeat(len(shares), axis=1)
            steps[:, :1] = ar.apply("exp", first + length * ar.array(shares[0]))
            grown = np.multiply.accumulate(steps, axis=1)
        else:
            grown = ar.apply("exp", first + length * ar.array(shares))
        shrunk = ar.one / grown
        return ar.array(self._centre[chosen]) + width * (grown - shrunk), (width * length) * (grown + shrunk)

    def _terms(self, chosen: Array, shares: Array) -> tuple[Array, Array, Array]:
        """Of shape (pieces, nodes, rows, columns), with the sums of their sizes and of their errors."""
        ar, scales = self._ar, self._scales[chosen].repeat(len(shares))
        sample = sampled(ar, self._function, self._pieces.take(chosen), *self._nodes(chosen, shares))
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
        terms[:, [0, -1]] /= 2
        self.value, coarse = terms.sum(axis=1) / steps, terms[:, ::2].sum(axis=1) / (steps // 2)
        size, noise, earlier = size / steps, noise / steps, np.zeros(len(rows))
        change = largest(np.abs(ar.floats(coarse - terms[:, ::4].sum(axis=1) / (steps // 4))))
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
        # Short of the rapid convergence of a smooth integrand, one small change may be luck.
        smooth = change < 1e-3 * earlier + tails
        smooth[active] = False
        error = np.where(smooth, 4 * change, 16 * np.maximum(change, earlier)) + tails + noise + goal * size / 100
        unresolved = ~smooth & (np.maximum(change, earlier) > 1e-3 * size)
        self.error = np.where(np.isnan(error), np.inf, error + 2 * size * unresolved)

    def roughest(self) -> Array:
        """The point of each rough piece at which the integrand is least smooth."""
        chosen, shares, terms = self._last
        bumps = np.abs(np.diff(terms[np.isin(chosen, self.rough)], 6, axis=1))
        u = self._nodes(self.rough, shares[bumps.argmax(axis=1) + 3, None])[0]
        return self._pieces.take(self.rough).points(self._ar, u)[0][:, 0]
