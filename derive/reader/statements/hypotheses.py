"""Hypotheses: declarations, definitions, draws and constraints, in whatever order they are given."""

from __future__ import annotations

from collections.abc import Sequence

from derive.reader.formulas.parser import Parser
from derive.reader.inference import is_unknown
from derive.reader.statements.constraints import constrain
from derive.reader.statements.declarations import declare, declare_array, declare_function, declare_subjects, define
from derive.reader.statements.draws import parents_first, read_draw
from derive.reader.statements.splitting import Statement, split_statements
from derive.reader.statements.targets import subjects_of
from derive.reader.tokens import Tokens, letters_in


def read_hypotheses(parser: Parser, given: Sequence[Tokens]) -> None:
    """Names first, then what refers to them."""
    context = parser.context
    listed = [statement for tokens in given for statement in split_statements(parser, tokens)]
    drawn = [each for each in listed if each.relation == "~"]
    variables = [target for each in drawn for target in subjects_of(parser, each)]
    random, chance = {each.key for each in variables}, {each.written.letter.text for each in variables}
    typed = {target.key for each in listed if _gives_shape(each) for target in subjects_of(parser, each)} | random
    rest = []
    for statement in listed:
        # y = X w + ε defines y even if y has been given a shape, since it makes y random.
        introduced = random if chance and letters_in(statement.tokens) & chance else typed
        if statement.relation != "~" and not define(parser, statement, introduced):
            rest.append(statement)
    for statement in rest:
        if statement.relation in ("in", "to"):
            (declare if statement.relation == "in" else declare_function)(parser, statement)
    rest = [each for each in rest if each.relation != "to"]
    for statement in rest:
        declare_array(parser, statement)
    for statement in rest:
        declare_subjects(parser, statement, random)
    for statement in parents_first(drawn):
        read_draw(parser, statement)
    for statement in rest:
        constrain(parser, statement)
    context.hypothesised = frozenset(context.declared)
    resolved = map(context.sizes.resolve, context.declared) if context.sizes.count else ()
    context.has_open_sizes = any(is_unknown(size) for each in resolved for size in each.free)
    context.bodies.clear()  # an optimum in a definition now sees every bound on its variable


def _gives_shape(statement: Statement) -> bool:
    return statement.relation == "in" and not statement.tokens[-1].is_letter(r"\mathbb{N}")
