"""Determinants of products, of diagonal, explicit and block matrices, and of updates (Sylvester's identity)."""

from __future__ import annotations

from collections.abc import Iterator

from derive.algebra.normal import (
    definiteness,
    folds,
    inverses,
    powers,
    products,
    relations,
    signs,
    special,
    sums,
    words,
)
from derive.algebra.normal.polynomial import ONE, UNIT, Kind, Poly, by_part, letters_of, monomial, single, total
from derive.algebra.normal.ring import Fact, Ring, remembered

_MOST_ROTATIONS = 16


def of_grid(ring: Ring, grid: inverses.Grid) -> Poly:
    if not grid:
        return ONE
    return total(products.times(ring, each, cofactor(ring, grid, 0, j)) for j, each in enumerate(grid[0]) if each)


def cofactor(ring: Ring, grid: inverses.Grid, i: int, j: int) -> Poly:
    return of_grid(ring, [row[:j] + row[j + 1 :] for row in grid[:i] + grid[i + 1 :]]).scaled((-1) ** (i + j))


@remembered
def determinant(ring: Ring, matrix: Poly, size: Poly) -> Poly:
    matrix = relations.reduced(ring, matrix)
    if not any(part for _, part in matrix):
        return powers.power(ring, matrix, size)
    if inverses.is_explicit(matrix, size):
        return of_grid(ring, inverses.as_grid(ring, matrix, size))
    if (diagonal := sums.diagonal_of(ring, matrix, size)) is not None:
        return folds.folded(ring, "product", *diagonal)
    scale, core = inverses.content(ring, matrix)
    if ring.has(Kind.DET, -core, size) or ring.has(Kind.DET, words.transposed(ring, -core), size):
        scale, core = -scale, -core
    return products.times(ring, powers.power(ring, scale, size), _of_core(ring, core, size))


def eigenvalue(ring: Ring, matrix: Poly, size: Poly, position: Poly) -> Poly:
    """λ(c M + a I) = c λ(M) + a, and the eigenvalues of a definite matrix's inverse are the inverses."""
    matrix = relations.reduced(ring, matrix)
    shift, mirrored = by_part(matrix).get(UNIT, Poly()), size.shifted(1) - position
    if shift == matrix:
        return shift
    if size.value == 2 and position.value in (1, 2) and inverses.is_explicit(matrix, size):
        half = words.trace(ring, matrix, size).scaled(special.HALF)
        spread = products.times(ring, half, half) - determinant(ring, matrix, size)
        return half + powers.rational_power(ring, spread, special.HALF).scaled(1 if position == ONE else -1)
    rest = matrix - shift
    if position == ONE and inverses.outer_factors(ring, rest) and not definiteness.of(ring, rest) & signs.NEGATIVE:
        return shift + words.trace(ring, rest, size)
    scale, core = inverses.content(ring, matrix - shift)
    if (sign := signs.of(ring, scale)) not in (signs.POSITIVE, signs.NEGATIVE):
        scale, core = ONE, matrix - shift
    elif sign == signs.NEGATIVE:
        position, mirrored = mirrored, position
    letter = words.as_letter(core)
    if letter is not None and letter.kind is Kind.INVERSE and definiteness.of(ring, core) == signs.POSITIVE:
        return shift + powers.quotient(ring, scale, eigenvalue(ring, letter.args[0], size, mirrored))
    return shift + products.times(ring, scale, single(ring.atom(Kind.EIGENVALUE, core, size, position)))


def _of_core(ring: Ring, matrix: Poly, size: Poly) -> Poly:
    letter = words.as_letter(matrix)
    if letter is not None and letter.kind is Kind.INVERSE:
        return powers.reciprocal(ring, determinant(ring, letter.args[0], size))
    if letter is not None and letter.kind is Kind.ITERATE:
        return powers.power(ring, determinant(ring, letter.args[0], size), letter.args[2])
    if (layers := inverses.peeled(ring, matrix)) is not None:
        pieces = (words.spelt(ring, layers[0]), layers[1], words.spelt(ring, layers[2]))
        return products.product(ring, [determinant(ring, piece, size) for piece in pieces])
    if (blocks := inverses.schur(ring, matrix)) is not None:
        _, ((a, b), (c, d)), sizes = blocks
        rest = d - products.product(ring, (c, inverses.inverse(ring, a, sizes[0]), b)) if b and c else d
        return products.times(ring, determinant(ring, a, sizes[0]), determinant(ring, rest, sizes[1]))
    if ring.thorough and len(matrix) > 1 and (value := _as_update(ring, matrix, size)) is not None:
        return value
    return _kept(ring, matrix, size)


def _kept(ring: Ring, matrix: Poly, size: Poly) -> Poly:
    other = words.transposed(ring, matrix)
    return single(ring.atom(Kind.DET, other if ring.has(Kind.DET, other, size) else matrix, size))


def _as_update(ring: Ring, matrix: Poly, size: Poly) -> Poly | None:
    """det(A + U V) = det A · det(I + V A⁻¹ U), in the least of all the forms that this allows."""
    if (update := inverses.rank_one_update(ring, matrix)) is not None:
        base, column, row = update
        gain = ONE + products.product(ring, (row, inverses.inverse(ring, base, size), column))
        return products.times(ring, determinant(ring, base, size), gain)
    options = []
    for part, scalar in by_part(matrix).items():
        pivot = products.times(ring, scalar, monomial((), part))
        if part.kind is Kind.WORD and definiteness.is_invertible(ring, pivot):
            rest = relations.reduced(ring, products.times(ring, inverses.inverse(ring, pivot, size), matrix - pivot))
            options += [(each, length, pivot) for each, length in _rotations(ring, rest, size)]
    if not options:
        return None
    for rest, length, pivot in options:
        if len(by_part(ONE + rest)) == 1:
            return products.times(ring, determinant(ring, pivot, size), determinant(ring, ONE + rest, length))
    rest, length, pivot = min(options, key=lambda o: (sum(len(letters_of(p)) for _, p in o[0]), o[0].order, o[1].order))
    outside = determinant(ring, pivot, size)
    inside = _kept(ring, ONE + rest, length)
    if definiteness.of(ring, matrix) == signs.POSITIVE and signs.of(ring, outside) == signs.POSITIVE:
        indices = tuple(sorted(leaf for leaf in inside.leaves if leaf.kind is Kind.INDEX))
        ring.known.signs.append(Fact(indices, inside, signs.POSITIVE))
        ring.forget_doubts()
    return products.times(ring, outside, inside)


def _rotations(ring: Ring, rest: Poly, size: Poly) -> Iterator[tuple[Poly, Poly]]:
    """The matrices R, with their sizes, that det(I + U V) = det(I + V U) and transposing lead to."""
    found = [(rest, size)]
    for current, length in found:
        yield current, length
        moves = [(words.transposed(ring, current), length)]
        if (letter := inverses.shared_letter(current, 0)) is not None:
            moved = products.times(ring, inverses.trimmed(ring, current, 1, 0), words.of_letter(ring, letter))
            moves.append((relations.reduced(ring, moved), letter.columns))
        found += [move for move in moves if move not in found and len(found) < _MOST_ROTATIONS]
