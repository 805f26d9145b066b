"""What an argument has in hand at one point: the equations that it may go on from, and what it supposes for now."""

from collections import deque
from dataclasses import dataclass, field, replace

from proofs.documents.argument.drafts import Form, Passage, Premise
from proofs.documents.context.scope import Fact, Scope


@dataclass
class Thread:
    scope: Scope
    passage: Passage = field(default_factory=Passage)
    forms: deque[Form] = field(default_factory=lambda: deque(maxlen=12))
    provisional: deque[Fact] = field(default_factory=lambda: deque(maxlen=8))
    derivatives: deque[Premise] = field(default_factory=lambda: deque(maxlen=8))
    """Those that were worked out, each as the equation that setting it to zero gives."""
    equation: Premise | None = None
    """The last that was no identity."""
    moments: dict[str, dict[str, str]] = field(default_factory=dict)
    """The mean and the variance that this problem has stated, by the variable's base name."""
    has_varied: bool = False
    """Whether this problem has worked out a derivative or the like."""
    heading_time: int = 0
    change_time: int = 0
    """When the words last said that something is done differently."""

    def start_problem(self, passage: Passage) -> None:
        self.passage, self.equation, self.has_varied = passage, None, False
        self.provisional.clear()
        self.derivatives.clear()
        self.moments.clear()

    def suppose(self, fact: Fact, explains: bool | None = None) -> None:
        """The steps that follow may use it, and need not."""
        explains = fact.explains if explains is None else explains
        self.provisional.append(replace(fact, time=self.scope.time, explains=explains))
