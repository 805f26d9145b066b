"""Short constructors, which drop zeros and ones and do nothing cleverer."""

from collections.abc import Sequence
from fractions import Fraction

from derive.tree import nodes as t
from derive.tree.nodes import ONE, ZERO, Expr


def number(value: int | Fraction) -> Expr:
    """As the reader would build it: a negative number is a negated positive one."""
    return t.Neg(t.Number(Fraction(-value))) if value < 0 else t.Number(Fraction(value))


def rational_value(expr: Expr) -> Fraction | None:
    """The value of a literal such as 2, −1 or 1/2."""
    match expr:
        case t.Number(value):
            return value
        case t.Neg(operand) if (inner := rational_value(operand)) is not None:
            return -inner
        case t.Div(numerator, denominator):
            above, below = rational_value(numerator), rational_value(denominator)
            return above / below if above is not None and below else None
    return None


def add(*terms: Expr) -> Expr:
    kept = tuple(term for term in terms if term != ZERO)
    return t.Add(kept) if len(kept) > 1 else kept[0] if kept else ZERO


def subtract(left: Expr, right: Expr) -> Expr:
    return left if right == ZERO else add(left, t.Neg(right))


def multiply(*factors: Expr) -> Expr:
    kept = tuple(factor for factor in factors if factor != ONE)
    return t.Mul(kept) if len(kept) > 1 else kept[0] if kept else ONE


def inverse(operand: Expr) -> Expr:
    return t.Power(operand, number(-1))


def transpose(operand: Expr) -> Expr:
    if operand.shape.is_scalar:
        return operand
    return operand.operand if isinstance(operand, t.Transpose) else t.Transpose(operand)


def apply(function: str, *arguments: Expr) -> Expr:
    return t.Apply(function, arguments)


def entry(base: Expr, *indices: Expr) -> Expr:
    return t.Index(base, indices) if indices else base


def total(index: t.Symbol, size: Expr, body: Expr) -> Expr:
    """The sum over 1…size."""
    return t.Reduce("sum", index, ONE, size, body)


def zeros(shape: t.Shape) -> Expr:
    return ZERO if shape.is_scalar else t.Filled(0, *shape)


def conjunction(conditions: Sequence[Expr]) -> Expr:
    return conditions[0] if len(conditions) == 1 else t.Logic("and", tuple(conditions))


def for_all(indices: tuple[t.Symbol, ...], sizes: tuple[Expr, ...], condition: Expr) -> Expr:
    for index, size in reversed(list(zip(indices, sizes, strict=True))):
        condition = t.ForAll(index, ONE, size, condition)
    return condition


def like(name: str, model: Expr) -> t.Symbol:
    """A symbol with the shape of `model`."""
    if isinstance(model, t.Symbol):
        return t.Symbol(name, model.axes, model.family, model.origin)
    return t.Symbol(name, tuple(model.shape) if model.shape.is_row else model.shape.axes)
