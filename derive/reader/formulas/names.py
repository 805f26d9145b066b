"""A letter with its scripts: which part is the name, which are indices, and what the name refers to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from derive.reader.context import Context, Entry, Key
from derive.reader.inference import Guess, Reshape, customary_rank
from derive.reader.spelling import spell_token, with_script
from derive.reader.tokens import Cursor, Token, Tokens, error, has, is_just, split
from derive.reader.vocabulary import VARIANTS
from derive.tree.nodes import Expr, Symbol

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


class Written(NamedTuple):
    """A name as it was written. A power after it is left to the caller."""

    letter: Token
    below: Tokens = ()
    label: Tokens = ()
    r"""A superscript such as \star or \text{new}."""
    bracketed: Tokens = ()
    """The (i) of x^{(i)}."""
    primes: int = 0

    def name(self, below: Tokens | None = None) -> str:
        """With `below` as the subscript, if given."""
        name = with_script(spell_token(self.letter), "_", self.below if below is None else below)
        name = with_script(name, "^", self.label + self.bracketed) if self.label or self.bracketed else name
        return name + "'" * self.primes

    def name_after(self, below: Tokens) -> str:
        """For a subscript that follows the indices, so that y_{i·} and y_{·j} are two names."""
        return self.name((below[0].standing_for("sign", ","), *below))

    @property
    def is_bare(self) -> bool:
        return not (self.below or self.label or self.bracketed or self.primes)

    @property
    def items_above(self) -> list[Tokens]:
        """The i and j of x^{(i,j)}."""
        return split(self.bracketed[0].inside, ",") if self.bracketed else []


class Found(NamedTuple):
    entry: Entry | Expr
    indices: tuple[Tokens, ...] = ()
    """The entry's own come first; any others pick an entry of its value."""
    own: int = 0
    primes: int = 0
    """Primes that are no part of the name."""


def take_name(cursor: Cursor) -> tuple[Written, Tokens]:
    """Also returns an exponent that stood before the subscript, as in σ^2_k."""
    letter = cursor.next()
    below: Tokens = ()
    label: Tokens = ()
    bracketed: Tokens = ()
    exponent: Tokens = ()
    primes = 0
    while (sign := cursor.sign) in ("'", "_", "^"):
        script = cursor.peek(1).contents
        is_lone = len(script) == 1 or _is_exponent_after_label(script)
        if cursor.take("'"):
            primes += 1
        elif sign == "_":
            if below:
                break
            below = cursor.script("_")
        elif all(token.sign == "prime" for token in script):
            primes += len(cursor.script("^"))
        elif _is_label(script[0]) and is_lone:
            label, exponent = script[:1], cursor.script("^")[1:]
        elif script[0].sign == "()" and _is_index(script[0].inside) and not letter.is_letter("e"):
            if not is_lone:
                break
            bracketed, exponent = script[:1], cursor.script("^")[1:]
        elif cursor.peek(2).sign == "_" and not below and not exponent:
            exponent = cursor.script("^")
        else:
            break
    return Written(letter, below, label, bracketed, primes), exponent


def is_sign_of_part(cursor: Cursor) -> bool:
    """Whether the script at the cursor is a lone + or −, and not the start of an exponent that lacks its braces."""
    lacks_braces = cursor.sign == "-" and cursor.peek(1).kind != "sign" and cursor.peek(1).start == cursor.peek().end
    return is_just(cursor.peek().contents, "+", "-") and not lacks_braces


def whole_name(tokens: Tokens) -> tuple[Written, bool] | None:
    """If the tokens are one name, or its square: that name, and which."""
    if not tokens or tokens[0].kind not in ("letter", "word"):
        return None
    if len(tokens) == 1:
        return Written(tokens[0]), False
    cursor = Cursor(tokens)
    written, exponent = take_name(cursor)
    exponent = exponent or cursor.script("^")
    if cursor or [token.text for token in exponent] not in ([], ["2"]):
        return None
    return written, bool(exponent)


def subscript_items(below: Tokens) -> list[Tokens]:
    """`ij` and `i,j` are two items; `i+1` and `z_i` are one."""
    if len(below) < 2 and not has(below, [","]):
        return [below] if below else []
    if has(below, [","]):
        if not all(listed := split(below, ",")):
            raise error("an index is missing here", *below)
        return listed
    if has(below, ["+", "-", "given", "/"]) or (has(below, [":"]) and len(below) > 2):
        return [below]
    items: list[Tokens] = []
    for before, token in zip((None, *below), below, strict=False):
        if items and (token.sign in ("_", "^", "'") or (before and before.sign in ("_", "^"))):
            items[-1] += (token,)
        else:
            items.append((token,))
    return items


def look_up(parser: Parser, written: Written, suffix: str = "") -> Found | None:
    """What the name refers to, if the user has used it before."""
    if found := next(_meanings(parser, written, suffix), None):
        return found
    if not written.primes:
        return None
    primed = (each for each in _meanings(parser, written._replace(primes=0), suffix) if not _is_plain_scalar(each))
    return found._replace(primes=written.primes) if (found := next(primed, None)) else None


def _meanings(parser: Parser, written: Written, suffix: str) -> Iterator[Found]:
    """Bold and plain stand in for each other, and so do φ and ϕ."""
    context, letter = parser.context, written.letter
    if found := _look_up_spelling(parser, written, suffix):
        yield found
    others = [letter._replace(bold=not letter.bold)] if letter.bold or letter.text in context.survey.bold else []
    if letter.text in VARIANTS and not context.is_undeclared(VARIANTS[letter.text]):
        others.append(letter._replace(text=VARIANTS[letter.text]))
    for other in others:
        if found := _look_up_spelling(parser, written._replace(letter=other), suffix):
            yield found


def undeclared_symbol(context: Context, key: Key, bold: bool = False) -> Symbol:
    """A real scalar, or a family of them, unless its font or its use has shown otherwise."""
    name, count = key
    guess = context.guesses.get(key)
    rank = guess.rank if guess and (guess.rank or not bold) else customary_rank(name) if bold else 0
    axes, ranges = (tuple(context.sizes.unknown(is_axis=True) for _ in range(each)) for each in (rank, count))
    symbol = family_symbol(name, axes, ranges)
    context.entries[key] = symbol
    context.shapeless[symbol] = key
    return symbol


def family_symbol(name: str, axes: tuple[Expr, ...], ranges: tuple[Expr, ...], origin: int = 1) -> Symbol:
    return Symbol(name, ranges, (), origin) if not axes and len(ranges) <= 2 else Symbol(name, axes, ranges, origin)


def demand_family(parser: Parser, written: Written) -> None:
    """An undeclared name with a bound index is a family: start again, knowing that from the first use on."""
    context = parser.context
    items = subscript_items(written.below)
    above = written.items_above
    if not any(_has_bound_index(parser, item) for item in [*above, *items]):
        return
    name = written._replace(bracketed=()).name(())
    scalar = context.entries.get((name, 0))
    if isinstance(scalar, Symbol) and scalar in context.shapeless and name not in context.survey.sizes:
        if (name, 0) not in context.guesses and scalar not in context.declared and not above:
            raise Reshape((name, 0), Guess(min(len(items), 2)))
    count = len(above) or len(items)
    if (name, count) not in context.guesses:
        raise Reshape((name, count), Guess(0))
    if (name, count) not in context.entries:
        undeclared_symbol(context, (name, count), written.letter.bold)


def _look_up_spelling(parser: Parser, written: Written, suffix: str) -> Found | None:
    context = parser.context
    whole = written.name() + suffix
    plain = parser.bound.get(whole) or context.entries.get((whole, 0))
    if written.below or written.bracketed:
        items, above = subscript_items(written.below), written.items_above
        if plain is None or any(_has_bound_index(parser, item) for item in [*above, *items]):
            for name, indices in _ways_to_divide(parser, written, items, above):
                if indices and (found := _indexed(parser, name + suffix, indices)):
                    return found
    if plain is not None:
        return Found(plain)
    if not written.below and written.letter.text not in context.survey.sizes:
        for count in (1, 2, 3):
            if family := context.entries.get((whole, count)):
                return Found(family)
    return None


def _ways_to_divide(
    parser: Parser, written: Written, items: list[Tokens], above: list[Tokens]
) -> Iterator[tuple[str, list[Tokens]]]:
    """Into a name and indices, the likeliest first."""
    if len(items) > 1:  # μ_{0j} and x_{i1}: one item belongs to the name
        yield written.name(items[0]), items[1:]
        yield written.name_after(items[-1]), items[:-1]
    yield written.name(()), items
    if above:
        base, families = written._replace(bracketed=()), parser.context.superscripted
        if any(_has_bound_index(parser, item) for item in above) or base.name(()) in families:
            yield base.name(), above
            yield base.name(()), above + items
        elif base.name() in families:
            yield base.name(), above


def _indexed(parser: Parser, name: str, items: list[Tokens]) -> Found | None:
    context = parser.context
    for indices in _ways_to_index(items):
        for own in range(len(indices), -1, -1):
            if own and (name, own) in context.guesses and (name, own) not in context.entries:
                undeclared_symbol(context, (name, own), name.startswith((r"\mathbf", r"\boldsymbol")))
            entry = (parser.bound.get(name) if own == 0 else None) or context.entries.get((name, own))
            if entry is None and own == 0 and (name, 0) in context.guesses:
                entry = undeclared_symbol(context, (name, 0))
            if entry is not None and _takes(parser, entry, own, indices):
                return Found(entry, tuple(indices), own)
    matrix = context.entries.get((name, 2))  # r_i, where the r_{ik} are declared
    return Found(matrix, tuple(items)) if isinstance(matrix, Symbol) and len(items) == 1 else None


def two_digits(items: list[Tokens]) -> list[Tokens] | None:
    """The row and the column of A_{12}."""
    if len(items) != 1 or len(items[0]) != 1 or not re.fullmatch("[0-9]{2}", items[0][0].text):
        return None
    return [(items[0][0]._replace(text=digit),) for digit in items[0][0].text]


def _ways_to_index(items: list[Tokens]) -> list[list[Tokens]]:
    """A_{12} has two indices, and x_{12} and x_{2i} may have one."""
    ways = [digits, items] if (digits := two_digits(items)) else [items]
    if len(items) == 2 and items[0][0].kind == "number":
        ways.append([items[0] + items[1]])
    return ways


def _takes(parser: Parser, entry: Entry | Expr, own: int, indices: list[Tokens]) -> bool:
    origin = entry.origin if isinstance(entry, Symbol) else 0 if own else 1
    for item in indices:
        if not item or (_is_label(item[0]) and not (item[0].sign == "*" and len(indices) == 2)):
            return False
        if item[0].text == "0" and len(item) == 1 and origin > 0:
            return False
        if len(item) == 1 and item[0].kind == "letter":
            meaning = parser.bound.get(item[0].text) or parser.context.entries.get((spell_token(item[0]), 0))
            if isinstance(meaning, Symbol) and not meaning.shape.is_scalar:
                return False
    rank = parser.rank_of(entry, own)
    is_row_or_column = own == 0 and rank == 2 and len(indices) == 1 and indices[0][0].kind == "letter"
    return len(indices) - own in (0, rank) or is_row_or_column


def _has_bound_index(parser: Parser, item: Tokens) -> bool:
    return any(
        (token.kind == "letter" and parser.bound.get(token.text) in parser.running)
        or _has_bound_index(parser, token.inside)
        for token in item
    )


def _is_plain_scalar(found: Found) -> bool:
    """Such a thing has no derivative and no transpose, so x' is another name."""
    entry = found.entry
    return isinstance(entry, Symbol) and len(found.indices) == len(entry.family) + len(entry.shape.axes)


def _is_label(token: Token) -> bool:
    return token.sign in ("star", "*") or token.kind == "word"


def _is_exponent_after_label(script: Tokens) -> bool:
    return len(script) == 2 and (script[1].sign == "top" or script[1].text in ("T", "2"))


def _is_index(tokens: Tokens) -> bool:
    """i, 2, t + 1, i,j or new: what stands in brackets as a superscript without being an exponent."""
    texts = [token.kind if token.kind != "sign" else token.text for token in tokens]
    simple = (["letter"], ["number"], ["word"], ["letter", ",", "letter"])
    return texts in simple or texts in (["letter", "+", "number"], ["letter", "-", "number"])
