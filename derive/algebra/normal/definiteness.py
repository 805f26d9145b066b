"""The signs of a symmetric matrix's eigenvalues (`ANY` unless it is shown to be symmetric), and invertibility."""

from __future__ import annotations

from functools import reduce

from derive.algebra.normal import inverses, products, signs, substitution, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    Atom,
    Kind,
    Poly,
    Word,
    by_part,
    letters_of,
    merged,
    monomial,
    raised,
    ratio,
)
from derive.algebra.normal.ring import Ring


def of(ring: Ring, matrix: Poly) -> int:
    if not any(part for _, part in matrix):
        return signs.of(ring, matrix)

    def compute() -> int:
        sign = _partwise(ring, matrix)
        for method in (_from_facts, _as_outer_product, _as_one_sum, _as_sandwich):
            if sign not in signs.STRICT:
                sign &= method(ring, matrix)
        return sign

    return signs.kept(ring, ("matrix", matrix), signs.ANY, compute)


def _partwise(ring: Ring, matrix: Poly) -> int:
    found = [signs.multiplied(signs.of(ring, scalar), _of_part(ring, part)) for part, scalar in by_part(matrix).items()]
    return _symmetric_only(reduce(signs.added, found, signs.NIL))


def _symmetric_only(sign: int) -> int:
    return signs.ANY if sign == signs.NONZERO else sign


def _of_part(ring: Ring, part: Atom) -> int:
    return of_word(ring, part.args[0]) if part.kind is Kind.WORD else _of_summed(ring, *sums.opened(ring, part))


def _stated(ring: Ring, matrix: Poly) -> int:
    facts = substitution.instances(ring, ring.known.definite, matrix)
    return reduce(int.__and__, [fact.detail for fact in facts if fact.poly == matrix], signs.ANY)


def of_word(ring: Ring, word: Word) -> int:
    if not word:
        return signs.POSITIVE
    sign = _stated(ring, monomial((), ring.word(word)))
    if len(word) == 1 and word[0].kind is Kind.INVERSE:
        return sign & _inverse_sign(ring, word[0])
    if len(word) == 1 and word[0].kind is Kind.ITERATE and not (base := of(ring, word[0].args[0])) & signs.NEGATIVE:
        return base | signs.POSITIVE
    for depth in range(1, len(word) // 2 + 1):
        if words.flip(ring, word[depth - 1]) != word[-depth]:
            break
        middle = word[depth:-depth]
        inner = of_word(ring, middle)
        if inner != signs.ANY:
            sign &= inner if inner in signs.STRICT and _is_injective(ring, word[-depth:], middle) else inner | signs.NIL
    return sign


def _inverse_sign(ring: Ring, letter: Atom) -> int:
    sign = of(ring, letter.args[0])
    return sign if sign == signs.ANY else sign & signs.NONZERO


def _is_injective(ring: Ring, word: Word, middle: Word) -> bool:
    plain = [each.kind in (Kind.BASIS, Kind.EMBED) and not each.args[2] for each in word]
    if all(known or is_invertible_letter(ring, letter) for known, letter in zip(plain, word, strict=True)):
        return True
    return bool(middle) and of(ring, words.spelt(ring, words.flipped(ring, word) + word)) == signs.POSITIVE


def of_trace(ring: Ring, word: Word) -> int:
    """tr(A B) ≥ 0 for semidefinite A and B."""
    sign = signs.ANY
    for turned in words.rotations(word):
        for cut in range(len(word) // 2 + 1):
            sign &= signs.multiplied(of_word(ring, turned[:cut]), of_word(ring, turned[cut:]))
    return sign


def _of_summed(ring: Ring, indices: sums.Indices, body: Poly) -> int:
    sign = of(ring, body)
    if sign == signs.ANY:
        return sign
    if sign in signs.STRICT:
        return (
            sign if all(signs.of(ring, sums.size_of(each)) == signs.POSITIVE for each in indices) else sign | signs.NIL
        )
    weight, core = inverses.content(ring, body)
    direction = signs.of(ring, weight)
    if weight == ONE or direction not in signs.STRICT:
        return sign
    return sign & signs.multiplied(direction, of(ring, sums.summed(ring, indices, core)))


def _as_one_sum(ring: Ring, matrix: Poly) -> int:
    gathered = sums.under_one_sum(ring, matrix) if len(matrix) > 1 else None
    if gathered is None or len(gathered[1]) < 2 or (sign := of(ring, gathered[2])) == signs.ANY:
        return signs.ANY
    return signs.added(sign, _of_summed(ring, (gathered[0],), gathered[1]))


def _as_outer_product(ring: Ring, matrix: Poly) -> int:
    pieces = inverses.outer_factors(ring, matrix) if len(matrix) > 1 else None
    if pieces is None or words.transposed(ring, matrix) != matrix:
        return signs.ANY
    # A symmetric u vᵀ / c has u = v.
    column, row, scale = pieces
    sign = _symmetric_only(signs.of(ring, scale))
    return sign | signs.NIL if words.transposed(ring, column) == row else signs.ANY


def _as_sandwich(ring: Ring, matrix: Poly) -> int:
    first, last = inverses.shared_letter(matrix, 0), inverses.shared_letter(matrix, -1)
    if first is None or last != words.flip(ring, first) or any(len(letters_of(part)) < 2 for _, part in matrix):
        return signs.ANY
    sign = of(ring, words.map_words(ring, matrix, lambda word: words.spelt(ring, word[1:-1])))
    return sign if _is_injective(ring, (last,), ()) else sign | signs.NIL


def _from_facts(ring: Ring, matrix: Poly) -> int:
    sign = signs.ANY
    for _, known, stated in substitution.instances(ring, ring.known.definite, matrix):
        (own, part), value = max(known.items(), key=lambda item: (item[0][1], item[0][0]))
        for (factors, other), coefficient in matrix.items():
            if other != part:
                continue
            weight = products.settled(ring, merged(factors, raised(own, -1))).scaled(ratio(coefficient, value))
            rest = matrix - products.times(ring, weight, known)
            share = _symmetric_only(signs.multiplied(signs.of(ring, weight), stated))
            if share != signs.ANY:
                sign &= signs.added(share, of(ring, rest) if len(rest) < len(matrix) else _partwise(ring, rest))
    return sign


def is_invertible_letter(ring: Ring, letter: Atom) -> bool:
    if letter.rows != letter.columns:
        return False
    return letter.kind is Kind.INVERSE or is_invertible(ring, monomial((), ring.word((letter,))))


def is_invertible(ring: Ring, matrix: Poly) -> bool:
    """Of a square matrix."""

    def compute() -> int:
        scale, core = inverses.content(ring, matrix)
        forms = (core, -core, words.transposed(ring, core), -words.transposed(ring, core))
        if not signs.of(ring, scale) & signs.NIL:
            if any(fact.poly in forms for fact in substitution.instances(ring, ring.known.invertible, core)):
                return True
            if len(core) == 1 and (part := next(iter(core))[1]).kind is Kind.WORD:
                letters = part.args[0]
                if (len(letters) != 1 or letters[0].kind is Kind.INVERSE) and all(
                    is_invertible_letter(ring, letter) for letter in letters
                ):
                    return True
        return of(ring, matrix) in (signs.POSITIVE, signs.NEGATIVE)

    return bool(matrix) and bool(signs.kept(ring, ("invertible", matrix), False, compute))
