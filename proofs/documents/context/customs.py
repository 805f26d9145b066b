"""What authors leave unsaid as well known: x̄ is the sample mean, x'β has a transpose, + c₁ is a constant."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from derive.reader.tokens import has, runs_in, split
from proofs.documents.context.ranges import for_all, usual_sizes
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import Lexicon, Name, every_token, tokens_of
from proofs.documents.source.chains import Chain
from proofs.documents.source.sentences import Unit

_LAST_TERM = re.compile(r"(?<=\+)\s*([cCK])(?:_\d|_\{\d\}|'{1,3})?\Z")


def _chains(units: Sequence[Unit]) -> Iterator[Chain]:
    return (chain for unit in units for formula in unit.formulas for chain in formula.chains)


def name_constants(problem: Sequence[Unit]) -> None:
    """A letter that is only ever added last becomes `const`."""
    chains = [chain for chain in _chains(problem) if chain.signs]
    sides = [side.string for chain in chains for side in chain.sides]
    last = Counter(match[1] for side in sides if (match := _LAST_TERM.search(side[-20:])))
    everywhere = (
        Counter(token.text for side in sides for token in every_token(tokens_of(side)) if token.kind == "letter")
        if last
        else last
    )
    for chain in chains:
        for at, side in enumerate(chain.sides):
            match = _LAST_TERM.search(side.string[-20:])
            if match and last[match[1]] == everywhere[match[1]] and match[0].strip() != "C":
                chain.sides[at] = side.sub(_LAST_TERM, r" \text{const}")


def start_problem(problem: Sequence[Unit], scope: Scope, ranges: Mapping[str, str]) -> None:
    sides = [side.string for chain in _chains(problem) for side in chain.sides]
    names = list(dict.fromkeys(name for side in sides for name in scope.lexicon.names(side)))
    for size in usual_sizes(formula.text.string for unit in problem for formula in unit.formulas):
        for fact in scope.about(size):
            if fact.kind in ("definition", "draw") or re.search(r"\^|matrix|succ|symmetric", fact.latex):
                scope.change(fact, None)
    families = {name.base: name for name in names if len(name.indices) == 1 and ranges.get(name.indices[0])}
    for name in names:
        member = families.get(name.letter) or next(
            (fact.subject for fact in scope.about(name.letter) if len(fact.subject.indices) == 1), None
        )
        if name.stem.startswith(r"\bar") and not (name.indices or name.label) and member and not scope.definition(name):
            if size := ranges.get(member.indices[0], ""):
                body = rf"\frac{{1}}{{{size}}} \sum_{{{member.indices[0]}=1}}^{{{size}}} {member.latex}"
                scope.add(
                    Fact(
                        "definition",
                        (name,),
                        f"{name.latex} := {body}",
                        body,
                        assumed=f"{name.latex} is the sample mean",
                    )
                )
    for name in dict.fromkeys(name for side in sides for name in _transposed_by_prime(side, scope.lexicon)):
        shape = "matrix" if name.stem.lstrip("\\")[0].isupper() and not name.indices else "vector"
        statement = for_all(rf"{name.latex} \text{{ {shape}}}", [name], {})
        scope.add(Fact("shape", (name,), statement, assumed=f"{name.latex}' is a transpose"), introduces=False)
    if any(re.search(r"1\s*-\s*\\pi(?![_a-z])", side) for side in sides):
        name = scope.lexicon.names(r"\pi")[0]
        scope.add(Fact("bound", (name,), r"0 < \pi < 1", assumed=r"0 < \pi < 1"))


def _transposed_by_prime(side: str, lexicon: Lexicon) -> Iterator[Name]:
    """In x'β and in x x', but not in k(x, x') or f'(x)."""
    for run in runs_in(tokens_of(side)) if "'" in side else ():
        at, previous = 0, None
        while at < len(run):
            name, _, at = lexicon.take(run, at) or (None, None, at + 1)
            if name and name.latex.count("'") == 1 and not name.called:
                plain = name._replace(latex=name.latex[:-1])
                if plain == previous or (at < len(run) and run[at].kind == "letter" and run[at].text != "d"):
                    yield plain
            previous = name


def notice_covariances(unit: Unit, scope: Scope) -> None:
    """A capital that stands as a normal's spread is positive definite."""
    runs = (run for chain in _chains([unit]) for side in chain.sides for run in runs_in(tokens_of(side.string)))
    for head, bracket in (pair for run in runs for pair in pairwise(run)):
        if head.is_letter(r"\mathcal{N}") and has(bracket.inside, [","]):
            call = scope.lexicon.plain(split(split(bracket.inside, ",")[-1], "^")[0])
            if (
                call
                and call.name.stem != "I"
                and call.name.letter.lstrip("\\")[0].isupper()
                and not scope.definition(call.name)
            ):
                bound = rf"{call.name.latex} \succ 0"
                scope.add(Fact("bound", (call.name,), for_all(bound, [call.name], {}), assumed=bound), introduces=False)
