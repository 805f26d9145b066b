"""A hypothesis as statements, each with the ranges of its indices."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from derive.reader.context import Range
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import ranges_in, statements
from derive.reader.survey import mentions_freely
from derive.reader.tokens import RELATIONS, Tokens, error, has, is_just, letters_in, runs_in, split


@dataclass(frozen=True)
class Statement:
    tokens: Tokens
    ranges: tuple[Range, ...]
    guards: tuple[Tokens, ...] = ()
    """Conditions on the indices, without which the statement says nothing."""

    @property
    def relation(self) -> str:
        signs = [token.text for token in self.tokens if token.sign in RELATIONS or token.sign == "to"]
        return next((sign for sign in ("~", ":=", "to") if sign in signs), signs[0] if len(signs) == 1 else "")


def split_statements(parser: Parser, tokens: Tokens) -> Iterator[Statement]:
    """A range, or a condition on indices alone, applies to each statement of the hypothesis that uses its index."""
    tokens = tuple(token for token in trimmed(tokens) if token.word not in ("iid", "independent", "independently"))
    last = tokens[-1].inside if len(tokens) > 1 and is_just(tokens[-1:], "()") else ()
    if has(last, RELATIONS):  # (i = 1, …, n)
        tokens = (*tokens[:-1], tokens[-1]._replace(kind="sign", text="forall", inside=()), *last)
    parts = statements(tokens)
    indices = _scripted(tokens)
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


def trimmed(tokens: Tokens) -> Tokens:
    """Without the punctuation at its end."""
    while tokens and tokens[-1].sign in (".", ",", ";"):
        tokens = tokens[:-1]
    return tokens


def _scripted(tokens: Tokens) -> set[str]:
    """The letters in subscripts, and in superscripts such as ^{(i)}."""
    pairs = (pair for run in runs_in(tokens) for pair in pairwise(run))
    scripts = (
        after for before, after in pairs if before.sign == "_" or (before.sign == "^" and has(after.inside, ["()"]))
    )
    return {letter for script in scripts for letter in letters_in((script,))}


def _is_guard(parser: Parser, part: Tokens, indices: set[str]) -> bool:
    """As the i > j of `L_{ij} = 0, i > j`."""
    survey, letters = parser.context.survey, letters_in(part)
    own = (letters & indices) - survey.sizes - survey.fixed
    return (
        bool(own)
        and has(part, ["<", "<=", ">", ">=", "!="])
        and not has(part, ["_"])
        and letters <= indices | survey.sizes | survey.fixed
        and own <= {*"ijklmnt", *survey.indices}
    )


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


def _unstated_ranges(parser: Parser, tokens: Tokens, stated: list[Range], guards: tuple[Tokens, ...]) -> list[Range]:
    """`x_i > 0` without a range is about every i."""
    survey = parser.context.survey
    left = split(tokens, ":=", "~", "given")[0]
    subject = left if len(left) < len(tokens) else tokens
    candidates = {"i", "j", *survey.indices, *(letter for guard in guards for letter in letters_in(guard))}
    names = (_scripted(subject) & candidates) - survey.fixed - {each.name for each in stated}
    names -= survey.sizes - survey.indices
    return [Range(name, (), ()) for name in sorted(names) if mentions_freely(subject, {name})]
