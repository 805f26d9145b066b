"""The evaluator's rules for integrals and probability."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import apply, inverse, like, multiply, subtract, transpose
from derive.tree.distributions import is_named_density
from derive.tree.nodes import Expr
from derive.tree.traversal import substitute
from numeric.oracle.arithmetic import Arithmetic, Array, largest
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator, Rule
from numeric.oracle.measure.estimates import Estimate, as_balls
from numeric.oracle.measure.integrands import NESTED_ERROR, named_log_density
from numeric.oracle.measure.nodes import Adjugate, LogDensity, Root, Stack, Tie
from numeric.oracle.measure.planning import single_line
from numeric.oracle.measure.plans import TooHard
from numeric.oracle.measure.ratios import plans_of, ratio_of, sizes_of
from numeric.oracle.measure.sizes import Sizes


def _integrated(evaluator: Evaluator, node: Expr) -> Array:
    result = None
    for sizes, rows in sizes_of(evaluator, node):
        found = _computed(evaluator.detach(node.free, evaluator.arithmetic, rows), node, sizes)
        if rows is None:
            return found
        if result is None:
            result = np.empty((evaluator.batch, *found.shape[1:]), dtype=found.dtype)
        result[rows] = found
    assert result is not None
    return result


def _computed(evaluator: Evaluator, node: Expr, sizes: Sizes) -> Array:
    ar = evaluator.arithmetic
    if (plans := plans_of(node, sizes)).samples and not ar.rigorous:
        raise TooHard  # a search has no use for noise
    found = plans.run(evaluator)
    if not ar.rigorous:
        return _as_floats(found)
    if (found.error == np.inf).all():
        raise Inconclusive("an integral or an expectation did not converge numerically")
    values = as_balls(ar, found)
    if values.shape == (1, 1, 1) and values.flat[0].is_nan():
        return ar.full((1, 1, 1), _divergent_value(evaluator, node, sizes))
    return values


def _divergent_value(evaluator: Evaluator, node: Expr, sizes: Sizes) -> float:
    """±∞ for an integral over one scalar that diverges with one sign only, else NaN."""
    sites, value, condition = ratio_of(node, sizes)
    single = single_line(sites, multiply(condition, value), sizes)
    signs = set() if single is None else single.blow_ups(evaluator)
    return signs.pop() * np.inf if signs in ({1}, {-1}) else np.nan


def _as_floats(found: Estimate) -> Array:
    values = found.value * np.exp(found.log)[:, None, None]
    accurate = np.exp(found.error) <= NESTED_ERROR * (largest(np.abs(values)) + 1e-3)
    return np.where(accurate[:, None, None], values, np.nan)


def _density(evaluator: Evaluator, node: t.Density) -> Array:
    if not is_named_density(node):
        return _integrated(evaluator, node)
    ar, (log, zero) = evaluator.arithmetic, named_log_density(evaluator, node)
    return np.where(zero, ar.zero, ar.apply("exp", log))


def log_density(evaluator: Evaluator, node: t.Density) -> Array:
    """Without the underflow of the density itself."""
    return evaluator.value(LogDensity(node))


def _log_density(evaluator: Evaluator, node: LogDensity) -> Array:
    ar = evaluator.arithmetic
    if is_named_density(node.density):
        log, zero = named_log_density(evaluator, node.density)
        return np.where(zero, ar.apply("log", ar.array([0.0])), log) if zero.any() else log
    sizes, rows = next(sizes_of(evaluator, node.density))
    if rows is not None or plans_of(node.density, sizes).samples:
        return ar.apply("log", evaluator.value(node.density))
    value, scale, error = plans_of(node.density, sizes).run(evaluator)
    log = ar.apply("log", value.ravel()) + scale
    doubt = np.where(error == -np.inf, 0, np.exp(error - ar.floats(log)))
    known = doubt < (0.1 if ar.rigorous else NESTED_ERROR * (1 + np.abs(log)))
    return ar.widen(np.where(error == np.inf, scale, log), np.where(known, 2 * doubt, np.inf))[:, None, None]


def _centred_product(law: t.Law, first: Expr, second: Expr) -> t.Expectation:
    """The mean of (a − first)(b − second)ᵀ for the law's values a and b."""
    left, right = subtract(law.values[0], first), subtract(law.values[-1], second)
    return t.Expectation(replace(law, values=(t.Mul((left, transpose(right))),)))


def _covariance(evaluator: Evaluator, node: t.Covariance) -> Array:
    """About the midpoints of the means, whose error then counts only to second order."""
    ar, law = evaluator.arithmetic, node.law
    values = law.values[0], law.values[-1]
    means = [evaluator.value(t.Expectation(replace(law, values=(value,)))) for value in values]
    depth = sum(symbol.name.startswith("centre") for symbol in node.free)
    centres = [like(f"centre {depth} {values.index(value)}", value) for value in values]
    if any((ar.radii(mean) == np.inf).all() and not ar.undefined(mean).any() for mean in means):
        raise Inconclusive("an integral or an expectation did not converge numerically")
    middles = [np.where(ar.finite(mean), ar.midpoints(mean), ar.nan) for mean in means]
    about = evaluator.bind(dict(zip(centres, middles, strict=True))).value(_centred_product(law, *centres))
    return np.where(ar.finite(about), about - (means[0] - middles[0]) * (means[1] - middles[1]).swapaxes(1, 2), about)


def as_law(distribution: t.Distribution | t.Law) -> t.Law:
    """With bound symbols that nothing outside it can mention."""
    if isinstance(distribution, t.Distribution):
        symbol = like("drawn" + "'" * len(distribution.free), distribution)
        return t.Law((symbol,), (t.Draw(symbol, distribution),))
    names = {symbol: replace(symbol, name=f"drawn {symbol.name}") for symbol in distribution.binds}
    scoped: dict[str, Any] = {
        name: tuple(substitute(each, names) for each in getattr(distribution, name)) for name in t.Law.scoped
    }
    return replace(distribution, **scoped)


@lru_cache(maxsize=256)
def _information(node: t.Entropy | t.Divergence) -> t.Expectation:
    law = as_law(node.parts[0])
    if len({len(each.values) if isinstance(each, t.Law) else 1 for each in node.parts}) > 1:
        raise Inconclusive("the two distributions are not of the same variables")
    logs = [apply("log", t.Density(each, law.values)) for each in node.parts]
    return t.Expectation(replace(law, values=(t.Neg(logs[0]) if isinstance(node, t.Entropy) else subtract(*logs),)))


def _stack(evaluator: Evaluator, node: Stack) -> Array:
    entries = np.concatenate(np.broadcast_arrays(*map(evaluator.value, node.items)), axis=1)
    return entries.reshape(len(entries), evaluator.size(node.rows), -1)


def _root(ar: Arithmetic, matrices: Array) -> Array:
    return ar.only(ar.symmetric(matrices)[:, None, None], ar.cholesky(matrices))


RULES: dict[type, Rule] = {
    t.Integral: _integrated,
    t.Expectation: _integrated,
    t.Covariance: _covariance,
    t.Density: _density,
    t.Entropy: lambda evaluator, node: evaluator.value(_information(node)),
    t.Divergence: lambda evaluator, node: evaluator.value(_information(node)),
    LogDensity: _log_density,
    Stack: _stack,
    Adjugate: lambda evaluator, node: evaluator.value(t.Mul((t.Det(node.operand), inverse(node.operand)))),
    Root: lambda evaluator, node: _root(evaluator.arithmetic, evaluator.value(node.operand)),
    Tie: lambda evaluator, node: evaluator.arithmetic.array(
        evaluator.satisfies(t.Relation("=", *node.parts))[:, None, None]
    ),
}
