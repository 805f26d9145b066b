"""The sets that a value may be in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from derive.reader.formulas.fitting import demand_array, mismatch
from derive.reader.formulas.ranges import range_of_set
from derive.reader.tokens import Cursor, Token, Tokens, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import add, rational_value, transpose
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr
from derive.tree.shapes import shape_of_axes
from derive.tree.sizes import canonical_size

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

INTERVALS = ("()", "[]", "(]", "[)")
_MARKS: dict[str, t.Comparison] = {
    "+": ">", "++": ">", ">0": ">", ">=0": ">=", "0": ">=", "-": "<", "<0": "<", "<=0": "<=", "*": "!=", "!=0": "!=",
}  # fmt: skip


@dataclass(frozen=True)
class Collection:
    """A set that a value may be in."""

    axes: tuple[Expr, ...]
    conditions: Callable[[Expr], Sequence[Expr]]


def member(parser: Parser, value: Expr, collection: Collection, place: Tokens) -> Sequence[Expr]:
    if collection.axes:
        demand_array(parser.context, value, len(collection.axes))
        wanted = t.Filled(1, *shape_of_axes(collection.axes))
        if not parser.context.sizes.unify_shapes(value, wanted):
            raise mismatch(parser.context, place, value, wanted)
    return collection.conditions(value)


def read_collection(parser: Parser, tokens: Tokens, around: Token) -> Collection:
    whole, *removed = split(unwrapped(tokens), "setminus")
    cursor = Cursor(whole)
    if not whole:
        raise error("a set is missing here", around)
    head = cursor.next()
    below, above = cursor.scripts()
    if cursor:
        raise error(r"this set cannot be read: write one such as \mathbb{R}^d, (0, 1) or \{1, \dots, K\}", *tokens)
    if above and all(token.sign in ("+", "-", "*") for token in above):
        below, above = above, ()
    if head.is_letter(r"\Delta"):
        size = read_size(parser, below or above, head)
        if isinstance(size, t.Add) and t.Neg(ONE) in size.terms:  # Δ^{K−1} has K entries
            size = canonical_size(add(size, ONE))
        return Collection((size,), lambda value: [t.Belongs(value, "simplex")])
    axes = tuple(read_size(parser, size, head) for size in split(above, "times")) if above else ()
    if len(axes) > 2:
        raise error("an array has at most two axes: declare a family of matrices", *above)
    if head.is_letter(r"\mathbb{S}", r"\mathcal{S}", "S") and axes:
        order: t.Comparison = "succ" if len(below) == 2 else "succeq"
        return Collection(
            (axes[0], axes[0]), lambda x: [t.Relation(order, x, ZERO) if below else t.Relation("=", x, transpose(x))]
        )
    entries = _entries(parser, head, below)
    holes = [parser.expression(item) for hole in removed for item in split(unwrapped(hole, r"\{\}"), ",")]
    axes = axes[:-1] if axes[-1:] == (ONE,) else axes
    return Collection(
        () if axes == (ONE,) else axes, lambda x: [*entries(x), *(t.Relation("!=", x, hole) for hole in holes)]
    )


def read_size(parser: Parser, tokens: Tokens, around: Token) -> Expr:
    size = canonical_size(parser.expression(tokens, around))
    value = rational_value(size)
    if not size.shape.is_scalar or (value is not None and (value < 1 or value.denominator != 1)):
        raise error("a size is a positive integer", *tokens)
    if not size.free.isdisjoint(parser.running):
        raise error("the members of a family must all have one size", *tokens)
    parser.note_integers(size, least=1)
    return size


def _entries(parser: Parser, head: Token, mark: Tokens) -> Callable[[Expr], Sequence[Expr]]:
    """The conditions on each entry."""
    letter = head.text[-2] if head.text.startswith(r"\math") else head.text
    if head.kind == "letter" and letter in ("R", "N", "Z"):
        return _numbers(letter, head, mark)
    if head.kind == "group" and not mark and (ends := range_of_set((head,))):
        lower, upper = (parser.expression(end) for end in ends)
        parser.note_integers(upper, least=1)
        return lambda x: integer_between(x, lower, upper)
    items = split(head.inside, ",", ";")
    if head.sign == r"\{\}" and not mark:
        options = tuple(option for item in items for option in _options(parser, item, head))
        return lambda x: [t.OneOf(x, options)]
    if head.sign in INTERVALS and len(items) == 2 and not mark:
        low, high = (parser.expression(item, head) for item in items)
        left, right = head.text[0], head.text[1]
        return lambda x: _between(low, "<" if left == "(" else "<=", x, "<" if right == ")" else "<=", high)
    raise error(r"this set cannot be read: write one such as \mathbb{R}^d, (0, 1) or \{1, \dots, K\}", head)


def _options(parser: Parser, item: Tokens, around: Token) -> list[Expr]:
    if has(item[:1], ["pm"]):
        return [t.Neg(value := parser.expression(item[1:], around)), value]
    return [parser.expression(item, around)]


def _numbers(letter: str, head: Token, mark: Tokens) -> Callable[[Expr], Sequence[Expr]]:
    """ℝ, ℤ or ℕ, with a mark such as the + of ℝ₊."""
    written = "".join(token.text for token in mark)
    if written and written not in _MARKS:
        raise error(r"this set cannot be read: write \mathbb{R}_+ or \mathbb{N}_0, or an inequality", head, *mark)
    order = ">" if letter == "N" and _MARKS.get(written) != ">=" else _MARKS.get(written)

    def conditions(value: Expr) -> list[Expr]:
        if letter == "R":
            return [t.Relation(order, value, ZERO)] if order else []
        bounds = [t.Relation(">=", value, ONE) if order == ">" else t.Relation(order, value, ZERO)] if order else []
        return [t.Belongs(value, "integers"), *bounds]

    return conditions


def integer_between(value: Expr, lower: Expr, upper: Expr) -> list[Expr]:
    return [t.Belongs(value, "integers"), *_between(lower, "<=", value, "<=", upper)]


def _between(lower: Expr, left: t.Comparison, value: Expr, right: t.Comparison, upper: Expr) -> list[Expr]:
    bounds = [
        (lower != t.Neg(INFINITY), t.Relation(left, lower, value)),
        (upper != INFINITY, t.Relation(right, value, upper)),
    ]
    return [relation for is_finite, relation in bounds if is_finite]
