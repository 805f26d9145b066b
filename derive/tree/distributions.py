"""What each distribution is called, which parameters it takes, and where its values lie."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from derive.tree import nodes as t
from derive.tree.build import for_all, subtract
from derive.tree.functions import sum_of_entries
from derive.tree.nodes import ONE, ZERO, Expr

Conditions = tuple[Expr, ...]


@dataclass(frozen=True)
class Kind:
    latex: str
    aliases: str
    """Its names, in lower case and without punctuation."""
    parameters: dict[str, str]
    """The role of each, and whether it is a scalar, a vector, a matrix, or a mean or a covariance of any dimension."""
    valid: Callable[..., Conditions]
    """Takes the parameters."""
    support: Callable[..., Conditions]
    """Takes the value, then the parameters."""
    discrete: bool = False
    shaped_like: int | None = None
    """The parameter whose shape the values have, unless they are scalars."""

    def agreements(self, parameters: tuple[Expr, ...]) -> Iterator[tuple[Expr, Expr]]:
        for form, parameter in zip(self.parameters.values(), parameters, strict=True):
            rows, columns = parameter.shape
            yield columns, rows if form in ("matrix", "covariance") else ONE
            if form in ("scalar", "covariance"):
                yield rows, ONE if form == "scalar" else parameters[0].shape.rows


def _positive(*values: Expr) -> Conditions:
    return tuple(t.Relation("succ" if value.shape.is_matrix else ">", value, ZERO) for value in values)


def _between(lower: Expr, value: Expr, upper: Expr, order: t.Comparison = "<") -> Conditions:
    return t.Relation(order, lower, value), t.Relation(order, value, upper)


def _integers(value: Expr, lower: Expr, upper: Expr | None = None) -> Conditions:
    bounds = (t.Relation(">=", value, lower),) if upper is None else _between(lower, value, upper, "<=")
    return t.Belongs(value, "integers"), *bounds


def _probabilities(vector: Expr) -> Conditions:
    return t.Relation(">=", vector, ZERO), t.Relation("=", sum_of_entries(vector), ONE)


def _anywhere(*_: Expr) -> Conditions:
    return ()


def _above_zero(value: Expr, *_: Expr) -> Conditions:
    return _positive(value)


def _second_positive(_: Expr, spread: Expr) -> Conditions:
    return _positive(spread)


def _scalars(*roles: str) -> dict[str, str]:
    return dict.fromkeys(roles, "scalar")


def _wishart_valid(scale: Expr, degrees: Expr) -> Conditions:
    return *_positive(scale), t.Relation(">", degrees, subtract(scale.shape.rows, ONE))


DISTRIBUTIONS: dict[str, Kind] = {
    "normal": Kind(
        r"\mathcal{N}", "n normal gaussian gauss norm mvn", {"mean": "mean", "variance": "covariance"},
        _second_positive, _anywhere, shaped_like=0,
    ),
    "bernoulli": Kind(
        r"\mathrm{Bernoulli}", "bernoulli bern ber", _scalars("probability"),
        lambda p: _between(ZERO, p, ONE, "<="), lambda x, p: (t.OneOf(x, (ZERO, ONE)),), discrete=True,
    ),
    "binomial": Kind(
        r"\mathrm{Binomial}", "binomial bin binom", _scalars("trials", "probability"),
        lambda n, p: (*_integers(n, ZERO), *_between(ZERO, p, ONE, "<=")),
        lambda x, n, p: _integers(x, ZERO, n), discrete=True,
    ),
    "categorical": Kind(
        r"\mathrm{Categorical}", "categorical cat discrete multinoulli", {"probabilities": "vector"},
        _probabilities, lambda x, p: _integers(x, ONE, p.shape.rows), discrete=True,
    ),
    "multinomial": Kind(
        r"\mathrm{Multinomial}", "multinomial mult multi multinom mu", {"trials": "scalar", "probabilities": "vector"},
        lambda n, p: (*_integers(n, ZERO), *_probabilities(p)),
        lambda x, n, p: (*_integers(x, ZERO), t.Relation("=", sum_of_entries(x), n)), discrete=True, shaped_like=1,
    ),
    "poisson": Kind(
        r"\mathrm{Poisson}", "poisson pois poi po poiss", _scalars("rate"),
        _positive, lambda x, rate: _integers(x, ZERO), discrete=True,
    ),
    "geometric": Kind(
        r"\mathrm{Geometric}", "geometric geom geo", _scalars("probability"),
        lambda p: (*_positive(p), t.Relation("<=", p, ONE)), lambda x, p: _integers(x, ONE), discrete=True,
    ),
    "uniform": Kind(
        r"\mathrm{Uniform}", "uniform unif u uni", _scalars("lower", "upper"),
        lambda a, b: (t.Relation("<", a, b),), lambda x, a, b: _between(a, x, b, "<="),
    ),
    "exponential": Kind(
        r"\mathrm{Exponential}", "exponential expon expo exp", _scalars("rate"),
        _positive, lambda x, rate: (t.Relation(">=", x, ZERO),),
    ),
    "gamma": Kind(r"\mathrm{Gamma}", "gamma gam ga", _scalars("shape", "rate"), _positive, _above_zero),
    "inverse_gamma": Kind(
        r"\mathrm{InvGamma}", "invgamma inversegamma ig invgam igamma", _scalars("shape", "scale"),
        _positive, _above_zero,
    ),
    "beta": Kind(r"\mathrm{Beta}", "beta be", _scalars("a", "b"), _positive, lambda x, a, b: _between(ZERO, x, ONE)),
    "dirichlet": Kind(
        r"\mathrm{Dirichlet}", "dirichlet dir", {"concentrations": "vector"},
        _positive, lambda x, alpha: (t.Belongs(x, "simplex"),), shaped_like=0,
    ),
    "laplace": Kind(r"\mathrm{Laplace}", "laplace lap", _scalars("location", "scale"), _second_positive, _anywhere),
    "lognormal": Kind(
        r"\mathrm{LogNormal}", "lognormal lognorm logn", _scalars("mean of the log", "variance of the log"),
        _second_positive, _above_zero,
    ),
    "chi_squared": Kind(
        r"\mathrm{ChiSquared}", "chisquared chisquare chisq", _scalars("degrees"), _positive, _above_zero
    ),
    "student": Kind(r"\mathrm{Student}", "student studentt st", _scalars("degrees"), _positive, _anywhere),
    "weibull": Kind(r"\mathrm{Weibull}", "weibull weib", _scalars("shape", "scale"), _positive, _above_zero),
    "wishart": Kind(
        r"\mathrm{Wishart}", "wishart wish wi", {"scale": "matrix", "degrees": "scalar"},
        _wishart_valid, _above_zero, shaped_like=0,
    ),
}  # fmt: skip


def is_named_density(expr: Expr) -> bool:
    return isinstance(expr, t.Density) and isinstance(expr.distribution, t.Distribution)


def validity(distribution: t.Distribution) -> Conditions:
    return DISTRIBUTIONS[distribution.name].valid(*distribution.parameters)


def support(distribution: t.Distribution, value: Expr) -> Conditions:
    return DISTRIBUTIONS[distribution.name].support(value, *distribution.parameters)


def draw_support(draw: t.Draw) -> Conditions:
    """What is sure to hold of a drawn symbol."""
    return tuple(for_all(draw.indices, draw.sizes, each) for each in support(draw.distribution, draw.target))
