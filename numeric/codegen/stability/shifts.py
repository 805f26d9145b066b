"""Sums of exponentials over an index: under a logarithm or in a quotient, the largest exponent is taken out first."""

from typing import NamedTuple

from numeric.codegen.stability.logspace import EXPONENTIAL, Scaled, scaled
from numeric.codegen.terms.core import (
    INFINITY,
    ONE,
    ZERO,
    Axis,
    Term,
    add,
    bind,
    call,
    opaque,
    product,
    rename,
    rewrite,
    substitute,
    walk,
    where,
)
from numeric.codegen.terms.sums import opened, total


class Shifted(NamedTuple):
    """Σ body = exp(shift) Σ weight, over `axes`."""

    axes: tuple[Axis, ...]
    body: Term
    weight: Term
    shift: Term

    @property
    def value(self) -> Term:
        return total(self.axes, self.weight) * call("exp", self.shift)


def _is_exponential(term: Term) -> bool:
    if term.op in ("add", "where"):
        return any(map(_is_exponential, term.args))
    if term.op == "mul":
        return any(power > 0 and _is_exponential(base) for base, power in term.factors)
    return term.op in EXPONENTIAL


def _shifted(term: Term, rows: Term | None) -> Shifted | None:
    """A sum over `rows` stays as it is: its shift would cost a pass over the data."""
    if term.op != "sum" or not _is_exponential(term.args[0]) or any(axis.size == rows for axis in term.bound):
        return None
    axes, body = opened(term, ())
    mantissa, exponent = scaled(body)
    if any(base.op == "shift" for addend in exponent.addends for base, _ in addend.factors):
        return None
    positive = product(
        (base, power)
        for base, power in mantissa.factors
        if base.bounds.positive or (base.op == "input" and base.bounds.nonnegative)
    )
    exponent += add(*(Scaled(base).logarithm * power for base, power in positive.factors))
    varying = add(*(addend for addend in exponent.addends if not set(axes).isdisjoint(addend.axes)))
    if varying == ZERO:
        return None
    counted = varying
    for base, _ in mantissa.factors:  # a term that an indicator leaves out must not set the shift
        if base.op == "where" and base.args[1:] == (ONE, ZERO) and not set(axes).isdisjoint(base.axes):
            counted = where(base.args[0], counted, -INFINITY)
    shift = bind("shift", (counted,), tuple(axis for axis in counted.axes if axis in axes))
    return Shifted(axes, body, mantissa / positive * call("exp", varying - shift), exponent - varying + shift)


def _shifts(term: Term, rows: Term | None) -> dict[Term, Shifted]:
    parts = walk(term, into=lambda each: each.op in ("add", "mul"))
    return {part: found for part in parts if (found := _shifted(part, rows))}


def normalised(quotient: Term, rows: Term | None) -> Term:
    """A product that is safe where it sets exponentials against their sum."""
    below = _shifts(product((base, power) for base, power in quotient.factors if power < 0), rows)
    above = product((base, power) for base, power in quotient.factors if power > 0)
    if not below or not (_is_exponential(above) or _shifts(above, rows)):
        return quotient
    for denominator, (axes, body, weight, _) in below.items():
        # One term over the whole sum is a weight that the sum computes anyway.
        for axis in above.axes if len(axes) == 1 and (denominator, -1) in quotient.factors else ():
            member = {axes[0]: axis}
            if axis.size == axes[0].size and not _is_exponential(rest := above / rename(body, member)):
                if not _is_exponential(1 / rest):
                    others = quotient / above * denominator
                    return others * rest * rename(weight, member) / total(axes, weight)
    return _spread(substitute(quotient, {part: found.value for part, found in _shifts(quotient, rows).items()}))


def _spread(term: Term) -> Term:
    """An exponential goes inside a sum of exponentials that it multiplies, where the shifts then cancel."""
    outside = next((base for base, _ in term.factors if base.op == "exp"), None)
    for base, power in term.factors:
        if outside and base.op == "add" and power == 1 and _is_exponential(base):
            return term / base / outside * add(*(_spread(addend * outside) for addend in base.args))
    return term


def logarithm(term: Term, rows: Term | None) -> Term:
    if term.op == "product":
        return total(term.bound, logarithm(call("abs", term.args[0]), rows))
    for base, power in term.factors:  # where a logarithm is defined, the signs of its factors do not matter
        if (inner := base.args[0] if base.op == "abs" else base).op == "product":
            return logarithm(inner, rows) * power + logarithm(call("abs", term / base**power), rows)
    term = substitute(term, {part: found.value for part, found in _shifts(term, rows).items()})
    masses = [(base, power) for base, power in term.factors if _is_mass(base)]
    return add(call("log", term / product(masses)), *(_log_of_mass(base) * power for base, power in masses))


def raised(base: Term, exponent: Term, rows: Term | None) -> Term:
    """A root brings a sum of exponentials back into range, as in a power mean."""
    if base.bounds.nonnegative and not exponent.bounds.integer and exponent.bounds.nonzero and _shifts(base, rows):
        return call("exp", exponent * logarithm(base, rows))
    return call("power", base, exponent)


def _is_mass(term: Term) -> bool:
    """Σ exp(x − max x)."""
    if term.op != "sum" or term.args[0].op != "exp":
        return False
    exponent = term.args[0].args[0]
    return any(
        (-addend).op == "shift" and bind("shift", (exponent - addend,), term.bound) == -addend
        for addend in exponent.addends
    )


def _log_of_mass(mass: Term) -> Term:
    """Where one term dominates, the logarithm is the small sum of the others, so the 1 must not be added to them.

    Exponents that hold logarithms carry rounding errors larger than that anyway.
    """
    (weight,) = mass.args
    if not weight.ops.isdisjoint(("log", "logdet", "log_ndtr", "gammaln")):
        return call("log", mass)
    top = where(call("==", weight, ONE), 1, 0)
    return call("log1p", total(mass.bound, weight - top) + call("hold", total(mass.bound, top) - 1))


def with_exponents_whole(term: Term) -> Term:
    """x − max x with x kept in one piece, so that it is computed once and its largest entry gives exactly 0."""

    def rule(each: Term) -> Term:
        if each.op == "shift":
            return Term("shift", (opaque(each.args[0]),), bound=each.bound)
        shifts = [addend for addend in each.addends if [base.op for base, _ in addend.factors] == ["shift"]]
        if each.op != "add" or not shifts:
            return each
        later = [addend for addend in each.args if addend not in shifts and addend.depth > shifts[0].depth]
        return add(call("hold", opaque(each - add(*shifts, *later)) + add(*shifts)), *later)

    return rewrite(term, rule)
