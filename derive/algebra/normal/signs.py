"""The signs that a scalar may have, as a set in three bits, and whether it is an integer."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import pairwise

from derive.algebra.normal import bounds, definiteness, factoring, powers, products, substitution, sums, words
from derive.algebra.normal.polynomial import (
    INDICATORS,
    ONE,
    UNIT,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    Word,
    by_power,
    is_function,
    monomial,
    single,
)
from derive.algebra.normal.ring import Fact, Ring
from derive.tree.nodes import Density, Indicator

NEGATIVE, NIL, POSITIVE = 1, 2, 4
NONPOSITIVE, NONZERO, NONNEGATIVE, ANY = 3, 5, 6, 7
STRICT = (NEGATIVE, NIL, POSITIVE)
_LONGEST_FACTORED, _DEEPEST_QUESTION = 24, 20


def negated(sign: int) -> int:
    return (sign & NIL) | (sign & NEGATIVE) << 2 | (sign & POSITIVE) >> 2


def multiplied(left: int, right: int) -> int:
    return (right if left & POSITIVE else 0) | (negated(right) if left & NEGATIVE else 0) | (left & NIL)


def added(left: int, right: int) -> int:
    either = (left | right) & NONZERO
    opposed = (left & POSITIVE and right & NEGATIVE) or (left & NEGATIVE and right & POSITIVE)
    return either | (NIL if opposed or left & right & NIL else 0)


def squared(sign: int) -> int:
    return (sign & NIL) | (POSITIVE if sign & NONZERO else 0)


def of_number(value: Rational) -> int:
    return POSITIVE if value > 0 else NEGATIVE if value < 0 else NIL


def is_nonnegative(ring: Ring, poly: Poly) -> bool:
    return not of(ring, poly) & NEGATIVE


def is_within(ring: Ring, index: Poly, size: Poly) -> bool:
    """Whether it is an integer in 1…size."""
    if index.atom is not None and index.atom.kind is Kind.INDEX and sums.size_of(index.atom) == size:
        return True
    return is_integer(ring, index) and of(ring, index) == POSITIVE and is_nonnegative(ring, size - index)


def kept(ring: Ring, key: object, meanwhile: int, compute: Callable[[], int]) -> int:
    """Remember a sign. A question that leads back to itself gets the weaker answer `meanwhile`."""
    if (sign := ring.signs.get(key)) is not None:
        return sign
    if key in ring.asking or len(ring.asking) >= _DEEPEST_QUESTION:
        return meanwhile
    ring.spend(2)
    ring.asking.add(key)
    try:
        sign = ring.signs[key] = compute() or meanwhile  # no sign at all means that the facts contradict one another
    finally:
        ring.asking.remove(key)
    return sign


def of(ring: Ring, poly: Poly) -> int:
    sign = of_sum(ring, poly)
    if sign in STRICT or not 1 < len(poly) <= _LONGEST_FACTORED:
        return sign
    return kept(ring, ("factored", poly), sign, lambda: sign & _of_factors(ring, poly))


def _of_factors(ring: Ring, poly: Poly) -> int:
    coefficient, factors = factoring.factorised(ring, poly)
    return of_term(factors, coefficient, lambda atom: of_atom(ring, atom))


def of_sum(ring: Ring, poly: Poly) -> int:
    """Without factorising the whole."""
    if poly.value is not None:
        return of_number(poly.value)

    def compute() -> int:
        sign = termwise(ring, poly)
        for method in (bounds.from_facts, _as_one_sum, _as_square, _by_evaluation, _by_logarithms, _of_log_ratio):
            if sign not in STRICT:
                sign &= method(ring, poly)
        return sign

    return of_atom(ring, poly.atom) if poly.atom is not None else kept(ring, poly, ANY, compute)


def of_atom(ring: Ring, atom: Atom) -> int:
    sign = at_sight(ring, atom)
    if sign in STRICT:
        return sign
    alone = single(atom)
    return kept(ring, atom, sign, lambda: sign & bounds.from_facts(ring, alone) & _by_evaluation(ring, alone))


def _by_evaluation(ring: Ring, poly: Poly) -> int:
    if poly.leaves or any(part for _, part in poly):
        return ANY
    from derive.algebra.normal import enclosures

    ring.spend(20 * len(poly))
    return enclosures.sign(poly)


def of_power(ring: Ring, atom: Atom, exponent: Rational) -> int:
    return of_term(((atom, exponent),), 1, lambda each: of_atom(ring, each))


def of_term(factors: Factors, coefficient: Rational, lookup: Callable[[Atom], int]) -> int:
    sign = of_number(coefficient)
    for atom, exponent in factors:
        own = lookup(atom)
        if atom.kind is Kind.POWER and (own == ANY or exponent.denominator > 1):
            own = ANY  # in a split exponent, a negative base may be left with a power that is not real
        elif exponent % 2 != 1:
            own = squared(own)
        sign = multiplied(sign, (own & NONZERO or own) if exponent < 0 else own)
    return sign


def termwise(ring: Ring, poly: Poly) -> int:
    found = [of_term(factors, value, lambda atom: of_atom(ring, atom)) for (factors, _), value in poly.items()]
    return reduce(added, found, NIL)


def record(ring: Ring, fact: Fact) -> None:
    """Add a fact that says > 0, ≥ 0 or ≠ 0, with what it says of its factors."""
    variables, poly, sign = fact
    found = [fact]
    if len(poly) != 1 + bool(poly.offset) or len(poly.atoms) != 1 or any(own != 1 for f, _ in poly for _, own in f):
        coefficient, factors = factoring.factorised(ring, poly)
        unsure = [pair for pair in factors if of_power(ring, *pair) not in (POSITIVE, NEGATIVE)]
        known = of_term(tuple(p for p in factors if p not in unsure), coefficient, lambda each: of_atom(ring, each))
        for atom, exponent in unsure:
            base = products.settled(ring, ((atom, 1),))
            if len(unsure) == 1 and exponent % 2 == 1 and atom.kind is not Kind.POWER:
                found.append(Fact(variables, base if known == POSITIVE else -base, sign))
            elif not sign & NIL:
                found.append(Fact(variables, base, NONZERO))
    for each in found:
        if each.detail == POSITIVE and is_integer(ring, each.poly):
            each = Fact(variables, each.poly - ONE, NONNEGATIVE)
        if each not in ring.known.signs:
            ring.known.signs.append(each)
            ring.forget_doubts()


def at_sight(ring: Ring, atom: Atom) -> int:
    """From what the atom is, and from facts that bound it by a number."""

    def compute() -> int:
        sign = _intrinsic(ring, atom)
        term = (((atom, 1),), UNIT)
        for _, poly, known in (
            substitution.instances(ring, ring.known.signs, single(atom)) if sign not in STRICT else ()
        ):
            if term in poly and len(poly) == 1 + bool(poly.offset) and (known != NONZERO or not poly.offset):
                sign &= multiplied(of_number(poly[term]), added(known, of_number(-poly.offset)))
        return sign

    return kept(ring, ("sight", atom), ANY, compute)


def _intrinsic(ring: Ring, atom: Atom) -> int:
    args = atom.args
    match atom.kind:
        case Kind.INDEX | Kind.PI | Kind.PRIME:
            return POSITIVE
        case Kind.GROUP:
            return of_sum(ring, args[0])
        case Kind.ABS:
            return squared(of_atom(ring, args[0]))
        case Kind.EXP:
            return NONNEGATIVE if any(_may_be_infinite(ring, each) for each, _ in args[0]) else POSITIVE
        case Kind.LOG if args and not of_atom(ring, args[0]) & NEGATIVE:
            if args[0].kind in (Kind.PRIME, Kind.PI):
                return POSITIVE
            return of_sum(ring, products.settled(ring, ((args[0], 1),)) - ONE)
        case Kind.POWER if is_integer(ring, monomial(args[1])):
            return ANY if of(ring, args[0]) & NIL else NONZERO
        case Kind.APPLY if args[0] in _FUNCTIONS:
            return _FUNCTIONS[args[0]](*[of(ring, each) for each in args[1:]])
        case Kind.FORM:
            return definiteness.of_word(ring, args[0]) & _by_entries(ring, args[0])
        case Kind.TRACE:
            return definiteness.of_trace(ring, args[0]) & _by_entries(ring, args[0])
        case Kind.DET:
            sign = definiteness.of(ring, args[0])
            return (ANY if sign & NEGATIVE else sign) & (NONZERO if definiteness.is_invertible(ring, args[0]) else ANY)
        case Kind.EIGENVALUE:
            return definiteness.of(ring, args[0])
        case Kind.OPAQUE if isinstance(args[0], Density):
            return POSITIVE if getattr(args[0].distribution, "name", "") == "normal" else NONNEGATIVE
        case Kind.OPAQUE if isinstance(args[0], Indicator):
            return NONNEGATIVE
        case Kind.SUM:
            return _of_summed(ring, *sums.opened(ring, atom))
        case Kind.FOLD:
            sign = of(ring, args[2])
            return sign if args[0] != "product" else sign | POSITIVE | (NEGATIVE if sign & NEGATIVE else 0)
    return ANY


def _by_entries(ring: Ring, word: Word) -> int:
    """A product of arrays whose entries each have one sign."""
    arrays, sign = [letter for letter in word if letter.kind is not Kind.BASIS], POSITIVE
    if len(arrays) < 2 or any(a.kind is b.kind is Kind.BASIS for a, b in pairwise(word)):
        return ANY
    for letter in arrays:
        row = ring.fresh_index(letter.rows, letter.leaves)
        column = ring.fresh_index(letter.columns, letter.leaves | {row})
        entry = words.entry(
            ring, words.of_letter(ring, letter), single(row), single(column), letter.rows, letter.columns
        )
        if (sign := multiplied(sign, of_sum(ring, entry))) in (ANY, NONZERO):
            return ANY
    return sign


def _may_be_infinite(ring: Ring, atom: Atom) -> bool:
    if atom.kind is Kind.SUM:
        return any(_may_be_infinite(ring, each) for each, _ in atom.args[1][0])
    return atom.kind is Kind.LOG and (not atom.args or bool(of_atom(ring, atom.args[0]) & NIL))


def _same(sign: int) -> int:
    return sign


def _larger(left: int, right: int) -> int:
    return reduce(int.__or__, [max(a, b) for a in STRICT for b in STRICT if a & left and b & right], 0)


_FUNCTIONS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("phi", "Phi", "Phi_of_negative", "cosh"), lambda _: POSITIVE),
    **dict.fromkeys(("sign", "sinh", "tanh", "erf", "asin", "atan"), _same),
    **dict.fromkeys(("acos", *INDICATORS), lambda _: NONNEGATIVE),
    **dict.fromkeys(("floor", "ceil"), lambda sign: sign | NIL),
    "gamma": lambda sign: POSITIVE if not sign & NEGATIVE else NONZERO,
    "max": _larger,
    "min": lambda left, right: negated(_larger(negated(left), negated(right))),
}


def _of_summed(ring: Ring, indices: sums.Indices, body: Poly) -> int:
    sign = of(ring, body)
    if sign in STRICT:
        return sign if all(of(ring, sums.size_of(index)) == POSITIVE for index in indices) else sign | NIL
    if sign not in (NONNEGATIVE, NONPOSITIVE):
        return ANY
    # Positive weights do not change whether a sum of terms of one sign is 0.
    coefficient, factors = factoring.factorised(ring, body)
    core = tuple(pair for pair in factors if of_power(ring, *pair) != POSITIVE)
    if core == factors:
        return sign
    return sign & of_sum(ring, sums.summed(ring, indices, products.settled(ring, core).scaled(coefficient)))


def _by_logarithms(ring: Ring, poly: Poly) -> int:
    """Of two positive terms, the larger has the larger logarithm, which is simpler for exponentials and roots."""
    if len(poly) != 2 or not any(x.kind is Kind.EXP or own.denominator > 1 for f, _ in poly for x, own in f):
        return ANY
    larger, smaller = (Poly({x: c * side for x, c in poly.items() if c * side > 0}) for side in (1, -1))
    if not termwise(ring, larger) == termwise(ring, smaller) == POSITIVE:
        return ANY
    return of(ring, powers.log_of_size(ring, larger) - powers.log_of_size(ring, smaller))


def _of_log_ratio(ring: Ring, poly: Poly) -> int:
    """log a − log b has the sign of a − b."""
    logs = [atom for atom in poly.atoms if atom.kind is Kind.LOG and atom.args] if len(poly) == 2 else []
    if len(logs) != 2 or (direction := poly.get((((logs[0], 1),), UNIT))) is None:
        return ANY
    if poly != (single(logs[0]) - single(logs[1])).scaled(direction):
        return ANY
    a, b = (products.settled(ring, ((each.args[0], 1),)) for each in logs)
    return of(ring, (a - b).scaled(direction)) if of(ring, a) == of(ring, b) == POSITIVE else ANY


def _as_one_sum(ring: Ring, poly: Poly) -> int:
    gathered = sums.under_one_sum(ring, poly, sums.first_seam) if 1 < len(poly) <= _LONGEST_FACTORED else None
    if gathered is None or len(gathered[1]) < 2:
        return ANY
    index, body, rest = gathered
    sign = of_sum(ring, rest)
    return ANY if sign == ANY else added(sign, _of_summed(ring, (index,), body))


def _as_square(ring: Ring, poly: Poly) -> int:
    """a x² + b x + c = ((2 a x + b)² + 4 a c − b²) / (4 a)."""
    for atom in poly.atoms if 2 < len(poly) <= 12 else ():
        parts = by_power(poly, atom)
        if set(parts) == {0, 1, 2} and len(parts[2]) == 1 and atom.kind is not Kind.POWER:
            if (lead := of_sum(ring, parts[2])) in (POSITIVE, NEGATIVE):
                rest = products.times(ring, parts[2], parts[0]).scaled(4) - products.times(ring, parts[1], parts[1])
                if set(rest.atoms) <= set(poly.atoms) - {atom}:
                    return multiplied(lead, added(NONNEGATIVE, of_sum(ring, rest)))
    return ANY


def is_integer(ring: Ring, poly: Poly) -> bool:
    if all(
        coefficient.denominator == 1
        and all(own > 0 and own.denominator == 1 and _is_whole(ring, atom) for atom, own in factors)
        for (factors, _), coefficient in poly.items()
    ):
        return True
    stated = substitution.instances(ring, ring.known.integers, poly)
    return any((gap := (poly - fact.poly).value) is not None and gap.denominator == 1 for fact in stated)


def _is_whole(ring: Ring, atom: Atom) -> bool:
    def compute() -> int:
        if atom.kind is Kind.INDEX or is_function(atom, "floor", "ceil", "sign", *INDICATORS):
            return True
        if is_function(atom, "max", "min", "binomial", "gamma"):
            return all(is_integer(ring, each) for each in atom.args[1:])
        if atom.kind is Kind.SUM and is_integer(ring, sums.opened(ring, atom)[1]):
            return True
        if atom.kind is Kind.ABS:
            return is_integer(ring, products.settled(ring, ((atom.args[0], 1),)))
        return any(fact.poly.atom == atom for fact in substitution.instances(ring, ring.known.integers, single(atom)))

    return bool(kept(ring, ("whole", atom), False, compute))
