"""Cutting LaTeX or Markdown into headings, prose, formulas and notes."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from proofs.documents.source.macros import NOTE_END, NOTE_START
from proofs.documents.source.text import Text

PieceKind = Literal["heading", "prose", "inline", "display", "break", "note", "given"]
"""A `note` is a `derive:` comment, and a `given` a hypothesis from outside the document."""
PROBLEM_LEVEL, PART_LEVEL = 7, 8
"""Of headings that no sectioning command made: a bold "Problem 2", and "(b)"."""

_ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|dmath|IEEEeqnarray|aligned|math"
_MATHS = rf"(?P<maths>\$\$|\$|\\\[|\\\(|\\begin\s*\{{(?P<environment>(?:{_ENVIRONMENTS})\*?)\}})"
_CLOSERS = {"$$": "$$", "$": "$", r"\[": r"\]", r"\(": r"\)", r"\\[": r"\\]", r"\\(": r"\\)", "$`": "`$"}
_PROBLEM = r"(?:Problem|Exercise|Question|Task|Aufgabe|Ex\.?|Q|P)[ ~]?\d[\w.]{0,8}"
_PART = r"(?:Part[ ~])?\(?(?:[a-h]|[ivx]{1,4}|\d{1,2}[a-h]?)[).]"
_LEVELS = {"chapter": 1, "section": 2, "subsection": 3, "subsubsection": 4, "paragraph": 5, "subparagraph": 6}
_LATEX = re.compile(
    rf"""{_MATHS}|(?P<note>{NOTE_START})|(?P<break>\n[ \t]*\n|\\par\b)
    |\\(?P<section>{"|".join(_LEVELS)})\*?\s*(?:\[[^\]\n]{{0,200}}\])?\s*\{{
    |(?:\\textbf\s*\{{|\{{\s*\\bf(?:series)?\b)\s*(?:\\[lL]arge\s*)?(?:(?P<problem>{_PROBLEM})|(?P<part>{_PART})(?=\s*\}}))
    |\\begin\s*\{{(?P<numbered>(?i:problem|exercise|question|task|prob|homeworkProblem))\*?\}}
        (?:\s*[\[{{](?P<title>[^\]}}\n]{{0,80}})[\]}}])?
    |\\(?P<asked>question|problem|exercise)\b(?:\{{(?P<number>[^}}\n]{{0,80}})\}})?
    |\\(?P<list>begin|end)\s*\{{(?P<kind>enumerate|itemize|description|parts)\}}(?:\[[^\]\n]{{0,80}}\])?
    |\\(?P<item>item|part)\b(?:\s*\[(?P<label>[^\]\n]{{0,80}})\])?
    |\\[^A-Za-z]""",
    re.VERBOSE,
)
_MARKDOWN = re.compile(
    rf"""(?P<escaped>\$`|\\\\[\[(])|{_MATHS}|(?P<comment><!--)|(?P<code>`+)|(?P<break>\n[ \t>]*(?=\n))
    |^[ \t]{{0,3}}(?P<hashes>\#{{1,6}})[ \t]
    |^[ \t]{{0,3}}(?:\*\*|__|<b>)(?:(?P<problem>{_PROBLEM})|(?P<part>{_PART})(?=\*\*|__|</b>|[ ]))
    |(?P<item>^[ \t>]{{0,12}}(?:[-*+]|\d{{1,3}}[.)])[ \t])|(?P<line>^)|\\[^A-Za-z\n]""",
    re.VERBOSE | re.MULTILINE,
)
_BLANK_LINE = re.compile(r"\n[ \t>]*\n")
_WORDS = re.compile(r"^(?:#+ |\\(?:sub)*section)|^[^\\{}\n]{0,80}?[A-Za-z]{2,20},? [A-Za-z]{2,20},? [A-Za-z]{2}", re.M)
_NOTE = re.compile(f"{NOTE_START}([^{NOTE_END}{NOTE_START}]*){NOTE_END}")
_MARKDOWN_ESCAPES = re.compile(r"\\\\\\+(?=\s)|\\[_*]|\n[ \t]*>[ \t>]*|&(?:lt|gt|amp);|\\\\")
_ENDS_LINE = re.compile(r"[ \t.,;]*(?:<!--.*|\{#.*|\([\w.-]+\)|<br\s*/?>)?\s*")
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&", r"\_": "_", r"\*": "*"}


class Piece(NamedTuple):
    kind: PieceKind
    text: Text
    level: int = 0


class Island(NamedTuple):
    """Lines of Markdown that are code (no `kind`), a formula in a fence, or an underlined heading."""

    end: int
    kind: PieceKind | None = None
    inside: slice = slice(0)
    level: int = 0


@dataclass
class _Scanner:
    text: Text
    at: int = 0
    _found: dict[str, int] = field(default_factory=dict)

    def find(self, closer: str, start: int) -> int:
        """The text's length if there is none. Remembered, so that many unclosed openers take linear time."""
        if self._found.get(closer, -1) < start:
            pattern = _BLANK_LINE if closer == "\n\n" else re.compile(rf"(?<![^\\]\\){re.escape(closer)}")
            match = pattern.search(self.text.string, start)
            self._found[closer] = match.start() if match else len(self.text)
        return self._found[closer]

    def maths(self, match: re.Match[str]) -> Piece | None:
        """A formula that is never closed ends with its paragraph, or if it is inline is no formula."""
        start, opener, string = match.end(), match[0], self.text.string
        closer = _CLOSERS.get(opener) or rf"\end{{{match['environment']}}}"
        end, paragraph_end = self.find(closer, start), self.find("\n\n", start)
        is_inline = opener in ("$", r"\(", r"\\(", "$`") or match["environment"] == "math"
        if is_inline and end >= paragraph_end:
            return None
        if end == len(string) or (end > paragraph_end and _WORDS.search(string, paragraph_end, end)):
            self.at = paragraph_end
            return Piece("display", self.text[start:paragraph_end])
        self.at = end + len(closer)
        if (match["environment"] or "").startswith(("alignat", "IEEE")):
            start = min(string.find("}", start) + 1, end)
        return Piece("inline" if is_inline else "display", self.text[start:end])

    def braced(self, start: int) -> Text:
        """Up to the brace that closes one opened before `start`."""
        depth, end = 1, min(start + 500, len(self.text))
        for match in re.compile(r"\\.|[{}]").finditer(self.text.string, start, end):
            depth += (match[0] == "{") - (match[0] == "}")
            if depth == 0:
                self.at = match.end()
                return self.text[start : match.start()]
        return self.text[start:start]


def latex_pieces(text: Text) -> Iterator[Piece]:
    """Of text whose macros are expanded. Of the preamble only the notes are read."""
    start = max(text.string.find(r"\begin{document}"), 0)
    yield from _notes(text[:start])
    end = text.string.rfind(r"\end{document}")
    text = text[start : end if end > start else None]
    scanner, done, problems = _Scanner(text), 0, 0
    lists: list[int | None] = []
    while match := _LATEX.search(text.string, scanner.at):
        scanner.at, whole = match.end(), text[match.start() : match.end()]
        piece: Piece | None = Piece("break", whole)
        if match["maths"]:
            piece = scanner.maths(match)
        elif match["note"]:
            scanner.at = min(scanner.find(NOTE_END, scanner.at) + 1, len(text))
            piece = Piece("note", text[match.end() : scanner.at - 1])
        elif match["section"]:
            piece = Piece("heading", scanner.braced(match.end()), _LEVELS[match["section"]])
        elif match["problem"] or match["part"]:
            piece = _bold_heading(text, match)
        elif match["numbered"] or match["asked"]:
            problems += 1
            title = match["title"] or match["number"] or str(problems)
            piece = _made_heading(f"Problem {title}" if title[0].isdigit() else title, whole, PROBLEM_LEVEL)
        elif match["list"]:
            lists = (
                [*lists[-8:], 0 if match["kind"] in ("enumerate", "parts") else None]
                if match["list"] == "begin"
                else lists[:-1]
            )
        elif match["item"] and lists and lists[-1] is not None:
            lists[-1] += 1
            label = f"{lists[-1]}." if len(lists) == 1 else f"({chr(96 + min(lists[-1], 26))})"
            piece = _made_heading(match["label"] or label, whole, PART_LEVEL + len(lists))
        elif not (match["break"] or match["item"]):
            piece = None
        if piece:
            yield Piece("prose", text[done : match.start()])
            yield from _with_notes(piece)
            done = scanner.at
    yield Piece("prose", text[done:])


def markdown_pieces(text: Text, islands: Mapping[int, Island], expand: Callable[[Text], Text]) -> Iterator[Piece]:
    """`islands` are by their first position. One that starts inside a formula is part of that formula."""
    scanner, done, string = _Scanner(text), 0, text.string
    while scanner.at < len(string) and (match := _MARKDOWN.search(string, scanner.at)):
        scanner.at, whole = match.end(), text[match.start() : match.end()]
        piece: Piece | None = Piece("break", whole)
        if island := islands.get(match.start()):
            scanner.at = island.end
            piece = Piece(island.kind or "break", text[island.inside], island.level)
        elif match["maths"] or match["escaped"]:
            piece = _markdown_maths(scanner, match)
        elif match["comment"]:
            end = scanner.find("-->", scanner.at)
            note = re.compile(r"\s*derive\s*:", re.IGNORECASE).match(string, match.end())
            scanner.at = end + 3 if end < len(string) else scanner.at
            piece = Piece("note", text[note.end() : end]) if note and end < len(string) else Piece("prose", text[:0])
        elif match["code"]:
            end = scanner.find(match[0], scanner.at)
            scanner.at = end + len(match[0]) if end < scanner.find("\n\n", scanner.at) else scanner.at
            piece = None
        elif match["hashes"]:
            scanner.at = scanner.find("\n", scanner.at)
            piece = Piece("heading", text[match.end() : scanner.at], len(match["hashes"]))
        elif match["problem"] or match["part"]:
            piece = _bold_heading(text, match)
        elif not (match["break"] or match["item"]):
            scanner.at, piece = max(scanner.at, match.start() + 1), None
        if piece:
            yield Piece("prose", text[done : match.start()])
            if piece.kind in ("inline", "display"):
                piece = piece._replace(text=expand(piece.text.sub(_MARKDOWN_ESCAPES, _unescaped)))
            yield from _with_notes(piece._replace(text=expand(piece.text)) if piece.kind == "note" else piece)
            done = scanner.at
    yield Piece("prose", text[done:])
    yield Piece("break", text[-1:])


def _markdown_maths(scanner: _Scanner, match: re.Match[str]) -> Piece | None:
    string, start = scanner.text.string, match.end()
    piece = scanner.maths(match)
    if piece is None:
        return None
    body, after = piece.text.string, string[scanner.at : scanner.at + 80].partition("\n")[0]
    is_price = match[0] == "$" and (after[:1].isdigit() or (body[:1].isdigit() and body[-1:].isspace()))
    if is_price and not re.search(r"[\\=^_]", body):
        scanner.at = start
        return None
    before = string[max(match.start() - 80, 0) : match.start()].rpartition("\n")[2]
    in_sentence = before.strip(" \t>") or not _ENDS_LINE.fullmatch(after)
    if match[0] == "$$" and in_sentence and "\n" not in body and r"\begin{al" not in body:
        return piece._replace(kind="inline")  # as kramdown has it
    return piece


def _unescaped(match: re.Match[str]) -> str:
    return "\n" if match[0][0] == "\n" else _ENTITIES.get(match[0], r"\\")


def _bold_heading(text: Text, match: re.Match[str]) -> Piece:
    group = "problem" if match["problem"] else "part"
    return Piece(
        "heading", text[match.start(group) : match.end(group)], PROBLEM_LEVEL if match["problem"] else PART_LEVEL
    )


def _made_heading(title: str, place: Text, level: int) -> Piece:
    return Piece("heading", Text.standing_for(title, place.starts[0], place.ends[-1]), level)


def _notes(text: Text) -> Iterator[Piece]:
    return (Piece("note", text[match.start(1) : match.end(1)]) for match in _NOTE.finditer(text.string))


def _with_notes(piece: Piece) -> Iterator[Piece]:
    """A note inside a formula comes before it."""
    yield from _notes(piece.text)
    yield piece._replace(text=piece.text.sub(_NOTE, " ").strip())
