"""Sums, products and extremes over an index, and norms."""

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from numeric.codegen.errors import GenerationError
from numeric.codegen.lowering.context import Lowering, Place, Rule
from numeric.codegen.stability.shifts import raised
from numeric.codegen.terms import matrices
from numeric.codegen.terms.core import (
    INFINITY,
    ONE,
    TRUE,
    ZERO,
    Axis,
    Term,
    add,
    bind,
    call,
    position,
    where,
)
from numeric.codegen.terms.sums import total


def _envelope(limit: Term, upper: bool) -> Term:
    """The furthest that a limit of a sum reaches as the indices in it vary."""
    reach = []
    for addend in limit.addends:
        if addend.axes and [(base.op, power) for base, power in addend.factors] != [("position", 1)]:
            raise GenerationError("the limits of a sum may depend on sizes and indices, but not on data")
        far = (addend.coefficient > 0) == upper
        reach.append((addend.axes[0].size if far else ONE) * addend.coefficient if addend.axes else addend)
    if "inf" in limit.ops:
        raise GenerationError("no closed form was found for an infinite sum or product")
    return add(*reach)


def ranged(low: Lowering, expr: t.Reduce | t.ForAll, place: Place) -> tuple[Axis, Term, Place]:
    """An axis that covers the range, the condition for being in the range, and the place inside."""
    lower, upper = low.scalar(expr.lower, place), low.scalar(expr.upper, place)
    first = _envelope(lower, upper=False)
    axis = low.axis(call("max", _envelope(upper, upper=True) - first + 1, ZERO))
    index = position(axis) + first - 1
    above, below = call("<=", lower, index) if lower.axes else TRUE, call("<=", index, upper) if upper.axes else TRUE
    return axis, call("and", above, below), place.within({expr.index: index})


def _reduce(low: Lowering, expr: t.Reduce, place: Place) -> Term:
    axis, inside, inner = ranged(low, expr, place)
    body = low.value(expr.body, inner)
    if expr.operation == "sum":
        return total([axis], where(inside, body, 0))
    if expr.operation == "product":
        if not expr.body.shape.is_scalar:
            raise GenerationError("a product of matrices over an index has no generated code")
        return matrices.product_over(axis, where(inside, body, 1))
    sign = 1 if expr.operation == "max" else -1
    return sign * largest([axis], where(inside, sign * body, -INFINITY))


def largest(axes: list[Axis] | tuple[Axis, ...], body: Term) -> Term:
    bound = tuple(axis for axis in body.axes if axis in axes)
    return bind("largest", (body,), bound) if bound else body


def _norm(low: Lowering, expr: t.Norm, place: Place) -> Term:
    inner = low.anywhere(expr.operand, place)
    size, order = call("abs", low.value(expr.operand, inner)), low.scalar(expr.order, place)
    if order == INFINITY:
        return largest(inner.axes, size)
    return raised(total(inner.axes, call("power", size, order)), 1 / order, low.rows)


RULES: dict[type[Expr], Rule] = {
    t.Reduce: _reduce,
    t.Norm: _norm,
}
