"""Rules for derivatives, values at a point, limits and series."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from derive.algebra import differentiate, expand
from derive.algebra.derivatives import resolved
from derive.algebra.domains import kinks
from derive.prover.limits import limit
from derive.rules.context import Context, Prover, Rule
from derive.rules.probability.scalar.counts import by_ratios
from derive.rules.trees import MINUS_INFINITY
from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import root_symbol, substitute, unnamed
from derive.tree.variables import is_plain


def _nearby(condition: Expr, moved: frozenset[Symbol], symmetric: bool) -> list[Expr]:
    """What is left of a fact when some symbols move a little: an equation is lost, a strict inequality is not."""
    if condition.free.isdisjoint(moved):
        return [condition]
    match condition:
        case t.ForAll(condition=inner):
            return [replace(condition, condition=each) for each in _nearby(inner, moved, symmetric)]
        case t.Belongs(value, "simplex"):
            return [t.Relation(">", value, t.ZERO)]
        case t.Relation("<" | ">" | "!="):
            return [condition]
        case t.Relation("<=" | ">=", left, right) if all(is_plain(x) or not x.free for x in (left, right)):
            return [condition] if len(condition.free & moved) == 1 and not (left.free and right.free) else []
        case t.Relation("succ", left, right) if symmetric or left.shape.is_scalar:
            return [condition]
        case t.Relation("succ", left, right) if isinstance(unnamed(left), t.Add | t.Mul | t.Reduce):
            return [t.Relation("!=", t.Det(left), t.ZERO)] if right == t.ZERO else []
        case t.Relation("=", left, t.Transpose(other)) if symmetric and left == other:
            return [condition]
    return []


def _moved(variable: Expr) -> frozenset[Symbol]:
    inner = variable.arguments[0] if isinstance(variable, t.Apply) else variable
    root = root_symbol(inner)
    return variable.free if root is None else frozenset((root,))


def _derivative(node: t.Derivative, context: Context) -> Expr | None:
    moved = _moved(node.variable)
    kept = [each for fact in context.facts.conditions for each in _nearby(fact, moved, node.symmetric)]
    free = replace(context, facts=context.facts.replaced(kept))
    body = free.reduce(node.body)
    for symbol in sorted(moved, key=lambda each: each.name):
        for condition in kinks(body, symbol):
            if not context.facts.holds(condition):
                context.assuming(condition)
    result = differentiate(body, node.variable, node.symmetric)
    # The result is not simplified by the facts, since it may be differentiated again.
    context.step(replace(node, body=body), result, "differentiate")
    return result


def _at(node: t.At, context: Context) -> Expr | None:
    value = context.reduce(node.value)
    # What is known of the free symbol of this name holds here only if it holds of the value.
    about = [each for each in context.facts.conditions if node.variable in each.free]
    lasting = [each for fact in about for each in _nearby(fact, frozenset((node.variable,)), False)]
    kept = [each for each in lasting if context.facts.holds(substitute(each, {node.variable: value}))]
    inside = context.bind((node.variable,), kept)
    assumed = context.derivation.assuming
    before = len(assumed)
    body = inside.reduce(node.body)
    pending = [substitute(each, {node.variable: value}) for each in assumed[before:]]
    if any(not context.facts.holds(each) and not each.free for each in pending):
        return None
    assumed[before:] = [each for each in pending if not context.facts.holds(each)]
    result = resolved(t.At(body, node.variable, value))
    context.step(node, result, "put the value in")
    return result


def _turned_round(node: t.Reduce, context: Context) -> Expr:
    """A series from −∞, as series that run upwards."""
    mirrored = replace(node, upper=t.INFINITY, body=substitute(node.body, {node.index: t.Neg(node.index)}))
    value: Expr = replace(mirrored, lower=t.Neg(node.upper))
    if node.upper == t.INFINITY:
        value = t.Add((replace(node, lower=t.ZERO), replace(mirrored, lower=t.ONE)))
    context.step(node, value, "count the terms upwards")
    return value


def _series(node: t.Reduce, context: Context) -> Expr | None:
    if node.operation != "sum" or not node.shape.is_scalar:
        return None
    if node.lower == MINUS_INFINITY:
        return _turned_round(node, context)
    if node.upper != t.INFINITY:
        return None
    inside = context.within(node.index, node.lower, node.upper)
    if (body := inside.close(node.body)) is None:
        return None

    def summed(form: Callable[[], Expr]) -> Expr:
        return by_ratios(replace(node, body=form()), context)

    for form in (lambda: body, lambda: expand(body, inside.facts)):
        if (value := context.attempt(partial(summed, form))) is not None:
            context.step(node, value, "sum the series")
            return value
    from derive.prover.scalar_limits import series

    return series(node, body, inside.facts, context)


RULES: dict[type[Expr], Rule] = {t.Derivative: _derivative, t.At: _at, t.Limit: limit, t.Reduce: _series}
PROVERS: dict[str, tuple[Prover, ...]] = {}
