"""Hypotheses of the form x | z ∼ distribution."""

from __future__ import annotations

from derive.reader.context import Definition
from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.distributions import read_distribution
from derive.reader.formulas.fitting import fit
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import bind_ranges
from derive.reader.spelling import spell
from derive.reader.statements.splitting import Statement
from derive.reader.statements.targets import Target, introduce, is_new, read_target, symbol_for
from derive.reader.tokens import RELATIONS, Token, Tokens, cut, error, has, is_just, runs_in, split
from derive.tree import nodes as t
from derive.tree.build import add, conjunction, entry, for_all, like, zeros
from derive.tree.distributions import validity
from derive.tree.nodes import ONE, Symbol
from derive.tree.sizes import canonical_size
from derive.tree.traversal import substitute


def parents_first(drawn: list[Statement]) -> list[Statement]:
    def names(tokens: Tokens) -> set[str]:
        return {
            spell(run[at : at + 3])
            if run[at + 1 : at + 2] and run[at + 1].sign == "_" and run[at + 2].kind == "number"
            else token.text
            for run in runs_in(tokens)
            for at, token in enumerate(run)
            if token.kind == "letter" and (not at or run[at - 1].sign != "^")
        }

    ordered: list[Statement] = []
    pending = list(drawn)
    while pending:
        targets = [names(split(each.tokens, "given", "~")[0]) - {r.name for r in each.ranges} for each in pending]
        needs = [
            names(split(each.tokens, "~")[-1][1:]) | names(split(split(each.tokens, "~")[0], "given")[-1])
            for each in pending
        ]
        ready = (at for at in range(len(pending)) if not any(needs[at] & (other - targets[at]) for other in targets))
        ordered.append(pending.pop(next(ready, 0)))
    return ordered


def read_draw(parser: Parser, statement: Statement) -> None:
    context = parser.context
    sides, signs = cut(statement.tokens, ["~"])
    subjects, *given = split(sides[0], "given")
    if is_just(subjects, "()", "[]", "pmatrix", "bmatrix") and not statement.ranges:
        stack = subjects[0].inside[0] if is_just(subjects[0].inside, "array", "matrix") else subjects[0]
        _draw_jointly(parser, stack, read_distribution(parser, sides[-1], signs[0]))
        return
    for item in split(subjects, ","):
        target = read_target(parser, item, statement.ranges, squares_too=True)
        if target is None or len(signs) > 1 or isinstance(context.entries.get(target.key), Definition | t.Function):
            raise error(
                r"a random variable is introduced by its name, as in x \sim \mathcal{N}(0, 1)", *sides[0] or signs
            )
        inner, indices, lowers, _ = bind_ranges(parser, target.ranges)
        distribution = read_distribution(inner, sides[1], signs[0])
        if isinstance(distribution, t.Law):
            raise error("name a distribution here", *sides[1])
        if is_new(parser, target) or context.entries.get(target.key) in context.shapeless:
            _refuse_use_before_draw(parser, target, item)
            introduce(parser, target, symbol_for(parser, target, like("", distribution).axes))
        symbol = context.entries.get(target.key) or context.entries.get((target.name, 0))
        if not isinstance(symbol, Symbol) or symbol.origin != 1 or symbol in distribution.free:
            raise error("random variables are counted from 1, and none may depend on a member of its own family", *item)
        sizes = (symbol.family or symbol.axes)[: len(indices)]
        for each, lower, size in zip(target.ranges, lowers, sizes, strict=True):
            if not (
                context.sizes.unify(lower, ONE)
                and (not each.upper or context.sizes.unify(size, parser.expression(each.upper)))
            ):
                raise error("every member of a family must be drawn", *statement.tokens)
        distribution = _under_condition(inner, symbol, distribution, given, signs[0])
        context.draws.pop(symbol, None)
        context.draws[symbol] = fit(
            context, t.Draw(entry(symbol, *indices), distribution, indices, sizes), statement.tokens
        )
        for condition in validity(distribution):
            if not context.is_random(condition) and condition.free:
                used = [(index, size) for index, size in zip(indices, sizes, strict=True) if index in condition.free]
                context.implied.append(
                    for_all(tuple(index for index, _ in used), tuple(size for _, size in used), condition)
                )


def _draw_jointly(parser: Parser, group: Token, distribution: t.Distribution | t.Law) -> None:
    """In (x, y) ∼ N(μ, Σ) the stack is the random vector, and x and y name its parts."""
    context = parser.context
    items = [item for item in split(group.inside, ",", ";", "row") if item]
    targets = [target for item in items if (target := read_target(parser, item, ()))]
    known = [context.entries.get(target.key) for target in targets]
    are_free = all(each is None or (isinstance(each, Symbol) and each not in context.draws) for each in known)
    if isinstance(distribution, t.Law) or len(targets) != len(items) or not items or not are_free:
        raise error("only names can be drawn together: draw one vector, and define its parts", group)
    stacked = next(
        (each.rows for each in distribution.parameters if isinstance(each, t.Block) and len(each.rows) == len(items)),
        None,
    )
    lengths = (
        [row[0].shape.rows for row in stacked]
        if stacked
        else [each.shape.rows if isinstance(each, Symbol) else ONE for each in known]
    )
    vector = Symbol(f"({', '.join(target.name for target in targets)})", (canonical_size(add(*lengths)),))
    context.draws[vector] = fit(context, t.Draw(vector, distribution), (group,))
    context.implied += [each for each in validity(distribution) if each.free and not context.is_random(each)]
    for at, (target, length) in enumerate(zip(targets, lengths, strict=True)):
        picker = t.Block(
            (
                tuple(
                    t.Identity(length) if place == at else zeros(t.Shape(length, other))
                    for place, other in enumerate(lengths)
                ),
            )
        )
        part = entry(vector, canonical_size(add(*lengths[:at], ONE))) if length == ONE else t.Mul((picker, vector))
        context.entries[target.key] = t.Named(target.name, (), (), part, frozenset([vector.name]))


def _refuse_use_before_draw(parser: Parser, target: Target, place: Tokens) -> None:
    earlier = parser.context.entries.get(target.key)
    if any(earlier in draw.free for draw in parser.context.draws.values()):
        raise error(f"{target.name} is used before it is drawn: put this hypothesis earlier", *place)


def _under_condition(
    parser: Parser, symbol: Symbol, distribution: t.Distribution, given: list[Tokens], sign: Token
) -> t.Distribution:
    """`x | z = k ~ N(μ_k, 1)` is `x ~ N(μ_z, 1)`; `x | z = 0` and `x | z = 1` are joined case by case."""
    context = parser.context
    earlier = context.draws.get(symbol)
    events = [
        each
        for item in (split(given[0], ",") if given else [])
        if has(item, RELATIONS)
        for each in read_conditions(parser, item)
    ]
    for event in list(events):
        if (
            isinstance(event, t.Relation)
            and event.operator == "="
            and isinstance(event.right, Symbol)
            and event.right not in context.draws
        ):
            distribution = substitute(distribution, {event.right: event.left})  # type: ignore[assignment]
            events.remove(event)
    if earlier and not (
        events
        and earlier.distribution.name == distribution.name
        and isinstance(earlier.distribution.parameters[0], t.Cases)
    ):
        raise error(f"{symbol.name} is given two distributions", sign)
    if not events:
        return distribution
    condition = conjunction(events)
    before = (
        [each for each in earlier.distribution.parameters if isinstance(each, t.Cases)]
        if earlier
        else [t.Cases((), (), None)] * len(distribution.parameters)
    )
    joined = (
        t.Cases((*old.conditions, condition), (*old.values, new), None)
        for old, new in zip(before, distribution.parameters, strict=True)
    )
    return t.Distribution(distribution.name, tuple(joined))
