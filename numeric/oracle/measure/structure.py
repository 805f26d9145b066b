"""Taking an integrand apart into factors and terms, without changing its value."""

from collections.abc import Callable
from functools import lru_cache

from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, rational_value, subtract
from derive.tree.nodes import HALF, ONE, Expr
from derive.tree.traversal import rewrite, walk
from numeric.oracle.measure.entries import by_entries
from numeric.oracle.measure.nodes import LogDensity, Symbols
from numeric.oracle.measure.sizes import Sizes

_MIRRORED: dict[str, t.Comparison] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED: dict[str, t.Comparison] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


def natural(expr: Expr) -> int | None:
    value = rational_value(expr)
    return int(value) if value is not None and value >= 0 and value.denominator == 1 else None


@lru_cache(maxsize=4096)
def factors(expr: Expr, symbols: Symbols) -> tuple[Expr, ...]:
    """Scalars, and at most one array, which comes last."""
    if expr.free.isdisjoint(symbols):
        return () if expr == ONE else (expr,)
    match expr:
        case t.Mul(operands):
            parts = [part for operand in operands for part in factors(operand, symbols)]
            arrays = [part for part in parts if not part.shape.is_scalar]
            return *(part for part in parts if part.shape.is_scalar), *([multiply(*arrays)] if arrays else [])
        case t.Neg(operand):
            return number(-1), *factors(operand, symbols)
        case t.Div(numerator, denominator) if denominator.shape.is_scalar:
            return *(t.Div(ONE, part) for part in factors(denominator, symbols)), *factors(numerator, symbols)
        case t.Apply("exp", (exponent,)) if expr.shape.is_scalar:
            return tuple(apply("exp", term) for term in summands(exponent, symbols))
        case t.Power(base, exponent) if (
            expr.shape.is_scalar and base.free.isdisjoint(symbols) and len(exponent.free & symbols) > 1
        ):
            return tuple(t.Power(base, term) for term in summands(exponent, symbols))
        case t.Power(base, exponent) if expr.shape.is_scalar and natural(exponent):
            return tuple(t.Power(part, exponent) for part in factors(base, symbols))
        case t.Indicator(condition):
            return tuple(map(t.Indicator, conjuncts(condition)))
    return (expr,)


def summands(expr: Expr, symbols: Symbols) -> list[Expr]:
    """Terms, with constant factors multiplied in."""
    terms = _distributed(expr, symbols, products=False)
    return [expr] if terms is None else [part for term in terms for part in summands(term, symbols)]


def _distributed(expr: Expr, symbols: Symbols, *, products: bool) -> list[Expr] | None:
    """The terms after one step of multiplying out."""

    def through(operand: Expr, rebuild: Callable[[Expr], Expr]) -> list[Expr] | None:
        terms = _distributed(operand, symbols, products=products)
        return terms and [rebuild(term) for term in terms]

    if expr.free.isdisjoint(symbols):
        return None
    match expr:
        case t.Add(terms):
            return list(terms)
        case t.Neg(operand) | t.Transpose(operand) | t.Trace(operand):
            return through(operand, type(expr))
        case t.Div(numerator, denominator) if products or denominator.free.isdisjoint(symbols):
            return through(numerator, lambda term: t.Div(term, denominator))
        case t.Power(base, exponent) if products and expr.shape.is_scalar and (power := natural(exponent)) in (1, 2, 3):
            return _distributed(t.Mul((base,) * (power or 1)), symbols, products=True)
        case t.Mul(operands) if products or sum(not each.free.isdisjoint(symbols) for each in operands) == 1:
            for i, operand in enumerate(operands):
                if found := _distributed(operand, symbols, products=products):
                    return [t.Mul((*operands[:i], term, *operands[i + 1 :])) for term in found]
    return None


def expansion(body: Expr, symbols: Symbols, sizes: Sizes) -> list[Expr] | None:
    """Simpler integrands with the same sum: a sum multiplied out, a complement, entries, or a maximum's cases."""
    parts = factors(body, symbols)
    tangled = [part for part in parts if len(part.free & symbols) > 1]
    for part in tangled:
        terms = _distributed(part, symbols, products=True) or by_entries(part, symbols, sizes)
        if isinstance(part, t.Indicator) and len(conjuncts(opposite := negation(part.condition))) > 1:
            terms = [ONE, t.Neg(t.Indicator(opposite))]
        if terms:
            place = parts.index(part)
            return [multiply(*parts[:place], term, *parts[place + 1 :]) for term in terms]
    for each in (each for part in tangled for each in walk(part)):
        if (options := _options(each)) and len(each.free & symbols) > 1 and each.free <= body.free:
            return [_where_best(body, each, options, place) for place in range(len(options))]
    return None


def _options(expr: Expr, function: str | None = None) -> list[Expr]:
    """What a nest of maxima, or of minima, chooses among."""
    if (
        isinstance(expr, t.Apply)
        and expr.shape.is_scalar
        and expr.function in ([function] if function else ("max", "min"))
    ):
        return [option for argument in expr.arguments for option in _options(argument, expr.function)]
    return [expr] if function else []


def _where_best(body: Expr, choice: Expr, options: list[Expr], place: int) -> Expr:
    """Ties go to the first option."""
    strict, loose = (">", ">=") if isinstance(choice, t.Apply) and choice.function == "max" else ("<", "<=")
    best = options[place]
    beats = (t.Relation(strict if i < place else loose, best, other) for i, other in enumerate(options) if i != place)  # type: ignore[arg-type]
    return multiply(*map(t.Indicator, beats), rewrite(body, lambda each: best if each == choice else each))


def conjuncts(condition: Expr) -> list[Expr]:
    match condition:
        case t.Logic("and", operands):
            return [part for operand in operands for part in conjuncts(operand)]
        case t.Relation(operator, left, right) if operator in _MIRRORED:
            for order, side, other in ((operator, left, right), (_MIRRORED[operator], right, left)):
                if len(options := _options(side, "max" if order[0] == "<" else "min")) > 1:
                    return [part for option in options for part in conjuncts(t.Relation(order, option, other))]
    return [condition]


def negation(condition: Expr) -> Expr:
    match condition:
        case t.Logic("or", operands):
            return t.Logic("and", tuple(map(negation, operands)))
        case t.Relation(operator, left, right) if operator in _NEGATED and subtract(left, right).shape.is_scalar:
            if right.shape.is_scalar:
                return t.Relation(_NEGATED[operator], left, right)
    return t.Logic("not", (condition,))


def log_part(factor: Expr) -> Expr | None:
    """The logarithm of a factor that is positive by its form."""
    if not factor.shape.is_scalar:
        return None
    match factor:
        case t.Apply("exp", (exponent,)):
            return exponent
        case t.Density(t.Distribution("normal")):
            return LogDensity(factor)
        case t.Div(t.ONE, operand) if (inner := log_part(operand)) is not None:
            return t.Neg(inner)
        case t.Apply("sqrt", (operand,)) if (inner := log_part(operand)) is not None:
            return multiply(HALF, inner)
        case t.Power(base, exponent) if (inner := log_part(base)) is not None:
            return multiply(exponent, inner)
        case t.Mul(operands) if all(logs := [log_part(each) for each in operands]):
            return add(*filter(None, logs))
        case t.Power(t.Number(value) as base, exponent) if value > 0:
            return multiply(exponent, apply("log", base))
    return None


def logarithm_of(expr: Expr) -> Expr:
    """log(expr), with densities and exponentials taken out as terms of their own."""
    terms, rest = [], []
    for factor in factors(expr, expr.free) if expr.shape.is_scalar else (expr,):
        match factor:
            case _ if (log := log_part(factor)) is not None:
                terms.append(log)
            case t.Density():
                terms.append(LogDensity(factor))
            case t.Div(t.ONE, t.Density() as density):
                terms.append(t.Neg(LogDensity(density)))
            case _:
                rest.append(factor)
    if not terms:
        return apply("log", expr)
    return add(*terms, *([apply("log", multiply(*rest))] if rest else []))
