"""A maximisation, its solution, and the side conditions on which that rests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from derive.algebra import is_zero
from derive.rules.context import Context
from derive.rules.inequalities.structure import evident
from derive.rules.intervals import plain_conditions
from derive.rules.weights import difference, split_number
from derive.tree import nodes as t
from derive.tree.build import multiply
from derive.tree.nodes import ZERO, Expr, Symbol
from derive.tree.traversal import contains, substitute, walk


@dataclass(frozen=True)
class Task:
    """Find where `objective` is largest, among the values of `variables` that satisfy `conditions`."""

    objective: Expr
    variables: tuple[Symbol, ...]
    conditions: tuple[Expr, ...]
    """As `plain_conditions` leaves them."""
    ctx: Context
    """Knows nothing of the variables."""
    exact: bool = False
    """For a bound that must hold on degenerate data too: nothing may be assumed."""

    @cached_property
    def inside(self) -> Context:
        return self.ctx.given(*self.conditions)

    @property
    def variable(self) -> Symbol:
        (variable,) = self.variables
        return variable

    def moves(self, expr: Expr) -> bool:
        return not expr.free.isdisjoint(self.variables)

    def subject_to(self, conditions: Iterable[Expr]) -> Task:
        return replace(self, conditions=tuple(dict.fromkeys(plain_conditions(conditions))))

    def fresh(self, name: str, like: Expr, *avoiding: Expr) -> Symbol:
        return self.ctx.fresh(name, like=like, avoiding=(self.objective, *self.variables, *self.conditions, *avoiding))

    def node(self, argument: bool = True) -> Expr:
        if not isinstance(self.objective, t.Neg):
            return t.Optimum("max", argument, self.variables, self.objective, self.conditions)
        least = t.Optimum("min", argument, self.variables, self.objective.operand, self.conditions)
        return least if argument else t.Neg(least)


@dataclass(frozen=True)
class Solution:
    """A global maximum, provided that the point satisfies `pending`."""

    points: Mapping[Symbol, Expr]
    """Empty where only the value has a closed form."""
    reason: str
    shown: tuple[Expr, ...] = ()
    """The side conditions that were used."""
    assumed: tuple[Expr, ...] = ()
    """Those that fail on degenerate data only."""
    pending: tuple[Expr, ...] = ()
    """Conditions on the variables that were left out of the problem."""
    value: Expr | None = None
    """Where it is not simply the objective at the point."""

    def best(self, objective: Expr) -> Expr:
        return substitute(objective, self.points) if self.value is None else self.value


class SideConditions:
    """Gathers what a method needs. Only the strictness of a sign that is known otherwise is ever assumed."""

    def __init__(self, task: Task, *earlier: Solution) -> None:
        self.exact = task.exact
        self.shown: list[Expr] = []
        self.assumed = [condition for solution in earlier for condition in solution.assumed]
        self.ctx = task.ctx.given(*self.assumed) if self.assumed else task.ctx

    def holds(self, condition: Expr) -> bool:
        if not evident(condition, self.ctx):
            return False
        if condition.free:
            self.shown.append(condition)
        return True

    def nonnegative(self, value: Expr) -> bool:
        return self.holds(t.Relation("succeq" if value.shape.is_matrix else ">=", value, ZERO))

    def positive(self, value: Expr) -> bool:
        """Of a matrix: positive definite."""
        value = self._stripped(value)
        condition = t.Relation("succ" if value.shape.is_matrix else ">", value, ZERO)
        if condition in self.assumed or self.holds(condition):
            return True
        if contains(value, t.Law) and (closed := self.ctx.close(value)) and self.holds(replace(condition, left=closed)):
            return True
        weak = t.Relation("succeq" if value.shape.is_matrix else ">=", value, ZERO)
        if self.exact or not evident(weak, self.ctx) or self._usually_vanishes(value):
            return False
        self.assumed.append(condition)
        self.ctx = self.ctx.given(condition)
        return True

    def meets(self, condition: Expr) -> bool:
        """As `holds`, but a point may reach the edge of its domain on degenerate data."""
        match condition:
            case t.Relation("<", left, right) if left.shape.is_scalar and right.shape.is_scalar:
                return self.positive(difference(right, left))
            case t.Relation("succ", left, right):
                return self.positive(difference(left, right))
        return self.holds(condition)

    def solution(
        self, points: Mapping[Symbol, Expr], reason: str, pending: Iterable[Expr] = (), value: Expr | None = None
    ) -> Solution:
        shown, assumed = (tuple(dict.fromkeys(each)) for each in (self.shown, self.assumed))
        return Solution(points, reason, shown, assumed, tuple(pending), value)

    def _stripped(self, value: Expr) -> Expr:
        """Without the factors that are positive anyway."""
        factor, rest = split_number(value)
        if factor <= 0:
            return value
        match rest:
            case t.Div(numerator, denominator) if denominator.shape.is_scalar and self.ctx.facts.positive(denominator):
                return self._stripped(numerator)
            case t.Mul(factors):
                alone = sum(not each.shape.is_scalar for each in factors) == 1
                kept = [
                    each for each in factors if not ((alone or each.shape.is_scalar) and self.ctx.facts.definite(each))
                ]
                return self._stripped(multiply(*kept)) if len(kept) < len(factors) else rest
            case t.Apply("sqrt", (operand,)):
                return self._stripped(operand)
        return rest

    def _usually_vanishes(self, value: Expr) -> bool:
        """Whether a value that is not below 0 is 0, or singular, on more than degenerate data."""
        facts = self.ctx.facts
        if value.shape.is_matrix:  # a few outer products cannot fill a space of any size
            return not any(
                isinstance(each, t.Reduce | t.Expectation | t.Diag)
                or (isinstance(each, t.Symbol) and each.shape.is_matrix)
                for each in walk(value)
            )
        if facts.nonpositive(value) or _is_cut_off(value):
            return True
        earlier = [each.left for each in self.assumed if isinstance(each, t.Relation) and each.left.shape.is_scalar]
        return any(is_zero(multiply(other, value), facts, quick=True) for other in earlier)


def _is_cut_off(value: Expr) -> bool:
    """Whether a factor is 0 on a whole region, as max(a, 0) is."""
    match value:
        case t.Named(body=inner) | t.Div(inner) | t.Power(inner):
            return _is_cut_off(inner)
        case t.Mul(parts):
            return any(map(_is_cut_off, parts))
        case t.Add(parts):
            return any(_is_cut_off(each) or (isinstance(each, t.Apply) and each.function == "abs") for each in parts)
        case t.Apply(name):
            return name in ("max", "min", "floor")
    return isinstance(value, t.Indicator | t.Cases)
