"""Arrays given by the formula of a typical member or entry, and the names that they take."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from derive.tree import nodes as t
from derive.tree.build import entry, total
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import fresh_name, map_children, names_in, rewrite, substitute


class Quantity(NamedTuple):
    """`symbol`, indexed by `indices`, has the value `expr`. A family has at least its own indices."""

    symbol: Symbol
    expr: Expr
    indices: tuple[Symbol, ...] = ()

    @property
    def sizes(self) -> tuple[Expr, ...]:
        return dimensions(self.symbol)[: len(self.indices)]

    @property
    def target(self) -> Expr:
        return indexed(self.symbol, self.indices)


class Names:
    """Hands out symbols whose names are not yet in use."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def fresh(self, letters: str, axes: tuple[Expr, ...] = (), family: tuple[Expr, ...] = ()) -> Symbol:
        name = fresh_name(self._taken, letters)
        self._taken.add(name)
        return Symbol(name, axes, family)

    def array(self, letters: str, sizes: tuple[Expr, ...], member: Expr) -> Symbol:
        """Has a value shaped like `member` for each index up to `sizes`."""
        axes = member.shape.axes
        return self.fresh(letters, axes, sizes) if axes else self.fresh(letters, sizes)


def plain_name(name: str) -> str:
    r"""What data and results call a symbol: `mu_0` for \boldsymbol{\mu}_{0}."""
    return re.sub(r"\\(?:math[a-z]+|boldsymbol|bm|text[a-z]*|operatorname)|[\\{} ]", "", name)


def dimensions(symbol: Symbol) -> tuple[Expr, ...]:
    return (*symbol.family, *symbol.axes)


def indexed(symbol: Symbol, indices: tuple[Expr, ...]) -> Expr:
    depth = len(symbol.family)
    return entry(entry(symbol, *indices[:depth]), *indices[depth:])


def unindexed(expr: Expr) -> tuple[Expr, tuple[Expr, ...]]:
    """The inverse of `indexed`."""
    indices: tuple[Expr, ...] = ()
    while isinstance(expr, t.Index):
        indices = (*expr.indices, *indices)
        expr = expr.base
    return expr, indices


def summed(indices: tuple[Symbol, ...], sizes: tuple[Expr, ...], body: Expr) -> Expr:
    if body == t.ZERO:
        return body
    for index, size in reversed(list(zip(indices, sizes, strict=True))):
        body = total(index, size, body)
    return body


def inline(expr: Expr, *quantities: Quantity) -> Expr:
    """Put each formula in the place of its symbol, all at once: a formula may mention the old values."""
    formulas = {each.symbol: each for each in quantities if each.symbol in expr.free}
    arriving = {symbol.name for each in formulas.values() for symbol in each.expr.free.difference(each.indices)}

    def visit(node: Expr) -> Expr:
        if node.free.isdisjoint(formulas):
            return node
        base, indices = unindexed(node)
        if not isinstance(base, Symbol) or base not in formulas:
            return visit(node.body) if isinstance(node, t.Named) else map_children(node, visit)
        quantity, indices = formulas[base], tuple(map(visit, indices))
        given, missing = quantity.indices[: len(indices)], quantity.indices[len(indices) :]
        value = t.Tabulate(missing, quantity.sizes[len(given) :], quantity.expr) if missing else quantity.expr
        return entry(substitute(value, dict(zip(given, indices, strict=False))), *indices[len(given) :])

    return visit(_without_binding(expr, arriving)) if formulas else expr


def _without_binding(expr: Expr, names: set[str]) -> Expr:
    """Renames the bound indices that would capture one of these names."""

    def rename(node: Expr) -> Expr:
        for index in node.binds:
            if index.name in names:
                other = Symbol(fresh_name(names | names_in(node)))
                node = map_children(node, lambda child: substitute(child, {index: other}))  # noqa: B023
        return node

    return rewrite(expr, rename)
