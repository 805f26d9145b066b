"""Signs that show in a tree's structure (a square, Bᵀ A B) and are lost when it is multiplied out; and conditions."""

from __future__ import annotations

from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING

from derive.algebra.normal import definiteness, relations, signs, substitution, words
from derive.algebra.normal.polynomial import ONE, Kind, Poly, single
from derive.algebra.normal.ring import Fact
from derive.algebra.normal.signs import ANY, NEGATIVE, NIL, NONNEGATIVE, NONPOSITIVE, NONZERO, POSITIVE, STRICT
from derive.algebra.trees import NEGATIONS, is_series
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.functions import sum_of_entries
from derive.tree.nodes import Expr
from derive.tree.traversal import unnamed

if TYPE_CHECKING:
    from derive.algebra.reading.reader import Reader

ACCEPTED = {
    "=": NIL, "!=": NONZERO, "<": NEGATIVE, "<=": NONPOSITIVE, ">": POSITIVE, ">=": NONNEGATIVE,
    "succ": POSITIVE, "succeq": NONNEGATIVE,
}  # fmt: skip
"""The signs of left − right under which a relation holds."""


def sign(read: Reader, expr: Expr) -> int:
    """Of a scalar, or of the eigenvalues of a symmetric matrix."""

    def compute() -> int:
        found = visible_sign(read, expr)
        return found if found in STRICT else found & definiteness.of(read.ring, read.reduced(expr))

    return signs.kept(read.ring, read.key(expr), ANY, compute)


def visible_sign(read: Reader, expr: Expr) -> int:
    found = _visible_sign(read, unnamed(expr))
    return ANY if found == NONZERO and not expr.shape.is_scalar else found


def _visible_sign(read: Reader, expr: Expr) -> int:
    match expr:
        case t.Number(value):
            return signs.of_number(value)
        case t.Neg(operand):
            return signs.negated(sign(read, operand))
        case t.Add(terms):
            found = NIL
            for term in terms:
                if (found := signs.added(found, sign(read, term))) == ANY:
                    break
            return found
        case t.Mul(factors):
            arrays = _sandwich(read, [each for each in factors if not each.shape.is_scalar])
            return reduce(signs.multiplied, [sign(read, each) for each in factors if each.shape.is_scalar], arrays)
        case t.Div(above, below) if below.shape.is_scalar:
            return signs.multiplied(sign(read, above), sign(read, below) & NONZERO or ANY)
        case t.Power(base, exponent) if base.shape == expr.shape:
            return _power_sign(read, base, rational_value(exponent))
        case t.Apply("sqrt" | "abs", (argument,)) if expr.shape.is_scalar:
            return signs.squared(sign(read, argument))
        case t.Norm():
            return NONNEGATIVE
        case t.Transpose(operand) | t.Trace(operand):
            return sign(read, operand)
        case t.Det(operand):
            return ANY if sign(read, operand) & NEGATIVE else sign(read, operand)
        case t.Index(base, (row, column)) if row == column and base.shape.is_matrix and _is_entry(expr):
            return sign(read, base) if base.shape.rows == base.shape.columns else ANY
        case t.Hadamard(left, right) | t.Kronecker(left, right) if left.shape.rows == left.shape.columns:
            return signs.multiplied(sign(read, left), sign(read, right))
        case t.Reduce("sum", i, t.ONE, rows, t.Reduce("sum", j, t.ONE, columns, t.Index(base, indices) as entry)) if (
            i != j and set(indices) == {i, j} and _is_entry(entry) and base.free.isdisjoint(indices)
            and base.shape == (rows, columns) == (columns, rows) and (found := sign(read, base)) in STRICT
        ):  # fmt: skip
            return found  # 1ᵀ A 1
        case t.Reduce("sum", index, lower, upper, body) if not is_series(expr):
            found = sign(_within(read, index, lower, upper), body)
            nonempty = signs.is_nonnegative(read.ring, read.size(upper) - read.size(lower))
            return ANY if found == NONZERO else found if nonempty else found | NIL
    return ANY


def _is_entry(expr: t.Index) -> bool:
    return not (isinstance(expr.base, t.Symbol) and expr.base.family)


def _within(read: Reader, index: t.Symbol, lower: Expr, upper: Expr) -> Reader:
    start = read.size(lower).shifted(-1)
    return read.binding((index,), (single(*read.fresh(read.size(upper) - start)) + start,))


def _power_sign(read: Reader, base: Expr, exponent: object) -> int:
    found = sign(read, base)
    if not isinstance(exponent, signs.Rational) or exponent == 0:
        return ANY if found & NEGATIVE else found | POSITIVE
    if not base.shape.is_scalar and found == ANY:
        return ANY
    found = found if exponent % 2 == 1 else signs.squared(found)
    return found & NONZERO or ANY if exponent < 0 else found


def _sandwich(read: Reader, arrays: list[Expr]) -> int:
    """The sign of Bᵀ A B, given as its factors."""
    arrays = [each for array in arrays for each in _array_factors(array)]
    if len(arrays) < 2:
        square = not arrays or arrays[0].shape.rows == arrays[0].shape.columns
        return ANY if not square else sign(read, arrays[0]) if arrays else POSITIVE
    first, *middle, last = arrays
    fits = all(a.shape.columns == b.shape.rows for a, b in pairwise(arrays))
    if not fits or words.transposed(read.ring, read(first)) != read(last) or (found := _sandwich(read, middle)) == ANY:
        return ANY
    if found in STRICT and middle and sign(read, t.Mul((first, last))) == POSITIVE:
        return found
    return ANY if found == NONZERO else found | NIL


def _array_factors(expr: Expr) -> tuple[Expr, ...]:
    inner = unnamed(expr)
    is_chain = isinstance(inner, t.Mul) and not any(each.shape.is_scalar for each in inner.factors)
    return inner.factors if isinstance(inner, t.Mul) and is_chain else (expr,)


def note(read: Reader, expr: Expr) -> None:
    """Make a fact of a sign that the normal form would not show."""
    ring, poly = read.ring, read(expr)
    if len(poly) < 2 or (found := visible_sign(read, expr)) in (ANY, NIL):
        return
    poly = relations.reduced(ring, poly)
    if expr.shape.is_scalar and signs.termwise(ring, poly) == found:
        return
    indices = tuple(sorted(leaf for leaf in poly.leaves if leaf.kind is Kind.INDEX))
    fact = Fact(indices, poly, found) if found & POSITIVE else Fact(indices, -poly, signs.negated(found))
    if any(leaf.kind is Kind.INDEX for index in indices for leaf in index.args[1].leaves):
        return
    if expr.shape.is_scalar:
        signs.record(ring, fact)
    elif fact not in ring.known.definite:
        ring.known.definite.append(fact)
        ring.forget_doubts()


def difference(left: Expr, right: Expr) -> Expr:
    return left if right == t.ZERO else t.Neg(right) if left == t.ZERO else t.Add((left, t.Neg(right)))


def entries(read: Reader, *exprs: Expr) -> tuple[Fact, ...]:
    """The entries at one place, which stands for all; a scalar is each of its entries."""
    array = next((each for each in exprs if not each.shape.is_scalar), None)
    if array is None:
        return tuple([Fact((), read(each)) for each in exprs])
    sizes = read.sizes(array)
    indices = read.fresh(*sizes)
    at = [ONE if size == ONE else single(index) for index, size in zip(indices, sizes, strict=True)]
    used = tuple(index for index, size in zip(indices, sizes, strict=True) if size != ONE)
    return tuple(Fact(used, read.entry(each, *at)) for each in exprs)


def _each_entry(read: Reader, variables: tuple, poly: Poly) -> list[Poly]:
    """A short array's entries one by one, else the general one."""
    found = [poly]
    for index in variables:
        if (length := index.args[1].value) is not None and length <= 8:
            places = [ONE.scaled(k + 1) for k in range(int(length))]
            found = [substitution.substituted(read.ring, each, {index: at}) for each in found for at in places]
    return [relations.reduced(read.ring, each) for each in found]


def entry_sign(read: Reader, left: Expr, right: Expr = t.ZERO) -> int:
    """The signs of the entries of left − right."""
    if left.shape.is_scalar and right.shape.is_scalar:
        return sign(read, difference(left, right))
    first, second = entries(read, left, right)
    found = [signs.of(read.ring, each) for each in _each_entry(read, first.variables, first.poly - second.poly)]
    return reduce(int.__or__, found)


def infinite_sign(expr: Expr) -> int:
    """No sign at all, for what is finite."""
    return POSITIVE if expr == t.INFINITY else NEGATIVE if expr == t.Neg(t.INFINITY) else 0


def _has_sign(read: Reader, expr: Expr, accepted: int) -> bool:
    """What the tree shows is often enough, and costs no normal form."""
    return not visible_sign(read, expr) & ~accepted or not sign(read, expr) & ~accepted


def holds(read: Reader, condition: Expr) -> bool:
    ring = read.ring
    match condition:
        case t.Relation(operator, left, right) if infinite_sign(left) != infinite_sign(right):
            return bool((infinite_sign(left) | signs.negated(infinite_sign(right))) & ACCEPTED[operator])
        case t.Relation("succ" | "succeq" as operator, left, right):
            return _has_sign(read, difference(left, right), ACCEPTED[operator])
        case t.Relation("!=", t.Det(operand), t.ZERO) if is_invertible(read, operand):
            return True
        case t.Relation(operator, left, right) if left.shape.is_scalar and right.shape.is_scalar:
            return _has_sign(read, difference(left, right), ACCEPTED[operator])
        case t.Relation(operator, left, right):
            return not entry_sign(read, left, right) & ~ACCEPTED[operator]
        case t.Belongs(value, "integers"):
            (entry,) = entries(read, value)
            return all(signs.is_integer(ring, each) for each in _each_entry(read, entry.variables, entry.poly))
        case t.Belongs(value, "simplex"):
            return entry_sign(read, value) == POSITIVE and entry_sign(read, sum_of_entries(value), t.ONE) == NIL
        case t.OneOf(value, options):
            entry, *others = entries(read, value, *options)
            return not relations.rewriter(ring).rewritten(read.times(*[entry.poly - each.poly for each in others]))
        case t.Logic("and" | "or" as operator, operands):
            return (all if operator == "and" else any)(holds(read, each) for each in operands)
        case t.Logic("not", (t.Relation(operator, left, right),)) if operator in NEGATIONS:
            return holds(read, t.Relation(NEGATIONS[operator], left, right))
        case t.ForAll(index, lower, upper, inner):
            return holds(_within(read, index, lower, upper), inner)
    return False


def is_invertible(read: Reader, expr: Expr) -> bool:
    if expr.shape.is_scalar or expr.shape.rows != expr.shape.columns:
        return expr.shape.is_scalar and not sign(read, expr) & NIL
    return sign(read, expr) in (POSITIVE, NEGATIVE) or definiteness.is_invertible(read.ring, read.reduced(expr))
