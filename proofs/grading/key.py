"""The key's answers and their points."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from derive.errors import DeriveError
from proofs.documents import Answer, Document, Place, Step

_POINTS = re.compile(r"(\d+(?:\.\d+)?)\s*(?:points?|pts?|marks?)\b", re.IGNORECASE)
_NUMBERING = re.compile(r"\d+|(?<![^\W\d_])(?:[a-z]|[ivx]+)(?![^\W\d_])")


@dataclass(frozen=True)
class Expected:
    name: str
    """As the key heads it."""
    problem: tuple[str, ...]
    question: str
    """The left side of the chain that ends in the answer, if there is one."""
    relation: str
    answer: str
    given: tuple[str, ...]
    varying: tuple[str, ...]
    points: float


@lru_cache(maxsize=1024)
def problem_number(headings: tuple[str, ...]) -> tuple[str, ...]:
    """("2", "b") for "Problem 2 (5 points)", "(b)" and for "Q2b"; without numbers, the last heading's words."""
    parts: list[str] = []
    for heading in (_POINTS.sub("", each).lower() for each in headings):
        if re.match(r"\W*(homework|assignment|hw|sheet|problem set|pset|solutions?|key)\b", heading):
            continue
        label = re.match(
            r"\W*(?:(?:problem|question|exercise|task|part|q|p)\W*)?((?:\d+|(?:[a-z]|[ivx]+)\b(?!\s+\w)|[\s.()])*)",
            heading,
        )
        parts += _NUMBERING.findall(label[1]) if label else []
    return tuple(parts) or tuple(" ".join(re.findall(r"\w+", _POINTS.sub("", each).lower())) for each in headings[-1:])


def read_key(key: Document) -> list[Expected]:
    if not key.answers:
        raise DeriveError(rf"{key.path} has no answers: put each in \boxed{{…}}")
    shares, seen, expected = Counter(answer.problem for answer in key.answers), Counter[tuple[str, ...]](), []
    for answer in key.answers:
        step = key.steps[answer.step] if answer.step is not None else None
        seen[answer.problem] += 1
        name = _POINTS.sub("", " ".join(answer.problem[-2:])).replace("()", "").replace("[]", "")
        name = " ".join(name.split()) or "Answer"
        expected.append(
            Expected(
                f"{name} #{seen[answer.problem]}" if shares[answer.problem] > 1 else name,
                problem_number(answer.problem),
                step.head if step else "",
                *(exact_result(step) if step else ("=", answer.latex)),
                tuple(dict.fromkeys([*(step.given if step else ()), *answer.given])),
                step.varying if step else (),
                _points(key, answer),
            )
        )
    return expected


def _points(key: Document, answer: Answer) -> float:
    """Stated right after the box; else the heading's, shared among its answers; else 1."""

    def position(place: Place) -> tuple[int, int, int]:
        return place.cell or 0, place.line, place.column

    later = [
        block
        for block in key.blocks
        if block.place.file == answer.place.file and position(block.place) > position(answer.place)
    ]
    following = next((block for block in later if block.text.strip()), None)
    if following and following.kind == "prose" and (stated := _POINTS.match(following.text.lstrip(" \n.,([*_"))):
        return float(stated[1])
    for depth in range(len(answer.problem), 0, -1):
        if stated := _POINTS.search(answer.problem[depth - 1]):
            return float(stated[1]) / sum(each.problem[:depth] == answer.problem[:depth] for each in key.answers)
    return 1.0


def exact_result(step: Step) -> tuple[str, str]:
    r"""The relation and the answer: of `x = \log 2 \approx 0.69`, the value before it is rounded."""
    if step.relation != r"\approx":
        return step.relation, step.right
    return "=", step.left if step.left != step.head or step.role == "condition" else step.right
