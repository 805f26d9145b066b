"""Numbers, which are exact however they are written."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING

from derive.reader.formulas.sets import read_size
from derive.reader.tokens import Cursor, Tokens, is_just, split
from derive.tree import nodes as t
from derive.tree.build import number, rational_value
from derive.tree.nodes import Expr

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_EXPONENT = re.compile(r"[eE]([+-]?[0-9]{1,4})(?![0-9.^])")


def read_number(parser: Parser, cursor: Cursor) -> Expr:
    context, token = parser.context, cursor.next()
    if token.text == "1" and _is_vector_of_ones(parser, cursor):
        size = read_size(parser, length, token) if (length := cursor.script("_")) else context.sizes.unknown()
        return t.Filled(1, size, t.ONE)
    if token.text == "11" and _is_transposed(parser, cursor):
        ones = t.Filled(1, context.sizes.unknown(), t.ONE)
        cursor.script("^")
        return t.Mul((ones, t.Transpose(ones)))
    value = t.Number(Fraction(int(token.text) if token.text.isdigit() else token.text))
    exponent = cursor.peek().is_letter("e", "E") and _EXPONENT.match(token.source, token.end)
    if exponent and context.choose(token, "1e3 is a power of ten", "1e3 has the factor e"):
        while cursor and cursor.peek().end <= exponent.end():
            cursor.next()
        return t.Mul((value, t.Power(number(10), number(int(exponent[1])))))
    parts = [cursor.peek(ahead).contents for ahead in (1, 2)] if cursor.sign == "frac" else []
    if parts and all(len(part) == 1 and part[0].text.isdigit() for part in (*parts, (token,))):
        above, below = (int(part[0].text) for part in parts)
        if 0 < above < below and not context.choose(token, "2½ is a product", "2½ is a mixed number"):
            cursor.place += 3
            return t.Add((value, t.Div(number(above), number(below))))
    return value


def _is_vector_of_ones(parser: Parser, cursor: Cursor) -> bool:
    """Of the 1 just read. Nobody transposes the number or gives it a size, and few write it after another factor."""
    if cursor.sign == "_" or _is_transposed(parser, cursor):
        return not is_just(cursor.peek(1).contents, "+", "-")
    before = cursor.peek(-2)
    is_transpose, is_script = before.text in ("top", "T"), cursor.peek(-3).sign in ("^", "_", "frac")
    follows_factor = is_transpose or ((before.kind == "letter" or before.sign == "()") and not is_script)
    return follows_factor and not parser.context.choose(cursor.peek(-1), "1 is a number", "1 is a vector of ones")


def _is_transposed(parser: Parser, cursor: Cursor) -> bool:
    mark = cursor.peek(1).contents if cursor.sign == "^" else ()
    return len(mark) == 1 and (mark[0].sign == "top" or (mark[0].text == "T" and not parser.context.is_spoken_for("T")))


def decimals_shown(parser: Parser, tokens: Tokens) -> int | None:
    """How many places a decimal such as 0.25, 2.5 × 10^{-3} or 25% shows."""
    tokens = tokens[1:] if tokens[0].sign in ("+", "-") else tokens
    if len(tokens) == 1 and tokens[0].text.endswith("matrix"):
        places = {decimals_shown(parser, cell) for cell in split(tokens[0].inside, "&", "row") if cell}
        return places.pop() if len(places) == 1 else None
    if not tokens or tokens[0].kind != "number":
        return None
    digits, rest = tokens[0].text, [token.text for token in tokens[1:]]
    shown, zeros = len(digits.partition(".")[2]), len(digits) - len(digits.rstrip("0"))
    if not shown and 0 < zeros < len(digits):
        if not parser.context.choose(tokens[0], "each zero is a digit shown", "the last zeros only fill up"):
            shown = -zeros
    if rest[:1] in (["times"], ["cdot"]) and rest[1:3] == ["10", "^"] and len(rest) == 4:
        power = rational_value(parser.expression(tokens[-1].contents))
        return shown - int(power) if power is not None and power.denominator == 1 else None
    return shown if not rest else shown + 2 if rest == ["%"] else None
