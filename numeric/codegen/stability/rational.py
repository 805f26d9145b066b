"""Exact cancellation: a term as one reduced, factored fraction in its leaves and function calls."""

from fractions import Fraction
from functools import lru_cache, reduce
from math import gcd, lcm
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from numeric.codegen.terms.core import (
    Term,
    add,
    call,
    hold,
    multiply,
    number,
    product,
    rebuild,
    scale,
    walk,
)
from numeric.codegen.terms.operations import ELEMENTWISE

_MOST_MONOMIALS = 600
_HIGHEST_DEGREE = 24
_ARITHMETIC = frozenset(("add", "mul", "number", "input", "hold"))

Ratio = tuple[Any, Any]


class TooLarge(Exception):
    """The fraction is past what is worth trying."""


def cancelled(term: Term) -> Term:
    """Brackets that are held stay closed. Terms are grouped by their calls, with factored coefficients."""
    done: dict[Term, Term] = {}

    def inside_calls(each: Term, whole: bool) -> Term:
        if each.op not in ELEMENTWISE or each.op in ("hold", "polynomial") or not each.args:
            return each
        if each not in done:
            powers = dict(each.factors) if each.op == "mul" else {}
            arithmetic = each.op in ("add", "mul")
            done[each] = rebuild(
                each, [inside_calls(arg, not arithmetic or powers.get(arg, 1).denominator > 1) for arg in each.args]
            )
        return _reduced(done[each]) if whole and done[each].op in ("add", "mul") else done[each]

    try:
        return inside_calls(term, whole=True)
    except (TooLarge, ZeroDivisionError):
        return term


@lru_cache(maxsize=5000)
def _reduced(term: Term) -> Term:
    return _Field(term).reduced()


def _multiple(exponent: Term) -> tuple[Term, Fraction]:
    factor = exponent.addends[0].coefficient
    return scale(exponent, 1 / factor), factor


class _Field:
    """Each atom is a whole power of one generator: x and √x of √x, exp(2x) and exp(−x) of exp(x)."""

    def __init__(self, term: Term) -> None:
        self.term = term
        self.roots: dict[Term, int] = {}
        self.steps: dict[Term, Fraction] = {}
        atoms = []
        for each in walk(term, into=lambda each: each.op in ("add", "mul")):
            for base, power in each.factors if each.op == "mul" else ():
                if power.denominator > 1:
                    self.roots[base] = lcm(self.roots.get(base, 1), power.denominator)
            if each.op == "exp":
                unit, times = _multiple(each.args[0])
                step = self.steps.get(unit, abs(times))
                self.steps[unit] = Fraction(
                    gcd(step.numerator, times.numerator), lcm(step.denominator, times.denominator)
                )
            elif each.op not in ("add", "mul", "number"):
                atoms.append(each)
        radicals = [base for base in self.roots if base not in atoms]
        self.generators = [
            *(base ** Fraction(1, self.roots.get(base, 1)) for base in (*reversed(radicals), *atoms)),
            *(call("exp", scale(unit, step)) for unit, step in self.steps.items()),
        ]
        self.ring = fmpq_mpoly_ctx.get(("x", max(len(self.generators), 1)), "lex")
        self.variables = dict(zip(self.generators, self.ring.gens(), strict=False))
        self.radicals = radicals

    def reduced(self) -> Term:
        above, below = self._ratio(self.term)
        for base in reversed(self.radicals):
            top, bottom = self._ratio(base)
            if bottom.is_one():
                relation = self.variables[base ** Fraction(1, self.roots[base])] ** self.roots[base] - top
                above, below = above % relation, below % relation
        above, below = self._lowest(above, below)
        return self._factored(above) / self._factored(below)

    def _lowest(self, above: Any, below: Any) -> Ratio:
        if below.is_zero():
            raise ZeroDivisionError
        if len(above) + len(below) > _MOST_MONOMIALS:
            raise TooLarge
        common = above.gcd(below) * below.leading_coefficient()
        return above / common, below / common

    def _ratio(self, term: Term) -> Ratio:
        if term.op == "add":
            return reduce(
                lambda x, y: self._lowest(x[0] * y[1] + y[0] * x[1], x[1] * y[1]), map(self._ratio, term.args)
            )
        coefficient = term.coefficient
        start = self.ring.constant(fmpq(coefficient.numerator, coefficient.denominator)), self.ring.constant(1)
        powers = (self._power(base, power) for base, power in term.factors)
        return reduce(lambda x, y: self._lowest(x[0] * y[0], x[1] * y[1]), powers, start)

    def _power(self, base: Term, power: Fraction) -> Ratio:
        below = self.ring.constant(1)
        if base.op == "exp":
            unit, times = _multiple(base.args[0])
            above, power = self.variables[call("exp", scale(unit, self.steps[unit]))], times / self.steps[unit]
        elif base.op == "add" and power.denominator == 1:
            above, below = self._ratio(base)
        else:
            root = self.roots.get(base, 1)
            above, power = self.variables[base ** Fraction(1, root)], power * root
        if abs(power) > _HIGHEST_DEGREE or len(above) + len(below) > _MOST_MONOMIALS / abs(power) ** 2 + 2:
            raise TooLarge
        return (above ** int(power), below ** int(power)) if power > 0 else (below ** int(-power), above ** int(-power))

    def _factored(self, polynomial: Any) -> Term:
        content, factors = polynomial.factor()
        if [times for _, times in factors] == [1]:
            return self._collected(polynomial)
        parts = [(self._collected(factor), Fraction(int(times))) for factor, times in factors]
        return product(parts) * _fraction(content)

    def _collected(self, polynomial: Any) -> Term:
        is_call = [not _ARITHMETIC.issuperset(generator.ops) for generator in self.generators]
        groups: dict[tuple[int, ...], dict[tuple[int, ...], Any]] = {}
        for powers, coefficient in polynomial.terms():
            calls = tuple(int(power) * flag for power, flag in zip(powers, is_call, strict=False))
            groups.setdefault(calls, {})[tuple(p - c for p, c in zip(powers, calls, strict=False))] = coefficient
        if len(groups) == 1:
            return self._nested(polynomial)
        weights = {calls: self._factored(self.ring.from_dict(members)) for calls, members in groups.items()}
        return add(*(self._monomial(calls) * (hold(w) if w.op == "add" else w) for calls, w in weights.items()))

    def _nested(self, polynomial: Any) -> Term:
        """Horner's way, by the variable that most terms have: a difference is then taken before it is magnified."""
        terms = dict(polynomial.terms())
        counts = [sum(bool(powers[place]) for powers in terms) for place in range(len(self.generators))]
        if max(counts, default=0) < 2:
            return add(*(self._monomial(powers) * _fraction(coefficient) for powers, coefficient in terms.items()))
        place = counts.index(max(counts))
        quotient, remainder = divmod(polynomial, self.ring.gens()[place])
        return self.generators[place] * self._factored(quotient) + self._nested(remainder)

    def _monomial(self, powers: tuple[int, ...]) -> Term:
        return multiply(*(each ** int(power) for each, power in zip(self.generators, powers, strict=False) if power))


def _fraction(value: Any) -> Term:
    return number(Fraction(int(value.p), int(value.q)))


def apart(term: Term) -> Term:
    """(x f + y g) / g as x f / g + y, for the calls in a denominator."""
    sums = [base for base, power in term.factors if base.op == "add" and power == 1]
    if len(sums) != 1:
        return term
    calls = product((base, power) for base, power in (term / sums[0]).factors if base.op not in _ARITHMETIC)
    return term / sums[0] / calls * add(*(addend * calls for addend in sums[0].args))


def rationalised(term: Term) -> Term:
    """Each sum with a square root, x + y √z, as (x² − y² z) / (x − y √z)."""
    if term.op != "add":
        return term
    for addend in term.args:
        if any(power.denominator == 2 and not base.is_constant for base, power in addend.factors):
            rest = term - addend
            return cancelled(rest**2 - addend**2) / hold(rest - addend)
    return term
