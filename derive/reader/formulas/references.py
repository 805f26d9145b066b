"""The use of a name in a formula: a symbol, a member or an entry, a call, or a built-in meaning."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from derive.reader.context import Definition
from derive.reader.formulas import builtins, definitions
from derive.reader.formulas.indexing import index_into
from derive.reader.formulas.names import Found, Written, demand_family, look_up, take_name, undeclared_symbol
from derive.reader.inference import stem
from derive.reader.tokens import BRACKETS, Cursor, Tokens, error, has
from derive.tree import nodes as t
from derive.tree.build import apply, entry, multiply, number, rational_value, total, transpose
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import fresh_indices

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def read_reference(parser: Parser, cursor: Cursor) -> Expr:
    start = cursor.place
    if (builtin := builtins.read_builtin(parser, cursor)) is not None:
        return builtin
    cursor.place = start
    written, exponent = take_name(cursor)
    if (squared := _square_as_name(parser, cursor, written, exponent)) is not None:
        return squared
    found = look_up(parser, written)
    if found is None and written.bracketed and (function := look_up(parser, replace(written, bracketed=()))):
        order = written.bracketed[0].inside
        if _is_callable(function) and order[0].text.isdigit():
            found = replace(function, primes=int(order[0].text))
        elif not _is_callable(function) and not parser.context.choose(
            order[0], "^{(…)} is a label", "^{(…)} is a power"
        ):
            found, exponent = function, written.bracketed
    if found is None:
        demand_family(parser, written)
        found = look_up(parser, written) or _undeclared(parser, cursor, written)
    if _is_callable(found) and not exponent and cursor.peek().sign == "^" and cursor.peek(2).sign in BRACKETS:
        exponent = cursor.script("^")
    if _is_callable(found) and has(exponent, ["-"]):
        raise error("the inverse of a function cannot be read: define it under a name of its own", *exponent)
    value = _value(parser, cursor, found, cursor.since(start))
    return parser.raise_to(value, exponent) if exponent else value


def _is_callable(found: Found) -> bool:
    entry = found.entry
    return isinstance(entry, t.Function) or (isinstance(entry, Definition) and entry.parameters is not None)


def _value(parser: Parser, cursor: Cursor, found: Found, place: Tokens) -> Expr:
    meaning, indices = found.entry, found.indices
    if isinstance(meaning, t.Function):
        return definitions.call_function(parser, cursor, meaning, found, place)
    if isinstance(meaning, Definition):
        value, indices = definitions.use(parser, cursor, meaning, found, place), indices[found.own :]
        if meaning.parameters is not None:
            return index_into(parser, value, indices) if indices else value
    else:
        value = meaning
    value = index_into(parser, value, indices) if indices else value
    if found.primes and (found.primes > 1 or value.shape.is_scalar):
        raise error("a prime is read on a function or as a transpose: write the derivative as a fraction", *place)
    return transpose(value) if found.primes else value


def _square_as_name(parser: Parser, cursor: Cursor, written: Written, exponent: Tokens) -> Expr | None:
    """σ, σ² and σ⁴, where it is σ² that was defined or drawn."""
    found = look_up(parser, written, suffix="^2")
    if found is None:
        return None
    start = cursor.place
    exponent = exponent or cursor.script("^")
    power = rational_value(parser.expression(exponent)) if exponent else 1
    if power != 2 and (other := look_up(parser, written)) and other.entry not in parser.context.shapeless:
        cursor.place = start
        return None
    square = _value(parser, cursor, found, (written.letter,))
    if power is not None and power % 2 == 0:
        return square if power == 2 else t.Power(square, number(power // 2))
    return parser.raise_to(apply("sqrt", square), exponent) if exponent else apply("sqrt", square)


def _undeclared(parser: Parser, cursor: Cursor, written: Written) -> Found:
    context, letter = parser.context, written.letter
    if letter.text.startswith(r"\mathbb") or letter.text == r"\mathcal{N}":
        raise error(f"{letter.text} cannot stand here as a value", letter)
    if letter.text.startswith(r"\bar{") and written.is_bare and (mean := _sample_mean(parser, written)):
        return Found(mean)
    is_called = letter.text not in context.survey.values or (len(cursor.peek().inside) == 1 and bool(written.below))
    if cursor.peek().sign == "()" and (is_called or has(cursor.peek().inside, [","])):
        inside = cursor.peek().inside
        is_function = stem(letter.text) in ("f", "g", "h", "F", "G") or has(inside, [",", "given", ";"])
        is_function = is_function or (len(inside) == 1 and inside[0].kind == "letter")  # nobody writes a(x) for a x
        if letter.kind == "word" or letter.is_letter("p", "q") or has(inside, ["given", ";"]):
            name = written.name()
            raise error(f"nothing says what {name}(…) is: define it, as in {name}(x) := …", letter, cursor.peek())
        if (
            is_function
            or written.primes
            or not context.choose(letter, "a letter before a bracket is a factor", "it is a function")
        ):
            return Found(definitions.assume_function(parser, replace(written, primes=0), inside), primes=written.primes)
    if letter.kind == "word" or (letter.text.startswith((r"\bar", r"\hat")) and context.hypothesised):
        context.doubts.append(f"nothing says what {written.name()} is: define it with :=, or declare it")
    return Found(undeclared_symbol(context, (written.name(), 0), letter.bold))


def _sample_mean(parser: Parser, written: Written) -> Expr | None:
    letter = written.letter
    found = look_up(parser, Written(letter._replace(text=letter.text[5:-1])))
    data = found.entry if found else None
    if not isinstance(data, Symbol) or len(sizes := data.family or data.axes) != 1:
        return None
    (index,) = fresh_indices(1, data)
    parser.context.assuming.append(f"{written.name()} is the mean of the {data.name}_{index.name}")
    body = multiply(t.Div(ONE, sizes[0]), total(index, sizes[0], entry(data, index)))
    return t.Named(written.name(), (), (), body, frozenset(symbol.name for symbol in body.free))
