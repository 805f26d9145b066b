"""Rearranging a model without changing the law of what is asked about."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from derive.rules.context import Context
from derive.rules.probability.families import normal
from derive.rules.probability.reasoning import names_for
from derive.rules.trees import depends, free_in, replace_nodes, uses
from derive.tree import nodes as t
from derive.tree.build import multiply
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.functions import filled_like
from derive.tree.nodes import Distribution, Draw, Expr, Symbol
from derive.tree.traversal import children, substitute

Model = tuple[Draw, ...]


class Localised(NamedTuple):
    exprs: tuple[Expr, ...]
    model: Model
    members: dict[Symbol, t.Index]
    """What each new symbol stands for."""


def drawn(model: Sequence[Draw]) -> frozenset[Symbol]:
    return frozenset(draw.symbol for draw in model)


def is_discrete(value: Expr, model: Sequence[Draw]) -> bool:
    """Whether the value has masses, as opposed to a density."""
    match value:
        case t.Indicator() | t.Apply("floor" | "ceil"):
            return True
        case Symbol():
            return all(DISTRIBUTIONS[draw.distribution.name].discrete for draw in model if draw.symbol == value)
    return all(is_discrete(child, model) for child in children(value))


def ancestors(model: Sequence[Draw], *exprs: Expr) -> Model:
    """The draws that matter to the expressions."""
    needed = set(free_in(exprs))
    for draw in reversed(model):
        if draw.symbol in needed:
            needed |= draw.free
    return tuple(draw for draw in model if draw.symbol in needed)


def childless(model: Model) -> list[Draw]:
    """The draws on which no other depends, last first."""
    return [draw for draw in reversed(model) if sum(draw.symbol in other.free for other in model) == 1]


def substituted(draw: Draw, values: dict[Symbol, Expr]) -> Draw:
    result = substitute(draw, values)
    assert isinstance(result, Draw)
    return result


def member_law(draw: Draw, indices: Sequence[Expr]) -> Distribution:
    result = substitute(draw.distribution, dict(zip(draw.indices, indices, strict=True)))
    assert isinstance(result, Distribution)
    return result


def localised(exprs: Sequence[Expr], model: Sequence[Draw], ctx: Context) -> Localised:
    """Where only some fixed, different members of a family matter, each becomes a draw of its own."""
    if not any(draw.indices for draw in model):
        return Localised(tuple(exprs), tuple(model), {})
    names, random = names_for(ctx, *exprs, *model), drawn(model)
    members: dict[Symbol, t.Index] = {}
    items: list[Expr] = list(exprs)
    later: list[Expr] = []
    for draw in reversed(model):
        found = uses(t.Group((*items, *later)), draw.symbol, len(draw.indices)) if draw.indices else None
        if found is None or any(depends(t.Group(use.indices), random) for use in found) or not _differ(found, ctx):
            later.insert(0, draw)
            continue
        stand_ins: dict[Expr, Expr] = {use: names.member(draw.symbol, len(draw.indices)) for use in found}
        items, later = ([replace_nodes(each, stand_ins) for each in group] for group in (items, later))
        later[:0] = [Draw(stand_ins[use], member_law(draw, use.indices)) for use in found]
        members |= {symbol: use for use in found if isinstance(symbol := stand_ins[use], Symbol)}
    return Localised(tuple(items), tuple(each for each in later if isinstance(each, Draw)), members)


def _differ(members: list[t.Index], ctx: Context) -> bool:
    return all(
        any(ctx.facts.holds(t.Relation("!=", *pair)) for pair in zip(a.indices, b.indices, strict=True))
        for a, b in combinations(members, 2)
    )


def as_vector(draw: Draw) -> Draw:
    """Independent normal scalars as one normal vector. Any other draw stays as it is."""
    if draw.distribution.name != "normal" or len(draw.indices) != 1 or draw.symbol.family:
        return draw
    (index,), (mean, variance) = draw.indices, draw.distribution.parameters
    if not mean.shape.is_scalar:
        return draw
    means = t.Tabulate(draw.indices, draw.sizes, mean) if index in mean.free else filled_like(mean, draw.symbol)
    if index in variance.free:
        return Draw(draw.symbol, normal(means, t.Diag(t.Tabulate(draw.indices, draw.sizes, variance))))
    return Draw(draw.symbol, normal(means, multiply(variance, t.Identity(draw.sizes[0]))))
