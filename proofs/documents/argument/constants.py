"""Which variables a dropped constant or factor is free of."""

import re

from derive.reader.tokens import has, split, unwrapped
from proofs.documents import wording
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.targets import target_of
from proofs.documents.context.densities import Density, densities_in
from proofs.documents.context.terms import Name, tokens_of, without_constant, written

_OBJECTIVES = frozenset([r"\ell", "l", "L", r"\mathcal{L}", "J", "Q", r"\mathcal{Q}", "E", "F", "NLL", "ELBO", "loss"])
_PARAMETER_LETTERS = frozenset(["w", "W", "b"])


def varying_in(draft: Draft) -> tuple[tuple[str, ...], bool]:
    """The variables, and whether the document shows that they are the ones meant."""
    view, lexicon = draft.view, draft.lexicon
    shown = view.depends(without_constant(draft.right.string)) | view.depends(without_constant(draft.left.string))
    right = view.depends(without_constant(draft.right.string))
    if draft.passage.varying:
        return draft.passage.varying, True
    said = [name for name in _said(draft) if name.base in shown]
    head = tokens_of(draft.head)
    densities = list(densities_in(head, lexicon))
    target = target_of(head, lexicon)
    own = [name for name in (target.parameter_names if target else []) if name.base in right]
    varied = [call.name for call in draft.passage.varied.values() if call.name.base in right]
    if said:
        return _spelled(said, right), True
    if len(densities) == 1 and (points := _points(densities[0], right, varied)):
        return points, True
    if own:
        return _spelled([name for name in own if name.base in draft.passage.varied] or own, right), True
    if varied:
        return _spelled(varied, right), True
    guessed = [name for name in right.values() if name.stem[0] == "\\" or name.stem in _PARAMETER_LETTERS]
    return _spelled(guessed, right), len(guessed) == 1


def _said(draft: Draft) -> list[Name]:
    lead, lexicon = draft.lead, draft.lexicon
    match = wording.VARYING.search(lead.words) if lead else None
    formulas = [lead.formula(mark) for mark in re.findall(r"\d+", match[1])] if lead and match else []
    formulas += re.findall(r"(?:of|on|in|to|w\.r\.t\.?) \$([^$]+)\$", draft.words)
    return [name for formula in formulas for name in lexicon.names(formula)]


def _points(density: Density, right: dict[str, Name], varied: list[Name]) -> tuple[str, ...]:
    """A posterior varies in what is left of the bar, and a likelihood in its parameters."""
    values = [item for item in density.values if item.value or item.name.base in right]
    is_likelihood = any(name.base in [item.name.base for item in density.given] for name in varied)
    if is_likelihood and not any(item.name.base in [name.base for name in varied] for item in values):
        return _spelled(varied, right)
    parameters = [item.name for item in density.given if item.name.stem[0] == "\\" and item.name.base in right]
    if parameters and not any(item.name.stem[0] == "\\" or item.name.stem.lower() in "wzc" for item in density.values):
        return _spelled(parameters, right)
    if not density.given and varied:
        return _spelled(varied, right)
    return tuple(
        item.value[0].text if item.value and item.value[0].kind == "letter" else _spelled([item.name], right)[0]
        for item in values
        if not item.value or item.value[0].kind == "letter"
    )


def _spelled(names: list[Name], used: dict[str, Name]) -> tuple[str, ...]:
    """A parameter `μ` that the formula has only as `μ_k` is named as one member."""
    members = (
        used[name.base] if not name.indices and name.base in used and used[name.base].indices else name
        for name in names
    )
    return tuple(dict.fromkeys(name.latex for name in members))


def is_objective(draft: Draft) -> bool:
    """Whether the chain is about a log-likelihood, or about something else to be optimised."""
    head = unwrapped(tokens_of(draft.head))
    head = head[1:] if has(head[:1], ["-"]) else head
    target = target_of(head, draft.lexicon)
    if target and target.is_instance(draft.view, draft.view.scope.definition(target.call.name)) and not target.wrapper:
        return False
    return bool(head) and (
        is_logarithm(draft)
        or bool(target and (target.call.name.stem in _OBJECTIVES or wording.OBJECTIVE.search(draft.words)))
    )


def is_logarithm(draft: Draft) -> bool:
    head = [token for token in tokens_of(draft.head)[:3] if token.sign != "-" and token.kind != "number"]
    return bool(head) and (head[0].word in ("log", "ln") or head[0].is_letter(r"\ell"))


def has_only_varying_terms(side: str, varying: tuple[str, ...], draft: Draft) -> bool:
    """An author who drops the constants drops them all: one that is left and is wrong is a slip."""
    bases = {name.base for each in varying for name in draft.lexicon.names(each)}
    terms = [written(term) for term in split(tokens_of(side), "+", "-") if term]
    keeps_pi = re.search(r"\\pi(?![_a-z}])", side) and r"\pi" not in bases
    return not keeps_pi and all(bases & draft.view.depends(term).keys() for term in terms)
