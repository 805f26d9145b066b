"""SymPy objects as problems, and answers as SymPy objects. Importing this module imports SymPy."""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.algebra.bridge import Translator
from derive.algebra.trees import norm_definition
from derive.tree import nodes as t
from derive.tree.build import add, multiply
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.problem import Claim, Hypotheses, Problem, Question

_SIGNS: dict[str, t.Comparison] = {
    "positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<=", "nonzero": "!=",
}  # fmt: skip
_OF_ONE_ARRAY = {sp.Transpose: t.Transpose, sp.Trace: t.Trace, sp.Determinant: t.Det, sp.DiagMatrix: t.Diag}


def from_sympy(value: Any) -> Problem:
    """A relation is a claim, and an expression a question. What its symbols assume are the hypotheses."""
    reader = _FromSympy(_counted_from_zero(value))
    tree = reader.from_sympy(value)
    symbols = tuple(symbol for symbol in reader.symbols.values() if symbol in tree.free)
    hypotheses = Hypotheses(symbols, tuple(each for each in dict.fromkeys(reader.facts) if each.free <= tree.free))
    if isinstance(tree, t.Relation):
        return Problem(hypotheses, (Claim(tree.operator, tree.left, tree.right),))
    return Problem(hypotheses, (), Question(tree))


def to_sympy(expr: Expr) -> Any:
    """Vectors and matrices are `MatrixSymbol`s, whose entries count from 0; a family's members are `Indexed`."""
    return _ToSympy().to_sympy(expr)


def _counted_from_zero(value: Any) -> set[Any]:
    """The indexed bases that have a member 0, as SymPy's own arrays do."""
    if not isinstance(value, sp.Basic):
        return set()
    starts = {index for each in value.atoms(sp.Sum, sp.Product) for index, lower, _ in each.limits if lower == 0}
    return {each.base for each in value.atoms(sp.Indexed) if any(x == 0 or x in starts for x in each.indices)}


def _assumed(value: Any, symbol: Symbol) -> list[Expr]:
    """What a SymPy symbol's assumptions say."""
    if value.is_real is False or value.is_prime or value.is_composite or value.is_rational is False:
        raise ValueError(f"what SymPy assumes of {value.name} cannot be used: only signs, integers and parity can")
    sign = next((operator for name, operator in _SIGNS.items() if getattr(value, f"is_{name}")), None)
    facts: list[Expr] = [t.Relation(sign, symbol, ZERO)] if sign else []
    if value.is_integer:
        facts.append(t.Belongs(symbol, "integers"))
    if value.is_even or value.is_odd:
        facts.append(t.Belongs(t.Div(symbol if value.is_even else add(symbol, ONE), t.TWO), "integers"))
    return facts


class _FromSympy(Translator):
    def __init__(self, from_zero: set[Any]) -> None:
        self.from_zero = from_zero
        self.symbols: dict[Any, Symbol] = {}
        self.facts: list[Expr] = []
        self.ranges: dict[Any, Any] = {}

    def declared(self, value: Any, sizes: tuple[Any, ...] = ()) -> Symbol:
        if value not in self.symbols:
            axes = tuple(self.size(each) for each in sizes)
            symbol = Symbol(sp.latex(sp.Symbol(value.name)), axes[:1] if axes[1:] == (ONE,) else axes)
            if any(symbol.name == other.name for other in self.symbols.values()):
                raise ValueError(f"two different SymPy symbols are both called {value.name}")
            self.symbols[value] = symbol
            if not isinstance(value, sp.MatrixSymbol):
                self.facts += _assumed(value, symbol)
        return self.symbols[value]

    def size(self, value: Any) -> Expr:
        size = self.from_sympy(value)
        if isinstance(size, Symbol):
            self.facts += [t.Belongs(size, "integers"), t.Relation(">=", size, ONE)]
        return size

    def member(self, base: Any, indices: tuple[Any, ...]) -> Expr:
        shift = int(base in self.from_zero)
        if base not in self.symbols and not base.shape and not self.ranges.keys() >= set(indices):
            raise ValueError(f"give the IndexedBase {base.name} a shape")
        sizes = () if base in self.symbols else base.shape or [self.ranges[index] + shift for index in indices]
        return t.Index(self.declared(base, tuple(sizes)), tuple(self.from_sympy(index + shift) for index in indices))

    def reduction(self, value: Any) -> Expr:
        back, operation = self.from_sympy, "sum" if isinstance(value, sp.Sum) else "product"
        self.ranges.update({index: upper for index, _, upper in value.limits})
        result = back(value.function)
        for index, lower, upper in value.limits:
            counter = self.declared(getattr(index, "label", index))
            result = t.Reduce(operation, counter, back(lower), back(upper), result)  # type: ignore[arg-type]
            # Here a range that runs backwards is empty; in SymPy it subtracts the terms between its ends.
            if (length := upper - lower + 1).is_negative:
                raise ValueError(f"SymPy's range from {lower} to {upper} runs backwards")
            if not length.is_extended_nonnegative:
                self.facts.append(t.Relation(">=", back(length), ZERO))
        return result

    def other_from_sympy(self, value: Any) -> Expr:
        back = self.from_sympy
        match value:
            case sp.Symbol():
                return self.declared(value)
            case sp.Idx():
                return self.declared(value.label)
            case sp.Float():
                return back(sp.Rational(str(value)))
            case sp.Indexed(base=base, indices=indices):
                return self.member(base, indices)
            case sp.Sum() | sp.Product():
                return self.reduction(value)
            case sp.Integral() if all(len(each) == 3 for each in value.limits):
                result = back(value.function)
                for variable, lower, upper in value.limits:
                    result = t.Integral(result, self.declared(variable), back(lower), back(upper))
                return result
            case sp.Derivative() if all(count.is_Integer for _, count in value.variable_count):
                result = back(value.expr)
                for variable in value.variables:
                    result = t.Derivative(result, back(variable))
                return result
            case sp.Limit(args=(body, variable, point, direction)):
                side: Any = "both" if point.is_infinite else {"+": "above", "-": "below"}.get(str(direction), "both")
                return t.Limit(back(body), self.declared(variable), back(point), side, bool(variable.is_integer))
            case sp.KroneckerDelta(args=(left, right)):
                return t.Indicator(t.Relation("=", back(left), back(right)))
            case AppliedUndef(args=arguments):
                function = t.Function(sp.latex(sp.Symbol(value.func.__name__)), ((),) * len(arguments))
                return t.Call(function, (), tuple(map(back, arguments)))
        return self.array_from_sympy(value)

    def array_from_sympy(self, value: Any) -> Expr:
        back = self.from_sympy
        match value:
            case sp.MatrixSymbol():
                return self.declared(value, value.shape)
            case sp.BlockMatrix():
                return t.Block(tuple(tuple(map(back, row)) for row in value.blocks.tolist()))
            case sp.MatrixBase():
                return t.Block(tuple(tuple(map(back, row)) for row in value.tolist()))
            case sp.Identity():
                return t.Identity(self.size(value.rows))
            case sp.ZeroMatrix() | sp.OneMatrix():
                return t.Filled(1 if isinstance(value, sp.OneMatrix) else 0, *map(self.size, value.shape))
            case sp.MatAdd() | sp.MatMul():
                return (add if isinstance(value, sp.MatAdd) else multiply)(*map(back, value.args))
            case sp.MatPow():
                return t.Power(back(value.base), back(value.exp))
            case MatrixElement(args=(parent, *at)):
                places = [back(index + 1) for index, size in zip(at, parent.shape, strict=True) if size != 1]
                return t.Index(back(parent), tuple(places)) if places else back(parent)
            case sp.HadamardProduct() | sp.KroneckerProduct():
                result, *rest = map(back, value.args)
                for each in rest:
                    result = (t.Hadamard if isinstance(value, sp.HadamardProduct) else t.Kronecker)(result, each)
                return result
        for kind, node in _OF_ONE_ARRAY.items():
            if isinstance(value, kind):
                return node(back(value.args[0]))
        if isinstance(value, bool | sp.logic.boolalg.BooleanAtom):
            raise ValueError(f"SymPy has already turned the relation into {value}: write it with evaluate=False")
        raise ValueError(f"SymPy's {type(value).__name__} cannot be read: write the formula in LaTeX")


def _plain_name(name: str) -> str:
    """As SymPy spells it: sigma for \\sigma, mu_0 for \\mu_{0}."""
    bare = name.replace("_{", "_", 1).removesuffix("}") if name.count("{") == 1 and "_{" in name else name
    return name if "{" in bare or bare.count("\\") > 1 else bare.removeprefix("\\")


class _ToSympy(Translator):
    def matrix(self, expr: Expr) -> Any:
        value = self.to_sympy(expr)
        return sp.Matrix([[value]]) if expr.shape.is_scalar else value

    def other_to_sympy(self, expr: Expr) -> Any:
        to = self.to_sympy
        match expr:
            case Symbol(name, ()):
                return sp.Symbol(_plain_name(name))
            case Symbol(name):
                return sp.MatrixSymbol(_plain_name(name), *map(to, expr.shape))
            case t.Index(Symbol() as base, indices) if base.family and base.axes:
                # SymPy has no indexed matrices; a function of the index keeps the dependence on it.
                row, column = sp.Dummy("r"), sp.Dummy("c")
                entry = sp.IndexedBase(_plain_name(base.name))[
                    (*map(to, indices), *(row + 1, column + 1)[: len(base.axes)])
                ]
                return sp.FunctionMatrix(*map(to, expr.shape), sp.Lambda((row, column), entry))
            case t.Index(Symbol() as base, indices) if base.family:
                return sp.IndexedBase(_plain_name(base.name))[tuple(map(to, indices))]
            case t.Index(base, indices):
                at = [to(each) - 1 for each in indices]
                return to(base)[tuple([0, *at] if base.shape.is_row else [*at, 0][:2])]
            case t.Reduce("sum" | "product" as operation, index, lower, upper, body):
                limits = (to(index), to(lower), to(upper))
                if body.shape.is_scalar:
                    return (sp.Sum if operation == "sum" else sp.Product)(to(body), limits)
                if operation == "product":
                    raise ValueError("SymPy has nothing for a product of matrices: use the answer's LaTeX")
                row, column = sp.Dummy("r"), sp.Dummy("c")
                return sp.FunctionMatrix(
                    *map(to, expr.shape), sp.Lambda((row, column), sp.Sum(to(body)[row, column], limits))
                )
            case t.Call(function, member, arguments, 0) if expr.shape.is_scalar:
                return sp.Function(_plain_name(function.name))(*map(to, (*member, *arguments)))
            case t.Call(function, member, (argument,), primes) if expr.shape.is_scalar:
                x = sp.Dummy("x")
                return (
                    sp.Function(_plain_name(function.name))(*map(to, member), x).diff(x, primes).subs(x, to(argument))
                )
            case t.Distribution(name, parameters):
                return sp.Function(name)(*map(to, parameters))
            case t.Group(items):
                return sp.Tuple(*map(to, items))
            case t.Norm(operand, t.TWO):
                return sp.sqrt(sp.Trace(to(operand).T * to(operand)))
            case t.Norm():
                return to(norm_definition(expr))
        return self.array_to_sympy(expr)

    def array_to_sympy(self, expr: Expr) -> Any:
        to = self.to_sympy
        match expr:
            case t.Identity(size):
                return sp.Identity(to(size))
            case t.Filled(value, rows, columns):
                return (sp.OneMatrix if value else sp.ZeroMatrix)(to(rows), to(columns))
            case t.Add(terms):
                return sum(map(to, terms[1:]), to(terms[0]))
            case t.Neg(operand):
                return -to(operand)
            case t.Mul((first, *rest)):
                result = to(first)
                for factor in rest:
                    result = result * to(factor)
                    result = sp.Trace(result) if getattr(result, "shape", None) == (1, 1) else result
                return result
            case t.Div(above, below) if below.shape.is_scalar:
                return to(above) / to(below)
            case t.Power(base, exponent) if base.shape.is_matrix:
                return to(base) ** to(exponent)
            case t.Transpose(operand):
                return self.matrix(operand).T
            case t.Trace(operand) | t.Det(operand):
                return (sp.Trace if isinstance(expr, t.Trace) else sp.Determinant)(self.matrix(operand))
            case t.Diag(operand):
                return sp.DiagMatrix(to(operand))
            case t.Hadamard(left, right) | t.Kronecker(left, right):
                return (sp.HadamardProduct if isinstance(expr, t.Hadamard) else sp.KroneckerProduct)(
                    to(left), to(right)
                )
            case t.Block(rows) if all(each.shape.is_scalar for row in rows for each in row):
                return sp.ImmutableMatrix([list(map(to, row)) for row in rows])
            case t.Block(rows):
                return sp.BlockMatrix([list(map(self.matrix, row)) for row in rows])
            case t.Slice(base, kind, index):
                line = slice(to(index) - 1, to(index))
                return to(base)[line, :] if kind == "row" else to(base)[:, line]
            case t.Div(left, right) | t.Power(left, right):
                return self.by_entries(expr, type(expr), (left, right))
            case t.Apply(function, arguments):
                return self.by_entries(expr, lambda *each: t.Apply(function, each), arguments)
            case t.Tabulate(indices, _, body):
                return self.table(expr.shape, indices, body)
        raise ValueError(f"SymPy has nothing for {type(expr).__name__}: use the answer's LaTeX")

    def by_entries(self, expr: Expr, build: Any, operands: tuple[Expr, ...]) -> Any:
        indices = (Symbol("r'"), Symbol("c'"))[: len(expr.shape.axes)]
        return self.table(
            expr.shape, indices, build(*[x if x.shape.is_scalar else t.Index(x, indices) for x in operands])
        )

    def table(self, shape: t.Shape, indices: tuple[Symbol, ...], body: Expr) -> Any:
        row, column = sp.Dummy("r"), sp.Dummy("c")
        places = (column,) if shape.is_row else (row, column)
        entry = self.to_sympy(body).subs(
            {self.to_sympy(index): at + 1 for index, at in zip(indices, places, strict=False)}
        )
        return sp.FunctionMatrix(*map(self.to_sympy, shape), sp.Lambda((row, column), entry))
