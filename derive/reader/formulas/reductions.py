"""Sums and products, and how far they reach."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.fitting import fit, fit_product, fit_sum
from derive.reader.formulas.ranges import bind_ranges, index_name, index_symbol, range_of_set, read_clause, settled
from derive.reader.survey import mentions_freely, terms_with
from derive.reader.tokens import Cursor, Token, Tokens, error, is_just, runs_in, split
from derive.tree import nodes as t
from derive.tree.build import conjunction, zeros
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import substitute

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def read_reduction(parser: Parser, cursor: Cursor) -> Expr:
    start = cursor.place
    sign = cursor.next()
    below, above = cursor.scripts()
    operation: Literal["sum", "product"] = "product" if sign.text == "prod" else "sum"
    if not (below := below or implicit_index(parser, cursor.until(("+", "-")))):
        raise error(r"say what this runs over, as in \sum_{i=1}^n", sign)
    sides = split(below, "in")
    if len(sides) == 2 and is_just(sides[1], r"\{\}") and not range_of_set(sides[1]) and (name := index_name(sides[0])):
        symbol = index_symbol(parser, name)
        body = _body(parser.binding(name, symbol), cursor, {name}, operation == "product")
        terms = [substitute(body, {symbol: parser.expression(item)}) for item in split(sides[1][0].inside, ",")]
        return (fit_sum if operation == "sum" else fit_product)(parser.context, terms, cursor.since(start))
    clause = read_clause(parser, below, above)
    inner, indices, lowers, uppers = bind_ranges(parser, clause.ranges)
    body = _body(inner, cursor, {each.name for each in clause.ranges}, operation == "product")
    if clause.conditions:
        neutral = zeros(body.shape) if operation == "sum" else _unit_like(body)
        conditions = [each for tokens in clause.conditions for each in read_conditions(inner, tokens)]
        body = t.Cases((conjunction(conditions),), (body,), neutral)
    for index, lower, upper in reversed(list(zip(indices, lowers, uppers, strict=True))):
        reduction = t.Reduce(operation, index, *settled(parser, lower, upper, below), body)
        body = fit(parser.context, reduction, cursor.since(start))
    return body


def read_count(parser: Parser, cursor: Cursor) -> Expr:
    cursor.next()
    return count(parser, cursor.next())


def count(parser: Parser, braces: Token) -> Expr:
    """The number of indices in {i : x_i > 0}."""
    if braces.sign != r"\{\}" or len(parts := split(braces.inside, ":", "given")) != 2 or not all(parts):
        raise error(r"a count is written \#\{i : x_i > 0\}", braces)
    below = braces.standing_for("sign", "_"), braces.standing_for("group", "{}", braces.inside)
    return read_reduction(
        parser, Cursor((braces.standing_for("sign", "sum"), *below, braces.standing_for("number", "1")))
    )


def implicit_index(parser: Parser, term: Tokens) -> Tokens:
    """For a bare ∑ or max: the one index in its term that nothing else accounts for, if there is one."""
    subscripts = (after for run in runs_in(term) for before, after in pairwise(run) if before.sign == "_")
    letters = {
        token.text: token for subscript in subscripts for token in subscript.contents if token.is_letter(*"ijknt")
    }
    found = [token for name, token in letters.items() if name not in parser.bound and not parser.context.knows(name)]
    return (found[0],) if len(found) == 1 else ()


def _unit_like(value: Expr) -> Expr:
    return ONE if value.shape.is_scalar else t.Identity(value.shape.rows)


def _body(parser: Parser, cursor: Cursor, letters: set[str], is_product: bool) -> Expr:
    """Up to the next + or −, and on over each later term in which an index is free."""
    context, start = parser.context, cursor.place
    letters = {letter.rstrip("'") for letter in letters}

    def stop(at: Cursor) -> bool:
        if at.sign not in ("prod", "sum", "cdot", "times") or mentions_freely(at.until(("+", "-")), letters):
            return False
        return not context.choose(at.peek(), "∏ runs to the next + or −", "∏ ends where its index does")

    terms = [
        t.Neg(parser.operand(cursor)) if cursor.take("-") else parser.operand(cursor, stop if is_product else None)
    ]
    is_also_free = any(context.knows(letter) or Symbol(letter) in context.free_indices for letter in letters)
    readings = "the sum runs on over its index", "the sum ends at the next + or −"
    for sign in terms_with(cursor, letters):
        if is_also_free and not context.choose(sign, *readings):
            break
        terms.append(parser.signed(cursor))
    return fit_sum(context, terms, cursor.since(start))
