"""Numbers, which are exact however they are written."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING

from derive.reader.tokens import Cursor, Tokens, split
from derive.tree import nodes as t
from derive.tree.build import number, rational_value
from derive.tree.nodes import Expr

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_EXPONENT = re.compile(r"[eE]([+-]?[0-9]{1,4})(?![0-9.^])")


def read_number(parser: Parser, cursor: Cursor) -> Expr:
    context, token = parser.context, cursor.next()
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
