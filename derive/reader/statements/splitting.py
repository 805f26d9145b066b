"""A hypothesis as statements, each with the ranges of its indices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from derive.reader.context import Range
from derive.reader.formulas.commas import statements
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import ranges_in
from derive.reader.statements.rewording import in_usual_form
from derive.reader.survey import mentions_freely
from derive.reader.tokens import RELATIONS, Tokens, error, has, is_just, letters_in, split


@dataclass(frozen=True)
class Statement:
    tokens: Tokens
    ranges: tuple[Range, ...]
    guards: tuple[Tokens, ...] = ()
    """Conditions on the indices, without which the statement says nothing."""

    @cached_property
    def relation(self) -> str:
        signs = [token.text for token in self.tokens if token.sign in RELATIONS or token.sign == "to"]
        return next((sign for sign in ("~", ":=", "to") if sign in signs), signs[0] if len(signs) == 1 else "")


def split_statements(parser: Parser, tokens: Tokens) -> Iterator[Statement]:
    """A range, or a condition on indices alone, applies to each statement of the hypothesis that uses its index."""
    tokens = in_usual_form(trimmed(tokens))
    ends_in_relation = len(tokens) > 1 and tokens[-1].sign == "()" and has(tokens[-1].inside, RELATIONS)
    if ends_in_relation and not _ends_in_law(tokens):
        tokens = with_bracket_as_range(tokens)
    parts = statements(tokens)
    indices = _scripted(tokens) if len(parts) > 1 else set()
    quantified = {after.start for before, after in pairwise(tokens) if before.sign == "forall"}
    ranges: list[Range] = []
    guards: list[Tokens] = []
    main: list[Tokens] = []
    for part in parts:
        if len(parts) > 1 and (found := ranges_in(part)) and found[0].name.rstrip("'") in indices:
            ranges += found
        elif len(parts) > 1 and _is_guard(parser, part, indices):
            guards.append(part)
        elif part[0].start in quantified:
            raise error(
                r"a hypothesis can hold for every index, but not for every value: say it with \succ, say", *part
            )
        else:
            main.append(part)
    for part in main:
        part, dotted = _undot(parser, part)
        used = [each for each in [*ranges, *dotted] if each.name.rstrip("'") in letters_in(part)]
        own = tuple(guard for guard in guards if letters_in(guard) & _scripted(part))
        statement = Statement(part, (*used, *_unstated_ranges(parser, part, used, own)), own)
        if own and statement.relation in (":=", "~", "to"):
            raise error(r"this range cannot be read: write it as in i = 1, \dots, n", *own[0])
        yield statement
    yield from (
        Statement(guard, ()) for guard in guards if not any(letters_in(guard) & _scripted(part) for part in main)
    )


def _ends_in_law(tokens: Tokens) -> bool:
    """As `x ∼ N(μ = 0, σ² = 1)` does."""
    return len(tokens) > 2 and tokens[-3].sign == "~" and tokens[-2].kind != "group"


def with_bracket_as_range(tokens: Tokens) -> Tokens:
    """A last (i = 1, …, n) as `for i = 1, …, n`."""
    return *tokens[:-1], tokens[-1].standing_for("sign", "forall"), *tokens[-1].inside


def trimmed(tokens: Tokens) -> Tokens:
    """Without the punctuation at its end."""
    while tokens and tokens[-1].sign in (".", ",", ";"):
        tokens = tokens[:-1]
    return tokens


def _scripted(tokens: Tokens) -> set[str]:
    """The letters in subscripts, and in superscripts such as ^{(i)}."""
    letters: set[str] = set()
    for before, token in pairwise(tokens):
        if before.sign == "_" or (before.sign == "^" and has(token.inside, ["()"])):
            letters |= letters_in((token,))
    return letters.union(*[_scripted(token.inside) for token in tokens if token.inside])


def _is_guard(parser: Parser, part: Tokens, indices: set[str]) -> bool:
    """As the i > j of `L_{ij} = 0, i > j`."""
    survey, letters = parser.context.survey, letters_in(part)
    own = (letters & indices) - survey.sizes - survey.fixed
    if not own or not own <= {*"ijklmnt", *survey.indices}:
        return False
    is_order = has(part, ["<", "<=", ">", ">=", "!="]) and not has(part, ["_"])
    return is_order and letters <= indices | survey.sizes | survey.fixed


def _undot(parser: Parser, tokens: Tokens) -> tuple[Tokens, list[Range]]:
    """`x_1, …, x_n > 0` as `x_i > 0` with a range."""
    if not has(tokens, ["..."]):
        return tokens, []
    end = next((at for at, token in enumerate(tokens) if token.sign in RELATIONS or token.sign == "given"), 0)
    items = split(tokens[:end], ",")
    if len(items) < 3 or not is_just(items[-2], "...") or not all(len(item) == 3 for item in (items[0], items[-1])):
        return tokens, []
    (letter, sign, first), last = items[0], items[-1][2]
    name = next(each for each in "ijklmrsuv" if each not in letters_in(tokens))
    index = first.standing_for("letter", name)
    lower, upper = (script.contents[0].inside if sign.text == "^" else script.contents for script in (first, last))
    if sign.text == "^":
        index = first._replace(inside=(first.contents[0]._replace(inside=(index,)),))
    return (letter, sign, index, *tokens[end:]), [Range(name, lower, upper)]


def _unstated_ranges(parser: Parser, tokens: Tokens, stated: list[Range], guards: tuple[Tokens, ...]) -> list[Range]:
    """`x_i > 0` without a range is about every i."""
    survey = parser.context.survey
    left = split(tokens, ":=", "~", "given")[0]
    subject = left if len(left) < len(tokens) else tokens
    guarded = {letter for guard in guards for letter in letters_in(guard)}
    names = {
        name
        for name in _scripted(subject) - {each.name for each in stated}
        if name not in survey.fixed
        and (name in survey.indices or (name in {"i", "j", *guarded} and name not in survey.sizes))
    }
    return [Range(name, (), ()) for name in sorted(names) if mentions_freely(subject, {name})]
