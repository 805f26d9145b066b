"""Going through a document's headings, sentences and displays in order."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.reader.tokens import runs_in, split
from proofs.documents.argument.drafts import Passage
from proofs.documents.argument.roles import Argument
from proofs.documents.argument.statements import is_normalised
from proofs.documents.context import customs, wording
from proofs.documents.context.densities import densities_in
from proofs.documents.context.draws import draws_from, unnamed_mentions, unnamed_prior
from proofs.documents.context.parts import facts_about_parts
from proofs.documents.context.properties import Mention, facts_from, mentions_in
from proofs.documents.context.ranges import index_letters, stated_ranges, usual_ranges, usual_sizes
from proofs.documents.context.scope import PREAMBLE, Fact, Scope, View
from proofs.documents.context.terms import Lexicon, derivative_variables, primed_variable, tokens_of
from proofs.documents.source.pieces import PART_LEVEL, PROBLEM_LEVEL
from proofs.documents.source.sentences import Unit

_SIGNS = re.compile(r"[\s\\{]*(?:\\pm\s*1|[-+]?1\s*,\s*-1|-1\s*,\s*\+?1)[\s\\}.,]*")
_FUNCTION = re.compile(r"(.{1,30}?)\s*(?::|\\colon).*\\(?:to|rightarrow)\b.*", re.DOTALL)


class Outline:
    def __init__(self, units: Sequence[Unit]) -> None:
        customs.join_acronyms(units)
        self.lexicon = Lexicon(
            index_letters(_formulas(units)), usual_sizes(_formulas(units)), customs.named_indices(units)
        )
        self.scope = Scope(self.lexicon)
        self.argument = Argument(self.scope)
        self.endings: dict[tuple[str, ...], View] = {}
        self.views: dict[int, tuple[tuple[str, ...], View]] = {}
        """By block: the headings above a formula, and what is in force after it."""
        self._headings: list[Unit] = []
        self._said = ""
        self._last_formulas: deque[str] = deque(maxlen=4)
        for problem in _problems(units):
            self._start(problem)
            for unit in problem:
                self._last_formulas.extend(_formulas([unit]))
                {"heading": self._heading, "note": self._note, "sentence": self._sentence}.get(
                    unit.kind, self._display
                )(unit)
                view, titles = self.scope.view(), self.argument.titles
                self.views |= {formula.block: (titles, view) for formula in unit.formulas}
                self.endings |= {titles[:length]: view for length in range(len(titles) + 1)}

    def _start(self, problem: Sequence[Unit]) -> None:
        customs.name_constants(problem)
        formulas, words = list(_formulas(problem)), " ".join(unit.words for unit in problem)
        passage = Passage(self.argument.passage.ranges | usual_ranges(formulas), words)
        passage.has_independence = bool(
            wording.INDEPENDENCE.search(words) or any(r"\perp" in each for each in formulas)
        )
        passage.has_multiplier = bool(wording.MULTIPLIER.search(words))
        passage.laws = frozenset(wording.NAMES_LAW.findall(words.lower()))
        passage.has_signed_labels = "label" in words and any(_SIGNS.fullmatch(each) for each in formulas)
        passage.carried = self.argument.passage.used
        self.scope.problem += 1
        self.scope.random = set()
        for tokens in (
            tokens_of(side.string)
            for unit in problem
            for formula in unit.formulas
            for chain in formula.chains
            for side in chain.sides
        ):
            optimised = [
                each
                for run in runs_in(tokens)
                for at, token in enumerate(run[:-2])
                if token.word in ("argmax", "argmin", "max", "min") and run[at + 1].sign == "_"
                for each in split(run[at + 2].contents, ",")
            ]
            calls = filter(
                None, map(self.lexicon.plain, [*derivative_variables(tokens), primed_variable(tokens), *optimised])
            )
            passage.varied |= {call.name.base: call for call in calls if call.name.base not in self.lexicon.indices}
            self.scope.random |= {item.name.stem for each in densities_in(tokens, self.lexicon) for item in each.values}
        passage.lapsed = (*self.argument.passage.lapsed, *self._end_constraints(formulas, passage))[-8:]
        self.argument.start_problem(passage)
        customs.start_problem(problem, self.scope, passage.ranges)

    def _end_constraints(self, formulas: Sequence[str], passage: Passage) -> Iterator[Fact]:
        """A constraint ends when a whole problem does without its name, or when the name loses its index."""
        names = [name for formula in formulas for name in self.lexicon.names(formula)]
        for base in dict.fromkeys(name.base for name in names):
            is_bare = base != r"\pi" and not any(name.indices or name.bold for name in names if name.base == base)
            for fact in self.scope.about(base):
                is_unused = fact.problem < self.scope.problem - 1 and base not in passage.carried
                is_constraint = fact.kind == "constraint" and ":=" not in fact.latex and fact.problem > PREAMBLE
                if is_constraint and (is_unused or (is_bare and fact.subject.indices)):
                    self.scope.change(fact, None)
                    yield fact

    def _heading(self, unit: Unit) -> None:
        outer = [each for each in self._headings if each.level < unit.level]
        if unit.level == PROBLEM_LEVEL or wording.PROBLEM_TITLE.match(unit.words):
            outer = [
                each
                for each in outer
                if each.level < PROBLEM_LEVEL
                and not (wording.PROBLEM_TITLE.match(each.words) and unit.level >= PROBLEM_LEVEL)
            ]
        self._headings = [*outer, unit]
        self.argument.titles = tuple(each.words for each in self._headings)
        self._said = ""
        self.argument.heading_time = self.argument.heading_time if unit.level >= PART_LEVEL else self.scope.time
        self._notice_steps_of_em(unit.words)
        self._notice_structure(unit.words)

    def _note(self, unit: Unit) -> None:
        formula = unit.formulas[0]
        text = formula.text.string
        if match := re.fullmatch(r"\s*(?:(fixed|varying)\s+(.+)|(skip))\s*", text, re.DOTALL):
            calls = [self.lexicon.plain(each) for each in split(tokens_of((match[2] or "").strip("$ ")), ",")]
            self.argument.obey(match[1] or match[3], list(filter(None, calls)))
            for call in filter(None, calls if match[1] == "fixed" else ()):
                self._fix(self.scope.definition(call.name))
        else:
            self.argument.suppose(formula)

    def _display(self, unit: Unit) -> None:
        customs.notice_covariances(unit, self.scope)
        customs.notice_decompositions(unit, self.scope, unit.words)
        self.argument.read(unit.formulas[0], unit, self._with_earlier(unit.words) if unit.lead else "")
        self._said = ""

    def _sentence(self, unit: Unit) -> None:
        words = unit.words
        ranges = self.argument.passage.ranges | dict(stated_ranges(" ".join(_formulas([unit]))))
        mentions = [*mentions_in(unit, self.lexicon), *unnamed_mentions(unit, self._last_formulas, self.lexicon)]
        customs.notice_covariances(unit, self.scope)
        self._notice_structure(words)
        self._notice_changes(unit)
        for number, formula in enumerate(unit.formulas, 1):
            before, _, after = words.partition(f"⟦{number}⟧")
            for mention in [each for each in mentions if each.end <= len(before)]:
                mentions.remove(mention)
                self._mention(mention, unit, ranges)
            is_conditional = re.match(r",? (?:if|when|otherwise)\b", after)
            self.argument.read(formula, unit, self._with_earlier(before) + " if" * bool(is_conditional))
            if function := _FUNCTION.fullmatch(formula.text.string[:200]):
                for call in filter(None, [self.lexicon.plain(tokens_of(function[1]))]):
                    self.scope.add(Fact("shape", (call.name,), formula.text.string.strip(" .,")))
        for mention in mentions:
            self._mention(mention, unit, ranges)
        for fact in [*unnamed_prior(unit, self.scope), *facts_about_parts(unit, self.lexicon)]:
            self.scope.add(fact, introduces=False)
        self._notice_steps_of_em(words)
        customs.notice_decompositions(unit, self.scope, words)
        customs.notice_eigenvectors(unit, list(mentions_in(unit, self.lexicon)), self.scope)
        has_relation = any(chain.signs for formula in unit.formulas for chain in formula.chains)
        self._said = "" if has_relation else words

    def _notice_structure(self, words: str) -> None:
        passage = self.argument.passage
        if passage.structure is None and (match := wording.STRUCTURE.search(words)):
            passage.structure = (self.scope.time, match[0])

    def _notice_changes(self, sentence: Unit) -> None:
        """Words that end a case, or give a name a meaning that no formula states."""
        if wording.NEW_MEANING.search(sentence.words):
            self.argument.change_time = self.scope.time
        if match := wording.OTHER_CASE.search(sentence.words):
            for fact in [each for each in self.scope.recent if each.is_case and each.problem == self.scope.problem]:
                self.scope.change(fact, replace(fact, kind="doubt", latex=match[0]))
        if match := wording.NAMES_SOMETHING.search(sentence.words):
            call = self.lexicon.call(tokens_of(sentence.formula(match[1] or match[2]).strip(" .,")))
            if call and not any(fact.problem == self.scope.problem for fact in self.scope.about(call.name.base)):
                body = self.argument.referent(match[0]) if call.arguments is None else ""
                if body and call.name.base not in self.scope.view().depends(body):
                    latex = f"{call.latex} := {body}"
                    self.scope.add(Fact("definition", (call.name,), latex, body, assumed=latex))
                else:
                    self.scope.add(Fact("doubt", (call.name,), re.sub(r"⟦\d+⟧", "…", match[0])))

    def _with_earlier(self, words: str) -> str:
        """ "Set this to zero. We get …" is one thought."""
        is_lasting = any(
            cue.search(self._said) for cue in (wording.SETS_TO_ZERO, wording.DROPS_CONSTANTS, wording.APPROXIMATES)
        )
        return f"{self._said} {words}" if is_lasting and self._said != words else words

    def _mention(self, mention: Mention, sentence: Unit, ranges: dict[str, str]) -> None:
        words, before = sentence.words, sentence.words[: mention.start]
        if wording.ASKS.search(before) or (
            re.search(r"(?i)\b(?:if|when|whether)\b[^,]*$", before) and not re.search(r"(?i)^(?:if|when)\b", before)
        ):
            return
        nearby = re.match(r"(?:⟦\d+⟧(?:, | and )?)+[^⟦,.]{0,30}", words[mention.start :])
        said = mention.after or (nearby[0].partition(" and ")[0] if nearby else "")
        if wording.HOLDS_FIXED.search(f"{mention.before} {wording.FIXES_ANOTHER.sub('', said)}") or re.search(
            r"(?i)\b(?:fix|freez|hold)\w* (?:the \w* ?)?$", before
        ):
            for call in mention.calls:
                self._fix(self.scope.definition(call.name))
        introduces = not wording.RECALLS.search(words) and bool(
            wording.INTRODUCES.search(before) or mention.before or mention.after
        )
        is_explained = bool(mention.after) and bool(re.search(r"(?i)\b(?:let|where|here|now|denote)\b", before))
        draws = list(draws_from(mention, sentence, self.scope, ranges))
        for fact in [
            *(
                each
                for each in facts_from(mention, sentence, ranges)
                if not (draws and each.kind in ("doubt", "constraint"))
            ),
            *draws,
        ]:
            old = self.scope.definition(fact.subject)
            if (
                old
                and old.assumed
                and fact.kind == "described"
                and not re.search("mean|average", fact.latex + "mean" * (not mention.after))
            ):
                self.scope.change(old, None)
            elif (
                old
                and (old.problem == self.scope.problem or not (introduces and is_explained))
                and fact.kind != "definition"
            ):
                continue
            is_drawn = any(
                each.kind == "draw" and each.problem == self.scope.problem
                for each in self.scope.about(fact.subject.base)
            )
            if is_drawn and (r"\mathbb{N}" in fact.latex if fact.kind == "shape" else fact.assumed):
                continue
            is_weak = fact.assumed or fact.kind in ("described", "doubt")
            self.scope.add(
                replace(
                    fact,
                    explains=sentence.explains or fact.kind == "definition",
                    is_case=fact.kind == "bound" and not fact.assumed and bool(wording.OPENS_CASE.search(before)),
                ),
                introduces=introduces and (is_explained or not is_weak),
            )

    def _notice_steps_of_em(self, words: str) -> None:
        says_fixed = wording.HOLDS_FIXED.search(words) and re.search("responsibilit|posterior|weights", words)
        if says_fixed or (wording.M_STEP.search(words) and not wording.E_STEP.search(words)):
            for fact in list(self.scope.recent):
                if fact.kind == "definition" and is_normalised(fact) and self.scope.definition(fact.subject) == fact:
                    self._fix(fact)

    def _fix(self, fact: Fact | None) -> None:
        if fact and not fact.fixed and fact.parameters is None:
            self.scope.change(fact, replace(fact, fixed=True))


def _formulas(units: Sequence[Unit]) -> Iterator[str]:
    return (formula.text.string for unit in units for formula in unit.formulas)


def _problems(units: Sequence[Unit]) -> Iterator[Sequence[Unit]]:
    """A problem starts at a heading that is named like one, or at one of the outermost level that repeats."""
    counts = Counter(unit.level for unit in units if unit.kind == "heading")
    repeated = [level for level, count in counts.items() if count > 1 and level != PART_LEVEL]
    outermost, start = min(repeated, default=0), 0
    for at, unit in enumerate(units):
        if unit.kind == "heading" and (unit.level <= outermost or wording.PROBLEM_TITLE.match(unit.words)):
            yield units[start:at]
            start = at
    yield units[start:]
