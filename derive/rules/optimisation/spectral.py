"""Quadratic forms on a sphere or on orthonormal columns, and ratios of quadratic forms: sums of eigenvalues."""

from fractions import Fraction

from derive.algebra import Facts, differentiate, equal, expand, is_zero, linear_map
from derive.rules.optimisation.kernel import Kernel, kernel_of
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import SideConditions, Solution, Task
from derive.rules.weights import difference, negated, quotient, scaled, split_number
from derive.tree import nodes as t
from derive.tree.build import add, apply, inverse, multiply, number, transpose
from derive.tree.nodes import ONE, TWO, ZERO, Expr
from derive.tree.traversal import fresh_indices, unnamed

_RAYLEIGH = "the extremes of a Rayleigh quotient are the extreme eigenvalues"


def on_sphere(flat: Flat) -> Solution | None:
    """xᵀAx subject to xᵀBx = c."""
    task, x = flat.task, flat.task.variable
    if not x.shape.is_vector or x.family or len(task.conditions) != 1:
        return None
    match task.conditions[0]:
        case t.Relation("=" | "<=" as operator, left, right) if left.shape.is_scalar and right.shape.is_scalar:
            if isinstance(unnamed(left), t.Norm) and task.ctx.facts.nonnegative(right):
                left, right = t.Power(left, TWO), t.Power(right, TWO)
        case _:
            return None
    constraint = _form(difference(left, right), task)
    if constraint is None or (objective := kernel_of(flat)) is None or objective.parts.keys() != {"quadratic"}:
        return None
    side, radius = SideConditions(task), expand(negated(constraint.constant), task.ctx.facts)
    if objective.others or not (side.positive(radius) and side.positive(constraint.parts["quadratic"])):
        return None
    largest = _largest_ratio(objective.parts["quadratic"], constraint.parts["quadratic"], side.ctx.facts)
    if operator == "<=" and not side.nonnegative(objective.parts["quadratic"]):
        largest = apply("max", largest, ZERO)
    return side.solution({}, _RAYLEIGH, value=add(objective.constant, multiply(radius, largest)))


def of_ratio(task: Task) -> Solution | None:
    """xᵀAx / xᵀBx."""
    x, (factor, ratio) = task.variable, split_number(task.objective)
    if not (isinstance(ratio := unnamed(ratio), t.Div) and x.shape.is_vector and not x.family):
        return None
    if not all(isinstance(each, t.Relation) and (each.operator, each.left) == ("!=", x) and each.right.free <= x.free
               and is_zero(each.right, task.ctx.facts) for each in task.conditions):  # fmt: skip
        return None
    forms = [_form(each, task) for each in (scaled(factor, ratio.numerator), ratio.denominator)]
    above, below = forms
    if above is None or below is None or not all(is_zero(each.constant, task.ctx.facts) for each in (above, below)):
        return None
    side, top, bottom = SideConditions(task), above.parts["quadratic"], below.parts["quadratic"]
    if not side.positive(bottom):
        return None
    value = _largest_ratio(top, bottom, side.ctx.facts)
    if (rank_one := _rank_one(top, side.ctx.facts)) is not None and side.positive(
        t.Power(t.Norm(rank_one[1], TWO), TWO)
    ):
        reason = "by Cauchy–Schwarz, (aᵀx)² ≤ (aᵀB⁻¹a) (xᵀBx), with equality at x = B⁻¹a"
        return side.solution({x: multiply(inverse(bottom), rank_one[1])}, reason, value=value)
    return side.solution({}, _RAYLEIGH, value=value)


def on_orthonormal_columns(flat: Flat) -> Solution | None:
    """tr(XᵀAX) subject to XᵀX = I."""
    task, x = flat.task, flat.task.variable
    if not x.shape.is_matrix or x.family or len(task.conditions) != 1:
        return None
    (rows, columns), facts = x.shape, task.ctx.facts
    constraint, gram = task.conditions[0], multiply(transpose(x), x)
    if not (isinstance(constraint, t.Relation) and constraint.operator == "=" and constraint.left.shape == gram.shape):
        return None
    if not equal(
        difference(constraint.left, constraint.right), difference(gram, t.Identity(columns)), facts, quick=True
    ):
        return None
    objective = expand(task.objective, task.inside.facts)
    gradient = linear_map(differentiate(objective, x), x, facts)
    if gradient is None or not is_zero(gradient[1], facts) or not gradient[0]:
        return None
    if not all(left.shape.is_matrix and right.shape.is_scalar for left, right in gradient[0]):
        return None
    matrix = scaled(Fraction(1, 2), add(*(multiply(right, left) for left, right in gradient[0])))
    constant = expand(difference(objective, t.Trace(multiply(transpose(x), matrix, x))), facts)
    if x in constant.free or not facts.symmetric(matrix):
        return None
    factor, matrix = _oriented(matrix, facts)
    count, (j,) = (columns if factor > 0 else difference(rows, columns)), fresh_indices(1, objective, x)
    leading = t.Reduce("sum", j, ONE, count, t.Eigenvalue(matrix, j))
    trailing = t.Reduce("sum", j, add(count, ONE), rows, t.Eigenvalue(matrix, j))
    chosen, left_out = (leading, trailing) if factor > 0 else (trailing, leading)
    value = add(constant, scaled(factor, chosen))
    if is_zero(add(flat.constant, constant, scaled(factor, t.Trace(matrix))), facts, quick=True):
        value = add(negated(flat.constant), scaled(-factor, left_out))
    return Solution(
        {}, "over orthonormal columns, the extremes of tr(XᵀAX) are sums of extreme eigenvalues", value=value
    )


def _form(expr: Expr, task: Task) -> Kernel | None:
    """A quadratic form plus a constant."""
    flat = Flat(Task(expr, task.variables, (), task.ctx))
    kernel = kernel_of(flat)
    if kernel is None or kernel.others or kernel.parts.keys() != {"quadratic"}:
        return None
    kernel.constant = add(kernel.constant, flat.constant)
    return kernel


def _oriented(matrix: Expr, facts: Facts) -> tuple[Fraction, Expr]:
    factor, rest = split_number(matrix)
    return (-factor, negated(rest)) if isinstance(rest, t.Add) and facts.semidefinite(negated(rest)) else (factor, rest)


def _largest_ratio(top: Expr, bottom: Expr, facts: Facts) -> Expr:
    """Of xᵀ top x to xᵀ bottom x."""
    if (rank_one := _rank_one(top, facts)) is not None:
        weight, vector = rank_one
        return multiply(weight, transpose(vector), inverse(bottom), vector)
    (factor, top), (divisor, bottom) = _oriented(top, facts), split_number(bottom)
    if not isinstance(bottom, t.Identity):
        whitening = t.Power(bottom, number(Fraction(-1, 2)))
        top = multiply(whitening, top, whitening)
    return quotient(scaled(factor, _extreme_eigenvalue(top, factor > 0, facts)), number(divisor))


def _rank_one(matrix: Expr, facts: Facts) -> tuple[Expr, Expr] | None:
    """c and a, where the matrix is c a aᵀ and c is positive."""
    factor, rest = split_number(matrix)
    if not isinstance(rest, t.Mul) or not (arrays := [each for each in rest.factors if not each.shape.is_scalar]):
        return None
    weight = scaled(factor, multiply(*(each for each in rest.factors if each.shape.is_scalar)))
    vector = multiply(*arrays[: len(arrays) // 2])
    if not (vector.shape.is_vector and facts.positive(weight)):
        return None
    return (
        (weight, vector) if equal(multiply(*arrays), multiply(vector, transpose(vector)), facts, quick=True) else None
    )


def _extreme_eigenvalue(matrix: Expr, largest: bool, facts: Facts) -> Expr:
    """A diagonal matrix shows its eigenvalues, also in another orthonormal basis."""
    size, inner = matrix.shape.rows, unnamed(matrix)
    match inner:
        case t.Mul((left, t.Diag() as middle, right)) if left.shape == matrix.shape:
            if equal(multiply(right, left), t.Identity(size), facts, quick=True):
                inner = middle
    if not isinstance(inner, t.Diag):
        return t.Eigenvalue(matrix, ONE if largest else size)
    (j,) = fresh_indices(1, matrix)
    return t.Reduce("max" if largest else "min", j, ONE, size, t.Index(inner.operand, (j,)))
