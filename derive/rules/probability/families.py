"""The table of distributions. Everything else in this package is the same for all of them, or is about the normal."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial

from derive.algebra.trees import same_indices
from derive.rules.probability.family import Conditional, Entries, Family, Image, Kernel
from derive.rules.trees import (
    divide,
    exp,
    half,
    logarithm,
    negate,
    partitions,
    pick,
    power,
    reciprocal,
    rising,
    root,
    times,
)
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, rational_value, subtract, total, transpose
from derive.tree.functions import filled_like, sum_of_entries
from derive.tree.nodes import HALF, ONE, PI, TWO, ZERO, Distribution, Expr
from derive.tree.traversal import fresh_indices


def density(distribution: Distribution, value: Expr) -> Expr:
    """At a point of the support."""
    family, parameters = FAMILIES[distribution.name], distribution.parameters
    return divide(family.shape(value, *parameters), family.normaliser(*parameters))


def log_density(distribution: Distribution, value: Expr) -> Expr:
    """At a point of the support, as a sum of terms."""
    return logarithm(density(distribution, value))


def title(distribution: Distribution) -> str:
    """For the reason of a step."""
    name = distribution.name.replace("_", " ")
    return name.title() if FAMILIES[distribution.name].is_eponymous else name


def widened(distribution: Distribution) -> Distribution:
    return FAMILIES[distribution.name].same_as(*distribution.parameters) or distribution


def normal(mean: Expr, variance: Expr) -> Distribution:
    return Distribution("normal", (mean, variance))


def inner(left: Expr, right: Expr) -> Expr:
    return multiply(transpose(left), right)


def _gamma(x: Expr) -> Expr:
    return apply("gamma", x)


def _complement(x: Expr) -> Expr:
    return subtract(ONE, x)


def _less_one(x: Expr) -> Expr:
    return subtract(x, ONE)


def _plus_one(x: Expr) -> Expr:
    return add(x, filled_like(ONE, x))


def _positive(x: Expr) -> tuple[Expr, ...]:
    return (t.Relation(">", x, ZERO),)


def _product(body: Callable[..., Expr], *vectors: Expr) -> Expr:
    """Over the entries of some vectors."""
    (k,) = fresh_indices(1, *vectors)
    return t.Reduce("product", k, ONE, vectors[0].shape.rows, body(*(pick(vector, k) for vector in vectors)))


def _weighted_sum(function: Callable[[Expr], Expr], k: t.Symbol, weights: Expr) -> Expr:
    return total(k, weights.shape.rows, multiply(pick(weights, k), function(k)))


def _normal_shape(x: Expr, mean: Expr, variance: Expr) -> Expr:
    gap = x if mean == ZERO or (isinstance(mean, t.Filled) and not mean.value) else subtract(x, mean)
    if x.shape.is_scalar:
        return exp(t.Neg(divide(power(gap, 2), multiply(TWO, variance))))
    return exp(t.Neg(half(multiply(transpose(gap), reciprocal(variance), gap))))


def _normal_normaliser(mean: Expr, variance: Expr) -> Expr:
    if mean.shape.is_scalar:
        return root(multiply(TWO, PI, variance))
    return multiply(power(multiply(TWO, PI), half(mean.shape.rows)), root(t.Det(variance)))


def _normal_parameters(quadratic: Expr, linear: Expr) -> tuple[Expr, Expr]:
    variance = reciprocal(multiply(number(-2), quadratic))
    return multiply(variance, linear), variance


def _normal_offset(quadratic: Expr, linear: Expr) -> Expr:
    return half(inner(linear, _normal_parameters(quadratic, linear)[0]))


def _normal_moment(entries: Entries, mean: Expr, variance: Expr) -> Conditional:
    """Isserlis: the sum over all ways to pair some of the factors."""
    if mean.shape.is_scalar:
        k = len(entries)
        ways = [comb(k, 2 * j) * factorial(2 * j) // (2**j * factorial(j)) for j in range(k // 2 + 1)]
        terms = [times(number(count), power(mean, k - 2 * j), power(variance, j)) for j, count in enumerate(ways)]
        return Conditional(add(*terms))
    terms = [
        times(*(pick(variance, *block[0], *block[1]) if block[1:] else pick(mean, *block[0]) for block in blocks))
        for blocks in partitions(entries, 2)
    ]
    return Conditional(add(*terms))


@cache
def _stirling(n: int, k: int) -> int:
    """The number of ways to split n things into k blocks."""
    return int(n == k) if n * k == 0 else k * _stirling(n - 1, k) + _stirling(n - 1, k - 1)


def from_falling(falling: Callable[..., Expr]) -> Callable[..., Conditional]:
    """The moments of a count, from the mean of x (x − 1) … (x − j + 1)."""

    def moment(entries: Entries, *parameters: Expr) -> Conditional:
        k = len(entries)
        return Conditional(add(*(times(number(_stirling(k, j)), falling(j, *parameters)) for j in range(1, k + 1))))

    return moment


def _multinomial_moment(entries: Entries, n: Expr, p: Expr) -> Conditional:
    terms = [
        times(rising(n, len(blocks), -1), *(times(same_indices(*block), pick(p, *block[0])) for block in blocks))
        for blocks in partitions(entries)
    ]
    return Conditional(add(*terms))


def _dirichlet_moment(entries: Entries, alpha: Expr) -> Conditional:
    """Pólya's urn: each factor raises the concentration of its entry by one."""
    draws = [
        add(pick(alpha, *entry), *(same_indices(entry, earlier) for earlier in entries[:place]))
        for place, entry in enumerate(entries)
    ]
    return Conditional(divide(multiply(*draws), rising(sum_of_entries(alpha), len(entries))))


def _uniform_moment(entries: Entries, a: Expr, b: Expr) -> Conditional:
    k = len(entries)
    return Conditional(divide(add(*(times(power(a, j), power(b, k - j)) for j in range(k + 1))), number(k + 1)))


def _narrowed_gamma(shape: Expr, rate: Expr) -> Distribution | None:
    if shape == ONE:
        return Distribution("exponential", (rate,))
    return Distribution("chi_squared", (multiply(TWO, shape),)) if rational_value(rate) == HALF.value else None


def _wishart_shape(x: Expr, scale: Expr, degrees: Expr) -> Expr:
    exponent = half(subtract(degrees, _plus_one(scale.shape.rows)))
    return multiply(power(t.Det(x), exponent), exp(t.Neg(half(t.Trace(multiply(reciprocal(scale), x))))))


def _wishart_normaliser(scale: Expr, degrees: Expr) -> Expr:
    d, (j,) = scale.shape.rows, fresh_indices(1, scale, degrees)
    return multiply(
        power(TWO, half(multiply(degrees, d))),
        power(t.Det(scale), half(degrees)),
        power(PI, divide(multiply(d, _less_one(d)), number(4))),
        t.Reduce("product", j, ONE, d, _gamma(half(subtract(_plus_one(degrees), j)))),
    )


def _wishart_parameters(linear: Expr, log: Expr) -> tuple[Expr, Expr]:
    return reciprocal(negate(add(linear, transpose(linear)))), add(multiply(TWO, log), linear.shape.rows, ONE)


def _wishart_moment(entries: Entries, scale: Expr, degrees: Expr) -> Conditional | None:
    means = times(*(times(degrees, pick(scale, *entry)) for entry in entries))
    if len(entries) != 2:
        return Conditional(means) if len(entries) == 1 else None
    (i, j), (k, m) = entries
    crossed = add(times(pick(scale, i, k), pick(scale, j, m)), times(pick(scale, i, m), pick(scale, j, k)))
    return Conditional(add(means, times(degrees, crossed)))


def _student_image(degrees: Expr) -> Image:
    def size(u: Expr) -> Expr:
        return divide(multiply(root(degrees), root(_complement(u))), root(u))

    return Image(Distribution("beta", (half(degrees), HALF)), (size, lambda u: t.Neg(size(u))))


_STANDARD_EXPONENTIAL = Distribution("exponential", (ONE,))

FAMILIES: dict[str, Family] = {
    "normal": Family(
        _normal_shape,
        _normal_normaliser,
        Kernel("reals", ("quadratic", "linear"), _normal_parameters, _normal_offset),
        moment=_normal_moment,
        generating=lambda s, m, v: Conditional(exp(add(inner(s, m), half(multiply(transpose(s), v, s))))),
        additive=(0, 1),
    ),
    "bernoulli": Family(
        lambda x, p: multiply(power(p, x), power(_complement(p), _complement(x))),
        average=lambda f, k, p: add(multiply(p, f(ONE)), multiply(_complement(p), f(ZERO))),
        same_as=lambda p: Distribution("binomial", (ONE, p)),
        reweighted=lambda weight, k, p: (weight(ONE, p),),
        is_eponymous=True,
    ),
    "binomial": Family(
        lambda x, n, p: multiply(apply("binomial", n, x), power(p, x), power(_complement(p), subtract(n, x))),
        moment=from_falling(lambda j, n, p: times(rising(n, j, -1), power(p, j))),
        generating=lambda s, n, p: Conditional(power(add(_complement(p), multiply(p, exp(s))), n)),
        additive=(0,),
    ),
    "categorical": Family(
        lambda x, p: pick(p, x),
        average=_weighted_sum,
        reweighted=lambda weight, k, p: (t.Tabulate((k,), (p.shape.rows,), weight(k, pick(p, k))),),
    ),
    "multinomial": Family(
        lambda x, n, p: multiply(
            divide(apply("factorial", n), _product(lambda count: apply("factorial", count), x)), _product(power, p, x)
        ),
        moment=_multinomial_moment,
        generating=lambda s, n, p: Conditional(power(inner(p, exp(s)), n)),
        average=lambda f, k, n, p: (
            _weighted_sum(lambda j: f(t.Slice(t.Identity(p.shape.rows), "column", j)), k, p) if n == ONE else None
        ),
        entry=lambda k, n, p: Distribution("binomial", (n, pick(p, k))),
        additive=(0,),
    ),
    "poisson": Family(
        lambda x, rate: divide(power(rate, x), apply("factorial", x)),
        exp,
        Kernel("naturals", ("log factorial", "linear"), lambda c, linear: (exp(linear),) if c == number(-1) else None),
        moment=from_falling(lambda j, rate: power(rate, j)),
        generating=lambda s, rate: Conditional(exp(multiply(rate, _less_one(exp(s))))),
        additive=(0,),
        is_eponymous=True,
    ),
    "geometric": Family(
        lambda x, p: multiply(power(_complement(p), _less_one(x)), p),
        moment=from_falling(
            lambda j, p: divide(times(number(factorial(j)), power(_complement(p), j - 1)), power(p, j))
        ),
        generating=lambda s, p: Conditional(
            divide(multiply(p, exp(s)), gap := _complement(multiply(_complement(p), exp(s)))), _positive(gap)
        ),
        cumulative=lambda x, p: _complement(power(_complement(p), x)),
    ),
    "uniform": Family(
        lambda x, a, b: ONE,
        lambda a, b: subtract(b, a),
        moment=_uniform_moment,
        cumulative=lambda x, a, b: divide(subtract(x, a), subtract(b, a)),
        same_as=lambda a, b: Distribution("beta", (ONE, ONE)) if (a, b) == (ZERO, ONE) else None,
        moved=lambda line, slope, a, b: (
            subtract(middle := line(half(add(a, b))), reach := multiply(slope, half(subtract(b, a)))),
            add(middle, reach),
        ),
    ),
    "exponential": Family(
        lambda x, rate: multiply(rate, exp(t.Neg(multiply(rate, x)))),
        cumulative=lambda x, rate: _complement(exp(t.Neg(multiply(rate, x)))),
        same_as=lambda rate: Distribution("gamma", (ONE, rate)),
    ),
    "gamma": Family(
        lambda x, a, b: multiply(power(x, _less_one(a)), exp(t.Neg(multiply(b, x)))),
        lambda a, b: divide(_gamma(a), power(b, a)),
        Kernel("positive", ("linear", "log"), lambda linear, log: (_plus_one(log), negate(linear))),
        moment=lambda entries, a, b: Conditional(divide(rising(a, len(entries)), power(b, len(entries)))),
        narrowed=_narrowed_gamma,
        additive=(0,),
    ),
    "inverse_gamma": Family(
        lambda x, a, b: multiply(power(x, t.Neg(_plus_one(a))), exp(t.Neg(divide(b, x)))),
        lambda a, b: divide(_gamma(a), power(b, a)),
        Kernel("positive", ("inverse", "log"), lambda inverse, log: (t.Neg(_plus_one(log)), negate(inverse))),
        moment=lambda entries, a, b: Conditional(
            divide(power(b, k := len(entries)), rising(_less_one(a), k, -1)), (t.Relation(">", a, number(k)),)
        ),
    ),
    "beta": Family(
        lambda x, a, b: multiply(power(x, _less_one(a)), power(_complement(x), _less_one(b))),
        lambda a, b: divide(multiply(_gamma(a), _gamma(b)), _gamma(add(a, b))),
        Kernel("unit interval", ("log", "log complement"), lambda *logs: tuple(map(_plus_one, logs)), needed=0),
        moment=lambda entries, a, b: Conditional(divide(rising(a, len(entries)), rising(add(a, b), len(entries)))),
        narrowed=lambda a, b: Distribution("uniform", (ZERO, ONE)) if a == b == ONE else None,
    ),
    "dirichlet": Family(
        lambda x, alpha: _product(lambda share, a: power(share, _less_one(a)), x, alpha),
        lambda alpha: divide(_product(_gamma, alpha), _gamma(sum_of_entries(alpha))),
        Kernel("simplex", ("log",), lambda log: (_plus_one(log),), needed=0),
        moment=_dirichlet_moment,
        entry=lambda k, alpha: Distribution("beta", (pick(alpha, k), subtract(sum_of_entries(alpha), pick(alpha, k)))),
        is_eponymous=True,
    ),
    "laplace": Family(
        lambda x, m, b: exp(t.Neg(divide(apply("abs", subtract(x, m)), b))),
        lambda m, b: multiply(TWO, b),
        moved=lambda line, slope, m, b: (line(m), multiply(slope, b)),
        image=lambda m, b: Image(
            _STANDARD_EXPONENTIAL, (lambda u: add(m, multiply(b, u)), lambda u: subtract(m, multiply(b, u)))
        ),
        is_eponymous=True,
    ),
    "lognormal": Family(
        lambda x, m, v: divide(_normal_shape(apply("log", x), m, v), x),
        _normal_normaliser,
        Kernel(
            "positive",
            ("log squared", "log"),
            lambda square, log: _normal_parameters(square, _plus_one(log)),
            lambda square, log: _normal_offset(square, _plus_one(log)),
        ),
        image=lambda m, v: Image(normal(m, v), (exp,)),
    ),
    "chi_squared": Family(
        lambda x, k: multiply(power(x, _less_one(half(k))), exp(t.Neg(half(x)))),
        lambda k: multiply(power(TWO, half(k)), _gamma(half(k))),
        same_as=lambda k: Distribution("gamma", (half(k), HALF)),
    ),
    "student": Family(
        lambda x, k: power(_plus_one(divide(power(x, 2), k)), t.Neg(half(_plus_one(k)))),
        lambda k: divide(multiply(root(multiply(k, PI)), _gamma(half(k))), _gamma(half(_plus_one(k)))),
        image=_student_image,
        guess=lambda odd, log: (_less_one(multiply(number(-2), odd)),),
        is_eponymous=True,
    ),
    "weibull": Family(
        lambda x, k, b: multiply(power(divide(x, b), _less_one(k)), exp(t.Neg(power(divide(x, b), k)))),
        lambda k, b: divide(b, k),
        guess=lambda odd, log: (_plus_one(log), power(negate(odd), divide(number(-1), _plus_one(log)))),
        cumulative=lambda x, k, b: _complement(exp(t.Neg(power(divide(x, b), k)))),
        image=lambda k, b: Image(_STANDARD_EXPONENTIAL, (lambda u: multiply(b, power(u, divide(ONE, k))),)),
        is_eponymous=True,
    ),
    "wishart": Family(
        _wishart_shape,
        _wishart_normaliser,
        Kernel("definite", ("linear", "log"), _wishart_parameters),
        moment=_wishart_moment,
        inverse_mean=lambda scale, degrees: Conditional(
            divide(reciprocal(scale), spare := subtract(degrees, _plus_one(scale.shape.rows))), _positive(spare)
        ),
        additive=(1,),
        is_eponymous=True,
    ),
}
