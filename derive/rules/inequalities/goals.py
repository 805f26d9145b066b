"""An inequality to be shown, and a search of bounded size for the tactics that show it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from derive.algebra import Facts, Term, expand, terms
from derive.rules.context import Context
from derive.rules.weights import difference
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
    depth: int = 0
    """How many of them were guesses."""

    @cached_property
    def gap(self) -> Expr:
        return difference(self.large, self.small)

    @cached_property
    def expanded(self) -> Expr:
        return expand(self.gap, self.facts)

    @cached_property
    def terms(self) -> list[Term]:
        return terms(self.gap, self.facts)

    @cached_property
    def size(self) -> int:
        """In distinct nodes."""
        return sum(1 for _ in walk(self.gap))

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
        self.has_restated = False

    @property
    def is_spent(self) -> bool:
        return self._search.is_spent(self._goal)

    def below(self, small: Expr, large: Expr, strict: bool | None = None, ctx: Context | None = None) -> bool:
        """As strictly as the goal and under its facts, unless others are given."""
        strict = self._goal.strict if strict is None else strict
        return self._search.shows(Goal(small, large, strict, ctx or self._goal.ctx, self._path, self._goal.depth + 1))

    def signed(self, value: Expr, strict: bool | None = None, ctx: Context | None = None) -> bool:
        return self.below(zeros(value.shape), value, strict, ctx)

    def weakened(self, bound: Expr, strict: bool | None = None) -> bool:
        """A lower bound on the gap, which may well be below 0, and so is pursued later than other goals."""
        goal, strict = self._goal, self._goal.strict if strict is None else strict
        return self._search.shows(Goal(zeros(bound.shape), bound, strict, goal.ctx, self._path, goal.depth + 2))

    def restated(self, small: Expr, large: Expr, ctx: Context) -> bool:
        """The goal in a form that is better for every tactic. It takes the goal's place, and the search no deeper."""
        self.has_restated = True
        return self._search.shows(Goal(small, large, self._goal.strict, ctx, self._path, self._goal.depth))


Tactic = Callable[[Goal, Prover], str | None]
"""Gives the reason why the goal holds, if it does."""

_NEVER = 1000
_STEPS_PER_RULE = 5


class Search:
    """Deeper and deeper, so that a short proof is found before a long detour can spend the budget.

    The budget counts the algebra's steps, so the same claim always gets the same answer.
    """

    def __init__(
        self, tactics: Callable[[Goal], Sequence[Tactic]], depths: Sequence[int], budget: int, record: bool
    ) -> None:
        self._tactics, self._depths, self._budget, self._record = tactics, depths, budget, record
        self._limit = self._deadline = 0
        self._cuts = 0
        """How often a goal was given up for its depth alone."""
        self._failed: dict[tuple[Expr, Facts, Tactic], int] = {}
        """The depth that was left when a tactic failed."""
        self._last: set[tuple[Expr, Facts, Tactic]] = set()
        """The tactics that restated their goals, after which no other is tried."""
        self._open: set[tuple[Expr, Facts]] = set()

    def proves(self, goal: Goal) -> bool:
        self._deadline = goal.facts.work + self._budget
        for limit in self._depths:
            self._limit, cuts = limit, self._cuts
            if self.shows(goal):
                return True
            if self._cuts == cuts:
                break
        return False

    def is_spent(self, goal: Goal) -> bool:
        return goal.facts.work > self._deadline

    def shows(self, goal: Goal) -> bool:
        key = (goal.condition, goal.facts)
        self._deadline -= goal.size
        if self.is_spent(goal) or key in self._open:
            return False
        if goal.facts.holds(goal.condition):
            return True
        if goal.facts.holds(replace(goal, small=goal.large, large=goal.small, strict=False).condition):
            return False
        if goal.depth >= self._limit:
            self._cuts += 1
            return False
        self._open.add(key)
        try:
            for tactic in self._tactics(goal):
                if self._applies(tactic, goal):
                    return True
                if self.is_spent(goal) or (*key, tactic) in self._last:
                    break
            return False
        finally:
            self._open.remove(key)

    def _applies(self, tactic: Tactic, goal: Goal) -> bool:
        key, room = (goal.condition, goal.facts, tactic), self._limit - goal.depth
        if self._failed.get(key, 0) >= room:
            self._cuts += self._failed[key] != _NEVER
            return False
        log, cuts, prover = goal.ctx.derivation, self._cuts, Prover(self, goal, tactic)
        allowance = log.budget
        reason = goal.ctx.attempt(partial(tactic, goal, prover))
        # What the tactic spent on other rules comes out of this budget, and not out of the derivation's.
        self._deadline -= (allowance - log.budget) * _STEPS_PER_RULE
        log.budget = allowance
        if prover.has_restated:
            self._last.add(key)
        if not reason:
            self._failed[key] = room if self._cuts > cuts else _NEVER
        elif self._record:
            goal.ctx.step(goal.condition.left, goal.condition.right, reason, kind=goal.condition.operator)
        return bool(reason)
