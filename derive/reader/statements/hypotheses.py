"""Hypotheses: declarations, definitions, draws and constraints, in whatever order they are given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive.reader.context import Definition, Key
from derive.reader.formulas.conditions import read_collection, read_conditions
from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.formulas.names import look_up, undeclared_symbol, whole_name
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import bind_ranges, property_of, ranges_in
from derive.reader.inference import is_unknown, stem
from derive.reader.statements.draws import parents_first, read_draw
from derive.reader.statements.splitting import Statement, split_statements
from derive.reader.statements.targets import Target, introduce, is_new, read_target, subjects_of, symbol_for
from derive.reader.tokens import RELATIONS, Tokens, cut, error, has, letters_in, split
from derive.reader.vocabulary import PROPERTIES
from derive.tree import nodes as t
from derive.tree.build import conjunction, transpose
from derive.tree.nodes import ZERO, Expr, Symbol
from derive.tree.traversal import contains, walk


def read_hypotheses(parser: Parser, given: Sequence[Tokens]) -> None:
    """Names first, then what refers to them."""
    listed = [statement for tokens in given for statement in split_statements(parser, tokens)]
    drawn = [each for each in listed if each.relation == "~"]
    random = {target.key for each in drawn for target in subjects_of(parser, each)}
    typed = {
        target.key
        for each in listed
        if each.relation == "in" and not _is_count(each)
        for target in subjects_of(parser, each)
    }
    chance = {target.written.letter.text for each in drawn for target in subjects_of(parser, each)}
    # y = X w + ε defines y even if y has been given a shape, since it makes y random.
    rest = [
        each
        for each in listed
        if each.relation != "~"
        and not _define(parser, each, random if letters_in(each.tokens) & chance else random | typed)
    ]
    for statement in rest:
        if statement.relation in ("in", "to"):
            (_declare if statement.relation == "in" else _declare_function)(parser, statement)
    rest = [each for each in rest if each.relation != "to"]
    for statement in rest:
        _declare_array(parser, statement)
    for statement in rest:
        _declare_subjects(parser, statement, random)
    for statement in parents_first(drawn):
        read_draw(parser, statement)
    for statement in rest:
        constrain(parser, statement)
    context = parser.context
    context.hypothesised = frozenset(context.declared)
    context.has_open_sizes = any(
        is_unknown(size) for each in context.declared for size in context.sizes.resolve(each).free
    )
    context.bodies.clear()  # an optimum in a definition now sees every bound on its variable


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


def _is_count(statement: Statement) -> bool:
    return statement.tokens[-1].is_letter(r"\mathbb{N}")


def _define(parser: Parser, statement: Statement, introduced: set[Key]) -> bool:
    """`:=`, or a plain `=` with a name on its left that nothing else introduces."""
    if statement.relation not in (":=", "=") or statement.guards or ranges_in(statement.tokens):
        return False
    sides, signs = cut(statement.tokens, [statement.relation])
    left, body = sides[0], sides[-1]
    parameters = (
        tuple(split(left[-1].inside, ",", ";", "given", "against"))
        if len(left) > 1 and left[-1].sign in ("()", "[]") and left[-2].sign != "^"
        else None
    )
    target = read_target(parser, left[:-1] if parameters else left, statement.ranges, squares_too=True)
    is_named = target is not None and all(whole_name(parameter) for parameter in parameters or ())
    if statement.relation == "=" and not (target and is_named and _is_fresh(parser, target, left, body, introduced)):
        return False
    if not is_named or target is None or len(signs) > 1 or not body:
        raise error("a definition has a name on its left, as in S := … or f(x) := …", *statement.tokens)
    if target.key in parser.context.entries:
        raise error(f"{target.name} is defined twice", *left)
    parser.context.entries[target.key] = Definition(target.name, target.ranges, parameters, body)
    return True


def _is_fresh(parser: Parser, target: Target, left: Tokens, body: Tokens, introduced: set[Key]) -> bool:
    """Whether a plain `=` may define the target. `x^2 = 4` and `A = A^T` are constraints, but `σ^2 = …` defines."""
    written = target.written
    if target.key in introduced or target.key in parser.context.entries or written.letter.word:
        return False
    is_entry = written.letter.text in parser.context.survey.subscripted and not target.ranges
    if written.below and (is_entry or any(name == written.name(()) for name, _ in introduced)):
        return False
    if target.name.endswith("^2") and stem(target.name) not in (r"\sigma", "s"):
        return False
    return len(left) > 1 or left[0].text not in letters_in(body)


def _declare(parser: Parser, statement: Statement) -> None:
    """Gives the names in `a, b ∈ set` their shapes."""
    (_, right), (sign,) = cut(statement.tokens, ["in"])
    targets = [target for target in subjects_of(parser, statement) if is_new(parser, target)]
    if not targets:
        return
    collection = read_collection(bind_ranges(parser, statement.ranges)[0], right, sign)
    for target in targets:
        found = look_up(parser, target.written) if target.written.below and not target.ranges else None
        if collection.axes or not (found and found.indices):
            introduce(parser, target, symbol_for(parser, target, collection.axes))


def _declare_array(parser: Parser, statement: Statement) -> None:
    r"""`x \text{ vector}` and `A \text{ symmetric}` give a shape, and leave its sizes to be found from its use."""
    if not statement.tokens or not (word := property_of(statement.tokens)):
        return
    for item in split(statement.tokens[:-1], ","):
        if (target := read_target(parser, item, statement.ranges)) and is_new(parser, target):
            axes = tuple(parser.context.sizes.unknown() for _ in range(1 if word == "vector" else 2))
            introduce(parser, target, symbol_for(parser, target, axes))


def _declare_function(parser: Parser, statement: Statement) -> None:
    names, *signature = split(statement.tokens, ":", "to")
    targets = [read_target(parser, item, statement.ranges) for item in split(names, ",")]
    if len(signature) != 2 or not all(targets):
        raise error(r"a function is declared as in f : \mathbb{R}^d \to \mathbb{R}", *statement.tokens)
    inputs = tuple(read_collection(parser, item, names[0]).axes for item in split(signature[0], "times"))
    output = read_collection(parser, signature[1], names[0])
    value = Symbol("", output.axes)
    lower = upper = None
    for bound in output.conditions(value):
        if not isinstance(bound, t.Relation) or bound.operator not in ("<", "<=", ">", ">="):
            raise error("the values of a function lie in an interval", *signature[1])
        is_lower = (bound.left == value) == bound.operator.startswith(">")
        other = bound.right if bound.left == value else bound.left
        lower, upper = (other, upper) if is_lower else (lower, other)
    for target in filter(None, targets):
        family = bind_ranges(parser, target.ranges)[3]
        parser.context.entries[target.key] = t.Function(target.name, inputs, output.axes, lower, upper, family)


def _declare_subjects(parser: Parser, statement: Statement, random: set[Key]) -> None:
    """`σ > 0` declares σ. In `0 < x < π`, π stays the number."""
    context = parser.context
    sides = split(statement.tokens, *RELATIONS)
    has_numbers_only = sum(bool(letters_in(side)) for side in sides) == 1
    for at, side in enumerate(sides if statement.relation != "in" else []):
        for item in split(side, ","):
            named = whole_name(item)
            target = read_target(parser, item, statement.ranges, squares_too=True)
            if (
                not named
                or not target
                or target.key in random
                or target.key in context.entries
                or item[0].kind == "word"
            ):
                continue
            if (
                item[0].text.startswith(r"\mathb")
                or (item[0].is_letter("I") and not has_numbers_only)
                or (
                    item[0].is_letter(r"\pi", "e", "I")
                    and named[0].is_bare
                    and not (has_numbers_only or (len(sides), at) == (3, 1))
                )
            ):
                continue
            target = replace(target, name=target.name.removesuffix("^2"))
            if (
                target.key in random
                or not is_new(parser, target)
                or (not target.ranges and named[0].below and look_up(parser, named[0]))
            ):
                continue
            symbol = context.entries.get(target.key) or undeclared_symbol(context, target.key, item[0].bold)
            assert isinstance(symbol, Symbol)
            context.declared.add(symbol)
            if named[1] and has_numbers_only and has(statement.tokens, ["<", ">"]):  # σ² > 0 makes σ its root
                context.facts.append(t.Relation(">", symbol, ZERO))
