"""Self-contained pages: no script, no outside file, and everything from the input escaped."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from proofs.reports.mathml import mathml, rows_of
from proofs.reports.text import details, tally
from proofs.result import Result

if TYPE_CHECKING:
    from proofs.documents import Document, StepResult

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_MARKS = {
    "proved": "✓",
    "holds": "✓",
    "wrong": "✗",
    "unknown": "?",
    "definition": ":=",
    "condition": "if",
    "skipped": "–",
}


@dataclass(frozen=True)
class Row:
    """One line of a displayed formula, cut where it is aligned, with the steps that stand on it."""

    left: str
    right: str
    steps: Sequence["StepResult"]


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def result_html(result: Result) -> str:
    return render("result.html", result=result)


def document_html(
    document: "Document", results: Sequence["StepResult"], hints: bool = False, marks: Sequence[Any] = ()
) -> str:
    """`marks` are a graded submission's answers."""
    by_block: dict[int, list[StepResult]] = {}
    for each in results:
        by_block.setdefault(each.step.block, []).append(each)
    blocks = []
    for number, block in enumerate(document.blocks):
        steps = by_block.get(number, [])
        blocks.append((block, list(_rows(block.text, steps)) if block.kind == "display" else [], steps))
    summary = tally(Counter(each.result.verdict for each in results))
    wrong = [each for each in results if each.result.verdict == "wrong"]
    return render(
        "document.html", document=document, blocks=blocks, summary=summary, wrong=wrong, hints=hints, marks=marks
    )


def _rows(display: str, steps: Sequence["StepResult"]) -> Iterator[Row]:
    offsets = [each.step.offset for each in steps]
    for left, right, start, end in rows_of(display):
        yield Row(left, right, steps[bisect_left(offsets, start) : bisect_left(offsets, end)])


def _without_controls(value: Any) -> Any:
    """Control characters are not allowed in HTML, escaped or not."""
    return type(value)(_CONTROLS.sub("\ufffd", value)) if isinstance(value, str) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("proofs.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=_without_controls,
        lstrip_blocks=True,
    )
    environment.filters |= {"math": mathml, "details": details, "mark": _MARKS.get}
    return environment
