"""Sums and expectations compared term by term."""

from collections.abc import Iterator
from dataclasses import replace

from derive.algebra import Facts, Term, equal, expand
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.indexed import Indices, body_of, is_rectangular, named_places, renamed, sum_of
from derive.rules.intervals import plain_conditions
from derive.rules.trees import divide, factors_of
from derive.rules.weights import scaled, signed_terms
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import substitute, walk

_MOST_WEIGHTS = 2


def by_each_term(goal: Goal, prover: Prover) -> str | None:
    if not is_rectangular(goal.terms):
        return None
    indices = Indices(goal)
    terms = [indices.opened(term) for term in goal.terms]
    for size in dict.fromkeys(size for term in terms for size in term.sizes) if _is_entrywise(terms) else ():
        index = indices.of(size)
        inside = indices.inside(goal.ctx, [index])
        body = add(*(body_of(term, [index]) for term in terms if index in term.indices))
        rest = sum_of(term for term in terms if index not in term.indices)
        if rest != ZERO and goal.facts.nonnegative(rest) and prover.signed(body, False, inside):
            if not goal.strict or prover.signed(rest):
                return "compare term by term"
        for weight in [ONE] if rest == ZERO else _unit_weights(index, size, goal):
            whole = expand(add(body, multiply(weight, rest)), inside.facts)
            if goal.strict and goal.facts.positive(size) and prover.signed(whole, True, inside):
                return "compare term by term"
            places = list(named_places(size, goal.ctx)) if goal.strict else []
            if (places or not goal.strict) and prover.signed(whole, False, inside):
                if not goal.strict or any(prover.signed(substitute(whole, {index: place})) for place in places):
                    return "compare term by term"
    return None


def by_pairs_of_terms(goal: Goal, prover: Prover) -> str | None:
    """Σᵢ Σⱼ Tᵢⱼ = ½ Σᵢ Σⱼ (Tᵢⱼ + Tⱼᵢ), as in Lagrange's identity."""
    if goal.strict or by_pairs_of_terms in goal.path or not is_rectangular(goal.terms):
        return None
    indices = Indices(goal)
    terms = [indices.opened(term) for term in goal.terms]
    for size in dict.fromkeys(size for term in terms for size in term.sizes if term.sizes.count(size) == 2):
        if any(term.sizes.count(size) > 2 for term in terms) or not _is_entrywise(terms):
            continue
        i, j = indices.of(size), indices.of(size, 1)
        inside, complete = indices.inside(goal.ctx, [i, j]), all(j in term.indices for term in terms)
        for weight in [ONE] if complete else _unit_weights(i, size, goal):
            spread = {i: weight, j: substitute(weight, {i: j})}
            both = [each for term in terms for each in (term, renamed(term, {i: j, j: i}))]
            body = add(
                *(
                    multiply(body_of(term, [i, j]), *(spread[k] for k in (i, j) if k not in term.indices))
                    for term in both
                )
            )
            if prover.signed(body, ctx=inside):
                return "write it as a double sum, and pair the terms (i, j) and (j, i)"
    return None


def by_one_term(goal: Goal, prover: Prover) -> str | None:
    """A sum of terms that are not below 0 is at least any one of them."""
    for term in goal.terms:
        if len(term.indices) > 1 or term.coefficient < 0:
            continue
        indices = Indices(goal)
        opened = indices.opened(term)
        if len(opened.indices) != 1:
            continue
        body, rest = body_of(opened, opened.indices), sum_of(each for each in goal.terms if each is not term)
        places = [each for each in named_places(opened.sizes[0], goal.ctx, goal.gap) if each in set(walk(goal.gap))]
        if places and indices.inside(goal.ctx, opened.indices).facts.nonnegative(body):
            if any(prover.signed(add(substitute(body, {opened.indices[0]: place}), rest)) for place in places):
                return "a sum of terms that are not below 0 is at least one of them"
    return None


def term_bounds(facts: Facts) -> Iterator[Expr]:
    """Where terms that are not below 0 are known to sum to something, each is at most that."""
    for condition in plain_conditions(facts.conditions):
        ranges = []
        while isinstance(condition, t.ForAll):
            ranges.append((condition.index, condition.lower, condition.upper))
            condition = condition.condition
        if not (
            isinstance(condition, t.Relation) and condition.operator == "=" and isinstance(condition.left, t.Reduce)
        ):
            continue
        term: Expr = condition.left
        while isinstance(term, t.Reduce) and term.operation == "sum" and term.index not in condition.right.free:
            ranges.append((term.index, term.lower, term.upper))
            term = term.body
        if term.shape.is_scalar and term != condition.left:
            signed, bounded = t.Relation("<=", ZERO, term), t.Relation("<=", term, condition.right)
            quantified: list[Expr] = [signed, bounded]
            for index, lower, upper in reversed(ranges):
                quantified = [t.ForAll(index, lower, upper, each) for each in quantified]
            if facts.holds(quantified[0]):
                yield quantified[1]


def _is_entrywise(terms: list[Term]) -> bool:
    """An entry of a matrix product still hides a sum, and says nothing by itself."""
    entries = [base for term in terms for base, _ in term.factors if isinstance(base, t.Index)]
    return not any(isinstance(each.base, t.Mul) for each in entries)


def _unit_weights(index: Symbol, size: Expr, goal: Goal) -> Iterator[Expr]:
    """Weights that sum to 1, by which a term that has no index is spread over the sum."""
    vectors = [each for each in dict.fromkeys(walk(goal.gap)) if isinstance(each, Symbol | t.Index)]
    weights: list[Expr] = [
        t.Index(each, (index,))
        for each in vectors
        if each.shape == (size, ONE)
        and size != ONE
        and each.free <= goal.gap.free
        and not (isinstance(each, Symbol) and each.family)
    ]
    weights = [each for each in weights if equal(t.Reduce("sum", index, ONE, size, each), ONE, goal.facts, quick=True)]
    yield from weights[:_MOST_WEIGHTS]
    if len(weights) > 1:
        yield divide(add(*weights), number(len(weights)))
    if goal.facts.positive(size):
        yield divide(ONE, size)


def by_one_operator(goal: Goal, prover: Prover) -> str | None:
    """Expectations under one law, or integrals or series over one range, as one."""
    parts = [_operator_in(scaled(factor, term)) for factor, term in signed_terms(goal.gap)]
    operators = [operator for _, operator in parts if operator is not None]
    if len(parts) < 2 or not operators:
        return None
    widest = max(operators, key=lambda each: len(each.law.model) if isinstance(each, t.Expectation) else 0)
    bound = widest.law.binds if isinstance(widest, t.Expectation) else widest.binds
    bodies = [_body_under(widest, operator) for _, operator in parts]
    if any(body is None for body in bodies) or any(not weight.free.isdisjoint(bound) for weight, _ in parts):
        return None
    body = add(*(multiply(weight, each) for (weight, _), each in zip(parts, bodies, strict=True) if each is not None))
    whole = (
        t.Expectation(replace(widest.law, values=(body,)))
        if isinstance(widest, t.Expectation)
        else replace(widest, body=body)
    )
    return "by linearity" if prover.signed(whole) else None


Operator = t.Expectation | t.Integral | t.Reduce


def _operator_in(term: Expr) -> tuple[Expr, Operator | None]:
    """A weight, and the one operator that it multiplies."""
    match term:
        case t.Expectation() | t.Integral():
            return ONE, term
        case t.Reduce("sum", upper=t.INFINITY):
            return ONE, term
        case t.Neg(operand):
            weight, operator = _operator_in(operand)
            return t.Neg(weight), operator
        case t.Div(above, below) if below.shape.is_scalar:
            weight, operator = _operator_in(above)
            return t.Div(weight, below), operator
        case t.Mul() if len(factors := factors_of(term)) > 1:
            found = list(map(_operator_in, factors))
            if len(operators := [operator for _, operator in found if operator is not None]) == 1:
                return multiply(*(weight for weight, _ in found)), operators[0]
    return term, None


def _body_under(widest: Operator, operator: Operator | None) -> Expr | None:
    if isinstance(widest, t.Expectation):
        if operator is None:
            return ONE
        if not isinstance(operator, t.Expectation):
            return None
        law, other = widest.law, operator.law
        alike = replace(other, values=law.values) == law
        plain = not (law.events or law.observed or other.events or other.observed) and set(other.model) <= set(
            law.model
        )
        return other.values[0] if alike or (plain and operator.free.isdisjoint(law.binds)) else None
    if operator is None or isinstance(operator, t.Expectation):
        return None
    return operator.body if replace(operator, body=widest.body) == widest else None
