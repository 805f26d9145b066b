"""The terms of a gap as sums over shared indices."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from derive.algebra import Term
from derive.algebra.trees import sum_over
from derive.rules.context import Context
from derive.rules.inequalities.goals import Goal
from derive.rules.trees import pick
from derive.tree import nodes as t
from derive.tree.build import add, multiply
from derive.tree.nodes import ONE, Expr, Symbol
from derive.tree.traversal import fresh_name, names_in, substitute, walk

_HIGHEST_POWER = 2


class Indices:
    """The first, second, … index of each size, the same in every term."""

    def __init__(self, goal: Goal) -> None:
        self._taken = names_in(goal.gap, *goal.facts.conditions, *(term.expr for term in goal.terms))
        self._shared: dict[tuple[Expr, int], Symbol] = {}
        self.sizes: dict[Symbol, Expr] = {}

    def fresh(self) -> Symbol:
        self._taken.add(name := fresh_name(self._taken))
        return Symbol(name)

    def of(self, size: Expr, place: int = 0) -> Symbol:
        if (size, place) not in self._shared:
            self._shared[size, place] = self.fresh()
            self.sizes[self._shared[size, place]] = size
        return self._shared[size, place]

    def aligned(self, term: Term) -> Term:
        shared = tuple(self.of(size, term.sizes[:place].count(size)) for place, size in enumerate(term.sizes))
        return renamed(term, dict(zip(term.indices, shared, strict=True)))

    def opened(self, term: Term) -> Term:
        """With each inner product and trace as a sum of its own, and aligned."""
        indices, sizes, factors = list(term.indices), list(term.sizes), []
        for base, exponent in term.factors:
            chain = base.operand if isinstance(base, t.Trace) else base
            is_chain = isinstance(chain, t.Mul) and not any(each.shape.is_scalar for each in chain.factors)
            if not (is_chain or isinstance(base, t.Trace)) or exponent not in range(1, _HIGHEST_POWER + 1):
                factors.append((base, exponent))
                continue
            for _ in range(int(exponent)):
                indices.append(index := self.fresh())
                if isinstance(base, t.Trace):
                    sizes.append(chain.shape.rows)
                    factors.append((t.Index(chain, (index, index)), Fraction(1)))
                else:
                    assert isinstance(chain, t.Mul)
                    row, column = chain.factors[0], multiply(*chain.factors[1:])
                    sizes.append(column.shape.rows)
                    entries = (
                        pick(each.operand if isinstance(each, t.Transpose) else each, index) for each in (row, column)
                    )
                    factors += [(each, Fraction(1)) for each in entries if each != ONE]
        return self.aligned(term._replace(indices=tuple(indices), sizes=tuple(sizes), factors=tuple(factors)))

    def inside(self, ctx: Context, indices: Sequence[Symbol]) -> Context:
        return ctx.over(indices, [self.sizes[index] for index in indices])

    def summed(self, indices: Sequence[Symbol], body: Expr) -> Expr:
        return sum_over(indices[::-1], [self.sizes[index] for index in indices[::-1]], body)


def renamed(term: Term, names: dict[Symbol, Symbol]) -> Term:
    return term._replace(
        indices=tuple(names.get(index, index) for index in term.indices),
        factors=tuple((substitute(base, names), exponent) for base, exponent in term.factors),
    )


def body_of(term: Term, indices: Sequence[Symbol]) -> Expr:
    """What the term sums over these of its indices."""
    kept = [pair for pair in zip(term.indices, term.sizes, strict=True) if pair[0] not in indices]
    return term._replace(indices=tuple(index for index, _ in kept), sizes=tuple(size for _, size in kept)).expr


def sum_of(terms: Iterable[Term]) -> Expr:
    return add(*(term.expr for term in terms))


def is_rectangular(terms: Iterable[Term]) -> bool:
    """Whether no index has a range that depends on another."""
    return all(size.free.isdisjoint(term.indices) for term in terms for size in term.sizes)


def named_places(size: Expr, ctx: Context, *exprs: Expr) -> Iterator[Expr]:
    """The indices in 1…size that the facts or the expressions single out."""
    whole = t.Group((*exprs, *ctx.facts.conditions))
    places = (index for node in walk(whole) if isinstance(node, t.Index) for index in node.indices)
    for place in dict.fromkeys(each for each in places if each.free <= whole.free):
        conditions = (t.Belongs(place, "integers"), t.Relation("<=", ONE, place), t.Relation("<=", place, size))
        if all(map(ctx.facts.holds, conditions)):
            yield place
