"""Cancelling and clearing denominators, also under sums."""

from __future__ import annotations

from derive.algebra.normal import factoring, products, sums
from derive.algebra.normal.polynomial import (
    UNIT,
    Atom,
    Factors,
    Kind,
    Poly,
    Term,
    by_part,
    by_power,
    lowest_powers,
    merged,
    monomial,
    raised,
    total,
    without,
)
from derive.algebra.normal.ring import Ring, remembered


@remembered
def cancelled(ring: Ring, poly: Poly) -> Poly:
    poly = _cancelled_under_sums(ring, poly)
    for atom in poly.atoms if len(poly) > 1 else ():
        if atom.kind is Kind.GROUP and (simpler := _without_lowest_power(ring, poly, atom)) is not None:
            return cancelled(ring, simpler)
    return poly


def denominator(poly: Poly, groups_only: bool = False) -> Factors:
    lowest = lowest_powers(factors for factors, _ in poly)
    return tuple(pair for pair in lowest if pair[1] < 0 and (pair[0].kind is Kind.GROUP or not groups_only))


def numerator(ring: Ring, poly: Poly) -> Poly:
    """The polynomial times what it is divided by, and without a high power that all its terms have."""
    high = tuple(pair for pair in lowest_powers(f for f, _ in poly) if pair[0].kind is Kind.GROUP and pair[1] > 1)
    poly = factoring.shifted_by(ring, poly, raised(high, -1)) if high else poly
    while below := denominator(poly):
        poly = factoring.shifted_by(ring, poly, raised(below, -1))
    return poly


def _without_lowest_power(ring: Ring, poly: Poly, group: Atom) -> Poly | None:
    """Divide the group out of those terms with its lowest power that together are a multiple of it."""
    layers = {exponent: layer for exponent, layer in by_power(poly, group).items() if exponent < 0}
    divisor, own = group.args[0], set(group.args[0].atoms)
    for exponent, layer in layers.items():
        if len(layer) < 2:
            continue
        bundles: dict[Term, Poly] = {}
        for (factors, part), coefficient in layer.items():
            key = tuple([pair for pair in factors if pair[0] not in own]), part
            bundles.setdefault(key, Poly())[factors, part] = coefficient
        found = [(each, rest) for each in bundles.values() if (rest := factoring.divided(ring, each, divisor))]
        if not found and exponent == min(other for other in layers if (other - exponent).denominator == 1):
            found = _over_common_denominators(ring, layer, divisor)
        if found:
            old, new = total(each for each, _ in found), total(rest for _, rest in found)
            kept = poly - factoring.shifted_by(ring, old, ((group, exponent),))
            return kept + factoring.shifted_by(ring, new, merged(((group, exponent),), ((group, 1),)))
    return None


def _over_common_denominators(ring: Ring, layer: Poly, divisor: Poly) -> list[tuple[Poly, Poly]]:
    found = []
    for part, scalar in by_part(layer).items():
        if len(scalar) > 1 and (below := denominator(scalar, groups_only=True)):
            above = factoring.shifted_by(ring, scalar, raised(below, -1))
            rest = factoring.divided(ring, above, divisor) if above else above
            if rest is not None:
                matrix = monomial((), part)
                quotient = factoring.shifted_by(ring, rest, below)
                found.append((products.times(ring, scalar, matrix), products.times(ring, quotient, matrix)))
    return found


def _varying_denominator(atom: Atom) -> sums.Indices:
    """The fewest indices of a sum that one of its denominators depends on."""
    if atom.kind is not Kind.SUM:
        return ()
    indices, (factors, _) = atom.args
    below = [each for each, exponent in factors if exponent < 0 and each.kind in (Kind.GROUP, Kind.SUM)]
    return min([tuple(index for index in indices if index in each.leaves) for each in below], key=len, default=())


def _cancelled_under_sums(ring: Ring, poly: Poly) -> Poly:
    """Bring sums with denominators under one sign, where they can cancel as plain fractions do."""
    if not any(map(_varying_denominator, poly.atoms)):
        return poly
    buckets: dict[sums.Indices, list[tuple[Term, Poly]]] = {}
    for term, coefficient in poly.items():
        atom = next((each for each, own in ((term[1], 1), *term[0]) if own == 1 and _varying_denominator(each)), None)
        if atom is not None:
            chosen = _varying_denominator(atom)
            names: list[Atom] = []
            for index in chosen:
                names.append(ring.fresh_index(sums.size_of(index), poly.leaves.union(names)))
            body = sums.reopened(ring, atom, chosen, tuple(names))
            rest = (term[0], UNIT) if atom is term[1] else (without(term[0], atom), term[1])
            member = products.times(ring, monomial(*rest, coefficient), body)
            buckets.setdefault(tuple(sorted(names)), []).append((term, member))
    for indices, members in buckets.items():
        body = total(member for _, member in members)
        old = Poly({term: poly[term] for term, _ in members})
        new = sums.summed(ring, indices, cancelled(ring, body))
        if new != old:
            return total((poly, -old, new))
    return poly
