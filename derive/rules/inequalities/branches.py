"""Case analysis at kinks and jumps, and the triangle inequality."""

from itertools import product

from derive.algebra import is_zero
from derive.algebra.trees import NEGATIONS, opposite
from derive.rules.context import Context
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.inequalities.structure import outside_binders
from derive.rules.trees import replace_nodes
from derive.rules.weights import negated, quotient, scaled, signed_terms
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number
from derive.tree.nodes import ONE, ZERO, Expr
from derive.tree.traversal import children

_MOST_CASES = 40
_MOST_NORMS = 4


def _first_fork(*exprs: Expr) -> tuple[Expr, list[tuple[t.Relation, Expr]]] | None:
    """A node, and its value under each of some conditions that leave nothing out."""
    for node in (each for expr in exprs for each in outside_binders(expr)):
        match node:
            case t.Apply("abs", (u,)) if u.shape.is_scalar:
                return node, [(t.Relation(">=", u, ZERO), u), (t.Relation("<", u, ZERO), negated(u))]
            case t.Apply("sign", (u,)) if u.shape.is_scalar:
                orders: tuple[t.Comparison, ...] = ("<", "=", ">")
                return node, [(t.Relation(order, u, ZERO), number(k - 1)) for k, order in enumerate(orders)]
            case t.Apply("max" | "min" as name, (a, b)) if node.shape.is_scalar:
                return node, _either(t.Relation(">=" if name == "max" else "<=", a, b), a, b)
            case t.Indicator(condition) if (test := _first_test(condition)) is not None:
                return node, _either(test, *(_decided(condition, test, truth, ONE, ZERO) for truth in (True, False)))
            case t.Cases((condition, *later), (value, *values), otherwise) if (
                test := _first_test(condition)
            ) is not None:
                rest = t.Cases(tuple(later), tuple(values), otherwise) if later else otherwise or value
                return node, _either(test, *(_decided(condition, test, truth, value, rest) for truth in (True, False)))
    return None


def _either(test: t.Relation, then: Expr, otherwise: Expr) -> list[tuple[t.Relation, Expr]]:
    return [(test, then), (opposite(test), otherwise)]


def _first_test(condition: Expr) -> t.Relation | None:
    if isinstance(condition, t.Logic) and condition.operator != "not":
        return _first_test(condition.operands[0])
    is_scalar = isinstance(condition, t.Relation) and condition.left.shape.is_scalar and condition.right.shape.is_scalar
    return condition if is_scalar and isinstance(condition, t.Relation) and condition.operator in NEGATIONS else None


def _decided(condition: Expr, test: Expr, truth: bool, then: Expr, otherwise: Expr) -> Expr:
    """`then` if the condition holds and else `otherwise`, once the truth of its first test is known."""
    if condition == test:
        return then if truth else otherwise
    assert isinstance(condition, t.Logic)
    first, *others = condition.operands
    rest = t.Cases((others[0] if len(others) == 1 else t.Logic(condition.operator, tuple(others)),), (then,), otherwise)
    return _decided(first, test, truth, *((rest, otherwise) if condition.operator == "and" else (then, rest)))


def _cases(ctx: Context, *exprs: Expr) -> list[tuple[Context, list[Expr]]] | None:
    """Those that the facts leave open, at the first fork."""
    if (fork := _first_fork(*exprs)) is None:
        return None
    node, branches = fork
    found = []
    for condition, value in branches:
        left, right = condition.left, condition.right
        if ctx.facts.holds(opposite(condition)):
            continue
        if condition.operator in ("<=", ">=") and ctx.facts.holds(t.Relation(condition.operator, right, left)):
            condition = t.Relation("=", left, right)
        inside = ctx if ctx.facts.holds(condition) else ctx.given(condition)
        found.append((inside, [replace_nodes(each, {node: value}) for each in exprs]))
    return found if all(sides != list(exprs) for _, sides in found) else None


def _leaves(ctx: Context, *exprs: Expr) -> list[tuple[Context, list[Expr]]] | None:
    """None where there is no fork, or there are too many."""
    pending = _cases(ctx, *exprs)
    leaves: list[tuple[Context, list[Expr]]] = []
    for _ in range(_MOST_CASES):
        if not pending:
            return None if pending is None else leaves
        inside, sides = case = pending.pop()
        if (further := _cases(inside, *sides)) is None:
            leaves.append(case)
        else:
            pending += further
    return None


def by_cases(goal: Goal, prover: Prover) -> str | None:
    leaves = _leaves(goal.ctx, goal.small, goal.large)
    if leaves is not None and all(prover.below(small, large, ctx=inside) for inside, (small, large) in leaves):
        return "it holds in each case"
    return None


def by_both_signs(goal: Goal, prover: Prover) -> str | None:
    """|u| ≤ b where u ≤ b and −u ≤ b. Unlike cases, this keeps the other moduli, of which the facts may speak."""
    parts = signed_terms(goal.gap)
    moduli = [at for at, (_, term) in enumerate(parts) if isinstance(term, t.Apply) and term.function == "abs"]
    below = [at for at in moduli if parts[at][0] < 0]
    if len(below) != 1 or len(moduli) < 2:
        return None
    factor, term = parts.pop(below[0])
    rest, (inner,) = add(*(scaled(*part) for part in parts)), children(term)
    if all(prover.below(scaled(side * factor, inner), rest) for side in (1, -1)):
        return "the bound holds with either sign"
    return None


def by_triangle(goal: Goal, prover: Prover) -> str | None:
    """‖Σ ± cᵢ vᵢ‖ ≤ Σ cᵢ ‖vᵢ‖."""
    parts = [scaled(factor, term) for factor, term in signed_terms(goal.gap)]
    norms = {place: found for place, part in enumerate(parts) if (found := _weighted_norm(part)) is not None}
    for place, (weight, vector, order) in norms.items():
        if not goal.facts.negative(weight) or not (
            order == t.INFINITY or goal.facts.holds(t.Relation(">=", order, ONE))
        ):
            continue
        larger = {
            other: multiply(own, each)
            for other, (own, each, its_order) in norms.items()
            if its_order == order and each.shape == vector.shape and goal.facts.nonnegative(own)
        }
        for signs in product((1, -1, 0), repeat=len(larger)) if 0 < len(larger) <= _MOST_NORMS else ():
            used = {
                other: scaled(sign, each) for (other, each), sign in zip(larger.items(), signs, strict=True) if sign
            }
            if used and is_zero(add(multiply(weight, vector), *used.values()), goal.facts, quick=True):
                if prover.signed(add(*(part for at, part in enumerate(parts) if at != place and at not in used))):
                    return "the triangle inequality"
    return None


def _weighted_norm(term: Expr) -> tuple[Expr, Expr, Expr] | None:
    """The weight, the operand and the order."""
    match term:
        case t.Norm(operand, order):
            return ONE, operand, order
        case t.Apply("abs", (operand,)):
            return ONE, operand, ONE
        case t.Named(body=body):
            return _weighted_norm(body)
        case t.Neg(operand) if found := _weighted_norm(operand):
            return negated(found[0]), *found[1:]
        case t.Div(above, below) if found := _weighted_norm(above):
            return quotient(found[0], below), *found[1:]
        case t.Mul((*weights, last)) if last.shape.is_scalar and (found := _weighted_norm(last)):
            return multiply(*weights, found[0]), *found[1:]
    return None
