"""Logarithms of two sums, compared through the shares of one sum's terms."""

from derive.algebra import Facts, equal, expand
from derive.algebra.trees import sum_over
from derive.rules.inequalities.goals import Goal, Prover
from derive.rules.weights import difference, scaled, signed_terms
from derive.tree import nodes as t
from derive.tree.build import apply, for_all, multiply, total
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import fresh_indices, rewrite, substitute, unnamed, walk


def by_shares(goal: Goal, _: Prover) -> str | None:
    """log Σ b − log Σ a ≥ Σ r log(b / a), where r = a / Σ a has a name. Only that r is a distribution is then used."""
    parts = signed_terms(goal.gap)
    if len(parts) != 2 or parts[0][0] != -parts[1][0]:
        return None
    (lower, upper), factor = (term for _, term in sorted(parts, key=lambda part: part[0])), abs(parts[0][0])
    indices = fresh_indices(2, goal.gap, *goal.facts.conditions)
    old, new = (_summand(each, indices) for each in (lower, upper))
    if old is None or new is None or old[0] != new[0]:
        return None
    (sizes, a), b = old, new[1]
    indices = indices[: len(sizes)]
    ctx = goal.ctx.over(indices, sizes)
    if not all((closed := ctx.close(each)) and ctx.facts.positive(closed) for each in (a, b)):
        return None
    share = t.Div(a, total(indices[-1], sizes[-1], a))
    names = (
        each for each in walk(b) if isinstance(each, t.Named) and len(each.indices) == len(sizes) and not each.arguments
    )
    name = next((each.name for each in names if _stands_for(each, indices, share, goal, ctx.facts)), None)
    if name is None:
        return None
    r = Symbol(ctx.fresh("r", avoiding=(goal.gap,)).name, sizes)
    b = rewrite(b, lambda each: t.Index(r, each.indices) if isinstance(each, t.Named) and each.name == name else each)
    term = multiply(t.Index(r, indices), difference(apply("log", b), apply("log", a)))
    bound = sum_over(indices[::-1], sizes[::-1], term)
    normalised = t.Relation("=", total(indices[-1], sizes[-1], t.Index(r, indices)), ONE)
    known = goal.ctx.given(t.Relation(">", r, ZERO), for_all(indices[:-1], sizes[:-1], normalised))
    # What is left has nothing of the mixture in it, and gets a search of its own.
    closed = known.close(scaled(factor, bound))
    if closed is not None and known.holds(t.Relation("<" if goal.strict else "<=", ZERO, expand(closed, known.facts))):
        return "Jensen's inequality, weighted by the shares of the first sum's terms"
    return None


def _summand(term: Expr, indices: tuple[Symbol, ...]) -> tuple[tuple[Expr, ...], Expr] | None:
    """The sizes and the body of log Σⱼ body, or of Σᵢ log Σⱼ body."""
    sizes: list[Expr] = []
    logged = False
    while True:
        match unnamed(term):
            case t.Apply("log", (inner,)) if not logged:
                term, logged = inner, True
            case t.Reduce("sum", index, t.ONE, size, body) if (logged or not sizes) and size.free.isdisjoint(indices):
                term = substitute(body, {index: indices[len(sizes)]})
                sizes.append(size)
                if logged:
                    return tuple(sizes), term
            case _:
                return None


def _stands_for(named: t.Named, indices: tuple[Symbol, ...], share: Expr, goal: Goal, facts: Facts) -> bool:
    own = [each for each in named.indices if isinstance(each, Symbol) and each not in goal.gap.free]
    return len(set(own)) == len(indices) and equal(
        substitute(named.body, dict(zip(own, indices, strict=True))), share, facts, quick=True
    )
