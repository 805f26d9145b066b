"""Which symbols are sizes, and which values to try for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Array
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.palette import constants_in

Sizes = dict[Symbol, int]
_SIZED = (Symbol, t.Function, t.Identity, t.Filled, t.Tabulate, t.Draw)


def _size_expressions(expr: Expr) -> Iterator[Expr]:
    match expr:
        case t.Symbol(_, axes, family):
            yield from axes + family
        case t.Function(_, inputs, output, family=family):
            yield from sum(inputs, output + family)
        case t.Identity() | t.Filled():
            yield from expr.shape
        case t.Tabulate(sizes=sizes) | t.Draw(sizes=sizes):
            yield from sizes


def size_symbols(exprs: Iterable[Expr]) -> set[Symbol]:
    sized = {each for each in walk(*exprs) if isinstance(each, _SIZED)}
    return {symbol for each in sized for size in _size_expressions(each) for symbol in size.free}


def _holds_of_any_size(fact: Expr) -> bool:
    """For every integer from 1 up."""
    match fact:
        case t.Belongs(Symbol(), "integers") | t.Relation(">=", Symbol(), t.ONE) | t.Relation(">", Symbol(), t.ZERO):
            return True
    return False


class SizeChooser:
    """Finds sizes that satisfy the facts about sizes alone, as near as may be to the ones wished for."""

    def __init__(self, symbols: Sequence[Symbol], facts: Sequence[Expr], rng: np.random.Generator) -> None:
        self.symbols, self._facts, self._rng = symbols, facts, rng
        self._is_free = all(map(_holds_of_any_size, facts))

    @cached_property
    def _spare(self) -> Array:
        rng, shape = self._rng, (400, len(self.symbols))
        written = [int(constant) for constant in constants_in(self._facts) if constant <= 2000] or [1]
        anchors = rng.choice(written, shape) * rng.choice([0, 0, 1, 1, 2], shape)
        return np.vstack([rng.integers(1, 6, shape), anchors + rng.integers(0, 4, shape), rng.integers(1, 13, shape)])

    def _allowed(self, candidates: Array) -> Array:
        with Floats() as floats:
            values = {symbol: candidates[:, [place], None] for place, symbol in enumerate(self.symbols)}
            return np.broadcast_to(Evaluator(floats, values).satisfies(*self._facts), len(candidates))

    def near(self, wish: Sequence[int] | Array, fixed: Mapping[str, int] | None = None) -> Sizes | None:
        """`fixed` gives sizes, by name, that are no mere wish."""
        if not self.symbols:
            return {}
        if self._is_free and not fixed and min(wish) >= 1:
            return dict(zip(self.symbols, map(int, wish), strict=True))
        pinned = np.array([(fixed or {}).get(symbol.name, -1) for symbol in self.symbols])
        best = np.where(pinned >= 0, pinned, wish)
        if not self._allowed(best[None])[0]:
            # Some candidates keep part of the wish, or exceed it, so that n > d can be met with a large d.
            keep = (self._spare[::-1] % 2 == 0) | (pinned >= 0)
            candidates = np.vstack(
                [self._spare, np.where(keep, best, self._spare + max(best) * (self._spare % 3 == 0))]
            )
            candidates = np.where(pinned >= 0, pinned, candidates)
            candidates = candidates[self._allowed(candidates)]
            if not len(candidates):
                return None
            ratios = np.log((candidates + 0.5) / (best + 0.5))
            best = candidates[np.where(ratios < 0, -2 * ratios, ratios).sum(axis=1).argmin()]
        return dict(zip(self.symbols, map(int, best), strict=True))
