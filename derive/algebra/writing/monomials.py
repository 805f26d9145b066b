"""Writing a product of powers: exp(a log x) is xᵃ again, and exp Σ log is a product."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

from derive.algebra.normal import factoring, powers, signs, sums
from derive.algebra.normal.polynomial import (
    ONE,
    UNIT,
    Atom,
    Factors,
    Kind,
    Poly,
    Rational,
    merged,
    monomial,
    total,
    without,
)
from derive.algebra.normal.ring import Ring
from derive.algebra.writing.trees import is_form, multiplied, signed
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import SCALAR, Expr
from derive.tree.traversal import contains, walk

if TYPE_CHECKING:
    from derive.algebra.writing.writer import Writer

Exponents = dict[Atom | Poly, Poly]
"""By base: an atom, or a polynomial of unknown sign."""
_PLACES = {Kind.PRIME: 0, Kind.PI: 1, Kind.SYMBOL: 2, Kind.INDEX: 3, Kind.GROUP: 7, Kind.LOG: 8, Kind.SUM: 9}
"""The order of factors in a product; anything else has 6."""


def product(write: Writer, factors: Factors, coefficient: Rational, last: list[Expr]) -> Expr:
    """The term, times the trees in `last`."""
    for atom, own in factors:
        if atom.kind is Kind.PRIME and own.denominator == 1:
            factors, coefficient = without(factors, atom), coefficient * Fraction(atom.args[0]) ** int(own)
        elif atom.kind is Kind.PRIME and coefficient.denominator % atom.args[0] == 0:  # 1 / √2, and not √2 / 2
            factors, coefficient = merged(factors, ((atom, -1),)), coefficient * atom.args[0]
    above: list[Expr] = []
    below: list[Expr] = []
    after: list[Expr] = []
    for base, exponent in _powers(write, factors):
        if base != t.E and max(exponent.values()) < 0 and (exponent.value is not None or _is_sure(write, factors)):
            below.append(_power(write, base, -exponent))
        else:
            (after if _comes_last(base) else above).append(_power(write, base, exponent))
    for each in [x for x in above if isinstance(x, t.Add) and any(other in walk(x) for other in after)]:
        above.remove(each)  # σ(a) (1 − σ(a))
        after.append(each)
    top, bottom = (t.ONE if x == 1 else build.number(x) for x in (abs(coefficient.numerator), coefficient.denominator))
    bottom = multiplied([bottom, *below]) if below else bottom
    if bottom == t.ONE:
        return signed(multiplied([top, *above, *after, *last]), coefficient)
    # What is tall, or an array, stands beside the fraction; so does anything long when only a number divides it.
    rest = [*above, *after, *last]
    beside = [
        not each.shape.is_scalar or (_is_long(each) if not below else _is_tall(each) and not any(map(_is_long, below)))
        for each in rest
    ]
    inside = [each for each, aside in zip(rest, beside, strict=True) if not aside]
    outside = [each for each, aside in zip(rest, beside, strict=True) if aside]
    return signed(multiplied([t.Div(multiplied([top, *inside]), bottom), *outside]), coefficient)


def fragile_bases(ring: Ring, atom: Atom) -> set[Atom]:
    """The bases of symbolic powers in a factor that may be 0: xⁿ⁻ⁱ is defined where xⁿ x⁻ⁱ is not."""
    if atom.kind is Kind.SUM:
        return {base for inner, _ in atom.args[1][0] for base in fragile_bases(ring, inner)}
    if atom.kind is Kind.POWER and signs.of(ring, atom.args[0]) & signs.NIL:
        return {each for each, _ in factoring.factorised(ring, atom.args[0])[1]}
    logs = [x.args[0] for x, _ in atom.args[0] if x.kind is Kind.LOG and x.args] if atom.kind is Kind.EXP else []
    return {base for base in logs if signs.of_atom(ring, base) & signs.NIL}


def _is_sure(write: Writer, factors: Factors) -> bool:
    """Whether a symbolic power may go below the line, which takes a base that is not 0."""
    return not any(
        signs.of_atom(write.ring, atom) & signs.NIL for atom, _ in factors if atom.kind in (Kind.EXP, Kind.POWER)
    )


def _comes_last(base: Expr) -> bool:
    is_call = isinstance(base, t.Named) and bool(base.arguments)
    return (
        is_call or base == t.E or is_form(base) or isinstance(base, t.Reduce | t.Indicator | t.Apply | t.Call | t.Trace)
    )


def _is_tall(expr: Expr) -> bool:
    return contains(expr, t.Div) or isinstance(expr, t.Reduce)


def _is_long(expr: Expr) -> bool:
    match expr:
        case t.Add(terms):
            return len(terms) > 3 or any(map(_is_long, terms))
        case t.Neg(operand):
            return _is_long(operand)
        case t.Mul(factors):
            return is_form(expr) or any(map(_is_long, factors))
    return isinstance(expr, t.Reduce | t.Trace) or (isinstance(expr, t.Apply) and expr.function != "sqrt")


def _powers(write: Writer, factors: Factors) -> list[tuple[Expr, Poly]]:
    exponents: Exponents = {}

    def raise_by(base: Atom | Poly, exponent: Poly) -> None:
        exponents[base] = exponents[base] + exponent if base in exponents else exponent

    plain, summed = Poly(), Poly()
    for (inner, _), value in total(monomial(a.args[0], UNIT, own) for a, own in factors if a.kind is Kind.EXP).items():
        logs = [pair for pair in inner if pair[0].kind is Kind.LOG]
        if len(logs) == 1 and logs[0][1] == 1:
            raise_by(write.size_atom(logs[0][0].args[0]), monomial(without(inner, logs[0][0]), UNIT, value))
        else:
            (summed if any(own == 1 and _sums_logs(atom) for atom, own in inner) else plain)[inner, UNIT] = value
    for atom, own in factors:
        if atom.kind is Kind.POWER:
            raise_by(atom.args[0].atom or atom.args[0], monomial(atom.args[1], UNIT, own))
    for atom, own in factors:
        size = write.ring.atoms.get((Kind.ABS, (atom,)))
        if size is not None and own % 2 == 0 and (size in exponents or size in dict(factors)):
            raise_by(size, ONE.scaled(own))
        elif atom.kind not in (Kind.EXP, Kind.POWER):
            raise_by(atom.args[0] if atom.kind is Kind.GROUP and atom.args[0] in exponents else atom, ONE.scaled(own))
    found = _joined(write, {base: exponent for base, exponent in exponents.items() if exponent})
    if summed and (gathered := sums.under_one_sum(write.ring, summed)) is not None:
        index, body, others = gathered
        found.append((write.reduction("product", index, powers.exp(write.ring, body), SCALAR), ONE))
        plain += others
    return found + [(t.E, plain)] * bool(plain)


def _sums_logs(atom: Atom) -> bool:
    return atom.kind is Kind.SUM and any(x.kind is Kind.LOG and own == 1 and x.args for x, own in atom.args[1][0])


def _joined(write: Writer, exponents: Exponents) -> list[tuple[Expr, Poly]]:
    """Positive bases with one exponent, or with opposite ones, go under it together."""
    found: list[tuple[list[Expr], list[Expr], Poly]] = []
    joinable: dict[Poly, tuple[list[Expr], list[Expr], Poly]] = {}
    for base in sorted(exponents, key=lambda x: (_PLACES.get(x.kind, 6), x) if isinstance(x, Atom) else (7, 0)):
        exponent, tree = exponents[base], write.atom(base) if isinstance(base, Atom) else write(base)
        is_whole = exponent.value is not None and exponent.value.denominator == 1
        if is_whole or not isinstance(base, Atom) or signs.of_atom(write.ring, base) != signs.POSITIVE:
            found.append(([tree], [], exponent))
        elif exponent in joinable:
            joinable[exponent][0].append(tree)
        elif -exponent in joinable and exponent.value in (None, Fraction(1, 2), Fraction(-1, 2)):
            joinable[-exponent][1].append(tree)
        else:
            found.append(joinable.setdefault(exponent, ([tree], [], exponent)))
    return [_quotient(*each) for each in found]


def _quotient(above: list[Expr], below: list[Expr], exponent: Poly) -> tuple[Expr, Poly]:
    if below and max(exponent.values()) < 0:
        return _quotient(below, above, -exponent)
    return t.Div(multiplied(above), multiplied(below)) if below else multiplied(above), exponent


def _power(write: Writer, base: Expr, exponent: Poly) -> Expr:
    if exponent == ONE:
        return base
    if base == t.E:
        return build.apply("exp", write(exponent))
    match base:
        case t.Mul((t.Transpose(left), right)) if left == right and exponent.offset.denominator == 2:
            return _power(write, t.Norm(right, t.TWO), exponent.scaled(2))
    return build.apply("sqrt", base) if exponent.value == Fraction(1, 2) else t.Power(base, write(exponent))
