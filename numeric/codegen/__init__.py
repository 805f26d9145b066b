"""Closed forms as standalone code that is stable and fast.

tree ─lowering─▶ terms ─stability─▶ terms ─planning─▶ plan ─printing─▶ NumPy, Numba, JAX or PyTorch
"""

from collections.abc import Mapping, Sequence
from typing import Any

from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from numeric.codegen.definition import TARGETS, Definition, Output
from numeric.codegen.errors import GenerationError
from numeric.codegen.loading import load
from numeric.codegen.names import identifier

__all__ = ["TARGETS", "Definition", "GenerationError", "Output", "compile_formulas", "load", "write_module"]


def write_module(definitions: Sequence[Definition], target: str = "numpy") -> str:
    # Imported late: loading a module that was generated earlier should not pay for the generator.
    from numeric.codegen.printing.functions import module_text, planned

    return module_text([planned(definition, target) for definition in definitions], target)


def compile_formulas(
    name: str,
    parameters: Sequence[Symbol],
    outputs: Sequence[Output],
    hypotheses: Hypotheses,
    target: str = "numpy",
    *,
    rows: Expr | None = None,
    sizes: Mapping[Symbol, int] | None = None,
    sparse: Sequence[Symbol] = (),
) -> Any:
    """One function, with its module's text as `source`. It is not verified."""
    source = write_module([Definition(name, parameters, outputs, hypotheses, rows, sizes or {}, sparse)], target)
    function = getattr(load(source), identifier(name))
    function.source = source
    return function
