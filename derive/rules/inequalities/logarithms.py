"""The concavity of the logarithm: Jensen's inequality under a sum, and the tangent line log u ≤ u − 1."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from derive.algebra import Facts, Term, equal, expand, terms
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.indexed import Indices, body_of, is_rectangular, named_places, sum_of
from derive.rules.trees import power
from derive.rules.weights import difference, negated, quotient, scaled
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import substitute, unnamed

_MOST_GROUPS = 4


@dataclass(frozen=True)
class LogSum:
    """Σ weight · log(weight / partner), with a weight and a partner that are not below 0."""

    indices: tuple[Symbol, ...]
    weight: Expr
    partner: Expr
    terms: tuple[Term, ...]


def by_jensen(goal: Goal, prover: Prover) -> str | None:
    """Σ w log(w / v) ≥ W log(W / V), where W = Σ w and V = Σ v."""
    if goal.path.count(by_jensen) > 1:
        return None
    indices = Indices(goal)
    for groups, rest in _arrangements(goal, indices, summed_only=True):
        for inner in dict.fromkeys(choice for group in groups for choice in _index_choices(group)):
            chosen = [group for group in groups if set(inner) <= set(group.indices)]
            bounds = [_jensen_bound(group, inner, indices, goal) for group in chosen]
            if any(bound is None for bound in bounds):
                continue
            others = [term for group in groups if group not in chosen for term in group.terms]
            remainder = expand(add(*filter(None, bounds), sum_of([*others, *rest])), goal.facts)
            strict = goal.strict and not any(_is_uneven(group, inner, indices, goal) for group in chosen)
            if prover.weakened(remainder, strict):
                return "Jensen's inequality for the logarithm: Σ w log(w / v) ≥ (Σ w) log(Σ w / Σ v)"
    return None


def by_tangent(goal: Goal, prover: Prover) -> str | None:
    """w log(w / v) ≥ w − v."""
    if by_tangent in goal.path:
        return None
    indices = Indices(goal)
    for groups, rest in _arrangements(goal, indices, summed_only=False):
        bounds = [indices.summed(group.indices, difference(group.weight, group.partner)) for group in groups]
        apart = (goal.facts.nonzero(each) for group, each in zip(groups, bounds, strict=True) if not group.indices)
        if prover.weakened(expand(add(*bounds, sum_of(rest)), goal.facts), goal.strict and not any(apart)):
            return "the logarithm lies below its tangent: log u ≤ u − 1"
    return None


def by_tangent_in_each_term(goal: Goal, prover: Prover) -> str | None:
    """Where Σ (w − v) is 0, take it off: each w log(w / v) − w + v is then of second order."""
    if goal.path or goal.strict:
        return None
    indices = Indices(goal)
    for (group, *others), rest in _arrangements(goal, indices, summed_only=True):
        linear = difference(group.weight, group.partner)
        if others or not equal(indices.summed(group.indices, linear), t.ZERO, goal.facts, quick=True):
            continue
        opened = [indices.opened(term) for term in rest]
        if opened and all(term.indices == group.indices for term in opened):
            body = add(*(term._replace(indices=(), sizes=()).expr for term in (*group.terms, *opened)), negated(linear))
            if prover.signed(body, ctx=indices.inside(goal.ctx, group.indices)):
                return "subtract a sum that is 0, and compare term by term"
    return None


def _index_choices(group: LogSum) -> list[tuple[Symbol, ...]]:
    return [group.indices, *((index,) for index in group.indices)]


def _jensen_bound(group: LogSum, inner: tuple[Symbol, ...], indices: Indices, goal: Goal) -> Expr | None:
    outer = [index for index in group.indices if index not in inner]
    facts = indices.inside(goal.ctx, outer).facts
    weight, partner = (indices.summed(inner, each) for each in (group.weight, group.partner))
    if not (facts.positive(weight) and facts.positive(partner)):
        return None
    return indices.summed(outer, multiply(weight, difference(apply("log", weight), apply("log", partner))))


def _is_uneven(group: LogSum, inner: tuple[Symbol, ...], indices: Indices, goal: Goal) -> bool:
    """Whether the weights are known not to be proportional to their partners: Jensen's bound is then strict."""
    if group.indices != inner or len(inner) != 1:
        return False
    shares = difference(*(quotient(each, indices.summed(inner, each)) for each in (group.weight, group.partner)))
    return any(
        goal.facts.nonzero(substitute(shares, {inner[0]: place}))
        for place in named_places(indices.sizes[inner[0]], goal.ctx)
    )


def _arrangements(goal: Goal, indices: Indices, summed_only: bool) -> Iterator[tuple[list[LogSum], list[Term]]]:
    """The logarithms that share a weight gathered into one, and the other terms."""
    if not is_rectangular(goal.terms):
        return
    shared: dict[tuple[object, ...], list[tuple[Term, Term, Expr]]] = {}
    plain = []
    for term in map(indices.aligned, goal.terms):
        found = _split_logarithm(term)
        if found is None or (summed_only and not term.indices):
            plain.append(term if term.indices or found else indices.opened(term))
        else:
            shared.setdefault((frozenset(term.indices), frozenset(found[0].factors)), []).append((term, *found))
    if not 0 < len(shared) <= _MOST_GROUPS:
        return
    for gather_linear in (False, True):
        rest, groups = list(plain), []
        for members in sorted(shared.values(), key=lambda each: (-len(each[0][1].indices), -len(each[0][1].factors))):
            extra = [term for term in rest if _has_weight(term, members[0][1])] if gather_linear else []
            if (group := _log_sum(members, extra, indices, goal)) is None:
                rest += [term for term, _, _ in members]
            else:
                groups.append(group)
                rest = [term for term in rest if term not in extra]
        if groups and not (gather_linear and all(term in rest for term in plain)):
            yield groups, rest


def _split_logarithm(term: Term) -> tuple[Term, Expr] | None:
    """The weight and the argument."""
    logs = [(base, own) for base, own in term.factors if isinstance(base, t.Apply) and base.function == "log"]
    moving = [pair for pair in logs if not pair[0].free.isdisjoint(term.indices)] or logs[-1:]
    if len(moving) != 1 or moving[0][1] != 1:
        return None
    base = moving[0][0]
    assert isinstance(base, t.Apply)
    return term._replace(factors=tuple(pair for pair in term.factors if pair != moving[0])), base.arguments[0]


def _has_weight(term: Term, weight: Term) -> bool:
    """Whether the term is the weight times something: the logarithm of an exponential, written out."""
    own = dict(term.factors)
    return (
        bool(weight.indices)
        and set(weight.indices) <= set(term.indices)
        and all(
            0 < exponent <= own.get(base, 0) or own.get(base, 0) <= exponent < 0 for base, exponent in weight.factors
        )
    )


def _log_sum(members: list[tuple[Term, Term, Expr]], extra: list[Term], indices: Indices, goal: Goal) -> LogSum | None:
    first = members[0][1]
    facts = indices.inside(goal.ctx, first.indices).facts
    unit = first._replace(indices=(), sizes=(), coefficient=Fraction(1)).expr
    sign = 1 if facts.nonnegative(unit) else -1 if facts.nonpositive(unit) else 0
    if not sign or not all(facts.nonnegative(argument) for _, _, argument in members):
        return None
    scale = sign * max(abs(weight.coefficient) for _, weight, _ in members)
    weight = scaled(scale, unit)
    factors = [power(argument, -own.coefficient / scale) for _, own, argument in members]
    for term in extra:
        factors.append(apply("exp", negated(expand(quotient(body_of(term, first.indices), weight), facts))))
    partner = multiply(weight, *factors)
    if not facts.positive(partner):  # with 0 log 0 = 0, a weight that vanishes must cancel from the denominator
        partner = expand(partner, facts)
        if not (facts.nonnegative(partner) and _is_finite(partner, facts)):
            return None
    return LogSum(first.indices, weight, partner, (*(term for term, _, _ in members), *extra))


def _is_finite(expr: Expr, facts: Facts) -> bool:
    return all(exponent > 0 or facts.nonzero(base) for term in terms(expr, facts) for base, exponent in term.factors)


def by_determinant_tangent(goal: Goal, prover: Prover) -> str | None:
    """log det X ≤ log det Y + tr(Y⁻¹ X) − d, for definite X and Y."""
    if by_determinant_tangent in goal.path:
        return None
    weights: dict[Expr, Expr] = {}
    plain = []
    for term in goal.terms:
        found = _split_logarithm(term) if not term.indices else None
        if found and isinstance(argument := unnamed(found[1]), t.Det) and goal.facts.definite(argument.operand):
            weights[argument.operand] = add(weights.get(argument.operand, t.ZERO), found[0].expr)
        else:
            plain.append(term)
    upper = {matrix: weight for matrix, weight in weights.items() if goal.facts.nonpositive(weight)}
    if len({matrix.shape for matrix in upper}) != 1:
        return None
    others, first = [matrix for matrix in weights if matrix not in upper], next(iter(upper))
    rest = add(sum_of(plain), *(multiply(weights[matrix], apply("log", t.Det(matrix))) for matrix in others))
    size = first.shape.rows
    identity = t.Identity(size)
    points = [*others, identity, t.Hadamard(first, identity), multiply(quotient(t.Trace(first), size), identity)]
    if len(upper) > 1 and goal.facts.negative(mass := add(*upper.values())):
        points.insert(0, add(*(multiply(quotient(weight, mass), matrix) for matrix, weight in upper.items())))
    for point in points:
        if point.shape != first.shape:
            continue
        inverse = t.Power(point, number(-1))
        tangents = [
            multiply(weight, add(apply("log", t.Det(point)), t.Trace(multiply(inverse, matrix)), negated(size)))
            for matrix, weight in upper.items()
        ]
        if prover.weakened(expand(add(rest, *tangents), goal.facts)):
            return "the log determinant lies below its tangent: log det X ≤ log det Y + tr(Y⁻¹ X) − d"
    return None
