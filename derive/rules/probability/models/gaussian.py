"""Linear-Gaussian algebra: affine functions of jointly normal draws."""

from derive.algebra import Stuck, expand, linear_map
from derive.rules.context import Context
from derive.rules.probability.families import normal
from derive.rules.probability.models.structure import Model, ancestors, drawn
from derive.rules.probability.models.tower import iterated_mean
from derive.rules.trees import depends, is_affine, reciprocal
from derive.tree import nodes as t
from derive.tree.build import add, multiply, subtract, transpose, zeros
from derive.tree.nodes import Distribution, Draw, Expr, Symbol
from derive.tree.traversal import substitute, unnamed


def is_linear_in(distribution: Distribution, symbols: frozenset[Symbol]) -> bool:
    """A normal whose mean is affine in the symbols, and whose variance is free of them."""
    if distribution.name != "normal":
        return False
    mean, variance = distribution.parameters
    return is_affine(mean, symbols) and not depends(variance, symbols)


def is_jointly_normal(model: Model, *values: Expr) -> bool:
    symbols = drawn(model)
    return all(is_affine(value, symbols) and value.shape.columns == t.ONE for value in values) and all(
        is_linear_in(draw.distribution, symbols) for draw in ancestors(model, *values)
    )


def normal_law(value: Expr, model: Model, ctx: Context) -> Distribution:
    """Of a value that `is_jointly_normal`."""
    return normal(normal_mean(value, model, ctx), normal_covariance(value, value, model, ctx))


def normal_mean(value: Expr, model: Model, ctx: Context) -> Expr:
    model = ancestors(model, value)
    if any(draw.indices for draw in model):
        return iterated_mean(value, model, ctx)
    for draw in reversed(model):
        value = substitute(value, {draw.symbol: draw.distribution.parameters[0]})
    return value


def normal_covariance(left: Expr, right: Expr, model: Model, ctx: Context) -> Expr:
    """Each draw adds noise of its own, which reaches the two values through linear maps."""
    left, right = unnamed(left), unnamed(right)
    if isinstance(left, t.Block) or isinstance(right, t.Block):
        rows, columns = (
            [row[0] for row in side.rows] if isinstance(side, t.Block) else [side] for side in (left, right)
        )
        return t.Block(tuple(tuple(normal_covariance(a, b, model, ctx) for b in columns) for a in rows))
    model = ancestors(model, left, right)
    if any(draw.indices for draw in model):
        a, b = (subtract(side, normal_mean(side, model, ctx)) for side in (left, right))
        return iterated_mean(multiply(a, transpose(b)), model, ctx)
    terms = []
    for draw in reversed(model):
        mean, variance = draw.distribution.parameters
        if draw.symbol in left.free and draw.symbol in right.free:
            a, b = (_loading(side, draw, ctx) for side in (left, right))
            terms.append(multiply(a, variance, transpose(b)))
        left, right = (substitute(side, {draw.symbol: mean}) for side in (left, right))
    return expand(add(*terms), ctx.facts) if terms else zeros(t.Shape(left.shape.rows, right.shape.rows))


def marginal(child: Distribution, parent: Draw, ctx: Context) -> Distribution:
    """Of a normal that `is_linear_in` its normal parent."""
    (mean, variance), (centre, spread) = child.parameters, parent.distribution.parameters
    loading = _loading(mean, parent, ctx)
    widened = add(variance, multiply(loading, spread, transpose(loading)))
    return normal(expand(substitute(mean, {parent.symbol: centre}), ctx.facts), expand(widened, ctx.facts))


def pinned(form: Expr, value: Expr, variance: Expr, model: Model, ctx: Context) -> dict[Symbol, Expr]:
    """What to put for each drawn symbol, so that it has the law that it has given form = value.

    x − Cov(x, form) Var(form)⁻¹ form is uncorrelated with the form, hence independent of it.
    """
    if any(draw.indices for draw in model) or not is_jointly_normal(model, form, *drawn(model)):
        raise Stuck("the model is not jointly normal")
    surprise = multiply(reciprocal(variance), subtract(value, form))
    gains = {draw.symbol: normal_covariance(draw.symbol, form, model, ctx) for draw in model}
    return {x: add(x, multiply(gain, surprise)) for x, gain in gains.items() if gain != zeros(gain.shape)}


def _loading(value: Expr, draw: Draw, ctx: Context) -> Expr:
    """The matrix, or scalar, that multiplies the drawn symbol."""
    if value == draw.symbol:
        return t.ONE
    if (found := linear_map(value, draw.symbol, ctx.facts)) is None:
        raise Stuck("not linear")
    maps = [multiply(left, right) for left, right in found[0]]
    return add(*maps) if maps else zeros(t.Shape(value.shape.rows, draw.symbol.shape.rows))
