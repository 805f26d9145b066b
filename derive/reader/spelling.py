"""The one spelling of a name, however it was typed."""

from derive.reader.tokens import Token, Tokens
from derive.reader.vocabulary import SIGNS

_SIGNS = {meaning: spelling for spelling, meaning in reversed(SIGNS.items())} | {"*": r"\star", "given": "|"}
_SIGNS |= {"at": "|", "against": r"\|"}


def spell(tokens: Tokens) -> str:
    text = ""
    for token in tokens:
        piece = spell_token(token)
        needs_space = piece[:1].isalpha() and text[text.rfind("\\") + 1 :].isalpha() and "\\" in text
        text += " " + piece if needs_space else piece
    return text


def spell_token(token: Token) -> str:
    if token.kind == "word":
        return rf"\mathrm{{{token.text}}}"
    if token.kind == "letter":
        return in_bold(token.text) if token.bold else token.text
    if token.kind == "group":
        half = len(token.text) // 2
        return token.text[:half] + spell(token.inside) + token.text[half:]
    return _SIGNS.get(token.sign, token.text)


def in_bold(letter: str) -> str:
    return rf"\mathbf{{{letter}}}" if len(letter) == 1 else rf"\boldsymbol{{{letter}}}"


def with_script(name: str, sign: str, tokens: Tokens) -> str:
    """`w_{ML}` and `w_{\\text{ML}}` are one name."""
    if not tokens:
        return name
    if len(tokens) > 1 and all(token.kind == "letter" and token.text.isupper() for token in tokens):
        tokens = (tokens[0]._replace(kind="word", text="".join(token.text for token in tokens)),)
    script = spell(tuple([token._replace(bold=False) if token.bold else token for token in tokens]))
    return f"{name}{sign}{script}" if len(script) == 1 else f"{name}{sign}{{{script}}}" if script else name
