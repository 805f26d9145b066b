"""Uses of what the user defined, and calls of arbitrary functions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derive.errors import ShapeError
from derive.reader.context import Definition
from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.formulas.indexing import read_index
from derive.reader.formulas.names import Found, Written, look_up, undeclared_symbol, whole_name
from derive.reader.formulas.ranges import bind_ranges
from derive.reader.inference import Reshape, is_unknown
from derive.reader.tokens import BRACKETS, Cursor, Tokens, error, split
from derive.tree import nodes as t
from derive.tree.build import entry, like
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.shapes import is_entrywise
from derive.tree.traversal import fresh_indices, substitute

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

HIGHEST_DERIVATIVE = 12
_PRIMES = rf"primes, up to {HIGHEST_DERIVATIVE}, are for functions of one scalar: write \nabla"


def use(parser: Parser, cursor: Cursor, definition: Definition, found: Found, place: Tokens) -> Expr:
    if definition.parameters is None:
        arguments: Sequence[Expr] = ()
    elif cursor.sign in BRACKETS:
        arguments = read_arguments(parser, cursor, len(definition.parameters), definition.name)
    else:  # ∂E/∂w: the function at its own parameters
        arguments = [parser.expression(parameter) for parameter in definition.parameters]
    if definition.parameters is not None and found.primes:
        return _derivative(parser, definition, arguments, found, place)
    try:
        parameters = _parameters(parser, definition, arguments)
        indices, sizes, body = elaborate(parser, definition, parameters)
    except ShapeError:
        if len(arguments) != 1 or arguments[0].shape.is_scalar:
            raise
        parameters = _parameters(parser, definition, [ONE])
        indices, sizes, body = elaborate(parser, definition, parameters)
        if not body.shape.is_scalar:
            raise
    values = dict(zip(parameters, arguments, strict=True))
    if indices and not found.own:
        if not body.shape.is_scalar or len(indices) > 2:
            raise error(f"{definition.name} is a family: give it an index", *place)
        body, indices = t.Tabulate(indices, sizes, body), ()
    given = [read_index(parser, item, size) for item, size in zip(found.indices[: found.own], sizes, strict=False)]
    closure = _closure(body, *parameters, *indices)
    body = applied(body, values | dict(zip(indices, given, strict=True)))
    return t.Named(definition.name, tuple(given), tuple(arguments), body, closure)


def pattern(parser: Parser, definition: Definition) -> t.Named:
    """The definition, used with its own symbols."""
    earlier = next((parameters for used, parameters in parser.context.bodies if used is definition), None)
    if earlier is None:
        earlier = _parameters(parser, definition, [parser.expression(each) for each in definition.parameters or ()])
    return _at_own_symbols(parser, definition, earlier)


def _at_own_symbols(parser: Parser, definition: Definition, parameters: tuple[Symbol, ...]) -> t.Named:
    indices, _, body = elaborate(parser, definition, parameters)
    return t.Named(definition.name, indices, parameters, body, _closure(body, *parameters, *indices))


def elaborate(
    parser: Parser, definition: Definition, parameters: tuple[Symbol, ...]
) -> tuple[tuple[Symbol, ...], tuple[Expr, ...], Expr]:
    """The indices, their upper ends and the body, read where the definition stands and not where it is used."""
    from derive.reader.formulas.distributions import distribution_or_expression

    context = parser.context
    if (definition, parameters) not in context.bodies:
        if definition in context.expanding:
            raise error(f"{definition.name} is defined by itself, and recursion cannot be read", *definition.body)
        context.expanding.append(definition)
        try:
            inner, indices, _, uppers = bind_ranges(parser.outermost(), definition.ranges)
            for written, symbol in zip(definition.parameters or (), parameters, strict=True):
                inner = inner.binding(_parameter_name(written), symbol)
            context.bodies[definition, parameters] = indices, uppers, distribution_or_expression(inner, definition.body)
        finally:
            context.expanding.pop()
    return context.bodies[definition, parameters]


def read_arguments(parser: Parser, cursor: Cursor, count: int, name: str) -> list[Expr]:
    group = cursor.next()
    items = split(group.inside, ",", ";", "given", "against")
    if len(items) != count:
        raise error(f"{name} takes {count} argument{'s' * (count != 1)}, not {len(items)}", group)
    return [parser.expression(item, group) for item in items]


def call_function(parser: Parser, cursor: Cursor, function: t.Function, found: Found, place: Tokens) -> Expr:
    if cursor.sign not in BRACKETS or len(found.indices) != len(function.family):
        raise error(f"{function.name} is a function: give its arguments, as in {function.name}(x)", *place)
    arguments = read_arguments(parser, cursor, len(function.inputs), function.name)
    if found.primes and (not is_entrywise(function) or found.primes > HIGHEST_DERIVATIVE):
        raise error(_PRIMES, *place)
    for axes, argument in zip(function.inputs, arguments, strict=True):
        if axes:
            demand_array(parser.context, argument, len(axes))
    indices = [read_index(parser, item, size) for item, size in zip(found.indices, function.family, strict=True)]
    return fit(parser.context, t.Call(function, tuple(indices), tuple(arguments), found.primes), place)


def assume_function(parser: Parser, written: Written, arguments: Tokens) -> t.Function:
    """An undeclared f(x) is any smooth function; the user may have had a particular one in mind."""
    context, name = parser.context, written.name()
    inputs = tuple(like("", parser.expression(item, written.letter)).axes for item in split(arguments, ","))
    function = context.entries[name, 0] = t.Function(name, inputs)
    context.assuming.append(f"{name} is any smooth function")
    context.doubts.append(rf"nothing says what {name} is: add {name}(x) := … or {name} : \mathbb{{R}} \to \mathbb{{R}}")
    return function


def _closure(body: Expr, *own: Symbol) -> frozenset[str]:
    return frozenset(symbol.name for symbol in body.free.difference(own) if not is_unknown(symbol))


def _parameter_name(tokens: Tokens) -> str:
    written = whole_name(tokens)
    assert written is not None, "checked when the definition was recorded"
    return written[0].name() + "^2" * written[1]


def _parameters(parser: Parser, definition: Definition, arguments: Sequence[Expr]) -> tuple[Symbol, ...]:
    """A parameter that is also a symbol of the case is that symbol, so that other definitions follow the argument."""
    symbols = []
    for tokens, argument in zip(definition.parameters or (), arguments, strict=True):
        name = _parameter_name(tokens)
        found = look_up(parser.outermost(), whole_name(tokens)[0])  # type: ignore[index]
        known = found.entry if found and not found.indices and not name.endswith("^2") else None
        if known is None and (name, 0) in parser.context.guesses:
            known = undeclared_symbol(parser.context, (name, 0))
        if isinstance(known, Symbol) and known not in parser.context.draws and _can_take(parser, known, argument):
            symbols.append(known)
        else:
            symbols.append(replace(like(name, argument), origin=1))
    return tuple(symbols)


def _can_take(parser: Parser, symbol: Symbol, argument: Expr) -> bool:
    family = argument.family if isinstance(argument, Symbol) else ()
    if len(symbol.shape.axes) != len(argument.shape.axes) or symbol.family != family:
        return False
    return parser.context.sizes.unify_shapes(symbol, argument)


def applied(body: Expr, values: dict[Symbol, Expr]) -> Expr:
    """A function of a scalar applies to each entry of an array."""
    arrays = [value for symbol, value in values.items() if symbol.shape.is_scalar and not value.shape.is_scalar]
    if not arrays:
        return substitute(body, values)
    axes = arrays[0].shape.axes
    indices = fresh_indices(len(axes), body, *values.values())
    values = {symbol: entry(value, *indices) if value in arrays else value for symbol, value in values.items()}
    table = t.Tabulate(indices, axes, substitute(body, values))
    return t.Transpose(table) if arrays[0].shape.is_row else table


def _derivative(parser: Parser, definition: Definition, arguments: Sequence[Expr], found: Found, place: Tokens) -> Expr:
    if len(arguments) != 1 or definition.ranges or found.primes > HIGHEST_DERIVATIVE:
        raise error(_PRIMES, *place)
    try:
        (parameter,) = _parameters(parser, definition, [ONE])
        body = elaborate(parser, definition, (parameter,))[2]
    except (ShapeError, Reshape):
        raise error(_PRIMES, *place) from None
    closure = _closure(body, parameter)
    if not arguments[0].shape.is_scalar and not body.shape.is_scalar:
        raise error(_PRIMES, *place)
    for _ in range(found.primes):
        body = t.Derivative(body, parameter)
    body = applied(body, {parameter: arguments[0]})
    return t.Named(definition.name + "'" * found.primes, (), tuple(arguments), body, closure)


def gradient_pattern(parser: Parser, definition: Definition, argument: Expr) -> tuple[Symbol, Expr]:
    """The parameter of a function of one argument, and the function at it."""
    (parameter,) = _parameters(parser, definition, [argument])
    return parameter, _at_own_symbols(parser, definition, (parameter,))
