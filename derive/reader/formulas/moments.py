"""Expectations and variances, and what their subscripts say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from derive.reader.context import Definition, ancestry
from derive.reader.formulas.conditions import scalar_condition
from derive.reader.formulas.definitions import gradient_pattern, pattern
from derive.reader.formulas.distributions import (
    DISTRIBUTION_LETTERS,
    distribution_name,
    is_on_simplex,
    read_distribution,
)
from derive.reader.formulas.fitting import demand_array, fit, fit_product
from derive.reader.formulas.integrals import bind_variable
from derive.reader.formulas.laws import law_of, random_items
from derive.reader.formulas.names import look_up, whole_name
from derive.reader.tokens import Cursor, Tokens, cut, error, has, is_just, split
from derive.tree import nodes as t
from derive.tree.build import apply, multiply
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import unnamed

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser

DRAW_SOMETHING = r"add a hypothesis such as x \sim \mathcal{N}(0, 1)"
_EVENTS = ("<", "<=", ">", ">=", "in", "!=")
_COUNTS = {"mean": (1,), "deviation": (1,), "variance": (1, 2), "correlation": (2,)}
"""How many values each operator takes. A variance of two is their covariance."""


class _Measure(NamedTuple):
    """What the subscript of an expectation adds: conditions, a draw of its own, or a density to weigh with."""

    parser: Parser
    given: Sequence[Tokens] = ()
    draw: t.Draw | None = None
    weight: tuple[Symbol, Expr] | None = None


def read_moment(parser: Parser, operator: str, inside: Tokens | Cursor, below: Tokens, place: Tokens) -> Expr:
    context = parser.context
    measure = _measure(parser, below) if below else _Measure(parser)
    inner, given = measure.parser, [*measure.given]
    if isinstance(inside, Cursor):
        values = [inner.product(inside, _is_at_operator)]
    else:
        (head, *conditions), signs = cut(inside, ["given", ";"])
        values = [inner.expression(item, place[0]) for item in split(head, ",")]
        if operator == "mean" and has(tuple(signs[:1]), [";"]) and has(conditions[0], _EVENTS):  # E[X; X > 1]
            values[0] = multiply(values[0], t.Indicator(scalar_condition(inner, conditions.pop(0))))
        given += conditions
    if len(values) not in _COUNTS[operator]:
        raise error("this operator has the wrong number of arguments", *place)
    if measure.weight:
        if operator != "mean" or given:
            raise error("under a density that is not a named one, only a plain expectation can be read", *place)
        variable, density = measure.weight
        integrand = fit_product(context, [density, values[0]], place)
        return t.Integral(integrand, variable, None, None, context.domain([variable]))
    if measure.draw:
        outer, context.draws = context.draws, {measure.draw.symbol: measure.draw}
        try:
            law = law_of(inner, values, given)
        finally:
            context.draws = outer
    else:
        law = law_of(inner, values, given)
        law = _only_over(parser, law, below) if below else law
    if not law.model:
        context.doubts.append(f"nothing inside an expectation is random: {DRAW_SOMETHING}")
        symbols = {symbol for value in values for symbol in value.free}
        if symbols.difference(context.declared, parser.running, context.counts):
            raise error(f"nothing here is random: {DRAW_SOMETHING}", *place)
    if operator == "mean":
        return t.Expectation(law)
    covariance = fit(context, t.Covariance(law), place)
    if operator == "correlation":
        return t.Div(covariance, apply("sqrt", multiply(*(t.Covariance(_of_one(law, value)) for value in values))))
    return covariance if operator == "variance" else apply("sqrt", covariance)


def _is_at_operator(cursor: Cursor) -> bool:
    token = cursor.peek(cursor.sign in ("cdot", "times", "/"))
    return token.text.startswith(r"\mathbb") or token.is_letter("E") or token.word in ("var", "cov")


def _of_one(law: t.Law, value: Expr) -> t.Law:
    return replace(law, values=(value,), model=ancestry(law.model, (value, *law.events, *law.observed)))


def _measure(parser: Parser, below: Tokens) -> _Measure:
    context = parser.context
    sides = split(below, "~")
    if len(sides) > 2 or not all(sides):
        raise error(r"write this subscript as in \mathbb{E}_{z \sim q}", *below)
    source = sides[-1]
    if len(source) == 2 and source[0].is_letter("p") and source[1].sign == "()" and not context.knows("p"):
        return _Measure(parser, split(source[1].inside, "given")[1:])
    named = whole_name(source[:-1] if is_just(source[-1:], "()") else source)
    found = look_up(parser, named[0]) if named else None
    definition = found.entry if found and isinstance(found.entry, Definition) and found.entry.parameters else None
    is_named = len(source) == 2 and distribution_name(source[0], DISTRIBUTION_LETTERS)
    if len(sides) == 1 and not (definition or is_named):
        return _Measure(parser, split(below, "given")[1:])
    if len(sides) == 2:
        written = sides[0]
    elif is_just(source[-1:], "()"):
        written = split(source[-1].inside, "given", ";", ",")[0]
    else:
        written = definition.parameters[0]  # type: ignore[union-attr, index]
    if source[0].is_letter("p") and len(source) == 1 and found is None:
        return _Measure(parser)
    inner, variable = bind_variable(parser, written, below[0])
    if definition and not isinstance(unnamed(pattern(parser, definition)), t.Density):
        point, density = gradient_pattern(parser, definition, variable)
        return _Measure(inner.binding(variable.name, point), weight=(point, density))
    distribution = read_distribution(parser, source, below[0])
    if isinstance(distribution, t.Law):
        raise error(r"write the condition inside, as in \mathbb{E}[f(z) \mid x]", *below)
    if not distribution.shape.is_scalar:
        demand_array(context, variable, len(distribution.shape.axes))
    if distribution.name == "categorical":
        inner = inner.binding(variable.name, variable, (ONE, distribution.parameters[0].shape.rows))
    return _Measure(inner, draw=fit(context, t.Draw(variable, distribution), below))


def _only_over(parser: Parser, law: t.Law, below: Tokens) -> t.Law:
    """E_x holds the other random variables fixed; E_θ only says which parameter is meant; E_q names a distribution."""
    context = parser.context
    subject = split(split(below, "~")[0], "given")[0]
    if subject[0].is_letter("p") and not context.knows("p"):
        if len(subject) == 1:
            return law
        subject = split(subject[-1].inside, "given")[0]
    items = random_items(parser, subject)
    inside = [symbol for symbol in context.draws if any(symbol in value.free for value in law.values)]
    if all(map(context.is_random, items)):
        varied = {symbol for item in [*items, *law.observed] for symbol in item.free}
        fixed = tuple(symbol for symbol in inside if symbol not in varied)
        are_parameters = any(not varied.isdisjoint(context.draws[each].distribution.free) for each in fixed)
        if are_parameters and not context.choose_once("the subscript is averaged over", "the subscript is given"):
            return replace(law, observed=(*law.observed, *items), at=(*law.at, *items))
        return replace(law, observed=law.observed + fixed, at=law.at + fixed)
    named = unnamed(items[0])
    if isinstance(named, t.Distribution) or (named.shape.is_vector and is_on_simplex(parser, named)):
        distribution = named if isinstance(named, t.Distribution) else t.Distribution("categorical", (items[0],))
        if any(draw.distribution == distribution for draw in law.model):
            return law
        if len(inside) != 1 or law.observed or context.draws[inside[0]].indices:
            raise error(r"say which variable has this distribution, as in \mathbb{E}_{z \sim q}", *below)
        return replace(law, model=(fit(context, t.Draw(inside[0], distribution), below),))
    if not any(items[0].free <= draw.free for draw in law.model):
        raise error(r"nothing says what this subscript is: write it as in \mathbb{E}_{z \sim q}, and define q", *below)
    return law
