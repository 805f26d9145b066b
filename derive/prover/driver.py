"""Remove the operators from both sides, then compare what is left."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from derive.algebra import Facts, Stuck, simplify
from derive.algebra.writing.trees import cost
from derive.prover import comparison, tables
from derive.prover.steps import readable
from derive.rules.context import Context, Derivation, Step, is_closed
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Claim, Hypotheses, Question
from derive.tree.traversal import contains, map_children, rewrite, walk


class Proof:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.assuming: tuple[Expr, ...] = tuple(context.derivation.assuming)
        """Conditions that fail on degenerate values only."""

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Tidied when they are first asked for, since that costs more than most proofs."""
        return tuple(readable(self._context.derivation, self._context.hypotheses))


class Answer(Proof):
    def __init__(self, expr: Expr, context: Context) -> None:
        super().__init__(context)
        self.expr = expr


def _start(hypotheses: Hypotheses, *sides: Expr) -> Context:
    return Context(hypotheses, Facts.of(hypotheses).defined(*sides), Derivation(tables.RULES, tables.PROVERS))


def prove(claim: Claim, hypotheses: Hypotheses) -> Proof | None:
    context = _start(hypotheses)
    if claim.kind == "=" and context.attempt(lambda: comparison.shows_at_once(claim, context)):
        return Proof(context)
    context = replace(context, facts=context.facts.defined(claim.left, claim.right))
    return Proof(context) if context.attempt(lambda: _proved(claim, context)) else None


def _proved(claim: Claim, context: Context) -> bool:
    sides = t.Group((claim.left, claim.right))
    is_order = claim.kind in ("<", "<=", ">", ">=", "succ", "succeq")
    if (contains(sides, t.Optimum) or (is_order and not is_closed(sides))) and context.proves(claim):
        return True
    closed = replace(claim, left=context.reduce(claim.left), right=context.reduce(claim.right))
    context = context.given(*context.derivation.assuming)
    return bool(context.attempt(lambda: comparison.shows(closed, context))) or context.proves(closed)


def answer(question: Question, hypotheses: Hypotheses) -> Answer | None:
    context = _start(hypotheses, question.subject)
    named = context.reduce(question.subject, densities=True)
    before = len(context.derivation.steps)
    closed = context.close(named)
    if closed is None:
        return None
    context = context.given(*context.derivation.assuming)
    result = _simplified(closed, context, question.subject)
    if named != closed and _may_name_densities(question.subject, named):
        short = _simplified(
            rewrite(named, lambda each: _with_short_parameters(each, context)), context, question.subject
        )
        if short is not None and (result is None or cost(short) < cost(result)):
            closed, result = named, short
            del context.derivation.steps[before:]
    if result is None:
        return None
    if result != closed or not context.derivation.steps:
        context.step(question.subject if isinstance(closed, t.Distribution | t.Group) else closed, result, "simplify")
    return Answer(result, context)


def _may_name_densities(subject: Expr, named: Expr) -> bool:
    """A density's name is no answer where the question is about its formula: its logarithm, or its maximum."""
    logged = any(isinstance(x, t.Apply) and x.function == "log" and not is_closed(x) for x in walk(named))
    return named != subject and not logged and not contains(subject, t.Optimum)


def _with_short_parameters(expr: Expr, context: Context) -> Expr:
    if not isinstance(expr, t.Distribution) or not expr.free <= set(context.hypotheses.symbols):
        return expr
    return _simplified(expr, context) or expr


def closed_form(expr: Expr, hypotheses: Hypotheses) -> Expr | None:
    """Without operators, and simplified."""
    found = answer(Question(expr), hypotheses)
    return None if found is None else found.expr


def _simplified(expr: Expr, context: Context, *style: Expr) -> Expr | None:
    if isinstance(expr, t.Distribution | t.Group):
        return map_children(expr, lambda each: _simplified(each, context, *style) or each)
    with suppress(Stuck):
        return simplify(expr, context.facts, context.hypotheses.definitions, (*style, *context.hypotheses.model))
    return None if contains(expr, t.Tabulate) else expr
