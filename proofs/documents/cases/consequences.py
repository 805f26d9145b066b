"""Cases for an equation that is said to follow from another, as a solution does from "setting this to zero"."""

import re
from collections.abc import Iterator

from proofs.documents.argument import statements
from proofs.documents.argument.drafts import Draft, Premise
from proofs.documents.cases.attempts import Attempt, Doubt, attempt, facts_for
from proofs.documents.context import wording
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, is_same
from proofs.documents.context.terms import has_operator, is_number, tokens_of

_MULTIPLIERS = frozenset([r"\lambda", r"\nu", r"\eta", r"\gamma", r"\alpha", r"\beta", r"\kappa", r"\Lambda"])
_BRINGS_MORE = re.compile(
    r"(?i)\b(?:us(?:e|ing)|sum\w*|substitut\w+|plug\w*|combin\w+|together|since|because|constraint|assum\w+|if|when"
    r"|limit|large|small)\b"
)


def consequence_attempts(draft: Draft) -> Iterator[Attempt | Doubt]:
    for premise in draft.premises:
        if draft.reason in ("a solution", "an update rule") and (solved := _solved(draft)):
            yield from _by_substitution(draft, premise, solved)
        elif draft.sign.kind in ("=", "!=0"):
            yield from _as_equation(draft, premise)


def _unmarked(latex: str, draft: Draft) -> str:
    return statements.without_marks(latex, draft.passage.used, draft.view.lexicon)


def _solved(draft: Draft) -> Fact | None:
    """The solution as a definition of the variable, unless the variable is on both sides."""
    lexicon = draft.view.lexicon
    target = statements.target_of(tokens_of(draft.left.string), lexicon)
    if target is None:
        return None
    plain = statements.unmarked(target, statements.plain_base(target.call.name), lexicon)._replace(
        wrapper=target.wrapper
    )
    body = _unmarked(draft.right.string, draft)
    return (
        None
        if plain.call.name.base in draft.view.depends(body, only_definitions=True)
        else plain.definition(body, {}, lexicon)
    )


def _by_substitution(draft: Draft, premise: Premise, solved: Fact) -> Iterator[Attempt | Doubt]:
    """The solution is put into the equation: alone, and then with the earlier solutions too."""
    view, left, right = draft.view, _unmarked(premise.left, draft), _unmarked(premise.right, draft)
    known, brought = view.depends(left, right), view.depends(solved.body)
    if solved.subject.base not in known:
        return
    earlier = {
        fact.subject.base: fact
        for fact in draft.provisional
        if fact.kind == "definition" and fact.subject.base in known
    }
    others = [fact for fact in earlier.values() if not is_same(fact.subject, solved.subject)]
    doubts = [
        Doubt(f"nothing says how {name.latex} is related to the equation", f"{name.latex} := …")
        for base, name in brought.items()
        if base not in known and name.latex not in draft.passage.ranges.values()
    ]
    is_constrained = any(fact.kind in ("constraint", "doubt") for fact in view.about(solved.subject))
    multipliers = _MULTIPLIERS & known.keys() if draft.passage.has_multiplier else frozenset()
    has_multiplier = multipliers - brought.keys() - {fact.subject.base for fact in others}
    is_constrained = is_constrained and not multipliers  # they stand for the constraint
    if is_constrained or has_multiplier or (premise.variable is None and _BRINGS_MORE.search(draft.words)):
        doubts.append(Doubt("it may rest on a constraint as well"))
    if wording.RESTRICTS.search(
        re.sub(r"(?i)\(.*\)|(?:zero|vanish\w+|⟦0⟧) (?:exactly |only )?(?:when|if)", "", draft.words)
    ):
        doubts.append(Doubt("it is said of a special case"))
    if premise.variable is None and known.keys() - brought.keys() - earlier.keys() - {solved.subject.base}:
        doubts.append(Doubt("it may use a second equation"))
    if premise.variable and premise.variable.name.base != solved.subject.base:
        doubts.append(Doubt("it is unclear which equation it solves"))
    doubts += [
        Doubt(f"what the text says of {fact.subject.latex} was not read")
        for fact in view.select(left, right, solved.body)
        if fact.kind == "doubt"
    ]
    for instead in [[solved, *others], [solved]] if others else [[solved]]:
        found = attempt(draft, left, right, facts_for(draft, left, right, instead=instead), relation="=")
        is_first = len(instead) > len(others)
        yield (
            found.doubting(*doubts, *([] if is_first else [Doubt("it may rest on an earlier solution")])).provided(
                _solves(left, right)
            )
            if isinstance(found, Attempt)
            else found
        )


def _solves(left: str, right: str) -> str:
    return f"it is to satisfy {left} = {right}"


def _as_equation(draft: Draft, premise: Premise) -> Iterator[Attempt | Doubt]:
    view = draft.view
    old, new = (
        tuple(_unmarked(side, draft) for side in sides)
        for sides in ((premise.left, premise.right), (draft.left.string, draft.right.string))
    )
    known = view.depends(*old)
    if not view.depends(*new).keys() <= known.keys() | set(draft.passage.ranges.values()):
        return
    facts, follows = facts_for(draft, *old, *new), f"{old[0]} = {old[1]}"
    unsure = Doubt("it is not the equation before, rearranged")
    if premise.variable:
        found = attempt(
            draft,
            _difference(*new),
            _difference(*old),
            facts,
            relation=r"\propto",
            varying=[premise.variable.name.latex],
        )
        yield found.doubting(unsure).provided(follows) if isinstance(found, Attempt) else found
    names = [name for name in view.lexicon.names(follows) if name.base in known]
    found = attempt(
        draft, new[0], new[1], [*facts, Fact("constraint", tuple(names), for_all(follows, [], {}))], relation="="
    )
    is_rearranged = premise.variable and len(draft.premises) == 1 and not has_operator(tokens_of(draft.head))
    is_plain = draft.words.startswith("implies") or bool(is_rearranged and wording.SETS_TO_ZERO.search(draft.words))
    is_plain = is_plain and not _BRINGS_MORE.search(draft.words) and not draft.passage.has_multiplier
    is_plain = is_plain and not any(
        fact.kind == "definition" and fact.subject.base in known for fact in draft.provisional
    )
    is_plain = is_plain and not any(fact.kind == "doubt" for fact in facts) and not any(name.indices for name in names)
    if isinstance(found, Attempt):
        found = found.provided(follows) if is_plain else found.provided(follows).doubting(unsure)
    yield found


def _difference(left: str, right: str) -> str:
    return left if is_number(tokens_of(right), "0") else rf"{left} - \left( {right} \right)"
