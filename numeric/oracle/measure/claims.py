"""Claims about a whole distribution: `x ~ D`, and a conditional density up to a constant or a factor."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import like, number
from derive.tree.nodes import Expr
from derive.tree.problem import Claim
from derive.tree.traversal import root_symbol, unnamed
from numeric.oracle.arithmetic import Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.measure.deltas import is_continuous
from numeric.oracle.measure.families import FAMILIES, Generator
from numeric.oracle.measure.polynomials import degree, is_normal
from numeric.oracle.measure.rules import as_law, plans_of, ratio_of, sizes_of
from numeric.oracle.measure.sampling import trial_points

_CHEAP = 6000
"""Up to this cost for each point, densities or probabilities are compared before moments are."""
_MOMENTS = 4


class Comparand(NamedTuple):
    """Two balls that agree if the claim is true."""

    what: str
    left: Array
    right: Array


def distributed_pairs(claim: Claim, evaluator: Evaluator, rng: Generator) -> list[Comparand]:
    """For an evaluator with one element."""
    law, claimed = claim.left, claim.right
    if not (isinstance(law, t.Law) and isinstance(claimed, t.Distribution) and len(law.values) == 1):
        raise Inconclusive("only one random variable can be compared with a named distribution")
    if claimed.name == "normal" and is_normal(law):
        moments = zip(("mean", "covariance"), (t.Expectation(law), t.Covariance(law)), claimed.parameters, strict=True)
        return [
            Comparand(f"the {what}", evaluator.value(left)[0], evaluator.value(right)[0])
            for what, left, right in moments
        ]
    ar, family, point = evaluator.arithmetic, FAMILIES[claimed.name], like("test point", claimed)
    if not family.valid(ar, *map(evaluator.value, claimed.parameters)).all():
        return [Comparand("the density", ar.full((1, 1), 0.0), ar.full((1, 1), np.nan))]
    with Floats() as floats:
        points = trial_points(evaluator.detach(claimed.free, floats), claimed, rng)
    tests = [
        (_cost(evaluator.bind({point: points[:1]}), test[1]), *test)
        for test in _pointwise(evaluator, law, claimed, point)
    ]
    cost, what, left, right = min(tests, key=lambda test: test[0], default=(inf, "", law, law))
    if cost > _CHEAP and (
        pairs := _by_proportion(evaluator, law, claimed, point, points) or _by_moments(evaluator, law, claimed)
    ):
        return pairs
    if cost == inf:
        raise Inconclusive("the distribution of the left side has too many dimensions to compute")
    return _at_points(evaluator, what, left, right, point, points if cost <= _CHEAP else points[:3])


def _cost(evaluator: Evaluator, node: Expr) -> float:
    try:
        plans = plans_of(node, next(sizes_of(evaluator, node))[0])
    except Inconclusive:
        return inf
    return plans.cost * (100 if plans.samples else 1)


def _pointwise(
    evaluator: Evaluator, law: t.Law, claimed: t.Distribution, point: t.Symbol
) -> Iterator[tuple[str, Expr, Expr]]:
    """Functions of a point that determine a distribution. Both are normalised, so the claimed support is enough."""
    mean = t.Expectation(law)
    ratio = ratio_of(mean, next(sizes_of(evaluator, mean))[0])
    if is_continuous(ratio.value, ratio.sites) != FAMILIES[claimed.name].discrete:
        yield (
            "the mass at" if FAMILIES[claimed.name].discrete else "the density at",
            t.Density(law, (point,)),
            t.Density(claimed, (point,)),
        )
    if claimed.shape.is_scalar:
        left, right = (
            replace(each, values=(t.Indicator(t.Relation("<=", each.values[0], point)),))
            for each in (law, as_law(claimed))
        )
        yield "the probability of at most", t.Expectation(left), t.Expectation(right)


def _at_points(
    evaluator: Evaluator, what: str, left: Expr, right: Expr, point: t.Symbol, points: Array
) -> list[Comparand]:
    child = evaluator.bind({point: points})
    sides = (child.spread(child.value(side)) for side in (left, right))
    return [Comparand(f"{what} {_shown(at)}", *values) for at, *values in zip(points, *sides, strict=True)]


def _shown(point: Array) -> str:
    entries = ", ".join(f"{entry:.6g}" for entry in point.flat)
    return entries if point.size == 1 else f"({entries})"


def _by_proportion(
    evaluator: Evaluator, law: t.Law, claimed: t.Distribution, point: t.Symbol, points: Array
) -> list[Comparand]:
    """A posterior whose prior has the claimed support is the claimed one if the joint density is in proportion."""
    prior = next((draw.distribution for draw in law.model if draw.target == law.values[0]), None)
    if prior is None or not law.observed or law.events or not _same_support(prior, claimed):
        return []
    first = like("first test point", claimed)
    joint, single = (
        [t.Density(each, (at, *rest)) for at in (point, first)] for each, rest in ((_joint(law), law.at), (claimed, ()))
    )
    evaluator = evaluator.bind({first: points[:1]})
    if _cost(evaluator, joint[1]) > _CHEAP:
        return []
    return _at_points(
        evaluator,
        f"the density, as a multiple of that at {_shown(points[0])}, at",
        t.Div(*joint),
        t.Div(*single),
        point,
        points[1:],
    )


def _same_support(left: t.Distribution, right: t.Distribution) -> bool:
    kinds = [(FAMILIES[each.name].discrete, FAMILIES[each.name].limits(*each.parameters)) for each in (left, right)]
    return kinds[0] == kinds[1] and (left.name == right.name or left.shape.is_scalar)


def _by_moments(evaluator: Evaluator, law: t.Law, claimed: t.Distribution) -> list[Comparand]:
    """For a scalar polynomial in many variables, whose distribution function is out of reach."""
    if not law.shape.is_scalar or degree(law.values[0], frozenset(law.binds)) == inf:
        return []
    pairs = []
    for order in range(1, _MOMENTS + 1):
        left, right = (
            t.Expectation(replace(each, values=(t.Power(each.values[0], number(order)),)))
            for each in (law, as_law(claimed))
        )
        if _cost(evaluator, left) > _CHEAP:
            return []
        pairs.append(Comparand(f"the moment of order {order}", evaluator.value(left)[0], evaluator.value(right)[0]))
    evaluator.log.note(f"moments up to order {_MOMENTS}")
    return pairs


def _joint(law: t.Law) -> t.Law:
    return t.Law((*law.values, *law.observed), law.model, law.events)


def without_normalisers(claim: Claim) -> Claim:
    """With p(w, t) for p(w | t), wherever that changes a side only by the constant or the factor that is left open."""
    variables = {root_symbol(variable) for variable in claim.variables}

    def scaled(expr: Expr) -> Expr:
        match unnamed(expr):
            case t.Density(t.Law() as law, at) if law.observed and law.free.isdisjoint(variables):
                return t.Density(_joint(law), (*at, *law.at))
            case t.Mul(factors):
                return t.Mul(tuple(map(scaled, factors)))
            case t.Div(numerator, denominator):
                return t.Div(scaled(numerator), scaled(denominator))
        return expr

    def shifted(expr: Expr) -> Expr:
        match unnamed(expr):
            case t.Apply("log", (operand,)):
                return t.Apply("log", (scaled(operand),))
            case t.Add(terms):
                return t.Add(tuple(map(shifted, terms)))
            case t.Neg(operand):
                return t.Neg(shifted(operand))
            case t.Mul((*weights, last)) if all(weight.free.isdisjoint(variables) for weight in weights):
                return t.Mul((*weights, shifted(last)))
        return expr

    change = scaled if claim.kind == "proportional" else shifted
    return replace(claim, left=change(claim.left), right=change(claim.right))
