"""Inverses and determinants of terms, and what can be seen of a matrix's structure.

A matrix is a term together with the two axes that are its rows and columns.
"""

from itertools import combinations
from typing import NamedTuple

from numeric.codegen.terms.core import (
    ONE,
    ZERO,
    Axis,
    Term,
    add,
    bind,
    call,
    delta,
    fresh_axis,
    product,
    rename,
)
from numeric.codegen.terms.sums import connected, opened, partition, total

SEMIDEFINITE, DEFINITE = 1, 2


class Outer(NamedTuple):
    """The matrix Σ left[a, c] core[c, e] right[b, e], with c and e the `inner` axes."""

    left: Term
    core: Term
    right: Term
    inner: tuple[Axis, Axis]

    def is_symmetric(self, a: Axis, b: Axis) -> bool:
        return rename(self.left, {a: b, self.inner[0]: self.inner[1]}) == self.right


class Quadratic(NamedTuple):
    """Σ weight × vᵀ A⁻¹ v over the axes `outer`, with v = vector[a] and A = matrix[a, b] positive definite."""

    outer: tuple[Axis, ...]
    weight: Term
    vector: Term
    matrix: Term
    a: Axis
    b: Axis


def as_quadratic(term: Term) -> Quadratic | None:
    if term.op != "sum":
        return None
    (body,) = term.args
    for base, power in body.factors:
        if base.op != "inverse" or not base.data or power != 1 or len(set(base.indices) & set(term.bound)) != 2:
            continue
        a, b = base.indices
        others = [axis for axis in term.bound if axis not in (a, b)]
        for outer in (axes for number in range(len(others) + 1) for axes in combinations(others, number)):
            inner = [axis for axis in others if axis not in outer]
            groups = [product(group) for group in connected((body / base).factors, (a, b, *inner))]
            left, right = (next((group for group in groups if side in group.axes), ONE) for side in (a, b))
            weight = body / base / left / right
            vector, twin = (total([axis for axis in inner if axis in side.axes], side) for side in (left, right))
            if b not in left.axes and rename(vector, {a: b}) == twin and set(inner).isdisjoint(weight.axes + base.axes):
                return Quadratic(
                    outer, weight, vector, rename(base.args[0], dict(zip(base.bound, (a, b), strict=True))), a, b
                )
    return None


def solution(matrix: Term, a: Axis, b: Axis, vector: Term) -> Term:
    """(A⁻¹ v)[a] for a positive definite A, with v = vector[a]."""
    return total([b], inverse(matrix, a, b, definite=True) * rename(vector, {a: b}))


def energy(matrix: Term, a: Axis, b: Axis, vector: Term) -> Term:
    """vᵀ A v, with v = vector[a]."""
    diagonal, rest = diagonal_part(matrix, a, b)
    return total([a], diagonal * vector**2) + total([a, b], rest * vector * rename(vector, {a: b}))


def diagonal_part(matrix: Term, a: Axis, b: Axis) -> tuple[Term, Term]:
    """d[a] and the rest, in matrix = δ[a, b] d[a] + rest."""
    if a.size == ONE:
        return rename(matrix, {b: a}), ZERO
    diagonal = [addend for addend in _spread(matrix, a, b) if (delta(a, b), 1) in addend.factors]
    rest = [addend for addend in _spread(matrix, a, b) if addend not in diagonal]
    return rename(add(*diagonal), {b: a}), add(*rest)


def _spread(matrix: Term, a: Axis, b: Axis) -> list[Term]:
    core, scalar = partition(matrix, a, b)
    if core.op != "add":
        return [matrix]
    return [scalar * each for addend in core.args for each in _spread(addend, a, b)]


def as_outer(matrix: Term, a: Axis, b: Axis) -> Outer | None:
    """The matrix as a product of thinner ones, if it is written as one."""
    bound: tuple[Axis, ...] = ()
    sums = [base for base, power in matrix.factors if base.op == "sum" and power == 1 and {a, b} & set(base.axes)]
    if len(sums) == 1 and {a, b} <= set(sums[0].axes):
        bound, body = opened(sums[0], matrix.axes)
        matrix = matrix / sums[0] * body
    left, others = partition(matrix, a)
    right, core = partition(others, b)
    inner = [[axis for axis in bound if axis in side.axes] for side in (left, right)]
    if b in left.axes or len(inner[0]) != len(inner[1]) or len(inner[0]) > 1:
        return None
    c, e = (side[0] if side else fresh_axis(ONE, matrix.axes) for side in inner)
    core = total([axis for axis in bound if axis not in (c, e)], core)
    if c == e:
        e = fresh_axis(c.size, (*matrix.axes, a, b, c))
        right, core = rename(right, {c: e}), core * delta(c, e)
    return Outer(left, core, right, (c, e))


def definiteness(matrix: Term, a: Axis, b: Axis) -> int:
    """DEFINITE, SEMIDEFINITE, or 0 where neither can be seen. Either implies symmetry."""
    core, scalar = partition(matrix, a, b)
    if core.op == "add":
        levels = [definiteness(scalar * addend, a, b) for addend in core.args]
        return max(levels) if all(levels) else 0
    diagonal, rest = diagonal_part(matrix, a, b)
    if rest == ZERO:
        return _sign_level(diagonal)
    return min(_sign_level(scalar), _core_definiteness(core, a, b))


def _sign_level(scalar: Term) -> int:
    return DEFINITE if scalar.bounds.positive else SEMIDEFINITE if scalar.bounds.nonnegative else 0


def _core_definiteness(core: Term, a: Axis, b: Axis) -> int:
    if core.op == "input" and set(core.indices[-2:]) == {a, b}:
        return int(core.data.definiteness)
    if core.op == "inverse" and set(core.indices) == {a, b}:
        return DEFINITE if core.data else 0
    if core.op == "gather":
        return definiteness(core.args[0], a, b)
    if (outer := as_outer(core, a, b)) and outer.is_symmetric(a, b):
        return min(SEMIDEFINITE, definiteness(outer.core, *outer.inner))
    if core.op == "sum" and not any(axis.size == a.size for axis in core.bound):
        return definiteness(core.args[0], a, b)
    return 0


def inverse(matrix: Term, a: Axis, b: Axis, definite: bool = False) -> Term:
    """Entry [a, b] of the inverse. `definite` vouches for the matrix."""
    diagonal, rest = diagonal_part(matrix, a, b)
    if rest == ZERO:
        return delta(a, b) / diagonal
    core, scalar = _without_scale(matrix, a, b)
    if core.op == "inverse" and set(core.indices) == {a, b}:
        return rename(core.args[0], dict(zip(core.bound, core.indices, strict=True))) / scalar
    # A semidefinite matrix that has an inverse is definite.
    definite = definite or bool(definiteness(core, a, b))
    return bind("inverse", (core,), (a, b), (a, b), definite) / scalar


def determinant(matrix: Term, a: Axis, b: Axis, definite: bool = False) -> Term:
    diagonal, rest = diagonal_part(matrix, a, b)
    if rest == ZERO:
        return product_over(a, diagonal)
    core, scalar = _without_scale(matrix, a, b)
    scaling = call("exp", a.size * call("log", scalar))
    if core.op == "inverse" and set(core.indices) == {a, b}:
        return scaling / determinant(rename(core.args[0], dict(zip(core.bound, (a, b), strict=True))), a, b, core.data)
    definite = definite or definiteness(core, a, b) == DEFINITE
    sign = ONE if definite or definiteness(core, a, b) else bind("detsign", (core,), (a, b))
    return scaling * sign * call("exp", bind("logdet", (core,), (a, b), data=definite))


def _without_scale(matrix: Term, a: Axis, b: Axis) -> tuple[Term, Term]:
    """So that Σ and λΣ share one factorisation."""
    core, scalar = partition(matrix, a, b)
    return (core, scalar) if scalar.bounds.positive else (matrix, ONE)


def product_over(axis: Axis, body: Term) -> Term:
    """In log space where the sign is known, since a long product leaves the range of floats."""
    if body.bounds.nonnegative:
        return call("exp", total([axis], call("log", body)))
    return bind("product", (body,), (axis,))


def spectral_power(matrix: Term, a: Axis, b: Axis, exponent: Term) -> Term:
    """Any real power of a symmetric matrix."""
    c = fresh_axis(a.size, (*matrix.axes, a, b))
    left, right = (bind("eigenvectors", (matrix,), (a, b), (side, c)) for side in (a, b))
    return total([c], left * right * call("power", bind("eigenvalues", (matrix,), (a, b), (c,)), exponent))
