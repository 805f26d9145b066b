"""A generated function of any target, as verification calls it: on NumPy arrays, with a list of results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from numeric.codegen.verification.accuracy import Floats


@dataclass(frozen=True)
class Caller:
    """After the function's own arguments come the values of the free indices, which pick a member of each family."""

    function: Callable[..., Any]
    arity: int
    indices: Sequence[Sequence[int]]
    """For each output, where its indices stand among the arguments."""

    def subscripts(self, output: int, arguments: Sequence[Any]) -> list[int]:
        return [output] * (len(self.indices) > 1) + [int(arguments[place]) - 1 for place in self.indices[output]]

    def __call__(self, *arguments: Any) -> list[Floats]:
        try:
            results = self.function(*(np.array(each) for each in arguments[: self.arity]))
        except RuntimeError as error:
            if "LinAlgError" not in type(error).__name__:  # PyTorch has its own
                raise
            raise np.linalg.LinAlgError(str(error)) from error
        values = []
        for output in range(len(self.indices)):
            value = results
            for subscript in self.subscripts(output, arguments):
                value = value[subscript]
            values.append(np.asarray(value, dtype=float))
        return values
