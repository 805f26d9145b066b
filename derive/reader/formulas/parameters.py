"""The parameters of a distribution: their labels, and what they show of undeclared names."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from derive.reader.formulas.fitting import as_variances, demand_array
from derive.reader.formulas.names import whole_name
from derive.reader.inference import stem
from derive.reader.tokens import Token, Tokens, error, split
from derive.tree import nodes as t
from derive.tree.build import zeros
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.nodes import ONE, ZERO, Expr
from derive.tree.traversal import root_symbol, walk

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


_LABELS: dict[str, tuple[str, Callable[[Expr], Expr] | None]] = {
    "scale": ("rate", lambda scale: t.Div(ONE, scale)),
    "rate": ("scale", lambda rate: t.Div(ONE, rate)),
    "var": ("variance", None),
    r"\sigma^2": ("variance", None),
    **dict.fromkeys(("sd", r"\sigma"), ("variance", lambda deviation: t.Power(deviation, t.TWO))),
}
"""The labels that are not the name of a parameter: which one each gives, and how."""
_DEVIATIONS = (r"\sigma", r"\tau", "s")


def read_parameters(parser: Parser, name: str, items: list[Tokens], head: Token) -> list[Expr]:
    """In the distribution's own order and terms, also where they are labelled, as in `scale = 2` or `σ = 3`."""
    wanted = list(DISTRIBUTIONS[name].parameters)
    values: dict[str, Expr] = {}
    for usual, item in zip(wanted, items, strict=True):
        *labels, written = split(item, "=")
        label = "".join(token.word or token.text for each in labels for token in each)
        meant, convert = (label, None) if label in wanted else _LABELS.get(label, (usual, None))
        if meant not in wanted or meant in values or (label not in (*wanted, *_LABELS) and _is_unclear(labels, wanted)):
            raise error(f"{DISTRIBUTIONS[name].latex} takes: {', '.join(wanted)}", *item)
        value = parser.expression(written, head)
        values[meant] = convert(value) if convert else value
    return [values[each] for each in wanted]


def _is_unclear(labels: list[Tokens], wanted: list[str]) -> bool:
    """A letter goes by its place, except where books differ: a β or a τ may be a rate, a scale or a precision."""
    if not labels:
        return False
    letter = labels[0][0] if len(labels) == 1 and whole_name(labels[0]) else None
    if not letter or letter.kind == "word":
        return True
    if "rate" in wanted:
        return not letter.is_letter(r"\lambda", r"\alpha", "k")
    return "mean" in wanted and not letter.is_letter(r"\mu", r"\Sigma")


def normal_parameters(parser: Parser, mean: Expr, spread: Expr, point: Expr | None) -> list[Expr]:
    context = parser.context
    is_sigma = (root := root_symbol(spread)) is not None and root.name.startswith(r"\Sigma")
    if is_sigma or mean.shape.is_vector or (point is not None and point.shape.is_vector):
        demand_array(context, spread, 2)
    if mean.shape.is_vector and (diagonal := as_variances(context, spread)):
        spread = diagonal
    if spread.shape.is_matrix:
        demand_array(context, mean, 1)
        mean = zeros(t.Shape(spread.shape.rows, ONE)) if mean == ZERO else mean
    for square in (each for each in walk(spread) if isinstance(each, t.Power) and each.exponent == t.TWO):
        root = root_symbol(square)
        if root and root in context.shapeless and root not in context.declared and stem(root.name) in _DEVIATIONS:
            context.declared.add(root)
            context.facts.append(t.Relation(">", root, ZERO))
            context.assuming.append(f"{root.name} > 0")
    return [mean, spread]
