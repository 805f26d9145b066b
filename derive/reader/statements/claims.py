"""A claim: a chain of relations, which may end in a question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from derive.reader.formulas.conditions import compare
from derive.reader.formulas.distributions import distribution_name, read_distribution
from derive.reader.formulas.fitting import broadcast, demand_array, fit, mismatch
from derive.reader.formulas.laws import read_law
from derive.reader.formulas.numbers import decimals_shown
from derive.reader.formulas.parser import Parser
from derive.reader.statements.constants import varying_variables, without_constant, without_variable
from derive.reader.statements.doubts import doubt_differentials, doubt_unexplained
from derive.reader.statements.finishing import finish
from derive.reader.statements.provisos import without_provisos
from derive.reader.tokeniser import tokenise, with_one_digit_exponents
from derive.reader.tokens import (
    RELATIONS,
    Token,
    Tokens,
    cut,
    error,
    has,
    is_just,
    span_of,
    split,
)
from derive.tree import nodes as t
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim, Problem, Question
from derive.tree.traversal import children, contains, unnamed, walk

_LONG_EXPONENT = re.compile(r"\^[0-9]{2}")
_TAKE_FAMILIES = (t.Index, t.Law, t.Density, t.Optimum, t.Named, t.Draw, t.At)
_TAKE_DISTRIBUTIONS = (t.Density, t.Draw, t.Entropy, t.Divergence)


@dataclass(frozen=True)
class _Side:
    tokens: Tokens
    value: Expr
    has_constant: bool


def read_problem(parser: Parser, tokens: Tokens, varying: Sequence[str]) -> Problem:
    """`varying` names what a dropped constant must not depend on, where the claim does not show it."""
    context, resolve = parser.context, parser.context.sizes.resolve
    claims, question = _chain(parser, tokens, [tokenise(name) for name in varying])
    sides = [side for each in claims for side in (each.left, each.right, *each.variables)]
    doubt_differentials(context, tokens, sides)
    hypotheses = finish(parser, sides + ([question.subject] if question else []))
    claims = [
        replace(each, left=resolve(each.left), right=resolve(each.right), variables=tuple(map(resolve, each.variables)))
        for each in claims
    ]
    chosen = [unlikely for choice, unlikely in context.choices.items() if choice in context.flipped]
    return Problem(
        hypotheses,
        tuple(claims),
        Question(resolve(question.subject)) if question else None,
        tuple(dict.fromkeys([*context.assuming, *chosen])),
        tuple(dict.fromkeys(context.doubts)),
    )


def _with_digits_as_meant(parser: Parser, tokens: Tokens) -> Tokens:
    r"""10^12 is a power of ten, but ∫_0^12x ends at 1."""
    if not tokens or not _LONG_EXPONENT.search(tokens[0].source):
        return tokens
    is_whole = parser.context.choose_once("^12 is ^{12}", "^12 is ^{1} 2, as in TeX")
    return tokens if is_whole else with_one_digit_exponents(tokens)


def _chain(parser: Parser, tokens: Tokens, varying: Sequence[Tokens]) -> tuple[list[Claim], Question | None]:
    tokens, named = without_variable(without_provisos(parser, _with_digits_as_meant(parser, tokens)))
    varying = named or varying
    runs, signs = cut(tokens, RELATIONS)
    if not signs:
        raise error(r"this claims nothing: write a relation such as a = b, or ask with … = ?", *tokens)
    for run, sign in zip(runs, [*signs, signs[-1]], strict=True):
        if not run:
            raise error("this relation lacks a side", sign)
    parser.context.subject = runs[0]
    if len(signs) == 1 and signs[0].text in ("=", "~") and _equates_density_and_law(parser, *runs):
        tokens = (*runs[0][1].inside, signs[0].standing_for("sign", "~"), *runs[1])
        runs, signs = cut(tokens, RELATIONS)
    if any(sign.text == "~" for sign in signs):
        return _distributed(parser, tokens, runs, signs)
    asks = is_just(runs[-1], "?") and signs[-1].text == "="
    if asks:
        runs, signs = runs[:-1], signs[:-1]
    sides = _sides(parser, runs)
    if signs:
        doubt_unexplained(parser.context, runs[0], [side.value for side in sides])
    claims = [
        _claim(parser, sign, left, right, sides, varying)
        for sign, left, right in zip(signs, sides, sides[1:], strict=False)
    ]
    return claims, Question(sides[-1].value) if asks else None


def _equates_density_and_law(parser: Parser, left: Tokens, right: Tokens) -> bool:
    """As p(θ | y) = Beta(a, b) does, for θ | y ∼ Beta(a, b)."""
    if not all(len(side) == 2 and side[1].sign == "()" for side in (left, right)):
        return False
    name, inside = distribution_name(right[0], {r"\mathcal{N}": "normal"}), right[1].inside
    if not name or has(inside, ["given", ";"]) or len(split(inside, ",")) != len(DISTRIBUTIONS[name].parameters):
        return False
    is_value = has(split(left[1].inside, "given")[0], RELATIONS)
    return left[0].is_letter("p", "P", r"\pi") and not (is_value or parser.context.knows(left[0].text))


def read_value(parser: Parser, tokens: Tokens) -> Expr:
    """An expression that is a whole side or formula."""
    value = parser.expression(tokens)
    _check_use(value, tokens)
    return value


def _sides(parser: Parser, runs: list[Tokens]) -> list[_Side]:
    sides: list[_Side] = []
    for run in runs:
        kept = without_constant(parser, run, runs, any(contains(side.value, t.Density) for side in sides[:1]))
        if sides and _joint_optimum(sides[0].value) and is_just(kept, "()"):
            value: Expr = t.Group(tuple(read_value(parser, item) for item in split(kept[0].inside, ",")))
        else:
            value = read_value(parser, kept) if kept else t.ZERO
        sides.append(_Side(run, value, has_constant=len(kept) < len(run)))
    return sides


def _joint_optimum(value: Expr) -> t.Optimum | None:
    """The arg max of several variables, if the value is one."""
    value = unnamed(value)
    return value if isinstance(value, t.Optimum) and value.argument and len(value.variables) > 1 else None


def _claim(
    parser: Parser, sign: Token, left: _Side, right: _Side, chain: list[_Side], varying: Sequence[Tokens]
) -> Claim:
    context, place, span = parser.context, (*left.tokens, *right.tokens), span_of([sign])
    if sign.text in ("in", "notin", ":="):
        raise error(r"this is a hypothesis, not a claim: a claim has =, <, \le, \succ, \approx, \propto or \sim", sign)
    if optimum := _joint_optimum(left.value):
        if not isinstance(right.value, t.Group) or len(right.value.items) != len(optimum.variables) or sign.text != "=":
            raise error("the arg max of several variables equals a tuple with an item for each", *right.tokens)
        pairs = zip(optimum.variables, right.value.items, strict=True)
        items = tuple(compare(parser, sign, *pair, place).right for pair in pairs)
        return Claim("=", left.value, t.Group(items), span=span)
    if isinstance(integral := left.value, t.Integral) and integral.lower is None and sign.text == "=":
        if integral.variable in right.value.free and integral.variable.shape.is_scalar:
            context.assuming.append("the integral is an antiderivative, so both sides are differentiated")
            slopes = compare(parser, sign, integral.body, t.Derivative(right.value, integral.variable), place)
            return Claim("=", slopes.left, slopes.right, span=span)
    is_loose = left.has_constant or right.has_constant
    if is_loose and sign.text != "=":
        raise error("a dropped constant is read under = only", sign)
    is_order = sign.text not in ("approx", "propto")
    relation = compare(parser, sign if is_order else sign._replace(text="="), left.value, right.value, place)
    if sign.text == "approx":
        value, decimal = (left, right) if decimals_shown(parser, right.tokens) is not None else (right, left)
        if (decimals := decimals_shown(parser, decimal.tokens)) is None:
            raise error(r"\approx can be checked only against a decimal number", sign)
        return Claim("approx", value.value, decimal.value, decimals=decimals, span=span)
    if is_loose or sign.text == "propto":
        variables = tuple(parser.expression(name) for name in varying) or varying_variables(
            [side.value for side in chain], sign
        )
        return Claim("constant" if is_loose else "proportional", relation.left, relation.right, variables, span=span)
    first, second = broadcast(context, [relation.left, relation.right])
    return Claim(relation.operator, first, second, span=span)


def _distributed(
    parser: Parser, tokens: Tokens, runs: list[Tokens], signs: list[Token]
) -> tuple[list[Claim], Question | None]:
    place = next(at for at, sign in enumerate(signs) if sign.text == "~")
    if place != len(signs) - 1 or (place and not has(runs[0], ["given"])):
        raise error(r"\sim stands alone, between a random variable and its distribution", signs[place])
    left = split(tokens, "~")[0]
    law = read_law(parser, left, signs[place])
    if not all(map(parser.context.is_random, law.values)) or len(law.values) != 1:
        raise error(
            r"one random variable should stand left of \sim, with a hypothesis that says how it is drawn", *left
        )
    if is_just(runs[-1], "?"):
        return [], Question(law)
    distribution = read_distribution(parser, runs[-1], signs[place])
    if law.shape.is_scalar != distribution.shape.is_scalar:
        demand_array(parser.context, distribution)
        if not parser.context.sizes.unify_shapes(law, distribution):
            raise mismatch(parser.context, (*left, *runs[-1]), law, distribution)
    fit(parser.context, t.Relation("=", law, distribution), (*left, *runs[-1]))
    doubt_unexplained(parser.context, left, [law, distribution])
    return [Claim("distributed", law, distribution, span=span_of([signs[place]]))], None


def _check_use(value: Expr, place: Tokens) -> None:
    """A family, a distribution and the arg max of several variables are no operands."""
    if not (any(symbol.family for symbol in value.free) or contains(value, t.Distribution, t.Optimum)):
        return
    for parent in walk(t.Neg(value)):
        for child in children(parent):
            if isinstance(child, Symbol):
                if child.family and not isinstance(parent, _TAKE_FAMILIES):
                    raise error(f"{child.name} is a family: give it an index", *place)
            elif isinstance(unnamed(child), t.Distribution) and not isinstance(parent, _TAKE_DISTRIBUTIONS):
                raise error("a distribution is no value: write its density", *place)
            elif _joint_optimum(child) not in (None, unnamed(value)):
                raise error("the arg max of several variables must be a whole side", *place)
