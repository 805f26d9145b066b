"""From a normal form back to a tree, term by term."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from derive.algebra.normal import inverses, products, signs, sums, words
from derive.algebra.normal.polynomial import (
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Term,
    Word,
    by_part,
    letters_of,
    monomial,
    term_leaves,
    without,
)
from derive.algebra.normal.ring import Ring
from derive.algebra.writing import arrays, monomials
from derive.algebra.writing.trees import added, multiplied
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import SCALAR, Expr, Shape, Symbol
from derive.tree.shapes import is_entrywise
from derive.tree.sizes import canonical_size
from derive.tree.traversal import contains, fresh_name, names_in, substitute, walk

_COMPARISONS: dict[str, t.Comparison] = {"zero": "=", "above": ">", "from": ">="}


class Writer:
    """Names its indices as the `sources` do, and unlike any of their free symbols."""

    def __init__(self, ring: Ring, sources: Iterable[Expr]) -> None:
        self.ring, self.sources = ring, tuple(sources)
        self.indices: dict[Atom, Symbol] = {}
        self.done: dict[object, Expr] = {}

    @cached_property
    def taken(self) -> set[str]:
        names = {each.name for each in self._nodes(t.Named, t.Function)}
        names |= {each.name for source in self.sources for each in source.free}
        return names | {leaf.args[0].name for value in self.ring.known.values.values() for leaf in value.leaves}

    @cached_property
    def habits(self) -> list[tuple[Expr, str]]:
        """The name of the index that the sources use with each upper limit."""
        found = [(each.upper, each.index.name) for each in self._nodes(t.Reduce, t.ForAll)]
        return sorted(found, key=lambda habit: "'" in habit[1])

    def _nodes(self, *kinds: type[Expr]) -> list[Any]:
        holders = t.Group(tuple([source for source in self.sources if contains(source, *kinds)]))
        return [each for each in walk(holders) if isinstance(each, kinds)]

    def __call__(self, poly: Poly, shape: Shape = SCALAR) -> Expr:
        if not poly:
            return build.zeros(shape)
        key = poly, shape, tuple(self.indices.items())
        if key not in self.done:
            self.done[key] = self.sum(poly, shape)
        return self.done[key]

    def sum(self, poly: Poly, shape: Shape) -> Expr:
        if not shape.is_scalar and (explicit := arrays.explicit(self, poly, shape)) is not None:
            return explicit
        return added([self.term(factors, part, coefficient, shape) for (factors, part), coefficient in _ordered(poly)])

    def size(self, poly: Poly) -> Expr:
        if poly.atom is not None and poly.atom.kind is Kind.SYMBOL:
            return poly.atom.args[0]
        return canonical_size(Writer.sum(self, poly, SCALAR)) if poly else t.ZERO

    def square(self, size: Poly) -> Shape:
        return Shape(self.size(size), self.size(size))

    def named(self, index: Atom) -> Symbol:
        taken = self.taken.union(each.name for each in self.indices.values())
        size = self.size(sums.size_of(index))
        usual = [name for upper, name in self.habits if upper == size and name not in taken]
        self.indices[index] = Symbol(usual[0] if usual else fresh_name(taken, "ijklmrs"))
        return self.indices[index]

    @contextmanager
    def inside(self, *indices: Atom) -> Iterator[tuple[Symbol, ...]]:
        """Names for the indices of a sum, while its body is written."""
        outer = dict(self.indices)
        try:
            yield tuple(map(self.named, indices))
        finally:
            self.indices = outer

    # Products

    def term(self, factors: Factors, part: Atom, coefficient: Rational, shape: Shape) -> Expr:
        for atom, exponent in (*factors, (part, 1)):
            if atom.kind is not Kind.SUM or exponent != 1 or not (bases := monomials.fragile_bases(self.ring, atom)):
                continue
            others = without(factors, atom)
            own = tuple(
                p
                for p in others
                if p[0].kind is not Kind.SUM and bases & {p[0], *monomials.fragile_bases(self.ring, p[0])}
            )
            if own:
                index = self.ring.fresh_index(
                    sums.size_of(atom.args[0][0]), term_leaves((factors, part)).union(self.indices)
                )
                body = products.times(
                    self.ring, monomial(own), sums.reopened(self.ring, atom, atom.args[0][:1], (index,))
                )
                last = [self.reduction("sum", index, body, shape if atom is part else SCALAR)]
                last += [self.part(part, shape)] if atom is not part and not shape.is_scalar else []
                return self.product(tuple(pair for pair in others if pair not in own), coefficient, last)
        return self.product(factors, coefficient, [] if shape.is_scalar else [self.part(part, shape)])

    def product(self, factors: Factors, coefficient: Rational, last: list[Expr]) -> Expr:
        return monomials.product(self, factors, coefficient, last)

    def size_atom(self, atom: Atom) -> Atom:
        return self.ring.atom(Kind.ABS, atom) if signs.of_atom(self.ring, atom) & signs.NEGATIVE else atom

    # Scalars

    def atom(self, atom: Atom) -> Expr:
        args = atom.args
        match atom.kind:
            case Kind.SYMBOL:
                return args[0]
            case Kind.INDEX:
                return self.indices[atom]
            case Kind.PI:
                return t.PI
            case Kind.PRIME:
                return build.number(args[0])
            case Kind.GROUP:
                return self(args[0])
            case Kind.ABS if not signs.of_atom(self.ring, args[0]) & signs.POSITIVE:
                return self(-products.settled(self.ring, ((args[0], 1),)))
            case Kind.ABS:
                return build.apply("abs", self.atom(args[0]))
            case Kind.LOG:
                return build.apply("log", self.atom(self.size_atom(args[0])) if args else t.ZERO)
            case Kind.EXP | Kind.POWER:
                return self.product(((atom, 1),), 1, [])
            case Kind.APPLY:
                return self.function(args[0], args[1:])
            case Kind.CALL:
                return self.call(*args)
            case Kind.FORM:
                return self.form(args[0])
            case Kind.TRACE:
                return t.Trace(self.word(args[0]))
            case Kind.DET:
                return t.Det(self(args[0], self.square(args[1])))
            case Kind.EIGENVALUE:
                return t.Eigenvalue(self(args[0], self.square(args[1])), self(args[2]))
            case Kind.SUM:
                return self.summation(atom, SCALAR)
            case Kind.FOLD:
                indices, body = sums.opened(self.ring, atom, frozenset(self.indices))
                return self.reduction(args[0], indices[0], body, SCALAR)
        return self.opaque(atom)

    def opaque(self, atom: Atom) -> Expr:
        tree, symbols, values, _ = atom.args
        changed = [(a, b) for a, b in zip(symbols, values, strict=True) if b.atom is None or b.atom.args != (a,)]
        return substitute(tree, {symbol: self(value, symbol.shape) for symbol, value in changed})

    def function(self, name: str, arguments: tuple[Poly, ...]) -> Expr:
        if name in _COMPARISONS:
            left = Poly({term: value for term, value in arguments[0].items() if value > 0})
            return t.Indicator(t.Relation(_COMPARISONS[name], self(left), self(left - arguments[0])))
        if name == "power":
            return t.Power(*map(self, arguments))
        if name == "Phi_of_negative":
            return build.apply("Phi", self(-arguments[0]))
        if name == "gamma" and arguments[0].offset >= 1 and signs.is_integer(self.ring, arguments[0]):
            return build.apply("factorial", self(arguments[0].shifted(-1)))
        return build.apply(name, *map(self, arguments))

    def call(
        self, function: t.Function, member: tuple[Poly, ...], arguments: tuple[Poly, ...], entry: tuple, partials: tuple
    ) -> Expr:
        symbols = [Symbol("", axes) for axes in function.inputs]
        values = tuple(self(each, symbol.shape) for each, symbol in zip(arguments, symbols, strict=True))
        call = t.Call(function, tuple(map(self, member)), values)
        if is_entrywise(function) or not partials:
            return build.entry(replace(call, primes=len(partials)), *map(self, entry))
        taken = self.taken | names_in(call, *self.indices.values())
        for at, value in enumerate(values):
            own = isinstance(value, Symbol) and sum(value in each.free for each in values) == 1
            symbols[at] = (
                value if own and isinstance(value, Symbol) else replace(symbols[at], name=fresh_name(taken, "uvsyz"))
            )
            taken.add(symbols[at].name)
        result = build.entry(replace(call, arguments=tuple(symbols)), *map(self, entry))
        for position, place in partials:
            result = t.Derivative(result, build.entry(symbols[position], *map(self, place)))
        for symbol, value in zip(symbols, values, strict=True):
            result = result if symbol == value else t.At(result, symbol, value)
        return result

    # Words

    def form(self, word: Word) -> Expr:
        word = min(
            word, words.flipped(self.ring, word), key=lambda each: (_transposes(each), not arrays.is_unit(each[0]))
        )
        row, column = arrays.is_unit(word[0]), arrays.is_unit(word[-1])
        inner = word[row : len(word) - column]
        if not inner or not (row or column):
            return self.word(word)
        at = [self(letter.args[0][0]) for letter in (word[0],) * row + (word[-1],) * column]
        return t.Index(self.word(inner if row else words.flipped(self.ring, inner)), tuple(at))

    def word(self, word: Word) -> Expr:
        return arrays.word_tree(self, word)

    def part(self, part: Atom, shape: Shape) -> Expr:
        if part.kind is Kind.SUM:
            return self.summation(part, shape)
        return self.word(part.args[0]) if part else t.Identity(shape.rows)

    # Sums

    def summation(self, atom: Atom, shape: Shape) -> Expr:
        if shape.is_matrix and (sides := sums.halves(self.ring, atom)) is not None:
            row = self(words.transposed(self.ring, sides[1]), Shape(shape.columns, t.ONE))
            return t.Mul((self(sides[0], Shape(shape.rows, t.ONE)), build.transpose(row)))
        if not shape.is_scalar and (table := arrays.matrix_of_entries(self, atom)) is not None:
            return table
        word = letters_of(atom)
        fixed = [letter.leaves.isdisjoint(atom.args[0]) for letter in word]
        if len(word) > 1 and not all(fixed) and (fixed[0] or fixed[-1]):
            start, stop = fixed.index(False), fixed[::-1].index(False)
            inner = inverses.trimmed(self.ring, monomial((), atom), start, stop)
            middle = self(inner, Shape(self.size(word[start].rows), self.size(word[-1 - stop].columns)))
            return multiplied([self.word(word[:start]), middle, self.word(word[len(word) - stop :])])
        chosen = min(atom.args[0], key=lambda i: (not any(i in x.leaves and not arrays.is_unit(x) for x in word), i))
        index = self.ring.fresh_index(sums.size_of(chosen), atom.leaves.union(self.indices))
        return self.reduction("sum", index, sums.reopened(self.ring, atom, (chosen,), (index,)), shape)

    def reduction(self, operation: str, index: Atom, body: Poly, shape: Shape) -> Expr:
        size = self.size(sums.size_of(index))
        with self.inside(index) as (symbol,):
            if len(parts := by_part(body)) == 1 and not shape.is_scalar:
                ((part, scalar),) = parts.items()
                if (array := arrays.vector_of_entries(self, index, scalar, part)) is not None:
                    return array
            return t.Reduce(operation, symbol, t.ONE, size, self(body, shape))  # type: ignore[arg-type]


def _ordered(poly: Poly) -> list[tuple[Term, Rational]]:
    """Short terms first, though a number follows plain symbols: 1 + x², but n + 1."""
    if len(poly) == 1:
        return list(poly.items())
    plain = all(
        len(factors) <= 1 and all(a.kind in (Kind.SYMBOL, Kind.INDEX) and k == 1 for a, k in factors)
        for factors, _ in poly
    )

    def place(term: Term) -> tuple[object, ...]:
        return len(letters_of(term[1])), plain and not term[0], len(term[0]), term

    return sorted(poly.items(), key=lambda item: place(item[0]))


def _transposes(word: Word) -> int:
    return sum(letter.kind in (Kind.ARRAY, Kind.OPAQUE) and letter.args[-1] for letter in word)
