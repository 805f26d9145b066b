"""Letters and words: products of matrices, their transposes, entries and traces."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from derive.algebra.normal import inverses, products, special, sums
from derive.algebra.normal.polynomial import ONE, ZERO, Atom, Kind, Poly, Word, by_part, monomial, single, total
from derive.algebra.normal.ring import Ring, remembered


def of_letter(ring: Ring, letter: Atom) -> Poly:
    return spelt(ring, (letter,))


def as_letter(poly: Poly) -> Atom | None:
    if len(poly) == 1:
        (((factors, part), coefficient),) = poly.items()
        if coefficient == 1 and not factors and part.kind is Kind.WORD and len(part.args[0]) == 1:
            return part.args[0][0]
    return None


def basis(ring: Ring, indices: tuple[Poly, ...], sizes: tuple[Poly, ...]) -> Poly:
    """The column with a single 1."""
    kept = [(index, size) for index, size in zip(indices, sizes, strict=True) if size != ONE]
    if not kept:
        return ONE
    indices, sizes = zip(*kept, strict=True)
    length = products.product(ring, sizes)
    if len(kept) > 1 and all(each.value is not None for each in (*indices, *sizes)):
        position = ZERO
        for index, size in kept:
            position = products.times(ring, position, size) + index.shifted(-1)
        indices, sizes = (position.shifted(1),), (length,)
    return of_letter(ring, ring.letter(length, ONE, Kind.BASIS, indices, sizes, False))


def unit(ring: Ring, index: Poly, size: Poly) -> Poly:
    return basis(ring, (index,), (size,))


def unit_row(ring: Ring, index: Poly, size: Poly) -> Poly:
    return transposed(ring, unit(ring, index, size))


def entry(ring: Ring, matrix: Poly, row: Poly, column: Poly, rows: Poly, columns: Poly) -> Poly:
    return products.product(ring, (unit_row(ring, row, rows), matrix, unit(ring, column, columns)))


def placed(ring: Ring, value: Poly, row: Poly, column: Poly, rows: Poly, columns: Poly) -> Poly:
    """The matrix with one entry that is not 0."""
    return products.product(ring, (value, unit(ring, row, rows), unit_row(ring, column, columns)))


def embedding(ring: Ring, sizes: tuple[Poly, ...], position: int) -> Poly:
    """What puts one block of rows in its place."""
    if len(sizes) == 1:
        return ONE
    whole, own, before = total(sizes), sizes[position], total(sizes[:position])
    if whole.value is not None and own.value is not None:
        places = [ONE.scaled(k + 1) for k in range(int(own.value))]
        return total(placed(ring, ONE, before + place, place, whole, own) for place in places)
    return of_letter(ring, ring.letter(whole, own, Kind.EMBED, sizes, position, False))


def flip(ring: Ring, letter: Atom) -> Atom:
    """The transposed letter."""
    if letter not in ring.flips:
        if letter.kind in (Kind.INVERSE, Kind.ITERATE):
            args = (transposed(ring, letter.args[0]), *letter.args[1:])
        else:
            args = (*letter.args[:-1], not letter.args[-1])
        other = ring.letter(letter.columns, letter.rows, letter.kind, *args)
        ring.flips[letter] = other
        ring.flips.setdefault(other, letter)
    return ring.flips[letter]


def flipped(ring: Ring, word: Word) -> Word:
    return tuple([flip(ring, letter) for letter in reversed(word)])


def undoes(left: Atom, right: Atom) -> bool:
    """Whether two neighbours multiply to the identity."""
    if left.kind is Kind.EMBED and right.kind is Kind.EMBED:
        return left.args[2] and not right.args[2] and left.args[:2] == right.args[:2]
    if left.kind is Kind.INVERSE and as_letter(left.args[0]) == right:
        return True
    return right.kind is Kind.INVERSE and as_letter(right.args[0]) == left


def _apart(left: Atom, right: Atom) -> bool:
    if left.kind is not Kind.EMBED or right.kind is not Kind.EMBED:
        return False
    return left.args[2] and not right.args[2] and left.args[0] == right.args[0] and left.args[1] != right.args[1]


@remembered
def spelt(ring: Ring, letters: Word) -> Poly:
    """The product of the letters, with every stretch from a row to a column taken out as a scalar."""
    for at, (left, right) in enumerate(pairwise(letters)):
        if (joined := _joined_powers(ring, left, right)) is not None:
            return products.product(ring, (spelt(ring, letters[:at]), joined, spelt(ring, letters[at + 2 :])))
    kept: list[Atom] = []
    scalars = []
    for letter in letters:
        if kept and undoes(kept[-1], letter):
            kept.pop()
            continue
        if kept and _apart(kept[-1], letter):
            return ZERO
        kept.append(letter)
        if letter.columns == ONE:
            start = next((at for at, each in enumerate(kept) if each.rows == ONE), None)
            if start is not None:
                scalars.append(_form(ring, tuple(kept[start:])))
                del kept[start:]
    return products.product(ring, [*scalars, monomial((), ring.word(tuple(kept)))])


def _joined_powers(ring: Ring, left: Atom, right: Atom) -> Poly | None:
    if Kind.ITERATE not in (left.kind, right.kind):
        return None
    (base, first), (other, second) = (
        (x.args[0], x.args[2] if x.kind is Kind.ITERATE else -ONE)
        if x.kind in (Kind.ITERATE, Kind.INVERSE)
        else (monomial((), ring.word((x,))), ONE)
        for x in (left, right)
    )
    return inverses.matrix_power(ring, base, left.rows, first + second) if base == other else None


def _form(ring: Ring, word: Word) -> Poly:
    first, last = word[0], word[-1]
    if len(word) == 2 and first.kind is last.kind is Kind.BASIS and first.args[1] == last.args[1]:
        gaps = [left - right for left, right in zip(first.args[0], last.args[0], strict=True)]
        return products.product(ring, [special.is_zero(ring, gap) for gap in gaps])
    return single(ring.atom(Kind.FORM, min(word, flipped(ring, word))))


def pinch(word: Word) -> int | None:
    """Where a word is a column times a row."""
    return next((at for at in range(1, len(word)) if word[at].rows == ONE), None)


def map_words(ring: Ring, poly: Poly, change: Callable[[Word], Poly]) -> Poly:
    """Apply a linear map that brings in no index."""

    def mapped(part: Atom) -> Poly:
        if part.kind is Kind.WORD:
            return change(part.args[0])
        indices, body = sums.opened(ring, part)
        return sums.summed(ring, indices, map_words(ring, body, change))

    return total(products.times(ring, scalar, mapped(part)) for part, scalar in by_part(poly).items())


@remembered
def transposed(ring: Ring, poly: Poly) -> Poly:
    return map_words(ring, poly, lambda word: spelt(ring, flipped(ring, word)))


@remembered
def trace(ring: Ring, poly: Poly, size: Poly) -> Poly:
    return map_words(ring, poly, lambda word: _word_trace(ring, word) if word else size)


def _word_trace(ring: Ring, word: Word) -> Poly:
    if (at := pinch(word)) is not None:
        return spelt(ring, word[at:] + word[:at])
    last, first = word[-1], word[0]
    if len(word) > 1 and (undoes(last, first) or _apart(last, first) or _joined_powers(ring, last, first)):
        return trace(ring, spelt(ring, word[-1:] + word[:-1]), word[-1].rows)
    return single(ring.atom(Kind.TRACE, min(rotations(word) + rotations(flipped(ring, word)))))


def rotations(word: Word) -> list[Word]:
    return [word[at:] + word[:at] for at in range(len(word))]
