"""Tests the checker itself: a true claim with one slip in it must not be accepted."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from derive.reader import read
from derive.tree import nodes as t
from derive.tree.build import add
from derive.tree.shapes import same_shape
from derive.tree.traversal import expand_names, map_children, walk
from numeric.oracle import Inconclusive, draw_point, evaluate, examine


def slips(node):
    """Each kind of slip that can be made at this node."""
    match node:
        case t.Neg(operand):
            yield "sign", operand
        case t.Add((*first, last)):
            yield "sign", t.Add((*first, t.Neg(last)))
        case t.Number(value) if value:
            yield "factor", t.Number(value * 2)
        case t.Transpose(operand):
            yield "transpose", operand
        case t.Symbol() if node.shape.is_matrix and not node.family:
            yield "transpose", t.Transpose(node)
        case t.Mul((first, second, *rest)) if not (first.shape.is_scalar or second.shape.is_scalar):
            yield "order", t.Mul((second, first, *rest))
        case t.Div(numerator, denominator):
            yield "order", t.Div(denominator, numerator)
        case t.Index(base, indices):
            yield "index", t.Index(base, indices[::-1] if len(indices) > 1 else (t.ONE,))
        case t.Reduce(operation="sum"):
            yield "index", replace(node, lower=add(node.lower, t.ONE))


def replaced(expr, old, new):
    return (
        new
        if expr == old
        else expr
        if isinstance(expr, t.Symbol)
        else map_children(expr, lambda each: replaced(each, old, new))
    )


def mutants(side):
    side = expand_names(side)
    for node in walk(side):
        for kind, slip in slips(node):
            mutant = replaced(side, node, slip)
            if mutant != side and mutant.misfit is None and same_shape(mutant, side):
                yield kind, mutant


def changes_value(side, mutant, hypotheses):
    for seed in range(100, 104):
        try:
            point = draw_point(hypotheses, side.free | mutant.free, seed=seed)
            before, after = evaluate(side, point), evaluate(mutant, point)
        except Inconclusive:
            continue
        if (
            np.isfinite([before.value, after.value]).all()
            and (
                np.abs(before.value - after.value) > 1e-6 * (1 + np.abs(before.value)) + before.error + after.error
            ).any()
        ):
            return True
    return False


def verdicts_on_mutants(case, most):
    problem = read(case["claim"], case["given"])
    claim, hypotheses = problem.claims[-1], problem.hypotheses
    candidates = list(mutants(claim.right)) if claim.kind == "=" else []
    for kind, mutant in random.Random(0).sample(candidates, min(most, len(candidates))):
        if changes_value(claim.right, mutant, hypotheses):
            yield kind, mutant, examine(replace(claim, right=mutant), hypotheses)


@pytest.fixture(scope="module")
def findings():
    cases = map(json.loads, Path(__file__).with_name("claims.jsonl").read_text().splitlines())
    # Where an optimum has several places, another value may be right as well.
    true = [case for case in cases if case["expect"] == "holds" and not case.get("several")]
    return [(case["claim"], *each) for case in true for each in verdicts_on_mutants(case, 4)]


def test_no_mutant_that_changes_the_value_is_accepted(findings):
    assert [(claim, kind, mutant) for claim, kind, mutant, finding in findings if finding.status == "holds"] == []


@pytest.mark.parametrize("slip", ["sign", "factor", "transpose", "index", "order"])
def test_each_kind_of_slip_is_made_and_refuted(findings, slip):
    statuses = [finding.status for _, kind, _, finding in findings if kind == slip]
    assert len(statuses) >= 5
    assert statuses.count("wrong") >= 0.95 * len(statuses)
