"""What a generated module may need besides its own functions: imports, and the text of the helpers in `runtime`."""

import ast
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from numeric.codegen.printing.expressions import LIBRARIES

ARRAY_TYPES = {"numpy": "np.ndarray", "numba": "np.ndarray", "jax": "jax.Array", "torch": "torch.Tensor"}
PREAMBLES = {"jax": 'jax.config.update("jax_enable_x64", True)  # the stated accuracy needs double precision'}
COMPANIONS = {"_at": "_at_by_type"}
"""Helpers that nothing calls, but that another one needs."""
DECORATORS = ("_compiled", "_widening")
"""Helpers that must stand above the functions."""

_STANDARD = (
    *(("import", (name,)) for name in ("math", "os", "sys")),
    ("from collections.abc import", ("Callable", "Iterator")),
    ("from concurrent.futures import", ("ThreadPoolExecutor",)),
    ("from contextlib import", ("suppress",)),
    ("from typing import", ("Any",)),
)
_SCIPY = (
    ("import", ("numba",)),
    ("import numpy as", ("np",)),
    ("from numba.extending import", ("overload",)),
    ("from numpy.typing import", ("ArrayLike",)),
    ("from scipy import", ("linalg", "sparse", "special")),
)
_JAX = (
    ("import", ("jax",)),
    ("import jax.numpy as", ("jnp",)),
    ("from jax.scipy import", ("linalg", "special")),
    ("from jax.typing import", ("ArrayLike",)),
)
_THIRD_PARTY = {"numpy": _SCIPY, "numba": _SCIPY, "jax": _JAX, "torch": (("import", ("torch",)),)}


def imports(target: str, is_used: Callable[[str], bool]) -> list[str]:
    """One block for the standard library, and one for the target's."""
    return [
        "\n".join(f"{start} {', '.join(used)}" for start, names in block if (used := list(filter(is_used, names))))
        for block in (_STANDARD, _THIRD_PARTY[target])
    ]


@cache
def _definitions(module: str) -> dict[str, str]:
    text = (files("numeric.codegen.runtime") / f"{module}.py").read_text(encoding="utf-8")
    lines, found = text.split("\n"), {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            found[node.name] = "\n".join(lines[first - 1 : node.end_lineno])
        elif isinstance(node, ast.Assign):
            found[ast.unparse(node.targets[0])] = "\n".join(lines[node.lineno - 1 : node.end_lineno])
    return found


def helpers(target: str) -> dict[str, str]:
    """A target's own helper replaces a common one of the same name."""
    modules = ("common", *(("for_numpy",) if target == "numba" else ()), f"for_{target}")
    found = {name: text for module in modules for name, text in _definitions(module).items()}
    return {name: text.replace("xp.", f"{LIBRARIES[target]}.") for name, text in found.items()}
