"""From a tree to its normal form: one rule for each node. An operator that is still there is an opaque atom."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from derive.algebra import derivatives, structure
from derive.algebra.members import subscript_sizes
from derive.algebra.normal import (
    determinants,
    folds,
    inverses,
    powers,
    products,
    relations,
    signs,
    special,
    sums,
    words,
)
from derive.algebra.normal.polynomial import (
    ONE,
    ZERO,
    Atom,
    Kind,
    Poly,
    Stuck,
    all_atoms,
    constant,
    single,
    total,
)
from derive.algebra.normal.ring import Ring
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr, Symbol
from derive.tree.shapes import is_entrywise
from derive.tree.traversal import children, contains, substitute, unnamed

_LONGEST_UNROLLED = 120


class Reader:
    """Reads trees in a ring, where the symbols in `scope` are bound to values."""

    def __init__(self, ring: Ring, scope: Mapping[Symbol, Poly] | None = None) -> None:
        self.ring, self.scope = ring, scope or {}

    def key(self, expr: Expr) -> tuple[Any, ...]:
        return (expr, *[pair for pair in self.scope.items() if pair[0] in expr.free]) if self.scope else (expr,)

    def __call__(self, expr: Expr) -> Poly:
        key = self.key(expr) if self.scope else (expr,)
        found = self.ring.memo.get(key)
        if found is None:
            found = self.ring.memo[key] = _RULES.get(type(expr), Reader.opaque)(self, expr)
        return found

    def reduced(self, expr: Expr) -> Poly:
        return relations.reduced(self.ring, self(expr))

    def noted(self, expr: Expr) -> Poly:
        """The form of an argument whose sign will matter, and may show only in the tree."""
        structure.note(self, expr)
        return self(expr)

    def binding(self, symbols: Iterable[Symbol], values: Iterable[Poly]) -> Reader:
        return Reader(self.ring, {**self.scope, **dict(zip(symbols, values, strict=True))})

    def fresh(self, *sizes: Poly, beside: Iterable[Poly] = ()) -> tuple[Atom, ...]:
        taken = {leaf for value in (*self.scope.values(), *beside) for leaf in value.leaves}
        indices = []
        for size in sizes:
            indices.append(self.ring.fresh_index(size, taken))
            taken.add(indices[-1])
        return tuple(indices)

    def size(self, expr: Expr) -> Poly:
        """Sizes ignore equations between them, since a matrix stays one when a size is known to be 1."""
        if not self.ring.known.values:
            return self(expr)
        known = [each for each in expr.free if each in self.ring.known.values and each not in self.scope]
        return self.binding(known, map(self.atom, known))(expr) if known else self(expr)

    def sizes(self, expr: Expr) -> tuple[Poly, Poly]:
        rows, columns = map(self.size, expr.shape)
        if self.scope and any(leaf.kind is Kind.INDEX for leaf in rows.leaves | columns.leaves):
            raise Stuck("an array whose size varies")
        return rows, columns

    def atom(self, symbol: Symbol) -> Poly:
        return single(self.ring.atom(Kind.SYMBOL, symbol))

    def times(self, *polys: Poly) -> Poly:
        return products.product(self.ring, polys)

    # Arrays

    def symbol(self, expr: Symbol, member: tuple[Poly, ...] = ()) -> Poly:
        ring = self.ring
        if expr in self.scope:
            return self.scope[expr]
        if len(member) != len(expr.family):
            raise Stuck("a family without its index")
        if expr in ring.known.values:
            return ring.known.values[expr]
        if not expr.axes and not member:
            return self.atom(expr)
        root = ring.atom(Kind.SYMBOL, expr)
        ring.family_sizes[root] = tuple(map(self.size, expr.family))
        letter = ring.letter(*self.sizes(expr), Kind.ARRAY, root, member, False)
        if expr in ring.known.symmetric or expr.shape.is_scalar:
            ring.flips[letter] = letter
        return words.of_letter(ring, letter)

    def opaque(self, expr: Expr, symmetric: bool = False) -> Poly:
        if isinstance(expr, t.Constant | t.Group | t.Law | t.Distribution):
            raise Stuck("not a finite value")
        bound = [symbol for symbol in self.scope if symbol in expr.free]
        stand_ins: dict[Symbol, Expr] = {each: replace(each, name=f"#{n}") for n, each in enumerate(bound)}
        free = sorted(expr.free.difference(bound), key=lambda symbol: symbol.name)
        values = (*[self.scope[each] for each in bound], *map(self.atom, free))
        args = substitute(expr, stand_ins), (*stand_ins.values(), *free), values, False
        if expr.shape.is_scalar:
            return single(self.ring.atom(Kind.OPAQUE, *args))
        letter = self.ring.letter(*self.sizes(expr), Kind.OPAQUE, *args)
        if symmetric:
            self.ring.flips[letter] = letter
        return words.of_letter(self.ring, letter)

    def index(self, expr: t.Index) -> Poly:
        at = tuple(map(self.reduced, expr.indices))
        if isinstance(expr.base, Symbol) and expr.base.family:
            return self.symbol(expr.base, at)
        return self.entry(expr.base, *_row_and_column(expr.base, at))

    def entry(self, expr: Expr, row: Poly, column: Poly) -> Poly:
        """A scalar is each of its entries."""
        expr = unnamed(expr)
        if expr.shape.is_scalar:
            return self(expr)
        if isinstance(expr, t.Tabulate):
            return self.binding(expr.indices, (row, column)[: len(expr.indices)])(expr.body)
        if _acts_on_entries(expr):
            operands = expr.arguments if isinstance(expr, t.Apply | t.Call) else tuple(children(expr))
            return self.scalar_operation(expr, [self.entry(each, row, column) for each in operands])
        return words.entry(self.ring, self(expr), row, column, *self.sizes(expr))

    def tabulated(self, expr: Expr, entry: Callable[[Poly, Poly], Poly] | None = None, *beside: Poly) -> Poly:
        sizes = self.sizes(expr)
        indices = self.fresh(*sizes, beside=beside)
        row, column = (ONE if size == ONE else single(index) for index, size in zip(indices, sizes, strict=True))
        value = entry(row, column) if entry else self.entry(expr, row, column)
        used = tuple(index for index, size in zip(indices, sizes, strict=True) if size != ONE)
        return sums.summed(self.ring, used, words.placed(self.ring, value, row, column, *sizes))

    def block(self, expr: t.Block) -> Poly:
        heights = tuple(self.sizes(row[0])[0] for row in expr.rows)
        widths = tuple(self.sizes(each)[1] for each in expr.rows[0])
        lefts = [words.embedding(self.ring, heights, i) for i in range(len(heights))]
        rights = [words.transposed(self.ring, words.embedding(self.ring, widths, j)) for j in range(len(widths))]
        return total(
            self.times(lefts[i], self(each), rights[j]) for i, row in enumerate(expr.rows) for j, each in enumerate(row)
        )

    def stacked(self, expr: t.Vec | t.Kronecker) -> Poly:
        """Entry by entry, with a pair of indices for each place in the result."""
        operands = list(children(expr))
        sizes = [size for each in operands for size in self.sizes(each)]
        indices = self.fresh(*sizes)
        at = [single(index) if size != ONE else ONE for index, size in zip(indices, sizes, strict=True)]
        value = self.times(*[self.entry(each, *at[2 * n : 2 * n + 2]) for n, each in enumerate(operands)])
        if isinstance(expr, t.Vec):
            frame = words.basis(self.ring, (at[1], at[0]), (sizes[1], sizes[0]))
        else:
            left, right = (words.basis(self.ring, tuple(at[n::2]), tuple(sizes[n::2])) for n in (0, 1))
            frame = self.times(left, words.transposed(self.ring, right))
        used = tuple(index for index, size in zip(indices, sizes, strict=True) if size != ONE)
        return sums.summed(self.ring, used, self.times(value, frame))

    def slice(self, expr: t.Slice) -> Poly:
        (rows, columns), at = self.sizes(expr.base), self.reduced(expr.index)
        if expr.kind == "row":
            return self.times(words.unit_row(self.ring, at, rows), self(expr.base))
        return self.times(self(expr.base), words.unit(self.ring, at, columns))

    def diag(self, expr: t.Diag) -> Poly:
        return self.tabulated(
            expr, lambda i, j: self.times(special.is_zero(self.ring, i - j), self.entry(expr.operand, i, ONE))
        )

    def inverse(self, expr: Expr) -> Poly:
        expr = unnamed(expr)
        match expr:
            case t.Power(base, exponent) if rational_value(exponent) == -1:
                return self(base)
            case t.Kronecker(left, right) if _is_square(left) and _is_square(right):
                return self(t.Kronecker(*(t.Power(each, t.Neg(t.ONE)) for each in (left, right))))
        return inverses.inverse(self.ring, self.noted(expr), self.sizes(expr)[0])

    def determinant(self, expr: t.Det) -> Poly:
        match unnamed(expr.operand):
            case t.Power(base, exponent) if rational_value(exponent) is not None:
                return self(t.Power(t.Det(base), exponent))
            case t.Kronecker(a, b) if _is_square(a) and _is_square(b):
                return self(t.Mul((t.Power(t.Det(a), b.shape.rows), t.Power(t.Det(b), a.shape.rows))))
        return determinants.determinant(self.ring, self.noted(expr.operand), self.sizes(expr.operand)[0])

    # Scalars

    def scalar_operation(self, expr: Expr, operands: list[Poly]) -> Poly:
        match expr:
            case t.Apply(function):
                return special.apply(self.ring, function, *operands)
            case t.Call(primes=primes):
                return self.call(expr, tuple(operands), (), ((0, ()),) * primes)
            case t.Div():
                return powers.quotient(self.ring, *operands)
            case t.Power():
                return powers.power(self.ring, *operands)
        return self.times(*operands)

    def apply(self, expr: t.Apply) -> Poly:
        if not expr.shape.is_scalar:
            return self.tabulated(expr)
        if expr.function == "log":
            return self.logarithm(expr.arguments[0], True)
        read = self.noted if expr.function in ("sqrt", "abs", "sign", "max", "min", "gamma") else self
        return special.apply(self.ring, expr.function, *map(read, expr.arguments))

    def logarithm(self, expr: Expr, whole: bool = False) -> Poly:
        """Of the absolute value. A product is split here, before it is multiplied out."""
        expr = unnamed(expr)
        match expr:
            case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
                return total(map(self.logarithm, factors))
            case t.Div(above, below):
                return self.logarithm(above) - self.logarithm(below)
            case t.Power(base, exponent):
                return self.times(self(exponent), self.logarithm(base))
            case t.Apply("exp", (argument,)):
                return self(argument)
            case t.Apply("sqrt", (argument,)):
                return self.logarithm(argument).scaled(special.HALF)
            case t.Reduce("product", index, lower, upper, body) if not contains(t.Group((lower, upper)), t.Constant):
                return self(t.Reduce("sum", index, lower, upper, t.Apply("log", (t.Apply("abs", (body,)),))))
            case t.Apply("abs", (argument,)):
                return self.logarithm(argument)
        return (powers.log if whole else powers.log_of_size)(self.ring, self.noted(expr))

    def reciprocal(self, expr: Expr) -> Poly:
        expr = unnamed(expr)
        match expr:
            case t.Mul(factors) if all(each.shape.is_scalar for each in factors):
                return self.times(*map(self.reciprocal, factors))
            case t.Power(base, t.Number(value)) if value.denominator == 1 and value:
                return powers.rational_power(self.ring, self.reciprocal(base), int(value))
        return powers.reciprocal(self.ring, self.noted(expr))

    def quotient(self, expr: t.Div) -> Poly:
        if not expr.denominator.shape.is_scalar:
            return self.tabulated(expr)
        return self.times(self(expr.numerator), self.reciprocal(expr.denominator))

    def power(self, expr: t.Power) -> Poly:
        base, exponent = unnamed(expr.base), self.reduced(expr.exponent) if expr.exponent.shape.is_scalar else None
        if exponent is None or not (base.shape.is_scalar or base.shape.is_matrix):
            return self.tabulated(expr)
        value = exponent.value
        if base.shape.is_matrix:
            if value is not None and value.denominator == 1:
                return products.repeated(self.ring, self(base) if value >= 0 else self.inverse(base), abs(int(value)))
            if not signs.is_integer(self.ring, exponent) and structure.sign(self, base) & signs.NEGATIVE:
                return self.opaque(expr)
            return inverses.matrix_power(self.ring, self.noted(base), self.sizes(base)[0], exponent)
        if value is None or value.denominator > 1:
            return powers.power(self.ring, self.noted(base), exponent)
        if isinstance(base, t.Norm) and base.order == t.TWO and value == 2:
            return self.squared_norm(base.operand)
        return powers.rational_power(self.ring, self(base) if value >= 0 else self.reciprocal(base), abs(int(value)))

    def squared_norm(self, expr: Expr) -> Poly:
        array = self(expr)
        return words.trace(self.ring, self.times(words.transposed(self.ring, array), array), self.sizes(expr)[1])

    def norm(self, expr: t.Norm) -> Poly:
        if expr.order == t.TWO:
            square = t.Power(expr, t.TWO)
            return powers.rational_power(self.ring, self.noted(square), special.HALF)
        return self(derivatives.norm_definition(expr))

    def reduce(self, expr: t.Reduce) -> Poly:
        if contains(t.Group((expr.lower, expr.upper)), t.Constant) or not (
            expr.shape.is_scalar or expr.operation == "sum"
        ):
            return self.opaque(expr)
        ring, lower, upper = self.ring, self.size(expr.lower), self.size(expr.upper)
        length = (upper - lower).shifted(1)

        def at(value: Poly) -> Poly:
            return self.binding((expr.index,), (value,))(expr.body)

        if length.value is not None and length.value <= _LONGEST_UNROLLED and expr.operation in ("sum", "product"):
            if length.value < 2 or _counts(expr.body, expr.index):
                members = [at(lower.shifted(k)) for k in range(int(length.value))]
                return total(members) if expr.operation == "sum" else self.times(*members)
        if expr.operation != "sum":
            (index,) = self.fresh(length)
            return folds.folded(ring, expr.operation, index, at(single(index) + lower.shifted(-1)))
        squares = [sums.size_of(leaf) for leaf in sorted(length.leaves) if leaf.kind is Kind.INDEX]
        for whole in (
            map(self.size, [size for each, size in subscript_sizes(expr.body).items() if each == expr.index])
            if ring.thorough
            else ()
        ):
            squares += [whole] * (lower.value is None or (whole - upper).value is None)
        for whole in squares:
            # A triangle is a square with an indicator in it, and so is a stretch of an array.
            if signs.of(ring, lower) == signs.POSITIVE and signs.is_nonnegative(ring, whole - upper):
                (index,) = self.fresh(whole)
                inside = [special.apply(ring, "from", gap) for gap in (single(index) - lower, upper - single(index))]
                return sums.summed(ring, (index,), self.times(*inside, at(single(index))))
        if ring.thorough and not lower and signs.is_nonnegative(ring, upper):
            return at(ZERO) + self(replace(expr, lower=t.ONE))
        (index,) = self.fresh(length)
        return sums.summed(ring, (index,), at(single(index) + lower.shifted(-1)))

    # Conditions

    def indicator(self, condition: Expr) -> Poly:
        match condition:
            case t.Relation(operator, left, right) if left.shape.is_scalar and right.shape.is_scalar:
                gap = self.noted(t.Add((right, t.Neg(left)) if "<" in operator else (left, t.Neg(right))))
                value = special.apply(self.ring, _INDICATORS[operator], gap)
                return ONE - value if operator == "!=" else value
            case t.Logic("and", operands):
                return self.times(*map(self.indicator, operands))
            case t.Logic(operator, operands):
                neither = self.times(*[ONE - self.indicator(each) for each in operands])
                return neither if operator == "not" else ONE - neither
        if structure.holds(self, condition):
            return ONE
        if isinstance(condition, t.OneOf) and condition.value.shape.is_scalar:
            return self.indicator(t.Logic("or", tuple(t.Relation("=", condition.value, x) for x in condition.options)))
        return self.opaque(t.Indicator(condition))

    def cases(self, expr: t.Cases) -> Poly:
        """Without `otherwise`, the last condition holds wherever the whole is defined."""
        values = expr.values if expr.otherwise is None else (*expr.values, expr.otherwise)
        remaining, pieces = ONE, []
        for condition, value in zip((*expr.conditions[: len(values) - 1], None), values, strict=True):
            weight = remaining if condition is None else self.times(remaining, self.indicator(condition))
            if weight == ONE:
                return self(value)
            if weight:
                try:
                    pieces.append((weight, self(value)))
                except Stuck:
                    return self.opaque(expr)
            remaining = remaining - weight
        if not all(self.is_total(value) for _, value in pieces):
            return self.opaque(expr)
        return total(self.times(*piece) for piece in pieces)

    def is_total(self, poly: Poly) -> bool:
        """Whether the polynomial divides by nothing that might be 0."""
        inner = [arg for atom in all_atoms(poly) for arg in atom.args if isinstance(arg, Poly)]
        below = [atom for each in (poly, *inner) for factors, _ in each for atom, own in factors if own < 0]
        return not any(signs.of_atom(self.ring, atom) & signs.NIL for atom in below)

    # Arbitrary functions

    def call(
        self, expr: t.Call, arguments: tuple[Poly, ...], entry: tuple[Poly, ...], partials: special.Partials
    ) -> Poly:
        function = expr.function
        if function not in self.ring.ranges:
            lower, upper = (
                None if each is None or contains(each, t.Constant) else self(each)
                for each in (function.lower, function.upper)
            )
            self.ring.ranges[function] = lower, upper
        return special.call(self.ring, function, tuple(map(self, expr.indices)), arguments, entry, partials)

    def plain_call(self, expr: t.Call) -> Poly:
        if is_entrywise(expr.function):
            return (
                self.scalar_operation(expr, [self(expr.arguments[0])]) if expr.shape.is_scalar else self.tabulated(expr)
            )
        arguments = tuple(map(self, expr.arguments))
        axes = len(expr.shape.axes)
        return self.tabulated(expr, lambda *at: self.call(expr, arguments, at[:axes], ()))

    def derivative(self, expr: t.Derivative | t.At) -> Poly:
        if not derivatives.is_partial(expr):
            try:
                return self(derivatives.resolved(expr))
            except Stuck:
                return self.opaque(expr)
        if isinstance(expr, t.At):
            return self.binding((expr.variable,), (self(expr.value),))(expr.body)
        call, entry, variables = derivatives.partial_parts(expr)
        partials = tuple((position, tuple(map(self, at))) for position, at in variables)
        return self.call(call, tuple(map(self, call.arguments)), tuple(map(self, entry)), partials)


_INDICATORS = {"=": "zero", "!=": "zero", "<": "above", ">": "above", "succ": "above"}
_INDICATORS |= dict.fromkeys(("<=", ">=", "succeq"), "from")


def _row_and_column(array: Expr, at: tuple[Poly, ...]) -> tuple[Poly, Poly]:
    return (ONE, at[0]) if array.shape.is_row else (at[0], at[1] if len(at) > 1 else ONE)


def _acts_on_entries(expr: Expr) -> bool:
    match expr:
        case t.Apply() | t.Hadamard():
            return True
        case t.Div(_, below):
            return not below.shape.is_scalar
        case t.Power(base):
            return not base.shape.is_matrix
    return isinstance(expr, t.Call) and is_entrywise(expr.function)


def _is_square(expr: Expr) -> bool:
    return expr.shape.rows == expr.shape.columns


def _counts(expr: Expr, index: Symbol) -> bool:
    """Whether the index occurs as a number, and not only as a subscript."""
    if index not in expr.free or expr == index:
        return expr == index
    if isinstance(expr, t.Index | t.Slice):
        return _counts(expr.base, index)
    return any(_counts(each, index) for each in ([expr.body] if isinstance(expr, t.Named) else children(expr)))


def _constant(read: Reader, expr: t.Constant) -> Poly:
    if expr == t.INFINITY:
        raise Stuck("not a finite value")
    return special.pi(read.ring) if expr == t.PI else powers.exp(read.ring, ONE)


def _eigenvalue(read: Reader, expr: t.Eigenvalue) -> Poly:
    return determinants.eigenvalue(read.ring, read.noted(expr.operand), read.sizes(expr.operand)[0], read(expr.index))


_RULES: dict[type, Callable[[Reader, Any], Poly]] = {
    t.Number: lambda read, expr: constant(expr.value),
    t.Constant: _constant,
    t.Symbol: Reader.symbol,
    t.Identity: lambda read, expr: ONE,
    t.Filled: lambda read, expr: read.tabulated(expr, lambda i, j: ONE) if expr.value else ZERO,
    t.Named: lambda read, expr: read(expr.body),
    t.Add: lambda read, expr: total(map(read, expr.terms)),
    t.Neg: lambda read, expr: -read(expr.operand),
    t.Mul: lambda read, expr: read.times(*map(read, expr.factors)),
    t.Div: Reader.quotient,
    t.Power: Reader.power,
    t.Apply: Reader.apply,
    t.Cases: Reader.cases,
    t.Indicator: lambda read, expr: read.indicator(expr.condition),
    t.Reduce: Reader.reduce,
    t.Index: Reader.index,
    t.Slice: Reader.slice,
    t.Tabulate: Reader.tabulated,
    t.Block: Reader.block,
    t.Transpose: lambda read, expr: words.transposed(read.ring, read(expr.operand)),
    t.Trace: lambda read, expr: words.trace(read.ring, read(expr.operand), read.sizes(expr.operand)[0]),
    t.Det: Reader.determinant,
    t.Diag: Reader.diag,
    t.Vec: Reader.stacked,
    t.Hadamard: lambda read, expr: (
        read.times(read(expr.left), read(expr.right)) if expr.shape.is_scalar else read.tabulated(expr)
    ),
    t.Kronecker: Reader.stacked,
    t.Norm: Reader.norm,
    t.Eigenvalue: _eigenvalue,
    t.Call: Reader.plain_call,
    t.Derivative: Reader.derivative,
    t.At: Reader.derivative,
}
