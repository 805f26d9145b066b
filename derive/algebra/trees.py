"""Small questions about trees, and ways to build them, that the algebra and the rules share."""

from collections.abc import Iterable, Sequence

from derive.tree import nodes as t
from derive.tree.build import apply, entry, multiply, total
from derive.tree.functions import sum_of_entries
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import children, contains, fresh_indices

OPERATORS = (
    t.Derivative, t.At, t.Integral, t.Limit, t.Optimum, t.Law, t.Density, t.Expectation, t.Covariance, t.Entropy,
    t.Divergence,
)  # fmt: skip
"""The nodes that a closed form does not have."""
NEGATIONS: dict[str, t.Comparison] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def opposite(condition: t.Relation) -> t.Relation:
    """Of a comparison of scalars."""
    return t.Relation(NEGATIONS[condition.operator], condition.left, condition.right)


def is_series(node: t.Reduce) -> bool:
    """Whether its range may be infinite."""
    return contains(node.lower, t.Constant) or contains(node.upper, t.Constant)


def operands(expr: Expr) -> Iterable[Expr]:
    """The children that make up the value: of a name, only what it stands for."""
    return (expr.body,) if isinstance(expr, t.Named) else children(expr)


def sum_over(indices: Sequence[Symbol], sizes: Sequence[Expr], body: Expr) -> Expr:
    """With the first index innermost."""
    for index, size in zip(indices, sizes, strict=True):
        body = total(index, size, body)
    return body


def same_indices(*tuples: Sequence[Expr]) -> Expr:
    """1 where the tuples of indices are all equal, else 0."""
    pairs = [pair for other in tuples[1:] for pair in zip(tuples[0], other, strict=True)]
    return multiply(*(t.Indicator(t.Relation("=", a, b)) for a, b in pairs if a != b))


def norm_definition(norm: t.Norm) -> Expr:
    sizes = apply("abs", norm.operand)
    if norm.order == ONE:
        return sum_of_entries(sizes)
    axes = norm.operand.shape.axes
    indices = fresh_indices(len(axes), norm)
    largest = norm.order == t.INFINITY
    body = entry(sizes, *indices) if largest else t.Power(entry(sizes, *indices), norm.order)
    for index, size in zip(indices, axes, strict=True):
        body = t.Reduce("max" if largest else "sum", index, ONE, size, body)
    return body if largest else t.Power(body, t.Div(ONE, norm.order))
