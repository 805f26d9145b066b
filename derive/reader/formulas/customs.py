"""What a name that nothing declares may take from a declared one: x̄ is a mean, and a_ij an entry of A."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from derive.reader.context import Definition
from derive.reader.formulas import functions
from derive.reader.formulas.definitions import pattern
from derive.reader.formulas.indexing import index_into
from derive.reader.formulas.laws import is_random_name, law_of
from derive.reader.formulas.moments import read_moment
from derive.reader.formulas.names import (
    Found,
    Written,
    look_up,
    subscript_items,
)
from derive.reader.spelling import spell
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, is_just, letters_in, runs_in, split
from derive.tree import nodes as t
from derive.tree.build import apply, entry, multiply, subtract, total
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import fresh_indices

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_MOMENTS = {
    r"\mu": {1: "mean"},
    r"\sigma": {1: "deviation", 2: "variance"},
    r"\rho": {2: "correlation"},
    "C": {2: "variance"},
}
"""By the number of random variables."""


def by_custom(parser: Parser, written: Written) -> Found | None:
    context, letter, below = parser.context, written.letter, written.below
    if written.bracketed or written.primes:
        return None
    value: Expr | None = None
    if written.label:
        matrix = _matrix(parser, letter) if is_just(written.label, "*", "star") and not below else None
        if matrix and not context.choose_name("A*", "a transpose"):
            value = t.Transpose(matrix)
    elif letter.text.startswith(r"\bar{"):
        value = _sample_mean(parser, written)
    elif letter.is_letter("q") and not below:
        value = _complement(parser)
    elif letter.is_letter(r"\mu", r"\sigma") and not below:
        value = _moment_of_only_draw(parser, letter)
    elif is_just(below, "+", "-"):
        value = _signed_part(parser, letter, below[0])
    elif below and letter.text != (capital := letter.text.title()):
        matrix = _matrix(parser, letter._replace(text=capital))
        value = _in_matrix(parser, letter, subscript_items(below), matrix) if matrix else None
    return Found(value) if value else None


def moment_by_custom(parser: Parser, cursor: Cursor, written: Written, exponent: Tokens) -> Expr | None:
    """μ_X, σ_X, σ²(X), ρ(X, Y) and their like, where the claim alone uses that name so."""
    context, letter, start = parser.context, written.letter, cursor.place
    if letter.text not in _MOMENTS or not (context.subject and context.draws) or written.label or written.primes:
        return None
    found, ahead = look_up(parser, written), Cursor(cursor.tokens, start)
    if written.below:
        items = [] if found else subscript_items(written.below)
    else:
        exponent = ahead.script("^")
        is_free = not found or (letter.is_letter(r"\sigma") and isinstance(found.entry, Symbol))
        items = split(ahead.next().inside, ",") if ahead.sign == "()" and is_free else []
    operator = _MOMENTS[letter.text].get(len(items))
    if not operator or not all(_mentions_random(parser, item) for item in items):
        return None
    meaning = f"{written.name()}{'(…)' * (not written.below)} is the {'co' * (operator == 'variance')}{operator}"
    if len(items) == 2 or written.below:
        context.assuming.append(meaning)
    elif _is_in_argument(letter) or context.choose_once(f"{letter.text}(…) is no moment", meaning):
        return None
    cursor.place = ahead.place
    inside = (*items[0], letter.standing_for("sign", ","), *items[1]) if len(items) == 2 else items[0]
    value = read_moment(parser, operator, inside, (), (letter,))
    return parser.raise_to(value, exponent) if exponent else value


def _is_in_argument(letter: Token) -> bool:
    """As the σ of E[σ(X)] is, where a moment would be a constant and a sigmoid is meant."""
    pairs = (pair for run in runs_in(tokenise(letter.source)) for pair in pairwise(run))
    calls = (group for before, group in pairs if group.sign in BRACKETS and before.kind != "sign")
    return any(group.start < letter.start < group.end for group in calls)


def _mentions_random(parser: Parser, item: Tokens) -> bool:
    return is_random_name(parser, item) or any(is_random_name(parser, (token,)) for token in item)


def one_of_sample(parser: Parser, found: Found, cursor: Cursor) -> Expr | None:
    """The X of E[X], beside X_1, …, X_n that are drawn alike."""
    context, sample = parser.context, found.entry
    if found.indices or found.primes or not (isinstance(sample, Symbol) and sample.name.isupper() and context.subject):
        return None
    draw = context.draws.get(sample)
    if not draw or len(draw.indices) != 1 or not _is_drawn_alike(draw) or sample.family:
        return None
    if cursor.sign == "^" and cursor.peek(1).contents[-1].text in ("top", "T"):
        return None
    is_whole = context.choose_once(f"{sample.name} is the sample", f"{sample.name} is any one of the {sample.name}_i")
    return None if is_whole else entry(sample, ONE)


def doubt_custom(parser: Parser, written: Written, found: Found, following: Token) -> None:
    """A claim is not called wrong for a custom that is not read: λ_i as an eigenvalue, σ_X, f_x, z_α or p(x)."""
    context, letter, below = parser.context, written.letter, written.below
    if not below:
        is_call = letter.is_letter("p") and len(following.inside) == 1 and following.inside[0].kind == "letter"
        if is_call and isinstance(found.entry, Symbol):
            context.doubts.append("p(…) is read as a product: a density needs a random variable inside")
    elif found.entry in context.shapeless and found.entry not in context.declared and _may_be_custom(parser, written):
        context.doubts.append(f"nothing says what {written.name()} is: define it with :=, or declare it")


def _may_be_custom(parser: Parser, written: Written) -> bool:
    context, letter, first = parser.context, written.letter, written.below[0]
    if first.text in parser.bound or first.is_letter("i", "j", "k"):
        return letter.is_letter(r"\lambda", r"\sigma") and any(each.shape.is_matrix for each in context.hypothesised)
    is_quantile = letter.is_letter("z", "t", "q") and (r"\alpha" in letters_in(written.below) or "." in first.text)
    is_function = isinstance(context.entries.get((letter.text, 0)), Definition | t.Function)
    is_derivative = first.kind == "letter" and (is_function or letter.is_letter("D", r"\Delta"))
    return is_quantile or is_derivative or any(each.name == first.text for each in context.draws)


def _moment_of_only_draw(parser: Parser, letter: Token) -> Expr | None:
    """The μ and σ of E[X²] = σ² + μ²."""
    context, operator = parser.context, _MOMENTS[letter.text][1]
    if len(context.draws) != 1 or not context.subject:
        return None
    (draw,) = context.draws.values()
    if not (draw.distribution.shape.is_scalar and _is_drawn_alike(draw)):
        return None
    if context.choose_name(letter.text, f"the {operator} of {draw.symbol.name}"):
        return None
    value = entry(draw.symbol, *[ONE for _ in draw.indices]) if draw.indices else draw.symbol
    law = law_of(parser, [value])
    return t.Expectation(law) if operator == "mean" else apply("sqrt", t.Covariance(law))


def _is_drawn_alike(draw: t.Draw) -> bool:
    return draw.distribution.free.isdisjoint(draw.indices)


def _complement(parser: Parser) -> Expr | None:
    """The q of npq."""
    context, chance = parser.context, Symbol("p")
    is_chance = any(chance in draw.distribution.parameters for draw in context.draws.values())
    if not (context.subject and is_chance) or context.choose_name("q", "1 − p"):
        return None
    return t.Named("q", (), (), subtract(ONE, chance), frozenset("p"))


def _matrix(parser: Parser, letter: Token) -> Symbol | t.Named | None:
    """The declared or defined matrix of that name, if there is one."""
    meaning = found.entry if (found := look_up(parser, Written(letter))) else None
    if isinstance(meaning, Definition) and not meaning.ranges and parser.rank_of(meaning, 0) == 2:
        return pattern(parser, meaning)
    if not isinstance(meaning, Symbol) or meaning not in parser.context.hypothesised:
        return None
    return meaning if meaning.shape.is_matrix and not meaning.family else None


def _in_matrix(parser: Parser, letter: Token, items: list[Tokens], matrix: Symbol | t.Named) -> Expr | None:
    """a_ij as an entry of A, and x_i as a row or a column of X, either of them standing upright."""
    choose, may_be_row = parser.context.choose_once, len(letter.text) == 1 or letter.is_letter(r"\phi", r"\psi")
    are_indices = [len(item) == 1 and (item[0].text in parser.bound or item[0].text in "ijk") for item in items]
    is_entry = len(items) == 2 and all(are_indices)
    if not (is_entry or (are_indices == [True] and may_be_row)):
        return None
    if not choose(f"{letter.text} is part of {matrix.name}", f"{letter.text} is apart from {matrix.name}"):
        return None
    if is_entry:
        return index_into(parser, matrix, items)
    every = (letter.standing_for("sign", ":"),)
    if choose(f"{letter.text}_i is a row of {matrix.name}", f"{letter.text}_i is a column of {matrix.name}"):
        return t.Transpose(index_into(parser, matrix, [items[0], every]))
    return index_into(parser, matrix, [every, items[0]])


def _signed_part(parser: Parser, letter: Token, sign: Token) -> Expr | None:
    whole = found.entry if (found := look_up(parser, Written(letter))) else None
    if not isinstance(whole, Symbol) or whole.family or whole.shape.is_matrix:
        return None
    is_name = parser.context.choose_name("x_+", "a positive part")
    return None if is_name else functions.signed_part(parser, whole, sign)


def _sample_mean(parser: Parser, written: Written) -> Expr | None:
    letter = written.letter
    found = look_up(parser, Written(letter._replace(text=letter.text[5:-1])))
    data = found.entry if found else None
    if not isinstance(data, Symbol) or len(sizes := data.family or data.axes) != 1:
        return None
    if written.below and spell(written.below) != getattr(sizes[0], "name", None):  # but x̄_n is the mean of all n
        return None
    (index,) = fresh_indices(1, data)
    parser.context.assuming.append(f"{written.name()} is the mean of the {data.name}_{index.name}")
    body = multiply(t.Div(ONE, sizes[0]), total(index, sizes[0], entry(data, index)))
    return t.Named(written.name(), (), (), body, frozenset(symbol.name for symbol in body.free))
