"""One checked claim with its name and place, whether it came from a case or from a document."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from proofs.result import Place, Result

if TYPE_CHECKING:
    from proofs.documents import Document, StepResult


@dataclass(frozen=True)
class Checked:
    result: Result
    title: str
    address: dict[str, Any] = field(default_factory=dict)
    """`id`, or else `file`, `line`, `column` and in a notebook `cell`."""

    @property
    def is_step(self) -> bool:
        return "line" in self.address


def checked_step(document: "Document", checked: "StepResult") -> Checked:
    """With the result's place moved from the claim to the user's own line."""
    step, result = checked.step, checked.result
    place = step.place
    is_in_claim = checked.as_written and result.place is not None and result.place.source == step.claim
    region = step.region(result.place.start, result.place.end) if is_in_claim and result.place else None
    start = region.start if region else place
    line = document.source_line(start)
    end = region.end.column - 1 if region and region.end.line == start.line else len(line.rstrip("\\ "))
    shown = Place(line, start.column - 1, end) if result.verdict in ("wrong", "unknown") else None
    address = {"file": place.file, "line": place.line, "column": place.column} | (
        {"cell": place.cell} if place.cell else {}
    )
    title = f"{place.file}:{f'cell {place.cell}:' if place.cell else ''}{place.line}"
    return Checked(replace(result, place=shown, claim=step.claim, hypotheses=()), title, address)
