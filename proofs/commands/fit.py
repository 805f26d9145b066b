"""`derive fit`: from a model and a file of data to estimates."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from derive.errors import DeriveError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a .csv file, or an .npz whose arrays are named after symbols"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="K=2",
        help="fix a size or a constant; K=1..6 or a=0.1,1,10 compares",
    )
    parser.add_argument(
        "--bind", action="append", default=[], metavar="x=COLUMNS", help="columns, numbers and arithmetic: x=1,log(age)"
    )
    parser.add_argument("--where", action="append", default=[], metavar="TEST", help="use only these rows: age>30")
    parser.add_argument("--censored", metavar="TEST", help="mark the censored rows, in place of their limits: cens=0")
    parser.add_argument(
        "--iterations", type=int, default=2000, metavar="N", help="the most for one run (default: %(default)s)"
    )
    parser.add_argument("--restarts", type=int, metavar="R", help="how many starts to try (default: 10 for a mixture)")
    parser.add_argument(
        "--start", choices=("k-means", "seeds", "random"), help="how a mixture starts (default: each in turn)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the starts (default: 0)")
    parser.add_argument("--plain", action="store_true", help="do not accelerate EM")
    parser.add_argument(
        "--target", choices=("auto", "numpy", "numba"), default="auto", help="default: Numba for large data"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--steps", action="store_true", help="print the derived updates, in LaTeX")
    parser.add_argument("--code", type=Path, metavar="FILE.py", help="write the algorithm as a standalone module")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the fit and its trace (.png, .svg or .pdf)")


def run(options: argparse.Namespace) -> int:
    from proofs.fitting import fit, report

    if options.code and options.code.suffix != ".py":
        raise DeriveError(f"--code takes the name of the module to write, which ends in .py, not {options.code}")
    if options.plot:
        from proofs.fitting.plots import new_figure

        new_figure(options.plot)
    with _progress_bar() as progress:
        fitted = fit(
            options.given,
            options.data,
            {name: _setting(name, text) for name, text in _pairs("--set", options.set).items()},
            bind=_pairs("--bind", options.bind),
            where=" and ".join(f"({each})" if options.where[1:] else each for each in options.where) or None,
            censored=options.censored,
            iterations=options.iterations,
            restarts=options.restarts,
            seed=options.seed,
            start=options.start,
            accelerate=not options.plain,
            target=options.target,
            progress=progress,
        )
    if options.json:
        print(json.dumps(report.as_json(fitted) | ({"steps": fitted.steps} if options.steps else {})))
    else:
        text, encoding = report.as_text(fitted, options.steps), sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "replace").decode(encoding))
    if options.code:
        try:
            options.code.write_text(fitted.source, encoding="utf-8")
        except OSError as error:
            raise DeriveError(f"cannot write {options.code}: {error.strerror}") from None
    if options.plot:
        fitted.plot(options.plot)
    return 0


def _pairs(option: str, items: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        name, _, value = (part.strip() for part in item.partition("="))
        if not name or not value:
            raise DeriveError(f"{option} takes NAME=VALUE, not `{item}`")
        if name in pairs:
            raise DeriveError(f"{option} gives {name} twice")
        pairs[name] = value
    return pairs


def _setting(name: str, text: str) -> Any:
    """A number, a run of whole numbers, a list, or an array in brackets."""
    from fractions import Fraction

    if ends := re.fullmatch(r"(\d{1,9}) *\.\. *(\d{1,9})", text):
        return range(int(ends[1]), int(ends[2]) + 1)
    try:
        if text.startswith("["):
            return json.loads(text)
        numbers = [float(Fraction(each)) if "/" in each else float(each) for each in text.split(",")]
    except (ValueError, ZeroDivisionError, OverflowError, RecursionError):
        raise DeriveError(f"--set {name} takes a number, 1..6, 0.1,1,10 or [[1,0],[0,1]], not `{text}`") from None
    return numbers if numbers[1:] else numbers[0]


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int, int, float], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("deriving and checking", total=None)

        def show(run: int, runs: int, iteration: int, objective: float) -> None:
            stage = f"start {run + 1} of {runs}" if run < runs else "finishing"
            bar.update(
                task, completed=run, total=runs + 1, description=f"{stage}, iteration {iteration}: {objective:.4f}"
            )

        yield show
