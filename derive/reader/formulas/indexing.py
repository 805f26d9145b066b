"""Members, entries, rows and columns, and what an index shows about its range."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.reader.formulas.fitting import fit
from derive.reader.inference import is_unknown
from derive.reader.tokens import Token, Tokens, error, is_just, split
from derive.tree import nodes as t
from derive.tree.build import add, number, rational_value, transpose
from derive.tree.nodes import Expr, Symbol
from derive.tree.sizes import canonical_size
from derive.tree.traversal import fresh_indices

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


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
    if len(items) == len(sizes) == 1 and not family and is_just(items[0], "()"):
        if extreme := _order_statistic(parser, base, items[0][0], origin):
            return extreme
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


def is_indexed_as_in_code(parser: Parser, value: Expr, bracket: Token) -> bool:
    """As in x[i] and A[i, j], and less often in v(s) and A(i, j)."""
    items = split(bracket.inside, ",")
    if len(items) != len((isinstance(value, Symbol) and value.family) or value.shape.axes):
        return False
    heads = [item[0] for item in items if len(item) == 1 or is_just(item[1:], "'")]
    if len(heads) < len(items) or not all(each.kind == "number" or each.text in "ijklmnst:" for each in heads):
        return False
    if bracket.sign == "[]":
        return parser.context.choose(bracket, "x[i] is an entry", "x[i] is a product")
    return not parser.context.choose_once("x(i) is a product", "x(i) is an entry")


def _order_statistic(parser: Parser, data: Expr, rank: Token, origin: int) -> Expr | None:
    """x₍₁₎ is the least entry and x₍ₙ₎ the greatest."""
    context, (size,) = parser.context, data.shape.axes
    place = context.sizes.resolve(shifted(parser.expression(rank.inside, rank), origin))
    if place not in (t.ONE, context.sizes.resolve(size)):
        context.doubts.append("x_{(i)} is read as x_i: of the order statistics only the first and the last can be read")
        return None
    if not context.choose_once("x_{(1)} is an order statistic", "x_{(1)} is x_1"):
        return None
    (index,) = fresh_indices(1, data)
    return t.Reduce("min" if place == t.ONE else "max", index, t.ONE, size, t.Index(data, (index,)))


def read_index(parser: Parser, item: Tokens, size: Expr, origin: int = 1) -> Expr:
    """An index tells the range of a sum that has none, and a free index ranges over all its values."""
    context = parser.context
    index = parser.expression(item)
    if isinstance(index, Symbol) and index in parser.running:
        lower, upper = parser.running[index]
        covers_all = rational_value(lower) == origin or is_unknown(lower)
        if is_unknown(lower):
            context.sizes.unify(lower, number(origin))
        if covers_all and (context.sizes.is_open(upper) or context.sizes.is_open(size)):
            context.sizes.unify(shifted(upper, origin), size)
    elif isinstance(index, Symbol) and index not in parser.bound.values() and not context.is_random(index):
        if index.name in context.survey.sizes and context.sizes.is_open(size):
            context.sizes.unify(size, index)
        context.free_indices.setdefault(index, (number(origin), shifted(size, 2 - origin)))
    elif isinstance(index, t.Add):
        parser.note_integers(index, least=None)
    drawn = context.draws.get(index.base if isinstance(index, t.Index) else index)  # type: ignore[call-overload]
    if drawn and drawn.distribution.name == "categorical" and context.sizes.is_open(size):
        context.sizes.unify(size, drawn.distribution.parameters[0].shape.rows)
    return shifted(index, origin)


def shifted(index: Expr, origin: int) -> Expr:
    """From the user's counting to the tree's."""
    return index if origin == 1 else canonical_size(add(index, number(1 - origin)))
