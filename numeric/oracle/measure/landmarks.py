"""The zeros of guards: by formula up to degree 2, else by a scan and false position."""

from collections.abc import Callable

import numpy as np

from derive.tree.nodes import Expr, Symbol
from numeric.oracle.arithmetic import Arithmetic, Array
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.measure.guards import Guards
from numeric.oracle.measure.pieces import Pieces, pieces_between
from numeric.oracle.measure.polynomials import coefficients

_MOST_SCANNED, _MOST_ZEROS, _MOST_ZOOMS, _MOST_STEPS = 8, 48, 8, 70
Values = Callable[[Array, Array], Array]


def polynomial_zeros(evaluator: Evaluator, guards: Guards, symbol: Symbol) -> Array:
    """Of shape (batch, n), NaN where there is none. A parabola that misses 0 gives its vertex."""
    ar, found = evaluator.arithmetic, []
    for guard in (*guards.breaks, *guards.bumps):
        if not 1 <= guards.degree(guard) <= 2:
            continue
        c, b, *rest = (ar.midpoints(evaluator.value(each)) for each in coefficients(guard, symbol))
        if not rest:
            found.append(ar.divide(-c, b))
            continue
        real = (discriminant := b * b - 4 * rest[0] * c) > 0
        spread = ar.apply("sqrt", np.where(real, discriminant, ar.zero))
        half = np.where(b < 0, spread - b, -spread - b) / 2
        found += [ar.divide(half, rest[0]), ar.only(real, ar.divide(c, half))]
    columns = [evaluator.spread(each)[:, 0] for each in found]
    return np.concatenate([ar.full((evaluator.batch, 0), 0.0), *columns], axis=1)


def pieces_of(evaluator: Evaluator, guards: Guards, symbol: Symbol, lower: Array, upper: Array) -> Pieces:
    """The range of integration, cut at every landmark."""
    ar, marks = evaluator.arithmetic, polynomial_zeros(evaluator, guards, symbol)
    pieces = pieces_between(ar, lower, upper, marks)
    scanned = [guard for guard in guards.breaks if guards.degree(guard) > 2][:_MOST_SCANNED]
    if not (scanned and len(pieces.rows)):
        return pieces
    zeros = [_scan(ar, _values(evaluator, guard, symbol), pieces, evaluator.batch) for guard in scanned]
    return pieces_between(ar, lower, upper, np.concatenate([marks, *zeros], axis=1))


def _values(evaluator: Evaluator, guard: Expr, symbol: Symbol) -> Values:
    def values(rows: Array, x: Array) -> Array:
        child, ar = evaluator.bind({symbol: x[:, None, None]}, rows=rows), evaluator.arithmetic
        # A landmark need only be roughly right.
        rough = child.detach(guard.free, Floats()) if ar.for_balls else child
        found = child.spread(rough.value(guard)).ravel()
        return ar.only(~(ar.radii(found) == np.inf), ar.midpoints(found))

    return values


def _scan(ar: Arithmetic, values: Values, pieces: Pieces, batch: int) -> Array:
    """Sign changes on a grid, which is refined wherever the guard dips towards 0 without crossing it."""
    u = np.concatenate([[-32, -24, -16], np.linspace(-12, 12, 145 if batch < 8 else 37), [16, 24, 36, 60]])
    rows, x = pieces.rows, pieces.points(ar, ar.array(np.tile(u, (len(pieces.rows), 1))))[0]
    brackets = []
    for _ in range(_MOST_ZOOMS):
        y = values(rows.repeat(x.shape[1]), x.ravel()).reshape(x.shape)
        signs, sizes = ar.sign(y), np.abs(ar.floats(y))
        i, j = np.nonzero((signs[:, :-1] != 0) & (signs[:, :-1] * signs[:, 1:] <= 0))
        brackets.append((rows[i], x[i, j], x[i, j + 1], y[i, j], y[i, j + 1]))
        left, middle, right = sizes[:, :-2], sizes[:, 1:-1], sizes[:, 2:]
        same = (signs[:, :-2] == signs[:, 1:-1]) & (signs[:, 1:-1] == signs[:, 2:])
        i, j = np.nonzero(same & (middle < left) & (middle <= right) & (2 * middle < np.maximum(left, right)))
        if not 0 < len(i) <= 4 * len(pieces.rows):
            break
        rows, x = rows[i], x[i, j, None] + (x[i, j + 2] - x[i, j])[:, None] * ar.array(np.linspace(0, 1, 9))
    rows, *ends = map(np.concatenate, zip(*brackets, strict=True))
    order = np.lexsort((np.abs(ar.floats(ends[0])), rows))
    ranks = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    order, ranks = order[ranks < _MOST_ZEROS], ranks[ranks < _MOST_ZEROS]
    zeros = ar.full((batch, ranks.max(initial=-1) + 1), np.nan).copy()
    zeros[rows[order], ranks] = _false_position(ar, values, rows[order], *(each[order] for each in ends))
    return zeros


def _false_position(ar: Arithmetic, values: Values, rows: Array, a: Array, b: Array, at_a: Array, at_b: Array) -> Array:
    """The Illinois variant, after a few bisections."""
    zeros, active = b.copy(), np.arange(len(rows))
    for step in range(_MOST_STEPS):
        if not len(active):
            break
        x = ar.midpoints((a + b) / 2)
        if step >= 3:
            secant = ar.midpoints(b - at_b * (b - a) / (at_b - at_a))
            x = np.where(ar.finite(secant) & (ar.finite(at_a) & ar.finite(at_b)), secant, x)
        x = np.where(at_b == 0, b, x)
        at_x, going = values(rows[active], x), np.abs(x - b) > np.abs(x) * 2.0 ** max(3 - ar.bits, -900)
        crossed = ar.sign(at_x) != ar.sign(at_b)
        a, at_a = np.where(crossed, b, a), np.where(crossed, at_b, at_a / 2 if step >= 3 else at_a)
        zeros[active] = x
        active, a, b, at_a, at_b = (each[going] for each in (active, a, x, at_a, at_x))
    return zeros
