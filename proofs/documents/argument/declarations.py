"""Chains that have the form of a hypothesis, such as `x ∈ ℝ^d`, `0 < p < 1` or `z ~ N(0, 1)`, and their facts."""

import re
from collections.abc import Mapping, Sequence

from derive.reader.tokens import split, unwrapped
from proofs.documents import wording
from proofs.documents.context.draws import draw
from proofs.documents.context.mentions import listed_names
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Call, Lexicon, has_operator, is_number, tokens_of, written
from proofs.documents.source.chains import Chain

ORDERS = frozenset(["<", "<=", ">", ">=", "!=", "succ", "succeq", "prec", "preceq"])
_INDICES = re.compile(r"(?:\\forall|\\[,;: ]|\\hspace\{\w*\}|[\s,]|(?<![A-Za-z\\])[i-nct])+")
_FIRST_TO_LAST = re.compile(r"(?:\\\{|\[)?\s*[01]\s*[,:].*(?:dots|\.\.\.|:)|\[\w\]")
_KNOWN_SET = re.compile(r"\\mathbb|\\[RNZ]\b|\\Delta|[(\[{].*,|\[\w\]")
_EITHER_SIGN = re.compile(r"\\pm\s*1")
_SPACE = re.compile(r"\\mathbb|\\[RNZ]\b|\\Delta|\}\s*\^")


def is_range(chain: Chain) -> bool:
    if len(chain.signs) != 1 or chain.signs[0].kind not in ("=", "in"):
        return False
    return bool(_INDICES.fullmatch(chain.sides[0].string) and _FIRST_TO_LAST.match(chain.sides[1].string))


def is_side_condition(chain: Chain) -> bool:
    """`where …`, `for x > 0`, or a bare bound after a gap: it holds for the formula before it."""
    if wording.SIDE_CONDITION.match(chain.lead):
        return True
    is_bound = chain.signs and all(sign.kind in ORDERS | {"in"} for sign in chain.signs)
    return bool(is_bound and not chain.starts_row and not chain.lead and sum(map(len, chain.sides)) < 40)


def statement_of(chain: Chain, sides: Sequence[str]) -> str:
    """The chain's signs between these sides."""
    return sides[0] + "".join(f" {sign.spelling} {side}" for sign, side in zip(chain.signs, sides[1:], strict=True))


def declarations(chain: Chain, lexicon: Lexicon, ranges: Mapping[str, str]) -> list[Fact]:
    """Nothing for a chain of any other form."""
    kinds = [sign.kind for sign in chain.signs]
    if kinds[-1] == "~" and set(kinds[:-1]) <= {"="}:
        return _draws(chain, lexicon, ranges)
    if kinds == ["="] and _EITHER_SIGN.fullmatch(chain.sides[1].string):
        calls, own = _subjects(chain.sides[0].string, lexicon)
        return [
            Fact("bound", (call.name,), for_all(rf"{call.latex} \in \{{-1, 1\}}", [call.name], {**ranges, **own}))
            for call in calls
        ]
    if kinds == ["in"]:
        return _memberships(chain, lexicon, ranges)
    return _bounds(chain, lexicon, ranges) if set(kinds) <= ORDERS else []


def _draws(chain: Chain, lexicon: Lexicon, ranges: Mapping[str, str]) -> list[Fact]:
    """In x | z = k ~ …, the `=` belongs to the condition."""
    *before, law = (side.string for side in chain.sides)
    subject, *given = split(tokens_of(" = ".join(before)), "given")
    if len(before) > 1 and not given:
        return []
    calls, own = listed_names(subject, lexicon)
    condition = written(unwrapped(given[0], "()")) if given else ""
    return [draw(call, law, {**ranges, **own}, condition) for call in calls if call.arguments is None]


def _memberships(chain: Chain, lexicon: Lexicon, ranges: Mapping[str, str]) -> list[Fact]:
    calls, own = _subjects(chain.sides[0].string, lexicon)
    if _KNOWN_SET.search(chain.sides[1].string):
        return _declared(calls, 0, chain, lexicon, {**ranges, **own})
    return [
        Fact("doubt", (call.name,), f"is in {chain.sides[1].string}")
        for call in calls
        if not lexicon.is_index(call.name)
    ]


def _bounds(chain: Chain, lexicon: Lexicon, ranges: Mapping[str, str]) -> list[Fact]:
    """On the first side that lists names, if each other side is a name or a short number."""
    listed = [_subjects(side.string, lexicon) for side in chain.sides]
    others = [tokens_of(side.string) for side, (calls, _) in zip(chain.sides, listed, strict=True) if not calls]
    if len(others) == len(listed) or any(len(side) >= 5 or has_operator(side) for side in others):
        return []
    at, (calls, own) = next(each for each in enumerate(listed) if each[1][0])
    return _declared(calls, at, chain, lexicon, {**ranges, **own})


def _subjects(side: str, lexicon: Lexicon) -> tuple[list[Call], dict[str, str]]:
    return ([], {}) if is_number(tokens_of(side)) else listed_names(tokens_of(side), lexicon)


def _declared(calls: list[Call], at: int, chain: Chain, lexicon: Lexicon, ranges: Mapping[str, str]) -> list[Fact]:
    """The chain once for each of the names that side `at` lists."""
    if any(call.arguments is not None for call in calls):
        return []
    facts = []
    for call in (each for each in calls if not lexicon.is_index(each.name) or each.name.stem in "nt"):
        sides = [call.latex if number == at else side.string for number, side in enumerate(chain.sides)]
        if call.squared and sides[1:] == ["0"] and chain.signs[0].kind == ">":
            sides[0] = call.name.latex
        is_shape = chain.signs[0].kind == "in" and _SPACE.search(sides[1])
        statement = for_all(statement_of(chain, sides), [call.name], ranges)
        facts.append(Fact("shape" if is_shape else "bound", (call.name,), statement))
    return facts
