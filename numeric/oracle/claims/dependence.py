"""Restates "up to a constant" and "up to a factor" as an equality between two values of the variables."""

from dataclasses import replace

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import like, subtract
from derive.tree.conditions import conjuncts
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Claim, Hypotheses
from derive.tree.traversal import fresh_name, names_in, root_symbol, substitute
from numeric.oracle.arithmetic import Array
from numeric.oracle.claims.trial import Outcome, Test, Trial, digits_needed, digits_of, overlap, undefined_trial
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.rules.derivatives import Patched


class Independence(Test):
    """Left − right, or left / right, is the same at two values of the variables."""

    def __init__(self, claim: Claim, moved: dict[Symbol, Expr]) -> None:
        self._ratio = claim.kind == "proportional"
        self._sides = [claim.left, claim.right, _at(claim.left, moved), _at(claim.right, moved)]
        combine = t.Div if self._ratio else subtract
        super().__init__(combine(*self._sides[:2]), combine(*self._sides[2:]))
        names = ", ".join(symbol.name for symbol in moved)
        self._note = f"these are left {'/' if self._ratio else '−'} right at {names} and at the primed value"

    def judge(self, evaluator: Evaluator) -> list[Trial]:
        values = [evaluator.spread(evaluator.value(each)) for each in (self.left, self.right, *self._sides)]
        return [self._trial(evaluator, *each) for each in zip(*values, strict=True)]

    def _trial(self, evaluator: Evaluator, here: Array, there: Array, *sides: Array) -> Trial:
        arithmetic = evaluator.arithmetic
        if trial := undefined_trial(arithmetic, *sides[:2]) or undefined_trial(arithmetic, *sides[2:]):
            return trial
        if self._ratio:
            left_signs, right_signs = (np.abs(arithmetic.sign(side)) for side in sides[:2])
            if (left_signs + right_signs == 1).any():
                return Trial(Outcome.FAILS, sides[0], sides[1], note="one side is 0 and the other is not")
            if arithmetic.has_undefined(here - there):
                return Trial(Outcome.UNDEFINED)
        if not overlap(here, there):
            return Trial(Outcome.FAILS, here, there, note=self._note)
        digits = (
            digits_of(arithmetic, here, there)
            if self._ratio
            else digits_of(arithmetic, sides[0] + sides[3], sides[1] + sides[2])
        )
        return Trial(
            Outcome.AGREES if digits >= digits_needed(evaluator.log, self.heavy) else Outcome.VAGUE, digits=digits
        )


def _at(expr: Expr, moved: dict[Symbol, Expr]) -> Expr:
    for symbol, value in moved.items():
        expr = t.At(expr, symbol, value)
    return expr


def independence(claim: Claim, hypotheses: Hypotheses) -> tuple[Test, Hypotheses]:
    """The test, and the hypotheses with a primed twin of each variable."""
    roots = {variable: root_symbol(variable) for variable in claim.variables}
    if not roots or None in roots.values():
        raise Inconclusive("it is not clear which variable the constant must not depend on")
    taken = names_in(claim.left, claim.right, *hypotheses.symbols)
    twins = {root: like(fresh_name(taken, [root.name + "'"]), root) for root in roots.values() if root}
    moved: dict[Symbol, Expr] = {}
    for root, twin in twins.items():
        parts = tuple(each.base if isinstance(each, t.Power) else each for each in roots if roots[each] == root)
        moved[root] = twin if root in parts else Patched(root, twin, parts)
    facts = [fact for fact in conjuncts((*hypotheses.facts, *hypotheses.supports)) if not fact.free.isdisjoint(twins)]
    copies = [substitute(fact, twins) for fact in facts]
    if any(isinstance(value, Patched) for value in moved.values()):
        copies += [_at(fact, moved) for fact in facts]
    doubled = replace(hypotheses, symbols=(*hypotheses.symbols, *twins.values()), facts=(*hypotheses.facts, *copies))
    return Independence(claim, moved), doubled
