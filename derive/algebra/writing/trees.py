"""Putting trees together without needless brackets, and how long they are to read."""

from __future__ import annotations

from derive.algebra.normal.polynomial import Rational
from derive.tree import build
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import children

_COSTS: dict[type, int] = {
    t.Neg: 1, t.Transpose: 1, t.Power: 1, t.Div: 2, t.Reduce: 4, t.Tabulate: 200, t.Indicator: 6,
    t.Hadamard: 3,
}  # fmt: skip
_SYMBOL, _BRACKETS = 4, 3


def cost(expr: Expr, known: dict[Expr, int] | None = None) -> int:
    if isinstance(expr, t.Symbol | t.Number | t.Constant | t.Identity | t.Filled | t.Function):
        return _SYMBOL
    known = {} if known is None else known
    if expr not in known:
        known[expr] = _cost(expr, known)
    return known[expr]


def _cost(expr: Expr, known: dict[Expr, int]) -> int:
    match expr:
        case t.Named(_, indices, arguments):
            return _SYMBOL - 2 * bool(arguments) + len(indices) + sum(cost(each, known) for each in arguments)
        case t.Index(base) | t.Slice(base):
            subscripts = expr.indices if isinstance(expr, t.Index) else (expr.index,)
            brackets = 0 if isinstance(base, t.Symbol | t.Index | t.Named) else 3 * _BRACKETS
            return cost(base, known) + brackets + sum(cost(each, known) - 3 for each in subscripts)
        case t.Power(base, t.Neg(t.ONE) | t.TWO):
            return cost(base, known) + 2
        case t.Reduce(upper=upper, body=body):
            return _SYMBOL + cost(upper, known) + cost(body, known) + _BRACKETS * isinstance(body, t.Add)
        case t.Add(terms):
            return 3 * len(terms) - 2 + sum(cost(each, known) for each in terms)
        case t.Mul() | t.Neg(t.Add()):
            return sum(cost(each, known) + _BRACKETS * isinstance(each, t.Add) for each in children(expr))
    return _COSTS.get(type(expr), _SYMBOL) + sum(cost(each, known) for each in children(expr))


def is_tidy(expr: Expr) -> bool:
    """Whether it lacks the marks that a rule leaves: (−1) in a product, a sum in a sum, a fraction over a line."""
    match expr:
        case t.Named() | t.Symbol():
            return True
        case t.Mul(factors) if any(isinstance(x, t.Neg) or x == t.ONE for x in factors) or any(
            isinstance(x, t.Number) for x in factors[1:]
        ):
            return False
        case t.Add(terms) if any(isinstance(each, t.Add) or each == t.ZERO for each in terms):
            return False
        case t.Add((t.Div(_, below), t.Div(_, other) | t.Neg(t.Div(_, other)))) if below == other:
            return False
        case t.Div(t.Div(), t.Number() | t.Symbol()) | t.Neg(t.Neg()) | t.Power(_, t.ONE):
            return False
    return all(map(is_tidy, children(expr)))


def added(terms: list[Expr]) -> Expr:
    """A flat sum, with what is subtracted at the end."""
    flat: list[Expr] = []
    for term in terms:
        match term:
            case t.Add(inner):
                flat += inner
            case t.Neg(t.Add(inner)):
                flat += [signed(each, -1) for each in inner]
            case _:
                flat.append(term)
    return build.add(*sorted(flat, key=lambda term: isinstance(term, t.Neg)))


def multiplied(factors: list[Expr]) -> Expr:
    """A flat product. A scalar that is itself a product of arrays keeps its brackets, unless it is alone."""
    negative = len([each for each in factors if isinstance(each, t.Neg)]) % 2
    factors = [bare for each in factors if (bare := each.operand if isinstance(each, t.Neg) else each) != t.ONE]
    if not any(isinstance(each, t.Mul) for each in factors):
        return signed(build.multiply(*factors), -negative)
    arrays = sum(not each.shape.is_scalar or is_form(each) for each in factors)
    flat = [
        inner
        for each in factors
        for inner in (each.factors if isinstance(each, t.Mul) and (arrays == 1 or not is_form(each)) else (each,))
    ]
    return signed(build.multiply(*flat), -negative)


def is_form(expr: Expr) -> bool:
    """A scalar such as xᵀ A y."""
    return isinstance(expr, t.Mul) and expr.shape.is_scalar and not all(each.shape.is_scalar for each in expr.factors)


def signed(expr: Expr, sign: Rational) -> Expr:
    return expr if sign >= 0 else expr.operand if isinstance(expr, t.Neg) else t.Neg(expr)
