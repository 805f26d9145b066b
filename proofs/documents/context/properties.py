"""Hypotheses in words: "where Σ is positive definite", "the precisions α and β", "an n × d matrix X"."""

import re
from collections.abc import Generator, Iterator, Mapping
from typing import NamedTuple

from proofs.documents import wording
from proofs.documents.context.matrices import facts_about_array
from proofs.documents.context.mentions import Mention
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, Kind
from proofs.documents.context.terms import Call, Name
from proofs.documents.source.sentences import Unit, without_formulas
from proofs.documents.wording import F


class _Rule(NamedTuple):
    pattern: str
    kind: Kind
    template: str
    """`@` is the name, `#1` the first formula that the pattern takes."""
    implied: bool = False
    """The words do not state it outright."""


_ABOUT_THE_NOUN = [
    _Rule(r"positive[- ]semi-?[ ]?definite|non-?negative[- ]definite|\bp\.?s\.?d\b", "bound", r"@ \succeq 0"),
    _Rule(r"positive[- ]definite|\bs?\.?p\.?d\b(?!\.?f)", "bound", r"@ \succ 0"),
    _Rule(r"negative[- ]definite", "bound", r"-@ \succ 0"),
    _Rule(r"(?:anti|skew)-?symmetric", "constraint", r"@ = -{@}^\top"),
    _Rule(
        r"(?<!sample )(?:covariance|precision matri|information matri)\w*(?: matri\w+)?", "bound", r"@ \succ 0", True
    ),
    _Rule(r"(?:gram|kernel|scatter) matri\w+", "bound", r"@ \succ 0", True),
    _Rule(r"symmetric", "bound", r"@ \text{ symmetric}"),
    _Rule(r"orthonormal columns", "constraint", r"{@}^\top @ = I"),
    _Rule(
        r"(?:orthogonal|orthonormal|rotation)(?: matri\w+)?\W*$", "constraint", r"{@}^\top @ = I, \quad @ {@}^\top = I"
    ),
    _Rule(r"idempotent", "constraint", r"@ @ = @"),
    _Rule(r"(?:orthogonal )?projection(?: matrix)?\W*$", "constraint", r"{@}^\top @ = @"),
    _Rule(
        r"unit(?:[- ](?:length|norm))? (?:eigen)?(?:vectors?|length|norm|direction)", "constraint", r"{@}^\top @ = 1"
    ),
    _Rule(
        r"(?:positive|natural) (?:integer|number)s?(?<!positive number)(?<!positive numbers)",
        "shape",
        r"@ \in \mathbb{N}",
    ),
    _Rule(r"non-?negative integers?|\bcounts?$", "shape", r"@ \in \mathbb{N}_0"),
    _Rule(r"non-?negative", "bound", r"@ \ge 0"),
    _Rule(r"\bpositive\b(?! (?:class|label|example))", "bound", "@ > 0"),
    _Rule(r"^\W*(?:(?:is|are|be|all|strictly) )+negative\W*$", "bound", "@ < 0"),
    _Rule(r"\bbinary\b|indicators?\b|\bflags?\b", "bound", r"@ \in \{0, 1\}"),
    _Rule(
        r"(?:variance|precision|deviation|\brate|scale|bandwidth|temperature|step size|shape|concentration|strength"
        r"|lengthscale)s?(?: parameters?)?\W*$",
        "bound",
        "@ > 0",
        True,
    ),
    _Rule(r"probabilit(?:y|ies)\W*$", "bound", "0 < @ < 1", True),
    _Rule(rf"{F}-(?:dimensional|vectors?|dim\b)", "shape", r"@ \in \mathbb{R}^{#1}"),
    _Rule(rf"{F}[- ]by[- ]{F}", "shape", r"@ \in \mathbb{R}^{#1 \times #2}"),
    _Rule(rf"{F} (?:[a-z-]+ ){{0,3}}matri(?:x|ces)", "shape", r"@ \in \mathbb{R}^{#1}"),
    _Rule(rf"length[- ]{F}", "shape", r"@ \in \mathbb{R}^{#1}"),
    _Rule(r"\bmatri(?:x|ces)\W*$", "shape", r"@ \text{ matrix}", True),
    _Rule(r"(?<!row )\bvectors?\W*$", "shape", r"@ \text{ vector}", True),
    _Rule(r"\bscalars?\W*$|real numbers?\W*$", "shape", r"@ \in \mathbb{R}"),
]
_ABOUT_THE_CLAUSE = [
    _Rule(
        r"(?:either )?(?:⟦0⟧|0|zero) or (?:1|one|⟦\d+⟧)|(?:1|⟦\d+⟧) if .* (?:0|⟦0⟧) otherwise",
        "bound",
        r"@ \in \{0, 1\}",
    ),
    _Rule(r"between (?:0|zero|⟦0⟧) and (?:1|one)", "bound", "0 < @ < 1"),
    _Rule(rf"vectors? of (?:length|size|dimension) {F}", "shape", r"@ \in \mathbb{R}^{#1}"),
    _Rule(rf"(?:matrix of (?:size|shape|dimension)|^ ?is) {F}\W*$", "shape", r"@ \in \mathbb{R}^{#1}"),
    _Rule(rf"^\W*(?:(?:is|are|be|all|both|vectors?|points?|an?) )*in {F}", "shape", r"@ \in #1"),
    _Rule(r"with orthonormal columns", "constraint", r"{@}^\top @ = I"),
    _Rule(
        r"(?:logistic )?sigmoid(?: function)?\W*$|logistic function\W*$", "definition", r"@(a) := \frac{1}{1 + e^{-a}}"
    ),
]


def facts_from(mention: Mention, sentence: Unit, ranges: Mapping[str, str]) -> Iterator[Fact]:
    """Ends with what was not understood, if anything."""
    ranges = {**ranges, **mention.ranges}
    after = wording.DENIED.sub("", mention.after)
    for call in mention.calls:
        if call.name.letter in (r"\phi", r"\varphi", r"\Phi") and wording.NORMAL_FUNCTION.search(sentence.words):
            continue
        if mention.before.endswith("eigenvalue") and wording.EIGENVECTOR_OF.search(sentence.words):
            continue  # it is read with its eigenvector
        unread: list[str] = []
        for phrase in (wording.DENIED.sub("", mention.before), after):
            phrase = yield from _derived(phrase, call, sentence, ranges)
            for rule in _ABOUT_THE_CLAUSE:
                phrase = yield from _apply(rule, phrase, call, sentence, ranges)
            noun, *rest = wording.PREPOSITION.split(phrase, maxsplit=1)
            for adjectives in re.split(r" and |, ", noun):
                for rule in _ABOUT_THE_NOUN:
                    adjectives = yield from _apply(rule, adjectives, call, sentence, ranges)
                unread.append(adjectives)
            unread += [f"{unread.pop()} of {rest[0]}"] if rest else []
        yield Fact("described", (call.name,), " ".join([mention.before, mention.after]).strip())
        if call.arguments is not None and call.name.stem in "pqP":
            continue
        if special := wording.SPECIAL.search(" ".join(unread)):
            phrase = mention.after if special[0] in mention.after else mention.before
            yield Fact("doubt", (call.name,), without_formulas(phrase).strip(" ,.")[:70])


def _apply(
    rule: _Rule, phrase: str, call: Call, sentence: Unit, ranges: Mapping[str, str]
) -> Generator[Fact, None, str]:
    """Yields the rule's fact if it applies, and returns the words that are left."""
    match = re.search(rule.pattern, phrase, re.IGNORECASE)
    if match is None or (call.arguments is not None and rule.kind != "definition"):
        return phrase
    name, template = call.name, rule.template
    sizes = [sentence.formula(mark) for mark in match.groups()]
    if template.endswith("= I") and not name.is_capital:
        return phrase
    if template.endswith(r"\in #1") and not sizes[0].startswith(r"\mathbb"):
        return phrase
    if "matri" in rule.pattern and sizes and r"\times" not in sizes[0]:
        return phrase
    if r"\succ" in template and rule.implied and (call.squared or not name.is_capital):
        return phrase
    if template == "@ > 0" and rule.implied and name.is_capital:
        template = r"@ \succ 0" if name.bold or name.letter in (r"\Sigma", r"\Lambda") else template
    statement = template.replace("@", name.latex)
    for number, size in enumerate(sizes, 1):
        statement = statement.replace(f"#{number}", size)
    if rule.kind == "definition":
        yield Fact("definition", (name,), statement, statement.partition(":= ")[2], ("a",))
    else:
        yield Fact(rule.kind, (name,), for_all(statement, [name], ranges), assumed=statement * rule.implied)
    return (
        phrase[: match.start()] + phrase[match.end() :]
        if rule.kind != "shape" or not sizes
        else phrase[: match.start()]
    )


def _derived(phrase: str, call: Call, sentence: Unit, ranges: Mapping[str, str]) -> Generator[Fact, None, str]:
    """Yields what ties a name to its own entries or to another name, and returns the words that are left."""
    name = call.name
    if call.arguments is not None:
        return phrase
    if match := wording.SUMS_TO_ONE.search(phrase):
        yield from on_simplex(name, ranges, binary="hot" in match[0] or "1-of" in match[0])
        return wording.SUMS_TO_ONE.sub("", phrase)
    centred = wording.CENTRED.search(phrase)
    if centred and (name.indices or name.is_capital) and not wording.IS_RANDOM.search(phrase):
        total = rf"\sum_{{{name.indices[0]}}} {name.latex}" if name.indices else rf"{name.latex}^\top \mathbf{{1}}"
        yield Fact("constraint", (name,), for_all(f"{total} = 0", [name], ranges))
        phrase = phrase.replace(centred[0], "")
    if "indicator" in phrase and len(name.indices) == 2 and name.indices[1] in "kc":
        yield from on_simplex(name, ranges, binary=True)
    phrase = yield from facts_about_array(phrase, name, sentence, ranges)
    is_mean = name.stem.startswith(r"\bar") and not name.indices
    return wording.MEAN.split(phrase)[0] if is_mean else phrase


def on_simplex(name: Name, ranges: Mapping[str, str], binary: bool = False) -> Iterator[Fact]:
    """The entries along the last index are positive, or 0 and 1, and sum to 1."""
    if not name.indices or (binary and name.bold):
        entry = (
            f"{name.latex[:-1]} k}}"
            if name.indices and name.latex.endswith(f"{name.indices[-1]}}}")
            else f"{name.latex}_k"
        )
        if name.label or name.latex.endswith(")}"):
            return
        if not name.indices:  # a vector has its own length, whatever k runs over elsewhere
            entry, ranges = f"{name.latex}_j", {}
        name = name._replace(indices=(*name.indices, "k" if name.indices else "j"), latex=entry, bold=False)
    last = name.indices[-1]
    limits = rf"_{{{last}=1}}^{{{ranges[last]}}}" if ranges.get(last) else f"_{{{last}}}"
    bound = name.latex + (r" \in \{0, 1\}" if binary else " > 0")
    yield Fact("bound", (name,), for_all(bound, [name], ranges), assumed=bound)
    yield Fact("constraint", (name,), for_all(rf"\sum{limits} {name.latex} = 1", [name], ranges))
