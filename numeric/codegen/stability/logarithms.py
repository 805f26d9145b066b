"""Sums of logarithms that cancel, as logarithms of quotients whose distance from 1 is found exactly."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from math import gcd, lcm

from numeric.codegen.stability.rational import cancelled
from numeric.codegen.terms.core import (
    HALF,
    ZERO,
    Factors,
    Term,
    add,
    call,
    hold,
    number,
    product,
    rewrite,
    substitute,
    walk,
    where,
)

_MOST_PAIRED = 3
_MOST_ADDENDS = 40
_HIGHEST_POWER = 2


def _log_of_quotient(quotient: Term) -> Term:
    below = product((base, -power) for base, power in quotient.factors if power < 0)
    excess = hold(cancelled(quotient * below - below)) / below
    return hold(where(call("<", excess, number(-HALF)), call("log", quotient), call("log1p", excess)))


def _argument(term: Term) -> Term | None:
    return term.args[0] + (term.op == "log1p") if term.op in ("log", "log1p") and not term.is_constant else None


def _distributed(term: Term) -> Iterator[Term]:
    inner = next((base for base, power in term.factors if base.op == "add" and power == 1), None)
    if inner is None:
        yield term
        return
    for addend in inner.args:
        yield from _distributed(term / inner * addend)


def _gathered(term: Term) -> Term:
    """x log a − x log b + y log b as x log(a / b) + y log b: one logarithm for each coefficient."""
    if term.op != "add" or term.ops.isdisjoint(("log", "log1p")):
        return term
    groups: dict[Factors, list[tuple[Term, Fraction]]] = {}
    rest = ZERO
    addends = list(islice(_distributed(term), _MOST_ADDENDS + 1))
    if len(addends) > _MOST_ADDENDS:
        return term
    for addend in addends:
        log = next((base for base, power in addend.factors if power == 1 and _argument(base)), None)
        if log and (argument := _argument(log)):
            groups.setdefault((addend / log).factors, []).append((argument, addend.coefficient))
        else:
            rest += addend
    for factors, members in groups.items():
        unit = Fraction(gcd(*(c.numerator for _, c in members)), lcm(*(c.denominator for _, c in members)))
        quotient = product((argument, coefficient / unit) for argument, coefficient in members)
        if any(abs(power) > _HIGHEST_POWER for _, power in quotient.factors):
            rest += product(factors) * add(*(call("log", argument) * coefficient for argument, coefficient in members))
        else:
            rest += product(factors) * unit * _log_of_quotient(quotient)
    return rest


def with_logarithms_combined(term: Term) -> Iterator[Term]:
    held = {each: each for each in walk(term) if each.op == "hold"}
    arguments = {each: x for each in walk(term, into=lambda each: each not in held) if (x := _argument(each))}
    if arguments:
        yield cancelled(rewrite(term, _gathered, held))
    for base, below in arguments.items() if 1 < len(arguments) <= _MOST_PAIRED else ():
        paired = {each: base + _log_of_quotient(above / below) for each, above in arguments.items() if each != base}
        yield cancelled(substitute(term, held | paired))
