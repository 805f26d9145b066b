"""Going through a document's headings, sentences and displays in order."""

from collections import deque
from collections.abc import Sequence

from proofs.documents import wording
from proofs.documents.argument import prose
from proofs.documents.argument.notes import read_note
from proofs.documents.argument.passages import open_passage, problems_in
from proofs.documents.argument.steps import Steps
from proofs.documents.argument.thread import Thread
from proofs.documents.context import customs, matrices
from proofs.documents.context.draws import unnamed_prior
from proofs.documents.context.mentions import mentions_in, unnamed_mentions
from proofs.documents.context.ranges import index_letters, stated_ranges, usual_sizes
from proofs.documents.context.scope import Scope
from proofs.documents.context.terms import Lexicon
from proofs.documents.context.view import View
from proofs.documents.source.pieces import PART_LEVEL, PROBLEM_LEVEL
from proofs.documents.source.sentences import Unit, formulas_of

_LASTING = (wording.SETS_TO_ZERO, wording.DROPS_CONSTANTS, wording.APPROXIMATES)
"""What a sentence says of the formula in the next one too: "Set this to zero. We get …" is one thought."""


class Outline:
    def __init__(self, units: Sequence[Unit]) -> None:
        customs.join_acronyms(units)
        formulas = list(formulas_of(units))
        chosen, primed = customs.named_indices(units), customs.primed_letters(units)
        letters = (index_letters(formulas) | chosen, usual_sizes(formulas), chosen, primed)
        self._scope = Scope(Lexicon(*map(frozenset, letters)))
        self._thread = Thread(self._scope)
        self._steps = Steps(self._thread)
        self._headings: list[Unit] = []
        self._said = ""
        """The sentence before, if it had no relation of its own."""
        self._last_formulas: deque[str] = deque(maxlen=4)
        self.drafts = self._steps.drafts
        self.endings: dict[tuple[str, ...], View] = {}
        self.views: dict[int, tuple[tuple[str, ...], View]] = {}
        """By block: the headings above a formula, and what is in force after it."""
        for unit in (each for each in units if each.kind == "given"):
            read_note(unit.formulas[0].text, self._steps, self._thread)
        for problem in problems_in([unit for unit in units if unit.kind != "given"]):
            self._thread.start_problem(open_passage(problem, self._thread.passage, self._scope))
            for unit in problem:
                self._read(unit)

    def _read(self, unit: Unit) -> None:
        self._last_formulas.extend(formulas_of([unit]))
        if unit.kind == "note":
            read_note(unit.formulas[0].text, self._steps, self._thread)
        else:
            {"heading": self._heading, "sentence": self._sentence, "display": self._display}[unit.kind](unit)
        view, titles = View.of(self._scope), self._steps.titles
        self.views |= {formula.block: (titles, view) for formula in unit.formulas}
        self.endings |= {titles[:length]: view for length in range(len(titles) + 1)}

    def _heading(self, unit: Unit) -> None:
        self._headings = [*(each for each in self._headings if _stands_over(each, unit)), unit]
        self._steps.titles = tuple(each.words for each in self._headings)
        self._said = ""
        if unit.level < PART_LEVEL:
            self._thread.heading_time = self._scope.time
        prose.notice_steps_of_em(unit.words, self._scope)
        prose.notice_structure(unit.words, self._thread)

    def _display(self, unit: Unit) -> None:
        matrices.notice_covariances(unit, self._scope)
        matrices.notice_decompositions(unit, self._scope)
        self._steps.read(unit.formulas[0], unit, self._with_earlier(unit.words) if unit.lead else "")
        self._said = ""

    def _sentence(self, unit: Unit) -> None:
        scope, words = self._scope, unit.words
        ranges = self._thread.passage.ranges | dict(stated_ranges(" ".join(formulas_of([unit]))))
        named = list(mentions_in(unit, scope.lexicon))
        pending = [*named, *unnamed_mentions(unit, self._last_formulas, scope.lexicon)]
        matrices.notice_covariances(unit, scope)
        prose.notice_structure(words, self._thread)
        prose.notice_changes(words, self._thread)
        prose.notice_naming(unit, scope, self._steps.referent)
        for number, formula in enumerate(unit.formulas, 1):
            before, _, after = words.partition(f"⟦{number}⟧")
            for mention in [each for each in pending if each.end <= len(before)]:
                pending.remove(mention)
                prose.add_mention(mention, unit, scope, ranges)
            is_conditional = bool(wording.CONDITION_FOLLOWS.match(after))
            self._steps.read(formula, unit, self._with_earlier(before) + " if" * is_conditional)
            prose.notice_function(formula.text.string, scope)
        for mention in pending:
            prose.add_mention(mention, unit, scope, ranges)
        for fact in [*unnamed_prior(unit, scope), *matrices.facts_about_parts(unit, scope.lexicon)]:
            scope.add(fact, introduces=False)
        prose.notice_steps_of_em(words, scope)
        matrices.notice_decompositions(unit, scope)
        matrices.notice_eigenvectors(unit, named, scope)
        has_relation = any(chain.signs for formula in unit.formulas for chain in formula.chains)
        self._said = "" if has_relation else words

    def _with_earlier(self, words: str) -> str:
        is_lasting = any(cue.search(self._said) for cue in _LASTING)
        return f"{self._said} {words}" if is_lasting and self._said != words else words


def _stands_over(outer: Unit, inner: Unit) -> bool:
    """A problem that no sectioning command made ends the problem before it, whatever the level of that."""
    if inner.level != PROBLEM_LEVEL and not wording.PROBLEM_TITLE.match(inner.words):
        return outer.level < inner.level
    is_ended = inner.level >= PROBLEM_LEVEL and wording.PROBLEM_TITLE.match(outer.words)
    return outer.level < min(inner.level, PROBLEM_LEVEL) and not is_ended
