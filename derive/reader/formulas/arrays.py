"""What stands in bars, angle brackets and environments: norms, determinants, matrices, cases."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.reader.formulas import reductions, series
from derive.reader.formulas.conditions import scalar_condition
from derive.reader.formulas.fitting import broadcast, demand_array, fit, fit_product
from derive.reader.formulas.laws import law_of
from derive.reader.inference import customary_rank
from derive.reader.tokeniser import table_of
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, error, has, is_just, split
from derive.tree import nodes as t
from derive.tree.build import apply, entry, total, transpose, zeros
from derive.tree.functions import derived
from derive.tree.nodes import INFINITY, ONE, TWO, ZERO, Expr
from derive.tree.traversal import fresh_indices

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_MATRICES = ("pmatrix", "bmatrix", "Bmatrix", "matrix", "smallmatrix", "psmallmatrix", "bsmallmatrix", "array")


def read_group(parser: Parser, group: Token, cursor: Cursor) -> Expr:
    if group.text in ("||", "‖‖"):
        return _bars(parser, group, cursor)
    if group.text in ("⌊⌋", "⌈⌉"):
        return apply("floor" if group.text == "⌊⌋" else "ceil", parser.expression(group.inside, group))
    if group.text == "⟨⟩":
        return _inner_product(parser, group, cursor)
    if group.text in ("cases", "dcases"):
        return _cases(parser, group)
    if group.text == r"\{." and is_just(group.inside, *_MATRICES):
        return _cases(parser, group.inside[0])
    if group.text in (*_MATRICES, "vmatrix"):
        matrix = block(parser, table_of(group), group)
        return fit(parser.context, t.Det(matrix), (group,)) if group.text == "vmatrix" else matrix
    if group.text in BRACKETS[:2]:
        return _tuple(parser, group, cursor)
    raise error("these brackets cannot be read as a value", group)


def block(parser: Parser, cells: list[list[Tokens]], place: Token) -> Expr:
    if not cells or any(len(row) != len(cells[0]) for row in cells):
        raise error("each row of a matrix needs the same number of entries", place)
    rows = [[parser.expression(cell, place) for cell in row] for row in cells]
    if len(cells[0]) == 1 and any(row[0][0].is_letter(r"\mathbf{0}") for row in cells):  # stacked vectors
        if all(row == [ZERO] for row in rows):
            return ZERO
        rows = [[t.Filled(0, parser.context.sizes.unknown(), ONE)] if row == [ZERO] else row for row in rows]
    return block_of(parser, rows, place)


def block_of(parser: Parser, rows: list[list[Expr]], place: Token) -> Expr:
    """A 0 among blocks takes its size from its row and its column."""
    heights = [next((each.shape.rows for each in row if each != ZERO), ONE) for row in rows]
    widths = [next((each.shape.columns for each in column if each != ZERO), ONE) for column in zip(*rows, strict=True)]
    filled = tuple(
        tuple(zeros(t.Shape(height, width)) if each == ZERO else each for each, width in zip(row, widths, strict=True))
        for row, height in zip(rows, heights, strict=True)
    )
    return fit(parser.context, t.Block(filled), (place,))


def entrywise_power(base: Expr, exponent: Expr) -> Expr:
    if not base.shape.is_matrix:
        return t.Power(base, exponent)
    indices = fresh_indices(2, base, exponent)
    return t.Tabulate(indices, base.shape.axes, t.Power(entry(base, *indices), exponent))


def doubt_exponential(parser: Parser, operand: Expr) -> None:
    if operand.shape.is_matrix and operand.shape.rows == operand.shape.columns:
        parser.context.doubts.append(
            "exp and log of a matrix are taken entry by entry; the matrix functions cannot be read"
        )


def _tuple(parser: Parser, group: Token, cursor: Cursor) -> Expr:
    """(a, b) is a column unless it is transposed into one; [A; B] is stacked."""
    if group.text == "[]" and len(split(group.inside, ",")) == 2 and len(cursor.tokens) == 1:
        raise error("an interval is no value: write a vector as a pmatrix", group)
    rows = [split(row, ",") for row in split(group.inside, ";")]
    if len(rows) > 1:
        return block(parser, rows, group)
    items = series.read_listed(parser, rows[0])
    if group.text == "()" and len(items) == 2 and all(item and item.shape.is_vector for item in items):
        if not parser.context.choose_once("(u, v) is stacked", "(u, v) is an inner product"):
            return _inner_product(parser, group, cursor)
    is_row = cursor.sign in ("^", "'") or any(item and item.shape.is_matrix for item in items)
    is_row = is_row or not parser.context.choose(group, "(a, b) is a column", "(a, b) is a row")
    if None in items:
        column = series.as_array(parser, items, (group,))
        if isinstance(column, t.Symbol) and column.family:
            raise error("a matrix made of a family cannot be read: declare the matrix itself", group)
        return transpose(column) if is_row else column
    values = [item for item in items if item]
    return block_of(parser, [values] if is_row else [[value] for value in values], group)


def _bars(parser: Parser, group: Token, cursor: Cursor) -> Expr:
    context = parser.context
    if group.text == "||" and is_just(group.inside, r"\{\}") and has(group.inside[0].inside, [":", "given"]):
        return reductions.count(parser, group.inside[0])
    value = parser.expression(group.inside, group)
    if group.text == "||" and cursor.sign != "_":
        if isinstance(value, t.Symbol) and value.name.lstrip("\\") in ("Sigma", "Lambda"):
            demand_array(context, value, 2, firm=False)
        if value.shape.is_matrix:
            return fit(context, t.Det(value), (group,))
        if value.shape.is_scalar or context.choose(group, "|x| is taken entry by entry", "|x| is a length"):
            return apply("abs", value)
        return t.Norm(value, TWO)
    # The exponent may come first, as in ‖x‖^2_2; it is put back for the caller.
    below, above = cursor.scripts()
    is_frobenius = len(below) == 1 and below[0].text.lower() in ("f", "fro")
    demand_array(context, value, 2 if is_frobenius else None, firm=False)
    norm = t.Norm(value, TWO) if is_frobenius else _norm(parser, value, below, group)
    return parser.raise_to(norm, above) if above else norm


def _norm(parser: Parser, value: Expr, below: Tokens, place: Token) -> Expr:
    context = parser.context
    if len(below) == 3 and below[0].is_letter(r"\ell", "L") and below[1].sign in ("_", "^"):
        below = below[2].contents
    if not below or below[0].word in ("op", "max"):
        order: Expr = INFINITY if below and below[0].word == "max" else TWO
    elif [token.text for token in below] == ["0"] and value.shape.is_vector:
        (index,) = fresh_indices(1, value)
        return total(index, value.shape.rows, t.Indicator(t.Relation("!=", entry(value, index), ZERO)))
    elif is_just(below, "*", "star") or below[0].text == "0":
        raise error("this norm cannot be read: write it as a sum", *below)
    else:
        order = parser.expression(below)
        if isinstance(order, t.Symbol) and customary_rank(order.name) == 2:
            demand_array(context, order, 2)
    if order.shape.is_matrix:  # ‖x‖_A
        return apply("sqrt", fit_product(context, [transpose(value), order, value], (place,)))
    if not value.shape.is_matrix or (below and below[0].word == "max"):
        return t.Norm(value, order)
    if order == TWO:
        if not below and context.choose(place, "‖A‖ is Frobenius' norm", "‖A‖ is the spectral norm"):
            return t.Norm(value, TWO)
        if below and "F" not in context.survey.letters:
            context.doubts.append(r"‖A‖₂ is read as the spectral norm: write \|A\|_F for Frobenius' norm")
        return derived(r"\sigma_{\max}", value)
    readings = "‖A‖ is the induced norm", "‖A‖ is taken over all entries"
    if order not in (ONE, INFINITY) or not context.choose(place, *readings):
        return t.Norm(value, order)
    row, column = fresh_indices(2, value)
    axes = [(row, value.shape.rows), (column, value.shape.columns)]
    (summed, count), (best, size) = axes if order == ONE else reversed(axes)
    return t.Reduce("max", best, ONE, size, total(summed, count, apply("abs", entry(value, row, column))))


def _inner_product(parser: Parser, group: Token, cursor: Cursor) -> Expr:
    items = split(group.inside, ",", "given")
    if len(items) == 1 and parser.context.is_random(value := parser.expression(items[0], group)):
        if cursor.sign != "_":
            return t.Expectation(law_of(parser, [value]))
    if len(items) != 2:
        raise error(r"an inner product has two arguments; write \mathbb{E}[x] for an expectation", group)
    left, right = (parser.expression(item, group) for item in items)
    for side in (left, right):
        demand_array(parser.context, side)
    if cursor.sign == "_" and [token.text for token in cursor.peek(1).contents] == ["F"]:
        cursor.script("_")
    product = fit_product(parser.context, [transpose(left), right], (group,))
    return product if product.shape.is_scalar else fit(parser.context, t.Trace(product), (group,))


def _cases(parser: Parser, group: Token) -> Expr:
    conditions, values, otherwise = [], [], None
    for row in table_of(group):
        cells = [_trimmed(cell) for cell in row if cell]
        if len(cells) != 2 or otherwise is not None:
            raise error(r"each case is written `value & condition`, with \text{otherwise} last", group)
        if is_just(cells[1], "otherwise"):
            otherwise = parser.expression(cells[0], group)
        else:
            values.append(parser.expression(cells[0], group))
            conditions.append(scalar_condition(parser, cells[1] or (group,)))
    if not conditions:
        raise error("no case has a condition", group)
    *values, last = broadcast(parser.context, [*values, otherwise or values[0]], symbols_too=False)
    return fit(parser.context, t.Cases(tuple(conditions), tuple(values), last if otherwise else None), (group,))


def _trimmed(cell: Tokens) -> Tokens:
    while cell and cell[0].sign in ("if", "forall", ",", ":"):
        cell = cell[1:]
    while cell and cell[-1].sign in (",", ".", ";"):
        cell = cell[:-1]
    return cell
