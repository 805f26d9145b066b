"""What authors leave unsaid as well known: x̄ is the sample mean, x'β has a transpose, + c₁ is a constant."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from derive.reader.tokens import has, runs_in, split
from proofs.documents import wording
from proofs.documents.context.ranges import declared_sizes, index_letters, stated_ranges, usual_sizes
from proofs.documents.context.scope import Fact, Scope, shaped
from proofs.documents.context.terms import Lexicon, Name, every_token, is_number, is_transpose, tokens_of
from proofs.documents.source.sentences import Unit, chains_of, formulas_of, sides_of

_LAST_TERM = re.compile(r"(?<=\+)\s*([cCK])(?:_\d|_\{\d\}|'{1,3})?\Z")

_TRANSPOSED_PI = re.compile(r"\\pi\s*\^\s*\{?(?:T|\\top)")
_ACRONYM = re.compile(r"\s*([A-Z]{3,5})\s*(?:\([^()]*\)|_\w|_\{[^{}]*\})?\s*")


def join_acronyms(units: Sequence[Unit]) -> None:
    """Capitals that stand alone left of a sign, as in RSS = …, are one name if they are no names apart."""
    chains = list(chains_of(units))
    found = {match[1] for chain in chains if chain.signs and (match := _ACRONYM.fullmatch(chain.sides[0].string))}
    for word in sorted(found):
        pattern = re.compile(rf"(?<![A-Za-z\\])(?<!rm\{{)(?<!text\{{)(?<!name\{{){word}(?![A-Za-z])")
        rest = " ".join(pattern.sub("", side.string) for chain in chains for side in chain.sides)
        if not set(word) <= set(re.sub(r"\\[A-Za-z]+", "", rest)):
            for chain in chains:
                chain.sides[:] = [side.sub(pattern, rf"\mathrm{{{word}}}") for side in chain.sides]


def name_constants(problem: Sequence[Unit]) -> None:
    """A letter that is only ever added last becomes `const`."""
    chains = [chain for chain in chains_of(problem) if chain.signs]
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
    sides, lexicon = list(sides_of(problem)), scope.lexicon
    for size in usual_sizes(formulas_of(problem)):  # it is a size here, whatever it was before
        for fact in scope.about(size):
            if fact.kind in ("definition", "draw") or re.search(r"\^|matrix|succ|symmetric", fact.latex):
                scope.change(fact, None)
    indices = {letter for formula in formulas_of(problem) for letter, _ in stated_ranges(formula)}
    for letter in sorted(indices | declared_sizes(formulas_of(problem))):
        for fact in scope.about(letter):
            if fact.kind in ("definition", "draw") and not (
                fact.subject.indices or fact.subject.bold or fact.parameters
            ):
                scope.change(fact, None)
    _define_means(list(dict.fromkeys(name for side in sides for name in lexicon.names(side))), scope, ranges)
    for name in dict.fromkeys(name for side in sides for name in _transposed_by_prime(side, lexicon)):
        shape = "matrix" if name.stem.lstrip("\\")[0].isupper() and not name.indices else "vector"
        scope.add(shaped(name, shape, assumed=f"{name.latex}' is a transpose"), introduces=False)
    if any(re.search(r"1\s*-\s*\\pi(?![_a-z])", side) for side in sides):
        scope.add(Fact("bound", lexicon.names(r"\pi"), r"0 < \pi < 1", assumed=r"0 < \pi < 1"))
    if any(_TRANSPOSED_PI.search(side) for side in sides) and not scope.about(r"\pi"):
        scope.add(shaped(lexicon.names(r"\pi")[0], "vector", assumed=r"\pi is a vector"))


def _define_means(names: Sequence[Name], scope: Scope, ranges: Mapping[str, str]) -> None:
    families = {name.base: name for name in names if len(name.indices) == 1}
    count = next((name.latex for name in names if name.latex in ("n", "N") and not scope.lexicon.is_index(name)), "")
    for name in names:
        if not name.stem.startswith(r"\bar") or name.indices or name.label or scope.definition(name):
            continue
        declared = (fact.subject for fact in scope.about(name.letter) if len(fact.subject.indices) == 1)
        member = families.get(name.letter) or next(declared, None)
        if member and (size := ranges.get(member.indices[0]) or count):
            body = rf"\frac{{1}}{{{size}}} \sum_{{{member.indices[0]}=1}}^{{{size}}} {member.latex}"
            assumed = f"{name.latex} is the sample mean"
            scope.add(Fact("definition", (name,), f"{name.latex} := {body}", body, assumed=assumed))


def _transposed_by_prime(side: str, lexicon: Lexicon) -> Iterator[Name]:
    """In x'β and in x x', but not in k(x, x') or f'(x)."""
    for run in runs_in(tokens_of(side)) if "'" in side else ():
        at, previous = 0, None
        while at < len(run):
            name, _, at = lexicon.take(run, at) or (None, None, at + 1)
            if name and name.is_derived and name.latex.count("'") == 1 and not name.called:
                plain = name._replace(latex=name.latex[:-1])
                if plain == previous or (at < len(run) and run[at].kind == "letter" and run[at].text != "d"):
                    yield plain
            previous = name


def named_indices(units: Sequence[Unit]) -> set[str]:
    """As the c of "the true class is c", if the formulas have that letter in subscripts only."""
    sentences = [unit for unit in units if unit.kind == "sentence"]
    named = {unit.formula(mark) for unit in sentences for mark in wording.NAMES_INDEX.findall(unit.words)}
    letters = named & set("abcklmnrst") - index_letters(formulas_of(units))
    if not letters:
        return letters
    sides = {side.string.strip(" .,") for chain in chains_of(units) for side in chain.sides} - letters
    return letters - {name.stem for side in sides for name in Lexicon(frozenset(letters)).names(side)}


def primed_letters(units: Sequence[Unit]) -> set[str]:
    """Those that are given a value with a prime on, and are no functions: their prime is no derivative."""
    lexicon = Lexicon()
    calls = [(lexicon.call(tokens_of(chain.sides[0].string)), chain) for chain in chains_of(units) if chain.signs]
    defined = {
        call.name.stem
        for call, chain in calls
        if call
        and call.name.is_derived
        and chain.signs[0].kind in ("=", ":=")
        and len(tokens_of(chain.sides[1].string)) > 1
    }
    return (
        defined
        - {call.name.stem for call, _ in calls if call and call.arguments is not None}
        - set("fgyJL")
        - {r"\ell"}
    )


def inner_products(problem: Sequence[Unit], lexicon: Lexicon) -> dict[tuple[str, int], Fact]:
    """Both small letters of a term that ends in uᵀv are vectors, if nothing else is said of them."""
    vectors: list[Name] = []
    for run in (
        run for side in sides_of(problem) if re.search("T|top|intercal", side) for run in runs_in(tokens_of(side))
    ):
        at = 0
        while at < len(run):
            first, (exponent, _), at = lexicon.take(run, at) or (None, ((), ()), at + 1)
            if not exponent and has(run[at : at + 1], ["^"]) and at + 2 < len(run):
                exponent, at = run[at + 1].contents, at + 2
            second = lexicon.plain(split(run[at:], "+", "-")[0]) if first and is_transpose(exponent) else None
            if first and second and not second.squared and first.bold == second.name.bold:
                vectors += [] if first.is_capital or second.name.is_capital else [first, second.name]
    names = [name for side in sides_of(problem) for name in lexicon.names(side)]
    wavering = {name.base for name in names if name.bold} & {name.base for name in names if not name.bold}
    return {
        (name.base, len(name.indices)): shaped(name, "vector", assumed=f"{name.latex} is a vector")
        for name in vectors
        if lexicon.indices.issuperset(name.indices) and not name.is_derived
        if name.base not in wavering and not is_number(tokens_of(name.latex))
    }
