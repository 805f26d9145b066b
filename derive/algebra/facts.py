"""What is known: conditions, and the questions that they answer. A "no" means only "not shown"."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from derive.algebra import structure
from derive.algebra.assumptions import ring_for
from derive.algebra.domains import implied
from derive.algebra.normal.polynomial import Stuck
from derive.algebra.normal.ring import BUDGET, Clock, Ring
from derive.algebra.reading.reader import Reader
from derive.tree import nodes as t
from derive.tree.nodes import ZERO, Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import names_in


class Facts:
    """Keeps the normal forms that it has worked out, so it is cheap to ask again, and belongs to one thread."""

    def __init__(self, conditions: Iterable[Expr] = ()) -> None:
        self.conditions = tuple(dict.fromkeys(conditions))
        self.expansions: dict[Expr, Expr] = {}
        self._shown: set[Expr] = set(self.conditions)
        self._clock = Clock()
        self._rings: dict[bool, Ring] = {}
        self._relatives: dict[tuple[Expr, ...], Facts] = {self.conditions: self}

    @staticmethod
    def of(hypotheses: Hypotheses) -> Facts:
        return Facts((*hypotheses.facts, *hypotheses.supports))

    def replaced(self, conditions: Iterable[Expr]) -> Facts:
        """Facts with these conditions, which are made only once for a problem."""
        conditions = tuple(dict.fromkeys(conditions))
        if (other := self._relatives.get(conditions)) is None:
            other = self._relatives[conditions] = Facts(conditions)
            other._relatives, other._clock = self._relatives, self._clock
        return other

    def given(self, *conditions: Expr) -> Facts:
        return self.replaced((*self.conditions, *conditions)) if conditions else self

    @cached_property
    def names(self) -> set[str]:
        """Those that occur in the conditions, free or bound."""
        return names_in(*self.conditions)

    def without(self, *symbols: Symbol) -> Facts:
        kept = [each for each in self.conditions if each.free.isdisjoint(symbols)]
        return self if len(kept) == len(self.conditions) else self.replaced(kept)

    def within(self, index: Symbol, lower: Expr, upper: Expr) -> Facts:
        return self.without(index).given(*index_range(index, lower, upper))

    def defined(self, *exprs: Expr) -> Facts:
        """With what follows from the expressions' being defined."""
        return self.given(*[each for expr in exprs for each in implied(expr) if not self.holds(each)])

    def reader(self, thorough: bool = False) -> Reader:
        """The way to normal forms, with a fresh budget."""
        if thorough not in self._rings:
            self._rings[thorough] = ring_for(self.conditions, thorough, self._clock)
        ring = self._rings[thorough]
        ring.budget = BUDGET
        return Reader(ring)

    @property
    def work(self) -> int:
        """The steps spent so far under all of a problem's facts: a clock that is the same on every machine."""
        return self._clock.steps

    def charge(self, steps: int) -> None:
        """For work that is done outside the algebra."""
        self._clock.steps += steps

    def _shows(self, test: Callable[[Reader], bool]) -> bool:
        try:
            return test(self.reader())
        except Stuck:
            return False

    def holds(self, condition: Expr) -> bool:
        if condition not in self._shown and self._shows(lambda read: structure.holds(read, condition)):
            self._shown.add(condition)
        return condition in self._shown

    def positive(self, expr: Expr) -> bool:
        return self.holds(t.Relation(">", expr, ZERO))

    def nonnegative(self, expr: Expr) -> bool:
        return self.holds(t.Relation(">=", expr, ZERO))

    def negative(self, expr: Expr) -> bool:
        return self.holds(t.Relation("<", expr, ZERO))

    def nonpositive(self, expr: Expr) -> bool:
        return self.holds(t.Relation("<=", expr, ZERO))

    def sign(self, expr: Expr) -> int:
        """1 or −1, and 0 where neither is shown."""
        return 1 if self.positive(expr) else -1 if self.negative(expr) else 0

    def nonzero(self, expr: Expr) -> bool:
        return self.holds(t.Relation("!=", expr, ZERO))

    def integer(self, expr: Expr) -> bool:
        return self.holds(t.Belongs(expr, "integers"))

    def symmetric(self, expr: Expr) -> bool:
        return expr.shape.rows == expr.shape.columns and self.holds(t.Relation("=", expr, t.Transpose(expr)))

    def definite(self, expr: Expr) -> bool:
        return self.holds(t.Relation("succ", expr, ZERO))

    def semidefinite(self, expr: Expr) -> bool:
        return self.holds(t.Relation("succeq", expr, ZERO))

    def invertible(self, expr: Expr) -> bool:
        return self._shows(lambda read: structure.is_invertible(read, expr))


def index_range(index: Symbol, lower: Expr, upper: Expr) -> tuple[Expr, ...]:
    bounds = [t.Relation("<=", *pair) for pair in ((lower, index), (index, upper))]
    finite = [each for each in bounds if not structure.infinite_sign(each.left) | structure.infinite_sign(each.right)]
    return t.Belongs(index, "integers"), *finite
