"""Sizes as polynomials, so that n + m and m + n are one size."""

from fractions import Fraction

from derive.tree import nodes as t
from derive.tree.build import add, multiply, number
from derive.tree.nodes import Expr

Polynomial = dict[tuple[Expr, ...], Fraction]


def canonical_size(size: Expr) -> Expr:
    if isinstance(size, t.Symbol | t.Number):
        return size
    terms = []
    for factors, coefficient in sorted(_polynomial(size).items(), key=lambda item: (not item[0], repr(item[0]))):
        term = multiply(number(abs(coefficient)), *factors)
        terms.append(t.Neg(term) if coefficient < 0 else term)
    return add(*terms)


def same_size(left: Expr, right: Expr) -> bool:
    return left == right or canonical_size(left) == canonical_size(right)


def _polynomial(size: Expr) -> Polynomial:
    result: Polynomial
    match size:
        case t.Number(value):
            result = {(): value}
        case t.Named(body=body):
            return _polynomial(body)
        case t.Neg(operand):
            result = {factors: -coefficient for factors, coefficient in _polynomial(operand).items()}
        case t.Add(terms):
            result = _collect([item for term in terms for item in _polynomial(term).items()])
        case t.Power(base, t.TWO):
            return _polynomial(t.Mul((base, base)))
        case t.Mul(factors):
            result = {(): Fraction(1)}
            for other in map(_polynomial, factors):
                pairs = [(left, right) for left in result for right in other]
                result = _collect([(tuple(sorted(a + b, key=repr)), result[a] * other[b]) for a, b in pairs])
        case _:
            result = {(size,): Fraction(1)}
    return {factors: coefficient for factors, coefficient in result.items() if coefficient}


def _collect(terms: list[tuple[tuple[Expr, ...], Fraction]]) -> Polynomial:
    result: Polynomial = {}
    for factors, coefficient in terms:
        result[factors] = result.get(factors, 0) + coefficient
    return result
