"""SymPy's integration, on a budget and distrusted.

Its definite integrals run through poles and jumps. So an antiderivative is differentiated back and must be smooth
by our own sign rules, and a Meijer G-function result counts only with its conditions of convergence. Both take the
parameters to be generic, so nothing that they divide by may be 0.
"""

from functools import partial
from typing import Any, Literal

from derive.algebra import Stuck
from derive.algebra.domains import implied
from derive.rules.context import Context
from derive.rules.probability.reasoning import closed, first, require
from derive.rules.probability.scalar.ranges import Interval
from derive.rules.smoothness import is_smooth
from derive.rules.trees import is_infinite
from derive.tree import nodes as t
from derive.tree.build import rational_value, subtract
from derive.tree.nodes import INFINITY, ZERO, Expr, Symbol
from derive.tree.traversal import walk

_CALLS = 600_000
"""Fewer than for a limit, since one mean may ask for many integrals."""
_INWARDS: tuple[Literal["above", "below"], ...] = ("above", "below")


def integrate_with_sympy(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr:
    """`ctx` knows that x is in the interval."""
    if not body.shape.is_scalar or not is_smooth(body, [x], ctx.facts):
        raise Stuck("the integrand may not be continuous")
    if not _is_promising(body, x):
        raise Stuck("SymPy would spend long on this, for a function that has no name here")
    ctx = ctx.given(*[each for each in implied(body) if x not in each.free])
    methods = (_by_meijer, _by_antiderivative) if any(map(is_infinite, interval[:2])) else (_by_antiderivative,)
    value = first(ctx, *(partial(method, body, x, interval, ctx) for method in methods))
    if INFINITY in walk(value):
        raise Stuck("the integral diverges")
    ctx.step(t.Integral(body, x, *interval[:2]), value, "integrate")
    return value


def _by_antiderivative(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr | None:
    import sympy

    from derive.algebra.bridge import Bridge
    from derive.algebra.limited import limited

    bridge = Bridge(ctx.facts)
    integrand, variable = bridge.function_of(x, body)

    def antiderivative() -> Any:
        found = sympy.integrate(integrand, variable, meijerg=False, conds="none")
        is_plain = not found.has(sympy.Integral, sympy.Piecewise, sympy.I)
        return found if is_plain and sympy.simplify(found.diff(variable) - integrand) == 0 else None

    if (found := limited(antiderivative, ctx.facts, _CALLS)) is None:
        return None
    if not is_smooth(primitive := bridge.from_sympy(found), [x], ctx.facts):
        return None
    require(ctx, *implied(primitive))
    lower, upper = (
        closed(t.Limit(primitive, x, end, "both" if is_infinite(end) else side), ctx)
        for end, side in zip(interval[:2], _INWARDS, strict=True)
    )
    return subtract(upper, lower)


def _by_meijer(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr | None:
    import sympy
    from sympy.integrals.meijerint import meijerint_definite

    from derive.algebra.bridge import Bridge
    from derive.algebra.limited import limited

    bridge, real = Bridge(ctx.facts), sympy.Dummy(real=True)
    integrand, variable = bridge.function_of(x, body)
    ends = [bridge.to_sympy(end) for end in interval[:2]]

    def integral() -> Any:
        found = meijerint_definite(integrand.subs(variable, real), real, *ends)
        return sympy.simplify(found[0]) if found and found[1] in (True, sympy.true) else None

    # The G-functions' arguments are multiples of powers of x, and a multiple that is 0 goes unnoticed.
    products = (each for each in sympy.preorder_traversal(integrand) if each.is_Mul and each is not integrand)
    scales = [each.as_independent(variable, as_Add=False)[0] for each in products if each.has(variable)]
    require(ctx, *[t.Relation("!=", bridge.from_sympy(each), ZERO) for each in scales])
    # SymPy fills its table of G-functions on first use, which must be neither counted nor cut short.
    meijerint_definite(sympy.exp(-(probe := sympy.Dummy(positive=True))), probe, 0, sympy.oo)
    if (found := limited(integral, ctx.facts, _CALLS)) is None or found.has(sympy.Piecewise):
        return None
    require(ctx, *implied(value := bridge.from_sympy(found)))
    return value


def _is_promising(body: Expr, x: Symbol) -> bool:
    """Our own rules know what is elementary among powers, exponentials and normal distribution functions."""
    varying = [node for node in walk(body) if x in node.free]
    functions = {node.function for node in varying if isinstance(node, t.Apply)}
    has_general_power = any(isinstance(node, t.Power) and rational_value(node.exponent) is None for node in varying)
    if functions & {"Phi", "erf"}:
        return False
    return bool(functions - {"exp", "phi", "sqrt", "log"}) or not (has_general_power or functions & {"exp", "phi"})
