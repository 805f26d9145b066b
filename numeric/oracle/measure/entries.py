"""A function of each entry of a random array, as terms that see one entry each."""

from derive.tree import nodes as t
from derive.tree.build import apply, entry, multiply
from derive.tree.nodes import ONE, TWO, ZERO, Expr
from derive.tree.traversal import children, map_children
from numeric.oracle.measure.nodes import Stack, Symbols
from numeric.oracle.measure.sizes import Sizes


def by_entries(factor: Expr, symbols: Symbols, sizes: Sizes) -> list[Expr] | None:
    """Terms whose sum is the factor, if it is such a function, a norm of one, or linear in one."""

    def entries(array: Expr) -> list[Expr]:
        return [_entry(array, position) for position in sizes.positions(array.shape.axes)]

    match factor:
        case t.Norm(array, t.ONE):
            return [apply("abs", each) for each in entries(array)]
        case t.Power(t.Norm(array, t.TWO), t.TWO) if _has_function(array, symbols):
            return [t.Power(each, TWO) for each in entries(array)]
        case t.Index(array, position) if _has_function(array, symbols):
            return [_entry(array, position)]
        case t.Mul(operands):
            for place, operand in enumerate(operands):
                if terms := by_entries(operand, symbols, sizes):
                    return [t.Mul((*operands[:place], term, *operands[place + 1 :])) for term in terms]
    if factor.shape.is_scalar or not _has_function(factor, symbols):
        return None
    places = range(sizes.count(factor))
    units = (Stack(tuple(ONE if i == j else ZERO for i in places), *factor.shape) for j in places)
    return [multiply(*pair) for pair in zip(entries(factor), units, strict=True)]


def _is_entrywise(array: Expr) -> bool:
    match array:
        case t.Mul(factors):
            return sum(not factor.shape.is_scalar for factor in factors) == 1
        case t.Power(base):
            return not base.shape.is_matrix
        case t.Transpose():
            return not array.shape.is_matrix
    return isinstance(array, t.Apply | t.Add | t.Neg | t.Hadamard | t.Div)


def _has_function(array: Expr, symbols: Symbols) -> bool:
    if array.shape.is_scalar or array.free.isdisjoint(symbols) or not _is_entrywise(array):
        return False
    return isinstance(array, t.Apply) or any(_has_function(child, symbols) for child in children(array))


def _entry(array: Expr, position: tuple[Expr, ...]) -> Expr:
    if array.shape.is_scalar:
        return array
    if not _is_entrywise(array):
        return entry(array, *position)
    inside = map_children(array, lambda child: _entry(child, position))
    return t.Mul(inside.parts) if isinstance(inside, t.Hadamard) else inside
