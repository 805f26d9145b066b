"""From trees to terms: one rule for each node, which gives its entry at a row and a column."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.distributions import support
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.sizes import canonical_size
from derive.tree.traversal import substitute
from numeric.codegen import matrices
from numeric.codegen.declarations import facts_of
from numeric.codegen.errors import GenerationError
from numeric.codegen.stability.shifts import logarithm, normalised
from numeric.codegen.sums import gather, total
from numeric.codegen.terms import (
    FALSE,
    HALF,
    INFINITY,
    ONE,
    PI,
    TRUE,
    UNDEFINED,
    ZERO,
    Axis,
    Input,
    Term,
    add,
    bind,
    call,
    delta,
    entry,
    multiply,
    number,
    position,
    rename,
    standard_axes,
    where,
)

Scope = Mapping[Symbol, Term]
_LONGEST_MATRIX_PRODUCT = 8
_MOST_OPERATIONS = 20_000


class Place(NamedTuple):
    """The entry that is wanted, and the values of the indices in scope. A side of length 1 has no axis."""

    row: Any
    column: Any
    scope: Scope

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in (self.row, self.column) if axis is not None)

    def at(self, row: Axis | None = None, column: Axis | None = None) -> "Place":
        return Place(row, column, self.scope)

    def within(self, values: Scope) -> "Place":
        return Place(self.row, self.column, {**self.scope, **values})


NOWHERE = Place(None, None, {})


class Lowering:
    def __init__(self, inputs: Mapping[Symbol, Input], hypotheses: Hypotheses, rows: Expr | None = None) -> None:
        self.inputs = inputs
        self.names: dict[Term, str] = {}
        """The user's own names for terms, by their standard form."""
        self._numbers = count(100)  # clear of the numbers that bound axes get
        self._done: dict[object, Term] = {}
        self._known: set[Term] = set()
        self.rows = None if rows is None else self.size(rows)
        for fact, ranges in facts_of(hypotheses):
            with suppress(GenerationError):  # a fact about other symbols is of no use here
                self._learn(fact, NOWHERE.within({index: position(self.axis(size)) for index, size in ranges}))

    def _learn(self, fact: Expr, place: Place) -> None:
        match fact:
            case t.Relation("succ", left, t.ZERO | t.Filled(0)) if left.shape.is_matrix:
                self._known.add(_standard(self.value(left, self.anywhere(left, place))))
            case t.Relation("<" | "<=" | ">" | ">=" | "="):
                self._known.add(_standard(self.scalar(fact, place)))

    def knows(self, term: Term) -> bool:
        """That a condition holds, or that a matrix is positive definite."""
        return _standard(term) in self._known

    def value(self, expr: Expr, place: Place) -> Term:
        if type(expr) not in _RULES:
            raise GenerationError(f"no closed form was found for {_OPERATORS.get(type(expr), 'part of the formula')}")
        place = place.at() if expr.shape.is_scalar else place
        key = expr, place.row, place.column, tuple(item for item in place.scope.items() if item[0] in expr.free)
        if key not in self._done:
            if len(self._done) > _MOST_OPERATIONS:
                raise GenerationError(f"the formula has more than {_MOST_OPERATIONS:,} operations")
            self._done[key] = _RULES[type(expr)](self, expr, place)
        return self._done[key]

    def scalar(self, expr: Expr, place: Place) -> Term:
        return self.value(expr, place.at())

    def size(self, size: Expr) -> Term:
        return self.scalar(canonical_size(size), NOWHERE)

    def axis(self, size: Expr | Term) -> Axis:
        return Axis(size if isinstance(size, Term) else self.size(size), next(self._numbers))

    def side(self, size: Expr) -> Axis | None:
        return None if size == t.ONE else self.axis(size)

    def anywhere(self, expr: Expr, place: Place) -> Place:
        """The general entry of `expr`."""
        return place.at(*map(self.side, expr.shape))

    def picked(self, expr: Expr, place: Place, row: Term, column: Term) -> Term:
        """The entry of `expr` at two computed positions."""
        inner = self.anywhere(expr, place)
        return gather(inner.column, gather(inner.row, self.value(expr, inner), row), column)

    def everywhere(self, place: Place, condition: Term) -> Term:
        axes = [axis for axis in place.axes if axis in condition.axes]
        condition = call("==", total(axes, where(condition, 0, 1)), ZERO) if axes else condition
        return TRUE if self.knows(condition) else condition


def _standard(term: Term) -> Term:
    return rename(term, standard_axes(term))


def _position(axis: Axis | None) -> Term:
    return ONE if axis is None else position(axis)


def _symbol(low: Lowering, symbol: Symbol, place: Place, member: tuple[Axis, ...] = ()) -> Term:
    if symbol in place.scope:
        return place.scope[symbol]
    if symbol not in low.inputs:
        raise GenerationError(f"the formula depends on {symbol.name}, which is not among the function's arguments")
    if len(member) != len(symbol.family):
        raise GenerationError(f"the family {symbol.name} needs its index")
    sides = [side or low.axis(ONE) for side in (place.row, place.column)[: len(symbol.axes)]]
    result = entry(low.inputs[symbol], *member, *sides)
    return reduce(lambda term, side: term if side in place.axes else gather(side, term, ONE), sides, result)


def _index(low: Lowering, expr: t.Index, place: Place) -> Term:
    places = [low.scalar(index, place) for index in expr.indices]
    if isinstance(expr.base, Symbol) and expr.base.family:
        axes = tuple(map(low.axis, expr.base.family))
        whole = _symbol(low, expr.base, place, axes)
    else:
        inner = low.anywhere(expr.base, place)
        axes, whole = inner.axes, low.value(expr.base, inner)
    return reduce(lambda term, pair: gather(pair[0], term, pair[1]), zip(axes, places, strict=False), whole)


def _named(low: Lowering, expr: t.Named, place: Place) -> Term:
    result = low.value(expr.body, place)
    low.names.setdefault(_standard(result), expr.name)
    return result


def _mul(low: Lowering, expr: t.Mul, place: Place) -> Term:
    *leading, last = expr.factors
    if not leading:
        return low.value(last, place)
    first = leading[0] if len(leading) == 1 else t.Mul(tuple(leading))
    if first.shape.is_scalar or last.shape.is_scalar:
        return normalised(low.value(first, place) * low.value(last, place), low.rows)
    inner = low.side(last.shape.rows)
    body = low.value(first, place.at(place.row, inner)) * low.value(last, place.at(inner, place.column))
    return total([inner] if inner else [], body)


def _div(low: Lowering, expr: t.Div, place: Place) -> Term:
    return normalised(low.value(expr.numerator, place) / low.value(expr.denominator, place), low.rows)


def _power(low: Lowering, expr: t.Power, place: Place) -> Term:
    if not expr.base.shape.is_matrix:
        return call("power", low.value(expr.base, place), low.value(expr.exponent, place))
    exponent, row, column = rational_value(expr.exponent), place.row, place.column
    if exponent == 0:
        return delta(row, column)
    matrix = low.value(expr.base, place)
    if exponent == -1:
        return matrices.inverse(matrix, row, column, low.knows(matrix))
    if exponent is not None and exponent.denominator == 1 and abs(exponent) <= _LONGEST_MATRIX_PRODUCT:
        factor = expr.base if exponent > 0 else t.Power(expr.base, t.Neg(t.ONE))
        return low.value(t.Mul((factor,) * abs(int(exponent))), place)
    power = low.scalar(expr.exponent, place)
    if power.bounds.integer:
        return bind("matrix_power", (matrix,), (row, column), (row, column), power)
    if rename(matrix, {row: column, column: row}) != matrix:
        raise GenerationError("a matrix has a power that is not an integer only if it is declared symmetric")
    return matrices.spectral_power(matrix, row, column, power)


def _binomial(n: Term, k: Term) -> Term:
    value = call("gamma", n + 1) / (call("gamma", k + 1) * call("gamma", n - k + 1))
    if not k.bounds.integer:
        return value
    beyond = call("and", call("<", n, k), call("<=", ZERO, n)) if n.bounds.integer else FALSE
    return where(call("or", call("<", k, ZERO), beyond), 0, value)


def _polygamma(order: Term, x: Term) -> Term:
    if order.op != "number":
        raise GenerationError("the order of a polygamma function must be a number")
    return call("digamma" if order == ZERO else "trigamma", x) if order in (ZERO, ONE) else call("polygamma", order, x)


def normal_density(x: Term) -> Term:
    return call("exp", -(x**2) / 2) / (2 * PI) ** HALF


_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "sqrt": lambda x: x**HALF,
    "phi": normal_density,
    "Phi": lambda x: call("ndtr", x),
    "Phi_inverse": lambda x: call("ndtri", x),
    "factorial": lambda x: call("gamma", x + 1),
    "binomial": _binomial,
    "polygamma": _polygamma,
}


def _apply(low: Lowering, expr: t.Apply, place: Place) -> Term:
    args = [low.value(argument, place) for argument in expr.arguments]
    if expr.function == "log":
        return logarithm(args[0], low.rows)
    return _FUNCTIONS[expr.function](*args) if expr.function in _FUNCTIONS else call(expr.function, *args)


def _cases(low: Lowering, expr: t.Cases, place: Place) -> Term:
    result = UNDEFINED if expr.otherwise is None else low.value(expr.otherwise, place)
    for condition, value in reversed(list(zip(expr.conditions, expr.values, strict=True))):
        result = where(low.scalar(condition, place), low.value(value, place), result)
    return result


def _indicator(low: Lowering, expr: t.Indicator, place: Place) -> Term:
    condition = low.scalar(expr.condition, place)
    if condition.op == "==" and all(side.op == "position" for side in condition.args):
        left, right = condition.axes
        if left.size == right.size:
            return delta(left, right)
    return where(condition, 1, 0)


def _envelope(limit: Term, upper: bool) -> Term:
    """The furthest that a limit of a sum reaches as the indices in it vary."""
    reach = []
    for addend in limit.addends:
        if addend.axes and [(base.op, power) for base, power in addend.factors] != [("position", 1)]:
            raise GenerationError("the limits of a sum may depend on sizes and indices, but not on data")
        far = (addend.coefficient > 0) == upper
        reach.append((addend.axes[0].size if far else ONE) * addend.coefficient if addend.axes else addend)
    if "inf" in limit.ops:
        raise GenerationError("no closed form was found for an infinite sum or product")
    return add(*reach)


def _ranged(low: Lowering, expr: t.Reduce | t.ForAll, place: Place) -> tuple[Axis, Term, Place]:
    """An axis that covers the range, the condition for being in the range, and the place inside."""
    lower, upper = low.scalar(expr.lower, place), low.scalar(expr.upper, place)
    first = _envelope(lower, upper=False)
    axis = low.axis(call("max", _envelope(upper, upper=True) - first + 1, ZERO))
    index = position(axis) + first - 1
    above, below = call("<=", lower, index) if lower.axes else TRUE, call("<=", index, upper) if upper.axes else TRUE
    return axis, call("and", above, below), place.within({expr.index: index})


def _reduce(low: Lowering, expr: t.Reduce, place: Place) -> Term:
    axis, inside, inner = _ranged(low, expr, place)
    body = low.value(expr.body, inner)
    if expr.operation == "sum":
        return total([axis], where(inside, body, 0))
    if expr.operation == "product":
        if not expr.body.shape.is_scalar:
            raise GenerationError("a product of matrices over an index has no generated code")
        return matrices.product_over(axis, where(inside, body, 1))
    sign = 1 if expr.operation == "max" else -1
    return sign * _largest([axis], where(inside, sign * body, -INFINITY))


def _largest(axes: list[Axis] | tuple[Axis, ...], body: Term) -> Term:
    bound = tuple(axis for axis in body.axes if axis in axes)
    return bind("largest", (body,), bound) if bound else body


def _slice(low: Lowering, expr: t.Slice, place: Place) -> Term:
    index = low.scalar(expr.index, place)
    if expr.kind == "row":
        return low.picked(expr.base, place, index, _position(place.column))
    return low.picked(expr.base, place, _position(place.row), index)


def _tabulate(low: Lowering, expr: t.Tabulate, place: Place) -> Term:
    positions = map(_position, (place.row, place.column))
    return low.scalar(expr.body, place.within(dict(zip(expr.indices, positions, strict=False))))


def _block(low: Lowering, expr: t.Block, place: Place) -> Term:
    def joined(pieces: list[tuple[Expr, Callable[[Term], Term]]], at: Term) -> Term:
        (length, piece), *later = pieces
        if not later:
            return piece(at)
        return where(call("<=", at, low.size(length)), piece(at), joined(later, at - low.size(length)))

    def strip(blocks: tuple[Expr, ...]) -> Callable[[Term], Term]:
        def piece(block: Expr, row: Term) -> Callable[[Term], Term]:
            return lambda column: low.picked(block, place, row, column)

        return lambda row: joined([(each.shape.columns, piece(each, row)) for each in blocks], _position(place.column))

    return joined([(blocks[0].shape.rows, strip(blocks)) for blocks in expr.rows], _position(place.row))


def _unravelled(axis: Axis | None, period: Term) -> tuple[Term, Term]:
    """A position as a slow and a fast position, of which the fast one runs to `period`."""
    laps = call("floor", (_position(axis) - HALF) / period)
    return laps + 1, _position(axis) - laps * period


def _vec(low: Lowering, expr: t.Vec, place: Place) -> Term:
    column, row = _unravelled(place.row, low.size(expr.operand.shape.rows))
    return low.picked(expr.operand, place, row, column)


def _kronecker(low: Lowering, expr: t.Kronecker, place: Place) -> Term:
    rows, columns = (_unravelled(axis, low.size(size)) for axis, size in zip(place[:2], expr.right.shape, strict=True))
    return low.picked(expr.left, place, rows[0], columns[0]) * low.picked(expr.right, place, rows[1], columns[1])


def _of_square(rule: Callable[[Lowering, Term, Axis, Axis], Term]) -> Callable[..., Term]:
    def lower(low: Lowering, expr: t.Trace | t.Det, place: Place) -> Term:
        inner = low.anywhere(expr.operand, place)
        matrix = low.value(expr.operand, inner)
        return rule(low, matrix, *inner.axes) if inner.axes else matrix

    return lower


def _norm(low: Lowering, expr: t.Norm, place: Place) -> Term:
    inner = low.anywhere(expr.operand, place)
    size, order = call("abs", low.value(expr.operand, inner)), low.scalar(expr.order, place)
    if order == INFINITY:
        return _largest(inner.axes, size)
    return call("power", total(inner.axes, call("power", size, order)), 1 / order)


def _eigenvalue(low: Lowering, expr: t.Eigenvalue, place: Place) -> Term:
    inner = low.anywhere(expr.operand, place)
    matrix = low.value(expr.operand, inner)
    if not inner.axes:
        return matrix
    ascending = bind("eigenvalues", (matrix,), inner.axes, (inner.row,))
    return gather(inner.row, ascending, inner.row.size + 1 - low.scalar(expr.index, place))


def _density(low: Lowering, expr: t.Density, place: Place) -> Term:
    from derive.rules.probability.families import log_density

    if not isinstance(expr.distribution, t.Distribution):
        raise GenerationError("no closed form was found for a density")
    # Rounded entries never sum to exactly 1, and the factorisation itself finds a matrix that is not definite.
    checked = [
        condition
        for condition in support(expr.distribution, *expr.at)
        if getattr(condition, "collection", "") != "simplex" and getattr(condition, "operator", "") != "succ"
    ]
    possible = low.scalar(t.Logic("and", tuple(checked)), place)
    return call("exp", where(possible, low.scalar(log_density(expr.distribution, *expr.at), place), -INFINITY))


def _relation(low: Lowering, expr: t.Relation, place: Place) -> Term:
    if expr.operator == "!=":
        return call("not", _relation(low, t.Relation("=", expr.left, expr.right), place))
    inner = low.anywhere(expr.right if expr.left.shape.is_scalar else expr.left, place)
    left, right = low.value(expr.left, inner), low.value(expr.right, inner)
    if expr.operator in ("succ", "succeq"):
        least = bind("eigenvalues", (left - right,), inner.axes, (inner.row,)) if inner.axes else left - right
        return low.everywhere(inner, call("<" if expr.operator == "succ" else "<=", ZERO, least))
    if expr.operator in (">", ">="):
        left, right = right, left
    return low.everywhere(inner, call({"=": "==", ">": "<", ">=": "<="}.get(expr.operator, expr.operator), left, right))


def _belongs(low: Lowering, expr: t.Belongs, place: Place) -> Term:
    if expr.collection != "integers":
        raise GenerationError("floats cannot tell whether entries sum to exactly 1")
    inner = low.anywhere(expr.value, place)
    value = low.value(expr.value, inner)
    return low.everywhere(inner, call("==", call("floor", value), value))


def _one_of(low: Lowering, expr: t.OneOf, place: Place) -> Term:
    inner = low.anywhere(expr.value, place)
    value, options = low.value(expr.value, inner), [low.scalar(option, place) for option in expr.options]
    lower, upper, *_, integer = value.bounds
    if integer and upper - lower < len(options):
        return (
            TRUE if all(number(each) in options for each in range(int(lower), int(upper) + 1)) else _any(value, options)
        )
    return low.everywhere(inner, _any(value, options))


def _any(value: Term, options: list[Term]) -> Term:
    return reduce(lambda found, option: call("or", found, call("==", value, option)), options, FALSE)


def _logic(low: Lowering, expr: t.Logic, place: Place) -> Term:
    operands = [low.scalar(operand, place) for operand in expr.operands]
    if expr.operator == "not":
        return call("not", *operands)
    return reduce(lambda x, y: call(expr.operator, x, y), operands, TRUE if expr.operator == "and" else FALSE)


def _for_all(low: Lowering, expr: t.ForAll, place: Place) -> Term:
    axis, inside, inner = _ranged(low, expr, place)
    return low.everywhere(place.at(axis), call("or", call("not", inside), low.scalar(expr.condition, inner)))


_CONSTANTS = {"pi": PI, "e": call("exp", ONE), "infinity": INFINITY}

_RULES: dict[type[Expr], Callable[[Lowering, Any, Place], Term]] = {
    t.Number: lambda low, expr, place: number(Fraction(expr.value)),
    t.Constant: lambda low, expr, place: _CONSTANTS[expr.name],
    t.Symbol: _symbol,
    t.Identity: lambda low, expr, place: delta(place.row, place.column),
    t.Filled: lambda low, expr, place: number(expr.value),
    t.Named: _named,
    t.Add: lambda low, expr, place: add(*(low.value(term, place) for term in expr.terms)),
    t.Neg: lambda low, expr, place: -low.value(expr.operand, place),
    t.Mul: _mul,
    t.Div: _div,
    t.Power: _power,
    t.Apply: _apply,
    t.Cases: _cases,
    t.Indicator: _indicator,
    t.Reduce: _reduce,
    t.Index: _index,
    t.Slice: _slice,
    t.Tabulate: _tabulate,
    t.Block: _block,
    t.Transpose: lambda low, expr, place: low.value(expr.operand, place.at(place.column, place.row)),
    t.Trace: _of_square(lambda low, matrix, a, b: total([a], rename(matrix, {b: a}))),
    t.Det: _of_square(lambda low, matrix, a, b: matrices.determinant(matrix, a, b, low.knows(matrix))),
    t.Diag: lambda low, expr, place: delta(place.row, place.column) * low.value(expr.operand, place.at(place.row)),
    t.Vec: _vec,
    t.Hadamard: lambda low, expr, place: multiply(low.value(expr.left, place), low.value(expr.right, place)),
    t.Kronecker: _kronecker,
    t.Norm: _norm,
    t.Eigenvalue: _eigenvalue,
    t.At: lambda low, expr, place: low.value(substitute(expr.body, {expr.variable: expr.value}), place),
    t.Density: _density,
    t.Relation: _relation,
    t.Belongs: _belongs,
    t.OneOf: _one_of,
    t.Logic: _logic,
    t.ForAll: _for_all,
}

_OPERATORS: dict[type[Expr], str] = {
    t.Call: "an arbitrary function: define it with :=",
    t.Derivative: "a derivative",
    t.Integral: "an integral",
    t.Limit: "a limit",
    t.Optimum: "an optimum",
    t.Expectation: "an expectation",
    t.Covariance: "a variance",
    t.Entropy: "an entropy",
    t.Divergence: "a divergence",
}
