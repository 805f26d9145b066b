"""Where a function of one scalar is above a level, and where it is below."""

from typing import NamedTuple

from derive.algebra import Stuck, expand, polynomial
from derive.rules.context import Context
from derive.rules.probability.reasoning import decide
from derive.rules.trees import divide, exp, natural, negate, power, root
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, subtract
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import children, unnamed


class Chart(NamedTuple):
    """A function is 0 at `points`, in rising order, and changes sign at each. After the last it has `sign`."""

    points: tuple[Expr, ...]
    sign: int

    def __neg__(self) -> "Chart":
        return Chart(self.points, -self.sign)


def chart(function: Expr, level: Expr, x: Symbol, ctx: Context) -> Chart:
    """Of function − level, by undoing one monotone step after another. May raise `Undecided`."""
    function = unnamed(function)
    if function == x:
        return Chart((expand(level, ctx.facts),), 1)
    varying = [child for child in children(function) if x in child.free]
    constant = [child for child in children(function) if x not in child.free]
    match function:
        case _ if len(varying) != 1 or not all(child.shape.is_scalar for child in children(function)):
            pass
        case t.Neg(operand):
            return -chart(operand, negate(level), x, ctx)
        case t.Add():
            return chart(varying[0], subtract(level, add(*constant)), x, ctx)
        case t.Mul():
            return _scaled(multiply(*constant), varying[0], level, x, ctx)
        case t.Div(numerator, denominator) if x in numerator.free:
            found = chart(numerator, multiply(level, denominator), x, ctx)
            return found if decide(ctx, denominator, ">") else -found
        case t.Div(numerator, denominator):
            return _scaled(numerator, t.Power(denominator, number(-1)), level, x, ctx)
        case t.Apply("log", (operand,)):
            return chart(operand, exp(level), x, ctx)
        case t.Apply("exp", (operand,)) | t.Power(t.E, operand):
            return chart(operand, apply("log", level), x, ctx) if decide(ctx, level, ">") else Chart((), 1)
        case t.Apply("Phi", (operand,)):
            if not decide(ctx, level, ">"):
                return Chart((), 1)
            return (
                chart(operand, apply("Phi_inverse", level), x, ctx) if decide(ctx, level, "<", ONE) else Chart((), -1)
            )
        case t.Apply("sqrt", (operand,)) if ctx.facts.positive(operand):
            return chart(operand, power(level, 2), x, ctx) if decide(ctx, level, ">") else Chart((), 1)
        case t.Power(base, exponent) if x in base.free and ctx.facts.positive(base):
            if not decide(ctx, level, ">"):
                return Chart((), 1)
            return _scaled(exponent, apply("log", base), apply("log", level), x, ctx)
        case t.Power(base, exponent) if natural(exponent) == 2 and line_of(base, x, ctx):
            return _between_roots(base, level, x, ctx)
    return _polynomial_chart(subtract(function, level), x, ctx)


def _scaled(factor: Expr, function: Expr, level: Expr, x: Symbol, ctx: Context) -> Chart:
    if decide(ctx, factor, ">"):
        return chart(function, divide(level, factor), x, ctx)
    if decide(ctx, factor, "<"):
        return -chart(function, divide(level, factor), x, ctx)
    return _constant_chart(negate(level), ctx)


def _constant_chart(value: Expr, ctx: Context) -> Chart:
    return Chart((), 1 if decide(ctx, value, ">") else -1 if decide(ctx, value, "<") else 0)


def line_of(function: Expr, x: Symbol, ctx: Context) -> tuple[Expr, Expr] | None:
    """a and b, if the function is a + b x."""
    found = polynomial(function, x, ctx.facts)
    return None if found is None or max(found, default=0) > 1 else (found.get(0, ZERO), found.get(1, ZERO))


def _between_roots(line: Expr, level: Expr, x: Symbol, ctx: Context) -> Chart:
    """Of line² − level."""
    if not decide(ctx, level, ">="):
        return Chart((), 1)
    low, high = (chart(line, end, x, ctx) for end in (negate(root(level)), root(level)))
    if not low.points:
        raise Stuck("the slope may be 0")
    return Chart((*low.points, *high.points)[:: low.sign], 1)


def _polynomial_chart(function: Expr, x: Symbol, ctx: Context) -> Chart:
    coefficients = polynomial(function, x, ctx.facts)
    if coefficients is None or (degree := max(coefficients, default=0)) > 2:
        raise Stuck("a condition cannot be solved")
    c, b, a = (coefficients.get(k, ZERO) for k in range(3))
    if degree < 2:
        return _scaled(b, x, negate(c), x, ctx) if degree else _constant_chart(c, ctx)
    if not ctx.facts.nonzero(a):
        raise Stuck("the degree is not known")
    shift = divide(b, multiply(TWO, a))
    level = expand(subtract(power(shift, 2), divide(c, a)), ctx.facts)
    found = _between_roots(add(x, shift), level, x, ctx)
    return found if decide(ctx, a, ">") else -found
