"""What one attempt at reading a case knows so far."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from derive.reader.inference import Guess, Sizes
from derive.reader.survey import Survey
from derive.reader.tokens import Token, Tokens
from derive.tree import nodes as t
from derive.tree.distributions import draw_support
from derive.tree.nodes import Expr, Symbol

Key = tuple[str, int]
"""A name and how many indices it is declared with: n and n_k are two things."""
Choice = tuple[str, int, str]
"""A place with two readings: the source, the position in it, and what is in doubt."""


@dataclass(frozen=True)
class Range:
    name: str
    lower: Tokens
    upper: Tokens
    """Empty where the user gave no range."""


@dataclass(eq=False)
class Definition:
    """Kept as tokens, and read when it is used: only then are the shapes of its arguments known."""

    name: str
    ranges: tuple[Range, ...]
    parameters: tuple[Tokens, ...] | None
    body: Tokens


Entry = Symbol | Definition | t.Function | t.Named


@dataclass
class Context:
    survey: Survey
    guesses: Mapping[Key, Guess]
    """The shapes that earlier attempts found undeclared names to need."""
    flipped: frozenset[Choice]
    """The places at which this attempt takes the less likely reading."""

    entries: dict[Key, Entry] = field(default_factory=dict)
    shapeless: dict[Symbol, Key] = field(default_factory=dict)
    """The symbols whose shape nothing declares."""
    superscripted: set[str] = field(default_factory=set)
    """Families written as x^{(i)}."""
    declared: set[Symbol] = field(default_factory=set)
    """The symbols that a hypothesis is about, or that an optimum varies."""
    hypothesised: frozenset[Symbol] = frozenset()
    """Those of the hypotheses alone."""
    subject: Tokens = ()
    """The first side of the claim. Empty while the hypotheses are read."""
    has_squares: bool = False
    """Whether a square such as σ² may be a name."""
    has_open_sizes: bool = False
    """Whether the hypotheses leave a size to be found from the claim."""
    sizes: Sizes = field(default_factory=Sizes)
    facts: list[Expr] = field(default_factory=list)
    implied: list[Expr] = field(default_factory=list)
    """That the parameters of each draw are valid."""
    draws: dict[Symbol, t.Draw] = field(default_factory=dict)
    counts: dict[Symbol, int | None] = field(default_factory=dict)
    """Symbols whose use shows them to be integers, each with its least value."""
    free_indices: dict[Symbol, tuple[Expr, Expr]] = field(default_factory=dict)
    bodies: dict[tuple[Definition, tuple[Symbol, ...]], tuple[tuple[Symbol, ...], tuple[Expr, ...], Expr]] = field(
        default_factory=dict
    )
    expanding: list[Definition] = field(default_factory=list)
    choices: dict[Choice, str] = field(default_factory=dict)
    """The places met so far, each with its less likely reading in words."""
    assuming: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def branch(self, survey: Survey, flipped: frozenset[Choice]) -> Context:
        """A copy in which to read on, now that the claim is known too."""
        state = {name: value.copy() if hasattr(value, "copy") else value for name, value in vars(self).items()}
        state.update(survey=survey, flipped=flipped)
        return Context(**state)

    def choose(self, place: Token, likely: str, unlikely: str) -> bool:
        """Whether this attempt takes the likely one of two readings."""
        return self._takes_likely((place.source, place.start, likely), unlikely)

    def choose_once(self, likely: str, unlikely: str) -> bool:
        """As `choose`, with one answer for the whole case."""
        return self._takes_likely(("", 0, likely), unlikely)

    def choose_name(self, name: str, meaning: str) -> bool:
        """Whether this attempt takes an undeclared name as just a name, and not in its customary meaning."""
        return self.choose_once(f"{name} is a name", f"{name} is {meaning}")

    def has_other_meaning(self, name: str) -> bool:
        """Whether the readings of the case part over what the name is."""
        return any(likely.startswith(f"{name} is ") for _, _, likely in (*self.choices, *self.flipped))

    def _takes_likely(self, choice: Choice, unlikely: str) -> bool:
        self.choices[choice] = unlikely
        return choice not in self.flipped

    def knows(self, name: str) -> bool:
        """Whether the user has given the name a meaning, which then wins over a built-in one."""
        entry = self.entries.get((name, 0))
        return entry is not None and (not isinstance(entry, Symbol) or entry in self.declared)

    def is_spoken_for(self, name: str) -> bool:
        """Whether the name is known, or is used as a size."""
        return self.knows(name) or name in self.survey.sizes

    def is_undeclared(self, name: str) -> bool:
        """Whether the name has been used, but given no meaning."""
        return (name, 0) in self.entries and not self.knows(name)

    def shapes_are_declared(self) -> bool:
        """Whether the shapes are all the user's own, and no hypothesis may make two sizes equal."""
        sizes = {symbol for symbol, least in self.counts.items() if least == 1}
        orders = [fact for fact in self.facts if isinstance(fact, t.Relation) and fact.free and fact.free <= sizes]
        between_sizes = [fact.free for fact in orders if len(fact.free) > 1]
        may_be_equal = any(fact.operator == "=" for fact in orders) or len(set(between_sizes)) < len(between_sizes)
        return not (self.has_open_sizes or self.guesses or self.doubts or may_be_equal)

    def ancestry(self, exprs: Iterable[Expr]) -> tuple[t.Draw, ...]:
        return ancestry(list(self.draws.values()), exprs)

    def is_random(self, expr: Expr) -> bool:
        return bool(self.draws) and not self.draws.keys().isdisjoint(expr.free)

    def domain(self, symbols: Iterable[Symbol]) -> tuple[Expr, ...]:
        """The hypotheses that bound these symbols."""
        chosen = set(symbols)
        others = self.draws.keys() - chosen
        supports = [each for symbol, draw in self.draws.items() if symbol in chosen for each in draw_support(draw)]
        known = [*self.facts, *self.implied, *(each for each in supports if each.free.isdisjoint(others))]
        return tuple(dict.fromkeys(fact for fact in known if not fact.free.isdisjoint(chosen)))


def ancestry(model: Sequence[t.Draw], exprs: Iterable[Expr]) -> tuple[t.Draw, ...]:
    """The draws that the expressions depend on, parents first."""
    needed = {symbol for expr in exprs for symbol in expr.free}
    for draw in reversed(model):
        if draw.symbol in needed:
            needed |= draw.free
    return tuple(draw for draw in model if draw.symbol in needed)
