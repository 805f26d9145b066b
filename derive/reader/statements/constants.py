"""A constant that a claim drops, and the variables that it is free of."""

import re

from derive.reader.formulas.names import look_up, take_name
from derive.reader.formulas.parser import Parser
from derive.reader.spelling import spell
from derive.reader.tokens import (
    RELATIONS,
    Cursor,
    Token,
    Tokens,
    error,
    has,
    runs_in,
    split,
)
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import children, contains
from derive.tree.variables import is_plain

_CONSTANTS = ("const", "constant", "constants", "cst", "cte")
_FREE_OF = re.compile("(const|constants?|terms?)(wrt|in|independentof|not(involving|containing|dependingon))")


def without_variable(tokens: Tokens) -> tuple[Tokens, list[Tokens]]:
    r"""Takes the w off a last `\text{const w.r.t. } w`."""
    for at, token in enumerate(tokens[:-1]):
        if token.word and _FREE_OF.fullmatch(token.word) and not has(tokens[at:], RELATIONS):
            return (*tokens[:at], token._replace(text="const")), [tokens[at + 1 :]]
    return tokens, []


def without_constant(parser: Parser, side: Tokens, chain: list[Tokens], is_about_density: bool) -> Tokens:
    """Without a last `+ const` or `+ C`; after a density, `+ c` and `+ C_1` are dropped constants too."""
    *earlier, last = split(side, "+", "-")
    if len(last) == 1 and last[0].word in _CONSTANTS:
        return side[:-2]
    is_numbered = len(last) == 3 and last[1].sign == "_" and last[2].contents[0].kind == "number"
    if not (earlier and (len(last) == 1 or (is_numbered and is_about_density))):
        return side
    if not last[0].is_letter(*("Cc" if is_about_density else "C")) or look_up(parser, take_name(Cursor(last))[0]):
        return side
    letter = last[0].text
    count = sum(token.is_letter(letter) for run in chain for inner in runs_in(run) for token in inner)
    ends = [spell(split(run, "+", "-")[-1][:1]) == letter for run in chain]
    return side[: -len(last) - 1] if count == sum(ends) and not ends[0] else side


def varying_variables(sides: list[Expr], sign: Token) -> tuple[Expr, ...]:
    """What stands left of the bar, in the first side that has a density; or else the only symbol."""
    densities = [_outermost_densities(side) for side in sides]
    points = [_free_points(found, side) for found, side in zip(densities, sides, strict=True)]
    for side_points, found in zip(points, densities, strict=True):
        if len(found) == 1 and side_points:
            return tuple(side_points)
    candidates = next((each for each in points if each), None)
    if candidates is None:
        symbols = {symbol for side in sides for symbol in side.free}
        candidates = list(symbols - {size for symbol in symbols for size in symbol.free - {symbol}})
    if len(candidates) != 1:
        raise error(
            r"it is unclear which variable the constant is free of: put it left of a bar, as in p(w \mid t)", sign
        )
    return tuple(candidates)


def _free_points(densities: list[t.Density], side: Expr) -> list[Expr]:
    points = (point for density in densities for point in density.at)
    return list(dict.fromkeys(point for point in points if is_plain(point) and point.free <= side.free))


def _outermost_densities(expr: Expr) -> list[t.Density]:
    if isinstance(expr, t.Density):
        return [expr]
    if isinstance(expr, t.Law) or not contains(expr, t.Density):
        return []
    return list(dict.fromkeys(each for child in children(expr) for each in _outermost_densities(child)))
