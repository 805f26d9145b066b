"""A derived moment beside a Monte Carlo estimate of it, at one point, for the report."""

from typing import Any

import numpy as np

from derive.tree.nodes import Expr
from derive.tree.problem import Hypotheses
from numeric.oracle import Inconclusive, draw_point, evaluator_at
from numeric.oracle.floats import Floats
from numeric.oracle.measure import monte_carlo


def monte_carlo_check(moment: Expr, answer: Expr, hypotheses: Hypotheses, seed: int) -> dict[str, Any] | None:
    """Of an array, the first entry. None where sampling gives no estimate."""
    try:
        point = draw_point(hypotheses, moment.free | answer.free, seed=seed)
        with Floats() as floats:
            evaluator, _ = evaluator_at(floats, point)
            value = evaluator.value(answer).flat[0]
            estimate, error = (each.flat[0] for each in monte_carlo(moment, evaluator, np.random.default_rng(seed)))
    except Inconclusive:
        return None
    if not np.isfinite([value, estimate, error]).all():
        return None
    shown = {symbol.name: np.round(array, 6).tolist() for symbol, array in point.items()}
    return {"at": shown, "value": float(value), "estimate": float(estimate), "standard_error": float(error)}
