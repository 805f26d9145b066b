"""The numbers that sizes and bounds have, once the data are known."""

from collections.abc import Mapping
from math import inf, prod
from typing import Any

import numpy as np

from derive.rules.fitting.domains import Bound, Domain
from derive.rules.fitting.quantities import dimensions
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr, Symbol
from numeric.fit.charts import Block, Definite, Entries, Simplex


def block_for(domain: Domain, shape: tuple[int, ...], values: Mapping[str, Any]) -> Block:
    if domain.structure != "entries":
        return Simplex(shape) if domain.structure == "simplex" else Definite(shape)
    lower = max((float(limit_of(bound, values)) for bound in domain.lower), default=-inf)
    return Entries(shape, lower, min((float(limit_of(bound, values)) for bound in domain.upper), default=inf))


def limit_of(bound: Bound, values: Mapping[str, Any]) -> Any:
    return _number(bound.limit, values)


def size_of(size: Expr, values: Mapping[str, Any]) -> int:
    """Raises KeyError for a size whose symbols have no values yet."""
    return int(_number(size, values))


def _number(expr: Expr, values: Mapping[str, Any]) -> Any:
    match expr:
        case Symbol(name):
            return values[name]
        case t.Add(terms):
            return sum(_number(term, values) for term in terms)
        case t.Mul(factors):
            return prod(_number(factor, values) for factor in factors)
        case t.Div(numerator, denominator):
            return np.divide(_number(numerator, values), _number(denominator, values))
        case t.Neg(operand):
            return -_number(operand, values)
        case t.Named(body=body):
            return _number(body, values)
    return float(rational_value(expr) or 0)


def shape_of(symbol: Symbol, values: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(size_of(size, values) for size in dimensions(symbol))


def is_sparse(value: Any) -> bool:
    """Without importing SciPy."""
    return hasattr(value, "tocsr")
