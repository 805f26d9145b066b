"""max, min, arg max and arg min."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from derive.reader.context import Definition
from derive.reader.formulas.commas import statements
from derive.reader.formulas.conditions import read_conditions
from derive.reader.formulas.derivatives import read_variable
from derive.reader.formulas.fitting import fit, fit_sum
from derive.reader.formulas.names import look_up, take_name, undeclared_symbol, whole_name
from derive.reader.formulas.ranges import bind_ranges, ranges_in, read_clause, settled
from derive.reader.formulas.sets import integer_between
from derive.reader.spelling import spell
from derive.reader.survey import mentions_freely, terms_with
from derive.reader.tokens import (
    RELATIONS,
    Cursor,
    Token,
    Tokens,
    cut,
    error,
    has,
    letters_in,
    runs_in,
    split,
    unwrapped,
)
from derive.tree import nodes as t
from derive.tree.build import like
from derive.tree.nodes import Expr
from derive.tree.traversal import root_symbol

if TYPE_CHECKING:
    from derive.reader.formulas.parser import Parser


def read_optimum(parser: Parser, cursor: Cursor) -> Expr:
    context, start, head = parser.context, cursor.place, cursor.next()
    sense: Literal["max", "min"] = "max" if head.word in ("max", "sup", "argmax") else "min"
    argument = head.word.startswith("arg")
    below, above = cursor.scripts()
    if not below:
        raise error(r"say what is varied, as in \arg\max_{\theta}", head)
    if head.word in ("sup", "inf"):
        context.doubts.append("a supremum or an infimum is checked only where it is attained")
    if (indexed := _over_indices(parser, cursor, below, above, sense, argument)) is not None:
        return indexed
    heads, *conditions = split(below, ":", "given", ";")
    listed = [item for statement in statements(heads) for item in _listed(statement)]
    written = list({spell(name): name for name in map(_subject, listed)}.values())
    conditions = [item for item in listed if has(item, RELATIONS)] + conditions
    for name in written:
        parser = _shadow(parser, name)
    variables = tuple(read_variable(parser, name, head) for name in written)
    if any(isinstance(variable, t.Named | t.Apply) for variable in variables):
        raise error("optimise over a symbol, a member of a family or a square such as σ²", *below)
    roots = [root for variable in variables if (root := root_symbol(variable))]
    context.declared.update(roots)
    constraints = tuple(each for tokens in conditions for each in read_conditions(parser, tokens))
    body = _objective(parser, cursor, letters_in(tuple(name[0] for name in written)), argument, head)
    optimum = t.Optimum(sense, argument, variables, body, constraints, context.domain(roots))
    return fit(context, optimum, cursor.since(start))


def _over_indices(
    parser: Parser, cursor: Cursor, below: Tokens, above: Tokens, sense: Literal["max", "min"], argument: bool
) -> Expr | None:
    """max_i x_i, where the variable is a subscript in what follows."""
    listed = [ranges_in(statement) for statement in statements(below)]
    if not (above or all(listed)):
        return None
    ranges = read_clause(parser, below, above).ranges
    letters = {each.name for each in ranges}
    if not (above or has(below, ["...", r"\{\}"]) or _are_indices(parser, letters, cursor.rest)):
        return None
    inner, indices, lowers, uppers = bind_ranges(parser, ranges)
    body = _objective(inner, cursor, letters, argument, below[0])
    bounds = [
        (index, *settled(parser, lower, upper, below))
        for index, lower, upper in zip(indices, lowers, uppers, strict=True)
    ]
    if argument:
        constraints = tuple(each for bound in bounds for each in integer_between(*bound))
        return fit(parser.context, t.Optimum(sense, True, indices, body, constraints), below)
    for index, lower, upper in reversed(bounds):
        body = fit(parser.context, t.Reduce(sense, index, lower, upper, body), below)
    return body


def _are_indices(parser: Parser, letters: set[str], objective: Tokens) -> bool:
    if any(parser.context.knows(name) and name not in "ijklmn" for name in letters):
        return False
    scripts = (after for run in runs_in(objective) for before, after in pairwise(run) if before.sign == "_")
    return any(mentions_freely((script,), letters) for script in scripts)


def _listed(statement: Tokens) -> list[Tokens]:
    """`μ, Σ ≻ 0` is μ and Σ ≻ 0, while `a, b > 0` bounds both."""
    sides, signs = cut(statement, RELATIONS)
    names = split(unwrapped(sides[0], "()"), ",")
    if len(names) == 1 or len(signs) > 1:
        return [statement]
    tail = statement[len(sides[0]) :]
    if signs and signs[0].text in (">", ">=", "in") and _are_alike(names):
        return [name + tail for name in names]
    return [*names[:-1], names[-1] + tail]


def _are_alike(names: list[Tokens]) -> bool:
    return not any(name[0].is_letter(r"\mu", "m", "w", r"\theta") for name in names[:-1] if name)


def _subject(item: Tokens) -> Tokens:
    """The variable in `0 < p < 1` or `‖u‖ = 1`."""
    sides = split(item, *RELATIONS)
    if len(sides) == 1:
        return item
    if bare := [side for side in (sides[1:2] if len(sides) == 3 else sides[:1]) if whole_name(side)]:
        return bare[0]
    for run in runs_in(item):
        if run and run[0].kind == "letter" and not run[0].text.startswith(r"\mathbf{1"):
            return run[:1]
    raise error(r"name the variable first, as in \min_{x : a^\top x = 1}", *item)


def _shadow(parser: Parser, name: Tokens) -> Parser:
    """A variable that is also the name of a definition hides it."""
    if not name or name[0].kind != "letter":
        return parser
    written, _ = take_name(Cursor(name))
    found = look_up(parser, written)
    if found and isinstance(found.entry, Definition) and not found.indices:
        return parser.binding(written.name(), like(written.name(), parser.expression(name)))
    if found is None and name[0].is_letter(r"\pi", "e", "I", r"\phi"):
        parser.context.declared.add(undeclared_symbol(parser.context, (written.name(), 0), name[0].bold))
    return parser


def _objective(parser: Parser, cursor: Cursor, letters: set[str], argument: bool, head: Token) -> Expr:
    """The rest of the side. Terms without the variable may be meant outside a max, though never outside an arg max."""
    start = cursor.place
    terms = [parser.signed(cursor)]
    terms += [parser.signed(cursor) for _ in terms_with(cursor, letters)]
    readings = "max takes the rest of its side", "max ends where its variable does"
    while cursor.sign in ("+", "-") and (argument or parser.context.choose(cursor.peek(), *readings)):
        terms.append(parser.signed(cursor))
    return fit_sum(parser.context, terms, cursor.since(start) or (head,))
