"""What the oracle reports."""

from dataclasses import dataclass, field
from typing import Any, Literal

Shown = int | float | str | list[Any]
"""A number, nested lists of numbers, or text where a float would not do."""


@dataclass(frozen=True)
class Counterexample:
    values: dict[str, Shown]
    """By name, with sizes and arbitrary functions among them."""
    left: Shown
    right: Shown
    note: str = ""
    """What `left` and `right` are, where they are not simply the two sides."""


@dataclass(frozen=True)
class Evidence:
    methods: tuple[str, ...] = ()
    trials: int = 0
    """The points at which the claim was confirmed in ball arithmetic."""
    sizes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    digits: int | None = None
    """To how many digits the sides typically agreed, if they are to be equal."""
    screened: int = 0
    """The points that were searched in floating point."""


@dataclass(frozen=True)
class Finding:
    status: Literal["holds", "wrong", "unknown"]
    reason: str = ""
    assuming: tuple[str, ...] = ()
    counterexample: Counterexample | None = None
    evidence: Evidence = field(default_factory=Evidence)
    undefined: tuple[str, ...] = ()
    """The sides, "left" or "right", that are undefined at some point where the other one is defined."""
    blind_spot: str = ""
    """Why a `holds` is not to be believed without a proof."""
