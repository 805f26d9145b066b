"""What a relation does: claim, define or constrain. It is a claim unless its form or its words show otherwise."""

from collections.abc import Sequence
from dataclasses import replace

from derive.reader.tokens import has
from proofs.documents import wording
from proofs.documents.argument import equations, laws, naming
from proofs.documents.argument.declarations import ORDERS
from proofs.documents.argument.drafts import (
    ASKED,
    CONSTRAINT,
    HYPOTHESIS,
    SPECIAL_CASE,
    STATIONARY,
    UPDATE,
    Doubt,
    Draft,
    Form,
)
from proofs.documents.argument.moments import states_moment
from proofs.documents.argument.targets import target_of
from proofs.documents.argument.thread import Thread
from proofs.documents.context.densities import has_density
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import has_derivative, has_operator, is_number, tokens_of, without_constant


def assign_role(draft: Draft, previous: Draft | None, thread: Thread, declared: Sequence[Fact], is_first: bool) -> None:
    """`declared` is what its chain states if that has the form of a hypothesis."""
    if declared and not _is_checkable(draft, declared, thread.scope):
        _declare(draft, declared if is_first else (), thread)
        return
    kind, right = draft.sign.kind, tokens_of(draft.right.string)
    if not draft.left or not draft.right:
        draft.label("skipped" if draft.inline else "unreadable", "this relation lacks a side")
    elif kind == "approx" and not is_number(right[:1] if right[:1] and right[0].kind == "number" else right):
        draft.label("skipped", "an approximation has no exact meaning to check")
    elif kind in ("in", "notin", "!="):
        draft.label("condition", HYPOTHESIS)
    elif kind == "<-":
        draft.label("condition", UPDATE)
        equations.solves(draft, target_of(tokens_of(draft.left.string), draft.lexicon), thread)
    elif previous is None:
        _first(draft, thread)
    else:
        _later(draft, previous, thread)
    if draft.role == "claim" and wording.MISTAKEN.search(draft.words):
        draft.doubt = Doubt("the text may offer it as a mistake")


def keep_result(chain: Sequence[Draft], thread: Thread) -> None:
    """Keeps a chain's last side: a derivative may be set to zero, and a name may be used in this form."""
    last, head, lexicon = chain[-1], chain[0].head, thread.scope.lexicon
    thread.has_varied |= has_operator(tokens_of(head)) or "'" in head
    thread.passage.used.update(name.base for draft in chain for side in draft.sides for name in lexicon.names(side))
    if last.role != "claim" or last.sign.kind != "=":
        return
    equations.keep_derivative(last, last.right.string, thread)
    target, body = target_of(tokens_of(head), lexicon), without_constant(last.right.string)
    if target is None or target.is_instance(last.view, thread.scope.definition(target.call.name)):
        return
    if not target.is_recursive(body):
        thread.forms.append(Form(target.definition(body), last.chain))


def _is_checkable(draft: Draft, declared: Sequence[Fact], scope: Scope) -> bool:
    """A bound on what is already defined, or a posterior distribution, is a claim."""
    if draft.sign.kind == "~":
        return laws.is_derived_law(draft, declared[0])
    is_defined = any(scope.definition(name) for fact in declared for name in fact.subjects)
    is_current = any(scope.current(name.base) for name in declared[0].subjects)
    return draft.sign.kind in ORDERS and is_defined and is_current and not draft.inline


def _declare(draft: Draft, facts: Sequence[Fact], thread: Thread) -> None:
    draft.label("condition", HYPOTHESIS)
    words = draft.last_words(3)
    is_passing = draft.sign.kind in ORDERS and (wording.IF.search(words) or wording.CONCLUDES.search(words))
    for fact in facts:
        if is_passing or wording.ASKS.search(draft.words):
            thread.suppose(fact)
        else:
            is_case = fact.kind == "bound" and bool(wording.OPENS_CASE.search(words))
            thread.scope.add(replace(fact, is_case=is_case), introduces=not wording.RECALLS.search(words))


def _first(draft: Draft, thread: Thread) -> None:
    kind, (left, right) = draft.sign.kind, map(tokens_of, draft.sides)
    target = target_of(left, draft.lexicon) if kind in ("=", ":=") else None
    if target and has(target.call.arguments or (), ["+", "-"]) and wording.SETS_TO_ZERO.search(draft.words):
        target = None  # a product, such as n(1 − p)
    is_zero = kind in ("=", "!=0") and (is_number(right, "0") or is_number(left, "0"))
    is_density = has_density(left, draft.lexicon)
    if is_zero and (equations.is_stationary(draft) or (is_number(left, "0") and has_derivative(right))):
        equations.follows(draft, thread)
        equations.set_to_zero(draft, (draft.left if is_number(right, "0") else draft.right).string, thread)
    elif kind in ("=", ":=") and laws.defines_density(draft, thread.scope):
        pass
    elif target and not is_density:
        naming.named(draft, target, thread)
    elif kind == "=" and states_moment(draft, thread):
        draft.label("condition", HYPOTHESIS)
    elif naming.names_result(draft, thread.scope):
        pass
    elif wording.ASKS.search(draft.words):
        draft.label("skipped", ASKED, tentative=True)
    elif not (has_operator(left) or has_operator(right) or is_density):
        equations.equation_or_identity(draft, thread)
    elif wording.CONSTRAINS.search(draft.last_words(5)) or (draft.inline and is_number(right)):
        draft.label("condition", CONSTRAINT, tentative=True)


def _later(draft: Draft, previous: Draft, thread: Thread) -> None:
    left, right = map(tokens_of, draft.sides)
    is_equation = draft.sign.kind in ("=", "!=0")
    if is_equation and is_number(right, "0") and equations.is_stationary(draft):
        equations.set_to_zero(draft, draft.left.string, thread)
    elif previous.reason == STATIONARY or (previous.role == "condition" and is_number(left)):
        draft.label("condition", STATIONARY if is_number(right, "0") else "part of an equation to be solved")
        if is_number(left, "0") and not is_number(right):
            equations.set_to_zero(draft, draft.right.string, thread)
    elif previous.reason == SPECIAL_CASE and (target := target_of(left, draft.lexicon)):
        draft.label("condition", SPECIAL_CASE)
        thread.suppose(target.definition(draft.right.string), explains=True)
    elif not naming.names_result(draft, thread.scope) and not laws.defines_density(draft, thread.scope):
        is_constraint = previous.reason == CONSTRAINT and not _is_rearrangement(draft)
        is_value = is_equation and is_number(right, "0", "1") and not has_operator(tokens_of(draft.head))
        if is_constraint or is_value or (not is_equation and wording.CONSTRAINS.search(draft.words)):
            draft.label("condition", CONSTRAINT, tentative=True)
            equations.constrain(draft, thread, is_derived=not is_constraint)


def _is_rearrangement(draft: Draft) -> bool:
    """Whether a row of a display has the same several names on both sides."""
    left, right = (draft.view.depends(side).keys() for side in draft.sides)
    return not draft.inline and len(left & right) > 1 and right <= left
