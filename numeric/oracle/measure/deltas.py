"""Observations: a delta is solved for one site, or else taken as the limit of a narrow band."""

from dataclasses import dataclass

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import apply, multiply, rational_value, subtract
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.estimates import Estimate, Plan, estimate, heights, product, total
from numeric.oracle.measure.families import FAMILIES
from numeric.oracle.measure.nodes import Delta, Site, Sites, Symbols, Tie, replaced, symbols_of
from numeric.oracle.measure.polynomials import degree, root_of


def is_continuous(value: Expr, sites: Sites) -> bool:
    """Whether it varies continuously with some site."""
    return _varies(value, symbols_of(site for site in sites if not FAMILIES[site.family].discrete))


def _varies(expr: Expr, symbols: Symbols) -> bool:
    match expr:
        case _ if expr.free.isdisjoint(symbols):
            return False
        case Symbol():
            return True
        case t.Indicator() | t.Relation() | t.Apply("sign" | "floor" | "ceil"):
            return False
    return any(_varies(child, symbols) for child in children(expr))


def observation(value: Expr, at: Expr, sites: Sites) -> Expr:
    return Delta(value, at) if is_continuous(value, sites) else Tie(value, at)


def ancestors(sites: Sites, symbols: Symbols) -> Symbols:
    """With the symbols themselves."""
    for site in reversed(sites):
        if site.symbol in symbols:
            symbols |= site.parents
    return symbols


def solution(sites: Sites, factor: Delta | Tie) -> tuple[Site, Expr, Expr] | None:
    """A site that the observation fixes, its value, and the Jacobian."""
    value, at = factor.value, factor.at
    scale: Expr = ONE
    if isinstance(factor, Delta) and isinstance(value, t.Div) and value.shape.is_scalar:
        scale = apply("abs", value.denominator)
        value, at = subtract(value.numerator, multiply(at, value.denominator)), ZERO
    involved = (value.free | at.free) & symbols_of(sites)
    for site in reversed(sites):
        symbol = site.symbol
        if symbol not in involved or symbol in ancestors(sites, involved - {symbol}):
            continue
        if FAMILIES[site.family].discrete != isinstance(factor, Tie) or site.family == "length":
            continue
        if value == symbol and symbol not in at.free:
            return site, at, ONE
        gap = subtract(value, at)
        if gap.shape.is_scalar and symbol.shape.is_scalar and degree(gap, frozenset({symbol})) == 1:
            root, slope = root_of(gap, symbol)
            if isinstance(factor, Delta):
                return site, root, t.Div(scale, apply("abs", slope))
            if rational_value(slope):
                return site, root, ONE
    return None


def solved(sites: Sites, others: Expr, site: Site, value: Expr, jacobian: Expr) -> tuple[Sites, Expr]:
    """The integral of the other factors, with the site fixed."""
    kept, body = replaced(sites, multiply(site.density, jacobian, others), {site.symbol: value})
    return _parents_first(kept), body


def _parents_first(sites: Sites) -> Sites:
    ordered: list[Site] = []
    while pending := [site for site in sites if site not in ordered]:
        ordered.append(next(site for site in pending if site.parents.isdisjoint(symbols_of(pending))))
    return tuple(ordered)


def band(delta: Delta, half_width: Symbol) -> Expr:
    """The indicator that the value is within `half_width` of its mark."""
    lower, upper = subtract(delta.at, half_width), t.Add((delta.at, half_width))
    return t.Indicator(t.Logic("and", (t.Relation("<=", delta.value, upper), t.Relation(">", delta.value, lower))))


@dataclass(frozen=True)
class Band:
    """Richardson's extrapolation from two widths, with their difference for an error."""

    at: Expr
    half_width: Symbol
    inner: Plan

    @property
    def cost(self) -> float:
        return 2 * self.inner.cost

    def run(self, evaluator: Evaluator) -> Estimate:
        ar = evaluator.arithmetic
        place = np.abs(evaluator.floats(self.at))
        width = np.where(place > 0, place, 1) * (2.0 ** -min(ar.bits // 5, 40) if ar.rigorous else 2.0**-14)

        def mean(multiple: int) -> Estimate:
            half = ar.array(multiple * width)
            return product(ar, self.inner.run(evaluator.bind({self.half_width: half})), estimate(ar, 0.5 / half))

        def times(thirds: int, each: Estimate) -> Estimate:
            return product(ar, estimate(ar, ar.rational(thirds, 3)), each)

        narrow, wide = mean(1), mean(2)
        change = total(ar, [times(1, narrow), times(-1, wide)])
        found = total(ar, [narrow, change])
        size, (doubt, sure) = heights(ar, found)[0], heights(ar, change)
        # On an atom the two widths differ by a factor of 2, and there is no density.
        error = np.where(sure & (doubt > size - 5), np.inf, np.logaddexp(found.error, doubt + np.log(6)))
        return found._replace(error=np.where(np.isnan(error), -np.inf, error))
