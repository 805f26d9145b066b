"""The log-density that each draw contributes, as a closed form and as what that form stands for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from derive.rules.fitting.asking import Asker
from derive.rules.fitting.errors import FitError
from derive.rules.fitting.model import Model
from derive.rules.fitting.moments import Expected, Posterior, abstracted, expected
from derive.rules.fitting.observations import Observation, Tail
from derive.rules.fitting.quantities import Names, plain_name, summed
from derive.rules.probability.families import log_density
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract
from derive.tree.distributions import support
from derive.tree.nodes import ZERO, Expr, Symbol
from derive.tree.traversal import substitute


class Factor(NamedTuple):
    """A log-density. `meaning` is the same in named densities and probabilities, for the oracle to evaluate."""

    formula: Expr
    meaning: Expr

    def summed(self, indices: tuple[Symbol, ...], sizes: tuple[Expr, ...]) -> "Factor":
        return Factor(*(summed(indices, sizes, each) for each in self))


def joined(factors: Iterable[Factor]) -> Factor:
    listed = list(factors)
    return Factor(add(*(each.formula for each in listed)), add(*(each.meaning for each in listed)))


def inner_plates(model: Model, draw: t.Draw) -> tuple[tuple[Symbol, ...], tuple[Expr, ...]]:
    """The draw's indices and sizes, but for the row's."""
    start = int(model.in_row(draw))
    return draw.indices[start:], draw.sizes[start:]


def drawn_at(distribution: t.Distribution, value: Expr, unknowns: frozenset[Symbol]) -> Factor:
    meaning = apply("log", t.Density(distribution, (value,)))
    return Factor(meaning if has_moving_support(distribution, unknowns) else log_density(distribution, value), meaning)


def has_moving_support(distribution: t.Distribution, unknowns: frozenset[Symbol]) -> bool:
    """If not, the data are checked against the support once, and the formula need not look."""
    conditions = support(distribution, Symbol("value", distribution.shape.axes))
    return any(not each.free.isdisjoint(unknowns) for each in conditions)


def observed(observation: Observation, unknowns: frozenset[Symbol], asker: Asker, names: Names) -> Factor:
    """Of one member of the observed symbol."""
    distribution = observation.draw.distribution
    if not observation.tails:
        return drawn_at(distribution, observation.value, unknowns)
    tails = _Tails(observation, asker, names)
    chances = [tails.chance(tail) for tail in observation.tails]
    exact = drawn_at(distribution, observation.value, unknowns) if observation.flag else Factor(ZERO, ZERO)
    return Factor(*(tails.by_case([apply("log", each[side]) for each in chances], exact[side]) for side in (0, 1)))


def completed(observation: Observation, unknowns: frozenset[Symbol], asker: Asker, names: Names) -> Expected | None:
    """The expected log-density of the value that a censored or thresholded observation hides."""
    draw = observation.draw
    if any(not tail.limit.free.isdisjoint(unknowns) for tail in observation.tails):
        return None
    if has_moving_support(draw.distribution, unknowns):
        return None
    tails = _Tails(observation, asker, names)
    hidden = tails.hidden

    def conditional(operator: type[t.Expectation | t.Covariance], statistic: Expr, exact: Expr) -> Expr | None:
        values = [tails.close(tail, partial(_given, operator, statistic)) for tail in observation.tails]
        return tails.by_case(values, exact) if all(each is not None for each in values) else None  # type: ignore[arg-type]

    inside = [t.Indicator(t.Relation(tail.operator, hidden, tail.limit)) for tail in observation.tails]
    posterior = Posterior(
        t.Draw(hidden, draw.distribution),
        apply("log", tails.by_case(inside, ZERO)),
        lambda statistic: conditional(t.Expectation, statistic, substitute(statistic, {hidden: observation.value})),
        lambda: conditional(t.Covariance, hidden, ZERO),
        draw.indices,
        draw.sizes,
    )
    asker = asker.within(draw.indices, draw.sizes).given(*support(draw.distribution, hidden))
    return expected(log_density(draw.distribution, hidden), posterior, unknowns, asker, names)


def _given(operator: type[t.Expectation | t.Covariance], statistic: Expr, draw: t.Draw, event: Expr) -> Expr:
    return operator(t.Law((statistic,), (draw,), (event,)))


def _chance(draw: t.Draw, event: Expr) -> Expr:
    return t.Expectation(t.Law((t.Indicator(event),), (draw,)))


class _Tails:
    """Asks about the tails of one observation's distribution."""

    def __init__(self, observation: Observation, asker: Asker, names: Names) -> None:
        self.observation, self.hidden = observation, Symbol(observation.draw.symbol.name)
        self.general, self.values, facts = abstracted(observation.draw.distribution, names)
        self.limit = names.fresh("ABCD")
        self.asker = Asker(facts).given(*support(self.general, self.limit))
        for symbol, value in self.values.items():
            match value:
                case t.Apply("abs", (root,)) if asker.shows(t.Relation(">", root, ZERO)):
                    self.values[symbol] = root

    def close(self, tail: Tail, question: Callable[[t.Draw, Expr], Expr]) -> Expr | None:
        limit: Expr = self.limit
        value = tail.limit
        if self.general.name == "normal":  # the answers are shortest in the standardised limit
            mean, scale = self.values
            limit = add(mean, multiply(scale, self.limit))
            value = t.Div(subtract(value, self.values[mean]), self.values[scale])
        found = self.asker.close(
            question(t.Draw(self.hidden, self.general), t.Relation(tail.operator, self.hidden, limit))
        )
        return None if found is None else substitute(found, self.values | {self.limit: value})

    def chance(self, tail: Tail) -> Factor:
        distribution = self.observation.draw.distribution
        if (formula := self.close(tail, _chance)) is None:
            name = distribution.name.replace("_", " ")
            raise FitError(
                f"{plain_name(self.observation.symbol.name)} hides part of a {name} variable, "
                "and no closed form was found for the probability of that part"
            )
        event = t.Relation(tail.operator, self.hidden, tail.limit)
        return Factor(formula, _chance(t.Draw(self.hidden, distribution), event))

    def by_case(self, values: Sequence[Expr], exact: Expr) -> Expr:
        cases = tuple(tail.case for tail in self.observation.tails)
        if self.observation.flag:
            return t.Cases(cases, tuple(values), exact)
        return t.Cases(cases[:-1], tuple(values[:-1]), values[-1])


def split_constant(formula: Expr, unknowns: frozenset[Symbol], row: Symbol) -> tuple[Expr, Expr]:
    """The terms that an iteration needs, and those that depend on a row's data alone, such as log x_i!."""
    terms = list(_terms(formula))
    constant = [each for each in terms if row in each.free and each.free.isdisjoint(unknowns)]
    return add(*(each for each in terms if each not in constant)), add(*constant)


def _terms(expr: Expr) -> Iterator[Expr]:
    match expr:
        case t.Add(terms):
            yield from (inner for term in terms for inner in _terms(term))
        case t.Neg(operand):
            yield from (subtract(ZERO, term) for term in _terms(operand))
        case t.Reduce("sum", index, lower, upper, body):
            yield from (t.Reduce("sum", index, lower, upper, term) for term in _terms(body))
        case _:
            yield expr
