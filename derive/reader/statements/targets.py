"""The names that hypotheses introduce."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from derive.reader.context import Definition, Key, Range
from derive.reader.formulas.indexing import shifted
from derive.reader.formulas.names import Written, family_symbol, subscript_items, whole_name
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import bind_ranges, index_name
from derive.reader.statements.splitting import Statement
from derive.reader.tokens import RELATIONS, Tokens, error, letters_in, split
from derive.tree.build import rational_value
from derive.tree.nodes import INFINITY, Expr, Symbol


@dataclass(frozen=True)
class Target:
    """A name that a hypothesis introduces, with the ranges of its indices."""

    written: Written
    name: str
    ranges: tuple[Range, ...]

    @property
    def key(self) -> Key:
        return self.name, len(self.ranges)


def read_target(parser: Parser, tokens: Tokens, ranges: Sequence[Range], squares_too: bool = False) -> Target | None:
    named = whole_name(tokens)
    if named is None or (named[1] and not squares_too):
        return None
    written, squared = named
    parser.context.has_squares |= squared
    if written.is_bare:
        return Target(written, written.name() + "^2" * squared, ())
    by_name = {each.name: each for each in ranges}
    above = written.items_above
    own = [by_name[name] for item in above if (name := index_name(item)) in by_name]
    if own:
        written = written._replace(bracketed=())
    items = subscript_items(written.below)
    own += [by_name[name] for item in items if (name := index_name(item)) in by_name]
    label = tuple(token for item in items if index_name(item) not in by_name for token in item)
    if letters_in(label) & by_name.keys() or len({each.name for each in own}) < len(own):
        return None
    follows_indices = label and index_name(items[0]) in by_name
    name = written.name_after(label) if follows_indices else written.name(label if own else None)
    if above and not written.bracketed:
        parser.context.superscripted.add(name)
    return Target(written, name + "^2" * squared, tuple(own))


def subjects_of(parser: Parser, statement: Statement) -> list[Target]:
    left = split(statement.tokens, *RELATIONS, "given")[0]
    targets = [read_target(parser, item, statement.ranges, statement.relation == "~") for item in split(left, ",")]
    return [target for target in targets if target]


def symbol_for(parser: Parser, target: Target, axes: tuple[Expr, ...]) -> Symbol:
    _, indices, lowers, uppers = bind_ranges(parser, target.ranges)
    origins = [rational_value(lower) if each.upper else 1 for each, lower in zip(target.ranges, lowers, strict=True)]
    start_well = None not in origins and all(origin == 1 for origin in origins[1:])
    end_well = INFINITY not in uppers and all(upper.free.isdisjoint(indices) for upper in uppers)
    if not (start_well and end_well):
        raise error("a family needs ranges such as i = 1, …, n that do not depend on each other", target.written.letter)
    origin = int(origins[0] or 0) if origins else 1
    sizes = tuple(shifted(upper, origin if at == 0 else 1) for at, upper in enumerate(uppers))
    return family_symbol(target.name, axes, sizes, origin)


def is_new(parser: Parser, target: Target) -> bool:
    """Not so for v_i where the vector v is declared, or for a defined name."""
    context = parser.context
    known = context.entries.get(target.key)
    if known is not None:
        return isinstance(known, Symbol) and known not in context.declared
    array = context.entries.get((target.name, 0))
    if target.ranges and isinstance(array, Definition):
        return parser.rank_of(array, 0) != len(target.ranges)
    if len(target.ranges) == 2 and (target.name, 1) in context.entries:
        return False
    return not (target.ranges and isinstance(array, Symbol) and len(array.shape.axes) == len(target.ranges))


def introduce(parser: Parser, target: Target, symbol: Symbol) -> None:
    parser.context.entries[target.key] = symbol
    parser.context.declared.add(symbol)
