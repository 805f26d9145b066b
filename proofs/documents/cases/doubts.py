"""Why a counterexample to a step, as it was read, may not show that the author is wrong."""

import re
from collections.abc import Iterator, Mapping

from derive.reader.survey import mentions_freely, survey
from proofs.documents import wording
from proofs.documents.argument.drafts import CIRCULAR, Doubt, Draft
from proofs.documents.cases.attempts import Attempt
from proofs.documents.cases.borrowing import borrowed
from proofs.documents.cases.named_laws import with_named_laws
from proofs.documents.context.densities import densities_in, is_abstract
from proofs.documents.context.draws import spread_noun
from proofs.documents.context.terms import (
    Name,
    has_branches,
    has_constant,
    has_derivative,
    has_operator,
    integration_variables,
    is_number,
    tokens_of,
    without_constant,
)
from proofs.documents.source.sentences import chains_of

_SIDE_REMARK = re.compile(r"\\(?:under|over)brace.*[_^]\{\s*(?:=|\\approx|\\to|0)|\\cancel")
_OFTEN_STRUCTURED = frozenset([*"UVQWPDuvqe", r"\Lambda"])


def with_doubts(draft: Draft, failed: Attempt) -> Attempt:
    """With each way in which the step may be true that was not read. The first is the one that is reported."""
    if failed.is_consequence:
        return failed
    if failed.problem is None and not draft.earlier and draft.lexicon.call(tokens_of(draft.left.string)):
        failed = failed.doubting(Doubt("the name may have a new meaning here"))
    sources = (
        _other_role, _unread_structure, _hidden_dependence, _chosen_index, _no_general_claim, _unread_case,
        _unread_remarks, _unrelated_names, _unread_facts, _unread_words, _unread_descriptions,
    )  # fmt: skip
    return failed.doubting(*(doubt for source in sources for doubt in source(draft)), *borrowed(draft, failed))


def _other_role(draft: Draft) -> Iterator[Doubt]:
    if draft.doubt:
        yield draft.doubt
    if draft.tentative:
        yield Doubt(f"it may be {draft.reason or 'a definition'}", is_weak=draft.reason == CIRCULAR)


def _no_general_claim(draft: Draft) -> Iterator[Doubt]:
    view, (left, right) = draft.view, draft.sides
    if draft.inline and not (has_operator(tokens_of(draft.head)) or "'" in draft.head):
        yield Doubt("a formula in running text may be an example or a special case")
    lone = view.lexicon.plain(tokens_of(right))
    if lone and lone.name.base in view.depends(right, only_definitions=True).keys() - view.depends(left).keys():
        yield Doubt(f"it may only say what {lone.latex} is")
    has_formula = draft.lead and any(chain.signs for chain in chains_of([draft.lead]))
    if not draft.earlier and wording.SPECIALISES.search(draft.words) and not has_formula:
        yield Doubt("it is said of a special case that was not read", is_weak=True)
    if not draft.earlier and wording.STATES_PROPERTY.search(draft.words):
        yield Doubt("it may say what a word means, and claim nothing")


def _unread_remarks(draft: Draft) -> Iterator[Doubt]:
    for name in draft.lexicon.names(draft.claim):
        as_variance = rf"N\}}?\s*(?:\\left)?\([^=]*,\s*{re.escape(name.latex)}\s*(?:\\right)?\)"
        if spread_noun(name, draft.view, draft.view.problem) and re.search(as_variance, draft.claim):
            yield Doubt(f"{name.latex} stands where a variance does, and the text calls it something else")
    if wording.APPROXIMATES.search(draft.words):
        yield Doubt("the text calls it an approximation", is_weak=bool(draft.earlier))
    if _SIDE_REMARK.search("".join(draft.sides)):
        yield Doubt("it rests on a side remark that was not read")


def _unrelated_names(draft: Draft) -> Iterator[Doubt]:
    """A name that only one side has, and of which nothing is known."""
    view, (left, right) = draft.view, draft.sides
    laws = ("p", "q") if with_named_laws(left, view) != left else ()
    variables = _abstract_variables(draft)
    before, after = view.depends(*draft.earlier, left, *laws) | variables, view.depends(right) | variables
    is_loose = draft.sign.kind != "=" or has_constant(right) or has_constant(left)
    shown = view.lexicon.bases(without_constant(right))
    silent = (_sizes(draft) - shown) | {
        each for side in (*draft.earlier, left) for each in integration_variables(tokens_of(side))
    }
    for base, name in view.depends(without_constant(right)).items():
        is_known = (is_loose or base not in shown) and _is_grounded(name, draft)
        if base not in before.keys() | silent and not is_known and not _belongs(name, before, draft):
            yield Doubt(
                f"nothing says how {name.latex} is related to the other side", f"{name.latex} := …", is_weak=True
            )
    if is_loose or has_operator(tokens_of(left)):
        return
    unseen = _sizes(draft) - view.depends(left, only_definitions=True).keys()
    for base, name in view.depends(left).items():
        if base not in after.keys() | unseen and not _belongs(name, after, draft) and not _is_grounded(name, draft):
            yield Doubt(f"{name.latex} drops out, and nothing says what it is", f"{name.latex} := …", is_weak=True)


def _abstract_variables(draft: Draft) -> dict[str, Name]:
    """Those of arbitrary densities come and go, as a sum or a condition takes them."""
    densities = [each for side in draft.sides for each in densities_in(tokens_of(side), draft.lexicon)]
    names = [item.name for each in densities for item in each.items]
    if not names or not is_abstract(draft.claim, draft.view):
        return {}
    other_case = (name.stem.swapcase() for name in names if len(name.stem) == 1)
    return draft.view.depends(*(name.latex for name in names), *other_case)


def _unread_facts(draft: Draft) -> Iterator[Doubt]:
    bound = survey(list(map(tokens_of, draft.sides))).indices - draft.passage.sizes
    for fact in draft.view.select(*draft.sides):
        name = fact.subject
        is_definition = fact.kind == "definition" and not fact.bundled
        if is_definition and mentions_freely(tokens_of(fact.body), bound - set(name.indices)):
            yield Doubt(f"the definition of {name.latex} has an index that its name lacks")
        is_idle = "triangular" in fact.latex and not re.search(re.escape(name.stem) + r"\}?_", "".join(draft.sides))
        if fact.kind == "doubt" and not is_idle:
            yield Doubt(
                f"what the text says of {name.latex} (“{fact.latex}”) was not read",
                f"{name.latex} …",
                is_weak=not fact.is_case,
            )


def _belongs(name: Name, known: Mapping[str, Name], draft: Draft) -> bool:
    """Whether it is an entry, a size or a stacking of what the other side has."""
    view, claim = draft.view, draft.claim
    facts = view.about(name)
    is_entry = bool(re.fullmatch(r"_[1-9]", name.label)) and any(fact.kind == "shape" for fact in facts)
    is_last = name.label[1:] in draft.passage.sizes and "dots" in claim
    if name.stem.startswith(r"\check") or all(name.base in view.lexicon.bases(side) for side in draft.sides):
        return True
    if (is_entry or is_last) and name.stem in known:
        return True
    is_limit = re.search(rf"=\s*1\s*\}}\s*\^\s*\{{?{re.escape(name.latex)}", claim)
    is_dimension = name.latex in tuple("dDnNM") and re.search(r"2\s*\\pi", claim) and r"\mathcal{N}" in claim
    is_stacked = any(
        fact.kind == "constraint"
        and fact.body
        and not known.keys().isdisjoint(each.base for each in view.mentioned(fact))
        for fact in facts
    )
    is_law = name.latex in ("p", "q") and is_abstract(claim, view)
    is_weight = name.stem == r"\pi" and any(r"(\pi)" in fact.body for fact in view.select(draft.left.string))
    return bool(is_weight or is_limit or is_dimension or is_stacked or is_law)


def _is_grounded(name: Name, draft: Draft) -> bool:
    """Whether the document has said what kind of thing it is."""
    is_size = name.latex in draft.passage.sizes
    kinds = {fact.kind for fact in draft.view.about(name) if not fact.assumed or fact.kind != "shape"}
    return (
        is_size
        or name.base in draft.passage.varied
        or bool(kinds & {"shape", "bound", "draw", "constraint", "definition"})
        or name.letter in (r"\sigma", r"\Sigma", r"\mu")
    )


def _sizes(draft: Draft) -> set[str]:
    """The letters in the declared shapes of its arrays."""
    shapes = [fact for fact in draft.view.select(*draft.sides) if fact.kind == "shape"]
    return {name.base for fact in shapes for name in draft.view.mentioned(fact) if name.base != fact.subject.base}


def _unread_structure(draft: Draft) -> Iterator[Doubt]:
    """Where the words speak of eigenvectors or the like, an array of which nothing was read may be one."""
    since, word = draft.passage.structure or (draft.view.time + 1, "")
    if since > draft.view.time or has_derivative(tokens_of(draft.head)):
        return
    sizes = _sizes(draft)
    for name in draft.view.depends(*draft.sides).values():
        is_free = not any(fact.kind in ("constraint", "draw") for fact in draft.view.about(name))
        is_size = name.latex in draft.passage.sizes or name.base in sizes
        if name.stem in _OFTEN_STRUCTURED and is_free and not is_size and not name.called:
            yield Doubt(
                f"the text says “{word}”, and nothing of the kind was read about {name.latex}",
                f"{name.latex} …",
                is_weak=True,
            )


def _unread_case(draft: Draft) -> Iterator[Doubt]:
    """A condition in words alone: "at the MLE", or "for a misclassified point" before a function with branches."""
    if wording.AT_SOLUTION.search(draft.words) and not draft.provisional:
        yield Doubt("it is said of a solution that was not read")
    compares_indices = draft.lead and any(
        chain.signs and all(side.string.strip(" .,") in draft.lexicon.indices for side in chain.sides)
        for chain in chains_of([draft.lead])
    )
    if compares_indices or wording.OTHER_MEMBERS.search(draft.words):
        yield Doubt("it is said of some of the indices only")
    if match := wording.PREMISE_IN_WORDS.match(draft.words):
        yield Doubt(f"what the text supposes (“{match[1]}”) was not read")
    if match := wording.CASE_IN_WORDS.match(draft.words):
        bodies = [fact.body for fact in draft.view.select(draft.left.string)]
        is_branched = has_branches(" ".join([draft.left.string, *bodies]))
        if match["sure"] or is_branched:
            yield Doubt("it is said of a case that was not read", is_weak=not is_branched)


def _chosen_index(draft: Draft) -> Iterator[Doubt]:
    """A true class c is where a target vector has its 1."""
    view = draft.view
    formulas = [draft.claim, *(fact.body for fact in view.select(draft.claim))]
    names = [name for formula in formulas for name in view.lexicon.names(formula)]
    for index in sorted(view.lexicon.chosen & {index for name in names for index in name.indices}):
        if target := next((name for name in names if name.stem in ("y", "t")), None):
            yield Doubt(f"nothing says how {target.latex} is related to {index}", f"{target.latex} := …")


def _hidden_dependence(draft: Draft) -> Iterator[Doubt]:
    """As in A(η) = −log(1 − μ), where μ is a function of η."""
    view = draft.view
    for fact in view.select(*draft.sides):
        if fact.kind == "definition" and len(fact.parameters or ()) == 1 and not fact.bundled:
            own = {name.base for name in view.lexicon.names("".join(fact.parameters or ()))}
            shown = {name.base for each in (fact, *view.select(fact.body)) for name in view.mentioned(each)}
            if own and own.isdisjoint(shown) and not any(each.startswith(tuple(own)) for each in shown):
                yield Doubt(
                    f"nothing says how {fact.subject.latex} depends on its argument", f"{fact.subject.latex}(…) := …"
                )


def _unread_words(draft: Draft) -> Iterator[Doubt]:
    """The words before a chain may restrict its first step, or make all vanish. Other steps rest only on a reason."""
    reason = wording.ARGUES_FROM.match(draft.words)
    in_reason = wording.unfamiliar_word(reason["first"] or reason["last"]) if reason else ""
    is_rearranged = draft.earlier and not is_number(tokens_of(draft.right.string), "0", "1")
    if word := in_reason if is_rearranged else draft.unfamiliar_word:
        yield Doubt(f"no small edit mends it, and the words around it (“{word}”) may suppose something", is_weak=True)


def _unread_descriptions(draft: Draft) -> Iterator[Doubt]:
    """A matrix of an unfamiliar kind, or something that belongs to another name, is seldom arbitrary."""
    for name in draft.view.depends(*draft.sides).values():
        facts = draft.view.about(name)
        for fact in facts if not any(each.kind in ("constraint", "draw") for each in facts) else ():
            is_special = fact.kind == "described" and ("matri" in fact.latex or wording.BELONGS_TO.search(fact.latex))
            if is_special and (word := wording.unfamiliar_description(fact.latex)):
                yield Doubt(
                    f"what the text says of {name.latex} (“{word}”) was not read", f"{name.latex} …", is_weak=True
                )
