"""Restating a law, so that as much as possible of what it observes is a draw of its own."""

from dataclasses import replace

from derive.algebra import expand
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, widened
from derive.rules.probability.models.structure import Model, ancestors, drawn, localised, member_law, substituted
from derive.rules.probability.reasoning import inside, names_for, require, unshown
from derive.rules.trees import free_in, replace_nodes, uses
from derive.tree import nodes as t
from derive.tree.build import add, total
from derive.tree.distributions import validity
from derive.tree.nodes import Distribution, Draw, Expr, Symbol
from derive.tree.traversal import children, substitute, walk


def prepared(law: t.Law, ctx: Context) -> t.Law:
    _check_parents(law.model, ctx)
    for restate in (_with_prefixes, _with_totals, _localised, _apart_from_points):
        law = restate(law, ctx)
    return law


def _check_parents(model: Model, ctx: Context) -> None:
    """A draw that is itself a parameter must be a valid one all over its support: a normal is no rate."""
    parents = {draw.symbol for draw in model if not draw.indices}
    for draw in model:
        for each in validity(draw.distribution):
            if len(each.free) == 1 and each.free <= parents and each.free <= set(children(each)):
                require(inside(ctx, ancestors(model, each)), each)


def _with_prefixes(law: t.Law, ctx: Context) -> t.Law:
    """Where x_1, …, x_m are observed and only later members are asked about, the first m are a family of their own."""
    for item in law.observed:
        match item:
            case t.Tabulate(indices, (count,), t.Index(Symbol() as x, at)) if at == indices and len(x.axes) == 1:
                draw = next((each for each in law.model if each.symbol == x and each.indices), None)
                rest = [
                    *law.values,
                    *law.events,
                    *(each for each in (*law.observed, *law.model) if each not in (item, draw)),
                ]
                later = uses(t.Group(tuple(rest)), x, 1)
                if draw is None or later is None:
                    continue
                require(
                    ctx,
                    t.Relation("<=", count, draw.sizes[0]),
                    *(t.Relation(">", use.indices[0], count) for use in later),
                )
                head = replace(names_for(ctx, law).variable(), axes=(count,))
                model = (*law.model, Draw(t.Index(head, draw.indices), draw.distribution, draw.indices, (count,)))
                law = replace(law, model=model, observed=tuple(head if each == item else each for each in law.observed))
    return law


def _with_totals(law: t.Law, ctx: Context) -> t.Law:
    """A family's total is at most one member that is asked about, plus the rest, which is one draw."""
    for draw in law.model:
        member, conditions = widened(draw.distribution), t.Group((*law.observed, *law.events))
        additive = FAMILIES[member.name].additive
        if len(draw.indices) != 1 or not additive or member.name == "normal":
            continue
        (index,), (size,) = draw.indices, draw.sizes
        sums = [node for node in walk(t.Group((conditions, *law.values))) if _is_total(node, draw)]
        shared = [each for place, each in enumerate(member.parameters) if place not in additive]
        if not any(node in walk(conditions) for node in sums) or index in free_in(shared):
            continue
        rest = names_for(ctx, law).variable(member)
        outside = replace_nodes(t.Group((*law.values, conditions)), dict.fromkeys(sums, rest))
        asked = uses(t.Group((outside, *(each for each in law.model if each != draw))), draw.symbol, 1)
        if (
            asked is None
            or len(asked) > 1
            or not free_in(asked[0].indices if asked else ()).isdisjoint(drawn(law.model))
        ):
            continue
        parameters = list(member.parameters)
        for place in additive:
            taken = [t.Neg(widened(member_law(draw, use.indices)).parameters[place]) for use in asked]
            parameters[place] = expand(add(total(index, size, parameters[place]), *taken), ctx.facts)
        remainder = Distribution(member.name, tuple(parameters))
        if asked and unshown(inside(ctx, law.model), validity(remainder)):
            ctx.assuming(t.Relation(">", size, t.ONE))
        swaps = dict.fromkeys(sums, add(*asked, rest))
        values, events, observed = (
            tuple(replace_nodes(each, swaps) for each in group) for group in (law.values, law.events, law.observed)
        )
        law = t.Law(values, (*law.model, Draw(rest, remainder)), events, observed, law.at)
    return law


def _is_total(node: Expr, draw: Draw) -> bool:
    return isinstance(node, t.Reduce) and node == total(node.index, draw.sizes[0], t.Index(draw.symbol, (node.index,)))


def _localised(law: t.Law, ctx: Context) -> t.Law:
    groups, model, _ = localised([t.Group(law.values), t.Group(law.events), t.Group(law.observed)], law.model, ctx)
    values, events, observed = (group.parts[0] for group in groups)
    return t.Law(values, ancestors(model, *groups), events, observed, law.at)


def _apart_from_points(law: t.Law, ctx: Context) -> t.Law:
    """A symbol in a point is free, so a latent draw with its name needs another."""
    names = names_for(ctx, law)
    clashes = (drawn(law.model) - set(law.observed)) & free_in(law.at)
    if not (renamed := {x: names.variable(x) for x in sorted(clashes, key=repr)}):
        return law
    values, events, observed = (
        tuple(substitute(each, renamed) for each in group) for group in (law.values, law.events, law.observed)
    )
    return t.Law(values, tuple(substituted(draw, dict(renamed)) for draw in law.model), events, observed, law.at)
