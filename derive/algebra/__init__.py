"""Exact algebra on trees, for scalars, vectors and matrices of symbolic size."""

from derive.algebra.dependence import Term, expand, factor_out, polynomial, split, terms
from derive.algebra.derivatives import differentiate
from derive.algebra.equality import equal, is_zero, why_equal
from derive.algebra.facts import Facts
from derive.algebra.linear import linear_map, solve_linear
from derive.algebra.members import focus
from derive.algebra.normal.polynomial import Stuck
from derive.algebra.simplification import simplify
from derive.algebra.statistics import Collected, Piece, collect

__all__ = [
    "Collected",
    "Facts",
    "Piece",
    "Stuck",
    "Term",
    "collect",
    "differentiate",
    "equal",
    "expand",
    "factor_out",
    "focus",
    "is_zero",
    "linear_map",
    "polynomial",
    "simplify",
    "solve_linear",
    "split",
    "terms",
    "why_equal",
]
