"""What the rules of lowering share: the place that is wanted, fresh axes, and what is known to hold."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.sizes import canonical_size
from numeric.codegen.errors import GenerationError
from numeric.codegen.lowering.declarations import facts_of
from numeric.codegen.terms.core import (
    ONE,
    TRUE,
    ZERO,
    Axis,
    Input,
    Term,
    call,
    position,
    standard,
    where,
)
from numeric.codegen.terms.sums import gather, total

Scope = Mapping[Symbol, Term]
_MOST_OPERATIONS = 20_000


class Place(NamedTuple):
    """The entry that is wanted, and the values of the indices in scope. A side of length 1 has no axis."""

    row: Any
    column: Any
    scope: Scope

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in (self.row, self.column) if axis is not None)

    def at(self, row: Axis | None = None, column: Axis | None = None) -> "Place":
        return Place(row, column, self.scope)

    def within(self, values: Scope) -> "Place":
        return Place(self.row, self.column, {**self.scope, **values})


NOWHERE = Place(None, None, {})


class Lowering:
    def __init__(self, inputs: Mapping[Symbol, Input], hypotheses: Hypotheses, rows: Expr | None = None) -> None:
        self.inputs = inputs
        self.names: dict[Term, str] = {}
        """The user's own names for terms, by their standard form."""
        self._numbers = count(100)  # clear of the numbers that bound axes get
        self._done: dict[object, Term] = {}
        self._known: set[Term] = set()
        self.rows = None if rows is None else self.size(rows)
        for fact, ranges in facts_of(hypotheses):
            with suppress(GenerationError):  # a fact about other symbols is of no use here
                self._learn(fact, NOWHERE.within({index: position(self.axis(size)) for index, size in ranges}))

    def _learn(self, fact: Expr, place: Place) -> None:
        match fact:
            case t.Relation("succ", left, t.ZERO | t.Filled(0)) if left.shape.is_matrix:
                self._known.add(standard(self.value(left, self.anywhere(left, place))))
            case t.Relation("<" | "<=" | ">" | ">=" | "="):
                self._known.add(standard(self.scalar(fact, place)))

    def knows(self, term: Term) -> bool:
        """That a condition holds, or that a matrix is positive definite."""
        return standard(term) in self._known

    def value(self, expr: Expr, place: Place) -> Term:
        if type(expr) not in _rules():
            raise GenerationError(f"no closed form was found for {_OPERATORS.get(type(expr), 'part of the formula')}")
        place = place.at() if expr.shape.is_scalar else place
        key = expr, place.row, place.column, tuple(item for item in place.scope.items() if item[0] in expr.free)
        if key not in self._done:
            if len(self._done) > _MOST_OPERATIONS:
                raise GenerationError(f"the formula has more than {_MOST_OPERATIONS:,} operations")
            self._done[key] = _rules()[type(expr)](self, expr, place)
        return self._done[key]

    def scalar(self, expr: Expr, place: Place) -> Term:
        return self.value(expr, place.at())

    def size(self, size: Expr) -> Term:
        return self.scalar(canonical_size(size), NOWHERE)

    def axis(self, size: Expr | Term) -> Axis:
        return Axis(size if isinstance(size, Term) else self.size(size), next(self._numbers))

    def side(self, size: Expr) -> Axis | None:
        return None if size == t.ONE else self.axis(size)

    def anywhere(self, expr: Expr, place: Place) -> Place:
        """The general entry of `expr`."""
        return place.at(*map(self.side, expr.shape))

    def picked(self, expr: Expr, place: Place, row: Term, column: Term) -> Term:
        """The entry of `expr` at two computed positions."""
        inner = self.anywhere(expr, place)
        return gather(inner.column, gather(inner.row, self.value(expr, inner), row), column)

    def everywhere(self, place: Place, condition: Term) -> Term:
        axes = [axis for axis in place.axes if axis in condition.axes]
        condition = call("==", total(axes, where(condition, 0, 1)), ZERO) if axes else condition
        return TRUE if self.knows(condition) else condition


Rule = Callable[[Lowering, Any, Place], Term]


@cache
def _rules() -> dict[type[Expr], Rule]:
    from numeric.codegen.lowering import arithmetic, arrays, conditions, reductions

    return arithmetic.RULES | arrays.RULES | conditions.RULES | reductions.RULES


def position_on(axis: Axis | None) -> Term:
    return ONE if axis is None else position(axis)


_OPERATORS: dict[type[Expr], str] = {
    t.Call: "an arbitrary function: define it with :=",
    t.Derivative: "a derivative",
    t.Integral: "an integral",
    t.Limit: "a limit",
    t.Optimum: "an optimum",
    t.Expectation: "an expectation",
    t.Covariance: "a variance",
    t.Entropy: "an entropy",
    t.Divergence: "a divergence",
}
