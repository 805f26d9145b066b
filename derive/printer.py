"""From the tree to LaTeX that reads back in."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction
from typing import Any

from derive.tree import nodes as t
from derive.tree.build import add, number, rational_value
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.functions import FUNCTIONS
from derive.tree.nodes import ONE, TWO, Expr, Shape, Symbol
from derive.tree.problem import Claim, Hypotheses
from derive.tree.sizes import canonical_size
from derive.tree.traversal import walk


class Level(IntEnum):
    """How tightly a piece of LaTeX holds together."""

    SUM = 0
    ENTRYWISE = 1
    OPEN = 2
    """A product whose end reaches on to the right: Σ_i x_i."""
    PRODUCT = 3
    FACTOR = 4
    ATOM = 5


Piece = tuple[str, Level]
RELATION_SIGNS = {
    "=": "=", "!=": r"\ne", "<": "<", "<=": r"\le", ">": ">", ">=": r"\ge", "succ": r"\succ", "succeq": r"\succeq",
    "approx": r"\approx", "constant": "=", "proportional": r"\propto", "distributed": r"\sim",
}  # fmt: skip
_UNSHADOWED = {
    "phi": r"\operatorname{normpdf}",
    "Phi": r"\operatorname{normcdf}",
    "Phi_inverse": r"\operatorname{probit}",
}
_UNSHADOWED |= {"gamma": r"\operatorname{gamma}"}
_TALL = (r"\frac", r"\sum", r"\prod", r"\int", r"\begin", r"\binom")


def latex(expr: Expr, hypotheses: Hypotheses | None = None) -> str:
    """With `hypotheses`, a built-in name that the user has taken for something else gets another spelling."""
    known = (*hypotheses.symbols, *hypotheses.definitions) if hypotheses else ()
    taken = {each.name for each in (*known, *walk(expr)) if isinstance(each, Symbol | t.Function)}
    taken |= {each.name for each in known}
    return _Printer(frozenset(taken), frozenset(each.name for each in known if isinstance(each, t.Named))).text(expr)


def claim_latex(claim: Claim, hypotheses: Hypotheses | None = None) -> str:
    right = latex(claim.right, hypotheses) + r" + \text{const}" * (claim.kind == "constant")
    return f"{latex(claim.left, hypotheses)} {RELATION_SIGNS[claim.kind]} {right}"


def describe_shape(shape: Shape) -> str:
    rows, columns = (latex(size) for size in shape)
    if shape.is_scalar:
        return "a scalar"
    return f"a vector of length {rows}" if shape.is_vector else f"a {rows} × {columns} matrix"


def _brackets(text: str, left: str = "(", right: str = ")") -> str:
    return rf"\left{left} {text} \right{right}" if any(tall in text for tall in _TALL) else f"{left}{text}{right}"


def _script(sign: str, text: str) -> str:
    return f"{sign}{text}" if len(text) == 1 else f"{sign}{{{text}}}"


def _decimal(value: Fraction) -> str | None:
    """For a number that the user wrote: only a decimal is read as one `Number` that is no integer."""
    places = next((places for places in range(1, 1001) if (value * 10**places).denominator == 1), None)
    return f"{Decimal(f'{value * 10**places}e-{places}'):f}" if places else None


class _Printer:
    def __init__(self, taken: frozenset[str], defined: frozenset[str]) -> None:
        self.taken, self.defined = taken, defined

    def text(self, expr: Expr, at_least: Level = Level.SUM) -> str:
        text, level = _RULES[type(expr)](self, expr)
        return text if level >= at_least else _brackets(text)

    def listed(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(self.text(expr) for expr in exprs)

    def call(self, name: str, *arguments: Expr) -> Piece:
        return name + _brackets(self.listed(arguments)), Level.FACTOR

    def subscripted(self, name: str, indices: Iterable[Expr]) -> str:
        """A name may have a subscript or a label already."""
        items = [self.text(index) for index in indices]
        if not items:
            return name
        base, caret, label = (
            name.rpartition("^") if "^" in name and not name.endswith("}}") or "^{" in name else (name, "", "")
        )
        primes = base[len(base.rstrip("'")) :]
        base, underscore, own = base.rstrip("'").partition("_")
        items = [own[1:-1] if own.startswith("{") else own] * bool(underscore) + items
        is_simple = all(len(item) == 1 and item.isalpha() for item in items)
        return base + _script("_", ("" if is_simple else ", ").join(items)) + primes + caret + label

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
        return (r"\mathbb{I}" if "I" in self.taken else "I") + _script("_", self.text(expr.size)), Level.ATOM

    def filled(self, expr: t.Filled) -> Piece:
        sizes = [expr.rows] if expr.columns == ONE else [expr.rows, expr.columns]
        return rf"\mathbf{{{expr.value}}}" + _script("_", r" \times ".join(map(self.text, sizes))), Level.ATOM

    def named(self, expr: t.Named) -> Piece:
        if expr.name == r"\sqrt":
            return rf"\sqrt[{self.text(expr.indices[0])}]{{{self.text(expr.arguments[0])}}}", Level.FACTOR
        is_shadowed = expr.name in self.taken - self.defined or (
            expr.name in self.defined and expr.name == "B" and not expr.closure and _is_beta(expr)
        )
        if is_shadowed and expr.name in ("B", r"\delta"):
            return _RULES[type(expr.body)](self, expr.body)
        name = self.subscripted(expr.name, expr.indices)
        return (
            self.call(name, *expr.arguments) if expr.arguments else (name, Level.FACTOR if "^" in name else Level.ATOM)
        )

    def add(self, expr: t.Add) -> Piece:
        text = ""
        for at, term in enumerate(expr.terms):
            inner = term.operand if isinstance(term, t.Neg) else term
            bound = {
                each.index.name
                for each in _open_ends(inner)
                if isinstance(each, t.Reduce | t.Limit)
                for each in [each]
                if isinstance(each, t.Reduce)
            }
            bound |= {each.variable.name for each in _open_ends(inner) if isinstance(each, t.Limit)}
            runs_on = bool(bound) and any(
                symbol.name in bound for later in expr.terms[at + 1 :] for symbol in later.free
            )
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
                piece = _brackets(piece)
            before = expr.factors[at - 1]
            follows_name = piece.startswith(("(", r"\left(")) and self._may_be_called(before)
            text += (r" \cdot " if at and (piece[0].isdigit() or follows_name) else " " if at else "") + piece
        return text, level

    def _may_be_called(self, factor: Expr) -> bool:
        """Whether a bracket after it might be taken for an argument."""
        if isinstance(factor, Symbol):
            return (
                factor.name
                in (
                    "p",
                    "f",
                    "g",
                    "h",
                    "q",
                    "E",
                    "H",
                    "P",
                    "B",
                    "F",
                    "G",
                    "V",
                    r"\phi",
                    r"\Phi",
                    r"\sigma",
                    r"\psi",
                    r"\Gamma",
                )
                and factor.shape.is_scalar
            )
        return False

    def div(self, expr: t.Div) -> Piece:
        above, below = self.text(expr.numerator), self.text(expr.denominator)
        if above.startswith("d") and below.startswith("d"):
            above = "{" + above + "}"
        return rf"\frac{{{above}}}{{{below}}}", Level.FACTOR

    def power(self, expr: t.Power) -> Piece:
        exponent = self.text(expr.exponent)
        if (
            isinstance(expr.exponent, t.Div | t.Neg | t.Number)
            and (value := rational_value(expr.exponent))
            and value.denominator > 1
        ):
            exponent = (
                exponent
                if isinstance(expr.exponent, t.Neg)
                else f"{value.numerator}/{value.denominator}"
                if expr.exponent == t.Div(number(value.numerator), number(value.denominator))
                else exponent
            )
        if exponent == "T":
            exponent = "{T}"
        return self.text(expr.base, Level.ATOM) + _script("^", exponent), Level.FACTOR

    def apply(self, expr: t.Apply) -> Piece:
        name, arguments = FUNCTIONS[expr.function][0], expr.arguments
        first = self.text(arguments[0])
        if expr.function == "sqrt" and not expr.shape.is_matrix:
            return rf"\sqrt{{{first}}}", Level.FACTOR
        if expr.function == "sqrt":
            return rf"\operatorname{{sqrt}}{_brackets(first)}", Level.FACTOR
        if expr.function == "abs" and expr.shape.is_scalar:
            return rf"\left| {first} \right|", Level.ATOM
        if expr.function == "factorial":
            return self.text(arguments[0], Level.ATOM) + "!", Level.FACTOR
        if expr.function == "binomial":
            return rf"\binom{{{first}}}{{{self.text(arguments[1])}}}", Level.FACTOR
        if expr.function == "polygamma":
            name = r"\operatorname{digamma}" if name in self.taken else name
            return self.call(name if arguments[0] == t.ZERO else f"{name}^{{({first})}}", arguments[1])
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
        return f"{sign}_{{{index}={lower}}}{_script('^', upper)} {self.text(expr.body, Level.OPEN)}", Level.OPEN

    def index(self, expr: t.Index) -> Piece:
        base, indices = expr.base, expr.indices
        if isinstance(base, t.Index) and isinstance(base.base, Symbol):
            base, indices = base.base, base.indices + indices
        if isinstance(base, Symbol):
            if base.origin != 1:
                indices = (canonical_size(add(indices[0], number(base.origin - 1))), *indices[1:])
            return self.symbol(Symbol(self.subscripted(base.name, indices)))
        if isinstance(base, t.Named) and not base.arguments:
            return self.symbol(Symbol(self.subscripted(base.name, base.indices + indices)))
        return _brackets(self.text(base)) + _script("_", ", ".join(map(self.text, indices))), Level.ATOM

    def slice(self, expr: t.Slice) -> Piece:
        index = self.text(expr.index)
        is_letter = isinstance(expr.base, Symbol) and "_" not in expr.base.name and "^" not in expr.base.name
        base = self.text(expr.base) if is_letter else _brackets(self.text(expr.base))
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
        return inner + ("" if expr.order == TWO else _script("_", self.text(expr.order))), Level.ATOM

    def eigenvalue(self, expr: t.Eigenvalue) -> Piece:
        which = (
            r"\max"
            if expr.index == ONE
            else r"\min"
            if expr.index == expr.operand.shape.rows
            else self.text(expr.index)
        )
        return self.call(r"\lambda" + _script("_", which), expr.operand)

    def call_function(self, expr: t.Call) -> Piece:
        return self.call(self.subscripted(expr.function.name, expr.indices) + "'" * expr.primes, *expr.arguments)

    def derivative(self, expr: t.Derivative) -> Piece:
        variable = self.text(expr.variable)
        is_gradient = expr.body.shape.is_scalar and not expr.variable.shape.is_scalar
        operator = rf"\nabla_{{{variable}}}" if is_gradient else rf"\frac{{\partial}}{{\partial {variable}}}"
        return f"{operator} {self.text(expr.body, Level.FACTOR)}", Level.OPEN

    def integral(self, expr: t.Integral) -> Piece:
        ends = f"_{{{self.text(expr.lower)}}}^{{{self.text(expr.upper)}}}" if expr.lower and expr.upper else ""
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
        below = self.listed(expr.variables) + (f" : {self.listed(expr.constraints)}" if expr.constraints else "")
        head = r"\arg" * expr.argument + "\\" + expr.sense
        return f"{head}_{{{below}}} {self.text(expr.body, Level.OPEN)}", Level.SUM

    def whole(self, expr: Expr) -> str:
        """A family, which has no value of its own, as the list of its members."""
        if not (isinstance(expr, Symbol) and len(expr.family) == 1):
            return self.text(expr)
        first, last = (self.text(t.Index(expr, (index,))) for index in (ONE, expr.family[0]))
        return rf"{first}, \dots, {last}"

    def given(self, law: t.Law) -> str:
        pairs = zip(law.observed, law.at, strict=True)
        items = [
            self.whole(value) if value == point else f"{self.text(value)} = {self.text(point)}"
            for value, point in pairs
        ]
        items = [*map(self.text, law.events), *items]
        return rf" \mid {', '.join(items)}" if items else ""

    def law(self, expr: t.Law) -> Piece:
        return ", ".join(map(self.whole, expr.values)) + self.given(expr), Level.SUM

    def density(self, expr: t.Density) -> Piece:
        law = expr.distribution
        if isinstance(law, t.Distribution):
            return DISTRIBUTIONS[law.name].latex + _brackets(
                rf"{self.text(expr.at[0])} \mid {self.listed(law.parameters)}"
            ), Level.FACTOR
        pairs = zip(law.values, expr.at, strict=True)
        items = [
            self.whole(value) if value == point else f"{self.text(value)} = {self.text(point)}"
            for value, point in pairs
        ]
        return "p" + _brackets(", ".join(items) + self.given(law)), Level.FACTOR

    def expectation(self, expr: t.Expectation) -> Piece:
        (value,) = expr.law.values
        if isinstance(value, t.Indicator):
            return r"\mathbb{P}" + _brackets(self.text(value.condition) + self.given(expr.law)), Level.FACTOR
        return r"\mathbb{E}" + _brackets(self.text(expr.law), "[", "]"), Level.FACTOR

    def divergence(self, expr: t.Divergence) -> Piece:
        sides = [
            self.text(t.Density(side, side.values) if isinstance(side, t.Law) else side)
            for side in (expr.left, expr.right)
        ]
        return r"\mathrm{KL}" + _brackets(r" \,\|\, ".join(sides)), Level.FACTOR

    def entropy(self, expr: t.Entropy) -> Piece:
        law = expr.distribution
        inside = t.Density(law, law.values) if isinstance(law, t.Law) and law.observed else law
        return self.call(r"\mathbb{H}" if "H" in self.taken else "H", inside)

    def belongs(self, expr: t.Belongs | t.OneOf) -> Piece:
        value, sizes = self.text(expr.value), r" \times ".join(map(self.text, expr.value.shape.axes))
        if isinstance(expr, t.Belongs) and expr.collection == "simplex":
            return rf"{value} \in \Delta{_script('_', sizes or '1')}", Level.SUM
        entries = rf"\{{{self.listed(expr.options)}\}}" if isinstance(expr, t.OneOf) else r"\mathbb{Z}"
        return rf"{value} \in {entries}{_script('^', sizes) if sizes else ''}", Level.SUM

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


def _is_beta(expr: t.Named) -> bool:
    return any(isinstance(each, t.Apply) and each.function == "gamma" for each in walk(expr.body))


def _open_ends(expr: Expr) -> Iterable[Expr]:
    """The operators whose reach has not ended where the text of `expr` does."""
    while True:
        yield expr
        if isinstance(expr, t.Mul):
            expr = expr.factors[-1]
        elif isinstance(expr, t.Reduce | t.Limit):
            expr = expr.body
        else:
            return


_RULES: dict[type[Expr], Callable[[_Printer, Any], Piece]] = {
    t.Number: _Printer.number,
    t.Constant: _Printer.constant,
    t.Symbol: _Printer.symbol,
    t.Identity: _Printer.identity,
    t.Filled: _Printer.filled,
    t.Named: _Printer.named,
    t.Add: _Printer.add,
    t.Neg: _Printer.neg,
    t.Mul: _Printer.mul,
    t.Div: _Printer.div,
    t.Power: _Printer.power,
    t.Apply: _Printer.apply,
    t.Cases: _Printer.cases,
    t.Indicator: lambda p, e: (r"\mathbb{1}" + _brackets(p.text(e.condition), "[", "]"), Level.FACTOR),
    t.Reduce: _Printer.reduce,
    t.Index: _Printer.index,
    t.Slice: _Printer.slice,
    t.Tabulate: _Printer.tabulate,
    t.Block: _Printer.block,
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
    t.Norm: _Printer.norm,
    t.Eigenvalue: _Printer.eigenvalue,
    t.Function: lambda p, e: (e.name, Level.ATOM),
    t.Call: _Printer.call_function,
    t.Derivative: _Printer.derivative,
    t.At: lambda p, e: (rf"\left. {p.text(e.body)} \right|_{{{p.text(e.variable)} = {p.text(e.value)}}}", Level.FACTOR),
    t.Integral: _Printer.integral,
    t.Limit: _Printer.limit,
    t.Optimum: _Printer.optimum,
    t.Group: lambda p, e: (_brackets(p.listed(e.items)), Level.ATOM),
    t.Distribution: lambda p, e: p.call(DISTRIBUTIONS[e.name].latex, *e.parameters),
    t.Draw: _Printer.draw,
    t.Law: _Printer.law,
    t.Density: _Printer.density,
    t.Expectation: _Printer.expectation,
    t.Covariance: lambda p, e: p.call(
        r"\operatorname{Var}" if len(e.law.values) == 1 else r"\operatorname{Cov}", e.law
    ),
    t.Entropy: _Printer.entropy,
    t.Divergence: _Printer.divergence,
    t.Relation: lambda p, e: (f"{p.text(e.left)} {RELATION_SIGNS[e.operator]} {p.text(e.right)}", Level.SUM),
    t.Belongs: _Printer.belongs,
    t.OneOf: _Printer.belongs,
    t.Logic: _Printer.logic,
    t.ForAll: lambda p, e: (p.ranged(p.text(e.condition), e.index, e.lower, e.upper), Level.SUM),
}
