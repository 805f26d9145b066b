"""From pieces to the units of an argument: sentences with their inline formulas, and displays."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from proofs.documents import wording
from proofs.documents.source.chains import Chain, chains_in
from proofs.documents.source.pieces import Piece
from proofs.documents.source.text import Text

ZERO = "⟦0⟧"
"""Formula n of a sentence stands in its words as ⟦n⟧, from 1. A lone 0 stands as this."""
_MOST_FORMULAS = 40
_MARKUP = [
    (r"\\(?:eqref|ref|cref|Cref|autoref)\{([^{}]{0,80})\}", r"(\1)"),
    (
        r"\\(?:label|cite\w?|[vh]space\*?|includegraphics|begin|end|usepackage|color|textcolor|setlength|href|url|pagestyle)(?:\[[^\]]{0,80}\])?\{[^{}]{0,200}\}(?:\[[^\]]{0,20}\])?",
        " ",
    ),
    (r"!?\[([^\[\]]{0,200})\]\([^()\s]{0,300}\)", r"\1"),
    (r"\\([%$&#_])", r"\1"),
    (
        r"\\[A-Za-z]+\*?|\\[\s,;!\\]|~|^[ \t]*>|[⟦⟧]"
        r"|</?(?:br|b|i|em|strong|ins|u|p|div|span|center|font|img|a)\b[^<>]{0,200}>",
        " ",
    ),
    (r"[{}]|\*+|(?<!\w)_+|_+(?!\w)|\\", ""),
    (r"\s+", " "),
]
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Za-z]\.[a-z]\.)(?<!\b[Ee]q\.)(?<!\bEqs\.)(?<!\bcf\.)(?<!\bvs\.)(?<!\biid\.)(?<!\bresp\.)\s+"
)
_MARK = re.compile(wording.F)


@dataclass
class Formula:
    text: Text
    block: int
    chains: list[Chain]


@dataclass
class Unit:
    """A sentence, or the part of one between displays; a display; a heading; a note; or a given."""

    kind: str
    words: str = ""
    """For a display, those that lead up to it."""
    formulas: list[Formula] = field(default_factory=list)
    level: int = 0
    lead: "Unit | None" = None
    remarks: str = ""
    """For a display, the words around it that are not its lead: the sentence before that, and a clause after it."""
    explains: bool = False
    """It belongs to a where-clause, and has been moved before the display that it explains."""

    def formula(self, mark: str) -> str:
        """Without the punctuation at its end."""
        return self.formulas[int(mark) - 1].text.string.strip(" .,") if int(mark) else "0"

    def subject(self, mark: str) -> str:
        """The first side of a formula: of `σ² > 0` it is σ²."""
        chains = self.formulas[int(mark) - 1].chains if int(mark) else []
        return chains[0].sides[0].string if chains else "0"

    def spoken(self) -> str:
        """The words with their formulas."""
        return _MARK.sub(lambda mark: self.formula(mark[1]), self.words)


def without_formulas(words: str) -> str:
    return _MARK.sub("…", words)


def formulas_of(units: Iterable[Unit]) -> Iterator[str]:
    return (formula.text.string for unit in units for formula in unit.formulas)


def chains_of(units: Iterable[Unit]) -> Iterator[Chain]:
    return (chain for unit in units for formula in unit.formulas for chain in formula.chains)


def sides_of(units: Iterable[Unit]) -> Iterator[str]:
    return (side.string for chain in chains_of(units) for side in chain.sides)


def plain_text(markup: str) -> str:
    for pattern, replacement in _MARKUP:
        markup = re.sub(pattern, replacement, markup, flags=re.MULTILINE)
    return markup


def units_of(pieces: Sequence[Piece]) -> list[Unit]:
    """Formulas are numbered by their place in `pieces`."""
    units: list[Unit] = []
    words, inline = "", list[Formula]()
    for block, piece in enumerate(pieces):
        if piece.kind == "prose":
            words += plain_text(piece.text.string)
            continue
        if piece.kind == "inline":
            inline.append(Formula(piece.text, block, chains_in(piece.text)))
            words += f"⟦{len(inline)}⟧" + "." * piece.text.string.endswith(".")
            continue
        units += _sentences(words, inline)
        words, inline = "", []
        if piece.kind == "heading":
            units.append(Unit("heading", plain_text(piece.text.string).strip(" #"), level=piece.level))
        elif piece.kind != "break":
            units.append(Unit(piece.kind, formulas=[Formula(piece.text, block, chains_in(piece.text))]))
    units += _sentences(words, inline)
    _attach_leads(units)
    return list(_explanations_first(units))


def _sentences(words: str, inline: list[Formula]) -> Iterator[Unit]:
    for sentence in _SENTENCE_END.split(words):
        for start in range(0, len(parts := re.split("(?=⟦)", sentence)), _MOST_FORMULAS):
            if re.search(r"\w", part := "".join(parts[start : start + _MOST_FORMULAS])):
                yield _sentence(part.strip(), inline)


def _sentence(words: str, inline: list[Formula]) -> Unit:
    unit = Unit("sentence")

    def renumber(match: re.Match[str]) -> str:
        formula = inline[int(match[1]) - 1]
        if formula.text.string.strip(" .,") in ("0", r"\mathbf{0}"):
            return ZERO
        unit.formulas.append(formula)
        return f"⟦{len(unit.formulas)}⟧"

    unit.words = _MARK.sub(renumber, re.sub(r"[^⟦⟧]{600,}", lambda long: f"{long[0][:250]} {long[0][-250:]}", words))
    return unit


def _attach_leads(units: list[Unit]) -> None:
    before: list[Unit] = []
    for unit, following in zip(units, [*units[1:], None], strict=False):
        if unit.kind == "sentence":
            before.append(unit)
        elif unit.kind == "heading":
            before = []
        elif unit.kind == "display":
            if before:
                unit.lead, unit.words = before[-1], before[-1].words
            around = [each for each in before[-2:-1] if each.words[:1].isupper()]
            if following and following.kind == "sentence" and wording.RESTRICTS_AFTERWARDS.match(following.words):
                around.append(following)
            unit.remarks, before = " ".join(each.words for each in around if not each.formulas), []


def _explanations_first(units: list[Unit]) -> Iterator[Unit]:
    at = 0
    while at < len(units):
        unit, end = units[at], at + 1
        while unit.kind == "display" and end < len(units) and end - at < 12:
            following, previous = units[end], units[end - 1]
            if following.kind == "note":
                explains = end == at + 1 or previous.kind == "note"
            elif following.kind == "sentence" and end == at + 1:
                explains = bool(wording.EXPLAINS.match(following.words))
            elif following.kind == "sentence":
                explains = previous.kind == "display" and bool(wording.EXPLAINS_MORE.match(following.words))
            else:
                goes_on = previous.kind == "display" or wording.ANNOUNCES.search(previous.words[-20:])
                concludes = wording.CONCLUDES.search(previous.words) or wording.SETS_TO_ZERO.search(previous.words)
                explains = following.kind == "display" and end > at + 1 and bool(goes_on) and not concludes
            if not explains or (following.kind == "note" and end + 1 < len(units) and units[end + 1].kind == "display"):
                break
            following.explains, end = True, end + 1
        yield from units[at + 1 : end]
        yield unit
        at = end
