"""Finds a form of each scalar expression that measures as accurate, region by region where no one form is."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from itertools import islice

import numpy as np

from numeric.codegen.definition import DIFFERENTIABLE
from numeric.codegen.stability.expansions import BASIC, EXPANSIONS, IDENTITIES, Expansion, replaced
from numeric.codegen.stability.logarithms import with_logarithms_combined
from numeric.codegen.stability.logspace import (
    by_cases,
    in_log_space,
    scaled,
    with_complements,
    without_offsets,
)
from numeric.codegen.stability.rational import apart, cancelled, rationalised
from numeric.codegen.stability.series import fitted_series
from numeric.codegen.stability.trial import Mask, Trial
from numeric.codegen.stability.variables import eliminations
from numeric.codegen.terms.core import (
    ONE,
    TRUE,
    ZERO,
    Term,
    call,
    inputs_of,
    rewrite,
    substitute,
    walk,
)
from numeric.codegen.terms.operations import OPERATIONS

_MOST_REGIONS = 4
_MOST_ELIMINATIONS = 6
_BUDGET = 30_000
_SHORTLIST = 8
_WORTH_OF_DIGITS = 20
"""In multiplications: the most that is paid for accuracy beyond what the condition number demands."""


class Budget:
    """In operations of the forms that are tried, so that the same formula always gives the same code."""

    def __init__(self) -> None:
        self.left = _BUDGET

    def spend(self, form: Term) -> bool:
        self.left -= len(walk(form))
        return self.left > 0

    def top_up(self) -> None:
        """Enough for a small part of an expression that has used it all."""
        self.left = max(self.left, _BUDGET // 20)


def _spellings(term: Term) -> Iterator[Term]:
    """Forms that are equal everywhere: cancelled or not, in log space or not, with logarithms apart or paired."""
    term = rewrite(term, with_complements)
    reduced = cancelled(cancelled(term))
    for form in dict.fromkeys((term, reduced, apart(reduced))):
        logarithmic = rewrite(in_log_space(form), without_offsets)
        tidied = cancelled(logarithmic)
        yield from (form, logarithmic, tidied, scaled(form).value, rewrite(tidied, by_cases))
    for form in dict.fromkeys((term, in_log_space(term))):
        yield from with_logarithms_combined(form)


class Search:
    def __init__(self, term: Term, trial: Trial, target: str, budget: Budget) -> None:
        self.trial, self.target, self.budget = trial, target, budget
        self._expansions: dict[object, Term] = {}
        self.basic = rewrite(replaced(term, BASIC), with_complements)
        starts = dict.fromkeys((rewrite(term, with_complements), self.basic))
        variants = [*starts, *(replaced(start, rules) for start in starts for rules in IDENTITIES)]
        variants += [rewrite(variant, rationalised) for variant in variants]
        self.forms = self._measured(form for variant in dict.fromkeys(variants) for form in _spellings(variant))

    def _measured(self, forms: Iterator[Term]) -> dict[Term, Mask]:
        """The first form, and as many more as the budget allows."""
        kept: dict[Term, None] = {}
        for form in forms:
            kept[form] = None
            if not self.budget.spend(form):
                break
        return {form: self.trial.failures(form) for form in sorted(kept, key=self._cost)}

    def _cost(self, term: Term) -> int:
        def own(each: Term) -> int:
            if each.op == "mills" and self.target != "numpy":
                return OPERATIONS["ndtr"].cost  # there Φ is itself computed from this ratio
            if each.op == "larger" and self.target in DIFFERENTIABLE:
                return OPERATIONS["exp"].cost * 2  # `by_cases` keeps a derivative from cancelling too
            if each.op in OPERATIONS:
                return OPERATIONS[each.op].cost
            return len(each.args) + sum(2 * (power != 1) for _, power in each.factors)

        return sum(own(each) for each in walk(term) if not each.is_constant)

    def _pick(self, forms: dict[Term, Mask], points: Mask) -> tuple[Term, int]:
        """Of those that fail least often the cheapest, or one a little dearer that loses fewer digits."""
        counts = {form: int((failures & points).sum()) for form, failures in forms.items()}
        fewest = min(counts.values())

        def price(form: Term) -> float:
            return self._cost(form) + min(int((self.trial.blemishes(form) & points).sum()), _WORTH_OF_DIGITS)

        return min(islice((form for form in forms if counts[form] == fewest), _SHORTLIST), key=price), fewest

    def _assembled(self, patches: list[tuple[Term, Term]]) -> tuple[Term, Mask]:
        """The first patch whose region holds applies, and elsewhere the best of the general forms."""
        covered = reduce(np.logical_or, (self.trial.evaluate(region) for region, _ in patches), ~self.trial.everywhere)
        main, _ = self._pick(self.forms, ~covered)
        whole = reduce(lambda rest, patch: call("piecewise", *patch, rest), reversed(patches), main)
        return whole, self.trial.failures(whole)

    def run(self) -> Term:
        patches: list[tuple[Term, Term]] = []
        whole, failing = self._assembled(patches)
        while failing.any() and len(patches) < _MOST_REGIONS:
            fewest, best = failing.sum(), patches
            for patch in self._patches(failing):
                for order in [*patches, patch], [patch, *patches]:
                    if (count := self._assembled(order)[1].sum()) < fewest:
                        fewest, best = count, order
                if not fewest:
                    break
            if best is patches:
                break
            whole, failing = self._assembled(patches := best)
        return whole

    def _patches(self, failing: Mask) -> Iterator[tuple[Term, Term]]:
        """Regions, with their best forms: where many failures have the same calls within reach of an expansion."""
        for each in inputs_of(self.basic) if len(self.forms) > 1 else ():
            for region in call("<", each, ZERO), call("<", ONE, each), call("<", each, -ONE):
                if region.args and (failing & self.trial.evaluate(region)).any():
                    yield region, self._pick(self.forms, self.trial.evaluate(region))[0]
        for family in EXPANSIONS:
            calls = [each for each in walk(self.basic) if each.op in family and not each.is_constant]
            regions = [family[each.op].region(family[each.op].variable(*each.args)) for each in calls]
            inside = np.array([self.trial.evaluate(region) for region in regions]).reshape(len(calls), len(failing))
            for pattern, _ in Counter(tuple(column) for column in inside.T[failing] if column.any()).most_common(2):
                chosen = [each for each, flag in zip(calls, pattern, strict=True) if flag]
                conditions = dict.fromkeys(region for region, flag in zip(regions, pattern, strict=True) if flag)
                region = reduce(lambda x, y: call("and", x, y), conditions, TRUE)
                if (key := (id(family), pattern)) not in self._expansions:
                    if self.budget.left <= 0:
                        continue
                    self._expansions[key] = self._expanded(chosen, family, self.trial.evaluate(region))
                yield region, self._expansions[key]
        inputs = inputs_of(self.basic)
        if len(inputs) == 1:
            yield from fitted_series(inputs[0], self.trial.truth, self.trial.evaluate(inputs[0])[failing])

    def _expanded(self, calls: list[Term], family: dict[str, Expansion], points: Mask) -> Term:
        stand_ins = [Term("stored", data=place) for place in range(len(calls))]
        outline = substitute(self.basic, dict(zip(calls, stand_ins, strict=True)))
        variables = [family[each.op].variable(*each.args) for each in calls]
        distinct = list(dict.fromkeys(variables))
        outlines = list(islice(eliminations(outline, distinct), _MOST_ELIMINATIONS))
        results = []
        for depth in range(len(family[calls[0].op].forms)):
            variants = []
            for each, held in outlines:
                values = (
                    family[c.op].forms[depth](held[distinct.index(v)]) for c, v in zip(calls, variables, strict=True)
                )
                variants.append(substitute(each, dict(zip(stand_ins, values, strict=True))))
            results.append(self._pick(self._measured(form for each in variants for form in _spellings(each)), points))
            if results[-1][1] == 0:
                break
        return min(results, key=lambda result: result[1])[0]
