"""What an entry in the table of distributions says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from derive.tree.nodes import ONE, ZERO, Distribution, Expr

Region = Literal["reals", "positive", "unit interval", "simplex", "definite", "naturals"]


Entries = Sequence[tuple[Expr, ...]]
"""The factors of a monomial, each given by its indices: x_i x_j is [(i,), (j,)], and a scalar's cube [(), (), ()]."""


class Kernel(NamedTuple):
    """The densities on a region whose logs are combinations of some statistics: see `kernels.STATISTICS`."""

    region: Region
    statistics: tuple[str, ...]
    parameters: Callable[..., tuple[Expr, ...] | None]
    """From the coefficients."""
    offset: Callable[..., Expr] = lambda *_: ZERO
    """From the coefficients: by how much their combination exceeds the log of `Family.shape`."""
    needed: int = 1
    """How many of the statistics, from the first, cannot have the coefficient 0."""


class Conditional(NamedTuple):
    value: Expr
    conditions: tuple[Expr, ...] = ()


class Image(NamedTuple):
    """The law of one of `maps`, each as likely as the others, applied to a draw from `source`."""

    source: Distribution
    maps: tuple[Callable[[Expr], Expr], ...]


@dataclass(frozen=True)
class Family:
    """Each function takes the parameters last. Only the first two are needed; the others make more rules apply."""

    shape: Callable[..., Expr]
    """The density at a point of the support, but for the normaliser."""
    normaliser: Callable[..., Expr] = lambda *_: ONE
    kernel: Kernel | None = None
    moment: Callable[..., Conditional | None] | None = None
    """The mean of the monomial with these `Entries`."""
    generating: Callable[..., Conditional] | None = None
    """The mean of exp(sᵀx), given s."""
    cumulative: Callable[..., Expr] | None = None
    """At a point of the support."""
    average: Callable[..., Expr | None] = lambda *_: None
    """Where there are few outcomes: the mean of any function, given that function and a free index."""
    same_as: Callable[..., Distribution | None] = lambda *_: None
    """As a member of a wider family."""
    narrowed: Callable[..., Distribution | None] | None = None
    """Under a better-known name, given the parameters multiplied out."""
    reweighted: Callable[..., tuple[Expr, ...]] | None = None
    """Where the parameters are the probabilities: the new ones, given a free index.

    It is also given, first, the function from an outcome and its probability to its new probability.
    """
    image: Callable[..., Image] | None = None
    entry: Callable[..., Distribution] | None = None
    """The law of one entry, given its index."""
    moved: Callable[..., tuple[Expr, ...]] | None = None
    """The parameters after a line is applied, given the line and its slope's absolute value."""
    guess: Callable[[Expr, Expr], tuple[Expr, ...]] | None = None
    """Without a kernel: the parameters, from the coefficients in a log density of its one odd term and of log x."""
    inverse_mean: Callable[..., Conditional] | None = None
    """Of a matrix's inverse."""
    additive: tuple[int, ...] = ()
    """The parameters that add up when independent draws do, if they agree in the others."""
    is_eponymous: bool = False
    """Whether its name is a person's."""
