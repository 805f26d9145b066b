"""`derive check`: one claim, or the claims in files."""

import argparse
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from derive.errors import DeriveError, explained
from proofs.commands.watching import Stamp, stamp_of, wait_for_change
from proofs.reports.findings import Checked, checked_step
from proofs.reports.text import exit_status, printable, tally
from proofs.result import Case, Result
from proofs.running.batch import Checker, open_checker
from proofs.running.pool import CORES, POOL


@dataclass
class _Run:
    """One pass over the inputs."""

    options: argparse.Namespace
    checker: Checker
    defaults: Case
    files: dict[Path, Stamp] = field(default_factory=dict)
    """Each with its stamp when it was read."""
    total: int = 0
    """How many claims have been found so far."""
    failed: bool = False
    """Whether a file could not be read."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="CLAIM | FILE", help="LaTeX, or .tex, .md, .ipynb and .jsonl files"
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON object a line")
    formats.add_argument("--github", action="store_true", help="print annotations for GitHub Actions")
    formats.add_argument("--latex", action="store_true", help="print the derivation alone, as LaTeX")
    parser.add_argument("--steps", action="store_true", help="show the derivation")
    parser.add_argument("--hints", action="store_true", help="name the place and the kind of a slip, but not the fix")
    parser.add_argument("--html", type=Path, metavar="PAGE", help="also write the document, marked, as one web page")
    parser.add_argument("--watch", action="store_true", help="check again whenever a file is saved")
    parser.add_argument("--allow-unknown", action="store_true", help="exit with 0 unless a claim is wrong")
    parser.add_argument("--seed", type=int, default=0, help="of the numeric search (default: 0)")
    parser.add_argument(
        "--seconds", type=float, default=Case.seconds, help="the time for each claim (default: %(default)g)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.epilog = (
        "Exit status: 0 all proved or holding; 1 one is wrong; 3 one is unknown, or no claim; 2 a wrong call."
    )


def run(options: argparse.Namespace) -> int:
    files = [text for text in options.inputs if _is_file(text)]
    if not 0 < options.seconds <= 86_400 or options.seed < 0:
        raise DeriveError("--seconds takes a time above 0 and up to a day, and --seed a whole number")
    if options.html and (
        len(files) != 1 or files[0].lower().endswith(".jsonl") or not options.html.suffix.lower().startswith(".htm")
    ):
        raise DeriveError(
            "--html takes the name of the page to write, and one document: --html report.html homework.tex"
        )
    if options.watch and not files:
        raise DeriveError("--watch needs a file")
    if not options.scheduler:
        POOL.warm_up(CORES if files else 1)
    defaults = Case(
        "", tuple(options.given), seed=options.seed, seconds=options.seconds, steps=options.steps or options.latex
    )
    with open_checker(options.scheduler) as checker:
        status = _report(current := _Run(options, checker, defaults))
        while options.watch:
            wait_for_change(current.files)
            status = _report(current := _Run(options, checker, defaults))
    return 0 if status == 3 and options.allow_unknown else status


def _is_file(text: str) -> bool:
    return os.path.exists(text) or bool(re.fullmatch(r"[^=<>]*\.[A-Za-z]{1,5}", text))


def _all_checked(current: _Run) -> Iterator[Checked]:
    """A file that cannot be read costs the others nothing."""
    for text in current.options.inputs:
        try:
            if not _is_file(text):
                result = current.checker.submit(replace(current.defaults, claim=text)).result()
                yield Checked(result, "" if result.claim or result.place else text, {"id": text})
            else:
                path = Path(text)
                current.files[path] = stamp_of(path)
                yield from (_cases if path.suffix.lower() == ".jsonl" else _steps)(current, path)
        except Exception as error:
            current.failed = True
            _warn(str(error) if isinstance(error, DeriveError) else f"{text}: {explained(error)}")


def _cases(current: _Run, path: Path) -> Iterator[Checked]:
    from proofs.case_files import read_cases

    rows = list(read_cases(path, current.defaults))
    current.total += len(rows)
    judged = current.checker.judge_all(row for _, row in rows if isinstance(row, Case))
    for name, row in rows:
        yield Checked(next(judged) if isinstance(row, Case) else row, str(name), {"id": name})


def _steps(current: _Run, path: Path) -> Iterator[Checked]:
    from proofs.documents import SUFFIXES, check_document, read_document

    options, defaults = current.options, current.defaults
    if path.suffix.lower() not in SUFFIXES:
        raise DeriveError(
            f"{path} is neither a claim nor a file of one of these kinds: .jsonl, {', '.join(sorted(SUFFIXES))}"
        )
    document = read_document(path, defaults.given)
    current.files = {file: stamp_of(file) for file in (*document.files, *document.absent)} | current.files
    current.total += len(document.steps)
    for note in document.notes:
        _warn(note)

    def judge_all(cases: Iterable[Case]) -> Iterator[Result]:
        settings: dict[str, Any] = {"seed": defaults.seed, "seconds": defaults.seconds, "steps": defaults.steps}
        return current.checker.judge_all(replace(case, **settings) for case in cases)

    results = []
    for result in check_document(document, judge_all):
        results.append(result)
        yield checked_step(document, result)
    if options.html:
        from proofs.files import write_text
        from proofs.reports.html import document_html

        write_text(options.html, document_html(document, results, options.hints))


def _report(current: _Run) -> int:
    from proofs.reports import terminal

    options, verdicts = current.options, Counter[str]()
    console = terminal.open_console()
    is_single = len(options.inputs) == 1 and not _is_file(options.inputs[0])
    if options.watch and not options.json:
        console.clear()
    for checked in terminal.with_progress(console, _all_checked(current), lambda: current.total):
        result = checked.result
        verdicts[result.verdict] += 1
        if options.json:
            shown = replace(result, fix="", advice=result.hint) if options.hints else result
            print(json.dumps(checked.address | shown.as_json(options.steps)), flush=True)
        elif options.github:
            from proofs.reports.github import annotation

            if line := annotation(checked, options.hints):
                print(line, flush=True)
        elif options.latex and result.steps:
            from proofs.reports.latex import steps_latex

            print(steps_latex(result.steps))
        else:
            terminal.show_checked(console, checked, in_full=is_single, steps=options.steps, hints=options.hints)
    if not (options.json or options.latex or is_single or (current.failed and not verdicts)):
        console.out("\n" + tally(verdicts))
    return 2 if current.failed else exit_status(verdicts)


def _warn(message: str) -> None:
    print(f"derive: {printable(message)}", file=sys.stderr)
