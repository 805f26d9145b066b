"""The form that a textbook would print."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction

from derive.algebra.dependence import expand
from derive.algebra.facts import Facts
from derive.algebra.normal import denominators, unfolding
from derive.algebra.normal.polynomial import Kind, Poly, Stuck, all_atoms, is_function
from derive.algebra.writing import abbreviations
from derive.algebra.writing.layout import Layout, Notation
from derive.algebra.writing.trees import cost, is_tidy
from derive.algebra.writing.writer import Writer
from derive.tree import nodes as t
from derive.tree.build import like
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import children, contains, fresh_name, map_children, names_in, substitute, unnamed, walk

_WORTH_OF_CENTRING = Fraction(3, 2)
"""A sum of squared differences may be this much longer than its expansion, which loses digits."""


def simplify(expr: Expr, facts: Facts, definitions: Iterable[t.Named] = (), style: Iterable[Expr] = ()) -> Expr:
    """The shortest equal expression found, which may be the one given, in the notation of the trees in `style`."""
    definitions, style = tuple(definitions), tuple(style)
    if isinstance(expr, t.Cases):
        values = [
            simplify(x, facts.given(c), definitions, style) for c, x in zip(expr.conditions, expr.values, strict=True)
        ]
        expr = t.Cases(
            expr.conditions, tuple(values), expr.otherwise and simplify(expr.otherwise, facts, definitions, style)
        )
    style = (*style, *facts.conditions)
    options = list(_forms(expr, facts, definitions, style))
    foreign = _notation(facts, definitions, style).subscripted & _standing_whole(expr)
    if not contains(expr, t.Tabulate, t.At, t.Derivative) and not (options and (foreign or _only_names_a_table(expr))):
        options += [expr] * (not options or is_tidy(expr))
    best = min(options or [expand(expr, facts)], key=cost)
    if _has_sums_of_terms(best) and (centred := _centred_sums(expr)) and not _centred_sums(best):
        kept = min(_forms_around(centred, expr, facts, definitions, style), key=cost, default=best)
        return kept if cost(kept) <= _WORTH_OF_CENTRING * cost(best) else best
    return best


def _forms(expr: Expr, facts: Facts, definitions: tuple[t.Named, ...], style: tuple[Expr, ...]) -> Iterator[Expr]:
    sources = (*style, expr, *[each for each in definitions if not each.indices and not each.arguments])
    names = abbreviations.names_used(t.Group((expr, *style)), definitions)
    notation = _notation(facts, definitions, style)
    for thorough in (False, True):
        with suppress(Stuck):
            read = facts.reader(thorough)
            ring, poly = read.ring, read.reduced(expr)
            if thorough:
                poly = denominators.cancelled(ring, unfolding.joined_exponents(ring, poly))
            write = Writer(ring, sources)
            differences = abbreviations.differences(write, expr, poly)
            patterns = [names + differences, names] if differences else [names]
            if usual := abbreviations.usual_names(expr, poly):
                patterns.append(usual + patterns[0])
            for form in dict.fromkeys([abbreviations.abbreviated(facts.reader(thorough), poly, x) for x in patterns]):
                yield Layout(facts.reader(thorough).ring, sources, notation)(
                    abbreviations.mirrored(write, form, expr.shape), expr.shape
                )
            if sum(is_function(atom, "sin", "cos", "tan") for atom in all_atoms(poly)) > 1 and expr.shape.is_scalar:
                from derive.algebra.identities import by_trigonometry

                yield Layout(ring, sources, notation)(read.reduced(by_trigonometry(write(poly), facts)))
            if not _may_cancel_further(poly):
                return


def _may_cancel_further(poly: Poly) -> bool:
    """Whether the identities that only the thorough form uses have two things to relate."""
    atoms = all_atoms(poly)
    if any(is_function(atom, "phi") for atom in atoms):  # beside Φ it reads better than its formula
        return not any(is_function(atom, "Phi") for atom in atoms)
    related = (("gamma", "binomial", "polygamma"), ("sinh", "cosh", "tanh"), ("max", "min"))
    if any(sum(is_function(atom, *names) for atom in atoms) > 1 for names in related):
        return True
    return sum(atom.kind is Kind.DET for atom in atoms) > 1


def _only_names_a_table(expr: Expr) -> bool:
    """Whoever asks for A⁻¹ of a matrix that they have written out wants its entries."""
    return any(isinstance(each, t.Named) and isinstance(unnamed(each), t.Block) for each in walk(expr))


def _notation(facts: Facts, definitions: tuple[t.Named, ...], style: tuple[Expr, ...]) -> Notation:
    if style == facts.conditions:
        return Notation()
    written = t.Group((*style, *definitions))
    bases = {each.base for each in walk(written) if isinstance(each, t.Index)}
    indexed = {x for x in bases if isinstance(x, Symbol) and not x.family}
    whole = _standing_whole(written)
    return Notation(frozenset(indexed - whole), frozenset(whole - indexed))


def _standing_whole(expr: Expr) -> set[Expr]:
    parents = [each for each in walk(t.Group((expr,))) if not isinstance(each, t.Law | t.Density | t.Optimum)]
    return {
        child for each in parents for child in children(each) if not (isinstance(each, t.Index) and child == each.base)
    }


def _has_sums_of_terms(expr: Expr) -> bool:
    if isinstance(expr, t.Named | t.Reduce | t.Transpose):
        return not isinstance(expr, t.Named)
    return any(map(_has_sums_of_terms, children(expr)))


def _centred_sums(expr: Expr) -> list[Expr]:
    """The outermost sums of squares, or of outer products, of differences."""
    if isinstance(expr, t.Reduce) and expr.operation == "sum" and not contains(expr, t.Tabulate, t.Indicator):
        for each in walk(expr.body):
            match each:
                case t.Power(t.Add() as gap, t.TWO) | t.Transpose(t.Add() as gap) if expr.index in gap.free:
                    return [expr]
    if expr.binds or isinstance(expr, t.Named):
        return []
    return list(dict.fromkeys(each for child in children(expr) for each in _centred_sums(child)))


def _forms_around(
    kept: list[Expr], expr: Expr, facts: Facts, definitions: tuple[t.Named, ...], style: tuple[Expr, ...]
) -> Iterator[Expr]:
    """Simplify with symbols in the place of some parts."""
    taken, stand_ins, known = names_in(expr, *style, *definitions), {}, []
    for part in kept:
        stand_ins[part] = symbol = like(fresh_name(taken, "UVW"), part)
        taken.add(symbol.name)
        orders: tuple[t.Comparison, ...] = ("succ", "succeq") if part.shape.is_matrix else (">", ">=")
        square = part.shape.rows == part.shape.columns
        known += [t.Relation(x, symbol, t.ZERO) for x in orders if square and facts.holds(t.Relation(x, part, t.ZERO))]

    def hidden(each: Expr) -> Expr:
        return stand_ins.get(each) or (each if each.binds or isinstance(each, t.Named) else map_children(each, hidden))

    for form in _forms(hidden(expr), facts.given(*known), definitions, style):
        yield substitute(form, {symbol: part for part, symbol in stand_ins.items()})
