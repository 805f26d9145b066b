"""Integrating a latent variable out: by a sum where it takes few values, else through its posterior."""

from dataclasses import replace
from typing import NamedTuple

from derive.rules.fitting.asking import Asker
from derive.rules.fitting.factors import Factor, drawn_at, inner_plates, joined
from derive.rules.fitting.model import Model, choice, choices
from derive.rules.fitting.moments import Expected, Moment, Posterior, expected, summary_of
from derive.rules.fitting.quantities import Names, Quantity, dimensions, indexed, inline
from derive.rules.probability.families import log_density
from derive.tree import nodes as t
from derive.tree.build import add, apply, entry, for_all, multiply, subtract, total, transpose
from derive.tree.distributions import draw_support
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_indices, rewrite, substitute


class Integrated(NamedTuple):
    marginal: Factor
    expected: Expected | None
    """The complete-data log-density's expectation: for one row if the variable is drawn for each."""
    posterior: t.Distribution | None = None
    mean: Expr | None = None
    variance: Expr | None = None


def sum_out(model: Model, draw: t.Draw, children: Factor, unknowns: frozenset[Symbol], names: Names) -> Integrated:
    """Bayes' rule over the values of a row's discrete variable. The responsibilities count them from 1."""
    count, row, latent = choices(draw), model.row, member_symbol(draw.symbol, names)
    assert count is not None
    k, other = names.fresh("kcl"), names.fresh("jlc")
    given = Factor(*(in_one_row(each, draw.symbol, latent, row) for each in children))
    joint = joined([drawn_at(draw.distribution, latent, unknowns), given])

    def at(expr: Expr, index: Symbol) -> Expr:
        return substitute(expr, {latent: choice(draw, index)})

    totals = Factor(
        total(other, count, apply("exp", at(joint.formula, other))),
        total(other, count, _exponential(at(joint.meaning, other))),
    )
    shares = names.fresh("rqsg", (model.rows, count))
    share = entry(shares, row, k)
    quantity = Quantity(shares, t.Div(apply("exp", at(joint.formula, k)), totals.formula), (row, k))
    shown = t.Div(_exponential(at(joint.meaning, k)), totals.meaning)
    moment = Moment(
        quantity,
        t.Indicator(t.Relation("=", latent, choice(draw, k))),
        t.Draw(latent, draw.distribution),
        given.meaning,
        shown,
    )
    facts = (
        for_all((row, k), (model.rows, count), t.Relation(">", share, ZERO)),
        for_all((row,), (model.rows,), t.Relation("=", total(k, count, share), ONE)),
    )
    bound = total(other, count, multiply(entry(shares, row, other), at(joint.formula, other)))
    return Integrated(Factor(*(apply("log", each) for each in totals)), Expected(bound, (moment,), facts))


def integrate_out(
    model: Model, draw: t.Draw, children: list[t.Draw], unknowns: frozenset[Symbol], asker: Asker, names: Names
) -> Integrated | None:
    """None unless the posterior is a named distribution. The marginal is then p(z, x) / p(z | x) at its mean."""
    draws, drawn, restored = [draw, *children], list[Quantity](), list[Quantity]()
    indices, sizes = ((model.row,), (model.rows,)) if model.in_row(draw) else ((), ())
    if indices:
        draws, members = _one_row(model, draws, names)
        drawn, restored = members[:1], members[1:]
    draws[0] = _as_vector(draws[0])
    if draws[0].indices:
        return None
    latent, seen = draws[0].symbol, tuple(each.symbol for each in draws[1:])
    asker = asker.within(indices, sizes)
    posterior = asker.given(*(fact for each in draws[1:] for fact in draw_support(each))).close(
        t.Law((latent,), tuple(draws), observed=seen, at=seen)
    )
    if not isinstance(posterior, t.Distribution):
        return None
    posterior = inline(posterior, *restored)
    assert isinstance(posterior, t.Distribution)

    def mean_of(statistic: Expr) -> Expr | None:
        return summary_of(t.Expectation, statistic, t.Draw(latent, posterior), names)

    mean, variance = mean_of(latent), summary_of(t.Covariance, latent, t.Draw(latent, posterior), names)
    if mean is None:
        return None
    factors = [drawn_at(each.distribution, each.target, unknowns).summed(each.indices, each.sizes) for each in draws]
    prior, *rest = (Factor(*(inline(side, *restored) for side in each)) for each in factors)
    complete = add(prior.formula, joined(rest).formula)
    # The ratio is the same at every z. The oracle takes it at the one that was drawn, which tests the posterior too.
    ratio = subtract(add(prior.meaning, joined(rest).meaning), apply("log", t.Density(posterior, (latent,))))
    marginal = Factor(
        subtract(substitute(complete, {latent: mean}), log_density(posterior, mean)),
        inline(ratio, *drawn),
    )
    known = Posterior(draws[0], joined(rest).meaning, mean_of, lambda: variance, indices, sizes)
    step = expected(complete, known, unknowns, asker.given(*draw_support(draws[0])), names) if unknowns else None
    return Integrated(marginal, step, posterior, mean, variance)


def member_symbol(symbol: Symbol, names: Names) -> Symbol:
    """Stands for one row of a symbol."""
    if symbol.family:
        return names.fresh("uvyo", symbol.axes, symbol.family[1:])
    return names.fresh("uvyo", symbol.axes[1:])


def in_one_row(expr: Expr, symbol: Symbol, member: Symbol, row: Symbol) -> Expr:
    def rule(node: Expr) -> Expr:
        match node:
            case t.Index(base, (first, *rest)) if base == symbol and first == row:
                return entry(member, *rest)
            case t.Slice(base, "row", index) if base == symbol and index == row:
                return transpose(member)
        return node

    return rewrite(expr, rule)


def _one_row(model: Model, draws: list[t.Draw], names: Names) -> tuple[list[t.Draw], list[Quantity]]:
    """The draws of one row, of symbols of their own, and what those stand for."""
    members = {draw.symbol: member_symbol(draw.symbol, names) for draw in draws}
    single, restored = [], []
    for draw in draws:
        indices, sizes = inner_plates(model, draw)
        one: Expr = replace(draw, indices=indices, sizes=sizes)
        for symbol, member in members.items():
            one = in_one_row(one, symbol, member, model.row)
        assert isinstance(one, t.Draw)
        single.append(one)
        place = () if draw.symbol.family == (model.rows,) else fresh_indices(len(dimensions(one.symbol)), draw)
        restored.append(Quantity(one.symbol, indexed(draw.symbol, (model.row, *place)), place))
    return single, restored


def _as_vector(draw: t.Draw) -> t.Draw:
    """Independent normal entries, as one draw."""
    if draw.distribution.name != "normal" or len(draw.indices) != 1 or draw.symbol.family:
        return draw
    (index,), (size,), (mean, variance) = draw.indices, draw.sizes, draw.distribution.parameters
    means = t.Filled(0, size, ONE) if mean == ZERO else t.Tabulate((index,), (size,), mean)
    spread = (
        t.Diag(t.Tabulate((index,), (size,), variance))
        if index in variance.free
        else multiply(variance, t.Identity(size))
    )
    return t.Draw(draw.symbol, t.Distribution("normal", (means, spread)))


def _exponential(log: Expr) -> Expr:
    """A density as people write it, from the sum of the logs of its factors."""
    match log:
        case t.Add(terms):
            return multiply(*map(_exponential, terms))
        case t.Reduce("sum"):
            return replace(log, operation="product", body=_exponential(log.body))
        case t.Apply("log", (t.Density(t.Distribution("categorical", (weights,)), (value,)),)):
            return entry(weights, value)
        case t.Apply("log", (density,)):
            return density
    return apply("exp", log)
