"""Sums, products, powers and brackets. Each other construct is read by its own module."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import attrgetter
from typing import TypeVar

from derive.errors import ReadError
from derive.reader.context import Context, Definition, Entry
from derive.reader.formulas import arrays, conditions, derivatives, functions, integrals, numbers, reductions, series
from derive.reader.formulas.definitions import elaborate
from derive.reader.formulas.fitting import demand_array, fit, fit_product, fit_sum
from derive.reader.formulas.indexing import index_into, is_indexed_as_in_code
from derive.reader.formulas.names import is_sign_of_part, subscript_items, two_digits
from derive.reader.formulas.references import read_reference
from derive.reader.inference import is_unknown
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, cut, error, has, is_just, span_of, split
from derive.tree import nodes as t
from derive.tree.build import apply, inverse, number, rational_value, transpose
from derive.tree.functions import derived
from derive.tree.nodes import Expr, Symbol
from derive.tree.shapes import product_shape
from derive.tree.traversal import contains

_Node = TypeVar("_Node", bound=Expr)
_TIMES = ("cdot", "times", "*")
_INFIX = ("over", "choose")
_POSTFIX = frozenset("^_!'%")
_ENTRYWISE = {"odot": t.Hadamard, "otimes": t.Kronecker, "oslash": t.Div}
_EXTREMES = {"wedge": "min", "vee": "max"}
_ENDS_PRODUCT = frozenset(["+", "-", "at", "end", "mod", *_ENTRYWISE, *_EXTREMES])


@dataclass(slots=True)
class Parser:
    context: Context
    bound: Mapping[str, Symbol] = field(default_factory=dict)
    running: Mapping[Expr | None, tuple[Expr, Expr]] = field(default_factory=dict)
    """The bound symbols that are indices, with their ranges."""
    _ahead: dict[Tokens, Expr] = field(default_factory=dict)

    def binding(self, name: str, symbol: Symbol, ends: tuple[Expr, Expr] | None = None) -> Parser:
        running = {**self.running, symbol: ends} if ends else self.running
        self.context.has_squares |= name.endswith("^2")
        return Parser(self.context, {**self.bound, name: symbol}, running)

    def outermost(self) -> Parser:
        return Parser(self.context)

    def rank_of(self, meaning: Entry | Expr, own: int) -> int:
        """How many more indices the thing takes, after its own."""
        if isinstance(meaning, t.Function):
            return 0
        if not isinstance(meaning, Definition):
            return len(meaning.shape.axes) + (len(meaning.family) if isinstance(meaning, Symbol) else 0) - own
        if meaning.parameters is not None or meaning in self.context.expanding:
            return 0
        return len(elaborate(self, meaning, ())[2].shape.axes)

    def read_ahead(self, tokens: Tokens, around: Token | None = None) -> Expr:
        """For a look at a value that will be read again. It is kept, or nested brackets would double the work."""
        value = self._ahead[tokens] = self.expression(tokens, around)
        return value

    def expression(self, tokens: Tokens, around: Token | None = None) -> Expr:
        """All of the tokens, as one value. `around` is blamed if there are none."""
        if not tokens:
            raise error("a formula is missing here", *([around] if around else []))
        if self._ahead and (known := self._ahead.pop(tokens, None)):
            return known
        cursor = Cursor(tokens)
        if len(tokens) == 1 and tokens[0].kind != "sign":
            return self.factor(cursor)
        if has(tokens, _INFIX) and len(signs := cut(tokens, _INFIX)[1]) == 1:
            above, below = (self.expression(side, signs[0]) for side in split(tokens, *_INFIX))
            is_fraction = signs[0].text == "over"
            return fit(self.context, t.Div(above, below) if is_fraction else apply("binomial", above, below), tokens)
        value = self.sum(cursor)
        if cursor:
            raise unexpected(cursor.peek())
        return value

    def sum(self, cursor: Cursor) -> Expr:
        start = cursor.place
        first = self.signed(cursor)
        if cursor.sign not in ("+", "-"):
            return located(first, cursor, start)
        terms: list[Expr | None] = [first]
        while cursor.sign in ("+", "-"):
            if cursor.sign == "+" and cursor.peek(1).sign == "..." and cursor.peek(2).sign in ("+", "end"):
                cursor.place += 2
                terms.append(None)
            else:
                terms.append(self.signed(cursor))
        if not all(terms):
            return series.fill_dots(self, "sum", terms, cursor.since(start))
        return located(fit_sum(self.context, [term for term in terms if term], cursor.since(start)), cursor, start)

    def signed(self, cursor: Cursor) -> Expr:
        if cursor.sign not in ("+", "-"):
            return self.term(cursor)
        start, negations = cursor.place, 0
        while sign := cursor.take("+", "-"):
            negations += sign.text == "-"
        value = self.term(cursor)
        if negations > 2:
            negations = 2 - negations % 2
        for _ in range(negations):
            value = t.Neg(value, span=span_of(cursor.since(start)))
        return value

    def term(self, cursor: Cursor) -> Expr:
        start = cursor.place
        value = self.operand(cursor)
        while cursor.take("at"):
            value = derivatives.evaluated_at(self, value, cursor)
            if cursor.sign not in _ENDS_PRODUCT:
                cursor.take(*_TIMES)
                value = fit_product(self.context, [value, self.product(cursor)], cursor.since(start))
        return value

    def operand(self, cursor: Cursor, stop: Callable[[Cursor], bool] | None = None) -> Expr:
        """A product, or products joined by ⊙, ⊗, ∧, ∨ or mod."""
        start = cursor.place
        value = self.product(cursor, stop)
        while cursor.sign in _ENTRYWISE:
            value = self._entrywise(cursor.next(), value, self.product(cursor, stop), cursor.since(start))
        while cursor.sign in _EXTREMES:
            extreme = apply(_EXTREMES[cursor.next().text], value, self.product(cursor, stop))
            value = fit(self.context, extreme, cursor.since(start))
        if cursor.take("mod"):
            modulus = self.product(cursor, stop)
            whole = fit(self.context, apply("floor", t.Div(value, modulus)), cursor.since(start))
            value = fit_sum(self.context, [value, t.Neg(t.Mul((modulus, whole)))], cursor.since(start))
        return value

    def product(self, cursor: Cursor, stop: Callable[[Cursor], bool] | None = None) -> Expr:
        """Factors up to the next + or −, or until `stop` says that the next one belongs outside."""
        start = cursor.place
        first = self.factor(cursor)
        if cursor.sign in _ENDS_PRODUCT:
            return first
        factors: list[Expr | None] = [first]
        has_array = False
        while cursor.sign not in _ENDS_PRODUCT and not (stop and stop(cursor)):
            has_array = has_array or (factors[-1] is not None and not factors[-1].shape.is_scalar)
            if slash := cursor.take("/"):
                above = self._multiplied(factors, cursor, start)
                factors = [fit(self.context, t.Div(above, self._divisor(slash, cursor)), cursor.since(start))]
                continue
            explicit = cursor.take(*_TIMES)
            if cursor.take("..."):
                factors.append(None)
            elif explicit and has_array and _shape_of_product(factors).is_vector:
                factors = self._after_vector(explicit, factors, cursor, start)
            elif explicit and cursor.take("-"):
                factors.append(t.Neg(self.factor(cursor)))
            elif _is_second_number(cursor):
                raise error(r"two numbers in a row: join them, or write \cdot", cursor.peek(-1), cursor.peek())
            else:
                factors.append(self.factor(cursor))
        return self._multiplied(factors, cursor, start)

    def factor(self, cursor: Cursor) -> Expr:
        start = cursor.place
        value = self.primary(cursor)
        while True:
            if (sign := cursor.sign) in _POSTFIX:
                value = self._postfix(value, cursor, start)
            elif sign in ("[]", "()") and is_indexed_as_in_code(self, value, cursor.peek()):
                value = index_into(self, value, split(cursor.next().inside, ","))
            else:
                return located(value, cursor, start)

    def _postfix(self, value: Expr, cursor: Cursor, start: int) -> Expr:
        sign = cursor.next().text
        if sign in "^_" and is_sign_of_part(cursor) and not value.shape.is_matrix:
            return functions.signed_part(self, value, cursor.next().contents[0])
        if sign == "^":
            return self.raise_to(value, self._exponent(cursor))
        if sign == "_":
            items = subscript_items(cursor.argument())
            demand_array(self.context, value, len(items))
            return index_into(self, value, (value.shape.is_matrix and two_digits(items)) or items)
        if sign == "!":
            self.note_integers(value, least=0, undeclared_only=True)
            return derived(r"\operatorname{dfactorial}", value) if cursor.take("!") else apply("factorial", value)
        if sign == "%":
            return t.Div(value, number(100))
        if value.shape.is_scalar:
            return derivatives.primed(self, value, cursor.since(start))
        return transpose(value)

    def raise_to(self, base: Expr, exponent: Tokens) -> Expr:
        if self._is_transpose(base, exponent):
            demand_array(self.context, base)
            flipped = base if base.shape.is_scalar else t.Transpose(base)
            return fit(self.context, inverse(flipped), exponent) if len(exponent) == 2 else flipped
        if exponent[0].sign in ("dagger", "+") and len(exponent) == 1:
            raise error(r"write the pseudo-inverse out, as in (A^\top A)^{-1} A^\top", *exponent)
        if is_just(exponent, "odot"):  # degrees
            return t.Mul((base, t.Div(t.PI, number(180))))
        if exponent[0].sign == "odot":
            return arrays.entrywise_power(base, self.expression(exponent[1:]))
        power = self.expression(exponent)
        if (value := rational_value(base)) is not None and value < 0:
            self.note_integers(power, least=None, undeclared_only=True)
        if base.shape.is_matrix and isinstance(power, Symbol):
            self.note_integers(power, least=0, undeclared_only=True)
        if power == t.TWO and base.shape.is_vector:
            if not self.context.choose_once("x² is taken entry by entry", "the square of a vector x is xᵀx"):
                return t.Mul((transpose(base), base))
        if base.shape.is_vector and len(exponent) == 1 and exponent[0].is_letter("i", "j", "k"):
            if not self.context.choose_once("x^j is a power", "x^j is an entry of the vector x"):
                return index_into(self, base, [exponent])
        if base == t.E:
            arrays.doubt_exponential(self, power)
        return fit(self.context, t.Power(base, power), exponent)

    def note_integers(self, expr: Expr, least: int | None, undeclared_only: bool = False) -> None:
        """The letters in a size, a limit of a sum or a factorial are integers."""
        context = self.context
        if isinstance(expr, t.Number) or contains(expr, t.Apply, t.Index, t.Reduce, t.Div, t.Law):
            return
        for symbol in sorted(expr.free.difference(self.bound.values()), key=attrgetter("name")):
            if symbol.shape.is_scalar and not is_unknown(symbol) and symbol not in context.draws:
                if not (undeclared_only and symbol in context.declared):
                    known = context.counts.get(symbol)
                    context.counts[symbol] = least if known is None else max(known, least or 0)

    def _is_transpose(self, base: Expr, exponent: Tokens) -> bool:
        mark, survey = exponent[-1], self.context.survey
        if [token.sign for token in exponent[:-1]] not in ([], ["-"]):
            return False
        if mark.sign in ("top", "prime") or (mark.is_letter("T", "t") and mark.upright):
            return True
        if mark.is_letter("t") and not (base.shape.is_scalar or "t" in self.bound or self.context.knows("t")):
            return not self.context.choose(mark, "^t is a power", "^t is a transpose")
        if not mark.is_letter("T"):
            return False
        if not (self.context.knows("T") or "T" in survey.values or "T" in survey.sizes):
            is_declared_scalar = base in self.context.declared and base.shape.is_scalar
            return not (is_declared_scalar or isinstance(base, t.Number | t.Constant))
        if base.shape.is_scalar:
            is_compound = any(not symbol.shape.is_scalar for symbol in base.free)
            return is_compound and not self.context.choose(mark, "^T is a power", "^T is a transpose")
        return base.shape.rows != base.shape.columns or self.context.choose(mark, "^T is a transpose", "^T is a power")

    def _exponent(self, cursor: Cursor) -> Tokens:
        if cursor.sign == "frac":
            return cursor.next(), cursor.next(), cursor.next()
        if cursor.sign == "-":
            raise error("put the exponent in braces, as in x^{-1}", cursor.peek(), cursor.peek(1))
        return cursor.argument()

    def _multiplied(self, factors: list[Expr | None], cursor: Cursor, start: int) -> Expr:
        place = cursor.since(start)
        if not all(factors):
            return series.fill_dots(self, "product", factors, place)
        return located(fit_product(self.context, [factor for factor in factors if factor], place), cursor, start)

    def _after_vector(self, sign: Token, factors: list[Expr | None], cursor: Cursor, start: int) -> list[Expr | None]:
        """u · v is the dot product."""
        negated = cursor.take("-")
        right = self.product(cursor, lambda at: at.sign in (*_TIMES, "/"))
        right, place = t.Neg(right) if negated else right, cursor.since(start)
        if not right.shape.is_vector:
            return [*factors, *_factors(right, place)]
        if sign.text != "cdot":
            raise error(r"write u^\top v or u \cdot v for a dot product, and u \odot v for one entry by entry", sign)
        return [fit_product(self.context, [transpose(self._multiplied(factors, cursor, start)), right], place)]

    def _divisor(self, slash: Token, cursor: Cursor) -> Expr:
        if cursor.take("-"):
            return t.Neg(self.factor(cursor))

        def stop(at: Cursor) -> bool:
            explicit = at.sign in (*_TIMES, "/")
            return explicit or not self.context.choose(slash, "a/bc is a/(bc)", "a/bc is (a/b)c")

        return self.product(cursor, stop)

    def _entrywise(self, sign: Token, left: Expr, right: Expr, place: Tokens) -> Expr:
        """Textbooks differ on whether A B ⊙ C is (A B) ⊙ C."""
        build = _ENTRYWISE[sign.text]
        for side in (left, right):
            demand_array(self.context, side)
        before, after = (_factors(side, place) for side in (left, right))
        arrays_beside = sum(not factor.shape.is_scalar for factor in before + after)
        readings = "products bind tighter than ⊙ and ⊗", "⊙ and ⊗ bind tighter than products"
        if arrays_beside > 2 and not self.context.choose(sign, *readings):
            joined = fit(self.context, build(before[-1], after[0]), place)
            return fit_product(self.context, [*before[:-1], joined, *after[1:]], place)
        if build is t.Kronecker and left.shape.is_vector and right.shape.is_vector:
            if not self.context.choose_once("u ⊗ v is Kronecker's product", "u ⊗ v is the outer product u vᵀ"):
                return t.Mul((left, transpose(right)))
        if build is t.Hadamard and (left.shape.is_scalar or right.shape.is_scalar):
            return t.Mul((left, right))
        return fit(self.context, build(left, right), place)

    def primary(self, cursor: Cursor) -> Expr:
        token = cursor.peek()
        if token.text in conditions.STARTS_INDICATOR and (indicator := conditions.read_indicator(self, cursor)):
            return indicator
        if token.kind == "number":
            return numbers.read_number(self, cursor)
        if token.text in ("d", "partial") and (slope := derivatives.read_with_slash(self, cursor)):
            return slope
        if token.kind in ("letter", "word"):
            return read_reference(self, cursor)
        if token.kind == "group":
            return self._group(cursor)
        if token.sign not in _OPERATORS:
            raise unexpected(cursor.next())
        return _OPERATORS[token.sign](self, cursor)

    def _group(self, cursor: Cursor) -> Expr:
        group = cursor.next()
        if group.text == "{}" and len(group.inside) <= 3 and cursor.sign in ("_", "()"):
            if group.inside and group.inside[0].kind in ("letter", "word") and not has(group.inside, ["+", "-", "top"]):
                # {\mu}_k and {\rm tr}(A): the braces only limit a font
                cursor.place -= 1
                cursor.tokens = (*cursor.tokens[: cursor.place], *group.inside, *cursor.rest[1:])
                return self.primary(cursor)
        if group.text not in ("{}", ".|", *BRACKETS) or has(group.inside, [",", ";"]):
            return arrays.read_group(self, group, cursor)
        value = self.expression(group.inside, group)
        is_bracket_of_limits = cursor.sign == "_" and cursor.peek(2).sign == "^" and value.shape.is_scalar
        if group.text == ".|" or (is_bracket_of_limits and group.text == "[]"):
            return derivatives.evaluated_at(self, value, cursor)
        return value


def _factors(value: Expr, place: Tokens) -> tuple[Expr, ...]:
    """Of a product that was not written in brackets."""
    in_brackets = any(token.kind == "group" and (token.start, token.end) == value.span for token in place)
    return value.factors if isinstance(value, t.Mul) and not in_brackets else (value,)


def located(expr: _Node, cursor: Cursor, start: int) -> _Node:
    """With the place of the tokens that were read since `start`."""
    span = span_of((cursor.tokens[start], cursor.tokens[cursor.place - 1]))
    return expr if expr.span == span else type(expr)(*expr.parts, span=span)


def _shape_of_product(factors: list[Expr | None]) -> t.Shape:
    return reduce(product_shape, (each.shape for each in factors if each))


def _is_second_number(cursor: Cursor) -> bool:
    r"""As in `2 3`, but not in `x^2 3` or `\frac12 3`."""
    if not cursor.peek().kind == cursor.peek(-1).kind == "number":
        return False
    return cursor.peek(-2).sign not in ("^", "_", "frac") and cursor.peek(-3).sign != "frac"


def unexpected(token: Token) -> ReadError:
    if token.sign in RELATIONS:
        return error("a relation cannot stand inside a value: check the brackets around it", token)
    hints = {
        "given": r"a condition belongs inside p(…), \mathbb{E}[…] or before \sim",
        "...": r"these dots cannot be filled in: write a \sum or a \prod",
        ",": "a comma cannot stand inside a value: give one claim at a time, and write decimals with a point",
        "pm": "± stands for two claims: give one at a time",
        "implies": "write what is assumed as a hypothesis",
        "remark": "a remark cannot be read here: leave it out",
        "?": "a question mark stands alone on the right, as in … = ?",
    }
    return error(hints.get(token.sign, "this cannot stand here: a number, a name or a bracket should"), token)


def _fraction(parser: Parser, cursor: Cursor) -> Expr:
    start = cursor.place
    command, above, below = cursor.next(), cursor.argument(), cursor.argument()
    if derivatives.is_derivative(parser, command, above, below):
        return derivatives.read_derivative(parser, above, below, cursor)
    return fit(parser.context, t.Div(parser.expression(above), parser.expression(below)), cursor.since(start))


def _infinity(_: Parser, cursor: Cursor) -> Expr:
    cursor.next()
    return t.INFINITY


_OPERATORS: dict[str, Callable[[Parser, Cursor], Expr]] = {
    "frac": _fraction,
    "infty": _infinity,
    "#": reductions.read_count,
    "sqrt": functions.read_root,
    "binom": functions.read_binomial,
    "sum": reductions.read_reduction,
    "prod": reductions.read_reduction,
    "int": integrals.read_integral,
    "nabla": derivatives.read_gradient,
    "partial": derivatives.read_gradient,
}
