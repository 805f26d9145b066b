"""Functions of one symmetric matrix, through its eigenvalues."""

from collections.abc import Iterator

from derive.algebra import Facts, Stuck, equal
from derive.rules.context import Context
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.structure import outside_binders
from derive.rules.weights import difference, negated, scaled, signed_terms
from derive.tree import nodes as t
from derive.tree.build import add, multiply, total, transpose
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.problem import Claim
from derive.tree.traversal import contains, expand_names, fresh_indices, map_children, rewrite, unnamed, walk


def by_eigenvalues(goal: Goal, prover: Prover) -> str | None:
    """In a basis of eigenvectors, everything that is built from one symmetric matrix is diagonal."""
    gap = expand_names(goal.gap)
    for chain in dict.fromkeys(_symmetric_chains(gap, goal.facts)):
        matrix = multiply(*chain)
        size, avoiding = matrix.shape.rows, (gap, *goal.facts.conditions)
        values = goal.ctx.fresh(r"\lambda", like=t.Filled(0, size, ONE), avoiding=avoiding)
        (j,) = fresh_indices(1, values, *avoiding)
        try:
            diagonal = _Diagonal(chain, values, j).of(gap)
        except Stuck:
            continue
        ctx = goal.ctx.given(*_eigenvalue_range(matrix, values, goal.facts))
        if prover.signed(diagonal, ctx=ctx.within(j, ONE, size) if goal.is_matrix else ctx):
            return "in a basis of eigenvectors, it is a statement about the eigenvalues"
    return None


def _symmetric_chains(expr: Expr, facts: Facts) -> Iterator[tuple[Expr, ...]]:
    """A symmetric matrix A, or Bᵀ B, that is the only array in the expression."""
    arrays = [each for each in expr.free if each.axes or each.family]
    if len(arrays) == 1 and (matrix := arrays[0]).shape.is_matrix and not matrix.family:
        yield from (
            [(matrix,)] if facts.symmetric(matrix) else [(transpose(matrix), matrix), (matrix, transpose(matrix))]
        )


def _eigenvalue_range(matrix: Expr, values: Expr, facts: Facts) -> Iterator[Expr]:
    identity = t.Identity(matrix.shape.rows)
    for bound, gap, orders in ((ZERO, matrix, (">", ">=")), (ONE, difference(identity, matrix), ("<", "<="))):
        if facts.semidefinite(gap):
            yield t.Relation(orders[not facts.definite(gap)], values, bound)  # type: ignore[arg-type]


class _Diagonal:
    """Rewrites a matrix as its eigenvalue number j, and a scalar in terms of all the eigenvalues."""

    def __init__(self, chain: tuple[Expr, ...], values: Symbol, j: Symbol) -> None:
        self.chain, self.values, self.j = chain, values, j
        self.shape = multiply(*chain).shape
        (self.root,) = (each for each in chain[0].free if each.axes)

    def of(self, expr: Expr) -> Expr:
        if expr.shape.is_scalar and self.root not in expr.free:
            return expr
        size = self.shape.rows
        match expr:
            case _ if (expr,) == self.chain:
                return t.Index(self.values, (self.j,))
            case t.Identity() | t.Filled(0) if expr.shape == self.shape:
                return ONE if isinstance(expr, t.Identity) else ZERO
            case t.Trace(operand) | t.Det(operand) if operand.shape == self.shape:
                return t.Reduce("sum" if isinstance(expr, t.Trace) else "product", self.j, ONE, size, self.of(operand))
            case t.Eigenvalue(operand, place) if operand.shape == self.shape and place in (ONE, size):
                return t.Reduce("max" if place == ONE else "min", self.j, ONE, size, self.of(operand))
            case t.Norm(operand, t.TWO) if operand.shape == self.shape:
                return t.Apply("sqrt", (total(self.j, size, t.Power(self.of(operand), TWO)),))
            case t.Transpose(operand):
                return self.of(operand)
            case t.Mul(factors):
                return multiply(*self._factors(list(factors)))
            case t.Div(_, below) if below.shape.is_scalar:
                return map_children(expr, self.of)
            case t.Add() | t.Neg() | t.Power():
                return map_children(expr, self.of)
            case t.Apply(_, arguments) if all(each.shape.is_scalar for each in arguments):
                return map_children(expr, self.of)
        raise Stuck("not a function of the matrix")

    def _factors(self, factors: list[Expr]) -> Iterator[Expr]:
        while factors:
            whole = tuple(factors[: len(self.chain)]) == self.chain
            yield t.Index(self.values, (self.j,)) if whole else self.of(factors[0])
            del factors[: len(self.chain) if whole else 1]


def by_extreme_eigenvalues(goal: Goal, prover: Prover) -> str | None:
    """A symmetric matrix lies between its extreme eigenvalues, and a semidefinite one below its trace."""
    if by_extreme_eigenvalues in goal.path:
        return None
    known: list[Expr] = []
    for node in dict.fromkeys(outside_binders(goal.gap)):
        if isinstance(node, t.Eigenvalue) and node.operand.shape.is_matrix:
            matrix, size = node.operand, node.operand.shape.rows
            largest, smallest = t.Eigenvalue(matrix, ONE), t.Eigenvalue(matrix, size)
            known += [t.Relation("<=", *pair) for pair in ((smallest, node), (node, largest)) if pair[0] != pair[1]]
            excess = difference(multiply(node, t.Identity(size)), matrix)
            if node in (largest, smallest):
                known.append(t.Relation("succeq", excess if node == largest else negated(excess), ZERO))
    if goal.is_matrix and contains(goal.gap, t.Trace):
        for matrix in (negated(scaled(*part)) for part in signed_terms(goal.gap)):
            if goal.facts.semidefinite(matrix):
                known.append(t.Relation("succeq", multiply(t.Trace(matrix), t.Identity(matrix.shape.rows)), matrix))
    if known and prover.signed(goal.expanded, ctx=goal.ctx.given(*known)):
        return "a symmetric matrix lies between its extreme eigenvalues"
    return None


def equal_by_trace(claim: Claim, ctx: Context) -> bool:
    """The eigenvalues sum to the trace, so the last ones sum to the trace less the first ones."""

    def leading(node: Expr) -> Expr:
        if not (isinstance(node, t.Reduce) and node.operation == "sum"):
            return node
        body, count = unnamed(node.body), difference(node.lower, ONE)
        if not isinstance(body, t.Eigenvalue) or body.index != node.index or node.index in body.operand.free:
            return node
        limits = (
            t.Relation("=", node.upper, body.operand.shape.rows),
            t.Relation("<=", ZERO, count),
            t.Relation("<=", count, node.upper),
        )
        return (
            add(t.Trace(body.operand), t.Neg(total(node.index, count, body)))
            if all(map(ctx.facts.holds, limits))
            else node
        )

    sides = t.Group((claim.left, claim.right))
    if (
        not any(isinstance(each, t.Eigenvalue) for each in walk(sides))
        or (rewritten := rewrite(sides, leading)) == sides
    ):
        return False
    assert isinstance(rewritten, t.Group)
    if not equal(rewritten.items[0], rewritten.items[1], ctx.facts):
        return False
    ctx.step(claim.left, claim.right, "the eigenvalues sum to the trace")
    return True
