"""The meanings that words and letters have unless the user gives them another."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from derive.reader.formulas import functions, integrals, optimisation, probability
from derive.reader.formulas.conditions import read_size
from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.formulas.indexing import read_index
from derive.reader.formulas.names import look_up, subscript_items, take_name
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, error, has, split
from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.functions import delta, derived
from derive.tree.nodes import ONE, ZERO, Expr, Symbol

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_NORMALISER = re.compile(r"(sqrt|log|ln)\W*(left\W*)?2\s*$")
_FUNCTION_LETTERS = {
    r"\phi": "phi", r"\varphi": "phi", r"\Phi": "Phi", r"\Gamma": "gamma", r"\psi": "digamma", "B": "beta",
    r"\sigma": "sigmoid",
}  # fmt: skip


def read_builtin(parser: Parser, cursor: Cursor) -> Expr | None:
    """None if the name at the cursor is the user's; the cursor may have moved."""
    head, start = cursor.peek(), cursor.place
    written, _ = take_name(cursor)
    after, cursor.place = cursor.peek(), start
    if head.word in ("max", "min", "sup", "inf", "argmax", "argmin") and (written.below or head.word[0] == "a"):
        return optimisation.read_optimum(parser, cursor)
    if head.word == "lim":
        return integrals.read_limit(parser, cursor)
    if head.is_letter(r"\uppi") or (head.is_letter("e") and head.upright):
        return t.PI if cursor.next().text == r"\uppi" else t.E
    found = look_up(parser, written)
    meaning = found.entry if found else None
    if isinstance(meaning, Symbol) and meaning not in parser.context.declared and meaning not in parser.bound.values():
        meaning = meaning if found and found.indices else None  # used before, but never declared
    if meaning is not None and not isinstance(meaning, Symbol):
        return None
    if not (found and found.indices) and (value := probability.read_operator(parser, cursor, meaning)) is not None:
        return value
    cursor.place = start
    if meaning is not None:
        return _beside_namesake(parser, cursor, meaning) if written.is_bare else None
    if head.word == "eig" and written.below:
        return _eigenvalue(parser, cursor)
    if head.kind == "word":
        name = functions.function_name(head.word)
        return functions.read_function(parser, cursor, name) if name else None
    is_called = after.sign == "()" or (after.sign == "^" and cursor.peek(3).sign == "()")
    if (
        head.text in _FUNCTION_LETTERS
        and is_called
        and not head.bold
        and _is_function(parser, head, after, written.below)
    ):
        return functions.read_function(parser, cursor, _FUNCTION_LETTERS[head.text])
    if (
        head.is_letter(r"\gamma")
        and written.is_bare
        and not parser.context.choose_once(head, "γ is a variable", "γ is Euler's constant")
    ):
        cursor.next()
        return t.Neg(apply("polygamma", ZERO, ONE))
    if head.is_letter(r"\pi", "e") and written.is_bare and not head.bold:
        return t.PI if cursor.next().text == r"\pi" else t.E
    if head.is_letter("I", r"\mathbb{I}", r"\mathbf{1}", r"\mathbf{0}") and not (written.label or written.bracketed):
        return _constant_array(parser, cursor)
    if head.is_letter(r"\delta") and len(items := subscript_items(written.below)) == 2:
        take_name(cursor)
        indices = [parser.expression(item) for item in items]
        for index in indices:
            parser.note_integers(index, least=None, undeclared_only=True)
        return delta(*indices)
    if head.is_letter(r"\lambda", r"\sigma") and written.below and after.sign == "()":
        return _eigenvalue(parser, cursor)
    if head.is_letter("e") and written.below and (head.bold or any(each.axes for each in parser.context.declared)):
        if parser.context.choose(head, "e_j is a unit vector", "e_j is no unit vector"):
            size = parser.context.sizes.unknown()
            cursor.next()
            return t.Slice(t.Identity(size), "column", read_index(parser, cursor.script("_"), size))
    return None


def _is_function(parser: Parser, head: Token, bracket: Token, below: Tokens) -> bool:
    if below and head.text != r"\psi":
        return False
    if head.text == "B":
        return has(bracket.inside, [","]) or "B" not in parser.context.survey.values
    if head.text not in parser.context.survey.values or head.text in (r"\Gamma", r"\psi"):
        return True
    likely, unlikely = f"{head.text}(…) is the built-in function", f"{head.text}(…) is a product"
    return (
        parser.context.choose(head, likely, unlikely)
        if head.text != r"\sigma"
        else not parser.context.choose(head, unlikely, likely)
    )


def _beside_namesake(parser: Parser, cursor: Cursor, namesake: Symbol) -> Expr | None:
    """Types settle 2π beside a vector π, Φ(a) beside a matrix Φ, and B(a, b) beside a B."""
    context, head, bracket = parser.context, cursor.peek(), cursor.peek(1)
    if head.is_letter("B") and bracket.sign == "()" and has(bracket.inside, [","]) and namesake.shape.is_scalar:
        return functions.read_function(parser, cursor, "beta")
    if head.bold:
        return None
    if namesake.shape.is_scalar and not namesake.family:
        in_normaliser = head.is_letter(r"\pi") and _NORMALISER.search(head.source, max(head.start - 20, 0), head.start)
        if not in_normaliser or context.choose(head, r"\pi is the declared symbol", r"2\pi is the number"):
            return None
        cursor.next()
        return t.PI
    if head.is_letter(r"\pi", "e"):
        is_number = (namesake.name != head.text and head.is_letter("e")) or bool(namesake.family)
        is_number |= cursor.peek(-1).text == "2" and head.text != "e" and cursor.peek(-2).sign not in ("^", "_")
        is_number |= head.text == "e" and bracket.sign == "^" and cursor.peek(2).contents[-1].text not in ("top", "T")
        if is_number or not context.choose(head, f"{head.text} is the array", f"{head.text} is the number"):
            return t.PI if cursor.next().text == r"\pi" else t.E
    elif head.text in _FUNCTION_LETTERS and head.text != "B" and bracket.sign == "()" and bracket.inside:
        if parser.expression(bracket.inside).shape.is_scalar and context.choose(
            head, f"{head.text}(…) is the built-in function", f"{head.text}(…) is a product"
        ):
            return functions.read_function(parser, cursor, _FUNCTION_LETTERS[head.text])
    return None


def _constant_array(parser: Parser, cursor: Cursor) -> Expr:
    """I, 1 and 0, with their sizes or without. A 0 takes its shape from its neighbours."""
    head = cursor.next()
    below = cursor.script("_")
    if head.is_letter("I", r"\mathbb{I}") and cursor.peek().sign in BRACKETS and has(cursor.peek().inside, [";"]):
        raise error("write mutual information through entropies, as H(x) + H(y) - H(x, y)", head, cursor.peek())
    items = subscript_items(below)
    if (
        head.is_letter("I")
        and len(items) == 2
        and all(item[0].text in (*parser.bound, *"ijkl") for item in items)
        and items[0][0].text != items[1][0].text
    ):
        return delta(*(parser.expression(item) for item in items))
    sizes = [read_size(parser, size, head) for size in split(below, "times", ",")] if below else []
    if head.is_letter(r"\mathbf{0}") and not sizes:
        return ZERO
    rows = sizes[0] if sizes else parser.context.sizes.unknown()
    if head.is_letter("I", r"\mathbb{I}"):
        if sizes[1:] not in ([], [rows]):
            raise error("an identity matrix is square", *below)
        return t.Identity(rows)
    return t.Filled(1 if head.is_letter(r"\mathbf{1}") else 0, rows, sizes[1] if len(sizes) > 1 else ONE)


def _eigenvalue(parser: Parser, cursor: Cursor) -> Expr | None:
    head, which, bracket = cursor.next(), cursor.script("_"), cursor.next()
    if bracket.sign != "()":
        return None
    matrix = parser.expression(bracket.inside, bracket)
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
