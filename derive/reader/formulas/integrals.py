"""Integrals and limits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.fitting import fit_sum, mismatch
from derive.reader.formulas.names import look_up, take_name, undeclared_symbol, whole_name
from derive.reader.formulas.sets import member, read_collection
from derive.reader.spelling import spell
from derive.reader.survey import terms_with
from derive.reader.tokens import RELATIONS, Cursor, Token, Tokens, cut, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import like
from derive.tree.nodes import INFINITY, ZERO, Expr, Symbol

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_ENDS_TERM = ("end", "+", "-", "int", "cdot", "/", "at")
_SIDES: dict[str, Literal["both", "above", "below"]] = {"to": "both", "from above": "above", "from below": "below"}


def read_integral(parser: Parser, cursor: Cursor) -> Expr:
    start, sign = cursor.place, cursor.next()
    below, above = cursor.scripts()
    integrand, written = _split_integrand(parser, cursor, sign)
    inner, variable = bind_variable(parser, written, sign)
    place = cursor.since(start)
    domain = [] if above else _domain(inner, variable, below, written, sign)
    if integrand:
        body = inner.expression(integrand)
    else:  # ∫ dx f(x)
        body = t.ONE if cursor.sign in ("end", "+", "-") else inner.operand(cursor)
    if not above:
        if any(map(_is_discrete, domain)):
            raise error(rf"{variable.name} takes whole values only: write a \sum", *place)
        return t.Integral(body, variable, None, None, tuple(domain))
    lower, upper = parser.expression(split(below, "=")[-1], sign), parser.expression(split(above, "=")[-1], sign)
    if not variable.shape.is_scalar:
        if (lower, upper) != (t.Neg(INFINITY), INFINITY):
            raise error("limits are for a scalar variable: integrate an array over its domain", *place)
        return t.Integral(body, variable)
    if not (lower.shape.is_scalar and upper.shape.is_scalar):
        raise mismatch(parser.context, place, lower, upper)
    return t.Integral(body, variable, lower, upper)


def _domain(parser: Parser, variable: Symbol, below: Tokens, written: Tokens, sign: Token) -> Sequence[Expr]:
    """Of an integral without limits, which may have conditions, a set or just its variable below it."""
    if has(below, RELATIONS):
        return read_conditions(parser, below)
    if below and spell(below) != spell(written):
        return member(parser, variable, read_collection(parser, below, sign), below)
    return parser.context.domain([variable])


def _is_discrete(condition: Expr) -> bool:
    return isinstance(condition, t.OneOf) or (isinstance(condition, t.Belongs) and condition.collection == "integers")


def read_limit(parser: Parser, cursor: Cursor) -> Expr:
    context, head = parser.context, cursor.next()
    sides, arrows = cut(cursor.script("_"), _SIDES)
    if len(arrows) != 1:
        raise error(r"say what tends where, as in \lim_{x \to 0}", head)
    inner, variable = bind_variable(parser, sides[0], head)
    target, direction = sides[1], arrows[0].text
    mark = unwrapped(target[-1:])
    if len(target) > 1 and len(mark) == 1 and mark[0].sign in ("+", "-"):
        direction = "from above" if mark[0].sign == "+" else "from below"
        target = target[:-2] if target[-2].sign == "^" else target[:-1]
    point = parser.expression(target, head)
    if not variable.shape.is_scalar:
        raise error("a limit is taken in a scalar variable", *sides[0])
    terms = [inner.operand(cursor)]
    terms += [inner.signed(cursor) for _ in terms_with(cursor, {sides[0][0].text})]
    body, side = fit_sum(context, terms, (head,)), _SIDES[direction]
    if side == "both" and point == ZERO and t.Relation(">", variable, ZERO) in context.facts:
        side = "above"
    is_count = variable.name in context.survey.sizes or (variable not in context.declared and variable.name in "nNmk")
    integer = point == INFINITY and (is_count or t.Belongs(variable, "integers") in context.facts)
    return t.Limit(body, variable, point, side, integer)


def bind_variable(parser: Parser, tokens: Tokens, around: Token) -> tuple[Parser, Symbol]:
    """The variable of an integral or a limit: the case's symbol of that name, or a new one that hides a definition."""
    named = whole_name(unwrapped(tokens, "()"))
    if named is None:
        raise error("one variable should stand here", *(tokens or (around,)))
    written, squared = named
    found = look_up(parser, written, "^2" * squared)
    name = written.name() + "^2" * squared
    if found and found.indices:
        raise error("one member of a family cannot be the variable here: give it a name of its own", *tokens)
    if found and isinstance(found.entry, Symbol) and not found.entry.family:
        symbol = found.entry
    elif found is None and not squared:
        symbol = undeclared_symbol(parser.context, (name, 0), written.letter.bold)
    elif found and not isinstance(found.entry, t.Function):
        symbol = Symbol(name, like(name, parser.expression(tokens)).axes)
    else:
        symbol = Symbol(name)
    return parser.binding(name, symbol), symbol


def _split_integrand(parser: Parser, cursor: Cursor, sign: Token) -> tuple[Tokens, Tokens]:
    """Moves the cursor past the differential that belongs to this integral; returns the integrand and the variable."""
    tokens, start, depth = cursor.tokens, cursor.place, 0
    for at in range(start, len(tokens)):
        token = tokens[at]
        depth += token.sign == "int"
        is_numerator = at > start and tokens[at - 1].sign == "frac" and at + 1 < len(tokens)
        if is_numerator and not tokens[at + 1].contents[0].is_letter("d"):  # ∫ dx / x
            above = token.contents
            ending = [place for place in range(len(above)) if _differential_end(parser, above, place) == len(above)]
            if ending and (depth := depth - 1) < 0:
                cursor.place = at + 2
                numerator = token.standing_for(
                    "group", "{}", above[: ending[0]] or (token.standing_for("number", "1"),)
                )
                return (*tokens[start:at], numerator, tokens[at + 1]), above[ending[0] + 1 :]
        elif (end := _differential_end(parser, tokens, at, start)) and (depth := depth - 1) < 0:
            cursor.place = end
            has_dot = at > start and tokens[at - 1].sign == "cdot"
            return tokens[start : at - has_dot], tokens[at + 1 : end]
    raise error(r"this integral has no differential: end it with \, dx", sign)


def _differential_end(parser: Parser, tokens: Tokens, at: int, start: int = 0) -> int | None:
    """Where a differential that starts here ends. A d that the user declared is one only at the end of a term."""
    mark, cursor = tokens[at], Cursor(tokens, at + 1)
    if not mark.is_letter("d") or (at > start and tokens[at - 1].sign in ("^", "_", "frac")):
        return None
    if cursor.sign == "{}" and whole_name(cursor.peek().inside):
        cursor.next()
    elif cursor.peek().kind == "letter" and not cursor.peek().is_letter("d"):
        take_name(cursor)
    else:
        return None
    if cursor.sign == "^" and cursor.peek(1).text == "2" and cursor.peek(2).sign in ("end", "+", "-"):
        cursor.place += 2
    if mark.upright or cursor.sign in _ENDS_TERM or cursor.peek().is_letter("d"):
        return cursor.place
    if cursor.sign == "^":
        return None
    is_tight_and_last = mark.end == tokens[at + 1].start and not any(each.is_letter("d") for each in tokens[at + 2 :])
    return cursor.place if is_tight_and_last or not parser.context.is_spoken_for("d") else None
