"""What words and forms say of a matrix: its rows and columns, its eigenvalues, its decompositions."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import pairwise

from derive.reader.tokens import has, runs_in, split
from proofs.documents import wording
from proofs.documents.context.mentions import Mention, listed_names
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, Scope, bounded, shaped
from proofs.documents.context.terms import Lexicon, Name, is_transpose, tokens_of
from proofs.documents.source.sentences import Unit, chains_of, formulas_of, sides_of, without_formulas
from proofs.documents.wording import F

_INDEXED = Lexicon(frozenset("ijkn"))
_QR = re.compile(r"(Q|\\[a-z]+\{Q\})\s*(?:R|\\[a-z]+\{R\})")
_PRODUCT_OF_THREE = re.compile(
    r"(?P<left>[UVQPWE])\}?\s*(?P<middle>(?:\\[a-z]+\s*\{)?(?:[DSL]|\\Sigma|\\Lambda))\}?\s*(?:\\[a-z]+\s*\{)?"
    r"(?P<right>[UVQPWE])\}?\s*(?:\^.{1,16}|')"
)


def facts_about_array(phrase: str, name: Name, sentence: Unit, ranges: Mapping[str, str]) -> Generator[Fact, None, str]:
    """Yields what ties a matrix to its parts, or a part to its matrix, and returns the words that are left."""
    is_member = len(name.indices) == 1
    if name.is_capital and not name.indices and wording.IS_DIAGONAL.search(phrase):
        entries = wording.WITH_ENTRIES.search(phrase)
        yield from (entries and _with_diagonal(name, sentence.formula(entries[1]))) or _diagonal(
            name, "positive" in phrase
        )
    elif (
        not name.indices
        and (match := wording.HAS_EIGENVALUES.search(phrase))
        and (facts := _spectrum(name, sentence.formula(match[1])))
    ):
        yield from facts
    elif (match := wording.EIGENVECTOR_OF.search(phrase)) and (fact := _eigenvector(name, match, sentence)):
        yield fact
        return phrase[: match.start()] + "vector"
    elif match := wording.HAS_ROWS.search(phrase):
        row = tokens_of(sentence.formula(match[2]).replace("'", ""))
        part = _INDEXED.plain(row[:-2] if row and is_transpose(row[-1].contents) else row)
        if part and len(part.name.indices) == 1 and not name.indices:
            yield shaped(name, "matrix", assumed=f"{name.latex} is a matrix")
            yield _slice(part.name, name.latex, match[1])
        return phrase
    elif is_member and (match := wording.EIGENVALUE_OF.search(phrase)):
        yield _eigenvalue(name, sentence.formula(match[1]), ranges)
    elif is_member and (match := wording.ROW_OF.search(phrase)):
        yield _slice(name, sentence.formula(match[2]), match[1])
    else:
        return phrase
    return ""


def _spectrum(matrix: Name, listed: str) -> list[Fact]:
    """Of λ_1 ≥ … ≥ λ_d ≥ 0."""
    listed = re.sub(r"\\[gl]eq?(?![a-z])|>", ",", re.sub(r"(?:\\geq?|>)\s*0\W*$", "", listed))
    members, ranges = listed_names(tokens_of(listed), _INDEXED)
    if not ranges:
        return []
    (size,) = ranges.values()
    shape = Fact("constraint", (matrix,), rf"{matrix.latex} \in \mathbb{{R}}^{{{size} \times {size}}}")
    return [shape, _eigenvalue(members[0].name, matrix.latex, {})]


def _eigenvector(name: Name, match: re.Match[str], sentence: Unit) -> Fact | None:
    """Of the matrix that is named with it, or else of the only one in the sentence."""
    capitals = {
        each.latex for formula in formulas_of([sentence]) for each in _INDEXED.names(formula) if each.is_capital
    }
    matrices = {sentence.subject(match[1])} if match[1] else capitals
    if len(matrices) != 1 or name.indices:
        return None
    statement = f"{matrices.pop()} {name.latex} = {sentence.subject(match[2])} {name.latex}"
    return Fact("constraint", (name,), statement)


def _eigenvalue(name: Name, matrix: str, ranges: Mapping[str, str]) -> Fact:
    body = rf"\operatorname{{eig}}_{{{name.indices[0]}}}({matrix})"
    return Fact("definition", (name,), for_all(f"{name.latex} := {body}", [name], ranges), body)


def _diagonal(name: Name, is_positive: bool) -> Iterator[Fact]:
    entries = rf"\check{{{name.stem}}}_{{0}}"
    yield Fact("constraint", (name,), rf"{name.latex} := \operatorname{{diag}}({entries})")
    if is_positive:
        yield Fact("bound", (name,), f"{entries} > 0")


def _with_diagonal(name: Name, entries: str) -> list[Fact]:
    """Of a formula for entry i, or of d_1, …, d_n."""
    members, ranges = listed_names(tokens_of(entries), _INDEXED)
    entry = members[0].latex if ranges else entries
    indices = {index for each in _INDEXED.names(entry) for index in each.indices}
    if len(indices) != 1 or has(tokens_of(entry), [",", "=", ">"]):
        return []
    vector, index = rf"\check{{{name.stem}}}", indices.pop()
    member = _INDEXED.names(f"{vector}_{index}")
    return [
        Fact("constraint", (name,), rf"{name.latex} := \operatorname{{diag}}({vector})"),
        Fact("constraint", (name,), for_all(f"{vector}_{index} := {entry}", member, {})),
    ]


def _slice(name: Name, matrix: str, kind: str) -> Fact:
    """Filed under the matrix: without it, the rows are any vectors."""
    (index,) = name.indices
    member = re.sub(
        rf"(?<![A-Za-z]){re.escape(index)}(?=\)?\}}$)", "i", name.latex
    )  # n may also become the name of a size
    body = rf"({matrix}_{{i,:}})^\top" if kind == "row" else rf"{matrix}_{{:,i}}"
    return Fact("constraint", _INDEXED.names(matrix)[:1] or (name,), rf"{member} := {body}, \quad \forall i", body)


def facts_about_parts(sentence: Unit, lexicon: Lexicon) -> Iterator[Fact]:
    """A restriction that is not understood is kept as a doubt."""
    for match in wording.PARTS_OF.finditer(sentence.words):
        part, said, before = match["part"], match["said"], sentence.words[: match.start()]
        call = lexicon.plain(tokens_of(sentence.subject(match[2])))
        if call is None or wording.ASKS.search(before):
            continue
        name, is_vector = call.name, part in ("row", "column")
        is_stated = not (name.indices or wording.HEDGES.search(before))
        if is_vector and is_stated and wording.ARE_ORTHONORMAL.match(said):
            template = r"@ {@}^\top = I" if part == "row" else r"{@}^\top @ = I"
            yield Fact("constraint", (name,), template.replace("@", name.latex))
        elif wording.VANISH_OR_AGREE.search(said) or (is_vector and wording.RESTRICTED.search(said)):
            yield Fact("doubt", (name,), without_formulas(match[0]).strip())


def notice_decompositions(unit: Unit, scope: Scope) -> None:
    """In an SVD or an eigendecomposition the outer factors are orthonormal and the middle one is diagonal."""
    if "QR" in unit.words and (factors := next(filter(None, map(_QR.fullmatch, sides_of([unit]))), None)):
        statement = rf"{factors[1]}^\top {factors[1]} = I"
        scope.add(Fact("constraint", scope.lexicon.names(factors[1]), statement, assumed=statement))
    if not wording.DECOMPOSES.search(unit.words):
        return
    for side in (chain.sides[-1].string for chain in chains_of([unit]) if chain.signs):
        names = [name for name in scope.lexicon.names(side) if not name.indices]
        if len(names) < 2 or not _PRODUCT_OF_THREE.search(side) or has(tokens_of(side), ["+", "-"]):
            continue
        first, middle, *last = (name._replace(latex=name.latex.rstrip("'")) for name in names[:3])
        is_thin = wording.THIN.search(unit.words)
        for name in (first, *last):
            is_square = not is_thin or (name != first and not is_thin["both"])
            statement = (
                rf"{name.latex}^\top {name.latex} = I" + rf", \quad {name.latex} {name.latex}^\top = I" * is_square
            )
            scope.add(Fact("constraint", (name,), statement, assumed=statement))
        for fact in _diagonal(middle, is_positive=bool(last)):
            scope.add(fact)


def notice_eigenvectors(sentence: Unit, mentions: Sequence[Mention], scope: Scope) -> None:
    """A symmetric matrix is built from its orthonormal eigenvectors and its eigenvalues, where all three are named."""
    named = [(each.calls[0].name, f"{each.before} {each.after[:40]}", each.ranges) for each in mentions]
    vectors = [(name, ranges) for name, words, ranges in named if "eigenvectors" in words and len(name.indices) == 1]
    matrices = [name for name, _, _ in named if name.letter in ("S", "C", "A", "K", r"\Sigma") and not name.indices]
    values = re.search(f"eigenvalues {F}", sentence.words)
    value = re.match(r"\s*(\\[a-z]+|[a-z])\s*_", sentence.formula(values[1])) if values else None
    if not (vectors and len(matrices) == 1 and value and "orthonormal" in sentence.words):
        return
    (vector, ranges), matrix = vectors[0], matrices[0]
    index, size = vector.indices[0], ranges.get(vector.indices[0])
    if not size or scope.definition(matrix) or not wording.ALL_EIGENVECTORS.search(sentence.words):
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


def notice_covariances(unit: Unit, scope: Scope) -> None:
    """A capital that stands as a normal's spread is positive definite."""
    runs = (run for side in sides_of([unit]) for run in runs_in(tokens_of(side)))
    for head, bracket in (pair for run in runs for pair in pairwise(run)):
        is_normal = head.is_letter(r"\mathcal{N}") and has(bracket.inside, [","])
        call = scope.lexicon.plain(split(split(bracket.inside, ",")[-1], "^")[0]) if is_normal else None
        if call and call.name.stem != "I" and call.name.is_capital and not scope.definition(call.name):
            bound = rf"{call.name.latex} \succ 0"
            scope.add(bounded(call.name, bound, assumed=bound), introduces=False)
