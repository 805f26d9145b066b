"""Taking an expression apart by how it depends on a variable."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from derive.algebra.facts import Facts
from derive.algebra.normal import inverses, powers, products, relations, signs, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Kind,
    Poly,
    Stuck,
    Word,
    by_power,
    letters_of,
    monomial,
    single,
    term_leaves,
    total,
)
from derive.algebra.normal.ring import Ring
from derive.algebra.normal.substitution import renamed
from derive.algebra.writing.trees import multiplied
from derive.algebra.writing.writer import Writer
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import SCALAR, Expr, Shape, Symbol

_POWERS = {1: "linear", 2: "quadratic", -1: "inverse"}


def _normal(expr: Expr, facts: Facts, *others: Expr) -> tuple[Ring, Poly, Writer]:
    read = facts.reader()
    return read.ring, read.reduced(expr), Writer(read.ring, (expr, *others, *facts.conditions))


def _roots(ring: Ring, symbols: Symbol | Iterable[Symbol]) -> frozenset[Atom]:
    symbols = [symbols] if isinstance(symbols, Symbol) else list(symbols)
    if any(symbol in ring.known.values for symbol in symbols):
        raise Stuck("the facts fix the variable")
    return frozenset(ring.atom(Kind.SYMBOL, symbol) for symbol in symbols)


def expand(expr: Expr, facts: Facts) -> Expr:
    """A flat sum of terms."""
    if isinstance(expr, t.Number) and expr.value.denominator == 1:
        return expr
    if expr not in facts.expansions:
        _, poly, write = _normal(expr, facts)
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
        return _total(self.indices, self.sizes, build.multiply(build.number(self.coefficient), *factors))


def _total(indices: tuple[Symbol, ...], sizes: tuple[Expr, ...], body: Expr) -> Expr:
    for index, size in zip(indices, sizes, strict=True):
        body = build.total(index, size, body)
    return body


def _named(write: Writer, indices: sums.Indices) -> tuple[tuple[Symbol, ...], tuple[Expr, ...]]:
    write.indices.clear()
    return tuple(map(write.named, indices)), tuple(write.size(sums.size_of(index)) for index in indices)


def terms(expr: Expr, facts: Facts) -> list[Term]:
    ring, poly, write = _normal(expr, facts)
    found = []
    for term, number in poly.items():
        for indices, body in sums.flattened(ring, term):
            (((factors, _), coefficient),) = body.items()
            symbols, sizes = _named(write, indices)
            pairs = [
                (write(single(atom, own)), Fraction(1))
                if atom.kind is Kind.POWER
                else (write.atom(atom), Fraction(own))
                for atom, own in factors
            ]
            found.append(Term(symbols, sizes, tuple(pairs), Fraction(number * coefficient)))
    return found


def _partition(poly: Poly, roots: frozenset[Atom]) -> tuple[Poly, Poly]:
    free = Poly({term: value for term, value in poly.items() if roots.isdisjoint(term_leaves(term))})
    return free, poly - free


def split(expr: Expr, symbols: Symbol | Iterable[Symbol], facts: Facts) -> tuple[Expr, Expr]:
    """The terms without the symbols, and those with them."""
    ring, poly, write = _normal(expr, facts)
    free, dependent = _partition(poly, _roots(ring, symbols))
    return write(free, expr.shape), write(dependent, expr.shape)


def factor_out(expr: Expr, symbols: Symbol | Iterable[Symbol], facts: Facts) -> tuple[Expr, Expr]:
    """The factors of a scalar without the symbols, and those with them."""
    ring, poly, write = _normal(expr, facts)
    roots, (coefficient, factors) = _roots(ring, symbols), powers.factorised(ring, poly)
    free = tuple(pair for pair in factors if roots.isdisjoint(pair[0].leaves))
    dependent = tuple(pair for pair in factors if pair not in free)
    return write.product(free, coefficient, []), write.product(dependent, 1, [])


def polynomial(expr: Expr, x: Symbol, facts: Facts) -> dict[int, Expr] | None:
    ring, poly, write = _normal(expr, facts)
    (root,) = _roots(ring, x)
    found = by_power(poly, root)
    if any(degree < 0 or degree.denominator > 1 or root in each.leaves for degree, each in found.items()):
        return None
    return {int(degree): write(each, expr.shape) for degree, each in sorted(found.items())}


class Piece(NamedTuple):
    """The sum over `indices` of coefficient × statistic."""

    indices: tuple[Symbol, ...]
    sizes: tuple[Expr, ...]
    coefficient: Expr
    statistic: Expr

    @property
    def expr(self) -> Expr:
        return _total(self.indices, self.sizes, build.multiply(self.coefficient, self.statistic))


@dataclass(frozen=True)
class Collected:
    """A scalar as constant + ⟨linear, x⟩ + xᵀ quadratic x + ⟨inverse, x⁻¹⟩ + ⟨log, log x⟩ + others.

    For a vector, x⁻¹ and log x go entry by entry. For a matrix they are the inverse and log det.
    """

    facts: Facts
    constant: Expr
    others: tuple[Piece, ...]
    linear: Expr | None = None
    quadratic: Expr | None = None
    inverse: Expr | None = None
    log: Expr | None = None

    def coefficient(self, statistic: Expr) -> Expr | None:
        """Of a piece without indices."""
        read = self.facts.reader()
        wanted = read.reduced(statistic)
        return next((x.coefficient for x in self.others if not x.indices and read.reduced(x.statistic) == wanted), None)


def collect(expr: Expr, x: Symbol, facts: Facts) -> Collected:
    ring, poly, write = _normal(expr, facts, x)
    roots = _roots(ring, x)
    constant, dependent = _partition(poly, roots)
    variable = None if x.family else facts.reader()(x)
    found: dict[str, list[Poly]] = {}
    others: dict[tuple[sums.Indices, Poly], list[Poly]] = {}
    for term, number in dependent.items():
        for indices, body in sums.flattened(ring, term):
            (((factors, _), coefficient),) = body.items()
            own = tuple(pair for pair in factors if not roots.isdisjoint(pair[0].leaves))
            weight = monomial(tuple(pair for pair in factors if pair not in own), UNIT, coefficient * number)
            if not own:
                constant += sums.summed(ring, indices, weight)
            elif variable is not None and (known := _recognised(ring, own, variable, roots)) is not None:
                found.setdefault(known[0], []).append(
                    sums.summed(ring, indices, products.times(ring, weight, known[1]))
                )
            else:
                _add_piece(ring, others, indices, monomial(own), weight)
    shapes = {"quadratic": Shape(x.shape.rows, x.shape.rows), "log": SCALAR if x.shape.is_matrix else x.shape}
    totals = {name: relations.reduced(ring, total(polys)) for name, polys in found.items()}
    for name in totals:
        if name == "quadratic" or (name != "log" and x in ring.known.symmetric):
            totals[name] = (totals[name] + words.transposed(ring, totals[name])).scaled(Fraction(1, 2))
    fields = {name: write(each, shapes.get(name, x.shape)) for name, each in totals.items() if each}
    fixed, pieces = write(constant), []
    for (indices, statistic), weights in others.items():
        pieces.append(Piece(*_named(write, indices), write(relations.reduced(ring, total(weights))), write(statistic)))
    return Collected(facts, fixed, tuple(pieces), **fields)


def _add_piece(ring: Ring, pieces: dict, indices: sums.Indices, statistic: Poly, weight: Poly) -> None:
    """Name the statistic's indices alike in all terms, and sum the weight over the others."""
    kept = tuple(index for index in indices if index in statistic.leaves)
    weight = sums.summed(ring, tuple(index for index in indices if index not in kept), weight)
    names: list[Atom] = []
    for index in kept:
        names.append(ring.fresh_index(sums.size_of(index), names))
    for (factors, _), number in renamed(ring, statistic, kept, tuple(names)).items():
        share = renamed(ring, weight, kept, tuple(names)).scaled(number)
        pieces.setdefault((tuple(names), monomial(factors)), []).append(share)


def _recognised(ring: Ring, factors: tuple, variable: Poly, roots: frozenset[Atom]) -> tuple[str, Poly] | None:
    """Which standard statistic a product is, and its coefficient."""
    atom, exponent = factors[0]
    logged = atom.args[0] if factors == ((atom, 1),) and atom.kind is Kind.LOG else None
    if logged is not None and signs.of_atom(ring, logged) & signs.NEGATIVE:
        return None
    letter = words.as_letter(variable)
    if letter is None:
        name = _POWERS.get(exponent) if factors == ((variable.atom, exponent),) else None
        return ("log", ONE) if logged == variable.atom else (name, ONE) if name else None
    if letter.columns != ONE:
        if logged is not None:
            is_volume = logged.kind is Kind.DET and logged.args[0] in (variable, words.transposed(ring, variable))
            return ("log", ONE) if is_volume else None
        undone = (
            words.as_letter(inverses.inverse(ring, variable, letter.rows)) if letter.rows == letter.columns else None
        )
        for name, each in (("linear", letter), ("inverse", undone)):
            if (
                each is not None
                and factors == ((atom, 1),)
                and (rest := _cofactor(ring, atom, each, roots)) is not None
            ):
                return name, rest
        return None
    if logged is not None or factors == ((atom, -1),):
        unit = _cofactor(ring, logged or atom, letter, roots)
        is_entry = unit is not None and (each := words.as_letter(unit)) is not None and each.kind is Kind.BASIS
        return ("log" if logged else "inverse", unit) if is_entry and unit is not None else None
    if any(own not in (1, 2) for _, own in factors):
        return None
    sides = [_cofactor(ring, each, letter, roots) for each, own in factors for _ in range(own)]
    if len(sides) == 1 and sides[0] is None and atom.kind is Kind.FORM:
        word = atom.args[0]
        ends = words.flip(ring, word[0]), word[-1]
        plain = ends == (letter, letter) and all(roots.isdisjoint(x.leaves) for x in word[1:-1])
        return ("quadratic", words.spelt(ring, word[1:-1])) if plain else None
    if len(sides) > 2 or sides[0] is None or sides[-1] is None:
        return None
    if len(sides) == 1:
        return "linear", sides[0]
    return "quadratic", products.times(ring, sides[0], words.transposed(ring, sides[-1]))


def _only_place(ring: Ring, word: Word, letter: Atom, roots: frozenset[Atom]) -> int | None:
    places = [at for at, each in enumerate(word) if not roots.isdisjoint(each.leaves)]
    return places[0] if len(places) == 1 and word[places[0]] == letter else None


def _cofactor(ring: Ring, atom: Atom, letter: Atom, roots: frozenset[Atom]) -> Poly | None:
    """The B for which a form or a trace is tr(Bᵀ X)."""
    if atom.kind in (Kind.FORM, Kind.TRACE):
        for word in (atom.args[0], words.flipped(ring, atom.args[0])):
            if (at := _only_place(ring, word, letter, roots)) is not None:
                return words.transposed(ring, words.spelt(ring, word[at + 1 :] + word[:at]))
    return None


def linear_map(expr: Expr, x: Symbol, facts: Facts) -> tuple[list[tuple[Expr, Expr]], Expr] | None:
    """Pairs (L, R) and a constant, for which the expression is Σ L x R + constant."""
    if x.shape.is_scalar:
        degrees = polynomial(expr, x, facts)
        if degrees is None or max(degrees, default=0) > 1:
            return None
        return [(degrees[1], t.ONE)] if 1 in degrees else [], degrees.get(0, build.zeros(expr.shape))
    ring, poly, write = _normal(expr, facts, x)
    roots, letter = _roots(ring, x), words.as_letter(facts.reader()(x))
    constant, dependent = _partition(poly, roots)
    assert letter is not None
    lefts: dict[Poly, list[Poly]] = {}
    for term, number in dependent.items():
        for indices, body in sums.flattened(ring, term):
            sides = _sides(ring, body.scaled(number), letter, roots, indices)
            if sides is None:
                return None
            lefts.setdefault(sides[1], []).append(sides[0])
    rights: dict[Poly, list[Poly]] = {}
    for right, polys in lefts.items():
        whole = relations.reduced(ring, total(polys))
        scale, left = (ONE, whole) if list(lefts) == [ONE] else inverses.content(ring, whole)
        rights.setdefault(left, []).append(products.times(ring, scale, right))

    def written(side: Poly, shape: Shape) -> Expr:
        return write(relations.reduced(ring, side), shape if any(part for _, part in side) else SCALAR)

    shapes = Shape(expr.shape.rows, x.shape.rows), Shape(x.shape.columns, expr.shape.columns)
    pairs = [(written(left, shapes[0]), written(total(polys), shapes[1])) for left, polys in rights.items() if left]
    return pairs, write(constant, expr.shape)


def _sides(
    ring: Ring, body: Poly, letter: Atom, roots: frozenset[Atom], indices: sums.Indices
) -> tuple[Poly, Poly] | None:
    (((factors, part), coefficient),) = body.items()
    own = [pair for pair in factors if not roots.isdisjoint(pair[0].leaves)]
    weight = monomial(tuple(pair for pair in factors if pair not in own), UNIT, coefficient)
    word = letters_of(part)
    if not own and (at := _only_place(ring, word, letter, roots)) is not None:
        left, right = words.spelt(ring, word[:at]), words.spelt(ring, word[at + 1 :])
    elif len(own) == 1 and own[0][1] == 1 and own[0][0].kind is Kind.FORM and roots.isdisjoint(part.leaves):
        # A scalar aᵀ X b goes where the word is one wide.
        form = own[0][0].args[0]
        form = form if letter in form else words.flipped(ring, form)
        gap = words.pinch(word) if word and word[-1].columns != ONE else len(word)
        if (at := _only_place(ring, form, letter, roots)) is None or gap is None:
            return None
        left, right = words.spelt(ring, word[:gap] + form[:at]), words.spelt(ring, form[at + 1 :] + word[gap:])
    else:
        return None
    if right.leaves.isdisjoint(indices):
        return sums.summed(ring, indices, products.times(ring, weight, left)), right
    return (
        (left, sums.summed(ring, indices, products.times(ring, weight, right)))
        if left.leaves.isdisjoint(indices)
        else None
    )


def solve_linear(expr: Expr, x: Symbol, facts: Facts) -> tuple[Expr, Expr] | None:
    """The x at which the expression is 0, and the matrix that must be invertible for that."""
    found = linear_map(expr, x, facts)
    if found is None or len(found[0]) != 1 or expr.shape != x.shape:
        return None
    (left, right), constant = found[0][0], found[1]
    value = multiplied([build.inverse(left), t.Neg(constant), *[build.inverse(right)] * (right != t.ONE)])
    if left.shape.is_scalar or right.shape.is_scalar:
        return value, build.multiply(left, right)
    return value, build.multiply(t.Det(left), t.Det(right))
