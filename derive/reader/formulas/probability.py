"""Which letters are probabilistic operators here; probabilities, entropies and divergences."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from derive.printer import latex
from derive.reader.formulas.distributions import (
    DISTRIBUTION_LETTERS,
    distribution_name,
    names_distribution,
    read_density,
    read_distribution,
)
from derive.reader.formulas.fitting import fit
from derive.reader.formulas.laws import (
    conditions_or_items,
    is_condition,
    is_random_name,
    law_of,
    observation,
    random_items,
    read_law,
)
from derive.reader.formulas.moments import DRAW_SOMETHING, read_moment
from derive.reader.formulas.names import whole_name
from derive.reader.spelling import spell
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, cut, error, has, is_just, runs_in, split
from derive.tree import nodes as t
from derive.tree.build import conjunction, subtract
from derive.tree.distributions import support
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import root_symbol, unnamed

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_OPERATORS = {
    "E": "mean", r"\mathbb{E}": "mean", "var": "variance", "V": "variance", r"\mathbb{V}": "variance",
    "cov": "variance", "sd": "deviation", "std": "deviation", "se": "deviation",
    "corr": "correlation", "cor": "correlation",
    "P": "chance", r"\mathbb{P}": "chance", "pr": "chance", "prob": "chance", "p": "density", "f": "density",
    "F": "cumulative", "H": "entropy", "h": "entropy", r"\mathbb{H}": "entropy", r"\mathcal{H}": "entropy",
    "kl": "divergence", "D": "divergence", r"\mathbb{D}": "divergence", "I": "information",
}  # fmt: skip
_DENSITY_LETTERS = DISTRIBUTION_LETTERS | {"N": "normal", "t": "student"}
LETTERS = frozenset([*_OPERATORS, *_DENSITY_LETTERS])
"""Those that an operator may start with."""


def read_operator(parser: Parser, cursor: Cursor, namesake: Symbol | None) -> Expr | None:
    """None if no probabilistic operator starts here. `namesake` is the user's symbol with the same name, if any."""
    start, head = cursor.place, cursor.peek()
    if head.is_letter(r"\phi", r"\varphi") and namesake is None and has(cursor.peek(1).inside, ["given", ";"]):
        return read_density(parser, cursor, "normal", None)
    if (named := distribution_name(head, _DENSITY_LETTERS)) is not None:
        return read_density(parser, cursor, named, namesake)
    is_belief = head.is_letter(r"\pi") and namesake is None and _is_prior_or_posterior(parser, cursor.peek(1))
    operator = "density" if is_belief else _OPERATORS.get(head.word or head.text)
    if operator is None:
        return None
    cursor.next()
    below, above = cursor.scripts()
    if operator == "density" and not below and namesake is None and parser.context.draws:
        below = _variable_of_value(parser, head, cursor.peek())
    is_plain_letter = len(head.text) == 1 and not head.upright
    inside: Tokens
    if cursor.sign not in (*BRACKETS, "{}"):
        if operator not in ("mean", "variance") or (
            is_plain_letter and not _is_bare_mean(parser, head, cursor, namesake)
        ):
            return None
        inside, group = (), head
    else:
        inside = (group := cursor.next()).inside
        if not inside or (is_plain_letter and not _is_about_chance(parser, head, group, below, namesake)):
            return None
    place = cursor.since(start)
    if operator == "divergence":
        value = _divergence(parser, group)
    elif operator == "entropy":
        value = _entropy(parser, inside, group)
    elif operator == "information":
        value = _information(parser, inside)
    elif operator in ("chance", "density", "cumulative"):
        value = _probability(parser, operator, inside, below, group)
    else:
        if operator == "mean" and inside and _takes_product(parser, group, cursor):
            inside, cursor.place = (), cursor.place - 1
        value = read_moment(parser, operator, inside or cursor, below, place)
    return parser.raise_to(value, above) if above else value


def _is_prior_or_posterior(parser: Parser, bracket: Token) -> bool:
    """Of the bracket after an undeclared π."""
    if bracket.sign == "()" and is_random_name(parser, bracket.inside):
        return parser.context.choose(bracket, "π(…) is a density", "π(…) is a product")
    return has(bracket.inside, ["given"])


def _variable_of_value(parser: Parser, head: Token, bracket: Token) -> Tokens:
    """The X of p(x) and of f(x; θ), where X is drawn and x is not. A plain f(x) may be any function."""
    point, *given = split(bracket.inside, "given", ";")
    if len(point) != 1 or not point[0].text.islower() or not (given or head.is_letter("p")):
        return ()
    variable = (point[0]._replace(text=point[0].text.upper()),)
    return variable if is_random_name(parser, variable) and not is_random_name(parser, point) else ()


def _is_bare_mean(parser: Parser, head: Token, cursor: Cursor, namesake: Symbol | None) -> bool:
    """As in E X² and E‖X‖."""
    has_operand = cursor.peek().kind != "sign" or cursor.sign in ("frac", "sum", "prod", "sqrt")
    if not (head.text == "E" and namesake is None and parser.context.draws and has_operand):
        return False
    return parser.context.choose(head, "E is an expectation", "E is a factor")


def _takes_product(parser: Parser, group: Token, cursor: Cursor) -> bool:
    """As in E(x + y)² and E(x − m)(y − n). Also in E[x − m]², unless the same formula has an (x − m)² too."""
    is_factor = cursor.peek().kind == "letter" and is_random_name(parser, (cursor.peek(),))
    if not (is_factor or cursor.sign in ("^", "'", "()", "[]")) or has(group.inside, ["given"]):
        return False
    signs = [sign.text for sign in cut(group.inside[1:], ["+", "-"])[1]]
    if not (signs if group.sign == "()" else signs == ["-"] and not _is_raised_elsewhere(group)):
        return False
    return not parser.context.choose(group, "E ends with its bracket", "E takes the whole product, as in E[(x − m)²]")


def _is_raised_elsewhere(group: Token) -> bool:
    pairs = (pair for run in runs_in(tokenise(group.source)) for pair in pairwise(run))
    text = spell(group.inside)
    return any(each.sign == "()" and after.sign == "^" and spell(each.inside) == text for each, after in pairs)


def _information(parser: Parser, inside: Tokens) -> Expr:
    left, right = (random_items(parser, side) for side in split(inside, ";" if has(inside, [";"]) else ","))
    left_entropy, right_entropy, joint = (t.Entropy(law_of(parser, each)) for each in (left, right, left + right))
    return t.Add((left_entropy, right_entropy, t.Neg(joint)))


def _is_about_chance(parser: Parser, head: Token, group: Token, below: Tokens, namesake: Symbol | None) -> bool:
    """Whether a plain letter such as p, E or H before this bracket is the operator."""
    context, inside, operator = parser.context, group.inside, _OPERATORS[head.text]
    if operator == "divergence":
        if group.sign == "[]" and context.draws and namesake is None:
            context.doubts.append(r"D[…] is read as a product: write a variance as \operatorname{Var}")
        return has(inside, ["against"]) or "".join(token.text for token in below).lower() == "kl"
    if operator == "information":
        if has(inside, [";"]):
            return len(split(inside, ";")) == 2
        if context.draws and namesake is None and whole_name(inside) and not parser.read_ahead(inside).shape.is_matrix:
            context.doubts.append("I(…) is read as a product: write an information as the expectation that it is")
        pair = split(inside, ",")
        return len(pair) == 2 and namesake is None and all(is_random_name(parser, item) for item in pair)
    if head.is_letter("f", "F"):
        is_density = head.text == "f" and namesake is None and has(inside, ["given", ";"]) and bool(context.draws)
        return context.is_random(parser.expression(split(below, "given", ",")[0])) if below else is_density
    if has(inside, RELATIONS | {"given", "and", "or"}):
        return True
    if operator == "entropy" and namesake is None and names_distribution(parser, inside):
        return True
    if operator == "mean" and namesake is None and (below or group.sign == "[]" or context.draws):
        return True
    values = [parser.read_ahead(item) for item in split(inside, ",", ";") if not is_just(item, "...")]
    if operator == "entropy" and namesake is None and all(map(_may_be_distribution, values)):
        return True
    if not any(map(context.is_random, values)) and not (below and context.is_random(parser.expression(below))):
        return False
    are_names = all(isinstance(value, Symbol | t.Index | t.Named) for value in values)
    if operator in ("density", "chance") and not (below or are_names):
        return False
    if namesake is None or len(values) > 1:
        return True
    if operator == "density":
        return context.choose(group, "p(…) is a density", "p(…) is a product")
    readings = "a declared letter before a bracket is a factor", "it is an operator"
    return group.sign == "[]" and not context.choose(group, *readings)


def _may_be_distribution(value: Expr) -> bool:
    return value.shape.is_vector or isinstance(unnamed(value), t.Distribution)


def _probability(parser: Parser, operator: str, inside: Tokens, below: Tokens, group: Token) -> Expr:
    context = parser.context
    head, *given = split(inside, "given", ";")
    items = conditions_or_items(parser, head or (group,))
    subject = random_items(parser, split(below, "given")[0])[0] if below else None
    if subject and context.is_random(subject) and not has(head, RELATIONS):  # f_X(x) and F_X(x)
        if has(below, ["given", ","]) or len(items) != 1:
            raise error(r"write this density as p(x \mid y), with the random variables inside", *below)
        if operator == "cumulative":
            return _chance(parser, [fit(context, t.Relation("<=", subject, items[0]), head)], given)
        _keep_to_support(parser, subject, items[0])
        return fit(context, t.Density(law_of(parser, [subject], given), tuple(items)), inside)
    if not all(map(context.is_random, items)):
        raise error(f"nothing here is random: {DRAW_SOMETHING}", *head)
    pairs = [pair for item in items if (pair := observation(context, item))]
    are_values = len(pairs) == len(items)
    for variable, point in pairs:
        _keep_to_support(parser, variable, point)
    if all(map(is_condition, items)) and not (operator == "density" and are_values):
        return _chance(parser, items, given)
    if not are_values:
        raise error("an event and a density cannot stand in one bracket", *head)
    return t.Density(law_of(parser, [value for value, _ in pairs], given), tuple(point for _, point in pairs))


def _keep_to_support(parser: Parser, variable: Expr, point: Expr) -> None:
    """The undeclared x of f_X(x) or of P(X = x) may stand for the values of X only."""
    context, symbol = parser.context, root_symbol(variable)
    is_open = point in context.shapeless and point not in context.declared and point not in parser.bound.values()
    if not (is_open and context.subject and symbol in context.draws):
        return
    bounds = support(context.draws[symbol].distribution, point)
    bounds = tuple(each for each in bounds if each.free.isdisjoint([*context.draws, *context.draws[symbol].indices]))
    readings = f"{latex(point)} is any number", f"{latex(point)} is a value that {symbol.name} can take"
    if bounds and not context.choose_once(*readings):
        context.facts += bounds


def _chance(parser: Parser, events: list[Expr], given: list[Tokens]) -> Expr:
    return t.Expectation(law_of(parser, [t.Indicator(conjunction(events))], given))


def _entropy(parser: Parser, inside: Tokens, group: Token) -> Expr:
    if not has(inside, ["given", ","]):
        return t.Entropy(read_distribution(parser, inside, group))
    if not has(inside, ["given"]) and not all(map(parser.context.is_random, items := random_items(parser, inside))):
        if len(items) != 2 or not all(item.shape.is_vector for item in items):
            raise error("an entropy is of random variables, of a distribution or of probabilities", group)
        left, right = (t.Distribution("categorical", (item,)) for item in items)  # the cross-entropy
        return t.Add((t.Entropy(left), fit(parser.context, t.Divergence(left, right), (group,))))
    law = read_law(parser, inside, group)
    averaged = [value for value, point in zip(law.observed, law.at, strict=True) if value == point]
    readings = "H(x | y) is averaged over y", "H(x | y) is taken at the value of y"
    if not averaged or not parser.context.choose(group, *readings):
        return t.Entropy(law)
    kept = [pair for pair in zip(law.observed, law.at, strict=True) if pair[0] != pair[1]]
    rest = replace(law, observed=tuple(pair[0] for pair in kept), at=tuple(pair[1] for pair in kept))
    joint, conditions = replace(rest, values=(*law.values, *averaged)), replace(rest, values=tuple(averaged))
    return subtract(t.Entropy(joint), t.Entropy(conditions))


def _divergence(parser: Parser, group: Token) -> Expr:
    sides = split(group.inside, "against", "given", ",", ";")
    if len(sides) != 2:
        raise error(r"a divergence is written \mathrm{KL}(p \,\|\, q)", group)
    return fit(parser.context, t.Divergence(*(read_distribution(parser, side, group) for side in sides)), (group,))
