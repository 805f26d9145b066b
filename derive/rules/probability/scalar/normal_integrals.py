"""Integrals against a scalar normal density, over any interval.

One integration by parts, (x − m) N(x) = −v N′(x), lowers the degree: that is the recurrence for truncated moments and
Stein's lemma at once. What is left at degree 0 is a probability about one or two auxiliary normals.
"""

from collections.abc import Sequence
from functools import cache
from typing import TypeGuard

from derive.algebra import Stuck, differentiate, equal, expand, is_zero
from derive.rules.context import Context
from derive.rules.probability.families import normal
from derive.rules.probability.kernels import coefficients
from derive.rules.probability.moments import product_of, sort_factors
from derive.rules.probability.monomials import termwise
from derive.rules.probability.reasoning import names_for, require
from derive.rules.probability.scalar.charts import line_of
from derive.rules.probability.scalar.ranges import Interval
from derive.rules.probability.scalar.waves import as_sum
from derive.rules.trees import divide, exp, half, is_infinite, negate, power, root, times
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, subtract
from derive.tree.functions import is_wave
from derive.tree.nodes import INFINITY, ONE, PI, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import substitute


def normal_integral(factors: Sequence[Expr], x: Symbol, m: Expr, v: Expr, interval: Interval, ctx: Context) -> Expr:
    """Of a product of factors times N(x | m, v)."""
    for place, factor in enumerate(factors):
        if isinstance(factor, t.Apply) and factor.function == "phi" and (line := _line(factor, x, ctx)):
            mass, m, v = _times_phi(*line, m, v, ctx)
            rest = [*factors[:place], *factors[place + 1 :]]
            return times(mass, normal_integral(rest, x, m, v, interval, ctx))
    if len(waves := [factor for factor in factors if is_wave(factor)]) > 1:
        rest = [*(factor for factor in factors if factor not in waves), *waves[2:]]
        body = multiply(*rest, expand(as_sum(*waves[:2]), ctx.facts))
        return termwise(body, [x], ctx, lambda parts, where: normal_integral(parts, x, m, v, interval, where))
    entries, tilts, logs, others = sort_factors(factors, x, ctx)
    mass = ONE
    if tilts:
        mass, m, v = _times_exponential(add(*tilts), x, m, v, ctx)
    if logs or not all(_is_bounded(factor) and _line(factor, x, ctx) for factor in others):
        raise Stuck("no rule for this function of a normal")
    return times(mass, _ByParts(others, x, m, v, interval, ctx).integral(len(entries)))


def of_any_order(factors: Sequence[Expr], x: Symbol, m: Expr, v: Expr, interval: Interval, ctx: Context) -> Expr:
    """Also for (a + b x)ᵏ with a symbolic natural k, where the recurrence unrolls to finite sums."""
    match factors:
        case [t.Power(base, k)] if x not in k.free and (line := line_of(base, x, ctx)):
            require(ctx, t.Belongs(k, "integers"), t.Relation(">=", k, ZERO))
        case _:
            return normal_integral(factors, x, m, v, interval, ctx)
    names = names_for(ctx, *factors, m, v, *interval[:2])
    i, j = names.index(), names.index()

    def tail(order: Expr, point: Expr) -> Expr:
        """The integral of εᵏ φ(ε) from the standardised point upwards."""
        middle = half(add(order, ONE))
        is_even = half(add(ONE, t.Power(number(-1), order)))
        whole = divide(multiply(is_even, power(TWO, half(order)), apply("gamma", middle)), root(PI))
        if is_infinite(point):
            return ZERO if point == INFINITY else whole
        a, below = divide(subtract(point, m), root(v)), subtract(order, ONE)
        ways = divide(multiply(t.Power(TWO, i), apply("gamma", middle)), apply("gamma", subtract(middle, i)))
        term = multiply(ways, t.Power(a, subtract(below, multiply(TWO, i))))
        edge = t.Reduce("sum", i, ZERO, apply("floor", half(below)), term)
        return add(multiply(apply("phi", a), edge), multiply(whole, subtract(ONE, apply("Phi", a))))

    def standard(order: Expr) -> Expr:
        scale = t.Power(multiply(line[1], root(v)), order)
        return multiply(scale, subtract(tail(order, interval.lower), tail(order, interval.upper)))

    centre = expand(add(line[0], times(line[1], m)), ctx.facts)
    weight = multiply(apply("binomial", k, j), t.Power(centre, subtract(k, j)))
    value = standard(k) if centre == ZERO else t.Reduce("sum", j, ZERO, k, multiply(weight, standard(j)))
    body = multiply(*factors, t.Density(normal(m, v), (x,)))
    ctx.step(t.Integral(body, x, *interval[:2]), value, "standardise, and integrate by parts down to the order 0 or 1")
    return value


def _is_bounded(factor: Expr) -> TypeGuard[t.Apply]:
    return isinstance(factor, t.Apply) and factor.function in ("Phi", "sin", "cos")


def _line(call: Expr, x: Symbol, ctx: Context) -> tuple[Expr, Expr] | None:
    return line_of(call.arguments[0], x, ctx) if isinstance(call, t.Apply) else None


def _times_phi(a: Expr, b: Expr, m: Expr, v: Expr, ctx: Context) -> tuple[Expr, Expr, Expr]:
    """φ(a + b x) N(x | m, v) as a mass, a mean and a variance."""
    spread = add(ONE, times(power(b, 2), v))
    mass = divide(apply("phi", divide(add(a, times(b, m)), root(spread))), root(spread))
    return mass, expand(divide(subtract(m, times(a, b, v)), spread), ctx.facts), divide(v, spread)


def _times_exponential(exponent: Expr, x: Symbol, m: Expr, v: Expr, ctx: Context) -> tuple[Expr, Expr, Expr]:
    """exp(c + h x + q x²) N(x | m, v), likewise."""
    c, present = coefficients(exponent, x, ctx)
    if not set(present) <= {"linear", "quadratic"}:
        raise Stuck("the exponent is not quadratic")
    h, q = present.get("linear", ZERO), present.get("quadratic", ZERO)
    shrink = expand(subtract(ONE, times(TWO, q, v)), ctx.facts)
    require(ctx, t.Relation(">", shrink, ZERO))
    gain = add(times(q, power(m, 2)), times(h, m), half(times(power(h, 2), v)))
    mass = divide(exp(add(c, divide(gain, shrink))), root(shrink))
    return mass, divide(add(m, times(h, v)), shrink), divide(v, shrink)


class _ByParts:
    """The integrals of xᵏ g(x) N(x | m, v), where g is a product of bounded functions of lines."""

    def __init__(self, bounded: list[Expr], x: Symbol, m: Expr, v: Expr, interval: Interval, ctx: Context) -> None:
        self.bounded, self.x, self.m, self.v, self.interval, self.ctx = bounded, x, m, v, interval, ctx
        self.deviation = expand(root(v), ctx.facts)
        self.integral = cache(self._integral)

    def _integral(self, k: int) -> Expr:
        value, reason = self._by_parts(k) if k else self._base()
        value = expand(value, self.ctx.facts)
        density = t.Density(normal(self.m, self.v), (self.x,))
        body = multiply(power(self.x, k), product_of(self.bounded), density)
        self.ctx.step(t.Integral(body, self.x, *self.interval[:2]), value, reason)
        return value

    def _standardised(self, point: Expr) -> Expr:
        return divide(subtract(point, self.m), self.deviation)

    def _cumulative(self, point: Expr) -> Expr:
        return (ONE if point == INFINITY else ZERO) if is_infinite(point) else apply("Phi", self._standardised(point))

    def _by_parts(self, k: int) -> tuple[Expr, str]:
        x, m, v, g = self.x, self.m, self.v, multiply(*self.bounded)

        def edge(point: Expr) -> Expr:
            if is_infinite(point):
                return ZERO
            height = substitute(multiply(power(x, k - 1), g), {x: point})
            return times(self.deviation, height, apply("phi", self._standardised(point)))

        def lowered(factors: Sequence[Expr], ctx: Context) -> Expr:
            return normal_integral([*[x] * (k - 1), *factors], x, m, v, self.interval, ctx)

        value = add(
            ZERO if is_zero(m, self.ctx.facts, quick=True) else times(m, self.integral(k - 1)),
            times(number(k - 1), v, self.integral(k - 2)) if k > 1 else ZERO,
            times(v, termwise(differentiate(g, x), [x], self.ctx, lowered)) if self.bounded else ZERO,
            subtract(edge(self.interval.lower), edge(self.interval.upper)),
        )
        return value, "by parts: (x − m) N(x | m, v) is the derivative of −v N(x | m, v)"

    def _base(self) -> tuple[Expr, str]:
        lower, upper = map(self._cumulative, self.interval[:2])
        if not self.bounded:
            return subtract(upper, lower), "standardise: the normal distribution function"
        names = [factor.function for factor in self.bounded if isinstance(factor, t.Apply)]
        lines = [line for factor in self.bounded if (line := _line(factor, self.x, self.ctx))]
        centres = [add(a, times(b, self.m)) for a, b in lines]
        spreads = [times(power(b, 2), self.v) for _, b in lines]
        if self.interval == Interval() and len(names) == 1:
            if names == ["Phi"]:
                value = apply("Phi", divide(centres[0], root(add(ONE, spreads[0]))))
                return value, "Φ(a) is P(ε ≤ a) for an independent standard normal ε, and ε − a is normal"
            value = multiply(exp(negate(half(spreads[0]))), apply(names[0], centres[0]))
            return value, "the characteristic function of the normal distribution"
        if set(names) == {"Phi"} and all(is_zero(centre, self.ctx.facts) for centre in centres):
            slopes = [multiply(b, self.deviation) for _, b in lines]
            if all(equal(slope, ONE, self.ctx.facts) for slope in slopes):
                order = len(names) + 1
                return divide(subtract(power(upper, order), power(lower, order)), number(order)), "Φ′ is φ"
            correlations = [divide(slope, root(add(ONE, power(slope, 2)))) for slope in slopes]
            correlations += self._half_line()
            if len(correlations) == 2:
                angle = apply("asin", multiply(*correlations))
                return add(divide(ONE, number(4)), divide(angle, multiply(TWO, PI))), "two normals are both positive"
        raise Stuck("this takes a multivariate normal distribution function")

    def _half_line(self) -> list[Expr]:
        """A cut at the mean is one more event, whose correlation with x is ±1."""
        ends = [(end, sign) for end, sign in zip(self.interval[:2], (1, -1), strict=True) if not is_infinite(end)]
        if len(ends) > 1 or not all(equal(end, self.m, self.ctx.facts) for end, _ in ends):
            raise Stuck("this takes a multivariate normal distribution function")
        return [number(sign) for _, sign in ends]
