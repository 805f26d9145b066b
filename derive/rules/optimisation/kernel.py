"""An objective collected by its statistics, with coefficients as they were written."""

from dataclasses import dataclass, field

from derive.algebra import Facts, Stuck, collect
from derive.rules.optimisation.summands import Flat, Summand, wrapped
from derive.rules.weights import is_nothing, scaled
from derive.tree import nodes as t
from derive.tree.build import add, apply, like
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_name, map_children, names_in, substitute

_SLOTS = ("linear", "quadratic", "inverse", "log")


class Masks:
    """Symbols that stand for fixed subtrees while the algebra multiplies out what moves."""

    def __init__(self, moving: Symbol, *avoiding: Expr) -> None:
        self._moving = moving
        self._taken = names_in(moving, *avoiding)
        self._symbols: dict[Expr, Symbol] = {}

    def symbol_for(self, value: Expr) -> Symbol:
        if value not in self._symbols:
            self._symbols[value] = like(fresh_name(self._taken, ["c_{1}", "c_{2}", "c_{3}", "c_{4}"]), value)
            self._taken.add(self._symbols[value].name)
        return self._symbols[value]

    def hide(self, expr: Expr, bound: frozenset[Symbol] = frozenset()) -> Expr:
        if self._moving not in expr.free and expr.free and expr.free.isdisjoint(bound):
            if isinstance(expr, t.Add | t.Named | t.Reduce):
                return self.symbol_for(expr)
        match expr:
            case t.Named(body=body):
                return self.hide(body, bound)
            case t.Symbol() | t.Identity() | t.Filled() | t.Indicator() | t.Index(t.Symbol() | t.Index()):
                return expr
            case t.Reduce(operation, index, lower, upper, body):
                return t.Reduce(operation, index, lower, upper, self.hide(body, bound | {index}))
            case t.Power(base, exponent) if self._moving not in exponent.free:
                return t.Power(self.hide(base, bound), exponent)
        return expr if expr.binds else map_children(expr, lambda child: self.hide(child, bound))

    def restore(self, expr: Expr) -> Expr:
        return substitute(expr, {symbol: value for value, symbol in self._symbols.items()})

    def facts(self, facts: Facts) -> Facts:
        """With what the facts show of each hidden value."""
        known: list[Expr] = []
        for value, symbol in self._symbols.items():
            if value.shape.is_scalar and facts.positive(value):
                known.append(t.Relation(">", symbol, ZERO))
            elif value.shape.is_matrix and value.shape.rows == value.shape.columns and facts.symmetric(value):
                definite = facts.definite(value)
                known.append(
                    t.Relation("succ", symbol, ZERO) if definite else t.Relation("=", symbol, t.Transpose(symbol))
                )
        return facts.given(*known) if known else facts


@dataclass
class Kernel:
    """The parts are those of `algebra.collect`; `others` maps each further statistic to its coefficient."""

    constant: Expr = ZERO
    parts: dict[str, Expr] = field(default_factory=dict)
    others: dict[Expr, Expr] = field(default_factory=dict)
    known: list[Expr] = field(default_factory=list)
    """What the summands show of the coefficients: a quadratic that is nowhere below 0 has a semidefinite matrix."""

    def has_only(self, *slots: str) -> bool:
        return not self.others and self.parts.keys() <= set(slots)

    def statistics(self, x: Symbol) -> dict[Expr, Expr]:
        """Of a scalar, with their coefficients."""
        forms = dict(zip(_SLOTS, (x, t.Power(x, TWO), t.Div(ONE, x), apply("log", x)), strict=True))
        return {forms[slot]: coefficient for slot, coefficient in self.parts.items()} | self.others


def collected(expr: Expr, x: Symbol, facts: Facts) -> Kernel | None:
    """None where a statistic stays under a sum."""
    found = collect(expr, x, facts)
    if any(piece.indices for piece in found.others):
        return None
    kernel = Kernel(found.constant, {slot: part for slot in _SLOTS if (part := getattr(found, slot)) is not None})
    for piece in found.others:
        kernel.others[piece.statistic] = add(kernel.others.get(piece.statistic, ZERO), piece.coefficient)
    return kernel


def kernel_of(flat: Flat) -> Kernel | None:
    """Of the summands, in the task's one variable. None where the data do not separate from it."""
    x, kernel = flat.task.variable, Kernel()
    for summand in flat.summands:
        if not _gather(summand, x, kernel):
            return None
    kernel.parts = {slot: scaled(1, part) for slot, part in kernel.parts.items()}
    return kernel


def _gather(summand: Summand, x: Symbol, kernel: Kernel) -> bool:
    masks = Masks(x, summand.expr, *summand.ctx.facts.conditions)
    core = masks.hide(summand.core)
    try:
        own = collected(core, x, masks.facts(summand.ctx.facts))
    except Stuck:
        return False
    if own is None:
        return False

    def joined(earlier: Expr | None, coefficient: Expr) -> Expr:
        whole = wrapped(summand.layers, masks.restore(coefficient))
        return whole if earlier is None else add(*(earlier.terms if isinstance(earlier, t.Add) else [earlier]), whole)

    if "quadratic" in own.parts and own.has_only("quadratic", "linear") and not summand.bound:
        if summand.ctx.facts.without(x) is summand.ctx.facts and summand.ctx.facts.nonnegative(summand.core):
            kernel.known.append(t.Relation("succeq", masks.restore(own.parts["quadratic"]), ZERO))
    if not is_nothing(own.constant):
        kernel.constant = joined(kernel.constant, own.constant)
    for slot, coefficient in own.parts.items():
        kernel.parts[slot] = joined(kernel.parts.get(slot), coefficient)
    for hidden, coefficient in own.others.items():
        statistic = masks.restore(hidden)
        if not statistic.free.isdisjoint(summand.bound):
            return False
        kernel.others[statistic] = joined(kernel.others.get(statistic), coefficient)
    return True
