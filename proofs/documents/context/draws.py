"""Random variables introduced in words: "i.i.d. N(μ, σ²)", "Gaussian with mean m and covariance S"."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from derive.reader.tokens import has, split
from derive.tree.distributions import DISTRIBUTIONS
from proofs.documents.context.properties import F, Mention
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, Scope, View
from proofs.documents.context.terms import Call, Lexicon, Name, tokens_of, written
from proofs.documents.source.sentences import Unit

_ALIASES = {alias for kind in DISTRIBUTIONS.values() for alias in kind.aliases.split()} | {"mvn", "binom"}
_VALUE = rf"(?:{F}|zero|\d+)"
_NORMAL = re.compile(r"\b(?:gaussian|normal(?:ly)?)\b", re.IGNORECASE)
_MEAN = re.compile(
    rf"\b(?:mean|expectation|expected value)(?: vector)? (?P<value>{_VALUE})|(?P<zero>zero[- ]mean|cent(?:er|r)ed)"
)
_SPREAD = re.compile(
    rf"\b(?P<kind>variance|covariance|precision|standard deviation)(?: matrix)? (?P<value>{_VALUE})"
    rf"|(?P<unit>unit variance)"
)
_NAMED = re.compile(
    r"\b(?P<family>bernoulli|poisson|exponential|geometric|categorical|gamma|beta|binomial|dirichlet|laplace)\w*\b"
    rf"[^⟦]{{0,50}}?(?P<first>parameters?|rate|mean|probability|probabilities|shape|location) (?P<one>{_VALUE})"
    rf"(?:,? and (?P<second>rate|scale|(?:success )?probability)? ?(?P<two>{_VALUE}))?",
    re.IGNORECASE,
)
_ONE_DRAW = re.compile(
    r"\b(?:one|a|a single|a new|a fresh|a random) (?:draw|sample|point|observation) (?:drawn )?from\b"
)
_UNDER_LAW = re.compile(
    r"(?P<sign>E\}?)\s*_\s*(?:(?P<bare>[pq])|\{\s*(?:(?P<variable>[^~_]{1,20}?)\s*\\sim\s*)?(?P<law>[pq])\s*\})"
)
_BARE_DIVERGENCE = re.compile(
    r"(?<=[(\[])\s*([pq])((?:\s|\\[,;!]|\\middle)*(?:\\\||\|\||\\Vert|\\parallel)(?:\s|\\[,;!])*)"
    r"([pq])(?=\s*(?:\\right)?[)\]])"
)
_NO_VARIANCE = re.compile(
    r"(?:(?:Here|is|the|a|its|known|noise|prior) +)*(precision|standard deviation)(?: matrix)?\W*"
)
_UNNAMED = re.compile(r"\b(?:given|conditional on|conditioned on|within)\b[^⟦]{0,30}⟦\d+⟧.*")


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
    words = _UNNAMED.sub("", mention.after) if "with probability" in mention.after else mention.after
    noise = mention.before if re.search(r"variables?|noise|errors?|samples?|draws?", mention.before) else ""
    for call in (call for call in mention.calls if call.arguments is None):
        name = call.name
        chance = re.search(rf"(?:equals?|is|to) (⟦\d+⟧|1) with probability {F}", words)
        if chance and (weights := scope.lexicon.plain(tokens_of(sentence.formula(chance[2])))):
            value = _value(chance[1], sentence)
            if value.strip() != "1" or not re.search(
                r"-\s*1", " ".join(each.text.string for each in sentence.formulas)
            ):
                yield from _label(call, value, weights.name, ranges)
            yield from _component(name, value, mention, sentence, scope, ranges)
        elif _ONE_DRAW.search(words) and not name.indices and not _law(words, sentence):
            yield from _one_more(name, scope)
        elif law := _law(f"{noise} {words}", sentence):
            yield draw(call, law, ranges)
        elif not _NORMAL.search(words) and re.search(r"random|has|have|with|i\.?i\.?d", f"{noise} {words}"):
            if law := _normal(f"{noise} {words}", sentence):
                yield draw(call, law, ranges, assumed=f"{name.latex} is normal (only its mean and variance are given)")


def unnamed_mentions(sentence: Unit, formulas: Iterable[str], lexicon: Lexicon) -> Iterator[Mention]:
    """Where the variable does not stand before what is said of it: "the noise is …", "a Beta(a, b) prior on θ"."""
    words = sentence.words
    for match in re.finditer(
        rf"(?P<law>{F}) (?:prior|distribution) (?:on|for|over) (?:the \w+ )?⟦(?P<name>\d+)⟧", words
    ):
        if call := lexicon.plain(tokens_of(sentence.formula(match["name"]).strip(" .,"))):
            yield Mention((call,), "", f" is {match['law']}", match.start(), match.end(), {})
    for match in re.finditer(rf"(?:prior|distribution) (?:on|for|over|of) (?:the \w+ )?{F}( is .{{0,120}})", words):
        if call := lexicon.plain(tokens_of(sentence.formula(match[1]))):
            yield Mention((call,), "", match[2], match.start(), match.end(), {})
    for match in re.finditer(rf"{F} (?:as|are|in|into|form|be) (?:the )?(row|column)s of (?:[a-z ]{{0,25}}){F}", words):
        if call := lexicon.plain(tokens_of(sentence.formula(match[3]).partition(r"\in")[0].strip(" .,"))):
            yield Mention((call,), "", f" has {match[2]}s ⟦{match[1]}⟧", match.start(), match.end(), {})
    noise = re.search(
        r"\b(?:noise|errors?|disturbances?)(?: terms?| vector)?((?: is| are| has| have| with| of) .*)", words
    )
    names = [
        name for formula in formulas for name in lexicon.names(formula) if name.stem in (r"\epsilon", r"\varepsilon")
    ]
    if noise and names:
        yield Mention(
            (Call(names[-1]),),
            "noise",
            f" {words[max(noise.start() - 30, 0) : noise.start()].rpartition('⟧')[2]}{noise[1]}",
            noise.start(),
            len(words),
            {},
        )


def unnamed_prior(sentence: Unit, scope: Scope) -> Iterator[Fact]:
    """In "the rate has a Gamma prior …", it is on the one parameter of the data that were drawn last."""
    clause = re.search(r"(?:[Tt]he prior is|\b(?:has|put|place|take|use|with) an? (?=\S+ prior))(.*)", sentence.words)
    draws = [fact for fact in scope.recent if fact.kind == "draw" and fact.problem == scope.problem]
    law = _law(clause[1], sentence) if clause and not re.search(r"prior (?:on|for|over)", clause[1]) else None
    if law and len(draws) == 1 and len(tokens := tokens_of(draws[0].body)) == 2:
        parameter = scope.lexicon.plain(tokens[1].inside)
        if parameter and not scope.definition(parameter.name) and parameter.name not in scope.lexicon.names(law):
            yield draw(parameter, law, {})


def _law(words: str, sentence: Unit) -> str | None:
    for mark in re.finditer(F, words):
        formula = sentence.formula(mark[1]).strip(" .,")
        if is_distribution(formula) and not has(tokens_of(formula)[-1].inside, ["given", ";"]):
            return formula
    if re.search(
        r"standard (?:normal|gaussian)s?\b(?! (?:pdf|cdf|density|cumul|distribution f))", words, re.IGNORECASE
    ):
        return r"\mathcal{N}(0, I)" if "vector" in words else r"\mathcal{N}(0, 1)"
    if _NORMAL.search(words):
        return _normal(words, sentence)
    if match := re.search(rf"uniform\w*[^⟦]{{0,30}}\b(?:on|over|in) (?:the interval )?{F}", words):
        return rf"\mathrm{{Uniform}}({sentence.formula(match[1]).strip(' .,')[1:-1]})"
    if match := _NAMED.search(words):
        family = match["family"].capitalize()
        one, two = (_value(match[group], sentence) for group in ("one", "two"))
        one = f"1/({one})" if family in ("Exponential", "Geometric") and match["first"] == "mean" else one
        two = f"1/({two})" if family == "Gamma" and match["second"] == "scale" else two
        return rf"\mathrm{{{family}}}({', '.join(filter(None, [one, two]))})"
    return None


def _normal(words: str, sentence: Unit) -> str | None:
    mean, spread = _MEAN.search(words), _SPREAD.search(words)
    if not (mean and spread):
        return None
    value = _value(spread["value"], sentence) or "1"
    forms = {"precision": "({})^{{-1}}", "standard deviation": "({})^2"}
    return rf"\mathcal{{N}}({_value(mean['value'], sentence) or 0}, {forms.get(spread['kind'], '{}').format(value)})"


def _value(words: str | None, sentence: Unit) -> str:
    """Of `σ² > 0` it is σ²."""
    if mark := re.fullmatch(F, words or ""):
        return (
            sentence.formulas[int(mark[1]) - 1].chains[0].sides[0].string
            if int(mark[1]) and sentence.formulas[int(mark[1]) - 1].chains
            else "0"
        )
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
    clause = _UNNAMED.search(sentence.words, mention.start)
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


def with_named_laws(side: str, view: View) -> str:
    """Where q = N(m, S), E_q[…] is over the one variable that nothing else accounts for."""

    def spell(match: re.Match[str]) -> str:
        facts = view.about(view.lexicon.names(match["law"] or match["bare"])[0])
        fact = next((each for each in facts if each.kind == "definition" and is_distribution(each.body)), None)
        if fact is None:
            return match[0]
        law = law_of_density("".join(fact.parameters), fact.body) if fact.parameters else fact.body
        known = view.depends(fact.body)
        free = fact.parameters or [
            each.latex
            for each in view.lexicon.names(side)
            if each.stem in ("z", "x", "w", r"\theta") and each.base not in known and not view.scope.definition(each)
        ]
        variable = match["variable"] or (free[0] if len(free) == 1 else "")
        return rf"{match['sign']}_{{{variable} \sim {law}}}" if variable and law else match[0]

    return _UNDER_LAW.sub(spell, side)


def with_points(side: str, view: View, words: str) -> str:
    """KL(q ‖ p) is KL(q(z) ‖ p(z)), if those are the problem's only densities and its words speak of no posterior."""
    if not _BARE_DIVERGENCE.search(side) or re.search("(?i)posterior|joint", words):
        return side
    stated = {fact.latex for letter in "pq" for fact in view.densities(letter) if fact.problem == view.problem}
    points = {each[1:] for each in stated}
    if len(stated) != 2 or len(points) != 1:
        return side
    point = points.pop()
    return _BARE_DIVERGENCE.sub(lambda match: f"{match[1]}{point}{match[2]} {match[3]}{point}", side)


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
    return next((match[1] for match in map(_NO_VARIANCE.fullmatch, said) if match), "")
