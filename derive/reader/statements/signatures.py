"""A function that is to become code: f(a, b) := EXPRESSION."""

from derive.reader.formulas.names import look_up, undeclared_symbol, whole_name
from derive.reader.formulas.parser import Parser
from derive.reader.spelling import spell
from derive.reader.statements.claims import read_value
from derive.reader.statements.finishing import finish
from derive.reader.tokens import Token, Tokens, cut, error, is_just, split
from derive.tree import nodes as t
from derive.tree.problem import Formula


def read_formula(parser: Parser, tokens: Tokens) -> Formula:
    sides, signs = cut(tokens, [":=", "="])
    if len(signs) != 1 or len(sides[0]) < 2 or sides[0][-1].sign != "()":
        raise error("a function is written f(a, b) := EXPRESSION", *tokens)
    name, bracket = sides[0][:-1], sides[0][-1]
    parameters: list[t.Symbol] = []
    for item in split(bracket.inside, ",", ";") if bracket.inside else []:
        parameters.append(_parameter(parser, item, bracket, parameters))
    items = split(sides[1][0].inside if is_just(sides[1], "()") else sides[1], ",")
    outputs = [read_value(parser, item or (signs[0],)) for item in items]
    body = outputs[0] if len(outputs) == 1 else t.Group(tuple(outputs))
    hypotheses = finish(parser, [body, *parameters])
    resolve = parser.context.sizes.resolve
    title = "".join(token.text for token in name) if all(token.kind != "sign" for token in name) else spell(name)
    return Formula(title, tuple(map(resolve, parameters)), resolve(body), hypotheses)


def _parameter(parser: Parser, item: Tokens, bracket: Token, earlier: list[t.Symbol]) -> t.Symbol:
    if (named := whole_name(item)) is None:
        raise error("a parameter is a name, such as x or \\mu", *(item or (bracket,)))
    written, squared = named
    found = look_up(parser, written, "^2" * squared)
    if found is None and squared:
        raise error("a square can be a parameter only if it is drawn: take its root as the parameter", *item)
    symbol = found.entry if found else undeclared_symbol(parser.context, (written.name(), 0), item[0].bold)
    if not isinstance(symbol, t.Symbol) or symbol in earlier:
        raise error("a parameter is a symbol that is not defined, and is listed once", *item)
    if item[0].is_letter(r"\pi", "e", "I"):
        parser.context.declared.add(symbol)
    return symbol
