"""From LaTeX to the tree. Input is never executed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.errors import ReadError, ShapeError
from derive.reader.attempts import all_readings
from derive.reader.formulas.names import look_up, undeclared_symbol, whole_name
from derive.reader.formulas.parser import Parser
from derive.reader.spelling import spell
from derive.reader.statements.claims import read_claims, read_value
from derive.reader.statements.finishing import finish
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import Tokens, cut, error, is_just, split
from derive.tree import nodes as t
from derive.tree.problem import Formula, Hypotheses, Problem, Question

__all__ = ["ReadError", "ShapeError", "read", "read_expression", "read_function", "read_model", "readings"]


def readings(claim: str, given: Sequence[str] = (), *, varying: Sequence[str] = ()) -> Iterator[Problem]:
    """Each reading whose shapes fit, the likeliest first.

    `varying` names the variables that `+ const` and `\\propto` refer to, where the claim has no density to show it.
    Raises `ShapeError` only if the claim itself does not fit the declared shapes.
    """

    def read_problem(parser: Parser, tokens: Tokens) -> Problem:
        context = parser.context
        claims, question = read_claims(parser, tokens, [tokenise(name) for name in varying])
        sides = [side for each in claims for side in (each.left, each.right, *each.variables)]
        hypotheses = finish(parser, sides + ([question.subject] if question else []))
        resolve = context.sizes.resolve
        chosen = [context.choices[choice][1] for choice in context.choices if choice in context.flipped]
        return Problem(
            hypotheses,
            tuple(
                replace(
                    each,
                    left=resolve(each.left),
                    right=resolve(each.right),
                    variables=tuple(map(resolve, each.variables)),
                )
                for each in claims
            ),
            Question(resolve(question.subject)) if question else None,
            tuple(dict.fromkeys([*context.assuming, *chosen])),
            tuple(dict.fromkeys(context.doubts)),
        )

    try:
        yield from all_readings(claim, given, read_problem)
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
    return next(all_readings(text, given, _read_formula))


def _read_formula(parser: Parser, tokens: Tokens) -> Formula:
    sides, signs = cut(tokens, [":=", "="])
    if len(signs) != 1 or len(sides[0]) < 2 or sides[0][-1].sign != "()":
        raise error("a function is written f(a, b) := EXPRESSION", *tokens)
    *name, bracket = sides[0]
    parameters = []
    for item in split(bracket.inside, ",", ";") if bracket.inside else []:
        if (named := whole_name(item)) is None:
            raise error("a parameter is a name, such as x or \\mu", *(item or (bracket,)))
        found = look_up(parser, named[0], "^2" * named[1])
        if found is None and named[1]:
            raise error("a square can be a parameter only if it is drawn: take its root as the parameter", *item)
        symbol = found.entry if found else undeclared_symbol(parser.context, (named[0].name(), 0), item[0].bold)
        if not isinstance(symbol, t.Symbol) or symbol in parameters:
            raise error("a parameter is a symbol that is not defined, and is listed once", *item)
        if item[0].is_letter(r"\pi", "e", "I"):
            parser.context.declared.add(symbol)
        parameters.append(symbol)
    items = split(sides[1][0].inside if is_just(sides[1], "()") else sides[1], ",")
    outputs = [read_value(parser, item or (signs[0],)) for item in items]
    body = outputs[0] if len(outputs) == 1 else t.Group(tuple(outputs))
    hypotheses = finish(parser, [body, *parameters])
    resolve = parser.context.sizes.resolve
    title = "".join(token.text for token in name) if all(token.kind != "sign" for token in name) else spell(tuple(name))
    return Formula(title, tuple(map(resolve, parameters)), resolve(body), hypotheses)  # type: ignore[arg-type]
