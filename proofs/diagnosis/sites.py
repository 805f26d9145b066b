"""The places in a formula at which an edit can be made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from derive.printer import latex
from derive.tree import nodes as t
from derive.tree.build import rational_value
from derive.tree.nodes import Expr, Symbol
from derive.tree.traversal import children, map_children

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_LEAVES = (Symbol, t.Identity, t.Filled, t.Function)
"""They hold nothing but sizes, which the user did not write there."""
_NO_VALUES = (t.Distribution, t.Law, t.Group, t.Relation, t.Logic, t.OneOf, t.Belongs, t.Function)
_TAKE_FACTORS_OUT = (t.Mul, t.Neg, t.Transpose, t.Trace, t.Index, t.Reduce)
Put = Callable[[Expr], Expr]


@dataclass(eq=False)
class Site:
    expr: Expr
    above: Site | None = None
    into: Put = lambda new: new
    """The expression of the site `above`, with something else in this place."""
    parent: Expr | None = None
    """That expression, unless this site is several places at once."""
    bound: tuple[Symbol, ...] = ()
    ordinal: int | None = None
    """Which term of the whole formula this is."""

    def put(self, new: Expr) -> Expr:
        """The whole formula, with `new` in this place."""
        return self.above.put(self.into(new)) if self.above else new

    @property
    def name(self) -> str:
        if self.above is None:
            return "the right side"
        if self.ordinal is not None and self.ordinal < len(_ORDINALS):
            return f"the {_ORDINALS[self.ordinal]} term"
        return f"{'each ' * (self.parent is None)}`{latex(self.expr)}`"

    @property
    def is_value(self) -> bool:
        return not isinstance(self.expr, _NO_VALUES)

    @property
    def is_whole(self) -> bool:
        """A value that is no factor: to scale a factor is to scale its product."""
        if self.parent is None:
            return self.is_value
        return self.is_value and not isinstance(self.parent, _TAKE_FACTORS_OUT) and rational_value(self.expr) is None


def sites_of(site: Site) -> Iterator[Site]:
    """This one and all inside it, parents first."""
    yield site
    expr, bound = site.expr, site.bound + site.expr.binds
    has_terms = site.above is None and isinstance(expr, t.Add)
    for at, (child, put) in enumerate(operands(expr)):
        yield from sites_of(Site(child, site, put, expr, bound, at if has_terms else None))


def repeated(sites: Sequence[Site]) -> list[Site]:
    """For each part that is written more than once, all of its places as one site: a slip is often copied.

    Then the sites inside a bracket that is repeated, as in (x − m)ᵀ A (x − m).
    """
    whole, counts = sites[0], Counter(site.expr for site in sites)
    bound = {site.expr: site.bound for site in reversed(sites)}
    copies = [
        Site(part, whole, partial(_swap, whole.expr, part), bound=bound[part])
        for part, times in counts.items()
        if times > 1 and rational_value(part) is None
    ]
    in_brackets = [site for copy in copies if isinstance(copy.expr, t.Add) for site in list(sites_of(copy))[1:]]
    return copies + in_brackets


def operands(expr: Expr) -> Iterator[tuple[Expr, Put]]:
    """The parts that the user wrote: no sizes, no bound variables, and of a definition only its arguments."""
    match expr:
        case _ if isinstance(expr, _LEAVES):
            return
        case t.Derivative() | t.Optimum() | t.At() | t.Integral() | t.Limit():
            yield expr.body, lambda new: replace(expr, body=new)
        case t.Law(values):
            yield values[0], lambda new: replace(expr, values=(new, *values[1:]))
        case t.Named():
            for written in (*expr.indices, *expr.arguments):
                is_also_closed_over = isinstance(written, Symbol) and written.name in expr.closure
                if not (isinstance(written, t.Number) or is_also_closed_over):
                    yield written, partial(_swap, expr, written)
        case _:
            for at, child in enumerate(children(expr)):
                is_binder = child in expr.binds and child is not getattr(expr, "body", None)
                if not (is_binder or (isinstance(child, Symbol) and child.family)):
                    yield child, partial(_with_child, expr, at)


def _swap(expr: Expr, old: Expr, new: Expr) -> Expr:
    """In a definition this is only a guess at its value; a fix is read back in before it is trusted."""
    done = {old: new}

    def visit(part: Expr) -> Expr:
        if part not in done:
            may_have_it = type(old) in part.kinds and not isinstance(part, _LEAVES)
            done[part] = map_children(part, visit) if may_have_it else part
        return done[part]

    return visit(expr)


def _with_child(expr: Expr, place: int, new: Expr) -> Expr:
    places = count()
    return map_children(expr, lambda child: new if next(places) == place else child)
