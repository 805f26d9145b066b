"""Deciding each kind of claim, once its sides are closed."""

from __future__ import annotations

from collections.abc import Callable

from derive.algebra import equal, is_zero, split, why_equal
from derive.algebra.structure import difference
from derive.rules.context import Context
from derive.tree import nodes as t
from derive.tree.build import apply
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim
from derive.tree.traversal import root_symbol


def shows(claim: Claim, context: Context) -> bool:
    reason = _REASONS.get(claim.kind, _ordered)(claim, context)
    if reason is not None and (claim.left != claim.right or not context.derivation.steps):
        if not isinstance(claim.left, t.Distribution | t.Group):
            context.step(claim.left, claim.right, reason, kind=claim.kind, variables=claim.variables)
    return reason is not None


def _equal(claim: Claim, context: Context) -> str | None:
    left, right = claim.left, claim.right
    if isinstance(left, t.Group) and isinstance(right, t.Group):
        return _each(left.items, right.items, context)
    if isinstance(left, t.Distribution) and isinstance(right, t.Distribution) and left.name == right.name:
        return _each(left.parameters, right.parameters, context)
    if isinstance(left, t.Distribution) and isinstance(right, t.Distribution):
        return _same_density(left, right, context)
    return why_equal(left, right, context.facts)


def _each(lefts: tuple[Expr, ...], rights: tuple[Expr, ...], context: Context) -> str | None:
    alike = [each.shape for each in lefts] == [each.shape for each in rights]
    return "part by part" if alike and all(shows(Claim("=", *pair), context) for pair in zip(lefts, rights, strict=True)) else None  # fmt: skip


def _same_density(left: t.Distribution, right: t.Distribution, context: Context) -> str | None:
    """Two names for one distribution: a density that equals another on its own support has no mass left for more."""
    from derive.tree.distributions import DISTRIBUTIONS, support

    if DISTRIBUTIONS[left.name].discrete != DISTRIBUTIONS[right.name].discrete or left.shape != right.shape:
        return None
    point = context.fresh("x", like=left, avoiding=(left, right))
    inside = context.given(*support(left, point))
    densities = [inside.close(t.Density(each, (point,))) for each in (left, right)]
    if densities[0] is None or densities[1] is None:
        return None
    return "the densities are equal" if shows(Claim("=", densities[0], densities[1]), inside) else None


def _ordered(claim: Claim, context: Context) -> str | None:
    if claim.kind == "approx":
        return None  # digits are for the numbers to confirm
    if context.facts.holds(t.Relation(claim.kind, claim.left, claim.right)):  # type: ignore[arg-type]
        return "by the signs of the terms"
    return None


def _roots(claim: Claim) -> list[Symbol]:
    return [root for each in claim.variables if (root := root_symbol(each)) is not None]


def _is_constant(expr: Expr, claim: Claim, context: Context) -> bool:
    from derive.algebra import focus

    facts, roots = context.facts, []
    for variable in claim.variables:
        while isinstance(variable, t.Power):
            variable = variable.base
        if isinstance(variable, t.Index):
            variable, expr, conditions = focus(expr, variable, facts.conditions)
            facts = facts.given(*conditions)
        if not isinstance(variable, Symbol):
            return False
        roots.append(variable)
    dependent = split(expr, roots, facts)[1]
    if is_zero(dependent, facts):
        return True
    # The same at two values: the facts hold of a second copy of the variables too.
    from derive.tree.traversal import substitute

    copies: dict[Symbol, Expr] = {}
    for root in roots:
        copies[root] = context.fresh(like=root, avoiding=(expr, *facts.conditions, *copies.values()))
    both = facts.given(*[substitute(each, copies) for each in facts.conditions])
    return equal(dependent, substitute(dependent, copies), both)


def _constant(claim: Claim, context: Context) -> str | None:
    found = bool(claim.variables) and _is_constant(difference(claim.left, claim.right), claim, context)
    return "the terms with the variable are the same" if found else None


def _proportional(claim: Claim, context: Context) -> str | None:
    facts, left, right = context.facts, claim.left, claim.right
    if not claim.variables or not left.shape.is_scalar:
        return None
    quotient = t.Div(left, right)
    if not facts.nonzero(quotient) and not facts.given(t.Relation("!=", right, t.ZERO)).nonzero(quotient):
        return None
    if facts.positive(quotient) and _is_constant(apply("log", quotient), claim, context):
        return "the factors with the variable are the same"
    return "the factors with the variable are the same" if _is_constant(quotient, claim, context) else None


_REASONS: dict[str, Callable[[Claim, Context], str | None]] = {
    "=": _equal,
    "distributed": _equal,
    "constant": _constant,
    "proportional": _proportional,
}
