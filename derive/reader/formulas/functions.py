"""Built-in functions, and how far their arguments reach."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING

from derive.reader.formulas import arrays, series
from derive.reader.formulas.definitions import applied
from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.formulas.indexing import index_into
from derive.reader.spelling import spell_token
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, error, has, split
from derive.tree import nodes as t
from derive.tree.build import apply, entry, multiply, number, rational_value
from derive.tree.functions import DERIVED, FUNCTIONS, derived, logarithm
from derive.tree.nodes import ONE, ZERO, Expr
from derive.tree.traversal import fresh_indices

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_ALIASES = {
    "ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan", "sgn": "sign", "normpdf": "phi",
    "normcdf": "Phi", "probit": "Phi_inverse", "arcsinh": "arsinh", "asinh": "arsinh", "arccosh": "arcosh",
    "acosh": "arcosh", "arctanh": "artanh", "atanh": "artanh", "expit": "sigmoid", "logistic": "sigmoid",
    "sigm": "sigmoid", "lse": "logsumexp", "trace": "tr", "cosec": "csc",
}  # fmt: skip
_INVERSES = {"sin": "asin", "cos": "acos", "tan": "atan", "sinh": "arsinh", "cosh": "arcosh", "tanh": "artanh"}
_INVERSES |= {"Phi": "Phi_inverse", "sigmoid": "logit", "logit": "sigmoid"}
_DERIVED_WORDS = {name.removeprefix(r"\operatorname").strip("\\{}").lower(): name for name in DERIVED if name != "B"}
_OF_MATRICES: dict[str, Callable[[Expr], Expr]] = {"tr": t.Trace, "det": t.Det, "vec": t.Vec}
_OF_LISTS = ("max", "min", "diag", "beta")
_NAMES = frozenset([*FUNCTIONS, *_DERIVED_WORDS, *_OF_MATRICES, *_OF_LISTS, "lg", "digamma", "trigamma"])
_ACTIVATIONS = ("sigmoid", "tanh", "relu", "softplus")
_OPERATOR_SIGNS = ("sum", "prod", "int", "nabla", "partial")


def function_name(word: str) -> str | None:
    name = _ALIASES.get(word, word)
    return name if name in _NAMES else None


def read_function(parser: Parser, cursor: Cursor, name: str) -> Expr:
    start = cursor.place
    head = cursor.next()
    primes = 0
    while cursor.take("'"):
        primes += 1
    below, above = cursor.scripts()
    if name in _INVERSES and above and rational_value(parser.expression(above)) == -1:
        name, above = _INVERSES[name], ()
    elif name in ("cot", "sec", "csc", "coth", "sech", "csch", "erf", "erfc", "softplus") and has(above, ["-"]):
        raise error("this inverse function cannot be read: write it through another, such as \\arctan", head, *above)
    if name in _OF_LISTS or name == "binomial":
        value = _of_list(parser, cursor, name, head)
    else:
        argument = read_argument(parser, cursor, name)
        if name in ("digamma", "trigamma", "polygamma"):
            value, above, below, primes = _polygamma(parser, name, argument, primes, below, above)
        elif name == "lg":
            value = logarithm(argument, number(10 if parser.context.choose_once("lg is log₁₀", "lg is log₂") else 2))
        elif name == "log" and below:
            value, below = logarithm(argument, parser.expression(below)), ()
        elif primes and (argument.shape.is_scalar or name in _ACTIVATIONS):
            value, primes = _slope(parser, head, name, argument, primes), 0
        else:
            value = fit(parser.context, _unary(parser, name, argument), cursor.since(start))
    if below and name in ("softmax", "diag"):
        value = index_into(parser, value, [below])
    elif below or primes:
        raise error("this function takes no subscript or prime", *cursor.since(start))
    return parser.raise_to(value, above) if above else value


def read_argument(parser: Parser, cursor: Cursor, name: str) -> Expr:
    """A bracket, or else the product up to the next function."""
    if cursor.sign in (*BRACKETS, "{}") and _ends_at_bracket(parser, cursor, name):
        bracket = cursor.next()
        return parser.expression(bracket.inside, bracket)
    return t.Neg(_unbracketed(parser, cursor, name)) if cursor.take("-") else _unbracketed(parser, cursor, name)


def _ends_at_bracket(parser: Parser, cursor: Cursor, name: str) -> bool:
    """Not in log(n − 1)! or tr(x)ᵀy, and perhaps not in log(x)² or det(A)(B)."""
    bracket, following = cursor.peek(), cursor.peek(1).sign
    if following == "!" or (bracket.sign, following) == ("{}", "^"):
        return False
    if name not in ("log", "tr", "det") or bracket.sign == "{}":
        return True
    if following == "^":
        if name != "log" and parser.read_ahead(bracket.inside, bracket).shape.is_vector:
            return False
        return parser.context.choose(bracket, "f(x)^n is a power of f(x)", "f(x)^n is f(x^n)")
    return following not in BRACKETS or parser.context.choose(bracket, "f(a)(b) is f(a) · b", "f(a)(b) is f(a b)")


def signed_part(parser: Parser, value: Expr, sign: Token) -> Expr:
    """x₊ or x₋."""
    if sign.text == "+":
        return apply("max", value, ZERO)
    is_size = parser.context.choose(sign, "the negative part is max(−x, 0)", "the negative part is min(x, 0)")
    return apply("max", t.Neg(value), ZERO) if is_size else apply("min", value, ZERO)


def read_root(parser: Parser, cursor: Cursor) -> Expr:
    cursor.next()
    degree = cursor.take("[]")
    radicand = parser.expression(cursor.argument())
    if not degree:
        return t.Power(radicand, t.Div(ONE, t.TWO)) if radicand.shape.is_matrix else apply("sqrt", radicand)
    order = parser.expression(degree.inside, degree)
    if (value := rational_value(order)) is not None and value % 2 == 1 and radicand.shape.is_scalar:
        body = multiply(apply("sign", radicand), t.Power(apply("abs", radicand), t.Div(ONE, order)))
        return t.Named(r"\sqrt", (order,), (radicand,), body)
    return t.Power(radicand, t.Div(ONE, order))


def read_binomial(parser: Parser, cursor: Cursor) -> Expr:
    start = cursor.place
    cursor.next()
    above, below = parser.expression(cursor.argument()), parser.expression(cursor.argument())
    for value in (above, below):
        parser.note_integers(value, least=0, undeclared_only=True)
    return fit(parser.context, apply("binomial", above, below), cursor.since(start))


def _unbracketed(parser: Parser, cursor: Cursor, name: str) -> Expr:
    context = parser.context

    def stop(at: Cursor) -> bool:
        token = at.peek()
        following = at.peek(1) if token.sign in ("cdot", "times", "*", "/") else token
        if following.sign in _OPERATOR_SIGNS or (following.kind == "word" and function_name(following.word)):
            return True
        if token.sign in ("cdot", "times", "*"):
            return context.choose(token, f"{name} ends at the product sign", f"{name} takes the whole product")
        is_called = token.kind == "letter" and at.peek(1).sign in BRACKETS and not _is_value(parser, token)
        is_call = token.kind == "word" or is_called
        if token.sign == "/" or is_call or name in ("tr", "det") or at.peek(-1).sign == "||":
            return not context.choose(token, f"{name} takes the whole product", f"{name} ends before this factor")
        return False

    return parser.product(cursor, stop)


def _is_value(parser: Parser, letter: Token) -> bool:
    return letter.text in parser.bound or isinstance(parser.context.entries.get((letter.text, 0)), t.Symbol)


def _unary(parser: Parser, name: str, argument: Expr) -> Expr:
    if name == "sigmoid" and argument.shape.is_vector and r"\sigma" in parser.context.survey.letters:
        name = name if parser.context.choose_once("σ is the sigmoid", "σ of a vector is the softmax") else "softmax"
    if (
        name == "softmax"
        and isinstance(argument, t.Index)
        and argument.shape.is_scalar
        and argument.base.shape.is_vector
    ):
        return entry(_unary(parser, name, argument.base), *argument.indices)  # softmax(z_i)
    if name in _OF_MATRICES or name == "adj":
        demand_array(parser.context, argument, 2)
    elif name in ("softmax", "logsumexp"):
        demand_array(parser.context, argument, 1)
    elif name in ("exp", "log"):
        arrays.doubt_exponential(parser, argument)
    if name in _OF_MATRICES:
        return _OF_MATRICES[name](argument)
    return derived(_DERIVED_WORDS[name], argument) if name in _DERIVED_WORDS else apply(name, argument)


def _slope(parser: Parser, head: Token, name: str, argument: Expr, primes: int) -> Expr:
    """σ′(z), entry by entry."""
    (point,) = fresh_indices(1, argument)
    slope = reduce(lambda body, _: t.Derivative(body, point), range(primes), _unary(parser, name, point))
    if argument.shape.is_scalar:
        return t.At(slope, point, argument)
    return t.Named(spell_token(head) + "'" * primes, (), (argument,), applied(slope, {point: argument}))


def _polygamma(
    parser: Parser, name: str, argument: Expr, primes: int, below: Tokens, above: Tokens
) -> tuple[Expr, Tokens, Tokens, int]:
    """ψ′, ψ₁ and ψ^{(1)} are one function. Also returns the scripts and primes that are left."""
    order = number(primes + (name == "trigamma"))
    if order == ZERO and below:
        order, below = parser.expression(below), ()
    elif order == ZERO and above and above[0].sign == "()":
        order, above = parser.expression(above), ()
    return apply("polygamma", order, argument), above, below, 0


def _of_list(parser: Parser, cursor: Cursor, name: str, head: Token) -> Expr:
    context = parser.context
    if cursor.sign in (*BRACKETS, "{}"):
        group = cursor.next()
        items = series.read_listed(parser, split(group.inside, ",")) if group.inside else [parser.expression((), group)]
    else:
        group, items = head, [_unbracketed(parser, cursor, name)]
    if None in items and name in ("max", "min"):
        return series.fill_dots(parser, "max" if name == "max" else "min", items, (group,))
    values = [series.as_array(parser, items, (group,))] if None in items else [item for item in items if item]
    if len(values) == 1:
        demand_array(context, values[0])
    if name == "diag":
        return _diagonal(parser, values, head, group)
    if len(values) == 1 and not values[0].shape.is_vector:
        raise error(f"{head.text} takes a vector, or two values or more", head, group)
    if name == "beta":
        return derived("B", *values)
    if len(values) == 1:
        (index,) = fresh_indices(1, values[0])
        return t.Reduce("max" if name == "max" else "min", index, ONE, values[0].shape.rows, entry(values[0], index))
    return reduce(lambda left, right: fit(context, apply(name, left, right), (group,)), values)


def _diagonal(parser: Parser, values: list[Expr], head: Token, group: Token) -> Expr:
    if len(values) > 1:
        rows = [[each if at == row else ZERO for at, each in enumerate(values)] for row in range(len(values))]
        return arrays.block_of(parser, rows, group)
    (value,) = values
    if not value.shape.is_matrix:
        return t.Diag(t.Transpose(value) if value.shape.is_row else value)
    fit(parser.context, t.Trace(value), (group,))
    diagonal = derived(r"\operatorname{diag}", value)
    is_vector = parser.context.choose(head, "diag(A) is a vector", "diag(A) is a diagonal matrix")
    return diagonal if is_vector else t.Diag(diagonal)
