"""Filling in the dots of x_1 + … + x_n."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import factorial
from typing import TYPE_CHECKING, Any, Literal

from derive.reader.formulas.fitting import fit
from derive.reader.tokens import Tokens, error, is_just
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number
from derive.tree.nodes import Expr, Symbol
from derive.tree.sizes import canonical_size
from derive.tree.traversal import fresh_indices, map_children, rewrite, substitute, walk

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def fill_dots(
    parser: Parser, operation: Literal["sum", "product", "max", "min"], items: Sequence[Expr | None], place: Tokens
) -> t.Reduce:
    """None stands for the dots. Every item that is written out must follow the one pattern."""
    dots = items.index(None) if None in items else 0
    before, after = ([item for item in run if item] for run in (items[:dots], items[dots + 1 :]))
    (index,) = fresh_indices(1, *before, *after)
    for body, lower, upper in _patterns(before, after, index) if before and items.count(None) == 1 else ():
        places = [add(lower, number(at)) for at in range(len(before))]
        places += [add(upper, number(at)) for at in range(1 - len(after), 1)]
        made = (substitute(body, {index: canonical_size(place)}) for place in places)
        if all(_folded(one) == _folded(other) for one, other in zip(made, before + after, strict=True)):
            parser.note_integers(upper, least=1)
            return fit(parser.context, t.Reduce(operation, index, lower, upper, body), place)
    raise error(r"these dots cannot be filled in: write a \sum or a \prod", *place)


def _patterns(before: list[Expr], after: list[Expr], index: Symbol) -> Iterator[tuple[Expr, Expr, Expr]]:
    """The general terms that might be meant, each with its first and last index."""
    if not after:
        for lower in (0, 1) if len(before) > 2 else ():
            yield _swapped(before[-1], number(lower + len(before) - 1), index), number(lower), t.INFINITY
        return
    ends: set[tuple[Expr, Expr]] = set()
    body = _generalise(before[0], after[-1], index, ends)
    for first, last in ends if len(ends) == 1 else ():
        if isinstance(first, t.Number) and isinstance(last, Symbol | t.Number | t.Add):
            yield body, first, last
    # In 1 + x + … + xⁿ the first terms do not look like the last.
    for last in walk(after[-1]) if len(before) > 1 else ():
        if isinstance(last, Symbol | t.Add) and last.shape.is_scalar:
            yield from ((_swapped(after[-1], last, index), first, last) for first in (t.ZERO, t.ONE))


def _swapped(expr: Expr, old: Expr, new: Expr) -> Expr:
    if expr == old or isinstance(expr, Symbol):
        return new if expr == old else expr
    return map_children(expr, lambda child: _swapped(child, old, new))


def _folded(expr: Expr) -> Expr:
    """As a person writes a term: x for x¹/1!, and 3 for 2 · 2 − 1."""

    def fold(part: Expr) -> Expr:
        match part:
            case t.Power(base, t.ZERO):
                return t.Identity(base.shape.rows) if base.shape.is_matrix else t.ONE
            case t.Power(base, t.ONE) | t.Div(base, t.ONE) | t.Power(t.ONE as base):
                return base
            case t.Power(t.Number(base), t.Number(power)) if base < 100 and power in range(10):
                return number(base ** int(power))
            case t.Apply("factorial", (t.Number(value),)) if value in range(10):
                return number(factorial(int(value)))
            case t.Add() | t.Mul() if not part.free:
                return canonical_size(part)
            case t.Mul(factors):
                return multiply(*factors)
        return part

    return rewrite(expr, fold)


def read_listed(parser: Parser, items: Sequence[Tokens]) -> list[Expr | None]:
    return [None if is_just(item, "...") else parser.expression(item) for item in items]


def as_array(parser: Parser, items: Sequence[Expr | None], place: Tokens) -> Expr:
    """x_1, …, x_n as the whole of x."""
    run = fill_dots(parser, "sum", items, place)
    if run.upper == t.INFINITY:
        raise error("a list with dots needs its last item", *place)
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
