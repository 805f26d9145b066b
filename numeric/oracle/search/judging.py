"""Judges points in balls, raising the precision until the test can tell."""

from dataclasses import dataclass

import numpy as np

from derive.tree import nodes as t
from derive.tree.traversal import walk
from numeric.oracle.arithmetic import Array, some
from numeric.oracle.balls import Balls
from numeric.oracle.claims.trial import Outcome, Test, Trial, is_heavy
from numeric.oracle.errors import Inconclusive
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.floats import Floats
from numeric.oracle.sampling.palette import ROUND
from numeric.oracle.sampling.raw import Raw, take
from numeric.oracle.sampling.sampler import Sampler
from numeric.oracle.sampling.sizes import Sizes
from numeric.oracle.search.tails import hidden_bits

_UNDECIDED = (Outcome.VAGUE, Outcome.TIE)
_TIE_BITS = 4096
_EQUAL = "the sides are equal to hundreds of digits"


@dataclass
class Point:
    sizes: Sizes
    raw: Raw
    """A batch of one."""
    temper: int
    functions: int
    """The seed of the arbitrary functions."""
    trial: Trial
    plain: bool = False
    """It was chosen to be easy to check by hand, so as a counterexample it needs no shrinking."""

    @property
    def is_simple(self) -> bool:
        """Its values are near 1, or are modest counts: sides that seem equal here are so, and not by underflow."""
        if self.temper <= ROUND or self.is_extreme:
            return self.temper <= ROUND
        return all(((values % 1 == 0) & (np.abs(values) <= 1000)).all() for values in self.raw.values())

    @property
    def is_extreme(self) -> bool:
        """Floats cannot hold it."""
        return any(values.dtype == object for values in self.raw.values())


def _exponents(node: t.Expr) -> tuple[t.Expr, ...]:
    """The operands that can make a value vanishingly small, or vanishingly close to another."""
    match node:
        case t.Apply("exp" | "sinh" | "cosh" | "tanh" | "erf" | "phi" | "Phi" | "gamma" | "factorial", arguments):
            return arguments
        case t.Power(_, exponent):
            return (exponent,)
        case t.Density():
            return (t.Apply("log", (node,)),)
    return ()


class Judge:
    def __init__(self, test: Test, sampler: Sampler) -> None:
        self.test, self.sampler, self.log = test, sampler, sampler.log
        self.bits = 128 if test.heavy else 256

    def evaluator(self, balls: Balls, sizes: Sizes, raw: Raw) -> Evaluator:
        return self.sampler.space.exact(self.sampler.base(balls, sizes), raw)

    def trials(self, sizes: Sizes, raw: Raw, bits: int) -> list[Trial | None]:
        """None for a point that does not satisfy the hypotheses after all."""
        with Balls(bits) as balls:
            evaluator = self.evaluator(balls, sizes, raw)
            allowed = self.sampler.space.satisfied(evaluator)
            if not some(allowed):
                return [None] * len(allowed)
            self.log.statistical = False
            trials = self.test.judge(evaluator)
            trials[0].sampled = self.log.statistical
            if bits >= _TIE_BITS and trials[0].outcome in _UNDECIDED and self._is_moderate(evaluator):
                if trials[0].outcome is Outcome.VAGUE and not self.test.mentions(t.Derivative):
                    trials = self._on_the_boundary(self.evaluator(balls, sizes, raw))
                if trials[0].outcome is Outcome.TIE:
                    trials[0].outcome, trials[0].note = Outcome.FAILS, _EQUAL
        return [trial if holds else None for trial, holds in zip(trials, allowed, strict=True)]

    def _on_the_boundary(self, evaluator: Evaluator) -> list[Trial]:
        """No ball is exactly 0.1, so at x = 0.1 no precision settles which branch of x > 0.1 is taken."""
        self.log.ties = not self.test.heavy
        try:
            return self.test.judge(evaluator)
        finally:
            self.log.ties = False

    def hidden_bits(self, point: Point, *exprs: t.Expr) -> float:
        with Floats() as floats:
            evaluator = self.sampler.space.bind(self.sampler.base(floats, point.sizes), point.raw)
            return hidden_bits(evaluator, frozenset(self.sampler.symbols), *exprs)

    def _is_moderate(self, evaluator: Evaluator) -> bool:
        """Whether no value on the way is so large that the sides could differ by as little as Φ(100) and 1 do."""
        arguments = [each for node in self.test.nodes for each in _exponents(node)]
        # An argument under a sum has no value out here, so the symbols and numbers in it stand for it.
        known = set(self.sampler.symbols)
        leaves = [leaf for each in arguments for leaf in ([each] if each.free <= known else walk(each))]
        return all(
            np.abs(evaluator.floats(leaf)).max() < 60
            for leaf in leaves
            if leaf.free <= known and (leaf in arguments or isinstance(leaf, t.Number | t.Symbol))
        )

    def points(self, sizes: Sizes, raw: Raw, tempers: Array, bits: int | None = None) -> list[Point]:
        """The points that satisfy the hypotheses, up to the first at which the claim fails for certain."""
        bits, sharpened = bits or self.bits, 0
        if self.test.heavy:
            trials = (self.trials(sizes, take(raw, [row]), bits)[0] for row in range(len(tempers)))
        else:
            trials = (trial for trial in self.trials(sizes, raw, bits))
        points = []
        for row, trial in enumerate(trials):
            if trial is None:
                continue
            single = {symbol: values[row : row + 1] for symbol, values in raw.items()}
            points.append(point := Point(sizes, single, tempers.item(row), self.log.functions, trial))
            promising, used = trial.outcome is Outcome.TIE and point.is_simple, bits
            if trial.outcome in _UNDECIDED and sharpened < (4 if promising else 2):
                sharpened += 1
                used = self._sharpen(point, bits)
            if point.trial.outcome is Outcome.FAILS:
                point.trial = self._confirmed(point, used)
            if point.trial.outcome is Outcome.FAILS:
                break
        return points

    def _sharpen(self, point: Point, bits: int) -> int:
        """Returns the precision that it took."""
        if point.trial.sampled or self.test.mentions(t.Optimum):
            return bits
        ceiling = 512 if self.test.heavy else _TIE_BITS if point.is_simple else 1024
        while point.trial.outcome in _UNDECIDED and bits < ceiling * (1 if point.raw else 4):
            bits *= 4
            point.trial = self._again(point, bits)
        return bits

    def _again(self, point: Point, bits: int) -> Trial:
        try:
            return self.trials(point.sizes, point.raw, bits)[0] or Trial(Outcome.VAGUE)
        except Inconclusive:
            return Trial(Outcome.VAGUE)

    def _rests_on_a_tie(self, point: Point, bits: int) -> bool:
        """Whether a hypothesis only seems to hold, as Φ(x) = 1 does for a large x."""
        space = self.sampler.space
        facts = [fact for fact in space.equations + space.inequalities if not is_heavy(fact)]
        if not (deep := [fact for fact in facts if self.hidden_bits(point, fact) > bits / 3]):
            return False
        with Balls(bits) as balls:
            evaluator = self.evaluator(balls, point.sizes, point.raw)
            return any(evaluator.truth(fact)[0] != 1 for fact in deep)

    def _confirmed(self, point: Point, bits: int) -> Trial:
        """Where a method only estimates its error, a failure must show again in a fresh and more thorough run."""
        if self._rests_on_a_tie(point, bits):
            return Trial(Outcome.VAGUE)
        if self.test.certain or not self.log.methods or point.trial.note == _EQUAL:
            return point.trial
        self.log.thorough = True
        again = self._again(point, bits + (64 if self.test.heavy else 768))
        self.log.thorough = False
        if again.outcome is Outcome.FAILS:
            return point.trial
        dismissed = again.outcome is not Outcome.VAGUE or (again.digits or 0) >= 2.5
        return Trial(Outcome.VAGUE if dismissed else Outcome.UNCONFIRMED)
