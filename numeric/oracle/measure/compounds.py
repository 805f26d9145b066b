"""Sites that are arrays but not normal, taken apart into scalars."""

from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, subtract, transpose
from derive.tree.nodes import ONE, ZERO, Expr
from derive.tree.traversal import rewrite
from numeric.oracle.measure.nodes import (
    Root,
    Site,
    Sites,
    Stack,
    offspring,
    replaced,
    standard_normal,
)
from numeric.oracle.measure.sizes import Sizes

Parts = tuple[list[Site], Expr]
"""Scalar sites, and the array in terms of them."""


def _entries(site: Site, sizes: Sizes) -> Parts:
    parts = [site._replace(symbol=offspring(site.symbol, i)) for i in range(sizes.count(site.symbol))]
    return parts, Stack(tuple(part.symbol for part in parts), *site.symbol.shape)


def _sticks(site: Site, sizes: Sizes) -> Parts:
    weights = sizes.entries(site.parameters[0])
    parts = [
        Site(offspring(site.symbol, k), "beta", (weights[k], add(*weights[k + 1 :]))) for k in range(len(weights) - 1)
    ]
    shares = [*(part.symbol for part in parts), ONE]
    items = (multiply(share, *(subtract(ONE, taken) for taken in shares[:k])) for k, share in enumerate(shares))
    return parts, Stack(tuple(items), *site.symbol.shape)


def _counts(site: Site, sizes: Sizes) -> Parts:
    left, shares, parts = site.parameters[0], sizes.entries(site.parameters[1]), []
    for k in range(len(shares) - 1):
        parts.append(Site(offspring(site.symbol, k), "binomial", (left, t.Div(shares[k], add(*shares[k:])))))
        left = subtract(left, parts[-1].symbol)
    return parts, Stack((*(part.symbol for part in parts), left), *site.symbol.shape)


def _bartlett(site: Site, sizes: Sizes) -> Parts:
    (scale, degrees), size = site.parameters, sizes.size(site.symbol.shape.rows)
    names = {(i, j): offspring(site.symbol, (i, j)) for i in range(size) for j in range(i + 1)}
    parts = [
        Site(name, "chi", (subtract(degrees, number(i)),)) if i == j else standard_normal(name)
        for (i, j), name in names.items()
    ]
    triangle = Stack(tuple(names.get((i, j), ZERO) for i in range(size) for j in range(size)), *site.symbol.shape)
    root = multiply(Root(scale), triangle)
    return parts, multiply(root, transpose(root))


_PARTS = {"length": _entries, "dirichlet": _sticks, "multinomial": _counts, "wishart": _bartlett}


def is_compound(site: Site) -> bool:
    return site.family in _PARTS and not (site.family == "length" and site.symbol.shape.is_scalar)


def taken_apart(sites: Sites, body: Expr, site: Site, sizes: Sizes) -> tuple[Sites, Expr]:
    parts, value = _PARTS[site.family](site, sizes)

    def by_its_items(expr: Expr) -> Expr:
        """So that what uses one entry depends on that entry's sites alone."""
        match expr:
            case t.Index(Stack(items), indices) if indices in (positions := sizes.positions(expr.base.shape.axes)):
                return items[positions.index(indices)]
            case t.Norm(Stack(items), t.ONE):
                return add(*(apply("abs", item) for item in items))
        return expr

    place, (rest, body) = sites.index(site), replaced(sites, body, {site.symbol: value})
    return (*rest[:place], *parts, *rest[place:]), rewrite(body, by_its_items)
