"""Writing words, and arrays that are given entry by entry."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

from derive.algebra.normal import products, sums, words
from derive.algebra.normal.polynomial import ONE, Atom, Kind, Poly, Word, by_part, constant, letters_of, single
from derive.algebra.writing.entrywise import as_array
from derive.algebra.writing.trees import multiplied
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Shape

if TYPE_CHECKING:
    from derive.algebra.writing.writer import Writer


_LONGEST_WRITTEN_OUT = 12


def explicit(write: Writer, poly: Poly, shape: Shape) -> Expr | None:
    """An array that is given by its entries or by its blocks."""
    letters = [letters_of(part) for _, part in poly]
    if not any(letters):
        return None
    frames = []
    for side, end in zip(shape, (0, -1), strict=True):
        ends = [word[end] for word in letters if word]
        if all(x.kind is Kind.EMBED and x.args[0] == ends[0].args[0] and x.args[2] == bool(end) for x in ends):
            sizes = ends[0].args[0]
            frames.append([(words.embedding(write.ring, sizes, k), write.size(size)) for k, size in enumerate(sizes)])
        elif (
            isinstance(side, t.Number)
            and side.value <= _LONGEST_WRITTEN_OUT
            and all(is_unit(x) and x.args[0][0].value for x in ends)
        ):
            length = constant(side.value)
            frames.append([(words.unit(write.ring, constant(k + 1), length), t.ONE) for k in range(int(side.value))])
        else:
            frames.append([(ONE, side)])
    if len(frames[0]) == len(frames[1]) == 1:
        return None

    def block(left: Poly, right: Poly, own: Shape) -> Expr:
        return write(products.product(write.ring, (words.transposed(write.ring, left), poly, right)), own)

    return t.Block(tuple(tuple(block(a, b, Shape(m, n)) for b, n in frames[1]) for a, m in frames[0]))


def vector_of_entries(write: Writer, index: Atom, scalar: Poly, part: Atom) -> Expr | None:
    """Σᵢ f(xᵢ) eᵢ is f(x), and Σᵢ f(xᵢ) eᵢ eᵢᵀ is diag(f(x))."""
    word = part.args[0] if part.kind is Kind.WORD else ()
    places = [at for at, letter in enumerate(word) if index in letter.leaves]
    if not places or places[-1] - places[0] > 1 or not all(_runs_over(word[at], index) for at in places):
        return None
    array = as_array(write(scalar), (write.indices[index],), (write.size(sums.size_of(index)),))
    if array is None:
        return None
    array = t.Diag(array) if len(places) == 2 else build.transpose(array) if word[places[0]].args[2] else array
    return _between(write, word[: places[0]], array, word[places[-1] + 1 :])


def matrix_of_entries(write: Writer, atom: Atom) -> Expr | None:
    indices, body = sums.opened(write.ring, atom, frozenset(write.indices))
    if len(parts := by_part(body)) > 1:
        return None
    ((part, scalar),) = parts.items()
    word = letters_of(part)
    places = [at for at, letter in enumerate(word) if not letter.leaves.isdisjoint(indices)]
    pair = tuple(index for at in places for index in indices if _runs_over(word[at], index))
    if len(places) != 2 or len(set(pair)) != 2 or places[1] - places[0] > 1:
        return None
    inner = sums.summed(write.ring, tuple(index for index in indices if index not in pair), scalar)
    sizes = tuple(write.size(sums.size_of(index)) for index in pair)
    with write.inside(*pair) as symbols:
        array = as_array(write(inner), symbols, sizes)
    return None if array is None else _between(write, word[: places[0]], array, word[places[1] + 1 :])


def _between(write: Writer, before: Word, middle: Expr, after: Word) -> Expr:
    return multiplied([write.word(before), middle, write.word(after)])


def word_tree(write: Writer, word: Word) -> Expr:
    trees: list[Expr] = []
    for letter, run in groupby(word):
        tree, count = _letter(write, letter), len(list(run))
        if count > 1:
            base, direction = (
                (tree.base, -1) if letter.kind is Kind.INVERSE and isinstance(tree, t.Power) else (tree, 1)
            )
            tree = t.Power(base, build.number(direction * count))
        match trees[-1:], tree:
            case [t.Transpose(t.Slice(t.Identity(), _, row))], _ if tree.shape.is_matrix:
                trees[-1] = t.Slice(tree, "row", row)
            case [before], t.Slice(t.Identity(), _, column) if before.shape.is_matrix:
                trees[-1] = t.Slice(before, "column", column)
            case _:
                trees.append(tree)
    return multiplied(trees)


def _letter(write: Writer, letter: Atom) -> Expr:
    args = letter.args
    tree: Expr = t.ONE
    match letter.kind:
        case Kind.INVERSE:
            return build.inverse(write(args[0], write.square(args[1])))
        case Kind.ITERATE:
            return t.Power(write(args[0], write.square(args[1])), write(args[2]))
        case Kind.ARRAY:
            tree = build.entry(args[0].args[0], *map(write, args[1]))
        case Kind.BASIS:
            for index, size in zip(*args[:2], strict=True):
                unit = t.Slice(t.Identity(write.size(size)), "column", write(index))
                tree = unit if tree == t.ONE else t.Kronecker(tree, unit)
        case Kind.EMBED:
            own = write.size(args[0][args[1]])
            blocks = [build.zeros(Shape(write.size(size), own)) for size in args[0]]
            blocks[args[1]] = t.ONE if own == t.ONE else t.Identity(own)
            tree = t.Block(tuple((block,) for block in blocks))
        case _:
            tree = write.opaque(letter)
    return build.transpose(tree) if args[-1] else tree


def is_unit(letter: Atom) -> bool:
    return letter.kind is Kind.BASIS and len(letter.args[0]) == 1


def _runs_over(letter: Atom, index: Atom) -> bool:
    return is_unit(letter) and letter.args[:2] == ((single(index),), (sums.size_of(index),))
