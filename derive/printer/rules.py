"""The LaTeX of each node."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from derive.printer.pieces import Level, Piece, brackets, script
from derive.tree import nodes as t
from derive.tree.build import add, number
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.functions import FUNCTIONS, delta, derived
from derive.tree.nodes import ONE, TWO, Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.sizes import canonical_size

RELATION_SIGNS = {
    "=": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge", "succ": r"\succ", "succeq": r"\succeq",
    "approx": r"\approx", "constant": "=", "proportional": r"\propto", "distributed": r"\sim",
}  # fmt: skip
_UNSHADOWED = {
    "phi": r"\operatorname{normpdf}",
    "Phi": r"\operatorname{normcdf}",
    "Phi_inverse": r"\operatorname{probit}",
    "gamma": r"\operatorname{gamma}",
}
_FUNCTION_LETTERS = (r"\phi", r"\Phi", r"\psi", r"\Gamma", "f", "g", "h")


def _decimal(value: Fraction) -> str | None:
    """For a number that the user wrote: only a decimal is read as one `Number` that is no integer."""
    places = next((places for places in range(1, 1001) if (value * 10**places).denominator == 1), None)
    return f"{Decimal(f'{value * 10**places}e-{places}'):f}" if places else None


class Printer:
    """A method for each kind of node. `taken` has the names that the user has given a meaning."""

    def __init__(self, taken: frozenset[str], hypotheses: Hypotheses | None) -> None:
        self.taken, self.hypotheses = taken, hypotheses

    def unstated(self, conditions: tuple[Expr, ...]) -> list[Expr]:
        """Those of a domain's conditions that the hypotheses do not give."""
        if self.hypotheses is None or not conditions:
            return []
        stated = {*self.hypotheses.facts, *self.hypotheses.supports}
        return [each for each in conditions if each not in stated and not isinstance(each, t.ForAll)]

    def is_new(self, symbol: Symbol) -> bool:
        return self.hypotheses is not None and symbol not in self.hypotheses.symbols

    def declared(self, variable: Expr) -> str:
        """With its shape, if it is an array that the hypotheses do not have."""
        is_array = isinstance(variable, Symbol) and self.is_new(variable) and not variable.shape.is_scalar
        return self.text(variable) + (rf" \in \mathbb{{R}}{script('^', self.sizes(variable))}" if is_array else "")

    def measure(self, law: t.Law) -> str:
        """The subscript of an expectation over a draw of its own."""
        is_own = self.hypotheses is not None and len(law.model) == 1 and law.model[0] not in self.hypotheses.model
        return f"_{{{self.text(law.model[0])}}}" if is_own else ""

    def text(self, expr: Expr, at_least: Level = Level.SUM) -> str:
        text, level = _RULES[type(expr)](self, expr)
        return text if level >= at_least else brackets(text)

    def listed(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(self.text(expr) for expr in exprs)

    def sizes(self, array: Expr) -> str:
        return r" \times ".join(map(self.text, array.shape.axes))

    def call(self, name: str, *arguments: Expr) -> Piece:
        return name + brackets(self.listed(arguments)), Level.FACTOR

    def subscripted(self, name: str, indices: Iterable[Expr]) -> str:
        """A name may have a subscript or a label already."""
        items = [self.text(index) for index in indices]
        if not items:
            return name
        base, caret, label = name.partition("^")
        primes = base[len(base.rstrip("'")) :]
        base, underscore, own = base.rstrip("'").partition("_")
        own = own[1:-1] if own.startswith("{") else own
        items = [*items, own[1:]] if own.startswith(",") else [own] * bool(underscore) + items
        is_simple = all(len(item) == 1 and item.isalpha() for item in items)
        return base + script("_", ("" if is_simple else ", ").join(items)) + primes + caret + label

    def number(self, expr: t.Number) -> Piece:
        value = expr.value
        if value < 0:
            return "-" + self.text(t.Number(-value)), Level.SUM
        if value.denominator == 1:
            return f"{Decimal(value.numerator):f}", Level.ATOM
        if expr.span and (decimal := _decimal(value)):
            return decimal, Level.ATOM
        return rf"\frac{{{value.numerator}}}{{{value.denominator}}}", Level.FACTOR

    def constant(self, expr: t.Constant) -> Piece:
        if expr.name == "infinity":
            return r"\infty", Level.ATOM
        usual, upright = (r"\pi", r"\uppi") if expr.name == "pi" else ("e", r"\mathrm{e}")
        return upright if usual in self.taken else usual, Level.ATOM

    def symbol(self, expr: Symbol) -> Piece:
        name = "?" if expr.name.startswith("?") else expr.name
        return name, Level.FACTOR if "^" in name or name.endswith("'") else Level.ATOM

    def identity(self, expr: t.Identity) -> Piece:
        return (r"\mathbb{I}" if "I" in self.taken else "I") + script("_", self.text(expr.size)), Level.ATOM

    def filled(self, expr: t.Filled) -> Piece:
        sizes = [expr.rows] if expr.columns == ONE else [expr.rows, expr.columns]
        return rf"\mathbf{{{expr.value}}}" + script("_", r" \times ".join(map(self.text, sizes))), Level.ATOM

    def named(self, expr: t.Named) -> Piece:
        if expr.name == r"\sqrt":
            return rf"\sqrt[{self.text(expr.indices[0])}]{{{self.text(expr.arguments[0])}}}", Level.FACTOR
        if expr.name in self.taken and _is_built_in(expr):
            return _RULES[type(expr.body)](self, expr.body)
        name = self.subscripted(expr.name, expr.indices)
        return (
            self.call(name, *expr.arguments) if expr.arguments else (name, Level.FACTOR if "^" in name else Level.ATOM)
        )

    def add(self, expr: t.Add) -> Piece:
        last_use = {symbol.name: at for at, term in enumerate(expr.terms) for symbol in term.free}
        text = ""
        for at, term in enumerate(expr.terms):
            inner = term.operand if isinstance(term, t.Neg) else term
            runs_on = any(last_use.get(name, at) > at for name in _open_variables(inner))
            sign = ("-" if not at else " - ") if inner is not term else " + " if at else ""
            text += sign + self.text(inner, Level.PRODUCT if runs_on else Level.ENTRYWISE)
        return text, Level.SUM

    def neg(self, expr: t.Neg) -> Piece:
        return "-" + self.text(expr.operand, Level.ENTRYWISE), Level.SUM

    def mul(self, expr: t.Mul) -> Piece:
        text, level = "", Level.PRODUCT
        for at, factor in enumerate(expr.factors):
            piece, own = _RULES[type(factor)](self, factor)
            if own == Level.OPEN and at == len(expr.factors) - 1 and not isinstance(factor, t.Mul):
                level = Level.OPEN
            elif own < Level.FACTOR:
                piece = brackets(piece)
            before = expr.factors[at - 1]
            if at and (before, factor) == (TWO, t.PI) and self._has_array_pi():
                piece = r"\pi"  # beside a vector π, 2π is the number
            follows_name = piece.startswith(("(", r"\left(")) and _may_be_called(before, factor)
            text += (r" \cdot " if at and (piece[0].isdigit() or follows_name) else " " if at else "") + piece
        return text, level

    def _has_array_pi(self) -> bool:
        symbols = self.hypotheses.symbols if self.hypotheses else ()
        return any(symbol.name == r"\pi" and symbol.shape.is_vector for symbol in symbols)

    def div(self, expr: t.Div) -> Piece:
        above, below = self.text(expr.numerator), self.text(expr.denominator)
        if above.startswith("d") and below.startswith("d"):
            above = "{" + above + "}"
        return rf"\frac{{{above}}}{{{below}}}", Level.FACTOR

    def power(self, expr: t.Power) -> Piece:
        exponent = self.text(expr.exponent)
        exponent = re.sub(r"^(-?)\\frac\{(\w+)\}\{(\d+)\}$", r"\1\2/\3", exponent)
        if exponent == "T":
            exponent = "{T}"
        return self.text(expr.base, Level.ATOM) + script("^", exponent), Level.FACTOR

    def apply(self, expr: t.Apply) -> Piece:
        name, arguments = FUNCTIONS[expr.function][0], expr.arguments
        match expr.function:
            case "sqrt" if not expr.shape.is_matrix:
                return rf"\sqrt{{{self.text(arguments[0])}}}", Level.FACTOR
            case "sqrt":
                name = r"\operatorname{sqrt}"
            case "abs" if expr.shape.is_scalar:
                return rf"\left| {self.text(arguments[0])} \right|", Level.ATOM
            case "factorial":
                return self.text(arguments[0], Level.ATOM) + "!", Level.FACTOR
            case "binomial":
                return rf"\binom{{{self.text(arguments[0])}}}{{{self.text(arguments[1])}}}", Level.FACTOR
            case "polygamma":
                name = r"\operatorname{digamma}" if name in self.taken else name
                order, argument = arguments
                return self.call(name if order == t.ZERO else f"{name}^{{({self.text(order)})}}", argument)
        if name.removesuffix("^{-1}") in self.taken or (expr.function == "phi" and r"\varphi" in self.taken):
            name = _UNSHADOWED.get(expr.function, name)
        return self.call(name, *arguments)

    def cases(self, expr: t.Cases) -> Piece:
        rows = [
            f"{self.text(value)} & {self.text(condition)}"
            for value, condition in zip(expr.values, expr.conditions, strict=True)
        ]
        rows += [rf"{self.text(expr.otherwise)} & \text{{otherwise}}"] if expr.otherwise else []
        return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}", Level.FACTOR

    def reduce(self, expr: t.Reduce) -> Piece:
        index, lower, upper = (self.text(each) for each in (expr.index, expr.lower, expr.upper))
        if expr.operation in ("max", "min"):
            return (
                rf"\{expr.operation}_{{{index} = {lower}, \dots, {upper}}} {self.text(expr.body, Level.OPEN)}",
                Level.SUM,
            )
        sign = r"\sum" if expr.operation == "sum" else r"\prod"
        return f"{sign}_{{{index}={lower}}}{script('^', upper)} {self.text(expr.body, Level.OPEN)}", Level.OPEN

    def index(self, expr: t.Index) -> Piece:
        base, indices = expr.base, expr.indices
        if isinstance(base, t.Index) and isinstance(base.base, Symbol):
            indices, base = base.indices + indices, base.base
        if isinstance(base, Symbol):
            if base.origin != 1:
                indices = (canonical_size(add(indices[0], number(base.origin - 1))), *indices[1:])
            return self.symbol(Symbol(self.subscripted(base.name, indices)))
        if isinstance(base, t.Named) and not base.arguments:
            return self.symbol(Symbol(self.subscripted(base.name, base.indices + indices)))
        return brackets(self.text(base)) + script("_", ", ".join(map(self.text, indices))), Level.ATOM

    def slice(self, expr: t.Slice) -> Piece:
        index = self.text(expr.index)
        is_letter = isinstance(expr.base, Symbol) and "_" not in expr.base.name and "^" not in expr.base.name
        base = self.text(expr.base) if is_letter else brackets(self.text(expr.base))
        return base + (f"_{{{index},:}}" if expr.kind == "row" else f"_{{:,{index}}}"), Level.ATOM

    def tabulate(self, expr: t.Tabulate) -> Piece:
        """As a sum of unit arrays, since LaTeX has no usual notation for a table of entries."""
        units = [
            t.Slice(t.Identity(size), "column", index) for index, size in zip(expr.indices, expr.sizes, strict=True)
        ]
        body: Expr = t.Mul((expr.body, units[0], *map(t.Transpose, units[1:])))
        for index, size in reversed(list(zip(expr.indices, expr.sizes, strict=True))):
            body = t.Reduce("sum", index, ONE, size, body)
        return _RULES[t.Reduce](self, body)

    def block(self, expr: t.Block) -> Piece:
        rows = r" \\ ".join(" & ".join(map(self.text, row)) for row in expr.rows)
        return rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}", Level.ATOM

    def norm(self, expr: t.Norm) -> Piece:
        inner = rf"\left\| {self.text(expr.operand)} \right\|"
        if expr.operand.shape.is_matrix:
            if expr.order not in (TWO, t.INFINITY):
                return self.norm(t.Norm(t.Vec(expr.operand), expr.order))
            return inner + ("_F" if expr.order == TWO else r"_{\max}"), Level.ATOM
        return inner + ("" if expr.order == TWO else script("_", self.text(expr.order))), Level.ATOM

    def eigenvalue(self, expr: t.Eigenvalue) -> Piece:
        which = {expr.operand.shape.rows: r"\min", ONE: r"\max"}.get(expr.index) or self.text(expr.index)
        return self.call(r"\lambda" + script("_", which), expr.operand)

    def call_function(self, expr: t.Call) -> Piece:
        return self.call(self.subscripted(expr.function.name, expr.indices) + "'" * expr.primes, *expr.arguments)

    def derivative(self, expr: t.Derivative) -> Piece:
        variable = self.text(expr.variable)
        is_gradient = expr.body.shape.is_scalar and not expr.variable.shape.is_scalar
        operator = rf"\nabla_{{{variable}}}" if is_gradient else rf"\frac{{\partial}}{{\partial {variable}}}"
        return f"{operator} {self.text(expr.body, Level.FACTOR)}", Level.OPEN

    def integral(self, expr: t.Integral) -> Piece:
        ends = f"_{{{self.text(expr.lower)}}}^{{{self.text(expr.upper)}}}" if expr.lower and expr.upper else ""
        if not ends and (domain := self.unstated(expr.domain)):
            ends = f"_{{{self.listed(domain)}}}"
        elif not ends and self.is_new(expr.variable) and expr.variable.axes:
            ends = rf"_{{\mathbb{{R}}{script('^', self.sizes(expr.variable))}}}"
        return (
            rf"\int{ends} {self.text(expr.body, Level.PRODUCT)} \, \mathrm{{d}}{self.text(expr.variable)}",
            Level.OPEN,
        )

    def limit(self, expr: t.Limit) -> Piece:
        arrow = {"both": r"\to", "above": r"\downarrow", "below": r"\uparrow"}[expr.side]
        return (
            rf"\lim_{{{self.text(expr.variable)} {arrow} {self.text(expr.point)}}} {self.text(expr.body, Level.OPEN)}",
            Level.OPEN,
        )

    def optimum(self, expr: t.Optimum) -> Piece:
        constraints = [*expr.constraints, *self.unstated(expr.domain)]
        below = ", ".join(map(self.declared, expr.variables)) + (
            f" : {self.listed(constraints)}" if constraints else ""
        )
        head = r"\arg" * expr.argument + "\\" + expr.sense
        return f"{head}_{{{below}}} {self.text(expr.body, Level.OPEN)}", Level.SUM

    def whole(self, expr: Expr) -> str:
        """A family, which has no value of its own, as the list of its members."""
        if not (isinstance(expr, Symbol) and len(expr.family) == 1):
            return self.text(expr)
        first, last = (self.text(t.Index(expr, (index,))) for index in (ONE, expr.family[0]))
        return rf"{first}, \dots, {last}"

    def valued(self, values: Iterable[Expr], points: Iterable[Expr]) -> list[str]:
        pairs = zip(values, points, strict=True)
        return [self.whole(each) if each == at else f"{self.text(each)} = {self.text(at)}" for each, at in pairs]

    def given(self, law: t.Law) -> str:
        items = [*map(self.text, law.events), *self.valued(law.observed, law.at)]
        return rf" \mid {', '.join(items)}" if items else ""

    def law(self, expr: t.Law) -> Piece:
        return ", ".join(map(self.whole, expr.values)) + self.given(expr), Level.SUM

    def density(self, expr: t.Density) -> Piece:
        law = expr.distribution
        if isinstance(law, t.Law):
            return "p" + brackets(", ".join(self.valued(law.values, expr.at)) + self.given(law)), Level.FACTOR
        inside = rf"{self.text(expr.at[0])} \mid {self.listed(law.parameters)}"
        return DISTRIBUTIONS[law.name].latex + brackets(inside), Level.FACTOR

    def expectation(self, expr: t.Expectation) -> Piece:
        (value,) = expr.law.values
        if isinstance(value, t.Indicator) and not self.measure(expr.law):
            return r"\mathbb{P}" + brackets(self.text(value.condition) + self.given(expr.law)), Level.FACTOR
        return r"\mathbb{E}" + self.measure(expr.law) + brackets(self.text(expr.law), "[", "]"), Level.FACTOR

    def covariance(self, expr: t.Covariance) -> Piece:
        name = "Var" if expr.shape.is_scalar and len(expr.law.values) == 1 else "Cov"
        return self.call(rf"\operatorname{{{name}}}{self.measure(expr.law)}", expr.law)

    def divergence(self, expr: t.Divergence) -> Piece:
        sides = [
            self.text(t.Density(side, side.values) if isinstance(side, t.Law) else side)
            for side in (expr.left, expr.right)
        ]
        return r"\mathrm{KL}" + brackets(r" \,\|\, ".join(sides)), Level.FACTOR

    def entropy(self, expr: t.Entropy) -> Piece:
        law = expr.distribution
        inside = t.Density(law, law.values) if isinstance(law, t.Law) and law.observed else law
        return self.call(r"\mathbb{H}" if "H" in self.taken else "H", inside)

    def belongs(self, expr: t.Belongs | t.OneOf) -> Piece:
        value, sizes = self.text(expr.value), self.sizes(expr.value)
        if isinstance(expr, t.Belongs) and expr.collection == "simplex":
            return rf"{value} \in \Delta{script('_', sizes or '1')}", Level.SUM
        entries = rf"\{{{self.listed(expr.options)}\}}" if isinstance(expr, t.OneOf) else r"\mathbb{Z}"
        return rf"{value} \in {entries}{script('^', sizes) if sizes else ''}", Level.SUM

    def logic(self, expr: t.Logic) -> Piece:
        operands = [f"({self.text(each)})" if isinstance(each, t.Logic) else self.text(each) for each in expr.operands]
        return (
            rf"\neg ({operands[0]})" if expr.operator == "not" else rf" \l{expr.operator} ".join(operands)
        ), Level.SUM

    def ranged(self, text: str, index: Expr, lower: Expr, upper: Expr) -> str:
        return rf"{text}, \quad {self.text(index)} = {self.text(lower)}, \dots, {self.text(upper)}"

    def draw(self, expr: t.Draw) -> Piece:
        text = rf"{self.text(expr.target)} \sim {self.text(expr.distribution)}"
        for index, size in zip(expr.indices, expr.sizes, strict=True):
            text = self.ranged(text, index, ONE, size)
        return text, Level.SUM


def _may_be_called(factor: Expr, bracketed: Expr) -> bool:
    """Whether the bracket after a factor might be taken for its argument."""
    return isinstance(factor, Symbol) and factor.name in _FUNCTION_LETTERS and bracketed.shape.is_scalar


def _is_built_in(expr: t.Named) -> bool:
    """Of the built-in names that a user may have taken."""
    if expr.name == "B" and expr.arguments:
        return expr == derived("B", *expr.arguments)
    return expr.name == r"\delta" and len(expr.indices) == 2 and expr == delta(*expr.indices)


def _open_variables(expr: Expr) -> Iterable[str]:
    """Those of the operators whose reach has not ended where the text of `expr` does."""
    while isinstance(expr, t.Mul | t.Reduce | t.Limit):
        if isinstance(expr, t.Mul):
            expr = expr.factors[-1]
        else:
            yield expr.binds[0].name
            expr = expr.body


_RULES: dict[type[Expr], Callable[[Printer, Any], Piece]] = {
    t.Number: Printer.number,
    t.Constant: Printer.constant,
    t.Symbol: Printer.symbol,
    t.Identity: Printer.identity,
    t.Filled: Printer.filled,
    t.Named: Printer.named,
    t.Add: Printer.add,
    t.Neg: Printer.neg,
    t.Mul: Printer.mul,
    t.Div: Printer.div,
    t.Power: Printer.power,
    t.Apply: Printer.apply,
    t.Cases: Printer.cases,
    t.Indicator: lambda p, e: (r"\mathbb{1}" + brackets(p.text(e.condition), "[", "]"), Level.FACTOR),
    t.Reduce: Printer.reduce,
    t.Index: Printer.index,
    t.Slice: Printer.slice,
    t.Tabulate: Printer.tabulate,
    t.Block: Printer.block,
    t.Transpose: lambda p, e: (p.text(e.operand, Level.ATOM) + r"^\top", Level.FACTOR),
    t.Trace: lambda p, e: p.call(r"\operatorname{tr}", e.operand),
    t.Det: lambda p, e: p.call(r"\det", e.operand),
    t.Diag: lambda p, e: p.call(r"\operatorname{diag}", e.operand),
    t.Vec: lambda p, e: p.call(r"\operatorname{vec}", e.operand),
    t.Hadamard: lambda p, e: (
        rf"{p.text(e.left, Level.FACTOR)} \odot {p.text(e.right, Level.FACTOR)}",
        Level.ENTRYWISE,
    ),
    t.Kronecker: lambda p, e: (
        rf"{p.text(e.left, Level.FACTOR)} \otimes {p.text(e.right, Level.FACTOR)}",
        Level.ENTRYWISE,
    ),
    t.Norm: Printer.norm,
    t.Eigenvalue: Printer.eigenvalue,
    t.Function: lambda p, e: (e.name, Level.ATOM),
    t.Call: Printer.call_function,
    t.Derivative: Printer.derivative,
    t.At: lambda p, e: (rf"\left. {p.text(e.body)} \right|_{{{p.text(e.variable)} = {p.text(e.value)}}}", Level.FACTOR),
    t.Integral: Printer.integral,
    t.Limit: Printer.limit,
    t.Optimum: Printer.optimum,
    t.Group: lambda p, e: (brackets(p.listed(e.items)), Level.ATOM),
    t.Distribution: lambda p, e: p.call(DISTRIBUTIONS[e.name].latex, *e.parameters),
    t.Draw: Printer.draw,
    t.Law: Printer.law,
    t.Density: Printer.density,
    t.Expectation: Printer.expectation,
    t.Covariance: Printer.covariance,
    t.Entropy: Printer.entropy,
    t.Divergence: Printer.divergence,
    t.Relation: lambda p, e: (f"{p.text(e.left)} {RELATION_SIGNS[e.operator]} {p.text(e.right)}", Level.SUM),
    t.Belongs: Printer.belongs,
    t.OneOf: Printer.belongs,
    t.Logic: Printer.logic,
    t.ForAll: lambda p, e: (p.ranged(p.text(e.condition), e.index, e.lower, e.upper), Level.SUM),
}
