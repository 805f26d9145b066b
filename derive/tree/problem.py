"""What the reader makes of a case: hypotheses, and claims about them."""

from dataclasses import dataclass
from typing import Literal

from derive.tree import nodes as t
from derive.tree.distributions import draw_support
from derive.tree.nodes import Expr, Symbol


@dataclass(frozen=True)
class Hypotheses:
    symbols: tuple[Symbol, ...] = ()
    """In order of first appearance, with sizes and random symbols among them."""
    facts: tuple[Expr, ...] = ()
    """Conditions on them, all spelt out: that a size is an integer from 1 up, that a draw's parameters are valid."""
    model: tuple[t.Draw, ...] = ()
    """Parents first. A drawn symbol that is free in a claim stands for any value in its support."""
    definitions: tuple[t.Named, ...] = ()
    """Each of the user's definitions, used with its own index and parameter symbols: patterns for shorter answers."""
    shapes_declared: bool = True
    """False if a shape was inferred from use: an index that overruns it is then no fault of the claim's."""

    @property
    def sizes(self) -> tuple[Symbol, ...]:
        """The symbols that the shapes of others are made of."""
        inside = {size for symbol in self.symbols for size in symbol.free - {symbol}}
        return tuple(symbol for symbol in self.symbols if symbol in inside)

    @property
    def supports(self) -> tuple[Expr, ...]:
        return tuple(condition for draw in self.model for condition in draw_support(draw))


ClaimKind = t.Comparison | Literal["approx", "constant", "proportional", "distributed"]


@dataclass(frozen=True)
class Claim:
    """One relation between two sides, for all values and sizes that the hypotheses allow, where both are defined.

    Beyond the comparisons of `Relation`:
    - `approx`: `left` rounds to the decimal `right` at `decimals` places.
    - `constant`: left − right does not depend on `variables`.
    - `proportional`: left / right is not 0 and does not depend on `variables`.
    - `distributed`: `left`, a `Law`, is the distribution `right`.
    """

    kind: ClaimKind
    left: Expr
    right: Expr
    variables: tuple[Expr, ...] = ()
    """Symbols, or members or entries of them."""
    decimals: int = 0
    span: t.Span | None = None
    """Of the relation sign."""


@dataclass(frozen=True)
class Question:
    """`subject = ?`, or `subject ~ ?` where the subject is a `Law`."""

    subject: Expr


@dataclass(frozen=True)
class Problem:
    """One reading of a case: a chain of claims, which may end in a question."""

    hypotheses: Hypotheses
    claims: tuple[Claim, ...]
    question: Question | None = None
    assuming: tuple[str, ...] = ()
    """What the reader had to take for granted: an inferred shape, one of two readings."""
    doubts: tuple[str, ...] = ()
    """Why a counterexample would not show that the user is wrong: they may have meant something that was not read."""


@dataclass(frozen=True)
class Formula:
    """`name(parameters) := body`, to be turned into code. The body of several outputs is a `Group`."""

    name: str
    parameters: tuple[Symbol, ...]
    body: Expr
    hypotheses: Hypotheses
