"""One final answer against the key's, under the key's hypotheses alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal, Self

from derive.errors import ReadError, ShapeError
from derive.printer import latex
from derive.reader import read, read_expression, read_model
from derive.tree import nodes as t
from derive.tree.nodes import Expr
from derive.tree.problem import Hypotheses
from derive.tree.traversal import children, expand_names, walk
from proofs.grading.key import Expected
from proofs.grading.offers import Offered
from proofs.result import Case, Result

Outcome = Literal["right", "wrong", "missing", "unknown"]
_OPERATORS = (t.Law, t.Integral, t.Derivative, t.Limit, t.Optimum, t.Entropy, t.Divergence)
_SPELLINGS = {r"\leq": r"\le", r"\geq": r"\ge", ":=": "=", r"\equiv": "=", r"\triangleq": "="}
_LARGEST_ANSWER = 5_000
"""In nodes, with its definitions expanded."""


@dataclass(frozen=True, slots=True)
class Mark:
    problem: str
    outcome: Outcome
    points: float
    reason: str = ""

    @classmethod
    def of(cls, expected: Expected, outcome: Outcome, reason: str = "") -> Self:
        return cls(expected.name, outcome, expected.points, reason)

    @property
    def earned(self) -> float:
        return self.points if self.outcome == "right" else 0.0


class _Unmarkable(Exception):
    def __init__(self, outcome: Outcome, reason: str) -> None:
        self.outcome, self.reason = outcome, reason


def mark_problem(expected: list[Expected], offered: list[Offered], judge: Callable[[Case], Result]) -> list[Mark]:
    """As many boxes as the key has are taken in any order. More boxes than that would be guessing."""
    pending, marks = list(offered), []
    for answer in expected:
        tried = [(_mark(answer, each, judge), each) for each in pending if not _is_for_another(each, answer, expected)]
        if not tried:
            marks.append(Mark.of(answer, "missing", "no answer was found under this heading"))
            continue
        mark, best = min(tried, key=lambda pair: ("right", "unknown", "wrong").index(pair[0].outcome))
        if mark.outcome == "wrong" and not best.boxed and not _is_same(best.question, answer.question):
            mark = Mark.of(answer, "unknown", "nothing is boxed, and the last result may be of something else")
        elif mark.outcome == "right" and len(offered) > len(expected) and _has_rival(answer, best, tried):
            mark = Mark.of(answer, "unknown", "several answers are boxed, and only one is right")
        elif mark.outcome == "right":
            pending.remove(best)
        marks.append(mark)
    return marks


def _is_same(one: str, other: str) -> bool:
    return bool(one) and "".join(one.split()) == "".join(other.split())


def _is_for_another(offered: Offered, answer: Expected, expected: list[Expected]) -> bool:
    named = [each for each in expected if _is_same(offered.question, each.question)]
    return bool(named) and answer not in named


def _has_rival(answer: Expected, right: Offered, tried: list[tuple[Mark, Offered]]) -> bool:
    """A box for another quantity is no second guess, if the right one is labelled as the key's is."""
    is_labelled = _is_same(right.question, answer.question)
    return any(
        mark.outcome != "right" and (not is_labelled or not each.question or _is_same(each.question, right.question))
        for mark, each in tried
    )


def _mark(expected: Expected, offered: Offered, judge: Callable[[Case], Result]) -> Mark:
    if offered.compound:
        return Mark.of(expected, "unknown", "its box holds several statements")
    if len({_SPELLINGS.get(each, each) for each in (expected.relation, offered.relation) if each}) > 1:
        return Mark.of(expected, "unknown", f"it has {offered.relation} where the key has {expected.relation}")
    try:
        start, answer = _comparison(expected, offered)
    except _Unmarkable as problem:
        return Mark.of(expected, problem.outcome, problem.reason)
    except (ReadError, RecursionError) as error:
        return Mark.of(expected, "unknown", f"it cannot be read: {error}")
    result = judge(Case(f"{start} {answer}", expected.given, expected.varying, mend=False, prove=False))
    if result.accepted and "right" in result.undefined:
        return Mark.of(expected, "wrong", "it is undefined at values where the key's answer is defined")
    if result.verdict != "wrong":
        return Mark.of(expected, "right") if result.accepted else Mark.of(expected, "unknown", result.reason)
    if start.endswith("=") and re.search(r"\.\d", offered.answer + expected.answer):
        near = rf"20 \left\| ({answer}) - ({expected.answer}) \right\| \le \left\| {expected.answer} \right\|"
        if judge(Case(near, expected.given, mend=False, prove=False)).verdict != "wrong":
            return Mark.of(expected, "unknown", "it may be the key's answer, rounded")
    return Mark.of(expected, "wrong", "it differs from the key's answer")


@lru_cache(maxsize=1024)
def _comparison(expected: Expected, offered: Offered) -> tuple[str, str]:
    """The claim that the answer is the key's: its start, and the answer with its own definitions written out."""
    known = read_model(expected.given)
    given = _with_own_definitions(expected.given, offered.given, known)
    if expected.relation == r"\sim":
        start, answer = (
            rf"{expected.question} \sim",
            read(rf"{expected.question} \sim {offered.answer}", given).claims[0].right,
        )
        wanted = read(f"{start} {expected.answer}", expected.given).claims[0].right
    else:
        start = expected.answer + (r" \propto" if expected.relation == r"\propto" else " =")
        wanted, known = read_expression(expected.answer, expected.given)
        try:
            answer = read_expression(offered.answer, given)[0]
        except ShapeError as error:
            raise _Unmarkable("wrong", error.message) from None
    if _size(answer) > _LARGEST_ANSWER:
        raise _Unmarkable("unknown", f"written out, it has more than {_LARGEST_ANSWER:,} parts")
    answer, wanted = expand_names(answer), expand_names(wanted)
    _refuse_restatement(answer, wanted, expected)
    names = {symbol.name for symbol in (*known.symbols, *wanted.free)}
    if strangers := sorted({symbol.name for symbol in answer.free} - names):
        raise _Unmarkable("unknown", f"it uses {', '.join(strangers)}, which the key does not have")
    return start, latex(answer, known)


def _with_own_definitions(keys: tuple[str, ...], own: tuple[str, ...], known: Hypotheses) -> list[str]:
    """A submission may define names, and redefine the key's defined ones, but say nothing of the key's symbols."""

    def name(definition: str) -> str:
        head = definition.partition(":=")[0].partition("(")[0]
        return next(iter(read_model([f"{head} := 0"]).definitions)).name

    symbols = {symbol.name for symbol in known.symbols}
    added = {name(each): each for each in own if ":=" in each and name(each) not in symbols}
    return [*(each for each in keys if ":=" not in each or name(each) not in added), *added.values()]


def _refuse_restatement(answer: Expr, wanted: Expr, expected: Expected) -> None:
    kinds, allowed = ({type(each) for each in walk(expr)} for expr in (answer, wanted))
    if (kinds - allowed).intersection(_OPERATORS):
        raise _Unmarkable("wrong", "it restates the question: the key's answer is a closed form")
    if t.At in kinds - allowed:
        raise _Unmarkable("unknown", "it has values still to be put in, which the key's answer has not")
    if t.Reduce in kinds - allowed:
        raise _Unmarkable("unknown", "it has a sum or a product left, which the key's answer has not")
    try:
        question = expand_names(read_expression(expected.question, expected.given)[0])
    except ReadError:
        return
    if answer != wanted and question != wanted and not isinstance(question, t.Symbol) and question in walk(answer):
        raise _Unmarkable("wrong", "it restates the question")


def _size(expr: Expr) -> int:
    @cache
    def count(each: Expr) -> int:
        return 1 + sum(map(count, children(each)))

    return count(expr)
