"""Sizes and shapes that the user left out: the size of I, the range of Σ_i, whether an undeclared A is a matrix."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from derive.tree import nodes as t
from derive.tree.nodes import Expr, Symbol
from derive.tree.sizes import canonical_size, same_size
from derive.tree.traversal import map_children

_Node = TypeVar("_Node", bound=Expr)


@dataclass(frozen=True)
class Guess:
    rank: int
    """0 for a scalar, 1 for a vector, 2 for a matrix."""
    firm: bool = True
    """A guess that is not firm is withdrawn if the shapes then fail to fit."""


class Reshape(Exception):
    """An undeclared name turned out to need another shape, so the case has to be read again."""

    def __init__(self, key: tuple[str, int], guess: Guess) -> None:
        self.key, self.guess = key, guess


@lru_cache(maxsize=1024)
def stem(name: str) -> str:
    r"""`\mu` for `\hat{\boldsymbol{\mu}}_0`."""
    return re.findall(r"\\?[A-Za-z]+|$", re.sub(r"\\[A-Za-z]+\{", "", name))[0]


def customary_rank(name: str) -> int:
    """Of an array: capitals are matrices."""
    return 2 if stem(name).lstrip("\\")[:1].isupper() else 1


def is_unknown(size: Expr) -> bool:
    return isinstance(size, Symbol) and size.name.startswith("?")


@dataclass
class Sizes:
    """Placeholders for sizes, and what each has been found to equal."""

    count: int = 0
    solved: dict[Expr, Expr] = field(default_factory=dict)
    axes: set[Expr] = field(default_factory=set)

    def copy(self) -> "Sizes":
        return Sizes(self.count, dict(self.solved), set(self.axes))

    def unknown(self, is_axis: bool = False) -> Symbol:
        """The axis of a symbol that its use shows to be an array is never found to be 1."""
        self.count += 1
        size = Symbol(f"?{self.count}")
        if is_axis:
            self.axes.add(size)
        return size

    def resolve(self, expr: _Node) -> _Node:
        """With each solved placeholder replaced."""
        return self._resolved(expr, {}) if self.solved else expr  # type: ignore[return-value]

    def _resolved(self, expr: Expr, done: dict[int, Expr]) -> Expr:
        # By identity, since equal nodes may have different places in the source.
        if id(expr) not in done:
            if self.solved.keys().isdisjoint(expr.free):
                return expr
            if expr in self.solved:
                return self._resolved(self.solved[expr], done)
            done[id(expr)] = map_children(expr, lambda child: self._resolved(child, done))
        return done[id(expr)]

    def is_open(self, size: Expr) -> bool:
        return is_unknown(self.resolve(size))

    def unify_shapes(self, left: Expr, right: Expr) -> bool:
        return all(map(self.unify, left.shape, right.shape))

    def unify(self, left: Expr, right: Expr) -> bool:
        if left == right:
            return True
        left, right = self.resolve(left), self.resolve(right)
        if same_size(left, right):
            return True
        difference = canonical_size(t.Add((left, t.Neg(right))))
        for unknown in sorted(filter(is_unknown, difference.free), key=lambda each: -int(each.name[1:])):
            for solution in (t.Add((unknown, t.Neg(difference))), t.Add((unknown, difference))):
                size = canonical_size(solution)
                if unknown not in size.free and not (size == t.ONE and unknown in self.axes):
                    self.axes |= {size} if unknown in self.axes else set()
                    self.solved[unknown] = size
                    return True
        return False
