"""A first look over all the formulas of a case, for how each letter is used."""

from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from derive.reader.tokens import RELATIONS, Cursor, Token, Tokens, has, letters_in, runs_in, split

_BIG = ("sum", "prod")
_AFTER_LAST = RELATIONS | {",", "given", ";", "forall"}


class Survey(NamedTuple):
    letters: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()
    """Letters that stand somewhere without a bracket after them, so are not functions."""
    indices: frozenset[str] = frozenset()
    """Letters that a sum or a product runs over."""
    sizes: frozenset[str] = frozenset()
    """Letters that end a range or give a dimension."""
    subscripted: frozenset[str] = frozenset()
    """Letters that have an index such as i somewhere."""
    fixed: frozenset[str] = frozenset()
    """Letters that a hypothesis of their own declares, as k ∈ {1, …, K} does."""
    bold: frozenset[str] = frozenset()

    def joined(self, *others: "Survey") -> "Survey":
        return Survey(*map(frozenset.union, self, *others))

    def of_only(self, letters: frozenset[str]) -> "Survey":
        return Survey(*[each & letters for each in self])


def survey(formulas: Sequence[Tokens]) -> Survey:
    return Survey().joined(*map(_survey_one, formulas))


@lru_cache(maxsize=2048)
def _survey_one(tokens: Tokens) -> Survey:
    letters, values, subscripted, bold = set(), set(), set(), set()
    indices: set[str] = set()
    sizes: set[str] = set()
    for run in runs_in(tokens):
        for place, token in enumerate(run):
            following = run[place + 1].sign if place + 1 < len(run) else ""
            if token.kind == "letter":
                letters.add(token.text)
                if token.bold:
                    bold.add(token.text)
                if following == "_" and run[place + 2].is_letter("i", "j", "k"):
                    subscripted.add(token.text)
                if following not in ("()", "'", "[]") and not _is_operator(run, place):
                    values.add(token.text)
            if following in ("_", "^") and (token.sign in _BIG or token.is_letter(r"\mathbb{R}", r"\Delta")):
                below, above = Cursor(run, place + 1).scripts()
                sizes |= letters_in(above) | letters_in(below if token.is_letter(r"\Delta") else ())
                indices |= bound_letters(below) if token.sign in _BIG else set()
            elif token.sign == "..." and following == ",":  # the n of `1, …, n` and of `x_1, …, x_n`
                last = Cursor(run, place + 2).until(_AFTER_LAST)
                sizes |= letters_in(split(last, "_", "^")[-1])
    return Survey(*map(frozenset, (letters, values, indices, sizes, subscripted, _fixed_by(tokens), bold)))


def _is_operator(run: Tokens, place: int) -> bool:
    """Whether the letter is the T of a transpose, or the Φ of Φ⁻¹(p)."""
    if run[place].text == "T":
        return len(run) == 1 or run[place - 1].sign in ("^", "-")
    if run[place].text != r"\Phi":
        return False
    after = Cursor(run, place + 1)
    return after.sign == "^" and has(after.peek(1).inside, ["-"]) and after.peek(2).sign == "()"


def _fixed_by(tokens: Tokens) -> set[str]:
    """The i and j of `i, j ∈ {1, …, n}`, or the k of `1 ≤ k ≤ K`."""
    sides = split(tokens, "in", "<=")
    subject = sides[0] if has(tokens, ["in"]) else sides[1] if len(sides) == 3 else ()
    return letters_in(subject) if all(len(item) == 1 for item in split(subject, ",")) else set()


def bound_letters(subscript: Tokens) -> set[str]:
    """The letters that the subscript of a sum or of a maximum binds."""
    firsts = [next((each for each in item if each.kind == "letter"), None) for item in split(subscript, ",")]
    return {first.text for first in firsts if first}


def mentions_freely(tokens: Tokens, letters: Set[str]) -> bool:
    return _next_free_use(Cursor(tokens), letters) >= 0


def terms_with(cursor: Cursor, letters: Set[str]) -> Iterator[Token]:
    """The + or − before each further term, up to the last in which a letter is free. The caller reads each term."""
    use = -1
    while cursor.sign in ("+", "-") and (use >= cursor.place or (use := _next_free_use(cursor, letters)) >= 0):
        yield cursor.peek()


def _next_free_use(cursor: Cursor, letters: Set[str]) -> int:
    """The next place at which one of the letters occurs before an operator binds it anew, or −1."""
    tokens = cursor.tokens
    for place in range(cursor.place, len(tokens)):
        token = tokens[place]
        if _is_binder(token) and place + 2 < len(tokens) and tokens[place + 1].sign in ("_", "^"):
            if not (letters := letters - bound_letters(Cursor(tokens, place + 1).scripts()[0])):
                break
        elif token.is_letter(*letters) or (token.inside and mentions_freely(token.inside, letters)):
            return place
    return -1


def _is_binder(token: Token) -> bool:
    return token.sign in _BIG or token.word in ("max", "min", "argmax", "argmin", "lim")
