"""Proofs of claims in which a law has no name, or a mean no closed form."""

from collections.abc import Sequence
from functools import partial

from derive.algebra import Stuck, differentiate, equal, expand
from derive.rules.context import Context, is_closed
from derive.rules.probability.expectations import mean
from derive.rules.probability.families import density, normal, widened
from derive.rules.probability.integrals import weighing
from derive.rules.probability.models.conditioning import condition
from derive.rules.probability.models.laws import law_of, statistic_of
from derive.rules.probability.models.structure import Model, ancestors, drawn, is_discrete
from derive.rules.probability.moments import product_of
from derive.rules.probability.monomials import linearly, termwise
from derive.rules.probability.reasoning import closed, first, inside, names_for, require
from derive.rules.probability.scalar.charts import line_of
from derive.rules.probability.scalar.counts import by_ratios
from derive.rules.probability.scalar.ranges import Interval, has_switch
from derive.rules.trees import depends, power, replace_nodes, root
from derive.tree import nodes as t
from derive.tree.build import add, multiply, subtract, transpose
from derive.tree.distributions import DISTRIBUTIONS, support, validity
from derive.tree.nodes import ONE, ZERO, Distribution, Draw, Expr, Symbol
from derive.tree.problem import Claim
from derive.tree.traversal import contains, map_children, substitute, walk

_OPEN = (t.Expectation, t.Covariance, t.Integral)


def by_densities(claim: Claim, ctx: Context) -> bool:
    """A density that agrees with the claimed one on its support has no mass left for anywhere else."""
    left, right = claim.left, claim.right
    if not isinstance(left, t.Law | Distribution) or not isinstance(right, Distribution):
        return False
    if isinstance(left, t.Law) and len(left.values) != 1:
        return False
    counts = is_discrete(left.values[0], left.model) if isinstance(left, t.Law) else DISTRIBUTIONS[left.name].discrete
    if counts != DISTRIBUTIONS[right.name].discrete:
        return False
    y = names_for(ctx, left, right).variable(right)
    where = ctx.given(*validity(right), *support(right, y))
    found = closed(t.Density(left, (y,)), where)
    if not equal(found, closed(density(right, y), where), where.facts):
        return False
    ctx.step(left, right, "the densities agree", kind="distributed")
    return True


def by_series(claim: Claim, ctx: Context) -> bool:
    """Sum the finite series whose index stands in an exponent, as a count does in its masses."""

    def summed(node: Expr) -> Expr:
        if not (isinstance(node, t.Reduce) and node.operation == "sum" and node.shape.is_scalar):
            return node if node.binds else map_children(node, summed)
        k = node.index
        powers = (each.exponent for each in walk(node.body) if isinstance(each, t.Power))
        is_series = any(line_of(each, k, ctx) for each in powers if k in each.free) or any(
            isinstance(each, t.Apply) and each.function == "binomial" for each in walk(node.body)
        )
        if not is_series or not is_closed(node):
            return node
        return ctx.attempt(lambda: by_ratios(node, ctx)) or node

    left, right = summed(claim.left), summed(claim.right)
    if (left, right) == (claim.left, claim.right) or not equal(left, right, ctx.facts):
        return False
    ctx.step(claim.left, claim.right, "put the sums in")
    return True


def by_integrands(claim: Claim, ctx: Context) -> bool:
    """Write each mean that stays as a combination of standard ones, and compare the sides in terms of those."""
    if not any(contains(side, *_OPEN) for side in (claim.left, claim.right)):
        return False
    standard = _StandardMeans(claim, ctx)
    if not equal(standard.rewritten(claim.left), standard.rewritten(claim.right), ctx.facts):
        return False
    ctx.step(claim.left, claim.right, "in terms of standard variables, the integrands agree")
    return True


class _StandardMeans:
    """Each distinct mean of a product of factors becomes an unknown of its own."""

    def __init__(self, claim: Claim, ctx: Context) -> None:
        self.ctx, self.names = ctx, names_for(ctx, claim.left, claim.right)
        self.variable = self.names.variable()
        self.unknowns: dict[tuple[object, Expr], Symbol] = {}

    def rewritten(self, expr: Expr) -> Expr:
        """Not under a binder, where an unknown would hide the bound symbol."""
        match expr:
            case t.Covariance(t.Law(values) as law):
                means = [t.Expectation(t.Law((each,), *law.parts[1:])) for each in (values[0], values[-1])]
                product = t.Expectation(t.Law((multiply(values[0], transpose(values[-1])),), *law.parts[1:]))
                return self.rewritten(subtract(product, multiply(means[0], transpose(means[1]))))
            case t.Expectation(law) if (posterior := condition(law, self.ctx)).is_plain:
                return self._mean(posterior.values[0], posterior.model)
            case t.Integral(body, x, lower, upper, domain) if x.shape.is_scalar:
                conditions = domain if lower is None or upper is None else Interval(lower, upper).conditions(x)
                if found := weighing(body, x, self.ctx):
                    model = (Draw(x, found[0]),)
                    if all(map(inside(self.ctx, model).facts.holds, conditions)):
                        return self._mean(found[1], model)
                body = expand(closed(substitute(body, {x: self.variable}), self.ctx), self.ctx.facts)
                key = (lower, upper, tuple(substitute(each, {x: self.variable}) for each in domain))
                return self._combination(body, [self.variable], key, self.ctx)
        return expr if expr.binds or isinstance(expr, t.Derivative) else map_children(expr, self.rewritten)

    def _mean(self, value: Expr, model: Model) -> Expr:
        where = inside(self.ctx, model)

        def of_term(term: Expr, ctx: Context) -> Expr:
            if not term.free <= value.free:
                raise Stuck("an unknown would hide an index")
            sources = ancestors(model, term)
            return first(
                ctx,
                lambda: None if contains(term, t.Call) else mean(term, sources, ctx),
                lambda: self._standardised(term, sources, ctx),
                lambda: self._combination(expand(term, ctx.facts), list(drawn(sources)), sources, ctx),
            )

        return linearly(closed(value, where), drawn(model), where, of_term)

    def _standardised(self, value: Expr, model: Model, ctx: Context) -> Expr | None:
        core, u = statistic_of(value, drawn(model)), self.variable
        if not core.shape.is_scalar or core == value:
            return None
        law = widened(law_of(core, model, ctx))
        point: Expr = u
        if law.name == "normal":
            require(ctx, t.Relation(">=", law.parameters[1], ZERO))
            law, point = normal(ZERO, ONE), add(law.parameters[0], multiply(root(law.parameters[1]), u))
        where = inside(self.ctx, [Draw(u, law)])
        return self._combination(expand(replace_nodes(value, {core: point}), where.facts), [u], law, where)

    def _combination(self, value: Expr, symbols: list[Symbol], key: object, ctx: Context) -> Expr:
        if not value.shape.is_scalar:
            raise Stuck("only scalars are compared")
        return termwise(value, symbols, ctx, partial(self._product, symbols, key, value.free))

    def _product(
        self, symbols: list[Symbol], key: object, free: frozenset[Symbol], factors: Sequence[Expr], ctx: Context
    ) -> Expr:
        u, product = self.variable, product_of(factors)
        if not product.free <= free:
            raise Stuck("an unknown would hide an index")
        if isinstance(key, Distribution):
            if not contains(product, t.Call) and (found := ctx.attempt(lambda: mean(product, (Draw(u, key),), ctx))):
                return found
            if key.name == "normal" and u in factors and not has_switch(product, u):
                # Stein's lemma: the mean of ε g(ε) is that of g′(ε).
                rest = multiply(power(u, factors.count(u) - 1), *(each for each in factors if each != u))
                return self._combination(expand(differentiate(rest, u), ctx.facts), symbols, key, ctx)
        if isinstance(key, tuple) and all(isinstance(each, Draw) for each in key) and not depends(product, symbols):
            return ONE
        return self.unknowns.setdefault((key, product), self.names.variable())
