"""What a submission offers as its answer to a problem."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from proofs.documents import Answer, Document
from proofs.grading.key import exact_result, problem_number

_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|\\begin.*?\\end|\\langle.*?\\rangle")
_RELATION = re.compile(r"[=<>]|\\(?:in|sim|[lgn]eq?|succ|succeq|approx|propto|to)(?![a-zA-Z])")


@dataclass(frozen=True)
class Offered:
    question: str
    relation: str
    """Empty for a bare expression."""
    answer: str
    given: tuple[str, ...]
    boxed: bool = True
    compound: bool = False
    """The box holds several statements, so that `answer` is only a part of it."""


def offered_answers(submission: Document, problem: tuple[str, ...]) -> list[Offered]:
    r"""What the submission has in \boxed under that heading, or else its last result there."""
    if boxed := [each for each in submission.answers if problem_number(each.problem) == problem]:
        return [_from_box(submission, each) for each in boxed]
    steps = [step for step in submission.steps if problem_number(step.problem) == problem and step.role != "skipped"]
    if results := [step for step in steps if step.relation == "=" or step.role in ("claim", "unreadable")]:
        relation, answer = exact_result(last := results[-1])
        return [Offered(last.head, relation, answer, submission.hypotheses(last.problem, answer), boxed=False)]
    formulas = list(_formulas_under(submission, problem))
    return [Offered("", "", text, (), boxed=False) for text in formulas[-1:] if not _RELATION.search(text)]


def has_unplaced_work(submission: Document, problem: tuple[str, ...], problems: Collection[tuple[str, ...]]) -> bool:
    """Whether an answer to the problem may stand under a heading that the key does not have."""
    boxes = {problem_number(each.problem) for each in submission.answers}
    worked = {problem_number(step.problem) for step in submission.steps}
    if boxes.difference(problems) or (worked and (boxes | worked).isdisjoint(problems)):
        return True
    return any(each[:1] == problem[:1] for each in worked.difference(problems))


def _from_box(submission: Document, box: Answer) -> Offered:
    if box.step is None:
        return Offered("", "", box.latex, box.given)
    step = submission.steps[box.step]
    return Offered(step.head, *exact_result(step), box.given, compound=_is_compound(box.latex))


def _is_compound(text: str) -> bool:
    text, found = re.sub(r"\\text\w*\s*\{\W*(?:or|and|if|for|when)\b", ",{", text), 1
    while found:
        text, found = _BRACKETED.subn("x", text)
    statements = [part for part in re.split(r"\\q?quad|\\\\", text) if _RELATION.search(part.lstrip("& \n"), 1)]
    return len(statements) > 1 or bool(re.search(r"(?<!\\)[,;].*\w|\\(?:lor|vee)\b", text))


def _formulas_under(submission: Document, problem: tuple[str, ...]) -> Iterator[str]:
    headings: dict[int, str] = {}
    for block in submission.blocks:
        if block.kind == "heading":
            headings = {level: text for level, text in headings.items() if level < block.level}
            headings[block.level] = block.text
        elif block.kind in ("inline", "display") and problem_number(tuple(headings.values())) == problem:
            yield block.text.strip().rstrip(".,")
