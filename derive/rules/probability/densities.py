"""The rules for `Law`, `Density`, `Entropy` and `Divergence`."""

from dataclasses import replace

from derive.algebra import Stuck, equal, expand
from derive.rules.context import Context
from derive.rules.probability.expectations import mean, weighted_means
from derive.rules.probability.families import density, log_density
from derive.rules.probability.models.conditioning import Posterior, condition
from derive.rules.probability.models.laws import density_of, law_of, statistic_of
from derive.rules.probability.models.structure import drawn, is_discrete
from derive.rules.probability.reasoning import (
    closed,
    expectation,
    first,
    inside,
    names_for,
    require,
    unshown,
    with_spread,
)
from derive.rules.probability.scalar.charts import line_of
from derive.rules.probability.scalar.recognition import best_known, continuous_law, discrete_law
from derive.rules.trees import divide, negate, only_where, replace_nodes
from derive.tree import nodes as t
from derive.tree.build import add, apply, conjunction, multiply, subtract
from derive.tree.distributions import DISTRIBUTIONS, support, validity
from derive.tree.nodes import ONE, Distribution, Draw, Expr, Symbol
from derive.tree.traversal import substitute, unnamed


def law_rule(node: Expr, ctx: Context) -> Expr:
    assert isinstance(node, t.Law)
    posterior = condition(node, ctx)
    law = first(ctx, lambda: _named(posterior, ctx), lambda: _from_density(node, posterior, ctx))
    if law not in [draw.distribution for draw in posterior.model] or not node.observed:
        law = law if law in [draw.distribution for draw in node.model] else best_known(law, ctx)
        if law.name == "normal":
            reason = "a linear function of normal variables is normal: its mean and covariance"
        else:
            reason = "by the rules for sums, mixtures and changes of variable"
        ctx.step(node, law, reason, kind="distributed")
    return law


def _from_density(law: t.Law, posterior: Posterior, ctx: Context) -> Distribution | None:
    (value, *others), y = posterior.values, names_for(ctx, law).variable()
    if others or not value.shape.is_scalar:
        return None

    def density_at(where: Context) -> Expr:
        return closed(t.Density(law, (y,)), where)

    if not is_discrete(value, posterior.model):
        is_tried = posterior.is_plain and not isinstance(value, Symbol)
        return None if is_tried else continuous_law(density_at, y, ctx)
    found = discrete_law(density_at, y, ctx)
    # Masses that add up to 1 on the naturals leave none for other values.
    where = ctx.given(*validity(found), *support(found, y)) if found else ctx
    return found if found and equal(density_at(where), density(found, y), where.facts) else None


def _named(posterior: Posterior, ctx: Context) -> Distribution:
    if not posterior.is_plain:
        raise Stuck("the posterior is none of the listed distributions")
    where, values = inside(ctx, posterior.model), posterior.values
    if len(values) > 1 and any(value.shape.columns != ONE for value in values):
        raise Stuck("only columns can be stacked")
    value = values[0] if len(values) == 1 else t.Block(tuple((each,) for each in values))
    law = law_of(closed(value, where), posterior.model, where)
    if law.name == "normal" and not isinstance(unnamed(value), Symbol):
        with_spread(ctx, law.parameters[1])
    return law


def density_rule(node: Expr, ctx: Context) -> Expr:
    assert isinstance(node, t.Density)
    law, at = node.distribution, node.at
    if isinstance(law, Distribution):
        return only_where(unshown(ctx, support(law, at[0])), density(law, at[0]))
    if law.events:
        event, plain = t.Indicator(conjunction(law.events)), replace(law, events=())
        before = replace(plain, values=(event,))
        after = replace(before, observed=law.observed + law.values, at=law.at + at)
        return divide(multiply(t.Density(plain, at), t.Expectation(after)), t.Expectation(before))
    posterior = condition(law, ctx)
    if not posterior.is_plain:
        if not law.observed:
            raise Stuck("no rule for this density")
        joint = t.Density(t.Law(law.values + law.observed, law.model), at + law.at)
        value = divide(joint, t.Density(t.Law(law.observed, law.model), law.at))
        ctx.step(node, value, "Bayes' rule")
        return value
    value = first(
        ctx,
        lambda: t.Density(_named(posterior, ctx), at) if len(at) == 1 and not _is_family(posterior) else None,
        lambda: _evidence(posterior, at, ctx),
        lambda: _transformed(posterior, at[0], ctx) if len(at) == 1 else None,
    )
    ctx.step(node, value, "the density, with the other variables summed or integrated out")
    return value


def _is_family(posterior: Posterior) -> bool:
    """A whole family, whose density reads better as a product than as that of one vector."""
    return any(draw.indices and draw.symbol in posterior.values for draw in posterior.model)


def _evidence(posterior: Posterior, at: tuple[Expr, ...], ctx: Context) -> Expr:
    """The density of some values is the evidence on observing them."""
    found = condition(t.Law((), posterior.model, (), posterior.values, at), ctx)
    return multiply(found.evidence, mean(found.weight, found.model, ctx))


def _transformed(posterior: Posterior, point: Expr, ctx: Context) -> Expr | None:
    (value,), model = posterior.values, posterior.model
    if not value.shape.is_scalar or is_discrete(value, model):
        return None
    y = names_for(ctx, value, point, *model).variable()
    signs = [t.Relation(">", point, t.ZERO), t.Relation("<", point, t.ZERO), t.Relation("<", point, ONE)]
    known = [replace(each, left=y) for each in signs if ctx.facts.holds(each)]
    where = inside(ctx, model).given(*known)
    return substitute(density_of(closed(value, where), y, model, where), {y: point})


def entropy_rule(node: Expr, ctx: Context) -> Expr:
    assert isinstance(node, t.Entropy)
    law = node.distribution
    if isinstance(law, Distribution):
        return negate(_mean_log_ratio(node, law, None, ctx))
    posterior = condition(law, ctx)

    def of_draws() -> Expr | None:
        values, model = tuple(map(unnamed, posterior.values)), posterior.model
        if not set(values) <= drawn(model):
            return None
        log = apply("log", t.Density(t.Law(values, model), values))
        if not posterior.is_plain:
            if set(values) != drawn(model):
                return None
            # The events are sure, and the weight is that of the model's density.
            total = mean(multiply(posterior.weight, *map(t.Indicator, posterior.events)), model, ctx)
            log = add(log, apply("log", divide(posterior.weight, total)))
        value = negate(*weighted_means([log], posterior, ctx))
        ctx.step(node, value, "the mean of minus the log density")
        return value

    def of_line() -> Expr | None:
        """A line moves masses without changing them, and stretches a density."""
        (value, *others), model, u = posterior.values, posterior.model, names_for(ctx, node).variable()
        core = statistic_of(value, drawn(model))
        if others or not posterior.is_plain or core == value or not core.shape.is_scalar or not value.shape.is_scalar:
            return None
        if (line := line_of(replace_nodes(value, {core: u}), u, ctx)) is None or not ctx.facts.nonzero(line[1]):
            return None
        stretch = t.ZERO if is_discrete(core, model) else apply("log", apply("abs", line[1]))
        return add(t.Entropy(law_of(core, model, inside(ctx, model))), stretch)

    return first(ctx, lambda: t.Entropy(_named(posterior, ctx)), of_draws, of_line)


def divergence_rule(node: Expr, ctx: Context) -> Expr:
    assert isinstance(node, t.Divergence)
    left, right = (
        side if isinstance(side, Distribution) else _named(condition(side, ctx), ctx)
        for side in (node.left, node.right)
    )
    if DISTRIBUTIONS[left.name].discrete != DISTRIBUTIONS[right.name].discrete:
        raise Stuck("one has a density and the other masses")
    return _mean_log_ratio(node, left, right, ctx)


def _mean_log_ratio(node: Expr, law: Distribution, other: Distribution | None, ctx: Context) -> Expr:
    x = names_for(ctx, node).variable(law)
    model = (Draw(x, law),)
    where, log_ratio, written = inside(ctx, model), log_density(law, x), apply("log", t.Density(law, (x,)))
    if other is not None:
        where = inside(where, [Draw(names_for(where, node, x).variable(other), other)])
        require(where, *support(other, x))
        log_ratio = subtract(log_ratio, log_density(other, x))
        written = subtract(written, apply("log", t.Density(other, (x,))))
    sign = (lambda value: value) if other else negate
    where.step(node, sign(expectation(written, x, law)), "by definition")
    value = mean(expand(closed(log_ratio, where), where.facts), model, where)
    where.step(node, sign(value), "put in the means of the statistics")
    return value
