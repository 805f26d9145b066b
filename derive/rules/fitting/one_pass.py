"""A mixture's EM iteration as formulas of the old values alone, which need one pass over the data.

A scatter about the new mean would need a second pass, and one about zero would lose its digits. So the new mean is
written as the old one plus a shift, and the shift is multiplied out.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

from derive.rules.fitting.quantities import Names, Quantity, inline
from derive.tree import nodes as t
from derive.tree.build import add, subtract, transpose
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import map_children

Quantities = tuple[Quantity, ...]


def iteration(updates: Quantities, moments: Quantities, rows: Expr, names: Names) -> Quantities:
    """The updates, with the earlier ones and the E-step put in, and no sum up to `rows` that waits for another."""
    done: list[Quantity] = []
    for update in updates:
        moved, shifts = [], []
        for earlier in (each for each in done if each.symbol in update.expr.free):
            symbol = names.fresh("DEFG", earlier.symbol.axes, earlier.symbol.family)
            shifts.append(Quantity(symbol, subtract(earlier.expr, earlier.target), earlier.indices))
            moved.append(earlier._replace(expr=add(earlier.target, shifts[-1].target)))
        expanded = _expand_sums(inline(update.expr, *moved), rows, frozenset(each.symbol for each in shifts))
        done.append(update._replace(expr=inline(expanded, *shifts)))
    return tuple(each._replace(expr=inline(each.expr, *moments)) for each in done)


class _Parts(NamedTuple):
    """A sum: what is free of the shifts, kept in one piece, and the terms that have them."""

    still: Expr | None
    moving: list[Expr]

    @property
    def terms(self) -> list[Expr]:
        return self.moving if self.still is None else [self.still, *self.moving]


def _expand_sums(expr: Expr, rows: Expr, shifts: frozenset[Symbol]) -> Expr:
    if expr.free.isdisjoint(shifts):
        return expr
    if isinstance(expr, t.Reduce) and expr.upper == rows:
        return add(*_parts(expr, shifts).terms)
    return map_children(expr, lambda child: _expand_sums(child, rows, shifts))


def _parts(expr: Expr, shifts: frozenset[Symbol]) -> _Parts:
    def through(field: str) -> _Parts:
        """Of a node that is linear in this field."""
        changed: Callable[..., Expr] = partial(replace, expr)
        still, moving = _parts(getattr(expr, field), shifts)
        return _Parts(still and changed(**{field: still}), [changed(**{field: each}) for each in moving])

    if expr.free.isdisjoint(shifts):
        return _Parts(expr, [])
    match expr:
        case t.Add(terms):
            parts = [_parts(term, shifts) for term in terms]
            still = [each.still for each in parts if each.still]
            return _Parts(add(*still) if still else None, [term for each in parts for term in each.moving])
        case t.Mul(factors):
            products: list[Expr] = [
                t.Mul(each) for each in product(*(_parts(factor, shifts).terms for factor in factors))
            ]
            return _Parts(products[0], products[1:]) if products[0].free.isdisjoint(shifts) else _Parts(None, products)
        case t.Power(t.Norm(operand, t.TWO), t.TWO) if operand.shape.is_vector:
            return _parts(t.Mul((transpose(operand), operand)), shifts)
        case t.Power(base, t.TWO) if base.shape.is_scalar:
            return _parts(t.Mul((base, base)), shifts)
        case t.Neg() | t.Transpose() | t.Trace():
            return through("operand")
        case t.Reduce("sum"):
            return through("body")
        case t.Index(base) if not isinstance(base, Symbol):
            return through("base")
        case t.Div(_, denominator) if denominator.free.isdisjoint(shifts):
            return through("numerator")
    return _Parts(None, [expr])
