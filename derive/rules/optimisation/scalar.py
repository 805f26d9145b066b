"""One scalar on an interval: the sign of the derivative shows that the objective rises to one peak and then falls."""

from dataclasses import replace

from derive.algebra import Facts, differentiate, expand, polynomial
from derive.rules.intervals import Bound, Interval, interval_of
from derive.rules.optimisation.crossing import cleared, invert
from derive.rules.optimisation.kernel import Masks, kernel_of
from derive.rules.optimisation.summands import Flat
from derive.rules.optimisation.task import SideConditions, Solution, Task
from derive.rules.smoothness import domain_conditions, is_smooth
from derive.rules.trees import MINUS_INFINITY, is_infinite, power
from derive.rules.weights import difference, is_nothing, negated, quotient, scaled
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply
from derive.tree.nodes import INFINITY, ONE, TWO, ZERO, Expr
from derive.tree.traversal import substitute

Statistics = dict[Expr, Expr]


def on_interval(flat: Flat) -> Solution | None:
    task, x = flat.task, flat.task.variable
    if not x.shape.is_scalar or x.family or (kernel := kernel_of(flat)) is None:
        return None
    statistics = kernel.statistics(x)
    if not statistics:
        return None
    interval = interval_of(x, task.conditions, task.ctx.facts)
    gathered = replace(task, objective=add(*(multiply(c, statistic) for statistic, c in statistics.items())))
    search = _PeakSearch(task, interval)
    point = search.maximiser(statistics)
    if point is None:
        return _at_an_end(task, interval)
    if len(flat.summands) > len(statistics):
        task.ctx.step(task.node(), gathered.node(), "collect the terms by their statistics")
    return search.side.solution({x: point}, search.reason, interval.others)


def among_options(task: Task) -> Solution | None:
    """The better of two values."""
    x = task.variable
    for condition in task.conditions:
        match condition:
            case t.OneOf(value, (first, second)) if value == x and x.shape.is_scalar:
                needed = domain_conditions(task.objective, [x])
                if all(task.ctx.facts.holds(substitute(c, {x: each})) for c in needed for each in (first, second)):
                    pending = [each for each in task.conditions if each != condition]
                    return _better(task, first, second, "compare the two values", pending)
    return None


def _better(task: Task, first: Expr, second: Expr, reason: str, pending: list[Expr]) -> Solution:
    x, facts = task.variable, task.ctx.facts
    at_first, at_second = (substitute(task.objective, {x: end}) for end in (first, second))
    gain = expand(difference(at_second, at_first), facts)
    if facts.nonnegative(gain) or facts.nonpositive(gain):
        return Solution({x: second if facts.nonnegative(gain) else first}, reason, pending=tuple(pending))
    point = add(first, multiply(expand(difference(second, first), facts), t.Indicator(t.Relation(">", gain, ZERO))))
    value = add(at_first, quotient(add(gain, apply("abs", gain)), TWO))
    return Solution({x: point}, reason, pending=tuple(pending), value=value)


def _at_an_end(task: Task, interval: Interval) -> Solution | None:
    x, lowers, uppers = task.variable, interval.ends(1), interval.ends(-1)
    if len(lowers) != 1 or len(uppers) != 1 or lowers[0].strict or uppers[0].strict:
        return None
    facts = task.ctx.facts.given(*interval.conditions)
    if not is_smooth(task.objective, [x], facts):
        return None
    if not facts.nonnegative(expand(differentiate(differentiate(task.objective, x), x), facts)):
        return None
    reason = "a convex function is largest at an end of its interval"
    return _better(task, lowers[0].value, uppers[0].value, reason, list(interval.others))


class _PeakSearch:
    def __init__(self, task: Task, interval: Interval) -> None:
        self.task, self.x, self.interval = task, task.variable, interval
        self.side = SideConditions(task)
        self.facts: Facts = task.ctx.facts.given(*interval.interior)
        self.reason = "the derivative changes sign just once, so its zero is the global optimum"
        self._slacks: dict[Bound, Expr] = {}
        """For a bound, something simple that has the sign of the peak's distance from it."""

    def maximiser(self, statistics: Statistics) -> Expr | None:
        kinks = [each for each in statistics if isinstance(each, t.Apply) and each.function == "abs"]
        peak = self._kinked_peak(statistics, kinks[0]) if len(kinks) == 1 else self._peak(statistics)
        return None if peak is None else self._confined(peak)

    def _peak(self, statistics: Statistics) -> Expr | None:
        """On the interval, the function rises below this point and falls above it."""
        x = self.x
        if not all(is_smooth(each, [x], self.facts) for each in statistics):
            return None
        masks = Masks(x, *statistics, *statistics.values(), *self.facts.conditions)
        hidden = {each: masks.symbol_for(c) if c.free else c for each, c in statistics.items()}
        # Hidden coefficients keep their structure, but terms that cancel do so only in the open.
        for coefficients in [hidden, statistics] if len(statistics) > 2 and hidden != statistics else [hidden]:
            slope = add(*(multiply(c, differentiate(each, x)) for each, c in coefficients.items()))
            found = cleared(slope, x, self.facts)
            if found is not None and (peak := self._crossing(found, masks)) is not None:
                return peak
        return None

    def _crossing(self, found: tuple[Expr, Statistics], masks: Masks) -> Expr | None:
        """Of something that has the sign of the derivative."""
        x, side = self.x, self.side
        constant, rest = masks.restore(found[0]), {each: masks.restore(c) for each, c in found[1].items()}
        if direction := self._monotone(constant, rest):
            self.reason = "the derivative keeps its sign, so the optimum is at the end of the domain"
            return INFINITY if direction > 0 else MINUS_INFINITY
        if rest.keys() <= {x, t.Power(x, TWO)}:
            whole = add(found[0], *(multiply(c, each) for each, c in found[1].items()))
            for bound in self.interval.bounds:
                at_bound = expand(substitute(whole, {x: bound.value}), self.task.ctx.facts)
                self._slacks[bound] = scaled(bound.side, masks.restore(at_bound))
        if len(rest) != 1:
            return self._falling_root(constant, rest)
        ((statistic, coefficient),) = rest.items()
        inversion = invert(statistic, x, quotient(negated(constant), coefficient), self.facts)
        if inversion is None or not side.positive(scaled(-inversion.direction, coefficient)):
            return None
        if statistic != x:
            self._slacks.clear()
        return inversion.root if all(map(side.positive, inversion.positive)) else None

    def _monotone(self, constant: Expr, rest: Statistics) -> int:
        for direction in (1, -1):
            closed = any(not bound.strict for bound in self.interval.ends(-direction))
            if (closed or not rest) and self.facts.nonnegative(scaled(direction, constant)):
                if all(self.facts.nonnegative(scaled(direction, multiply(c, each))) for each, c in rest.items()):
                    return direction
        return 0

    def _falling_root(self, constant: Expr, rest: Statistics) -> Expr | None:
        """A quadratic that is positive at one end and negative at the other has just one root between."""
        square, side = t.Power(self.x, TWO), self.side
        if rest.keys() != {self.x, square}:
            return None
        a, b = rest[square], rest[self.x]
        bracket = [[bound for bound in self.interval.ends(end) if bound.strict] for end in (1, -1)]
        for end, bounds in zip((1, -1), bracket, strict=True):
            if not (side.positive(self._slacks[bounds[0]]) if bounds else side.positive(scaled(end, a))):
                return None
        if not side.ctx.facts.nonzero(a):
            return None
        self._slacks = {bounds[0]: ONE for bounds in bracket if bounds}
        discriminant = difference(power(b, 2), scaled(4, multiply(a, constant)))
        return quotient(add(b, apply("sqrt", discriminant)), scaled(-2, a))

    def _kinked_peak(self, statistics: Statistics, kink: Expr) -> Expr | None:
        """With a term −c |x − corner|, the peak is that of the piece that has one, or else the corner."""
        assert isinstance(kink, t.Apply)
        x, facts, (inner,) = self.x, self.task.ctx.facts, kink.arguments
        line = polynomial(inner, x, facts)
        if line is None or not line.keys() <= {0, 1} or not (orientation := facts.sign(line.get(1, ZERO))):
            return None
        corner = expand(quotient(negated(line.get(0, ZERO)), line[1]), facts)
        penalty = scaled(-orientation, multiply(statistics[kink], line[1]))
        if not self.side.nonnegative(penalty):
            return None
        smooth = {each: c for each, c in statistics.items() if each != kink}
        left, right = (self._peak(smooth | {x: add(smooth.get(x, ZERO), scaled(way, penalty))}) for way in (1, -1))
        self._slacks.clear()
        self.reason = "the derivative falls across the kink, so the optimum is a zero of it or the kink itself"
        if left is None or right is None:
            return None
        if smooth.keys() <= {x, t.Power(x, TWO)} and t.Power(x, TWO) in smooth:
            curvature = scaled(-2, smooth[t.Power(x, TWO)])
            pull = expand(difference(smooth.get(x, ZERO), multiply(curvature, corner)), facts)
            shrunk = multiply(apply("sign", pull), apply("max", difference(apply("abs", pull), penalty), ZERO))
            return add(corner, quotient(shrunk, curvature))
        return self._clipped(self._clipped(left, Bound(corner, -1, False)), Bound(right, 1, False))

    def _confined(self, peak: Expr) -> Expr | None:
        point = peak
        for bound in self.interval.bounds:
            if not bound.strict and not (
                point is peak and bound in self._slacks and self.side.nonnegative(self._slacks[bound])
            ):
                point = self._clipped(point, bound)
        if is_infinite(point):
            return None
        if point is not peak and not is_infinite(peak):
            self.reason = "the objective has one peak, so the optimum is the feasible point nearest to it"
        return point if all(self._clears(point, peak, each) for each in self.interval.bounds if each.strict) else None

    def _clears(self, point: Expr, peak: Expr, bound: Bound) -> bool:
        if point is peak and bound in self._slacks:
            return self.side.positive(self._slacks[bound])
        if isinstance(point, t.Apply) and point.function in ("max", "min") and point is not peak:
            if all(self.side.holds(t.Relation(">", bound.slack(each), ZERO)) for each in point.arguments):
                return True
        return self.side.positive(bound.slack(point))

    def _clipped(self, point: Expr, bound: Bound) -> Expr:
        loose, tight = (INFINITY, MINUS_INFINITY)[:: bound.side]
        if point == loose or bound.value == tight:
            return point
        if point == tight or bound.value == loose or is_nothing(bound.slack(point)):
            return bound.value
        if self.side.nonnegative(bound.slack(point)):
            return point
        if self.side.nonnegative(negated(bound.slack(point))):
            return bound.value
        return apply("max" if bound.side > 0 else "min", point, bound.value)
