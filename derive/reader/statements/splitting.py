"""A hypothesis as statements, each with the ranges of its indices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from derive.reader.context import Range
from derive.reader.formulas.names import subscript_items, whole_name
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import index_name, ranges_in, statements
from derive.reader.tokens import RELATIONS, Tokens, has, is_just, letters_in, runs_in, split


@dataclass(frozen=True)
class Statement:
    tokens: Tokens
    ranges: tuple[Range, ...]

    @property
    def relation(self) -> str:
        signs = [token.text for token in self.tokens if token.sign in RELATIONS or token.sign == "to"]
        return next((sign for sign in ("~", ":=", "to") if sign in signs), signs[0] if len(signs) == 1 else "")


def split_statements(parser: Parser, tokens: Tokens) -> Iterator[Statement]:
    """A range applies to each statement of the hypothesis that uses its index."""
    tokens = tuple(token for token in tokens if token.word not in ("iid", "independent", "independently", "indep"))
    while tokens and tokens[-1].sign in (".", ",", ";"):
        tokens = tokens[:-1]
    if (
        len(tokens) > 1
        and is_just(tokens[-1:], "()")
        and has(tokens[-1].inside, RELATIONS)
        and ranges_in(tokens[-1].inside)
    ):
        tokens = (*tokens[:-1], tokens[-1]._replace(kind="sign", text=",", inside=()), *tokens[-1].inside)
    parts = statements(tokens)
    scripted = {
        letter
        for run in runs_in(tokens)
        for at, token in enumerate(run)
        if token.sign in ("_", "^")
        for letter in letters_in(run[at + 1 : at + 2])
    }
    clauses = [
        ranges if len(parts) > 1 and (ranges := ranges_in(part)) and ranges[0].name.rstrip("'") in scripted else None
        for part in parts
    ]
    ranges = [each for clause in clauses for each in clause or ()]
    for part in (part for part, clause in zip(parts, clauses, strict=True) if not clause):
        part, dotted = _undot(parser, part)
        used = [each for each in [*ranges, *dotted] if each.name.rstrip("'") in letters_in(part)]
        yield Statement(part, (*used, *_unstated_ranges(parser, part, used)))


def _undot(parser: Parser, tokens: Tokens) -> tuple[Tokens, list[Range]]:
    """`x_1, …, x_n > 0` as `x_i > 0` with a range."""
    end = next((at for at, token in enumerate(tokens) if token.sign in RELATIONS or token.sign == "given"), 0)
    items = split(tokens[:end], ",")
    if len(items) < 3 or not is_just(items[-2], "...") or not all(len(item) == 3 for item in (items[0], items[-1])):
        return tokens, []
    (letter, sign, first), last = items[0], items[-1][2]
    name = next(each for each in "ijklmrsuv" if each not in letters_in(tokens))
    index = first._replace(kind="letter", text=name, inside=())
    lower, upper = (script.contents[0].inside if sign.text == "^" else script.contents for script in (first, last))
    if sign.text == "^":
        index = first._replace(inside=(first.contents[0]._replace(inside=(index,)),))
    return (letter, sign, index, *tokens[end:]), [Range(name, lower, upper)]


def _unstated_ranges(parser: Parser, tokens: Tokens, stated: list[Range]) -> list[Range]:
    """`x_i > 0` without a range is about every i."""
    if has(tokens, ["sum", "prod"]) and not has(tokens, [":=", "="]):
        return []
    found: list[Range] = []
    for side in split(tokens, *RELATIONS, "given", ",")[: 1 if has(tokens, [":=", "=", "~"]) else 2]:
        named = whole_name(side)
        for item in (
            subscript_items(named[0].below) + ([named[0].bracketed[0].inside] if named[0].bracketed else [])
            if named
            else []
        ):
            name = index_name(item)
            is_index = name in ("i", "j") or name in parser.context.survey.indices
            if (
                name
                and is_index
                and name not in parser.context.survey.fixed
                and name not in [each.name for each in [*stated, *found]]
            ):
                found.append(Range(name, (), ()))
    return found
