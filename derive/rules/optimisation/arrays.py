"""A vector or a matrix whose objective is a concave quadratic, or a log determinant beside a trace."""

from dataclasses import replace

from derive.algebra import Facts, differentiate, equal, linear_map
from derive.rules.optimisation.kernel import kernel_of
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import SideConditions, Solution
from derive.rules.trees import reciprocal
from derive.rules.weights import is_nothing, negated, quotient, scalar_and_arrays, scaled
from derive.tree import nodes as t
from derive.tree.build import add, apply, inverse, multiply, transpose, zeros
from derive.tree.nodes import ONE, TWO, ZERO, Expr

_QUADRATIC = "a quadratic with a definite Hessian has its global optimum where its gradient is 0"


def by_kernel(flat: Flat) -> Solution | None:
    task, x = flat.task, flat.task.variable
    if x.shape.is_scalar or x.family or (kernel := kernel_of(flat)) is None:
        return None
    side = SideConditions(replace(task, ctx=task.ctx.given(*kernel.known)))
    if x.shape.is_vector and "quadratic" in kernel.parts and kernel.has_only("quadratic", "linear"):
        curvature, linear = scaled(-2, kernel.parts["quadratic"]), kernel.parts.get("linear", zeros(x.shape))
        if not side.positive(curvature):
            return None
        gathered = add(scaled(-1, quotient(multiply(transpose(x), curvature, x), TWO)), multiply(transpose(linear), x))
        task.ctx.step(task.node(), replace(task, objective=gathered).node(), "collect the quadratic and linear terms")
        return side.solution({x: multiply(inverse(curvature), linear)}, _QUADRATIC, task.conditions)
    definite = t.Relation("succ", x, ZERO)
    if not x.shape.is_matrix or kernel.others or not task.inside.facts.definite(x):
        return None
    if kernel.parts.keys() not in ({"log", "inverse"}, {"log", "linear"}):
        return None
    inverted = "inverse" in kernel.parts
    count, spread = (
        scaled(-1 if inverted else 1, kernel.parts["log"]),
        negated(kernel.parts["inverse" if inverted else "linear"]),
    )
    if not task.ctx.facts.symmetric(spread):
        spread = quotient(add(spread, transpose(spread)), TWO)
    if not (side.positive(count) and side.positive(spread)):
        return None
    trace = t.Trace(multiply(spread, inverse(x) if inverted else x))
    gathered = add(multiply(kernel.parts["log"], apply("log", t.Det(x))), negated(trace))
    task.ctx.step(task.node(), replace(task, objective=gathered).node(), "collect the log determinant and the trace")
    point = quotient(spread, count) if inverted else multiply(count, inverse(spread))
    reason = "c log det Y − tr(B Y) is concave in a definite Y, and its gradient is 0 at Y = c B⁻¹"
    met = (definite, t.Relation("succeq", x, ZERO), t.Relation("<", ZERO, t.Det(x)), t.Relation("=", x, transpose(x)))
    return side.solution({x: point}, reason, [each for each in task.conditions if each not in met])


def matrix_quadratic(flat: Flat) -> Solution | None:
    """The gradient is C − L X R, with L and R definite."""
    task, x, facts = flat.task, flat.task.variable, flat.task.ctx.facts
    if not x.shape.is_matrix or x.family or (objective := task.inside.close(task.objective)) is None:
        return None
    if (gradient := linear_map(differentiate(objective, x), x, facts)) is None or not gradient[0]:
        return None
    pairs, constant = gradient
    for left, right in _factorings(pairs, facts):
        for flip in (False, True):
            side = SideConditions(task)
            sides = (left, negated(right)) if flip else (negated(left), right)
            if all(map(side.positive, sides)):
                point = (
                    constant if is_nothing(constant) else multiply(reciprocal(sides[0]), constant, reciprocal(sides[1]))
                )
                return side.solution({x: point}, _QUADRATIC, task.conditions)
    return None


def _factorings(pairs: list[tuple[Expr, Expr]], facts: Facts) -> list[tuple[Expr, Expr]]:
    """Σ L X R as one product, where all the pairs share a side but for a scalar factor."""
    if len(pairs) == 1:
        return list(pairs)
    found = []
    for shared in (0, 1):
        parts = [(*_scalar_part(pair[shared]), pair[1 - shared]) for pair in pairs]
        common = parts[0][1]
        if all(matrix.shape == common.shape and equal(matrix, common, facts, quick=True) for _, matrix, _ in parts):
            square = next((other for _, _, other in parts if other.shape.is_matrix), None)
            others = [
                multiply(
                    scalar,
                    other,
                    t.Identity(square.shape.rows) if square is not None and other.shape.is_scalar else ONE,
                )
                for scalar, _, other in parts
            ]
            found.append((add(*others), common) if shared else (common, add(*others)))
    return found


def _scalar_part(value: Expr) -> tuple[Expr, Expr]:
    """A scalar and the matrix that it multiplies, which is 1 for any identity."""
    scalar, arrays = scalar_and_arrays(value)
    return scalar, multiply(*(each for each in arrays if not isinstance(each, t.Identity)))
