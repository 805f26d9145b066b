"""Which letters are probabilistic operators here; probabilities, entropies and divergences."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from derive.reader.formulas import series
from derive.reader.formulas.distributions import (
    DISTRIBUTION_LETTERS,
    distribution_name,
    names_distribution,
    read_density,
    read_distribution,
)
from derive.reader.formulas.fitting import fit
from derive.reader.formulas.laws import conditions_or_items, law_of, random_items, read_law
from derive.reader.formulas.moments import read_moment
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, error, has, split
from derive.tree import nodes as t
from derive.tree.build import conjunction, subtract
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import unnamed

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

_OPERATORS = {
    "E": "mean", r"\mathbb{E}": "mean", "var": "variance", "V": "variance", r"\mathbb{V}": "variance",
    "cov": "variance", "sd": "deviation", "std": "deviation", "corr": "correlation", "cor": "correlation",
    "P": "chance", r"\mathbb{P}": "chance", "pr": "chance", "prob": "chance", "p": "density", "f": "density",
    "F": "cumulative", "H": "entropy", "h": "entropy", r"\mathbb{H}": "entropy", r"\mathcal{H}": "entropy",
    "kl": "divergence", "D": "divergence", r"\mathbb{D}": "divergence", "I": "information",
}  # fmt: skip


def read_operator(parser: Parser, cursor: Cursor, namesake: Symbol | None) -> Expr | None:
    """None if no probabilistic operator starts here. `namesake` is the user's symbol with the same name, if any."""
    start, head = cursor.place, cursor.peek()
    if (named := distribution_name(head, DISTRIBUTION_LETTERS | {"N": "normal", "t": "student"})) is not None:
        return read_density(parser, cursor, named, namesake)
    operator = _OPERATORS.get(head.word or head.text)
    if operator is None:
        return None
    cursor.next()
    below, above = cursor.scripts()
    is_plain_letter = len(head.text) == 1 and not head.upright
    inside: Tokens
    if cursor.peek().sign not in (*BRACKETS, "{}"):
        if is_plain_letter or operator not in ("mean", "variance"):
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
        left, right = (random_items(parser, side) for side in split(inside, ";"))
        left_entropy, right_entropy, joint = (t.Entropy(law_of(parser, each)) for each in (left, right, left + right))
        value = t.Add((left_entropy, right_entropy, t.Neg(joint)))
    elif operator in ("chance", "density", "cumulative"):
        value = _probability(parser, operator, inside, below, group)
    else:
        is_loose = (
            operator == "mean" and group.sign == "()" and has(inside[1:], ["+", "-"]) and cursor.peek().sign == "^"
        )
        if (
            is_loose
            and not has(inside, ["given"])
            and not parser.context.choose(group, "E(x − m)² is a squared mean", "E(x − m)² is a mean square")
        ):
            inside = (group, cursor.next(), cursor.next())
        value = read_moment(parser, operator, inside or cursor, below, place)
    return parser.raise_to(value, above) if above else value


def _is_about_chance(parser: Parser, head: Token, group: Token, below: Tokens, namesake: Symbol | None) -> bool:
    """Whether a plain letter such as p, E or H before this bracket is the operator."""
    context, inside, operator = parser.context, group.inside, _OPERATORS[head.text]
    if operator == "divergence":
        return has(inside, ["against"]) or "".join(token.text for token in below).lower() == "kl"
    if operator == "information":
        return len(split(inside, ";")) == 2
    if head.is_letter("f", "F"):
        is_density = head.text == "f" and namesake is None and has(inside, ["given", ";"]) and bool(context.draws)
        return context.is_random(parser.expression(split(below, "given", ",")[0])) if below else is_density
    if has(inside, RELATIONS | {"given", "and", "or"}):
        return True
    if operator == "entropy" and namesake is None and names_distribution(parser, inside):
        return True
    values = [value for value in series.read_listed(parser, split(inside, ",", ";")) if value]
    if below and operator == "mean" and namesake is None:
        return True
    if (
        operator == "entropy"
        and namesake is None
        and all(value.shape.is_vector or isinstance(unnamed(value), t.Distribution) for value in values)
    ):
        return True
    if not any(map(context.is_random, values)) and not (below and context.is_random(parser.expression(below))):
        return False
    if (
        operator in ("density", "chance")
        and not below
        and not all(isinstance(value, Symbol | t.Index | t.Named) for value in values)
    ):
        return False
    if namesake is None or len(values) > 1:
        return True
    if operator == "density":
        return context.choose(group, "p(…) is a density", "p(…) is a product")
    return group.sign == "[]" and not context.choose(
        group, "a declared letter before a bracket is a factor", "it is an operator"
    )


def _probability(parser: Parser, operator: str, inside: Tokens, below: Tokens, group: Token) -> Expr:
    context = parser.context
    head, *given = split(inside, "given", ";")
    items = conditions_or_items(parser, head or (group,))
    if (
        below
        and context.is_random(subject := random_items(parser, split(below, "given")[0])[0])
        and not has(head, RELATIONS)
    ):
        if has(below, ["given", ","]) or len(items) != 1:
            raise error(r"write this density as p(x \mid y), with the random variables inside", *below)
        if operator == "cumulative":
            return t.Expectation(
                law_of(parser, [t.Indicator(fit(context, t.Relation("<=", subject, items[0]), head))], given)
            )
        return fit(context, t.Density(law_of(parser, [subject], given), tuple(items)), inside)
    if not all(map(context.is_random, items)):
        raise error(r"nothing here is random: add a hypothesis such as x \sim \mathcal{N}(0, 1)", *head)
    conditions = [item for item in items if isinstance(item, t.Relation | t.Logic | t.OneOf | t.Belongs)]
    are_values = all(
        isinstance(each, t.Relation) and each.operator == "=" and not context.is_random(each.right)
        for each in conditions
    )
    if len(conditions) == len(items) and not (operator == "density" and are_values):
        return t.Expectation(law_of(parser, [t.Indicator(conjunction(conditions))], given))
    if not are_values:
        raise error("an event and a density cannot stand in one bracket", *head)
    pairs = [(item.left, item.right) if isinstance(item, t.Relation) else (item, item) for item in items]
    return t.Density(law_of(parser, [value for value, _ in pairs], given), tuple(point for _, point in pairs))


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
    if not averaged or not parser.context.choose(
        group, "H(x | y) is averaged over y", "H(x | y) is taken at the value of y"
    ):
        return t.Entropy(law)
    kept = [pair for pair in zip(law.observed, law.at, strict=True) if pair[0] != pair[1]]
    rest = replace(law, observed=tuple(pair[0] for pair in kept), at=tuple(pair[1] for pair in kept))
    return subtract(
        t.Entropy(replace(rest, values=(*law.values, *averaged))), t.Entropy(replace(rest, values=tuple(averaged)))
    )


def _divergence(parser: Parser, group: Token) -> Expr:
    sides = split(group.inside, "against", "given", ",", ";")
    if len(sides) != 2:
        raise error(r"a divergence is written \mathrm{KL}(p \,\|\, q)", group)
    return fit(parser.context, t.Divergence(*(read_distribution(parser, side, group) for side in sides)), (group,))
