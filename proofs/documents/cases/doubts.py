"""Why a counterexample to a step, as it was read, may not show that the author is wrong."""

import re
from collections.abc import Iterator, Mapping

from derive.reader.survey import mentions_freely, survey
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.statements import has_constant, without_constant
from proofs.documents.cases.attempts import Attempt, Doubt
from proofs.documents.context import wording
from proofs.documents.context.densities import densities_in, is_abstract
from proofs.documents.context.draws import spread_noun, with_named_laws
from proofs.documents.context.scope import PREAMBLE
from proofs.documents.context.terms import Name, has_chance, has_derivative, has_operator, tokens_of

_PAST_TWO_MOMENTS = re.compile(
    r"\^\s*\{?[3-9]|log|exp|e\^|[<>]|\\[lg]eq?\b|\\sim|\\mid|Var\}?[^=]*\^\s*\{?2\}?\s*[)\]]"
)
_BRANCHES = re.compile(r"(?i)(?:max|min)\s*(?:\\left)?\\?[({]|sign|sgn|relu|cases|_\{?\+|(?<![\\|])\|[^|]+\|(?![|^])")
_COUNTS_FAILURES = re.compile(r"(?:number of|counts?|counting)(?: the)? (?:failures|tails|misses)")
_OFTEN_STRUCTURED = frozenset([*"UVQWPDuvqe", r"\Lambda"])


def doubts_about(draft: Draft) -> Iterator[Doubt]:
    """Why the step may be true in a way that was not read."""
    view, left, right = draft.view, draft.left.string, draft.right.string
    if draft.doubt:
        yield Doubt(draft.doubt)
    if draft.tentative:
        yield Doubt(f"it may be {draft.reason or 'a definition'}")
    yield from _unread_structure(draft)
    yield from _hidden_dependence(draft)
    yield from _chosen_index(draft)
    head = tokens_of(draft.head)
    if draft.inline and not (has_operator(head) or "'" in draft.head):
        yield Doubt("a formula in running text may be an example or a special case")
    if (lone := view.lexicon.plain(tokens_of(right))) and lone.name.base in view.depends(
        right, only_definitions=True
    ).keys() - view.depends(left).keys():
        yield Doubt(f"it may only say what {lone.latex} is")
    has_formula = draft.lead and any(chain.signs for formula in draft.lead.formulas for chain in formula.chains)
    if not draft.earlier and wording.SPECIALISES.search(draft.words) and not has_formula:
        yield Doubt("it is said of a special case that was not read")
    if not draft.earlier and wording.STATES_PROPERTY.search(draft.words):
        yield Doubt("it may say what a word means, and claim nothing")
    yield from _unread_case(draft)
    for name in view.lexicon.names(draft.claim):
        if spread_noun(name, view, view.problem) and re.search(
            rf"N\}}?\s*(?:\\left)?\([^=]*,\s*{re.escape(name.latex)}\s*(?:\\right)?\)", draft.claim
        ):
            yield Doubt(f"{name.latex} stands where a variance does, and the text calls it something else")
    if wording.APPROXIMATES.search(draft.words):
        yield Doubt("the text calls it an approximation")
    if re.search(r"\\(?:under|over)brace.*[_^]\{\s*(?:=|\\approx|\\to|0)|\\cancel", left + right):
        yield Doubt("it rests on a side remark that was not read")
    laws = ("p", "q") if with_named_laws(left, view) != left else ()
    before, after = view.depends(*draft.earlier, left, *laws), view.depends(right)
    items = [
        item.name
        for side in (left, right)
        for each in densities_in(tokens_of(side), view.lexicon)
        for item in each.items
    ]
    if items and is_abstract(draft.claim, view):
        variables = view.depends(
            *(name.latex for name in items), *(name.stem.swapcase() for name in items if len(name.stem) == 1)
        )
        before, after = before | variables, after | variables
    is_loose = draft.sign.kind != "=" or has_constant(right) or has_constant(left)
    shown = {name.base for name in view.lexicon.names(without_constant(right))}
    for base, name in view.depends(without_constant(right)).items():
        if (
            base not in before
            and not _belongs(name, before, draft)
            and not _is_grounded(name, draft, is_loose or base not in shown)
        ):
            yield Doubt(f"nothing says how {name.latex} is related to the other side", f"{name.latex} := …")
    if not is_loose and not has_operator(tokens_of(left)):
        unseen = _sizes(draft) - view.depends(left, only_definitions=True).keys()
        for base, name in view.depends(left).items():
            if (
                base not in after
                and base not in unseen
                and not _belongs(name, after, draft)
                and not _is_grounded(name, draft, True)
            ):
                yield Doubt(f"{name.latex} drops out, and nothing says what it is", f"{name.latex} := …")
    bound = survey([tokens_of(left), tokens_of(right)]).indices
    for fact in view.select(left, right):
        if (
            fact.kind == "definition"
            and not fact.bundled
            and mentions_freely(
                tokens_of(fact.body), bound - set(fact.subject.indices) - set(draft.passage.ranges.values())
            )
        ):
            yield Doubt(f"the definition of {fact.subject.latex} has an index that its name lacks")
        is_idle = "triangular" in fact.latex and not re.search(re.escape(fact.subject.stem) + r"\}?_", left + right)
        if fact.kind == "doubt" and not is_idle:
            yield Doubt(
                f"what the text says of {fact.subject.latex} (“{fact.latex}”) was not read", f"{fact.subject.latex} …"
            )


def _belongs(name: Name, known: Mapping[str, Name], draft: Draft) -> bool:
    """Whether it is an entry, a size or a stacking of what the other side has."""
    view, claim = draft.view, draft.claim
    facts = view.about(name)
    is_entry = bool(re.fullmatch(r"_[1-9]", name.label)) and any(fact.kind == "shape" for fact in facts)
    is_last = name.label[1:] in draft.passage.ranges.values() and "dots" in claim
    sides = [{each.base for each in view.lexicon.names(side.string)} for side in (draft.left, draft.right)]
    if all(name.base in side for side in sides):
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


def _is_grounded(name: Name, draft: Draft, is_enough: bool) -> bool:
    """Whether the document has said what kind of thing it is."""
    is_size = name.latex in draft.passage.ranges.values()
    kinds = {fact.kind for fact in draft.view.about(name) if not fact.assumed or fact.kind != "shape"}
    return is_enough and (
        is_size
        or name.base in draft.passage.varied
        or bool(kinds & {"shape", "bound", "draw", "constraint", "definition"})
        or name.letter in (r"\sigma", r"\Sigma", r"\mu")
    )


def borrowed(draft: Draft, found: Attempt) -> Iterator[Doubt]:
    """What the case takes from a stand-in or from another problem, which the author may not mean."""
    is_about_chance = has_chance(tokens_of(found.case.claim)) or draft.sign.kind == "~"
    has_density = any(densities_in(tokens_of(found.case.claim), draft.view.lexicon))
    drawn_here = {
        fact.subject.base for fact in found.facts if fact.kind == "draw" and fact.problem == draft.view.problem
    }
    for fact in found.facts:
        name, age = fact.subject.latex, draft.view.problem - fact.problem
        is_inherited = fact.problem > PREAMBLE and age > 0
        is_normal = bool(re.match(r"\\mathcal\s*\{?N|N\b", fact.body))
        own = ("gaussian", "normal") if is_normal else ()
        is_other_law = any(law not in own and law[:3] not in fact.body.lower() for law in draft.passage.laws)
        is_forgotten = age > 1 and fact.subject.base not in draft.passage.carried
        is_forgotten = is_forgotten and draft.view.depends(fact.body).keys().isdisjoint(
            name.base for name in draft.view.lexicon.names(draft.right.string)
        )
        is_enough = not (is_other_law or has_density or r"\check" in fact.body or _PAST_TWO_MOMENTS.search(draft.claim))
        is_enough = is_enough and (draft.passage.has_independence or fact.subject.latex.count("_") == 0)
        has_prior = any(each.base in drawn_here for each in draft.view.lexicon.names(fact.body))
        is_stale = is_inherited and not has_prior and (is_other_law or is_forgotten)
        if fact.kind == "draw" and "geom" in fact.body.lower() and _COUNTS_FAILURES.search(draft.passage.words):
            yield Doubt(f"{name} may count the failures, and so start at 0")
        if fact.kind == "draw" and fact.assumed and (is_about_chance or has_density) and not is_enough:
            yield Doubt(f"a normal distribution stands in for that of {name}", rf"{name} \sim …")
        elif fact.kind == "draw" and is_stale and (is_about_chance or has_density):
            yield Doubt(f"the distribution of {name} is taken from another problem", rf"{name} \sim …")
        elif found.problem is None and is_inherited and age > 1 and fact.is_hypothesis:
            yield Doubt(f"the shape of {name} is taken from another problem", rf"{name} \in …")


def _sizes(draft: Draft) -> set[str]:
    """The letters in the declared shapes of its arrays."""
    shapes = [fact for fact in draft.view.select(draft.left.string, draft.right.string) if fact.kind == "shape"]
    return {name.base for fact in shapes for name in draft.view.mentioned(fact) if name.base != fact.subject.base}


def _unread_structure(draft: Draft) -> Iterator[Doubt]:
    """Where the words speak of eigenvectors or the like, an array of which nothing was read may be one."""
    since, word = draft.passage.structure or (draft.view.time + 1, "")
    if since > draft.view.time or has_derivative(tokens_of(draft.head)):
        return
    sizes = _sizes(draft)
    for name in draft.view.depends(draft.left.string, draft.right.string).values():
        is_free = not any(fact.kind in ("constraint", "draw") for fact in draft.view.about(name))
        is_size = name.latex in draft.passage.ranges.values() or name.base in sizes
        if name.stem in _OFTEN_STRUCTURED and is_free and not is_size and not name.called:
            yield Doubt(
                f"the text says “{word}”, and nothing of the kind was read about {name.latex}", f"{name.latex} …"
            )


def _unread_case(draft: Draft) -> Iterator[Doubt]:
    """A condition in words alone: "at the MLE", or "for a misclassified point" before a function with branches."""
    if wording.AT_SOLUTION.search(draft.words) and not draft.provisional:
        yield Doubt("it is said of a solution that was not read")
    compares_indices = draft.lead and any(
        chain.signs and all(side.string.strip(" .,") in draft.view.lexicon.indices for side in chain.sides)
        for formula in draft.lead.formulas
        for chain in formula.chains
    )
    if compares_indices or wording.OTHER_MEMBERS.search(draft.words):
        yield Doubt("it is said of some of the indices only")
    if match := wording.PREMISE_IN_WORDS.match(draft.words):
        yield Doubt(f"what the text supposes (“{match[1]}”) was not read")
    if match := wording.CASE_IN_WORDS.match(draft.words):
        bodies = [fact.body for fact in draft.view.select(draft.left.string)]
        if match["sure"] or _BRANCHES.search(" ".join([draft.left.string, *bodies])):
            yield Doubt("it is said of a case that was not read")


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
    for fact in view.select(draft.left.string, draft.right.string):
        if fact.kind == "definition" and len(fact.parameters or ()) == 1 and not fact.bundled:
            own = {name.base for name in view.lexicon.names("".join(fact.parameters or ()))}
            shown = {name.base for each in (fact, *view.select(fact.body)) for name in view.mentioned(each)}
            if own and own.isdisjoint(shown) and not any(each.startswith(tuple(own)) for each in shown):
                yield Doubt(
                    f"nothing says how {fact.subject.latex} depends on its argument", f"{fact.subject.latex}(…) := …"
                )
