"""How an expression depends on some symbols, as far as its form shows: its degree, and its coefficients."""

from functools import lru_cache, reduce
from math import inf

from derive.tree import nodes as t
from derive.tree.build import add, multiply, number, subtract, zeros
from derive.tree.nodes import HALF, ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children, substitute, walk
from numeric.oracle.measure.nodes import Adjugate, LogDensity, Stack, Symbols
from numeric.oracle.measure.structure import natural

_LINEAR = (t.Add, t.Neg, t.Transpose, t.Trace, t.Diag, t.Vec, t.Block, Stack)
_PRODUCTS = (t.Mul, t.Hadamard, t.Kronecker)


@lru_cache(maxsize=32768)
def degree(expr: Expr, symbols: Symbols) -> float:
    """An upper bound on the total degree, which is infinite for anything but a polynomial."""

    def of(*operands: Expr) -> float:
        return max((degree(operand, symbols) for operand in operands), default=0)

    if expr.free.isdisjoint(symbols):
        return 0
    if isinstance(expr, _LINEAR):
        return of(*children(expr))
    if isinstance(expr, _PRODUCTS):
        return sum(map(of, children(expr)))
    match expr:
        case Symbol():
            return 1
        case t.Named(body=body) | t.Tabulate(body=body) | t.Derivative(body):
            return of(body)
        case t.Div(body, other) | t.Slice(body, _, other) if not of(other):
            return of(body)
        case t.Index(base, indices) if not of(*indices):
            return of(base)
        case t.Reduce("sum", _, lower, upper, body) if not of(lower, upper) and is_bounded(lower, upper):
            return of(body)
        case t.Cases(conditions, values, otherwise) if not of(*conditions):
            return of(*values, otherwise or ZERO)
        case Adjugate(operand, size):
            return of(operand) * (size - 1) if size > 1 else 0
        case t.Power(_, t.ZERO):
            return 0
        case t.Power(t.Norm(base, t.TWO) | t.Apply("abs", (base,)), exponent) if (natural(exponent) or 1) % 2 == 0:
            return of(base) * (natural(exponent) or 1)
        case t.Power(base, exponent) if power := natural(exponent):
            return of(base) * power
        case t.At(body, variable, value):
            return (
                degree(body, symbols | {variable}) * max(1, of(value))
                if of(value)
                else degree(body, symbols - {variable})
            )
        case t.Integral(body, variable, Expr() as lower, Expr() as upper) if is_bounded(lower, upper):
            return (degree(body, symbols | {variable}) + 1) * of(lower, upper) if of(lower, upper) else of(body)
        case LogDensity(t.Density(t.Distribution("normal", (mean, covariance)), at)) if not of(covariance):
            return 2 * of(mean, *at)
        case LogDensity(t.Density(t.Law() as law, at)) if _is_gaussian(law, symbols) and _value_degree(law) <= 1:
            return 2 * of(*at, *law.at)
        case t.Expectation(law) | t.Covariance(law) if _is_gaussian(law, symbols):
            return _value_degree(law) * (1 + isinstance(expr, t.Covariance)) * of(*law.at)
    return inf


def is_bounded(*limits: Expr) -> bool:
    return all(each != t.INFINITY for limit in limits for each in walk(limit))


def _value_degree(law: t.Law) -> float:
    return max(1, *(degree(value, frozenset(law.binds)) for value in law.values))


def is_normal(law: t.Law) -> bool:
    """Whether its form shows it to be a normal distribution."""
    return _is_gaussian(law, frozenset()) and _value_degree(law) <= 1


def _is_gaussian(law: t.Law, symbols: Symbols) -> bool:
    """Whether it is linear and Gaussian, and sees `symbols` in its observed values alone."""
    drawn, distributions = frozenset(law.binds), [draw.distribution for draw in law.model]
    return (
        not law.events
        and t.Law(law.values, law.model, (), law.observed).free.isdisjoint(symbols)
        and all(each.name == "normal" and not degree(each.parameters[1], drawn) for each in distributions)
        and all(degree(each, drawn) <= 1 for each in (*law.observed, *(each.parameters[0] for each in distributions)))
    )


def is_arithmetic(expr: Expr, symbols: Symbols) -> bool:
    """Whether the node itself is a polynomial in its operands."""
    match expr:
        case t.Power(_, exponent):
            return natural(exponent) is not None
        case t.Div(_, other):
            return other.free.isdisjoint(symbols)
    return isinstance(expr, _LINEAR + _PRODUCTS)


@lru_cache(maxsize=4096)
def coefficients(expr: Expr, symbol: Symbol) -> tuple[Expr, ...]:
    """Of the powers of a scalar, lowest first, in an expression whose degree in it is at most 2.

    They are read off the form where it allows, since differences of values lose digits.
    """
    if symbol not in expr.free:
        return (expr,)
    match expr:
        case Symbol():
            return ZERO, ONE
        case t.Neg(operand) | t.Transpose(operand):
            return tuple(map(type(expr), coefficients(operand, symbol)))
        case t.Div(numerator, denominator):
            return tuple(t.Div(each, denominator) for each in coefficients(numerator, symbol))
        case t.Index(base, indices):
            return tuple(t.Index(each, indices) for each in coefficients(base, symbol))
        case t.Add(terms):
            rows = [coefficients(term, symbol) for term in terms]
            return tuple(add(*(row[i] for row in rows if i < len(row))) for i in range(max(map(len, rows))))
        case Stack(items, rows_, columns):
            rows = [coefficients(item, symbol) for item in items]
            padded = [(*row, ZERO, ZERO) for row in rows]
            return tuple(Stack(tuple(row[i] for row in padded), rows_, columns) for i in range(max(map(len, rows))))
        case t.Mul(operands):
            return reduce(_convolved, (coefficients(operand, symbol) for operand in operands))
        case t.Power(base, t.TWO) if expr.shape.is_scalar and degree(base, frozenset({symbol})) == 1:
            return coefficients(t.Mul((base, base)), symbol)
    below, middle, above = (substitute(expr, {symbol: number(value)}) for value in (-1, 0, 1))
    curvature = subtract(multiply(HALF, t.Add((above, below))), middle)
    found = middle, multiply(HALF, t.Add((above, t.Neg(below)))), curvature
    return found[: 1 + int(degree(expr, frozenset({symbol})))]


def _convolved(left: tuple[Expr, ...], right: tuple[Expr, ...]) -> tuple[Expr, ...]:
    def coefficient(power: int) -> Expr:
        pairs = [(a, b) for i, a in enumerate(left) for j, b in enumerate(right) if i + j == power]
        terms = [multiply(*pair) for pair in pairs if ZERO not in pair]
        return add(*terms) if terms else zeros(t.Mul(pairs[0]).shape)

    return tuple(map(coefficient, range(len(left) + len(right) - 1)))


def root_of(affine: Expr, symbol: Symbol) -> tuple[Expr, Expr]:
    """Where a scalar of degree 1 is 0, and its slope."""
    offset, slope = coefficients(affine, symbol)
    return t.Neg(offset) if slope == ONE else t.Div(t.Neg(offset), slope), slope
