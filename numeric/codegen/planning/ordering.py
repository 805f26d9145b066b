"""The order of operations: sums of products as pairwise contractions, and smaller arrays combined first."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import prod

from numeric.codegen.planning.factorisations import Extent, cholesky, inverse_factor
from numeric.codegen.planning.sharing import SharedProducts, power_groups
from numeric.codegen.terms.core import (
    Axis,
    Term,
    add,
    bind,
    call,
    fresh_axis,
    hold,
    multiply,
    number,
    rebuild,
    rename,
    walk,
)
from numeric.codegen.terms.sums import opened

_MOST_OPERANDS = 9
"""Every order is weighed up to here; beyond, neighbours are multiplied first."""
_COST_OF_STORING = 4
_COST_OF_FACTORISING = 4
"""Against a matrix product of the same size, which runs far nearer the processor's peak."""


class Ordering:
    def __init__(self, terms: Sequence[Term], extent: Extent) -> None:
        self._extent = extent
        self._done: dict[Term, Term] = {}
        self._shared = SharedProducts(terms)

    def ordered(self, term: Term) -> Term:
        if term not in self._done:
            self._done[term] = self._ordered(term)
        return self._done[term]

    def _ordered(self, term: Term) -> Term:
        if term.is_constant:
            return term
        if term.op == "sum":
            return self._contraction(term)
        if term.op == "mul":
            return self._product(term)
        if term.op == "opaque":
            return hold(self.ordered(term.args[0]))
        term = rebuild(term, map(self.ordered, term.args))
        if term.op == "add":
            return _smaller_first(term.args, add)
        return _definite_inverse(term) if term.op == "inverse" and term.data else term

    def _product(self, term: Term) -> Term:
        parts = []
        while found := self._shared.inside(term):
            shared, times = found
            parts.append(_raised(hold(self.ordered(shared)), times))
            term /= shared**times
        for power, base in power_groups(term).items():
            parts.append(_raised(hold(self.ordered(base)), power))
        for base, power in term.factors:
            if abs(power) == 1 or base.is_constant:
                ordered = self.ordered(base)
                parts.append((hold(ordered) if ordered.op == "mul" else ordered) ** power)
        return _smaller_first([number(term.coefficient), *parts], multiply)

    def _contraction(self, term: Term) -> Term:
        (body,), bound = term.args, term.bound
        operands = _operands(body)
        if len(operands) == 1:
            (base, power), *others = body.factors
            if power == 2 and not others:
                return bind("contract", (self.ordered(base),) * 2, bound)
            return bind("sum", (hold(self.ordered(body)),), bound)
        while len(operands) > _MOST_OPERANDS:
            operands[:2] = [operands[0] * operands[1]]

        def axes_of(members: frozenset[int]) -> set[Axis]:
            return {axis for member in members for axis in operands[member].axes}

        def kept(members: frozenset[int]) -> set[Axis]:
            return axes_of(members) - (set(bound) - axes_of(everything - members))

        def volume(axes: set[Axis]) -> float:
            return prod(self._extent(axis.size) for axis in axes)

        @cache
        def best(members: frozenset[int]) -> tuple[float, tuple[frozenset[int], ...]]:
            first, *others = sorted(members)
            options = []
            for chosen in (each for size in range(len(others)) for each in combinations(others, size)):
                left = frozenset((first, *chosen))
                work = volume(kept(left) | kept(members - left)) + _COST_OF_STORING * volume(kept(members))
                options.append((best(left)[0] + best(members - left)[0] + work, (left, members - left)))
            return min(options, key=lambda option: option[0], default=(0.0, ()))

        def build(members: frozenset[int]) -> tuple[Term, Term]:
            """The result, and for a lone operand that operand as it was."""
            sides = [build(side) for side in best(members)[1]]
            if not sides:
                raw = operands[min(members)]
                if private := tuple(axis for axis in raw.axes if axis not in kept(members)):
                    return (bind("sum", (hold(self.ordered(raw)),), private),) * 2
                return self.ordered(raw), raw
            (left, raw_left), (right, raw_right) = sides
            summed = tuple(axis for axis in left.axes if axis not in kept(members))
            if not summed:
                return (hold(left) * hold(right),) * 2
            solved = self._solved(raw_left, right, summed) or self._solved(raw_right, left, summed)
            return (
                solved or bind("contract", tuple(sorted((left, right), key=lambda each: each.skeleton)), summed),
            ) * 2

        everything = frozenset(range(len(operands)))
        return build(everything)[0]

    def _solved(self, inverse: Term, vector: Term, summed: tuple[Axis, ...]) -> Term | None:
        """An inverse times one vector as a solve. For many vectors the product with the inverse is the faster."""
        if inverse.op not in ("inverse", "inverse_factor") or len(inverse.axes) != 2 or vector.axes != summed:
            return None
        if len(summed) != 1 or set(inverse.indices) != set(inverse.axes):
            return None
        (b,), (a,) = summed, set(inverse.indices) - set(summed)
        matrix = rename(self.ordered(inverse.args[0]), dict(zip(inverse.bound, inverse.indices, strict=True)))
        if inverse.op == "inverse_factor":
            return bind("forward", (matrix, vector), (a, b), (a,))
        if not inverse.data:
            return bind("solve", (matrix, vector), (a, b), (a,))
        return bind("cholesky_solve", (cholesky(matrix, a, b), vector), (a, b), (a,))


def _operands(body: Term) -> list[Term]:
    """The factors to contract. Those with the same axes are one, and a divisor joins the array that it normalises."""
    groups: dict[frozenset[Axis], Term] = {}
    for base, power in sorted(body.factors, key=lambda factor: factor[1] < 0):
        hosts = [axes for axes, group in groups.items() if axes > set(base.axes) and group.op != "input"]
        axes = min(hosts, key=len) if power < 0 and hosts else frozenset(base.axes)
        groups[axes] = groups[axes] * base**power if axes in groups else base**power
    plain = [base for base, power in body.factors if power == 1 and base.op == "input"]
    if len(groups) == 1 and plain and body.op == "mul":
        return [plain[0], body / plain[0]]
    return list(groups.values())


def _definite_inverse(term: Term) -> Term:
    (a, b), matrix = opened(term, ())
    c = fresh_axis(a.size, (*term.axes, a, b))
    factor = inverse_factor(matrix, a, b)
    return bind("contract", tuple(rename(factor, {a: c, b: index}) for index in term.indices), (c,))


def _raised(base: Term, power: Fraction) -> Term:
    """By square roots and squares, which are many times faster than a general power."""
    if power < 0:
        return 1 / hold(_raised(base, -power))
    if power.denominator == 2:
        return _raised(call("sqrt", base), 2 * power)
    if power.denominator > 1 or power <= 2:
        return base**power
    return hold(_raised(hold(base**2), Fraction(power // 2))) * base ** (power % 2)


def _smaller_first(parts: Sequence[Term], combine: Callable[..., Term]) -> Term:
    """Operands over the same axes are combined before they are broadcast to more."""
    if any(part.op == "hold" and "shift" in part.ops for part in parts) and combine is add:
        return add(*parts)
    groups: dict[frozenset[Axis] | None, list[Term]] = {}
    for part in parts:
        groups.setdefault(None if part.is_constant else frozenset(part.axes), []).append(part)
    result, *later = sorted(groups, key=lambda axes: -1 if axes is None else len(axes))
    combined, axes = combine(*groups[result]), result
    for key in later:
        grows = axes is None or not frozenset(key or ()) <= axes
        combined = combine(hold(combined) if grows else combined, *groups[key])
        axes = frozenset(combined.axes)
    return combined


def work(terms: Sequence[Term]) -> Counter[tuple[Term, ...]]:
    """How many operations the terms take, as a polynomial in the sizes."""
    counts = Counter[tuple[Term, ...]]()
    for each in walk(*terms):
        sizes = [axis.size for axis in (*(x for x in each.axes if x not in each.indices), *each.bound)]
        factorises = each.op in ("cholesky", "inverse", "inverse_factor", "solve", "logdet")
        sizes += [each.bound[0].size] if factorises else []
        if each.args and sizes and each.op not in ("hold", "gather"):
            counts[tuple(sorted(sizes, key=repr))] += _COST_OF_FACTORISING if factorises else 1
    return counts
