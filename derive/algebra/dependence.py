"""Taking an expression apart by how it depends on a variable."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from derive.algebra.facts import Facts
from derive.algebra.normal import powers, sums
from derive.algebra.normal.polynomial import Atom, Kind, Poly, Stuck, Word, by_power, single, term_leaves
from derive.algebra.normal.ring import Ring
from derive.algebra.trees import sum_over
from derive.algebra.writing.writer import Writer
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol


def normal_form(expr: Expr, facts: Facts, *others: Expr) -> tuple[Ring, Poly, Writer]:
    read = facts.reader()
    return read.ring, read.reduced(expr), Writer(read.ring, (expr, *others, *facts.conditions))


def roots_of(ring: Ring, symbols: Symbol | Iterable[Symbol]) -> frozenset[Atom]:
    symbols = [symbols] if isinstance(symbols, Symbol) else list(symbols)
    if any(symbol in ring.known.values for symbol in symbols):
        raise Stuck("the facts fix the variable")
    return frozenset(ring.atom(Kind.SYMBOL, symbol) for symbol in symbols)


def expand(expr: Expr, facts: Facts, thorough: bool = False) -> Expr:
    """A flat sum of terms."""
    if thorough:
        read = facts.reader(thorough)
        return Writer(read.ring, (expr, *facts.conditions))(read.reduced(expr), expr.shape)
    if isinstance(expr, t.Number) and expr.value.denominator == 1:
        return expr
    if expr not in facts.expansions:
        _, poly, write = normal_form(expr, facts)
        facts.expansions[expr] = write(poly, expr.shape)
    return facts.expansions[expr]


class Term(NamedTuple):
    """The sum over `indices`, each in 1…size, of a number times powers of scalars."""

    indices: tuple[Symbol, ...]
    sizes: tuple[Expr, ...]
    factors: tuple[tuple[Expr, Fraction], ...]
    coefficient: Fraction

    @property
    def expr(self) -> Expr:
        factors = [base if own == 1 else t.Power(base, build.number(own)) for base, own in self.factors]
        return sum_over(self.indices, self.sizes, build.multiply(build.number(self.coefficient), *factors))


def named_indices(write: Writer, indices: sums.Indices) -> tuple[tuple[Symbol, ...], tuple[Expr, ...]]:
    write.indices.clear()
    return tuple(map(write.named, indices)), tuple(write.size(sums.size_of(index)) for index in indices)


def terms(expr: Expr, facts: Facts) -> list[Term]:
    ring, poly, write = normal_form(expr, facts)
    found = []
    for term, number in poly.items():
        for indices, body in sums.flattened(ring, term):
            (((factors, _), coefficient),) = body.items()
            symbols, sizes = named_indices(write, indices)
            pairs = [
                (write(single(atom, own)), Fraction(1))
                if atom.kind is Kind.POWER
                else (write.atom(atom), Fraction(own))
                for atom, own in factors
            ]
            found.append(Term(symbols, sizes, tuple(pairs), Fraction(number * coefficient)))
    return found


def partition(poly: Poly, roots: frozenset[Atom]) -> tuple[Poly, Poly]:
    free = Poly({term: value for term, value in poly.items() if roots.isdisjoint(term_leaves(term))})
    return free, poly - free


def only_place(ring: Ring, word: Word, letter: Atom, roots: frozenset[Atom]) -> int | None:
    places = [at for at, each in enumerate(word) if not roots.isdisjoint(each.leaves)]
    return places[0] if len(places) == 1 and word[places[0]] == letter else None


def split(expr: Expr, symbols: Symbol | Iterable[Symbol], facts: Facts) -> tuple[Expr, Expr]:
    """The terms without the symbols, and those with them."""
    ring, poly, write = normal_form(expr, facts)
    free, dependent = partition(poly, roots_of(ring, symbols))
    return write(free, expr.shape), write(dependent, expr.shape)


def factor_out(expr: Expr, symbols: Symbol | Iterable[Symbol], facts: Facts) -> tuple[Expr, Expr]:
    """The factors of a scalar without the symbols, and those with them."""
    ring, poly, write = normal_form(expr, facts)
    roots, (coefficient, factors) = roots_of(ring, symbols), powers.factorised(ring, poly)
    free = tuple(pair for pair in factors if roots.isdisjoint(pair[0].leaves))
    dependent = tuple(pair for pair in factors if pair not in free)
    return write.product(free, coefficient, []), write.product(dependent, 1, [])


def polynomial(expr: Expr, x: Symbol, facts: Facts) -> dict[int, Expr] | None:
    ring, poly, write = normal_form(expr, facts)
    (root,) = roots_of(ring, x)
    found = by_power(poly, root)
    if any(degree < 0 or degree.denominator > 1 or root in each.leaves for degree, each in found.items()):
        return None
    return {int(degree): write(each, expr.shape) for degree, each in sorted(found.items())}
