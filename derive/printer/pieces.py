"""Pieces of LaTeX, and when they need brackets."""

from enum import IntEnum


class Level(IntEnum):
    """How tightly a piece of LaTeX holds together."""

    SUM = 0
    ENTRYWISE = 1
    OPEN = 2
    """A product whose end reaches on to the right: Σ_i x_i."""
    PRODUCT = 3
    FACTOR = 4
    ATOM = 5


Piece = tuple[str, Level]
_TALL = (r"\frac", r"\sum", r"\prod", r"\int", r"\begin", r"\binom")


def brackets(text: str, left: str = "(", right: str = ")") -> str:
    return rf"\left{left} {text} \right{right}" if any(tall in text for tall in _TALL) else f"{left}{text}{right}"


def script(sign: str, text: str) -> str:
    return f"{sign}{text}" if len(text) == 1 else f"{sign}{{{text}}}"
