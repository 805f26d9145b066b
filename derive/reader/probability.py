"""Distributions, densities, expectations, probabilities, entropies and divergences."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derive.reader import series
from derive.reader.conditions import all_of, read_conditions
from derive.reader.context import Definition
from derive.reader.definitions import gradient_pattern, pattern
from derive.reader.fitting import demand_array, fit, fit_product
from derive.reader.names import look_up, whole_name
from derive.reader.tokens import BRACKETS, RELATIONS, Cursor, Token, Tokens, cut, error, has, is_just, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import apply, multiply, subtract, zeros
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import root_symbol, unnamed

if TYPE_CHECKING:
    from derive.reader.parser import Parser

_ALIASES = {alias: name for name, kind in DISTRIBUTIONS.items() for alias in kind.aliases.split()}
_LETTERS = {
    r"\mathcal{N}": "normal", r"\mathcal{U}": "uniform", r"\mathcal{W}": "wishart", r"\mathcal{B}": "binomial",
    r"\mathcal{G}": "gamma", r"\chi": "chi_squared",
}  # fmt: skip
_LETTERS_AFTER_SIM = _LETTERS | {"N": "normal", "U": "uniform", "W": "wishart", r"\Gamma": "gamma", "t": "student"}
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
    if (named := _distribution_name(head, _LETTERS | {"N": "normal", "t": "student"})) is not None:
        return _named_density(parser, cursor, named, namesake)
    operator = _OPERATORS.get(head.word or head.text)
    if operator is None:
        return None
    cursor.next()
    below, above = cursor.scripts()
    is_plain_letter = len(head.text) == 1 and not head.upright
    if cursor.peek().sign not in (*BRACKETS, "{}"):
        if is_plain_letter or operator not in ("mean", "variance"):
            return None
        inside, group = (), head
    else:
        inside = (group := cursor.next()).inside
        if not inside or (is_plain_letter and not _is_about_chance(parser, operator, group, below, namesake)):
            return None
    place = cursor.since(start)
    if operator == "divergence":
        value = _divergence(parser, group)
    elif operator == "entropy":
        value = _entropy(parser, inside, group)
    elif operator == "information":
        left, right = (_items(parser, side) for side in split(inside, ";"))
        left_entropy, right_entropy, joint = (t.Entropy(law_of(parser, each)) for each in (left, right, left + right))
        value = t.Add((left_entropy, right_entropy, t.Neg(joint)))
    elif operator in ("chance", "density", "cumulative"):
        value = _probability(parser, operator, inside, below, group)
    else:
        value = _moment(parser, operator, inside or cursor, below, place)
    return parser.raise_to(value, above) if above else value


def read_distribution(parser: Parser, tokens: Tokens, around: Token) -> t.Distribution | t.Law:
    """Where only a distribution can stand: after ∼, or inside KL."""
    tokens = unwrapped(tokens)
    if not tokens:
        raise error("a distribution is missing here", around)
    if (name := _distribution_name(tokens[0], _LETTERS_AFTER_SIM)) and len(tokens) > 1:
        cursor = Cursor(tokens)
        distribution, _ = _named(parser, cursor, name)
        if cursor:
            raise error("nothing may follow the distribution", *cursor.rest)
        return distribution
    if (named := whole_name(tokens)) and (found := look_up(parser, named[0])):
        if isinstance(found.entry, Definition) and found.entry.parameters:
            tokens = (*tokens, tokens[0]._replace(kind="group", text="()", inside=found.entry.parameters[0]))
    if tokens[0].kind == "word" and look_up(parser, whole_name(tokens[:1])[0]) is None:  # type: ignore[index]
        known = ", ".join(kind.latex.removeprefix(r"\mathrm").strip("{}") for kind in list(DISTRIBUTIONS.values())[1:])
        raise error(rf"this distribution is not known; these are: \mathcal{{N}}, {known}", tokens[0])
    value = unnamed(parser.expression(tokens))
    if isinstance(value, t.Distribution):
        return value
    if isinstance(value, t.Density) and all(isinstance(point, Symbol) for point in value.at):
        return value.distribution
    demand_array(parser.context, value, 1)
    if parser.context.is_random(value) and not (value.shape.is_vector and _is_on_simplex(parser, value)):
        return law_of(parser, [value])
    if value.shape.is_vector:
        return t.Distribution("categorical", (value,))
    raise error("a distribution or a vector of probabilities should stand here", *tokens)


def distribution_or_expression(parser: Parser, tokens: Tokens) -> Expr:
    """The right side of a definition, as in q := N(m, s²)."""
    is_named = (
        len(tokens) > 1 and _distribution_name(tokens[0], _LETTERS) and tokens[0].word not in ("exp", "beta", "gamma")
    )
    if is_named and tokens[-1].sign == "()" and len(tokens) == 2 and not has(tokens[1].inside, ["given", ";"]):
        return read_distribution(parser, tokens, tokens[0])
    return parser.expression(tokens, None)


def read_law(parser: Parser, tokens: Tokens, around: Token) -> t.Law:
    """`a, b | c`."""
    values, *given = split(tokens, "given", ";")
    if not values:
        raise error("a random variable is missing here", around)
    return law_of(parser, _items(parser, values), given)


def law_of(parser: Parser, values: Sequence[Expr], given: Sequence[Tokens] = ()) -> t.Law:
    context = parser.context
    events, observed, at = [], [], []
    for item in (item for tokens in given for item in _conditions_or_items(parser, tokens)):
        is_condition = isinstance(item, t.Relation | t.Logic | t.OneOf | t.Belongs)
        if not context.is_random(item):
            if is_condition:
                raise error("nothing in this condition is random: make it a hypothesis", *given[0])
        elif isinstance(item, t.Relation) and item.operator == "=" and not context.is_random(item.right):
            observed.append(item.left)
            at.append(item.right)
        elif is_condition:
            events.append(item)
        else:
            observed.append(item)
            at.append(item)
    model = context.ancestry([*values, *events, *observed])
    return t.Law(tuple(values), model, tuple(events), tuple(observed), tuple(at))


def _distribution_name(head: Token, letters: dict[str, str]) -> str | None:
    if head.kind == "word":
        return (
            None
            if head.text == "exp" and not head.upright and letters is not _LETTERS_AFTER_SIM
            else _ALIASES.get(head.word)
        )
    return letters.get(head.text) if head.kind == "letter" else None


def _named_density(parser: Parser, cursor: Cursor, name: str, namesake: Symbol | None) -> Expr | None:
    start, head = cursor.place, cursor.next()
    below, above = cursor.scripts()
    bracket = cursor.peek()
    has_bar = bracket.sign in BRACKETS and has(bracket.inside, ["given", ";"])
    has_point = bracket.sign == "()" and len(split(bracket.inside, ",")) + bool(below) > len(
        DISTRIBUTIONS[name].parameters
    )
    if head.is_letter("t"):
        has_point = (
            has_point
            and bool(below)
            and namesake is None
            and not any(each.text in parser.bound for each in below)
            and below[0].is_letter(r"\nu")
        )
    if head.is_letter(r"\chi") and not above or not (has_bar or has_point):
        if head.is_letter(r"\mathcal{N}") or (
            head.kind == "word" and head.word not in ("exp", "beta", "gamma") and bracket.sign == "()"
        ):
            raise error(
                rf"a distribution is no value: its density is written {DISTRIBUTIONS[name].latex}(x \mid …)",
                head,
                bracket,
            )
        return None
    cursor.place = start
    distribution, point = _named(parser, cursor, name)
    assert point is not None
    if not distribution.shape.is_scalar:
        demand_array(parser.context, point, len(distribution.shape.axes))
        point = zeros(distribution.shape) if point == ZERO else point
    elif name == "categorical" and point.shape.is_vector:  # one-hot
        distribution = t.Distribution("multinomial", (ONE, *distribution.parameters))
    return fit(parser.context, t.Density(distribution, (point,)), cursor.since(start))


def _named(parser: Parser, cursor: Cursor, name: str) -> tuple[t.Distribution, Expr | None]:
    """The distribution, and the point at which its density is taken if one is written."""
    context, start, head, kind = parser.context, cursor.place, cursor.next(), DISTRIBUTIONS[name]
    below, above = cursor.scripts()
    if [token.text for token in above] != ["2"] * head.is_letter(r"\chi"):
        raise error("this superscript cannot be read on a distribution", head, *above)
    bracket = cursor.take(*BRACKETS, "(]", "[)")
    if name == "uniform" and bracket and bracket.sign == r"\{\}":
        raise error(r"write a discrete uniform distribution as \mathrm{Categorical}(\mathbf{1}_n / n)", bracket)
    inside = unwrapped(bracket.inside, "[]") if bracket and name == "uniform" else bracket.inside if bracket else ()
    items = [item for item in split(inside, ",", ";", "given") if inside]
    if below and len(kind.parameters) == 1:
        items.append(below)
    has_point = has(inside, ["given", ";"]) or len(items) > len(kind.parameters)
    if list(kind.parameters.values()) == ["vector"] and len(items) > 1 + has(inside, ["given", ";"]):
        has_point = has(inside, ["given", ";"])
        listed = split(inside, "given", ";")[-1]
        items = [*items[:has_point], (listed[0]._replace(kind="group", text="()", inside=listed),)]
    if len(items) != len(kind.parameters) + has_point:
        raise error(f"{kind.latex} takes: {', '.join(kind.parameters)}", *cursor.since(start))
    point = parser.expression(items.pop(0), head) if has_point else None
    parameters = [parser.expression(item, head) for item in items]
    for form, parameter in zip(kind.parameters.values(), parameters, strict=True):
        if form in ("vector", "matrix"):
            demand_array(context, parameter, 1 if form == "vector" else 2)
        if form == "vector" and parameter.shape.is_scalar:
            raise error(f"{kind.latex} takes a vector", *cursor.since(start))
    if name == "normal":
        parameters = _normal_parameters(parser, *parameters, point)
    return fit(context, t.Distribution(name, tuple(parameters)), cursor.since(start)), point


def _normal_parameters(parser: Parser, mean: Expr, spread: Expr, point: Expr | None) -> list[Expr]:
    context = parser.context
    if (
        mean.shape.is_vector
        or (point is not None and point.shape.is_vector)
        or getattr(root_symbol(spread), "name", "").startswith(r"\Sigma")
    ):
        demand_array(context, spread, 2)
    if spread.shape.is_matrix:
        demand_array(context, mean, 1)
        mean = zeros(t.Shape(spread.shape.rows, ONE)) if mean == ZERO else mean
    root = root_symbol(spread)
    if (
        isinstance(spread, t.Power)
        and spread.exponent == t.TWO
        and root
        and root in context.shapeless
        and root not in context.declared
    ):
        context.declared.add(root)
        context.facts.append(t.Relation(">", root, ZERO))
        context.assuming.append(f"{root.name} > 0")
    return [mean, spread]


def _is_about_chance(parser: Parser, operator: str, group: Token, below: Tokens, namesake: Symbol | None) -> bool:
    """Whether a plain letter such as p, E or H before this bracket is the operator."""
    context, inside = parser.context, group.inside
    if operator == "divergence":
        return has(inside, ["against"]) or "".join(token.text for token in below).lower() == "kl"
    if operator == "information":
        return len(split(inside, ";")) == 2
    if operator == "cumulative" or (operator == "density" and group.source[: group.start].rstrip().endswith("f")):
        return bool(below) and context.is_random(parser.expression(below))
    if has(inside, RELATIONS | {"given", "and", "or"}):
        return True
    if operator == "entropy" and namesake is None and _distribution_name(inside[0], _LETTERS):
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


def _items(parser: Parser, tokens: Tokens) -> list[Expr]:
    """With x_1, …, x_n as one item."""
    listed = series.read_listed(parser, split(tokens, ","))
    while None in listed:
        dots = listed.index(None)
        first = dots - 1
        while (
            first > 0
            and isinstance(before := listed[first - 1], t.Index)
            and before.base == getattr(listed[dots - 1], "base", None)
        ):
            first -= 1
        listed[max(first, 0) : dots + 2] = [series.as_array(parser, listed[max(first, 0) : dots + 2], tokens)]
    return [item for item in listed if item]


def _conditions_or_items(parser: Parser, tokens: Tokens) -> list[Expr]:
    result: list[Expr] = []
    plain: Tokens = ()
    runs, commas = cut(tokens, [","])
    for run, comma in zip(runs, [*commas, None], strict=True):
        if has(unwrapped(run, *BRACKETS), RELATIONS | {"and", "or"}):
            result += read_conditions(parser, run)
        else:
            plain += (*run, comma) if comma else run
    plain = plain[:-1] if plain and plain[-1].sign == "," else plain
    return result + (_items(parser, plain) if plain else [])


def _probability(parser: Parser, operator: str, inside: Tokens, below: Tokens, group: Token) -> Expr:
    context = parser.context
    head, *given = split(inside, "given", ";")
    items = _conditions_or_items(parser, head or (group,))
    if below and context.is_random(subject := _items(parser, split(below, "given")[0])[0]) and not has(head, RELATIONS):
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
        return t.Expectation(law_of(parser, [t.Indicator(all_of(conditions))], given))
    if not are_values:
        raise error("an event and a density cannot stand in one bracket", *head)
    pairs = [(item.left, item.right) if isinstance(item, t.Relation) else (item, item) for item in items]
    return t.Density(law_of(parser, [value for value, _ in pairs], given), tuple(point for _, point in pairs))


def _moment(parser: Parser, operator: str, inside: Tokens | Cursor, below: Tokens, place: Tokens) -> Expr:
    context = parser.context
    inner, draw, weight, given = _measure(parser, below) if below else (parser, None, None, [])
    if isinstance(inside, Cursor):
        values = [
            inner.product(inside, lambda at: at.peek().text.startswith(r"\mathbb") or at.peek().word in _OPERATORS)
        ]
    else:
        head, *conditions = split(inside, "given", ";")
        values, given = [inner.expression(item, place[0]) for item in split(head, ",")], [*given, *conditions]
    if len(values) > (1 if operator in ("mean", "deviation") else 2) or (
        operator == "correlation" and len(values) != 2
    ):
        raise error("this operator has the wrong number of arguments", *place)
    if weight is not None:
        if operator != "mean" or given:
            raise error("under a density that is not a named one, only a plain expectation can be read", *place)
        variable, density = weight
        return t.Integral(
            fit_product(context, [density, values[0]], place), variable, None, None, context.domain([variable])
        )
    if draw is not None:
        outer, context.draws = context.draws, {draw.symbol: draw}
        try:
            law = law_of(inner, values, given)
        finally:
            context.draws = outer
    else:
        law = law_of(inner, values, given)
        law = _only_over(parser, law, below) if below else law
    if not law.model:
        context.doubts.append(
            r"nothing inside an expectation is random: add a hypothesis such as x \sim \mathcal{N}(0, 1)"
        )
        if not all(
            symbol in context.declared or symbol in parser.running or symbol in context.counts
            for value in values
            for symbol in value.free
        ):
            raise error(r"nothing here is random: add a hypothesis such as x \sim \mathcal{N}(0, 1)", *place)
    if operator == "mean":
        return t.Expectation(law)
    covariance = fit(context, t.Covariance(law), place)
    if operator == "correlation":
        return t.Div(
            covariance, apply("sqrt", multiply(*(t.Covariance(replace(law, values=(value,))) for value in values)))
        )
    return covariance if operator == "variance" else apply("sqrt", covariance)


def _measure(parser: Parser, below: Tokens) -> tuple[Parser, t.Draw | None, tuple[Symbol, Expr] | None, list[Tokens]]:
    """What the subscript of an expectation adds: a draw of its own, a density to weigh with, or conditions."""
    from derive.reader.calculus import bind_variable

    context = parser.context
    sides = split(below, "~")
    source = sides[-1]
    if len(source) == 2 and source[0].is_letter("p") and source[1].sign == "()" and not context.knows("p"):
        return parser, None, None, split(source[1].inside, "given")[1:]
    named = whole_name(source[:-1] if is_just(source[-1:], "()") else source)
    found = look_up(parser, named[0]) if named else None
    definition = found.entry if found and isinstance(found.entry, Definition) else None
    if (
        len(sides) == 1
        and not (definition and definition.parameters)
        and not (len(source) == 2 and _distribution_name(source[0], _LETTERS))
    ):
        return parser, None, None, split(below, "given")[1:]
    if len(sides) == 2:
        written = sides[0]
    elif is_just(source[-1:], "()"):
        written = split(source[-1].inside, "given", ";", ",")[0]
    else:
        written = definition.parameters[0]  # type: ignore[union-attr, index]
    if source[0].is_letter("p") and len(source) == 1 and found is None:
        return parser, None, None, []
    inner, variable = bind_variable(parser, written, below[0])
    if definition and definition.parameters and not isinstance(unnamed(pattern(parser, definition)), t.Density):
        point, density = gradient_pattern(parser, definition, variable)
        return inner.binding(variable.name, point), None, (point, density), []
    distribution = read_distribution(parser, source, below[0])
    if isinstance(distribution, t.Law):
        raise error(r"write the condition inside, as in \mathbb{E}[f(z) \mid x]", *below)
    if not distribution.shape.is_scalar:
        demand_array(context, variable, len(distribution.shape.axes))
    if distribution.name == "categorical":
        inner = inner.binding(variable.name, variable, (ONE, distribution.parameters[0].shape.rows))
    return inner, fit(context, t.Draw(variable, distribution), below), None, []


def _only_over(parser: Parser, law: t.Law, below: Tokens) -> t.Law:
    """E_x holds the other random variables fixed; E_θ only says which parameter is meant; E_q names a distribution."""
    context = parser.context
    subject = split(split(below, "~")[0], "given")[0]
    if subject[0].is_letter("p") and not context.knows("p"):
        if len(subject) == 1:
            return law
        subject = split(subject[-1].inside, "given")[0]
    items = _items(parser, subject)
    inside = [symbol for symbol in context.draws if any(symbol in value.free for value in law.values)]
    if all(map(context.is_random, items)):
        varied = {symbol for item in [*items, *law.observed] for symbol in item.free}
        fixed = tuple(symbol for symbol in inside if symbol not in varied)
        return replace(law, observed=law.observed + fixed, at=law.at + fixed)
    named = unnamed(items[0])
    if isinstance(named, t.Distribution) or (named.shape.is_vector and _is_on_simplex(parser, named)):
        distribution = named if isinstance(named, t.Distribution) else t.Distribution("categorical", (items[0],))
        if any(draw.distribution == distribution for draw in law.model):
            return law
        if len(inside) != 1 or law.observed or context.draws[inside[0]].indices:
            raise error(r"say which variable has this distribution, as in \mathbb{E}_{z \sim q}", *below)
        return replace(law, model=(fit(context, t.Draw(inside[0], distribution), below),))
    if not any(items[0].free <= draw.free for draw in law.model):
        raise error(r"nothing says what this subscript is: write it as in \mathbb{E}_{z \sim q}, and define q", *below)
    return law


def _is_on_simplex(parser: Parser, vector: Expr) -> bool:
    return t.Belongs(vector, "simplex") in parser.context.domain(vector.free)


def _entropy(parser: Parser, inside: Tokens, group: Token) -> Expr:
    if not has(inside, ["given", ","]):
        return t.Entropy(read_distribution(parser, inside, group))
    if not has(inside, ["given"]) and not all(map(parser.context.is_random, items := _items(parser, inside))):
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
