"""Expressions that are linear in a variable of any shape, and their zeros."""

from __future__ import annotations

from derive.algebra.dependence import normal_form, only_place, partition, polynomial, roots_of
from derive.algebra.facts import Facts
from derive.algebra.normal import inverses, products, relations, sums, words
from derive.algebra.normal.polynomial import ONE, UNIT, Atom, Kind, Poly, letters_of, monomial, total
from derive.algebra.normal.ring import Ring
from derive.algebra.writing.trees import multiplied
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import SCALAR, Expr, Shape, Symbol


def linear_map(expr: Expr, x: Symbol, facts: Facts) -> tuple[list[tuple[Expr, Expr]], Expr] | None:
    """Pairs (L, R) and a constant, for which the expression is Σ L x R + constant."""
    if x.shape.is_scalar:
        degrees = polynomial(expr, x, facts)
        if degrees is None or max(degrees, default=0) > 1:
            return None
        return [(degrees[1], t.ONE)] if 1 in degrees else [], degrees.get(0, build.zeros(expr.shape))
    ring, poly, write = normal_form(expr, facts, x)
    roots, letter = roots_of(ring, x), words.as_letter(facts.reader()(x))
    constant, dependent = partition(poly, roots)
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
    if not own and (at := only_place(ring, word, letter, roots)) is not None:
        left, right = words.spelt(ring, word[:at]), words.spelt(ring, word[at + 1 :])
    elif len(own) == 1 and own[0][1] == 1 and own[0][0].kind is Kind.FORM and roots.isdisjoint(part.leaves):
        # A scalar aᵀ X b goes where the word is one wide.
        form = own[0][0].args[0]
        form = form if letter in form else words.flipped(ring, form)
        gap = words.pinch(word) if word and word[-1].columns != ONE else len(word)
        if (at := only_place(ring, form, letter, roots)) is None or gap is None:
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
