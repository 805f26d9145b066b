"""Where each symbol's values lie, as far as the hypotheses say it of that symbol alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from derive.rules.fitting.quantities import dimensions, unindexed
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.conditions import conjuncts, unquantified
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import expand_names, walk

_ARITHMETIC = (t.Number, Symbol, t.Add, t.Neg, t.Mul, t.Div)


class Bound(NamedTuple):
    limit: Expr
    """Arithmetic on known scalars, or a known symbol with an entry for each of the bounded symbol's."""
    strict: bool


@dataclass(frozen=True)
class Domain:
    lower: tuple[Bound, ...] = ()
    upper: tuple[Bound, ...] = ()
    integer: bool = False
    options: tuple[Expr, ...] = ()
    structure: Literal["entries", "simplex", "definite"] = "entries"
    """A simplex runs along the last axis."""

    def interior(self, value: Expr) -> tuple[Expr, ...]:
        """The conditions that put a member or an entry inside."""
        if self.structure == "simplex":
            return (t.Belongs(value, "simplex"),)
        if self.structure == "definite":
            return (t.Relation("succ", value, ZERO),)
        above = [t.Relation(">", value, bound.limit) for bound in self.lower]
        return tuple(dict.fromkeys(above + [t.Relation("<", value, bound.limit) for bound in self.upper]))


def conditions_in(facts: Iterable[Expr]) -> Iterator[tuple[Expr, tuple[t.ForAll, ...]]]:
    """Each plain condition, with the quantifiers around it."""
    for around, condition in map(unquantified, conjuncts(map(expand_names, facts))):
        yield condition, around


def find_domains(facts: Iterable[Expr], known: frozenset[Symbol]) -> tuple[dict[Symbol, Domain], list[Expr]]:
    """The domains, and the facts that say more than they do."""
    domains: dict[Symbol, Domain] = {}
    others = []
    for condition, around in conditions_in(facts):
        partial = any(each.lower != ONE for each in around)
        if partial or not _learn(condition, domains, known):
            for each in reversed(around):
                condition = replace(each, condition=condition)
            others.append(condition)
    return domains, others


def _learn(fact: Expr, domains: dict[Symbol, Domain], known: frozenset[Symbol]) -> bool:
    def note(symbol: Symbol | None, **changes: object) -> bool:
        if symbol is not None:
            old = domains.get(symbol, Domain())
            added = {name: (*getattr(old, name), changes[name]) for name in ("lower", "upper") if name in changes}
            domains[symbol] = replace(old, **(changes | added))  # type: ignore[arg-type]
        return symbol is not None

    def bound(value: Expr, side: str, limit: Expr, strict: bool) -> bool:
        symbol, other = _whole(value), _whole(limit)
        if all(isinstance(each, _ARITHMETIC) and each.shape.is_scalar for each in walk(limit)) and limit.free <= known:
            return note(symbol, **{side: Bound(limit, strict)})
        if symbol is None or other is None or other not in known:
            return False
        aligned = dimensions(other) == dimensions(symbol) and symbol in known
        aligned &= unindexed(limit)[1] == unindexed(value)[1]
        return aligned and note(symbol, **{side: Bound(other, strict)})

    match fact:
        case t.Relation("succ" | ">", value, t.ZERO | t.Filled(0)) if _whole(core := _positive_core(value)):
            if fact.operator == "succ" and core.shape.is_matrix:
                return note(_whole(core), structure="definite")
            # Of a known σ, σ² > 0 says only that it is not 0; an unknown one is taken to be the positive root.
            return (core == value or _whole(core) not in known) and bound(core, "lower", ZERO, True)
        case t.Relation("succeq", value, t.ZERO | t.Filled(0)) if _whole(value) not in known:
            return note(_whole(value), structure="definite")
        case t.Relation(">" | ">=" as order, left, right):
            return _learn(t.Relation("<" if order == ">" else "<=", right, left), domains, known)
        case t.Relation("<" | "<=" as order, left, right):
            return bound(right, "lower", left, order == "<") | bound(left, "upper", right, order == "<")
        case t.Relation("=", t.Reduce("sum", index, t.ONE, _, t.Index() as body), t.ONE) if body.indices[-1] == index:
            return note(_whole(body), structure="simplex")
        case t.Belongs(value, "simplex"):
            return note(_whole(value), structure="simplex", lower=Bound(ZERO, False))
        case t.Belongs(value, "integers"):
            return note(_whole(value), integer=True)
        case t.OneOf(value, options) if all(rational_value(each) is not None for each in options):
            return note(_whole(value), options=options)
    return False


def _whole(expr: Expr) -> Symbol | None:
    """The symbol of which `expr` stands for any member or entry."""
    base, indices = unindexed(expr)
    general = len(set(indices)) == len(indices) and all(index.free for index in indices)
    return base if isinstance(base, Symbol) and general else None


def _positive_core(expr: Expr) -> Expr:
    """σ of σ² I, β of 1/β, ψ of diag(ψ): the part whose sign makes a variance positive."""
    match expr:
        case t.Power(base, exponent) if rational_value(exponent) is not None:
            return _positive_core(base)
        case t.Diag(inner) | t.Div(t.Number() | t.Identity(), inner) | t.Div(inner, t.Number()):
            return _positive_core(inner)
        case t.Mul(factors):
            rest = [each for each in factors if not isinstance(each, t.Identity | t.Number)]
            return _positive_core(rest[0]) if len(rest) == 1 else expr
    return expr
