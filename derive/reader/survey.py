"""A first look over all the formulas of a case, for how each letter is used."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from derive.reader.tokens import RELATIONS, Cursor, Token, Tokens, has, letters_in, runs_in, split

_BIG = ("sum", "prod")


@dataclass
class Survey:
    letters: set[str] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    """Letters that stand somewhere without a bracket after them, so are not functions."""
    indices: set[str] = field(default_factory=set)
    """Letters that a sum or a product runs over."""
    sizes: set[str] = field(default_factory=set)
    """Letters that end a range or give a dimension."""
    subscripted: set[str] = field(default_factory=set)
    """Letters that have an index such as i somewhere."""
    fixed: set[str] = field(default_factory=set)
    """Letters that a hypothesis of their own declares, as k ∈ {1, …, K} does."""


def survey(formulas: Sequence[Tokens]) -> Survey:
    found = Survey()
    found.fixed = {letter for tokens in formulas for letter in _fixed_by(tokens)}
    for run in (run for tokens in formulas for run in runs_in(tokens)):
        for place, token in enumerate(run):
            following = run[place + 1].sign if place + 1 < len(run) else ""
            if token.kind == "letter":
                found.letters.add(token.text)
                if following == "_" and run[place + 2].is_letter("i", "j", "k"):
                    found.subscripted.add(token.text)
                is_transpose = token.text == "T" and (len(run) == 1 or run[place - 1].sign in ("^", "-"))
                is_inverted = (
                    following == "^" and has(run[place + 2].inside, ["-"]) and has(run[place + 3 : place + 4], ["()"])
                )
                if following not in ("()", "'", "[]") and not (is_transpose or (is_inverted and token.text == r"\Phi")):
                    found.values.add(token.text)
            if following in ("_", "^") and (token.sign in _BIG or token.is_letter(r"\mathbb{R}", r"\Delta")):
                below, above = Cursor(run[place + 1 :]).scripts()
                found.sizes |= letters_in(above) | letters_in(below if token.is_letter(r"\Delta") else ())
                found.indices |= bound_letters(below) if token.sign in _BIG else set()
            elif token.sign == "..." and following == ",":  # the n of `1, …, n` and of `x_1, …, x_n`
                last = split(run[place + 2 :], ",", "given", ";", "forall", *RELATIONS)[0]
                found.sizes |= letters_in(split(last, "_", "^")[-1])
    return found


def _fixed_by(tokens: Tokens) -> set[str]:
    """The i and j of `i, j ∈ {1, …, n}`, or the k of `1 ≤ k ≤ K`."""
    sides = split(tokens, "in", "<=")
    subject = sides[0] if has(tokens, ["in"]) else sides[1] if len(sides) == 3 else ()
    return letters_in(subject) if all(len(item) == 1 for item in split(subject, ",")) else set()


def bound_letters(subscript: Tokens) -> set[str]:
    """The letters that the subscript of a sum or of a maximum binds."""
    firsts = [next((each for each in item if each.kind == "letter"), None) for item in split(subscript, ",")]
    return {first.text for first in firsts if first}


def mentions_freely(tokens: Tokens, letters: set[str]) -> bool:
    """Whether one of the letters occurs before an operator binds it anew."""
    for place, token in enumerate(tokens):
        if _is_binder(token) and place + 2 < len(tokens) and tokens[place + 1].sign in ("_", "^"):
            letters = letters - bound_letters(Cursor(tokens[place + 1 :]).scripts()[0])
        elif (token.kind == "letter" and token.text in letters) or mentions_freely(token.inside, letters):
            return True
    return False


def _is_binder(token: Token) -> bool:
    return token.sign in _BIG or token.word in ("max", "min", "argmax", "argmin")
