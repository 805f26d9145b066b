"""Integrals and limits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from derive.reader.formulas.conditions import member, read_collection, read_conditions
from derive.reader.formulas.fitting import fit_sum, mismatch
from derive.reader.formulas.names import look_up, take_name, undeclared_symbol, whole_name
from derive.reader.spelling import spell
from derive.reader.tokens import RELATIONS, Cursor, Token, Tokens, cut, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import like
from derive.tree.nodes import INFINITY, ZERO, Expr, Symbol

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def read_integral(parser: Parser, cursor: Cursor) -> Expr:
    start, sign = cursor.place, cursor.next()
    below, above = cursor.scripts()
    integrand, written = _split_integrand(parser, cursor, sign)
    inner, variable = bind_variable(parser, written, sign)
    place = cursor.since(start)
    domain: list[Expr] = []
    if below and not above and not has(below, RELATIONS) and spell(below) != spell(written):
        domain = list(member(inner, variable, read_collection(parser, below, sign), below))
    elif below and not above and has(below, RELATIONS):
        domain = read_conditions(inner, below)
    elif not above:
        domain = list(parser.context.domain([variable]))
    if integrand:
        body = inner.expression(integrand)
    else:  # ∫ dx f(x)
        body = t.ONE if cursor.peek().sign in ("end", "+", "-") else inner.operand(cursor)
    if not above:
        if any(
            isinstance(each, t.Belongs | t.OneOf) and getattr(each, "collection", "integers") == "integers"
            for each in domain
        ):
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


def read_limit(parser: Parser, cursor: Cursor) -> Expr:
    context, head = parser.context, cursor.next()
    sides, arrows = cut(cursor.script("_"), ["to", "from above", "from below"])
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
    body = inner.operand(cursor)
    while cursor.peek().sign in ("+", "-") and any(token.text == sides[0][0].text for token in _flat(cursor.rest)):
        if any(token.word == "lim" for token in cursor.rest):
            break
        body = fit_sum(context, [body, inner.signed(cursor)], (head,))
    side: Literal["both", "above", "below"] = (
        "both" if direction == "to" else "above" if "above" in direction else "below"
    )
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
    else:
        symbol = (
            like(name, parser.expression(tokens))
            if found and not found.indices and not isinstance(found.entry, t.Function)
            else Symbol(name)
        )
        symbol = Symbol(name, symbol.axes)
    return parser.binding(name, symbol), symbol


def _flat(tokens: Tokens) -> list[Token]:
    return [each for token in tokens for each in (token, *_flat(token.inside))]


def _split_integrand(parser: Parser, cursor: Cursor, sign: Token) -> tuple[Tokens, Tokens]:
    """Moves the cursor past the differential that belongs to this integral; returns the integrand and the variable."""
    tokens, depth = cursor.rest, 0
    for at, token in enumerate(tokens):
        depth += token.sign == "int"
        is_numerator = at > 0 and tokens[at - 1].sign == "frac" and at + 1 < len(tokens)
        if is_numerator and not tokens[at + 1].contents[0].is_letter("d"):  # ∫ dx / x
            above = token.contents
            inside = next(
                (place for place in range(len(above)) if _differential_end(parser, above, place) == len(above)), None
            )
            if inside is not None and (depth := depth - 1) < 0:
                cursor.place += at + 2
                numerator = above[:inside] or (token._replace(kind="number", text="1", inside=()),)
                return (*tokens[:at], token._replace(kind="group", text="{}", inside=numerator), tokens[at + 1]), above[
                    inside + 1 :
                ]
        elif (end := _differential_end(parser, tokens, at)) and (depth := depth - 1) < 0:
            cursor.place += end
            integrand = tokens[:at]
            return integrand[:-1] if integrand and integrand[-1].sign == "cdot" else integrand, tokens[at + 1 : end]
    raise error(r"this integral has no differential: end it with \, dx", sign)


def _differential_end(parser: Parser, tokens: Tokens, at: int) -> int | None:
    """Where a differential that starts here ends. A d that the user declared is one only at the end of a term."""
    if not tokens[at].is_letter("d") or at + 1 == len(tokens) or (at and tokens[at - 1].sign in ("^", "_", "frac")):
        return None
    cursor = Cursor(tokens[at + 1 :])
    if cursor.peek().sign == "{}" and whole_name(cursor.peek().inside):
        cursor.next()
    elif cursor.peek().kind == "letter" and not cursor.peek().is_letter("d"):
        take_name(cursor)
    else:
        return None
    if cursor.peek().sign == "^" and cursor.peek(1).text == "2" and cursor.peek(2).sign in ("end", "+", "-"):
        cursor.place += 2
    following = cursor.peek()
    ends_term = following.sign in ("end", "+", "-", "int", "cdot", "/", "at") or following.is_letter("d")
    is_declared = parser.context.knows("d") or "d" in parser.context.survey.sizes
    is_tight = tokens[at].end == tokens[at + 1].start and following.sign != "^"
    return (
        at + 1 + cursor.place
        if ends_term
        or tokens[at].upright
        or (not is_declared and following.sign != "^")
        or (is_tight and not _has_d(tokens[at + 2 :]))
        else None
    )


def _has_d(tokens: Tokens) -> bool:
    return any(token.is_letter("d") for token in tokens)
