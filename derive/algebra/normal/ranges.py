"""Bringing the ranges of sums to one form, at the price of a few more terms."""

from __future__ import annotations

from fractions import Fraction

from derive.algebra.normal import products, signs, special, substitution, sums
from derive.algebra.normal.polynomial import (
    ONE,
    Kind,
    Poly,
    Stuck,
    Term,
    all_atoms,
    constant,
    is_function,
    monomial,
    single,
    total,
    without,
)
from derive.algebra.normal.ring import Ring


def standardised(ring: Ring, indices: sums.Indices, term: Term) -> Poly | None:
    outcomes = (step(ring, indices, term) for step in (_aligned, _from_below, _symmetrised))
    return next((outcome for outcome in outcomes if outcome is not None), None)


def _aligned(ring: Ring, indices: sums.Indices, term: Term) -> Poly | None:
    """Trade a shifted subscript or a length such as n + 1 for a few terms at the ends."""
    body = monomial(*term)
    for index in indices:
        size = sums.size_of(index)
        base = size.shifted(-size.offset)
        letters = [atom for atom in all_atoms(body) if atom.kind in (Kind.BASIS, Kind.ARRAY)]
        offsets = [(place - single(index)).value for each in letters for place in each.args[each.kind is Kind.ARRAY]]
        shift = min([offset for offset in offsets if offset is not None], default=0)
        extra = size.offset + shift
        if not base or not (shift or extra) or abs(shift) + abs(extra) > 4 or (shift + extra).denominator > 1:
            continue
        if not (signs.is_nonnegative(ring, size) and signs.is_nonnegative(ring, base)):
            continue
        fresh = ring.fresh_index(base, body.leaves)
        ends = [(base.shifted(k), sign) for k, sign in _stretch(int(extra))]
        ends += [(constant(k), -sign) for k, sign in _stretch(int(shift))]
        try:
            parts = [substitution.substituted(ring, body, {index: at.shifted(-shift)}).scaled(s) for at, s in ends]
        except Stuck:
            continue
        main = substitution.substituted(ring, body, {index: single(fresh).shifted(-shift)})
        others = sums.other_than(indices, index)
        return sums.summed(ring, (*others, fresh), main) + sums.summed(ring, others, total(parts))
    return None


def _stretch(amount: int) -> list[tuple[int, int]]:
    """The terms, with their signs, that moving an upper limit from 0 to `amount` adds."""
    return [(k, 1) for k in range(1, amount + 1)] + [(k, -1) for k in range(amount + 1, 1)]


def _from_below(ring: Ring, indices: sums.Indices, term: Term) -> Poly | None:
    """The sum up to a place is the whole sum less the rest, so only one of the two is needed."""
    for atom, exponent in term[0]:
        own = [index for index in indices if index in atom.leaves]
        if exponent == 1 and is_function(atom, "above") and len(own) == 1:
            gap = atom.args[1]
            if own[0] not in (gap + single(own[0])).leaves:
                others = ONE - special.apply(ring, "above", -gap) - special.is_zero(ring, gap)
                return sums.summed(
                    ring, indices, products.times(ring, others, monomial(without(term[0], atom), term[1]))
                )
    return None


def _symmetrised(ring: Ring, indices: sums.Indices, term: Term) -> Poly | None:
    """The sums above, below and on a diagonal make up the whole, so only one triangle is needed."""
    orders = [atom for atom, _ in term[0] if is_function(atom, "above")]
    if len(orders) != 1 or len(pair := orders[0].args[1].atoms) != 2 or not set(pair) <= set(indices):
        return None
    gap = single(pair[0]) - single(pair[1])
    if sums.size_of(pair[0]) != sums.size_of(pair[1]) or orders[0].args[1] not in (gap, -gap):
        return None
    rest = monomial(without(term[0], orders[0]), term[1])
    mirrored = products.times(ring, single(orders[0]), substitution.renamed(ring, rest, pair, pair[::-1]))
    if list(mirrored.values()) != [1]:
        return None
    own, other = sums.named(ring, indices, term), sums.named(ring, indices, next(iter(mirrored)))
    if own.order < other.order:
        return own
    both = sums.summed(ring, indices, products.times(ring, rest, ONE - special.is_zero(ring, gap)))
    return both.scaled(Fraction(1, 2)) if own == other else both - other
