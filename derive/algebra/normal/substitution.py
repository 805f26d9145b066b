"""Rebuilding a normal form from changed parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from itertools import product as combinations

from derive.algebra.normal import determinants, folds, inverses, powers, products, special, sums, words
from derive.algebra.normal.polynomial import UNIT, Atom, Kind, Poly, Word, inner_atoms, monomial, single, total
from derive.algebra.normal.ring import Fact, Ring, bound_indices, remembered

Change = Callable[[Poly], Poly]
Replacements = tuple[tuple[Atom, Poly], ...]
_MOST_INSTANCES = 64


def map_atoms(ring: Ring, poly: Poly, change: Callable[[Atom], Poly | None]) -> Poly:
    """Replace the factors and the matrix parts for which `change` has a value."""
    values = {atom: value for atom in poly.atoms if (value := change(atom)) is not None}
    if not values:
        return poly
    pieces = []
    for (factors, part), coefficient in poly.items():
        kept = tuple([pair for pair in factors if pair[0] not in values])
        piece = monomial(kept, UNIT if part in values else part, coefficient)
        for atom, exponent in factors:
            if atom in values:
                piece = products.times(ring, piece, powers.atom_power(ring, atom, values[atom], exponent))
        pieces.append(products.times(ring, piece, values[part]) if part in values else piece)
    return total(pieces)


def rebuilt(ring: Ring, atom: Atom, change: Change, arriving: frozenset[Atom] = frozenset()) -> Poly:
    """The atom, made anew of its changed arguments. Its binders avoid the indices in `arriving`."""
    args = atom.args

    def word(letters: Word) -> Poly:
        return products.product(ring, [_rebuilt_letter(ring, letter, change) for letter in letters])

    def each(polys: tuple[Poly, ...]) -> tuple[Poly, ...]:
        return tuple(map(change, polys))

    match atom.kind:
        case Kind.GROUP:
            return change(args[0])
        case Kind.ABS:
            return powers.absolute(ring, change(products.settled(ring, ((args[0], 1),))))
        case Kind.LOG if args:
            return powers.log_of_size(ring, change(products.settled(ring, ((args[0], 1),))))
        case Kind.EXP:
            return powers.exp(ring, change(monomial(args[0])))
        case Kind.POWER:
            return powers.power(ring, change(args[0]), change(monomial(args[1])))
        case Kind.APPLY:
            return special.apply(ring, args[0], *each(args[1:]))
        case Kind.CALL:
            partials = tuple((position, each(at)) for position, at in args[4])
            return special.call(ring, args[0], each(args[1]), each(args[2]), each(args[3]), partials)
        case Kind.FORM | Kind.WORD:
            return word(args[0])
        case Kind.TRACE:
            return words.trace(ring, word(args[0]), args[0][0].rows)
        case Kind.DET:
            return determinants.determinant(ring, change(args[0]), args[1])
        case Kind.EIGENVALUE:
            return determinants.eigenvalue(ring, change(args[0]), args[1], change(args[2]))
        case Kind.OPAQUE:
            return single(ring.atom(Kind.OPAQUE, args[0], args[1], each(args[2]), False))
        case Kind.SUM | Kind.FOLD:
            indices, body = _resized(ring, *sums.opened(ring, atom, arriving), change, arriving)
            if atom.kind is Kind.SUM:
                return sums.summed(ring, indices, change(body))
            return folds.folded(ring, args[0], indices[0], change(body))
    return single(atom)


def _resized(
    ring: Ring, indices: sums.Indices, body: Poly, change: Change, arriving: frozenset[Atom]
) -> tuple[sums.Indices, Poly]:
    """Follow a change in the length of an inner sum that depends on an outer index."""
    for at, index in enumerate(indices):
        size = sums.size_of(index)
        if any(leaf.kind is Kind.INDEX for leaf in size.leaves) and (changed := change(size)) != size:
            fresh = ring.fresh_index(changed, body.leaves.union(arriving, indices))
            indices, body = (*indices[:at], fresh, *indices[at + 1 :]), renamed(ring, body, (index,), (fresh,))
    return indices, body


def _rebuilt_letter(ring: Ring, letter: Atom, change: Change) -> Poly:
    args = letter.args
    if letter.kind is Kind.INVERSE:
        matrix = change(args[0])
        return words.of_letter(ring, letter) if matrix == args[0] else inverses.inverse(ring, matrix, args[1])
    if letter.kind is Kind.ITERATE:
        return inverses.matrix_power(ring, change(args[0]), args[1], change(args[2]))
    if letter.kind is Kind.BASIS:
        column = words.basis(ring, tuple(map(change, args[0])), args[1])
        return words.transposed(ring, column) if args[2] else column
    if letter.kind is not Kind.EMBED:
        other = ring.letter(
            letter.rows, letter.columns, letter.kind, *args[:-2], tuple(map(change, args[-2])), args[-1]
        )
        if ring.flips.get(letter) == letter:
            ring.flips[other] = other
        letter = other
    return words.of_letter(ring, letter)


def substituted(ring: Ring, poly: Poly, values: Mapping[Atom, Poly]) -> Poly:
    """Replace scalar atoms at any depth. A symbol stays in sizes and in opaque trees; an index goes everywhere."""
    return _substituted(ring, poly, tuple(values.items()))


def renamed(ring: Ring, poly: Poly, old: sums.Indices, new: sums.Indices) -> Poly:
    return _substituted(ring, poly, tuple([(a, single(b)) for a, b in zip(old, new, strict=True) if a != b]))


def _substituted(ring: Ring, poly: Poly, values: Replacements) -> Poly:
    def change(atom: Atom) -> Poly | None:
        relevant = tuple([pair for pair in values if pair[0].leaves <= atom.leaves])
        return _substituted_atom(ring, atom, relevant) if relevant else None

    return map_atoms(ring, poly, change) if values else poly


@remembered
def _substituted_atom(ring: Ring, atom: Atom, values: Replacements) -> Poly:
    for old, value in values:
        if old == atom:
            return value
    ring.spend(3)
    arriving = frozenset().union(*[value.leaves | old.leaves for old, value in values])
    return rebuilt(ring, atom, lambda inner: _substituted(ring, inner, values), arriving)


def everywhere(ring: Ring, poly: Poly, step: Change) -> Poly:
    """Apply `step` to the polynomial and to every one inside it, innermost first."""
    done: dict[Atom, Poly | None] = {}

    def inside(atom: Atom) -> Poly | None:
        if atom not in done:
            changes: dict[Poly, Poly] = {}

            def record(inner: Poly) -> Poly:
                changes[inner] = visit(inner)
                return changes[inner]

            value = rebuilt(ring, atom, record)
            done[atom] = value if any(old != new for old, new in changes.items()) else None
        return done[atom]

    def visit(current: Poly) -> Poly:
        return step(map_atoms(ring, current, inside))

    return visit(poly)


Subscript = tuple[Poly, Poly]


def subscripts(ring: Ring, poly: Poly) -> list[Subscript]:
    """The free subscripts at any depth, each with the size that it must lie within."""
    return list({found: None for atom in poly.atoms for found in _subscripts(ring, atom)})


@remembered
def _subscripts(ring: Ring, atom: Atom) -> tuple[Subscript, ...]:
    if atom.kind is Kind.INDEX:
        return ((single(atom), sums.size_of(atom)),)
    found: dict[Subscript, None] = {}
    if atom.kind is Kind.BASIS:
        found = dict.fromkeys(zip(*atom.args[:2], strict=True))
    elif atom.kind is Kind.ARRAY and atom.args[1]:
        found = dict.fromkeys(zip(atom.args[1], ring.family_sizes[atom.args[0]], strict=True))
    bound = bound_indices(atom)
    found.update((each, None) for inner in inner_atoms(atom.args) for each in _subscripts(ring, inner))
    return tuple([each for each in found if each[0].leaves.isdisjoint(bound)])


def assignments(ring: Ring, variables: sums.Indices, target: Poly) -> Iterator[dict[Atom, Poly]]:
    """The ways to give the variables values among the subscripts of `target`."""
    places = subscripts(ring, target) if variables else []
    options = [list({at: None for at, size in places if size == sums.size_of(each)}) for each in variables]
    for values in islice(combinations(*options), _MOST_INSTANCES):
        yield dict(zip(variables, values, strict=True))


def instances(ring: Ring, facts: list[Fact], target: Poly) -> Iterator[Fact]:
    """The facts, and their instances, that share a symbol with `target`."""
    for fact in facts:
        if fact.poly.leaves.isdisjoint(target.leaves):
            continue
        if not fact.variables:
            yield fact
        elif not fact.poly.leaves.difference(fact.variables).isdisjoint(target.leaves):
            for values in assignments(ring, fact.variables, target):
                yield Fact((), substituted(ring, fact.poly, values), fact.detail)
