"""What authors leave unsaid as well known: x̄ is the sample mean, x'β has a transpose, + c₁ is a constant."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from derive.reader.tokens import has, runs_in, split
from proofs.documents.context import wording
from proofs.documents.context.properties import Mention, diagonal
from proofs.documents.context.ranges import for_all, index_letters, usual_sizes
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import Lexicon, Name, every_token, tokens_of
from proofs.documents.source.chains import Chain
from proofs.documents.source.sentences import Unit

_LAST_TERM = re.compile(r"(?<=\+)\s*([cCK])(?:_\d|_\{\d\}|'{1,3})?\Z")

_ACRONYM = re.compile(r"\s*([A-Z]{3,5})\s*(?:\([^()]*\)|_\w|_\{[^{}]*\})?\s*")
_PRODUCT_OF_THREE = re.compile(
    r"(?P<left>[UVQPWE])\}?\s*(?P<middle>(?:\\[a-z]+\s*\{)?(?:[DSL]|\\Sigma|\\Lambda))\}?\s*(?:\\[a-z]+\s*\{)?"
    r"(?P<right>[UVQPWE])\}?\s*(?:\^.{1,16}|')"
)


def _chains(units: Sequence[Unit]) -> Iterator[Chain]:
    return (chain for unit in units for formula in unit.formulas for chain in formula.chains)


def join_acronyms(units: Sequence[Unit]) -> None:
    """Capitals that stand alone left of a sign, as in RSS = …, are one name if they are no names apart."""
    chains = list(_chains(units))
    found = {match[1] for chain in chains if chain.signs and (match := _ACRONYM.fullmatch(chain.sides[0].string))}
    for word in sorted(found):
        pattern = re.compile(rf"(?<![A-Za-z\\])(?<!rm\{{)(?<!text\{{)(?<!name\{{){word}(?![A-Za-z])")
        rest = " ".join(pattern.sub("", side.string) for chain in chains for side in chain.sides)
        if not set(word) <= set(re.sub(r"\\[A-Za-z]+", "", rest)):
            for chain in chains:
                chain.sides[:] = [side.sub(pattern, rf"\mathrm{{{word}}}") for side in chain.sides]


def notice_decompositions(unit: Unit, scope: Scope, words: str) -> None:
    """In an SVD or an eigendecomposition the outer factors are orthonormal and the middle one is diagonal."""
    if not re.search(r"(?i)SVD|singular value|eigen-? ?decomp|spectral|diagonali[sz]", words):
        return
    for side in (chain.sides[-1].string for chain in _chains([unit]) if chain.signs):
        names = [name for name in scope.lexicon.names(side) if not name.indices]
        if len(names) < 2 or not _PRODUCT_OF_THREE.search(side) or has(tokens_of(side), ["+", "-"]):
            continue
        first, middle, *last = (name._replace(latex=name.latex.rstrip("'")) for name in names[:3])
        is_thin = re.search(r"(?i)thin|reduced|compact|economy|truncated", words)
        for name in (first, *last):
            is_square = not is_thin or (name != first and is_thin[0].lower() not in ("compact", "truncated"))
            statement = (
                rf"{name.latex}^\top {name.latex} = I" + rf", \quad {name.latex} {name.latex}^\top = I" * is_square
            )
            scope.add(Fact("constraint", (name,), statement, assumed=statement))
        for fact in diagonal(middle, is_positive=bool(last)):
            scope.add(fact)


def notice_eigenvectors(sentence: Unit, mentions: Sequence[Mention], scope: Scope) -> None:
    """A symmetric matrix is built from its orthonormal eigenvectors and its eigenvalues, where all three are named."""
    named = [(each.calls[0].name, f"{each.before} {each.after[:40]}", each.ranges) for each in mentions]
    vectors = [(name, ranges) for name, words, ranges in named if "eigenvectors" in words and len(name.indices) == 1]
    matrices = [name for name, _, _ in named if name.letter in ("S", "C", "A", "K", r"\Sigma") and not name.indices]
    values = re.search(r"eigenvalues ⟦(\d+)⟧", sentence.words)
    value = re.match(r"\s*(\\[a-z]+|[a-z])\s*_", sentence.formula(values[1])) if values else None
    if not (vectors and len(matrices) == 1 and value and "orthonormal" in sentence.words):
        return
    (vector, ranges), matrix = vectors[0], matrices[0]
    index, size = vector.indices[0], ranges.get(vector.indices[0])
    if not size or scope.definition(matrix) or not re.search(r"its|all|the (?:\w+ )?eigenvectors of", sentence.words):
        return
    basis, spectrum = r"\check{U}", value[1]
    eigenvalue = scope.lexicon.names(f"{spectrum}_{index}")[0]
    for name in (vector, matrix, eigenvalue):
        for old in scope.about(name.base):
            scope.change(old, None)
    statement = rf"{basis}^\top {basis} = I, \quad {basis} {basis}^\top = I"
    scope.add(Fact("constraint", scope.lexicon.names(basis), statement))
    scope.add(Fact("shape", scope.lexicon.names(basis), rf"{basis} \in \mathbb{{R}}^{{{size} \times {size}}}"))
    scope.add(Fact("bound", (eigenvalue,), for_all(f"{eigenvalue.latex} > 0", [eigenvalue], ranges)))
    for name, body in (
        (vector, f"{basis}_{{:,{index}}}"),
        (matrix, rf"{basis} \operatorname{{diag}}({spectrum}) {basis}^\top"),
    ):
        scope.add(Fact("constraint", (name,), for_all(f"{name.latex} := {body}", [name], {}), body))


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
    families = {name.base: name for name in names if len(name.indices) == 1}
    count = next((name.latex for name in names if name.latex in ("n", "N") and not scope.lexicon.is_index(name)), "")
    for name in names:
        member = families.get(name.letter) or next(
            (fact.subject for fact in scope.about(name.letter) if len(fact.subject.indices) == 1), None
        )
        if name.stem.startswith(r"\bar") and not (name.indices or name.label) and member and not scope.definition(name):
            if size := ranges.get(member.indices[0]) or count:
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


def named_indices(units: Sequence[Unit]) -> set[str]:
    """As the c of "the true class is c", if the formulas have that letter in subscripts only."""
    sentences = [unit for unit in units if unit.kind == "sentence"]
    named = {unit.formula(mark).strip(" .,") for unit in sentences for mark in wording.NAMES_INDEX.findall(unit.words)}
    letters = named & set("abcklmnrst") - index_letters(each.text.string for unit in units for each in unit.formulas)
    if not letters:
        return letters
    sides = {side.string.strip(" .,") for chain in _chains(units) for side in chain.sides} - letters
    return letters - {name.stem for side in sides for name in Lexicon(letters).names(side)}
