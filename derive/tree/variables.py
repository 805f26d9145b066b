"""Compound variables of differentiation and optimisation: σ², Σ⁻¹, log σ, a defined name."""

from derive.tree import nodes as t
from derive.tree.build import apply, inverse, like, rational_value
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import fresh_indices, fresh_name, map_children, names_in, root_symbol, substitute


def is_plain(variable: Expr) -> bool:
    """A symbol, or a member or entry of one."""
    while isinstance(variable, t.Index):
        variable = variable.base
    return isinstance(variable, Symbol)


def isolate(variable: Expr, *exprs: Expr) -> tuple[Expr, Symbol, Expr, tuple[Expr, ...]]:
    """Rewrite `exprs` so that a compound variable becomes a plain one.

    Returns the plain variable, its new symbol, the value that this symbol stands for, and the rewritten expressions.
    For σ_k² they are v_k, v, the vector of all σ_j², and `exprs` with √v_j for σ_j: σ is taken to be positive.
    """
    name = fresh_name(names_in(variable, *exprs), "vusyz")
    if isinstance(variable, t.Named):
        symbol = like(name, variable)

        def swap(expr: Expr) -> Expr:
            return symbol if expr == variable else map_children(expr, swap)

        return symbol, symbol, variable, tuple(map(swap, exprs))
    inner = variable.base if isinstance(variable, t.Power) else variable.arguments[0]  # type: ignore[attr-defined]
    root = root_symbol(inner)
    assert root is not None, "the reader admits no other variable"
    symbol = like(name, root)

    def forward(value: Expr) -> Expr:
        return t.Power(value, variable.exponent) if isinstance(variable, t.Power) else apply("log", value)

    def backward(value: Expr) -> Expr:
        if not isinstance(variable, t.Power):
            return apply("exp", value)
        if rational_value(variable.exponent) == -1:
            return inverse(value)
        return apply("sqrt", value) if variable.exponent == t.TWO else t.Power(value, t.Div(t.ONE, variable.exponent))

    def restore(expr: Expr) -> Expr:
        if root not in expr.free:
            return expr
        if isinstance(expr, t.Named):
            return restore(expr.body)
        if isinstance(expr, t.Power) and isinstance(variable, t.Power) and expr.exponent == variable.exponent:
            if is_plain(expr.base) and root_symbol(expr.base) == root:
                return substitute(expr.base, {root: symbol})
        if is_plain(expr) and root_symbol(expr) == root:
            return backward(substitute(expr, {root: symbol}))
        if isinstance(expr, t.Derivative) and expr.variable == variable:
            return t.Derivative(restore(expr.body), substitute(inner, {root: symbol}), expr.symmetric)
        if isinstance(expr, t.Derivative) and root_symbol(expr.variable) == root:
            return t.At(expr, root, backward(symbol))
        return map_children(expr, restore)

    if inner == root or not root.shape.is_matrix:
        value = forward(root)
    else:
        indices = fresh_indices(2, variable)
        value = t.Tabulate(indices, root.axes, forward(t.Index(root, indices)))
    return substitute(inner, {root: symbol}), symbol, value, tuple(map(restore, exprs))
