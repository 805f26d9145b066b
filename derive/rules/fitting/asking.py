"""Questions to the prover, under a model's facts."""

from dataclasses import dataclass, replace

from derive.algebra import Facts
from derive.prover import Answer, answer
from derive.rules.fitting.domains import conditions_in
from derive.rules.fitting.model import Model
from derive.rules.fitting.quantities import dimensions, indexed
from derive.tree import nodes as t
from derive.tree.build import for_all
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.problem import Hypotheses, Question
from derive.tree.traversal import expand_names, fresh_indices


@dataclass(frozen=True)
class Asker:
    facts: tuple[Expr, ...] = ()

    @staticmethod
    def about(model: Model) -> "Asker":
        """The unknowns are inside their domains."""
        hidden = {draw.symbol for draw in model.latents} | {
            each.draw.symbol for each in model.observations if each.tails
        }
        facts = [fact for fact in (*model.hypotheses.facts, *model.hypotheses.supports) if fact.free.isdisjoint(hidden)]
        # Nothing keeps a constraint true while the unknowns move, so neither a rule nor the code may rely on it.
        doubted = {condition for condition, _ in conditions_in(model.constraints)}
        facts = [fact for fact in facts if doubted.isdisjoint(condition for condition, _ in conditions_in([fact]))]
        for symbol in (*model.parameters, *(draw.symbol for draw in model.priors)):
            domain = model.domain(symbol)
            depth = len(dimensions(symbol)) - 1 if domain.structure == "simplex" else len(symbol.family)
            indices = fresh_indices(len(symbol.family), *model.hypotheses.symbols)
            if depth == len(symbol.family):
                facts += [for_all(indices, symbol.family, each) for each in domain.interior(indexed(symbol, indices))]
        return Asker(tuple(dict.fromkeys(facts)))

    def given(self, *facts: Expr) -> "Asker":
        return replace(self, facts=(*self.facts, *facts))

    def within(self, indices: tuple[Symbol, ...], sizes: tuple[Expr, ...]) -> "Asker":
        for index, size in zip(indices, sizes, strict=True):
            self = self.given(t.Belongs(index, "integers"), t.Relation(">=", index, ONE), t.Relation("<=", index, size))
        return self

    def hypotheses(self, *exprs: Expr) -> Hypotheses:
        symbols = {symbol for expr in (*self.facts, *exprs) for symbol in expr.free}
        return Hypotheses(tuple(sorted(symbols, key=repr)), self.facts)

    def answer(self, subject: Expr) -> Answer | None:
        return answer(Question(subject), self.hypotheses(subject))

    def close(self, subject: Expr) -> Expr | None:
        found = self.answer(subject)
        return expand_names(found.expr) if found else None

    def shows(self, condition: Expr) -> bool:
        return Facts.of(self.hypotheses(condition)).holds(condition)
