"""The integers that the structure of an integral depends on: sizes, indices of random symbols, exponents."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import product
from math import prod

from derive.tree import nodes as t
from derive.tree.build import entry, number
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import expand_names, walk
from numeric.oracle.errors import Inconclusive
from numeric.oracle.measure.nodes import Stack

MOST_MEMBERS = 64
"""Of one draw, or of one sum that is written out."""


@dataclass(frozen=True)
class Sizes:
    items: tuple[tuple[Symbol, int], ...]

    @cached_property
    def known(self) -> dict[Symbol, int]:
        return dict(self.items)

    def integer(self, expr: Expr) -> int | None:
        value = self._rational(expr)
        return None if value is None or value.denominator != 1 else int(value)

    def size(self, expr: Expr) -> int:
        if (value := self.integer(expr)) is None:
            raise Inconclusive("a size inside an integral or an expectation is not a fixed integer")
        return value

    def count(self, expr: Expr) -> int:
        """How many entries it has."""
        return prod(map(self.size, expr.shape))

    def positions(self, sizes: Iterable[Expr]) -> list[tuple[Expr, ...]]:
        counts = [self.size(size) for size in sizes]
        if prod(counts) > MOST_MEMBERS:
            raise Inconclusive("there are too many random variables to integrate over")
        return list(product(*([number(i + 1) for i in range(count)] for count in counts)))

    def between(self, lower: Expr, upper: Expr) -> list[Expr] | None:
        """The integers of a range, if it is known and short."""
        first, last = self.integer(lower), self.integer(upper)
        if first is None or last is None or last - first >= MOST_MEMBERS:
            return None
        return [number(value) for value in range(first, last + 1)]

    def entries(self, expr: Expr) -> list[Expr]:
        if isinstance(expr, Stack):
            return list(expr.items)
        return [entry(expr, *position) for position in self.positions(expr.shape.axes)]

    def _rational(self, expr: Expr) -> Fraction | None:
        match expr:
            case t.Number(value):
                return value
            case Symbol() if expr in self.known:
                return Fraction(self.known[expr])
            case t.Named(body=body):
                return self._rational(body)
            case t.Neg(operand) if (inner := self._rational(operand)) is not None:
                return -inner
            case t.Add(operands) | t.Mul(operands):
                values = [value for value in map(self._rational, operands) if value is not None]
                if len(values) == len(operands):
                    return sum(values, Fraction(0)) if isinstance(expr, t.Add) else prod(values, start=Fraction(1))
        return None


@lru_cache(maxsize=1024)
def structural_symbols(expr: Expr) -> tuple[Symbol, ...]:
    """The free scalars that serve as sizes, limits of sums, indices of random symbols or exponents."""
    nodes = list(walk(expand_names(expr)))
    drawn = {each.symbol for each in nodes if isinstance(each, t.Draw) and each.indices}
    random = {symbol for each in nodes if isinstance(each, t.Law | t.Integral) for symbol in each.binds}
    places: list[Expr] = []
    for each in nodes:
        match each:
            case Symbol(axes=axes, family=family):
                places += (*axes, *family)
            case t.Reduce(lower=lower, upper=upper) | t.ForAll(lower=lower, upper=upper):
                places += (lower, upper)
            case t.Draw(sizes=sizes) | t.Tabulate(sizes=sizes):
                places += sizes
            case t.Identity() | t.Filled():
                places += each.shape
            case t.Index(base, indices) if base in drawn:
                places += indices
            case t.Power(base, exponent) if not base.free.isdisjoint(random):
                places.append(exponent)
    found = {symbol for place in places for symbol in place.free & expr.free if not (symbol.axes or symbol.family)}
    return tuple(sorted(found, key=repr))
