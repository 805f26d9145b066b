"""Hypotheses that give a name its meaning or its shape."""

from __future__ import annotations

from dataclasses import replace

from derive.reader.context import Definition, Key
from derive.reader.formulas import probability
from derive.reader.formulas.functions import function_name
from derive.reader.formulas.names import Written, look_up, undeclared_symbol, whole_name
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.properties import property_of
from derive.reader.formulas.ranges import bind_ranges, ranges_in
from derive.reader.formulas.sets import read_collection
from derive.reader.inference import stem
from derive.reader.statements.splitting import Statement
from derive.reader.statements.targets import Target, introduce, is_new, read_target, subjects_of, symbol_for
from derive.reader.tokens import BRACKETS, RELATIONS, Token, Tokens, cut, error, has, letters_in, split
from derive.tree import nodes as t
from derive.tree.nodes import ZERO, Symbol


def define(parser: Parser, statement: Statement, introduced: set[Key]) -> bool:
    """`:=`, or a plain `=` with a name on its left that nothing else introduces."""
    if statement.relation not in (":=", "=") or statement.guards or ranges_in(statement.tokens):
        return False
    sides, signs = cut(statement.tokens, [statement.relation])
    left, body = sides[0], sides[-1]
    has_parameters = len(left) > 1 and left[-1].sign in ("()", "[]") and left[-2].sign != "^"
    parameters = tuple(split(left[-1].inside, ",", ";", "given", "against")) if has_parameters else None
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
    if target.key in introduced or target.key in parser.context.entries:
        return False
    if _states_a_mean(left, body):
        return False
    if written.letter.word and not _is_own_word(written.letter, left, body):
        return False
    is_entry = written.letter.text in parser.context.survey.subscripted and not target.ranges
    if written.below and (is_entry or any(name == written.name(()) for name, _ in introduced)):
        return False
    if target.name.endswith("^2") and stem(target.name) not in (r"\sigma", "s", "S"):
        return False
    return len(left) > 1 or left[0].text not in letters_in(body)


def _states_a_mean(left: Tokens, body: Tokens) -> bool:
    """As `E[x] = μ` does, while `E(w) = ‖y − Xw‖²` defines an error function."""
    is_mean = left[0].is_letter(r"\mathbb{E}", "E") and left[-1].sign in BRACKETS
    return is_mean and not letters_in(left[-1].inside) & letters_in(body)


def _is_own_word(word: Token, left: Tokens, body: Tokens) -> bool:
    """As in `RSS(β) = ‖y − Xβ‖²`, but not in `det(A) = 1` or `mean(x) = 0`."""
    is_built_in = function_name(word.word) or word.word in probability.LETTERS or word.word in ("rank", "rk")
    return not is_built_in and letters_in(left[-1].inside if left[-1].sign in BRACKETS else ()) <= letters_in(body)


def declare(parser: Parser, statement: Statement) -> None:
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


def declare_array(parser: Parser, statement: Statement) -> None:
    r"""`x \text{ vector}` and `A \text{ symmetric}` give a shape, and leave its sizes to be found from its use."""
    if not (meaning := property_of(statement.tokens)):
        return
    for item in split(statement.tokens[:-1], ","):
        if (target := read_target(parser, item, statement.ranges)) and is_new(parser, target):
            axes = tuple(parser.context.sizes.unknown() for _ in range(meaning.rank))
            introduce(parser, target, symbol_for(parser, target, axes))


def declare_function(parser: Parser, statement: Statement) -> None:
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


def declare_subjects(parser: Parser, statement: Statement, random: set[Key]) -> None:
    """`σ > 0` declares σ. In `0 < x < π`, π stays the number."""
    if statement.relation == "in":
        return
    context, sides = parser.context, split(statement.tokens, *RELATIONS)
    has_numbers_only = sum(bool(letters_in(side)) for side in sides) == 1
    for at, side in enumerate(sides):
        for item in split(side, ","):
            target = read_target(parser, item, statement.ranges, squares_too=True)
            if not target or target.key in random or target.key in context.entries:
                continue
            if _is_built_in(target.written, has_numbers_only, is_in_middle=(len(sides), at) == (3, 1)):
                continue
            root = replace(target, name=target.name.removesuffix("^2"))
            is_entry = not root.ranges and root.written.below and look_up(parser, root.written)
            if root.key in random or is_entry or not is_new(parser, root):
                continue
            symbol = context.entries.get(root.key) or undeclared_symbol(context, root.key, item[0].bold)
            assert isinstance(symbol, Symbol)
            context.declared.add(symbol)
            if root != target and has_numbers_only and has(statement.tokens, ["<", ">"]):  # σ² > 0 makes σ its root
                context.facts.append(t.Relation(">", symbol, ZERO))


def _is_built_in(written: Written, is_beside_numbers: bool, is_in_middle: bool) -> bool:
    """π, e and I keep their meanings unless the statement can only be about them, as `π > 0` and `a < π < b` are."""
    letter = written.letter
    if letter.kind == "word" or letter.text.startswith(r"\mathb"):
        return True
    if letter.is_letter("I"):
        return not is_beside_numbers
    return letter.is_letter(r"\pi", "e") and written.is_bare and not (is_beside_numbers or is_in_middle)
