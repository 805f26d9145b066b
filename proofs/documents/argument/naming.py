"""A relation with a name on one side: it gives that name a meaning or a value, or works on the meaning that it has."""

import re
from dataclasses import replace

from derive.reader.tokens import BRACKETS, Tokens, has
from proofs.documents import wording
from proofs.documents.argument import equations
from proofs.documents.argument.constants import is_objective
from proofs.documents.argument.drafts import ASKED, CIRCULAR, SOLUTION, SPECIAL_CASE, Draft
from proofs.documents.argument.targets import Target, target_of
from proofs.documents.argument.thread import Thread
from proofs.documents.context.densities import has_density
from proofs.documents.context.draws import is_distribution
from proofs.documents.context.expansion import written_out
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import has_constant, is_number, tokens_of

_FRACTION = re.compile(r"(?:[-+\d.,/\s{}]|\\[dt]?frac|\\mathbf)+")
_STANDARD_NORMAL = re.compile(r"2\s*\\pi|mathcal\{N\}|\\phi")


def named(draft: Draft, target: Target, thread: Thread) -> None:
    """The left side is a name, a function at its arguments, or the logarithm or the inverse of one."""
    old, is_explanation = thread.scope.definition(target.call.name), draft.words.startswith("where")
    is_explicit = draft.sign.kind == ":=" or is_explanation or bool(wording.DEFINES.search(draft.last_words(7)))
    is_stationary = wording.SETS_TO_ZERO.search(draft.words)
    if (is_stationary or not is_explicit) and equations.solves(draft, target, thread):
        return
    if is_stationary and old and not is_explanation:
        equations.equation_or_identity(draft, thread)
    elif target.is_recursive(draft.right.string) and not (old and target.call.arguments):
        draft.label("condition", "an update rule, or a constraint", tentative=True)
        equations.constrain(draft, thread)
    elif target.is_instance(draft.view, old):
        if not names_result(draft, thread.scope) and not target.is_known(draft.view, old):
            draft.label("definition")
    else:
        fact = target.definition(draft.right.string, explains=is_explicit)
        if old and _is_binding(old, target, draft):
            _defined_name(draft, target, fact, old, thread)
        else:
            _new_name(draft, target, fact, thread)


def names_result(draft: Draft, scope: Scope) -> bool:
    """Whether the right side is a new name for the left."""
    view, (left, right) = draft.view, draft.sides
    target = target_of(tokens_of(right), draft.lexicon)
    if target is None or target.wrapper or draft.sign.kind not in ("=", ":=", "=:"):
        return False
    if has_density(tokens_of(right), draft.lexicon) or is_number(tokens_of(left)):
        return False
    if has(target.call.arguments or (), ["+", "-"]):
        return False  # a product, such as σ²(1 + θ)
    name = target.call.name
    is_known = any(fact.is_hypothesis for fact in view.about(name)) or name.base in draft.passage.sizes
    is_known = is_known or any(name.base in draft.lexicon.bases(fact.latex) for fact in draft.provisional)
    is_new = not is_known and name.base in view.depends(right).keys() - view.depends(draft.head, left).keys()
    if not is_new and draft.sign.kind == "=":
        return False
    draft.label("definition")
    scope.add(target.definition(left))
    return True


def _is_binding(old: Fact, target: Target, draft: Draft) -> bool:
    """A meaning that was only guessed gives way to a stated one, and so does a value that was held fixed."""
    is_named_here = old.assumed == old.latex and old.problem == draft.view.problem
    return not old.fixed and (not old.assumed or (is_named_here and bool(target.wrapper)))


def _defined_name(draft: Draft, target: Target, fact: Fact, old: Fact, thread: Thread) -> None:
    view, (left, right) = draft.view, draft.sides
    known = {*view.depends(left), *(each.base for each in target.parameter_names)}
    is_fresh = bool(view.depends(right).keys() - known)
    if is_fresh and _is_factorisation(draft, old):
        draft.label("condition", "a factorisation")
        thread.suppose(fact, explains=True)
    elif is_fresh and names_result(draft, thread.scope):
        pass
    elif _FRACTION.fullmatch(right) and (draft.inline or wording.SUPPOSES.search(draft.last_words(2))):
        draft.label("condition", SPECIAL_CASE, tentative=True)
        if fact.parameters is None:  # a function's value at one point says nothing of it elsewhere
            thread.suppose(fact)
    elif target.wrapper == "inverse" and old.problem == view.problem and not _gives_new_meaning(draft, old, thread):
        pass  # the inverse of what is defined is worked out
    elif is_fresh or _gives_new_meaning(draft, old, thread) or not _is_restated(draft, target, old, thread):
        draft.label("definition", tentative=not is_fresh and not draft.words.startswith("where"))
        thread.scope.add(replace(fact, replaces=(old.replaces or old) if draft.tentative else None))
    elif old.problem != view.problem:
        thread.scope.add(fact, introduces=False)


def _is_factorisation(draft: Draft, old: Fact) -> bool:
    """As in A = L Lᵀ, for an A that has a meaning already."""
    tokens = tokens_of(draft.right.string)
    is_product = not has(tokens, ["+", "-", "sum", "frac"]) and has(tokens, ["^"]) and old.parameters is None
    return is_product and bool(wording.FACTORISES.search(draft.words) or old.problem == draft.view.problem)


def _gives_new_meaning(draft: Draft, old: Fact, thread: Thread) -> bool:
    words = draft.words
    if draft.sign.kind == ":=" or draft.inline or words.startswith("where"):
        return True
    has_changed = old.time < thread.change_time and not wording.ASSERTS.search(words)
    is_said = wording.REDEFINES.search(words) or wording.PRESENTS.match(words)
    return bool(has_changed or is_said or wording.SUPPOSES.search(draft.last_words(2)))


def _is_restated(draft: Draft, target: Target, old: Fact, thread: Thread) -> bool:
    """Whether a defined name on the left is being worked on."""
    view, (left, right) = draft.view, draft.sides
    has_lost_names = bool(view.depends(left, only_definitions=True).keys() - view.depends(right).keys())
    is_loose = has_constant(right) or is_objective(draft)
    is_concluded = bool(wording.CONCLUDES.search(draft.last_words(8)) or wording.ASSERTS.search(draft.words))
    if old.problem != view.problem:
        return is_concluded and target.call.arguments is None and not has_lost_names and not is_loose
    is_special = has_lost_names and not is_loose
    return draft.starts_long_chain or (not is_special and (is_concluded or old.time >= thread.heading_time))


def _new_name(draft: Draft, target: Target, fact: Fact, thread: Thread) -> None:
    name, right = target.call.name, tokens_of(draft.right.string)
    if _is_circular(draft, target):
        draft.label("condition", CIRCULAR, tentative=True)
    elif wording.ASKS.search(draft.words):
        draft.label("skipped", ASKED, tentative=True)
    elif thread.scope.current(name.base, "draw") and wording.SUBSTITUTES.search(draft.words):
        draft.label("condition", "a substitution")
        thread.suppose(fact, explains=False)
    elif _is_value(draft, target, thread.scope):
        draft.label("condition", SPECIAL_CASE)
        thread.suppose(fact, explains=True)
    elif _is_solved_for(draft, target, thread) and not fact.explains:
        draft.label("condition", SOLUTION)
        thread.suppose(fact, explains=False)
    elif _is_listing(right) and (target.call.arguments is None or has(right[0].inside, ["..."])):
        draft.label("definition")
        thread.scope.add(Fact("described" if target.call.arguments is None else "doubt", (name,), "a list"))
    else:
        is_built_in = name.called and name.base not in draft.view.depends(draft.left.string)
        draft.label("definition", tentative=is_built_in)
        if not (is_built_in and name.stem in (r"\phi", r"\Phi") and _STANDARD_NORMAL.search(draft.right.string)):
            thread.scope.add(fact)


def _is_circular(draft: Draft, target: Target) -> bool:
    """Whether the right side is defined by the name. A namesake, as in N = Σ N_k or m_k = wᵀ**m**_k, is not."""
    base, right = target.call.name.base, draft.right.string
    unfolded = written_out(right, draft.view, densities=True)
    return base in draft.view.depends(unfolded, only_definitions=True) and base not in draft.lexicon.bases(right)


def _is_value(draft: Draft, target: Target, scope: Scope) -> bool:
    """As in K = 2 or "for x = a", which hold for a while and define nothing."""
    name, right = target.call.name, tokens_of(draft.right.string)
    is_index = len(right) == 1 and right[0].text in draft.lexicon.indices
    is_index = is_index and (bool(name.indices) or not scope.about(right[0].text))
    is_range = has(right, ["..."]) and has(right, [","])
    is_variable = name.stem == name.letter and not name.called
    is_supposed = bool(wording.SUPPOSES.fullmatch(draft.last_words(1))) and (
        is_variable or name.base in draft.passage.used
    )
    return (is_number(right) or is_index or is_range or is_supposed) and not is_distribution(draft.right.string)


def _is_solved_for(draft: Draft, target: Target, thread: Thread) -> bool:
    is_variable = target.call.name.base in thread.passage.varied.keys() & thread.passage.used
    return is_variable and (thread.has_varied or equations.concludes(draft))


def _is_listing(tokens: Tokens) -> bool:
    """A set or a tuple, such as θ = {μ, Σ}."""
    is_bracketed = has(tokens[:1], BRACKETS) and (len(tokens) == 1 or tokens[1].sign in ("^", "_", "'"))
    return is_bracketed and has(tokens[0].inside, [",", "..."])
