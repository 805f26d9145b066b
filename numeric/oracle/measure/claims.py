"""Claims about a whole distribution: `x ~ D`, and a conditional density up to a constant or a factor."""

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
from numeric.oracle.measure.ratios import plans_of, ratio_of, sizes_of
from numeric.oracle.measure.rules import as_law
from numeric.oracle.measure.sampling import trial_points

_CHEAP = 6000
"""Up to this cost for each point, densities or probabilities are compared before moments are."""
_MOMENTS = 4
_POINT = "trial point"


class Comparand(NamedTuple):
    """Two balls that agree if the claim is true."""

    what: str
    left: Array
    right: Array


class _Test(NamedTuple):
    """Two functions of `point`, which are equal if the claim is true."""

    what: str
    point: t.Symbol
    left: Expr
    right: Expr

    def cost(self, evaluator: Evaluator) -> float:
        return _cost(evaluator.bind({self.point: np.zeros((1, *evaluator.dimensions(self.point)))}), self.left)

    def at(self, evaluator: Evaluator, points: Array) -> list[Comparand]:
        child = evaluator.bind({self.point: points})
        sides = (child.spread(child.value(side)) for side in (self.left, self.right))
        pairs = [Comparand(f"{self.what} {_shown(at)}", *values) for at, *values in zip(points, *sides, strict=True)]
        # A density may have a pole, or its change of variables one, at a single point.
        defined = [pair for pair in pairs if not child.arithmetic.undefined(pair.left).any()]
        return defined if len(defined) >= max(len(pairs) - 1, 1) else pairs


def distributed_pairs(claim: Claim, evaluator: Evaluator, rng: Generator) -> list[Comparand]:
    """For an evaluator with one element. Both sides are normalised, so the claimed support is enough to look at."""
    law, claimed = claim.left, claim.right
    if not (isinstance(law, t.Law) and isinstance(claimed, t.Distribution) and len(law.values) == 1):
        raise Inconclusive("only one random variable can be compared with a named distribution")
    if claimed.name == "normal" and is_normal(law):
        moments = {"the mean": t.Expectation(law), "the covariance": t.Covariance(law)}
        pairs = zip(moments.items(), claimed.parameters, strict=True)
        return [Comparand(what, evaluator.value(left)[0], evaluator.value(right)[0]) for (what, left), right in pairs]
    ar = evaluator.arithmetic
    if not FAMILIES[claimed.name].valid(ar, *map(evaluator.value, claimed.parameters)).all():
        return [Comparand("the density", ar.full((1, 1), 0.0), ar.full((1, 1), np.nan))]
    with Floats() as floats:
        points = trial_points(evaluator.detach(claimed.free, floats), claimed, rng)
    tests = [*_densities(evaluator, law, claimed), *_probabilities(law, claimed, "<=")]
    ranked = sorted(((test.cost(evaluator), test) for test in tests), key=lambda pair: pair[0])
    found: list[Comparand] = []
    for test in (test for cost, test in ranked if cost <= _CHEAP):
        found = test.at(evaluator, points)
        if not any(ar.undefined(pair.left).any() for pair in found):
            return found if isinstance(test.left, t.Density) else found + _upper_tail(evaluator, law, claimed, points)
    if found := found or _by_proportion(evaluator, law, claimed, points) or _by_moments(evaluator, law, claimed):
        return found
    if not ranked or ranked[0][0] == inf:
        raise Inconclusive("the distribution of the left side has too many dimensions to compute")
    return ranked[0][1].at(evaluator, points[:3])


def _upper_tail(evaluator: Evaluator, law: t.Law, claimed: t.Distribution, points: Array) -> list[Comparand]:
    """A probability near 1 has lost the digits that would show a wrong tail."""
    (test,) = _probabilities(law, claimed, ">")
    return test.at(evaluator, points.max(axis=0, keepdims=True)) if test.cost(evaluator) <= _CHEAP else []


def _cost(evaluator: Evaluator, node: Expr) -> float:
    try:
        plans = plans_of(node, next(sizes_of(evaluator, node))[0])
    except Inconclusive:
        return inf
    return plans.cost * (100 if plans.samples else 1)


def _densities(evaluator: Evaluator, law: t.Law, claimed: t.Distribution) -> list[_Test]:
    """None where one side has a density and the other masses."""
    mean, point, discrete = t.Expectation(law), like(_POINT, claimed), FAMILIES[claimed.name].discrete
    ratio = ratio_of(mean, next(sizes_of(evaluator, mean))[0])
    if is_continuous(ratio.value, ratio.sites) == discrete:
        return []
    return [
        _Test(
            "the mass at" if discrete else "the density at",
            point,
            t.Density(law, (point,)),
            t.Density(claimed, (point,)),
        )
    ]


def _probabilities(law: t.Law, claimed: t.Distribution, order: t.Comparison) -> list[_Test]:
    """None for arrays."""
    point = like(_POINT, claimed)
    sides = (
        replace(each, values=(t.Indicator(t.Relation(order, each.values[0], point)),))
        for each in (law, as_law(claimed))
    )
    what = f"the probability of {'at most' if order == '<=' else 'more than'}"
    return [_Test(what, point, *map(t.Expectation, sides))] if claimed.shape.is_scalar else []


def _shown(point: Array) -> str:
    entries = ", ".join(f"{entry:.6g}" for entry in point.flat)
    return entries if point.size == 1 else f"({entries})"


def _by_proportion(evaluator: Evaluator, law: t.Law, claimed: t.Distribution, points: Array) -> list[Comparand]:
    """A posterior whose prior has the claimed support is the claimed one if the joint density is in proportion."""
    prior = next((draw.distribution for draw in law.model if draw.target == law.values[0]), None)
    if prior is None or not law.observed or law.events or not _same_support(prior, claimed) or len(points) < 2:
        return []
    point, first = like(_POINT, claimed), like(f"first {_POINT}", claimed)
    joint = [t.Density(_joint(law), (at, *law.at)) for at in (point, first)]
    single = [t.Density(claimed, (at,)) for at in (point, first)]
    evaluator = evaluator.bind({first: points[:1]})
    test = _Test(f"the density, as a multiple of that at {_shown(points[0])}, at", point, t.Div(*joint), t.Div(*single))
    return test.at(evaluator, points[1:]) if _cost(evaluator, joint[1]) <= _CHEAP else []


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
