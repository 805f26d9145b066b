"""Index ranges, as they are written under an operator or after a hypothesis."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from derive.reader.context import Definition, Range
from derive.reader.formulas.names import whole_name
from derive.reader.inference import is_unknown
from derive.reader.survey import mentions_freely
from derive.reader.tokens import RELATIONS, Tokens, cut, error, has, is_just, letters_in, split
from derive.reader.vocabulary import PROPERTIES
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


def property_of(tokens: Tokens) -> str | None:
    r"""Of a statement such as `A \text{ is symmetric}`."""
    word = re.sub(r"^(is|are)(an?)?", "", tokens[-1].word)
    return word if word in PROPERTIES else None


def index_name(tokens: Tokens) -> str | None:
    named = whole_name(tokens)
    return named[0].name() if named and not named[1] and not named[0].below and tokens[0].kind == "letter" else None


def range_of_set(tokens: Tokens) -> tuple[Tokens, Tokens] | None:
    """The ends of {1, …, n}, 1, 2, …, n, [n] or 1:n. An open end is ∞."""
    if is_just(tokens, "[]") and tokens[0].inside and not has(tokens[0].inside, [","]):
        inside = tokens[0].inside
        return range_of_set(inside) or ((tokens[0]._replace(kind="number", text="1", inside=()),), inside)
    tokens = tokens[0].inside if is_just(tokens, r"\{\}") else tokens
    runs, signs = cut(tokens, ["..."] if has(tokens, ["..."]) else [":"])
    if len(signs) != 1:
        return None
    firsts, lasts = ([item for item in split(run, ",") if item] for run in runs)
    steps = [item[0].text for item in firsts if len(item) == 1 and item[0].text.isdigit()]
    if not firsts or (
        len(firsts) > 1
        and [int(step) - at for at, step in enumerate(steps)] != [int(steps[0] if steps else 0)] * len(firsts)
    ):
        return None
    return firsts[0], lasts[-1] if lasts else (signs[0]._replace(text="infty"),)


def statements(tokens: Tokens) -> list[Tokens]:
    """Cut at the commas between statements, but not at those in `a, b > 0` or `i = 1, …, n`."""
    result: list[Tokens] = []
    pending: Tokens = ()
    runs, signs = cut(tokens, [",", ";", "forall", "and"])
    for at, (run, sign) in enumerate(zip(runs, [None, *signs], strict=True)):
        comma = (sign._replace(text=","),) if sign else ()
        is_statement = has(run, RELATIONS | {"to"}) or (len(run) > 1 and property_of(run) is not None)
        dots_near = any(has(near, ["..."]) and not has(near, RELATIONS) for near in runs[max(at - 1, 0) : at + 3])
        continues = result and not pending and not is_statement and sign and sign.text == ","
        if continues and run and (run[0].kind == "number" or (dots_near and has(result[-1], ["="]))):
            result[-1] += comma + run
        elif result and sign and sign.text == "," and _are_one_chain(result[-1], run):
            result[-1] += (*comma, *pending, *comma, *run) if pending else comma + run
            pending = ()
        elif is_statement:
            result.append(pending + comma + run if pending else run)
            pending = ()
        elif run:
            pending += comma + run if pending else run
    return [*result, pending] if pending else result


def _are_one_chain(first: Tokens, second: Tokens) -> bool:
    """`0 < a, b < 1` bounds both names on both sides."""
    (before, signs), (after, later) = cut(first, RELATIONS), cut(second, RELATIONS)
    are_rising = len(signs) == len(later) == 1 and {signs[0].text, later[0].text} <= {"<", "<="}
    return (
        are_rising
        and not letters_in(before[0])
        and bool(whole_name(split(before[1], ",")[-1]) and whole_name(after[0]))
    )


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
        if (
            relations == ["="]
            and len(listed) > 1
            and [item[0].text for item in listed if item] == [str(at) for at in range(1, len(listed) + 1)]
        ):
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
    if is_unknown(parser.context.sizes.resolve(lower)):
        raise error(r"nothing shows the range of this index: write it, as in \sum_{i=1}^n", *place)
    return parser.context.sizes.resolve(lower), upper


def read_clause(parser: Parser, below: Tokens, above: Tokens) -> Clause:
    clause = Clause()
    is_span = has(below, ["="]) and len(cut(below, RELATIONS)[1]) == 1 and range_of_set(split(below, "=")[1])  # i = 1:n
    head, *extra = [below] if is_span else split(below, ":", "given")
    for statement in statements(head):
        sides, signs = cut(statement, RELATIONS)
        if not all(sides):
            raise error("this relation lacks a side", *statement)
        relations, names = [sign.text for sign in signs], [index_name(item) for item in split(sides[0], ",")]
        known = {each.name for each in clause.ranges}
        one = (statement[0]._replace(kind="number", text="1", inside=()),)
        infinity = (statement[0]._replace(kind="sign", text="infty", inside=()),)
        if not relations and len(statement) > 1 and all(token.kind == "letter" for token in statement):
            clause.ranges += [Range(token.text, (), ()) for token in statement]
        elif not known.intersection(names) and (ranges := ranges_in(statement)):
            clause.ranges += [
                Range(each.name, each.lower or (one if above else ()), each.upper or above) for each in ranges
            ]
        elif relations == ["="] and all(names) and above and not known.intersection(names):
            clause.ranges += [Range(name, sides[1], above) for name in names if name]
        elif relations == [">="] and names[0] and not known and sides[1][0].kind == "number":
            clause.ranges.append(Range(names[0], sides[1], above or infinity))
        else:
            letters = [name for side in sides if (name := index_name(side)) and name not in known]
            closed = len(sides) > 2 and relations[0] == relations[-1] == "<=" and not index_name(sides[0])
            outer = [
                name
                for name in letters
                if name in parser.bound or parser.context.knows(name) or name in parser.context.survey.sizes
            ]
            fresh = [name for name in letters if name not in outer and not (closed and name == index_name(sides[-1]))]
            if len(fresh) == 2 and not closed and _is_free_index(parser, statement, fresh[1]):
                fresh.pop()
            ends = (sides[0], sides[-1]) if closed else (one, above) if above else ((), ())
            clause.ranges += [Range(name, *ends) for name in fresh]
            clause.conditions.append(statement)
    if not clause.ranges:
        raise error(r"this range cannot be read: write it as in \sum_{i=1}^n", *below)
    clause.conditions += extra
    return clause


def _is_free_index(parser: Parser, statement: Tokens, name: str) -> bool:
    """Whether the i of Σ_{j ≠ i} is free, as is likely if it stood before the sum."""
    before = statement[0].source[: statement[0].start]
    if re.search(rf"_\{{?[a-z]?{re.escape(name)}(?![a-z]{{2}}|\s*=)", before):
        return parser.context.choose(statement[0], f"the sum leaves {name} free", f"the sum runs over {name} too")
    return not parser.context.choose(statement[0], f"the sum runs over {name} too", f"the sum leaves {name} free")


def index_symbol(parser: Parser, name: str) -> Symbol:
    """Renamed where it would capture a size, or a symbol that a definition or a draw refers to."""
    context, symbol = parser.context, Symbol(name)
    is_size = any(
        symbol in each.free and symbol != each for each in context.entries.values() if isinstance(each, Symbol)
    )
    is_referred_to = symbol in context.declared and (
        any(
            isinstance(each, Definition)
            and name in letters_in(each.body)
            and mentions_freely(each.body, {name} - {r.name for r in each.ranges})
            for each in context.entries.values()
        )
        or any(symbol in draw.free for draw in context.draws.values())
    )
    if symbol in context.draws or not (is_size or is_referred_to):
        return symbol
    return Symbol(fresh_name(context.survey.letters | {each.name for each in parser.bound.values()}))


def _ends(parser: Parser, each: Range, index: Symbol) -> tuple[Expr, Expr]:
    context = parser.context
    if each.upper:
        lower, upper = parser.expression(each.lower), parser.expression(each.upper)
        parser.note_integers(lower, least=None)
        parser.note_integers(upper, least=1)
        return lower, upper
    if index in context.draws and DISTRIBUTIONS[(law := context.draws[index].distribution).name].discrete:
        bounds = [fact for fact in support(law, index) if isinstance(fact, t.Relation)]
        lowers = [fact.right if fact.operator == ">=" else fact.left for fact in bounds[:1]]
        return (lowers[0], bounds[1].right if len(bounds) > 1 else INFINITY) if bounds else (ZERO, number(1))
    return context.sizes.unknown(), context.sizes.unknown()
