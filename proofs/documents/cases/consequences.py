"""Cases for an equation that is said to follow from another, as a solution does from "setting this to zero"."""

from collections.abc import Iterator

from proofs.documents import wording
from proofs.documents.argument.drafts import SOLUTION, UPDATE, Doubt, Draft, Premise
from proofs.documents.argument.estimates import unmarked, without_marks
from proofs.documents.argument.targets import target_of
from proofs.documents.cases.attempts import Attempt, attempt
from proofs.documents.cases.hypotheses import facts_for
from proofs.documents.context.scope import Fact, is_same
from proofs.documents.context.terms import has_branches, has_operator, is_number, tokens_of

_MULTIPLIERS = frozenset([r"\lambda", r"\nu", r"\eta", r"\gamma", r"\alpha", r"\beta", r"\kappa", r"\Lambda"])


def consequence_attempts(draft: Draft) -> Iterator[Attempt | Doubt]:
    for premise in draft.premises:
        if draft.reason in (SOLUTION, UPDATE) and (solved := _solved(draft)):
            yield from _by_substitution(draft, premise, solved)
        elif draft.sign.kind in ("=", "!=0"):
            yield from _as_equation(draft, premise)


def _unmarked(latex: str, draft: Draft) -> str:
    return without_marks(latex, draft.passage.used, draft.lexicon)


def _solved(draft: Draft) -> Fact | None:
    """The solution as a definition of the variable, unless the variable is on both sides."""
    target = target_of(tokens_of(draft.left.string), draft.lexicon)
    if target is None:
        return None
    plain, body = unmarked(target), _unmarked(draft.right.string, draft)
    return None if plain.call.name.base in draft.view.depends(body, only_definitions=True) else plain.definition(body)


def _by_substitution(draft: Draft, premise: Premise, solved: Fact) -> Iterator[Attempt | Doubt]:
    """The solution is put into the equation: with the earlier solutions, and then alone."""
    left, right = _unmarked(premise.left, draft), _unmarked(premise.right, draft)
    known = draft.view.depends(left, right)
    if solved.subject.base not in known:
        return
    earlier = {fact.subject.base: fact for fact in draft.provisional if fact.kind == "definition"}
    others = [fact for base, fact in earlier.items() if base in known and not is_same(fact.subject, solved.subject)]
    doubts = list(_doubts_about_solution(draft, premise._replace(left=left, right=right), solved, others))

    def substituted(*solutions: Fact) -> Attempt | Doubt:
        found = attempt(draft, left, right, facts_for(draft, left, right, instead=solutions), relation="=")
        return found.doubting(*doubts).provided(f"it is to satisfy {left} = {right}")

    yield substituted(solved, *others)
    if others:
        yield substituted(solved).doubting(Doubt("it may rest on an earlier solution"))


def _doubts_about_solution(draft: Draft, premise: Premise, solved: Fact, others: list[Fact]) -> Iterator[Doubt]:
    view, variable = draft.view, solved.subject
    known, brought = view.depends(premise.left, premise.right).keys(), view.depends(solved.body)
    lost = known - brought.keys() - {fact.subject.base for fact in others}
    for base, name in brought.items():
        if base not in known and name.latex not in draft.passage.sizes:
            yield Doubt(f"nothing says how {name.latex} is related to the equation", f"{name.latex} := …")
    multipliers = _MULTIPLIERS & known if draft.passage.has_multiplier else frozenset()  # they stand for the constraint
    is_constrained = not multipliers and any(fact.kind in ("constraint", "doubt") for fact in view.about(variable))
    if is_constrained or multipliers & lost or (premise.variable is None and wording.BRINGS_MORE.search(draft.words)):
        yield Doubt("it may rest on a constraint as well")
    if wording.RESTRICTS.search(wording.WHERE_IT_VANISHES.sub("", draft.words)):
        yield Doubt("it is said of a special case")
    if (word := draft.unfamiliar_word) and not wording.SETS_TO_ZERO.search(draft.words):
        yield Doubt(f"the words around it (“{word}”) may suppose something")
    if has_branches(solved.body) and any(fact.is_case for fact in view.about(variable)):
        yield Doubt("the equation is that of one case among several")
    if premise.variable is None and lost - {variable.base}:
        yield Doubt("it may use a second equation")
    if premise.variable and premise.variable.name.base != variable.base:
        yield Doubt("it is unclear which equation it solves")
    for fact in view.select(premise.left, premise.right, solved.body):
        if fact.kind == "doubt":
            yield Doubt(f"what the text says of {fact.subject.latex} was not read")


def _as_equation(draft: Draft, premise: Premise) -> Iterator[Attempt | Doubt]:
    """The two differ by a factor that is free of the variable, or else it holds wherever the premise does."""
    view = draft.view
    old, new = ([_unmarked(side, draft) for side in sides] for sides in ((premise.left, premise.right), draft.sides))
    known = view.depends(*old)
    if not view.depends(*new).keys() <= known.keys() | draft.passage.sizes:
        return
    facts, follows = facts_for(draft, *old, *new), f"{old[0]} = {old[1]}"
    unsure = Doubt("it is not the equation before, rearranged")
    if premise.variable:
        varying = [premise.variable.name.latex]
        found = attempt(draft, _difference(*new), _difference(*old), facts, relation=r"\propto", varying=varying)
        yield found.doubting(unsure).provided(follows)
    names = tuple(name for name in view.lexicon.names(follows) if name.base in known)
    found = attempt(draft, new[0], new[1], [*facts, Fact("constraint", names, follows)], relation="=").provided(follows)
    has_solution = any(fact.kind == "definition" and fact.subject.base in known for fact in draft.provisional)
    is_all_known = not any(fact.kind == "doubt" for fact in facts) and not any(name.indices for name in names)
    yield found if _follows_alone(draft, premise) and is_all_known and not has_solution else found.doubting(unsure)


def _follows_alone(draft: Draft, premise: Premise) -> bool:
    """Whether the words say that it follows from the premise and nothing else."""
    is_rearranged = premise.variable and len(draft.premises) == 1 and not has_operator(tokens_of(draft.head))
    is_said = draft.words.startswith("implies") or (is_rearranged and wording.SETS_TO_ZERO.search(draft.words))
    return bool(is_said) and not wording.BRINGS_MORE.search(draft.words) and not draft.passage.has_multiplier


def _difference(left: str, right: str) -> str:
    return left if is_number(tokens_of(right), "0") else rf"{left} - \left( {right} \right)"
