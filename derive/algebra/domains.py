"""What follows from an expression's being defined."""

from __future__ import annotations

from collections.abc import Iterator

from derive.algebra.structure import difference
from derive.algebra.trees import OPERATORS, is_series, operands
from derive.tree import nodes as t
from derive.tree.build import for_all, rational_value
from derive.tree.distributions import validity
from derive.tree.functions import filled_like
from derive.tree.nodes import ZERO, Expr
from derive.tree.traversal import children, contains, unnamed


def implied(expr: Expr, operators: bool = False) -> list[Expr]:
    """Conditions, innermost first: what is divided by is not 0, what is logged is positive, and so on.

    Those that have an operator in them are left out unless asked for, since the operator is about to be removed.
    """
    done: dict[tuple[Expr, bool], list[Expr]] = {}

    def visit(current: Expr, weighted: bool) -> list[Expr]:
        if not current.free:
            return []
        if (current, weighted) not in done:
            inner = [each for child, flag in _needed(current, weighted) for each in visit(child, flag)]
            own = [
                each for each in _own(current, weighted) if each.free and (operators or not contains(each, *OPERATORS))
            ]
            done[current, weighted] = list(dict.fromkeys([*_quantified(current, inner), *own]))
        return done[current, weighted]

    return visit(expr, False)


def _needed(expr: Expr, weighted: bool) -> Iterator[tuple[Expr, bool]]:
    """The parts that must be defined, and whether each has a weight that may be 0, as in 0 log 0."""
    match expr:
        case t.Named(body=body) | t.Reduce(body=body) | t.Tabulate(body=body) | t.Derivative(body):
            yield body, weighted
        case t.Apply("log") if weighted:
            pass
        case t.Mul(factors):
            for at, factor in enumerate(factors):
                yield factor, weighted or any(each.free for each in factors[:at] + factors[at + 1 :])
        case t.Hadamard(left, right):
            yield from ((left, True), (right, True))
        case t.Add() | t.Neg() | t.Div() | t.Transpose() | t.Index() | t.Block():
            yield from ((child, weighted) for child in children(expr))
        case t.Symbol() | t.Cases() | t.Indicator() | t.Function():
            pass
        case _ if not expr.binds:
            yield from ((child, False) for child in children(expr))


def _quantified(expr: Expr, conditions: list[Expr]) -> list[Expr]:
    if isinstance(expr, t.Reduce):
        finite = not is_series(expr)
        return [t.ForAll(expr.index, expr.lower, expr.upper, each) for each in conditions if finite]
    if isinstance(expr, t.Tabulate):
        return [for_all(expr.indices, expr.sizes, each) for each in conditions]
    return conditions


def nonzero(expr: Expr) -> list[Expr]:
    """Of each entry."""
    return [t.Relation("!=", expr, ZERO) if expr.shape.is_scalar else t.Relation(">", t.Apply("abs", (expr,)), ZERO)]


def _own(expr: Expr, weighted: bool) -> Iterator[Expr]:
    match expr:
        case t.Div(_, below):
            yield from nonzero(below)
        case t.Power(base, exponent) if (value := rational_value(exponent)) is not None:
            if value < 0:
                yield from nonzero(t.Det(base) if base.shape.is_matrix else base)
            if value.denominator > 1 and not base.shape.is_matrix:
                yield t.Relation(">=", base, ZERO)
        case t.Apply("log", (argument,)):
            yield t.Relation(">=" if weighted else ">", argument, ZERO)
        case t.Apply("sqrt", (argument,)):
            yield t.Relation(">=", argument, ZERO)
        case t.Distribution():
            yield from validity(expr)


def kinks(expr: Expr, symbol: t.Symbol) -> list[Expr]:
    """Conditions under which no `abs`, `max` or `cases` in the expression is at a kink or a jump in the symbol."""
    if symbol not in expr.free or isinstance(expr, t.Symbol):
        return []
    found = _quantified(expr, [each for part in operands(expr) for each in kinks(part, symbol)])
    match unnamed(expr):
        case t.Apply("abs" | "sign", (argument,)):
            found += nonzero(argument)
        case t.Norm(argument, order) if order != t.TWO:
            found += nonzero(argument)
        case t.Apply("floor" | "ceil", (argument,)):
            found.append(t.Logic("not", (t.Belongs(argument, "integers"),)))
        case t.Apply("max" | "min", (left, right)) | t.Relation(_, left, right):
            if left.shape != right.shape and ZERO not in (left, right):
                left, right = (
                    (filled_like(left, right), right) if left.shape.is_scalar else (left, filled_like(right, left))
                )
            found += nonzero(difference(left, right))
    return list(dict.fromkeys(found))
