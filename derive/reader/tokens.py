"""Tokens, and the ways to step through and cut a run of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from derive.errors import ReadError
from derive.tree.nodes import Span

RELATIONS = frozenset(
    ["=", "!=", "<", "<=", ">", ">=", "succ", "succeq", "prec", "preceq", "approx", "propto", "~", "in", "notin", ":="]
)
BRACKETS = ("()", "[]", r"\{\}")


Kind = Literal["letter", "number", "word", "sign", "group", "command"]


@dataclass(slots=True)
class Token:
    """A group is one token: `text` has its two brackets, or the name of its environment, and `inside` the rest.

    Tokens are shared and never changed. The class is not frozen only because that would double the cost of making one.
    """

    kind: Kind
    text: str
    source: str
    start: int
    end: int
    inside: tuple[Token, ...] = ()
    bold: bool = False
    upright: bool = False
    sign: str = field(init=False, compare=False)
    """The text of a sign or a group; no letter or word is mistaken for one."""
    word: str = field(init=False, compare=False)
    """The text of a word, in lower case."""

    def __post_init__(self) -> None:
        self.sign = self.text if self.kind in ("sign", "group") else ""
        self.word = self.text.lower() if self.kind == "word" else ""

    def __hash__(self) -> int:
        return hash((self.source, self.start, self.text))

    def _replace(self, **changes: Any) -> Token:
        """As on a named tuple."""
        token = Token(self.kind, self.text, self.source, self.start, self.end, self.inside, self.bold, self.upright)
        for name, value in changes.items():
            setattr(token, name, value)
        token.__post_init__()
        return token

    def standing_for(self, kind: Kind, text: str, inside: Tokens = ()) -> Token:
        """Another token, to be reported at this one's place."""
        return Token(kind, text, self.source, self.start, self.end, inside)

    def is_letter(self, *letters: str) -> bool:
        return self.kind == "letter" and self.text in letters

    @property
    def contents(self) -> Tokens:
        """As the argument of a command: without its braces."""
        return self.inside if self.sign == "{}" and self.inside else (self,)


Tokens = tuple[Token, ...]


def span_of(tokens: Sequence[Token]) -> Span:
    first, last = tokens[0], tokens[-1]
    if first.start <= last.start and first.end <= last.end:
        return Span(first.start, last.end)
    return Span(min(first.start, last.start), max(first.end, last.end))


def error(message: str, *tokens: Token) -> ReadError:
    return ReadError(message, tokens[0].source, span_of(tokens)) if tokens else ReadError(message)


def split(tokens: Tokens, *signs: str) -> list[Tokens]:
    return cut(tokens, signs)[0]


def cut(tokens: Tokens, signs: Collection[str]) -> tuple[list[Tokens], list[Token]]:
    """The runs between the outermost `signs`, and those signs."""
    runs, found, start = [], [], 0
    for place, token in enumerate(tokens):
        if token.sign in signs:
            runs.append(tokens[start:place])
            found.append(token)
            start = place + 1
    runs.append(tokens[start:])
    return runs, found


def has(tokens: Tokens, signs: Collection[str]) -> bool:
    for token in tokens:  # noqa: SIM110 (twice as fast as `any`, and called all the time)
        if token.sign in signs:
            return True
    return False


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
    letters = set()
    for token in tokens:
        if token.kind == "letter":
            letters.add(token.text)
        elif token.inside:
            letters |= letters_in(token.inside)
    return letters


class Cursor:
    __slots__ = ("_end", "place", "tokens")

    def __init__(self, tokens: Tokens, place: int = 0) -> None:
        self.tokens, self.place = tokens, place
        self._end: Token | None = None

    def __bool__(self) -> bool:
        return self.place < len(self.tokens)

    @property
    def sign(self) -> str:
        """Of the next token, or "end"."""
        return self.tokens[self.place].sign if self.place < len(self.tokens) else "end"

    def peek(self, ahead: int = 0) -> Token:
        """Outside the run it is the sign "end", at the place of the last token."""
        place = self.place + ahead
        if 0 <= place < len(self.tokens):
            return self.tokens[place]
        if self._end is None:
            self._end = self.tokens[-1].standing_for("sign", "end") if self.tokens else Token("sign", "end", "", 0, 0)
        return self._end

    def next(self) -> Token:
        if self.place >= len(self.tokens):
            raise error("the formula ends too early: something should follow this", self.peek())
        self.place += 1
        return self.tokens[self.place - 1]

    def take(self, *signs: str) -> Token | None:
        if self.place < len(self.tokens) and (token := self.tokens[self.place]).sign in signs:
            self.place += 1
            return token
        return None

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

    def until(self, signs: Collection[str]) -> Tokens:
        """What lies ahead, up to the first of these signs."""
        places = range(self.place, len(self.tokens))
        return self.tokens[self.place : next((at for at in places if self.tokens[at].sign in signs), None)]

    def take_rest(self) -> Tokens:
        rest, self.place = self.rest, len(self.tokens)
        return rest

    def since(self, place: int) -> Tokens:
        return self.tokens[place : self.place]
