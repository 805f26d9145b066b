"""Scalar limits and series, which SymPy works out. Importing this module imports SymPy."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp

from derive.algebra import Facts, Stuck, expand
from derive.algebra.bridge import Bridge
from derive.algebra.limited import limited
from derive.rules.context import Context
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import contains

_LARGEST, _HURRIED_CALLS = 80, 100_000


def limit(node: t.Limit, body: Expr, point: Expr, near: Facts, context: Context) -> Expr | None:
    """Of the node's closed body, with the facts that hold near the point."""
    bridge = Bridge(near)
    body = expand(body, near) if contains(body, t.Reduce, t.Transpose, t.Trace) else body

    def from_each_side() -> Expr | None:
        (value, symbol), target = bridge.function_of(node.variable, body), bridge.to_sympy(point)
        if sp.count_ops(value) > _LARGEST or value.has(sp.Piecewise, sp.Max, sp.Min):
            return None
        directions = ["+"] if target.is_infinite else {"above": ["+"], "below": ["-"], "both": ["+", "-"]}[node.side]
        found = {_sure_limit(value, symbol, target, direction, bridge) for direction in directions}
        return bridge.from_sympy(found.pop()) if len(found) == 1 and None not in found else None

    result = limited(from_each_side, near, _HURRIED_CALLS) if context.is_hurried else limited(from_each_side, near)
    if result is not None:
        context.step(node, result, "take the limit")
    return result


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


def _sure_limit(value: Any, symbol: Any, target: Any, direction: str, bridge: Bridge) -> Any:
    """SymPy takes the parameters to be generic: where they may not be, the limit must be the same, or this is None."""
    general = _limit(value, symbol, target, direction)
    if general.has(sp.oo, -sp.oo) and general not in (sp.oo, -sp.oo):
        return None
    end = partial(_limit, symbol=symbol, target=target, direction=direction)
    moving = [each for each in value.atoms(sp.floor, sp.ceiling, sp.sign, sp.Pow) if each.has(symbol)]
    if not all(_is_plain_power(x, symbol, end) if x.is_Pow else _avoids_jump(x, symbol, target, end) for x in moving):
        return None
    for factor in _leading_factors(value, symbol, target, direction):
        if factor.func is sp.gamma or bridge.facts.nonzero(bridge.from_sympy(factor)):
            continue
        if (zero := _only_zero(factor)) is None:
            return None
        special, expected = value.subs(*zero), general.subs(*zero)
        if special.has(sp.nan, sp.zoo) or expected.has(sp.nan, sp.zoo):
            continue
        found = _sure_limit(special, symbol, target.subs(*zero), direction, bridge)
        if found is None or (found != expected and sp.simplify(found - expected) != 0):
            return None
    return general


def _avoids_jump(step: Any, symbol: Any, target: Any, end: Callable[[Any], Any]) -> bool:
    """Whether no value of the parameters can put a step function at its jump."""
    if step.free_symbols | target.free_symbols == {symbol}:
        return True
    inner = end(step.args[0])
    return bool(inner.is_infinite or (step.func is sp.sign and inner.is_nonzero))


def _is_plain_power(power: Any, symbol: Any, end: Callable[[Any], Any]) -> bool:
    """SymPy takes a power for exp(b log a) with a complex logarithm, and may guess the sign of b."""
    base, exponent = power.args
    if exponent.is_Integer:
        return True
    if not (exponent.is_integer or base.is_nonnegative or end(base).is_extended_nonnegative):
        return False
    is_signed = exponent.has(symbol) or exponent.is_nonnegative or exponent.is_nonpositive
    return bool(is_signed or end(base).is_nonzero)


def _leading_factors(value: Any, symbol: Any, target: Any, direction: str) -> list[Any]:
    """Of the coefficients that SymPy takes for non-zero, those that its assumptions do not show to be."""
    if not (value.free_symbols | target.free_symbols) - {symbol}:
        return []
    h = sp.Dummy(positive=True)
    near = value.subs(symbol, sp.sign(target) / h if target.is_infinite else target + (h if direction == "+" else -h))
    pieces = [each for each in sp.preorder_traversal(near) if isinstance(each, sp.Add | sp.Mul) and each.has(h)]
    leading = [sp.factor(x.as_leading_term(h)) if x.is_Add and x.free_symbols != {h} else x for x in pieces]
    factors = {each for x in leading for each in sp.Mul.make_args(sp.factor(x.as_independent(h, as_Add=False)[0]))}
    factors |= {each.base for each in near.atoms(sp.Pow) if each.exp.has(h) and not each.base.has(h)}
    factors |= {each.exp for each in near.atoms(sp.Pow) if each.base.has(h) and not each.exp.has(h)}
    bases = {x.as_base_exp()[0] for x in factors if x.free_symbols and not x.is_nonzero}
    return sorted((each for each in bases if not each.is_nonzero), key=str)


def _only_zero(factor: Any) -> tuple[Any, Any] | None:
    """A parameter and its value. `solve` will not do: it silently leaves out the roots that it cannot write."""
    if factor.func in (sp.Abs, sp.log):
        return _only_zero(factor.args[0] - int(factor.func is sp.log))
    for unknown in sorted(factor.free_symbols, key=str):
        if (slope := factor.diff(unknown)).is_nonzero and not slope.has(unknown) and factor.is_polynomial(unknown):
            return unknown, sp.expand(unknown - factor / slope)
    return None


def series(node: t.Reduce, body: Expr, inside: Facts, context: Context) -> Expr | None:
    """Of the node's closed body, with the facts that hold of its index."""
    bridge = Bridge(inside)
    used: list[Expr] = []

    def summed() -> Any:
        term, index = bridge.function_of(node.index, body)
        if sp.count_ops(term) > _LARGEST:
            return None
        value = sp.summation(sp.powsimp(term), (index, bridge.to_sympy(node.lower), sp.oo))
        return sp.hyperexpand(value) if value.has(sp.hyper) else value

    if (value := limited(summed, inside)) is None:
        return None
    result = bridge.from_sympy(value.replace(sp.Piecewise, lambda *pieces: _first_piece(pieces, bridge, context, used)))
    context.step(node, result, "sum the series", *used)
    return result


def _first_piece(pieces: Any, bridge: Bridge, context: Context, used: list[Expr]) -> Any:
    """The closed form, under the condition that makes the series converge."""
    value, condition = pieces[0]
    used.append(bridge.from_sympy(condition))
    if not _holds(used[-1], context):
        if not pieces[-1][0].has(sp.Sum, sp.hyper):
            raise Stuck("the sum has several closed forms")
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
