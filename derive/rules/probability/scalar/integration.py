"""Integrals over an interval: a normal or another kernel, an antiderivative, or a change of variable towards these."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from math import factorial, perm
from typing import TypeGuard

from derive.algebra import Stuck, differentiate, expand, factor_out
from derive.rules.context import Context
from derive.rules.probability.families import title
from derive.rules.probability.family import Region
from derive.rules.probability.kernels import coefficients, recognise
from derive.rules.probability.moments import Sorted, log_moment, product_of, sort_factors
from derive.rules.probability.monomials import termwise
from derive.rules.probability.reasoning import by_cases, decide, first, names_for, require
from derive.rules.probability.scalar.charts import line_of
from derive.rules.probability.scalar.last_resort import integrate_with_sympy
from derive.rules.probability.scalar.normal_integrals import normal_integral
from derive.rules.probability.scalar.ranges import POSITIVE, UNIT, Interval, over_pieces, piecewise_linearly
from derive.rules.probability.scalar.substitutions import changes_of_variable
from derive.rules.probability.scalar.waves import as_sum, wave_primitive
from derive.rules.trees import MINUS_INFINITY, divide, exp, is_infinite, natural, negate, power, root, times
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, rational_value, subtract
from derive.tree.distributions import validity
from derive.tree.functions import is_wave
from derive.tree.nodes import INFINITY, ONE, PI, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import contains, rewrite, substitute, walk

_MOST_CHANGES = 3
_REGIONS: dict[Interval, Region] = {POSITIVE: "positive", UNIT: "unit interval"}


def integrate(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr:
    """The ends of the interval are in order, and the body is closed."""

    def piece(part: Expr, stretch: Interval, where: Context) -> Expr:
        return first(
            where,
            lambda: _exactly(part, x, stretch, where, _MOST_CHANGES),
            lambda: _by_tails(part, x, stretch, where),
            lambda: _as_one_fraction(part, x, stretch, where),
            lambda: integrate_with_sympy(part, x, stretch, where),
        )

    return over_pieces(body, x, interval, ctx, piece)


def _as_one_fraction(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr | None:
    """Over one denominator, where the terms as they are written may each diverge."""
    if not body.shape.is_scalar or not contains(body, t.Div) or not any(map(is_infinite, interval[:2])):
        return None
    fraction = multiply(*factor_out(body, x, ctx.facts))
    ctx.step(t.Integral(body, x, *interval[:2]), t.Integral(fraction, x, *interval[:2]), "factorise")
    return _exactly(fraction, x, interval, ctx, _MOST_CHANGES)


def _exactly(body: Expr, x: Symbol, interval: Interval, ctx: Context, changes: int) -> Expr:
    return piecewise_linearly(body, x, interval, ctx, partial(_product, x, changes))


def _product(x: Symbol, changes: int, factors: Sequence[Expr], interval: Interval, ctx: Context) -> Expr:
    found = sort_factors(factors, x, ctx)

    def directly(rule: Callable[[Sorted, Symbol, Interval, Context], tuple[Expr, str] | None]) -> Expr | None:
        if (result := rule(found, x, interval, ctx)) is None:
            return None
        value = expand(result[0], ctx.facts)
        ctx.step(t.Integral(product_of(factors), x, *interval[:2]), value, result[1])
        return value

    rules = (_gaussian, _power, _kernel, _exponential, _oscillating, _sine_integral, _inverse_gaussian)
    return first(
        ctx,
        *(partial(directly, rule) for rule in rules),
        lambda: _with_waves_as_sum(factors, x, interval, ctx, changes),
        lambda: _with_cumulative(factors, x, interval, ctx, changes),
        lambda: _changed(product_of(factors), x, interval, ctx, changes - 1) if changes else None,
    )


def _gaussian(found: Sorted, x: Symbol, interval: Interval, ctx: Context) -> tuple[Expr, str] | None:
    if not found.tilts or found.logs:
        return None
    distribution, mass = recognise(add(*found.tilts), x, "reals", ctx)
    require(ctx, *validity(distribution))
    m, v = distribution.parameters
    value = normal_integral([*found.entries, *found.others], x, m, v, interval, ctx)
    return multiply(mass, value), "complete the square: a normal kernel"


def _kernel(found: Sorted, x: Symbol, interval: Interval, ctx: Context) -> tuple[Expr, str] | None:
    if found.others or interval not in _REGIONS or not found.tilts:
        return None
    log_kernel = add(*found.tilts, times(number(len(found.entries)), apply("log", x)))
    distribution, mass = recognise(log_kernel, x, _REGIONS[interval], ctx)
    require(ctx, *validity(distribution))
    value = multiply(mass, log_moment(found.logs, x, distribution, ctx))
    return value, f"the kernel of the {title(distribution)} distribution"


def _inverse_gaussian(found: Sorted, x: Symbol, interval: Interval, ctx: Context) -> tuple[Expr, str] | None:
    """x^(p − 1) exp(−a x − b / x). For p = ±1/2, ±3/2, … the Bessel function that it gives is elementary."""
    if found.others or found.logs or interval != POSITIVE:
        return None
    constant, present = coefficients(add(*found.tilts), x, ctx)
    exponent = rational_value(present.pop("log", ZERO))
    if set(present) != {"linear", "inverse"} or exponent is None or exponent.denominator != 2:
        return None
    p, a, b = exponent + len(found.entries) + 1, negate(present["linear"]), negate(present["inverse"])
    require(ctx, t.Relation(">", a, ZERO), t.Relation(">=" if p == Fraction(1, 2) else ">", b, ZERO))
    n, z = int(abs(p)), multiply(TWO, root(multiply(a, b)))
    terms = [divide(number(Fraction(perm(n + j, 2 * j), factorial(j) * 2**j)), power(z, j)) for j in range(n + 1)]
    scale = multiply(root(divide(PI, a)), power(divide(b, a), p / 2 - Fraction(1, 4)))
    return multiply(scale, exp(subtract(constant, z)), add(*terms)), "the kernel of the inverse Gaussian distribution"


def _exponential(found: Sorted, x: Symbol, interval: Interval, ctx: Context) -> tuple[Expr, str] | None:
    """xᵏ exp(c + r x)."""
    if found.logs or found.others or (parts := _exponential_parts(found, x, ctx)) is None:
        return None
    constant, rate, k = parts
    _require_decay(rate, interval, ctx)

    def difference(where: Context) -> Expr:
        lower, upper = (ZERO if is_infinite(end) else _primitive(end, k, rate, where) for end in interval[:2])
        return subtract(upper, lower)

    reason = "an antiderivative, by parts" if ZERO not in (k, rate) else "an antiderivative"
    return multiply(exp(constant), by_cases(difference, ctx)), reason


def _require_decay(rate: Expr, interval: Interval, ctx: Context) -> None:
    """Of exp(r x), towards each infinite end."""
    if is_infinite(interval.lower):
        require(ctx, t.Relation(">", rate, ZERO))
    if is_infinite(interval.upper):
        require(ctx, t.Relation("<", rate, ZERO))


def _oscillating(found: Sorted, x: Symbol, interval: Interval, ctx: Context) -> tuple[Expr, str] | None:
    """xᵏ exp(c + r x) times the sine or the cosine of a + b x."""
    if found.logs or len(found.others) != 1 or not is_wave(wave := found.others[0]):
        return None
    line, parts = line_of(wave.arguments[0], x, ctx), _exponential_parts(found, x, ctx)
    if line is None or parts is None or (k := natural(parts[2])) is None:
        return None
    (phase, frequency), (constant, rate, _) = line, parts
    _require_decay(rate, interval, ctx)

    def primitive(where: Context) -> Expr:
        if where.facts.nonzero(rate) or decide(where, frequency, "!="):
            return multiply(exp(times(rate, x)), wave_primitive(wave, frequency, x, k, rate))
        return multiply(apply(wave.function, phase), _primitive(x, number(k), rate, where))

    def difference(where: Context) -> Expr:
        lower, upper = (ZERO if is_infinite(end) else substitute(primitive(where), {x: end}) for end in interval[:2])
        return expand(subtract(upper, lower), where.facts)

    return multiply(exp(constant), by_cases(difference, ctx)), "an antiderivative, by parts"


def _sine_integral(found: Sorted, x: Symbol, interval: Interval, ctx: Context) -> tuple[Expr, str] | None:
    """sin(b x) / x over the positive numbers."""
    if found.logs or found.entries or interval != POSITIVE:
        return None
    match found.others:
        case [t.Apply("sin", (angle,))] if (line := line_of(angle, x, ctx)) and line[0] == ZERO:
            constant, present = coefficients(add(*found.tilts), x, ctx)
            if present == {"log": number(-1)}:
                return multiply(exp(constant), apply("sign", line[1]), divide(PI, TWO)), "Dirichlet's integral"
    return None


def _with_waves_as_sum(
    factors: Sequence[Expr], x: Symbol, interval: Interval, ctx: Context, changes: int
) -> Expr | None:
    if len(waves := list(filter(is_wave, factors))) < 2:
        return None
    rest = [*(factor for factor in factors if factor not in waves), *waves[2:]]
    body = multiply(*rest, expand(as_sum(*waves[:2]), ctx.facts))
    left, right = (t.Integral(each, x, *interval[:2]) for each in (product_of(factors), body))
    ctx.step(left, right, "write a product of sines and cosines as a sum")
    return _exactly(body, x, interval, ctx, changes)


def _exponential_parts(found: Sorted, x: Symbol, ctx: Context) -> tuple[Expr, Expr, Expr] | None:
    """c, r and k, if the entries and the tilts make xᵏ exp(c + r x) with a natural k."""
    constant, present = coefficients(add(*found.tilts), x, ctx)
    rate, k = present.pop("linear", ZERO), expand(add(present.pop("log", ZERO), number(len(found.entries))), ctx.facts)
    return None if present or not (ctx.facts.integer(k) and ctx.facts.nonnegative(k)) else (constant, rate, k)


def _primitive(x: Expr, k: Expr, rate: Expr, ctx: Context) -> Expr:
    """An antiderivative of xᵏ exp(r x). May raise `Undecided`."""
    if rate == ZERO or not decide(ctx, rate, "!="):
        return divide(power(x, add(k, ONE)), add(k, ONE))
    if (degree := natural(k)) is not None:
        return multiply(exp(times(rate, x)), _by_parts(x, degree, rate))
    j, decay = names_for(ctx, x, k, rate).index(), negate(rate)
    head = t.Reduce("sum", j, ZERO, k, divide(power(multiply(decay, x), j), apply("factorial", j)))
    scale = divide(apply("factorial", k), power(decay, add(k, ONE)))
    return t.Neg(scale if x == ZERO else multiply(scale, exp(times(rate, x)), head))


def _with_cumulative(factors: Sequence[Expr], x: Symbol, interval: Interval, ctx: Context, changes: int) -> Expr | None:
    """xᵏ exp(r x) times factors Φ(a + b x), by parts: those become normal densities."""
    found = sort_factors(factors, x, ctx)
    lines = [line_of(each.arguments[0], x, ctx) if _is_cumulative(each) else None for each in found.others]
    if not lines or None in lines or found.logs or (parts := _exponential_parts(found, x, ctx)) is None:
        return None
    (constant, rate, k), product = parts, multiply(*found.others)
    if rate != ZERO:
        require(ctx, t.Relation("!=", rate, ZERO))
    primitive = multiply(exp(constant), _primitive(x, k, rate, ctx))

    def edge(end: Expr) -> Expr:
        if not is_infinite(end):
            return substitute(multiply(primitive, product), {x: end})
        vanishes = ctx.facts.negative if end == INFINITY else ctx.facts.positive
        if not any(map(vanishes, [rate, *(line[1] for line in lines if line)])):
            raise Stuck("the integral may diverge")
        return ZERO

    edges = subtract(edge(interval.upper), edge(interval.lower))
    rest = multiply(primitive, differentiate(product, x))
    left, right = (t.Integral(body, x, *interval[:2]) for body in (product_of(factors), rest))
    ctx.step(left, subtract(edges, right), "by parts")
    return subtract(edges, _exactly(rest, x, interval, ctx, changes))


def _is_cumulative(expr: Expr) -> TypeGuard[t.Apply]:
    return isinstance(expr, t.Apply) and expr.function == "Phi"


def _by_tails(body: Expr, x: Symbol, interval: Interval, ctx: Context) -> Expr | None:
    """On each half line, write Φ(a) as 1 − Φ(−a) where it tends to 1, so that no term diverges needlessly."""
    if not body.shape.is_scalar or not any(map(_is_cumulative, walk(body))) or not any(map(is_infinite, interval[:2])):
        return None

    def on(half: Interval) -> Expr:
        grows = ctx.facts.positive if is_infinite(half.upper) else ctx.facts.negative

        def turned(node: Expr) -> Expr:
            if _is_cumulative(node) and (line := line_of(node.arguments[0], x, ctx)) and grows(line[1]):
                return subtract(ONE, apply("Phi", negate(node.arguments[0])))
            return node

        where = ctx.given(*half.conditions(x))
        return termwise(rewrite(body, turned), [x], where, lambda factors, local: _product(x, 0, factors, half, local))

    return add(on(Interval(MINUS_INFINITY, ZERO)), on(POSITIVE)) if interval == Interval() else on(interval)


def _power(found: Sorted, x: Symbol, interval: Interval, ctx: Context) -> tuple[Expr, str] | None:
    """x^(s − 1) logᵏ x."""
    if found.others or set(found.logs) - {apply("log", x)} or not ctx.facts.positive(x):
        return None
    constant, present = coefficients(add(*found.tilts), x, ctx)
    s, k = expand(add(present.pop("log", ZERO), number(len(found.entries) + 1)), ctx.facts), len(found.logs)
    if present:
        return None
    if not ctx.facts.positive(interval.lower):
        require(ctx, t.Relation(">", s, ZERO), t.Relation(">=", interval.lower, ZERO))
        if k and interval.lower != ZERO:
            return None
    if is_infinite(interval.upper):
        require(ctx, t.Relation("<", s, ZERO))

    def primitive(point: Expr, where: Context) -> Expr:
        if point in (ZERO, INFINITY):
            return ZERO
        log = apply("log", point)
        if not decide(where, s, "!="):
            return divide(power(log, k + 1), number(k + 1))
        return multiply(power(point, s), _by_parts(log, k, s))

    value = by_cases(lambda where: subtract(primitive(interval.upper, where), primitive(interval.lower, where)), ctx)
    return multiply(exp(constant), value), "an antiderivative"


def _by_parts(x: Expr, k: int, rate: Expr) -> Expr:
    """An antiderivative of xᵏ exp(r x), over exp(r x)."""
    signed = (times(number((-1) ** j * perm(k, j)), power(x, k - j)) for j in range(k + 1))
    return add(*(divide(term, power(rate, j + 1)) for j, term in enumerate(signed)))


def _changed(body: Expr, x: Symbol, interval: Interval, ctx: Context, changes: int) -> Expr:
    u, terms, integrals = names_for(ctx, body, *interval[:2]).variable(), [], []
    for old, rising, stretch in changes_of_variable(expand(body, ctx.facts), x, interval, ctx):
        where, slope = ctx.bind([u], stretch.conditions(u)), differentiate(old(u), u)
        integrand = expand(multiply(substitute(body, {x: old(u)}), slope if rising else negate(slope)), where.facts)
        integrals.append(t.Integral(integrand, u, *stretch[:2]))
        terms.append(partial(_exactly, integrand, u, stretch, where, changes))
    ctx.step(t.Integral(body, x, *interval[:2]), add(*integrals), "change the variable")
    return add(*(term() for term in terms))
