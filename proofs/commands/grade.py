"""`derive grade`: a class's submissions against a key."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from derive.errors import DeriveError

_AT_ONCE = 8
"""Submissions in hand, so that the workers stay busy while one is being read."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", type=Path, metavar="KEY", help=r"a document with its answers in \boxed")
    parser.add_argument(
        "submissions", nargs="+", type=Path, metavar="SUBMISSION", help="a document, or a folder of them"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("grades"), metavar="FOLDER", help="where to write (default: grades)"
    )
    parser.add_argument("--hints", action="store_true", help="keep fixes out of the submissions' reports")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def run(options: argparse.Namespace) -> int:
    from proofs.documents import read_document
    from proofs.files import write_text
    from proofs.grading.key import read_key
    from proofs.grading.roster import find_submissions
    from proofs.grading.submissions import Grader
    from proofs.grading.tables import marks_csv, summary
    from proofs.reports.terminal import open_console, with_progress
    from proofs.running.batch import open_checker

    document = read_document(options.key)
    key = [replace(each, given=(*options.given, *each.given)) for each in read_key(document)]
    paths = find_submissions(options.submissions, excluded=[*document.files, options.out])
    if not paths:
        raise DeriveError("no submission was found: they are .tex, .md and .ipynb files")
    others = {path.resolve() for path in (*document.files, *paths)}
    console, threads = open_console(), ThreadPoolExecutor(_AT_ONCE)
    with open_checker(options.scheduler) as checker:
        try:
            graded = threads.map(Grader(key, checker, options.out, options.hints, others).grade, paths)
            grades = list(with_progress(console, graded, lambda: len(paths)))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    write_text(options.out / "marks.csv", marks_csv(key, grades), encoding="utf-8-sig")  # the mark tells spreadsheets
    write_text(options.out / "summary.txt", text := summary(key, grades))
    console.out(f"{text}\nWrote marks.csv, summary.txt and reports/ in {options.out}")
    return 0
