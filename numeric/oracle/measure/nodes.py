"""What an integral is made of once its sizes are known: sites to integrate over, and a few private nodes."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol, kept, node
from derive.tree.traversal import map_children, substitute

Symbols = frozenset[Symbol]


class Site(NamedTuple):
    """One variable of integration, and its measure: an entry of `families.FAMILIES`."""

    symbol: Symbol
    family: str
    parameters: tuple[Expr, ...]

    @property
    def parents(self) -> Symbols:
        return frozenset().union(*(parameter.free for parameter in self.parameters))

    @property
    def density(self) -> t.Density:
        return t.Density(t.Distribution(self.family, self.parameters), (self.symbol,))

    def changed(self, change: Callable[[Expr], Expr]) -> "Site":
        return self._replace(parameters=tuple(map(change, self.parameters)))


Sites = tuple[Site, ...]
"""Parents first."""


@node
class LogDensity(Expr):
    density: t.Density


@node
class Delta(Expr):
    """Dirac's delta of value − at. It is only ever a factor of an integrand, and is solved, never evaluated."""

    value: Expr
    at: Expr


@node
class Tie(Expr):
    """Kronecker's delta of two discrete values, which are equal if they agree to working precision."""

    value: Expr
    at: Expr


@node
class Stack(Expr):
    """The array of these scalars, row by row. Unlike a `Block`, it keeps symbolic sizes, so size 1 is no scalar."""

    items: tuple[Expr, ...]
    rows: Expr
    columns: Expr = t.ONE

    @kept
    def shape(self) -> t.Shape:
        return t.Shape(self.rows, self.columns)


@node
class Root(Expr):
    """The Cholesky factor."""

    operand: Expr

    @kept
    def shape(self) -> t.Shape:
        return self.operand.shape


@node
class Adjugate(Expr):
    """The inverse times the determinant, which is a polynomial."""

    operand: Expr
    size: int

    @kept
    def shape(self) -> t.Shape:
        return self.operand.shape


def symbols_of(sites: Iterable[Site]) -> Symbols:
    return frozenset(site.symbol for site in sites)


def parents_of(sites: Iterable[Site]) -> Symbols:
    return frozenset().union(*(site.parents for site in sites))


def without(sites: Sites, *gone: Site) -> Sites:
    return tuple(site for site in sites if site not in gone)


def replaced(sites: Sites, body: Expr, values: Mapping[Symbol, Expr]) -> tuple[Sites, Expr]:
    """The integral with these sites gone, and the values in their place."""
    kept = (site.changed(lambda each: substitute(each, values)) for site in sites if site.symbol not in values)
    return tuple(kept), substitute(body, values)


def with_forms(expr: Expr, forms: Mapping[Expr, Expr], symbols: Collection[Symbol]) -> Expr:
    """With each outermost form in these symbols replaced."""
    if expr.free.isdisjoint(symbols):
        return expr
    return forms.get(expr) or map_children(expr, lambda child: with_forms(child, forms, symbols))


def standard_normal(symbol: Symbol) -> Site:
    return Site(symbol, "normal", (t.ZERO, t.ONE))


def offspring(symbol: Symbol, label: object, axes: tuple[Expr, ...] = ()) -> Symbol:
    """A symbol that is as private as the site that it is named after."""
    return Symbol(f"{symbol.name}.{label}", axes)


def private(expr: Expr) -> Symbols:
    """Its symbols that are or were sites, and their offspring."""
    return frozenset(symbol for symbol in expr.free if "#" in symbol.name)


def free_in(sites: Sites, body: Expr) -> Symbols:
    return (body.free | parents_of(sites) | {size for site in sites for size in site.symbol.free}) - symbols_of(sites)
