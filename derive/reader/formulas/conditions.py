"""Conditions: comparisons, membership of a set, and indicators of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from derive.reader.formulas.fitting import broadcast, demand_array, fit, mismatch
from derive.reader.formulas.ranges import range_of_set, statements
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, cut, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import add, conjunction, rational_value, transpose
from derive.tree.nodes import INFINITY, ONE, ZERO, Expr
from derive.tree.shapes import shape_of_axes
from derive.tree.sizes import canonical_size

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_INTERVALS = ("()", "[]", "(]", "[)")
_ONES = (r"\mathbf{1}", r"\mathbb{I}", "I", r"\chi", r"\mathcal{I}", r"\delta")
_MARKS: dict[str, t.Comparison] = {
    "+": ">", "++": ">", ">0": ">", ">=0": ">=", "0": ">=", "-": "<", "<0": "<", "<=0": "<=", "*": "!=", "!=0": "!=",
}  # fmt: skip


@dataclass(frozen=True)
class Collection:
    """A set that a value may be in."""

    axes: tuple[Expr, ...]
    conditions: Callable[[Expr], Sequence[Expr]]


def read_conditions(parser: Parser, tokens: Tokens) -> list[Expr]:
    """Conditions that hold together."""
    if not tokens:
        raise error("a condition is missing")
    tokens = unwrapped(tokens, *BRACKETS)
    if len(options := split(tokens, "or")) > 1:
        return [t.Logic("or", tuple(conjunction(read_conditions(parser, option)) for option in options))]
    parts = split(tokens, "and") if has(tokens, ["and"]) else statements(tokens)
    if len(parts) > 1:
        return [each for part in parts for each in read_conditions(parser, part)]
    if tokens and tokens[0].sign == "not":
        return [t.Logic("not", (conjunction(read_conditions(parser, tokens[1:])),))]
    sides, signs = cut(tokens, RELATIONS)
    if not signs:
        raise error(r"this is no condition: it needs a relation such as =, < or \in", *tokens)
    if signs[0].text in ("in", "notin") and len(signs) == 1:
        collection = read_collection(parser, sides[1], signs[0])
        found = [
            each
            for item in split(sides[0], ",")
            for each in member(parser, parser.expression(item, signs[0]), collection, tokens)
        ]
        return [t.Logic("not", (conjunction(found),))] if signs[0].text == "notin" else found
    values = [[parser.expression(item, signs[0]) for item in split(side, ",")] for side in sides]
    return [
        compare(parser, sign, left, right, tokens)
        for sign, lefts, rights in zip(signs, values, values[1:], strict=False)
        for left in lefts
        for right in rights
    ]


def compare(parser: Parser, sign: Token, left: Expr, right: Expr, place: Tokens) -> t.Relation:
    context, operator = parser.context, sign.text
    if operator in ("prec", "preceq"):
        operator, left, right = operator.replace("prec", "succ"), right, left
    if operator not in ("=", "!=", "<", "<=", ">", ">=", "succ", "succeq"):
        raise error("this relation cannot stand in a condition", sign)
    if operator in ("succ", "succeq"):
        demand_array(context, right if left == ZERO else left, 2)
        if not (left.shape.is_matrix or right.shape.is_matrix):
            operator = ">" if operator == "succ" else ">="
    elif operator in (">", ">=") and left.shape.is_matrix and left.shape.rows == left.shape.columns:
        if not context.choose(sign, "matrices are compared entry by entry", "matrices are compared as quadratic forms"):
            operator = "succ" if operator == ">" else "succeq"
    if operator in ("=", "!=", "succ", "succeq") and not (right == ZERO and operator.startswith("succ")):
        left, right = broadcast(context, [left, right], symbols_too=False)
        if left.shape.is_scalar != right.shape.is_scalar:
            if not all(context.sizes.unify(*pair) for pair in zip(left.shape, right.shape, strict=True)):
                raise mismatch(context, place, left, right)
    return fit(context, t.Relation(operator, left, right), place)  # type: ignore[arg-type]


def member(parser: Parser, value: Expr, collection: Collection, place: Tokens) -> Sequence[Expr]:
    if collection.axes:
        demand_array(parser.context, value, len(collection.axes))
        wanted = t.Filled(1, *shape_of_axes(collection.axes))
        if not all(parser.context.sizes.unify(*pair) for pair in zip(value.shape, wanted.shape, strict=True)):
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
        return lambda x: [t.Belongs(x, "integers"), *_between(lower, "<=", x, "<=", upper)]
    items = split(head.inside, ",")
    if head.sign == r"\{\}" and not mark:
        options = tuple(parser.expression(item, head) for item in items)
        return lambda x: [t.OneOf(x, options)]
    if head.sign in _INTERVALS and len(items) == 2 and not mark:
        low, high = (parser.expression(item, head) for item in items)
        left, right = head.text[0], head.text[1]
        return lambda x: _between(low, "<" if left == "(" else "<=", x, "<" if right == ")" else "<=", high)
    raise error(r"this set cannot be read: write one such as \mathbb{R}^d, (0, 1) or \{1, \dots, K\}", head)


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


def _between(lower: Expr, left: t.Comparison, value: Expr, right: t.Comparison, upper: Expr) -> list[Expr]:
    bounds = [
        (lower != t.Neg(INFINITY), t.Relation(left, lower, value)),
        (upper != INFINITY, t.Relation(right, value, upper)),
    ]
    return [relation for is_finite, relation in bounds if is_finite]


def read_indicator(parser: Parser, cursor: Cursor) -> Expr | None:
    """𝟙[x > 0], 1_{x > 0}, I(x > 0), 𝟙_{[a, b]}(x) or a bare [x > 0]; else leaves the cursor alone."""
    first = cursor.peek()
    has_prefix = (
        first.is_letter(*_ONES) or (first.kind, first.text) == ("number", "1") or first.word in ("ind", "indicator")
    )
    is_script = has_prefix and cursor.peek(1).sign == "_"
    group = cursor.peek(has_prefix + is_script)
    if group.sign not in (*BRACKETS, "{}"):
        return None
    inside = unwrapped(group.inside, r"\{\}") if is_script else group.inside
    if is_script and len(inside) == 1 and inside[0].sign in _INTERVALS and cursor.peek(3).sign == "()":
        if has(inside[0].inside, [","]) and not has(inside[0].inside, RELATIONS):
            cursor.place += 3
            value = parser.expression(cursor.next().inside, first)
            return t.Indicator(conjunction(read_collection(parser, inside, first).conditions(value)))
    if not has(unwrapped(inside, *BRACKETS), RELATIONS) or (group.sign == "{}" and not has_prefix):
        return None
    cursor.place += 1 + has_prefix + is_script
    return t.Indicator(scalar_condition(parser, inside))


def scalar_condition(parser: Parser, tokens: Tokens) -> Expr:
    """For an indicator or a case, where a comparison of arrays might be meant entry by entry."""
    conditions = read_conditions(parser, tokens)
    for each in conditions:
        if (
            isinstance(each, t.Relation)
            and each.operator[0] in "<>"
            and not (each.left.shape.is_scalar and each.right.shape.is_scalar)
        ):
            raise error("a condition on a whole array is unclear here: give it an index", *tokens)
    return conjunction(conditions)
