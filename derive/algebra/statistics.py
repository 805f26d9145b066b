"""A scalar, collected by the statistics of a variable: x, its square, its inverse, its logarithm and the others."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from derive.algebra.dependence import named_indices, normal_form, only_place, partition, roots_of
from derive.algebra.facts import Facts
from derive.algebra.normal import inverses, products, relations, signs, sums, words
from derive.algebra.normal.polynomial import ONE, UNIT, Atom, Kind, Poly, monomial, total
from derive.algebra.normal.ring import Ring
from derive.algebra.normal.substitution import renamed
from derive.algebra.trees import sum_over
from derive.tree import build
from derive.tree.nodes import SCALAR, Expr, Shape, Symbol

_POWERS = {1: "linear", 2: "quadratic", -1: "inverse"}


class Piece(NamedTuple):
    """The sum over `indices` of coefficient × statistic."""

    indices: tuple[Symbol, ...]
    sizes: tuple[Expr, ...]
    coefficient: Expr
    statistic: Expr

    @property
    def expr(self) -> Expr:
        return sum_over(self.indices, self.sizes, build.multiply(self.coefficient, self.statistic))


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
    ring, poly, write = normal_form(expr, facts, x)
    roots = roots_of(ring, x)
    constant, dependent = partition(poly, roots)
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
        pieces.append(
            Piece(*named_indices(write, indices), write(relations.reduced(ring, total(weights))), write(statistic))
        )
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


def _cofactor(ring: Ring, atom: Atom, letter: Atom, roots: frozenset[Atom]) -> Poly | None:
    """The B for which a form or a trace is tr(Bᵀ X)."""
    if atom.kind in (Kind.FORM, Kind.TRACE):
        for word in (atom.args[0], words.flipped(ring, atom.args[0])):
            if (at := only_place(ring, word, letter, roots)) is not None:
                return words.transposed(ring, words.spelt(ring, word[at + 1 :] + word[:at]))
    return None
