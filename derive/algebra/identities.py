"""Identities of trigonometric functions, of Γ and of algebraic numbers, which SymPy decides."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import sympy as sp
from sympy.polys.polyerrors import BasePolynomialError

from derive.algebra.bridge import Bridge
from derive.algebra.facts import Facts
from derive.algebra.limited import limited
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr
from derive.tree.traversal import walk

_LARGEST, _LARGEST_SIMPLIFIED = 300, 60
_LARGEST_ARGUMENT = 5000


def vanishes(expr: Expr, facts: Facts) -> bool:
    # SymPy works out the factorial of any number at once.
    arguments = [x for each in walk(expr) if isinstance(each, t.Apply) for x in each.arguments]
    if any((rational_value(each) or 0) > _LARGEST_ARGUMENT for each in arguments):
        return False
    return bool(limited(lambda: _is_zero(Bridge(facts).to_sympy(expr)), facts))


def by_trigonometry(expr: Expr, facts: Facts) -> Expr:
    def simplified() -> Expr | None:
        value = (bridge := Bridge(facts)).to_sympy(expr)
        return bridge.from_sympy(sp.trigsimp(value)) if sp.count_ops(value) <= _LARGEST_SIMPLIFIED // 2 else None

    return limited(simplified, facts) or expr


def _is_zero(value: Any) -> bool:
    if value == 0:
        return True
    if sp.count_ops(value) > _LARGEST or _is_clearly_not_zero(value):
        return False
    if not value.free_symbols and _is_algebraic_zero(value):
        return True
    return sp.count_ops(value) <= _LARGEST_SIMPLIFIED and (sp.gammasimp(value) == 0 or sp.simplify(value) == 0)


def _is_clearly_not_zero(value: Any) -> bool:
    """Only a reason not to try, so the point need not satisfy the facts."""
    symbols = sorted(value.free_symbols, key=str)
    point = {
        symbol: (n + 2 if symbol.is_integer else sp.Rational(3 + n, 11 + 2 * n)) * (-1 if symbol.is_nonpositive else 1)
        for n, symbol in enumerate(symbols)
    }
    size = abs(value.evalf(30, subs=point, maxn=60))
    return bool(size.is_Number and size.is_finite and size * 10**20 > 1)


def _is_algebraic_zero(value: Any) -> bool:
    with suppress(BasePolynomialError, NotImplementedError):
        if value.has(sp.sin, sp.cos):
            return _vanishes_in_roots_of_unity(value)
        return not value.has(sp.pi, sp.E, sp.Function) and sp.minimal_polynomial(value, sp.Symbol("x")).is_Symbol
    return False


def _vanishes_in_roots_of_unity(value: Any) -> bool:
    return (
        sp.count_ops(value) <= _LARGEST_SIMPLIFIED
        and sp.expand(sp.together(value.rewrite(sp.sqrt)).as_numer_denom()[0]) == 0
    )
