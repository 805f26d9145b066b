"""Reading a tree in a ring: bound symbols, sizes, and the entries of arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from derive.algebra import structure
from derive.algebra.normal import products, relations, sums, words
from derive.algebra.normal.polynomial import ONE, Atom, Kind, Poly, Stuck, single, total
from derive.algebra.normal.ring import Ring
from derive.algebra.reading import arrays, conditions, functions, reductions, scalars
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.shapes import is_entrywise
from derive.tree.traversal import children, substitute, unnamed

Rule = Callable[["Reader", Any], Poly]


class Reader:
    """Reads trees in a ring, where the symbols in `scope` are bound to values."""

    def __init__(self, ring: Ring, scope: Mapping[Symbol, Poly] | None = None) -> None:
        self.ring: Ring = ring
        self.scope = scope or {}

    def key(self, expr: Expr) -> tuple[Any, ...]:
        return (expr, *[pair for pair in self.scope.items() if pair[0] in expr.free]) if self.scope else (expr,)

    def __call__(self, expr: Expr) -> Poly:
        key = self.key(expr) if self.scope else (expr,)
        found = self.ring.memo.get(key)
        if found is None:
            found = self.ring.memo[key] = _RULES.get(type(expr), Reader.opaque)(self, expr)
        return found

    def reduced(self, expr: Expr) -> Poly:
        return relations.reduced(self.ring, self(expr))

    def noted(self, expr: Expr) -> Poly:
        """The form of an argument whose sign will matter, and may show only in the tree."""
        structure.note(self, expr)
        return self(expr)

    def binding(self, symbols: Iterable[Symbol], values: Iterable[Poly]) -> Reader:
        return Reader(self.ring, {**self.scope, **dict(zip(symbols, values, strict=True))})

    def fresh(self, *sizes: Poly, beside: Iterable[Poly] = ()) -> tuple[Atom, ...]:
        taken = {leaf for value in (*self.scope.values(), *beside) for leaf in value.leaves}
        indices = []
        for size in sizes:
            indices.append(self.ring.fresh_index(size, taken))
            taken.add(indices[-1])
        return tuple(indices)

    def size(self, expr: Expr) -> Poly:
        """Sizes ignore equations between them, since a matrix stays one when a size is known to be 1."""
        if not self.ring.known.values:
            return self(expr)
        known = [each for each in expr.free if each in self.ring.known.values and each not in self.scope]
        return self.binding(known, map(self.atom, known))(expr) if known else self(expr)

    def sizes(self, expr: Expr) -> tuple[Poly, Poly]:
        rows, columns = map(self.size, expr.shape)
        if self.scope and any(leaf.kind is Kind.INDEX for leaf in rows.leaves | columns.leaves):
            raise Stuck("an array whose size varies")
        return rows, columns

    def atom(self, symbol: Symbol) -> Poly:
        return single(self.ring.atom(Kind.SYMBOL, symbol))

    def times(self, *polys: Poly) -> Poly:
        return products.product(self.ring, polys)

    def symbol(self, expr: Symbol, member: tuple[Poly, ...] = ()) -> Poly:
        ring = self.ring
        if expr in self.scope:
            return self.scope[expr]
        if len(member) != len(expr.family):
            raise Stuck("a family without its index")
        if expr in ring.known.values:
            return ring.known.values[expr]
        if not expr.axes and not member:
            return self.atom(expr)
        root = ring.atom(Kind.SYMBOL, expr)
        ring.family_sizes[root] = tuple(map(self.size, expr.family))
        letter = ring.letter(*self.sizes(expr), Kind.ARRAY, root, member, False)
        if expr in ring.known.symmetric or expr.shape.is_scalar:
            ring.flips[letter] = letter
        return words.of_letter(ring, letter)

    def opaque(self, expr: Expr, symmetric: bool = False) -> Poly:
        if isinstance(expr, t.Constant | t.Group | t.Law | t.Distribution):
            raise Stuck("not a finite value")
        bound = [symbol for symbol in self.scope if symbol in expr.free]
        stand_ins: dict[Symbol, Expr] = {each: replace(each, name=f"#{n}") for n, each in enumerate(bound)}
        free = sorted(expr.free.difference(bound), key=lambda symbol: symbol.name)
        values = (*[self.scope[each] for each in bound], *map(self.atom, free))
        args = substitute(expr, stand_ins), (*stand_ins.values(), *free), values, False
        if expr.shape.is_scalar:
            return single(self.ring.atom(Kind.OPAQUE, *args))
        letter = self.ring.letter(*self.sizes(expr), Kind.OPAQUE, *args)
        if symmetric:
            self.ring.flips[letter] = letter
        return words.of_letter(self.ring, letter)

    def entry(self, expr: Expr, row: Poly, column: Poly) -> Poly:
        """A scalar is each of its entries."""
        expr = unnamed(expr)
        if expr.shape.is_scalar:
            return self(expr)
        if isinstance(expr, t.Tabulate):
            return self.binding(expr.indices, (row, column)[: len(expr.indices)])(expr.body)
        if _acts_on_entries(expr):
            if isinstance(expr, t.Call):
                return functions.at_scalar(self, expr, self.entry(expr.arguments[0], row, column))
            return scalars.scalar_operation(self, expr, [self.entry(each, row, column) for each in children(expr)])
        return words.entry(self.ring, self(expr), row, column, *self.sizes(expr))

    def tabulated(self, expr: Expr, entry: Callable[[Poly, Poly], Poly] | None = None, *beside: Poly) -> Poly:
        sizes = self.sizes(expr)
        indices = self.fresh(*sizes, beside=beside)
        row, column = (ONE if size == ONE else single(index) for index, size in zip(indices, sizes, strict=True))
        value = entry(row, column) if entry else self.entry(expr, row, column)
        used = tuple(index for index, size in zip(indices, sizes, strict=True) if size != ONE)
        return sums.summed(self.ring, used, words.placed(self.ring, value, row, column, *sizes))


def _acts_on_entries(expr: Expr) -> bool:
    match expr:
        case t.Apply() | t.Hadamard():
            return True
        case t.Div(_, below):
            return not below.shape.is_scalar
        case t.Power(base):
            return not base.shape.is_matrix
    return isinstance(expr, t.Call) and is_entrywise(expr.function)


_RULES: dict[type, Rule] = {
    t.Symbol: Reader.symbol,
    t.Named: lambda read, expr: read(expr.body),
    t.Add: lambda read, expr: total(map(read, expr.terms)),
    t.Neg: lambda read, expr: -read(expr.operand),
    t.Mul: lambda read, expr: read.times(*map(read, expr.factors)),
    **arrays.RULES,
    **scalars.RULES,
    **reductions.RULES,
    **conditions.RULES,
    **functions.RULES,
}
