"""The hypotheses of a step: what is in force and bears on it, with what the author plainly means besides."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from derive.printer import latex
from derive.reader.tokens import letters_in
from derive.tree import nodes as t
from proofs.documents.argument.drafts import Draft
from proofs.documents.cases.attempts import Attempt
from proofs.documents.cases.gaps import plain_name
from proofs.documents.context.draws import as_described
from proofs.documents.context.meanings import NOISE, is_normalised, is_observation
from proofs.documents.context.properties import on_simplex
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import GIVEN, Fact, bounded, shaped
from proofs.documents.context.terms import Name, has_chance, tokens_of
from proofs.documents.context.view import View

_CHANCE = re.compile(r"(?<![A-Za-z])[pP]\s*(?:\\left)?\(|\\mid")
_DRAWN_IN_SUBSCRIPT = re.compile(r"_\{\s*(\\?[A-Za-z]+)\s*\\sim")
_MULTIPLIERS = (r"\lambda", r"\nu")
_MEMBERSHIP = r"\check{I}"
_OVER_SET = re.compile(
    r"(\\sum|\\prod)(?:\\limits)?_\{\s*([a-z])\s*\\in\s*(?:\\mathcal\s*\{[A-Z]\}|[A-Z])(?:_(\w)|_\{(\w)\})?\s*\}"
)


def facts_for(draft: Draft, *formulas: str, instead: Iterable[Fact] = ()) -> list[Fact]:
    """What is given `instead` stands for everything about its subject."""
    view = draft.view
    moved = [call.name for each in formulas for call in draft.lexicon.differentiated(tokens_of(each))]
    instead = [*instead, *_factorisations(draft, formulas)] or _freed(moved, view)
    facts = [
        as_described(each, view) for fact in view.select(*formulas, instead=instead) for each in _released(fact, draft)
    ]
    facts = [fact for fact in facts if not _is_set_aside(fact, draft, formulas, instead, bool(moved))]
    if any(fact.kind == "draw" for fact in facts):
        facts += _as_matrices(facts)
    if draft.passage.has_multiplier and any(name.stem in _MULTIPLIERS for name in moved):
        facts = [fact for fact in facts if fact.kind != "constraint"]  # the derivative is the constraint itself
    names = [name for formula in formulas for name in draft.lexicon.names(formula)]
    names += [name for fact in facts for name in view.mentioned(fact)]
    facts += list(_unsaid(facts, names, draft))
    facts = [replace(fact, latex=over_members(fact.latex)) if fact.kind == "definition" else fact for fact in facts]
    if any(_MEMBERSHIP in each for each in (*formulas, *(fact.latex for fact in facts))):
        name = Name(_MEMBERSHIP, "", ("i", "j"), False, _MEMBERSHIP + "_{i, j}")
        facts.append(bounded(name, rf"{name.latex} \in \{{0, 1\}}"))
    return facts + list(_namesakes(facts, names, draft, any(map(_CHANCE.search, formulas))))


def _factorisations(draft: Draft, formulas: Sequence[str]) -> Iterator[Fact]:
    """A = L Lᵀ stands for what else is known of A in a step that has L."""
    view = draft.view
    for fact in draft.provisional:
        if fact.kind == "definition" and fact.explains and view.about(fact.subject):
            factors = {name.base for name in view.mentioned(fact)} - view.depends(fact.subject.latex).keys()
            if factors & draft.lexicon.bases(*formulas):
                yield fact


def _freed(moved: Sequence[Name], view: View) -> list[Fact]:
    """A defined name that is the only variable of differentiation is a variable."""
    if len({name.base for name in moved}) != 1:
        return []
    is_defined = any(fact.kind == "definition" and fact.parameters is None for fact in view.about(moved[-1]))
    return [Fact("described", (moved[-1],))] if is_defined else []


def _is_set_aside(fact: Fact, draft: Draft, formulas: Sequence[str], instead: Sequence[Fact], is_moved: bool) -> bool:
    """How a variable came about does not count where the step draws it anew, or takes it for given data."""
    drawn = {match[1] for formula in formulas for match in _DRAWN_IN_SUBSCRIPT.finditer(formula)}
    if fact.subject.latex in drawn and fact.problem not in (GIVEN, draft.view.problem):
        return True
    if fact.kind == "draw":  # an estimate is made of the data
        solved = {each.subject.base for each in instead if each.kind == "definition"}
        return bool(solved & draft.lexicon.bases(fact.body)) and not any(map(has_chance, map(tokens_of, formulas)))
    if fact in instead or not is_observation(fact, draft.view):
        return False
    is_about_data = any(_CHANCE.search(each) or has_chance(tokens_of(each)) for each in formulas)
    has_noise = any(name.stem in NOISE for formula in formulas for name in draft.lexicon.names(formula))
    is_inference = is_moved or instead or draft.sign.kind == "propto" or "const" in draft.claim or "arg" in draft.claim
    return bool(is_inference) and not (is_about_data or has_noise)


def _as_matrices(facts: Sequence[Fact]) -> list[Fact]:
    """What is positive definite is a matrix, which a draw does not show."""
    known = {fact.subject.base for fact in facts if fact.kind in ("shape", "definition", "draw")}
    definite = [fact.subject for fact in facts if fact.kind == "bound" and r"\succ" in fact.latex]
    return [shaped(name, "matrix", assumed=" ") for name in definite if name.base not in known]


def _unsaid(facts: Sequence[Fact], names: Sequence[Name], draft: Draft) -> Iterator[Fact]:
    """Customary signs, the shapes that earlier steps have shown, and that the N beside N_k is a size."""
    stated = {(name.base, fact.kind) for fact in facts for name in fact.subjects if fact.is_hypothesis}
    parameters = {parameter for fact in facts for parameter in fact.parameters or ()}
    defined = {fact.subject.latex for fact in facts if fact.kind == "definition"}
    sliced = draft.lexicon.bases(
        *(fact.latex.partition(":=")[0] for fact in facts if fact.kind == "constraint" and fact.body)
    )
    families = {name.stem for name in names if name.indices}
    for key, name in {(name.base, len(name.indices)): name for name in names}.items():
        kinds = {kind for base, kind in stated if base == name.base}
        if not kinds & {"bound", "definition", "draw"} and (bound := _customary_bound(name, draft)):
            yield bounded(name, bound, assumed=bound)
        elif not kinds and name.latex not in parameters and name.base not in sliced and key in draft.passage.shapes:
            yield draft.passage.shapes[key]
        if name.latex in draft.passage.sizes - defined and name.stem in families:
            yield Fact("shape", (name,), rf"{name.latex} \in \mathbb{{N}}")


def over_members(latex: str) -> str:
    """A sum over the members of an unknown set is one over all indices, with an arbitrary indicator."""
    return _OVER_SET.sub(
        lambda match: rf"{match[1]}_{{{match[2]} : {_MEMBERSHIP}_{{{match[2]}, {match[3] or match[4] or 1}}} = 1}}",
        latex,
    )


def _released(fact: Fact, draft: Draft) -> Iterator[Fact]:
    """Of a quantity that is held fixed, only its range is known."""
    if not fact.fixed:
        yield fact
    elif is_normalised(fact):
        yield from on_simplex(fact.subject, draft.passage.ranges)
    else:
        yield Fact("described", fact.subjects, "held fixed", assumed=f"{fact.subject.latex} is held fixed")


def _customary_bound(name: Name, draft: Draft) -> str:
    if not draft.lexicon.indices.issuperset(name.indices) or any(
        fact.kind == "draw" for fact in draft.view.about(name)
    ):
        return ""
    if name.stem.startswith(r"\check"):
        return ""
    if name.letter == r"\Sigma" and len(name.indices) < 2:
        return rf"{name.latex} \succ 0"
    is_weight = name.letter == r"\pi" and len(name.indices) == 1
    is_deviation = name.letter == r"\sigma" and len(name.indices) < 2 and not (name.bold or name.called)
    return f"{name.latex} > 0" if is_weight or is_deviation else ""


def _namesakes(facts: Sequence[Fact], names: Sequence[Name], draft: Draft, is_about_chance: bool) -> Iterator[Fact]:
    """In m_k = wᵀ**m**_k the bold letter is another name, and **x** beside **x**_n is one more vector."""
    families = {name.base for name in names if name.bold and name.indices and name.stem.lstrip("\\")[0].islower()}
    stated = {
        fact.subject.base
        for fact in facts
        if fact.is_hypothesis and (not fact.subject.indices or (fact.kind == "draw" and is_about_chance))
    }
    for name in dict.fromkeys(names):
        if name.bold and not name.indices and not name.called and name.base in families - stated:
            yield Fact("shape", (name,), rf"{name.latex.rstrip(chr(39))} \text{{ vector}}")
    for fact in facts:
        if fact.kind == "definition" and not fact.subject.bold:
            for name in draft.view.mentioned(fact):
                if name.bold and name.base == fact.subject.base:
                    yield shaped(name, "vector")


def remember_shapes(found: Attempt, draft: Draft) -> None:
    """What this step shows to be an array is one in the later steps too, where its use may not show it."""
    arrays = {plain_name(each): each for each in found.problem.hypotheses.symbols} if found.problem else {}
    declared = {
        name.base for fact in found.facts if fact.kind in ("shape", "definition", "draw") for name in fact.subjects
    }
    formulas = [*found.sides, *(fact.body for fact in found.facts if fact.kind == "definition")]
    for name in (name for formula in formulas for name in draft.lexicon.names(formula)):
        symbol = None if name.called or name.base in declared else arrays.get(name.base)
        is_member = (
            symbol and len(name.indices) == len(symbol.family) and draft.lexicon.indices.issuperset(name.indices)
        )
        if symbol and symbol.axes and is_member:
            shape = "matrix" if len(symbol.axes) == 2 else "vector"
            fact = shaped(name, shape, assumed=f"{name.latex} is a {shape}")
            key = (name.base, len(name.indices))
            draft.passage.shapes[key] = _sized(name, symbol, found, draft) or draft.passage.shapes.get(key, fact)


def _sized(name: Name, symbol: t.Symbol, found: Attempt, draft: Draft) -> Fact | None:
    """If the document itself has letters for all the sizes."""
    stated = {letter for each in found.case.given for letter in letters_in(tokens_of(each))}
    stated -= draft.lexicon.indices - draft.passage.sizes
    sizes = [latex(size) for size in symbol.axes]
    if not stated.issuperset(sizes):
        return None
    statement = rf"{name.latex} \in \mathbb{{R}}^{{" + r" \times ".join(sizes) + "}"
    return Fact("shape", (name,), for_all(statement, [name], {}), assumed=statement)
