"""Where an expression is defined, and where it can be differentiated, as some symbols move."""

from collections.abc import Callable, Collection, Iterator, Mapping

from derive.algebra import Facts
from derive.algebra.domains import implied
from derive.tree import nodes as t
from derive.tree.build import apply, number, rational_value
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children, substitute


def _above_zero(value: Expr) -> list[Expr]:
    return [t.Relation("<", ZERO, value)]


def _not_zero(value: Expr) -> list[Expr]:
    return [t.Relation("!=", value, ZERO)] if value.shape.is_scalar else _above_zero(apply("abs", value))


def _inside(lower: Expr, value: Expr) -> list[Expr]:
    return [t.Relation("<", lower, value), t.Relation("<", value, ONE)]


_EVERYWHERE = ("exp", "sin", "cos", "atan", "sinh", "cosh", "tanh", "erf", "phi", "Phi")
_SMOOTH_WHERE: dict[str, Callable[..., list[Expr]]] = {
    **dict.fromkeys(_EVERYWHERE, lambda _: []),
    **dict.fromkeys(("log", "sqrt", "gamma"), _above_zero),
    **dict.fromkeys(("asin", "acos"), lambda x: _inside(number(-1), x)),
    "abs": _not_zero,
    "tan": lambda x: _not_zero(apply("cos", x)),
    "Phi_inverse": lambda x: _inside(ZERO, x),
    "factorial": lambda x: [t.Relation("<", number(-1), x)],
    "polygamma": lambda _, x: _above_zero(x),
}
_POLYNOMIAL = (
    t.Symbol, t.Add, t.Neg, t.Mul, t.Transpose, t.Trace, t.Det, t.Diag, t.Vec, t.Hadamard, t.Kronecker, t.Block, t.Call,
)  # fmt: skip


def is_smooth(expr: Expr, symbols: Collection[Symbol], facts: Facts) -> bool:
    """Wherever the facts hold. Parts that do not move are taken to be defined."""
    if expr.free.isdisjoint(symbols):
        return True
    needed: list[Expr] = []
    match expr:
        case t.Named(body=body):
            return is_smooth(body, symbols, facts)
        case t.Reduce("sum" | "product", index, lower, upper, body):
            fixed = (lower.free | upper.free).isdisjoint(symbols) and facts.integer(lower) and facts.integer(upper)
            return fixed and is_smooth(body, symbols, facts.within(index, lower, upper))
        case t.Index(base, indices):
            return all(index.free.isdisjoint(symbols) for index in indices) and is_smooth(base, symbols, facts)
        case t.Slice(base, _, index):
            return index.free.isdisjoint(symbols) and is_smooth(base, symbols, facts)
        case t.Norm(operand, t.TWO):
            needed = _above_zero(expr)
        case t.Power(t.Norm(operand, t.TWO), t.TWO):
            return is_smooth(operand, symbols, facts)
        case t.Apply(name, arguments) if name in _SMOOTH_WHERE:
            needed = _SMOOTH_WHERE[name](*arguments)
        case t.Div(_, denominator):
            needed = [] if denominator.free.isdisjoint(symbols) else _not_zero(denominator)
        case t.Power(base, exponent):
            whole = exponent.free.isdisjoint(symbols) and facts.integer(exponent)
            if base.shape.is_matrix:
                return (
                    whole and is_smooth(base, symbols, facts) and (facts.positive(exponent) or facts.invertible(base))
                )
            needed = _above_zero(base) if not whole else [] if facts.nonnegative(exponent) else _not_zero(base)
        case _ if not isinstance(expr, _POLYNOMIAL):
            return False
    return all(map(facts.holds, needed)) and all(is_smooth(child, symbols, facts) for child in _operands(expr))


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
    return all(has_defined_powers(child, points, anywhere, there) for child in _operands(expr))


def _is_real_power(base: Expr, exponent: Expr, facts: Facts) -> bool:
    if facts.positive(base):
        return True
    is_finite = facts.nonnegative(exponent) or facts.nonzero(base)
    return is_finite and (facts.nonnegative(base) or facts.integer(exponent))


def _operands(expr: Expr) -> Iterator[Expr]:
    return iter([expr.body]) if isinstance(expr, t.Named) else children(expr)
