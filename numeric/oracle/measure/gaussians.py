"""Exact changes of variables for normal sites: whitening, completing the square, and rotating."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import add, multiply, number, subtract
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children, rewrite
from numeric.oracle.arithmetic import ROUNDING, Arithmetic, Array, largest
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.estimates import Estimate, Plan, either, estimate, log_expm1, product
from numeric.oracle.measure.families import LINE, log_det
from numeric.oracle.measure.nodes import (
    LogDensity,
    Root,
    Site,
    Sites,
    Stack,
    Symbols,
    free_in,
    offspring,
    replaced,
    standard_normal,
    symbols_of,
    with_forms,
)
from numeric.oracle.measure.plans import Fallback
from numeric.oracle.measure.polynomials import degree, is_arithmetic
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.structure import log_part


def is_standard(site: Site) -> bool:
    return site == standard_normal(site.symbol)


def is_whole_line(site: Site) -> bool:
    return site.family == "length" and site.parameters == LINE and site.symbol.shape.is_scalar


def whitened(sites: Sites, body: Expr, site: Site, sizes: Sizes) -> tuple[Sites, Expr]:
    """With a normal site written as its mean plus a root of its covariance times standard ones."""
    mean, covariance = site.parameters
    noise = [offspring(site.symbol, i) for i in range(sizes.count(site.symbol))]
    if site.symbol.shape.is_scalar:
        spread = multiply(Root(covariance), noise[0])
    else:
        spread = multiply(Root(covariance), Stack(tuple(noise), site.symbol.shape.rows))
    rest, body = replaced(sites, body, {site.symbol: add(mean, spread)})
    return (*map(standard_normal, noise), *rest), body


@dataclass(frozen=True)
class _Affine:
    """Old variables as shift + matrix · new ones, where the two arrays are the values of private symbols."""

    old: tuple[Symbol, ...]
    label: str

    @property
    def new(self) -> tuple[Symbol, ...]:
        return tuple(offspring(symbol, self.label) for symbol in self.old)

    def _row(self, row: int) -> tuple[Symbol, Symbol]:
        symbol = self.new[row]
        return offspring(symbol, "shift"), offspring(symbol, "row", (ONE, number(len(self.old))))

    def applied(self, sites: Sites, body: Expr) -> tuple[Sites, Expr]:
        vector, rows = Stack(self.new, number(len(self.new))), map(self._row, range(len(self.old)))
        values = {old: add(shift, multiply(row, vector)) for old, (shift, row) in zip(self.old, rows, strict=True)}
        rest, body = replaced(sites, body, values)
        return (*map(standard_normal, self.new), *rest), body

    def values(self, shift: Array, matrix: Array) -> dict[Symbol, Array]:
        rows = enumerate(map(self._row, range(len(self.old))))
        return {
            name: part[:, i : i + 1] for i, names in rows for name, part in zip(names, (shift, matrix), strict=True)
        }


def probe(evaluator: Evaluator, symbols: tuple[Symbol, ...], points: Array, *exprs: Expr) -> Array:
    """The entries of `exprs` at points of shape (points, symbols), as (batch, points, entries)."""
    evaluator = evaluator.detach(t.Group(exprs).free - set(symbols), evaluator.arithmetic)
    columns = evaluator.arithmetic.array(np.tile(points, (evaluator.batch, 1)).T[:, :, None, None])
    child = evaluator.bind(dict(zip(symbols, columns, strict=True)), repeat=len(points))
    entries = [child.spread(child.value(each)).reshape(evaluator.batch, len(points), -1) for each in exprs]
    return np.concatenate(entries, axis=2)


def quadric(evaluator: Evaluator, symbols: tuple[Symbol, ...], quadratic: Expr) -> tuple[Array, Array, Array]:
    """Its value, gradient and Hessian at 0, from values alone."""
    size = len(symbols)
    (i, j), units = np.triu_indices(size, 1), np.eye(size)
    points = np.concatenate([np.zeros((1, size)), units, -units, units[i] + units[j]])
    centre, above, below, corners = np.split(
        probe(evaluator, symbols, points, quadratic), np.cumsum([1, size, size]), 1
    )
    hessian = (above + below - 2 * centre) * evaluator.arithmetic.identity(size)
    hessian[:, i, j] = hessian[:, j, i] = (corners + centre - above[:, i] - above[:, j])[:, :, 0]
    return centre, (above - below) / 2, hessian


def quadratic_factors(sites: Sites, parts: tuple[Expr, ...]) -> dict[Expr, Expr]:
    """The factors that are exponentials of quadratics in standard normal or unweighted sites, with their logarithms."""
    symbols = symbols_of(sites)
    gaussian = symbols_of(site for site in sites if is_standard(site) or is_whole_line(site))
    logs = {part: log for part in parts if part.free & symbols <= gaussian and (log := log_part(part)) is not None}
    return {part: log for part, log in logs.items() if 0 < degree(log, gaussian) <= 2}


def completed_square(
    sites: Sites, parts: tuple[Expr, ...], plan: Callable[[Sites, Expr], Plan], otherwise: Fallback | None
) -> "Square":
    logs = quadratic_factors(sites, parts)
    block = [site for site in sites if any(site.symbol in log.free for log in logs.values())]
    change = _Affine(tuple(site.symbol for site in block), "square")
    log = add(
        *(logs[part] for part in parts if part in logs),
        *(LogDensity(site.density) for site in block if is_standard(site)),
    )
    inner = plan(*change.applied(sites, multiply(*(part for part in parts if part not in logs))))
    return Square(change, log, inner, otherwise)


@dataclass(frozen=True)
class Square:
    """A quadratic exponent is read off its values, and integrated exactly."""

    change: _Affine
    log: Expr
    inner: Plan
    otherwise: Fallback | None
    """For a quadratic that is not negative definite, if other factors might make up for that."""

    @property
    def cost(self) -> float:
        return (len(self.change.old) + 1) * (len(self.change.old) + 2) / 2 + self.inner.cost

    def run(self, evaluator: Evaluator) -> Estimate:
        evaluator.log.note("exact Gaussian integration")
        ar, size = evaluator.arithmetic, len(self.change.old)
        centre, slope, hessian = quadric(evaluator, self.change.old, self.log)
        covariance = ar.inverse(-hessian)
        mode, determinant = covariance @ slope, log_det(ar, -hessian)
        log = (
            centre
            + ((mode * slope).sum(axis=1, keepdims=True) - determinant + size * ar.apply("log", 2 * ar.constant("pi")))
            / 2
        )
        proper, error = ar.finite(log).ravel(), np.full(len(log), -np.inf)
        if not ar.rigorous:
            leverage = (1 + np.abs(mode).sum(axis=(1, 2))) ** 2 + np.abs(covariance).sum(axis=(1, 2))
            error = np.where(
                proper,
                log.ravel()
                + log_expm1(8 * ROUNDING * sum(largest(np.abs(each)) for each in (centre, slope, hessian)) * leverage),
                error,
            )
        value = np.where(proper[:, None, None], ar.one, log if ar.rigorous else np.nan)
        mass = estimate(ar, value, np.where(proper, log.ravel(), ar.zero), error)
        found = product(ar, mass, self.inner.run(evaluator.bind(self.change.values(mode, ar.cholesky(covariance)))))
        if proper.all() or self.otherwise is None:
            return found
        return either(proper, found, self.otherwise.run(evaluator))


def projections(sites: Sites, body: Expr) -> tuple[list[Expr], Sites, Expr]:
    """The affine forms of the standard normal sites, apart from which the integrand is a polynomial in them.

    They come with the integral, in which a comparison of two such forms has become one.
    """
    symbols = symbols_of(filter(is_standard, sites))
    known = free_in(sites, body) | symbols

    def one_sided(expr: Expr) -> Expr:
        if isinstance(expr, t.Relation) and all(
            degree(side, symbols) == 1 and side.shape.is_scalar for side in children(expr)
        ):
            return t.Relation(expr.operator, subtract(expr.left, expr.right), ZERO)
        return expr

    def search(expr: Expr, inside: bool) -> Iterator[Expr]:
        order = degree(expr, symbols)
        if order == 1 and inside and expr.free <= known:
            yield core(expr, symbols)
        elif order and (inside or order == float("inf")):
            for child in children(expr):
                yield from search(child, inside or not is_arithmetic(expr, symbols))

    body = rewrite(body, one_sided)
    found = [*search(body, False), *(each for site in sites for part in site.parameters for each in search(part, True))]
    return list(dict.fromkeys(found)), sites, body


def core(affine: Expr, symbols: Symbols) -> Expr:
    """Without constant terms and scalar factors."""
    operands = list(children(affine))
    moving = [each for each in operands if not each.free.isdisjoint(symbols)]
    scaled = isinstance(affine, t.Mul | t.Div) and all(each.shape.is_scalar for each in operands if each not in moving)
    if len(moving) == 1 and (scaled or isinstance(affine, t.Add | t.Neg | t.Transpose)):
        return core(moving[0], symbols)
    return affine


@dataclass(frozen=True)
class Rotation:
    """Turns standard normal sites so that the j-th of some affine forms depends on the first j of them alone."""

    change: _Affine
    forms: tuple[Expr, ...]
    count: int
    """Of their entries."""

    @classmethod
    def of(cls, sites: Sites, forms: list[Expr], sizes: Sizes) -> "Rotation":
        old = tuple(site.symbol for site in sites if any(site.symbol in form.free for form in forms))
        return cls(_Affine(old, "turned"), tuple(forms), sum(map(sizes.count, forms)))

    def _coefficient(self, entry: int, column: int) -> Symbol:
        return offspring(self.change.new[0], f"{entry},{column}")

    def entry(self, entry: int) -> Expr:
        terms = (multiply(self._coefficient(entry, i + 1), new) for i, new in enumerate(self.change.new[: entry + 1]))
        return add(self._coefficient(entry, 0), *terms)

    def applied(self, sites: Sites, body: Expr, sizes: Sizes) -> tuple[Sites, Expr]:
        entries = map(self.entry, range(self.count))
        turned = {
            form: next(entries)
            if form.shape.is_scalar
            else Stack(tuple(next(entries) for _ in range(sizes.count(form))), *form.shape)
            for form in self.forms
        }
        swap = partial(with_forms, forms=turned, symbols=self.change.old)
        return self.change.applied(tuple(site.changed(swap) for site in sites), swap(body))

    def values(self, evaluator: Evaluator) -> dict[Symbol, Array]:
        ar, size = evaluator.arithmetic, len(self.change.old)
        found = probe(evaluator, self.change.old, np.eye(size + 1, size, -1), *self.forms)
        rows, turn = _triangular(ar, (found[:, 1:] - found[:, :1]).swapaxes(1, 2))
        # What rounding leaves above the diagonal is dropped, so it counts as an error of the rest.
        dropped = np.abs(rows * np.triu(np.ones(rows.shape[1:]), 1)).sum(axis=2, keepdims=True)
        table = ar.widen(np.concatenate([found[:, :1].swapaxes(1, 2), rows], axis=2), 8 * dropped)[:, :, :, None, None]
        values = {self._coefficient(i, j): table[:, i, j] for i in range(self.count) for j in range(i + 2)}
        return values | self.change.values(ar.full((1, size, 1), 0.0), turn)


def _triangular(ar: Arithmetic, rows: Array) -> tuple[Array, Array]:
    """A lower triangular rows · Q, and the orthogonal Q, by Householder's reflections."""
    turn, zero = ar.identity(rows.shape[2]), ar.zero
    for j in range(min(rows.shape[1], rows.shape[2] - 1)):
        mirror = np.where(np.arange(rows.shape[2]) < j, zero, ar.midpoints(rows[:, j : j + 1]))
        length = ar.midpoints(ar.apply("sqrt", (mirror * mirror).sum(axis=2)))
        mirror[:, :, j] += np.where(mirror[:, :, j] < 0, -length, length)
        square = (mirror * mirror).sum(axis=2, keepdims=True)
        scaled = 2 * mirror / np.where(square == 0, ar.one, square)
        rows, turn = (each - (each @ mirror.swapaxes(1, 2)) * scaled for each in (rows, turn))
    return rows, turn


@dataclass(frozen=True)
class Rotated:
    rotation: Rotation
    inner: Plan

    @property
    def cost(self) -> float:
        return len(self.rotation.change.old) + self.inner.cost

    def run(self, evaluator: Evaluator) -> Estimate:
        return self.inner.run(evaluator.bind(self.rotation.values(evaluator)))
