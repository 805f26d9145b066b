"""Where a function of one variable passes through 0, when it can do so only once."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from derive.algebra import Facts, expand, is_zero, terms
from derive.rules.optimisation.kernel import collected
from derive.rules.trees import divide, power
from derive.rules.weights import difference, is_nothing, negated, quotient, split_number
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, rational_value
from derive.tree.functions import derived
from derive.tree.nodes import ONE, TWO, Expr, Symbol

_INVERSES: dict[str, tuple[Callable[[Expr], Expr], Callable[[Expr], tuple[Expr, ...]]]] = {
    "exp": (lambda y: apply("log", y), lambda y: (y,)),
    "log": (lambda y: apply("exp", y), lambda y: ()),
    "sqrt": (lambda y: t.Power(y, TWO), lambda y: (y,)),
    "Phi": (lambda y: apply("Phi_inverse", y), lambda y: (y, difference(ONE, y))),
    "tanh": (lambda y: derived(r"\operatorname{artanh}", y), lambda y: (add(ONE, y), difference(ONE, y))),
    "sinh": (lambda y: derived(r"\operatorname{arsinh}", y), lambda y: ()),
}
"""Of each increasing function: its inverse, and what is positive just where a value is in its range."""


@dataclass(frozen=True)
class Inversion:
    root: Expr
    direction: int
    """1 if the function rises and −1 if it falls."""
    positive: tuple[Expr, ...]
    """What must be above 0 for the root to exist."""


def invert(function: Expr, x: Symbol, target: Expr, facts: Facts) -> Inversion | None:
    """Solve function(x) = target, where the function is a chain of monotone maps."""
    direction, positive = 1, []
    while function != x:
        match function:
            case t.Neg(operand):
                function, target, direction = operand, negated(target), -direction
            case t.Add(parts) | t.Mul(parts) if len(moving := [each for each in parts if x in each.free]) == 1:
                fixed = [each for each in parts if x not in each.free]
                if isinstance(function, t.Add):
                    target = difference(target, add(*fixed))
                elif all(each.shape.is_scalar for each in parts):
                    target, direction = quotient(target, multiply(*fixed)), direction * facts.sign(multiply(*fixed))
                else:
                    return None
                function = moving[0]
            case t.Div(numerator, denominator) if x not in denominator.free:
                function, target = numerator, multiply(target, denominator)
                direction *= facts.sign(denominator)
            case t.Div(numerator, denominator) if x not in numerator.free:
                function = multiply(numerator, t.Power(denominator, number(-1)))
            case t.Power(base, exponent) if x not in base.free and facts.positive(base):
                function = apply("exp", exponent if base == t.E else multiply(apply("log", base), exponent))
            case t.Power(base, exponent) if x not in exponent.free and facts.nonnegative(base):
                positive.append(target)
                function, target, direction = base, _root(target, exponent), direction * facts.sign(exponent)
            case t.Apply(name, (operand,)) if name in _INVERSES:
                inverse, in_range = _INVERSES[name]
                positive += in_range(target)
                function, target = operand, inverse(target)
            case _:
                return None
    return Inversion(target, direction, tuple(positive)) if direction else None


def cleared(expr: Expr, x: Symbol, facts: Facts) -> tuple[Expr, dict[Expr, Expr]] | None:
    """A multiple of the expression by something positive, as a constant and as few statistics as can be had."""
    parts = terms(expr, facts)
    lowest: dict[Expr, Fraction] = {}
    for part in parts:
        for base, exponent in part.factors:
            if x in base.free and exponent < 0 and base.free.isdisjoint(part.indices):
                lowest[base] = min(exponent, lowest.get(base, exponent))
    signs = {
        base: 1 if exponent % 2 == 0 and facts.nonzero(base) else facts.sign(base) for base, exponent in lowest.items()
    }
    if not all(signs.values()):
        return None
    multiplier = multiply(*(power(base if signs[base] > 0 else negated(base), -low) for base, low in lowest.items()))
    kernel = collected(multiply(multiplier, expr), x, facts)
    if kernel is None:
        return None
    statistics = kernel.statistics(x)
    if (exponentiated := _without_logarithms(kernel.constant, statistics, facts)) is not None:
        return cleared(exponentiated, x, facts)
    if is_nothing(kernel.constant) and len(statistics) > 1:
        for divisor in statistics:
            if not facts.positive(divisor):
                continue
            divided = add(*(multiply(c, expand(divide(each, divisor), facts)) for each, c in statistics.items()))
            if (shorter := collected(divided, x, facts)) is not None and len(shorter.statistics(x)) < len(statistics):
                return shorter.constant, shorter.statistics(x)
    return kernel.constant, statistics


def _without_logarithms(constant: Expr, statistics: dict[Expr, Expr], facts: Facts) -> Expr | None:
    """k + c (log a − log b) has the sign of a exp(k / c) − b, where c is positive."""
    logs = [
        (each.arguments[0], c) for each, c in statistics.items() if isinstance(each, t.Apply) and each.function == "log"
    ]
    if not len(statistics) == len(logs) == 2:
        return None
    (a, c), (b, opposite) = logs if facts.positive(logs[0][1]) else logs[::-1]
    if not (facts.positive(c) and is_zero(add(c, opposite), facts, quick=True)):
        return None
    return difference(multiply(a, apply("exp", quotient(constant, c))), b)


def _root(value: Expr, exponent: Expr) -> Expr:
    factor, rest = split_number(exponent)
    if factor < 0:
        flipped = t.Div(value.denominator, value.numerator) if isinstance(value, t.Div) else t.Div(ONE, value)
        return _root(flipped, multiply(number(-factor), rest))
    if (order := rational_value(exponent)) is None:
        return t.Power(value, t.Div(ONE, exponent))
    return apply("sqrt", value) if order == 2 else power(value, 1 / order)
