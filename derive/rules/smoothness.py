"""Where an expression is defined, and where it can be differentiated, as some symbols move."""

from collections.abc import Callable, Collection, Mapping

from derive.algebra import Facts
from derive.algebra.domains import implied, nonzero
from derive.algebra.slopes import ENTIRE
from derive.algebra.trees import operands
from derive.rules.trees import depends, has_fixed_range
from derive.tree import nodes as t
from derive.tree.build import apply, number, rational_value
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import substitute


def _above_zero(value: Expr) -> list[Expr]:
    return [t.Relation("<", ZERO, value)]


def _inside(lower: Expr, value: Expr) -> list[Expr]:
    return [t.Relation("<", lower, value), t.Relation("<", value, ONE)]


_SMOOTH_WHERE: dict[str, Callable[..., list[Expr]]] = {
    **dict.fromkeys(ENTIRE, lambda _: []),
    **dict.fromkeys(("log", "sqrt", "gamma"), _above_zero),
    **dict.fromkeys(("asin", "acos"), lambda x: _inside(number(-1), x)),
    "abs": nonzero,
    "tan": lambda x: nonzero(apply("cos", x)),
    "Phi_inverse": lambda x: _inside(ZERO, x),
    "factorial": lambda x: [t.Relation("<", number(-1), x)],
    "polygamma": lambda _, x: _above_zero(x),
}
_POLYNOMIAL = (
    t.Symbol, t.Add, t.Neg, t.Mul, t.Transpose, t.Trace, t.Det, t.Diag, t.Vec, t.Hadamard, t.Kronecker, t.Block, t.Call,
    t.Named,
)  # fmt: skip


def is_smooth(expr: Expr, symbols: Collection[Symbol], facts: Facts, at: Mapping[Symbol, Expr] | None = None) -> bool:
    """Wherever the facts hold, or only `at` some values. Parts that do not move are taken to be defined."""
    if not depends(expr, symbols):
        return True
    match expr:
        case t.Reduce("sum" | "product", index, lower, upper, body):
            is_finite = has_fixed_range(expr, symbols) and facts.integer(lower) and facts.integer(upper)
            return is_finite and is_smooth(body, symbols, facts.within(index, lower, upper), at)
        case t.Power(t.Norm(operand, t.TWO), t.TWO):
            return is_smooth(operand, symbols, facts, at)
    needed = _needed(expr, symbols, facts)
    if needed is None or not all(facts.holds(substitute(each, at) if at else each) for each in needed):
        return False
    return all(is_smooth(child, symbols, facts, at) for child in operands(expr))


def _needed(expr: Expr, symbols: Collection[Symbol], facts: Facts) -> list[Expr] | None:
    """For a node with smooth operands to be smooth; None if there are no simple conditions."""
    match expr:
        case t.Index(_, indices):
            return None if any(depends(index, symbols) for index in indices) else []
        case t.Slice(_, _, index):
            return None if depends(index, symbols) else []
        case t.Norm(_, t.TWO):
            return _above_zero(expr)
        case t.Apply(name, arguments) if name in _SMOOTH_WHERE:
            return _SMOOTH_WHERE[name](*arguments)
        case t.Div(_, denominator):
            return nonzero(denominator) if depends(denominator, symbols) else []
        case t.Power(base, exponent) if depends(exponent, symbols) or not facts.integer(exponent):
            return [t.Relation("succ", base, ZERO)] if base.shape.is_matrix else _above_zero(base)
        case t.Power(base, exponent):
            return [] if facts.nonnegative(exponent) else nonzero(t.Det(base) if base.shape.is_matrix else base)
    return [] if isinstance(expr, _POLYNOMIAL) else None


def domain_conditions(expr: Expr, symbols: Collection[Symbol]) -> list[Expr]:
    """Conditions on the symbols without which the expression is undefined."""
    return [each for each in implied(expr) if not each.free.isdisjoint(symbols)]


def has_defined_powers(expr: Expr, points: Mapping[Symbol, Expr], anywhere: Facts, there: Facts) -> bool:
    """At a point, of which the facts `anywhere` hold too. No one condition says where a symbolic power is defined."""
    if expr.free.isdisjoint(points):
        return True
    match expr:
        case t.Reduce(_, index, lower, upper, body):
            inside = (facts.within(index, lower, upper) for facts in (anywhere, there))
            return has_defined_powers(body, points, *inside)
        case t.Power(base, exponent) if expr.shape.is_scalar and rational_value(exponent) is None:
            moved = substitute(base, points), substitute(exponent, points)
            if not (_is_real_power(base, exponent, anywhere) or _is_real_power(*moved, there)):
                return False
    return all(has_defined_powers(child, points, anywhere, there) for child in operands(expr))


def _is_real_power(base: Expr, exponent: Expr, facts: Facts) -> bool:
    if facts.positive(base):
        return True
    is_finite = facts.nonnegative(exponent) or facts.nonzero(base)
    return is_finite and (facts.nonnegative(base) or facts.integer(exponent))
