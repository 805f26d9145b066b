"""The use of a name in a formula: a symbol, a member or an entry, a call, or a built-in meaning."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.reader.context import Definition
from derive.reader.formulas import builtins, definitions, derivatives
from derive.reader.formulas.customs import by_custom, doubt_custom, moment_by_custom, one_of_sample
from derive.reader.formulas.distributions import density_at
from derive.reader.formulas.indexing import index_into
from derive.reader.formulas.names import (
    Found,
    Written,
    demand_family,
    look_up,
    take_name,
    undeclared_symbol,
)
from derive.reader.inference import stem
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, error, has
from derive.tree import nodes as t
from derive.tree.build import apply, number, rational_value, transpose
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import unnamed

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def read_reference(parser: Parser, cursor: Cursor) -> Expr:
    start = cursor.place
    written, exponent = take_name(cursor)
    if moment := moment_by_custom(parser, cursor, written, exponent):
        return moment
    if builtins.may_be_built_in(written.letter):
        end, after, cursor.place = cursor.place, cursor.peek(), start
        if builtin := builtins.read_builtin(parser, cursor, written, after):
            return builtin
        cursor.place = end
    if parser.context.has_squares and (squared := _square_as_name(parser, cursor, written, exponent)):
        return squared
    if parser.context.superscripted and not written.bracketed:
        written, exponent = _with_index_above(parser, cursor, written, exponent)
    found = look_up(parser, written)
    if found and exponent and (raised := _entry_of_power(parser, found, exponent, cursor.since(start))):
        return raised
    if found is None and written.bracketed and (function := look_up(parser, written._replace(bracketed=()))):
        order = written.bracketed[0].inside[0]
        if _is_callable(function):
            found = function._replace(primes=int(order.text)) if order.text.isdigit() else None
        elif not parser.context.choose(order, "^{(…)} is a label", "^{(…)} is a power"):
            found, exponent = function, written.bracketed
    found = found or by_custom(parser, written)
    if found is None:
        demand_family(parser, written)
        found = look_up(parser, written) or _undeclared(parser, cursor, written)
    if written.below or cursor.sign == "()":
        doubt_custom(parser, written, found, cursor.peek())
    if _is_callable(found):
        if not exponent and cursor.sign == "^" and cursor.peek(2).sign in BRACKETS:
            exponent = cursor.script("^")
        if has(exponent, ["-"]):
            raise error("the inverse of a function cannot be read: define it under a name of its own", *exponent)
    value = one_of_sample(parser, found, cursor) or _value(parser, cursor, found, cursor.since(start))
    return parser.raise_to(value, exponent) if exponent else value


def _with_index_above(parser: Parser, cursor: Cursor, written: Written, exponent: Tokens) -> tuple[Written, Tokens]:
    """x^i, where the family is declared as x^{(i)}."""
    above = exponent or (cursor.peek(1).contents if cursor.sign == "^" else ())
    is_index = len(above) == 1 and parser.bound.get(above[0].text) in parser.running
    if not (is_index and written.name(()) in parser.context.superscripted):
        return written, exponent
    if not parser.context.choose(above[0], "x^i is x^{(i)}", "x^i is a power"):
        return written, exponent
    cursor.place += 0 if exponent else 2
    return written._replace(bracketed=(above[0].standing_for("group", "()", above),)), ()


def _entry_of_power(parser: Parser, found: Found, exponent: Tokens, place: Tokens) -> Expr | None:
    """With the exponent first, Aᵀ_{ij} is an entry of Aᵀ, and Σ⁻¹_{ij} is likely one of the inverse."""
    own, indices = found.indices[: found.own], found.indices[found.own :]
    if len(indices) != 2 or _is_callable(found) or found.primes or place[-2].sign != "_":
        return None
    marks, choose = [token.text for token in exponent], parser.context.choose
    if marks == ["-", "1"]:
        if not choose(exponent[0], "the subscript picks an entry of the inverse", "the entry is inverted"):
            return None
    elif marks[-1] not in ("top", "T") and not _is_entry_of_matrix_power(parser, found):
        return None
    matrix = _value(parser, Cursor(()), found._replace(indices=own), place)
    return index_into(parser, parser.raise_to(matrix, exponent), indices) if matrix.shape.is_matrix else None


def _is_entry_of_matrix_power(parser: Parser, found: Found) -> bool:
    """As P²_{ij} may be."""
    is_square = isinstance(found.entry, Symbol) and found.entry.shape.rows == found.entry.shape.columns
    readings = "A²_{ij} is the square of an entry", "A²_{ij} is an entry of A²"
    return is_square and not parser.context.choose_once(*readings)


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
        if cursor.sign == "()" and isinstance(distribution := unnamed(value), t.Distribution):
            return density_at(parser, distribution, parser.expression(cursor.next().inside, place[0]), place)
    else:
        value = meaning
    value = index_into(parser, value, indices) if indices else value
    if found.primes == 1 and value.shape.is_scalar and isinstance(meaning, Definition):
        return derivatives.primed(parser, value, place)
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
    if cursor.sign == "()" and _is_call(parser, written, cursor.peek()):
        function = definitions.assume_function(parser, written._replace(primes=0), cursor.peek().inside)
        return Found(function, primes=written.primes)
    if letter.kind == "word" or (letter.text.startswith((r"\bar", r"\hat")) and context.hypothesised):
        context.doubts.append(f"nothing says what {written.name()} is: define it with :=, or declare it")
    return Found(undeclared_symbol(context, (written.name(), 0), letter.bold))


def _is_call(parser: Parser, written: Written, bracket: Token) -> bool:
    """Whether an undeclared name before a bracket is a function, and not a factor."""
    context, letter, inside = parser.context, written.letter, bracket.inside
    is_value_elsewhere = letter.text in context.survey.values and not (len(inside) == 1 and written.below)
    if is_value_elsewhere and not has(inside, [","]):
        return False
    if letter.kind == "word" or letter.is_letter("p", "q") or has(inside, ["given", ";"]):
        name = written.name()
        raise error(f"nothing says what {name}(…) is: define it, as in {name}(x) := …", letter, bracket)
    is_one_letter = len(inside) == 1 and inside[0].kind == "letter"  # nobody writes a(x) for a x
    if is_one_letter or written.primes or has(inside, [","]) or stem(letter.text) in ("f", "g", "h", "F", "G"):
        return True
    return not context.choose(letter, "a letter before a bracket is a factor", "it is a function")
