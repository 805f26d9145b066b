"""Hypotheses that are conditions on the symbols."""

from __future__ import annotations

from collections.abc import Sequence

from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.fitting import fit
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.properties import has_independent_columns, property_of, read_property
from derive.reader.formulas.ranges import bind_ranges, ranges_in
from derive.reader.statements.splitting import Statement
from derive.reader.tokens import Tokens, error, has, split
from derive.tree import nodes as t
from derive.tree.build import conjunction, transpose
from derive.tree.nodes import ZERO, Expr, Symbol
from derive.tree.sizes import same_size
from derive.tree.traversal import contains, walk


def constrain(parser: Parser, statement: Statement) -> None:
    tokens = statement.tokens
    if statement.relation == "=" and (listed := ranges_in(tokens)):
        for each in listed:  # `i = 1, …, n` by itself
            ends = parser.expression(each.lower), parser.expression(each.upper)
            parser.note_integers(ends[1], least=1)
            parser.context.free_indices[Symbol(each.name)] = ends
        return
    inner, indices, lowers, uppers = bind_ranges(parser, statement.ranges)
    conditions = _conditions(inner, tokens)
    guards = [each for guard in statement.guards for each in read_conditions(inner, guard)]
    for condition in conditions:
        if _speaks_of_dependence(condition):
            raise error(
                "variables that are drawn apart are independent: draw them together, or one given the other", *tokens
            )
        if contains(condition, t.Call):
            parser.context.doubts.append(
                "a hypothesis about a function is read at one point only: put its bounds in its declaration"
            )
        condition = t.Logic("or", (t.Logic("not", (conjunction(guards),)), condition)) if guards else condition
        parser.context.facts.append(_quantified(parser, indices, lowers, uppers, condition))


def _conditions(parser: Parser, tokens: Tokens) -> list[Expr]:
    if meaning := property_of(tokens):
        return read_property(parser, tokens, meaning)
    if has(tokens, ["perp"]):
        return _perpendicular(parser, tokens)
    if tokens and tokens[0].word in ("rank", "rk") and len(sides := split(tokens[1:], "=")) == 2:
        matrix, rank = (parser.expression(side, tokens[0]) for side in sides)
        for each in (matrix, transpose(matrix)) if matrix.shape.is_matrix else ():
            if same_size(rank, each.shape.columns):
                return [has_independent_columns(each)]
        raise error("only a full rank can be read: the number of rows or of columns of a declared matrix", *tokens)
    return read_conditions(parser, tokens)


def _perpendicular(parser: Parser, tokens: Tokens) -> list[Expr]:
    """Random variables that share no draw are independent already; other vectors are orthogonal."""
    context, sides = parser.context, [side for side in split(tokens, "perp") if side]
    values = [parser.expression(side) for side in sides] if not has(tokens, ["given", ","]) else []
    if len(values) != 2:
        raise error(r"\perp is read between two random variables or two vectors", *tokens)
    if all(map(context.is_random, values)):
        if not set(context.ancestry(values[:1])).isdisjoint(context.ancestry(values[1:])):
            raise error("these are drawn from a common source: draw them apart to make them independent", *tokens)
        return []
    if any(map(context.is_random, values)) or not all(value.shape.is_vector for value in values):
        raise error(r"say how each is drawn, as in x \sim \mathcal{N}(0, 1), or declare both as vectors", *tokens)
    return [t.Relation("=", fit(context, t.Mul((transpose(values[0]), values[1])), tokens), ZERO)]


def _speaks_of_dependence(condition: Expr) -> bool:
    """As Cov(X, Y) = ρ does, which would only force ρ to be 0."""
    laws = [each for each in walk(condition) if isinstance(each, t.Law) and len(each.model) > 1]
    are_apart = any(all(draw.distribution.free.isdisjoint(law.binds) for draw in law.model) for law in laws)
    return are_apart and isinstance(condition, t.Relation) and condition.operator == "=" and condition.right != ZERO


def _quantified(
    parser: Parser, indices: Sequence[Symbol], lowers: Sequence[Expr], uppers: Sequence[Expr], condition: Expr
) -> Expr:
    for index, lower, upper in reversed(list(zip(indices, lowers, uppers, strict=True))):
        if index in condition.free:
            condition = t.ForAll(index, parser.context.sizes.resolve(lower), upper, condition)
    return condition
