"""Whether conditions hold (1 true, 0 false, 0.5 too close to tell, NaN undefined), and values that branch on them."""

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.rules.reductions import index_range, over_range, padded

UNSURE = 0.5
_ROUNDING = 2.0**-50
_ARITHMETIC = (t.Relation, t.Logic, t.Named, t.Symbol, t.Index, t.Add, t.Neg, t.Mul, t.Div)
_ACCEPTED_SIGNS = {"=": (0,), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


def truth(evaluator: Evaluator, condition: Expr, *, ties: bool) -> Array:
    """With `ties`, sides that agree to working precision count as equal."""
    arithmetic = evaluator.arithmetic
    match condition:
        case t.Named(body=body):
            return truth(evaluator, body, ties=ties)
        case t.At(body, variable, value):
            return truth(evaluator.bind({variable: evaluator.value(value)}), body, ties=ties)
        case t.Relation("!=", left, right):
            return 1 - truth(evaluator, t.Relation("=", left, right), ties=ties)
        case t.Relation("succ" | "succeq" as operator, left, right):
            return _definite(arithmetic, evaluator.value(left) - evaluator.value(right), operator == "succ", ties)
        case t.Relation(operator, left, right):
            return _all(_compare(arithmetic, operator, evaluator.value(left), evaluator.value(right), ties))
        case t.Belongs(value, "integers"):
            entries = evaluator.value(value)
            nearest = arithmetic.apply("floor", arithmetic.midpoints(entries + evaluator.value(t.HALF)))
            return _all(_compare(arithmetic, "=", entries, nearest, ties))
        case t.Belongs(value, "simplex"):
            entries, zero, one = map(evaluator.value, (value, t.ZERO, t.ONE))
            total = _compare(arithmetic, "=", entries.sum(axis=-2, keepdims=True), one, True)
            return _all(np.concatenate([_compare(arithmetic, ">", entries, zero, ties), total], axis=-2))
        case t.OneOf(value, options):
            entries = evaluator.value(value)
            matches = [_compare(arithmetic, "=", entries, evaluator.value(option), ties) for option in options]
            return _all(np.max(np.broadcast_arrays(*matches), axis=0))
        case t.Logic(operator, operands):
            each = np.stack(np.broadcast_arrays(*(truth(evaluator, one, ties=ties) for one in operands)), axis=1)
            return _all(each) if operator == "and" else 1 - _all(1 - each) if operator == "or" else 1 - each[:, 0]
        case t.ForAll(index, lower, upper, inner):
            first, counts = index_range(evaluator, lower, upper)
            if not counts.any():
                return np.ones(1)
            child = over_range(evaluator, index, first, counts)
            return _all(padded(child.spread(truth(child, inner, ties=ties)), counts, np.ones(1)))
    raise Inconclusive(f"a {type(condition).__name__.lower()} is no condition")


def differences(evaluator: Evaluator, condition: Expr) -> Array:
    """Left − right for every entry and index of a relation, of shape (batch, count)."""
    if isinstance(condition, t.ForAll):
        first, counts = index_range(evaluator, condition.lower, condition.upper)
        if not counts.any():
            return evaluator.arithmetic.full((evaluator.batch, 0), 0.0)
        inner = differences(over_range(evaluator, condition.index, first, counts), condition.condition)
        return padded(inner, counts, evaluator.arithmetic.array(0.0)).reshape(evaluator.batch, -1)
    assert isinstance(condition, t.Relation)
    difference = evaluator.value(condition.left) - evaluator.value(condition.right)
    return evaluator.spread(difference).reshape(evaluator.batch, -1)


def _all(truths: Array) -> Array:
    """Over all axes but the batch. False outweighs undefined."""
    truths = truths.reshape(len(truths), -1)
    if truths.shape[1] == 1:
        return truths[:, 0]
    return np.where((truths == 0).any(axis=1), 0.0, truths.min(axis=1, initial=1.0))


def _compare(arithmetic: Arithmetic, operator: str, left: Array, right: Array, ties: bool) -> Array:
    difference = left - right
    signs, accepted = arithmetic.sign(difference), _ACCEPTED_SIGNS[operator]
    if not arithmetic.rigorous:
        # Or else 0.1 + 0.2 ≤ 0.3 would be false, and a sum over counts would lose a whole term.
        signs = np.where(np.abs(difference) < _ROUNDING * np.abs(left), 0.0, signs)
    unsure = np.isnan(signs)
    if ties and (unsure.any() if arithmetic.rigorous else 0 in accepted):
        signs = np.where(arithmetic.negligible(difference, left, right), 0.0, signs)
        unsure = np.isnan(signs)
    result = 1.0 * ((signs >= accepted[0]) & (signs <= accepted[-1]))
    return (
        np.where(unsure, np.where(arithmetic.undefined(difference), np.nan, UNSURE), result) if unsure.any() else result
    )


def _definite(arithmetic: Arithmetic, matrices: Array, strictly: bool, ties: bool) -> Array:
    matrices = matrices.reshape(-1, *matrices.shape[-2:])
    pivots = arithmetic.eliminate(matrices)[1] if arithmetic.rigorous else arithmetic.eigenvalues(matrices)
    signs = arithmetic.sign(pivots)[:, :, 0]
    first_not_positive = np.take_along_axis(signs, (signs == 1).argmin(axis=1)[:, None], axis=1)[:, 0]
    result = 1.0 * (first_not_positive == 1)
    close = np.isnan(first_not_positive) if strictly else result == 0
    if close.any():
        spectra = arithmetic.eigenvalues(matrices[close])
        shift = spectra[:, :1] if ties and not strictly else arithmetic.array(0.0)
        result[close] = _compare(arithmetic, ">" if strictly else ">=", spectra[:, -1:] + shift, shift, ties).ravel()
    return np.where(arithmetic.symmetric(matrices) | np.isnan(result), result, 0.0)


def _is_simply_rational(node: Expr) -> bool:
    match node:
        case t.Number(value):
            return max(abs(value.numerator), value.denominator) <= 10**6
        case t.Apply(function):
            return function in ("abs", "max", "min")
        case t.Reduce(operation):
            return operation != "product" and node.upper != t.INFINITY
    return isinstance(node, _ARITHMETIC)


def _are_counts(evaluator: Evaluator, expr: Expr) -> Array:
    """Where all of its symbols are integers of moderate size."""
    result = np.ones(1, dtype=bool)
    for symbol in expr.free:
        numbers, whole = evaluator.arithmetic.integers(evaluator.value(symbol))
        result = result & (whole & (np.abs(numbers) <= 10**6)).reshape(len(whole), -1).all(axis=1)
    return result


def _indicator(evaluator: Evaluator, node: t.Indicator) -> Array:
    holds = evaluator.truth(node.condition)
    if (holds == UNSURE).any() and all(map(_is_simply_rational, walk(node.condition))):
        # Of counts, such sides are fractions with small denominators, so they cannot be this close and yet differ.
        settled = truth(evaluator, node.condition, ties=True)
        holds = np.where((holds == UNSURE) & _are_counts(evaluator, node.condition), settled, holds)
    holds = holds[:, None, None]
    values = evaluator.arithmetic.array(holds)
    return evaluator.arithmetic.widen(values, UNSURE * (holds == UNSURE)) if (holds == UNSURE).any() else values


def _cases(evaluator: Evaluator, node: t.Cases) -> Array:
    """Each branch is evaluated only where it is taken."""
    arithmetic = evaluator.arithmetic
    result = arithmetic.full((evaluator.batch, *evaluator.dimensions(node)), np.nan).copy()
    remaining = np.ones(evaluator.batch, dtype=bool)
    for condition, branch in (*zip(node.conditions, node.values, strict=True), (None, node.otherwise)):
        holds = np.ones(1) if condition is None else evaluator.truth(condition)
        if branch is not None and (taken := np.flatnonzero(remaining & (holds == 1))).size:
            result[taken] = evaluator.detach(branch.free, arithmetic, taken).value(branch)
        result[remaining & (holds == UNSURE)] = arithmetic.widen(arithmetic.array(0.0), np.inf)
        remaining &= holds == 0
    return result


RULES: dict[type, Rule] = {t.Indicator: _indicator, t.Cases: _cases}
