"""The user's function under test: given the arrays that it takes, with its results as floats of a known precision."""

import sys
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from derive.tree.problem import Formula
from numeric.oracle.arithmetic import Array
from proofs.testing.strategies import Point, as_argument, whole_symbols

Conversion = Callable[[Any], Any]
DOUBLE = float(np.finfo(float).eps)


class Returned(NamedTuple):
    values: Array
    """In double precision, whatever they came in."""
    rounding: float
    largest: float
    """The unit of rounding and the largest number of the type that they came in."""


class Subject:
    def __init__(self, function: Callable[..., Any], formula: Formula, outputs: int, example: Point) -> None:
        """PyTorch code takes tensors and nothing else; all other code gets NumPy's arrays and Python's numbers."""
        self._function, self._parameters, self._outputs = function, formula.parameters, outputs
        self.whole = whole_symbols(formula.hypotheses)
        self._convert: Conversion = _unchanged
        if (torch := sys.modules.get("torch")) is not None and self._objection(_unchanged, example):
            tensors: list[Conversion] = [partial(_tensor, torch, kind) for kind in (torch.float64, torch.float32)]
            self._convert = min(self._convert, *tensors, key=lambda way: self._objection(way, example))

    def __call__(self, point: Point) -> list[Returned]:
        return self._call(self._convert, point)

    def _call(self, convert: Conversion, point: Point) -> list[Returned]:
        arguments = [convert(as_argument(point[each], each in self.whole)) for each in self._parameters]
        with np.errstate(all="ignore"):
            result = self._function(*arguments)
        results = list(result) if self._outputs > 1 else [result]
        if len(results) != self._outputs:
            raise ValueError(f"it gives {len(results)} results, and the formula has {self._outputs}")
        return list(map(_returned, results))

    def _objection(self, convert: Conversion, point: Point) -> int:
        """0 if the function runs, 2 if it minds the kind of its arguments, and 1 if it fails otherwise."""
        try:
            self._call(convert, point)
        except (TypeError, AttributeError):
            return 2
        except Exception:
            return 1
        return 0


def _unchanged(value: Any) -> Any:
    return value


def _tensor(torch: Any, kind: Any, value: Any) -> Any:
    tensor = torch.as_tensor(np.asarray(value))
    return tensor.to(kind) if tensor.is_floating_point() else tensor


def _returned(result: Any) -> Returned:
    if hasattr(result, "detach") and result.is_floating_point():
        kind, array = sys.modules["torch"].finfo(result.dtype), result.detach().cpu().double().numpy()
    else:
        array = np.asarray(result.cpu() if hasattr(result, "detach") else result)
        if array.dtype.name == "bfloat16":  # JAX's, which NumPy does not count among its floats
            kind = sys.modules["ml_dtypes"].finfo(array.dtype)
        elif array.dtype.kind in "biuf" or all(isinstance(each, Real) for each in array.flat):
            kind = np.finfo(array.dtype if array.dtype.kind == "f" and array.itemsize < 8 else float)
        else:
            raise TypeError(f"its result is {result!r:.60}, which is not made of real numbers")
    return Returned(array.astype(float), float(kind.eps), float(kind.max))
