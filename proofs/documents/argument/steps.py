"""From the chains of a document's formulas to the drafts of its steps."""

import re

from proofs.documents import wording
from proofs.documents.argument.declarations import declarations, is_range, is_side_condition
from proofs.documents.argument.drafts import Draft
from proofs.documents.argument.equations import notice_solved
from proofs.documents.argument.roles import assign_role, keep_result
from proofs.documents.argument.thread import Thread
from proofs.documents.context.ranges import stated_ranges
from proofs.documents.context.terms import tokens_of
from proofs.documents.context.view import View
from proofs.documents.source.chains import Chain, labels_in
from proofs.documents.source.sentences import Formula, Unit


class Steps:
    """Goes through the chains in order. What each states is added to the scope before the next is read."""

    def __init__(self, thread: Thread) -> None:
        self.drafts: list[Draft] = []
        self.titles: tuple[str, ...] = ()
        self.skips_next_display = False
        self._thread = thread
        self._labels: dict[str, list[int]] = {}
        self._last: Draft | None = None
        """In a display: the next display may go on from it."""
        self._chains = 0

    def read(self, formula: Formula, unit: Unit, words: str) -> None:
        """`words` lead up to the formula."""
        is_display, first = unit.kind == "display", len(self.drafts)
        conditions = [
            chain for chain in formula.chains[1:] if is_side_condition(chain) or self._explains(chain, formula)
        ]
        for at, chain in enumerate([*conditions, *(each for each in formula.chains if each not in conditions)]):
            if is_display and not chain.signs:
                self._last = None
            if is_range(chain) or not chain.signs:
                continue
            own = chain.lead if chain.lead == "implies" else f"{words} {chain.lead}"
            if chain in conditions:
                own = chain.lead or "where" * (chain.signs[0].kind == "=")
            if unit.explains and not wording.CONCLUDES.search(own):
                own = f"where {own}"
            self._chain(chain, formula, unit, own, stacked=at > len(conditions) and chain.starts_row)
            for label in labels_in(formula.text.string):
                self._labels.setdefault(label, []).append(self._chains)
        if self.skips_next_display and is_display:
            self.skips_next_display = False
            for draft in self.drafts[first:]:
                draft.label("skipped", "a note says to skip it")

    def referent(self, words: str) -> str:
        """The result in the last display that "call this …" or "call the first of these …" points to, if plain."""
        shown = [draft for draft in self.drafts[-12:] if self._last and draft.formula is self._last.formula]
        results = list({draft.chain: draft.right.string for draft in shown}.values())
        match = wording.POINTS_BACK.search(words)
        if not (match and results) or (len(results) > 1) != bool(match["first"] or match["last"]):
            return ""
        return results[0 if match["first"] else -1]

    def _explains(self, chain: Chain, formula: Formula) -> bool:
        """Whether it says, after a gap, what a new name in the first chain stands for."""
        lexicon, first = self._thread.scope.lexicon, formula.chains[0]
        is_equation = [sign.kind for sign in chain.signs] in (["="], [":="]) and not (chain.starts_row or chain.lead)
        call = lexicon.call(tokens_of(chain.sides[0].string)) if is_equation and not is_range(chain) else None
        if call is None or call.name.base in self._thread.passage.used:
            return False
        return call.name.base in lexicon.bases(*(side.string for side in first.sides[1:]))

    def _chain(self, chain: Chain, formula: Formula, unit: Unit, words: str, stacked: bool) -> None:
        thread, inline, sides = self._thread, unit.kind == "sentence", list(chain.sides)
        ranges = thread.passage.ranges | dict(stated_ranges(" ".join(each.text.string for each in unit.formulas)))
        previous = self._last if not sides[0] and not inline else None
        if previous:
            sides[0] = previous.right
        else:
            self._chains += 1
        unfamiliar = self._unfamiliar_word(formula, unit, words)
        facts, drafts = declarations(chain, thread.scope.lexicon, ranges), list[Draft]()
        for number, sign in enumerate(chain.signs):
            draft = Draft(
                formula=formula,
                sign=sign,
                left=sides[number],
                right=sides[number + 1],
                earlier=(previous.head, *previous.earlier[1:][-4:], previous.left.string) if previous else (),
                chain=self._chains,
                titles=self.titles,
                view=View.of(thread.scope),
                passage=thread.passage,
                lead=unit.lead or (unit if inline else None),
                words=f"{words} {chain.remarks.get(number, '')} {sign.note}",
                unfamiliar_word=unfamiliar,
                inline=inline,
                stacked=stacked,
                ranges=ranges,
                after_proportional=bool(previous and (previous.after_proportional or previous.sign.kind == "propto")),
                provisional=tuple(thread.provisional),
                forms=tuple(thread.forms),
                cites=() if previous else self._cited(unit),
            )
            assign_role(draft, previous, thread, facts, is_first=not drafts)
            drafts.append(previous := draft)
        keep_result(drafts, thread)
        notice_solved(drafts[0], self._last)
        self.drafts += drafts
        self._last = self._last if inline else drafts[-1]

    def _unfamiliar_word(self, formula: Formula, unit: Unit, words: str) -> str:
        """The words before a display that starts with a definition are about that."""
        opening = next((draft for draft in self.drafts[-12:] if draft.formula is formula), None)
        if opening and opening.role == "definition" and not opening.tentative:
            return ""
        formulas = enumerate((unit.lead or unit).formulas, 1)
        relations = [f"⟦{number}⟧" for number, each in formulas if any(chain.signs for chain in each.chains)]
        return wording.unfamiliar_word(f"{words}. {unit.remarks}", relations)

    def _cited(self, unit: Unit) -> tuple[int, ...]:
        labels = re.findall(r"\(([^()]{1,40})\)", unit.lead.spoken()) if unit.lead else []
        return tuple(chain for label in labels for chain in self._labels.get(label, ()))
