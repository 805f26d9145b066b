"""What a function is to compute."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses

TARGETS = ("numpy", "numba", "jax", "torch")
DIFFERENTIABLE = ("jax", "torch")


@dataclass(frozen=True)
class Output:
    """A closed form. With `indices` it is one member of a family, whose axes come first in the result."""

    name: str
    expr: Expr
    indices: tuple[Symbol, ...] = ()
    sizes: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Definition:
    name: str
    parameters: Sequence[Symbol]
    outputs: Sequence[Output]
    hypotheses: Hypotheses = field(default_factory=Hypotheses)
    rows: Expr | None = None
    """The size that is large. Without it the code chooses between plans by the sizes that it is called with."""
    sizes: Mapping[Symbol, int] = field(default_factory=dict)
    """Fixed at compile time."""
    sparse: Sequence[Symbol] = ()
    """The arguments that may arrive as SciPy sparse matrices."""
    description: str = ""
    """For the docstring."""
    whole: Sequence[Symbol] = ()
    """The arguments that only their use shows to be integers. The user never promised that, so it is checked."""
