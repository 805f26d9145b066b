"""The atoms, the knowledge and the remembered results that normal forms under one set of facts share."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import wraps
from itertools import count
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from derive.algebra.normal.polynomial import UNIT, Atom, Kind, Poly, Stuck, Word, inner_atoms, leaves_of
from derive.tree.nodes import Expr, Symbol

BUDGET = 120_000
"""Steps for one request; a step is about one product of two terms."""


class Fact(NamedTuple):
    """Something known of `poly`, for all values of the indices in `variables`."""

    variables: tuple[Atom, ...]
    poly: Poly
    detail: Any = None


@dataclass
class Knowledge:
    signs: list[Fact] = field(default_factory=list)
    """The detail is a set of signs."""
    integers: list[Fact] = field(default_factory=list)
    two_valued: list[Fact] = field(default_factory=list)
    """The detail is the two numbers."""
    equations: list[Fact] = field(default_factory=list)
    """The detail, if any, is the terms to solve for."""
    definite: list[Fact] = field(default_factory=list)
    """The detail is a set of signs of the eigenvalues."""
    invertible: list[Fact] = field(default_factory=list)
    symmetric: set[Expr] = field(default_factory=set)
    """Matrices, and families of them."""
    values: dict[Symbol, Poly] = field(default_factory=dict)
    absurd: bool = False
    """Whether a fact came out as false as 0 = 1."""


@dataclass
class Clock:
    """The steps that all the rings of one problem have spent."""

    steps: int = 0


class Ring:
    def __init__(self, thorough: bool, clock: Clock) -> None:
        self.thorough = thorough
        """Whether to prefer a form that more equal expressions share to one that reads well."""
        self.known = Knowledge()
        self.atoms: dict[tuple[Kind, tuple[Any, ...]], Atom] = {(Kind.WORD, ((),)): UNIT}
        self.flips: dict[Atom, Atom] = {}
        self.family_sizes: dict[Atom, tuple[Poly, ...]] = {}
        self.ranges: dict[Expr, tuple[Poly | None, Poly | None]] = {}
        """The bounds on each arbitrary function."""
        self.memo: dict[Any, Any] = {}
        self.signs: dict[Any, Any] = {}
        """Apart from `memo`, since each new fact may sharpen them."""
        self.asking: set[object] = set()
        self.budget, self.clock = BUDGET, clock

    def spend(self, steps: int = 1) -> None:
        self.budget -= steps
        self.clock.steps += steps
        if self.budget < 0:
            raise Stuck("the expression is too large")

    def forget_doubts(self) -> None:
        """After a new fact: only a sign that is settled (one of the three bits) cannot be sharpened."""
        for key in [key for key, sign in self.signs.items() if sign not in (1, 2, 4)]:
            del self.signs[key]

    def atom(self, kind: Kind, *args: Any) -> Atom:
        found = self.atoms.get((kind, args))
        if found is None:
            found = self.atoms[kind, args] = Atom(len(self.atoms))
            found.kind, found.args = kind, args
            _measure(found)
        return found

    def has(self, kind: Kind, *args: Any) -> bool:
        return (kind, args) in self.atoms

    def letter(self, rows: Poly, columns: Poly, kind: Kind, *args: Any) -> Atom:
        letter = self.atom(kind, *args)
        letter.rows, letter.columns = rows, columns
        return letter

    def word(self, letters: Word) -> Atom:
        return self.atom(Kind.WORD, letters)

    def fresh_index(self, size: Poly, taken: Container[Atom]) -> Atom:
        return next(index for n in count() if (index := self.atom(Kind.INDEX, ("open", n), size)) not in taken)


def _measure(atom: Atom) -> None:
    if atom.kind in (Kind.SYMBOL, Kind.INDEX):
        atom.leaves = frozenset((atom,))
        return
    inner = inner_atoms(atom.args[0] if atom.kind is Kind.BASIS else atom.args)
    atom.leaves = leaves_of(inner)
    for each in inner:
        if each.depth > atom.depth:
            atom.depth = each.depth
    if bound := bound_indices(atom):
        atom.leaves = atom.leaves.difference(bound).union(*[index.args[1].leaves for index in bound])
        atom.depth += 1


def bound_indices(atom: Atom) -> tuple[Atom, ...]:
    return atom.args[0] if atom.kind is Kind.SUM else (atom.args[1],) if atom.kind is Kind.FOLD else ()


_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_MISSING = object()


def remembered(
    function: Callable[Concatenate[Ring, _Arguments], _Result],
) -> Callable[Concatenate[Ring, _Arguments], _Result]:
    """Keep the results in the ring. Arguments are given by position."""

    @wraps(function)
    def lookup(ring: Ring, *args: Any) -> Any:
        key = (function, *args)
        result = ring.memo.get(key, _MISSING)
        if result is _MISSING:
            result = ring.memo[key] = function(ring, *args)  # type: ignore[call-arg]
        return result

    return lookup  # type: ignore[return-value]
