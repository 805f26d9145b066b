"""A case, and what the product says about it. Plain data, light to import and to send between processes."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from derive.tree.nodes import Expr

Verdict = Literal["proved", "holds", "wrong", "unknown", "definition", "condition", "skipped"]
"""The last three are for the formulas of a document that claim nothing."""
OTHER_RELATION = "look at the relation sign"
"""The hint for a claim that is true with another sign between its sides."""


@dataclass(frozen=True)
class Case:
    claim: str
    given: tuple[str, ...] = ()
    varying: tuple[str, ...] = ()
    r"""What `+ const` and `\propto` refer to, where the claim does not show it."""
    seed: int = 0
    seconds: float = 12.0
    """The time budget."""
    mend: bool = True
    """Whether to look for a fix, should the claim be wrong."""
    prove: bool = True
    """Whether to look for a proof, should the claim hold."""
    steps: bool = False
    """Whether to write the derivation out, which takes longer than finding it."""


@dataclass(frozen=True)
class Place:
    """The characters `start:end` of a claim or a hypothesis."""

    source: str
    start: int
    end: int


@dataclass(frozen=True)
class Answer:
    latex: str
    tree: Expr

    @property
    def sympy(self) -> Any:
        from derive.algebra.interchange import to_sympy

        return to_sympy(self.tree)

    def __str__(self) -> str:
        return self.latex

    def __repr__(self) -> str:
        return f"Answer({self.latex!r})"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex}$"


@dataclass(frozen=True)
class Step:
    """One line of a derivation: a claim that holds under the case's hypotheses and `given`."""

    claim: str
    reason: str
    conditions: tuple[str, ...] = ()
    """The side conditions that were shown to hold."""
    given: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    reason: str = ""
    assuming: tuple[str, ...] = ()
    counterexample: dict[str, Any] | None = None
    """`values` by symbol, and the values of the `left` and the `right` side there."""
    evidence: dict[str, Any] | None = None
    """The numeric check's `methods`, `trials`, `sizes` and `digits`, and for a moment a `monte_carlo` estimate."""
    undefined: tuple[str, ...] = ()
    """The sides, "left" or "right", that are undefined somewhere that the other is defined."""
    answer: Answer | None = None
    steps: tuple[Step, ...] = ()
    fix: str = ""
    """The corrected right side."""
    advice: str = ""
    """What to change, in words."""
    hint: str = ""
    """The kind of slip, without the answer."""
    place: Place | None = None
    """What could not be read, the term that needs mending, or the relation sign that fails."""
    claim: str = ""
    """As it was understood."""
    hypotheses: tuple[str, ...] = ()
    """As they were understood."""
    seconds: float = 0.0

    @property
    def accepted(self) -> bool:
        return self.verdict in ("proved", "holds")

    def as_json(self, steps: bool = False) -> dict[str, Any]:
        """The fields that apply."""
        names = ("verdict", "reason", "assuming", "counterexample", "evidence", "fix", "advice")
        fields = {name: getattr(self, name) for name in names}
        fields["answer"] = self.answer and self.answer.latex
        fields["place"] = self.place and asdict(self.place)
        fields["steps"] = steps and [asdict(step) for step in self.steps]
        return {name: value for name, value in fields.items() if value} | {"seconds": round(self.seconds, 4)}

    def __str__(self) -> str:
        from proofs.reports.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from proofs.reports.html import result_html

        return result_html(self)
