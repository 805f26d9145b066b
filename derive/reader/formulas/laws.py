"""The random variables inside a bracket, and the conditions after its bar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from derive.printer import latex
from derive.reader.context import Context
from derive.reader.formulas import series
from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.names import look_up, whole_name
from derive.reader.inference import stem
from derive.reader.tokens import BRACKETS, RELATIONS, Token, Tokens, cut, error, has, split, unwrapped
from derive.reader.vocabulary import GREEK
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
            if _is_foreign(context, item, values):
                context.doubts.append(f"nothing says what {latex(item)} is: name the random variables after the bar")
        elif pair := observation(context, item):
            observed.append(pair[0])
            at.append(pair[1])
        else:
            events.append(item)
    model = context.ancestry([*values, *events, *observed])
    return t.Law(tuple(values), model, tuple(events), tuple(observed), tuple(at))


def _is_foreign(context: Context, item: Expr, values: Sequence[Expr]) -> bool:
    """Whether it is a name that nothing else mentions, and so may be meant for some of the draws."""
    if not isinstance(item, t.Symbol) or item not in context.shapeless or item in context.declared:
        return False
    is_parameter = stem(item.name) in GREEK
    return not is_parameter and not any(item in each.free for each in (*values, *context.draws.values()))


def is_random_name(parser: Parser, tokens: Tokens) -> bool:
    """As X, X_i and X̄ may be. Nothing else is read."""
    named = whole_name(tokens) if parser.context.draws else None
    if not named or named[1] or named[0].letter.kind != "letter":
        return False
    letter = named[0].letter
    is_known = look_up(parser, named[0]) or letter.text.startswith(r"\bar{")
    return bool(is_known) and parser.context.is_random(parser.expression(tokens))


def is_condition(item: Expr) -> bool:
    return isinstance(item, t.Relation | t.Logic | t.OneOf | t.Belongs)


def observation(context: Context, item: Expr) -> tuple[Expr, Expr] | None:
    """What is seen and its value, for `x` or `x = 1`. None for an event such as `x > 1`."""
    if isinstance(item, t.Relation) and item.operator == "=" and not context.is_random(item.right):
        return item.left, item.right
    return None if is_condition(item) else (item, item)


def random_items(parser: Parser, tokens: Tokens) -> list[Expr]:
    """With x_1, …, x_n as one item."""
    listed = series.read_listed(parser, [_with_data_named(parser, item) for item in split(tokens, ",")])
    while None in listed:
        dots = listed.index(None)
        first = max(dots - 1, 0)
        while first and _are_of_one_family(listed[first - 1], listed[dots - 1]):
            first -= 1
        listed[first : dots + 2] = [series.as_array(parser, listed[first : dots + 2], tokens)]
    return [item for item in listed if item]


def _with_data_named(parser: Parser, item: Tokens) -> Tokens:
    """The 𝒟 of p(θ | 𝒟) is the one variable on which no other depends."""
    context = parser.context
    if len(item) != 1 or item[0].text not in ("D", r"\mathcal{D}", "data") or context.is_spoken_for(item[0].text):
        return item
    parents = {symbol for draw in context.draws.values() for symbol in draw.distribution.free}
    last = [symbol for symbol in context.draws if symbol not in parents]
    if len(last) != 1 or (len(context.draws) == 1 and not context.draws[last[0]].indices) or not context.subject:
        return item
    context.assuming.append(f"the data are {last[0].name}")
    return (item[0].standing_for("letter", last[0].name),)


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
