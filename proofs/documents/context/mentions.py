"""The names that a sentence speaks of, each with the phrase before it and what is said of it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from derive.reader.tokens import Tokens, has, is_just, split
from proofs.documents import wording
from proofs.documents.context.meanings import NOISE
from proofs.documents.context.terms import Call, Lexicon, tokens_of, written
from proofs.documents.source.sentences import Unit
from proofs.documents.wording import F

_JOINT = re.compile(r"(?:, and |, | and )")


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
    words, done = sentence.words, 0
    for group in _groups(sentence, lexicon):
        before = wording.PHRASE_START.sub("", words[done : group.start], count=1).strip()
        after, done = _said_of(group, words), group.end
        parts = _JOINT.split(after)
        count = len(parts) - ("respectively" in parts[-1] and len(parts[-1]) < 16)
        if len(group.calls) == count > 1 and re.match(r" are the\b", after):  # a and b are the shape and the rate
            yield from (
                replace(group, calls=(call,), after=part) for call, part in zip(group.calls, parts, strict=False)
            )
        else:
            yield replace(group, before=before, after=after)


def _groups(sentence: Unit, lexicon: Lexicon) -> list[Mention]:
    """The runs of names joined by commas and "and", without their words."""
    words, groups = sentence.words, list[Mention]()
    for mark in re.finditer(F, words):
        subject = split(tokens_of(sentence.subject(mark[1])), "given")[0]
        listed, ranges = listed_names(subject, lexicon)
        calls = tuple(call for call in listed if not lexicon.is_index(call.name))
        if not calls or wording.MODIFIES.match(words, mark.end()):
            continue
        last = groups[-1] if groups and _JOINT.fullmatch(words, groups[-1].end, mark.start()) else None
        if (
            last
            and not wording.SINGULAR_VERB.match(words, mark.end())
            and not wording.GOVERNS.search(words, 0, last.start)
        ):
            groups[-1] = replace(last, calls=last.calls + calls, end=mark.end(), ranges={**last.ranges, **ranges})
        else:
            groups.append(Mention(calls, "", "", mark.start(), mark.end(), ranges))
    return groups


def _said_of(group: Mention, words: str) -> str:
    """The clause that the names are the subject of."""
    if wording.TAKES_OBJECT.search(words, 0, group.start) and "entr" not in words[: group.start][-20:]:
        return ""
    start = group.end
    if wording.OWN_SUBJECT.match(words, start) or (len(group.calls) == 1 and words.startswith(", both", start)):
        return ""
    if not wording.COPULA.match(words, start):
        if not (later := wording.VERB_FOLLOWS.match(words, start)):
            return ""
        start = later.end()
    return wording.NEXT_CLAUSE.split(words[start:], maxsplit=1)[0]


def unnamed_mentions(sentence: Unit, formulas: Iterable[str], lexicon: Lexicon) -> Iterator[Mention]:
    """Where the variable does not stand before what is said of it: "the noise is …", "a Beta(a, b) prior on θ"."""
    words = sentence.words
    for pattern, said in wording.SAID_FIRST:
        for match in pattern.finditer(words):
            if call := lexicon.plain(tokens_of(sentence.subject(match["name"]))):
                yield Mention((call,), "", match.expand(said), match.start(), match.end(), {})
    names = [name for formula in formulas for name in lexicon.names(formula) if name.stem in NOISE]
    if names and (noise := wording.THE_NOISE.search(words)):
        adjectives = words[max(noise.start() - 30, 0) : noise.start()].rpartition("⟧")[2]
        yield Mention((Call(names[-1]),), "noise", f" {adjectives}{noise[1]}", noise.start(), len(words), {})
