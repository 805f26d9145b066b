"""A plan: named steps in the order in which they run. Every target prints the same plan."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from numeric.codegen.terms.core import Axis, Term, inputs_of, walk
from numeric.codegen.terms.operations import ELEMENTWISE, OPERATIONS

IN_BLOCK = -1
"""The number of the axis that runs over one block of rows."""

Kind = Literal["plain", "total", "fill"]
REDUCTIONS = frozenset(("sum", "largest", "shift", "product"))
_ON_NUMBERS = {op for op in ELEMENTWISE if op not in OPERATIONS or OPERATIONS[op].spelling("python")} | {"input"}


@dataclass(frozen=True)
class Setting:
    taken: Collection[str] = ()
    sizes: Collection[str] = ()
    """The inputs that are plain integers."""
    rank: Mapping[Term, float] = field(default_factory=dict)
    """Arrays have their axes in the order of their sizes' ranks."""
    rows: Term | None = None
    """The size to take in blocks."""
    compiled: bool = False
    branch_from: int | None = None
    """A selection's sides become functions of their own if they hold an operation that costs this much."""
    sparse: Collection[str] = ()
    user_names: Mapping[Term, str] = field(default_factory=dict)


def is_host(term: Term, sizes: Collection[str]) -> bool:
    """A plain Python number: made of constants and sizes only."""
    return term.ops <= _ON_NUMBERS and all(each.data.name in sizes for each in inputs_of(term))


def stored(name: str, *indices: Axis) -> Term:
    """An argument or the result of a step, as later steps refer to it."""
    return Term("stored", data=name, indices=indices)


def is_blocked(axes: tuple[Axis, ...]) -> bool:
    return any(axis.number == IN_BLOCK for axis in axes)


def with_leaves(term: Term, change: Callable[[Term], Term]) -> Term:
    """Unlike rewriting, this keeps the order of operations."""
    if not term.args:
        return change(term)
    return Term(term.op, tuple(with_leaves(arg, change) for arg in term.args), term.data, term.bound, term.indices)


def reindexed(term: Term, axes: Mapping[Axis, Axis]) -> Term:
    return with_leaves(term, lambda leaf: Term(leaf.op, (), leaf.data, (), tuple(axes.get(a, a) for a in leaf.indices)))


def references(*terms: Term) -> Iterator[str]:
    return (each.data for each in walk(*terms) if each.op == "stored")


@dataclass(frozen=True)
class Step:
    """`name[axes] = term`. In a loop, a `total` gathers a reduction over the rows, and a `fill` takes each block."""

    name: str
    axes: tuple[Axis, ...]
    term: Term
    kind: Kind = "plain"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.term,)


@dataclass(frozen=True)
class Branch:
    """Several values, from one function of `arguments` where the condition holds and from another elsewhere."""

    names: tuple[str, ...]
    axes: tuple[Axis, ...]
    condition: Term
    arguments: tuple[Term, ...]
    parameters: tuple[str, ...]
    inside: "Plan"
    outside: "Plan"
    kind: Literal["plain"] = "plain"

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.condition, *self.arguments)


@dataclass(frozen=True)
class Stage:
    """Steps that run once, or with `rows` once for each block of that many rows."""

    steps: tuple[Step | Branch, ...]
    rows: Term | None = None

    @property
    def needs(self) -> list[str]:
        made = {name for step in self.steps for name in step.names}
        return [name for name in dict.fromkeys(references(*self.terms)) if name not in made]

    @property
    def terms(self) -> list[Term]:
        return [term for step in self.steps for term in step.terms]


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...]
    results: tuple[Step, ...]
    sparse: frozenset[str] = frozenset()
    """The values that may be sparse matrices."""

    @property
    def steps(self) -> list[Step | Branch]:
        return [step for stage in self.stages for step in stage.steps]
