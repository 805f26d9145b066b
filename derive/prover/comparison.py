"""Deciding each kind of claim, once its sides are closed. Each function gives its reason, or `None`."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

from derive.algebra import equal, expand, focus, is_zero, split, why_equal
from derive.algebra.domains import implied
from derive.algebra.structure import difference
from derive.rules.context import Context, is_closed
from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.distributions import DISTRIBUTIONS, support
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim
from derive.tree.traversal import substitute


def shows(claim: Claim, context: Context) -> bool:
    reason = _REASONS.get(claim.kind, _ordered)(claim, context)
    is_worth_a_line = claim.left != claim.right or not context.derivation.steps
    if reason is not None and is_worth_a_line and not isinstance(claim.left, t.Distribution | t.Group):
        context.step(claim.left, claim.right, reason, kind=claim.kind, variables=claim.variables)
    return reason is not None


def shows_at_once(claim: Claim, context: Context) -> bool:
    """Most equations between closed forms follow by expanding, without what the sides' being defined implies."""
    sides = t.Group((claim.left, claim.right))
    if not is_closed(sides) or isinstance(claim.left, t.Distribution | t.Group):
        return False
    if reason := why_equal(claim.left, claim.right, context.facts, quick=True):
        context.step(claim.left, claim.right, reason)
    return reason is not None


def _equal(claim: Claim, context: Context) -> str | None:
    match claim.left, claim.right:
        case t.Group(lefts), t.Group(rights):
            return _part_by_part(lefts, rights, context)
        case t.Distribution(name, lefts), t.Distribution(other, rights) if name == other:
            return _part_by_part(lefts, rights, context)
        case t.Distribution() as left, t.Distribution() as right:
            return _same_density(left, right, context)
    return why_equal(claim.left, claim.right, context.facts)


def _part_by_part(lefts: tuple[Expr, ...], rights: tuple[Expr, ...], context: Context) -> str | None:
    if [each.shape for each in lefts] != [each.shape for each in rights]:
        return None
    return (
        "part by part" if all(shows(Claim("=", *pair), context) for pair in zip(lefts, rights, strict=True)) else None
    )


def _same_density(left: t.Distribution, right: t.Distribution, context: Context) -> str | None:
    """Two names for one distribution: a density that equals another on its own support has no mass left for more."""
    if DISTRIBUTIONS[left.name].discrete != DISTRIBUTIONS[right.name].discrete or left.shape != right.shape:
        return None
    point = context.fresh("x", like=left, avoiding=(left, right))
    inside = context.given(*support(left, point))
    first, second = (inside.close(t.Density(each, (point,))) for each in (left, right))
    return "the densities are equal" if first and second and shows(Claim("=", first, second), inside) else None


def _ordered(claim: Claim, context: Context) -> str | None:
    relation = t.Relation(cast(t.Comparison, claim.kind), claim.left, claim.right)
    return "by the signs of the terms" if context.facts.holds(relation) else None


def _is_constant(expr: Expr, claim: Claim, context: Context) -> bool:
    facts, symbols = context.facts, []
    for variable in claim.variables:
        while isinstance(variable, t.Power):
            variable = variable.base
        if isinstance(variable, t.Index):
            variable, expr, conditions = focus(expr, variable, facts.conditions)
            facts = facts.given(*conditions)
        if not isinstance(variable, Symbol):
            return False
        symbols.append(variable)
    dependent = split(expr, symbols, facts)[1]
    if is_zero(dependent, facts):
        return bool(symbols)
    # The value is the same at a second copy of the variables, of which the same facts hold.
    copies: dict[Symbol, Expr] = {}
    for symbol in symbols:
        copies[symbol] = context.fresh(like=symbol, avoiding=(expr, *facts.conditions, *copies.values()))
    both = facts.given(*[substitute(each, copies) for each in facts.conditions])
    return equal(dependent, substitute(dependent, copies), both)


def _constant(claim: Claim, context: Context) -> str | None:
    found = _is_constant(difference(claim.left, claim.right), claim, context)
    return "the terms with the variable are the same" if found else None


def _proportional(claim: Claim, context: Context) -> str | None:
    if not claim.left.shape.is_scalar:
        return None
    # The factors that do not cancel must be non-zero both ways round: one side may not vanish without the other.
    facts = context.facts.given(*implied(claim.left, operators=True))
    quotient, reciprocal = (
        expand(t.Div(*sides), facts) for sides in ((claim.left, claim.right), (claim.right, claim.left))
    )
    if not (facts.nonzero(quotient) and facts.nonzero(reciprocal)):
        return None
    forms = [apply("log", quotient)] * facts.positive(quotient) + [quotient]
    found = any(_is_constant(each, claim, context) for each in forms)
    return "the factors with the variable are the same" if found else None


_REASONS: dict[str, Callable[[Claim, Context], str | None]] = {
    "=": _equal,
    "distributed": _equal,
    "constant": _constant,
    "proportional": _proportional,
    "approx": lambda claim, context: None,  # a pair of inequalities, which their rules show
}
