"""The M-step: each unknown's maximiser with the others held, where the prover finds one."""

from collections.abc import Iterator
from typing import NamedTuple

from derive.rules.fitting.asking import Asker
from derive.rules.fitting.model import Model
from derive.rules.fitting.quantities import Quantity, dimensions, indexed, unindexed
from derive.tree import nodes as t
from derive.tree.build import add, for_all
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import children, expand_names, fresh_name, names_in


class Updates(NamedTuple):
    quantities: tuple[Quantity, ...]
    """In the order in which they are made. Each formula uses the latest value of the other unknowns."""
    assuming: tuple[Expr, ...]

    @property
    def stages(self) -> list[tuple[Quantity, ...]]:
        """Runs of updates none of which needs the result of another."""
        stages: list[tuple[Quantity, ...]] = []
        for each in self.quantities:
            if stages and each.expr.free.isdisjoint(earlier.symbol for earlier in stages[-1]):
                stages[-1] += (each,)
            else:
                stages.append((each,))
        return stages

    def is_joint(self, unknowns: tuple[Symbol, ...]) -> bool:
        """Whether one round of the updates maximises over all unknowns at once."""
        pending = set(unknowns)
        for each in self.quantities:
            if not pending.isdisjoint(each.expr.free):
                return False
            pending.remove(each.symbol)
        return not pending


def derive_updates(model: Model, objective: Expr, unknowns: tuple[Symbol, ...], asker: Asker, partly: bool) -> Updates:
    """Unless `partly`, none at all if one unknown has none."""
    bounded = [
        for_all(draw.indices, draw.sizes, each)
        for draw in model.priors
        if draw.symbol in unknowns
        for each in _has_mode(draw.distribution)
    ]
    found, assuming, asker = [], list(bounded), asker.given(*bounded)
    for symbol in unknowns:
        domain = model.domain(symbol)
        for depth in _depths(symbol, objective, domain.structure):
            indices = typical_indices(symbol, depth, objective)
            variable = indexed(symbol, indices)
            question = t.Optimum("max", True, (variable,), objective, domain=domain.interior(variable))
            answer = asker.within(indices, dimensions(symbol)[:depth]).answer(question)
            # Members can be updated at once only if none depends on another.
            if answer is not None and symbol not in answer.expr.free:
                found.append(Quantity(symbol, expand_names(answer.expr), indices))
                assuming += answer.assuming
                break
        else:
            if not partly:
                return Updates((), ())
    ordered, pending = [], set(unknowns)
    while found:
        ordered.append(min(found, key=lambda each: len(each.expr.free & pending)))
        found.remove(ordered[-1])
        pending.remove(ordered[-1].symbol)
    return Updates(tuple(ordered), tuple(dict.fromkeys(assuming)))


def _has_mode(prior: t.Distribution) -> list[Expr]:
    """Keeps a prior's density bounded. If its constants do not, an update may leave its domain, which is caught."""
    if prior.name == "wishart":
        scale, degrees = prior.parameters
        return [t.Relation(">=", degrees, add(scale.shape.rows, ONE))] if degrees.free else []
    shapes = prior.parameters[: {"dirichlet": 1, "beta": 2, "gamma": 1}.get(prior.name, 0)]
    return [t.Relation(">=", each, ONE) for each in shapes if isinstance(unindexed(each)[0], Symbol)]


def typical_indices(symbol: Symbol, depth: int, avoiding: Expr) -> tuple[Symbol, ...]:
    taken, indices = names_in(symbol, avoiding), []
    for _ in range(depth):
        indices.append(Symbol(fresh_name(taken, "klcab")))
        taken.add(indices[-1].name)
    return tuple(indices)


def _depths(symbol: Symbol, objective: Expr, structure: str) -> Iterator[int]:
    """How many indices to give the variable: entry by entry where that is how it is used, else member by member."""
    if structure == "entries" and symbol.axes and _only_by_entry(objective, symbol):
        yield len(dimensions(symbol))
    if structure != "simplex" or len(symbol.axes) == 1:
        yield len(symbol.family)


def _only_by_entry(expr: Expr, symbol: Symbol) -> bool:
    if symbol not in expr.free:
        return True
    base, indices = unindexed(expr)
    if base == symbol:
        return len(indices) == len(dimensions(symbol))
    return all(_only_by_entry(child, symbol) for child in children(expr))
