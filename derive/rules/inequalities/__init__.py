"""Inequalities and definiteness. Each tactic reduces a goal to simpler ones, until the facts show them."""

from fractions import Fraction

from derive.rules.context import Context
from derive.rules.inequalities.branches import by_both_signs, by_cases, by_triangle
from derive.rules.inequalities.calculus import by_calculus
from derive.rules.inequalities.curvature import by_convexity, by_convexity_of_a_mean
from derive.rules.inequalities.goals import Goal, Search, Tactic
from derive.rules.inequalities.loewner import (
    by_coefficient,
    by_congruence,
    by_expanding,
    by_schur_complement,
    by_test_vector,
)
from derive.rules.inequalities.logarithms import by_determinant_tangent, by_jensen, by_tangent, by_tangent_in_each_term
from derive.rules.inequalities.minima import by_minimum
from derive.rules.inequalities.mixtures import by_shares
from derive.rules.inequalities.monotone import by_cancelling, by_common_map, by_exponentials, by_logarithms, by_squares
from derive.rules.inequalities.polynomials import by_discriminant, by_root_counting
from derive.rules.inequalities.spectra import by_eigenvalues, by_extreme_eigenvalues, equal_by_trace
from derive.rules.inequalities.structure import by_structure, by_witness, goals_of
from derive.rules.inequalities.termwise import (
    by_each_term,
    by_one_operator,
    by_one_term,
    by_pairs_of_terms,
    term_bounds,
)
from derive.rules.inequalities.variables import by_generalising, by_induction, by_standardising, by_unfolding
from derive.tree import nodes as t
from derive.tree.build import apply, number, subtract
from derive.tree.problem import Claim

SCALAR_TACTICS: tuple[Tactic, ...] = (
    by_structure, by_common_map, by_triangle, by_witness, by_both_signs, by_cases, by_extreme_eigenvalues,
    by_determinant_tangent, by_jensen, by_shares, by_tangent, by_root_counting, by_discriminant,
    by_unfolding, by_coefficient, by_eigenvalues,
    by_squares, by_standardising, by_generalising, by_induction, by_convexity, by_pairs_of_terms, by_one_term,
    by_tangent_in_each_term, by_each_term, by_minimum, by_cancelling, by_calculus, by_logarithms, by_exponentials,
)  # fmt: skip
MATRIX_TACTICS: tuple[Tactic, ...] = (
    by_structure, by_congruence, by_eigenvalues, by_schur_complement, by_extreme_eigenvalues, by_test_vector,
    by_expanding,
)  # fmt: skip
OPERATOR_TACTICS: tuple[Tactic, ...] = (by_structure, by_one_operator, by_convexity_of_a_mean, by_shares)
"""For a goal that still holds an expectation, an integral or a divergence."""

_DEPTHS, _BUDGET = (1, 2, 3, 4, 6), 60_000
_BUDGET_FOR_ALL = 150_000
"""An optimum may start dozens of searches."""


def _tactics_for(goal: Goal) -> tuple[Tactic, ...]:
    return OPERATOR_TACTICS if goal.has_operator else MATRIX_TACTICS if goal.is_matrix else SCALAR_TACTICS


def is_ordered(claim: Claim, ctx: Context) -> bool:
    assert claim.kind in ("<", "<=", ">", ">=", "succ", "succeq")
    search = Search(_tactics_for, _DEPTHS, min(_BUDGET, _BUDGET_FOR_ALL - ctx.facts.work), record=True)
    goals = goals_of(t.Relation(claim.kind, claim.left, claim.right), ctx.given(*term_bounds(ctx.facts)))
    return all(map(search.proves, goals))


def is_rounded(claim: Claim, ctx: Context) -> bool:
    """The right side is less than half a unit of its last digit away."""
    reach, error = number(Fraction(1, 2) / Fraction(10) ** claim.decimals), subtract(claim.left, claim.right)
    if not all(ctx.holds(t.Relation("<", each, reach)) for each in (error, t.Neg(error))):
        return False
    ctx.step(apply("abs", error), reach, "so the digits are right", kind="<")
    return True


RULES: dict = {}
PROVERS = {
    "=": (equal_by_trace,),
    "approx": (is_rounded,),
    **dict.fromkeys(("<", "<=", "succ", "succeq"), (is_ordered,)),
}
