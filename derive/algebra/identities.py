"""Identities of trigonometric functions, of Γ and of algebraic numbers, which SymPy decides."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import sympy as sp
from sympy.polys.polyerrors import BasePolynomialError

from derive.algebra.bridge import Bridge
from derive.algebra.facts import Facts
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr
from derive.tree.traversal import walk

_LARGEST, _LARGEST_SIMPLIFIED, _HIGHEST_MULTIPLE = 300, 60, 64
_LARGEST_ARGUMENT = 5000
REFUSALS = (
    BasePolynomialError,
    NotImplementedError,
    ValueError,
    TypeError,
    ArithmeticError,
    RecursionError,
    sp.PoleError,
)
"""The ways in which SymPy says that it cannot."""


def vanishes(expr: Expr, facts: Facts) -> bool:
    # SymPy works out the factorial of any number at once.
    arguments = [x for each in walk(expr) if isinstance(each, t.Apply) for x in each.arguments]
    if any((rational_value(each) or 0) > _LARGEST_ARGUMENT for each in arguments):
        return False
    with suppress(*REFUSALS):
        value = Bridge(facts).to_sympy(expr)
        if value == 0:
            return True
        if sp.count_ops(value) > _LARGEST or _is_clearly_not_zero(value):
            return False
        if not value.free_symbols and _is_algebraic_zero(value):
            return True
        if value.has(sp.sin, sp.cos) and value.free_symbols and _vanishes_in_exponentials(value):
            return True
        return sp.count_ops(value) <= _LARGEST_SIMPLIFIED and (sp.gammasimp(value) == 0 or sp.simplify(value) == 0)
    return False


def by_trigonometry(expr: Expr, facts: Facts) -> Expr:
    bridge = Bridge(facts)
    with suppress(*REFUSALS):
        value = bridge.to_sympy(expr)
        return bridge.from_sympy(sp.trigsimp(value)) if sp.count_ops(value) <= _LARGEST_SIMPLIFIED // 2 else expr
    return expr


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
    with suppress(*REFUSALS):
        if value.has(sp.sin, sp.cos):
            return _vanishes_in_roots_of_unity(value)
        return not value.has(sp.pi, sp.E, sp.Function) and sp.minimal_polynomial(value, sp.Symbol("x")).is_Symbol
    return False


def _vanishes_in_roots_of_unity(value: Any) -> bool:
    return (
        sp.count_ops(value) <= _LARGEST_SIMPLIFIED
        and sp.expand(sp.together(value.rewrite(sp.sqrt)).as_numer_denom()[0]) == 0
    )


def _vanishes_in_exponentials(value: Any) -> bool:
    """With z = exp(i x), a trigonometric identity is one between rational functions."""
    waves = sorted(value.atoms(sp.sin, sp.cos), key=str)
    parts = {wave: sp.expand(wave.args[0]).as_coefficients_dict() for wave in waves}
    units: dict[Any, Any] = {}
    for angle in parts.values():
        for term, coefficient in angle.items():
            units[term] = sp.gcd(units.get(term, coefficient), coefficient)
    circles = {term: sp.Dummy() for term in units}
    replacements = {}
    for wave, angle in parts.items():
        if any(abs(coefficient / units[term]) > _HIGHEST_MULTIPLE for term, coefficient in angle.items()):
            return False
        turns = [
            sp.exp(sp.I * c * term).expand(complex=True) if term == sp.pi else circles[term] ** (c / units[term])
            for term, c in angle.items()
        ]
        backs = [sp.conjugate(each) if not each.free_symbols else 1 / each for each in turns]
        z, back = sp.Mul(*turns), sp.Mul(*backs)
        replacements[wave] = (z + back) / 2 if wave.func is sp.cos else (z - back) / (2 * sp.I)
    return sp.expand(sp.together(value.xreplace(replacements)).as_numer_denom()[0]) == 0
