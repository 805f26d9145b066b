"""Plans that integrate or sum over one scalar site, with another plan inside."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from derive.tree.build import multiply
from derive.tree.nodes import Expr
from numeric.oracle.arithmetic import Array
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.measure import oscillation, quadrature
from numeric.oracle.measure.estimates import Estimate, Plan, either, estimate, grouped, heights, joined, tolerance
from numeric.oracle.measure.families import FAMILIES
from numeric.oracle.measure.guards import Guards
from numeric.oracle.measure.integrands import Integrand
from numeric.oracle.measure.landmarks import pieces_of, polynomial_zeros
from numeric.oracle.measure.nodes import Site, Sites, Symbols, free_in
from numeric.oracle.measure.pieces import FARTHEST, FLOAT_REACH, Function, Pieces, halves
from numeric.oracle.measure.plans import narrowed
from numeric.oracle.measure.polynomials import is_bounded
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.survey import Survey

_SCAN = np.unique(np.concatenate([np.arange(4), np.rint(np.geomspace(5, 60_000, 24)), [1e6, 1e9, 1e15]]))
_ALL_TERMS = 80
"""A range up to this long is summed without looking where its mass lies."""
_MOST_TERMS = {True: 60_000, False: 2_000_000}
"""For a whole batch, by `Arithmetic.rigorous`."""


def _fingerprint(values: Array) -> Hashable:
    if values.dtype != object:
        return values.tobytes()
    return tuple((x.mid().man_exp(), x.rad().man_exp()) if x.is_finite() else str(x) for x in values.flat)


@dataclass(frozen=True)
class _Line(ABC):
    site: Site
    rest: Sites
    body: Expr
    sizes: Sizes
    inner: Plan
    """Of the site's density times the body, over the rest."""

    @cached_property
    def _free(self) -> Symbols:
        return free_in((self.site, *self.rest), self.body)

    @cached_property
    def _guards(self) -> Guards:
        return Guards(self.site, self.rest, self.body, self.sizes)

    @property
    def _limits(self) -> tuple[Expr, Expr]:
        return FAMILIES[self.site.family].limits(*self.site.parameters)

    def run(self, evaluator: Evaluator) -> Estimate:
        """An optimiser asks for the same integral again and again, so single ones are kept."""
        ar, memo = evaluator.arithmetic, evaluator.log.memo
        evaluator = narrowed(evaluator, self._free)
        if evaluator.batch > 1:
            return self._compute(evaluator)
        exact = frozenset((symbol, _fingerprint(evaluator.value(symbol))) for symbol in self._free)
        if (key := (self.site, self.rest, self.body, self.sizes, ar.bits, evaluator.log.functions, exact)) not in memo:
            memo[key] = self._compute(evaluator)
        return memo[key]

    @abstractmethod
    def _compute(self, evaluator: Evaluator) -> Estimate: ...

    def _range(self, evaluator: Evaluator) -> tuple[Array, Array, Array]:
        """The limits, and where the parameters are valid."""
        ar = evaluator.arithmetic
        valid = FAMILIES[self.site.family].valid(ar, *map(evaluator.value, self.site.parameters))
        lower, upper = (evaluator.spread(evaluator.value(limit)).ravel() for limit in self._limits)
        return lower, upper, evaluator.spread(valid).ravel()

    def _function(self, evaluator: Evaluator, plan: Plan | None = None) -> Function:
        def at(rows: Array, x: Array) -> Estimate:
            return (
                (plan or self.inner).run(evaluator.bind({self.site.symbol: x[:, None, None]}, rows=rows)).spread(len(x))
            )

        return at

    def _blank(self, evaluator: Evaluator) -> Estimate:
        ar = evaluator.arithmetic
        return estimate(ar, ar.full((evaluator.batch, *evaluator.dimensions(self.body)), 0.0))


@dataclass(frozen=True)
class Quadrature(_Line):
    @property
    def cost(self) -> float:
        return 300 * self.inner.cost

    def _ordered(self, evaluator: Evaluator) -> tuple[Array, Array, Array]:
        """The limits in order, and the sign of the integral: NaN where the parameters are not valid."""
        first, last, valid = self._range(evaluator)
        backwards, nothing = first > last, evaluator.arithmetic.zero
        lower, upper = (np.where(valid, np.where(backwards, *pair), nothing) for pair in ((last, first), (first, last)))
        return lower, upper, np.where(valid, 1.0 - 2 * backwards, np.nan)

    def _compute(self, evaluator: Evaluator) -> Estimate:
        evaluator.log.note("quadrature")
        ar, (lower, upper, signs) = evaluator.arithmetic, self._ordered(evaluator)
        pieces = pieces_of(evaluator, self._guards, self.site.symbol, lower, upper)
        found = self._integrate(evaluator, pieces) if len(pieces.rows) else self._blank(evaluator)
        if ar.rigorous:
            found = self._with_doubtful_limits(evaluator, found, lower, upper)
        if any(self._guards.degree(guard) > 2 for guard in self._guards.breaks) and self.site.family != "length":
            found = found._replace(error=np.logaddexp(found.error, self._out_of_reach(evaluator)))
        return found._replace(value=found.value * ar.array(signs)[:, None, None])

    def _out_of_reach(self, evaluator: Evaluator) -> Array:
        """The logarithm of the site's mass beyond the survey, where an unlocated branch may switch the body on."""
        ar, batch = evaluator.arithmetic, evaluator.batch
        u = np.tile([-1.0, 1.0], batch) * (FARTHEST if ar.rigorous else FLOAT_REACH)
        density = self._function(evaluator, Integrand((self.site.density,)))
        height = heights(ar, density(np.arange(batch).repeat(2), ar.apply("exp", ar.array(u))))[0] + u + 10
        return np.fmax(np.fmax(*np.where(height < np.inf, height, np.nan).reshape(batch, 2).T), -np.inf)

    def blow_ups(self, evaluator: Evaluator) -> set[float]:
        """For one scalar: the signs with which it diverges, among them NaN if that is unclear."""
        lower, upper, signs = self._ordered(evaluator)
        pieces = pieces_of(evaluator, self._guards, self.site.symbol, lower, upper)
        if self._guards.phases or not len(pieces.rows):
            return {np.nan}
        return {signs[0] * sign for sign in Survey(evaluator.arithmetic, self._function(evaluator), pieces).blow_ups()}

    @staticmethod
    def _with_doubtful_limits(evaluator: Evaluator, found: Estimate, lower: Array, upper: Array) -> Estimate:
        """The rule used their midpoints, which is harmless only if they are nearly exact."""
        ar = evaluator.arithmetic
        doubt = ar.radii(lower) + ar.radii(upper)
        if not doubt.any():
            return found
        width, size = ar.floats(ar.midpoints(upper) - ar.midpoints(lower)), heights(ar, found)[0]
        ends = np.abs(np.nan_to_num(np.stack([ar.floats(lower), ar.floats(upper)]), posinf=0, neginf=0)).max(axis=0)
        share = 1e3 * doubt / np.minimum(width, np.where(ends > 0, ends, 1))
        error = np.where(size == -np.inf, np.log(doubt) + 20, size + np.log(share))
        return found._replace(error=np.where(doubt > 0, np.fmax(found.error, error), found.error))

    def _integrate(self, evaluator: Evaluator, pieces: Pieces) -> Estimate:
        ar, batch, function = evaluator.arithmetic, evaluator.batch, self._function(evaluator)
        if not (self._guards.phases and self.body.shape.is_scalar and pieces.ray.any()) or self.inner.cost * batch > 32:
            return quadrature.integrate(ar, function, pieces, batch)
        found = quadrature.integrate(ar, function, pieces, batch, splits=0)
        defined = ~ar.undefined(found.value).ravel()
        settled = defined & (found.error < np.log(tolerance(Floats())) + ar.floats(found.log))
        if settled.all():
            return found
        bounded, rays = pieces.take(pieces.ray == 0), pieces.take((pieces.ray != 0) & ~settled[pieces.rows])
        parts, rows = [self._wave(evaluator, rays.take(np.array([i]))) for i in range(len(rays.rows))], [rays.rows]
        if len(bounded.rows):
            parts.append(quadrature.integrate(ar, function, bounded, batch))
            rows.append(np.arange(batch))
        again = grouped(ar, joined(parts), np.concatenate(rows), batch)
        # A wave that the survey saw fade is not divergent, however long it lasts.
        again = either(defined & ar.undefined(again.value).ravel(), found._replace(error=np.full(batch, np.inf)), again)
        # Samples of a wave that they do not resolve say nothing about their own error.
        resolved = defined & (found.error < np.log(1e-4) + ar.floats(found.log))
        return either(settled | (resolved & (again.error > found.error)), found, again)

    def _wave(self, evaluator: Evaluator, ray: Pieces) -> Estimate:
        ar, symbol = evaluator.arithmetic, self.site.symbol
        with Floats() as floats:
            quick, start = evaluator.detach(self._free, floats, ray.rows), float(ray.start[0])

            def phase(argument: Expr, distances: Array) -> Array:
                return quick.bind({symbol: (start + ray.ray * distances)[:, None, None]}).value(argument).ravel()

            def curve(distances: Array) -> Array:
                found = self._function(quick)(np.zeros(len(distances), dtype=int), start + ray.ray * distances)
                return found.value.ravel() * np.exp(found.log)

            waves = [(partial(phase, argument), most) for argument, most in self._guards.phases.items()]
            if (layout := oscillation.panels(waves)) is None:
                return estimate(ar, ar.full((1, 1, 1), 0.0), error=np.inf)
            value, error = oscillation.tail(curve, *layout)
        head = halves(ray, ar.array(start + ray.ray * layout[0][0])).take(np.array([0]))
        parts = [quadrature.integrate(ar, self._function(evaluator), head, evaluator.batch).take(ray.rows)]
        parts.append(estimate(ar, ar.full((1, 1, 1), value), error=np.log(error)))
        return grouped(ar, joined(parts), np.zeros(2, dtype=int), 1)


@dataclass(frozen=True)
class Summation(_Line):
    @property
    def cost(self) -> float:
        known = self.sizes.between(*self._limits)
        return (len(known) if known else 10 if is_bounded(*self._limits) else 70) * self.inner.cost

    def blow_ups(self, evaluator: Evaluator) -> set[float]:
        """For one scalar: the signs with which it diverges, among them NaN if that is unclear."""
        ar, (lower, upper, valid) = evaluator.arithmetic, self._range(evaluator)
        first, function = ar.floats(lower), self._function(evaluator)
        if not (valid[0] and upper[0] == np.inf and np.isnan(self._window(evaluator, first, np.array([np.inf]))[1][0])):
            return {np.nan}
        offsets = np.concatenate([np.arange(_ALL_TERMS), 10**6 + np.arange(24), 10**9 + np.arange(24)])
        signs = ar.sign(function(np.zeros(len(offsets), dtype=int), ar.array(first + offsets)).value).ravel()
        return {np.nan} if np.isnan(signs).any() else set(signs[_ALL_TERMS:]) - {0}

    def _compute(self, evaluator: Evaluator) -> Estimate:
        evaluator.log.note("summation")
        ar, (lower, upper, valid) = evaluator.arithmetic, self._range(evaluator)
        first = np.where(valid, np.rint(ar.floats(lower)), 0)
        counts, tails = np.where(valid, np.rint(ar.floats(upper)) - first + 1, 0), np.full(evaluator.batch, -np.inf)
        if (counts > _ALL_TERMS).any():
            counts, tails = self._window(evaluator, first, counts)
        order = np.argsort(counts)
        refused = order[np.cumsum(counts[order]) * self.inner.cost**0.5 > _MOST_TERMS[ar.rigorous]]
        counts[refused], tails[refused] = 0, np.inf
        lengths, found = counts.astype(int), self._blank(evaluator)
        if len(rows := np.arange(evaluator.batch).repeat(lengths)):
            x = first[rows] + np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
            found = grouped(ar, self._function(evaluator)(rows, ar.array(x)), rows, evaluator.batch)
        value = ar.only((valid & ~np.isnan(tails))[:, None, None], found.value)
        return Estimate(value, found.log, np.logaddexp(found.error, np.where(np.isnan(tails), -np.inf, tails)))

    def _window(self, evaluator: Evaluator, first: Array, counts: Array) -> tuple[Array, Array]:
        """How many terms matter, and the logarithm of a bound on the others: NaN if they grow."""
        ar, batch = evaluator.arithmetic, evaluator.batch
        marks = np.floor(ar.floats(polynomial_zeros(evaluator, self._guards, self.site.symbol))) - first[:, None]
        offsets = np.nan_to_num(np.concatenate([np.tile(_SCAN, (batch, 1)), marks - 1, marks, marks + 1], axis=1))
        offsets = np.sort(np.clip(offsets, 0, np.clip(counts - 1, 0, _SCAN[-1])[:, None]), axis=1)
        rows, x = np.arange(batch).repeat(offsets.shape[1]), ar.array((first[:, None] + offsets).ravel())
        reaches, floors = [], []
        for plan in (Integrand((self.site.density,)), self.inner):
            height, sure = (part.reshape(batch, -1) for part in heights(ar, self._function(evaluator, plan)(rows, x)))
            mass = np.where((height < np.inf) & (sure | (offsets < 100)), height + np.log1p(offsets), -np.inf)
            floors.append(mass.max(axis=1) + np.log(tolerance(ar)) - 10)
            reaches.append(np.where((mass >= floors[-1][:, None]) & (mass > -np.inf), offsets, 0).max(axis=1))
        reach = np.maximum(*reaches)
        place = np.where(offsets > reach[:, None] + 1, offsets, np.inf).argmin(axis=1)
        following, height = offsets[np.arange(batch), place], height[np.arange(batch), place]
        open_ended = following <= reach + 1
        growing = (
            open_ended
            & (counts == np.inf)
            & (reaches[0] < _SCAN[-1])
            & (mass[:, -1] >= floors[1] - np.log(tolerance(ar)))
        )
        # An integrand that was 0 wherever it was sampled may still be about 1 where the weights are slight.
        tails = np.where(floors[1] == -np.inf, floors[0], floors[1]) + 5
        tails = np.where(open_ended, np.where(growing, np.nan, -np.inf), np.where(height < np.inf, tails, np.inf))
        return np.where(growing, 0, np.where(open_ended, counts, following + 1)), tails


def line(
    site: Site, rest: Sites, body: Expr, sizes: Sizes, plan: Callable[[Sites, Expr], Plan]
) -> Quadrature | Summation:
    """With the site outermost."""
    inner = plan(rest, body if site.family == "length" else multiply(site.density, body))
    return (Summation if FAMILIES[site.family].discrete else Quadrature)(site, rest, body, sizes, inner)
