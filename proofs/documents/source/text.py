"""Text that remembers where in the user's files each of its characters came from."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

_CONTROL_WORD_LAST = re.compile(r"\\[A-Za-z]+$")


class Place(NamedTuple):
    """Counted from 1. Only a notebook has cells."""

    file: str
    cell: int | None
    line: int
    column: int

    def __str__(self) -> str:
        return f"cell {self.cell}, line {self.line}" if self.cell else f"line {self.line}"


class Region(NamedTuple):
    start: Place
    end: Place
    """Just after the last character."""


@dataclass(frozen=True)
class Text:
    """Character i stands for the positions `starts[i]:ends[i]` of `Sources`: itself, or the macro that wrote it."""

    string: str
    starts: array[int]
    ends: array[int]

    @staticmethod
    def standing_for(string: str, start: int, end: int) -> Text:
        return Text(string, array("i", [start]) * len(string), array("i", [end]) * len(string))

    @staticmethod
    def join(parts: Iterable[Text]) -> Text:
        r"""Keeps `\alpha` and a following `x` apart."""
        strings: list[str] = []
        starts, ends = array("i"), array("i")
        for part in filter(None, parts):
            if strings and part.string[0].isalpha() and _CONTROL_WORD_LAST.search(strings[-1][-40:]):
                strings.append(" ")
                starts.append(starts[-1])
                ends.append(ends[-1])
            strings.append(part.string)
            starts += part.starts
            ends += part.ends
        return Text("".join(strings), starts, ends)

    def __len__(self) -> int:
        return len(self.string)

    def __getitem__(self, part: slice) -> Text:
        return Text(self.string[part], self.starts[part], self.ends[part])

    def strip(self) -> Text:
        start = len(self.string) - len(self.string.lstrip())
        return self[start : max(start, len(self.string.rstrip()))]

    def sub(self, pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str]) -> Text:
        """The pattern must not match the empty string."""
        parts, done = [], 0
        for match in pattern.finditer(self.string):
            new = replacement if isinstance(replacement, str) else replacement(match)
            if new != match[0]:
                start, end = match.span()
                parts += [self[done:start], Text.standing_for(new, self.starts[start], self.ends[end - 1])]
                done = end
        return Text.join([*parts, self[done:]]) if parts else self


class _Source(NamedTuple):
    file: str
    cell: int | None
    string: str
    lines: list[int]


class Sources:
    """The files and cells of a document, laid end to end so that one integer names a position."""

    def __init__(self) -> None:
        self.size = 0
        self._bases: list[int] = []
        self._sources: list[_Source] = []
        self._by_name: dict[tuple[str, int | None], _Source] = {}

    def add(self, string: str, file: str, cell: int | None = None) -> Text:
        base, self.size = self.size, self.size + len(string) + 1
        source = _Source(file, cell, string, [0, *(match.end() for match in re.finditer("\n", string))])
        self._bases.append(base)
        self._sources.append(source)
        self._by_name[file, cell] = source
        return Text(string, array("i", range(base, self.size - 1)), array("i", range(base + 1, self.size)))

    def place(self, position: int) -> Place:
        source, offset = self._find(position)
        line = bisect_right(source.lines, offset)
        return Place(source.file, source.cell, line, offset - source.lines[line - 1] + 1)

    def region(self, text: Text) -> Region | None:
        return Region(self.place(min(text.starts)), self.place(max(text.ends))) if text else None

    def line(self, place: Place) -> str:
        source = self._by_name[place.file, place.cell]
        end = source.lines[place.line] - 1 if place.line < len(source.lines) else len(source.string)
        return source.string[source.lines[place.line - 1] : end]

    def _find(self, position: int) -> tuple[_Source, int]:
        at = bisect_right(self._bases, position) - 1
        return self._sources[at], position - self._bases[at]
