"""Whether a false step has the look of a slip, and not of an equation to be solved or of a special case.

An equation to be solved is far from any identity, and a special case has lost names that the general result has. A
slip has the names of its fix, each as often, and differs from it in a sign or a number. Among scalars it may also
differ in a power or an order; for a matrix, being symmetric, orthogonal or idempotent would make just that difference.
"""

from collections import Counter
from collections.abc import Iterator

from derive.printer import latex
from derive.reader.tokens import Tokens, letters_in
from proofs.documents.argument.drafts import Draft
from proofs.documents.cases.attempts import Attempt
from proofs.documents.context.terms import is_transpose, tokens_of, without_constant
from proofs.result import OTHER_RELATION, Result

_MOST_CHANGED = 4
"""Signs and numbers, whether put in or taken out."""


def is_small_slip(draft: Draft, failed: Attempt, diagnosed: Result) -> bool:
    if not diagnosed.fix or failed.problem is None:
        is_transposed = diagnosed.fix and not (_changes(failed.sides[1], diagnosed.fix, set()))
        return bool(is_transposed) or diagnosed.hint == OTHER_RELATION
    claim, hypotheses = failed.problem.claims[0], failed.problem.hypotheses
    left, right = (latex(side, hypotheses) for side in (claim.left, claim.right))  # printed as the fix is
    fix, sizes = without_constant(diagnosed.fix), draft.passage.sizes & letters_in(tokens_of(right))
    changes = _changes(right, fix, sizes)
    if not _changes(left, fix, set()) or changes.total() > _MOST_CHANGED or changes["name"]:
        return False
    has_matrix = any(symbol.shape.is_matrix for symbol in claim.left.free | claim.right.free)
    return not has_matrix or (bool(changes["coefficient"]) and not changes["power"])


def _changes(old: str, new: str, sizes: set[str]) -> Counter[str]:
    """How many names, powers and coefficients only one of the two has."""
    before, after = (Counter(_atoms(tokens_of(each), sizes, "coefficient")) for each in (old, new))
    return Counter(kind for kind, _ in ((before - after) + (after - before)).elements())


def _atoms(tokens: Tokens, sizes: set[str], kind: str) -> Iterator[tuple[str, str]]:
    for at, token in enumerate(tokens):
        own = _kind_at(tokens, at) or kind
        if own == "power" and is_transpose(token.contents):
            continue
        if token.kind == "letter" and token.text not in sizes:
            yield "name", token.text
        elif token.kind in ("letter", "number") or token.sign in ("+", "-") or (own == "name" and not token.inside):
            yield own, token.text
        yield from _atoms(token.inside, sizes, own)


def _kind_at(tokens: Tokens, at: int) -> str:
    """A subscript is a part of a name, and the power of a small letter is no power of a matrix."""
    script = tokens[at - 1].sign if at > 1 else ""
    if script == "^":
        is_scalar = (
            tokens[at - 2].kind == "letter" and tokens[at - 2].text.islower() and not is_transpose(tokens[at].contents)
        )
        return "" if is_scalar else "power"
    return "name" if script == "_" else ""
