"""0 log 0 = 0, where floats would say NaN."""

from numeric.codegen.terms.core import ONE, ZERO, Term, call, hold, number, rewrite, where

_FLOOR = number(-(10**250))
"""In place of log 0 inside a matrix product: 0 times it is 0, and its exponential is 0 too."""


def guarded(term: Term) -> Term:
    return rewrite(term, _guard)


def _may_be_infinite(term: Term) -> bool:
    return term.op in ("log", "log1p") and not (term.args[0] + (term.op == "log1p")).bounds.positive


def _guard(term: Term) -> Term:
    for base, power in term.factors if term.op == "mul" else ():
        if power != 1 or (weight := term / base).bounds.nonzero:
            continue
        if _may_be_infinite(base):
            if not set(base.axes) >= set(weight.axes) and not set(base.axes) <= set(weight.axes):
                return weight * call("max", base, _FLOOR)
            (argument,), zero = base.args, ZERO if base.op == "log" else -ONE
            vanishes = call("==", argument, zero)
            if all(factor != argument - zero for factor, _ in weight.factors):
                vanishes = call("and", vanishes, call("==", weight, ZERO))
            return weight * hold(call(base.op, where(vanishes, zero + 1, argument)))
        if base.op == "add" and any(_may_be_infinite(log) for each in base.args for log, _ in each.factors):
            if weight.bounds.lower == 0:
                return weight * where(call("==", weight, ZERO), 0, base)
    return term
