"""The form that a textbook would print."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from derive.algebra.abbreviations import abbreviated
from derive.algebra.facts import Facts
from derive.algebra.layout import Layout, cost
from derive.algebra.normal import denominators, unfolding
from derive.algebra.normal.polynomial import Kind, Poly, Stuck, all_atoms, is_function
from derive.algebra.writing import Writer
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import walk


def simplify(expr: Expr, facts: Facts, definitions: Iterable[t.Named] = ()) -> Expr:
    """The shortest equal expression found, which may be the one given."""
    definitions, options = tuple(definitions), []
    sources = (expr, *facts.conditions, *[each for each in definitions if not each.indices and not each.arguments])
    for thorough in (False, True):
        with suppress(Stuck):
            read = facts.reader(thorough)
            poly = read.reduced(expr)
            if thorough:
                poly = denominators.cancelled(read.ring, unfolding.joined_exponents(read.ring, poly))
            options.append(Writer(read.ring, sources)(poly, expr.shape))
            forms = [abbreviated(facts.reader(thorough), poly, expr, definitions, both) for both in (True, False)]
            for form in dict.fromkeys(forms):
                options.append(Layout(facts.reader(thorough).ring, sources)(form, expr.shape))
            if not _may_cancel_further(poly):
                break
    if not any(isinstance(each, t.Tabulate | t.At | t.Derivative) for each in walk(expr)):
        options.append(expr)
    if not options:
        raise Stuck("no form without a table of entries")
    return min(options, key=cost)


def _may_cancel_further(poly: Poly) -> bool:
    """Whether the identities that only the thorough form uses have two things to relate."""
    atoms = all_atoms(poly)
    related = (("gamma", "binomial", "polygamma"), ("sinh", "cosh", "tanh"), ("erf", "Phi"), ("max", "min"))
    if any(sum(is_function(atom, *names) for atom in atoms) > 1 for names in related):
        return not any(is_function(atom, "phi") for atom in atoms)
    return sum(atom.kind is Kind.DET for atom in atoms) > 1
