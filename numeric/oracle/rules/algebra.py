"""Numbers, the four operations, powers and scalar functions."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.traversal import map_children, unnamed
from numeric.oracle.arithmetic import Arithmetic, Array, every
from numeric.oracle.evaluator import Evaluator, Rule


def times(left: Array, right: Array) -> Array:
    return left * right if left.shape[2] == 1 or right.shape[1:] == (1, 1) else left @ right


def _sum(evaluator: Evaluator, node: t.Add) -> Array:
    match node.terms:
        case (t.ONE, t.Neg(t.Apply("Phi", (argument,)))):
            # No precision is enough for this difference far out in the tail.
            return evaluator.arithmetic.apply("Phi", -evaluator.value(argument))
    total = evaluator.value(node.terms[0])
    for term in node.terms[1:]:
        # Negating a ball rounds it, which would spoil 1 − x for an exact x that is next to 1.
        total = total - evaluator.value(term.operand) if isinstance(term, t.Neg) else total + evaluator.value(term)
    return total


def _product(evaluator: Evaluator, node: t.Mul | t.Hadamard) -> Array:
    factors, multiply = (node.factors, times) if isinstance(node, t.Mul) else ((node.left, node.right), np.multiply)
    values = [evaluator.value(factor) for factor in factors]
    result = reduce(multiply, values)
    arithmetic = evaluator.arithmetic
    if not arithmetic.has_undefined(result):
        return result
    zeros = [arithmetic.sign(value) == 0 for value in values]
    if not any(zero.any() for zero in zeros):
        return result

    # 0 log 0 = 0: an entry is defined if each of its terms that has the logarithm of 0 or ∞ also has a factor 0.
    poles = [_log_poles(evaluator, factor) for factor in factors]
    terms = reduce(multiply, [1.0 * ~zero for zero in zeros])
    sound_terms = reduce(multiply, [1.0 * ~(zero | pole) for zero, pole in zip(zeros, poles, strict=True)])
    nothing = arithmetic.zero
    patched = reduce(multiply, [np.where(pole, nothing, value) for pole, value in zip(poles, values, strict=True)])
    result = np.where(terms == sound_terms, patched, result)
    for factor, zero in zip(factors, zeros, strict=True):
        if isinstance(unnamed(factor), t.Indicator):
            result = np.where(zero, nothing, result)
    return result


@t.node
class _TolerantLog(Expr):
    """A logarithm that has some finite value at 0 and at ∞."""

    operand: Expr


def _tolerant(expr: Expr) -> Expr:
    if isinstance(expr, t.Apply) and expr.function == "log":
        return _TolerantLog(expr.arguments[0])
    linear = isinstance(expr, t.Named | t.Add | t.Neg | t.Mul | t.Div | t.Transpose | t.Index | t.Reduce | t.Power)
    return map_children(expr, _tolerant) if linear else expr


def _log_poles(evaluator: Evaluator, factor: Expr) -> Array:
    missing = ~evaluator.arithmetic.finite(evaluator.value(factor))
    return missing & evaluator.arithmetic.finite(evaluator.value(_tolerant(factor))) if missing.any() else missing


def _tolerant_log(evaluator: Evaluator, node: _TolerantLog) -> Array:
    arithmetic, operand = evaluator.arithmetic, unnamed(node.operand)
    pole = arithmetic.sign(evaluator.value(operand)) == 0
    if isinstance(operand, t.Div):
        pole = pole | (arithmetic.sign(evaluator.value(operand.denominator)) == 0)
    return np.where(pole, arithmetic.one, arithmetic.apply("log", evaluator.value(operand)))


def _power(evaluator: Evaluator, node: t.Power) -> Array:
    arithmetic, exponent = evaluator.arithmetic, evaluator.value(node.exponent)
    if node.base == t.E:
        return arithmetic.apply("exp", exponent)
    if isinstance(node.base, t.Norm) and node.base.order == node.exponent == t.TWO:
        entries = evaluator.value(node.base.operand)
        return (entries * entries).sum(axis=(1, 2), keepdims=True)
    base = evaluator.value(node.base)
    if base.shape[1:] == (1, 1) or not node.base.shape.is_matrix:
        return arithmetic.power(base, exponent)
    if exponent.size == 1 and exponent.item() == -1:
        return arithmetic.inverse(base)
    counts, whole = arithmetic.integers(exponent)
    if not whole.all() and arithmetic.rigorous and all(each.is_integer() for each in exponent.flat):
        if np.abs(arithmetic.floats(exponent)).max() > 2.0**600:
            return arithmetic.widen(base, np.full(exponent.shape, np.inf))
        counts = np.frompyfunc(lambda each: int(each.unique_fmpz()), 1, 1)(exponent)
    elif not whole.all():
        return arithmetic.only(arithmetic.symmetric(base)[:, None, None], arithmetic.symmetric_power(base, exponent))
    if (counts < 0).any():
        base = np.where(counts < 0, arithmetic.inverse(base), base)
    return _repeated_product(arithmetic, base, np.abs(counts))


def _repeated_product(arithmetic: Arithmetic, base: Array, counts: Array) -> Array:
    result = np.where(counts % 2 == 1, base, arithmetic.identity(base.shape[-1]))
    while (counts := counts // 2).any():
        base = base @ base
        result = np.where(counts % 2 == 1, result @ base, result)
    return result


def _apply(evaluator: Evaluator, node: t.Apply) -> Array:
    if node.function == "log" and not evaluator.arithmetic.rigorous:
        return logarithm(evaluator, node.arguments[0])
    arithmetic, arguments = evaluator.arithmetic, [evaluator.value(each) for each in node.arguments]
    if evaluator.log.ties and node.function in ("sign", "floor", "ceil"):
        nearest = arithmetic.array(np.rint(arithmetic.floats(arguments[0])))
        arguments = [np.where(arithmetic.negligible(arguments[0] - nearest), nearest, arguments[0])]
    return arithmetic.apply(node.function, *arguments)


def logarithm(evaluator: Evaluator, expr: Expr) -> Array:
    """log(expr). In floats it is taken apart where the value itself would overflow or underflow."""
    arithmetic = evaluator.arithmetic
    direct = arithmetic.apply("log", evaluator.value(expr))
    if arithmetic.rigorous or every(usable := np.abs(direct) < 700):
        return direct
    apart = _logarithm_by_parts(evaluator, unnamed(expr))
    return direct if apart is None else np.where(usable | np.isnan(apart), direct, apart)


def _logarithm_by_parts(evaluator: Evaluator, expr: Expr) -> Array | None:
    def logs(operands: Sequence[Expr]) -> list[Array]:
        return [logarithm(evaluator, operand) for operand in operands]

    apply = evaluator.arithmetic.apply
    match expr:
        case t.Apply("exp", (exponent,)):
            return evaluator.value(exponent)
        case t.Apply("gamma" | "factorial" as function, (argument,)):
            return apply("log_gamma", evaluator.value(argument) + (function == "factorial"))
        case t.Apply("Phi", (argument,)):
            return apply("log_Phi", evaluator.value(argument))
        case t.Add((t.ONE, t.Neg(t.Apply("Phi", (argument,))))):
            return apply("log_Phi", -evaluator.value(argument))
        case t.Power(base, exponent) if not base.shape.is_matrix:
            power = evaluator.value(exponent)
            return np.where(power == 0, 0.0, power * logarithm(evaluator, base))
        case t.Mul(factors) if all(factor.shape.is_scalar for factor in factors):
            return reduce(np.add, logs(factors))
        case t.Div(numerator, denominator):
            return np.subtract(*logs((numerator, denominator)))
        case t.Density():
            from numeric.oracle.measure import log_density

            return log_density(evaluator, expr)
        case t.Add(terms):
            return reduce(np.logaddexp, logs(terms))
        case t.Reduce("product", index, lower, upper, body) if body.shape.is_scalar:
            return evaluator.value(t.Reduce("sum", index, lower, upper, t.Apply("log", (body,))))
    return None


RULES: dict[type, Rule] = {
    t.Number: lambda evaluator, node: evaluator.arithmetic.rational(*node.ratio),
    t.Constant: lambda evaluator, node: evaluator.arithmetic.constant(node.name),
    t.Named: lambda evaluator, node: evaluator.value(node.body),
    t.Add: _sum,
    t.Neg: lambda evaluator, node: -evaluator.value(node.operand),
    t.Mul: _product,
    t.Hadamard: _product,
    t.Div: lambda evaluator, node: evaluator.arithmetic.divide(*map(evaluator.value, node.parts)),
    t.Power: _power,
    t.Apply: _apply,
    t.At: lambda evaluator, node: evaluator.bind({node.variable: evaluator.value(node.value)}).value(node.body),
    _TolerantLog: _tolerant_log,
}
