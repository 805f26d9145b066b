"""A letter with its scripts: which part is the name, which are indices, and what the name refers to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from derive.reader.context import Context, Entry, Key
from derive.reader.inference import Guess, Reshape, customary_rank
from derive.reader.spelling import spell_token, with_script
from derive.reader.tokens import Cursor, Token, Tokens, error, has, is_just, split
from derive.reader.vocabulary import VARIANTS
from derive.tree.nodes import Expr, Symbol

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


@dataclass(frozen=True)
class Written:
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
        return with_script(name, "^", self.label + self.bracketed) + "'" * self.primes

    def name_after(self, below: Tokens) -> str:
        """For a subscript that follows the indices, so that y_{i·} and y_{·j} are two names."""
        return self.name((below[0]._replace(kind="sign", text=",", inside=()), *below))

    @property
    def is_bare(self) -> bool:
        return not (self.below or self.label or self.bracketed or self.primes)


@dataclass(frozen=True)
class Found:
    entry: Entry | Expr
    indices: tuple[Tokens, ...] = ()
    """The entry's own come first; any others pick an entry of its value."""
    own: int = 0
    primes: int = 0
    """Primes that are no part of the name."""


def take_name(cursor: Cursor) -> tuple[Written, Tokens]:
    """Also returns an exponent that stood before the subscript, as in σ^2_k."""
    written = Written(cursor.next())
    exponent: Tokens = ()
    while True:
        script = cursor.peek(1).contents
        if cursor.take("'"):
            written = replace(written, primes=written.primes + 1)
        elif cursor.peek().sign == "_" and not written.below:
            written = replace(written, below=cursor.script("_"))
        elif cursor.peek().sign != "^" or not script:
            return written, exponent
        elif all(token.sign == "prime" for token in script):
            written = replace(written, primes=written.primes + len(cursor.script("^")))
        elif _is_label(script[0]) and (len(script) == 1 or _is_exponent_after_label(script)):
            written, exponent = replace(written, label=script[:1]), cursor.script("^")[1:]
        elif is_just(script[:1], "()") and _is_index(script[0].inside) and not written.letter.is_letter("e"):
            if len(script) > 1 and not _is_exponent_after_label(script):
                return written, exponent
            written, exponent = replace(written, bracketed=script[:1]), cursor.script("^")[1:]
        elif cursor.peek(2).sign == "_" and not written.below and not exponent:
            exponent = cursor.script("^")
        else:
            return written, exponent


def whole_name(tokens: Tokens) -> tuple[Written, bool] | None:
    """If the tokens are one name, or its square: that name, and which."""
    if not tokens or tokens[0].kind not in ("letter", "word"):
        return None
    cursor = Cursor(tokens)
    written, exponent = take_name(cursor)
    exponent = exponent or cursor.script("^")
    if cursor or [token.text for token in exponent] not in ([], ["2"]):
        return None
    return written, bool(exponent)


def subscript_items(below: Tokens) -> list[Tokens]:
    """`ij` and `i,j` are two items; `i+1` and `z_i` are one."""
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
    """What the name refers to, if the user has used it before. Bold and plain stand in for each other."""
    letter = written.letter
    spellings = [letter, letter._replace(bold=not letter.bold)]
    if letter.text in VARIANTS and not parser.context.is_undeclared(VARIANTS[letter.text]):
        spellings.append(letter._replace(text=VARIANTS[letter.text]))
    for primes in dict.fromkeys([0, written.primes]):
        for spelling in spellings:
            found = _look_up_spelling(parser, replace(written, letter=spelling, primes=written.primes - primes), suffix)
            if found and not (primes and _is_plain_scalar(found)):
                return replace(found, primes=primes)
    return None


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
    above = split(written.bracketed[0].inside, ",") if written.bracketed else []
    if not any(_has_bound_index(parser, item) for item in [*above, *items]):
        return
    name = replace(written, bracketed=()).name(())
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
    items = subscript_items(written.below)
    above = split(written.bracketed[0].inside, ",") if written.bracketed else []
    whole = written.name() + suffix
    plain = parser.bound.get(whole) or context.entries.get((whole, 0))
    if plain is not None and not any(_has_bound_index(parser, item) for item in [*above, *items]):
        return Found(plain)
    candidates = [(written.name(()), items)]
    if above:
        base = replace(written, bracketed=())
        if any(_has_bound_index(parser, item) for item in above) or base.name(()) in context.superscripted:
            candidates += [(base.name(), above), (base.name(()), above + items)]
        elif base.name() in context.superscripted:
            candidates.append((base.name(), above))
    if len(items) > 1:  # μ_{0j} and x_{i1}: one item belongs to the name
        candidates = [(written.name(items[0]), items[1:]), (written.name_after(items[-1]), items[:-1]), *candidates]
    for name, indices in candidates:
        if indices and (found := _indexed(parser, name + suffix, indices)):
            return found
    if plain is not None:
        return Found(plain)
    if not items and written.letter.text not in context.survey.sizes:
        families = (context.entries.get((whole, count)) for count in (1, 2, 3))
        return next((Found(entry) for entry in families if entry is not None), None)
    return None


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


def _ways_to_index(items: list[Tokens]) -> list[list[Tokens]]:
    """A_{12} has two indices, and x_{12} and x_{2i} may have one."""
    ways = [items]
    if len(items) == 1 and items[0][0].kind == "number" and len(items[0]) == 1 and len(items[0][0].text) == 2:
        ways.insert(0, [(items[0][0]._replace(text=digit),) for digit in items[0][0].text])
    if len(items) == 2 and items[0][0].kind == "number":
        ways.append([items[0] + items[1]])
    return ways


def _takes(parser: Parser, entry: Entry | Expr, own: int, indices: list[Tokens]) -> bool:
    from derive.reader.formulas.definitions import rank_of_entry

    origin = entry.origin if isinstance(entry, Symbol) else 0 if own else 1
    for item in indices:
        if not item or any(token.kind == "word" or token.sign in ("star", "*") for token in item[:1]):
            return False
        if item[0].text == "0" and len(item) == 1 and origin > 0:
            return False
        if len(item) == 1 and item[0].kind == "letter":
            meaning = parser.bound.get(item[0].text) or parser.context.entries.get((spell_token(item[0]), 0))
            if isinstance(meaning, Symbol) and not meaning.shape.is_scalar:
                return False
    rank = rank_of_entry(parser, entry, own)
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
