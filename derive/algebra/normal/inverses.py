"""Inverses of matrices, and the ways of taking a matrix apart that inverses and determinants share."""

from __future__ import annotations

from derive.algebra.normal import definiteness, determinants, factoring, powers, products, relations, sums, words
from derive.algebra.normal.polynomial import (
    ONE,
    Atom,
    Kind,
    Poly,
    Stuck,
    Word,
    by_part,
    common_number,
    constant,
    letters_of,
    lowest_powers,
    merged,
    raised,
    ratio,
    single,
    total,
)
from derive.algebra.normal.ring import Ring, remembered

Grid = list[list[Poly]]
LARGEST_EXPLICIT = 5


@remembered
def content(ring: Ring, matrix: Poly) -> tuple[Poly, Poly]:
    """A scalar, and a matrix whose coefficients have no denominator and no common factor."""
    parts = {part: factoring.factorised(ring, scalar) for part, scalar in by_part(matrix).items()}
    parts = {part: each for part, each in parts.items() if each[0]}
    if not parts:
        return ONE, Poly()
    number = common_number(coefficient for coefficient, _ in parts.values())
    number = -number if all(coefficient < 0 for coefficient, _ in parts.values()) else number
    common = lowest_powers(factors for _, factors in parts.values())
    core = total(
        products.settled(ring, merged(factors, raised(common, -1)), part).scaled(ratio(coefficient, number))
        for part, (coefficient, factors) in parts.items()
    )
    return products.settled(ring, common).scaled(number), core


def shared_letter(matrix: Poly, end: int) -> Atom | None:
    """The letter that every word starts (0) or ends (−1) with, outside its sum."""
    found = {letters_of(part)[end] if letters_of(part) else None for _, part in matrix}
    letter = found.pop() if len(found) == 1 else None
    if letter is None or any(
        part.kind is Kind.SUM and not letter.leaves.isdisjoint(part.args[0]) for _, part in matrix
    ):
        return None
    return letter


def trimmed(ring: Ring, matrix: Poly, start: int, stop: int) -> Poly:
    """Without so many letters at the start and at the end of each word."""
    return words.map_words(ring, matrix, lambda word: words.spelt(ring, word[start : len(word) - stop]))


def peeled(ring: Ring, matrix: Poly) -> tuple[Word, Poly, Word] | None:
    """Square letters that the matrix starts and ends with, and what lies between; a symmetric one stays so."""
    first, last = (
        (letter,) if letter is not None and letter.rows == letter.columns else ()
        for letter in (shared_letter(matrix, 0), shared_letter(matrix, -1))
    )
    if any(len(letters_of(part)) < 2 for _, part in matrix):
        last = () if first else last
    if words.as_letter(matrix) is not None or not (first or last):
        return None
    middle = trimmed(ring, matrix, len(first), len(last))
    if words.transposed(ring, matrix) == matrix and words.transposed(ring, middle) != middle:
        return None
    return first, middle, last


def outer_factors(ring: Ring, matrix: Poly) -> tuple[Poly, Poly, Poly] | None:
    """A column, a row and a scalar c for which the matrix is column × row / c."""
    table: dict[tuple[Poly, Poly], Poly] = {}
    for part, scalar in by_part(matrix).items():
        if (sides := sums.halves(ring, part)) is None:
            return None
        table[sides] = scalar
    if not table:
        return None
    left, right = min(table, key=lambda key: (words.transposed(ring, key[0]) != key[1], len(table[key])))
    column = total(products.times(ring, c, u) for (u, v), c in table.items() if v == right)
    row = total(products.times(ring, c, v) for (u, v), c in table.items() if u == left)
    scale = table[left, right]
    return (column, row, scale) if products.times(ring, column, row) == products.times(ring, scale, matrix) else None


def rank_one_update(ring: Ring, matrix: Poly) -> tuple[Poly, Poly, Poly] | None:
    """An invertible A, a column u and a row v for which the matrix is A + u v."""
    update = Poly({t: c for t, c in matrix.items() if sums.halves(ring, t[1])})
    pieces = outer_factors(ring, update)
    if pieces is None or not definiteness.is_invertible(ring, matrix - update):
        return None
    return matrix - update, powers.quotient(ring, pieces[0], pieces[2]), pieces[1]


def as_grid(ring: Ring, matrix: Poly, size: Poly) -> Grid:
    places = [constant(k + 1) for k in range(int(size.offset))]
    return [[words.entry(ring, matrix, row, column, size, size) for column in places] for row in places]


def is_explicit(matrix: Poly, size: Poly) -> bool:
    """Whether it is a small matrix that is given by its entries."""
    small = size.value is not None and size.value <= LARGEST_EXPLICIT
    return small and all(letter.kind is Kind.BASIS for _, part in matrix for letter in letters_of(part))


def adjugate_inverse(ring: Ring, matrix: Poly, size: Poly) -> Poly:
    grid = as_grid(ring, matrix, size)
    adjugate = total(
        words.placed(ring, determinants.cofactor(ring, grid, i, j), constant(j + 1), constant(i + 1), size, size)
        for i in range(len(grid))
        for j in range(len(grid))
    )
    return powers.quotient(ring, adjugate, determinants.of_grid(ring, grid))


def schur(ring: Ring, matrix: Poly) -> tuple[list[Poly], Grid, list[Poly]] | None:
    """The embeddings, the blocks and the sizes of a 2 × 2 block matrix, with an invertible block put first."""
    first = next((word[0] for _, part in matrix if (word := letters_of(part)) and word[0].kind is Kind.EMBED), None)
    if first is None or first.args[2] or len(first.args[0]) != 2:
        return None
    for order in ((0, 1), (1, 0)):
        frames = [words.embedding(ring, first.args[0], k) for k in order]
        grid = [[products.product(ring, (words.transposed(ring, a), matrix, b)) for b in frames] for a in frames]
        if not grid[0][1] or not grid[1][0] or (ring.thorough and definiteness.is_invertible(ring, grid[0][0])):
            return frames, grid, [first.args[0][k] for k in order]
    return None


def _block_inverse(ring: Ring, frames: list[Poly], grid: Grid, sizes: list[Poly]) -> Poly:
    (a, b), (c, d) = grid
    corner = inverse(ring, a, sizes[0])
    complement = inverse(ring, d - products.product(ring, (c, corner, b)), sizes[1])
    rows = [words.transposed(ring, frame) for frame in frames]
    left = frames[1] - products.product(ring, (frames[0], corner, b))
    right = rows[1] - products.product(ring, (c, corner, rows[0]))
    return products.product(ring, (frames[0], corner, rows[0])) + products.product(ring, (left, complement, right))


@remembered
def inverse(ring: Ring, matrix: Poly, size: Poly) -> Poly:
    matrix = relations.reduced(ring, matrix)
    if not any(part for _, part in matrix):
        return powers.reciprocal(ring, matrix)
    if is_explicit(matrix, size):
        return adjugate_inverse(ring, matrix, size)
    if (diagonal := sums.diagonal_of(ring, matrix, size)) is not None:
        return _diagonal(ring, diagonal[0], powers.reciprocal(ring, diagonal[1]))
    scale, core = content(ring, matrix)
    if not core:
        raise Stuck("the inverse of zero")
    if ring.has(Kind.INVERSE, -core, size):
        scale, core = -scale, -core
    return powers.quotient(ring, _core_inverse(ring, core, size), scale)


def matrix_power(ring: Ring, matrix: Poly, size: Poly, exponent: Poly) -> Poly:
    """The exponent is an integer, or else the matrix is semidefinite."""
    matrix, value = relations.reduced(ring, matrix), exponent.value
    if value is not None and value.denominator == 1:
        return products.repeated(ring, matrix if value >= 0 else inverse(ring, matrix, size), abs(int(value)))
    if not any(part for _, part in matrix):
        return powers.power(ring, matrix, exponent)
    if (diagonal := sums.diagonal_of(ring, matrix, size)) is not None and diagonal[0] not in exponent.leaves:
        return _diagonal(ring, diagonal[0], powers.power(ring, diagonal[1], exponent))
    letter = words.as_letter(matrix)
    if letter is not None and letter.kind is Kind.INVERSE:
        return matrix_power(ring, letter.args[0], size, -exponent)
    return words.of_letter(ring, ring.letter(size, size, Kind.ITERATE, matrix, size, exponent))


def _diagonal(ring: Ring, index: Atom, entry: Poly) -> Poly:
    at, size = single(index), sums.size_of(index)
    return sums.summed(ring, (index,), words.placed(ring, entry, at, at, size, size))


def _core_inverse(ring: Ring, matrix: Poly, size: Poly) -> Poly:
    letter = words.as_letter(matrix)
    if letter is not None and letter.kind is Kind.INVERSE:
        return letter.args[0]
    if letter is not None and letter.kind is Kind.ITERATE and definiteness.is_invertible(ring, letter.args[0]):
        return matrix_power(ring, letter.args[0], size, -letter.args[2])
    if (layers := peeled(ring, matrix)) is not None:
        pieces = (words.spelt(ring, layers[2]), layers[1], words.spelt(ring, layers[0]))
        return products.product(ring, [inverse(ring, piece, size) for piece in pieces])
    if (blocks := schur(ring, matrix)) is not None:
        return _block_inverse(ring, *blocks)
    if ring.thorough and (update := rank_one_update(ring, matrix)) is not None:
        base, column, row = inverse(ring, update[0], size), update[1], update[2]
        above = products.product(ring, (base, column, row, base))
        return base - powers.quotient(ring, above, ONE + products.product(ring, (row, base, column)))
    letter = ring.letter(size, size, Kind.INVERSE, matrix, size)
    words.flip(ring, letter)
    return words.of_letter(ring, letter)
