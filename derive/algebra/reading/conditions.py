"""Indicators and cases."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.algebra import structure
from derive.algebra.normal import signs, special
from derive.algebra.normal.polynomial import ONE, Poly, Stuck, all_atoms, total
from derive.tree import nodes as t
from derive.tree.nodes import Expr

if TYPE_CHECKING:
    from derive.algebra.reading.reader import Reader, Rule

_INDICATORS = {"=": "zero", "!=": "zero", "<": "above", ">": "above", "succ": "above"}
_INDICATORS |= dict.fromkeys(("<=", ">=", "succeq"), "from")


def _indicator(read: Reader, condition: Expr) -> Poly:
    match condition:
        case t.Relation(operator, left, right) if left.shape.is_scalar and right.shape.is_scalar:
            gap = read.noted(t.Add((right, t.Neg(left)) if "<" in operator else (left, t.Neg(right))))
            value = special.apply(read.ring, _INDICATORS[operator], gap)
            return ONE - value if operator == "!=" else value
        case t.Logic("and", parts):
            return read.times(*[_indicator(read, each) for each in parts])
        case t.Logic(operator, parts):
            neither = read.times(*[ONE - _indicator(read, each) for each in parts])
            return neither if operator == "not" else ONE - neither
    if structure.holds(read, condition):
        return ONE
    if isinstance(condition, t.OneOf) and condition.value.shape.is_scalar:
        return _indicator(read, t.Logic("or", tuple(t.Relation("=", condition.value, x) for x in condition.options)))
    return read.opaque(t.Indicator(condition))


def _cases(read: Reader, expr: t.Cases) -> Poly:
    """Without `otherwise`, the last condition holds wherever the whole is defined."""
    values = expr.values if expr.otherwise is None else (*expr.values, expr.otherwise)
    remaining, pieces = ONE, []
    for condition, value in zip((*expr.conditions[: len(values) - 1], None), values, strict=True):
        weight = remaining if condition is None else read.times(remaining, _indicator(read, condition))
        if weight == ONE:
            return read(value)
        if weight:
            try:
                pieces.append((weight, read(value)))
            except Stuck:
                return read.opaque(expr)
        remaining = remaining - weight
    if not all(_is_total(read, value) for _, value in pieces):
        return read.opaque(expr)
    return total(read.times(*piece) for piece in pieces)


def _is_total(read: Reader, poly: Poly) -> bool:
    """Whether the polynomial divides by nothing that might be 0."""
    inner = [arg for atom in all_atoms(poly) for arg in atom.args if isinstance(arg, Poly)]
    below = [atom for each in (poly, *inner) for factors, _ in each for atom, own in factors if own < 0]
    return not any(signs.of_atom(read.ring, atom) & signs.NIL for atom in below)


RULES: dict[type, Rule] = {
    t.Cases: _cases,
    t.Indicator: lambda read, expr: _indicator(read, expr.condition),
}
