"""The use of a name in a formula: a symbol, a member or an entry, a call, or a built-in meaning."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from derive.reader import builtins, definitions
from derive.reader.context import Definition
from derive.reader.fitting import fit
from derive.reader.inference import is_unknown, stem
from derive.reader.names import Found, Written, demand_family, look_up, take_name, undeclared_symbol
from derive.reader.tokens import BRACKETS, Cursor, Tokens, error, has, is_just, split
from derive.tree import nodes as t
from derive.tree.build import add, apply, entry, multiply, number, rational_value, total, transpose
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.sizes import canonical_size
from derive.tree.traversal import fresh_indices

if TYPE_CHECKING:
    from derive.reader.parser import Parser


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


def index_into(parser: Parser, base: Expr, items: list[Tokens] | tuple[Tokens, ...]) -> Expr:
    """A member of a family, an entry, or a row or column."""
    family = base.family if isinstance(base, Symbol) else ()
    origin = base.origin if isinstance(base, Symbol) else 1
    if family and len(items) > len(family):
        return index_into(parser, index_into(parser, base, items[: len(family)]), items[len(family) :])
    sizes = family or base.shape.axes
    if len(items) == 1 and len(ends := split(items[0], ":")) == 2 and all(ends) and len(sizes) == 1:
        if rational_value(parser.expression(ends[0])) == origin:
            if parser.context.sizes.unify(shifted(parser.expression(ends[1]), origin), sizes[0]):
                return base
        raise error("only the whole range, as in x_{1:n}, can be read", *items[0])
    free = [is_just(item, ":", "cdot", "*") for item in items]
    if base.shape.is_matrix and not family and (free in ([False, True], [True, False], [False])):
        axis = free.index(False)
        index = read_index(parser, items[axis], sizes[axis], origin)
        if len(items) == 2:
            return t.Slice(base, "column" if axis else "row", index)
        if not isinstance(base, Symbol) or (base.name, 2) not in parser.context.entries:
            raise error("one index on a matrix is unclear: write A_{i,:} for a row or A_{:,j} for a column", *items[0])
        return transpose(t.Slice(base, "row", index))
    if len(items) != len(sizes):
        raise error(f"this takes {len(sizes)} indices, not {len(items)}", *items[0], *items[-1])
    origins = [origin, *[1] * len(items)]
    indices = [read_index(parser, *each) for each in zip(items, sizes, origins, strict=False)]
    return fit(parser.context, t.Index(base, tuple(indices)), items[0])


def read_index(parser: Parser, item: Tokens, size: Expr, origin: int = 1) -> Expr:
    """An index tells the range of a sum that has none, and a free index ranges over all its values."""
    context = parser.context
    index = parser.expression(item)
    if isinstance(index, Symbol) and index in parser.running:
        lower, upper = parser.running[index]
        covers_all = rational_value(lower) == origin or is_unknown(lower)
        if is_unknown(lower):
            context.sizes.unify(lower, number(origin))
        if covers_all and (is_unknown(context.sizes.resolve(upper)) or is_unknown(context.sizes.resolve(size))):
            context.sizes.unify(shifted(upper, origin), size)
    elif isinstance(index, Symbol) and index not in parser.bound.values() and not context.is_random(index):
        if index.name in context.survey.sizes and is_unknown(context.sizes.resolve(size)):
            context.sizes.unify(size, index)
        context.free_indices.setdefault(index, (number(origin), shifted(size, 2 - origin)))
    elif isinstance(index, t.Add):
        parser.note_integers(index, least=None)
    drawn = context.draws.get(index.base if isinstance(index, t.Index) else index)  # type: ignore[call-overload]
    if drawn and drawn.distribution.name == "categorical" and is_unknown(context.sizes.resolve(size)):
        context.sizes.unify(size, drawn.distribution.parameters[0].shape.rows)
    return shifted(index, origin)


def shifted(index: Expr, origin: int) -> Expr:
    """From the user's counting to the tree's."""
    return index if origin == 1 else canonical_size(add(index, number(1 - origin)))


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
    if cursor.peek().sign == "()" and (letter.text not in context.survey.values or has(cursor.peek().inside, [","])):
        inside = cursor.peek().inside
        is_function = stem(letter.text) in ("f", "g", "h", "F", "G") or has(inside, [",", "given", ";"])
        if letter.kind == "word" or letter.is_letter("p", "q") or has(inside, ["given", ";"]):
            name = written.name()
            raise error(f"nothing says what {name}(…) is: define it, as in {name}(x) := …", letter, cursor.peek())
        if (
            is_function
            or written.primes
            or not context.choose(letter, "a letter before a bracket is a factor", "it is a function")
        ):
            return Found(definitions.assume_function(parser, replace(written, primes=0), inside), primes=written.primes)
    if letter.kind == "word":
        context.doubts.append(f"nothing says what {written.name()} is")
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
