"""What a rule works with: the facts at its place in the expression, and the derivation so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from derive.algebra import Facts, Stuck
from derive.algebra.facts import index_range
from derive.algebra.partials import is_partial
from derive.algebra.trees import OPERATORS, is_series, operands
from derive.tree import nodes as t
from derive.tree.build import like as shaped_like
from derive.tree.distributions import is_named_density
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.problem import Claim, ClaimKind, Hypotheses
from derive.tree.traversal import fresh_name, map_children, names_in

_Result = TypeVar("_Result")
_MOST_RULES, _DEEPEST = 400, 24


class Step(NamedTuple):
    claim: Claim
    reason: str
    conditions: tuple[Expr, ...] = ()
    """The side conditions that it uses."""
    given: tuple[Expr, ...] = ()
    """What it takes for granted beyond the hypotheses: an index's range, a variable's domain, a case."""


Rule = Callable[[Any, "Context"], Expr | None]
"""From a node to an equal expression without that operator."""
Prover = Callable[[Claim, "Context"], bool]


@dataclass
class Derivation:
    rules: Mapping[type[Expr], Rule]
    provers: Mapping[str, tuple[Prover, ...]]
    steps: list[Step] = field(default_factory=list)
    facts: dict[Step, Facts] = field(default_factory=dict)
    """Under which each step was taken."""
    assuming: list[Expr] = field(default_factory=list)
    budget: int = _MOST_RULES
    depth: int = 0


@dataclass(frozen=True)
class Context:
    hypotheses: Hypotheses
    facts: Facts
    derivation: Derivation
    local: tuple[Expr, ...] = ()
    ranges: tuple[tuple[Symbol, Expr, Expr], ...] = ()
    """Of the enclosing sums."""
    is_hurried: bool = False
    """Where the result would serve only one branch of a search."""

    def given(self, *conditions: Expr) -> Context:
        if not conditions:
            return self
        return replace(self, facts=self.facts.given(*conditions), local=(*self.local, *conditions))

    def bind(self, symbols: Iterable[Symbol], conditions: Iterable[Expr] = ()) -> Context:
        """Enter a binder, where nothing is known of its symbols but `conditions`."""
        symbols = tuple(symbols)
        local = tuple(each for each in self.local if each.free.isdisjoint(symbols))
        return replace(self, facts=self.facts.without(*symbols), local=local).given(*conditions)

    def within(self, index: Symbol, lower: Expr, upper: Expr) -> Context:
        inner = self.bind((index,), index_range(index, lower, upper))
        return replace(inner, ranges=(*self.ranges, (index, lower, upper)))

    def over(self, indices: Iterable[Symbol], sizes: Iterable[Expr]) -> Context:
        """Within each index's range 1…size."""
        inside = self
        for index, size in zip(indices, sizes, strict=True):
            inside = inside.within(index, ONE, size)
        return inside

    def taken(self) -> set[str]:
        """The names that the facts and the hypotheses speak of."""
        return self.facts.names | {each.name for each in self.hypotheses.symbols}

    def fresh(self, letters: str = "u", like: Expr = ONE, avoiding: Iterable[Expr] = ()) -> Symbol:
        taken = self.taken() | names_in(*avoiding, *self.hypotheses.definitions)
        return shaped_like(fresh_name(taken, (letters, *"uvsyz")), like)

    def step(
        self,
        left: Expr,
        right: Expr,
        reason: str,
        *conditions: Expr,
        kind: ClaimKind = "=",
        variables: tuple[Expr, ...] = (),
    ) -> None:
        kind = "distributed" if kind == "=" and isinstance(left, t.Law) else kind
        step = Step(Claim(kind, left, right, tuple(variables)), reason, conditions, self.local)
        if step not in self.derivation.steps:
            self.derivation.steps.append(step)
            self.derivation.facts[step] = self.facts

    def assuming(self, condition: Expr) -> None:
        """Record a condition that fails on degenerate values only."""
        for index, lower, upper in reversed(self.ranges):
            condition = t.ForAll(index, lower, upper, condition) if index in condition.free else condition
        if condition not in self.derivation.assuming:
            self.derivation.assuming.append(condition)

    def attempt(self, action: Callable[[], _Result]) -> _Result | None:
        """Leaves no steps and no assumptions behind if it fails."""
        log = self.derivation
        steps, assumed = len(log.steps), len(log.assuming)
        log.budget -= 1
        log.depth += 1
        try:
            result = action() if log.budget >= 0 and log.depth <= _DEEPEST else None
        except (Stuck, RecursionError):
            result = None
        finally:
            log.depth -= 1
        if result is None or result is False:
            del log.steps[steps:], log.assuming[assumed:]
            return None
        return result

    def proves(self, claim: Claim) -> bool:
        """By one of the rule packages' provers."""
        claim = facing_up(claim)
        provers = self.derivation.provers.get(claim.kind, ())
        return any(self.attempt(partial(prover, claim, self)) for prover in provers)

    def holds(self, condition: Expr) -> bool:
        if self.facts.holds(condition):
            return True
        match condition:
            case t.Relation(operator, left, right):
                return self.proves(Claim(operator, left, right))
            case t.ForAll(index, lower, upper, inner):
                return self.within(index, lower, upper).holds(inner)
            case t.Logic("and", operands):
                return all(map(self.holds, operands))
        return False

    def close(self, expr: Expr) -> Expr | None:
        """Without any operator, though not simplified."""
        result = self.reduce(expr)
        return result if is_closed(result) else None

    def reduce(self, expr: Expr, densities: bool = False) -> Expr:
        """Without the operators that a rule can remove; with `densities`, those of named distributions stay."""
        done: dict[Expr, Expr] = {}

        def visit(current: Expr) -> Expr:
            if current not in done:
                done[current] = current if is_closed(current) else self._reduced(current, visit, densities)
            return done[current]

        return visit(expr)

    def _reduced(self, expr: Expr, visit: Callable[[Expr], Expr], densities: bool) -> Expr:
        if is_operator(expr) and not (densities and is_named_density(expr)):
            return self.attempt(lambda: self._applied(expr, densities)) or expr
        if isinstance(expr, t.Named):
            return visit(expr.body)
        if isinstance(expr, t.Reduce):
            inside = self.within(expr.index, expr.lower, expr.upper)
            return replace(expr, body=inside.reduce(expr.body, densities))
        if isinstance(expr, t.Tabulate):
            return replace(expr, body=self.over(expr.indices, expr.sizes).reduce(expr.body, densities))
        return expr if expr.binds else map_children(expr, visit)

    def _applied(self, expr: Expr, densities: bool) -> Expr | None:
        rule, steps = self.derivation.rules.get(type(expr)), len(self.derivation.steps)
        result = rule(expr, self) if rule else None
        if result is None or result == expr:
            return None
        if len(self.derivation.steps) == steps:
            self.step(expr, result, "by definition")
        return self.reduce(result, densities)


def facing_up(claim: Claim) -> Claim:
    """With > and ≥ turned round."""
    if claim.kind not in (">", ">="):
        return claim
    return replace(claim, kind="<" if claim.kind == ">" else "<=", left=claim.right, right=claim.left)


def is_operator(expr: Expr) -> bool:
    if isinstance(expr, t.Reduce):
        return is_series(expr)
    return isinstance(expr, OPERATORS)


def _may_be_open(expr: Expr) -> bool:
    kinds = expr.kinds
    return not kinds.isdisjoint(OPERATORS) or (t.Reduce in kinds and t.Constant in kinds)


def is_closed(expr: Expr) -> bool:
    """A derivative of an arbitrary function is as closed as the function."""
    seen, pending = set(), [expr]
    while pending:
        current = pending.pop()
        if current in seen or not _may_be_open(current):
            continue
        seen.add(current)
        if is_operator(current) and not is_partial(current):
            return False
        pending += operands(current)
    return True
