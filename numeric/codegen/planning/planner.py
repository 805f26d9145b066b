"""From a function's terms to its plans: stability first, then the cheapest order at each likely set of sizes."""

from collections import Counter
from dataclasses import replace
from math import prod
from statistics import mean
from typing import NamedTuple

from numeric.codegen.definition import DIFFERENTIABLE, Definition
from numeric.codegen.lowering.signature import Result, Signature
from numeric.codegen.planning.factorisations import Extent, factorised
from numeric.codegen.planning.ordering import Ordering, work
from numeric.codegen.planning.scheduling import schedule
from numeric.codegen.planning.sharing import with_shared_exponentials
from numeric.codegen.planning.steps import Plan, Setting
from numeric.codegen.stability.guards import guarded, with_indicators_selecting
from numeric.codegen.stability.lengths import with_lengths
from numeric.codegen.stability.logspace import with_complements
from numeric.codegen.stability.merging import with_sums_merged
from numeric.codegen.stability.residuals import with_explicit_residuals
from numeric.codegen.stability.shifts import with_exponents_whole
from numeric.codegen.stability.stabiliser import Stabiliser
from numeric.codegen.terms.core import Term, rewrite, standard, walk
from numeric.codegen.terms.kernels import spelt_out, with_poles_reflected
from numeric.codegen.terms.operations import OPERATIONS
from numeric.codegen.terms.sums import renormalised

_LARGE, _SMALL = 100_000, 30
_BRANCH_FROM = {"numpy": OPERATIONS["erf"].cost, **dict.fromkeys(DIFFERENTIABLE, OPERATIONS["sqrt"].cost)}
"""NumPy skips special functions where they are not selected. A derivative must skip whatever can be infinite."""
_WORTHWHILE = 4
"""Another plan is printed if at some sizes it does this many times less work."""

Work = Counter[tuple[Term, ...]]


class Alternative(NamedTuple):
    large: Term | None
    work: Work
    plan: Plan


def plans(definition: Definition, signature: Signature, target: str) -> list[Alternative]:
    stabiliser = Stabiliser(target)
    terms = [with_explicit_residuals(rewrite(result.term, with_complements)) for result in signature.results]
    terms = [with_indicators_selecting(with_sums_merged(term)) for term in terms]
    terms = [rewrite(guarded(stabiliser.stable(with_exponents_whole(term))), renormalised) for term in terms]
    if target != "numpy":  # whose own hypotenuse is slow, and which has long doubles to turn to
        terms = [with_lengths(term) for term in terms]

    sizes = [axis.size for each in walk(*terms) for axis in each.axes]
    open_sizes = [size for size in sizes if size.op == "input" and size.data.name not in signature.fixed]
    chosen: list[Alternative] = []
    for large in dict.fromkeys([signature.rows, *([] if definition.rows else open_sizes)]):
        extent = _extent(large, signature.fixed)
        prepared = with_shared_exponentials([in_plain_operations(factorised(term, extent), target) for term in terms])
        ordering = Ordering(prepared, extent)
        ordered = [ordering.ordered(term) for term in prepared]
        cost = _amount(work(ordered), extent)
        if all(_amount(other.work, extent) > _WORTHWHILE * cost for other in chosen):
            results = [result._replace(term=term) for result, term in zip(signature.results, ordered, strict=True)]
            named = {
                factorised(with_exponents_whole(term), extent): name for term, name in signature.user_names.items()
            }
            names = {standard(ordering.ordered(term)): name for term, name in named.items()}
            chosen.append(
                Alternative(large, work(ordered), _scheduled(results, definition, signature, target, large, names))
            )
    return chosen


def in_plain_operations(term: Term, target: str) -> Term:
    return rewrite(with_poles_reflected(term), lambda each: spelt_out(each, target in DIFFERENTIABLE))


def _extent(large: Term | None, fixed: dict[str, int]) -> Extent:
    def extent(size: Term) -> float:
        if size.op == "input":
            return fixed.get(size.data.name, _LARGE if size == large else _SMALL)
        if size.op in ("number", "mul"):
            return float(size.coefficient) * prod(extent(base) ** float(power) for base, power in size.factors)
        return max(1.0, sum(map(extent, size.args)))

    return extent


def _amount(polynomial: Work, extent: Extent) -> float:
    return sum(times * prod(map(extent, sizes)) for sizes, times in polynomial.items())


def _scheduled(
    results: list[Result],
    definition: Definition,
    signature: Signature,
    target: str,
    large: Term | None,
    names: dict[Term, str],
) -> Plan:
    places: dict[Term, list[float]] = {}
    for shape in (each.shape for each in signature.parameters if len(each.shape) > 1):
        for place, size in enumerate(shape):
            places.setdefault(size, []).append(place / (len(shape) - 1))
    rank = {size: -1.0 if size == large else mean(each) for size, each in places.items()}
    setting = Setting(
        signature.identifiers,
        signature.sizes,
        rank,
        compiled=target == "numba",
        branch_from=_BRANCH_FROM.get(target),
        user_names=names,
    )

    def planned(sparse: list[str]) -> Plan:
        rows = None if sparse or target in DIFFERENTIABLE else large
        return schedule(results, replace(setting, rows=rows, sparse=sparse))

    if target in DIFFERENTIABLE:
        return planned([])
    pairs = list(zip(definition.parameters, signature.parameters, strict=True))
    if declared := [parameter.name for symbol, parameter in pairs if symbol in definition.sparse]:
        return planned(declared)
    counts = [
        each.name
        for _, each in pairs
        if len(each.shape) == 2 and each.source.bounds.integer and each.source.bounds.lower == 0
    ]
    if counts and target == "numpy":  # counts may well be sparse, so take them as they come if that costs nothing
        plan = planned(counts)
        if not any("dense" in term.ops for step in plan.steps for term in step.terms):
            return plan
    return planned([])
