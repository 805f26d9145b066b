"""Which letters are indices, and what they run over."""

import re
from collections.abc import Iterable, Mapping

from proofs.documents.context.terms import Name

_DOTS = r"(?:\\[lc]?dots[cb]?|\.\.\.)"
_END = r"\{?\s*([A-Za-z]|\d+)\s*(?![\w+\-(])"
_BOUND = re.compile(
    r"\\(?:sum|prod)\s*(?:\\(?:no)?limits\s*)?(?:\^\s*(?:\{[^{}]*\}|\w)\s*)?_\s*(?:\{\s*)?([a-z]"
    r"|\\ell)(?![a-z])(?:\s*,\s*([a-z]))?"
)
_KRONECKER = re.compile(r"\\delta_\{\s*([a-z])[\s,]*([a-z])\s*\}")
_SPACE = re.compile(r"\\mathbb\s*\{?R\}?\s*\^\s*(\w|\{[^{}]*\})")
_SCRIPT_K = re.compile(r"_\s*(?:\{[^{}]*)?k|\^\s*\{\s*\(k")
_SUMMED = re.compile(r"_\s*\{\s*([a-z])\s*=\s*1\s*\}\s*\^\s*(?:\{\s*([A-Za-z])\s*\}|([A-Za-z]))")
_LISTED = re.compile(rf"(?<![\w\\])([a-z])\s*(?:=|\\in\s*\\\{{)\s*1\s*,(?:\s*2\s*,)?\s*{_DOTS}\s*,?\s*{_END}")


def index_letters(formulas: Iterable[str]) -> set[str]:
    letters, ends, has_k = {"i", "j"}, set[str](), False
    for formula in formulas:
        has_k = has_k or bool(_SCRIPT_K.search(formula))
        letters.update(letter for match in _BOUND.finditer(formula) for letter in match.groups() if letter)
        letters.update(letter for match in _KRONECKER.finditer(formula) for letter in match.groups())
        for letter, end in stated_ranges(formula):
            letters.add(letter)
            ends.add(end)
    values = set("xyzw" if "H" in ends else "xyzwh")  # what a sum over a variable's values runs over
    return (letters | ({"k"} - ends if has_k else set())) - values


def stated_ranges(formula: str) -> list[tuple[str, str]]:
    """Each index that runs from 1, with its last value."""
    summed = [(match[1], match[2] or match[3]) for match in _SUMMED.finditer(formula)]
    return summed + [(match[1], match[2]) for match in _LISTED.finditer(formula)]


def usual_sizes(formulas: Iterable[str]) -> set[str]:
    return {end for formula in formulas for _, end in stated_ranges(formula)}


def declared_sizes(formulas: Iterable[str]) -> set[str]:
    """The letters in ℝ^d and ℝ^{n × d}."""
    exponents = (match[1] for formula in formulas for match in _SPACE.finditer(formula))
    return {letter for exponent in exponents for letter in re.findall(r"\b[A-Za-z]\b", exponent)}


def usual_ranges(formulas: Iterable[str]) -> dict[str, str]:
    """Of the indices that always run to the same end."""
    ends: dict[str, set[str]] = {}
    for formula in formulas:
        for letter, end in stated_ranges(formula):
            ends.setdefault(letter, set()).add(end)
    return {letter: min(found) if len(found) == 1 else "" for letter, found in ends.items()}


def for_all(statement: str, names: Iterable[Name], ranges: Mapping[str, str]) -> str:
    """The statement, said of every member of the families that it names."""
    bound = {letter for match in _BOUND.finditer(statement.partition(":=")[0]) for letter in match.groups()}
    letters = dict.fromkeys(index for name in names for index in name.indices if len(index) == 1 and index not in bound)
    clauses = (rf"{each} = 1, \dots, {ranges[each]}" if ranges.get(each) else rf"\forall {each}" for each in letters)
    return r", \quad ".join([statement, *clauses])
