"""Hypotheses in words: "where Σ is positive definite", "the precisions α and β", "an n × d matrix X"."""

import re
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from derive.reader.tokens import Tokens, has, is_just, split
from proofs.documents.context.ranges import for_all
from proofs.documents.context.scope import Fact, Kind
from proofs.documents.context.terms import Call, Lexicon, Name, tokens_of, written
from proofs.documents.source.sentences import Unit

F = r"⟦(\d+)⟧"
_INDEXED = Lexicon("ijkn")
_JOINT = re.compile(r"(?:, and |, | and )")
_COPULA = re.compile(
    r"(?:'s)?,? ?(?:\((?:which |that )?)?(?:(?:which|that|are all|is also|to|will|must|can) )?"
    r"(?:is|are|be|being|denotes?|represents?|stands? for|equals?|gives?|counts|has|have|takes?|sums?|adds?|follows?"
    r"|contains?|satisf\w+)\b"
    r"|,? (?:the|an?|its|their|equal to|i\.i\.d|iid|drawn|sampled|independent|with (?:rows|columns|eigenvalues"
    r"|orthonormal|mean"
    r"|zero|unit|entries))\b"
    r"| (?:positive|non-?negative|symmetric|lower|upper|diagonal|orthogonal|orthonormal|invertible|binary|Gaussian"
    r"|standard)\b"
)
_LAW_FOLLOWS = re.compile(
    r"(?: (?!and|so|then|is|are)[\w-]+){1,7}?(?= (?:is|are|follows|has) (?:an? |then |independent )?(?:[Gg]aussian"
    r"|[Nn]ormal|Poisson|[Bb]inomial|Bernoulli|[Gg]eometric|[Ee]xponential|[Uu]niform))"
)
_NEXT_CLAUSE = re.compile(
    r"(?:[,;] ?|,? (?:and|while|but) )(?:and |the |each |an? |[a-z-]+ ){0,4}?⟦\d+⟧(?: and ⟦\d+⟧)? (?:is|are|be|the|an?"
    r"|denotes?|has|have)\b"
    r"|[;:]|,? (?:so|then|where|hence|thus|because|since|and let|and we|we)\b"
)
_PREPOSITION = re.compile(r"\b(?:of|for|that|which|with|in|on|from|between|to|at|by|under|over|whose|if|when|as)\b")
_PHRASE_START = re.compile(
    r".*(?:[,;:(]|\b(?:of|for|that|with|in|on|from|to|at|by|under|over|if|when|as|is|are|be|and|the|an?|any|let|where"
    r"|has|have|given)\b)",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"\b(?:not|non-?(?=sym|diag|orth)|n't|no longer)(?: necessarily| assumed| to| be"
    r"| an?)* ?[\w-]+(?: (?:semi-?)?definite)?"
)
_SPECIAL = re.compile(
    r"ortho|eigen|singular|normali[sz]ed|cent(?:er|r)ed|standardi[sz]ed|diagonal|triangular|projecti|convex|concave|"
    r"monoton|increasing|decreasing|\bunit\b|whiten|stochastic|permutation|rotation|square root|uncorrelated|unbiased|"
    r"commut|perpendicular|parallel|zero[- ]mean|mean zero|minimi[sz]e[rs]|maximi[sz]e[rs]|optimal|solution|solves"
    r"|satisf\w+ \S|"
    r"\bones\b|identity|inverse|correlation|sorted|ordered|\beven\b|\bodd\b|integer",
    re.IGNORECASE,
)
"""Words that restrict a name. If no rule below takes them, a counterexample may be none."""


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
    _Rule(r"with orthonormal columns", "constraint", r"{@}^\top @ = I"),
    _Rule(
        r"(?:logistic )?sigmoid(?: function)?\W*$|logistic function\W*$", "definition", r"@(a) := \frac{1}{1 + e^{-a}}"
    ),
]
_SUMS_TO_ONE = re.compile(
    r"(?:sums?|summing|adds?|adding)(?: up)? to (?:one|1|unity|⟦\d+⟧)|probability (?:vector|simplex)|one-hot|1-of-"
    r"|mix(?:ing|ture) (?:weight|proportion|coefficient|probabilit)|class (?:priors?|probabilities)|responsibilit"
)
_CENTRED = re.compile(r"\bcent(?:er|r)ed\b(?! (?:at|on|around))|(?:zero|⟦0⟧) (?:sample |empirical )?mean|mean zero")
_STANDARD_NORMAL = re.compile(
    r"standard (?:normal|gaussian)(?:'s)? (?:pdf|cdf|density|cumulative|distribution function)", re.IGNORECASE
)


@dataclass(frozen=True)
class Mention:
    """Names that a sentence speaks of together."""

    calls: tuple[Call, ...]
    before: str
    """The noun phrase that they end."""
    after: str
    """What is said of them."""
    start: int
    end: int
    ranges: Mapping[str, str]


def listed_names(tokens: Tokens, lexicon: Lexicon) -> tuple[list[Call], dict[str, str]]:
    """Of `a, b` or of `x_1, …, x_n`, which is `x_i` with a range."""
    if has(tokens[:1], [r"\{\}"]) and (len(tokens) == 1 or tokens[1].sign == "_"):
        tokens = tokens[0].inside
    items = [item for item in split(tuple(each for each in tokens if each.sign != "."), ",") if item]
    if len(items) >= 3 and is_just(items[-2], "...") and len(items[-1]) == 3 and items[0][0].text == items[-1][0].text:
        letter, script, last = items[-1]
        end = written(last.contents[0].inside if script.sign == "^" else last.contents)
        index = "k" if end == "K" else "i"
        member = written([letter]) + (f"^{{({index})}}" if script.sign == "^" else f"_{index}")
        call = lexicon.plain(tokens_of(member))
        return ([call], {index: end}) if call and end else ([], {})
    calls = [lexicon.call(item) for item in items]
    return ([], {}) if None in calls else (list(filter(None, calls)), {})


def mentions_in(sentence: Unit, lexicon: Lexicon) -> Iterator[Mention]:
    words = sentence.words
    groups: list[tuple[int, int, list[Call], dict[str, str]]] = []
    for mark in re.finditer(F, words):
        chains = sentence.formulas[int(mark[1]) - 1].chains if int(mark[1]) else []
        subject = split(tokens_of(chains[0].sides[0].string), "given")[0] if chains else ()
        calls, ranges = listed_names(subject, lexicon)
        calls = [call for call in calls if not lexicon.is_index(call.name)]
        if not calls or re.match(r"-|th\b| by | matri", words[mark.end() :]):
            continue
        is_joined = bool(groups and _JOINT.fullmatch(words, groups[-1][1], mark.start()))
        is_joined = is_joined and not re.match(r" (?:is|has|denotes|represents)\b", words[mark.end() :])
        if is_joined and not re.search(r"\b(?:of|mean|with|on|to)\b ?$", words[: groups[-1][0]]):
            groups[-1] = (groups[-1][0], mark.end(), groups[-1][2] + calls, groups[-1][3] | ranges)
        else:
            groups.append((mark.start(), mark.end(), calls, ranges))
    for at, (start, end, calls, ranges) in enumerate(groups):
        before = _PHRASE_START.sub("", words[groups[at - 1][1] if at else 0 : start], count=1)
        is_object = (
            re.search(r"\b(?:of|(?<!here )(?<!now )on|to|from|between|by)(?: the)? $", words[:start])
            and "entr" not in words[:start][-20:]
        )
        after = _NEXT_CLAUSE.split(words[end:], maxsplit=1)[0] if _COPULA.match(words, end) and not is_object else ""
        if not after and not is_object and (later := _LAW_FOLLOWS.match(words, end)):
            after = _NEXT_CLAUSE.split(words[later.end() :], maxsplit=1)[0]
        parts = _JOINT.split(after)
        if len(calls) == len(parts) - ("respectively" in parts[-1] and len(parts[-1]) < 16) > 1 and re.match(
            r" are the\b", after
        ):
            yield from (
                Mention((call,), "", part, start, end, ranges) for call, part in zip(calls, parts, strict=False)
            )
        else:
            yield Mention(tuple(calls), before.strip(), after, start, end, ranges)


def facts_from(mention: Mention, sentence: Unit, ranges: Mapping[str, str]) -> Iterator[Fact]:
    """Ends with what was not understood, if anything."""
    ranges = {**ranges, **mention.ranges}
    after = _DENIED.sub("", mention.after)
    for call in mention.calls:
        if call.name.letter in (r"\phi", r"\varphi", r"\Phi") and _STANDARD_NORMAL.search(sentence.words):
            continue
        unread: list[str] = []
        for phrase in (_DENIED.sub("", mention.before), after):
            for rule in _ABOUT_THE_CLAUSE:
                phrase = yield from _apply(rule, phrase, call, sentence, ranges)
            phrase = yield from _derived(phrase, call, sentence, ranges)
            noun, *rest = _PREPOSITION.split(phrase, maxsplit=1)
            for adjectives in re.split(r" and |, ", noun):
                for rule in _ABOUT_THE_NOUN:
                    adjectives = yield from _apply(rule, adjectives, call, sentence, ranges)
                unread.append(adjectives)
            unread += [f"{unread.pop()} of {rest[0]}"] if rest else []
        yield Fact("described", (call.name,), " ".join([mention.before, mention.after]).strip())
        if call.arguments is not None and call.name.stem in "pqP":
            continue
        if special := _SPECIAL.search(" ".join(unread)):
            phrase = mention.after if special[0] in mention.after else mention.before
            yield Fact("doubt", (call.name,), re.sub(F, "…", phrase).strip(" ,.")[:70])


def _apply(
    rule: _Rule, phrase: str, call: Call, sentence: Unit, ranges: Mapping[str, str]
) -> Generator[Fact, None, str]:
    """Yields the rule's fact if it applies, and returns the words that are left."""
    match = re.search(rule.pattern, phrase, re.IGNORECASE)
    if match is None or (call.arguments is not None and rule.kind != "definition"):
        return phrase
    name, template = call.name, rule.template
    sizes = [sentence.formula(mark).strip(" .,") for mark in match.groups()]
    if template.endswith("= I") and not name.letter.lstrip("\\")[0].isupper():
        return phrase
    if "matri" in rule.pattern and sizes and r"\times" not in sizes[0]:
        return phrase
    if r"\succ" in template and rule.implied and (call.squared or not name.letter.lstrip("\\")[0].isupper()):
        return phrase
    if template == "@ > 0" and rule.implied and name.letter.lstrip("\\")[0].isupper():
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
    if match := _SUMS_TO_ONE.search(phrase):
        yield from on_simplex(call, ranges, binary="hot" in match[0] or "1-of" in match[0])
        return _SUMS_TO_ONE.sub("", phrase)
    is_capital = name.letter.lstrip("\\")[0].isupper()
    if (match := _CENTRED.search(phrase)) and not re.search("(?i)gauss|normal|varian|random|noise", phrase):
        if name.indices:
            yield Fact("constraint", (name,), for_all(rf"\sum_{{{name.indices[0]}}} {name.latex} = 0", [name], ranges))
        elif is_capital:
            yield Fact("constraint", (name,), rf"{name.latex}^\top \mathbf{{1}} = 0")
        phrase = phrase.replace(match[0], "") if name.indices or is_capital else phrase
    if (
        is_capital
        and not name.indices
        and re.search(
            r"(?<!block-)(?<!block )(?<!the )\bdiagonal(?: \w*)?(?: matrix)?(?:\W*$| of | with | and )", phrase
        )
    ):
        yield from diagonal(name, "positive" in phrase)
        return ""
    if not name.indices and (match := re.search(rf"(?:with|has) eigenvalues {F}", phrase)):
        listed = re.sub(r"\\[gl]eq?(?![a-z])|>", ",", re.sub(r"(?:\\geq?|>)\s*0\W*$", "", sentence.formula(match[1])))
        members, sizes = listed_names(tokens_of(listed), _INDEXED)
        for each in members:
            for index, size in sizes.items():
                yield Fact("constraint", (name,), rf"{name.latex} \in \mathbb{{R}}^{{{size} \times {size}}}")
                body = rf"\operatorname{{eig}}_{{{index}}}({name.latex})"
                yield Fact("definition", (each.name,), for_all(f"{each.latex} := {body}", [each.name], {}), body)
                return ""
    if "indicator" in phrase and len(name.indices) == 2 and name.indices[1] in "kc":
        yield from on_simplex(call, ranges, binary=True)
    if match := re.search(rf"\b(row|column)s?(?: is| are| equal to| given by)?(?: the \w+)? {F}", phrase):
        member = re.sub(r"\^\s*\{?\s*(?:T|\\top|\\intercal)\s*\}?|'", "", sentence.formula(match[2]).strip(" .,"))
        part = _INDEXED.plain(tokens_of(member))
        if part and len(part.name.indices) == 1 and not name.indices:
            yield Fact("shape", (name,), rf"{name.latex} \text{{ matrix}}", assumed=f"{name.latex} is a matrix")
            yield _slice(part.name, name.latex, match[1])
        return phrase
    if (match := re.search(rf"eigenvalues? of (?:the \w+ )?{F}", phrase)) and len(name.indices) == 1:
        body = rf"\operatorname{{eig}}_{{{name.indices[0]}}}({sentence.formula(match[1]).strip(' .,')})"
    elif (match := re.search(rf"\b(row|column)s? of (?:the [a-z ]{{0,20}})?{F}", phrase)) and len(name.indices) == 1:
        yield _slice(name, sentence.formula(match[2]).strip(" .,"), match[1])
        return ""
    elif name.stem.startswith(r"\bar") and not name.indices:
        return re.sub(r"(?:sample |empirical )?(?:mean|average).*", "", phrase)
    else:
        return phrase
    yield Fact("definition", (name,), for_all(f"{name.latex} := {body}", [name], ranges), body)
    return ""


def diagonal(name: Name, is_positive: bool) -> Iterator[Fact]:
    entries = rf"\check{{{name.stem}}}_{{0}}"
    yield Fact("constraint", (name,), rf"{name.latex} := \operatorname{{diag}}({entries})")
    if is_positive:
        yield Fact("bound", (name,), f"{entries} > 0")


def _slice(name: Name, matrix: str, kind: str) -> Fact:
    """Filed under the matrix: without it, the rows are any vectors."""
    index = name.indices[0]
    body = rf"({matrix}_{{{index},:}})^\top" if kind == "row" else rf"{matrix}_{{:,{index}}}"
    return Fact(
        "constraint", _INDEXED.names(matrix)[:1] or (name,), for_all(f"{name.latex} := {body}", [name], {}), body
    )


def on_simplex(call: Call, ranges: Mapping[str, str], binary: bool = False) -> Iterator[Fact]:
    """The entries along the last index are positive, or 0 and 1, and sum to 1."""
    name = call.name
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
