"""Symmetric matrices: Schur complements, congruences and quadratic forms."""

from collections.abc import Iterator

from derive.algebra import Facts, collect, equal, expand
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.variables import movable
from derive.rules.trees import reciprocal
from derive.rules.weights import difference, negated, quotient, scalar_and_arrays, scaled, signed_terms
from derive.tree import nodes as t
from derive.tree.build import add, inverse, multiply, transpose
from derive.tree.nodes import ONE, TWO, Expr, Symbol
from derive.tree.traversal import unnamed


def by_coefficient(goal: Goal, prover: Prover) -> str | None:
    """xᵀ Q x with Q semidefinite, or tr(C X) with C and X semidefinite, plus a constant."""
    for x in movable(goal.expanded) if by_test_vector not in goal.path else ():
        if x.shape.is_scalar or x.family or (x.shape.is_matrix and not goal.facts.semidefinite(x)):
            continue
        found = collect(goal.gap, x, goal.facts)
        matrix, unwanted = (found.linear, found.quadratic) if x.shape.is_matrix else (found.quadratic, found.linear)
        if matrix is None or unwanted or found.inverse or found.log or found.others:
            continue
        if x.shape.is_matrix:
            matrix = expand(quotient(add(matrix, transpose(matrix)), TWO), goal.facts)
        if prover.signed(found.constant) and prover.signed(matrix, False):
            return "the matrix of the form is semidefinite"
        size = t.Trace(x) if x.shape.is_matrix else multiply(transpose(x), x)
        if goal.strict and goal.facts.positive(size) and prover.signed(found.constant, False) and prover.signed(matrix):
            return "the matrix of the form is definite"
    return None


def by_test_vector(goal: Goal, prover: Prover) -> str | None:
    if goal.strict or by_coefficient in goal.path or not goal.facts.symmetric(goal.gap):
        return None
    v = goal.ctx.fresh("v", like=t.Filled(0, goal.gap.shape.rows, ONE), avoiding=(goal.gap, *goal.facts.conditions))
    assert isinstance(v, Symbol)
    return (
        "its quadratic form is never below 0"
        if prover.signed(expand(multiply(transpose(v), goal.gap, v), goal.facts))
        else None
    )


def by_expanding(goal: Goal, prover: Prover) -> str | None:
    if goal.expanded == goal.gap or by_expanding in goal.path:
        return None
    return "multiply out" if prover.signed(goal.expanded) else None


def by_schur_complement(goal: Goal, prover: Prover) -> str | None:
    """For definite B and C, B − V C Vᵀ has the sign of C⁻¹ − Vᵀ B⁻¹ V."""
    if goal.path.count(by_schur_complement) > 1:
        return None
    facts = goal.facts
    match unnamed(goal.gap):
        case t.Block(((a, b), (c, d))) if a.shape.rows == a.shape.columns and equal(b, transpose(c), facts):
            for pivot, row, other in ((a, b, d), (d, c, a)):
                if facts.definite(pivot) and prover.signed(
                    expand(difference(other, multiply(transpose(row), inverse(pivot), row)), facts)
                ):
                    return "a block is definite, and its Schur complement has that sign"
    parts = [scaled(factor, term) for factor, term in signed_terms(goal.gap)]
    for place, part in enumerate(parts):
        others = [each for at, each in enumerate(parts) if at != place]
        if not others or not facts.semidefinite(negated(part)):
            continue
        for weight, base in _weighted(others, facts):
            for side, middle in _congruences(negated(part), facts):
                inner = multiply(*([transpose(side), inverse(base), side] if side != ONE else [inverse(base)]))
                own = multiply(weight, reciprocal(middle))
                if own.shape != inner.shape:
                    own = multiply(own, t.Identity(inner.shape.rows))
                if (not goal.strict or facts.positive(weight)) and prover.signed(expand(difference(own, inner), facts)):
                    return "by Schur complements, B − V C Vᵀ has the sign of C⁻¹ − Vᵀ B⁻¹ V"
    return None


def _weighted(parts: list[Expr], facts: Facts) -> Iterator[tuple[Expr, Expr]]:
    """The sum as a scalar that is not below 0 times a definite matrix."""
    split = list(map(scalar_and_arrays, parts))
    if len({tuple(arrays) for _, arrays in split}) == 1:
        weight, base = add(*(scalar for scalar, _ in split)), multiply(*split[0][1])
        if facts.nonnegative(weight) and facts.definite(base):
            yield weight, base
    elif facts.definite(whole := add(*parts)):
        yield ONE, whole


def _congruences(term: Expr, facts: Facts) -> Iterator[tuple[Expr, Expr]]:
    """V and a definite C such that the term is V C Vᵀ. Either may be a scalar."""
    scalar, arrays = scalar_and_arrays(term)
    if facts.positive(scalar) and len(arrays) > 1:
        half = len(arrays) // 2
        side, middle = multiply(*arrays[:half]), multiply(scalar, *arrays[half : len(arrays) - half])
        if equal(transpose(side), multiply(*arrays[-half:]), facts, quick=True) and facts.definite(middle):
            yield side, middle
            return
    if isinstance(ones := unnamed(multiply(*arrays)), t.Filled) and ones.value and facts.positive(scalar):
        yield t.Filled(1, ones.rows, ONE), scalar
    elif facts.definite(term):
        yield ONE, term


def by_congruence(goal: Goal, prover: Prover) -> str | None:
    """Vᵀ A V − Vᵀ B V, with the sides taken out."""
    parts = [scalar_and_arrays(scaled(factor, term)) for factor, term in signed_terms(goal.gap)]
    if goal.strict or len(parts) < 2 or not all(len(arrays) > 1 for _, arrays in parts):
        return None
    first, last = parts[0][1][0], parts[0][1][-1]
    if not all((arrays[0], arrays[-1]) == (first, last) for _, arrays in parts) or not equal(
        first, transpose(last), goal.facts, quick=True
    ):
        return None
    unit = [t.Identity(last.shape.rows)] if last.shape.rows != ONE else []
    middle = add(*(multiply(scalar, *(arrays[1:-1] or unit)) for scalar, arrays in parts))
    return "a congruence keeps a matrix semidefinite" if prover.signed(middle) else None
