"""Edits whose numbers are solved for, from the values that the right side should have."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import add, rational_value
from derive.tree.nodes import ONE, Expr
from proofs.diagnosis.edits import Edit, literal, negated, scaled, terms_of, with_factor, with_term
from proofs.diagnosis.screening import Probe, Screen
from proofs.diagnosis.sites import Site

_MOST_TERMS = 12
_LARGEST_DENOMINATOR = 720


def solved_edits(sites: Sequence[Site], names: Sequence[Expr], screen: Screen) -> Iterator[Edit]:
    """One number, a factor, a constant term, the coefficients of all the terms of a sum, or a factor such as 2n."""
    first = screen.probes(1)
    linear = [site for site in sites if first and first[0].line(site)]
    for site in linear:
        if rational_value(site.expr) is not None:
            if found := _solve(first, site, [ONE]):
                yield Edit(site, literal(found[0]), "a number")
        elif site.is_whole and (found := _solve(first, site, [site.expr])) and found[0]:
            yield with_factor(site, literal(found[0]))
    whole = sites[0]
    if whole in linear and whole.expr.shape.is_scalar and (found := _solve(first, whole, [ONE], whole.expr)):
        yield with_term(whole, literal(found[0]))
    for site in linear:
        terms = terms_of(site.expr)
        if 1 < len(terms) <= _MOST_TERMS and (found := _solve(screen.probes(len(terms) + 1), site, terms)):
            total = add(*(_times(term, factor) for term, factor in zip(terms, found, strict=True) if factor))
            yield Edit(site, total, "several coefficients")
    for site, name in product(linear, names):
        for divide in (False, True) if site.is_whole and name.shape.is_scalar else ():
            if (found := _solve(first, site, [scaled(site.expr, name, divide)])) and found[0]:
                yield with_factor(site, scaled(literal(found[0]), name, divide))


def _times(term: Expr, factor: Fraction) -> Expr:
    term = negated(term) if factor < 0 else term
    return term if abs(factor) == 1 else scaled(term, literal(abs(factor)))


def _solve(probes: Sequence[Probe], site: Site, terms: Sequence[Expr], fixed: Expr = t.ZERO) -> list[Fraction] | None:
    """The simple fractions by which to multiply the terms, if with `fixed` they can make what the site needs."""
    blocks = []
    for probe in probes:
        if line := probe.line(site):
            gain, offset = line
            needed = probe.wanted[0] - offset - gain * probe.value(fixed)
            columns = np.broadcast_arrays(*(gain * probe.value(term) for term in terms), needed)
            blocks.append(np.reshape(columns, (len(columns), -1)).T)
    if not blocks or not np.isfinite(table := np.vstack(blocks)).all():
        return None
    solution = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=None)[0]
    if not np.isfinite(solution).all():
        return None
    fractions = [Fraction(value).limit_denominator(_LARGEST_DENOMINATOR) for value in solution]
    # Any number is within 1/q² of some p/q, so only a much nearer one is no accident.
    are_simple = all(
        abs(near - value) * near.denominator**2 < 1e-3 for near, value in zip(fractions, solution, strict=True)
    )
    return fractions if are_simple else None
