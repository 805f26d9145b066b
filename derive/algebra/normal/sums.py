"""Sums over indices: flattened, rid of δ, contracted into words, split into independent parts, and named."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain, count, islice, permutations
from itertools import product as combinations

from derive.algebra.normal import products, ranges, series, signs, substitution, words
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    ZERO,
    Atom,
    Kind,
    Poly,
    Stuck,
    Term,
    Word,
    by_part,
    constant,
    is_function,
    letters_of,
    merged,
    monomial,
    ratio,
    single,
    term_leaves,
    total,
    without,
)
from derive.algebra.normal.ring import Ring, bound_indices, remembered

Indices = tuple[Atom, ...]
LARGEST_UNROLLED = 8
_NAMINGS_TRIED = 24


def size_of(index: Atom) -> Poly:
    return index.args[1]


def opened(ring: Ring, atom: Atom, avoiding: frozenset[Atom] = frozenset()) -> tuple[Indices, Poly]:
    """The indices and the body of a sum or a fold. A word has no indices."""
    if atom.kind is Kind.WORD:
        return (), monomial((), atom)
    indices = bound_indices(atom)
    body = monomial(*atom.args[1]) if atom.kind is Kind.SUM else atom.args[2]
    if avoiding.isdisjoint(indices):
        return indices, body
    taken, fresh = {*avoiding, *atom.leaves}, []
    for index in indices:
        fresh.append(ring.fresh_index(size_of(index), taken))
        taken.add(fresh[-1])
    return tuple(fresh), substitution.renamed(ring, body, indices, tuple(fresh))


def summed(ring: Ring, indices: Indices, body: Poly) -> Poly:
    if not indices:
        return body
    pieces = []
    for (factors, part), coefficient in body.items():
        inside = tuple([pair for pair in factors if not pair[0].leaves.isdisjoint(indices)])
        outside = tuple([pair for pair in factors if pair[0].leaves.isdisjoint(indices)])
        moves = not part.leaves.isdisjoint(indices)
        inner = _summed_term(ring, indices, (inside, part if moves else UNIT))
        pieces.append(products.times(ring, monomial(outside, UNIT if moves else part, coefficient), inner))
    return total(pieces)


@remembered
def _summed_term(ring: Ring, indices: Indices, term: Term) -> Poly:
    ring.spend(5)
    for step in (_flattened, _without_delta, _contracted, _closed):
        if (outcome := step(ring, indices, term)) is not None:
            return summed(ring, *outcome)
    return products.product(ring, [_connected(ring, *each) for each in _components(indices, term)])


def _flattened(ring: Ring, indices: Indices, term: Term) -> tuple[Indices, Poly] | None:
    factors, part = term
    for atom, exponent in (*factors, (part, 1)):
        if atom.kind is not Kind.SUM or exponent < 1 or exponent.denominator > 1:
            continue
        if any(not size_of(inner).leaves.isdisjoint(indices) for inner in atom.args[0]):
            if atom is part:
                raise Stuck("a sum of arrays whose length varies")
            continue
        more, body = opened(ring, atom, term_leaves(term).union(indices))
        rest = monomial(factors) if atom is part else monomial(merged(factors, ((atom, -1),)), part)
        return indices + more, products.times(ring, rest, body)
    return None


def _without_delta(ring: Ring, indices: Indices, term: Term) -> tuple[Indices, Poly] | None:
    for atom, exponent in term[0]:
        if exponent != 1 or not is_function(atom, "zero"):
            continue
        gap = atom.args[1]
        for index in indices:
            if slope := gap.get((((index, 1),), UNIT)):
                value = single(index) - gap.scaled(ratio(1, slope))
                if index not in value.leaves and signs.is_within(ring, value, size_of(index)):
                    rest = monomial(without(term[0], atom), term[1])
                    return other_than(indices, index), substitution.substituted(ring, rest, {index: value})
    return None


def _contracted(ring: Ring, indices: Indices, term: Term) -> tuple[Indices, Poly] | None:
    """Σᵢ eᵢ eᵢᵀ = I, where the index occurs nowhere else."""
    factors, part = term
    for index in indices:
        holders = [(atom, exponent) for atom, exponent in factors if index in atom.leaves]
        if any(atom.kind is not Kind.FORM or exponent not in (1, 2) for atom, exponent in holders):
            continue
        strands = [part] * (index in part.leaves) + [atom for atom, exponent in holders for _ in range(int(exponent))]
        places = [(n, at) for n, each in enumerate(strands) for at, x in enumerate(each.args[0]) if index in x.leaves]
        if len(places) != 2:
            continue
        (_, at), (other, other_at) = places
        word, second = strands[0].args[0], strands[other].args[0]
        used = _basis_indices(word[at], indices)
        if not used or second[other_at].kind is not Kind.BASIS or second[other_at].args[:2] != word[at].args[:2]:
            continue
        rest = monomial(tuple(pair for pair in factors if index not in pair[0].leaves))
        if index not in part.leaves:
            rest = products.times(ring, rest, monomial((), part))
        if other == 0 and strands[0] is not part:
            joined = words.trace(ring, words.spelt(ring, word[1:-1]), word[0].columns)
        elif other == 0:
            joined = words.spelt(ring, word[:at] + word[other_at + 1 :])
        else:
            is_row = word[at].args[2]
            second = second if second[other_at].args[2] != is_row else words.flipped(ring, second)
            joined = words.spelt(ring, word[:at] + (second[:-1] if is_row else second[1:]) + word[at + 1 :])
        if joined.leaves.isdisjoint(used) and rest.leaves.isdisjoint(used):
            return other_than(indices, *used), products.times(ring, rest, joined)
    return None


def _closed(ring: Ring, indices: Indices, term: Term) -> tuple[Indices, Poly] | None:
    for index in indices:
        own = tuple([pair for pair in term[0] if index in pair[0].leaves])
        if index not in term[1].leaves and (value := series.closed(ring, index, own)) is not None:
            rest = monomial(tuple([pair for pair in term[0] if pair not in own]), term[1])
            return other_than(indices, index), products.times(ring, rest, value)
    return None


def _basis_indices(letter: Atom, indices: Indices) -> list[Atom]:
    """The summed indices of a basis vector that runs through its whole space."""
    if letter.kind is not Kind.BASIS:
        return []
    pairs = zip(*letter.args[:2], strict=True)
    found = [index.atom for index, size in pairs if index.atom in indices and size_of(index.atom) == size]
    return found if len(set(found)) == len(letter.args[0]) else []


def other_than(indices: Indices, *dropped: Atom) -> Indices:
    return tuple([index for index in indices if index not in dropped])


def _components(indices: Indices, term: Term) -> list[tuple[Indices, Term]]:
    factors, part = term
    groups = [{index} for index in indices]
    for atom in (*[atom for atom, _ in factors], part):
        linked = [group for group in groups if not group.isdisjoint(atom.leaves)]
        if len(linked) > 1:
            groups = [group for group in groups if group not in linked] + [set().union(*linked)]
    return [
        (
            tuple(sorted(group)),
            (
                tuple([pair for pair in factors if not group.isdisjoint(pair[0].leaves)]),
                UNIT if group.isdisjoint(part.leaves) else part,
            ),
        )
        for group in groups
    ]


def _connected(ring: Ring, indices: Indices, term: Term) -> Poly:
    for index in indices:
        length_value = size_of(index).value
        if length_value is not None and length_value <= LARGEST_UNROLLED:
            values = [constant(k + 1) for k in range(int(length_value))]
            members = [substitution.substituted(ring, monomial(*term), {index: value}) for value in values]
            return summed(ring, other_than(indices, index), total(members))
    outcome = ranges.standardised(ring, indices, term) if ring.thorough else None
    return named(ring, indices, term) if outcome is None else outcome


def canonical_names(ring: Ring, indices: Indices, body: Poly) -> Indices:
    """Names go by the depth of nesting, so that an inner sum keeps its names when an outer one is put round it."""
    depth = max([atom.depth for atom in body.atoms], default=0)
    taken = set(body.leaves.difference(indices))
    names = []
    for index in indices:
        candidates = (ring.atom(Kind.INDEX, (depth, n), size_of(index)) for n in count())
        names.append(next(name for name in candidates if name not in taken))
        taken.add(names[-1])
    return tuple(names)


def named(ring: Ring, indices: Indices, term: Term) -> Poly:
    body = monomial(*term)
    by_size: dict[Poly, list[Atom]] = {}
    for index in indices:
        by_size.setdefault(size_of(index), []).append(index)
    names = canonical_names(ring, tuple(chain(*by_size.values())), body)
    orders = combinations(*[islice(permutations(group), _NAMINGS_TRIED) for group in by_size.values()])
    forms = [substitution.renamed(ring, body, tuple(chain(*order)), names) for order in islice(orders, _NAMINGS_TRIED)]
    whole = [next(iter(form.items())) for form in forms if len(form) == 1]
    if not whole:
        return summed(ring, names, forms[0])
    best, coefficient = min(whole)
    if (best, -coefficient) in whole:
        return ZERO
    if any(atom.leaves.isdisjoint(names) for atom, _ in best[0]):
        return summed(ring, names, monomial(*best, coefficient))
    atom = ring.atom(Kind.SUM, tuple(sorted(names)), best)
    return monomial((), atom, coefficient) if best[1] else single(atom).scaled(coefficient)


@remembered
def halves(ring: Ring, part: Atom) -> tuple[Poly, Poly] | None:
    """A column and a row whose product is this matrix part, each under its own sums."""
    word = letters_of(part)
    if (at := words.pinch(word)) is None:
        return None
    indices, factors = (part.args[0], part.args[1][0]) if part.kind is Kind.SUM else ((), ())
    column, row = ring.word(word[:at]), ring.word(word[at:])
    linked = [each for each, (_, own) in _components(indices, (factors, column)) if own]
    first = linked[0] if linked else ()
    if not row.leaves.isdisjoint(first):
        return None
    left = tuple(pair for pair in factors if not pair[0].leaves.isdisjoint(first))
    right = tuple(pair for pair in factors if pair not in left)
    return summed(ring, first, monomial(left, column)), summed(ring, other_than(indices, *first), monomial(right, row))


def flattened(ring: Ring, term: Term, taken: frozenset[Atom] = frozenset()) -> list[tuple[Indices, Poly]]:
    """The term with every sum that can be moved to the front."""
    pending: list[tuple[Indices, Poly]] = [((), monomial(*term))]
    done = []
    while pending:
        indices, body = pending.pop()
        for own, coefficient in body.items():
            outcome = _flattened(ring, (*indices, *taken), own)
            if outcome is None:
                done.append((indices, monomial(*own, coefficient)))
            else:
                pending.append((other_than(outcome[0], *taken), outcome[1].scaled(coefficient)))
    return done


def diagonal_of(ring: Ring, matrix: Poly, size: Poly) -> tuple[Atom, Poly] | None:
    """An index and the entry at it, if the matrix is diagonal."""
    for part in by_part(matrix):
        word = letters_of(part)
        if word and not (len(word) == 2 and word[0].kind is Kind.BASIS and words.flip(ring, word[0]) == word[1]):
            return None
    index = ring.fresh_index(size, matrix.leaves)
    return index, words.entry(ring, matrix, single(index), single(index), size, size)


def under_one_sum(
    ring: Ring, poly: Poly, seam: Callable[[Word], int | None] = lambda word: None
) -> tuple[Atom, Poly, Poly] | None:
    """An index, a body and a rest, where the body gathers the sums of one length and the multiples of that length.

    A word counts as a sum too, where `seam` names a place between two of its letters.
    """
    seams = {atom: at for atom in poly.atoms if atom.kind is Kind.FORM and (at := seam(atom.args[0]))}
    lengths = [size_of(index) for atom in poly.atoms if atom.kind is Kind.SUM for index in atom.args[0]]
    lengths += [atom.args[0][at].rows for atom, at in seams.items()]
    if not lengths:
        return None
    size = lengths[0]
    index = ring.fresh_index(size, poly.leaves)
    inside, rest = [], Poly()
    for term, coefficient in poly.items():
        factors, part = term
        for atom, exponent in ((part, 1), *factors):
            own = [each for each in bound_indices(atom) if size_of(each) == size] if atom.kind is Kind.SUM else []
            if exponent == 1 and (own or (atom in seams and atom.args[0][seams[atom]].rows == size)):
                others = (factors, UNIT) if atom is part else (without(factors, atom), part)
                body = (
                    reopened(ring, atom, (own[0],), (index,))
                    if own
                    else unjoined(ring, atom.args[0], seams[atom], index)
                )
                inside.append(products.times(ring, monomial(*others, coefficient), body))
                break
        else:
            if size.atom is not None and dict(factors).get(size.atom, 0) >= 1 and signs.is_nonnegative(ring, size):
                inside.append(monomial(merged(factors, ((size.atom, -1),)), part, coefficient))
            else:
                rest[term] = coefficient
    return index, total(inside), rest


def unjoined(ring: Ring, word: Word, at: int, index: Atom) -> Poly:
    """The term of the sum over the index that joins the word's two parts."""
    size = size_of(index)
    middle = words.placed(ring, ONE, single(index), single(index), size, size)
    return products.product(ring, (words.spelt(ring, word[:at]), middle, words.spelt(ring, word[at:])))


def first_seam(word: Word) -> int | None:
    """For `under_one_sum`: an inner product of two vectors is a sum."""
    return 1 if len(word) == 2 and all(letter.kind is not Kind.BASIS for letter in word) else None


def reopened(ring: Ring, atom: Atom, chosen: Indices, names: Indices) -> Poly:
    """The body of a sum over the chosen indices, under new names, with the sums over its other indices inside."""
    indices, body = opened(ring, atom)
    return summed(ring, other_than(indices, *chosen), substitution.renamed(ring, body, chosen, names))
