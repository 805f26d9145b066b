"""Inverses and determinants through Woodbury's identity where it is cheaper, and through Cholesky factors."""

from collections.abc import Callable
from typing import NamedTuple

from numeric.codegen.stability.logspace import scaled
from numeric.codegen.terms.core import HALF, ZERO, Axis, Term, bind, call, delta, fresh_axis, rename, rewrite
from numeric.codegen.terms.matrices import (
    DEFINITE,
    as_outer,
    as_quadratic,
    definiteness,
    determinant,
    diagonal_part,
    energy,
    inverse,
    solution,
)
from numeric.codegen.terms.sums import opened, partition, renormalised, total

Extent = Callable[[Term], float]
"""How large a size is expected to be."""


class Update(NamedTuple):
    """diag(diagonal[a]) + left[a, c] precision⁻¹[c, e] right[a, e]ᵀ, whose inner size is the smaller one."""

    diagonal: Term
    left: Term
    precision: Term
    right: Term
    a: Axis
    c: Axis
    e: Axis
    definite: bool

    @property
    def capacitance(self) -> Term:
        """With e for its rows and c for its columns."""
        return self.precision + total([self.a], self.right * self.left / self.diagonal)


def _as_update(matrix: Term, a: Axis, b: Axis, extent: Extent, taken: tuple[Axis, ...]) -> Update | None:
    diagonal, rest = diagonal_part(matrix, a, b)
    outer = as_outer(rest, a, b) if diagonal.bounds.positive and rest.op != "add" else None
    if not outer or outer.inner[0].size != outer.inner[1].size or extent(outer.inner[0].size) >= extent(a.size):
        return None
    taken += (*matrix.axes, a, b)
    c = fresh_axis(outer.inner[0].size, taken)
    e = fresh_axis(c.size, (*taken, c))
    names = {outer.inner[0]: c, outer.inner[1]: e, b: a}
    left, core, right = (rename(part, names) for part in outer[:3])
    weights, off_diagonal = diagonal_part(core, c, e)
    if outer.is_symmetric(a, b) and definiteness(core, c, e) == DEFINITE:
        return Update(diagonal, left, inverse(core, c, e), right, a, c, e, True)
    if outer.is_symmetric(a, b) and off_diagonal == ZERO and weights.bounds.nonnegative:
        root = left * weights**HALF
        return Update(diagonal, root, delta(c, e), rename(root, {c: e}), a, c, e, True)
    return Update(diagonal, rename(total([c], left * core), {e: c}), delta(c, e), right, a, c, e, False)


def _low_rank_quadratic(term: Term, extent: Extent) -> Term:
    """As a sum of squares, with the residual explicit: Woodbury's difference would cancel."""
    form = as_quadratic(term)
    update = form and _as_update(form.matrix, form.a, form.b, extent, (*term.axes, *term.bound))
    if not form or not update or not update.definite:
        return renormalised(term)
    diagonal, left, precision, _, a, c, e, _ = update
    mean = solution(update.capacitance, c, e, total([a], left * form.vector / diagonal))
    residual = form.vector - total([c], left * mean)
    return total(form.outer, form.weight * (total([a], residual**2 / diagonal) + energy(precision, c, e, mean)))


def _pushed_through(term: Term, extent: Extent) -> Term:
    """(D + U C Vᵀ)⁻¹ U = D⁻¹ U (C⁻¹ + Vᵀ D⁻¹ U)⁻¹ C⁻¹, which has no difference in it."""
    for base, power in term.args[0].factors if term.op == "sum" else ():
        sides = (base.indices, base.indices[::-1]) if base.op == "inverse" and power == 1 else ()
        for a, b in (side for side in sides[: 1 + bool(base.data)] if side[1] in term.bound and side[0] != side[1]):
            matrix = rename(base.args[0], dict(zip(base.bound, (a, b), strict=True)))
            update = _as_update(matrix, a, b, extent, (*term.args[0].axes, *term.bound))
            applied, rest = partition(term.args[0] / base, b)
            if not update:
                continue
            diagonal, left, precision, _, _, c, e, definite = update
            for column in (*(axis for axis in applied.axes if axis.size == c.size), c):
                if rename(left, {a: b, c: column}) == applied:
                    middle = rename(inverse(update.capacitance, e, c, definite), {c: e, e: c})
                    bound = [axis for axis in term.bound if axis != b]
                    last = rename(precision, {c: column}) if column != c else rename(precision, {c: e})
                    return total([*bound, c, e], rest * left / diagonal * middle * last)
    return renormalised(term)


def _low_rank(term: Term, extent: Extent) -> Term:
    if term.op not in ("inverse", "logdet", "detsign"):
        return renormalised(term)
    (a, b), matrix = opened(term, ())
    update = _as_update(matrix, a, b, extent, term.axes)
    if not update:
        return term
    diagonal, left, precision, right, _, c, e, definite = update
    if term.op == "inverse":
        middle = rename(inverse(update.capacitance, e, c, definite), {c: e, e: c})
        result = delta(a, b) / diagonal - total([c, e], left / diagonal * middle * rename(right / diagonal, {a: b}))
        return rename(result, dict(zip((a, b), term.indices, strict=True)))
    mantissa, exponent = scaled(
        determinant(update.capacitance, e, c, definite) / determinant(precision, e, c, definite)
    )
    if term.op == "detsign":
        return call("sign", mantissa)
    return total([a], call("log", diagonal)) + exponent + call("log", call("abs", mantissa))


def cholesky(matrix: Term, a: Axis, b: Axis) -> Term:
    return bind("cholesky", (matrix,), (a, b), (a, b))


def inverse_factor(matrix: Term, a: Axis, b: Axis) -> Term:
    return bind("inverse_factor", (cholesky(matrix, a, b),), (a, b), (a, b))


def _by_cholesky(term: Term) -> Term:
    if term.op == "logdet" and term.data:
        (a, b), matrix = opened(term, ())
        return 2 * total([a], call("log", rename(cholesky(matrix, a, b), {b: a})))
    if form := as_quadratic(term):
        whitened = total([form.b], inverse_factor(form.matrix, form.a, form.b) * rename(form.vector, {form.a: form.b}))
        return total(form.outer, form.weight * call("hold", total([form.a], whitened**2)))
    return term


def factorised(term: Term, extent: Extent) -> Term:
    term = rewrite(term, lambda each: _low_rank_quadratic(each, extent))
    term = rewrite(term, lambda each: _pushed_through(each, extent))
    term = rewrite(term, lambda each: _low_rank(each, extent))
    return rewrite(term, _by_cholesky)
