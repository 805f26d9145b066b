"""The shape of each node, and the sizes that must agree for it to have one."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import starmap

from derive.tree import nodes as t
from derive.tree.build import add, multiply
from derive.tree.distributions import DISTRIBUTIONS
from derive.tree.nodes import ONE, SCALAR, Expr, Shape
from derive.tree.sizes import canonical_size, same_size

SizePair = tuple[Expr, Expr]


def shape_of_axes(axes: tuple[Expr, ...]) -> Shape:
    return Shape(*(*axes, ONE, ONE)[:2])


def product_shape(left: Shape, right: Shape) -> Shape:
    return right if left.is_scalar else left if right.is_scalar else Shape(left.rows, right.columns)


def shape_of(expr: Expr) -> Shape:
    """Takes for granted that the operands fit; `Expr.misfit` checks that."""
    match expr:
        case t.Symbol(axes=axes):
            return shape_of_axes(axes)
        case t.Add(terms):
            return terms[0].shape
        case t.Mul(factors):
            return reduce(product_shape, (factor.shape for factor in factors))
        case t.Div(left, right) | t.Power(left, right) | t.Hadamard(left, right):
            return _broadcast((left, right))
        case t.Apply(_, arguments):
            return _broadcast(arguments)
        case t.Neg(body) | t.Named(body=body) | t.Reduce(body=body) | t.At(body) | t.Integral(body) | t.Limit(body):
            return body.shape
        case t.Transpose(operand):
            return Shape(operand.shape.columns, operand.shape.rows)
        case t.Index(t.Symbol() as base) if base.family:
            return base.shape
        case t.Identity(size):
            return Shape(size, size)
        case t.Filled(_, rows, columns):
            return Shape(rows, columns)
        case t.Cases(_, values) | t.Law(values):
            return values[0].shape
        case t.Slice(base, kind):
            return Shape(ONE, base.shape.columns) if kind == "row" else Shape(base.shape.rows, ONE)
        case t.Tabulate(_, sizes):
            return shape_of_axes(sizes)
        case t.Block(rows):
            return Shape(_sum(row[0].shape.rows for row in rows), _sum(block.shape.columns for block in rows[0]))
        case t.Diag(operand):
            return Shape(operand.shape.rows, operand.shape.rows)
        case t.Vec(operand):
            return Shape(canonical_size(multiply(*operand.shape)), ONE)
        case t.Kronecker(left, right):
            return Shape(*(canonical_size(multiply(a, b)) for a, b in zip(left.shape, right.shape, strict=True)))
        case t.Call(function, _, arguments):
            return arguments[0].shape if is_entrywise(function) else shape_of_axes(function.output)
        case t.Derivative(body, variable):
            if body.shape.is_scalar or variable.shape.is_scalar:
                return _broadcast((body, variable))
            return Shape(body.shape.rows, variable.shape.rows)
        case t.Optimum(argument=True, variables=(variable,)):
            return variable.shape
        case t.Distribution(name, parameters):
            like = DISTRIBUTIONS[name].shaped_like
            return SCALAR if like is None else parameters[like].shape
        case t.Expectation(law):
            return law.shape
        case t.Covariance(law):
            return Shape(law.values[0].shape.rows, law.values[-1].shape.rows)
    return SCALAR


def is_entrywise(function: t.Function) -> bool:
    return function.inputs == ((),) and not function.output


def agreements(expr: Expr) -> Iterator[SizePair]:
    """The pairs of sizes that must be equal for this node's operands to fit."""
    match expr:
        case t.Add(operands):
            yield from _alike(operands)
        case t.Hadamard(left, right):
            yield from _alike((left, right))
        case t.Cases(_, values, otherwise):
            yield from _alike(values if otherwise is None else (*values, otherwise))
        case t.Mul(factors):
            shape = SCALAR
            for factor in factors:
                if not (shape.is_scalar or factor.shape.is_scalar):
                    yield shape.columns, factor.shape.rows
                shape = product_shape(shape, factor.shape)
        case t.Power(base, exponent) if base.shape.is_matrix:
            yield from _square(base)
            yield from _scalars(exponent)
        case t.Relation("succ" | "succeq", left, right):
            yield from _square(left)
            yield from _square(right)
            yield from _alike([side for side in (left, right) if side != t.ZERO])
        case t.Div(left, right) | t.Power(left, right) | t.Relation(_, left, right):
            yield from _alike([side for side in (left, right) if not side.shape.is_scalar])
        case t.Apply(_, arguments):
            yield from _alike([each for each in arguments if not each.shape.is_scalar])
        case t.Trace(operand) | t.Det(operand) | t.Eigenvalue(operand):
            yield from _square(operand)
        case t.Diag(operand) | t.Belongs(operand, "simplex"):
            yield operand.shape.columns, ONE
        case t.Index(_, indices):
            yield from _scalars(*indices)
        case t.Reduce(operation, _, lower, upper, body):
            yield from _scalars(lower, upper)
            yield from () if operation == "sum" else _square(body) if operation == "product" else _scalars(body)
        case t.Tabulate(body=body) | t.Optimum(body=body):
            yield from _scalars(body)
        case t.Block(rows):
            for row in rows:
                for block, above in zip(row, rows[0], strict=True):
                    yield block.shape.rows, row[0].shape.rows
                    yield block.shape.columns, above.shape.columns
        case t.Call(function, _, arguments) if not is_entrywise(function):
            for axes, argument in zip(function.inputs, arguments, strict=True):
                yield from zip(argument.shape, shape_of_axes(axes), strict=True)
        case t.At(_, variable, value) | t.Draw(variable, value) | t.Divergence(variable, value):
            yield from _alike((variable, value))
        case t.Distribution(name, parameters):
            yield from DISTRIBUTIONS[name].agreements(parameters)
        case t.Density(distribution, at):
            values = distribution.values if isinstance(distribution, t.Law) else (distribution,)
            for pair in zip(values, at, strict=True):
                yield from _alike(pair)
        case t.Law(observed=observed, at=at):
            for pair in zip(observed, at, strict=True):
                yield from _alike(pair)
        case t.Covariance(law):
            yield from ((value.shape.columns, ONE) for value in law.values)


def find_misfit(expr: Expr) -> Expr | None:
    """Use `expr.misfit`, which keeps the result."""
    for child in expr.inside:
        if child.misfit:
            return child.misfit
    return None if all(starmap(same_size, agreements(expr))) else expr


def same_shape(left: Expr, right: Expr) -> bool:
    return all(starmap(same_size, _alike((left, right))))


def _broadcast(operands: Iterable[Expr]) -> Shape:
    return next((operand.shape for operand in operands if not operand.shape.is_scalar), SCALAR)


def _sum(sizes: Iterable[Expr]) -> Expr:
    return canonical_size(add(*sizes))


def _alike(operands: Iterable[Expr]) -> Iterator[SizePair]:
    shapes = [operand.shape for operand in operands]
    for shape in shapes[1:]:
        yield from zip(shapes[0], shape, strict=True)


def _square(operand: Expr) -> Iterator[SizePair]:
    yield operand.shape.rows, operand.shape.columns


def _scalars(*operands: Expr) -> Iterator[SizePair]:
    return ((size, ONE) for operand in operands for size in operand.shape)
