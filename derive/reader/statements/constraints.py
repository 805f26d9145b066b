"""Hypotheses that are conditions on the symbols."""

from __future__ import annotations

from collections.abc import Sequence

from derive.reader.formulas.commas import property_of
from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import bind_ranges, ranges_in
from derive.reader.statements.splitting import Statement
from derive.reader.tokens import Tokens, error, split
from derive.reader.vocabulary import PROPERTIES
from derive.tree import nodes as t
from derive.tree.build import conjunction, transpose
from derive.tree.nodes import ZERO, Expr, Symbol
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
    if len(tokens) > 1 and (word := property_of(tokens)):
        arrays = [inner.expression(item, tokens[-1]) for item in split(tokens[:-1], ",")]
        conditions = [_has_property(inner, array, word, tokens) for array in arrays if PROPERTIES[word]]
    else:
        conditions = read_conditions(inner, tokens)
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


def _has_property(parser: Parser, matrix: Expr, word: str, place: Tokens) -> Expr:
    demand_array(parser.context, matrix, 2)
    operator = PROPERTIES[word]
    left = fit(parser.context, t.Det(matrix), place) if operator == "!=" else matrix
    return fit(parser.context, t.Relation(operator, left, transpose(matrix) if operator == "=" else ZERO), place)  # type: ignore[arg-type]
