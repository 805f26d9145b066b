"""The shortest of the ways to write a normal form: factored, grouped, under one sum, with logarithms joined."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from derive.algebra.normal import factoring, inverses, products, signs, substitution, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Word,
    by_part,
    common_number,
    letters_of,
    raised,
    ratio,
    single,
    without,
)
from derive.algebra.normal.ring import Ring
from derive.algebra.writing.entrywise import as_array
from derive.algebra.writing.monomials import fragile_bases
from derive.algebra.writing.trees import added, cost, multiplied
from derive.algebra.writing.writer import Writer
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import SCALAR, Expr, Shape

_MOST_CHOICES, _LONGEST_FACTORED, _WORTH_OF_FACTORS = 120, 14, 5


class Notation(NamedTuple):
    """The arrays that the user always writes with subscripts (Σ xᵢ²), and those that they write whole (xᵀ x)."""

    subscripted: frozenset[Expr] = frozenset()
    whole: frozenset[Expr] = frozenset()


class Layout(Writer):
    def __init__(self, ring: Ring, sources: Iterable[Expr], notation: Notation) -> None:
        super().__init__(ring, sources)
        self.subscripted, self.whole = notation
        self.choices = _MOST_CHOICES
        self.costs: dict[Expr, int] = {}

    def cheapest(self, options: Iterable[Expr]) -> Expr:
        return min(options, key=lambda each: cost(each, self.costs))

    def sum(self, poly: Poly, shape: Shape) -> Expr:
        flat = super().sum(poly, shape)
        if len(poly) == 1 or self.choices <= 0:
            return flat
        if fragile := [atom for atom in poly.atoms if fragile_bases(self.ring, atom)]:
            # Only taking out the lowest power leaves a rest that is defined at 0.
            may_factor = shape.is_scalar and all(atom.kind is not Kind.SUM for atom in fragile)
            return self.cheapest([*(self.factored(poly) if may_factor else ()), flat])
        self.choices -= 1
        whole = self.scalar_products(poly) if shape.is_scalar else self.matrix_products(poly, shape)
        product = self.cheapest([*whole] or [flat])
        if not shape.is_scalar and len(by_part(poly)) == 1:
            return product
        other = self.cheapest([flat, *self.groupings(poly, shape)])
        return product if cost(product, self.costs) <= cost(other, self.costs) + _WORTH_OF_FACTORS else other

    def seam(self, word: Word) -> int | None:
        """Where a product of arrays is better written as a sum."""
        wanted = [x.kind is Kind.ARRAY and x.args[0].args[0] in self.subscripted for x in word]
        plain = [x.kind is not Kind.BASIS for x in word]
        return next(
            (k for k in range(1, len(word)) if plain[k - 1] and plain[k] and (wanted[k - 1] or wanted[k])), None
        )

    def form(self, word: Word) -> Expr:
        if (at := self.seam(word)) is None:
            return super().form(word)
        index = self.ring.fresh_index(word[at].rows, self.ring.word(word).leaves.union(self.indices))
        return self.reduction("sum", index, sums.unjoined(self.ring, word, at, index), SCALAR)

    def factored(self, poly: Poly) -> Iterator[Expr]:
        number, factors = factoring.factorised(self.ring, poly) if len(poly) <= _LONGEST_FACTORED else (0, ())
        if not number or (len(factors) == 1 and factors[0][1] == 1 and number in (1, -1)):
            return
        for atom, exponent in factors if number < 0 else ():
            if atom.kind is Kind.GROUP and exponent == 1 and signs.of_atom(self.ring, atom) == signs.ANY:
                yield self.product(without(factors, atom), -number, [self(-atom.args[0])])
                break
        yield self.product(factors, number, [])

    def scalar_products(self, poly: Poly) -> Iterator[Expr]:
        yield from self.factored(poly)
        number, shared = _shared(poly)
        if shared or number != 1:
            rest = factoring.shifted_by(self.ring, poly, raised(shared, -1)).scaled(ratio(1, number))
            yield self.product(shared, number, [self(rest)])
        yield from self.joined_logarithms(poly)

    def joined_logarithms(self, poly: Poly) -> Iterator[Expr]:
        weights: dict[Atom, Poly] = {}
        for (factors, _), coefficient in poly.items():
            logs = [pair for pair in factors if pair[0].kind is Kind.LOG]
            if len(logs) == 1 and logs[0][1] == 1 and logs[0][0].args:
                weights.setdefault(logs[0][0], Poly())[without(factors, logs[0][0]), UNIT] = coefficient
        for weight in list(dict.fromkeys(weights.values()))[:2]:
            alike = [(log, k) for log, own in weights.items() for k in (1, -1, 2, -2) if own == weight.scaled(k)]
            if len(alike) > 1:
                factors = tuple(sorted((log.args[0], k) for log, k in alike))
                if signs.of_term(factors, 1, lambda atom: signs.of_atom(self.ring, atom)) & signs.NEGATIVE:
                    factors = tuple(sorted((self.size_atom(atom), k) for atom, k in factors))
                inner = self.product(factors, 1, [])
                rest = poly - products.times(self.ring, weight, Poly({(((log, 1),), UNIT): k for log, k in alike}))
                joined = multiplied([self(weight), build.apply("log", inner)])
                yield added([joined, self(rest)] if rest else [joined])

    def matrix_products(self, poly: Poly, shape: Shape) -> Iterator[Expr]:
        ring = self.ring
        if len(parts := by_part(poly)) == 1:
            ((part, scalar),) = parts.items()
            yield multiplied([self(scalar), self.part(part, shape)])
            return
        number, shared = _shared(poly)
        if shared or number != 1:
            rest = factoring.shifted_by(ring, poly, raised(shared, -1)).scaled(ratio(1, number))
            yield self.product(shared, number, [self(rest, shape)])
        scale, core = inverses.content(ring, poly)
        if scale.value is None and core:
            yield multiplied([self(scale), self(core, shape)])
        if (first := inverses.shared_letter(poly, 0)) is not None and first.columns != ONE:
            rest_shape = Shape(self.size(first.columns), shape.columns)
            yield self.chain(self.word((first,)), self(inverses.trimmed(ring, poly, 1, 0), rest_shape))
        if (last := inverses.shared_letter(poly, -1)) is not None and last.rows != ONE:
            rest_shape = Shape(shape.rows, self.size(last.rows))
            yield self.chain(self(inverses.trimmed(ring, poly, 0, 1), rest_shape), self.word((last,)))
        if (outer := inverses.outer_factors(ring, poly)) is not None and len(outer[2]) == 1:
            (left_scale, column), (right_scale, row) = (inverses.content(ring, each) for each in outer[:2])
            sides = (
                self(column, Shape(shape.rows, t.ONE)),
                self(words.transposed(ring, row), Shape(shape.columns, t.ONE)),
            )
            scale = products.product(ring, (left_scale, right_scale, inverses.inverse(ring, outer[2], ONE)))
            yield multiplied([self(scale), self.chain(sides[0], build.transpose(sides[1]))])

    def chain(self, left: Expr, right: Expr) -> Expr:
        """The product of two arrays, with their scalar factors in front."""
        flat = multiplied([left, right])
        inner = flat.operand if isinstance(flat, t.Neg) else flat
        factors = sorted(inner.factors if isinstance(inner, t.Mul) else (inner,), key=lambda x: not x.shape.is_scalar)
        result = build.multiply(*factors)
        return flat if result.shape != flat.shape else t.Neg(result) if inner is not flat else result

    def groupings(self, poly: Poly, shape: Shape) -> Iterator[Expr]:
        def is_sum(atom: Atom) -> bool:
            return atom.kind is Kind.SUM or (atom.kind is Kind.FORM and self.seam(atom.args[0]) is not None)

        summed = Poly({x: c for x, c in poly.items() if any(k == 1 and is_sum(a) for a, k in (*x[0], (x[1], 1)))})
        for chosen in dict.fromkeys((summed, poly)) if summed else ():
            gathered = sums.under_one_sum(self.ring, chosen, self.seam)
            if gathered is not None and len(gathered[2]) < len(chosen) - 1:
                index, body, rest = gathered
                rest = rest + poly - chosen
                yield added([self.gathered(index, body, shape), *[self(rest, shape)] * bool(rest)])
        counts = Counter(key for term in poly for key in _features(term))
        shared = [(count * _worth(key), key) for key, count in counts.items() if 1 < count < len(poly)]
        for _, key in sorted(shared, key=lambda pair: -pair[0])[: 2 if len(poly) <= 6 else 1]:
            group = Poly({term: value for term, value in poly.items() if key in _features(term)})
            yield added([self(poly - group, shape), self(group, shape)])

    def gathered(self, index: Atom, body: Poly, shape: Shape) -> Expr:
        """A sum with the factors that do not vary in front of it."""
        if not body:
            return build.zeros(shape)
        number, shared = _shared(body)
        shared = tuple(pair for pair in shared if index not in pair[0].leaves)
        body = factoring.shifted_by(self.ring, body, raised(shared, -1)).scaled(ratio(1, number))
        return self.product(shared, number, [self.reduction("sum", index, body, shape)])

    def inner_products(self, index: Atom, body: Poly) -> Iterator[Expr]:
        """Σᵢ vᵢ f(xᵢ) is vᵀ f(x), for a user who writes v whole."""
        for atom, exponent in _shared(body)[1] if body else ():
            entry = self.ring.word(atom.args[0]) if atom.kind is Kind.FORM and exponent == 1 else UNIT
            roots = {leaf.args[0] for leaf in entry.leaves if leaf.kind is Kind.SYMBOL}
            if roots and roots <= self.whole:
                with self.inside(index) as symbols:
                    sides = (single(atom), factoring.shifted_by(self.ring, body, ((atom, -1),)))
                    left, right = (as_array(self(x), symbols, (self.size(sums.size_of(index)),)) for x in sides)
                if left is not None and right is not None and self.subscripted.isdisjoint(right.free):
                    yield t.Mul((build.transpose(left), right))

    def reduction(self, operation: str, index: Atom, body: Poly, shape: Shape) -> Expr:
        """From 0 or from 2, where that is shorter than from 1."""
        plain, size = super().reduction(operation, index, body, shape), sums.size_of(index)
        if isinstance(plain, t.Reduce) and operation == "sum" and shape.is_scalar:
            plain = self.cheapest([*self.inner_products(index, body), plain])
        if not isinstance(plain, t.Reduce) or not size.offset or size.value is not None:
            return plain
        with self.inside(index) as (symbol,):
            counter = single(self.ring.atom(Kind.SYMBOL, symbol)).shifted(size.offset)
            inner = self(substitution.substituted(self.ring, body, {index: counter}), shape)
        lower, upper = build.number(1 - size.offset), self.size(size.shifted(-size.offset))
        return self.cheapest([plain, replace(plain, index=symbol, lower=lower, upper=upper, body=inner)])


def _shared(poly: Poly) -> tuple[Rational, Factors]:
    """The number and the factors that all terms have."""
    tables = [dict(factors) for factors, _ in poly]
    shared = []
    for atom in tables[0]:
        exponents = [table.get(atom, 0) for table in tables]
        if min(exponents) > 0 or max(exponents) < 0:
            shared.append((atom, min(exponents) if exponents[0] > 0 else max(exponents)))
    return common_number(poly.values()) * (-1 if max(poly.values()) < 0 else 1), tuple(shared)


def _features(term: tuple[Factors, Atom]) -> list[tuple[str, Atom]]:
    """What a term may have in common with others."""
    factors, part = term
    # Powers of one symbol stay apart, which keeps a polynomial from being nested as in Horner's scheme.
    found = [("below" if own < 0 else f"above {own if x.kind is Kind.SYMBOL else ''}", x) for x, own in factors]
    word = letters_of(part)
    return found + [("part", part)] + ([("first", word[0]), ("last", word[-1])] if word else [])


def _worth(feature: tuple[str, Atom]) -> int:
    name, atom = feature
    plain = atom.kind in (Kind.SYMBOL, Kind.ARRAY, Kind.PRIME, Kind.PI, Kind.INDEX)
    return (2 if plain else 5) + (name == "below") + (name == "part")
