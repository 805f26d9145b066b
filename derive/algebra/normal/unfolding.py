"""Rewritings that make a form longer, but the same for more of the expressions that are equal."""

from __future__ import annotations

from collections.abc import Callable

from derive.algebra.normal import determinants, inverses, powers, products, special, substitution, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Kind,
    Poly,
    Stuck,
    Word,
    all_atoms,
    constant,
    letters_of,
    monomial,
    ratio,
    single,
    total,
)
from derive.algebra.normal.ring import Ring

_LONGEST_SPELT_OUT = 4


def joined_exponents(ring: Ring, poly: Poly) -> Poly:
    """Add up the exponents in each term, so that fractions and equations among them can cancel."""

    def step(inner: Poly) -> Poly:
        pieces = []
        for (factors, part), coefficient in inner.items():
            exponent = total(monomial(atom.args[0], UNIT, own) for atom, own in factors if atom.kind is Kind.EXP)
            rest = monomial(tuple(pair for pair in factors if pair[0].kind is not Kind.EXP), part, coefficient)
            pieces.append(products.times(ring, rest, powers.exp(ring, special.standard(ring, exponent))))
        return total(pieces)

    return substitution.everywhere(ring, poly, step) if any(a.kind is Kind.EXP for a in all_atoms(poly)) else poly


def by_two_values(ring: Ring, poly: Poly) -> Poly:
    """f(b) = (1 − b) f(0) + b f(1) for b in {0, 1}, and alike for any two values."""

    def step(inner: Poly) -> Poly:
        for _, value, (first, second) in substitution.instances(ring, ring.known.two_valued, inner):
            atom = value.atom
            if atom is None or not any(each != atom and atom in all_atoms(single(each)) for each in inner.atoms):
                continue
            try:
                low, high = (substitution.substituted(ring, inner, {atom: constant(x)}) for x in (first, second))
            except Stuck:
                continue
            inner = low + products.times(ring, value.shifted(-first).scaled(ratio(1, second - first)), high - low)
        return inner

    return substitution.everywhere(ring, poly, step) if ring.known.two_valued else poly


def by_blocks(ring: Ring, poly: Poly) -> Poly:
    """Write an identity that stands beside block matrices in their blocks."""
    ends = [word[0] for _, part in poly if (word := letters_of(part)) and word[0].kind is Kind.EMBED]
    if not ends or ends[0].args[2]:
        return poly
    frames = [words.embedding(ring, ends[0].args[0], k) for k in range(len(ends[0].args[0]))]
    return products.times(ring, total(products.times(ring, x, words.transposed(ring, x)) for x in frames), poly)


def _is_short(size: Poly) -> bool:
    return size.value is not None and 1 < size.value <= _LONGEST_SPELT_OUT


def _has_short_side(letter: Atom) -> bool:
    return _is_short(letter.rows) or _is_short(letter.columns)


def _identity(ring: Ring, size: Poly) -> Poly:
    """In entries, if it is short."""
    places = [constant(k + 1) for k in range(int(size.offset))] if _is_short(size) else []
    return total(words.placed(ring, ONE, at, at, size, size) for at in places) or ONE


def by_entries(ring: Ring, poly: Poly) -> Poly:
    """Write out the products, traces, determinants and inverses of arrays with a few entries."""

    def explicit(matrix: Poly, size: Poly) -> Poly:
        return products.product(ring, (_identity(ring, size), step(matrix), _identity(ring, size)))

    def spelt_out(word: Word) -> Poly:
        pieces = [_identity(ring, word[0].rows)]
        for letter in word:
            if letter.kind is Kind.INVERSE and _is_short(letter.rows):
                pieces.append(inverses.adjugate_inverse(ring, explicit(letter.args[0], letter.rows), letter.rows))
            else:
                pieces.append(words.of_letter(ring, letter))
            pieces.append(_identity(ring, letter.columns))
        return products.product(ring, pieces)

    def change(atom: Atom) -> Poly | None:
        if atom.kind is Kind.DET and _is_short(atom.args[1]):
            return determinants.of_grid(ring, inverses.as_grid(ring, explicit(*atom.args), atom.args[1]))
        if atom.kind in (Kind.FORM, Kind.WORD, Kind.TRACE) and any(map(_has_short_side, atom.args[0])):
            value = spelt_out(atom.args[0])
            return words.trace(ring, value, atom.args[0][0].rows) if atom.kind is Kind.TRACE else value
        return None

    def step(inner: Poly) -> Poly:
        return substitution.map_atoms(ring, inner, change)

    short = any(atom.kind is Kind.ARRAY and _has_short_side(atom) for atom in all_atoms(poly))
    return substitution.everywhere(ring, poly, step) if short else poly


STEPS: tuple[tuple[Callable[[Ring, Poly], Poly], str], ...] = (
    (joined_exponents, "add up the exponents"),
    (by_two_values, "take each of the two values in turn"),
    (by_blocks, "compare block by block"),
    (by_entries, "write out the entries"),
)
