"""One variable at a time: a value at a point or a limit at an end, and the sign of the derivative from there on."""

from dataclasses import replace
from functools import cached_property

from derive.algebra import differentiate, expand, is_zero
from derive.rules.context import Context
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.structure import outside_binders
from derive.rules.inequalities.variables import compound_scalars, movable
from derive.rules.intervals import Bound, interval_of
from derive.rules.smoothness import is_smooth
from derive.rules.trees import MINUS_INFINITY, is_infinite
from derive.rules.weights import difference, negated, scaled
from derive.tree import nodes as t
from derive.tree.nodes import HALF, INFINITY, ONE, ZERO, Expr, Symbol
from derive.tree.traversal import substitute, walk

_MOST_VARIABLES = 3
_MOST_DERIVATIVES = 4
_LARGEST_LIMIT = 40
"""In nodes."""


def by_calculus(goal: Goal, prover: Prover) -> str | None:
    if goal.path.count(by_calculus) >= _MOST_DERIVATIVES:
        return None
    scalars = [x for x in movable(goal.expanded) if x.shape.is_scalar and not x.family]
    if parts := list(compound_scalars(goal.expanded)):  # among arrays, only a weight that mixes them is worth moving
        scalars = [x for x in scalars if by_calculus not in goal.path and any(x in part.free for part in parts)]
    for x in scalars[:_MOST_VARIABLES]:
        if reason := goal.ctx.attempt(_Curve(goal, x, prover).reason):
            return reason
    return None


class _Curve:
    """The gap as a function of x, on an interval that holds all the values that the facts allow."""

    def __init__(self, goal: Goal, x: Symbol, prover: Prover) -> None:
        self.goal, self.x, self.prover, self.gap = goal, x, prover, goal.expanded
        outer = goal.ctx.bind([x])
        self.ends: dict[int, Bound] = {}
        for bound in interval_of(x, goal.facts.conditions, outer.facts).bounds:
            held = self.ends.get(bound.side)
            if held is None or outer.facts.nonnegative(held.slack(bound.value)):
                self.ends[bound.side] = bound
        if len(self.ends) == 2:
            lower, upper = self.ends[1], self.ends[-1]
            outer = outer.given(lower.condition(upper.value, strict=upper.strict))
        self.outer = outer
        self.interior = outer.given(*(bound.condition(x, strict=True) for bound in self.ends.values()))

    @cached_property
    def slope(self) -> Expr:
        return expand(differentiate(self.gap, self.x), self.interior.facts)

    @cached_property
    def bend(self) -> Expr:
        return expand(differentiate(self.slope, self.x), self.interior.facts)

    def reason(self) -> str | None:
        if not is_smooth(self.gap, [self.x], self.interior.facts):
            return None
        return self._from_inside() or self._from_an_end()

    def _from_inside(self) -> str | None:
        x, facts = self.x, self.outer.facts
        for point in [
            ZERO,
            ONE,
            HALF,
            *(each for each in movable(self.gap) if each != x and each.shape.is_scalar and not each.family),
        ]:
            if not all(self._admits(point, side) for side in self.ends):
                continue
            value, slope = (expand(substitute(each, {x: point}), facts) for each in (self.gap, self.slope))
            if not (is_zero(slope, facts) and facts.nonnegative(value)):
                continue
            strict = self.goal.strict and not facts.positive(value)
            if strict and not self.goal.facts.nonzero(difference(x, point)):
                continue
            if self.prover.signed(self.bend, strict, self.interior):
                return "the gap is convex, and at a point where its derivative is 0 it is not below 0"
            sides = [(side, self.interior.given(Bound(point, side, True).condition(x))) for side in (1, -1)]
            if all(self.prover.signed(scaled(side, self.slope), strict, inside) for side, inside in sides):
                return "the gap falls to a point where it is not below 0, and rises from there"
        return None

    def _admits(self, point: Expr, side: int) -> bool:
        slack, facts = self.ends[side].slack(point), self.outer.facts
        return facts.positive(slack) or (bool(slack.free) and facts.nonnegative(slack) and self._is_smooth_at(side))

    def _from_an_end(self) -> str | None:
        """The shape is settled before the value at an end, since a limit is slow to find."""
        for side in sorted((1, -1), key=lambda each: each not in self.ends):
            if self._is_smooth_at(side) and not self._starts_well(side, strict=False):
                continue
            if self.prover.signed(scaled(side, self.slope), False, self.interior):
                inside = side not in self.ends or self.goal.facts.positive(self.ends[side].slack(self.x))
                rises = (
                    self.goal.strict and inside and self.prover.signed(scaled(side, self.slope), True, self.interior)
                )
                if self._starts_well(side, self.goal.strict and not rises):
                    return "the gap is not below 0 at one end, and its derivative carries it upwards from there"
        if self._has_no_dip() and all(self._starts_well(side, self.goal.strict) for side in (1, -1)):
            return "the gap is not below 0 at either end, and has no minimum between them"
        return None

    def _starts_well(self, side: int, strict: bool) -> bool:
        value = self._end_value(side)
        if value is None or is_infinite(value):
            return value == INFINITY
        return self.prover.signed(value, strict, self.outer)

    def _has_no_dip(self) -> bool:
        """Whether the derivative, but for a positive factor, only falls."""
        facts = self.interior.facts
        damped = [
            node
            for node in outside_binders(self.slope)
            if isinstance(node, t.Apply) and node.function in ("exp", "phi")
        ]
        for divisor in damped[:1]:
            if facts.nonpositive(expand(differentiate(expand(t.Div(self.slope, divisor), facts), self.x), facts)):
                return True
        return self.prover.signed(negated(self.bend), False, self.interior)

    def _has_length(self) -> bool:
        return len(self.ends) < 2 or self.outer.facts.positive(self.ends[1].slack(self.ends[-1].value))

    def _is_smooth_at(self, side: int) -> bool:
        if side not in self.ends:
            return False
        near = [self.ends[side]._replace(strict=False).condition(self.x)]
        near += [self.ends[-side].condition(self.x, strict=True)] if -side in self.ends and self._has_length() else []
        return is_smooth(self.gap, [self.x], self.outer.facts.given(*near))

    def _end_value(self, side: int) -> Expr | None:
        if self._is_smooth_at(side):
            return expand(substitute(self.gap, {self.x: self.ends[side].value}), self.outer.facts)
        if self.prover.is_spent or not self._has_length() or sum(1 for _ in walk(self.gap)) > _LARGEST_LIMIT:
            return None
        end = self.ends[side].value if side in self.ends else MINUS_INFINITY if side > 0 else INFINITY
        return _limit(self.gap, self.x, end, side, self.outer)


def _limit(expr: Expr, x: Symbol, end: Expr, side: int, ctx: Context) -> Expr | None:
    limit = t.Limit(expr, x, end, "both" if is_infinite(end) else "above" if side > 0 else "below")
    return ctx.attempt(lambda: replace(ctx, is_hurried=True).close(limit))
