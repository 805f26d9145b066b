"""What the hypotheses say about each symbol: its bounds, and whether it is symmetric or definite."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce

from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.conditions import conjuncts, unquantified
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import unnamed
from numeric.codegen.terms.bounds import ANYWHERE, Bounds, exactly
from numeric.codegen.terms.core import Input
from numeric.codegen.terms.matrices import DEFINITE, SEMIDEFINITE

Ranges = tuple[tuple[Symbol, Expr], ...]
"""Indices that run from 1 to a size."""


@dataclass
class Declarations:
    bounds: dict[Symbol, Bounds] = field(default_factory=dict)
    symmetric: set[Symbol] = field(default_factory=set)
    definiteness: dict[Symbol, int] = field(default_factory=dict)

    def input(self, symbol: Symbol, name: str) -> Input:
        level = self.definiteness.get(symbol, 0)
        return Input(name, self.bounds.get(symbol, ANYWHERE), symbol in self.symmetric or level > 0, level)

    def learn(self, fact: Expr, ranges: Ranges) -> None:
        match fact:
            case t.Relation("succ" | "succeq" as order, left, t.ZERO | t.Filled(0)):
                if symbol := _whole(left, ranges):
                    level = DEFINITE if order == "succ" else SEMIDEFINITE
                    self.definiteness[symbol] = max(level, self.definiteness.get(symbol, 0))
            case t.Relation("=", left, right) if t.Transpose(left) == right or t.Transpose(right) == left:
                if symbol := _whole(left, ranges) or _whole(right, ranges):
                    self.symmetric.add(symbol)
            case t.Relation(">" | ">=" as order, left, right):
                self.learn(t.Relation("<" if order == ">" else "<=", right, left), ranges)
            case t.Relation("<" | "<=" as order, left, right):
                below, above = self._bounds(left, ranges), self._bounds(right, ranges)
                self._narrow(right, ranges, Bounds(lower=below.lower, open_below=order == "<" or below.open_below))
                self._narrow(left, ranges, Bounds(upper=above.upper, open_above=order == "<" or above.open_above))
            case t.Belongs(value, collection):
                self._narrow(value, ranges, Bounds(integer=True) if collection == "integers" else Bounds(0, 1, True))
            case t.OneOf(value, options):
                self._narrow(value, ranges, reduce(Bounds.join, (self._bounds(each, ranges) for each in options)))

    def _bounds(self, expr: Expr, ranges: Ranges) -> Bounds:
        if (value := rational_value(expr)) is not None:
            return exactly(value)
        symbol = _whole(expr, ranges)
        return self.bounds.get(symbol, ANYWHERE) if symbol else ANYWHERE

    def _narrow(self, expr: Expr, ranges: Ranges, bounds: Bounds) -> None:
        if symbol := _whole(expr, ranges):
            self.bounds[symbol] = self.bounds.get(symbol, ANYWHERE).meet(bounds)


def _whole(expr: Expr, ranges: Ranges) -> Symbol | None:
    """The symbol of which `expr` stands for every member or entry."""
    indices: list[Expr] = []
    while isinstance(expr := unnamed(expr), t.Index):
        indices[:0], expr = expr.indices, expr.base
    if not isinstance(expr, Symbol) or len(set(indices)) < len(indices):
        return None
    covered = all(pair in ranges for pair in zip(indices, (*expr.family, *expr.axes), strict=False))
    return expr if covered else None


def facts_of(hypotheses: Hypotheses) -> Iterator[tuple[Expr, Ranges]]:
    """Each condition that is sure to hold, with the indices that it holds for."""
    for around, fact in map(unquantified, conjuncts((*hypotheses.facts, *hypotheses.supports))):
        if all(each.lower == t.ONE for each in around):
            yield fact, tuple((each.index, each.upper) for each in around)


def declarations_of(hypotheses: Hypotheses) -> Declarations:
    found, facts = Declarations(), list(facts_of(hypotheses))
    for fact, ranges in facts * 2:  # twice, so that 0 < a < b bounds b whichever comes first
        found.learn(fact, ranges)
    return found
