"""Named distributions and their densities."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.reader.context import Definition
from derive.reader.formulas.fitting import demand_array, fit
from derive.reader.formulas.functions import function_name
from derive.reader.formulas.laws import law_of
from derive.reader.formulas.names import Written, look_up, whole_name
from derive.reader.formulas.parameters import normal_parameters, read_parameters
from derive.reader.tokens import BRACKETS, Cursor, Token, Tokens, error, has, split, unwrapped
from derive.tree import nodes as t
from derive.tree.build import zeros
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import contains, unnamed

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


_ALIASES = {alias: name for name, kind in DISTRIBUTIONS.items() for alias in kind.aliases.split()}
_ALSO_FUNCTIONS = ("exp", "beta", "gamma")
DISTRIBUTION_LETTERS = {
    r"\mathcal{N}": "normal", r"\mathcal{U}": "uniform", r"\mathcal{W}": "wishart", r"\mathcal{B}": "binomial",
    r"\mathcal{G}": "gamma", r"\chi": "chi_squared",
}  # fmt: skip
LETTERS_AFTER_SIM = DISTRIBUTION_LETTERS | {
    "N": "normal",
    "U": "uniform",
    "W": "wishart",
    r"\Gamma": "gamma",
    "t": "student",
    r"\mathcal{E}": "exponential",
    r"\mathcal{P}": "poisson",
}


def read_distribution(parser: Parser, tokens: Tokens, around: Token) -> t.Distribution | t.Law:
    """Where only a distribution can stand: after ∼, or inside KL."""
    tokens = unwrapped(tokens)
    if not tokens:
        raise error("a distribution is missing here", around)
    named = whole_name(tokens)
    found = look_up(parser, named[0]) if named else None
    if name := names_distribution(parser, tokens):
        cursor = Cursor(tokens)
        distribution, _ = read_named(parser, cursor, name)
        if cursor:
            raise error("nothing may follow the distribution", *cursor.rest)
        return distribution
    if found and isinstance(found.entry, Definition) and found.entry.parameters:
        tokens = (*tokens, tokens[0].standing_for("group", "()", found.entry.parameters[0]))
    if tokens[0].kind == "word" and not function_name(tokens[0].word) and look_up(parser, Written(tokens[0])) is None:
        known = ", ".join(kind.latex.removeprefix(r"\mathrm").strip("{}") for kind in list(DISTRIBUTIONS.values())[1:])
        raise error(rf"this distribution is not known; these are: \mathcal{{N}}, {known}", tokens[0])
    value = unnamed(parser.expression(tokens))
    if isinstance(value, t.Distribution):
        return value
    if isinstance(value, t.Density) and all(isinstance(point, Symbol) for point in value.at):
        return value.distribution
    if contains(value, t.Density):
        raise error(
            "one distribution or one density should stand here: write a product of them out as a sum or an integral",
            *tokens,
        )
    demand_array(parser.context, value, 1)
    if parser.context.is_random(value):
        may_be_weights = value.shape.is_vector and is_on_simplex(parser, value)
        readings = "a random vector stands for its law", "a random vector stands for the probabilities that it holds"
        if not may_be_weights or parser.context.choose(tokens[0], *readings):
            return law_of(parser, [value])
    if value.shape.is_vector:
        return t.Distribution("categorical", (value,))
    raise error("a distribution or a vector of probabilities should stand here", *tokens)


def names_distribution(parser: Parser, tokens: Tokens) -> str | None:
    """Where only a distribution can stand: t_ν is Student's, unless it is a member of the user's t."""
    named = whole_name(tokens)
    is_users = named is not None and look_up(parser, named[0]) is not None
    head = tokens[0]
    if is_users or len(tokens) < 2:
        return None
    if head.is_letter("B", r"\mathcal{B}") and tokens[1].sign == "()":
        if not has(tokens[1].inside, [","]):
            return "bernoulli" if not parser.context.knows(head.text) else None
        return "binomial" if parser.context.choose(head, "B(…) is a binomial", "B(…) is a beta") else "beta"
    return distribution_name(head, LETTERS_AFTER_SIM)


def distribution_or_expression(parser: Parser, tokens: Tokens) -> Expr:
    """The right side of a definition, as in q := N(m, s²)."""
    is_call = len(tokens) == 2 and tokens[1].sign == "()" and not has(tokens[1].inside, ["given", ";"])
    is_normal = is_call and tokens[0].is_letter("N") and len(split(tokens[1].inside, ",")) == 2
    is_named = is_call and distribution_name(tokens[0], DISTRIBUTION_LETTERS) and tokens[0].word not in _ALSO_FUNCTIONS
    if is_named or (is_normal and not look_up(parser, Written(tokens[0]))):
        return read_distribution(parser, tokens, tokens[0])
    return parser.expression(tokens)


def distribution_name(head: Token, letters: dict[str, str]) -> str | None:
    if head.kind == "letter":
        return letters.get(head.text)
    is_function = head.text == "exp" and not head.upright and letters is not LETTERS_AFTER_SIM
    return None if is_function else _ALIASES.get(head.word)


def read_density(parser: Parser, cursor: Cursor, name: str, namesake: Symbol | None) -> Expr | None:
    start, head = cursor.place, cursor.next()
    below, above = cursor.scripts()
    bracket = cursor.peek()
    has_bar = bracket.sign in BRACKETS and has(bracket.inside, ["given", ";"])
    wanted = len(DISTRIBUTIONS[name].parameters)
    has_point = bracket.sign == "()" and len(split(bracket.inside, ",")) + (bool(below) and wanted == 1) > wanted
    if head.is_letter("t"):  # t_ν(x), but not the t_i (x) of a product
        is_member = namesake is not None or any(each.text in parser.bound for each in below)
        has_point = has_point and not is_member and bool(below) and below[0].is_letter(r"\nu")
    if (head.is_letter(r"\chi") and not above) or not (has_bar or has_point):
        is_called_word = head.kind == "word" and head.word not in _ALSO_FUNCTIONS and bracket.sign == "()"
        if head.is_letter(r"\mathcal{N}") or is_called_word:
            density = rf"{DISTRIBUTIONS[name].latex}(x \mid …)"
            raise error(f"a distribution is no value: its density is written {density}", head, bracket)
        return None
    cursor.place = start
    distribution, point = read_named(parser, cursor, name)
    if point is None:
        raise error("a density needs the point at which it is taken", *cursor.since(start))
    return density_at(parser, distribution, point, cursor.since(start))


def density_at(parser: Parser, distribution: t.Distribution, point: Expr, place: Tokens) -> Expr:
    if not distribution.shape.is_scalar:
        demand_array(parser.context, point, len(distribution.shape.axes))
        point = zeros(distribution.shape) if point == ZERO else point
    elif distribution.name == "categorical" and point.shape.is_vector:  # one-hot
        distribution = t.Distribution("multinomial", (ONE, *distribution.parameters))
    return fit(parser.context, t.Density(distribution, (point,)), place)


def read_named(parser: Parser, cursor: Cursor, name: str) -> tuple[t.Distribution, Expr | None]:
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
        items = [*items[:has_point], (listed[0].standing_for("group", "()", listed),)]
    if len(items) != len(kind.parameters) + has_point:
        raise error(f"{kind.latex} takes: {', '.join(kind.parameters)}", *cursor.since(start))
    point = parser.expression(items.pop(0), head) if has_point else None
    parameters = read_parameters(parser, name, items, head)
    for form, parameter in zip(kind.parameters.values(), parameters, strict=True):
        if form in ("vector", "matrix"):
            demand_array(context, parameter, 1 if form == "vector" else 2)
        if form == "vector" and parameter.shape.is_scalar:
            raise error(f"{kind.latex} takes a vector", *cursor.since(start))
    if name == "normal":
        parameters = normal_parameters(parser, parameters[0], parameters[1], point)
    return fit(context, t.Distribution(name, tuple(parameters)), cursor.since(start)), point


def is_on_simplex(parser: Parser, vector: Expr) -> bool:
    return t.Belongs(vector, "simplex") in parser.context.domain(vector.free)
