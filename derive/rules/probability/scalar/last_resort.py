"""SymPy's integration, on a budget and distrusted.

Its definite integrals run through poles and jumps. So an antiderivative is differentiated back and must be continuous
by our own sign rules, and a Meijer G-function result counts only with its conditions of convergence.
"""

import sys
from collections.abc import Callable
from inspect import CO_GENERATOR
from types import FrameType
from typing import Any

from derive.algebra import Stuck
from derive.rules.context import Context
from derive.rules.probability.scalar.ranges import Interval
from derive.rules.trees import is_infinite, natural
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import INFINITY, Expr, Symbol
from derive.tree.traversal import walk

_CALLS = 600_000
_ENTIRE = ("exp", "sin", "cos", "sinh", "cosh", "tanh", "atan", "erf", "phi", "Phi", "abs")


class _Spent(BaseException):
    """Not an `Exception`, which SymPy would swallow."""


def integrate_with_sympy(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr:
    """`ctx` knows that x is in the interval."""
    if not body.shape.is_scalar or not _is_continuous(body, x, ctx):
        raise Stuck("the integrand may not be continuous")
    if not _is_promising(body, x):
        raise Stuck("SymPy would spend long on this, for a function that has no name here")
    import sympy
    from sympy.integrals.meijerint import meijerint_definite

    from derive.algebra.bridge import Bridge

    bridge = Bridge(ctx.facts)
    integrand, variable = bridge.to_sympy(body), bridge.to_sympy(x)
    if bridge.hides(x):
        raise Stuck("SymPy cannot see the variable")
    ends = [
        (sympy.oo if end == INFINITY else -sympy.oo) if is_infinite(end) else bridge.to_sympy(end)
        for end in interval[:2]
    ]

    def by_antiderivative() -> Any:
        primitive = sympy.integrate(integrand, variable, meijerg=False, conds="none")
        if primitive.has(sympy.Integral, sympy.Piecewise, sympy.I):
            return None
        if sympy.simplify(primitive.diff(variable) - integrand) != 0:
            return None
        if not _is_continuous(bridge.from_sympy(primitive), x, ctx):
            return None
        return sympy.limit(primitive, variable, ends[1], "-") - sympy.limit(primitive, variable, ends[0], "+")

    def by_meijer() -> Any:
        real = sympy.Dummy(real=True)
        found = meijerint_definite(integrand.subs(variable, real), real, *ends)
        return sympy.simplify(found[0]) if found and found[1] in (True, sympy.true) else None

    if infinite := any(map(is_infinite, interval[:2])):
        # SymPy fills its table of G-functions on first use, which must be neither counted nor cut short.
        meijerint_definite(sympy.exp(-(probe := sympy.Dummy(positive=True))), probe, 0, sympy.oo)
    for method in (by_meijer, by_antiderivative) if infinite else (by_antiderivative,):
        found = _bounded(method)
        flaws = (sympy.oo, -sympy.oo, sympy.zoo, sympy.nan, sympy.I, sympy.Limit, sympy.AccumBounds, sympy.Piecewise)
        if found is not None and not found.has(*flaws):
            value = bridge.from_sympy(found)
            ctx.step(t.Integral(body, x, *interval[:2]), value, "integrate")
            return value
    raise Stuck("no antiderivative was found")


def _is_promising(body: Expr, x: Symbol) -> bool:
    """Our own rules know what is elementary among powers, exponentials and normal distribution functions."""
    varying = [node for node in walk(body) if x in node.free]
    functions = {node.function for node in varying if isinstance(node, t.Apply)}
    has_general_power = any(isinstance(node, t.Power) and rational_value(node.exponent) is None for node in varying)
    if functions & {"Phi", "erf"}:
        return False
    return bool(functions - {"exp", "phi", "sqrt", "log"}) or not (has_general_power or functions & {"exp", "phi"})


def _is_continuous(expr: Expr, x: Symbol, ctx: Context) -> bool:
    def at_top(node: Expr) -> bool:
        match node:
            case t.Symbol() | t.Add() | t.Neg() | t.Mul() | t.Named():
                return True
            case t.Div(_, denominator):
                return x not in denominator.free or ctx.facts.nonzero(denominator)
            case t.Power(base, exponent):
                value = rational_value(exponent)
                whole = value is not None and value.denominator == 1
                return natural(exponent) is not None or (ctx.facts.nonzero if whole else ctx.facts.positive)(base)
            case t.Apply("log" | "sqrt", (argument,)):
                return ctx.facts.positive(argument)
            case t.Apply("asin" | "acos", (argument,)):
                return ctx.facts.holds(t.Relation("<=", t.Power(argument, t.TWO), t.ONE))
        return isinstance(node, t.Apply) and node.function in _ENTIRE

    return all(at_top(node) for node in walk(expr) if x in node.free)


def _bounded(work: Callable[[], Any]) -> Any:
    """None once it has made too many calls, or where SymPy gives up by raising."""
    left = _CALLS

    def count(frame: FrameType, event: str, _: object) -> None:
        nonlocal left
        # An exception in a generator that is being closed would be lost.
        if event == "call" and (left := left - 1) < 0 and not frame.f_code.co_flags & CO_GENERATOR:
            raise _Spent

    previous = sys.getprofile()
    if previous is not None and not callable(previous):  # cProfile's hook could not be put back
        return None
    sys.setprofile(count)
    try:
        return work()
    except (_Spent, Exception):
        return None
    finally:
        sys.setprofile(previous)
