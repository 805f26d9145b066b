"""The gradient and the Hessian of a sum over rows, by the chain rule through each row's few scalar inputs.

A row of a regression depends on w through wᵀx alone. So its derivatives are scalars times x and x xᵀ, and the special
functions in them are evaluated once for a row and not once for an entry.
"""

from itertools import combinations_with_replacement, product

from derive.algebra import Stuck, differentiate
from derive.rules.fitting.errors import FitError
from derive.rules.fitting.quantities import Names
from derive.tree import nodes as t
from derive.tree.build import add, multiply, total, transpose
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import children, map_children, substitute

_ELEMENTARY = (t.Add, t.Neg, t.Mul, t.Div, t.Power, t.Apply, t.Cases)


def derivative(expr: Expr, variable: Expr) -> Expr:
    try:
        return differentiate(expr, variable)
    except Stuck as stuck:
        raise FitError(f"the log-likelihood could not be differentiated: {stuck}") from None


class RowDerivatives:
    """Of Σ `row` + `rest`, in scalars and vectors."""

    def __init__(
        self, row: Expr, index: Symbol, rows: Expr, rest: Expr, unknowns: tuple[Symbol, ...], names: Names
    ) -> None:
        self._index, self._rows, self._rest, self._unknowns = index, rows, rest, unknowns
        stand_ins: dict[Expr, Symbol] = {}

        def abstract(expr: Expr) -> Expr:
            if expr.free.isdisjoint(unknowns):
                return expr
            if isinstance(expr, _ELEMENTARY) and all(child.shape.is_scalar for child in children(expr)):
                return map_children(expr, abstract)
            return stand_ins.get(expr) or stand_ins.setdefault(expr, names.fresh("ABCD"))

        outer = abstract(row)
        self._inputs = {symbol: expr for expr, symbol in stand_ins.items()}
        self._slopes = {symbol: derivative(outer, symbol) for symbol in self._inputs}

    def gradient(self) -> list[Expr]:
        return [
            self._summed(
                [
                    self._chained(self._slopes[each], derivative(self._inputs[each], unknown))
                    for each in self._through(unknown)
                ],
                derivative(self._rest, unknown),
            )
            for unknown in self._unknowns
        ]

    def hessian(self) -> list[Expr]:
        """The blocks on and above the diagonal, row by row."""
        return [self._block(one, other) for one, other in combinations_with_replacement(self._unknowns, 2)]

    def _block(self, one: Symbol, other: Symbol) -> Expr:
        terms = []
        for left, right in product(self._through(one), self._through(other)):
            down, across = derivative(self._inputs[left], one), derivative(self._inputs[right], other)
            outer = multiply(down, across if down.shape.is_scalar else transpose(across))
            terms.append(self._chained(derivative(self._slopes[left], right), outer))
        for each in self._through(one):
            if other in (slope := derivative(self._inputs[each], one)).free:
                terms.append(self._chained(self._slopes[each], derivative(slope, other)))
        return self._summed(terms, derivative(derivative(self._rest, one), other))

    def _through(self, unknown: Symbol) -> list[Symbol]:
        return [symbol for symbol, expr in self._inputs.items() if unknown in expr.free]

    def _chained(self, outer: Expr, inner: Expr) -> Expr:
        return multiply(substitute(outer, self._inputs), inner)

    def _summed(self, terms: list[Expr], rest: Expr) -> Expr:
        return add(*(total(self._index, self._rows, term) for term in terms), rest)
