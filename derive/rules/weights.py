"""Signs and numbers moved in and out of a tree, with nothing multiplied out: its structure is what shows its sign."""

from dataclasses import replace
from fractions import Fraction

from derive.rules.trees import divide
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number, rational_value, zeros
from derive.tree.nodes import ONE, ZERO, Expr
from derive.tree.traversal import unnamed


def split_number(expr: Expr) -> tuple[Fraction, Expr]:
    """A number and what it multiplies."""
    if (value := rational_value(expr)) is not None:
        return value, ONE
    match expr:
        case t.Neg(operand):
            factor, rest = split_number(operand)
            return -factor, rest
        case t.Mul(factors):
            product, rests = Fraction(1), []
            for factor, rest in map(split_number, factors):
                product *= factor
                rests.append(rest)
            return product, multiply(*rests)
        case t.Div(numerator, denominator):
            (above, top), (below, bottom) = split_number(numerator), split_number(denominator)
            return (above / below, divide(top, bottom)) if below else (Fraction(1), expr)
        case t.Transpose(operand):
            factor, rest = split_number(operand)
            return factor, t.Transpose(rest)
        case t.Reduce("sum", body=body):
            factor, rest = split_number(body)
            return factor, replace(expr, body=rest)
        case t.Expectation(law):
            factor, rest = split_number(law.values[0])
            return factor, t.Expectation(replace(law, values=(rest,)))
        case t.Add(terms):
            parts = [split_number(term) for term in terms]
            common = min(abs(factor) for factor, _ in parts) if len({abs(factor) for factor, _ in parts}) == 1 else 1
            if all(factor < 0 for factor, _ in parts):
                common = -common
            if common not in (0, 1):
                return Fraction(common), add(*(_with_number(factor / common, rest) for factor, rest in parts))
    return Fraction(1), expr


def scaled(factor: int | Fraction, expr: Expr) -> Expr:
    own, rest = split_number(expr)
    if isinstance(rest, t.Add) and own * factor < 0 and any(split_number(term)[0] < 0 for term in rest.terms):
        terms = sorted(map(negated, rest.terms), key=lambda term: isinstance(term, t.Neg))
        return _with_number(-own * factor, add(*terms))
    return _with_number(own * factor, rest)


def negated(expr: Expr) -> Expr:
    return scaled(-1, expr)


def difference(left: Expr, right: Expr) -> Expr:
    if is_nothing(right):
        return left
    return negated(right) if is_nothing(left) else t.Add((left, negated(right)))


def quotient(numerator: Expr, denominator: Expr) -> Expr:
    return scaled(1, divide(numerator, denominator))


def is_nothing(expr: Expr) -> bool:
    return expr == ZERO or (isinstance(expr, t.Filled) and not expr.value)


def signed_terms(expr: Expr) -> list[tuple[Fraction, Expr]]:
    """The terms of a sum as it is written, each as a number and the rest."""
    factor, rest = split_number(expr)
    if isinstance(rest, t.Named):
        inner = signed_terms(rest.body)
    elif isinstance(rest, t.Add):
        inner = [part for term in rest.terms for part in signed_terms(term)]
    else:
        return [(factor, rest)] if factor and not is_nothing(rest) else []
    return [(factor * own, term) for own, term in inner]


def scalar_and_arrays(term: Expr) -> tuple[Expr, list[Expr]]:
    """The product of the scalar factors, and the others."""
    match unnamed(term):
        case _ if term.shape.is_scalar:
            return term, []
        case t.Neg(operand):
            scalar, arrays = scalar_and_arrays(operand)
            return negated(scalar), arrays
        case t.Div(above, below) if below.shape.is_scalar:
            scalar, arrays = scalar_and_arrays(above)
            return quotient(scalar, below), arrays
        case t.Mul(factors):
            scalars, arrays = [], []
            for scalar, own in map(scalar_and_arrays, factors):
                scalars.append(scalar)
                arrays += own
                if arrays and multiply(*arrays).shape.is_scalar:
                    scalars, arrays = [*scalars, multiply(*arrays)], []
            return multiply(*scalars), arrays
    return ONE, [term]


def _with_number(factor: Fraction, rest: Expr) -> Expr:
    if not factor:
        return zeros(rest.shape)
    size = divide(multiply(number(abs(factor.numerator)), rest), number(factor.denominator))
    return t.Neg(size) if factor < 0 else size
