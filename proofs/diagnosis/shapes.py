"""Mending a claim whose shapes do not fit. It has no tree, so the edits are made in its text."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

from derive.errors import ReadError
from derive.printer import latex
from derive.reader import read
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import RELATIONS, Cursor, Tokens, cut, runs_in
from proofs.diagnosis.deriving import derived_side
from proofs.diagnosis.verifying import mends
from proofs.result import Case, Place, Result

_MOST_EDITS = 80


class _Factor(NamedTuple):
    start: int
    superscript: int
    """Where that starts, or else the end."""
    end: int


class _Edit(NamedTuple):
    start: int
    end: int
    text: str
    kind: str
    advice: str


def mend_shapes(case: Case, result: Result) -> Result:
    source = case.claim
    sides, signs = cut(tokenise(source), RELATIONS)
    if len(signs) != 1 or signs[0].text not in ("=", "~"):
        return result
    start = signs[0].end
    for first, last, text, kind, advice in islice(_edits(source, sides[1]), _MOST_EDITS):
        if mends(case, edited := source[:first] + text + source[last:], 0, same_domain=True):
            place = Place(source, first, last)
            return replace(result, fix=edited[start:].strip(), advice=advice, hint=f"look for {kind} here", place=place)
    try:
        problem = read(source[:start] + " ?", case.given)
    except ReadError:
        return result
    derived = problem.question and derived_side(problem.question.subject, problem.hypotheses)
    if derived and mends(case, f"{source[:start]} {(fix := latex(derived, problem.hypotheses))}", 0):
        return replace(result, fix=fix, advice="the fix is derived from the left side", hint="look at the shapes")
    return result


def _edits(source: str, side: Tokens) -> Iterator[_Edit]:
    products = [factors for run in runs_in(side) for factors in _products(run)]
    for start, superscript, end in (factor for factors in products for factor in factors):
        bare = source[start:superscript]
        if source[superscript:end].strip("^{} ") in (r"\top", "T"):
            yield _Edit(start, end, bare, "a transpose", f"`{bare}` should not be transposed")
        elif superscript == end:
            text = rf"{bare}^\top" + " " * source[end : end + 1].isalpha()
            yield _Edit(start, end, text, "a transpose", f"`{bare}` needs a transpose")
    for factors in products:
        pairs = sorted(combinations(factors, 2), key=lambda pair: (pair[1].start - pair[0].end, -pair[0].start))
        for left, right in pairs:
            one, other = source[left.start : left.end], source[right.start : right.end]
            text = " ".join(filter(None, (other, source[left.end : right.start].strip(), one)))
            yield _Edit(left.start, right.end, text, "an order", f"`{one}` and `{other}` must change places")


def _products(run: Tokens) -> Iterator[list[_Factor]]:
    """The factors that may be arrays, product by product."""
    cursor, factors = Cursor(run), []
    while cursor:
        head = cursor.next()
        if head.kind == "letter" or head.sign in ("()", "[]"):
            cursor.script("_")
            end = cursor.peek(-1).end
            cursor.script("^")
            factors.append(_Factor(head.start, end, cursor.peek(-1).end))
        elif head.sign in ("_", "^"):
            cursor.next()
        elif head.sign in ("+", "-", ","):
            yield factors
            factors = []
    yield factors
