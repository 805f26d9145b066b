"""Sums over axes in one normal form, and the other operations that bind an axis."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import combinations

from numeric.codegen.terms.core import (
    ZERO,
    Axis,
    Factors,
    Term,
    add,
    bind,
    fresh_axis,
    multiply,
    number,
    product,
    rename,
)


def total(axes: Sequence[Axis], body: Term) -> Term:
    """Σ body: nested sums merged, δ eliminated, invariant factors outside, independent sums apart."""
    bound = [axis for axis in axes if axis in body.axes]
    repeats = [axis.size for axis in axes if axis not in body.axes]
    if repeats or not bound:
        return multiply(*repeats, total(bound, body)) if repeats else body
    if body.op == "add":
        apart = [addend for addend in body.args if _is_contraction(addend, body)]
        together = add(*(addend for addend in body.args if addend not in apart))
        if not apart:
            return _sum(bound, body)
        return add(*(total(bound, each) for each in (*apart, together)))
    for base, exponent in body.factors:
        if exponent != 1 or set(base.axes).isdisjoint(bound):
            continue
        if base.op == "delta":
            gone, kept = base.indices if base.indices[0] in bound else reversed(base.indices)
            return total([axis for axis in bound if axis != gone], rename(body, {gone: kept}))
        if base.op == "sum":
            inner, inner_body = opened(base, (*body.axes, *bound))
            return total((*bound, *inner), body / base * inner_body)
        if base.op == "add" and any(_has_structure(addend) for addend in base.args):
            return add(*(total(bound, body / base * addend) for addend in base.args))
    parts = [number(body.coefficient)]
    for group in connected(body.factors, bound):
        part = product(group)
        own = [axis for axis in bound if axis in part.axes]
        parts.append((total(own, part) if part.op == "add" else _sum(own, part)) if own else part)
    return multiply(*parts)


def _sum(bound: Sequence[Axis], body: Term) -> Term:
    return bind("sum", (body,), tuple(axis for axis in body.axes if axis in bound))


def _is_contraction(addend: Term, whole: Term) -> bool:
    """Summed on its own, it never needs an array as large as `whole`."""
    spread = len(whole.axes) > 2 and all(len(base.axes) < len(whole.axes) for base, _ in addend.factors)
    return spread or _has_structure(addend)


def _has_structure(addend: Term) -> bool:
    """A square array that is diagonal or a product of thinner ones."""
    for a, b in combinations(addend.axes, 2):
        both = [(base.op, power) for base, power in addend.factors if a in base.axes and b in base.axes]
        if a.size == b.size and (not both or ("delta", 1) in both or both == [("sum", 1)]):
            return True
    return False


def opened(term: Term, taken: Iterable[Axis]) -> tuple[tuple[Axis, ...], Term]:
    """The bound axes and the first argument of a term, renamed clear of `taken`."""
    used, names = [*taken, *term.axes], {}
    for axis in term.bound:
        names[axis] = fresh_axis(axis.size, used)
        used.append(names[axis])
    return tuple(names.values()), rename(term.args[0], names)


def connected(factors: Factors, links: Iterable[Axis]) -> list[Factors]:
    """The factors, grouped so that no axis of `links` occurs in two groups."""
    groups: list[tuple[set[Axis], Factors]] = []
    for factor in factors:
        axes, members = set(links) & set(factor[0].axes), [factor]
        for group in [group for group in groups if group[0] & axes]:
            groups.remove(group)
            axes, members = axes | group[0], [*group[1], *members]
        groups.append((axes, tuple(members)))
    return [members for _, members in groups]


def partition(term: Term, *axes: Axis) -> tuple[Term, Term]:
    """The factors of a term that depend on any of `axes`, and the rest."""
    dependent = [(base, power) for base, power in term.factors if not set(axes).isdisjoint(base.axes)]
    others = [factor for factor in term.factors if factor not in dependent]
    return product(dependent), product([(number(term.coefficient), Fraction(1)), *others])


def gather(axis: Axis, body: Term, place: Term) -> Term:
    """`body` where the position on `axis` is `place`."""
    if axis not in body.axes or body == ZERO:
        return body
    if place.op == "position" and place.indices[0].size == axis.size:
        return rename(body, {axis: place.indices[0]})
    return bind("gather", (body, place), (axis,))


def renormalised(term: Term) -> Term:
    """A sum whose body has been rewritten, in normal form again."""
    return total(term.bound, term.args[0]) if term.op == "sum" else term
