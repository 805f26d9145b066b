"""The report in a terminal. Everything from the input goes in as plain text, never as markup."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

from proofs.reports.findings import Checked
from proofs.reports.text import details, plain, printable
from proofs.result import Place, Result, Step

STYLES = {"proved": "bold green", "holds": "green", "wrong": "bold red", "unknown": "bold yellow"}
_Item = TypeVar("_Item")
_LABEL_WIDTH = 10


def open_console() -> Console:
    """Lines are wrapped for a terminal only: in a file or a pipe they stay whole."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    return Console(highlight=False, width=None if sys.stdout.isatty() else 100_000)


def as_text(result: Result) -> str:
    console = Console(file=(file := io.StringIO()), width=100_000)
    show_result(console, result, steps=True)
    return file.getvalue().rstrip()


def show_checked(console: Console, checked: Checked, *, in_full: bool, steps: bool, hints: bool) -> None:
    """Among many, a claim that is fine takes one line, and a document's step that is fine takes none."""
    result = checked.result
    if in_full or result.answer or result.verdict in ("wrong", "unknown") or (steps and result.steps):
        show_result(console, result, checked.title, understood=in_full, steps=steps, hints=hints)
        if checked.is_step:
            console.out("")
    elif not checked.is_step:
        show_heading(console, result.verdict, checked.title)
        show_rows(console, [("assuming", plain(each)) for each in result.assuming])


def show_result(
    console: Console,
    result: Result,
    title: str = "",
    *,
    understood: bool = True,
    steps: bool = False,
    hints: bool = False,
) -> None:
    show_heading(console, result.verdict, title)
    rows: list[tuple[str, str]] = []
    if understood:
        rows += [("" if at else "given", plain(each)) for at, each in enumerate(result.hypotheses)]
        rows += [("claim", result.claim)] if result.claim and not result.place else []
    show_rows(console, rows)
    if result.place:
        show_place(console, result.place, STYLES[result.verdict])
    show_rows(console, details(result, hints))
    if steps:
        show_steps(console, result.steps)


def show_heading(console: Console, verdict: str, title: str) -> None:
    console.print(Text.assemble((verdict, STYLES.get(verdict, "dim")), f"  {printable(title)}" if title else ""))


def show_rows(console: Console, rows: Iterable[tuple[str, str]]) -> None:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", style="dim", width=_LABEL_WIDTH)
    table.add_column(overflow="fold")
    for label, text in rows:
        if console.is_terminal:
            table.add_row(Text(label), Text(printable(text), "bold" if label in ("fix", "answer") else ""))
        else:
            console.out(f"{label:>{_LABEL_WIDTH}}  {printable(text)}")
    if table.row_count:
        console.print(table)


def show_place(console: Console, place: Place, style: str, label: str = "|") -> None:
    """The source with the place underlined, cut to the width of the terminal."""
    source, room = printable(place.source), min(console.width, 200) - _LABEL_WIDTH - 4
    first = max(0, min(place.start - max((room - (place.end - place.start)) // 2, 8), len(source) - room))
    shown = ("…" if first else "") + source[first : first + room] + ("…" if first + room < len(source) else "")
    offset = place.start - first + bool(first)
    marks = "^" * max(1, min(place.end - place.start, len(shown) - offset))
    console.print(Text.assemble((f"{label:>{_LABEL_WIDTH}}  ", "dim"), shown), no_wrap=True)
    console.print(Text.assemble((f"{'|':>{_LABEL_WIDTH}}  ", "dim"), " " * offset, (marks, style)), no_wrap=True)


def show_steps(console: Console, steps: Iterable[Step]) -> None:
    for number, step in enumerate(steps, 1):
        notes = [
            step.reason,
            *(f"for {plain(each)}" for each in step.given),
            *(f"since {plain(each)}" for each in step.conditions),
        ]
        show_rows(console, [(f"step {number}", step.claim), ("", f"({'; '.join(notes)})")])


def with_progress(console: Console, items: Iterable[_Item], total: Callable[[], int]) -> Iterator[_Item]:
    """A bar on standard error, if that is a terminal. The total may grow on the way."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    shared = console if console.is_terminal else Console(stderr=True)
    columns = (SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=shared, transient=True, redirect_stdout=console.is_terminal) as progress:
        task = progress.add_task("", total=None)
        for item in items:
            progress.update(task, advance=1, total=total() or None)
            yield item
