"""Walking and rebuilding trees, and substitution that never captures a variable."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count
from operator import is_
from typing import Any, TypeVar

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol

_Node = TypeVar("_Node", bound=Expr)


def children(expr: Expr) -> Iterator[Expr]:
    return iter(expr.inside)


def walk(*exprs: Expr) -> Iterator[Expr]:
    """Each distinct node of each expression, parents first."""
    return chain.from_iterable([(expr, *expr.descendants) for expr in exprs])


def contains(expr: Expr, *kinds: type[Expr]) -> bool:
    return not expr.kinds.isdisjoint(kinds)


def map_children(expr: _Node, change: Callable[[Expr], Expr]) -> _Node:
    """Knows nothing of binders: `change` must not bring in a symbol that `expr` binds."""
    return _rebuild(expr, [_map_part(part, change) for part in expr.parts])


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply `rule` to each distinct node, from the leaves up."""
    done: dict[Expr, Expr] = {}

    def visit(current: Expr) -> Expr:
        if current not in done:
            done[current] = rule(map_children(current, visit))
        return done[current]

    return visit(expr)


def expand_names(expr: Expr) -> Expr:
    return rewrite(expr, lambda each: each.body if isinstance(each, t.Named) else each)


def unnamed(expr: Expr) -> Expr:
    """Without the names on its outermost node."""
    while isinstance(expr, t.Named):
        expr = expr.body
    return expr


def names_in(*exprs: Expr) -> set[str]:
    """Every name that occurs, free or bound."""
    return {each.name for each in walk(*exprs) if isinstance(each, Symbol | t.Named | t.Function)}


def fresh_name(taken: Container[str], letters: Iterable[str] = "ijklmrsab") -> str:
    """The first of `letters` that is not taken, with primes if need be."""
    return next(name for primes in count() for letter in letters if (name := letter + "'" * primes) not in taken)


def fresh_indices(number: int, *avoiding: Expr) -> tuple[Symbol, ...]:
    taken, indices = names_in(*avoiding), []
    for _ in range(number):
        indices.append(Symbol(fresh_name(taken)))
        taken.add(indices[-1].name)
    return tuple(indices)


def substitute(expr: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    """Replace free symbols, all at once."""
    done: dict[Expr, Expr] = {}

    def visit(current: Expr) -> Expr:
        if current.free.isdisjoint(values):
            return current
        if current not in done:
            done[current] = _substitute_node(current, values, visit)
        return done[current]

    values = {symbol: value for symbol, value in values.items() if symbol != value}
    return visit(expr)


def root_symbol(variable: Expr) -> Symbol | None:
    """The symbol that μ, μ_k, σ² or σ_k² moves."""
    while isinstance(variable, t.Index | t.Power):
        variable = variable.base
    return variable if isinstance(variable, Symbol) else None


def _substitute_node(expr: Expr, values: Mapping[Symbol, Expr], visit: Callable[[Expr], Expr]) -> Expr:
    if isinstance(expr, Symbol) and expr in values:
        return values[expr]
    if isinstance(expr, t.Named) and any(symbol.name in expr.closure for symbol in values if symbol in expr.free):
        return visit(expr.body)
    active = {symbol: value for symbol, value in values.items() if symbol in expr.free}
    for moved in _moved_symbols(expr):
        # A derivative is taken before its variable gets a value, and must not see the symbols that arrive.
        if moved in active or any(moved in value.free for value in active.values()):
            stand_in = _renamed(moved, names_in(expr, *active.values()))
            inner = map_children(expr, lambda child: substitute(child, {moved: stand_in}))  # noqa: B023
            return t.At(substitute(inner, active), stand_in, active.get(moved, moved))
    if not expr.binds:
        return map_children(expr, visit)
    inside = {symbol: value for symbol, value in active.items() if symbol not in expr.binds}
    arriving = {symbol.name for value in inside.values() for symbol in value.free}
    for symbol in expr.binds:
        if symbol.name in arriving:
            stand_in = _renamed(symbol, names_in(expr, *inside.values()))
            inside[symbol] = map_children(stand_in, visit)
    return _rebuild(
        expr,
        [
            _map_part(part, (lambda child: substitute(child, inside)) if name in expr.scoped else visit)
            for name, part in zip(expr.field_names, expr.parts, strict=True)
        ],
    )


def _moved_symbols(expr: Expr) -> list[Symbol]:
    """The symbols that a node varies without binding them."""
    variables = (
        (expr.variable,) if isinstance(expr, t.Derivative) else expr.variables if isinstance(expr, t.Optimum) else ()
    )
    return [root for variable in variables if (root := root_symbol(variable)) and root not in expr.binds]


def _renamed(symbol: Symbol, taken: set[str]) -> Symbol:
    is_index = symbol.name.rstrip("'") in "ijklmn" and not symbol.axes
    return replace(symbol, name=fresh_name(taken, "ijklmrs" if is_index else "uvsyz"))


def _rebuild(expr: _Node, parts: list[Any]) -> _Node:
    unchanged = all(map(is_, parts, expr.parts))
    return expr if unchanged else type(expr)(*parts, span=expr.span)


def _map_part(part: Any, change: Callable[[Expr], Expr]) -> Any:
    if isinstance(part, Expr):
        return change(part)
    if isinstance(part, tuple) and part:
        mapped = tuple([_map_part(item, change) for item in part])
        return part if all(map(is_, mapped, part)) else mapped
    return part
