"""Products that are 0 where floats would say NaN: 0 log 0, and anything beside an indicator that is 0."""

from numeric.codegen.terms.core import ONE, ZERO, Term, call, hold, number, product, rewrite, walk, where
from numeric.codegen.terms.operations import ARITHMETIC, CONDITIONS, ELEMENTWISE

_FLOOR = number(-(10**250))
"""In place of log 0 inside a matrix product: 0 times it is 0, and its exponential is 0 too."""


def guarded(term: Term) -> Term:
    return rewrite(term, _guard)


def with_indicators_selecting(term: Term) -> Term:
    return rewrite(term, _selected)


def _selected(term: Term) -> Term:
    """1[x > 0] √x as √x where x > 0. Factors over other axes stay outside, so that no array grows."""
    for base, power in term.factors:
        if base.op == "where" and base.args[1:] == (ONE, ZERO) and power > 0:
            rest, own = term / base**power, set(base.axes)
            inside = product(
                (each, p)
                for each, p in rest.factors
                if _may_be_undefined(each**p) and (own <= set(each.axes) or own >= set(each.axes))
            )
            if inside != ONE:
                return _selected(rest / inside * where(base.args[0], inside, 0))
    return term


def _may_be_undefined(term: Term) -> bool:
    """Or infinite. The condition of a selection is neither."""
    parts = walk(term, into=lambda each: each.op in ELEMENTWISE - CONDITIONS or each.op == "opaque")
    safe = ARITHMETIC | CONDITIONS | {"where"}
    return any(
        each.op in ELEMENTWISE - safe or any(power < 0 or power % 1 for _, power in each.factors)
        for each in parts
        if not each.is_constant
    )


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
