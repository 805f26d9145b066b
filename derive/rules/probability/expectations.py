"""The rules for `Expectation` and `Covariance`."""

from collections.abc import Sequence
from functools import partial

from derive.algebra import Stuck, expand, is_zero, split
from derive.algebra.trees import opposite
from derive.rules.context import Context
from derive.rules.probability.models.conditioning import Posterior, condition
from derive.rules.probability.models.gaussian import is_jointly_normal, normal_covariance, normal_law, pinned
from derive.rules.probability.models.laws import density_of, law_of, statistic_of
from derive.rules.probability.models.structure import Model, ancestors, as_vector, childless, drawn, localised
from derive.rules.probability.models.tower import iterated_mean
from derive.rules.probability.monomials import linearly
from derive.rules.probability.one_draw import expect
from derive.rules.probability.reasoning import (
    closed,
    closed_over,
    conclude,
    first,
    inside,
    names_for,
    unshown,
    with_spread,
)
from derive.rules.probability.scalar.integration import integrate
from derive.rules.probability.scalar.ranges import Interval, has_switch
from derive.rules.trees import depends, divide, natural, power, replace_nodes
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract, transpose
from derive.tree.distributions import validity
from derive.tree.functions import sum_of_entries
from derive.tree.nodes import ONE, ZERO, Draw, Expr, Symbol
from derive.tree.traversal import children, expand_names, map_children, rewrite, substitute, unnamed, walk

_MOST_PROJECTIONS = 2
_MOST_ORDERS = 2
_SMOOTH = ("exp", "log", "sqrt")


def expectation_rule(node: Expr, ctx: Context) -> Expr:
    assert isinstance(node, t.Expectation)
    posterior = condition(_atoms_as_events(node.law), ctx)
    (value,) = weighted_means(posterior.values, posterior, ctx)
    conclude(ctx, node, value, _reason(node.law))
    return value


def covariance_rule(node: Expr, ctx: Context) -> Expr:
    assert isinstance(node, t.Covariance)
    posterior = condition(_atoms_as_events(node.law), ctx)
    where = inside(ctx, posterior.model)
    left, right = (closed(side, where) for side in (posterior.values[0], posterior.values[-1]))
    if posterior.is_plain and is_jointly_normal(posterior.model, left, right):
        value = normal_covariance(left, right, posterior.model, where)
        ctx.step(node, value, "a linear map A turns a covariance Σ into A Σ Aᵀ")
        return value
    product, *means = weighted_means([multiply(left, transpose(right)), *dict.fromkeys([left, right])], posterior, ctx)
    value = subtract(product, multiply(means[0], transpose(means[-1])))
    ctx.step(node, value, "the mean of the product, less the product of the means")
    return value


def _atoms_as_events(law: t.Law) -> t.Law:
    """To observe that min(z, c) is c is to learn of an event."""
    kept, events = [], list(law.events)
    for item, point in zip(law.observed, law.at, strict=True):
        match unnamed(item):
            case t.Apply("max" | "min", arguments) if point in arguments and item.shape.is_scalar:
                events.append(t.Relation("=", item, point))
            case _:
                kept.append((item, point))
    return t.Law(law.values, law.model, tuple(events), tuple(a for a, _ in kept), tuple(b for _, b in kept))


def _reason(law: t.Law) -> str:
    if law.events:
        return "the mean over the event, divided by its probability"
    return "the mean under the posterior" if law.observed else "by linearity, over one variable after another"


def weighted_means(values: Sequence[Expr], posterior: Posterior, ctx: Context) -> list[Expr]:
    if posterior.is_plain:
        return [mean(value, posterior.model, ctx) for value in values]
    weight = multiply(posterior.weight, *map(t.Indicator, posterior.events))
    mass = mean(weight, posterior.model, ctx)
    while (
        isinstance(mass, t.Cases) and isinstance(case := mass.conditions[0], t.Relation) and mass.otherwise is not None
    ):
        if len(mass.values) != 1 or ZERO not in (mass.values[0], mass.otherwise):
            break
        # Nothing is defined given an event that cannot happen.
        case, mass = (opposite(case), mass.otherwise) if mass.values[0] == ZERO else (case, mass.values[0])
        ctx.assuming(case)
        ctx = ctx.given(case)
    if mass == ZERO:
        raise Stuck("the condition cannot happen")
    return [divide(mean(multiply(weight, value), posterior.model, ctx), mass) for value in values]


def mean(value: Expr, model: Model, ctx: Context, projections: int = _MOST_PROJECTIONS) -> Expr:
    (value,), model, _ = localised([value], ancestors(model, value), ctx)
    where = inside(ctx, model)
    value = rewrite(expand_names(closed_over(value, drawn(model), where)), partial(_prepared, drawn(model)))
    if len(model) == 1 and not model[0].indices and model[0].symbol.shape.is_scalar:
        return iterated_mean(value, model, where)
    return expand(linearly(value, drawn(model), where, partial(_of_term, model, projections)), where.facts)


def _prepared(symbols: frozenset[Symbol], node: Expr) -> Expr:
    """With norms as sums, all that is random on one side of a comparison, and an extreme's side as a product."""
    match node:
        case t.Norm(operand, t.ONE) if depends(operand, symbols):
            return sum_of_entries(apply("abs", operand))
        case t.Norm(operand, t.TWO) if depends(operand, symbols):
            square = multiply(transpose(operand), operand)
            return apply("sqrt", square if square.shape.is_scalar else t.Trace(square))
        case t.Power(t.Apply("sqrt", (square,)), exponent) if (count := natural(exponent)) and count % 2 == 0:
            return power(square, count // 2) if square.shape.is_scalar else node
        case t.Relation(operator, left, right) if depends(right, symbols) and left.shape == right.shape:
            if depends(left, symbols):
                return t.Relation(operator, subtract(left, right), ZERO)
            mirrored = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
            return t.Relation(mirrored[operator], right, left) if operator in mirrored else node  # type: ignore[arg-type]
        case t.Indicator(t.Relation(operator, t.Reduce("max" | "min") as extreme, bound) as relation):
            if operator in ("<", "<=", ">", ">=") and not depends(bound, symbols) and extreme.index not in bound.free:
                is_all = (operator in ("<", "<=")) == (extreme.operation == "max")
                each = t.Relation((relation if is_all else opposite(relation)).operator, extreme.body, bound)
                product = t.Reduce("product", extreme.index, extreme.lower, extreme.upper, t.Indicator(each))
                return product if is_all else subtract(ONE, product)
    return node


def _of_term(model: Model, projections: int, value: Expr, ctx: Context) -> Expr:
    model = ancestors(model, value)

    def over(draw: Draw) -> Expr:
        inner, rest = iterated_mean(value, (draw,), ctx), tuple(each for each in model if each != draw)
        for pole in _poles(value, drawn(rest) - inner.free):
            mean(apply("abs", pole), rest, ctx, 0)  # an inner mean of 0 must not hide a divergent factor
        return mean(inner, rest, ctx, projections) if depends(inner, drawn(rest)) else inner

    if not model or _is_polynomial(value, drawn(model)):
        return over(model[-1]) if model else value
    return first(
        ctx,
        lambda: _through_statistic(value, model, ctx),
        lambda: _through_projection(value, model, ctx, projections - 1) if projections else None,
        *(partial(over, draw) for draw in childless(model)[:_MOST_ORDERS]),
    )


def _poles(value: Expr, symbols: frozenset[Symbol]) -> list[Expr]:
    """The reciprocals of the denominators in which the symbols stand."""
    found = [divide(ONE, node.denominator) if isinstance(node, t.Div) else node for node in walk(value)]
    poles = [
        each
        for each in found
        if isinstance(each, t.Div) or (isinstance(each, t.Power) and isinstance(each.exponent, t.Neg))
    ]
    return [each for each in poles if each.shape.is_scalar and depends(each, symbols)]


def _is_polynomial(value: Expr, symbols: frozenset[Symbol]) -> bool:
    def at_top(node: Expr) -> bool:
        match node:
            case t.Power(_, exponent):
                return natural(exponent) is not None
            case t.Div(_, denominator):
                return not depends(denominator, symbols)
            case t.Reduce(operation):
                return operation == "sum"
        return not isinstance(node, t.Apply | t.Indicator | t.Cases | t.Call | t.Det)

    return all(at_top(node) for node in walk(value) if depends(node, symbols))


def _through_statistic(value: Expr, model: Model, ctx: Context) -> Expr | None:
    """Where the value depends on the draws through one scalar whose law is known."""
    core, u = statistic_of(value, drawn(model)), names_for(ctx, value, *model).variable()
    if not core.shape.is_scalar or isinstance(core, t.Relation | t.Logic | t.Indicator):
        return None
    function = replace_nodes(value, {core: u})
    if isinstance(core, t.Reduce) and core.operation in ("max", "min"):
        return integrate(multiply(function, density_of(core, u, model, ctx)), u, Interval(), ctx)
    if (core == value and not _mixes(value, drawn(model))) or (len(model) == 1 and core == model[0].target):
        return None
    law = law_of(core, model, ctx)
    # The mean of a smooth function of a normal is right at the variance 0 too.
    is_smooth = (
        law.name == "normal" and not has_switch(function, u) and not is_zero(law.parameters[1], ctx.facts, quick=True)
    )
    if not is_smooth and unshown(ctx, validity(law)):
        return None
    ctx.step(t.Law((core,), ancestors(model, core)), law, "the one quantity that matters", kind="distributed")
    return expect(function, u, law, inside(ctx, [Draw(u, law)]))


def _mixes(value: Expr, symbols: frozenset[Symbol]) -> bool:
    """Whether a sum of different draws stands in a denominator."""
    return (
        isinstance(value, t.Div) and isinstance(value.denominator, t.Add) and len(value.denominator.free & symbols) > 1
    )


def _through_projection(value: Expr, model: Model, ctx: Context, projections: int) -> Expr | None:
    """Given the linear form inside a function of normal draws, they are normal still, and the function is constant."""
    model = tuple(map(as_vector, model))
    if len(model) == 1 and model[0].symbol.shape.is_scalar:
        return None
    value = rewrite(value, partial(_as_hinge, drawn(model)))
    if (form := _first_form(value, model, ctx)) is None:
        return None
    law, u = normal_law(form, model, ctx), names_for(ctx, value, *model).variable()
    where = inside(with_spread(ctx, law.parameters[1]), [Draw(u, law)])
    value = _with_plain_arguments(substitute(value, pinned(form, u, law.parameters[1], model, where)), where)
    where.step(t.Law((form,), model), law, "a linear function of normal variables is normal", kind="distributed")
    return expect(mean(value, model, where, projections), u, law, where)


def _as_hinge(symbols: frozenset[Symbol], node: Expr) -> Expr:
    match node:
        case t.Apply("max" | "min" as function, (a, b)) if (
            depends(a, symbols) and depends(b, symbols) and a.shape == b.shape
        ):
            return add(b, t.Apply(function, (subtract(a, b), ZERO)))
    return node


def _first_form(value: Expr, model: Model, ctx: Context) -> Expr | None:
    for node in walk(value):
        if isinstance(node, t.Relation | t.Call) or (isinstance(node, t.Apply) and node.function not in _SMOOTH):
            for argument in children(node):
                is_form = argument.shape.is_scalar and depends(argument, drawn(model)) and argument.free <= value.free
                if is_form and is_jointly_normal(model, argument):
                    return split(argument, list(drawn(model)), ctx.facts)[1]
    return None


def _with_plain_arguments(value: Expr, ctx: Context) -> Expr:
    def at_top(node: Expr) -> Expr:
        if isinstance(node, t.Relation | t.Apply):
            return map_children(node, lambda argument: expand(argument, ctx.facts))
        return node

    return rewrite(value, at_top)
