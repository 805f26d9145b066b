"""The mean under a whole model: over one draw after another, children first.

The members of a family are independent, so a joint cumulant of functions of members is 0 unless all are the same
member. That gives the mean of any polynomial in sums over a family, such as an estimator's bias and variance.
"""

from collections.abc import Sequence
from functools import cache, partial
from math import factorial

from derive.algebra import Stuck, expand
from derive.algebra.trees import same_indices
from derive.rules.context import Context
from derive.rules.probability.models.structure import Model, drawn, member_law
from derive.rules.probability.moments import product_of, sort_factors
from derive.rules.probability.monomials import entrywise, linearly, termwise
from derive.rules.probability.one_draw import expect
from derive.rules.probability.reasoning import closed_over, inside, names_for
from derive.rules.trees import exp, partitions, product_over, replace_nodes, times, uses
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number
from derive.tree.nodes import ONE, ZERO, Draw, Expr, Symbol
from derive.tree.traversal import substitute

_MOST_MEMBERS = 6


def iterated_mean(value: Expr, model: Model, ctx: Context) -> Expr:
    """The value is closed, and `ctx` is inside the model."""
    for draw in reversed(model):
        if draw.symbol not in value.free:
            continue
        if draw.indices:
            value = linearly(value, [draw.symbol], ctx, partial(_over_family, draw))
        else:
            value = expect(value, draw.symbol, draw.distribution, ctx)
        if draw.symbol in value.free:
            raise Stuck("a random index is left")
        value = expand(closed_over(value, drawn(model), ctx), ctx.facts)
    return value


def _over_family(draw: Draw, value: Expr, ctx: Context) -> Expr:
    if not value.shape.is_scalar:
        return entrywise(value, [draw.symbol], ctx, partial(_over_family, draw))
    return termwise(
        value,
        [draw.symbol],
        ctx,
        _Family(draw, names_for(ctx, value, draw).member(draw.symbol, len(draw.indices))).mean,
    )


class _Family:
    """`member` stands for whichever member is at hand."""

    def __init__(self, draw: Draw, member: Symbol) -> None:
        self.draw, self.member = draw, member
        self.moments: dict[tuple[Expr, Expr], Expr] = {}

    def mean(self, factors: Sequence[Expr], ctx: Context) -> Expr:
        if (groups := self._by_member(factors)) is None:
            return self._of_product(factors, ctx)
        if len(groups) > _MOST_MEMBERS:
            raise Stuck("too many members")

        @cache
        def cumulant(block: tuple[t.Index, ...]) -> Expr:
            if any(
                ctx.facts.holds(t.Relation("!=", *pair)) for use in block[1:] for pair in _named_pairs(block[0], use)
            ):
                return ZERO
            terms = [
                times(
                    number((-1) ** (len(parts) - 1) * factorial(len(parts) - 1)),
                    *(
                        self._moment([each for use in part for each in groups[use]], block[0].indices, ctx)
                        for part in parts
                    ),
                )
                for parts in partitions(block)
            ]
            value = expand(add(*terms), ctx.facts) if block[1:] else terms[0]
            return times(same_indices(*(use.indices for use in block)), value)

        return add(*(times(*map(cumulant, blocks)) for blocks in partitions(list(groups))))

    def _by_member(self, factors: Sequence[Expr]) -> dict[t.Index, list[Expr]] | None:
        groups: dict[t.Index, list[Expr]] = {}
        for factor in factors:
            found = uses(factor, self.draw.symbol, len(self.draw.indices))
            if found is None or len(found) != 1:
                return None
            groups.setdefault(found[0], []).append(replace_nodes(factor, {found[0]: self.member}))
        return groups

    def _moment(self, factors: list[Expr], indices: Sequence[Expr], ctx: Context) -> Expr:
        value, law = product_of(sorted(factors, key=repr)), member_law(self.draw, indices)
        if (value, law) not in self.moments:
            self.moments[value, law] = expect(value, self.member, law, inside(ctx, [Draw(self.member, law)]))
        return self.moments[value, law]

    def _of_product(self, factors: Sequence[Expr], ctx: Context) -> Expr:
        """The mean of a product over all members is the product of their means."""
        draw, names = self.draw, names_for(ctx, self.draw, self.member, *factors)
        indices = [names.index() for _ in draw.indices]
        where, shares, constants = ctx.over(indices, draw.sizes), [], []

        def share(parts: Sequence[Expr], _: Context) -> Expr:
            if (groups := self._by_member(parts)) is None or len(groups) > 1:
                raise Stuck("the members interact")
            return add(*(times(same_indices(use.indices, indices), *found) for use, found in groups.items()))

        for factor in factors:
            match factor:
                case t.Reduce("product", index, t.ONE, size, body) if draw.sizes == (size,):
                    groups = self._by_member([substitute(body, {index: indices[0]})])
                    if groups is None or [use.indices for use in groups] != [tuple(indices)]:
                        raise Stuck("the members interact")
                    shares += [each for found in groups.values() for each in found]
                    continue
            if not (tilts := sort_factors([factor], draw.symbol, ctx).tilts):
                raise Stuck("the members interact")
            shares.append(exp(expand(termwise(tilts[0], [draw.symbol], where, share), where.facts)))
            constants.append(exp(termwise(tilts[0], [draw.symbol], ctx, lambda parts, _: ZERO if parts else ONE)))
        return multiply(*constants, product_over(indices, draw.sizes, self._moment(shares, indices, where)))


def _named_pairs(left: t.Index, right: t.Index) -> list[tuple[Expr, Expr]]:
    return [pair for pair in zip(left.indices, right.indices, strict=True) if pair[0] != pair[1]]
