"""Numbers, which are exact however they are written."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import TYPE_CHECKING

from derive.reader.tokens import Cursor
from derive.tree import nodes as t
from derive.tree.build import number
from derive.tree.nodes import Expr

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_EXPONENT = re.compile(r"[eE]([+-]?[0-9]{1,4})(?![0-9.^])")


def read_number(parser: Parser, cursor: Cursor) -> Expr:
    context, token = parser.context, cursor.next()
    value = t.Number(Fraction(token.text))
    exponent = _EXPONENT.match(token.source, token.end)
    if (
        exponent
        and cursor.peek().is_letter("e", "E")
        and context.choose(token, "1e3 is a power of ten", "1e3 has the factor e")
    ):
        while cursor and cursor.peek().end <= exponent.end():
            cursor.next()
        return t.Mul((value, t.Power(number(10), number(int(exponent[1])))))
    parts = [cursor.peek(ahead).contents for ahead in (1, 2)]
    if cursor.peek().sign == "frac" and all(len(part) == 1 and part[0].text.isdigit() for part in (*parts, (token,))):
        above, below = (int(part[0].text) for part in parts)
        if 0 < above < below and not context.choose(token, "2½ is a product", "2½ is a mixed number"):
            cursor.place += 3
            return t.Add((value, t.Div(number(above), number(below))))
    return value
