"""What may be said of a value in words, as in `A \\text{ is symmetric}`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.tokens import Tokens, error, split
from derive.tree import nodes as t
from derive.tree.build import entry, for_all, transpose
from derive.tree.nodes import ZERO, Expr
from derive.tree.traversal import fresh_indices

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


class Property(NamedTuple):
    rank: int
    """How many axes it implies."""
    condition: Callable[[Expr], Expr] | None = None
    is_square: bool = False


def _compared(operator: t.Comparison) -> Callable[[Expr], Expr]:
    return lambda value: t.Relation(operator, value, ZERO)


def _zero_where(operator: t.Comparison) -> Callable[[Expr], Expr]:
    """In the entries whose row stands in this relation to their column."""

    def condition(matrix: Expr) -> Expr:
        indices = fresh_indices(2, matrix)
        elsewhere = t.Logic("not", (t.Relation(operator, *indices),))
        return for_all(
            indices, matrix.shape, t.Logic("or", (elsewhere, t.Relation("=", entry(matrix, *indices), ZERO)))
        )

    return condition


def has_independent_columns(matrix: Expr) -> Expr:
    return t.Relation("succ", t.Mul((transpose(matrix), matrix)), ZERO)


def _has_orthonormal_columns(matrix: Expr) -> Expr:
    return t.Relation("=", t.Mul((transpose(matrix), matrix)), t.Identity(matrix.shape.columns))


_LISTED = {
    "positive": Property(0, _compared(">")),
    "negative": Property(0, _compared("<")),
    "nonnegative": Property(0, _compared(">=")),
    "nonzero": Property(0, _compared("!=")),
    "integer integers": Property(0, lambda x: t.Belongs(x, "integers")),
    "vector vectors": Property(1),
    "matrix matrices": Property(2),
    "square": Property(2, None, True),
    "symmetric": Property(2, lambda a: t.Relation("=", a, transpose(a)), True),
    "skewsymmetric antisymmetric": Property(2, lambda a: t.Relation("=", transpose(a), t.Neg(a)), True),
    "positivedefinite symmetricpositivedefinite spd pd": Property(2, _compared("succ"), True),
    "positivesemidefinite symmetricpositivesemidefinite psd": Property(2, _compared("succeq"), True),
    "invertible nonsingular": Property(2, lambda a: t.Relation("!=", t.Det(a), ZERO), True),
    "idempotent": Property(2, lambda a: t.Relation("=", t.Mul((a, a)), a), True),
    "orthogonal": Property(2, _has_orthonormal_columns, True),
    "orthonormalcolumns": Property(2, _has_orthonormal_columns),
    "fullcolumnrank": Property(2, has_independent_columns),
    "fullrowrank": Property(2, lambda a: has_independent_columns(transpose(a))),
    "diagonal": Property(2, _zero_where("!="), True),
    "lowertriangular": Property(2, _zero_where("<"), True),
    "uppertriangular": Property(2, _zero_where(">"), True),
}
_PROPERTIES = {word: meaning for words, meaning in _LISTED.items() for word in words.split()}
_WORDING = re.compile(f"(?:is|are|has|have)?(?:an?)?({'|'.join(_PROPERTIES)})(?:matrix|matrices)?")


def property_of(statement: Tokens) -> Property | None:
    found = len(statement) > 1 and statement[-1].word and _WORDING.fullmatch(statement[-1].word)
    return _PROPERTIES[found[1]] if found else None


def read_property(parser: Parser, statement: Tokens, meaning: Property) -> list[Expr]:
    context, conditions = parser.context, []
    for item in split(statement[:-1], ","):
        value = parser.expression(item, statement[-1])
        if meaning.rank:
            demand_array(context, value, meaning.rank)
        if meaning.is_square:
            fit(context, t.Trace(value), statement)
        if meaning.condition and meaning.rank == 2 and not value.shape.is_matrix:
            raise error("this is said of a matrix", *statement)
        conditions += [meaning.condition(value)] if meaning.condition else []
    return conditions
