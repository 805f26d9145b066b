"""Whether conditions hold (1 true, 0 false, 0.5 too close to tell, NaN undefined), and values that branch on them."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import ROUNDING, Arithmetic, Array, every, frozen, some
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.rules.algebra import times
from numeric.oracle.rules.reductions import sweep_of

UNSURE = 0.5
_TRUE, _YES = frozen(np.ones(1)), frozen(np.ones(1, dtype=bool))
"""For the whole batch. Hypotheses nearly always hold, so that case is told first and cheaply."""
_ARITHMETIC = (t.Relation, t.Logic, t.Named, t.Symbol, t.Index, t.Add, t.Neg, t.Mul, t.Div)
_ACCEPTED_SIGNS = {"=": (0,), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}


def satisfied(evaluator: Evaluator, conditions: Iterable[Expr]) -> Array:
    result = _YES
    for condition in conditions:
        if (truths := truth(evaluator, condition, ties=True)) is not _TRUE:
            result = result & (truths == 1)
    return result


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
            sides = evaluator.value(left), evaluator.value(right)
            if arithmetic.for_balls:
                # What rounding leaves of 0.1 + 0.2 − 0.3 must not decide a whole term of a sum over counts.
                noise = ROUNDING * (_magnitude(evaluator, left) + _magnitude(evaluator, right))
                sides = np.where(np.abs(sides[0] - sides[1]) < noise, sides[1], sides[0]), sides[1]
            if _plainly_holds(arithmetic, operator, *sides):
                return _TRUE
            return _all(_compare(arithmetic, operator, *sides, ties))
        case t.Belongs(value, "integers"):
            entries = evaluator.value(value)
            nearest = arithmetic.apply("floor", arithmetic.midpoints(entries + evaluator.value(t.HALF)))
            if _plainly_holds(arithmetic, "=", entries, nearest):
                return _TRUE
            return _all(_compare(arithmetic, "=", entries, nearest, ties))
        case t.Belongs(value, "simplex"):
            entries, zero, one = evaluator.value(value), arithmetic.zero, arithmetic.one
            total = _compare(arithmetic, "=", entries.sum(axis=-2, keepdims=True), one, True)
            if _plainly_holds(arithmetic, ">", entries, zero):
                return _all(total)
            return _all(np.concatenate([_compare(arithmetic, ">", entries, zero, ties), total], axis=-2))
        case t.OneOf(value, options):
            entries = evaluator.value(value)
            matches = [_compare(arithmetic, "=", entries, evaluator.value(option), ties) for option in options]
            return _all(np.max(np.broadcast_arrays(*matches), axis=0))
        case t.Logic(operator, operands):
            each = np.stack(np.broadcast_arrays(*(truth(evaluator, one, ties=ties) for one in operands)), axis=1)
            return _all(each) if operator == "and" else 1 - _all(1 - each) if operator == "or" else 1 - each[:, 0]
        case t.ForAll():
            sweep = sweep_of(evaluator, condition)
            if sweep is None or (truths := truth(sweep.child, condition.condition, ties=ties)) is _TRUE:
                return _TRUE
            return _all(sweep.table(truths, lambda: _TRUE))
    raise Inconclusive(f"a {type(condition).__name__.lower()} is no condition")


def differences(evaluator: Evaluator, condition: Expr) -> Array:
    """Left − right for every entry and index of a relation, of shape (batch, count)."""
    if isinstance(condition, t.ForAll):
        if (sweep := sweep_of(evaluator, condition)) is None:
            return evaluator.arithmetic.full((evaluator.batch, 0), 0.0)
        inner = differences(sweep.child, condition.condition)
        return sweep.table(inner, lambda: evaluator.arithmetic.zero).reshape(evaluator.batch, -1)
    assert isinstance(condition, t.Relation)
    difference = evaluator.value(condition.left) - evaluator.value(condition.right)
    return evaluator.spread(difference).reshape(evaluator.batch, -1)


def _all(truths: Array) -> Array:
    """Over all axes but the batch. False outweighs undefined."""
    truths = truths.reshape(len(truths), -1)
    if truths.shape[1] == 1:
        return truths[:, 0]
    return np.where((truths == 0).any(axis=1), 0.0, truths.min(axis=1, initial=1.0))


def _magnitude(evaluator: Evaluator, expr: Expr) -> Array:
    """In floats, the size that the value would have if nothing in it cancelled."""
    match expr:
        case t.Named(body=operand) | t.Neg(operand):
            return _magnitude(evaluator, operand)
        case t.Add(terms):
            return reduce(np.add, (_magnitude(evaluator, term) for term in terms))
        case t.Mul(factors):
            return reduce(times, (_magnitude(evaluator, factor) for factor in factors))
        case t.Div(numerator, denominator):
            return _magnitude(evaluator, numerator) / np.abs(evaluator.value(denominator))
    return np.abs(evaluator.value(expr))


def _plainly_holds(arithmetic: Arithmetic, operator: str, left: Array, right: Array) -> bool:
    """For the whole batch, and with no need to ask what is too close to tell."""
    margin = right - left if operator[0] == "<" else left - right
    if operator == "=":
        return every(margin == arithmetic.zero)
    if operator[-1] == "=":
        return every(margin >= arithmetic.zero)
    return every(margin > (arithmetic.zero if arithmetic.rigorous else ROUNDING * np.abs(left)))


def _compare(arithmetic: Arithmetic, operator: str, left: Array, right: Array, ties: bool) -> Array:
    difference = left - right
    signs, accepted = arithmetic.sign(difference), _ACCEPTED_SIGNS[operator]
    if not arithmetic.rigorous:
        # Or else 0.1 + 0.2 ≤ 0.3 would be false, and a sum over counts would lose a whole term.
        signs = np.where(np.abs(difference) < ROUNDING * np.abs(left), 0.0, signs)
    unsure = np.isnan(signs)
    if ties and (some(unsure) if arithmetic.rigorous else 0 in accepted):
        signs = np.where(arithmetic.negligible(difference, left, right), 0.0, signs)
        unsure = np.isnan(signs)
    result = 1.0 * ((signs >= accepted[0]) & (signs <= accepted[-1]))
    if some(unsure):
        return np.where(unsure, np.where(arithmetic.undefined(difference), np.nan, UNSURE), result)
    return result


def _definite(arithmetic: Arithmetic, matrices: Array, strictly: bool, ties: bool) -> Array:
    matrices = matrices.reshape(-1, *matrices.shape[-2:])
    pivots = arithmetic.pivots(matrices) if arithmetic.rigorous else arithmetic.eigenvalues(matrices)
    if every(pivots > arithmetic.zero) and every(arithmetic.symmetric(matrices)):
        return _TRUE
    signs = arithmetic.sign(pivots)[:, :, 0]
    first_not_positive = np.take_along_axis(signs, (signs == 1).argmin(axis=1)[:, None], axis=1)[:, 0]
    result = 1.0 * (first_not_positive == 1)
    close = np.isnan(first_not_positive) if strictly else result == 0
    if close.any():
        spectra = arithmetic.eigenvalues(matrices[close])
        shift = spectra[:, :1] if ties and not strictly else arithmetic.zero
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
        numbers, whole = evaluator.arithmetic.integers(values := evaluator.value(symbol))
        whole = whole & ~(values != numbers)  # a node of a quadrature can lie within 10⁻⁴⁰ of an integer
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
        result[remaining & (holds == UNSURE)] = arithmetic.widen(arithmetic.zero, np.inf)
        remaining &= holds == 0
    return result


RULES: dict[type, Rule] = {t.Indicator: _indicator, t.Cases: _cases}
