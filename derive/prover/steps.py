"""Steps as a person would write them. The rules leave their results raw, since tidying costs more than proving."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from derive.algebra import Facts, Stuck, expand, simplify
from derive.algebra.equality import BY_EXPANDING
from derive.algebra.writing.trees import cost
from derive.rules.context import Derivation, Step, is_closed, is_operator
from derive.tree import nodes as t
from derive.tree.distributions import is_named_density
from derive.tree.nodes import Expr
from derive.tree.problem import Hypotheses
from derive.tree.traversal import contains, map_children

_SHORTEST_EXPLAINED, _LONGEST_EXPANSION = 40, 400


def readable(derivation: Derivation, hypotheses: Hypotheses) -> Iterator[Step]:
    tidied: dict[Expr, Expr] = {}

    def tidy(expr: Expr, facts: Facts, style: Expr) -> Expr:
        if expr in tidied or isinstance(expr, t.Symbol | t.Named):
            return tidied.get(expr, expr)
        known = map_children(expr, lambda child: tidy(child, facts, style) if not expr.binds else recalled(child))
        return simplified(expr, facts, style) if contains(known, t.Tabulate) and is_closed(expr) else known

    def recalled(expr: Expr) -> Expr:
        return tidied.get(expr) or (expr if isinstance(expr, t.Symbol | t.Named) else map_children(expr, recalled))

    def simplified(expr: Expr, facts: Facts, style: Expr) -> Expr:
        with suppress(Stuck):
            return simplify(expr, facts, hypotheses.definitions, (style, *hypotheses.model))
        return expr

    for step in derivation.steps:
        claim, facts = step.claim, derivation.facts[step]
        removes = is_operator(claim.left) and not is_named_density(claim.left) and claim.kind == "="
        if removes and is_closed(claim.right) and claim.right not in tidied and not isinstance(claim.right, t.Group):
            result = simplified(claim.right, facts, claim.left)
            tidied.update({claim.right: result} if cost(claim.right) > cost(result) else {})
        left = tidy(claim.left, facts, claim.left)
        right = claim.right if step.reason == "simplify" else tidy(claim.right, facts, claim.left)
        if left != right or claim.left == claim.right:
            yield from _spelt_out(step._replace(claim=replace(claim, left=left, right=right)), facts)


def _spelt_out(step: Step, facts: Facts) -> list[Step]:
    """Show the form that both sides expand to."""
    claim = step.claim
    if step.reason != BY_EXPANDING or min(cost(claim.left), cost(claim.right)) < _SHORTEST_EXPLAINED:
        return [step]
    with suppress(Stuck):
        common = expand(claim.left, facts)
        if cost(common) <= _LONGEST_EXPANSION and common not in (claim.left, claim.right):
            return [
                step._replace(claim=replace(claim, right=common), reason="expand the left side"),
                step._replace(claim=replace(claim, left=common), reason="the right side expands to the same"),
            ]
    return [step]
