"""The E-step of a continuous latent variable: which expectations the complete-data log-likelihood needs."""

from collections.abc import Callable
from typing import NamedTuple

from derive.algebra import Facts, Stuck, collect
from derive.rules.fitting.asking import Asker
from derive.rules.fitting.quantities import Names, Quantity
from derive.tree import nodes as t
from derive.tree.build import add, apply, for_all, multiply, subtract, transpose
from derive.tree.distributions import validity
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import substitute


class Moment(NamedTuple):
    """`quantity` is the mean of `statistic` when the draw from `prior` is weighted by exp(`log_weight`)."""

    quantity: Quantity
    statistic: Expr
    prior: t.Draw
    log_weight: Expr
    shown: Expr | None = None
    """The formula as people write it, where that is shorter."""


class Expected(NamedTuple):
    """A log-density's expectation, in terms of the symbols of some moments, of which `facts` hold."""

    value: Expr
    moments: tuple[Moment, ...] = ()
    facts: tuple[Expr, ...] = ()


class Posterior(NamedTuple):
    """What is known of a latent variable. It has one value for each of `indices`."""

    prior: t.Draw
    log_weight: Expr
    mean_of: Callable[[Expr], Expr | None]
    variance: Callable[[], Expr | None]
    indices: tuple[Symbol, ...]
    sizes: tuple[Expr, ...]


def expected(
    log_density: Expr, posterior: Posterior, unknowns: frozenset[Symbol], asker: Asker, names: Names
) -> Expected | None:
    """None where a statistic of the latent variable involves an unknown, or has no mean in closed form."""
    latent = posterior.prior.symbol
    try:
        parts = collect(log_density, latent, Facts.of(asker.hypotheses()))
    except Stuck:
        return None

    def moment(letters: str, statistic: Expr, formula: Expr) -> Moment:
        varies = not formula.free.isdisjoint(posterior.indices)
        indices, sizes = (posterior.indices, posterior.sizes) if varies else ((), ())
        quantity = Quantity(names.array(letters, sizes, formula), formula, indices)
        return Moment(quantity, statistic, posterior.prior, posterior.log_weight)

    def everywhere(each: Moment, operator: t.Comparison) -> Expr:
        return for_all(each.quantity.indices, each.quantity.sizes, t.Relation(operator, each.quantity.target, ZERO))

    def signs(each: Moment) -> tuple[Expr, ...]:
        return (everywhere(each, ">"),) if asker.shows(t.Relation(">=", each.statistic, ZERO)) else ()

    if parts.log is None and parts.inverse is None and not parts.others:
        # About the mean, so that a variance is never the difference of two large numbers.
        if (mean := posterior.mean_of(latent)) is None:
            return None
        first = moment("meuh", latent, mean)
        value = substitute(log_density, {latent: first.quantity.target})
        if parts.quadratic is None:
            return Expected(value, (first,), signs(first))
        if (variance := posterior.variance()) is None:
            return None
        gap, is_scalar = subtract(latent, first.quantity.target), latent.shape.is_scalar
        second = moment(
            "vsuh" if is_scalar else "SVCU", t.Power(gap, TWO) if is_scalar else multiply(gap, transpose(gap)), variance
        )
        spread = multiply(parts.quadratic, second.quantity.target)
        fact = everywhere(second, ">=" if is_scalar else "succ")
        return Expected(add(value, spread if is_scalar else t.Trace(spread)), (first, second), (fact,))
    if not latent.shape.is_scalar or any(piece.indices for piece in parts.others):
        return None
    pieces = [(parts.linear, latent), (parts.quadratic, t.Power(latent, TWO))]
    pieces += [(parts.log, apply("log", latent)), (parts.inverse, t.Div(ONE, latent))]
    pieces += [(piece.coefficient, piece.statistic) for piece in parts.others]
    needed = [
        (factor, statistic) for factor, statistic in pieces if factor and (factor.free | statistic.free) & unknowns
    ]
    if any(statistic.free & unknowns for _, statistic in needed):
        return None
    terms, moments = [parts.constant], []
    for coefficient, statistic in needed:
        if (formula := posterior.mean_of(statistic)) is None:
            return None
        moments.append(moment("meuhsg", statistic, formula))
        terms.append(multiply(coefficient, moments[-1].quantity.target))
    return Expected(add(*terms), tuple(moments), tuple(fact for each in moments for fact in signs(each)))


def summary_of(
    operator: type[t.Expectation | t.Covariance], statistic: Expr, draw: t.Draw, names: Names
) -> Expr | None:
    """The mean or the variance of a statistic of one draw."""
    if statistic == draw.symbol and draw.distribution.name == "normal":
        return draw.distribution.parameters[operator is t.Covariance]
    general, values, facts = abstracted(draw.distribution, names)
    found = Asker(facts).close(operator(t.Law((statistic,), (t.Draw(draw.symbol, general),))))
    return None if found is None else substitute(found, values)


def abstracted(
    distribution: t.Distribution, names: Names
) -> tuple[t.Distribution, dict[Symbol, Expr], tuple[Expr, ...]]:
    """With a symbol for each parameter, so that an answer keeps their formulas whole. Also their values and facts."""
    values: dict[Symbol, Expr] = {}
    parameters: list[Expr] = []
    facts: list[Expr] = []
    for place, parameter in enumerate(distribution.parameters):
        symbol = names.fresh("ABCD", parameter.shape.axes)
        if distribution.name in ("normal", "lognormal") and place == 1 and parameter.shape.is_scalar:
            is_square = isinstance(parameter, t.Power) and parameter.exponent == TWO
            values[symbol] = apply("abs", parameter.base) if is_square else apply("sqrt", parameter)  # type: ignore[attr-defined]
            parameters.append(t.Power(symbol, TWO))
            facts.append(t.Relation(">", symbol, ZERO))
        else:
            values[symbol] = parameter
            parameters.append(symbol)
    general = t.Distribution(distribution.name, tuple(parameters))
    return general, values, (*facts, *validity(general))
