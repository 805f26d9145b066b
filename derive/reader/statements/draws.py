"""Hypotheses of the form x | z ∼ distribution."""

from __future__ import annotations

from derive.reader.context import Definition, Range
from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.distributions import read_distribution
from derive.reader.formulas.fitting import fit
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import bind_ranges
from derive.reader.spelling import spell
from derive.reader.statements.splitting import Statement
from derive.reader.statements.targets import Target, introduce, is_new, read_target, symbol_for
from derive.reader.tokens import RELATIONS, Cursor, Token, Tokens, cut, error, has, is_just, runs_in, split
from derive.tree import nodes as t
from derive.tree.build import add, conjunction, entry, for_all, like, zeros
from derive.tree.distributions import validity
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.sizes import canonical_size
from derive.tree.traversal import substitute


def parents_first(drawn: list[Statement]) -> list[Statement]:
    """In the order given, except that a draw waits for those that it mentions. A cycle is refused later."""
    makers: dict[str, list[int]] = {}
    needs = []
    for at, statement in enumerate(drawn):
        left, *_, right = split(statement.tokens, "~")
        subject, *conditions = split(left, "given")
        own = _names(subject) - {each.name for each in statement.ranges}
        needs.append(_names(right[1:]).union(*map(_names, conditions)) - own)
        for name in own:
            makers.setdefault(name, []).append(at)
    parents = [{maker for name in names for maker in makers.get(name, ())} for names in needs]
    ordered: dict[int, Statement] = {}
    pending = list(range(len(drawn)))
    while pending:
        ready = next((at for at in pending if parents[at] <= ordered.keys()), pending[0])
        pending.remove(ready)
        ordered[ready] = drawn[ready]
    return list(ordered.values())


def _names(tokens: Tokens) -> set[str]:
    """Each letter outside an exponent, with its subscript if that is a number."""
    names = set()
    for run in runs_in(tokens):
        for at, token in enumerate(run):
            cursor = Cursor(run, at)
            if token.kind == "letter" and cursor.peek(-1).sign != "^":
                is_numbered = cursor.peek(1).sign == "_" and cursor.peek(2).kind == "number"
                names.add(spell(run[at : at + 3]) if is_numbered else token.text)
    return names


def read_draw(parser: Parser, statement: Statement) -> None:
    sides, signs = cut(statement.tokens, ["~"])
    subjects, *given = split(sides[0], "given")
    if is_just(subjects, "()", "[]", "pmatrix", "bmatrix") and not statement.ranges:
        stack = subjects[0].inside[0] if is_just(subjects[0].inside, "array", "matrix") else subjects[0]
        _draw_jointly(parser, stack, read_distribution(parser, sides[-1], signs[0]))
        return
    for item in split(subjects, ","):
        target = read_target(parser, item, statement.ranges, squares_too=True)
        is_taken = target and isinstance(parser.context.entries.get(target.key), Definition | t.Function)
        if target is None or len(signs) > 1 or is_taken:
            message = r"a random variable is introduced by its name, as in x \sim \mathcal{N}(0, 1)"
            raise error(message, *sides[0] or signs)
        inner, indices, lowers, _ = bind_ranges(parser, target.ranges)
        distribution = read_distribution(inner, sides[1], signs[0])
        if isinstance(distribution, t.Law):
            raise error("name a distribution here", *sides[1])
        symbol = _drawn_symbol(parser, target, distribution, item)
        sizes = (symbol.family or symbol.axes)[: len(indices)]
        if not all(_is_whole_range(parser, *each) for each in zip(target.ranges, lowers, sizes, strict=True)):
            raise error("every member of a family must be drawn", *statement.tokens)
        distribution = _under_condition(inner, symbol, distribution, given, signs[0])
        _record(parser, t.Draw(entry(symbol, *indices), distribution, indices, sizes), statement.tokens)


def _drawn_symbol(parser: Parser, target: Target, distribution: t.Distribution, place: Tokens) -> Symbol:
    context = parser.context
    earlier = context.entries.get(target.key)
    if is_new(parser, target) or earlier in context.shapeless:
        if earlier and any(earlier in draw.free for draw in context.draws.values()):
            raise error(f"{target.name} is used before it is drawn: put this hypothesis earlier", *place)
        introduce(parser, target, symbol_for(parser, target, like("", distribution).axes))
    symbol = context.entries.get(target.key) or context.entries.get((target.name, 0))
    if not isinstance(symbol, Symbol) or symbol.origin != 1 or symbol in distribution.free:
        raise error("random variables are counted from 1, and none may depend on a member of its own family", *place)
    return symbol


def _is_whole_range(parser: Parser, written: Range, lower: Expr, size: Expr) -> bool:
    unify = parser.context.sizes.unify
    return unify(lower, ONE) and (not written.upper or unify(size, parser.expression(written.upper)))


def _record(parser: Parser, draw: t.Draw, place: Tokens) -> None:
    """The draw, last of all, and that its parameters are valid."""
    context = parser.context
    context.draws.pop(draw.symbol, None)
    context.draws[draw.symbol] = fit(context, draw, place)
    for condition in validity(draw.distribution):
        if condition.free and not context.is_random(condition):
            used = {
                index: size for index, size in zip(draw.indices, draw.sizes, strict=True) if index in condition.free
            }
            context.implied.append(for_all(tuple(used), tuple(used.values()), condition))


def _draw_jointly(parser: Parser, group: Token, distribution: t.Distribution | t.Law) -> None:
    """In (x, y) ∼ N(μ, Σ) the stack is the random vector, and x and y name its parts."""
    context = parser.context
    items = [item for item in split(group.inside, ",", ";", "row") if item]
    targets = [target for item in items if (target := read_target(parser, item, ()))]
    known = [context.entries.get(target.key) for target in targets]
    are_free = all(each is None or (isinstance(each, Symbol) and each not in context.draws) for each in known)
    if isinstance(distribution, t.Law) or len(targets) != len(items) or not items or not are_free:
        raise error("only names can be drawn together: draw one vector, and define its parts", group)
    lengths = [each.shape.rows if isinstance(each, Symbol) else ONE for each in known]
    for parameter in reversed(distribution.parameters):
        if isinstance(parameter, t.Block) and len(parameter.rows) == len(items):
            lengths = [row[0].shape.rows for row in parameter.rows]
    vector = Symbol(f"({', '.join(target.name for target in targets)})", (canonical_size(add(*lengths)),))
    _record(parser, t.Draw(vector, distribution), (group,))
    for at, target in enumerate(targets):
        context.entries[target.key] = t.Named(target.name, (), (), _part(vector, lengths, at), frozenset([vector.name]))


def _part(vector: Symbol, lengths: list[Expr], which: int) -> Expr:
    """Of a stack of vectors and scalars."""
    length = lengths[which]
    if length == ONE:
        return entry(vector, canonical_size(add(*lengths[:which], ONE)))
    blocks = [t.Identity(length) if at == which else zeros(t.Shape(length, other)) for at, other in enumerate(lengths)]
    return t.Mul((t.Block((tuple(blocks),)), vector))


def _under_condition(
    parser: Parser, symbol: Symbol, distribution: t.Distribution, given: list[Tokens], sign: Token
) -> t.Distribution:
    """`x | z = k ~ N(μ_k, 1)` is `x ~ N(μ_z, 1)`; `x | z = 0` and `x | z = 1` are joined case by case."""
    context = parser.context
    items = [item for item in split(given[0], ",") if has(item, RELATIONS)] if given else []
    events = []
    for event in [each for item in items for each in read_conditions(parser, item)]:
        match event:
            case t.Relation("=", variable, Symbol() as value) if value not in context.draws:
                distribution = substitute(distribution, {value: variable})  # type: ignore[assignment]
            case _:
                events.append(event)
    before = [t.Cases((), (), None)] * len(distribution.parameters)
    if earlier := context.draws.get(symbol):
        before = [each for each in earlier.distribution.parameters if isinstance(each, t.Cases)]
        if not events or earlier.distribution.name != distribution.name or len(before) < len(distribution.parameters):
            raise error(f"{symbol.name} is given two distributions", sign)
    if not events:
        return distribution
    joined = (
        t.Cases((*old.conditions, conjunction(events)), (*old.values, new), None)
        for old, new in zip(before, distribution.parameters, strict=True)
    )
    return t.Distribution(distribution.name, tuple(joined))
