"""How what a sentence says of its names changes the scope."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from proofs.documents import wording
from proofs.documents.argument.thread import Thread
from proofs.documents.context.draws import draws_from
from proofs.documents.context.meanings import is_normalised
from proofs.documents.context.mentions import Mention
from proofs.documents.context.properties import facts_from
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import tokens_of
from proofs.documents.context.view import View
from proofs.documents.source.sentences import Unit, without_formulas

_FUNCTION = re.compile(r"(.{1,30}?)\s*(?::|\\colon).*\\(?:to|rightarrow)\b.*", re.DOTALL)


def add_mention(mention: Mention, sentence: Unit, scope: Scope, ranges: Mapping[str, str]) -> None:
    before = sentence.words[: mention.start]
    if wording.ASKS.search(before) or wording.IN_AFTERTHOUGHT.search(before):
        return
    if _is_held_fixed(mention, sentence.words):
        for call in mention.calls:
            scope.hold_fixed(call.name)
    is_described = bool(wording.INTRODUCES.search(before) or mention.before or mention.after)
    introduces = is_described and not wording.RECALLS.search(sentence.words)
    is_explained = bool(mention.after and wording.EXPLAINS_NAME.search(before))
    draws = list(draws_from(mention, sentence, scope, ranges))
    facts = [
        each for each in facts_from(mention, sentence, ranges) if not (draws and each.kind in ("doubt", "constraint"))
    ]
    for fact in facts + draws:
        if _makes_room(fact, mention, scope, is_anew=introduces and is_explained):
            is_weak = fact.assumed or fact.kind in ("described", "doubt")
            is_case = fact.kind == "bound" and not fact.assumed and bool(wording.OPENS_CASE.search(before))
            stated = replace(fact, explains=sentence.explains or fact.kind == "definition", is_case=is_case)
            scope.add(stated, introduces=introduces and (is_explained or not is_weak))


def _is_held_fixed(mention: Mention, words: str) -> bool:
    nearby = re.match(r"(?:⟦\d+⟧(?:, | and )?)+[^⟦,.]{0,30}", words[mention.start :])
    said = wording.FIXES_ANOTHER.sub("", mention.after or (nearby[0].partition(" and ")[0] if nearby else ""))
    return bool(
        wording.HOLDS_FIXED.search(f"{mention.before} {said}") or wording.FIXES_NEXT.search(words[: mention.start])
    )


def _makes_room(fact: Fact, mention: Mention, scope: Scope, is_anew: bool) -> bool:
    """Whether the fact is to be added. Words about a defined name describe it, unless they introduce it anew."""
    old = scope.definition(fact.subject)
    if old and old.assumed and fact.kind == "described" and mention.after and not wording.MEAN.search(fact.latex):
        scope.change(old, None)
    elif old and fact.kind != "definition" and (old.problem == scope.problem or not is_anew):
        return False
    is_implied_by_draw = r"\mathbb{N}" in fact.latex if fact.kind == "shape" else fact.assumed
    return not (is_implied_by_draw and scope.current(fact.subject.base, "draw"))


def notice_function(formula: str, scope: Scope) -> None:
    """As in f : ℝ → ℝ."""
    if (match := _FUNCTION.fullmatch(formula[:200])) and (call := scope.lexicon.plain(tokens_of(match[1]))):
        scope.add(Fact("shape", (call.name,), formula.strip(" .,")))


def notice_structure(words: str, thread: Thread) -> None:
    if thread.passage.structure is None and (match := wording.STRUCTURE.search(words)):
        thread.passage.structure = (thread.scope.time, match[0])


def notice_changes(words: str, thread: Thread) -> None:
    """Words that start afresh, or end a case."""
    scope = thread.scope
    if wording.NEW_MEANING.search(words):
        thread.change_time = scope.time
    if match := wording.OTHER_CASE.search(words):
        for fact in [each for each in scope.recent if each.is_case and each.problem == scope.problem]:
            scope.change(fact, replace(fact, kind="doubt", latex=match[0]))


def notice_naming(sentence: Unit, scope: Scope, referent: Callable[[str], str]) -> None:
    """Words that give a name a meaning that no formula states, as "call this s" does."""
    match = wording.NAMES_SOMETHING.search(sentence.words)
    call = scope.lexicon.call(tokens_of(sentence.formula(match[1] or match[2]))) if match else None
    if not (match and call) or scope.current(call.name.base):
        return
    body = referent(match[0]) if call.arguments is None else ""
    if body and call.name.base not in View.of(scope).depends(body):
        latex = f"{call.latex} := {body}"
        scope.add(Fact("definition", (call.name,), latex, body, assumed=latex))
    else:
        scope.add(Fact("doubt", (call.name,), without_formulas(match[0])))


def notice_steps_of_em(words: str, scope: Scope) -> None:
    """An M-step holds the responsibilities fixed."""
    says_fixed = wording.HOLDS_FIXED.search(words) and wording.SHARES.search(words)
    if says_fixed or (wording.M_STEP.search(words) and not wording.E_STEP.search(words)):
        for fact in list(scope.recent):
            if fact.kind == "definition" and is_normalised(fact) and scope.definition(fact.subject) == fact:
                scope.hold_fixed(fact.subject)
