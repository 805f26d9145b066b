"""Polynomials in scalars."""

from derive.algebra import expand, polynomial
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.variables import movable
from derive.rules.intervals import interval_of
from derive.rules.trees import power
from derive.rules.weights import difference, scaled
from derive.tree.build import multiply, rational_value
from derive.tree.nodes import ZERO

_HIGHEST_DEGREE = 24


def by_discriminant(goal: Goal, prover: Prover) -> str | None:
    """a x² + b x + c ≥ 0 where a ≥ 0, c ≥ 0 and b² ≤ 4 a c."""
    for x in movable(goal.expanded):
        powers = polynomial(goal.gap, x, goal.facts) if x.shape.is_scalar and not x.family else None
        if powers is None or not {1, 2} <= powers.keys() <= {0, 1, 2} or not goal.facts.nonnegative(powers[2]):
            continue
        a, b, c = powers[2], powers[1], powers.get(0, ZERO)
        spare = expand(difference(scaled(4, multiply(a, c)), power(b, 2)), goal.facts)
        if prover.signed(spare) and (goal.strict or goal.facts.positive(a) or prover.signed(c)):
            return "a quadratic whose discriminant is not above 0 keeps its sign"
        return None
    return None


def by_root_counting(goal: Goal, _: Prover) -> str | None:
    """A polynomial in one variable with rational coefficients, by Sturm's theorem."""
    if len(free := goal.expanded.free) != 1 or not (x := min(free, key=repr)).shape.is_scalar or x.family:
        return None
    powers = polynomial(goal.gap, x, goal.facts)
    if powers is None or min(powers) < 0 or not 1 < max(powers) <= _HIGHEST_DEGREE:
        return None
    numbers = {(degree,): rational_value(each) for degree, each in powers.items()}
    if None in numbers.values():
        return None
    import sympy

    bounds = interval_of(x, goal.facts.conditions, goal.facts.without(x)).bounds
    ends = {(bound.side, value): bound.strict for bound in bounds if (value := rational_value(bound.value)) is not None}
    lower = max((value for side, value in ends if side > 0), default=None)
    upper = min((value for side, value in ends if side < 0), default=None)
    if lower is not None and upper is not None and lower >= upper:
        return None
    whole = sympy.Poly.from_dict(numbers, sympy.Dummy(), domain=sympy.QQ)
    for factor, multiplicity in whole.sqf_list()[1]:
        at_ends = [(side, end) for side, end in ((1, lower), (-1, upper)) if end is not None and factor.eval(end) == 0]
        harmless = sum(not goal.strict or ends[key] for key in at_ends)
        if (goal.strict or multiplicity % 2) and factor.count_roots(lower, upper) > harmless:
            return None
    start = lower if lower is not None else upper - 1 if upper is not None else 0
    width = upper - start if upper is not None else 1
    samples = (whole.eval(start + width * sympy.Rational(1, k)) for k in range(2, max(powers) + 3))
    return "by Sturm's theorem, the polynomial does not change sign there" if next(filter(None, samples)) > 0 else None
