"""An objective as a sum of small terms, each under its weights, sums and expectations.

Nothing that stays fixed is multiplied out. So a coefficient such as Σᵢ rᵢ (xᵢ − μ)² still shows its sign, and an
estimate keeps its residuals centred.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from derive.algebra import Stuck
from derive.rules.context import Context
from derive.rules.inequalities.structure import under_law
from derive.rules.intervals import plain_conditions
from derive.rules.optimisation.task import Task
from derive.rules.smoothness import domain_conditions
from derive.rules.trees import divide, has_fixed_range
from derive.rules.weights import difference, is_nothing, scaled, split_number
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number
from derive.tree.nodes import HALF, ONE, ZERO, Expr
from derive.tree.traversal import substitute, unnamed


class Weight(NamedTuple):
    above: Expr
    below: Expr = ONE


Layer = Weight | t.Reduce | t.Expectation
"""A linear map. Of a sum or an expectation, only the range or the law counts."""


def wrapped(layers: Sequence[Layer], value: Expr) -> Expr:
    for layer in reversed(layers):
        if isinstance(layer, Weight):
            value = divide(multiply(layer.above, value), layer.below)
        elif isinstance(layer, t.Reduce):
            value = _summed(layer, value)
        elif not value.free.isdisjoint(layer.law.binds):
            value = t.Expectation(replace(layer.law, values=(value,)))
    return scaled(1, value)


def _summed(layer: t.Reduce, body: Expr) -> Expr:
    """With the factors that do not hold the index outside."""
    factor, body = split_number(body)
    above, below = _fraction(body)
    scalars, arrays = ([each for each in above if each.shape.is_scalar == wanted] for wanted in (True, False))
    holding = [place for place, each in enumerate(arrays) if layer.index in each.free]
    first = holding[0] if holding and not multiply(*arrays).shape.is_scalar else 0 if holding else len(arrays)
    inside = multiply(*(each for each in scalars if layer.index in each.free), *arrays[first:])
    inside = divide(inside, multiply(*(each for each in below if layer.index in each.free)))
    counted = inside == ONE and layer.lower == ONE and layer.body == ONE
    whole = layer.upper if counted else replace(layer, body=inside)
    outside = [each for each in scalars if layer.index not in each.free]
    product = (
        multiply(*outside, whole, *arrays[:first])
        if whole.shape.is_scalar
        else multiply(*outside, *arrays[:first], whole)
    )
    return scaled(factor, divide(product, multiply(*(each for each in below if layer.index not in each.free))))


def _fraction(value: Expr) -> tuple[list[Expr], list[Expr]]:
    """The factors above and below the line. A chain of arrays whose product is a scalar is one factor."""
    match value:
        case t.Div(numerator, denominator) if denominator.shape.is_scalar:
            (above, below), (under, over) = _fraction(numerator), _fraction(denominator)
            return [*over, *above], [*below, *under]
        case t.Mul(factors):
            above, below = [], []
            chain: list[Expr] = []
            for own, under in map(_fraction, factors):
                below += under
                for each in own:
                    (above if each.shape.is_scalar else chain).append(each)
                    if chain and multiply(*chain).shape.is_scalar:
                        above, chain = [*above, multiply(*chain)], []
            return [*above, *chain], below
    return [] if value == ONE else [value], []


@dataclass(frozen=True)
class Summand:
    layers: tuple[Layer, ...]
    core: Expr
    ctx: Context
    """What is known under the layers."""

    @property
    def expr(self) -> Expr:
        return wrapped(self.layers, self.core)

    @property
    def bound(self) -> set[t.Symbol]:
        binders = [each.law if isinstance(each, t.Expectation) else each for each in self.layers]
        return {symbol for each in binders if isinstance(each, Expr) for symbol in each.binds}

    def under(self, layer: Layer, core: Expr, ctx: Context | None = None) -> Summand:
        return Summand((*self.layers, layer), core, ctx or self.ctx)

    def of(self, core: Expr) -> Summand:
        return Summand(self.layers, core, self.ctx)


class Flat:
    """A task whose objective is `summands` plus `constants`.

    Its conditions gain those without which the objective is undefined or a likelihood is 0. They may leave out a
    boundary on which the objective is defined through 0 log 0 = 0, but there it is continuous.
    """

    def __init__(self, task: Task, avoiding: Sequence[Expr] = ()) -> None:
        self._given = task
        self._taken = task.objective.free.union(*(each.free for each in avoiding))
        self._conditions: list[Expr] = []
        self.supports: list[Expr] = []
        """The conditions that were met as supports."""
        parts = list(self._split(Summand((), task.objective, task.inside)))
        self.summands = [part for part in parts if task.moves(part.core)]
        self.constants = [part for part in parts if not task.moves(part.core)]
        self.task = replace(task, objective=scaled(1, add(*(each.expr for each in self.summands))))
        self.task = self.task.subject_to([*task.conditions, *self._conditions])

    @cached_property
    def constant(self) -> Expr:
        return add(*(each.expr for each in self.constants))

    def _split(self, part: Summand) -> Iterator[Summand]:
        moves, core = self._given.moves, part.core
        if not moves(core):
            yield part
            return
        match core:
            case t.Named(body=body):
                yield from self._split(part.of(body))
            case t.Add(terms):
                for term in terms:
                    yield from self._split(part.of(term))
            case t.Neg(operand):
                yield from self._split(part.under(Weight(number(-1)), operand))
            case t.Mul(factors) if fixed := [each for each in factors if each.shape.is_scalar and not moves(each)]:
                rest = multiply(*(each for each in factors if each not in fixed))
                yield from self._split(part.under(Weight(multiply(*fixed)), rest))
            case t.Div(numerator, denominator) if not moves(denominator):
                yield from self._split(part.under(Weight(ONE, denominator), numerator))
            case t.Div(numerator, denominator) if not moves(numerator) and numerator != ONE:
                yield from self._split(part.under(Weight(numerator), t.Div(ONE, denominator)))
            case t.Reduce("sum") if self._is_finite(core):
                yield from self._split(self._enter(part, core))
            case t.Expectation(law) if not any(map(moves, (*law.model, *law.events, *law.observed, *law.at))):
                pieces = list(self._split(part.under(core, law.values[0], under_law(law, part.ctx))))
                # What stays under the expectation must be a coefficient, or else the rules of probability go first.
                tangled = any(moves(each.core) and not _is_polynomial(each.core, law.binds) for each in pieces)
                yield from self._closed(part) if tangled else pieces
            case t.Apply("max" | "min" as name, (a, b)):
                spread = scaled(1 if name == "max" else -1, apply("abs", difference(a, b)))
                yield from self._split(part.under(Weight(HALF), add(a, b, spread)))
            case t.Apply("log", (operand,)):
                yield from self._logarithm(part.of(operand))
            case _:
                yield from self._closed(part)

    def _closed(self, part: Summand) -> Iterator[Summand]:
        closed = _without_operators(part)
        if closed != part.core:
            yield from self._split(part.of(closed))
            return
        for condition in domain_conditions(closed, self._given.variables):
            part = self._requiring(part, condition)
        yield part

    def _logarithm(self, part: Summand) -> Iterator[Summand]:
        """The terms of log |core|, where the core is above 0 or does not move."""
        moves, core = self._given.moves, unnamed(part.core)
        if not moves(core):
            yield from [] if core == ONE else [part.of(apply("log", apply("abs", core)))]
            return
        signed = part.ctx.facts.nonnegative
        match core:
            case t.Apply("exp", (exponent,)) | t.Power(t.E, exponent):
                yield from self._split(part.of(exponent))
            case t.Cases((condition,), (value,), otherwise) if otherwise is None or is_nothing(otherwise):
                yield from self._logarithm(self._supported(part, condition).of(value))
            case t.Indicator(condition):
                self._supported(part, condition)
            case t.Density() if (closed := _without_operators(part)) != core:
                yield from self._logarithm(part.of(closed))
            case t.Mul(factors) if all(
                each.shape.is_scalar and (not moves(each) or _signed(each, part)) for each in factors
            ):
                for factor in factors:
                    yield from self._logarithm(part.of(factor))
            case t.Div(above, below) if all(not moves(each) or _signed(each, part) for each in (above, below)):
                yield from self._logarithm(part.of(above))
                yield from self._logarithm(part.under(Weight(number(-1)), below))
            case t.Apply("sqrt", (operand,)):
                yield from self._logarithm(part.under(Weight(HALF), operand))
            case t.Power(base, exponent) if not moves(exponent) and _signed(base, part):
                yield from self._logarithm(part.under(Weight(exponent), base))
            case t.Power(base, exponent) if not moves(base) and signed(base):
                yield from self._split(part.under(Weight(apply("log", base)), exponent))
            case t.Reduce("product") if self._is_finite(core) and _signed(core, part):
                yield from self._logarithm(self._enter(part, core))
            case _ if (closed := _without_operators(part)) != part.core:
                yield from self._logarithm(part.of(closed))
            case _:
                yield from self._closed(part.of(apply("log", core)))

    def _is_finite(self, node: t.Reduce) -> bool:
        return has_fixed_range(node, self._given.variables)

    def _enter(self, part: Summand, node: t.Reduce) -> Summand:
        index, body = node.index, node.body
        if index in self._taken or index in part.bound:
            index = self._given.fresh("j", index, node, *self._taken, *part.bound)
            body = substitute(body, {node.index: index})
        # A layer's body is 1 where its upper end counts its terms.
        layer = t.Reduce("sum", index, node.lower, node.upper, ONE if part.ctx.facts.nonnegative(node.upper) else ZERO)
        return part.under(layer, body, part.ctx.within(index, node.lower, node.upper))

    def _supported(self, part: Summand, support: Expr) -> Summand:
        """Off its support a likelihood is 0, and so is no better than anywhere else."""
        weights = [end for layer in part.layers if isinstance(layer, Weight) for end in layer]
        if not all(map(part.ctx.facts.positive, weights)):
            raise Stuck("a support under a weight that may be 0")
        known = len(self._conditions)
        for condition in plain_conditions([support]):
            part = self._requiring(part, condition)
        self.supports += self._conditions[known:]
        return part

    def _requiring(self, part: Summand, condition: Expr) -> Summand:
        if part.ctx.facts.holds(condition):
            return part
        whole = condition
        for layer in reversed(part.layers):
            if isinstance(layer, t.Reduce):
                if layer.index in whole.free or not part.ctx.facts.without(layer.index).positive(_count(layer)):
                    whole = t.ForAll(layer.index, layer.lower, layer.upper, whole)
            elif isinstance(layer, t.Expectation) and not whole.free.isdisjoint(layer.law.binds):
                raise Stuck("the domain depends on a random variable")
        self._conditions.append(whole)
        return replace(part, ctx=part.ctx.given(condition))


def _count(layer: t.Reduce) -> Expr:
    return add(difference(layer.upper, layer.lower), ONE)


def _without_operators(part: Summand) -> Expr:
    closed = part.ctx.close(part.core)
    if closed is None:
        raise Stuck("the objective has no closed form")
    return closed


def _signed(factor: Expr, part: Summand) -> bool:
    """Whether a factor is not below 0."""
    match unnamed(factor):
        case t.Density() | t.Indicator():
            return True
        case t.Cases(conditions, values, otherwise) if otherwise is None or is_nothing(otherwise):
            branches = zip(conditions, values, strict=True)
            return all(_signed(value, replace(part, ctx=part.ctx.given(where))) for where, value in branches)
        case t.Reduce("product", index, lower, upper, body):
            return _signed(body, replace(part, ctx=part.ctx.within(index, lower, upper)))
        case t.Mul(factors) if all(each.shape.is_scalar and _signed(each, part) for each in factors):
            return True
    return part.ctx.facts.nonnegative(factor)


def is_likelihood(task: Task) -> bool:
    """Whether the objective is nowhere below 0, so that its logarithm has the same maximiser."""
    return _signed(task.objective, Summand((), task.objective, task.inside))


def _is_polynomial(core: Expr, symbols: Sequence[t.Symbol]) -> bool:
    if core.free.isdisjoint(symbols):
        return True
    match core:
        case t.Add(parts) | t.Mul(parts):
            return all(_is_polynomial(each, symbols) for each in parts)
        case t.Named(body=inner) | t.Neg(inner) | t.Transpose(inner) | t.Trace(inner) | t.Reduce("sum", body=inner):
            return _is_polynomial(inner, symbols)
        case t.Power(t.Norm(inner, t.TWO), t.TWO) | t.Power(inner, t.TWO):
            return _is_polynomial(inner, symbols)
        case t.Div(numerator, denominator):
            return denominator.free.isdisjoint(symbols) and _is_polynomial(numerator, symbols)
        case t.Index(base, indices):
            return isinstance(base, t.Symbol) and all(index.free.isdisjoint(symbols) for index in indices)
    return isinstance(core, t.Symbol)
