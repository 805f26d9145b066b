"""Loads a planned function and measures it. Where it fails at the ends of the floats, a wider one is tried."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from numeric.codegen.definition import Definition
from numeric.codegen.loading import load
from numeric.codegen.printing.functions import Planned, module_text
from numeric.codegen.verification.calling import Caller
from numeric.codegen.verification.extremes import extreme_batch, range_failures
from numeric.codegen.verification.inputs import Batch, batches
from numeric.codegen.verification.precision import Precision, measure_precision


@dataclass(frozen=True)
class Verified:
    plan: Planned
    function: Any
    run: Caller
    tried: list[Batch]
    precision: Precision


def verify(plan: Planned, definition: Definition, target: str) -> Verified:
    """Raises `GenerationError` unless ordinary inputs come out right."""
    outputs, signature = definition.outputs, plan.signature
    closed = [each.expr for each in outputs]
    variables = list(dict.fromkeys((*definition.parameters, *(index for each in outputs for index in each.indices))))
    tried = list(batches(variables, closed, definition.hypotheses))

    def loaded(plan: Planned) -> tuple[Any, Caller]:
        function = getattr(load(module_text([plan], target)), signature.name)
        compiled = import_module("jax").jit(function) if target == "jax" and not signature.counted else function
        places = [list(map(variables.index, each.indices)) for each in outputs]
        return function, Caller(compiled, len(definition.parameters), places)

    function, run = loaded(plan)
    count, failures = 0, []
    if signature.is_elementwise and tried[0].ordinary and tried[0].inexact:
        extremes = extreme_batch(run, tried[0], definition.hypotheses)
        count, failures = extremes.count, range_failures(run, closed, extremes)
        if failures and target == "numpy":
            wide_function, wide_run = loaded(wide := plan._replace(widens=True))
            if len(remaining := range_failures(wide_run, closed, extremes)) < len(failures):
                plan, function, run, failures = wide, wide_function, wide_run, remaining
    precision = measure_precision(run, closed, tried, signature.is_elementwise)
    return Verified(plan, function, run, tried, replace(precision, extremes=count, extreme_failures=failures))
