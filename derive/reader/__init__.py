"""From LaTeX to the tree. Input is never executed."""

from collections.abc import Iterator, Sequence
from functools import partial

from derive.errors import ReadError, ShapeError
from derive.reader.attempts import all_readings
from derive.reader.formulas.parser import Parser
from derive.reader.statements.claims import read_problem, read_value
from derive.reader.statements.finishing import finish
from derive.reader.statements.signatures import read_formula
from derive.reader.tokens import Tokens
from derive.tree import nodes as t
from derive.tree.problem import Formula, Hypotheses, Problem

__all__ = ["ReadError", "ShapeError", "read", "read_expression", "read_function", "read_model", "readings"]


def readings(claim: str, given: Sequence[str] = (), *, varying: Sequence[str] = ()) -> Iterator[Problem]:
    """Each reading whose shapes fit, the likeliest first.

    `varying` names the variables that `+ const` and `\\propto` refer to, where the claim has no density to show it.
    Raises `ShapeError` only if the claim itself does not fit the declared shapes.
    """

    try:
        yield from all_readings(claim, given, partial(read_problem, varying=varying))
    except ShapeError as error:
        if error.source == claim:
            raise
        raise ReadError(f"in a hypothesis, {error.message}", error.source, error.span) from None


def read(claim: str, given: Sequence[str] = (), *, varying: Sequence[str] = ()) -> Problem:
    return next(readings(claim, given, varying=varying))


def read_expression(text: str, given: Sequence[str] = ()) -> tuple[t.Expr, Hypotheses]:
    def read_one(parser: Parser, tokens: Tokens) -> tuple[t.Expr, Hypotheses]:
        value = read_value(parser, tokens)
        hypotheses = finish(parser, [value])
        return parser.context.sizes.resolve(value), hypotheses

    return next(all_readings(text, given, read_one))


def read_model(given: Sequence[str]) -> Hypotheses:
    return next(all_readings("", given, lambda parser, _: finish(parser, [])))


def read_function(text: str, given: Sequence[str] = ()) -> Formula:
    """`f(a, b) := EXPRESSION`, or `:= (first, second)` for several outputs."""
    return next(all_readings(text, given, read_formula))
