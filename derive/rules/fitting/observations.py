"""What the data show of a draw: all of it, its censored value, or the side of a threshold that it lies on."""

from dataclasses import dataclass
from typing import NamedTuple

from derive.rules.fitting.errors import FitError
from derive.rules.fitting.quantities import Names, Quantity, indexed, plain_name, unindexed
from derive.tree import nodes as t
from derive.tree.build import number
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import expand_names, substitute, walk

ABOVE, BELOW, IMPOSSIBLE = 1, -1, 2
"""The values of a censoring flag, beside 0 for a row that is seen exactly."""


class Tail(NamedTuple):
    """Where `case` holds, all that is known is that the drawn value lies on one side of `limit`."""

    case: Expr
    operator: t.Comparison
    limit: Expr


@dataclass(frozen=True)
class Observation:
    """`symbol` is the data that a draw gives: the drawn symbol itself, or what a definition makes of it."""

    draw: t.Draw
    symbol: Symbol
    value: Expr
    """The member of `symbol` at the draw's indices."""
    definition: Expr | None = None
    tails: tuple[Tail, ...] = ()
    flag: Quantity | None = None
    """Of a censored draw, from its limits. A draw that has tails and no flag is never seen exactly."""


def through_definition(definition: t.Named, symbol: Symbol, draws: list[t.Draw], names: Names) -> Observation:
    body = expand_names(definition.body)
    refusal = FitError(
        f"{plain_name(symbol.name)} cannot be observed: a defined variable must be a minimum or a maximum of a drawn"
        r" one and a limit, as in y_i := \min(z_i, c_i), the indicator of a comparison,"
        " or a sum with normal or Laplace noise of mean 0 that nothing else uses"
    )
    inside = [draw for draw in draws if draw.symbol in body.free]
    if len(inside) != 1 or not inside[0].target.shape.is_scalar:
        raise refusal
    (draw,) = inside
    places = [indices for base, indices in map(unindexed, walk(body)) if base == draw.symbol]
    if set(places[0]) != set(definition.indices) or len(places[0]) != len(draw.indices):
        raise refusal
    body = substitute(body, dict(zip(places[0], draw.indices, strict=True)))  # type: ignore[arg-type]
    value = indexed(symbol, draw.indices)
    if tails := _thresholds(body, draw, value):
        return Observation(draw, symbol, value, body, tails)
    flag, limits, inner = names.fresh("bfgh", draw.sizes), dict[str, Expr](), body
    while isinstance(inner, t.Apply) and inner.function in {"min", "max"}.difference(limits):
        function = inner.function
        limits[function], inner = sorted(inner.arguments, key=lambda each: draw.symbol in each.free)
    if not limits or inner != draw.target or any(draw.symbol in limit.free for limit in limits.values()):
        raise refusal
    conditions, values = [], []
    for function, limit in limits.items():
        side = ABOVE if function == "min" else BELOW
        conditions += [t.Relation("=", value, limit), t.Relation(">" if side == ABOVE else "<", value, limit)]
        values += [number(side), number(IMPOSSIBLE)]
        tails += (
            Tail(t.Relation("=", indexed(flag, draw.indices), number(side)), ">=" if side == ABOVE else "<=", value),
        )
    return Observation(
        draw, symbol, value, body, tails, Quantity(flag, t.Cases(tuple(conditions), tuple(values), ZERO), draw.indices)
    )


def _thresholds(body: Expr, draw: t.Draw, value: Expr) -> tuple[Tail, ...]:
    """The two tails of an indicator, of the same written with cases, or of a sign."""
    match body:
        case t.Apply("sign", (inner,)):
            condition: Expr = t.Relation(">", inner, ZERO)
        case (
            t.Indicator(condition)
            | t.Cases((condition, *_), (t.ONE,), t.ZERO)
            | t.Cases((condition, _), (t.ONE, t.ZERO))
        ):
            pass
        case _:
            return ()
    if not isinstance(condition, t.Relation) or condition.operator not in ("<", "<=", ">", ">="):
        return ()
    flipped = condition.right == draw.target
    inner, limit = (condition.right, condition.left) if flipped else (condition.left, condition.right)
    if inner != draw.target or draw.symbol in limit.free:
        return ()
    above = condition.operator.startswith(">") != flipped
    yes, no = t.Relation("=", value, ONE), t.Relation("<", value, ONE)
    closed = condition.operator.endswith("=") == above
    return Tail(yes if above else no, ">=" if closed else ">", limit), Tail(
        no if above else yes, "<" if closed else "<=", limit
    )


def check_censoring(observations: list[Observation], draws: list[t.Draw], present: set[Symbol], flagged: bool) -> None:
    censored = [each for each in observations if each.flag]
    if flagged and [len(each.tails) for each in censored] != [1]:
        raise FitError(
            "--censored needs one observed variable that is censored on one side: "
            r"y_i := \min(z_i, c_i) for the right, or \max for the left"
        )
    for each in observations:
        name, drawn = plain_name(each.symbol.name), each.draw.symbol
        if each.tails and (drawn in present or any(drawn in draw.distribution.free for draw in draws)):
            raise FitError(f"{name} hides part of {plain_name(drawn.name)}, so that can be neither data nor a parent")
        if each.flag and not flagged and (missing := each.flag.expr.free - present - set(each.flag.indices)):
            limit = plain_name(min(symbol.name for symbol in missing))
            raise FitError(
                f"the limit {limit} at which {name} is censored is not in the data: "
                f"give it with --bind {limit}=… or --set, or mark the censored rows with --censored"
            )
