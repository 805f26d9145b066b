"""Closed forms as standalone code that is stable and fast.

tree ─lowering─▶ terms ─stability─▶ terms ─planning─▶ plan ─printing─▶ NumPy, Numba, JAX or PyTorch
"""

from collections.abc import Sequence

from numeric.codegen.definition import TARGETS, Definition, Output
from numeric.codegen.errors import GenerationError
from numeric.codegen.loading import load

__all__ = ["TARGETS", "Definition", "GenerationError", "Output", "load", "write_module"]


def write_module(definitions: Sequence[Definition], target: str = "numpy") -> str:
    # Imported late: loading a module that was generated earlier should not pay for the generator.
    from numeric.codegen.printing.functions import module_text, planned

    return module_text([planned(definition, target) for definition in definitions], target)
