"""The random variables inside a bracket, and the conditions after its bar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from derive.reader.context import Context
from derive.reader.formulas import series
from derive.reader.formulas.conditions import read_conditions
from derive.reader.tokens import BRACKETS, RELATIONS, Token, Tokens, cut, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.nodes import Expr

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def read_law(parser: Parser, tokens: Tokens, around: Token) -> t.Law:
    """`a, b | c`."""
    values, *given = split(tokens, "given", ";")
    if not values:
        raise error("a random variable is missing here", around)
    return law_of(parser, random_items(parser, values), given)


def law_of(parser: Parser, values: Sequence[Expr], given: Sequence[Tokens] = ()) -> t.Law:
    context = parser.context
    events, observed, at = [], [], []
    for item in (item for tokens in given for item in conditions_or_items(parser, tokens)):
        if not context.is_random(item):
            if is_condition(item):
                raise error("nothing in this condition is random: make it a hypothesis", *given[0])
        elif pair := observation(context, item):
            observed.append(pair[0])
            at.append(pair[1])
        else:
            events.append(item)
    model = context.ancestry([*values, *events, *observed])
    return t.Law(tuple(values), model, tuple(events), tuple(observed), tuple(at))


def is_condition(item: Expr) -> bool:
    return isinstance(item, t.Relation | t.Logic | t.OneOf | t.Belongs)


def observation(context: Context, item: Expr) -> tuple[Expr, Expr] | None:
    """What is seen and its value, for `x` or `x = 1`. None for an event such as `x > 1`."""
    if isinstance(item, t.Relation) and item.operator == "=" and not context.is_random(item.right):
        return item.left, item.right
    return None if is_condition(item) else (item, item)


def random_items(parser: Parser, tokens: Tokens) -> list[Expr]:
    """With x_1, …, x_n as one item."""
    listed = series.read_listed(parser, split(tokens, ","))
    while None in listed:
        dots = listed.index(None)
        first = max(dots - 1, 0)
        while first and _are_of_one_family(listed[first - 1], listed[dots - 1]):
            first -= 1
        listed[first : dots + 2] = [series.as_array(parser, listed[first : dots + 2], tokens)]
    return [item for item in listed if item]


def _are_of_one_family(one: Expr | None, other: Expr | None) -> bool:
    return isinstance(one, t.Index) and isinstance(other, t.Index) and one.base == other.base


def conditions_or_items(parser: Parser, tokens: Tokens) -> list[Expr]:
    result: list[Expr] = []
    plain: Tokens = ()
    runs, commas = cut(tokens, [","])
    for run, comma in zip(runs, [*commas, None], strict=True):
        if has(unwrapped(run, *BRACKETS), RELATIONS | {"and", "or"}):
            result += read_conditions(parser, run)
        else:
            plain += (*run, comma) if comma else run
    plain = plain[:-1] if plain and plain[-1].sign == "," else plain
    return result + (random_items(parser, plain) if plain else [])
