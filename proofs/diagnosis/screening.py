"""Ruling out most candidate fixes at a few points, in floating point."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import multiply
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim, Hypotheses
from derive.tree.shapes import same_shape
from derive.tree.traversal import children, root_symbol
from numeric.oracle import Inconclusive, draw_point, evaluator_at
from numeric.oracle.arithmetic import Array
from numeric.oracle.floats import Floats
from proofs.diagnosis.sites import Site

SLOW = (t.Integral, t.Law, t.Optimum, t.Limit, t.Entropy, t.Divergence)
"""What takes an inexact method to evaluate."""
_TOLERANCE = 1e-5
"""Loose enough for a value that comes from an optimiser or a quadrature."""
_MOST_POINTS = 20
Line = tuple[Array, Array]
"""A gain and an offset."""


class Probe:
    """One point, with the value that the right side should have there."""

    def __init__(self, claim: Claim, target: Expr, floats: Floats, points: list[dict[Symbol, Array]]) -> None:
        self._here, *self._there = (evaluator_at(floats, point)[0] for point in points)
        self._change = np.subtract if claim.kind == "constant" else np.divide
        self.wanted = [self.value(part) for part in _parts(target)]
        self._tolerances = [_TOLERANCE * np.abs(value).max() + 1e-12 for value in self.wanted]
        self._has_lines = not self._there and _parts(target) == (target,)
        self._lines: dict[Site, Line | None] = {}

    @property
    def work(self) -> float:
        return self._here.log.work

    def value(self, expr: Expr) -> Array:
        """Or, up to a constant or a factor, how the value changes with the claim's variables."""
        value = self._here.value(expr)
        return self._change(self._there[0].value(expr), value) if self._there else value

    def agrees(self, whole: Expr) -> bool:
        triples = zip(_parts(whole), self.wanted, self._tolerances, strict=True)
        return all(np.abs(self.value(part) - wanted).max() <= tolerance for part, wanted, tolerance in triples)

    def may_agree(self, site: Site, new: Expr) -> bool:
        """Builds and evaluates no more of the formula than lies below the nearest site that has a line."""
        while site.above and not self.line(site):
            site, new = site.above, site.into(new)
        if not (line := self.line(site)):
            return True
        return bool(np.abs(line[0] * self.value(new) + line[1] - self.wanted[0]).max() <= self._tolerances[0])

    def line(self, site: Site) -> Line | None:
        """If each entry of the formula is a gain times the value at this site, plus an offset."""
        if site not in self._lines:
            self._lines[site] = None
            with suppress(Inconclusive):
                self._lines[site] = self._find_line(site) if self._has_lines else None
        return self._lines[site]

    def _find_line(self, site: Site) -> Line | None:
        if site.above is None:
            return np.ones(1), np.zeros(1)
        if not site.parent or not (outer := self.line(site.above)):
            return None
        gain, offset = outer
        others = list(children(site.parent))
        if site.expr in others:
            others.remove(site.expr)
        match site.parent:
            case t.Add():
                return gain, offset + gain * sum(map(self.value, others))
            case t.Neg():
                return -gain, offset
            case t.Div(above, below) if site.expr is above and above is not below:
                return gain / self.value(below), offset
            case t.Mul() if site.expr.shape.is_scalar or all(each.shape.is_scalar for each in others):
                return gain * self.value(multiply(*others)), offset
        return None


class Screen:
    """Whether a right side may match `target`, in the sense of the claim."""

    def __init__(self, claim: Claim, target: Expr, hypotheses: Hypotheses, floats: Floats) -> None:
        self._target = target
        self._found: list[Probe] = []
        self._source = map(partial(Probe, claim, target, floats), _points(claim, hypotheses))

    def probes(self, count: int) -> list[Probe]:
        """At points where the target has a value. There may be fewer."""
        if len(self._found) < count:
            missing = count - len(self._found)
            tried = islice(self._source, missing + 4)
            self._found += islice((each for each in tried if all(np.isfinite(v).all() for v in each.wanted)), missing)
        return self._found[:count]

    def passes(self, site: Site, new: Expr, points: int) -> bool:
        if new.misfit or not (same_shape(new, site.expr) and (first := self.probes(1))):
            return False
        try:
            if not first[0].may_agree(site, new):
                return False
            whole = site.put(new)
            parts, wanted = _parts(whole), _parts(self._target)
            fits = len(parts) == len(wanted) and all(map(same_shape, parts, wanted))
            return fits and first[0].agrees(whole) and all(each.agrees(whole) for each in self.probes(points)[1:])
        except Inconclusive:
            return False


def _parts(expr: Expr) -> tuple[Expr, ...]:
    return expr.parameters if isinstance(expr, t.Distribution) else expr.items if isinstance(expr, t.Group) else (expr,)


def _points(claim: Claim, hypotheses: Hypotheses) -> Iterator[list[dict[Symbol, Array]]]:
    """Each with a second one that differs in the claim's variables only, if it has any."""
    roots = [root for each in claim.variables if (root := root_symbol(each))]
    sizes = hypotheses.sizes
    for seed in range(0, 2 * _MOST_POINTS, 2):
        point = None
        if sizes and not seed:  # large, so that a factor n is not taken for a 2, and tall, so that XᵀX is regular
            with suppress(Inconclusive):
                point = draw_point(hypotheses, sizes={size.name: 7 - at % 3 for at, size in enumerate(sizes)})
        point = point or draw_point(hypotheses, seed=seed)
        if not roots:
            yield [point]
            continue
        other = draw_point(hypotheses, sizes={size.name: int(point[size]) for size in sizes}, seed=seed + 1)
        yield [point, point | {root: other[root] for root in roots}]
