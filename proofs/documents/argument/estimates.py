"""Estimates and updated values, such as μ̂ or μ^new, as values of their variable."""

import re
from collections.abc import Container

from derive.reader.tokens import Tokens
from proofs.documents.argument.targets import Target
from proofs.documents.context.terms import Lexicon, Name, rewritten_latex, tokens_of, written

_MARKS = re.compile(r"[_^](?:new|star|\*|MLE|ML|MAP|OLS|LS|opt|ridge|t\+1|k\+1)", re.IGNORECASE)


def plain_base(name: Name) -> str:
    """Of the variable that an estimate or an updated value is a value of."""
    return (name.letter if name.stem.startswith(r"\hat") else name.stem) + _MARKS.sub("", name.label)


def unmarked(target: Target) -> Target:
    """μ_k, of μ̂_k or μ_k^new."""
    latex = without_marks(target.call.latex, {plain_base(target.call.name)}, target.lexicon, everything=True)
    return target._replace(call=target.lexicon.plain(tokens_of(latex)) or target.call)


def without_marks(latex: str, known: Container[str], lexicon: Lexicon, everything: bool = False) -> str:
    """With each estimate or updated value written as the variable that it is a value of."""

    def unmark(run: Tokens, at: int) -> tuple[str, int] | None:
        if not (taken := lexicon.take(run, at)):
            return None
        name, (exponent, _), end = taken
        is_marked = name.stem.startswith(r"\hat") or _MARKS.search(name.label) or (everything and name.label)
        if not is_marked or not (name.letter in known or name.letter + _MARKS.sub("", name.label) in known):
            return None
        label = "" if name.letter in known else _MARKS.sub("", name.label)[1:]
        below = " ".join([label, *name.indices]).strip()
        letter = rf"\boldsymbol{{{name.letter}}}" if name.bold else name.letter
        return letter + (f"_{{{below}}}" if below else "") + (f"^{{{written(exponent)}}}" if exponent else ""), end

    return rewritten_latex(latex, unmark)
