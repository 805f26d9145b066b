"""The numbers that sizes and bounds have, once the data are known."""

from collections.abc import Mapping
from math import inf, prod
from typing import Any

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
    return values[bound.limit.name] if isinstance(bound.limit, Symbol) else float(rational_value(bound.limit) or 0)


def size_of(size: Expr, values: Mapping[str, Any]) -> int:
    """Raises KeyError for a size whose symbols have no values yet."""
    match size:
        case Symbol(name):
            return int(values[name])
        case t.Add(terms):
            return sum(size_of(term, values) for term in terms)
        case t.Mul(factors):
            return prod(size_of(factor, values) for factor in factors)
        case t.Neg(operand):
            return -size_of(operand, values)
        case t.Named(body=body):
            return size_of(body, values)
    return int(rational_value(size) or 0)


def shape_of(symbol: Symbol, values: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(size_of(size, values) for size in dimensions(symbol))
