"""The root of a sum of squares as a hypotenuse, since the squares leave the range of floats long before it does."""

from functools import reduce

from numeric.codegen.terms.core import HALF, Term, call, hold, number, product, rewrite


def with_lengths(term: Term) -> Term:
    return rewrite(term, _by_length)


def _by_length(term: Term) -> Term:
    for base, power in term.factors:
        if power.denominator == 2 and base.op == "add" and not base.is_constant and all(map(_is_square, base.args)):
            length = reduce(lambda x, y: call("hypot", x, y), map(_root, base.args))
            term *= length ** (2 * power) / base**power
    return term


def _is_square(term: Term) -> bool:
    return term.coefficient > 0 and all(power % 2 == 0 for _, power in term.factors)


def _root(square: Term) -> Term:
    """Of either sign."""
    return hold(number(square.coefficient) ** HALF * product((base, power / 2) for base, power in square.factors))
