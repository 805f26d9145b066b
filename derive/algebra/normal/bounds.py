"""Signs that follow from sums of known inequalities."""

from __future__ import annotations

from collections.abc import Iterator

from derive.algebra.normal import products, signs, substitution, sums
from derive.algebra.normal.polynomial import (
    INDICATORS,
    ONE,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Term,
    constant,
    divides,
    is_function,
    merged,
    monomial,
    primitive,
    raised,
    ratio,
    single,
)
from derive.algebra.normal.ring import Fact, Ring

_SEARCH_DEPTH, _SEARCH_NODES = 5, 40


def from_facts(ring: Ring, poly: Poly) -> int:
    if not (facts := _facts_about(ring, poly)):
        return signs.ANY
    sign = _Search(ring).bound(poly, _SEARCH_DEPTH)
    if sign != signs.POSITIVE:
        sign &= signs.negated(_Search(ring).bound(-poly, _SEARCH_DEPTH))
    nonzero = [primitive(known) for _, known, detail in facts if detail == signs.NONZERO]
    return sign & signs.NONZERO if nonzero and (primitive(poly) in nonzero or primitive(-poly) in nonzero) else sign


def _facts_about(ring: Ring, poly: Poly) -> list[Fact]:
    key = ("facts", poly.atoms)
    if key not in ring.signs:
        ring.signs[key] = []
        own = [Fact((), *each) for atom in poly.atoms for each in _bounds(ring, atom)]
        ring.signs[key] = [*substitution.instances(ring, ring.known.signs, poly), *own]
    return ring.signs[key]


def _bounds(ring: Ring, atom: Atom) -> Iterator[tuple[Poly, int]]:
    """What is known of an atom by its nature."""
    x, args = single(atom), atom.args
    if atom.kind is Kind.INDEX:
        yield from ((x - ONE, signs.NONNEGATIVE), (sums.size_of(atom) - x, signs.NONNEGATIVE))
    elif atom.kind is Kind.PI:
        yield from ((x.shifted(-3), signs.POSITIVE), (constant(22) - x.scaled(7), signs.POSITIVE))
    elif atom.kind is Kind.ABS:
        inner = products.settled(ring, ((args[0], 1),))
        yield from ((x - inner, signs.NONNEGATIVE), (x + inner, signs.NONNEGATIVE))
    elif atom.kind is Kind.EXP and (sign := signs.of_sum(ring, monomial(args[0]))) not in (signs.ANY, signs.NONZERO):
        yield (x - ONE, sign) if sign & signs.POSITIVE else (ONE - x, signs.negated(sign))
    elif is_function(atom, "Phi", "Phi_of_negative", "tanh", "erf"):
        yield from ((ONE - x, signs.POSITIVE), (ONE + x, signs.POSITIVE))
    elif is_function(atom, "sin", "cos", "sign", *INDICATORS):
        yield from ((ONE - x, signs.NONNEGATIVE), (ONE + x, signs.NONNEGATIVE))
    elif is_function(atom, "max", "min"):
        yield from ((x - each if args[0] == "max" else each - x, signs.NONNEGATIVE) for each in args[1:])
    elif is_function(atom, "binomial") and all(
        signs.of(ring, each.shifted(1)) == signs.POSITIVE for each in (args[2], args[1] - args[2])
    ):
        yield x, signs.POSITIVE
    elif is_function(atom, "polygamma") and args[1].value and signs.of(ring, args[2]) == signs.POSITIVE:
        yield x if args[1].offset % 2 else -x, signs.POSITIVE
    elif atom.kind is Kind.CALL and not args[4]:
        lower, upper = ring.ranges.get(args[0], (None, None))
        yield from [(x - lower, signs.POSITIVE)] if lower is not None else []
        yield from [(upper - x, signs.POSITIVE)] if upper is not None else []


class _Search:
    """Shows that a polynomial is ≥ 0 by taking multiples of known inequalities off it."""

    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        self.seen: set[Poly] = set()

    def sign(self, factors: Factors, coefficient: Rational) -> int:
        return signs.of_term(
            factors, coefficient, lambda atom: self.ring.signs.get(atom) or signs.at_sight(self.ring, atom)
        )

    def bound(self, poly: Poly, depth: int) -> int:
        found = {term: self.sign(term[0], coefficient) for term, coefficient in poly.items()}
        doubtful = [term for term, sign in found.items() if sign & signs.NEGATIVE]
        if not doubtful and signs.POSITIVE in found.values():
            return signs.POSITIVE
        best = signs.ANY if doubtful else signs.NONNEGATIVE
        if not depth or not poly or poly in self.seen or len(self.seen) > _SEARCH_NODES:
            return best
        self.seen.add(poly)
        self.ring.spend(10 * len(poly))
        # A number is matched by more facts than anything else, so it comes last.
        targets = [max(doubtful, key=lambda term: len(term[0]))] if doubtful else list(poly)
        for multiple, sign in self.multiples(poly, targets):
            rest = self.bound(poly - multiple, depth - 1 if doubtful else min(depth - 1, 1))
            if rest != signs.ANY:
                best &= signs.added(rest, sign)
            if best == signs.POSITIVE:
                break
        return best

    def multiples(self, poly: Poly, targets: list[Term]) -> Iterator[tuple[Poly, int]]:
        for _, known, sign in _facts_about(self.ring, poly):
            if sign == signs.NONZERO:
                continue
            for term, own, value in _cancellations(poly, targets, known):
                factors = merged(term[0], raised(own, -1))
                weight = self.sign(factors, poly[term] * value)
                if weight & signs.NEGATIVE or any(atom.kind is Kind.POWER for atom, _ in factors):
                    continue
                multiple = products.times(self.ring, products.settled(self.ring, factors), known)
                if own or sum(each in poly for each in multiple) > 1:
                    yield multiple.scaled(ratio(poly[term], value)), signs.multiplied(weight, sign)


def _cancellations(poly: Poly, targets: list[Term], known: Poly) -> Iterator[tuple[Term, Factors, Rational]]:
    """A term of the polynomial, with the factors and the number of a known term that divides it."""
    for target in targets:
        for (own, _), value in known.items():
            if not own or divides(own, target[0]):
                yield target, own, value
            elif known.offset:  # a bound by a number also serves to lower another term towards the target
                higher = merged(own, target[0])
                yield from [(each, own, value) for each in poly if divides(higher, each[0])]
