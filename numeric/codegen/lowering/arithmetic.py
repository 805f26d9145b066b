"""Symbols, the four operations, powers, scalar functions and densities."""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce

from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.distributions import support
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import substitute, unnamed
from numeric.codegen.errors import GenerationError
from numeric.codegen.lowering.context import Lowering, Place, Rule
from numeric.codegen.stability.logspace import EXPONENTIAL
from numeric.codegen.stability.shifts import logarithm, normalised, raised
from numeric.codegen.terms import matrices
from numeric.codegen.terms.core import (
    HALF,
    INFINITY,
    ONE,
    PI,
    TRUE,
    ZERO,
    Axis,
    Term,
    add,
    bind,
    call,
    delta,
    entry,
    inputs_of,
    multiply,
    number,
    opaque,
    standard,
    where,
)
from numeric.codegen.terms.kernels import normal_density
from numeric.codegen.terms.sums import gather, total

_LONGEST_MATRIX_PRODUCT = 8
_LONGEST_OPEN_SUM = 5


def _symbol(low: Lowering, symbol: Symbol, place: Place, member: tuple[Axis, ...] = ()) -> Term:
    if symbol in place.scope:
        return place.scope[symbol]
    if symbol not in low.inputs:
        raise GenerationError(f"the formula depends on {symbol.name}, which is not among the function's arguments")
    if len(member) != len(symbol.family):
        raise GenerationError(f"the family {symbol.name} needs its index")
    sides = [side or low.axis(ONE) for side in (place.row, place.column)[: len(symbol.axes)]]
    result = entry(low.inputs[symbol], *member, *sides)
    return reduce(lambda term, side: term if side in place.axes else gather(side, term, ONE), sides, result)


def _index(low: Lowering, expr: t.Index, place: Place) -> Term:
    places = [low.scalar(index, place) for index in expr.indices]
    if isinstance(expr.base, Symbol) and expr.base.family:
        axes = tuple(map(low.axis, expr.base.family))
        whole = _symbol(low, expr.base, place, axes)
    else:
        inner = low.anywhere(expr.base, place)
        axes, whole = inner.axes, low.value(expr.base, inner)
    return reduce(lambda term, pair: gather(pair[0], term, pair[1]), zip(axes, places, strict=False), whole)


def _named(low: Lowering, expr: t.Named, place: Place) -> Term:
    result = low.value(expr.body, place)
    low.names.setdefault(standard(result), expr.name)
    return result


def _add(low: Lowering, expr: t.Add, place: Place) -> Term:
    """A long linear predictor stays in one piece, as wᵀx does: no search could try so many variables apart."""
    result = add(*(low.value(term, place) for term in expr.terms))
    is_long = expr.shape.is_scalar and _LONGEST_OPEN_SUM < len(result.addends) <= len(inputs_of(result))
    if is_long and not result.bounds.integer and result.ops.isdisjoint((*EXPONENTIAL, "log", "sum")):
        return opaque(result)
    return result


def _mul(low: Lowering, expr: t.Mul, place: Place) -> Term:
    *leading, last = expr.factors
    if not leading:
        return low.value(last, place)
    first = leading[0] if len(leading) == 1 else t.Mul(tuple(leading))
    if first.shape.is_scalar or last.shape.is_scalar:
        return normalised(low.value(first, place) * low.value(last, place), low.rows)
    inner = low.side(last.shape.rows)
    body = low.value(first, place.at(place.row, inner)) * low.value(last, place.at(inner, place.column))
    return total([inner] if inner else [], body)


def _div(low: Lowering, expr: t.Div, place: Place) -> Term:
    above, below = low.value(expr.numerator, place), low.value(expr.denominator, place)
    quotient = above / below
    if "product" in above.ops and "product" in below.ops:
        quotient = multiply(*_with_magnitude_apart(quotient))
    return normalised(quotient, low.rows)


def _with_magnitude_apart(term: Term) -> tuple[Term, Term]:
    """The term with its products over an index reduced to their signs, and their magnitude in log space."""
    magnitude = ZERO
    for base, power in term.factors:
        if base.op == "product" and power.denominator == 1:
            signs = bind("product", (call("sign", *base.args),), base.bound)
            term = term * (signs / base) ** power
            magnitude += total(base.bound, call("log", call("abs", *base.args))) * power
    return term, call("exp", magnitude)


def _power(low: Lowering, expr: t.Power, place: Place) -> Term:
    if not expr.base.shape.is_matrix:
        base, power = low.value(expr.base, place), low.value(expr.exponent, place)
        if "product" in base.ops and not power.bounds.integer:  # a root brings a long product back into range
            return multiply(*(call("power", each, power) for each in _with_magnitude_apart(base)))
        return raised(base, power, low.rows)
    exponent, row, column = rational_value(expr.exponent), place.row, place.column
    if exponent == 0:
        return delta(row, column)
    matrix = low.value(expr.base, place)
    if exponent == -1:
        return matrices.inverse(matrix, row, column, low.knows(matrix))
    if exponent is not None and exponent.denominator == 1 and abs(exponent) <= _LONGEST_MATRIX_PRODUCT:
        factor = expr.base if exponent > 0 else t.Power(expr.base, t.Neg(t.ONE))
        return low.value(t.Mul((factor,) * abs(int(exponent))), place)
    power = low.scalar(expr.exponent, place)
    if power.bounds.integer:
        return bind("matrix_power", (matrix,), (row, column), (row, column), power)
    if not _is_symmetric(low, expr.base, place):
        raise GenerationError("a matrix has a power that is not an integer only if it is declared symmetric")
    return matrices.spectral_power(matrix, row, column, power)


def _is_symmetric(low: Lowering, expr: Expr, place: Place) -> bool:
    """As it stands, or as a product that reads the same backwards, such as B S Bᵀ."""
    match unnamed(expr):
        case t.Mul(factors) if matrices_in := [each for each in factors if not each.shape.is_scalar]:
            pairs = zip(matrices_in, reversed(matrices_in), strict=True)
            if all(_are_transposes(low, one, other, place) for one, other in pairs):
                return True
    return _are_transposes(low, expr, expr, place)


def _are_transposes(low: Lowering, one: Expr, other: Expr, place: Place) -> bool:
    inner = low.anywhere(one, place)
    return one.shape == t.Transpose(other).shape and low.value(one, inner) == low.value(t.Transpose(other), inner)


def _binomial(n: Term, k: Term) -> Term:
    value = call("gamma", n + 1) / (call("gamma", k + 1) * call("gamma", n - k + 1))
    if not k.bounds.integer:
        return value
    whole = TRUE if n.bounds.integer else call("==", call("floor", n), n)
    beyond = call("and", call("and", call("<=", n - k + 1, ZERO), call("<=", ZERO, n)), whole)
    sign = 1 - 2 * k + 4 * call("floor", k / 2)
    reflected = sign * call("gamma", k - n) / (call("gamma", k + 1) * call("gamma", -n))  # clear of Γ's poles
    return where(call("or", call("<", k, ZERO), beyond), 0, where(call("<=", n, -ONE), reflected, value))


def _polygamma(order: Term, x: Term) -> Term:
    if order.op != "number":
        raise GenerationError("the order of a polygamma function must be a number")
    return call("digamma" if order == ZERO else "trigamma", x) if order in (ZERO, ONE) else call("polygamma", order, x)


_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "sqrt": lambda x: x**HALF,
    "phi": normal_density,
    "Phi": lambda x: call("ndtr", x),
    "Phi_inverse": lambda x: call("ndtri", x),
    "factorial": lambda x: call("gamma", x + 1),
    "binomial": _binomial,
    "polygamma": _polygamma,
}


def _apply(low: Lowering, expr: t.Apply, place: Place) -> Term:
    args = [low.value(argument, place) for argument in expr.arguments]
    if expr.function == "log":
        return logarithm(args[0], low.rows)
    return _FUNCTIONS[expr.function](*args) if expr.function in _FUNCTIONS else call(expr.function, *args)


def _density(low: Lowering, expr: t.Density, place: Place) -> Term:
    from derive.rules.probability.families import log_density

    if not isinstance(expr.distribution, t.Distribution):
        raise GenerationError("no closed form was found for a density")
    # Rounded entries never sum to exactly 1, and the factorisation itself finds a matrix that is not definite.
    checked = [
        condition
        for condition in support(expr.distribution, *expr.at)
        if getattr(condition, "collection", "") != "simplex" and getattr(condition, "operator", "") != "succ"
    ]
    possible = low.scalar(t.Logic("and", tuple(checked)), place)
    return call("exp", where(possible, low.scalar(log_density(expr.distribution, *expr.at), place), -INFINITY))


_CONSTANTS = {"pi": PI, "e": call("exp", ONE), "infinity": INFINITY}

RULES: dict[type[Expr], Rule] = {
    t.Number: lambda low, expr, place: number(Fraction(expr.value)),
    t.Constant: lambda low, expr, place: _CONSTANTS[expr.name],
    t.Symbol: _symbol,
    t.Named: _named,
    t.Add: _add,
    t.Neg: lambda low, expr, place: -low.value(expr.operand, place),
    t.Mul: _mul,
    t.Div: _div,
    t.Power: _power,
    t.Apply: _apply,
    t.Index: _index,
    t.Hadamard: lambda low, expr, place: multiply(low.value(expr.left, place), low.value(expr.right, place)),
    t.At: lambda low, expr, place: low.value(substitute(expr.body, {expr.variable: expr.value}), place),
    t.Density: _density,
}
