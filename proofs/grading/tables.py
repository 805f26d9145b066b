"""The class's marks as CSV, and its commonest slips."""

import csv
import io
from collections import Counter
from collections.abc import Sequence

from proofs.grading.key import Expected
from proofs.grading.records import Grade
from proofs.reports.text import printable

_VERDICTS = ("proved", "holds", "wrong", "unknown")
_MOST_SLIPS = 20


def marks_csv(key: Sequence[Expected], grades: Sequence[Grade]) -> str:
    """An answer that is set aside has an empty cell, and its points are under `set aside`."""
    writer = csv.writer(text := io.StringIO())
    head = ["submission", "points", "set aside", "out of", *(each.name for each in key)]
    writer.writerow(map(_as_text, [*head, *(f"steps {verdict}" for verdict in _VERDICTS), "report", "notes"]))
    for grade in grades:
        marks = grade.marks
        totals = [
            sum(mark.earned for mark in marks),
            sum(mark.points for mark in marks if mark.outcome == "unknown"),
            sum(mark.points for mark in marks),
        ]
        notes = [grade.note, *(f"{mark.problem}: {mark.reason}" for mark in marks if mark.reason)]
        writer.writerow(
            [
                _as_text(grade.submission),
                *(f"{total:g}" for total in totals),
                *("" if mark.outcome == "unknown" else f"{mark.earned:g}" for mark in marks),
                *(grade.steps.get(verdict, 0) for verdict in _VERDICTS),
                grade.report,
                _as_text("; ".join(filter(None, notes))),
            ]
        )
    return text.getvalue()


def summary(key: Sequence[Expected], grades: Sequence[Grade]) -> str:
    lines = [f"{len(grades)} submission{'s' * (len(grades) != 1)}", "", "Final answers"]
    for at, answer in enumerate(key):
        outcomes = Counter(grade.marks[at].outcome for grade in grades)
        counts = [
            f"{count} {'set aside' if outcome == 'unknown' else outcome}" for outcome, count in outcomes.most_common()
        ]
        lines.append(f"  {answer.name}: {', '.join(counts)}")
    slips = Counter(slip for grade in grades for slip in grade.slips).most_common(_MOST_SLIPS)
    lines += [
        "",
        "Commonest slips" if slips else "No slip was found in any step",
        *(f"  {count} × {slip}" for slip, count in slips),
    ]
    return "\n".join(map(printable, lines)) + "\n"


def _as_text(cell: str) -> str:
    """A spreadsheet takes a cell that starts with one of these signs for a formula."""
    cell = printable(cell)
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
