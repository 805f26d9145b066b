"""All that a fit computes, as named functions of trees. Each is derived when it is first asked for."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations_with_replacement

from derive.rules.fitting.asking import Asker
from derive.rules.fitting.derivatives import RowDerivatives, derivative
from derive.rules.fitting.factors import Factor
from derive.rules.fitting.likelihood import Likelihood, derive_likelihood
from derive.rules.fitting.maximisation import Updates, derive_updates, typical_indices
from derive.rules.fitting.model import Model
from derive.rules.fitting.moments import Moment
from derive.rules.fitting.one_pass import iteration
from derive.rules.fitting.prediction import prediction
from derive.rules.fitting.quantities import Quantity, indexed, inline, plain_name, summed
from derive.tree import nodes as t
from derive.tree.build import add
from derive.tree.nodes import Expr, Symbol
from derive.tree.problem import Hypotheses
from derive.tree.traversal import rewrite, walk

Outputs = tuple[Quantity, ...]
_MOST_IN_A_HESSIAN = 10
"""Symbols. Each pair of them has a formula of its own, so beyond this differences are quicker than deriving."""
_KINKS = ("abs", "max", "min", "sign", "floor", "ceil")


class Algorithm:
    """The objective is the log-likelihood plus the log prior, without the terms that depend on the data alone."""

    def __init__(self, model: Model) -> None:
        self.model, self._asker, self._names = model, Asker.about(model), model.names()
        self.likelihood = derive_likelihood(model, self._asker, self._names)
        self.estimated = self.likelihood.estimated
        self.objective = add(self.total(self.likelihood).formula, self.likelihood.prior.formula)
        self.moments: tuple[Moment, ...] = self.likelihood.bound.moments if self.likelihood.bound else ()

    def total(self, likelihood: Likelihood) -> Factor:
        rows = likelihood.row.summed((self.model.row,), (self.model.rows,))
        return Factor(*map(add, rows, likelihood.shared))

    @cached_property
    def hypotheses(self) -> Hypotheses:
        """What the code may take for granted."""
        return self._asker.hypotheses()

    @cached_property
    def updates(self) -> Updates:
        if (bound := self.likelihood.bound) is None:
            return Updates((), ())
        asker, is_mixture = self._asker.given(*bound.facts), self.likelihood.hidden == "discrete"
        return derive_updates(self.model, bound.value, self.estimated, asker, partly=is_mixture)

    @cached_property
    def is_smooth(self) -> bool:
        """The objective has no kink or jump in the unknowns."""
        for node in walk(self.objective):
            is_kink = isinstance(node, t.Apply) and node.function in _KINKS
            is_kink |= isinstance(node, t.Norm) and node.order != t.TWO
            if (is_kink or isinstance(node, t.Relation | t.Density)) and not node.free.isdisjoint(self.estimated):
                return False
        return True

    @cached_property
    def has_gradient(self) -> bool:
        """Almost everywhere, at least."""
        jumps = (node for node in walk(self.objective) if isinstance(node, t.Relation | t.Density))
        return all(node.free.isdisjoint(self.estimated) for node in jumps)

    @cached_property
    def has_hessian(self) -> bool:
        """Under a sum over components or a matrix unknown, differences of the gradient are the cheaper way to it."""
        flat = len(self.estimated) <= _MOST_IN_A_HESSIAN
        flat &= all(not each.family and len(each.axes) < 2 for each in self.estimated)
        flat &= all(self.model.domain(each).structure == "entries" for each in self.estimated)
        return flat and self.is_smooth and self.likelihood.hidden in ("nothing", "censored")

    @cached_property
    def constraints(self) -> tuple[Expr, ...]:
        """Those that may fail."""
        integrated = {draw.symbol for draw in self.likelihood.posteriors}
        usable = (each for each in self.model.constraints if each.free.isdisjoint(integrated))
        return tuple(each for each in usable if not self._asker.shows(each))

    @cached_property
    def is_fused(self) -> bool:
        is_mixture = any(draw.distribution.name == "categorical" for draw in self.model.latents)
        return is_mixture and 0 < len(self.updates.quantities) == len(self.estimated)

    @cached_property
    def stages(self) -> dict[str, Outputs]:
        """The M-step, as functions to be called in turn."""
        return {f"m_step_{place}": stage for place, stage in enumerate(self.updates.stages, 1)}

    def function(self, name: str) -> Outputs:
        return self.stages.get(name) or _FUNCTIONS[name](self)

    def gradient(self, objective: Expr) -> Outputs:
        outputs = []
        for symbol in self.estimated:
            indices = typical_indices(symbol, len(symbol.family), objective)
            outputs.append(Quantity(symbol, derivative(objective, indexed(symbol, indices)), indices))
        return tuple(outputs)

    def tidied(self, quantity: Quantity) -> Expr:
        """For people to read. Code is generated from the formula as it was derived, with its residuals whole."""
        return self._asker.within(quantity.indices, quantity.sizes).close(quantity.expr) or quantity.expr

    def _value(self) -> Outputs:
        return (_whole("objective", self.objective),)

    def _slope(self) -> Outputs:
        """By Fisher's identity where there is a bound: at the current point, it has the objective's gradient."""
        if self.likelihood.bound is None or self.likelihood.hidden == "censored":
            return *self._value(), *self.gradient(self.objective)
        gradient = self.gradient(self.likelihood.bound.value)
        return *self._value(), *(each._replace(expr=inline(each.expr, *self._expect())) for each in gradient)

    def _curvature(self) -> Outputs:
        likelihood, model = self.likelihood, self.model
        rest = add(likelihood.shared.formula, likelihood.prior.formula)
        derivatives = RowDerivatives(likelihood.row.formula, model.row, model.rows, rest, self.estimated, self._names)
        pairs = combinations_with_replacement([plain_name(each.name) for each in self.estimated], 2)
        blocks = [_whole(f"hessian_{a}_{b}", block) for (a, b), block in zip(pairs, derivatives.hessian(), strict=True)]
        return *self._value(), *map(Quantity, self.estimated, derivatives.gradient()), *blocks

    def _expect(self) -> Outputs:
        return tuple(each.quantity for each in self.moments)

    def _step(self) -> Outputs:
        return *self._value(), *iteration(self.updates.quantities, self._expect(), self.model.rows, self._names)

    def _bound(self) -> Outputs:
        assert self.likelihood.bound is not None
        value = self.likelihood.bound.value
        return _whole("bound", value), *(self.gradient(value) if self.has_gradient else ())

    def _constant(self) -> Outputs:
        return (_whole("constant", summed((self.model.row,), (self.model.rows,), self.likelihood.constant)),)

    def _prior(self) -> Outputs:
        return (_whole("log_prior", self.likelihood.prior.formula),)

    def _feasible(self) -> Outputs:
        def loosened(node: Expr) -> Expr:
            is_strict = isinstance(node, t.Relation) and node.operator in ("<", ">")
            return t.Relation(node.operator + "=", node.left, node.right) if is_strict else node  # type: ignore[attr-defined]

        return tuple(
            _whole(f"holds_{place}", t.Indicator(rewrite(each, loosened)))
            for place, each in enumerate(self.constraints)
        )

    def _posterior(self) -> Outputs:
        """Of the variable that was integrated out: its mean, its variance if it has one, and its law's parameters."""
        ((draw, found),) = self.likelihood.posteriors.items()
        assert found.posterior is not None and found.mean is not None
        values = {"mean": found.mean, "variance": found.variance}
        values |= {f"parameter_{place}": each for place, each in enumerate(found.posterior.parameters)}
        indices = (self.model.row,) if self.model.in_row(draw) else ()
        return tuple(self._for_rows(name, value, indices) for name, value in values.items() if value is not None)

    def _density(self) -> Outputs:
        """Of each row, and of what belongs to no row, given the shared latent variables."""
        likelihood = self.likelihood
        if any(draw in likelihood.posteriors for draw in self.model.priors):
            likelihood = derive_likelihood(self.model, self._asker, self._names, integrate=False)
        row = add(likelihood.row.formula, likelihood.constant)
        return self._for_rows("rows", row, (self.model.row,)), _whole("shared", likelihood.shared.formula)

    def _predict(self) -> Outputs:
        return (prediction(self.model, self._asker, self._names),)

    def _for_rows(self, name: str, value: Expr, indices: tuple[Symbol, ...]) -> Quantity:
        return Quantity(Symbol(name, value.shape.axes, (self.model.rows,) * len(indices)), value, indices)


def _whole(name: str, value: Expr) -> Quantity:
    return Quantity(Symbol(name, value.shape.axes), value)


_FUNCTIONS: dict[str, Callable[[Algorithm], Outputs]] = {
    "objective": Algorithm._value,
    "gradient": Algorithm._slope,
    "hessian": Algorithm._curvature,
    "e_step": lambda algorithm: (*algorithm._value(), *algorithm._expect()),
    "step": Algorithm._step,
    "bound": Algorithm._bound,
    "constant": Algorithm._constant,
    "log_prior": Algorithm._prior,
    "feasible": Algorithm._feasible,
    "posterior": Algorithm._posterior,
    "log_density": Algorithm._density,
    "predict": Algorithm._predict,
    "flags": lambda algorithm: tuple(each.flag for each in algorithm.model.observations if each.flag),
}
