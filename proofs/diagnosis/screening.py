"""Ruling out most candidate fixes at a point or two, in floating point."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Claim, Hypotheses
from derive.tree.shapes import same_shape
from derive.tree.traversal import root_symbol
from numeric.oracle import Inconclusive, draw_point, evaluator_at
from numeric.oracle.arithmetic import Array
from numeric.oracle.floats import Floats

_TOLERANCE = 1e-5
"""Loose enough for a value that comes from an optimiser or a quadrature."""
_Probe = Callable[[Expr], Array]


def screen(claim: Claim, target: Expr, hypotheses: Hypotheses, floats: Floats) -> Callable[[Expr], bool]:
    """A quick test of whether a right side may match `target`, in the sense of the claim."""
    points: list[tuple[_Probe, list[Array]]] = []
    for seed in range(0, 12, 2):
        probe = _probe(claim, hypotheses, floats, seed, larger=not points)
        wanted = [probe(part) for part in _parts(target)]
        if all(np.isfinite(value).all() for value in wanted):
            points.append((probe, wanted))
        if len(points) == 2:
            break

    def matches(candidate: Expr) -> bool:
        parts = _parts(candidate)
        if len(parts) != len(_parts(target)) or not all(map(same_shape, parts, _parts(target))):
            return False
        if candidate.misfit:
            return False
        try:
            pairs = (
                (probe(part), value) for probe, wanted in points for part, value in zip(parts, wanted, strict=True)
            )
            return all(
                np.abs(found - value).max() <= _TOLERANCE * np.abs(value).max() + 1e-12 for found, value in pairs
            )
        except Inconclusive:
            return False

    return lambda candidate: bool(points) and matches(candidate)


def _parts(expr: Expr) -> tuple[Expr, ...]:
    return expr.parameters if isinstance(expr, t.Distribution) else expr.items if isinstance(expr, t.Group) else (expr,)


def _probe(claim: Claim, hypotheses: Hypotheses, floats: Floats, seed: int, larger: bool) -> _Probe:
    """A value; or, up to a constant or a factor, how the value changes with the claim's variables."""
    point = draw_point(hypotheses, seed=seed)
    if larger:  # so that a factor n is not taken for a factor 2
        with suppress(Inconclusive):
            point = draw_point(
                hypotheses, sizes={size.name: int(point[size]) + 3 for size in hypotheses.sizes}, seed=seed
            )
    here, _ = evaluator_at(floats, point)
    if not claim.variables:
        return here.value
    other = draw_point(hypotheses, sizes={size.name: int(point[size]) for size in hypotheses.sizes}, seed=seed + 1)
    there, _ = evaluator_at(
        floats, point | {root: other[root] for each in claim.variables if (root := root_symbol(each))}
    )
    change = np.subtract if claim.kind == "constant" else np.divide
    return lambda expr: change(there.value(expr), here.value(expr))
