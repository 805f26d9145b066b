"""Naming the law of a function of draws: sums, quadratic forms and changes of variable."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

from derive.algebra import Stuck, collect, differentiate, equal, expand, is_zero
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, density, widened
from derive.rules.probability.models.gaussian import is_jointly_normal, normal_law
from derive.rules.probability.models.structure import (
    Model,
    ancestors,
    as_vector,
    childless,
    drawn,
    is_discrete,
    localised,
)
from derive.rules.probability.models.tower import iterated_mean
from derive.rules.probability.one_draw import expect
from derive.rules.probability.reasoning import by_cases, closed, first, inside, names_for, require
from derive.rules.probability.scalar.charts import chart, line_of
from derive.rules.probability.scalar.recognition import continuous_law
from derive.rules.trees import depends, divide, half, negate, only_where, power, replace_nodes
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract
from derive.tree.distributions import DISTRIBUTIONS, support
from derive.tree.nodes import HALF, ONE, ZERO, Distribution, Draw, Expr, Symbol
from derive.tree.traversal import children, substitute, unnamed


def law_of(value: Expr, model: Model, ctx: Context) -> Distribution:
    """The value is closed, and `ctx` is inside the model."""
    (value,), local, members = localised([unnamed(value)], ancestors(model, value), ctx)
    model, ctx = local, inside(ctx, local) if members else ctx
    if len(model) == 1 and value == as_vector(model[0]).target:
        return as_vector(model[0]).distribution
    if not model:
        raise Stuck("nothing is random")
    if is_jointly_normal(model, value):
        return normal_law(value, model, ctx)
    rules = (_mixed, _entry, _sum, _family_sum, _moved, _quadratic_form, _outer_square, _recognised)
    return first(ctx, *(partial(rule, value, model, ctx) for rule in rules))


def statistic_of(value: Expr, symbols: frozenset[Symbol]) -> Expr:
    """The innermost part, a scalar if there is one, through which alone the value depends on the symbols."""
    value = unnamed(value)
    if isinstance(value, Symbol) or (isinstance(value, t.Index) and isinstance(value.base, Symbol)):
        return value
    found = {statistic_of(child, symbols) for child in children(value) if depends(child, symbols)}
    if len(found) != 1 or depends(core := found.pop(), value.binds):
        return value
    return value if value.shape.is_scalar and not core.shape.is_scalar else core


def density_of(value: Expr, y: Symbol, model: Model, ctx: Context) -> Expr:
    """Of a continuous scalar function of the draws, at y."""
    core = statistic_of(value := unnamed(value), drawn(model))
    if isinstance(core, t.Reduce) and core == value:
        return _density_of_extreme(core, y, model, ctx)
    if isinstance(core, t.Apply) and core == value and core.function in ("max", "min"):
        return _from_cumulative(core, y, model, ctx)

    def through_statistic() -> Expr | None:
        if core == value or not core.shape.is_scalar:
            return None
        u = names_for(ctx, value, y, *model).variable()
        function = replace_nodes(value, {core: u})
        if isinstance(core, t.Reduce) and core.operation in ("max", "min"):
            source = _density_of_extreme(core, u, model, ctx)
            return _changed(function, y, u, (), lambda point: substitute(source, {u: point}), ctx)
        return _of_draw(function, y, Draw(u, law_of(core, model, ctx)), ctx)

    def through(leaf: Draw) -> Expr:
        """Given the other draws, the value is a function of one."""
        return iterated_mean(_of_draw(value, y, leaf, ctx), model, ctx)

    return first(ctx, through_statistic, *(partial(through, leaf) for leaf in childless(model) if model[1:]))


def _of_draw(function: Expr, y: Symbol, draw: Draw, ctx: Context) -> Expr:
    source = draw.distribution
    if DISTRIBUTIONS[source.name].discrete or not source.shape.is_scalar or draw.indices:
        raise Stuck("there is no density")
    return _changed(function, y, draw.symbol, (draw,), lambda point: t.Density(source, (point,)), ctx)


def _changed(function: Expr, y: Symbol, x: Symbol, known: Model, source: Callable[[Expr], Expr], ctx: Context) -> Expr:
    """The density of a function of x: that of x at each root, times the root's speed."""

    def at_roots(where: Context) -> Expr:
        points, sign = chart(function, y, x, inside(where, known))
        if sign == 0:
            raise Stuck("there is no density")
        terms = []
        for point in reversed(points):
            slope = differentiate(point, y)
            terms.append(multiply(closed(source(point), where), slope if sign > 0 else negate(slope)))
            sign = -sign
        return expand(add(*terms), where.facts)

    return by_cases(at_roots, ctx)


def _density_of_extreme(value: t.Reduce, y: Symbol, model: Model, ctx: Context) -> Expr:
    """Of the largest or least of n alike: one is at y, and the others are on one side of it."""
    if value.operation not in ("max", "min") or value.lower != ONE:
        raise Stuck("no rule for this density")
    law = _member_law(value, model, ctx)
    if value.index in law.free or DISTRIBUTIONS[law.name].discrete:
        raise Stuck("the members are not alike")
    u, conditions = names_for(ctx, value, y, law).variable(), support(law, y)
    where = inside(ctx.given(*conditions), [Draw(u, law)])
    beside = expect(t.Indicator(t.Relation("<" if value.operation == "max" else ">", u, y)), u, law, where)
    found = multiply(value.upper, density(law, y), power(expand(beside, where.facts), subtract(value.upper, ONE)))
    return only_where([each for each in conditions if not ctx.facts.holds(each)], found)


def _from_cumulative(value: t.Apply, y: Symbol, model: Model, ctx: Context) -> Expr:
    """For the larger or lesser of continuous draws, which has no point with a mass."""
    continuous = {draw.symbol for draw in model if not DISTRIBUTIONS[draw.distribution.name].discrete}

    def is_plain(part: Expr) -> bool:
        is_extreme = isinstance(part, t.Apply) and part.function == value.function
        return all(map(is_plain, children(part))) if is_extreme else unnamed(part) in continuous

    if not is_plain(value):
        raise Stuck("no rule for this density")
    return differentiate(iterated_mean(t.Indicator(t.Relation("<=", value, y)), model, ctx), y)


def _mixed(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    """Where the probabilities are the parameters, those of the mixture are their means."""

    def mean_of(probability: Expr) -> Expr:
        return closed(t.Expectation(t.Law((probability,), ancestors(model, probability))), ctx)

    if isinstance(value, t.Indicator):
        return Distribution("bernoulli", (mean_of(value),))
    name, parameters = model[-1].distribution.name, model[-1].distribution.parameters
    if value != model[-1].target or not FAMILIES[name].reweighted:
        return None
    return Distribution(name, tuple(map(mean_of, parameters)))


def _entry(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    if not isinstance(value, t.Index) or len(model) != 1 or value.base != model[0].target:
        return None
    entry = FAMILIES[model[0].distribution.name].entry
    return entry(*value.indices, *model[0].distribution.parameters) if entry else None


def _sum(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    if not isinstance(value, t.Add):
        return None
    sources = [drawn(ancestors(model, term)) for term in value.terms]
    if not all(sources) or any(a & b for a, b in combinations(sources, 2)):
        return None
    laws = [widened(law_of(term, model, ctx)) for term in value.terms]
    additive, columns = FAMILIES[laws[0].name].additive, list(zip(*(law.parameters for law in laws), strict=False))
    if not additive or any(law.name != laws[0].name for law in laws):
        return None
    shared = [column for place, column in enumerate(columns) if place not in additive]
    if not all(equal(column[0], other, ctx.facts) for column in shared for other in column[1:]):
        return None
    return Distribution(laws[0].name, tuple(add(*each) if k in additive else each[0] for k, each in enumerate(columns)))


def _family_sum(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    if not isinstance(value, t.Reduce) or value.operation != "sum" or value.upper == t.INFINITY:
        return None
    law = widened(_member_law(value, model, ctx))
    additive = FAMILIES[law.name].additive
    if not additive or any(value.index in each.free for k, each in enumerate(law.parameters) if k not in additive):
        return None
    totals = [t.Reduce("sum", value.index, value.lower, value.upper, each) for each in law.parameters]
    return Distribution(law.name, tuple(totals[k] if k in additive else each for k, each in enumerate(law.parameters)))


def _member_law(value: t.Reduce, model: Model, ctx: Context) -> Distribution:
    """Of the body at one index, provided that the bodies at different indices are independent."""
    where = ctx.within(value.index, value.lower, value.upper)
    (body,), local, members = localised([value.body], ancestors(model, value), where)
    if depends(t.Group((value.lower, value.upper)), drawn(model)) or not all(
        draw.symbol in members and members[draw.symbol].indices == (value.index,) for draw in local
    ):
        raise Stuck("the terms are not independent")
    return law_of(body, local, inside(where, local))


def _moved(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    """A line, applied to a member of a location–scale family."""
    core, u = statistic_of(value, drawn(model)), names_for(ctx, value, *model).variable()
    if core == value or not core.shape.is_scalar:
        return None
    source, function = law_of(core, model, ctx), replace_nodes(value, {core: u})
    moved, line = FAMILIES[source.name].moved, line_of(function, u, ctx)
    if moved is None or line is None or not ctx.facts.nonzero(line[1]):
        return None
    return Distribution(
        source.name, moved(lambda point: substitute(function, {u: point}), apply("abs", line[1]), *source.parameters)
    )


def _quadratic_form(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    """(x − m)ᵀ Q (x − m) is κ times a χ² where Q Σ has no eigenvalue but 0 and κ."""
    draw = as_vector(model[0])
    if len(model) != 1 or draw.distribution.name != "normal" or draw.indices or not draw.symbol.shape.is_vector:
        return None
    (m, variance), x = draw.distribution.parameters, draw.symbol
    if not value.shape.is_scalar:
        return None
    found = collect(substitute(value, {x: add(x, m)}), x, ctx.facts)
    if found.quadratic is None or found.others or (found.linear, found.inverse, found.log) != (None,) * 3:
        return None
    product = multiply(found.quadratic, variance)
    scale = expand(divide(t.Trace(multiply(product, product)), t.Trace(product)), ctx.facts)
    if not (
        is_zero(found.constant, ctx.facts) and equal(multiply(product, product), multiply(scale, product), ctx.facts)
    ):
        return None
    require(ctx, t.Relation(">", scale, ZERO))
    return Distribution("gamma", (half(divide(t.Trace(product), scale)), divide(HALF, scale)))


def _outer_square(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    """x xᵀ has one degree of freedom: too few for a density, but degrees add up."""
    match value:
        case t.Mul((x, t.Transpose(other))) if x == other and x.shape.is_vector and is_jointly_normal(model, x):
            m, variance = normal_law(x, model, ctx).parameters
            return Distribution("wishart", (variance, ONE)) if is_zero(m, ctx.facts) else None
    return None


def _recognised(value: Expr, model: Model, ctx: Context) -> Distribution | None:
    if not value.shape.is_scalar or isinstance(value, Symbol) or is_discrete(value, model):
        return None
    y = names_for(ctx, value, *model).variable()
    return continuous_law(partial(density_of, value, y, model), y, ctx)
