"""Building nodes whose shapes fit, or saying where they do not."""

from collections.abc import Sequence
from typing import TypeVar

from derive.errors import ShapeError
from derive.printer import describe_shape, latex
from derive.reader.context import Context
from derive.reader.inference import Guess, Reshape, customary_rank, stem
from derive.reader.tokens import Tokens, span_of
from derive.tree import nodes as t
from derive.tree.build import rational_value, zeros
from derive.tree.functions import filled_like
from derive.tree.nodes import ONE, SCALAR, ZERO, Expr
from derive.tree.shapes import agreements, product_shape
from derive.tree.traversal import children

_Node = TypeVar("_Node", bound=Expr)
_USUALLY_SCALAR = frozenset([r"\alpha", r"\lambda", r"\sigma", r"\eta", r"\epsilon", r"\tau", r"\gamma", "c", "n", "N"])


def fit(context: Context, expr: _Node, place: Tokens) -> _Node:
    if not all(context.sizes.unify(*pair) for pair in agreements(expr)):
        raise mismatch(context, place, *(expr.parameters if isinstance(expr, t.Distribution) else children(expr)))
    return expr


def mismatch(context: Context, place: Tokens, *operands: Expr) -> ShapeError:
    """Raises `Reshape` instead if an undeclared name may be the cause."""
    if any(not operand.shape.is_scalar for operand in operands):
        for operand in operands:
            demand_array(context, operand, firm=False)
    resolved = [context.sizes.resolve(operand) for operand in operands]
    shown = [each for each in resolved if not each.shape.is_scalar or len(resolved) == 2][:5]
    listed = ", ".join(f"{_excerpt(each)} is {describe_shape(each.shape)}" for each in shown)
    return ShapeError(f"the shapes do not fit: {listed}", place[0].source, span_of(place))


def demand_array(context: Context, expr: Expr, rank: int | None = None, firm: bool = True) -> None:
    """If `expr` is a scalar only because a name in it is undeclared, start again with that name an array."""
    if not expr.shape.is_scalar:
        return
    match expr:
        case (t.Symbol() as symbol) | t.Index(t.Symbol() as symbol):
            key = context.shapeless.get(symbol)
            guess = context.guesses.get(key) if key else None
            is_member = key is not None and (key[1] > 0) == isinstance(expr, t.Index)
            if key and is_member and (key[1] or key[0] not in context.survey.sizes):
                if guess is None or (guess.rank == 0 and guess.firm):
                    raise Reshape(key, Guess(rank or customary_rank(key[0]), firm))
        case t.Neg(operand) | t.Div(operand) | t.Named(body=operand) | t.Reduce("sum", body=operand):
            demand_array(context, operand, rank, firm)
        case t.Power(base, exponent) if rank != 1 and rational_value(exponent) is not None:
            if customary_rank(_name(base)) == 2:
                demand_array(context, base, 2, firm)
        case t.Add(terms):
            for term in terms:
                demand_array(context, term, rank, firm)
        case t.Mul(factors) if all(factor.shape.is_scalar for factor in factors):
            for factor in reversed(factors):
                if stem(_name(factor)) not in _USUALLY_SCALAR and (rank != 2 or customary_rank(_name(factor)) == 2):
                    demand_array(context, factor, None, firm=False)


def rank_of(expr: Expr) -> int:
    return len(expr.shape.axes)


def broadcast(context: Context, operands: Sequence[Expr], symbols_too: bool = True) -> tuple[Expr, ...]:
    """Beside a vector a scalar stands for each entry; beside a matrix only a plain number does."""
    model = next((operand for operand in operands if not operand.shape.is_scalar), None)
    if model is None:
        return tuple(operands)
    return tuple(_spread(context, operand, model, symbols_too) for operand in operands)


def _spread(context: Context, operand: Expr, model: Expr, symbols_too: bool) -> Expr:
    if not operand.shape.is_scalar:
        return operand
    if operand == ZERO:
        return zeros(model.shape)
    if isinstance(operand, t.Neg):
        return t.Neg(_spread(context, operand.operand, model, symbols_too), span=operand.span)
    name = _name(operand)
    is_in_doubt = model.shape.is_vector and operand in context.shapeless and stem(name) in _USUALLY_SCALAR
    if model.shape.is_matrix and operand in context.hypothesised and stem(name) in _USUALLY_SCALAR:
        return operand  # A + λ has lost its I
    if not (is_in_doubt and symbols_too and context.choose_once(f"{name} is a scalar", f"{name} is a vector")):
        demand_array(context, operand, rank_of(model), firm=False)
    is_inner_product = any(not symbol.shape.is_scalar for symbol in operand.free) and isinstance(operand, t.Mul)
    spreads = isinstance(operand, t.Number) or not (model.shape.is_matrix or is_inner_product)
    return filled_like(operand, model) if symbols_too and spreads else operand


def fit_sum(context: Context, terms: Sequence[Expr], place: Tokens) -> Expr:
    return terms[0] if len(terms) == 1 else fit(context, t.Add(broadcast(context, terms)), place)


def fit_product(context: Context, factors: Sequence[Expr], place: Tokens) -> Expr:
    """Brackets an inner product that follows an array, as in A xᵀy, so that left to right works."""
    if len(factors) == 1:
        return factors[0]
    if len(factors) == 2 and isinstance(factors[1], t.Identity) and isinstance(factors[0], t.Power):
        if diagonal := as_variances(context, factors[0]):  # σ² I
            return fit(context, t.Mul((diagonal, factors[1])), place)
    _guess_factors(context, factors)
    kept: list[Expr] = []
    shape, rest = SCALAR, list(factors)
    while rest:
        if rest[0].shape.is_row and shape.columns != ONE:
            length = next((at for at, factor in enumerate(rest, 1) if factor.shape.is_vector), 0)
            if length:
                rest[:length] = [fit(context, t.Mul(tuple(rest[:length])), place)]
        kept.append(rest.pop(0))
        shape = product_shape(shape, kept[-1].shape)
    return fit(context, t.Mul(tuple(kept)), place)


def as_variances(context: Context, value: Expr) -> Expr | None:
    """The diagonal matrix that a declared vector stands for, where only a covariance fits."""
    if not value.shape.is_vector or any(symbol.axes and symbol in context.shapeless for symbol in value.free):
        return None
    context.assuming.append("a vector of variances stands for a diagonal covariance")
    return t.Diag(value)


def _guess_factors(context: Context, factors: Sequence[Expr]) -> None:
    for before, factor, after in zip([ONE, *factors], factors, [*factors[1:], ONE], strict=False):
        name = _name(factor)
        is_capital = customary_rank(name) == 2
        if stem(name) in _USUALLY_SCALAR:
            ends_inner_product = before.shape.is_row and after is ONE and factor in context.shapeless
            if not (ends_inner_product and context.choose_once(f"{name} is a vector", f"{name} is a scalar")):
                continue
        if before.shape.columns != ONE or (is_capital and after.shape.rows != ONE):
            demand_array(context, factor, firm=False)


def _name(expr: Expr) -> str:
    while isinstance(expr, t.Index | t.Power):
        expr = expr.base
    return expr.name if isinstance(expr, t.Symbol) else ""


def _excerpt(expr: Expr) -> str:
    text = latex(expr)
    return f"`{text}`" if len(text) <= 60 else f"`{text[:57]}…`"
