"""A relation about a density or a distribution: a part of the model, or a claim about the model."""

from derive.reader.tokens import has, split
from proofs.documents import wording
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.targets import density_of
from proofs.documents.context.densities import Density, densities_in, is_abstract, is_modelled
from proofs.documents.context.draws import draw, is_distribution, law_of_density
from proofs.documents.context.expansion import defined_density
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import has_constant, tokens_of, written
from proofs.documents.context.view import View


def defines_density(draft: Draft, scope: Scope) -> bool:
    """Whether the left side is a density, or its logarithm, that the right side gives its meaning."""
    found = density_of(tokens_of(draft.left.string), draft.lexicon)
    if found is None or draft.sign.kind not in ("=", ":=", "propto"):
        return False
    (density, latex, template), view, right = found, draft.view, draft.right.string
    is_exact = draft.sign.kind != "propto" and not has_constant(right)
    is_known, is_rule = _is_known(density, right, view, is_exact), _is_probability_rule(density, right, view)
    is_claim = is_known or is_rule or (is_modelled(density, view) and not _restates_model(density, right, view))
    if is_exact and not is_known and not wording.ASKS.search(draft.words):
        head = density.head._replace(stem=density.family, label="", indices=())
        fact = Fact("density", (head,), latex, template.format(right), assumed="a rule of probability" * is_rule)
        scope.add(fact, introduces=False)
        if not is_claim and template == "{}":
            _add_draw(density, draft, scope)
    if not is_claim:
        draft.label("definition", tentative=is_modelled(density, view))
    return not is_claim or not draft.earlier


def is_derived_law(draft: Draft, fact: Fact) -> bool:
    """Whether `… ~ …` is about something whose distribution follows from what is known."""
    view, base = draft.view, fact.subject.base
    kinds = {each.kind for each in view.about(fact.subject) if each.problem == view.problem}
    if wording.LET.search(draft.last_words(2)):
        return False
    if "definition" in kinds:
        return view.has_draw(fact.subject.latex)
    _, *given = split(tokens_of(draft.left.string), "given")
    later = [each for tokens in given for each in view.select(written(tokens)) if each.kind == "draw"]
    is_cause = any(name.base == base for each in later if each.subject.base != base for name in view.mentioned(each))
    return is_cause and "draw" in kinds


def _is_known(density: Density, right: str, view: View, is_exact: bool) -> bool:
    """Whether this problem has defined the density, and the right side brings no new names to it."""
    defined = defined_density(density, view)
    if defined is None or defined[0].problem != view.problem:
        return False
    known = {*view.depends(defined[0].body), *(item.name.base for item in density.items), "p", "q"}
    return not is_exact or view.depends(right).keys() <= known or is_abstract(right, view)


def _is_probability_rule(density: Density, right: str, view: View) -> bool:
    """Whether the right side is made of the same letter's densities of the same variables, as in Bayes' rule."""
    others = list(densities_in(tokens_of(right), view.lexicon))
    ours = {item.variable: (len(item.name.indices), item.is_list) for item in density.items}
    theirs = [item for each in others for item in each.items]
    is_split = any(
        item.variable in ours and ours[item.variable] != (len(item.name.indices), item.is_list) and not item.value
        for item in theirs
    )
    is_same_letter = any(each.family == density.family for each in others)
    is_product = has(tokens_of(right), ["prod", "..."])
    has_all = {item.variable for item in density.values} <= {item.variable for item in theirs}
    return is_same_letter and has_all and not is_split and not is_product


def _restates_model(density: Density, right: str, view: View) -> bool:
    """A density whose variable was drawn in an earlier problem only, or by this very kind of statement."""
    draws = [fact for item in density.values for fact in view.about(item.name) if fact.kind == "draw"]
    return any(fact.problem != view.problem for fact in draws) and is_distribution(right) and not density.given


def _add_draw(density: Density, draft: Draft, scope: Scope) -> None:
    """p(x | θ) = N(x | μ, Σ) says how x is drawn, and q(z) = N(z | m, s²) what E_q means."""
    item, *others = density.values
    point = item.name.latex
    if others or item.value or not (law := law_of_density(point, draft.right.string)):
        return
    if density.family == "q" and not item.name.indices:
        name, _, parameters = law.partition("(")
        body = rf"{name}({point} \mid {parameters}"
        scope.add(Fact("definition", (density.head,), f"{density.head.latex}({point}) := {body}", body, (point,)))
    is_one_case = any(each.value or each.name.stem.startswith(r"\mathcal") for each in density.given)
    if density.family == "p" and not is_one_case and not scope.current(item.name.base, "draw"):
        scope.add(draw(item.name, law, draft.ranges))
