"""Derivatives, evaluation bars, integrals and limits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from derive.reader.conditions import member, read_collection, read_conditions
from derive.reader.fitting import broadcast, fit, fit_sum, mismatch
from derive.reader.names import look_up, take_name, undeclared_symbol, whole_name
from derive.reader.spelling import spell
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, cut, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import apply, like, rational_value, transpose
from derive.tree.nodes import INFINITY, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_name, names_in, root_symbol, substitute, walk
from derive.tree.variables import is_plain

if TYPE_CHECKING:
    from derive.reader.parser import Parser

HIGHEST_ORDER = 12


def is_derivative(parser: Parser, command: Token, above: Tokens, below: Tokens) -> bool:
    if above[0].sign == "partial":
        return True
    if not (above[0].is_letter("d") and below[0].is_letter("d") and len(below) > 1) or has(below, ["+", "-"]):
        return False
    if (
        below[1].kind != "letter"
        and below[1].sign != "{}"
        and below[1].word not in ("log", "ln")
        and not _is_square(below[1])
    ):
        return False
    if above[0].upright or not (parser.context.knows("d") or "d" in parser.context.survey.sizes) or len(above) == 1:
        return True
    return parser.context.choose(command, "d/d is a derivative", "d/d is a fraction")


def read_derivative(parser: Parser, above: Tokens, below: Tokens, cursor: Cursor) -> Expr:
    top = Cursor(above[1:])
    order = _order(parser, top.script("^"))
    marks = [
        at
        for at, token in enumerate(below)
        if token.sign == "partial" or (token.is_letter("d") and above[0].is_letter("d"))
    ]
    if marks[:1] != [0]:
        raise error(r"each variable below needs its \partial", *below)
    written = [below[start + 1 : end] for start, end in zip(marks, [*marks[1:], len(below)], strict=True)]
    if order > len(written):
        written = [base for tokens in written for base in _repeated(parser, tokens)]
    if order != len(written):
        raise error(f"the order above is {order}, but below it is {len(written)}", *above, *below)
    variables = [read_variable(parser, tokens, below[0], transposed_too=True) for tokens in written]
    body = parser.expression(top.rest) if top else _operand(parser, cursor)
    if len(variables) == 2 and isinstance(variables[1], t.Transpose):  # ∂x ∂yᵀ has a row for each entry of x
        variables = variables[::-1]
    for variable in reversed(variables):
        body = differentiate(parser, body, variable, (*above, *below))
    return body


def read_gradient(parser: Parser, cursor: Cursor) -> Expr:
    start, sign = cursor.place, cursor.next()
    below, above = cursor.scripts()
    order = _order(parser, above)
    items = split(below, ",")
    if len(below) == 2 and all(token.kind == "letter" for token in below):  # ∇²_{xx}
        items = [below[:1], below[1:]]
    if len(items) > 1 and len(items) != order and (sign.text == "nabla" or above):
        raise error("take the gradient in one variable at a time", *below)
    variables = [read_variable(parser, item, sign) for item in items] if below else []
    if not below and sign.text == "partial":
        raise error(r"write a derivative as \frac{\partial f}{\partial x} or \partial_x f", sign)
    body = _operand(parser, cursor) if below else parser.factor(cursor)
    if not below:
        return _gradient_of_call(parser, body, order, cursor.since(start))
    for variable in reversed(variables * order if len(variables) == 1 else variables):
        body = differentiate(parser, body, variable, cursor.since(start))
    return body


def read_variable(parser: Parser, tokens: Tokens, around: Token, transposed_too: bool = False) -> Expr:
    """What can be varied: x, x_i, σ², Σ⁻¹, log σ or a defined name."""
    variable = parser.expression(tokens, around)
    inner = variable.operand if transposed_too and isinstance(variable, t.Transpose) else variable
    if isinstance(inner, t.Power) and rational_value(inner.exponent) in (2, -1, -2):
        if rational_value(inner.exponent) == -1 or not inner.shape.is_matrix:
            inner = inner.base
    elif isinstance(inner, t.Apply) and inner.function == "log":
        inner = inner.arguments[0]
    elif isinstance(inner, t.Named) and not inner.arguments:
        return variable
    if not is_plain(inner):
        raise error("this is no variable: give it a name, and write the formula in that name", *tokens)
    return variable


def differentiate(parser: Parser, body: Expr, variable: Expr, place: Tokens) -> Expr:
    context = parser.context
    if isinstance(variable, t.Transpose):
        result = differentiate(parser, body, variable.operand, place)
        return transpose(result) if body.shape.is_scalar else result
    if isinstance(variable, Symbol) and variable.family:
        raise error(f"{variable.name} is a family: differentiate in one member", *place)
    if not (body.shape.is_scalar or variable.shape.is_scalar or (body.shape.is_vector and variable.shape.is_vector)):
        raise error("this derivative has more than two axes: differentiate one entry, or write vec", *place)
    root = root_symbol(variable)
    if isinstance(variable, t.Named) and variable not in walk(body):
        raise error(f"the formula is not written in {variable.name}", *place)
    if isinstance(body, Symbol | t.Index) and root_symbol(body) not in (root, None):
        context.doubts.append(
            "nothing says how the two symbols of a derivative depend on each other: define one with :="
        )
    return t.Derivative(
        body, variable, variable.shape.is_matrix and body.shape.is_scalar and _is_symmetric(parser, root)
    )


def evaluated_at(parser: Parser, body: Expr, cursor: Cursor) -> Expr:
    """After the bar: _{x = a}, or the two limits of an antiderivative."""
    bar = cursor.peek(-1)
    below, above = cursor.scripts()
    if not below:
        raise error(r"say where to evaluate, as in \right|_{x = a}", bar)
    if not has(below, ["="]):
        ends = {symbol for end in (below, above) if end for symbol in parser.expression(end).free}
        moving = [each.variable for each in walk(body) if isinstance(each, t.Derivative)] or sorted(
            body.free - ends, key=repr
        )
        if len(moving := list(dict.fromkeys(moving))) > 1:
            moving = [each for each in moving if each not in parser.context.declared]
        if len(moving) != 1:
            raise error(r"name the variable, as in \right|_{x = a}", *below)
        lower = _at(parser, body, moving, [below])
    else:
        pairs = [split(item, "=") for item in split(below, ",")]
        if any(len(pair) != 2 for pair in pairs):
            raise error(r"write each value as in x = a", *below)
        moving = [read_variable(parser, pair[0], bar) for pair in pairs]
        lower = _at(parser, body, moving, [pair[1] for pair in pairs])
    if not above:
        return lower
    return fit_sum(parser.context, [_at(parser, body, moving[:1], split(above, "=")[-1:]), t.Neg(lower)], (bar,))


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


def _is_square(token: Token) -> bool:
    return token.sign == "()" and whole_name(token.inside) is not None


def _order(parser: Parser, tokens: Tokens) -> int:
    value = rational_value(parser.expression(tokens)) if tokens else 1
    if value is None or value.denominator != 1 or not 1 <= value <= HIGHEST_ORDER:
        raise error(f"the order of a derivative is a whole number up to {HIGHEST_ORDER}", *tokens)
    return int(value)


def _repeated(parser: Parser, tokens: Tokens) -> list[Tokens]:
    """x x for the x² of ∂x², which may also be written ∂²x."""
    if len(tokens) > 2 and tokens[0].sign == "^":
        return [tokens[2:]] * _order(parser, tokens[1].contents)
    if len(tokens) > 2 and tokens[-2].sign == "^" and tokens[-1].contents[0].kind == "number":
        return [tokens[:-2]] * _order(parser, tokens[-1].contents)
    return [tokens]


def _operand(parser: Parser, cursor: Cursor) -> Expr:
    """The product that follows; a bracket or a further derivative may also end it."""
    first = cursor.peek()

    def stop(at: Cursor) -> bool:
        token = at.peek(1) if at.peek().sign in ("cdot", "times") else at.peek()
        is_derivative_next = token.sign == "nabla" or (
            token.sign == "frac" and has(at.peek(1 + (token is not at.peek())).contents[:1], ["partial"])
        )
        ends_here = (
            is_derivative_next
            or at.peek().sign in ("cdot", "times")
            or (first.sign in BRACKETS and at.peek(-1) is first)
        )
        return ends_here and not parser.context.choose(
            at.peek(), "the derivative takes the whole product", "the derivative ends before this factor"
        )

    return t.Neg(parser.operand(cursor)) if cursor.take("-") else parser.operand(cursor, stop)


def _is_symmetric(parser: Parser, root: Symbol | None) -> bool:
    for fact in parser.context.domain([root] if root else []):
        while isinstance(fact, t.ForAll):
            fact = fact.condition
        if isinstance(fact, t.Relation):
            sides = [side for side in (fact.left, fact.right) if is_plain(side) and root_symbol(side) == root]
            is_mirrored = fact.operator == "=" and fact.left == transpose(fact.right)
            if sides and (is_mirrored or fact.operator in ("succ", "succeq")):
                return True
    return False


def _gradient_of_call(parser: Parser, call: Expr, order: int, place: Tokens) -> Expr:
    """∇f(a) is the gradient of f, at a."""
    from derive.reader.context import Definition
    from derive.reader.definitions import gradient_pattern

    arguments = call.arguments if isinstance(call, t.Call | t.Named) else ()
    if len(arguments) != 1:
        raise error(r"name the variable, as in \nabla_w", *place)
    if isinstance(call, t.Call):
        point = (
            arguments[0] if isinstance(arguments[0], Symbol) else like(fresh_name(names_in(call), "uvs"), arguments[0])
        )
        body: Expr = t.Call(call.function, call.indices, (point,), call.primes)
    else:
        definition = parser.context.entries.get((call.name, 0))  # type: ignore[attr-defined]
        if not isinstance(definition, Definition):
            raise error(r"name the variable, as in \nabla_w", *place)
        point, body = gradient_pattern(parser, definition, arguments[0])
    for _ in range(order):
        body = differentiate(parser, body, point, place)
    return substitute(body, {point: arguments[0]})


def _at(parser: Parser, body: Expr, variables: list[Expr], values: list[Tokens]) -> Expr:
    points = [parser.expression(tokens) for tokens in values]
    if any(not point.free.isdisjoint(variables[:at] + variables[at + 1 :]) for at, point in enumerate(points)):
        raise error("one of these values mentions another's variable: evaluate in two steps", *values[0])
    for variable, value, place in zip(variables, points, values, strict=True):
        if isinstance(variable, t.Power) and variable.exponent == t.TWO:
            variable, value = variable.base, apply("sqrt", value)
        if not isinstance(variable, Symbol):
            raise error("only a whole symbol can be given a value here", *place)
        if value in (INFINITY, t.Neg(INFINITY)):
            body = t.Limit(body, variable, value)
        else:
            body = fit(
                parser.context, t.At(body, variable, broadcast(parser.context, [variable, value], False)[1]), place
            )
    return body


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
