"""Conditions, and the values that they select."""

from functools import reduce

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from numeric.codegen.errors import GenerationError
from numeric.codegen.lowering.context import Lowering, Place, Rule
from numeric.codegen.lowering.reductions import ranged
from numeric.codegen.terms.core import (
    FALSE,
    TRUE,
    UNDEFINED,
    ZERO,
    Term,
    bind,
    call,
    delta,
    number,
    where,
)


def _cases(low: Lowering, expr: t.Cases, place: Place) -> Term:
    result = UNDEFINED if expr.otherwise is None else low.value(expr.otherwise, place)
    for condition, value in reversed(list(zip(expr.conditions, expr.values, strict=True))):
        result = where(low.scalar(condition, place), low.value(value, place), result)
    return result


def _indicator(low: Lowering, expr: t.Indicator, place: Place) -> Term:
    condition = low.scalar(expr.condition, place)
    if condition.op == "==" and all(side.op == "position" for side in condition.args):
        left, right = condition.axes
        if left.size == right.size:
            return delta(left, right)
    return where(condition, 1, 0)


def _relation(low: Lowering, expr: t.Relation, place: Place) -> Term:
    if expr.operator == "!=":
        return call("not", _relation(low, t.Relation("=", expr.left, expr.right), place))
    inner = low.anywhere(expr.right if expr.left.shape.is_scalar else expr.left, place)
    left, right = low.value(expr.left, inner), low.value(expr.right, inner)
    if expr.operator in ("succ", "succeq"):
        least = bind("eigenvalues", (left - right,), inner.axes, (inner.row,)) if inner.axes else left - right
        return low.everywhere(inner, call("<" if expr.operator == "succ" else "<=", ZERO, least))
    if expr.operator in (">", ">="):
        left, right = right, left
    return low.everywhere(inner, call({"=": "==", ">": "<", ">=": "<="}.get(expr.operator, expr.operator), left, right))


def _belongs(low: Lowering, expr: t.Belongs, place: Place) -> Term:
    if expr.collection != "integers":
        raise GenerationError("floats cannot tell whether entries sum to exactly 1")
    inner = low.anywhere(expr.value, place)
    value = low.value(expr.value, inner)
    return low.everywhere(inner, call("==", call("floor", value), value))


def _one_of(low: Lowering, expr: t.OneOf, place: Place) -> Term:
    inner = low.anywhere(expr.value, place)
    value, options = low.value(expr.value, inner), [low.scalar(option, place) for option in expr.options]
    lower, upper, *_, integer = value.bounds
    is_few = integer and upper - lower < len(options)
    if is_few and all(number(each) in options for each in range(int(lower), int(upper) + 1)):
        return TRUE
    return low.everywhere(inner, reduce(lambda found, each: call("or", found, call("==", value, each)), options, FALSE))


def _logic(low: Lowering, expr: t.Logic, place: Place) -> Term:
    operands = [low.scalar(operand, place) for operand in expr.operands]
    if expr.operator == "not":
        return call("not", *operands)
    return reduce(lambda x, y: call(expr.operator, x, y), operands, TRUE if expr.operator == "and" else FALSE)


def _for_all(low: Lowering, expr: t.ForAll, place: Place) -> Term:
    axis, inside, inner = ranged(low, expr, place)
    return low.everywhere(place.at(axis), call("or", call("not", inside), low.scalar(expr.condition, inner)))


RULES: dict[type[Expr], Rule] = {
    t.Cases: _cases,
    t.Indicator: _indicator,
    t.Relation: _relation,
    t.Belongs: _belongs,
    t.OneOf: _one_of,
    t.Logic: _logic,
    t.ForAll: _for_all,
}
