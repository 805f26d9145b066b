"""Cutting a formula into chains of relations, with the layout and the remarks taken out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from derive.reader import vocabulary
from derive.reader.tokens import RELATIONS
from proofs.documents import wording
from proofs.documents.source.text import Text

_SIGNS = {spelling: sign for spelling, sign in vocabulary.SIGNS.items() if sign in RELATIONS}
_SIGNS |= dict.fromkeys([r"\leftarrow", r"\gets", r"\longleftarrow", r"\Leftarrow", "←"], "<-") | {"=:": "=:"}
_SIGNS |= dict.fromkeys([r"\lesssim", r"\gtrsim", r"\ll", r"\gg", r"\asymp", r"\cong"], "approx")
_IMPLIES = frozenset(
    r"""\Rightarrow \implies \Longrightarrow \iff \Leftrightarrow \Longleftrightarrow \therefore \leadsto
    ⇒ ⇔ ⟹ ⟺""".split()
)
_ARROWS = frozenset([r"\to", r"\rightarrow", r"\longrightarrow", r"\xrightarrow", "→"])
_ROWS = frozenset([r"\\", r"\newline", r"\cr"])
_GAPS = frozenset([r"\quad", r"\qquad", r"\hspace", r"\hfill"])
_TEXT = frozenset([r"\text", r"\mbox", r"\textrm", r"\textit", r"\textnormal", r"\textup", r"\hbox", r"\textbf"])
_STACKED = frozenset([r"\overset", r"\stackrel", r"\underset"])
_OPENERS = frozenset(["(", "[", "{", r"\{", r"\lbrace", r"\langle", r"\lbrack", r"\left"])
_CLOSERS = frozenset([")", "]", "}", r"\}", r"\rbrace", r"\rangle", r"\rbrack", r"\right"])
_LEXEME = re.compile(
    r"\\(?:begin|end)\s*\{[A-Za-z*]+\}|\\(?:left|right)(?![A-Za-z])\s*(?:\\[A-Za-z]+|\\?.)|\\not\s*=|\\[A-Za-z]+|\\."
    r"|:\s?=|=:|[<>=]=|\S",
    re.DOTALL,
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_GROUP = r"\{(?:[^{}]|\{[^{}]{0,200}\}){0,200}\}"
_LABEL = re.compile(rf"\\(?:tag\*?|label)\s*({_GROUP})")
_UNSEEN = re.compile(
    rf"\\\\(?:\*?\[\s*-?[\d.]+\s*[a-z]{{2}}\s*\])?|{_LABEL.pattern}|\\(?:[hv]?phantom|vspace\*?|color|mathop(?=\{{\}}))\s*{_GROUP}"
    r"|\\(?:nonumber|notag|displaybreak|qed|qedhere|square|blacksquare|checkmark|displaystyle|small|tiny|footnotesize"
    r"|scriptsize|large|Large|normalsize|centering|allowbreak)(?![A-Za-z])"
    r"|\\(?:begin|end)\s*\{(?:align|aligned|alignedat|alignat|split|gather|gathered|equation|eqnarray|multline|multlined)\*?\}"
    r"(?:\[[tbc]\])?(?:\{\d\})?|(?<=[=&+\-])\{\}|\{\}(?=[=&+\-])"
)
_TYPOGRAPHY = re.compile("[–−’′]")
"""What an editor puts for a minus and a prime."""
_WHOLE_ARRAY = re.compile(rf"\A\s*\\begin\{{array\}}\s*{_GROUP}|\\end\{{array\}}[\s.,]*\Z")
_BROKEN_BRACKET = re.compile(r"\\right\s*\.(?:\s|&|\\\\|\\q?quad\b|\\[,;! ]){0,60}\\left\s*\.")
_BARE_LABEL = re.compile(
    r"(?<=\^\{)\(?(?:old|new|MLE?|MAP|OLS|opt|true|ridge)\)?(?=\})|(?<=[A-Za-z}]\^)(?:\{[+-]\}|[+-](?![\w\\]))|(?<=\\theta\^)(?:0|\{0\})|(?<=_\{)(?:old|new|opt|true|ridge)(?=\})"
)
_LEFT_OUT = re.compile(r"[_^]\{\s*\(\s*-\s*([ijkn])\s*\)\s*\}|_\{\s*(?:-|\\setminus|\\backslash|\\neg)\s*([ijkn])\s*\}")
_SPACING = r"\s|\\[,;:! \n>]|~|&|\\q?quad(?![A-Za-z])|\\hfill|\\hspace\*?\s*\{[^{}]{0,20}\}|\\\\|\\newline(?![A-Za-z])"
_LEADING = re.compile(rf"(?:{_SPACING}|[,;]|\.\.\.|\\[vcl]?dots(?![a-z]))*")
_TRAILING = re.compile(rf"(?:{_SPACING}|[,;]|(?<!\\right)(?<!\.\.)\.){{1,60}}\Z")
_BREAKS = re.compile(r"\\(?:begin|end)\s*\{|\\\\|\\newline(?![A-Za-z])|\\.|&|\s{2,}|\n")
_GOES_ON = re.compile(r"[-+/(\[]|\\(?:cdot|times|pm|left|[bB]ig|exp|sum|prod|int|frac)")
_IS_OPERAND = re.compile(r"[-+/]|\\(?:cdot|times|pm)(?![a-z])")
_WANTS_MORE = re.compile(r"(?:[-+/]|\\cdot|\\times)\Z")
_RANGE = re.compile(r"\\forall|\\[lc]?dots|\.\.\.")


class Sign(NamedTuple):
    kind: str
    """One of the reader's relations, `<-` for an update, `=:`, or `!=0` for "must equal"."""
    text: Text
    spelling: str
    note: str = ""
    """What is written over it."""


@dataclass
class Chain:
    """`sides[0] signs[0] sides[1] …`. The first side is empty where the chain goes on from the formula before."""

    sides: list[Text]
    signs: list[Sign] = field(default_factory=list)
    lead: str = ""
    """The words before it inside the formula; `implies` for an arrow."""
    remarks: dict[int, str] = field(default_factory=dict)
    """By the number of the sign whose row has them."""
    starts_row: bool = True


class _Cut(NamedTuple):
    kind: str
    start: int
    end: int
    text: str = ""


def labels_in(formula: str) -> list[str]:
    return [match[1][1:-1].strip("$ ") for match in _LABEL.finditer(formula)]


def boxes_in(formula: Text) -> Iterator[Text]:
    """The outermost ones."""
    end = 0
    for match in re.finditer(r"\\boxed\s*(?=\{)", formula.string):
        if match.start() >= end:
            end = _group_end(formula.string, match.end())
            yield formula[match.end() + 1 : end - 1].strip()


def chains_in(formula: Text) -> list[Chain]:
    formula = formula.sub(_TYPOGRAPHY, lambda match: "'" if match[0] in "’′" else "-")
    formula = formula.sub(_UNSEEN, lambda match: r"\\" if match[0].startswith(r"\\") else " ")
    if formula.string.lstrip().startswith(r"\begin{array}") and formula.string.rstrip(" \n.,").endswith(r"\end{array}"):
        formula = formula.sub(_WHOLE_ARRAY, " ")
    formula = _unboxed(formula.sub(_BROKEN_BRACKET, " ").sub(_BARE_LABEL, _upright).sub(_LEFT_OUT, _left_out))
    builder = _Builder(formula)
    cuts = list(_cuts(formula.string))
    for at, cut in enumerate(cuts):
        builder.take(cut, cuts, at)
    return builder.finish()


def _upright(label: re.Match[str]) -> str:
    """θ^{old} and P^+ are no powers."""
    if label[0].strip("{}") in "+-":
        return r"{\text{plus}}" if "+" in label[0] else r"{\text{minus}}"
    if "0" in label[0]:
        return "{(0)}"
    return rf"\text{{{label[0].strip('()')}}}"


def _left_out(script: re.Match[str]) -> str:
    """β_{-i} is a family of its own, and no member of β."""
    return rf"_{{\text{{without}}, {script[1] or script[2]}}}"


def _group_end(string: str, start: int) -> int:
    """Just after the group that opens at `start`; where the text is no group, after its first lexeme."""
    first = _LEXEME.search(string, start)
    if first is None or first[0] != "{":
        return first.end() if first else len(string)
    depth = 0
    for match in _BRACE.finditer(string, first.start()):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return match.end()
    return len(string)


def _unboxed(formula: Text) -> Text:
    r"""A \boxed around a relation would hide it."""
    parts, done, end = [], 0, 0
    for match in re.finditer(r"\\boxed\s*\{", formula.string):
        if match.start() >= end:
            end = _group_end(formula.string, match.end() - 1)
            inside = formula[match.end() : end - 1]
            is_whole_side = not _trimmed(formula[end : end + 8]) and re.search(
                r"(?:\A|[=&])\s*\Z", formula.string[max(match.start() - 9, 0) : match.start()]
            )
            if is_whole_side or any(cut.kind == "sign" for cut in _cuts(inside.string)):
                parts += [formula[done : match.start()], inside]
                done = end
    return Text.join([*parts, formula[done:]])


def _cuts(string: str) -> Iterator[_Cut]:
    """What stands outside all brackets. A row that starts with a sign closes the brackets left open before it."""
    at, depth, hard, starts_row = 0, 0, 0, False
    while match := _LEXEME.search(string, at):
        lexeme, start, at = match[0], match.start(), match.end()
        bracket = re.match(r"\\(?:left|right|begin|end)(?![A-Za-z])", lexeme)
        if lexeme in _SIGNS and starts_row and not hard:
            depth = 0
        starts_row = lexeme in _ROWS or (starts_row and lexeme == "&")
        if lexeme in ("^", "_"):
            at = _group_end(string, at)
        elif lexeme in _TEXT:
            at = _group_end(string, at)
            if depth <= 0:
                yield _Cut("text", start, at, string[match.end() : at].strip()[1:-1])
        elif lexeme in _STACKED:
            middle = _group_end(string, at)
            at = _group_end(string, middle)
            if depth <= 0 and string[middle:at].strip("{} ") in _SIGNS:
                yield _Cut("sign", start, at, string[middle:at].strip("{} ") + " " + string[match.end() : middle])
        elif lexeme in _OPENERS or (bracket and bracket[0] in (r"\left", r"\begin")):
            depth, hard = depth + 1, hard + lexeme.startswith(r"\begin")
        elif lexeme in _CLOSERS or bracket:
            depth, hard = max(depth - 1, 0), max(hard - lexeme.startswith(r"\end"), 0)
        elif depth > 0:
            continue
        elif (plain := lexeme.replace(" ", "")) in _SIGNS or plain == r"\not=":
            yield _Cut("sign", start, at, plain)
        elif lexeme in _GAPS:
            at = _group_end(string, at + string.startswith("*", at)) if lexeme == r"\hspace" else at
            yield _Cut("gap", start, at)
        elif lexeme == "&" and (double := re.compile(r"\s*&").match(string, at)):
            yield _Cut("gap", start, at := double.end())
        elif kind := _KINDS.get(lexeme):
            yield _Cut(kind, start, at)


_KINDS = dict.fromkeys(_IMPLIES, "implies") | dict.fromkeys(_ROWS, "row") | dict.fromkeys(_ARROWS, "arrow")
_KINDS |= {",": "comma", ";": "comma", r"\forall": "forall", r"\because": "because"}


def _trimmed(text: Text) -> Text:
    text = text[_LEADING.match(text.string).end() :]  # type: ignore[union-attr]
    while trailing := _TRAILING.search(text.string, max(len(text) - 200, 0)):
        text = text[: trailing.start()]
    return text


def _flattened(side: Text) -> Text:
    """Without the breaks and the alignment of rows, except inside an environment such as a matrix."""
    depth = 0

    def flatten(match: re.Match[str]) -> str:
        nonlocal depth
        depth += match[0].startswith(r"\begin") - match[0].startswith(r"\end")
        is_break = match[0] in ("&", r"\\", r"\newline") and depth <= 0
        return " " if is_break or match[0].isspace() else match[0]

    return _trimmed(side).sub(_BREAKS, flatten)


class _Builder:
    def __init__(self, formula: Text) -> None:
        self._formula, self._done = formula, 0
        self._chains: list[Chain] = []
        self._chain = Chain([])
        self._side: list[Text] = []
        self._in_remark = False

    def take(self, cut: _Cut, cuts: list[_Cut], at: int) -> None:
        string = self._formula.string
        if self._in_remark and cut.kind != "row":
            return
        if self._in_remark:
            self._remark(string[self._done : cut.start])
            self._done, self._in_remark = cut.start, False
        has_side = bool(self._side or _trimmed(self._formula[self._done : cut.start]))
        ahead = self._next_sign(cuts, at)
        between = _trimmed(self._formula[cut.end : ahead.start if ahead else cut.end + 200]).string
        if cut.kind == "sign":
            self._close_side(cut)
            spelling, _, note = cut.text.partition(" ")
            self._chain.signs.append(_sign(spelling, note, self._formula[cut.start : cut.end]))
        elif cut.kind == "implies" or (cut.kind == "arrow" and self._chain.signs and ahead):
            self._close_chain(cut, "implies")
        elif cut.kind == "arrow" and self._chain.signs:
            self._start_remark(cut)
        elif cut.kind == "row":
            goes_on = _WANTS_MORE.search(_trimmed(self._formula[self._done : cut.start]).string[-9:])
            is_new = (
                between
                and (ahead or not _GOES_ON.match(between))
                and not (_IS_OPERAND.match(between) and between[0] != "-")
            )
            if is_new and not goes_on and has_side and self._chain.signs and not self._starts_with_words(cuts, at):
                self._close_chain(cut, "", starts_row=True)
        elif cut.kind == "text":
            self._words(cut, has_side, bool(ahead and between))
        elif cut.kind == "because":
            self._start_remark(cut)
        elif cut.kind == "forall" and self._chain.signs:
            self._close_chain(cut._replace(end=cut.start), "for")
        elif (
            self._chain.signs
            and has_side
            and between
            and ahead
            and (cut.kind == "comma" or not _IS_OPERAND.match(between))
        ):
            is_list = cut.kind == "comma" and _RANGE.search(between) and len(self._chain.sides[0]) < 4
            if not is_list or cuts[at + 1] is ahead:
                self._close_chain(cut, "")
        elif cut.kind == "gap" and self._chain.signs and has_side:
            if re.match(r"\(\s*(?:\\(?:text|mbox|because|ast|star|mathrm)|[\d.*]+\s*\))|\\(?:eq)?ref", between) or (
                string[cut.start] == "&" and not between.startswith(("+", "-", r"\text"))
            ):
                self._start_remark(cut)

    def finish(self) -> list[Chain]:
        end = len(self._formula)
        if self._in_remark:
            self._remark(self._formula.string[self._done :])
            self._done = end
        self._close_chain(_Cut("row", end, end), "")
        return self._chains

    def _next_sign(self, cuts: list[_Cut], at: int) -> _Cut | None:
        """In this row and before any words."""
        for cut in cuts[at + 1 : at + 40]:
            if cut.kind == "sign":
                return cut
            if cut.kind in ("row", "implies", "forall") or (cut.kind == "text" and wording.CONNECTS.match(cut.text)):
                break
        return None

    def _starts_with_words(self, cuts: list[_Cut], at: int) -> bool:
        following = cuts[at + 1] if at + 1 < len(cuts) else None
        is_next = following and not _trimmed(self._formula[cuts[at].end : following.start])
        return bool(is_next and following and following.kind == "text" and not _plain(following.text))

    def _words(self, cut: _Cut, has_side: bool, has_statement: bool) -> None:
        words = _plain(cut.text)
        before = self._formula.string[max(cut.start - 30, self._done) : cut.start].rstrip()
        is_apart = re.search(r"(?:quad|&|,|\\hspace\{\w+\}|\\[; ]|\\)\Z", before) and has_side and self._chain.signs
        if not words:
            self._side += filter(None, [_trimmed(self._formula[self._done : cut.start])])
            self._done = cut.end
        elif wording.CONNECTS.match(words) and has_statement and words[0] != "(":
            self._close_chain(cut, words)
        elif (
            wording.CONNECTS.match(words)
            or words[0] in "(["
            or (is_apart and " " in words)
            or (is_apart and before.endswith(("quad", "&")))
        ):
            if has_side and not _WANTS_MORE.search(_trimmed(self._formula[self._done : cut.start]).string[-9:]):
                self._start_remark(cut)
        elif not has_side and not self._chain.signs and has_statement and (" " in cut.text or words.endswith(":")):
            self._chain.lead, self._done = words, cut.end

    def _start_remark(self, cut: _Cut) -> None:
        self._side.append(self._formula[self._done : cut.start])
        self._done, self._in_remark = cut.start, True

    def _remark(self, text: str) -> None:
        number = len(self._chain.signs) - 1
        self._chain.remarks[number] = self._chain.remarks.get(number, "") + text

    def _close_side(self, cut: _Cut) -> None:
        self._chain.sides.append(_flattened(Text.join([*self._side, self._formula[self._done : cut.start]])))
        self._side, self._done = [], cut.end

    def _close_chain(self, cut: _Cut, lead: str, starts_row: bool = False) -> None:
        self._close_side(cut)
        chain = self._chain
        if chain.signs or chain.sides[0]:
            self._chains.append(chain)
        else:
            lead, starts_row = lead or chain.lead, chain.starts_row
        self._chain = Chain([], lead=lead, starts_row=starts_row)


def _plain(words: str) -> str:
    return re.sub(r"\\hspace\*?\{[^{}]*\}|\\q?quad|\\[,;: ]|[~\s]+", " ", words).strip()


def _sign(spelling: str, note: str, text: Text) -> Sign:
    kind = _SIGNS.get(spelling, "!=")
    if kind == "=" and (spelling in (r"\equiv", "≡") or re.search(r"def|triangle|Delta", note)):
        kind = ":="
    elif kind == "=" and re.search(r"!|set", note):
        kind = "!=0"
    return Sign(kind, text, "=" if kind in (":=", "=:", "!=0") else spelling, note)
