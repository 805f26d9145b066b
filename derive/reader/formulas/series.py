"""Filling in the dots of x_1 + … + x_n."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from derive.reader.formulas.fitting import fit
from derive.reader.tokens import Tokens, error, is_just
from derive.tree import nodes as t
from derive.tree.build import add, number
from derive.tree.nodes import Expr, Symbol
from derive.tree.sizes import canonical_size
from derive.tree.traversal import fresh_indices, substitute

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def fill_dots(
    parser: Parser, operation: Literal["sum", "product", "max", "min"], items: Sequence[Expr | None], place: Tokens
) -> t.Reduce:
    """None stands for the dots. Every item that is written out must follow the pattern of the first and the last."""
    failure = error(r"these dots cannot be filled in: write a \sum or a \prod", *place)
    first, last = items[0], items[-1]
    if items.count(None) != 1 or first is None or last is None:
        raise failure
    (index,) = fresh_indices(1, *(item for item in items if item))
    ends: set[tuple[Expr, Expr]] = set()
    body = _generalise(first, last, index, ends)
    if len(ends) != 1:
        raise failure
    ((lower, upper),) = ends
    if not isinstance(lower, t.Number) or not isinstance(upper, Symbol | t.Number | t.Add):
        raise failure
    for at, item in enumerate(items):
        end, step = (lower, at) if at < items.index(None) else (upper, at - len(items) + 1)
        if item is not None and item != substitute(body, {index: canonical_size(add(end, number(step)))}):
            raise failure
    parser.note_integers(upper, least=1)
    return fit(parser.context, t.Reduce(operation, index, lower, upper, body), place)


def read_listed(parser: Parser, items: Sequence[Tokens]) -> list[Expr | None]:
    return [None if is_just(item, "...") else parser.expression(item) for item in items]


def as_array(parser: Parser, items: Sequence[Expr | None], place: Tokens) -> Expr:
    """x_1, …, x_n as the whole of x."""
    run = fill_dots(parser, "sum", items, place)
    if isinstance(run.body, t.Index) and run.body.indices == (run.index,) and run.lower == t.ONE:
        base = run.body.base
        size = base.family[0] if isinstance(base, Symbol) and base.family else base.shape.axes[0]
        if parser.context.sizes.unify(size, run.upper):
            return base
    if not run.body.shape.is_scalar or run.lower != t.ONE:
        raise error("only a whole family, from its first member to its last, can be listed with dots", *place)
    return t.Tabulate((run.index,), (run.upper,), run.body)


def _generalise(first: Any, last: Any, index: Symbol, ends: set[tuple[Expr, Expr]]) -> Any:
    """`first`, with `index` wherever `last` differs from it."""
    if first == last:
        return first
    if isinstance(first, tuple) and isinstance(last, tuple) and len(first) == len(last):
        return tuple(_generalise(*pair, index, ends) for pair in zip(first, last, strict=True))
    if type(first) is type(last) and isinstance(first, Expr) and not isinstance(first, t.Number | Symbol):
        return type(first)(*_generalise(first.parts, last.parts, index, ends))
    ends.add((first, last))
    return index if isinstance(first, Expr) else first
