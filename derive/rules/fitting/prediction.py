"""The mean of the last observed variable, given a row's covariates."""

from derive.rules.fitting.asking import Asker
from derive.rules.fitting.errors import FitError
from derive.rules.fitting.factors import observed
from derive.rules.fitting.integration import in_one_row, member_symbol
from derive.rules.fitting.model import Model, choice, choices
from derive.rules.fitting.moments import summary_of
from derive.rules.fitting.quantities import Names, Quantity, plain_name
from derive.rules.probability.families import density
from derive.tree import nodes as t
from derive.tree.build import apply, multiply, total
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import rewrite, substitute


def prediction(model: Model, asker: Asker, names: Names) -> Quantity:
    """For a censored variable, the mean before censoring; for a thresholded one, the probability of a 1."""
    observation = model.response
    draw = observation.draw
    mean: Expr | None
    if observation.tails and not observation.flag:
        chance = apply("exp", observed(observation, frozenset(), asker, names).formula)
        mean = rewrite(chance, lambda node: ONE if node == observation.value else node)
    else:
        value = names.fresh("uvyo", draw.target.shape.axes)
        mean = summary_of(t.Expectation, value, t.Draw(value, draw.distribution), names)
    for latent in reversed(model.latents):
        if mean is not None and latent.symbol in mean.free:
            member = member_symbol(latent.symbol, names)
            mean = _averaged(in_one_row(mean, latent.symbol, member, model.row), latent, member, names)
    if mean is None:
        raise FitError(f"no closed form was found for the mean of {plain_name(observation.symbol.name)}")
    return Quantity(Symbol("prediction", mean.shape.axes, draw.sizes), mean, draw.indices)


def _averaged(mean: Expr, latent: t.Draw, member: Symbol, names: Names) -> Expr | None:
    if (count := choices(latent)) is None:
        return (
            summary_of(t.Expectation, mean, t.Draw(member, latent.distribution), names)
            if len(latent.indices) == 1
            else None
        )
    index = names.fresh("klc")
    weighted = multiply(density(latent.distribution, member), mean)
    return total(index, count, substitute(weighted, {member: choice(latent, index)}))
