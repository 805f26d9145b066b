"""Derivatives, and the bar that evaluates them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.reader.context import Definition
from derive.reader.formulas.definitions import HIGHEST_DERIVATIVE, gradient_pattern
from derive.reader.formulas.fitting import broadcast, fit, fit_sum
from derive.reader.formulas.names import take_name, whole_name
from derive.reader.inference import is_unknown
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, error, has, split
from derive.tree import nodes as t
from derive.tree.build import apply, like, rational_value, transpose
from derive.tree.nodes import INFINITY, Expr, Symbol
from derive.tree.traversal import fresh_name, names_in, root_symbol, substitute, walk
from derive.tree.variables import is_plain

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def is_derivative(parser: Parser, command: Token, above: Tokens, below: Tokens) -> bool:
    if above[0].sign == "partial":
        return True
    mark = above[0].text
    has_marks = above[0].is_letter("d", r"\delta") and below[0].is_letter(mark)
    if not has_marks or len(below) < 2 or has(below, ["+", "-"]):
        return False
    variable = below[1]
    is_bracketed_name = variable.sign == "()" and whole_name(variable.inside) is not None
    if not (variable.kind == "letter" or variable.sign == "{}" or variable.word in ("log", "ln") or is_bracketed_name):
        return False
    is_taken = parser.context.is_spoken_for(mark)
    if mark == "d" and (above[0].upright or len(above) == 1 or not is_taken):
        return True
    if mark != "d" and is_taken:
        return False
    return parser.context.choose(command, f"{mark}/{mark} is a derivative", f"{mark}/{mark} is a fraction")


def read_derivative(parser: Parser, above: Tokens, below: Tokens, cursor: Cursor) -> Expr:
    top = Cursor(above[1:])
    order = _order(parser, top.script("^"))
    signs = (above[0].text,) if above[0].kind == "letter" else ()
    marks = [at for at, token in enumerate(below) if token.sign == "partial" or token.is_letter(*signs)]
    if marks[:1] != [0]:
        raise error(r"each variable below needs its \partial", *below)
    written = [below[start + 1 : end] for start, end in zip(marks, [*marks[1:], len(below)], strict=True)]
    if order > len(written):
        written = [base for tokens in written for base in _repeated(parser, tokens)]
    if order != len(written):
        raise error(f"the order above is {order}, but below it is {len(written)}", *above, *below)
    variables = [read_variable(parser, tokens, below[0], transposed_too=True) for tokens in written]
    body = function = parser.expression(top.rest) if top else _body(parser, cursor, variables)
    if len(variables) == 2 and isinstance(variables[1], t.Transpose):  # ∂x ∂yᵀ has a row for each entry of x
        variables = variables[::-1]
    for variable in reversed(variables):
        body = differentiate(parser, body, variable, (*above, *below))
    if cursor.sign == "()" and whole_name(top.rest) and isinstance(function, t.Named) and function.arguments:
        return _at_arguments(parser, body, function, cursor)
    return body


def _at_arguments(parser: Parser, derivative: Expr, function: t.Named, cursor: Cursor) -> Expr:
    """The (a, b) of ∂f/∂x (a, b), unless it is a factor."""
    items = split(cursor.peek().inside, ",", ";")
    if len(items) != len(function.arguments):
        return derivative
    if len(items) == 1 and not parser.context.choose(
        cursor.peek(), "df/dx (a) is taken at a", "df/dx (a) is a product"
    ):
        return derivative
    cursor.next()
    moved = [
        (name, item) for name, item in zip(function.arguments, items, strict=True) if parser.read_ahead(item) != name
    ]
    return _at(parser, derivative, [name for name, _ in moved], [item for _, item in moved])


def read_with_slash(parser: Parser, cursor: Cursor) -> Expr | None:
    """dy/dx or ∂²f/∂x∂y; else leaves the cursor alone."""
    mark, above = cursor.peek(), cursor.until(("/", "+", "-"))
    ahead = Cursor(cursor.tokens, cursor.place + len(above))
    slash, start = ahead.take("/"), ahead.place
    has_order = len(above) > 1 and above[1].sign == "^"
    while slash and ahead.peek().text == mark.text and ahead.peek(1).kind == "letter":
        ahead.next()
        take_name(ahead)
        ahead.script("^")
        if not has_order:
            break
    if not (slash and (below := ahead.since(start)) and is_derivative(parser, slash, above, below)):
        return None
    cursor.place = ahead.place
    return read_derivative(parser, above, below, cursor)


def primed(parser: Parser, value: Expr, place: Tokens) -> Expr:
    """(x²)′, where there is only one symbol that could be meant."""
    if len(value.free) != 1 or not (variable := next(iter(value.free))).shape.is_scalar:
        raise error(r"write this derivative as \frac{d}{dx}", *place)
    return differentiate(parser, value, variable, place)


def read_gradient(parser: Parser, cursor: Cursor) -> Expr:
    start, sign = cursor.place, cursor.next()
    below, above = cursor.scripts()
    order = _order(parser, above)
    while not below and cursor.take("nabla"):
        order += 1
    items = split(below, ",")
    if len(below) == 2 and all(token.kind == "letter" for token in below):  # ∇²_{xx}
        items = [below[:1], below[1:]]
        order += not above and sign.text == "nabla"
    if len(items) > 1 and len(items) != order and (sign.text == "nabla" or above):
        raise error("take the gradient in one variable at a time", *below)
    variables = [read_variable(parser, item, sign) for item in items] if below else []
    if not below and sign.text == "partial":
        raise error(r"write a derivative as \frac{\partial f}{\partial x} or \partial_x f", sign)
    if below:
        body = _call_alone(parser, cursor, order) or _body(parser, cursor, variables)
    elif cursor.peek().kind == "group" and order == 1:
        body = parser.factor(cursor)
        variables = [_only_vector(body, cursor.since(start))]
    else:
        return _gradient_of_call(parser, parser.primary(cursor), order, cursor.since(start))
    if len(below) == 1 and below[0].is_letter("i", "j", "k") and variables[0] not in body.free:
        raise error(r"name the entry, as in \partial_{x_i}", *below)
    for variable in reversed(variables * order if len(variables) == 1 else variables):
        body = differentiate(parser, body, variable, cursor.since(start))
    return body


def _only_vector(body: Expr, place: Tokens) -> Expr:
    """The x of ∇‖x‖² and of ∇[f(Ax)]."""
    parts = body.arguments if isinstance(body, t.Call | t.Named) and body.arguments else (body,)
    vectors = {symbol for part in parts for symbol in part.free if symbol.shape.is_vector}
    if len(vectors) != 1:
        raise error(r"name the variable, as in \nabla_w", *place)
    return vectors.pop()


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
    is_other_name = isinstance(body, Symbol | t.Index) and root_symbol(body) not in (root, None)
    undeclared = body.free.intersection(context.shapeless) - context.declared
    if is_other_name or (undeclared and root and root not in body.free and not context.hypothesised):
        context.doubts.append(
            "nothing says how the two symbols of a derivative depend on each other: define one with :="
        )
    is_symmetric = variable.shape.is_matrix and body.shape.is_scalar and _is_symmetric(parser, root)
    return t.Derivative(body, variable, is_symmetric)


def evaluated_at(parser: Parser, body: Expr, cursor: Cursor) -> Expr:
    """After the bar: _{x = a}, or the two limits of an antiderivative."""
    bar = cursor.peek(-1)
    below, above = cursor.scripts()
    if not below:
        raise error(r"say where to evaluate, as in \right|_{x = a}", bar)
    if has(below, ["="]):
        pairs = [split(item, "=") for item in split(below, ",")]
        if any(len(pair) != 2 for pair in pairs):
            raise error(r"write each value as in x = a", *below)
        moving, values = [read_variable(parser, name, bar) for name, _ in pairs], [value for _, value in pairs]
    else:
        moving, values = [_unnamed_variable(parser, body, below, above)], [below]
    lower = _at(parser, body, moving, values)
    if not above:
        return lower
    return fit_sum(parser.context, [_at(parser, body, moving[:1], split(above, "=")[-1:]), t.Neg(lower)], (bar,))


def _unnamed_variable(parser: Parser, body: Expr, below: Tokens, above: Tokens) -> Expr:
    """The x of [x²]₀¹: that of a derivative, or else the one symbol that is neither declared nor in a limit."""
    ends = {symbol for end in (below, above) if end for symbol in parser.read_ahead(end).free}
    moving = {each.variable for each in walk(body) if isinstance(each, t.Derivative)} or set(body.free - ends)
    if len(moving) > 1:
        moving -= parser.context.declared
    if len(moving) != 1:
        raise error(r"name the variable, as in \right|_{x = a}", *below)
    return moving.pop()


def _order(parser: Parser, tokens: Tokens) -> int:
    value = rational_value(parser.expression(tokens)) if tokens else 1
    if value is None or value.denominator != 1 or not 1 <= value <= HIGHEST_DERIVATIVE:
        raise error(f"the order of a derivative is a whole number up to {HIGHEST_DERIVATIVE}", *tokens)
    return int(value)


def _repeated(parser: Parser, tokens: Tokens) -> list[Tokens]:
    """x x for the x² of ∂x², which may also be written ∂²x."""
    if len(tokens) > 2 and tokens[0].sign == "^":
        return [tokens[2:]] * _order(parser, tokens[1].contents)
    if len(tokens) > 2 and tokens[-2].sign == "^" and tokens[-1].contents[0].kind == "number":
        return [tokens[:-2]] * _order(parser, tokens[-1].contents)
    return [tokens]


def _call_alone(parser: Parser, cursor: Cursor, order: int) -> Expr | None:
    """The f(x) of ∇ₓ f(x)ᵀ v and of ∇ₓ² f(x) v, where the rest cannot be meant inside."""
    start = cursor.place
    call = parser.primary(cursor) if cursor.peek().kind == "letter" else None
    if isinstance(call, t.Call | t.Named) and call.shape.is_scalar:
        end, has_factor = cursor.place, cursor.peek().kind in ("letter", "group")
        is_transposed = cursor.sign == "^" and cursor.peek(1).contents[-1].text in ("top", "T")
        if is_transposed or (order == 2 and has_factor and not parser.factor(cursor).shape.is_scalar):
            cursor.place = end
            return call
    cursor.place = start
    return None


def _body(parser: Parser, cursor: Cursor, variables: list[Expr]) -> Expr:
    """A gradient and a scalar make no sum, so ∇f + λ‖w‖² may lack brackets. On the right, it is likelier a slip."""
    context, start = parser.context, cursor.place
    body = _operand(parser, cursor)
    is_gradient = body.shape.is_scalar and not any(each.shape.is_scalar for each in variables)
    if not (is_gradient and cursor.sign in ("+", "-") and cursor.tokens is context.subject):
        return body
    if context.choose(cursor.peek(), "the gradient takes one product", "the gradient takes the whole sum"):
        return body
    if not (rest := parser.sum(cursor)).shape.is_scalar:
        raise error("a gradient takes a sum of scalars only", *cursor.since(start))
    return fit_sum(context, [body, rest], cursor.since(start))


def _operand(parser: Parser, cursor: Cursor) -> Expr:
    """The product that follows; a bracket or a further derivative may also end it."""
    first = cursor.peek()

    def stop(at: Cursor) -> bool:
        token = at.peek()
        is_derivative_next = at.sign == "nabla" or (at.sign == "frac" and at.peek(1).contents[0].sign == "partial")
        is_after_bracket = first.sign in BRACKETS and at.peek(-1) is first
        readings = "the derivative takes the whole product", "the derivative ends before this factor"
        may_end = is_derivative_next or is_after_bracket or at.sign in ("cdot", "times")
        return may_end and not parser.context.choose(token, *readings)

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
    arguments = call.arguments if isinstance(call, t.Call | t.Named) else ()
    if len(arguments) != 1:
        raise error(r"name the variable, as in \nabla_w", *place)
    if isinstance(call, t.Call):
        (at,) = arguments
        point = at if isinstance(at, Symbol) else like(fresh_name(names_in(call), "uvs"), at)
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
        if not isinstance(variable, Symbol) or is_unknown(variable):
            raise error("only a whole symbol can be given a value here", *place)
        if value in (INFINITY, t.Neg(INFINITY)):
            body = t.Limit(body, variable, value)
        else:
            _, value = broadcast(parser.context, [variable, value], symbols_too=False)
            body = fit(parser.context, t.At(body, variable, value), place)
    return body
