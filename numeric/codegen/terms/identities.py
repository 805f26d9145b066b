"""What a call simplifies to whatever the inputs: exact, and never less accurate."""

from collections.abc import Callable
from fractions import Fraction

from numeric.codegen.terms.core import (
    FALSE,
    INFINITY,
    ONE,
    TRUE,
    UNDEFINED,
    ZERO,
    Term,
    add,
    call,
    number,
    prime_factors,
    product,
    scale,
)

Rule = Callable[..., Term | None]
_LARGEST_LITERAL_EXPONENT = 32


def simplified(op: str, args: tuple[Term, ...]) -> Term | None:
    return _RULES[op](*args) if op in _RULES else None


def _exp(x: Term) -> Term | None:
    return ONE if x == ZERO else x.args[0] if x.op == "log" else None


def _log(x: Term) -> Term | None:
    if x.op == "exp":
        return x.args[0]
    if x == ZERO:
        return -INFINITY
    if x.op == "number" and x.data < 0:
        return UNDEFINED
    if x.op == "number":
        return add(*(Term("log", (number(prime),)) * times for prime, times in prime_factors(x.data)))
    if x.op != "mul":
        return None
    if x.is_constant and x.coefficient > 0 and all(base.bounds.positive for base in x.args):
        return add(call("log", number(x.coefficient)), *(scale(call("log", base), power) for base, power in x.factors))
    exponential = next((base for base in x.args if base.op == "exp"), None)
    if exponential:
        return exponential.args[0] + call("log", x / exponential)
    variable = [(base, power) for base, power in x.factors if not base.is_constant]
    if len(variable) == 1 and variable[0][1] != 1:  # the power could overflow
        ((base, power),) = variable
        if (x / base**power).bounds.positive:
            return call("log", x / base**power) + scale(call("log", base if power % 2 else call("abs", base)), power)
    return None


def _power(base: Term, exponent: Term) -> Term | None:
    digits = max(abs(base.coefficient.numerator), base.coefficient.denominator).bit_length()
    highest = max((abs(power) for _, power in base.factors), default=1)
    if exponent.op == "number" and abs(exponent.data) * max(highest, digits / 30) <= _LARGEST_LITERAL_EXPONENT:
        return product([(base, exponent.data)])
    return call("exp", base.args[0] * exponent) if base.op == "exp" else ONE if base == ONE else None


def _abs(x: Term) -> Term | None:
    if x.bounds.nonnegative or x.bounds.upper <= 0:
        return x if x.bounds.nonnegative else -x
    if exponential := next((base for base, _ in x.factors if base.op == "exp"), None):  # a logarithm may undo it
        return exponential * call("abs", x / exponential)
    return call("abs", -x) if x.addends[0].coefficient < 0 else None


def _less(x: Term, y: Term) -> Term | None:
    gap = (y - x).bounds
    return TRUE if gap.positive else FALSE if gap.upper <= 0 else None


def _at_most(x: Term, y: Term) -> Term | None:
    return _not(_less(y, x) or ZERO)


def _equal(x: Term, y: Term) -> Term | None:
    return TRUE if x == y else FALSE if (x - y).bounds.nonzero else None


def _not(x: Term) -> Term | None:
    return FALSE if x == TRUE else TRUE if x == FALSE else None


def _connective(neutral: Term, decisive: Term) -> Rule:
    return lambda x, y: decisive if decisive in (x, y) else y if x in (neutral, y) else x if y == neutral else None


def _larger(x: Term, y: Term) -> Term | None:
    return x if _at_most(y, x) == TRUE else y if _at_most(x, y) == TRUE else None


def _gamma(x: Term) -> Term | None:
    if x.op != "number" or x.data.denominator > 1 or not 0 < x.data <= _LARGEST_LITERAL_EXPONENT:
        return None
    return product((number(each), Fraction(1)) for each in range(1, int(x.data)))


_RULES: dict[str, Rule] = {
    "exp": _exp,
    "log": _log,
    "power": _power,
    "abs": _abs,
    "floor": lambda x: x if x.bounds.integer else None,
    "gamma": _gamma,
    "gammaln": lambda x: call("log", value) if (value := _gamma(x)) else None,
    "max": _larger,
    "larger": _larger,
    "gap": lambda x, y: None if (top := _larger(x, y)) is None else 2 * top - x - y,
    "<": _less,
    "<=": _at_most,
    "==": _equal,
    "not": _not,
    "and": _connective(TRUE, FALSE),
    "or": _connective(FALSE, TRUE),
    "where": lambda condition, x, y: x if condition == TRUE or x == y else y if condition == FALSE else None,
}
