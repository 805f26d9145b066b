"""Infinite sums and products. Convergence is judged first, from terms far out; a divergent series is undefined."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from operator import mul

import numpy as np
from flint import arb

from derive.tree import nodes as t
from derive.tree.build import add, subtract
from derive.tree.traversal import contains, substitute
from numeric.oracle.arithmetic import Array
from numeric.oracle.balls import NAN, VAGUE, Balls
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.rules.extrapolation import extrapolate, levin, narrowest, wynn
from numeric.oracle.sampling.palette import constants_in

_LENGTHS = (96, 192, 384, 768, 1536, 3072, 6144)
_RUN = 12
"""So many terms in a row are looked at in each far place, since some of them may vanish."""
_MOST_SERIES, _ROUGH_BITS = 500, 320


def element_by_element(evaluator: Evaluator, node: t.Expr, bits: int, compute: Callable[[Evaluator], Array]) -> Array:
    """Runs `compute` in balls of this precision on each element of the batch, whatever the evaluator's arithmetic."""
    with Balls(bits) as balls:
        results = np.concatenate([*map(compute, evaluator.singles(node.free, balls, _MOST_SERIES, "limits"))])
        if not evaluator.arithmetic.rigorous:
            return np.where(
                balls.radii(results) <= 1e-8 * (1 + np.abs(balls.floats(results))), balls.floats(results), np.nan
            )
    return results


def infinite_series(evaluator: Evaluator, node: t.Reduce) -> Array:
    if node.operation in ("max", "min"):
        raise Inconclusive("an extreme over infinitely many indices cannot be evaluated")
    if np.isinf(evaluator.floats(node.lower)).any():
        mirrored = substitute(node.body, {node.index: t.Neg(node.index)})
        if not np.isinf(evaluator.floats(node.upper)).any():
            return evaluator.value(t.Reduce(node.operation, node.index, t.Neg(node.upper), t.INFINITY, mirrored))
        halves = [
            t.Reduce(node.operation, node.index, *each)
            for each in ((t.ZERO, t.INFINITY, node.body), (t.ONE, t.INFINITY, mirrored))
        ]
        return evaluator.value(add(*halves) if node.operation == "sum" else t.Mul(tuple(halves)))
    if node.operation == "product" and not node.body.shape.is_scalar:
        raise Inconclusive("an infinite product of matrices cannot be evaluated")
    evaluator.log.note("series")
    bits = max(evaluator.arithmetic.bits, 128)
    return element_by_element(evaluator, node, bits + 192, lambda each: _series(each, node, bits))


def _terms(evaluator: Evaluator, node: t.Reduce, body: t.Expr, offsets: list[int]) -> Array:
    start = evaluator.arithmetic.apply("ceil", evaluator.value(node.lower))
    child = evaluator.bind({node.index: start + np.array([arb(each) for each in offsets], dtype=object)[:, None, None]})
    return child.spread(child.value(body)).reshape(len(offsets), -1)


def _far_terms(evaluator: Evaluator, node: t.Reduce, body: t.Expr) -> tuple[list[int], Array]:
    """Runs of terms at indices that grow geometrically, as far as they can be computed."""
    costly = contains(body, t.Reduce, t.Integral, t.Law, t.Optimum, t.Limit) or not body.shape.is_scalar
    places = [2**power + 1 for power in ((6, 7, 8, 9) if costly else (8, 11, 14, 17, 20, 26, 34, 42, 50))]
    offsets = [place + step for place in places for step in range(_RUN)]
    # Only their sizes matter, so the full precision is spent only where they cancel.
    with Balls(min(evaluator.arithmetic.bits, _ROUGH_BITS)) as rough:
        terms = _terms(evaluator.detach(node.free, rough), node, body, offsets)
    if rough.bits < evaluator.arithmetic.bits and any(term.rel_accuracy_bits() < 100 for term in terms.flat):
        terms = _terms(evaluator, node, body, offsets)
    return places, terms.reshape(len(places), _RUN, -1)


def _converges(places: list[int], runs: Array) -> bool | None:
    """None where the terms do not tell."""
    if any(term.is_nan() for term in runs.flat):
        return False
    if not all(term.is_finite() for term in runs.flat):
        return None
    sizes = [sum((term.abs_upper() for term in run), arb(0)).mid() for run in runs]
    if sizes[-1].is_zero() or sizes[-2].is_zero():
        return sizes[-1].is_zero() or None
    if all(term.contains(0) for term in runs[-1]):
        return sizes[-1] * places[-1] < 1e-20 or None  # the terms may be nothing but rounding, as sin kπ is
    decay = float((sizes[-2] / sizes[-1]).log()) / np.log(places[-1] / places[-2])
    far = places[-1] > 2**30
    alternates = any(term > 0 for term in runs[-1]) and any(term < 0 for term in runs[-1])
    if far and 1 < decay < 1.5 and not alternates:
        # Terms like 1 / (n log n) fall faster than 1 / n only by their logarithm, so the two powers are told apart.
        logs = np.log(places[-3:])
        fitted = [-float(size.log()) for size in sizes[-3:]]
        power, log_power, _ = np.linalg.solve(np.column_stack([logs, np.log(logs), np.ones(3)]), fitted)
        if power < 1.001:
            return False if power < 0.99 or (power < 1 + 1e-6 and log_power < 1 + 1e-5) else None
    if decay > (1.001 if far else 1.5):
        return True
    if alternates:
        return True if decay > 0.05 and far else False if decay < 1e-3 and far else None
    return False if decay < 1 + 1e-6 and far else None


def _divergence(runs: Array, product: bool) -> arb:
    if product or any(term.is_nan() for term in runs.flat):
        return NAN
    return (
        arb.pos_inf()
        if all(term >= 0 for term in runs[-1])
        else arb.neg_inf()
        if all(term <= 0 for term in runs[-1])
        else NAN
    )


def _series(evaluator: Evaluator, node: t.Reduce, bits: int) -> Array:
    product = node.operation == "product"
    change = subtract(node.body, t.ONE) if product else node.body
    places, runs = _far_terms(evaluator, node, change)
    results = [
        _divergence(run, product) if _converges(places, run) is False else None for run in runs.transpose(2, 0, 1)
    ]
    terms = np.zeros((0, len(results)), dtype=object)
    # The terms may stir again near any number that they are made of.
    scalars = [
        abs(float(evaluator.value(each).item())) for each in node.free if each.shape.is_scalar and not each.family
    ]
    landmark = max((each for each in (*constants_in([node.body]), *scalars) if each < _LENGTHS[-1]), default=0)
    for length in (each for each in _LENGTHS if each > 1.2 * landmark or each == _LENGTHS[-1]):
        if all(result is not None for result in results):
            break
        terms = np.vstack([terms, _terms(evaluator, node, node.body, list(range(len(terms), length)))])
        for entry, result in enumerate(results):
            if result is None:
                partial = list(accumulate(terms[:, entry], mul) if product else accumulate(terms[:, entry]))
                results[entry] = _limit(partial, places, runs[:, :, entry], bits, length == _LENGTHS[-1])
    return np.array(results, dtype=object).reshape(1, *evaluator.dimensions(node))


def _limit(partial: list[arb], places: list[int], runs: Array, bits: int, last_chance: bool) -> arb | None:
    """None asks for more terms."""
    total, length = partial[-1], len(partial)
    if not total.is_finite():
        return total
    far = [
        sum((term.abs_upper() for term in run), arb(0)) * place
        for place, run in zip(places, runs, strict=True)
        if place > length
    ]
    recent = sum(((after.mid() - before.mid()).abs_upper() for before, after in pairwise(partial[-_RUN:])), arb(0))
    tail = (recent * length + 8 * sum(far, arb(0))).upper()
    if tail <= total.abs_upper() / arb(2) ** bits + total.rad() * length:
        return total + arb(0, tail)
    # A close look is after late departures from the pattern, so it adds up what it can.
    if (
        bits >= 512
        and not last_chance
        and all(term.abs_upper() * arb(2) ** bits < total.abs_upper() for term in runs[1])
    ):
        return None
    # Extrapolation sees only the pattern so far, so it is trusted only if the terms never rise again.
    sizes = [
        recent,
        *(
            sum((term.abs_upper() for term in run), arb(0))
            for place, run in zip(places, runs, strict=True)
            if place > length
        ),
    ]
    earlier = sum(
        ((after.mid() - before.mid()).abs_upper() for before, after in pairwise(partial[-4 * _RUN : -3 * _RUN])), arb(0)
    )
    if not _converges(places, runs) or any(after > before for before, after in pairwise([earlier, *sizes])):
        return VAGUE if last_chance else None
    moving = [after for before, after in pairwise(partial[-256:]) if not (after - before).contains(0)]
    first = max(length * len(moving) // min(length - 1, 255) - len(moving), 1)
    result = extrapolate(moving, first, levin)
    if result.rel_accuracy_bits() < 80:
        result = narrowest(result, extrapolate(moving, first, wynn))
    result = narrowest(result, total + arb(0, 64 * tail))
    return result if result.rel_accuracy_bits() >= 60 or last_chance else None
