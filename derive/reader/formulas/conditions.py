"""Conditions: comparisons, membership of a set, and indicators of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.reader.formulas.commas import statements
from derive.reader.formulas.fitting import broadcast, demand_array, fit, mismatch
from derive.reader.formulas.sets import INTERVALS, member, read_collection
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, cut, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import conjunction
from derive.tree.nodes import ZERO, Expr
from derive.tree.traversal import children

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_ONES = (r"\mathbf{1}", r"\mathbb{I}", "I", r"\chi", r"\mathcal{I}", r"\delta")
_INDICATOR_WORDS = ("ind", "indicator", "Ind", "Indicator")
STARTS_INDICATOR = frozenset([*_ONES, *_INDICATOR_WORDS, *BRACKETS, "1"])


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
    if has(tokens[:1], ["not"]):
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
            if not context.sizes.unify_shapes(left, right):
                raise mismatch(context, place, left, right)
    return fit(context, t.Relation(operator, left, right), place)  # type: ignore[arg-type]


def read_indicator(parser: Parser, cursor: Cursor) -> Expr | None:
    """𝟙[x > 0], 1_{x > 0}, I(x > 0), 𝟙_{[a, b]}(x) or a bare [x > 0], after one of `STARTS_INDICATOR`."""
    first = cursor.peek()
    has_prefix = first.kind != "group"
    is_script = has_prefix and cursor.peek(1).sign == "_"
    group = cursor.peek(has_prefix + is_script)
    if group.sign not in (*BRACKETS, "{}"):
        return None
    inside = unwrapped(group.inside, r"\{\}") if is_script else group.inside
    if is_script and len(inside) == 1 and inside[0].sign in INTERVALS and cursor.peek(3).sign == "()":
        if has(inside[0].inside, [","]) and not has(inside[0].inside, RELATIONS):
            cursor.place += 3
            value = parser.expression(cursor.next().inside, first)
            return t.Indicator(conjunction(read_collection(parser, inside, first).conditions(value)))
    if not has(unwrapped(inside, *BRACKETS), RELATIONS):
        return None
    cursor.place += 1 + has_prefix + is_script
    return t.Indicator(scalar_condition(parser, inside))


def scalar_condition(parser: Parser, tokens: Tokens) -> Expr:
    """For an indicator or a case, where a comparison of arrays might be meant entry by entry."""
    conditions = read_conditions(parser, tokens)
    for each in conditions:
        is_order = isinstance(each, t.Relation) and each.operator[0] in "<>"
        if is_order and not all(side.shape.is_scalar for side in children(each)):
            raise error("a condition on a whole array is unclear here: give it an index", *tokens)
    return conjunction(conditions)
