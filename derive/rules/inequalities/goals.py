"""An inequality to be shown, and a search of bounded size for the tactics that show it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from derive.algebra import Facts, Term, expand, terms
from derive.rules.context import Context
from derive.rules.inequalities.weights import difference
from derive.tree import nodes as t
from derive.tree.build import zeros
from derive.tree.nodes import Expr
from derive.tree.traversal import contains, walk

_OPERATORS = (t.Law, t.Distribution, t.Integral, t.Optimum, t.Derivative, t.Limit)


@dataclass(frozen=True)
class Goal:
    """`small` ≤ `large`: two scalars, or two symmetric matrices in the Loewner order."""

    small: Expr
    large: Expr
    strict: bool
    ctx: Context
    path: tuple[Tactic, ...] = ()
    """The tactics that led here."""

    @cached_property
    def gap(self) -> Expr:
        return difference(self.large, self.small)

    @cached_property
    def expanded(self) -> Expr:
        return expand(self.gap, self.facts)

    @cached_property
    def terms(self) -> list[Term]:
        return terms(self.gap, self.facts)

    @property
    def facts(self) -> Facts:
        return self.ctx.facts

    @property
    def is_matrix(self) -> bool:
        return self.gap.shape.is_matrix

    @property
    def has_operator(self) -> bool:
        series = any(isinstance(each, t.Reduce) and each.upper == t.INFINITY for each in walk(self.gap))
        return series or contains(self.gap, *_OPERATORS)

    @property
    def condition(self) -> t.Relation:
        if self.is_matrix:
            return t.Relation("succ" if self.strict else "succeq", self.large, self.small)
        return t.Relation("<" if self.strict else "<=", self.small, self.large)


class Prover:
    """What a tactic asks about the goals to which it reduces its own."""

    def __init__(self, search: Search, goal: Goal, tactic: Tactic) -> None:
        self._search, self._goal, self._path = search, goal, (*goal.path, tactic)

    def below(self, small: Expr, large: Expr, strict: bool | None = None, ctx: Context | None = None) -> bool:
        """As strictly as the goal and under its facts, unless others are given."""
        strict = self._goal.strict if strict is None else strict
        return self._search.shows(Goal(small, large, strict, ctx or self._goal.ctx, self._path))

    def signed(self, value: Expr, strict: bool | None = None, ctx: Context | None = None) -> bool:
        return self.below(zeros(value.shape), value, strict, ctx)


Tactic = Callable[[Goal, Prover], str | None]
"""Gives the reason why the goal holds, if it does."""

_DEEPEST = 7


class Search:
    """Depth first. No tactic may spend all that is left of the budget, which counts goals."""

    def __init__(self, tactics: Callable[[Goal], Sequence[Tactic]], budget: int, record: bool) -> None:
        self._tactics = tactics
        self._budget, self._record = budget, record
        self._open: set[Expr] = set()

    def shows(self, goal: Goal) -> bool:
        condition = goal.condition
        if goal.facts.holds(condition):
            return True
        if self._budget <= 0 or len(goal.path) >= _DEEPEST or condition in self._open:
            return False
        self._budget -= 1
        self._open.add(condition)
        try:
            return any(self._applies(tactic, goal) for tactic in self._tactics(goal))
        finally:
            self._open.remove(condition)

    def _applies(self, tactic: Tactic, goal: Goal) -> bool:
        reserve = self._budget // 3
        self._budget -= reserve
        goal.ctx.derivation.budget += 1  # a tactic that is tried is paid for by its goal
        reason = goal.ctx.attempt(partial(tactic, goal, Prover(self, goal, tactic)))
        self._budget += reserve
        if reason and self._record:
            condition = goal.condition
            goal.ctx.step(condition.left, condition.right, reason, kind=condition.operator)
        return bool(reason)
