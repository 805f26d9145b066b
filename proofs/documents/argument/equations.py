"""Equations that are no identities: those that are imposed, those that follow from them, and their solutions."""

import re

from derive.reader.tokens import has
from proofs.documents import wording
from proofs.documents.argument.declarations import ORDERS
from proofs.documents.argument.drafts import (
    CONSTRAINT,
    SOLUTION,
    SPECIAL_CASE,
    STATIONARY,
    TO_BE_SOLVED,
    Doubt,
    Draft,
    Premise,
)
from proofs.documents.argument.estimates import plain_base, unmarked, without_marks
from proofs.documents.argument.targets import Target
from proofs.documents.argument.thread import Thread
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import (
    Call,
    derivative_variables,
    has_chance,
    has_constant,
    has_derivative,
    has_operator,
    is_number,
    primed_variable,
    tokens_of,
)

_NEAR = 6
"""How many steps and sentences back an equation may stand, for another to follow from it."""
_SECOND_ORDER = re.compile(r"(?:\\partial|\\nabla|\{d|d\})[^^]{0,12}?\^\s*\{?2\}?\s*(?:\}|_|\\|[A-Za-z])")
_HESSIAN = re.compile(r"\\nabla(?:_\S+)?\^")


def equation_or_identity(draft: Draft, thread: Thread) -> None:
    is_imposed = wording.CONSTRAINS.search(draft.last_words(8)) or draft.words.startswith("where")
    is_derived = follows(draft, thread)
    if draft.sign.kind == "propto" or has_constant(draft.right.string):
        if is_derived or draft.inline:
            draft.label("condition", TO_BE_SOLVED, tentative=True)
    elif is_derived or is_imposed or draft.inline or is_number(tokens_of(draft.right.string), "0", "1"):
        draft.label("condition", TO_BE_SOLVED if is_derived else CONSTRAINT, tentative=True)
        constrain(draft, thread, is_derived)
    elif not _is_asserted(draft, thread):
        draft.doubt = Doubt("it may be an equation to be solved, and no identity", is_weak=True)
        constrain(draft, thread, is_derived=True)


def _is_asserted(draft: Draft, thread: Thread) -> bool:
    if wording.ASSERTS.search(draft.words) or draft.starts_long_chain or r"\infty" in draft.left.string:
        return True
    if "(" in draft.left.string and not draft.unfamiliar_word and not thread.derivatives:
        return True  # a bracket that is multiplied out
    facts = [fact for name in draft.lexicon.names(draft.left.string) for fact in draft.view.about(name)]
    is_defined = any(":=" in fact.latex and fact.problem == draft.view.problem for fact in facts)
    is_solving = thread.has_varied or wording.RESTRICTS.search(draft.words) or wording.SOLVES.search(draft.words)
    return is_defined and not is_solving and bool(wording.CONCLUDES.search(draft.words))


def notice_solved(draft: Draft, before: Draft | None) -> None:
    """An equation that the next formula solves for one of its names was no identity."""
    if before is None or before.role != "claim" or before.earlier or wording.ASSERTS.search(before.words):
        return
    is_solution = draft.reason in (SOLUTION, SPECIAL_CASE) and (concludes(draft) or draft.words.startswith("implies"))
    is_algebra = not has_operator(tokens_of(before.claim)) and "'" not in before.claim
    if is_solution and is_algebra and draft.lexicon.bases(draft.left.string) <= draft.lexicon.bases(before.claim):
        before.doubt = Doubt("it is solved next, and so may be no identity")


def constrain(draft: Draft, thread: Thread, is_derived: bool = False) -> None:
    """An equation that is stated holds from here on. One that is derived, or supposed, may hold."""
    if draft.sign.kind == "=":
        thread.equation = Premise(*draft.sides, draft.chain, time=thread.scope.time)
    if (fact := _as_constraint(draft)) is None:
        return
    words = draft.last_words(3)
    is_stated = not (is_derived or wording.CONCLUDES.search(words) or wording.IF.search(words))
    is_free = not any(thread.scope.definition(name) for name in fact.subjects)
    if is_stated and is_free and _is_structural(draft):
        thread.scope.add(fact, introduces=False)
    else:
        thread.suppose(fact, explains=is_stated)


def _as_constraint(draft: Draft) -> Fact | None:
    view, sizes = draft.view, draft.ranges.values()
    names = [
        name
        for name in draft.lexicon.names(draft.claim)
        if name.indices or view.about(name) or name.base in view.depends(name.latex)
        if (name.indices or name.stem not in sizes) and not draft.lexicon.is_index(name)
    ]
    if not names or draft.sign.kind not in ORDERS | {"="}:
        return None
    return Fact("constraint", tuple(names), for_all(draft.claim, names, draft.ranges))


def _is_structural(draft: Draft) -> bool:
    """A constraint on one name alone, such as Σ π_k = 1, UᵀU = I or A = Aᵀ."""
    names = draft.view.depends(draft.claim).keys() & draft.lexicon.bases(draft.claim)
    return len(names - draft.passage.sizes) == 1 and not has_operator(tokens_of(draft.claim))


def is_stationary(draft: Draft) -> bool:
    head = tokens_of(draft.head)
    is_averaged = has_chance(head[:2]) or has(head[:1], ["int"])
    is_gradient = (has_derivative(head) or bool(primed_variable(head))) and not is_averaged
    return is_gradient or draft.sign.kind == "!=0" or bool(wording.SETS_TO_ZERO.search(draft.words))


def set_to_zero(draft: Draft, side: str, thread: Thread) -> None:
    draft.label("condition", STATIONARY, tentative=bool(draft.premises))
    thread.equation = keep_derivative(draft, side, thread)
    if names := draft.lexicon.names(side):
        thread.suppose(Fact("constraint", names, f"{side} = 0"))


def keep_derivative(draft: Draft, side: str, thread: Thread) -> Premise:
    """The equation `side = 0`, which is kept if the side is the derivative at the head of the chain, worked out."""
    premise = Premise(side, "0", draft.chain, _variable(draft.head, thread.scope), thread.scope.time)
    if premise.variable and not has_derivative(tokens_of(side)):
        thread.derivatives.append(premise)
    return premise


def _variable(head: str, scope: Scope) -> Call | None:
    """If the head is a first derivative in one variable."""
    lexicon, tokens = scope.lexicon, tokens_of(head)
    function = lexicon.call(tokens[1:]) if has(tokens[:1], ["nabla"]) else None
    defined = scope.definition(function.name) if function else None
    if defined and defined.parameters and len(defined.parameters) == 1:
        return lexicon.plain(tokens_of(defined.parameters[0]))
    first, *others = [*derivative_variables(tokens)] or [primed_variable(tokens)]
    is_second = ("frac" in head and _SECOND_ORDER.search(head.partition("}{")[0])) or _HESSIAN.search(head)
    return None if others or is_second else lexicon.plain(first)


def follows(draft: Draft, thread: Thread) -> bool:
    """Whether the equation is said to follow from another. Those that it may follow from become its premises."""
    words, view = draft.words, draft.view
    near = thread.equation if thread.equation and thread.scope.time - thread.equation.time <= _NEAR else None
    if wording.SETS_TO_ZERO.search(words):
        is_written = near or not wording.DIFFERENTIATES.search(words)
        derivatives = tuple(reversed(thread.derivatives))[:3] if is_written else ()
        draft.premises = (near,) if near and (draft.stacked or not derivatives) else derivatives
        return True
    says_so = draft.stacked or words.startswith("implies") or concludes(draft)
    goes_on = not words.strip() and not draft.inline and thread.derivatives
    if near and (says_so or goes_on) and view.depends(near.left, near.right).keys() & view.depends(*draft.sides).keys():
        draft.premises = (near,)
    return bool(draft.premises) or words.startswith("implies")


def concludes(draft: Draft) -> bool:
    return bool(wording.CONCLUDES.search(draft.words) or wording.SOLVES.search(draft.words))


def solves(draft: Draft, target: Target | None, thread: Thread) -> bool:
    """Whether it solves for a variable that a derivative was taken in, or that the equation before has."""
    if target is None or target.call.arguments is not None or target.wrapper not in ("", "transpose"):
        return False
    name, right, lexicon = target.call.name, draft.right.string, draft.lexicon
    plain, is_implicit = plain_base(name), target.is_recursive(right)
    has_old_value = any(each.base == plain and each.indices == name.indices for each in lexicon.names(right))
    is_update = is_implicit or (plain != name.base and has_old_value)
    if (is_update and not wording.SETS_TO_ZERO.search(draft.words)) or not _find_solved(draft, target, thread):
        return False
    draft.label("condition", draft.reason or SOLUTION, tentative=True)
    if target.wrapper or is_implicit:
        constrain(draft, thread, is_derived=True)
        return True
    if plain != name.base:
        thread.scope.add(target.definition(right))
    thread.suppose(unmarked(target).definition(without_marks(right, thread.passage.used, lexicon)))
    return True


def _find_solved(draft: Draft, target: Target, thread: Thread) -> bool:
    """Makes the equation that it solves its premise. It may also solve one that was not written out."""
    name = target.call.name
    plain, is_said = plain_base(name), follows(draft, thread)
    is_estimate = plain != name.base or draft.sign.kind == "<-"
    own = [each for each in thread.derivatives if each.variable and each.variable.name.base == plain]
    if own and (is_said or is_estimate or concludes(draft)):
        draft.premises = (own[-1],)
        return True
    draft.premises = tuple(each for each in draft.premises if plain in draft.view.depends(each.left, each.right))
    return bool(draft.premises) or (is_said and plain in thread.passage.used and not thread.scope.definition(name))
