"""The interval to which some conditions confine a scalar."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from derive.algebra import Facts, Stuck, expand, polynomial
from derive.rules.weights import difference, negated, quotient
from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.functions import sum_of_entries
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_indices, unnamed

_FLIPPED: dict[str, t.Comparison] = {">": "<", ">=": "<="}


class Bound(NamedTuple):
    value: Expr
    side: int
    """1 for a lower bound and −1 for an upper one, so that side × (x − value) is positive."""
    strict: bool

    def condition(self, x: Expr, strict: bool = False) -> Expr:
        ordered = (self.value, x) if self.side > 0 else (x, self.value)
        return t.Relation("<" if strict or self.strict else "<=", *ordered)

    def slack(self, x: Expr) -> Expr:
        return difference(x, self.value) if self.side > 0 else difference(self.value, x)


@dataclass(frozen=True)
class Interval:
    variable: Symbol
    bounds: tuple[Bound, ...]
    others: tuple[Expr, ...]
    """The conditions on the variable that are no bounds."""

    def ends(self, side: int) -> list[Bound]:
        return [bound for bound in self.bounds if bound.side == side]

    @property
    def conditions(self) -> list[Expr]:
        return [bound.condition(self.variable) for bound in self.bounds]

    @property
    def interior(self) -> list[Expr]:
        return [bound.condition(self.variable, strict=True) for bound in self.bounds]


def plain_conditions(conditions: Iterable[Expr]) -> Iterator[Expr]:
    """Without conjunctions, `>`, `≥` and the simplex."""
    for condition in conditions:
        match condition:
            case t.Logic("and", operands):
                yield from plain_conditions(operands)
            case t.Relation(">" | ">=" as operator, left, right):
                yield t.Relation(_FLIPPED[operator], right, left)
            case t.Belongs(value, "simplex"):
                yield from (t.Relation("<", ZERO, value), t.Relation("=", sum_of_entries(value), ONE))
            case t.ForAll(index, lower, upper, inner):
                yield from (t.ForAll(index, lower, upper, each) for each in plain_conditions([inner]))
            case _:
                yield condition


def interval_of(x: Symbol, conditions: Iterable[Expr], facts: Facts) -> Interval:
    """`facts` must say nothing of x."""
    strictness: dict[tuple[Expr, int], bool] = {}
    others = []
    for condition in plain_conditions(each for each in conditions if x in each.free):
        try:
            bounds = _bounds(condition, x, facts)
        except Stuck:
            bounds = []
        for value, side, strict in bounds:
            strictness[value, side] = strict or strictness.get((value, side), False)
        if not bounds and x in condition.free:
            others.append(condition)
    return Interval(x, tuple(Bound(*key, strict) for key, strict in strictness.items()), tuple(others))


def _bounds(condition: Expr, x: Symbol, facts: Facts) -> list[Bound]:
    """Together they say the same as the condition, or there are none."""
    match condition:
        case t.ForAll(index, lower, upper, inner) if x not in lower.free | upper.free and index != x:
            if not facts.holds(t.Relation("<=", lower, upper)):
                return []
            return [
                bound._replace(value=t.Reduce("max" if bound.side > 0 else "min", index, lower, upper, bound.value))
                if index in bound.value.free
                else bound
                for bound in _bounds(inner, x, facts.within(index, lower, upper))
            ]
        case t.Relation("<" | "<=" as operator, left, right):
            if left.shape.is_scalar and right.shape.is_scalar:
                return _scalar_bounds(unnamed(left), unnamed(right), operator == "<", x, facts)
            if (array := right if left.shape.is_scalar else left).shape.is_vector:
                (index,) = fresh_indices(1, condition)
                sides = (side if side.shape.is_scalar else t.Index(side, (index,)) for side in (left, right))
                return _bounds(t.ForAll(index, ONE, array.shape.rows, t.Relation(operator, *sides)), x, facts)
    return []


def _scalar_bounds(small: Expr, large: Expr, strict: bool, x: Symbol, facts: Facts) -> list[Bound]:
    for moving, fixed, side in ((large, small, 1), (small, large, -1)):
        if x in fixed.free:
            continue
        match moving:
            case t.Symbol():
                return [Bound(fixed, side, strict)]
            case t.Apply("sqrt", (inner,)) if inner == x and facts.nonnegative(fixed):
                return [Bound(expand(t.Power(fixed, TWO), facts), side, strict), Bound(ZERO, 1, False)]
            case t.Power(inner, t.TWO) if side < 0 and facts.nonnegative(fixed):
                return _scalar_bounds(apply("abs", inner), expand(apply("sqrt", fixed), facts), strict, x, facts)
            case t.Apply("abs", (inner,)) if side < 0:
                halves = [_scalar_bounds(each, fixed, strict, x, facts) for each in (inner, negated(inner))]
                return [*halves[0], *halves[1]] if all(halves) else []
    powers = polynomial(difference(large, small), x, facts)
    if powers is None or max(powers, default=0) != 1 or min(powers) < 0:
        return []
    side = facts.sign(powers[1])
    return [Bound(expand(quotient(negated(powers.get(0, ZERO)), powers[1]), facts), side, strict)] if side else []
