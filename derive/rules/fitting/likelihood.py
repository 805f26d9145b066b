"""The log-likelihood of the data, with the latent variables integrated out, and EM's lower bound on it."""

from dataclasses import dataclass
from typing import Literal

from derive.rules.fitting.asking import Asker
from derive.rules.fitting.errors import FitError
from derive.rules.fitting.factors import Factor, completed, drawn_at, inner_plates, joined, observed, split_constant
from derive.rules.fitting.integration import Integrated, integrate_out, sum_out
from derive.rules.fitting.model import Model, choices
from derive.rules.fitting.moments import Expected, Moment
from derive.rules.fitting.quantities import Names, plain_name, summed
from derive.tree import nodes as t
from derive.tree.build import add
from derive.tree.nodes import ZERO, Expr, Symbol

Hidden = Literal["nothing", "discrete", "continuous", "censored"]


@dataclass(frozen=True)
class Likelihood:
    estimated: tuple[Symbol, ...]
    """The parameters, and the shared latent variables that are maximised over rather than integrated out."""
    row: Factor
    shared: Factor
    """The draws that belong to no row."""
    constant: Expr
    """The terms of a row that depend on its data alone. `row.formula` is without them."""
    prior: Factor
    hidden: Hidden
    bound: Expected | None
    """The expected complete-data log-likelihood with the prior, where the E-step has a closed form."""
    posteriors: dict[t.Draw, Integrated]
    """Of the continuous variables that were integrated out."""


@dataclass(frozen=True)
class _Part:
    """Some draws' share of the likelihood, and of the bound."""

    factor: Factor
    in_row: bool
    expected: Expected | None
    draw: t.Draw | None = None
    """If this is the plain density of one draw."""


def derive_likelihood(model: Model, asker: Asker, names: Names, integrate: bool = True) -> Likelihood:
    """Without `integrate`, the shared latent variables stay as they are, like parameters."""
    unknowns = frozenset((*model.parameters, *(draw.symbol for draw in model.priors)))
    moving = unknowns.union(draw.symbol for draw in model.latents)
    discrete = [draw for draw in model.latents if choices(draw) is not None]
    continuous = [draw for draw in model.latents if draw not in discrete]
    parts, constants = _observed_parts(model, moving, not model.latents, asker, names)
    posteriors: dict[t.Draw, Integrated] = {}

    def eliminate(draw: t.Draw, varying: frozenset[Symbol]) -> bool:
        children = [part for part in parts if draw.symbol in part.factor.formula.free]
        draws = [part.draw for part in children if part.draw and (part.in_row or not model.in_row(draw))]
        found = integrate_out(model, draw, draws, varying, asker, names) if len(draws) == len(children) else None
        if found:
            parts[:] = [part for part in parts if part not in children]
            parts.append(_Part(found.marginal, model.in_row(draw), found.expected))
            posteriors[draw] = found
            for each in draws:
                constants.pop(each, None)
        return found is not None

    for draw in reversed(continuous):
        if not eliminate(draw, unknowns):
            raise FitError(
                f"{plain_name(draw.symbol.name)} is latent, and its posterior given a row's data has no closed form. "
                "If it is meant to be data, give it with --bind"
            )
    for draw in reversed(discrete):
        children = [part for part in parts if draw.symbol in part.factor.meaning.free]
        found = sum_out(model, draw, joined(part.factor for part in children), unknowns, names)
        if not all(part.in_row for part in children) or draw.symbol in found.marginal.meaning.free:
            raise FitError(f"{plain_name(draw.symbol.name)} is latent, so each row may depend on its own value only")
        parts = [part for part in parts if part not in children] + [_Part(found.marginal, True, found.expected)]

    priors = list(model.priors)
    if integrate and len(priors) == 1 and not model.latents and eliminate(priors[0], frozenset(model.parameters)):
        priors = []
    if integrate:
        _refuse_free_priors(model, priors)
    prior = joined(
        drawn_at(each.distribution, each.target, unknowns).summed(each.indices, each.sizes) for each in priors
    )
    is_censored = any(each.tails for each in model.observations)
    hidden: Hidden = (
        "discrete" if discrete else "continuous" if posteriors else "censored" if is_censored else "nothing"
    )
    maximised = {*model.parameters, *(draw.symbol for draw in priors)}
    return Likelihood(
        tuple(symbol for symbol in model.hypotheses.symbols if symbol in maximised),
        joined(part.factor for part in parts if part.in_row),
        joined(part.factor for part in parts if not part.in_row),
        add(*constants.values()),
        prior,
        hidden,
        _bound(model, parts, prior.formula) if len(discrete) < 2 else None,
        posteriors,
    )


def _observed_parts(
    model: Model, unknowns: frozenset[Symbol], complete: bool, asker: Asker, names: Names
) -> tuple[list[_Part], dict[t.Draw, Expr]]:
    """With `complete`, EM fills in what censoring hides."""
    parts, constants = [], {}
    for each in model.observations:
        plates, in_row = inner_plates(model, each.draw), model.in_row(each.draw)
        factor = observed(each, unknowns, asker, names).summed(*plates)
        if in_row and not each.tails:
            formula, constants[each.draw] = split_constant(factor.formula, unknowns, model.row)
            factor = factor._replace(formula=formula)
        expected: Expected | None = Expected(factor.formula)
        if each.tails and complete:
            expected = completed(each, unknowns, asker, names)
            expected = expected and expected._replace(value=summed(*plates, expected.value))
        parts.append(_Part(factor, in_row, expected, None if each.tails else each.draw))
    return parts, constants


def _bound(model: Model, parts: list[_Part], prior: Expr) -> Expected | None:
    if any(part.expected is None for part in parts):
        return None
    values: dict[bool, Expr] = {True: ZERO, False: ZERO}
    moments: list[Moment] = []
    facts: list[Expr] = []
    for part in parts:
        assert part.expected is not None
        values[part.in_row] = add(values[part.in_row], part.expected.value)
        moments += part.expected.moments
        facts += part.expected.facts
    value = add(summed((model.row,), (model.rows,), values[True]), values[False], prior)
    return Expected(value, tuple(moments), tuple(facts))


def _refuse_free_priors(model: Model, priors: list[t.Draw]) -> None:
    """A prior's density at the mode grows without bound as the prior narrows."""
    for draw in priors:
        if free := [plain_name(each.name) for each in model.parameters if each in draw.distribution.free]:
            raise FitError(
                f"{free[0]} belongs to the prior of {plain_name(draw.symbol.name)}, which cannot be integrated out in "
                f"closed form, so it cannot be estimated: fix it with --set {free[0]}=1, or compare several values"
            )
