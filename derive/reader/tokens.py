"""Tokens, and the ways to step through and cut a run of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from derive.errors import ReadError
from derive.tree.nodes import Span

RELATIONS = frozenset(
    ["=", "!=", "<", "<=", ">", ">=", "succ", "succeq", "prec", "preceq", "approx", "propto", "~", "in", "notin", ":="]
)
BRACKETS = ("()", "[]", r"\{\}")


class Token(NamedTuple):
    """A group is one token: `text` has its two brackets, or the name of its environment, and `inside` the rest."""

    kind: Literal["letter", "number", "word", "sign", "group", "command"]
    text: str
    source: str
    start: int
    end: int
    inside: tuple[Token, ...] = ()
    bold: bool = False
    upright: bool = False

    @property
    def sign(self) -> str:
        """The text of a sign or a group; no letter or word is mistaken for one."""
        return self.text if self.kind in ("sign", "group") else ""

    @property
    def word(self) -> str:
        return self.text.lower() if self.kind == "word" else ""

    def is_letter(self, *letters: str) -> bool:
        return self.kind == "letter" and self.text in letters

    @property
    def contents(self) -> Tokens:
        """As the argument of a command: without its braces."""
        return self.inside if self.sign == "{}" and self.inside else (self,)


Tokens = tuple[Token, ...]


def span_of(tokens: Sequence[Token]) -> Span:
    return Span(min(tokens[0].start, tokens[-1].start), max(tokens[0].end, tokens[-1].end))


def error(message: str, *tokens: Token) -> ReadError:
    return ReadError(message, tokens[0].source, span_of(tokens)) if tokens else ReadError(message)


def split(tokens: Tokens, *signs: str) -> list[Tokens]:
    return cut(tokens, signs)[0]


def cut(tokens: Tokens, signs: Collection[str]) -> tuple[list[Tokens], list[Token]]:
    """The runs between the outermost `signs`, and those signs."""
    places = [place for place, token in enumerate(tokens) if token.sign in signs]
    runs = [tokens[start + 1 : end] for start, end in zip([-1, *places], [*places, len(tokens)], strict=True)]
    return runs, [tokens[place] for place in places]


def has(tokens: Tokens, signs: Collection[str]) -> bool:
    return any(token.sign in signs for token in tokens)


def is_just(tokens: Tokens, *signs: str) -> bool:
    return len(tokens) == 1 and tokens[0].sign in signs


def unwrapped(tokens: Tokens, *brackets: str) -> Tokens:
    """Without braces, or `brackets`, around the whole."""
    while is_just(tokens, "{}", *brackets):
        tokens = tokens[0].inside
    return tokens


def runs_in(tokens: Tokens) -> Iterator[Tokens]:
    """`tokens`, and the inside of every group at any depth."""
    yield tokens
    for token in tokens:
        if token.inside:
            yield from runs_in(token.inside)


def letters_in(tokens: Tokens) -> set[str]:
    return {token.text for run in runs_in(tokens) for token in run if token.kind == "letter"}


class Cursor:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.place = tokens, 0
        last = tokens[-1] if tokens else Token("sign", "", "", 0, 0)
        self._end = Token("sign", "end", last.source, last.start, last.end)

    def __bool__(self) -> bool:
        return self.place < len(self.tokens)

    def peek(self, ahead: int = 0) -> Token:
        place = self.place + ahead
        return self.tokens[place] if 0 <= place < len(self.tokens) else self._end

    def next(self) -> Token:
        if not self:
            raise error("the formula ends too early: something should follow this", self._end)
        self.place += 1
        return self.tokens[self.place - 1]

    def take(self, *signs: str) -> Token | None:
        return self.next() if self.peek().sign in signs else None

    def argument(self) -> Tokens:
        token = self.next()
        if token.sign == "{}" and not token.inside:
            raise error("these braces are empty", token)
        return token.contents

    def script(self, sign: str) -> Tokens:
        """The subscript or superscript that comes next, if one does."""
        return self.argument() if self.take(sign) else ()

    def scripts(self) -> tuple[Tokens, Tokens]:
        """The subscript and the superscript, written in either order."""
        below, above = self.script("_"), self.script("^")
        return below or self.script("_"), above

    @property
    def rest(self) -> Tokens:
        return self.tokens[self.place :]

    def take_rest(self) -> Tokens:
        rest, self.place = self.rest, len(self.tokens)
        return rest

    def since(self, place: int) -> Tokens:
        return self.tokens[place : self.place]
