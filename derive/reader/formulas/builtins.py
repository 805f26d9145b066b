"""The meanings that words and letters have unless the user gives them another."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from derive.reader.formulas import functions, integrals, optimisation, probability, reductions
from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.formulas.indexing import read_index
from derive.reader.formulas.names import Written, look_up, subscript_items, take_name
from derive.reader.formulas.sets import read_size
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, error, has, letters_in, split
from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.functions import delta, derived
from derive.tree.nodes import ONE, ZERO, Expr, Symbol

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_NORMALISER = re.compile(r"(sqrt|log|ln)\W*(left\W*)?2\s*$")
_FUNCTION_LETTERS = {
    r"\phi": "phi", r"\varphi": "phi", r"\Phi": "Phi", r"\Gamma": "gamma", r"\psi": "digamma", "B": "beta",
    r"\sigma": "sigmoid", r"\Psi": "digamma",
}  # fmt: skip
_CONSTANT_ARRAYS = ("I", r"\mathbb{I}", r"\mathbf{1}", r"\mathbf{0}")
_OPTIMA = ("max", "min", "sup", "inf", "argmax", "argmin")
_OTHER_LETTERS = ("e", "C", "J", r"\iota", r"\pi", r"\uppi", r"\gamma", r"\delta", r"\lambda", r"\Sigma")
_LETTERS = frozenset([*_FUNCTION_LETTERS, *_CONSTANT_ARRAYS, *probability.LETTERS, *_OTHER_LETTERS])


def may_be_built_in(head: Token) -> bool:
    return head.kind == "word" or head.text in _LETTERS


def read_builtin(parser: Parser, cursor: Cursor, written: Written, after: Token) -> Expr | None:
    """None if the name at the cursor, which `after` follows, is the user's; the cursor may have moved."""
    head, start = written.letter, cursor.place
    if head.word in _OPTIMA and (written.below or head.word.startswith("arg")):
        return optimisation.read_optimum(parser, cursor)
    if head.word in ("max", "min") and (extreme := _over_implicit_index(parser, cursor)):
        return extreme
    if head.word == "lim":
        return integrals.read_limit(parser, cursor)
    if head.is_letter(r"\uppi") or (head.is_letter("e") and head.upright):
        return _constant(cursor)
    found = look_up(parser, written)
    if found and (found.indices or not isinstance(found.entry, Symbol)):
        return None
    namesake = found.entry if found and isinstance(found.entry, Symbol) else None
    if namesake not in parser.context.declared and namesake not in parser.bound.values():
        namesake = None  # used before, but never declared
    if value := probability.read_operator(parser, cursor, namesake):
        return value
    cursor.place = start
    if namesake is not None:
        return _beside_namesake(parser, cursor, namesake) if written.is_bare else None
    if head.word == "eig" and written.below:
        return _eigenvalue(parser, cursor)
    if head.kind == "word":
        name = functions.function_name(head.word)
        return functions.read_function(parser, cursor, name) if name else None
    return _letter(parser, cursor, written, after)


def _over_implicit_index(parser: Parser, cursor: Cursor) -> Expr | None:
    """max x_i and max(x_i), for max_i x_i."""
    head, ahead = cursor.peek(), Cursor(cursor.tokens, cursor.place + 1)
    is_bracketed = ahead.sign in (*BRACKETS, "{}")
    term = ahead.peek().inside if is_bracketed else ahead.until(("+", "-"))
    if has(term, [",", ":", "given"]) or not (index := reductions.implicit_index(parser, term)):
        return None
    if not parser.context.choose(head, "it runs over the index", f"{head.text} runs over the entries of a vector"):
        return None
    cursor.place = ahead.place + (1 if is_bracketed else len(term))
    return optimisation.read_optimum(parser, Cursor((head, head.standing_for("sign", "_"), *index, *term)))


def _letter(parser: Parser, cursor: Cursor, written: Written, after: Token) -> Expr | None:
    """The customary meaning of a letter that the user has not declared."""
    context, head = parser.context, written.letter
    is_called = after.sign == "()" or (after.sign == "^" and cursor.peek(3).sign == "()")
    if head.text in _FUNCTION_LETTERS and is_called and _is_function(parser, head, after, written.below):
        return functions.read_function(parser, cursor, _FUNCTION_LETTERS[head.text])
    match head.text:
        case r"\gamma" if written.is_bare and not context.choose_once("γ is a variable", "γ is Euler's constant"):
            cursor.next()
            return t.Neg(apply("polygamma", ZERO, ONE))
        case r"\pi" | "e" if written.is_bare and not head.bold:
            if head.text == "e" and _may_be_vector(parser, cursor):
                context.doubts.append("e is read as Euler's number: define it with :=, or declare it")
            return _constant(cursor)
        case letter if letter in _CONSTANT_ARRAYS and not (written.label or written.bracketed):
            return _constant_array(parser, cursor)
        case r"\Sigma" if not head.bold and (after.kind != "sign" or after.sign == "frac"):
            is_name = not context.subject or context.choose_name(head.text, "a sum")
            return None if is_name else reductions.read_reduction(parser, cursor)
        case r"\delta" if written.below:
            return _delta(parser, cursor)
        case r"\lambda" | r"\sigma" if written.below and after.sign == "()":
            return _eigenvalue(parser, cursor)
        case "J" | r"\iota" if not is_called and any(each.axes for each in context.hypothesised):
            return _ones(parser, cursor, written)
        case "C" if written.below and after.sign == "^":
            return _combinations(parser, cursor)
        case "e" if written.below and (head.bold or any(each.axes for each in context.declared)):
            return _unit_vector(parser, cursor)
    return None


def _may_be_vector(parser: Parser, cursor: Cursor) -> bool:
    """As in Xᵀe, P e and eᵀe, but not in eˣ or 2πe."""
    is_transposed = cursor.peek(1).sign == "^" and cursor.peek(2).contents[-1].text in ("top", "T")
    before = cursor.peek(-1).text
    follows_array = (before in ("top", "'") or before.isupper()) and cursor.peek(1).sign != "^"
    return (is_transposed or follows_array) and any(each.axes for each in parser.context.hypothesised)


def _constant(cursor: Cursor) -> Expr:
    return t.E if cursor.next().text == "e" else t.PI


def _delta(parser: Parser, cursor: Cursor) -> Expr | None:
    """δ_{ij} or δ_i^j."""
    written, above = take_name(cursor)
    items = subscript_items(written.below)
    if len(items) == 1 and len(above := above or cursor.script("^")) == 1 and above[0].is_letter(*"ijklmn"):
        items.append(above)
    elif len(items) != 2:
        return None
    indices = [parser.expression(item) for item in items]
    for index in indices:
        parser.note_integers(index, least=None, undeclared_only=True)
    return delta(*indices)


def _ones(parser: Parser, cursor: Cursor, written: Written) -> Expr | None:
    """The J and the ι of statisticians."""
    context, head = parser.context, cursor.next()
    is_single_entry = cursor.sign == "^" and len(letters_in(cursor.peek(1).contents)) == 2  # J^{ij}
    if written.label or written.bracketed or is_single_entry or context.is_spoken_for(head.text):
        return None
    if context.choose_name(head.text, "all ones"):
        return None
    size = read_size(parser, below, head) if (below := cursor.script("_")) else context.sizes.unknown()
    return t.Filled(1, size, size if head.text == "J" else ONE)


def _combinations(parser: Parser, cursor: Cursor) -> Expr | None:
    head = cursor.next()
    if parser.context.choose(head, "C_n^k is a power", "C_n^k is a binomial coefficient"):
        return None
    return apply("binomial", *map(parser.expression, cursor.scripts()))


def _unit_vector(parser: Parser, cursor: Cursor) -> Expr | None:
    if not parser.context.choose(cursor.next(), "e_j is a unit vector", "e_j is no unit vector"):
        return None
    size = parser.context.sizes.unknown()
    return t.Slice(t.Identity(size), "column", read_index(parser, cursor.script("_"), size))


def _is_function(parser: Parser, head: Token, bracket: Token, below: Tokens) -> bool:
    if head.bold or (below and head.text != r"\psi"):
        return False
    if head.text == "B":
        return has(bracket.inside, [","]) or "B" not in parser.context.survey.values
    if head.text not in parser.context.survey.values or head.text in (r"\Gamma", r"\psi"):
        return True
    if head.text == r"\sigma":
        return not parser.context.choose(head, *reversed(_function_or_product(head)))
    return parser.context.choose(head, *_function_or_product(head))


def _function_or_product(head: Token) -> tuple[str, str]:
    return f"{head.text}(…) is the built-in function", f"{head.text}(…) is a product"


def _beside_namesake(parser: Parser, cursor: Cursor, namesake: Symbol) -> Expr | None:
    """Types settle 2π beside a vector π, Φ(a) beside a matrix Φ, and B(a, b) beside a B."""
    context, head, bracket = parser.context, cursor.peek(), cursor.peek(1)
    if head.is_letter("B") and bracket.sign == "()" and has(bracket.inside, [","]) and namesake.shape.is_scalar:
        return functions.read_function(parser, cursor, "beta")
    if head.bold:
        return None
    if namesake.shape.is_scalar and not namesake.family:
        in_normaliser = head.is_letter(r"\pi") and _NORMALISER.search(head.source, max(head.start - 20, 0), head.start)
        if in_normaliser and not context.choose(head, r"\pi is the declared symbol", r"2\pi is the number"):
            return _constant(cursor)
    elif head.is_letter(r"\pi", "e"):
        readings = f"{head.text} is the array", f"{head.text} is the number"
        if _is_surely_the_number(cursor, namesake) or not context.choose(head, *readings):
            return _constant(cursor)
    elif head.text in _FUNCTION_LETTERS and head.text != "B" and bracket.sign == "()" and bracket.inside:
        if parser.read_ahead(bracket.inside).shape.is_scalar and context.choose(head, *_function_or_product(head)):
            return functions.read_function(parser, cursor, _FUNCTION_LETTERS[head.text])
    return None


def _is_surely_the_number(cursor: Cursor, namesake: Symbol) -> bool:
    """As in 2π and e^x, beside an array of that name."""
    if namesake.family:
        return True
    if cursor.peek().text == "e":
        is_raised = cursor.peek(1).sign == "^" and cursor.peek(2).contents[-1].text not in ("top", "T")
        return is_raised or namesake.name != "e"
    return cursor.peek(-1).text == "2" and cursor.peek(-2).sign not in ("^", "_")


def _constant_array(parser: Parser, cursor: Cursor) -> Expr:
    """I, 1 and 0, with their sizes or without. A 0 takes its shape from its neighbours."""
    head = cursor.next()
    below = cursor.script("_")
    if head.is_letter("I", r"\mathbb{I}") and cursor.sign in BRACKETS and has(cursor.peek().inside, [";"]):
        raise error("write mutual information through entropies, as H(x) + H(y) - H(x, y)", head, cursor.peek())
    items = subscript_items(below)
    letters = {item[0].text for item in items}
    if head.is_letter("I") and len(items) == len(letters) == 2 and letters <= {*parser.bound, *"ijkl"}:
        return delta(*(parser.expression(item) for item in items))
    sizes = [read_size(parser, size, head) for size in split(below, "times", ",")] if below else []
    if head.is_letter(r"\mathbf{0}") and not sizes:
        return ZERO
    rows = sizes[0] if sizes else parser.context.sizes.unknown()
    if head.is_letter("I", r"\mathbb{I}"):
        if sizes[1:] not in ([], [rows]):
            raise error("an identity matrix is square", *below)
        return t.Identity(rows)
    is_in_doubt = len(sizes) < 2 and head.is_letter(r"\mathbf{1}") and _is_whole_term(cursor, head)
    if is_in_doubt and not parser.context.choose_once("𝟙 is all ones", "𝟙 is the identity matrix"):
        return t.Identity(rows)
    return t.Filled(1 if head.is_letter(r"\mathbf{1}") else 0, rows, sizes[1] if len(sizes) > 1 else ONE)


def _is_whole_term(cursor: Cursor, one: Token) -> bool:
    """Whether the 𝟙 just read is written as an identity may be: not in bold, and last in its term."""
    return cursor.sign in ("+", "-", "end") and one.source.startswith((r"\mathbb", r"\mathds"), one.start)


def _eigenvalue(parser: Parser, cursor: Cursor) -> Expr | None:
    head, which, bracket = cursor.next(), cursor.script("_"), cursor.next()
    if bracket.sign != "()":
        return None
    matrix = parser.read_ahead(bracket.inside, bracket)
    end = "".join(token.text for token in which).lower()
    if end in ("min", "max") or head.word:
        demand_array(parser.context, matrix, 2)
    if not matrix.shape.is_matrix:
        return None
    if head.text == r"\sigma":
        if end != "max":
            raise error(r"write a singular value as \sqrt{\lambda_j(A^\top A)}", head, bracket)
        return derived(r"\sigma_{\max}", matrix)
    size = matrix.shape.rows
    index = ONE if end == "max" else size if end == "min" else read_index(parser, which, size)
    return fit(parser.context, t.Eigenvalue(matrix, index), (head, bracket))
