"""Arbitrary functions and their derivatives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.algebra import derivatives
from derive.algebra.normal import special
from derive.algebra.normal.polynomial import Poly, Stuck
from derive.algebra.partials import is_partial, partial_parts
from derive.tree import nodes as t
from derive.tree.shapes import is_entrywise
from derive.tree.traversal import contains

if TYPE_CHECKING:
    from derive.algebra.reading.reader import Reader, Rule


def _call(
    read: Reader, expr: t.Call, arguments: tuple[Poly, ...], entry: tuple[Poly, ...], partials: special.Partials
) -> Poly:
    function = expr.function
    if function not in read.ring.ranges:
        lower, upper = (
            None if each is None or contains(each, t.Constant) else read(each)
            for each in (function.lower, function.upper)
        )
        read.ring.ranges[function] = lower, upper
    return special.call(read.ring, function, tuple(map(read, expr.indices)), arguments, entry, partials)


def at_scalar(read: Reader, expr: t.Call, argument: Poly) -> Poly:
    """A function of one scalar, with its primes."""
    return _call(read, expr, (argument,), (), ((0, ()),) * expr.primes)


def _plain_call(read: Reader, expr: t.Call) -> Poly:
    if is_entrywise(expr.function):
        return at_scalar(read, expr, read(expr.arguments[0])) if expr.shape.is_scalar else read.tabulated(expr)
    arguments = tuple(map(read, expr.arguments))
    axes = len(expr.shape.axes)
    return read.tabulated(expr, lambda *at: _call(read, expr, arguments, at[:axes], ()))


def _derivative(read: Reader, expr: t.Derivative | t.At) -> Poly:
    if not is_partial(expr):
        try:
            return read(derivatives.resolved(expr))
        except Stuck:
            return read.opaque(expr)
    if isinstance(expr, t.At):
        return read.binding((expr.variable,), (read(expr.value),))(expr.body)
    node, entry, variables = partial_parts(expr)
    partials = tuple((position, tuple(map(read, at))) for position, at in variables)
    return _call(read, node, tuple(map(read, node.arguments)), tuple(map(read, entry)), partials)


RULES: dict[type, Rule] = {
    t.Call: _plain_call,
    t.Derivative: _derivative,
    t.At: _derivative,
}
