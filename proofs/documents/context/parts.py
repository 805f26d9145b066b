"""What words say of the rows, columns or entries of a matrix: "the columns of U are orthonormal"."""

import re
from collections.abc import Iterator

from proofs.documents.context import wording
from proofs.documents.context.properties import F
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Lexicon, tokens_of
from proofs.documents.source.sentences import Unit

_PARTS = re.compile(
    rf"\b(?P<part>row|column|entr|element|diagonal)(?:s|y|ies)? (?:vectors )?of (?:the [a-z ]{{0,20}})?{F}"
    r"(?P<said> (?:(?! and | so | then )[^,.;:⟦]){1,60})"
)
_ORTHONORMAL = re.compile(r" (?:are|be|form|being)(?: an| all| mutually)? orthonormal\b")
_VANISH_OR_AGREE = re.compile(r"\b(?:vanish\w*|(?:are|is) (?:all )?(?:zero|equal(?! to)|identical|the same))\b")
_RESTRICTED = re.compile(r"\b(?:ortho\w+|unit|normali[sz]ed|cent(?:er|r)ed|standardi[sz]ed|(?:sum|add)s?(?: up)? to)\b")


def facts_about_parts(sentence: Unit, lexicon: Lexicon) -> Iterator[Fact]:
    """A restriction that is not understood is kept as a doubt."""
    for match in _PARTS.finditer(sentence.words):
        part, said, before = match["part"], match["said"], sentence.words[: match.start()]
        call = lexicon.plain(tokens_of(sentence.formula(match[2]).partition(r"\in")[0].strip(" .,")))
        if call is None or wording.ASKS.search(before):
            continue
        name, is_vector = call.name, part in ("row", "column")
        is_stated = not (name.indices or re.search(r"(?i)\b(?:if|when|whether|unless|first|last|two|some)\b", before))
        if is_vector and is_stated and _ORTHONORMAL.match(said):
            template = r"@ {@}^\top = I" if part == "row" else r"{@}^\top @ = I"
            yield Fact("constraint", (name,), template.replace("@", name.latex))
        elif _VANISH_OR_AGREE.search(said) or (is_vector and _RESTRICTED.search(said)):
            yield Fact("doubt", (name,), re.sub(F, "…", match[0]).strip())
