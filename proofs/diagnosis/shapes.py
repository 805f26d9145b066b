"""Mending a claim whose shapes do not fit. It has no tree, so the edits are made in its text."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

from derive.errors import ReadError
from derive.printer import latex
from derive.reader import read
from derive.reader.tokeniser import tokenise
from derive.reader.tokens import RELATIONS, Cursor, Tokens, cut, runs_in
from proofs.diagnosis.mending import derived_side
from proofs.diagnosis.verifying import mends
from proofs.result import Case, Place, Result

_MOST_EDITS = 80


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


def _edits(source: str, side: Tokens) -> Iterator[tuple[int, int, str, str, str]]:
    """The characters to replace, the new text, the kind of slip and the advice."""
    products = [factors for run in runs_in(side) for factors in _products(run)]
    for first, end, last in (factor for factors in products for factor in factors):
        bare = source[first:end]
        if source[end:last].strip("^{} ") in (r"\top", "T"):
            yield first, last, bare, "a transpose", f"`{bare}` should not be transposed"
        elif end == last:
            yield (
                first,
                last,
                rf"{bare}^\top" + " " * source[last : last + 1].isalpha(),
                "a transpose",
                f"`{bare}` needs a transpose",
            )
    for factors in products:
        for left, right in sorted(combinations(factors, 2), key=lambda pair: (pair[1][0] - pair[0][2], -pair[0][0])):
            one, between, other = source[left[0] : left[2]], source[left[2] : right[0]], source[right[0] : right[2]]
            yield (
                left[0],
                right[2],
                f"{other} {between.strip()} {one}".replace("  ", " "),
                "an order",
                f"`{one}` and `{other}` must change places",
            )


def _products(run: Tokens) -> Iterator[list[tuple[int, int, int]]]:
    """For each factor that may be an array: where it starts, where its superscript does, and where it ends."""
    cursor, factors = Cursor(run), []
    while cursor:
        head = cursor.next()
        if head.kind == "letter" or head.sign in ("()", "[]"):
            cursor.script("_")
            end = cursor.peek(-1).end
            cursor.script("^")
            factors.append((head.start, end, cursor.peek(-1).end))
        elif head.sign in ("_", "^"):
            cursor.next()
        elif head.sign in ("+", "-", ","):
            yield factors
            factors = []
    yield factors
