"""Index ranges, as they are written under an operator or after a hypothesis."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from derive.reader.context import Context, Definition, Range
from derive.reader.formulas.commas import statements
from derive.reader.formulas.names import whole_name
from derive.reader.survey import mentions_freely
from derive.reader.tokens import RELATIONS, Tokens, cut, error, has, is_just, split
from derive.tree import nodes as t
from derive.tree.build import number
from derive.tree.distributions import DISTRIBUTIONS, support
from derive.tree.nodes import INFINITY, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_name

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


@dataclass
class Clause:
    """What stands under a sum, or after a hypothesis."""

    ranges: list[Range] = field(default_factory=list)
    conditions: list[Tokens] = field(default_factory=list)


def index_name(tokens: Tokens) -> str | None:
    named = whole_name(tokens)
    return named[0].name() if named and not named[1] and not named[0].below and tokens[0].kind == "letter" else None


def range_of_set(tokens: Tokens) -> tuple[Tokens, Tokens] | None:
    """The ends of {1, …, n}, 1, 2, …, n, [n] or 1:n. An open end is ∞."""
    if is_just(tokens, "[]") and tokens[0].inside and not has(tokens[0].inside, [","]):
        inside = tokens[0].inside
        return range_of_set(inside) or ((tokens[0].standing_for("number", "1"),), inside)
    tokens = tokens[0].inside if is_just(tokens, r"\{\}") else tokens
    runs, signs = cut(tokens, ["..."] if has(tokens, ["..."]) else [":"])
    if len(signs) != 1:
        return None
    firsts, lasts = ([item for item in split(run, ",") if item] for run in runs)
    if not firsts or (len(firsts) > 1 and not _count_up(firsts)):
        return None
    return firsts[0], lasts[-1] if lasts else (signs[0]._replace(text="infty"),)


def _count_up(items: list[Tokens]) -> bool:
    """Whether they are numbers, each one more than the last."""
    if not all(len(item) == 1 and item[0].text.isdigit() for item in items):
        return False
    return len({int(item[0].text) - at for at, item in enumerate(items)}) == 1


def ranges_in(statement: Tokens) -> list[Range] | None:
    """Of `i = 1, …, n`, `i, j ∈ {1, …, n}`, `1 ≤ i ≤ n` or a bare `i`."""
    sides, signs = cut(statement, RELATIONS)
    relations = [sign.text for sign in signs]
    ends: tuple[Tokens, Tokens] | None = None
    if relations == ["<=", "<="]:
        sides, ends = [sides[1]], (sides[0], sides[2])
    elif relations in (["="], ["in"]):
        ends = range_of_set(sides[1])
        listed = split(sides[1], ",")
        if relations == ["="] and len(listed) > 1 and _count_up(listed) and listed[0][0].text in ("0", "1"):
            ends = listed[0], listed[-1]
    elif not relations:
        ends = (), ()
    names = [index_name(item) for item in split(sides[0], ",")]
    return [Range(name, *ends) for name in names if name] if ends and all(names) else None


def bind_ranges(
    parser: Parser, ranges: Sequence[Range]
) -> tuple[Parser, tuple[Symbol, ...], tuple[Expr, ...], tuple[Expr, ...]]:
    """The parser inside the ranges, their indices, and their lower and upper ends."""
    indices, lowers, uppers = [], [], []
    for each in ranges:
        index = index_symbol(parser, each.name)
        lower, upper = _ends(parser, each, index)
        parser = parser.binding(each.name, index, (lower, upper))
        indices.append(index)
        lowers.append(lower)
        uppers.append(upper)
    return parser, tuple(indices), tuple(lowers), tuple(uppers)


def settled(parser: Parser, lower: Expr, upper: Expr, place: Tokens) -> tuple[Expr, Expr]:
    """A range that the user left out is that of the array which the index runs through."""
    if parser.context.sizes.is_open(lower):
        raise error(r"nothing shows the range of this index: write it, as in \sum_{i=1}^n", *place)
    return parser.context.sizes.resolve(lower), upper


def read_clause(parser: Parser, below: Tokens, above: Tokens) -> Clause:
    clause = Clause()
    is_span = has(below, ["="]) and len(cut(below, RELATIONS)[1]) == 1 and range_of_set(split(below, "=")[1])  # i = 1:n
    head, *extra = [below] if is_span else split(below, ":", "given")
    for statement in statements(head):
        known = {each.name for each in clause.ranges}
        if (ranges := _plain_ranges(statement, above, known)) is None:
            ranges = _ranges_of_condition(parser, statement, above, known)
            clause.conditions.append(statement)
        clause.ranges += ranges
    if not clause.ranges:
        raise error(r"this range cannot be read: write it as in \sum_{i=1}^n", *below)
    clause.conditions += extra
    return clause


def _plain_ranges(statement: Tokens, above: Tokens, known: set[str]) -> list[Range] | None:
    """Of a statement that says no more than where its indices start and end."""
    sides, signs = cut(statement, RELATIONS)
    if not all(sides):
        raise error("this relation lacks a side", *statement)
    relations, names = [sign.text for sign in signs], [index_name(item) for item in split(sides[0], ",")]
    if not relations and len(statement) > 1 and all(token.kind == "letter" for token in statement):
        return [Range(token.text, (), ()) for token in statement]
    if known.isdisjoint(names) and (ranges := ranges_in(statement)):
        return [Range(each.name, each.lower or _one_if(above), each.upper or above) for each in ranges]
    if relations == ["="] and all(names) and above and known.isdisjoint(names):
        return [Range(name, sides[1], above) for name in names if name]
    if relations == [">="] and names[0] and not known and sides[1][0].kind == "number":
        return [Range(names[0], sides[1], above or (statement[0].standing_for("sign", "infty"),))]
    return None


def _ranges_of_condition(parser: Parser, statement: Tokens, above: Tokens, known: set[str]) -> list[Range]:
    """The indices that `j ≠ i` or `1 ≤ i < j ≤ n` brings in."""
    sides, signs = cut(statement, RELATIONS)
    names = [index_name(side) for side in sides]
    is_closed = len(sides) > 2 and signs[0].text == signs[-1].text == "<=" and not names[0]
    fresh = [
        name
        for name in (names[:-1] if is_closed else names)
        if name and not (name in known or name in parser.bound or parser.context.is_spoken_for(name))
    ]
    if len(fresh) == 2 and not is_closed and _is_free_index(parser, statement, fresh[1]):
        fresh.pop()
    ends = (sides[0], sides[-1]) if is_closed else (_one_if(above), above)
    return [Range(name, *ends) for name in fresh]


def _one_if(upper: Tokens) -> Tokens:
    """The lower end that goes without saying."""
    return (upper[0].standing_for("number", "1"),) if upper else ()


def _is_free_index(parser: Parser, statement: Tokens, name: str) -> bool:
    """Whether the i of Σ_{j ≠ i} is free, as is likely if it stood before the sum."""
    before = statement[0].source[: statement[0].start]
    if re.search(rf"_\{{?[a-z]?{re.escape(name)}(?![a-z]{{2}}|\s*=)", before):
        return parser.context.choose(statement[0], f"the sum leaves {name} free", f"the sum runs over {name} too")
    return not parser.context.choose(statement[0], f"the sum runs over {name} too", f"the sum leaves {name} free")


def index_symbol(parser: Parser, name: str) -> Symbol:
    """Renamed where it would capture a size, or a symbol that a definition or a draw refers to."""
    context, symbol = parser.context, Symbol(name)
    if symbol in context.draws or not (_is_size(context, symbol) or _is_referred_to(context, symbol)):
        return symbol
    return Symbol(fresh_name(context.survey.letters | {each.name for each in parser.bound.values()}))


def _is_size(context: Context, symbol: Symbol) -> bool:
    if (symbol.name, 0) not in context.entries:
        return False
    return any(isinstance(each, Symbol) and symbol in each.free and each != symbol for each in context.entries.values())


def _is_referred_to(context: Context, symbol: Symbol) -> bool:
    if symbol not in context.declared:
        return False
    definitions = [each for each in context.entries.values() if isinstance(each, Definition)]
    return any(symbol in draw.free for draw in context.draws.values()) or any(
        mentions_freely(each.body, {symbol.name} - {own.name for own in each.ranges}) for each in definitions
    )


def _ends(parser: Parser, each: Range, index: Symbol) -> tuple[Expr, Expr]:
    context = parser.context
    if each.upper:
        lower, upper = parser.expression(each.lower), parser.expression(each.upper)
        parser.note_integers(lower, least=None)
        parser.note_integers(upper, least=1)
        return lower, upper
    draw = context.draws.get(index) or (context.draws.get(Symbol(each.name.upper())) if each.name in "xyz" else None)
    if draw and DISTRIBUTIONS[(law := draw.distribution).name].discrete:
        bounds = [fact for fact in support(law, index) if isinstance(fact, t.Relation)]
        lowers = [fact.right if fact.operator == ">=" else fact.left for fact in bounds[:1]]
        return (lowers[0], bounds[1].right if len(bounds) > 1 else INFINITY) if bounds else (ZERO, number(1))
    return context.sizes.unknown(), context.sizes.unknown()
