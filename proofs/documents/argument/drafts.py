"""A step with its part in the argument and its surroundings, before it is turned into cases."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from proofs.documents.context.scope import Fact
from proofs.documents.context.terms import Call, Lexicon
from proofs.documents.context.view import View
from proofs.documents.source.chains import Sign
from proofs.documents.source.sentences import Formula, Unit
from proofs.documents.source.text import Text

Role = Literal["claim", "definition", "condition", "skipped", "unreadable"]

# Why a step is no claim, as the report says it.
HYPOTHESIS = "a hypothesis"
CONSTRAINT = "a constraint"
STATIONARY = "a derivative is set to zero"
TO_BE_SOLVED = "an equation to be solved"
CIRCULAR = "an equation"
SOLUTION = "a solution"
UPDATE = "an update rule"
SPECIAL_CASE = "a special case"
ASKED = "what the exercise asks to show"


class Doubt(NamedTuple):
    reason: str
    advice: str = ""
    """What to write after `derive:` in a comment."""
    is_weak: bool = False
    """It gives way if a small edit makes the step true: that is the mark of a slip."""

    def doubting(self, *_: Doubt) -> Doubt:
        """Where it stands in place of an attempt, nothing is to be added to it."""
        return self

    def provided(self, *_: str) -> Doubt:
        return self


@dataclass
class Passage:
    """What is true of a whole problem."""

    ranges: dict[str, str] = field(default_factory=dict)
    words: str = ""
    varied: dict[str, Call] = field(default_factory=dict)
    """What is differentiated or optimised over, by base name."""
    used: set[str] = field(default_factory=set)
    varying: tuple[str, ...] = ()
    """What a note says that constants are free of."""
    has_independence: bool = False
    has_multiplier: bool = False
    has_signed_labels: bool = False
    laws: frozenset[str] = frozenset()
    """The distributions that its words name, in lower case."""
    carried: set[str] = field(default_factory=set)
    """The names that the problem before it used."""
    lapsed: tuple[Fact, ...] = ()
    """Constraints of earlier problems on letters that have probably changed their meaning."""
    structure: tuple[int, str] | None = None
    """When its words first speak of eigenvectors or the like, and the word."""
    shapes: dict[tuple[str, int], Fact] = field(default_factory=dict)
    """What the steps so far have shown to be a vector or a matrix."""

    @property
    def sizes(self) -> set[str]:
        return set(self.ranges.values())


class Premise(NamedTuple):
    """An equation that later ones may be derived from."""

    left: str
    right: str
    chain: int
    variable: Call | None = None
    """If the left side is a derivative, worked out."""
    time: int = 0


@dataclass(frozen=True)
class Form:
    """Another way in which the document has written a defined name."""

    fact: Fact
    chain: int


@dataclass
class Draft:
    formula: Formula
    sign: Sign
    left: Text
    right: Text
    earlier: tuple[str, ...]
    """The first side of its chain and the few before `left`; empty for the first step."""
    chain: int
    titles: tuple[str, ...]
    view: View
    passage: Passage
    lead: Unit | None
    words: str
    """Those that lead up to it, and the remark on its row."""
    unfamiliar_word: str
    """One around it that may suppose something."""
    inline: bool
    stacked: bool
    """Its chain starts a row under another chain."""
    ranges: dict[str, str]
    """Of the problem, and those that its own sentence or display states."""
    after_proportional: bool
    provisional: tuple[Fact, ...]
    """Solutions, special cases and equations that hold here only if the author says so."""
    forms: tuple[Form, ...]
    role: Role = "claim"
    reason: str = ""
    tentative: bool = False
    """It may be no claim: unless it holds, it keeps its role."""
    premises: tuple[Premise, ...] = ()
    """What it is said to follow from, the likeliest first."""
    doubt: Doubt | None = None
    cites: tuple[int, ...] = ()
    """The chains whose labels the words before it name."""

    @property
    def head(self) -> str:
        return self.earlier[0] if self.earlier else self.left.string

    @property
    def claim(self) -> str:
        return f"{self.left.string} {self.sign.spelling} {self.right.string}"

    @property
    def sides(self) -> tuple[str, str]:
        return self.left.string, self.right.string

    @property
    def lexicon(self) -> Lexicon:
        return self.view.lexicon

    @property
    def starts_long_chain(self) -> bool:
        return any(len(chain.signs) > 1 and chain.signs[0] is self.sign for chain in self.formula.chains)

    def last_words(self, count: int) -> str:
        return " ".join(self.words.split()[-count:]).strip(" ,:(")

    def label(self, role: Role, reason: str = "", tentative: bool = False) -> None:
        self.role, self.reason, self.tentative = role, reason, tentative
