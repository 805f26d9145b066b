"""Bayes' rule, by eliminating variables.

Each observation is a likelihood factor. The last latent draw that a factor mentions absorbs it: prior times factor is
a new conditional for that draw, times a factor on earlier draws. What is left when no latent draw is mentioned is the
evidence. A factor that no conjugate update absorbs stays, as a weight on the model.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from derive.algebra import Stuck, split
from derive.algebra.trees import same_indices
from derive.rules.context import Context
from derive.rules.probability.families import FAMILIES, log_density, title
from derive.rules.probability.kernels import Recognised, recognise, region_of
from derive.rules.probability.models.gaussian import is_jointly_normal, is_linear_in, marginal, normal_law, pinned
from derive.rules.probability.models.preparation import prepared
from derive.rules.probability.models.structure import (
    Model,
    ancestors,
    as_vector,
    drawn,
    is_discrete,
    member_law,
    substituted,
)
from derive.rules.probability.reasoning import closed, inside, names_for, unshown, with_spread
from derive.rules.probability.scalar.charts import line_of
from derive.rules.trees import (
    depends,
    divide,
    factors_of,
    free_in,
    logarithm,
    only_where,
    power,
    product_over,
    replace_nodes,
    uses,
)
from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract
from derive.tree.distributions import support
from derive.tree.nodes import ONE, ZERO, Distribution, Draw, Expr, Symbol
from derive.tree.traversal import substitute, unnamed


class Factor(NamedTuple):
    """The product of `body` over each index in 1…size."""

    body: Expr
    indices: tuple[Symbol, ...] = ()
    sizes: tuple[Expr, ...] = ()

    @property
    def whole(self) -> Expr:
        return product_over(self.indices, self.sizes, self.body)


class Posterior(NamedTuple):
    """The density of the observations and the model's draws together is evidence × weight × that of the model."""

    values: tuple[Expr, ...]
    events: tuple[Expr, ...]
    model: Model
    weight: Expr
    evidence: Expr

    @property
    def is_plain(self) -> bool:
        """The model alone gives the law."""
        return self.weight == ONE and not self.events


def condition(law: t.Law, ctx: Context) -> Posterior:
    original, law = law, prepared(law, ctx)
    given: dict[Symbol, Expr] = {}
    derived = []
    for item, point in zip(map(unnamed, law.observed), law.at, strict=True):
        if isinstance(item, Symbol) and item in drawn(law.model) and item not in given:
            given[item] = point
        else:
            derived.append((item, point))

    forms = [(substitute(item, given), point) for item, point in derived]
    latent = tuple(draw for draw in law.model if draw.symbol not in given)
    counted = [pair for pair in forms if is_discrete(pair[0], latent)]
    forms = [pair for pair in forms if pair not in counted]
    factors = []
    if len(forms) == 1 and not counted and (solved := _solved(*forms[0], latent, ctx)):
        given[solved[0]], forms, factors = solved[1], [], [Factor(solved[2])]

    model = [substituted(draw, given) for draw in law.model if draw.symbol not in given]
    factors += [_likelihood(draw, given) for draw in law.model if draw.symbol in given]
    factors += [Factor(t.Indicator(t.Relation("=", *pair))) for pair in counted]
    values, events = (tuple(substitute(each, given) for each in group) for group in (law.values, law.events))
    elimination = _Elimination(model, factors, (*values, *events, *(form for form, _ in forms)), ctx)
    posterior = elimination.run(values, events)
    if not forms and posterior.weight == ONE:
        _record(original, posterior.model, model, ctx)
    return _given_forms(posterior, forms, ctx)


def _solved(form: Expr, point: Expr, latent: Model, ctx: Context) -> tuple[Symbol, Expr, Expr] | None:
    """To observe a line in the last draw is to observe that draw. Gives it, its value, and the density's factor."""
    if not form.shape.is_scalar or is_jointly_normal(latent, form) or not (sources := ancestors(latent, form)):
        return None
    x = sources[-1].symbol
    if sources[-1].indices or not x.shape.is_scalar or is_discrete(x, latent):
        return None
    if (line := line_of(form, x, ctx)) is None or not inside(ctx, sources).facts.nonzero(line[1]):
        return None
    return x, divide(subtract(point, line[0]), line[1]), divide(ONE, apply("abs", line[1]))


def _likelihood(draw: Draw, given: dict[Symbol, Expr]) -> Factor:
    whole = substitute(t.Tabulate(draw.indices, draw.sizes, t.Density(draw.distribution, (draw.target,))), given)
    assert isinstance(whole, t.Tabulate)
    return Factor(whole.body, whole.indices, whole.sizes)


def _record(law: t.Law, posterior: Model, prior: Sequence[Draw], ctx: Context) -> None:
    for draw in posterior:
        parents = tuple(each.symbol for each in posterior if each.symbol in draw.distribution.free)
        if draw not in prior and not draw.indices and {draw.symbol, *parents} <= drawn(law.model):
            left = t.Law((draw.symbol,), law.model, (), law.observed + parents, law.at + parents)
            reason = "Bayes' rule: the posterior is proportional to prior times likelihood"
            ctx.step(left, draw.distribution, reason, kind="distributed")


def _given_forms(posterior: Posterior, forms: list[tuple[Expr, Expr]], ctx: Context) -> Posterior:
    """Observed values that are not draws themselves, but affine in normal ones."""
    while forms:
        (form, point), *forms = forms
        model = tuple(map(as_vector, posterior.model))
        if posterior.weight != ONE or not is_jointly_normal(model, form):
            raise Stuck("what is observed is neither a draw nor linear in normal draws")
        where = inside(ctx, model)
        law = normal_law(form, model, where)
        shifts = pinned(form, point, law.parameters[1], model, with_spread(where, law.parameters[1]))
        values, events = (tuple(substitute(each, shifts) for each in group) for group in posterior[:2])
        forms = [(substitute(other, shifts), at) for other, at in forms]
        posterior = Posterior(values, events, model, ONE, multiply(posterior.evidence, t.Density(law, (point,))))
    return posterior


class _Elimination:
    def __init__(self, model: list[Draw], factors: list[Factor], asked: tuple[Expr, ...], ctx: Context) -> None:
        self.model, self.factors, self.asked, self.ctx = list(model), factors, asked, ctx
        self.weights: list[Expr] = []

    def run(self, values: tuple[Expr, ...], events: tuple[Expr, ...]) -> Posterior:
        while True:
            self.model = list(ancestors(self.model, *self.asked, *self.weights, *(each.whole for each in self.factors)))
            last = {factor: self._last_latent(factor) for factor in self.factors}
            if not (places := [place for place in last.values() if place is not None]):
                evidence = multiply(*(factor.whole for factor in self.factors))
                return Posterior(values, events, tuple(self.model), multiply(*self.weights), evidence)
            ctx = inside(self.ctx, self.model)
            if not any(self._collapse(draw, ctx) for draw in reversed(self.model)):
                self._absorb(min(places), [factor for factor in self.factors if last[factor] == min(places)], ctx)

    def _last_latent(self, factor: Factor) -> int | None:
        return max((place for place, draw in enumerate(self.model) if draw.symbol in factor.whole.free), default=None)

    def _collapse(self, draw: Draw, ctx: Context) -> bool:
        """Integrate out a normal that nothing but one linear normal child depends on."""
        x = draw.symbol
        children = [each for each in self.model if each != draw and x in each.free]
        factors = [each for each in self.factors if x in each.whole.free]
        if draw.indices or draw.distribution.name != "normal" or x in free_in([*self.asked, *self.weights]):
            return False
        match children, factors:
            case [Draw(_, law, ()) as child], [] if is_linear_in(law, frozenset([x])):
                self.model[self.model.index(child)] = replace(child, distribution=marginal(law, draw, ctx))
            case [], [Factor(t.Density(Distribution() as law, at), ()) as factor] if is_linear_in(
                law, frozenset([x])
            ) and x not in free_in(at):
                self.factors[self.factors.index(factor)] = Factor(t.Density(marginal(law, draw, ctx), at))
            case _:
                return False
        return True

    def _absorb(self, place: int, factors: list[Factor], ctx: Context) -> None:
        draw = self.model[place]
        if draw.indices and any(uses(factor.body, draw.symbol, len(draw.indices)) is None for factor in factors):
            draw = as_vector(draw)
        self.factors = [factor for factor in self.factors if factor not in factors]
        if (
            found := ctx.attempt(partial(_update_family if draw.indices else _update_single, draw, factors, ctx))
        ) is None:
            self.weights += [factor.whole for factor in factors]
        else:
            self.model[place] = found[0]
            self.factors.append(found[1])


def _update_single(draw: Draw, factors: list[Factor], ctx: Context) -> tuple[Draw, Factor]:
    x, prior = draw.symbol, draw.distribution
    posterior, mass = update(x, prior, factors, ctx)
    match factors:
        case [Factor(t.Density(Distribution() as law, at), ())] if prior.name == "normal" and x not in free_in(at):
            if is_linear_in(law, frozenset([x])):
                mass = t.Density(marginal(law, draw, ctx), at)
    return Draw(x, posterior), Factor(mass)


def _update_family(draw: Draw, factors: list[Factor], ctx: Context) -> tuple[Draw, Factor]:
    """Member by member, where each term of each factor has one member."""
    names = names_for(ctx, draw, *(factor.whole for factor in factors), *(factor.body for factor in factors))
    indices, member = tuple(names.index() for _ in draw.indices), names.member(draw.symbol, len(draw.indices))
    shares = []
    for body, plate, sizes in factors:
        found = uses(body, draw.symbol, len(indices))
        if found is None or len(found) != 1:
            raise Stuck("the members interact")
        body, at, size_of = (
            replace_nodes(body, {found[0]: member}),
            found[0].indices,
            dict(zip(plate, sizes, strict=True)),
        )
        if len(set(at)) == len(at) and tuple(size_of.get(index) for index in at) == draw.sizes:  # type: ignore[call-overload]
            others = tuple(index for index in plate if index not in at)
            body = substitute(body, dict(zip(at, indices, strict=True)))  # type: ignore[arg-type]
            shares.append(Factor(body, others, tuple(size_of[index] for index in others)))
        else:
            shares.append(Factor(power(body, same_indices(at, indices)), plate, sizes))
    prior = member_law(draw, indices)
    where = inside(ctx.over(indices, draw.sizes), [Draw(member, prior)])
    updated, message = _update_single(Draw(member, prior), shares, where)
    return Draw(t.Index(draw.symbol, indices), updated.distribution, indices, draw.sizes), Factor(
        message.body, indices, draw.sizes
    )


def update(x: Symbol, prior: Distribution, factors: Sequence[Factor], ctx: Context) -> Recognised:
    """Prior times likelihood. No parameter needs checking: were one not valid, the evidence would be infinite."""
    likelihood = multiply(*(factor.whole for factor in factors))
    names = names_for(ctx, x, prior, likelihood)

    def at(point: Expr) -> Expr:
        return substitute(likelihood, {x: point})

    if (family := FAMILIES[prior.name]).reweighted:
        k, evidence = names.index(), family.average(at, names.index(), *prior.parameters)
        assert evidence is not None
        shares = family.reweighted(lambda point, p: divide(multiply(p, at(point)), evidence), k, *prior.parameters)
        return Recognised(Distribution(prior.name, shares), evidence)
    region = region_of(prior)
    guards: list[Expr] = []
    log_kernel = add(log_density(prior, x), *(_log_likelihood(factor.whole, x, guards, ctx) for factor in factors))
    posterior, mass = recognise(log_kernel, x, region, ctx)
    joint, kept = apply("log", multiply(t.Density(prior, (x,)), likelihood)), split(log_kernel, [x], ctx.facts)[1]
    ctx.step(joint, kept, "keep the terms with the variable", kind="constant", variables=(x,))
    reason = f"the kernel of the {title(posterior)} distribution"
    ctx.step(kept, apply("log", t.Density(posterior, (x,))), reason, kind="constant", variables=(x,))
    return Recognised(posterior, only_where(guards, mass))


def _log_likelihood(factor: Expr, x: Symbol, guards: list[Expr], ctx: Context) -> Expr:
    """Adds to `guards` the conditions without which the factor is 0."""
    match factor:
        case t.Reduce("product", index, lower, upper, body):
            inner: list[Expr] = []
            log = _log_likelihood(body, x, inner, ctx.within(index, lower, upper))
            guards += [t.ForAll(index, lower, upper, each) for each in inner]
            return t.Reduce("sum", index, lower, upper, log)
        case t.Power(t.Density() | t.Reduce("product") as base, exponent) if x not in exponent.free:
            inner = []
            log = _log_likelihood(base, x, inner, ctx)
            guards += [t.Logic("or", (t.Relation("=", exponent, ZERO), each)) for each in inner]
            return multiply(exponent, log)
        case t.Density(Distribution() as law, (point,)):
            conditions, log = unshown(ctx, support(law, point)), closed(log_density(law, point), ctx)
        case t.Cases((condition,), (value,), t.ZERO):
            conditions, log = [condition], _log_likelihood(value, x, guards, ctx)
        case _ if len(parts := factors_of(factor)) > 1:
            return add(*(_log_likelihood(part, x, guards, ctx) for part in parts))
        case t.Indicator():
            raise Stuck("the likelihood cuts the support")
        case _:
            return logarithm(closed(factor, ctx))
    if any(depends(each, [x]) for each in conditions):
        raise Stuck("the likelihood cuts the support")
    guards += conditions
    return log
