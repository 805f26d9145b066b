"""Whether a false step has the look of a slip, and not of an equation to be solved or of a special case.

An equation to be solved is far from any identity. A special case has lost something that the general result has.
"""

from collections import Counter

from proofs.documents.argument.drafts import Draft
from proofs.documents.cases.attempts import Attempt
from proofs.documents.context.terms import every_token, tokens_of
from proofs.result import Result

_NO_SMALL_EDIT = "more than one small slip"
_OTHER_SIGN = "look at the relation sign"


def is_small_slip(draft: Draft, failed: Attempt, diagnosed: Result) -> bool:
    if failed.problem is None or diagnosed.hint == _OTHER_SIGN:
        return True
    (left, right), fix = failed.sides, diagnosed.fix
    if not fix or _NO_SMALL_EDIT in diagnosed.hint or _atoms(fix) == _atoms(left):
        return False
    is_restricted = draft.unfamiliar_word or len(failed.doubts) > bool(draft.doubt)
    if is_restricted and _count_of_names(fix, draft) > _count_of_names(right, draft):
        return False  # the words may say that the missing term is 0, or the missing factor 1
    return draft.view.depends(fix).keys() <= draft.view.depends(right).keys()


def _count_of_names(latex: str, draft: Draft) -> int:
    return sum(count for letter, count in _atoms(latex, "letter").items() if letter not in draft.passage.sizes)


def _atoms(latex: str, *kinds: str) -> Counter[str]:
    """In any order, and however a transpose is spelled."""
    tokens = (token for token in every_token(tokens_of(latex)) if token.kind in (kinds or ("letter", "number", "word")))
    return Counter(token.text for token in tokens if token.text not in ("T", r"\top"))
