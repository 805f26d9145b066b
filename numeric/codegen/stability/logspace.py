"""Log space: a value is carried as mantissa × exp(exponent), so that what would overflow cancels in the exponent."""

from fractions import Fraction
from functools import lru_cache, reduce
from typing import NamedTuple

from numeric.codegen.stability.rational import cancelled
from numeric.codegen.terms.core import (
    ONE,
    ZERO,
    Term,
    add,
    call,
    multiply,
    number,
    product,
    rebuild,
    scale,
    substitute,
    walk,
    where,
)
from numeric.codegen.terms.kernels import gamma_sign
from numeric.codegen.terms.operations import ELEMENTWISE

EXPONENTIAL = frozenset(("exp", "ndtr", "gamma", "power"))
"""The operations whose values leave the range of floats long before their logarithms do."""
_MOST_CASES = 3


class Scaled(NamedTuple):
    mantissa: Term
    exponent: Term = ZERO

    @property
    def value(self) -> Term:
        return self.mantissa * call("exp", self.exponent)

    @property
    def logarithm(self) -> Term:
        if self.mantissa.op == "where":
            condition, *sides = self.mantissa.args
            return where(condition, *(Scaled(side).logarithm for side in sides)) + self.exponent
        near_one = [(base, power) for base, power in self.mantissa.factors if _log_near_one(base)]
        logs = [scale(_log_near_one(base) or ZERO, power) for base, power in near_one]
        rest = self.mantissa / product(near_one)
        rest *= product((-ONE, power) for base, power in near_one if base.op == "expm1")
        return add(*logs, call("log", rest), self.exponent)

    @property
    def sign(self) -> int:
        """0 where it is not known."""
        return 1 if self.mantissa.bounds.nonnegative else -1 if self.mantissa.bounds.upper <= 0 else 0


def _log_near_one(factor: Term) -> Term | None:
    """log |factor|, for the factors whose distance from 1 is known more exactly than they are."""
    if factor.op == "add" and factor.args[0] == ONE and factor.bounds.nonnegative:
        return call("log1p", factor - 1)
    if factor.op == "expm1" and factor.bounds.upper <= 0:
        (x,) = factor.args
        return where(call("<", x, -ONE), call("log1p", -call("exp", x)), call("log", -factor))
    return None


def in_log_space(term: Term) -> Term:
    """The same value, with products, quotients and logarithms of exponentials taken in the exponent."""
    return add(*(scaled(addend).value for addend in term.addends))


@lru_cache(maxsize=2000)
def scaled(term: Term) -> Scaled:
    if term.op not in ELEMENTWISE or term.ops.isdisjoint((*EXPONENTIAL, "log")):
        return Scaled(term)
    if term.op == "mul":
        parts = [(scaled(base), power) for base, power in term.factors]
        mantissa = product(
            [(number(term.coefficient), Fraction(1)), *((part.mantissa, power) for part, power in parts)]
        )
        return Scaled(mantissa, add(*(scale(part.exponent, power) for part, power in parts)))
    if term.op == "add":
        return _sum([scaled(addend) for addend in with_complements(term).addends])
    if term.op == "hold":
        inner = scaled(term.args[0])
        return inner if inner.exponent != ZERO else Scaled(rebuild(term, [inner.mantissa]))
    if term.op == "log" and term.args[0].op == "gamma":
        return Scaled(call("gammaln", in_log_space(term.args[0].args[0])))
    if term.op in ("log", "log1p"):
        inner = scaled(term.args[0] if term.op == "log" else term.args[0] + 1)
        if inner.mantissa.op == "add" and inner.mantissa.args[0] == ONE:
            return Scaled(call("log1p", inner.mantissa - 1) + inner.exponent)
        return Scaled(inner.logarithm)
    if term.op == "where" and ZERO in term.args[1:]:
        sides = [scaled(side) for side in term.args[1:]]
        return Scaled(where(term.args[0], *(side.mantissa for side in sides)), add(*(side.exponent for side in sides)))
    args = [in_log_space(arg) for arg in term.args]
    match term.op:
        case "exp":
            return Scaled(ONE, args[0])
        case "ndtr":
            return Scaled(ONE, call("log_ndtr", *args))
        case "gamma":
            return Scaled(gamma_sign(*args), call("gammaln", *args))
        case "power" if term.args[0].bounds.nonnegative:
            return Scaled(ONE, args[1] * in_log_space(call("log", term.args[0])))
        case "expm1" if not args[0].bounds.upper <= 0:
            return _sum([Scaled(ONE, args[0]), Scaled(-ONE)])
    return Scaled(rebuild(term, args))


def with_complements(term: Term) -> Term:
    """1 − Φ(x) as Φ(−x)."""
    for addend in term.addends:
        for base, power in addend.factors:
            if base.op == "ndtr" and power == 1 and set((-addend / base).addends) <= set(term.addends):
                return with_complements(term - addend + addend / base - addend / base * call("ndtr", -base.args[0]))
    return term


def _sum(parts: list[Scaled]) -> Scaled:
    mantissas: dict[Term, Term] = {}
    for mantissa, exponent in parts:
        mantissas[exponent] = mantissas.get(exponent, ZERO) + mantissa
    parts = [Scaled(mantissa, exponent) for exponent, mantissa in mantissas.items()]
    if len(parts) == 1:
        return parts[0]
    if len(parts) == 2 and parts[0].mantissa in (parts[1].mantissa, -parts[1].mantissa):
        return _pair(*parts)
    if all(part.sign for part in parts):
        sides = [[part for part in parts if part.sign == sign] for sign in (1, -1)]
        return reduce(_in_logs, (reduce(_in_logs, side) for side in sides if side))
    top = reduce(lambda x, y: call("larger", x, y), mantissas)
    return Scaled(add(*(Scaled(mantissa, exponent - top).value for mantissa, exponent in parts)), top)


def _in_logs(*parts: Scaled) -> Scaled:
    return _pair(
        *(Scaled(number(part.sign), Scaled(part.mantissa * part.sign, part.exponent).logarithm) for part in parts)
    )


def _pair(first: Scaled, second: Scaled) -> Scaled:
    """The sum of two values whose mantissas are equal or opposite."""
    shared = add(*(addend for addend in first.exponent.addends if addend in second.exponent.addends))
    x, y = first.exponent - shared, second.exponent - shared
    top, gap = call("larger", x, y) + shared, call("gap", x, y)
    if first.mantissa == second.mantissa:
        return Scaled(first.mantissa * (1 + call("exp", -gap)), top)
    sign = -ONE if (x - y).bounds.upper <= 0 else where(call("<", x, y), -1, 1)
    return Scaled(multiply(-first.mantissa, sign, call("expm1", -gap)), top)


def without_offsets(term: Term) -> Term:
    """x − max(x, y) as −max(0, y − x), whose derivative does not cancel."""
    for addend in term.addends:
        for base, power in addend.factors:
            if base.op == "larger" and power == 1:
                weight = addend / base
                for side in base.args:
                    if side != ZERO and set((-weight * side).addends) <= set(term.addends):
                        lowered = call("larger", *(each - side for each in base.args))
                        return without_offsets(term - addend + weight * side + weight * lowered)
    return term


def by_cases(term: Term) -> Term:
    """A sum of several maxima, split by which side each takes: the large terms then cancel exactly."""
    plain = [addend for addend in term.addends if addend.ops.isdisjoint(("exp", "log", "log_ndtr", "gammaln"))]
    linear = add(*plain)
    maxima = [each for each in walk(linear, into=lambda each: each.op in ("add", "mul")) if each.op == "larger"]
    if len(plain) < 2 or not 0 < len(maxima) <= _MOST_CASES:
        return term

    def split(rest: Term, pending: list[Term]) -> Term:
        if not pending:
            return cancelled(rest)
        x, y = pending[0].args
        return where(call("<", x, y), *(split(substitute(rest, {pending[0]: side}), pending[1:]) for side in (y, x)))

    return term - linear + split(linear, maxima)
