"""Spell a model out at given sizes: a symbol of its own for each member, and sums over members written in full.

After this, `expr.free` says exactly which sites an expression depends on.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

from derive.tree import nodes as t
from derive.tree.build import add, apply, entry, multiply, number, zeros
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import root_symbol, substitute
from numeric.oracle.errors import Inconclusive
from numeric.oracle.measure.nodes import Site, Sites, Stack, parents_of, symbols_of
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.structure import logarithm_of

Members = dict[tuple[Expr, ...], Symbol]
"""By index; a symbol that is drawn whole has the one index ()."""


class Grounding:
    """Rewrites expressions in terms of sites, whose names have more #s than any free symbol of `scope`."""

    def __init__(self, sizes: Sizes, scope: Expr) -> None:
        self.sizes = sizes
        self._mark = "#" * (1 + max((symbol.name.count("#") for symbol in scope.free), default=0))
        self._members: dict[Symbol, Members] = {}
        self._done: dict[Expr, Expr] = {}

    def variable(self, symbol: Symbol) -> Symbol:
        renamed = replace(symbol, name=symbol.name + self._mark)
        self._declare(symbol, {(): renamed})
        return renamed

    def model(self, draws: Iterable[t.Draw]) -> Sites:
        return tuple(site for draw in draws for site in self._sites(draw))

    def items(self, items: Iterable[Expr]) -> tuple[Expr, ...]:
        return tuple(map(self.ground, self.spread(items)))

    def spread(self, items: Iterable[Expr]) -> tuple[Expr, ...]:
        """With each family as its members."""
        return tuple(
            entry(item, *position)
            for item in items
            for position in self.sizes.positions(item.family if isinstance(item, Symbol) else ())
        )

    def pairs(self, values: Iterable[Expr], at: Iterable[Expr]) -> Iterator[tuple[Expr, Expr]]:
        """Each random value beside the value that it takes; an array of members comes apart."""
        for value, point in zip(self.items(values), self.spread(at), strict=True):
            if isinstance(value, Stack):
                yield from zip(value.items, self.sizes.entries(point), strict=True)
            else:
                yield value, point

    def ground(self, expr: Expr) -> Expr:
        if expr.free.isdisjoint(self._members):
            return expr
        if expr not in self._done:
            self._done[expr] = self._ground(expr)
        return self._done[expr]

    def _declare(self, symbol: Symbol, members: Members) -> None:
        self._members[symbol] = members
        self._done.clear()

    def _sites(self, draw: t.Draw) -> Iterator[Site]:
        symbol, positions = draw.symbol, self.sizes.positions(draw.sizes)
        axes = symbol.axes if symbol.family or not draw.indices else ()
        members = {position: Symbol(f"{symbol.name}{self._mark}{i}", axes) for i, position in enumerate(positions)}
        self._declare(symbol, members)
        for position, member in members.items():
            indices = dict(zip(draw.indices, position, strict=True))
            parameters = (self.ground(substitute(each, indices)) for each in draw.distribution.parameters)
            yield Site(member, draw.distribution.name, tuple(parameters))

    def _has_members(self, symbol: Expr | None) -> bool:
        return isinstance(symbol, Symbol) and symbol in self._members and () not in self._members[symbol]

    def _ground(self, expr: Expr) -> Expr:
        match expr:
            case t.Named(body=body):
                return self.ground(body)
            case Symbol() if self._has_members(expr):
                return Stack(tuple(self._members[expr].values()), *expr.shape)
            case Symbol() if expr in self._members:
                return self._members[expr][()]
            case t.Index(Symbol() as base, indices) if self._has_members(base):
                return self._member(base, tuple(map(self.ground, indices)))
            case t.Reduce(operation, index, lower, upper, body) if (
                span := self.sizes.between(lower, upper)
            ) is not None:
                return self._combined(operation, [self.ground(substitute(body, {index: i})) for i in span], expr.shape)
            case t.ForAll(index, lower, upper, condition) if span := self.sizes.between(lower, upper):
                return t.Logic("and", tuple(self.ground(substitute(condition, {index: i})) for i in span))
            case t.Tabulate(indices, sizes, body):
                entries = (substitute(body, dict(zip(indices, at, strict=True))) for at in self.sizes.positions(sizes))
                return Stack(tuple(map(self.ground, entries)), *expr.shape)
            case t.Power(base, exponent) if (power := self.sizes.integer(exponent)) is not None:
                return t.Power(self.ground(base), number(power))
            case t.Power(t.E, exponent):
                return apply("exp", self.ground(exponent))
            case t.Apply("phi", (operand,)) if operand.shape.is_scalar:
                return t.Density(t.Distribution("normal", (ZERO, ONE)), (self.ground(operand),))
            case t.Apply("log", (operand,)):
                return logarithm_of(self.ground(operand))
            case t.Derivative(variable=Symbol() as variable) if self._has_members(variable):
                return t.At(self._shadowed((variable,)).ground(expr), variable, self.ground(variable))
            case t.Derivative(variable=variable) if root_symbol(self.ground(variable)) is None and root_symbol(
                variable
            ):
                raise Inconclusive("a derivative is taken with respect to a member that chance picks")
            case t.Density(t.Law() as law, at) if (product := self._chain_rule(expr, law)) is not None:
                return self.ground(product)
            case t.Density(t.Law() as law, at):
                expr = t.Density(replace(law, values=self.spread(law.values)), self.spread(at))
            case t.Law(observed=observed, at=at):
                expr = replace(expr, observed=self.spread(observed), at=self.spread(at))
        inner = self._shadowed(expr.binds)
        fields = zip(expr.field_names, expr.parts, strict=True)
        return type(expr)(*((inner if name in expr.scoped else self)._part(part) for name, part in fields))

    def _part(self, part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(self._part, part))
        return self.ground(part) if isinstance(part, Expr) else part

    def _shadowed(self, bound: tuple[Symbol, ...]) -> "Grounding":
        if self._members.keys().isdisjoint(bound):
            return self
        inner = Grounding(self.sizes, ONE)
        inner._members = {symbol: members for symbol, members in self._members.items() if symbol not in bound}
        return inner

    def _member(self, base: Symbol, indices: tuple[Expr, ...]) -> Expr:
        members, fixed = self._members[base], [self.sizes.integer(index) for index in indices]
        if None not in fixed:
            if (position := tuple(number(index or 0) for index in fixed)) not in members:
                raise Inconclusive(f"an index of {base.name} lies outside its range")
            return members[position]
        choices = (
            t.Logic("and", tuple(t.Relation("=", *pair) for pair in zip(indices, position, strict=True)))
            for position in members
        )
        return t.Cases(tuple(choices), tuple(members.values()), None)

    @staticmethod
    def _combined(operation: str, terms: list[Expr], shape: t.Shape) -> Expr:
        if operation == "sum":
            return add(*terms) if terms else zeros(shape)
        if operation == "product":
            return multiply(*terms) if terms or shape.is_scalar else t.Identity(shape.rows)
        if not terms:
            raise Inconclusive(f"a {operation} is taken over nothing")
        return reduce(lambda left, right: apply(operation, left, right), terms)

    def _chain_rule(self, density: t.Density, law: t.Law) -> Expr | None:
        """The density as a product of named ones, if it needs no integral."""
        inner = Grounding(self.sizes, density)
        sites = inner.model(law.model)
        values, given = dict(inner.pairs(law.values, density.at)), dict(inner.pairs(law.observed, law.at))
        points = {site.symbol: point for site in sites if (point := {**given, **values}.get(site.symbol)) is not None}
        drawn = [site for site in sites if site.symbol in values]
        if law.events or not len(points) == len(sites) == len(values) + len(given):
            return None
        if not parents_of(site for site in sites if site.symbol in given).isdisjoint(symbols_of(drawn)):
            return None
        return multiply(*(substitute(site.density, points) for site in drawn))
