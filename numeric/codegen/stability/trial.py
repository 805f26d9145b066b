"""Measures candidate forms of a scalar expression against the oracle, at hard inputs."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.tree import build
from derive.tree import nodes as t
from numeric.codegen.stability.expansions import BASIC, replaced
from numeric.codegen.stability.logspace import with_complements
from numeric.codegen.stability.rational import cancelled
from numeric.codegen.terms.core import Term, call, rewrite, walk
from numeric.codegen.terms.kernels import with_poles_reflected
from numeric.codegen.terms.operations import OPERATIONS
from numeric.codegen.verification.accuracy import (
    WELL_CONDITIONED,
    Floats,
    condition_numbers,
    relative_errors,
    true_values,
)
from numeric.codegen.verification.sampling import hard_points

Mask = NDArray[np.bool_]

_POINTS_PER_VARIABLE = 400
_MOST_POINTS = 900
_TOLERANCE = 1e-13
_LOGARITHMS = ("log", "log1p")


def as_tree(term: Term) -> t.Expr:
    trees: dict[Term, t.Expr] = {}
    for each in walk(term):
        args = [trees[arg] for arg in each.args]
        if each.op == "input":
            trees[each] = t.Symbol(each.data.name)
        elif each.op == "add":
            trees[each] = t.Add(tuple(args))
        elif each.op in ("mul", "number"):
            powers = [t.Power(trees[b], build.number(p)) if p != 1 else trees[b] for b, p in each.factors]
            trees[each] = build.multiply(build.number(each.coefficient), *powers)
        else:
            meaning = OPERATIONS[each.op].meaning
            assert meaning is not None
            trees[each] = meaning(*args)
    return trees[term]


class Trial:
    """`strict` also fails a form in which anything overflows on the way, since its derivative would be NaN."""

    def __init__(self, term: Term, leaves: list[Term], strict: bool) -> None:
        self.strict, self.count = strict, min(_POINTS_PER_VARIABLE * len(leaves), _MOST_POINTS)
        columns = hard_points([leaf.bounds for leaf in leaves], self.count, np.random.default_rng(0))
        self._values: dict[Term, Any] = dict(zip(leaves, columns, strict=True))
        self._points = {t.Symbol(leaf.data.name): self._values[leaf][:, None, None] for leaf in leaves}
        self._inexact = [t.Symbol(leaf.data.name) for leaf in leaves if not leaf.bounds.integer]
        basic = replaced(term, BASIC)
        mirrored = replaced(basic, {"ndtr": lambda x: 1 - call("ndtr", -x)})
        # Exact identities, for the points at which the term as it stands cancels beyond any affordable precision.
        spellings = dict.fromkeys((rewrite(term, with_complements), cancelled(basic), cancelled(mirrored)))
        self._trees = [as_tree(each) for each in spellings]
        self._true = true_values(self._trees, self._points, self.count)
        self._conditions = np.full(self.count, np.nan)
        self.everywhere = np.ones(self.count, dtype=bool)

    def failures(self, candidate: Term, unavoidable: float = _TOLERANCE) -> Mask:
        errors = relative_errors(self.evaluate(candidate), self._true)
        (unknown,) = np.nonzero((errors > _TOLERANCE) & np.isfinite(errors) & np.isnan(self._conditions))
        self._conditions[unknown] = condition_numbers(self._trees, self._points, self._true, unknown, self._inexact)
        excused = np.where(self._conditions > WELL_CONDITIONED, self._conditions / 10, self._conditions / 250)
        return errors > np.fmax(unavoidable, _TOLERANCE * excused)

    def truth(self, values: Floats) -> Floats:
        """For a term of one variable."""
        (symbol,) = self._points
        return true_values(self._trees, {symbol: values[:, None, None]}, len(values)).ravel()

    def blemishes(self, candidate: Term) -> Mask:
        """Where digits are lost, whether or not the condition number excuses it."""
        return relative_errors(self.evaluate(candidate), self._true) > _TOLERANCE

    def evaluate(self, term: Term) -> Any:
        term = with_poles_reflected(term)
        with np.errstate(all="ignore"):
            for each in walk(term, into=lambda each: each not in self._values):
                if each not in self._values:
                    value = self._compute(each, [self._values[arg] for arg in each.args])
                    poisoned = self.strict and each.args and each.op not in _LOGARITHMS and np.isinf(value).any()
                    self._values[each] = np.where(np.isinf(value), np.nan, value) if poisoned else value
        return np.broadcast_to(self._values[term], self.count)

    @staticmethod
    def _compute(term: Term, args: list[Any]) -> Any:
        if term.op == "add":
            return reduce(np.add, args)
        if term.op not in ("mul", "number"):
            return OPERATIONS[term.op].compute(*args, *([term.data] if term.data else []))
        powers = [np.power(np.float64(arg), float(power)) for arg, (_, power) in zip(args, term.factors, strict=True)]
        value: Any = reduce(np.multiply, powers, np.float64(term.coefficient))
        if any(base.op in _LOGARITHMS for base in term.args):  # 0 log 0 = 0, as `guards` sees to later
            value = np.where(reduce(np.logical_or, (power == 0 for power in powers)), 0.0, value)
        return value
