"""Σ f x − Σ g x as Σ (f − g) x, so that f and g can cancel in algebra, term by term. It saves a product too."""

from collections.abc import Iterator
from typing import NamedTuple

from numeric.codegen.terms.core import ZERO, Axis, Term, add, bind, fresh_axis, hold, product, rename, rewrite, walk
from numeric.codegen.terms.operations import ELEMENTWISE
from numeric.codegen.terms.sums import opened, partition, total

_ARITHMETIC = frozenset(("add", "mul", "number", "hold"))


class _Summand(NamedTuple):
    axis: Axis
    body: Term


def with_sums_merged(term: Term) -> Term:
    return rewrite(term, _merged)


def _scalar_parts(term: Term) -> list[Term]:
    return walk(term, into=lambda each: each.op in ELEMENTWISE)


def _calls(term: Term, axis: Axis) -> Iterator[Term]:
    return (x for x in _scalar_parts(term) if x.op in ELEMENTWISE and x.op not in _ARITHMETIC and axis in x.axes)


def _summand(addend: Term, taken: tuple[Axis, ...], arguments: set[Term]) -> _Summand | None:
    """The addend as one sum, inside which any further sum is one of `arguments`, held whole."""
    sums = [base for base, power in addend.factors if base.op == "sum" and power == 1]
    if len(sums) != 1 or "shift" in addend.ops:
        return None
    (bound, body), outside = opened(sums[0], taken), addend / sums[0]
    for axis in bound:
        inner = [other for other in bound if other != axis]
        first, nested = fresh_axis(axis.size, taken), body
        for other in inner:
            summed, nested = partition(nested, other)
            nested *= hold(total([other], summed))
        known = (rename(base.args[0], {axis: first}) in arguments for base, _ in nested.factors if base.op == "hold")
        # A factor that is itself a sum over these rows would have to wait for a pass of its own.
        waits = any(each.size == axis.size for part in walk(outside) for each in part.bound)
        if (not inner or all(known)) and not waits:
            return _Summand(first, rename(nested, {axis: first}) * outside)
    return None


def _merged(term: Term) -> Term:
    if term.op != "add":
        return term
    arguments = set()
    for each in (base for addend in term.args for base, _ in addend.factors if base.op == "sum"):
        bound, body = opened(each, term.axes)
        for axis in bound:
            parts = (part for call in _calls(body, axis) for part in _scalar_parts(call) if part.op == "sum")
            arguments |= {rename(part, {axis: fresh_axis(axis.size, term.axes)}) for part in parts}
    summands = {addend: found for addend in term.args if (found := _summand(addend, term.axes, arguments))}
    shared = {axis for each in summands.values() for call in _calls(each.body, each.axis) for axis in call.axes}
    groups: dict[tuple[Axis, Term], dict[Term, Term]] = {}
    for addend, (axis, body) in summands.items():
        pattern = product((base, power) for base, power in body.factors if not shared.issuperset(base.axes))
        groups.setdefault((axis, pattern), {})[addend] = body / pattern
    for (axis, pattern), weights in groups.items():
        weight = add(*weights.values())
        if len(weights) > 1 and axis in shared and any(_calls(weight, axis)):
            merged = ZERO if weight == ZERO else bind("sum", (weight * pattern,), (axis,))
            term = term - add(*weights) + merged
    return term
