"""A claim: a chain of relations, which may end in a question."""

from collections.abc import Sequence
from dataclasses import dataclass

from derive.reader.formulas.conditions import compare
from derive.reader.formulas.distributions import read_distribution
from derive.reader.formulas.fitting import broadcast, demand_array, fit, mismatch
from derive.reader.formulas.laws import read_law
from derive.reader.formulas.parser import Parser
from derive.reader.formulas.ranges import ranges_in, statements
from derive.reader.statements.hypotheses import constrain
from derive.reader.statements.splitting import Statement, trimmed
from derive.reader.tokens import RELATIONS, Token, Tokens, cut, error, has, is_just, runs_in, span_of, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim, Question
from derive.tree.traversal import children, unnamed, walk
from derive.tree.variables import is_plain

_CONSTANTS = ("const", "constant", "constants", "cst", "cte")


@dataclass(frozen=True)
class _Side:
    tokens: Tokens
    value: Expr
    has_constant: bool


def read_claims(parser: Parser, tokens: Tokens, varying: Sequence[Tokens]) -> tuple[list[Claim], Question | None]:
    """`varying` names what a dropped constant must not depend on, where the claim does not show it."""
    tokens, named = _without_variable(_without_ranges(parser, tokens))
    varying = named or varying
    runs, signs = cut(tokens, RELATIONS)
    if not signs:
        raise error(r"this claims nothing: write a relation such as a = b, or ask with … = ?", *tokens)
    for run, sign in zip(runs, [*signs, signs[-1]], strict=True):
        if not run:
            raise error("this relation lacks a side", sign)
    if any(sign.text == "~" for sign in signs):
        return _distributed(parser, runs, signs)
    asks = is_just(runs[-1], "?") and signs[-1].text == "="
    if asks:
        runs, signs = runs[:-1], signs[:-1]
    sides = _sides(parser, runs)
    claims = [
        _claim(parser, sign, left, right, sides, varying)
        for sign, left, right in zip(signs, sides, sides[1:], strict=False)
    ]
    return claims, Question(sides[-1].value) if asks else None


def read_value(parser: Parser, tokens: Tokens) -> Expr:
    """An expression that is a whole side or formula."""
    value = parser.expression(tokens)
    _check_use(value, tokens)
    return value


def _without_ranges(parser: Parser, tokens: Tokens) -> Tokens:
    """`…, i = 1, …, n` and `… for x > 0` after a claim are hypotheses."""
    tokens = trimmed(tuple(token for token in unwrapped(tokens) if token.sign not in ("&", "row")))
    if not tokens:
        raise error("the claim is empty")
    tokens = tuple(token._replace(text="forall") if token.sign == "if" else token for token in _without_remark(tokens))
    claim, *later = statements(tokens)
    is_quantified = has(tokens[len(claim) : len(claim) + 2], ["forall"])
    for statement in later:
        is_bound = has(claim, ["=", "~"]) and not has(statement, ["=", "~", "approx", "propto", ":="])
        if not (is_quantified or (has(statement, RELATIONS) and (is_bound or ranges_in(statement)))):
            raise error("give one claim at a time, and its conditions as hypotheses", *statement)
        if has(statement, RELATIONS) or not ranges_in(statement):
            constrain(parser, Statement(statement, ()))
            if not is_quantified and not ranges_in(statement):
                parser.context.assuming.append(statement[0].source[slice(*span_of(statement))])
    return claim


def _without_variable(tokens: Tokens) -> tuple[Tokens, list[Tokens]]:
    r"""Takes the w off a last `\text{const w.r.t. } w`."""
    for at, token in enumerate(tokens[:-1]):
        if token.word in ("constwrt", "constantwrt") and not has(tokens[at:], RELATIONS):
            return (*tokens[:at], token._replace(text="const")), [tokens[at + 1 :]]
    return tokens, []


def _without_remark(tokens: Tokens) -> Tokens:
    r"""A bracket set off by \quad at the end is no factor, but a side condition or an equation's number."""
    last = tokens[-1]
    if len(tokens) < 2 or last.sign != "()" or "quad" not in last.source[tokens[-2].end : last.start]:
        return tokens
    if has(last.inside, RELATIONS):
        return *tokens[:-1], last._replace(kind="sign", text="forall", inside=()), *last.inside
    is_number = all(token.kind == "number" or token.sign in ("*", "star", "dagger") for token in last.inside)
    return trimmed(tokens[:-1]) if is_number else tokens


def _sides(parser: Parser, runs: list[Tokens]) -> list[_Side]:
    sides: list[_Side] = []
    for run in runs:
        is_word = run[-1].word in _CONSTANTS
        is_letter = run[-1].is_letter("C") and not parser.context.knows("C") and _stands_last_only(runs, "C")
        has_constant = (is_word or is_letter) and (is_word if len(run) == 1 else run[-2].sign in ("+", "-"))
        kept = run[:-2] if has_constant else run
        first = unnamed(sides[0].value) if sides else None
        if isinstance(first, t.Optimum) and first.argument and len(first.variables) > 1 and is_just(kept, "()"):
            value: Expr = t.Group(tuple(read_value(parser, item) for item in split(kept[0].inside, ",")))
        else:
            value = read_value(parser, kept) if kept else t.ZERO
        sides.append(_Side(run, value, has_constant))
    return sides


def _stands_last_only(runs: list[Tokens], letter: str) -> bool:
    count = sum(token.is_letter(letter) for run in runs for inner in runs_in(run) for token in inner)
    return count == sum(run[-1].is_letter(letter) for run in runs) and not runs[0][-1].is_letter(letter)


def _claim(
    parser: Parser, sign: Token, left: _Side, right: _Side, chain: list[_Side], varying: Sequence[Tokens]
) -> Claim:
    context, place, span = parser.context, (*left.tokens, *right.tokens), span_of([sign])
    if sign.text in ("in", "notin", ":="):
        raise error(r"this is a hypothesis, not a claim: a claim has =, <, \le, \succ, \approx, \propto or \sim", sign)
    optimum = unnamed(left.value)
    if isinstance(optimum, t.Optimum) and optimum.argument and len(optimum.variables) > 1:
        if not isinstance(right.value, t.Group) or len(right.value.items) != len(optimum.variables) or sign.text != "=":
            raise error("the arg max of several variables equals a tuple with an item for each", *right.tokens)
        pairs = zip(optimum.variables, right.value.items, strict=True)
        return Claim(
            "=", left.value, t.Group(tuple(compare(parser, sign, *pair, place).right for pair in pairs)), span=span
        )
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
        value, decimal = (left, right) if _decimals(parser, right.tokens) is not None else (right, left)
        if (decimals := _decimals(parser, decimal.tokens)) is None:
            raise error(r"\approx can be checked only against a decimal number", sign)
        return Claim("approx", value.value, decimal.value, decimals=decimals, span=span)
    if is_loose or sign.text == "propto":
        variables = tuple(parser.expression(name) for name in varying) or _variables(parser, chain, sign)
        return Claim("constant" if is_loose else "proportional", relation.left, relation.right, variables, span=span)
    first, second = broadcast(context, [relation.left, relation.right])
    return Claim(relation.operator, first, second, span=span)


def _decimals(parser: Parser, tokens: Tokens) -> int | None:
    """How many places a decimal such as 0.25, 2.5 × 10^{-3} or 25% shows."""
    tokens = tokens[1:] if tokens[0].sign in ("+", "-") else tokens
    if len(tokens) == 1 and tokens[0].text.endswith("matrix"):
        places = {_decimals(parser, cell) for cell in split(tokens[0].inside, "&", "row") if cell}
        return places.pop() if len(places) == 1 else None
    if not tokens or tokens[0].kind != "number":
        return None
    digits, rest = tokens[0].text, [token.text for token in tokens[1:]]
    shown, zeros = len(digits.partition(".")[2]), len(digits) - len(digits.rstrip("0"))
    if (
        not shown
        and 0 < zeros < len(digits)
        and not parser.context.choose(tokens[0], "each zero is a digit shown", "the last zeros only fill up")
    ):
        shown = -zeros
    if rest[:1] in (["times"], ["cdot"]) and rest[1:3] == ["10", "^"] and len(rest) == 4:
        power = rational_value(parser.expression(tokens[-1].contents))
        return shown - int(power) if power is not None and power.denominator == 1 else None
    return shown if not rest else shown + 2 if rest == ["%"] else None


def _variables(parser: Parser, chain: list[_Side], sign: Token) -> tuple[Expr, ...]:
    """What stands left of the bar, in the first side that has a density; or else the only symbol."""
    points = [
        list(
            dict.fromkeys(
                point
                for each in _outermost_densities(side.value)
                for point in each.at
                if is_plain(point) and point.free <= side.value.free
            )
        )
        for side in chain
    ]
    densities = [_outermost_densities(side.value) for side in chain]
    for side_points, found in zip(points, densities, strict=True):
        if len(found) == 1 and side_points:
            return tuple(side_points)
    candidates = next((each for each in points if each), None)
    if candidates is None:
        symbols = {symbol for side in chain for symbol in side.value.free}
        candidates = list(symbols - {size for symbol in symbols for size in symbol.free - {symbol}})
    if len(candidates) != 1:
        raise error(
            r"it is unclear which variable the constant is free of: put it left of a bar, as in p(w \mid t)", sign
        )
    return tuple(candidates)


def _outermost_densities(expr: Expr) -> list[t.Density]:
    if isinstance(expr, t.Density):
        return [expr]
    return (
        []
        if isinstance(expr, t.Law)
        else list(dict.fromkeys(each for child in children(expr) for each in _outermost_densities(child)))
    )


def _distributed(parser: Parser, runs: list[Tokens], signs: list[Token]) -> tuple[list[Claim], Question | None]:
    place = next(at for at, sign in enumerate(signs) if sign.text == "~")
    if place != len(signs) - 1 or (place and not has(runs[0], ["given"])):
        raise error(r"\sim stands alone, between a random variable and its distribution", signs[place])
    left = tuple(
        token for run, sign in zip(runs[:-1], [None, *signs], strict=False) for token in ((sign, *run) if sign else run)
    )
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
        if not all(parser.context.sizes.unify(*pair) for pair in zip(law.shape, distribution.shape, strict=True)):
            raise mismatch(parser.context, (*left, *runs[-1]), law, distribution)
    fit(parser.context, t.Relation("=", law, distribution), (*left, *runs[-1]))
    return [Claim("distributed", law, distribution, span=span_of([signs[place]]))], None


def _check_use(value: Expr, place: Tokens) -> None:
    """A family, a distribution and the arg max of several variables are no operands."""
    for parent in walk(t.Neg(value)):
        for child in children(parent):
            if (
                isinstance(child, Symbol)
                and child.family
                and not isinstance(parent, t.Index | t.Law | t.Density | t.Optimum | t.Named | t.Draw | t.At)
            ):
                raise error(f"{child.name} is a family: give it an index", *place)
            if isinstance(unnamed(child), t.Distribution) and not isinstance(
                parent, t.Density | t.Draw | t.Entropy | t.Divergence
            ):
                raise error("a distribution is no value: write its density", *place)
            if isinstance(child, t.Optimum) and child.argument and len(child.variables) > 1 and child != unnamed(value):
                raise error("the arg max of several variables must be a whole side", *place)
