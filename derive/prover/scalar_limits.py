"""Scalar limits and series, which SymPy works out. Importing this module imports SymPy."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import sympy as sp

from derive.algebra import Facts, Stuck, expand
from derive.algebra.bridge import Bridge
from derive.algebra.identities import REFUSALS
from derive.algebra.structure import infinite_sign
from derive.rules.context import Context
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import contains

_LARGEST = 80


def limit(node: t.Limit, body: Expr, point: Expr, near: Facts, context: Context) -> Expr | None:
    """Of the node's closed body, with the facts that hold near the point."""
    x = node.variable
    bridge = Bridge(near)
    with suppress(*REFUSALS):
        value = bridge.to_sympy(expand(body, near) if contains(body, t.Reduce, t.Transpose, t.Trace) else body)
        if bridge.hides(x) or sp.count_ops(value) > _LARGEST or value.has(sp.Piecewise):
            return None
        symbol, target = bridge.to_sympy(x), bridge.to_sympy(point)
        directions = ["+"] if target.is_infinite else {"above": ["+"], "below": ["-"], "both": ["+", "-"]}[node.side]
        found = {_limit(value, symbol, target, direction) for direction in directions}
        if len(found) == 1 and all(_is_generic(value, symbol, target, each) for each in directions):
            result = bridge.from_sympy(found.pop())
            context.step(node, result, "take the limit")
            return result
    return None


def _limit(value: Any, symbol: Any, target: Any, direction: str) -> Any:
    value = value.rewrite(sp.gamma) if value.has(sp.binomial, sp.factorial) else value
    if target is sp.oo:
        value = sp.powsimp(sp.expand_power_base(sp.Mul(*[_leading(x, symbol) for x in sp.Mul.make_args(value)])))
    return sp.limit(value, symbol, target, direction)


def _leading(factor: Any, symbol: Any) -> Any:
    """Γ(x + a) ~ Γ(x) xᵃ as x grows, and a factor may be replaced by one that is asymptotic to it."""
    base, exponent = factor.as_base_exp()
    if base.func is not sp.gamma or exponent.has(symbol):
        return factor
    shift, growing = sp.expand(base.args[0]).as_independent(symbol, as_Add=True)
    return (
        (sp.gamma(growing) * growing**shift) ** exponent
        if (growing / symbol).is_positive and not (growing / symbol).has(symbol)
        else factor
    )


def _is_generic(value: Any, symbol: Any, target: Any, direction: str) -> bool:
    """SymPy takes a leading coefficient for non-zero; where one may vanish, the limit must be the same there."""
    general, h = _limit(value, symbol, target, direction), sp.Dummy(positive=True)
    near = value.subs(symbol, sp.sign(target) / h if target.is_infinite else target + (h if direction == "+" else -h))
    pieces = [each for each in sp.preorder_traversal(near) if isinstance(each, sp.Add | sp.Mul) and each.has(h)]
    leading = [sp.factor(x.as_leading_term(h)) if x.is_Add and x.free_symbols != {h} else x for x in pieces]
    factors = {each for x in leading for each in sp.Mul.make_args(sp.factor(x.as_independent(h, as_Add=False)[0]))}
    for factor in sorted((x.as_base_exp()[0] for x in factors if not x.is_nonzero and x.free_symbols), key=str):
        unknown = min(factor.free_symbols, key=str)
        for root in () if factor.is_nonzero or factor.func is sp.gamma else sp.solve(factor, unknown):
            special, expected = value.subs(unknown, root), general.subs(unknown, root)
            if special.has(sp.nan, sp.zoo) or expected.has(sp.nan, sp.zoo):
                continue
            if sp.simplify(_limit(special, symbol, target, direction) - expected) != 0:
                return False
            if not _is_generic(special, symbol, target, direction):
                return False
    return True


def series(node: t.Reduce, context: Context) -> Expr | None:
    if node.operation != "sum" or node.upper != t.INFINITY or infinite_sign(node.lower) or not node.shape.is_scalar:
        return None
    inside = context.within(node.index, node.lower, node.upper)
    body = inside.close(node.body)
    if body is None:
        return None
    bridge = Bridge(inside.facts)
    with suppress(*REFUSALS):
        term, index = bridge.to_sympy(body), bridge.to_sympy(node.index)
        if bridge.hides(node.index) or sp.count_ops(term) > _LARGEST:
            return None
        value = sp.summation(sp.powsimp(term), (index, bridge.to_sympy(node.lower), sp.oo))
        used: list[Expr] = []
        value = value.replace(sp.Piecewise, lambda *pieces: _first_piece(pieces, bridge, context, used))
        result = bridge.from_sympy(value if not value.has(sp.hyper) else sp.hyperexpand(value))
        context.step(node, result, "sum the series", *used)
        return result
    return None


def _first_piece(pieces: Any, bridge: Bridge, context: Context, used: list[Expr]) -> Any:
    """The closed form, under the condition that makes the series converge."""
    value, condition = pieces[0]
    used.append(bridge.from_sympy(condition))
    if not _holds(used[-1], context):
        if context.facts.holds(t.Logic("not", (used[-1],))):
            raise Stuck("the series diverges")
        context.assuming(used[-1])
    return value


def _holds(condition: Expr, context: Context) -> bool:
    match condition:
        case t.Logic("and" | "or" as operator, operands):
            return (all if operator == "and" else any)(_holds(each, context) for each in operands)
        case t.Relation("<" | "<=" as operator, t.Apply("abs", (inner,)), bound):
            return all(context.holds(t.Relation(operator, each, bound)) for each in (inner, t.Neg(inner)))
    return context.holds(condition)
