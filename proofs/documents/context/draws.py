"""Random variables introduced in words: "i.i.d. N(μ, σ²)", "Gaussian with mean m and covariance S"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from derive.reader.tokens import has, split
from derive.tree.distributions import DISTRIBUTIONS
from proofs.documents import wording
from proofs.documents.context.mentions import Mention
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, Scope
from proofs.documents.context.terms import Call, Name, tokens_of, written
from proofs.documents.context.view import View
from proofs.documents.source.sentences import Unit, formulas_of
from proofs.documents.wording import F

_CENTRED_SCALAR = re.compile(r"(?:N|\\mathcal\s*\{?N\}?)\s*\(\s*0\s*,\s*([^I+]+)\)")
_ALIASES = {alias for kind in DISTRIBUTIONS.values() for alias in kind.aliases.split()} | {"mvn", "binom"}


def is_distribution(latex: str) -> bool:
    tokens = tokens_of(latex)
    if len(tokens) < 2:
        return False
    is_named = tokens[0].word in _ALIASES or tokens[0].is_letter(r"\mathcal{N}", "N", r"\mathcal{U}", r"\chi")
    has_parameters = len(tokens) == 2 and tokens[1].sign in ("()", "[]", "(]", "[)")
    return (
        is_named and tokens[0].text != "exp" and (has_parameters or (tokens[0].is_letter(r"\chi") and len(tokens) <= 6))
    )


def draw(name: Call | Name, law: str, ranges: Mapping[str, str], given: str = "", assumed: str = "") -> Fact:
    subject = name.name if isinstance(name, Call) else name
    statement = name.latex + (rf" \mid {given}" if given else "") + rf" \sim {law}"
    return Fact("draw", (subject,), for_all(statement, [subject], ranges), law, assumed=assumed)


def draws_from(mention: Mention, sentence: Unit, scope: Scope, ranges: Mapping[str, str]) -> Iterator[Fact]:
    ranges = {**ranges, **mention.ranges}
    words = wording.GIVEN_ITS_LABEL.sub("", mention.after) if "with probability" in mention.after else mention.after
    noise = (
        mention.before if wording.RANDOM_NOUN.search(mention.before) or wording.NAMES_LAW.match(mention.before) else ""
    )
    for call in (call for call in mention.calls if call.arguments is None):
        name = call.name
        chance = wording.WITH_PROBABILITY.search(words)
        if chance and (weights := scope.lexicon.plain(tokens_of(sentence.formula(chance[2])))):
            value = _value(chance[1], sentence)
            has_minus_one = re.search(r"-\s*1", " ".join(formulas_of([sentence])))
            if value.strip() != "1" or not has_minus_one:
                yield from _label(call, value, weights.name, ranges)
            yield from _component(name, value, mention, sentence, scope, ranges)
        elif wording.ONE_DRAW.search(words) and not name.indices and not _law(words, sentence):
            yield from _one_more(name, scope)
        elif law := _law(f"{noise} {words}", sentence):
            yield draw(call, _for_each_entry(law, name, mention, scope), ranges)
        elif not wording.NORMAL.search(words) and wording.HAS_MOMENTS.search(f"{noise} {words}"):
            if law := _normal(f"{noise} {words}", sentence):
                yield draw(call, law, ranges, assumed=f"{name.latex} is normal (only its mean and variance are given)")


def _for_each_entry(law: str, name: Name, mention: Mention, scope: Scope) -> str:
    """ "The errors are independent N(0, σ²)" is said of the entries of a vector, as the ε of y = Xβ + ε is."""
    scalar, lexicon = _CENTRED_SCALAR.fullmatch(law), scope.lexicon
    if name.indices or not scalar or not wording.INDEPENDENCE.search(mention.after):
        return law
    models = [fact.body for fact in scope.recent if fact.kind == "definition" and name.base in lexicon.bases(fact.body)]
    has_matrix = any(each.is_capital and not each.called for body in models[-1:] for each in lexicon.names(body))
    is_declared = any("^" in fact.latex for fact in scope.current(name.base, "shape")) and not name.is_capital
    return rf"\mathcal{{N}}(0, {scalar[1]} I)" if has_matrix or is_declared else law


def unnamed_prior(sentence: Unit, scope: Scope) -> Iterator[Fact]:
    """In "the rate has a Gamma prior …", it is on the one parameter of the data that were drawn last."""
    clause = wording.THE_PRIOR.search(sentence.words)
    draws = [fact for fact in scope.recent if fact.kind == "draw" and fact.problem == scope.problem]
    law = _law(clause[1], sentence) if clause and not wording.PRIOR_ON.search(clause[1]) else None
    if law and len(draws) == 1 and len(tokens := tokens_of(draws[0].body)) == 2:
        parameter = scope.lexicon.plain(tokens[1].inside)
        if parameter and not scope.definition(parameter.name) and parameter.name not in scope.lexicon.names(law):
            yield draw(parameter, law, {})


def _law(words: str, sentence: Unit) -> str | None:
    for mark in re.finditer(F, words):
        formula = sentence.formula(mark[1])
        if is_distribution(formula) and not has(tokens_of(formula)[-1].inside, ["given", ";"]):
            return formula
    if wording.STANDARD_NORMAL.search(words):
        return r"\mathcal{N}(0, I)" if "vector" in words else r"\mathcal{N}(0, 1)"
    if wording.NORMAL.search(words):
        return _normal(words, sentence)
    if match := wording.UNIFORM_ON.search(words):
        return rf"\mathrm{{Uniform}}({sentence.formula(match[1])[1:-1]})"
    if (match := wording.CALLED_LAW.search(words)) and match["family"].lower() in _ALIASES:
        values = (_value(each.strip(), sentence) for each in match["parameters"].split(","))
        return rf"\mathrm{{{match['family']}}}({', '.join(values)})"
    if match := wording.NAMED_LAW.search(words):
        family = match["family"].capitalize()
        one, two = (_value(match[group], sentence) for group in ("one", "two"))
        one = f"1/({one})" if family in ("Exponential", "Geometric") and match["first"] == "mean" else one
        two = f"1/({two})" if family == "Gamma" and match["second"] == "scale" else two
        parameters = [one, two][: len(DISTRIBUTIONS[family.lower()].parameters)]
        return rf"\mathrm{{{family}}}({', '.join(filter(None, parameters))})"
    return None


def _normal(words: str, sentence: Unit) -> str | None:
    mean, spread = wording.WITH_MEAN.search(words), wording.WITH_SPREAD.search(words)
    if not (mean and spread):
        return None
    value = _value(spread["value"], sentence) or "1"
    forms = {"precision": "({})^{{-1}}", "standard deviation": "({})^2"}
    return rf"\mathcal{{N}}({_value(mean['value'], sentence) or 0}, {forms.get(spread['kind'], '{}').format(value)})"


def _value(words: str | None, sentence: Unit) -> str:
    if mark := re.fullmatch(F, words or ""):
        return sentence.subject(mark[1])
    return "0" if words == "zero" else words or ""


def _label(call: Call, value: str, weights: Name, ranges: Mapping[str, str]) -> Iterator[Fact]:
    if weights.indices == (value.strip(),):
        yield draw(call, rf"\mathrm{{Categorical}}({weights.stem})", ranges)
    elif value.strip() == "1":
        yield draw(call, rf"\mathrm{{Bernoulli}}({weights.latex})", ranges)


def _component(
    label: Name, value: str, mention: Mention, sentence: Unit, scope: Scope, ranges: Mapping[str, str]
) -> Iterator[Fact]:
    """In "given its label the point is Gaussian …", the point is the family of data that was declared last."""
    clause = wording.GIVEN_ITS_LABEL.search(sentence.words, mention.start)
    law = _law(clause[0], sentence) if clause else None
    points = [fact for fact in scope.recent if fact.kind == "shape" and fact.subject.base != label.base]
    points = [fact for fact in points if fact.subject.indices == label.indices]
    if law and points:
        yield draw(points[-1].subject, law, ranges, f"{label.latex} = {value}")


def _one_more(name: Name, scope: Scope) -> Iterator[Fact]:
    """One draw more from the model of the family with the same letter."""
    pending, done = [name], set[str]()
    for each in pending:
        facts = [fact for fact in scope.about(each.base) if fact.subject.indices and fact.kind in ("draw", "shape")]
        if each.base in done or not any(fact.kind == "draw" for fact in facts):
            continue
        done.add(each.base)
        for fact in facts:
            index = fact.subject.indices[0]
            statement = re.sub(rf"_(?:\{{\s*{index}\s*\}}|{index})", " ", fact.latex.partition(r", \quad")[0])
            yield Fact(fact.kind, (fact.subject._replace(indices=()),), statement, fact.body)
            pending += [other for other in scope.lexicon.names(fact.latex) if other.indices == (index,)]


def law_of_density(point: str, density: str) -> str | None:
    """N(m, S), of N(x | m, S) at the point x."""
    tokens = tokens_of(density)
    if not is_distribution(density) or len(tokens) != 2:
        return None
    first, *parameters = split(tokens[1].inside, "given", ";")
    if not parameters:
        return density
    return f"{written(tokens[:1])}({written(parameters[0])})" if written(first) == point else None


def as_described(fact: Fact, view: View) -> Fact:
    """The τ of N(μ, τ) is no variance if the words call it a precision or a standard deviation."""
    tokens = tokens_of(fact.body) if fact.kind == "draw" else ()
    is_normal = len(tokens) == 2 and (tokens[0].is_letter(r"\mathcal{N}", "N") or tokens[0].word == "normal")
    parameters = split(tokens[1].inside, ",") if is_normal else []
    spread = view.lexicon.plain(parameters[1]) if len(parameters) == 2 else None
    if spread is None or spread.squared or not (noun := spread_noun(spread.name, view, fact.problem)):
        return fact
    law = rf"\mathcal{{N}}({written(parameters[0])}, {{{spread.latex}}}^{{{-1 if noun == 'precision' else 2}}})"
    return replace(fact, latex=fact.latex.replace(fact.body, law), body=law)


def spread_noun(name: Name, view: View, problem: int) -> str:
    """The words "precision" or "standard deviation", if that is what the problem calls it."""
    said = [fact.latex for fact in view.about(name) if fact.kind == "described" and fact.problem == problem]
    return next((match[1] for match in map(wording.NO_VARIANCE.fullmatch, said) if match), "")
