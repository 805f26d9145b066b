"""The small edits that might mend a formula, likeliest first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations

from derive.printer import latex
from derive.tree import nodes as t
from derive.tree.build import add, apply, inverse, multiply, number, rational_value, transpose
from derive.tree.nodes import ONE, TWO, Expr, Symbol
from derive.tree.shapes import same_shape
from derive.tree.traversal import children, map_children, substitute

DERIVED = "more than one small slip"
SAME_DOMAIN = ("a sign", "a transpose", "an order", "an index")
"""The kinds of edit that bring in nothing that could be undefined."""
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


@dataclass(frozen=True)
class Site:
    """A place in a formula, and how to put something else there."""

    expr: Expr
    put: Callable[[Expr], Expr]
    parent: Expr | None = None
    name: str = "the right side"
    bound: tuple[Symbol, ...] = ()

    @property
    def is_whole(self) -> bool:
        """Not a factor: to scale a factor is to scale its product."""
        is_literal = self.parent is not None and rational_value(self.expr) is not None
        return not (is_literal or isinstance(self.parent, t.Mul | t.Neg | t.Transpose | t.Trace | t.Index | t.Reduce))


@dataclass(frozen=True)
class Edit:
    site: Site
    replacement: Expr
    kind: str
    """For a hint: "a sign", "a factor"."""
    advice: str
    """With {site} for the place's name, and {0}, {1} for `mentions`."""
    mentions: tuple[Expr, ...] = ()

    @property
    def sentence(self) -> str:
        name = self.site.name or f"`{latex(self.site.expr)}`"
        return self.advice.format(*(f"`{latex(each)}`" for each in self.mentions), site=name)


def edits(expr: Expr, symbols: Sequence[Expr]) -> Iterator[Edit]:
    """`symbols` are the names that an edit may bring in."""
    sites = list(_sites(Site(expr, lambda new: new)))
    for family in (_signs, _halves, _transposes, _orders, _powers, _omissions, _numbers, _factors, _symbols, _terms):
        for site in sites:
            yield from family(site, symbols)
    for repeated in (each for each, count in Counter(site.expr for site in sites).items() if count > 1):
        everywhere = Site(repeated, lambda new, old=repeated: _swap(expr, old, new), name=f"each `{latex(repeated)}`")  # type: ignore[misc]
        for family in (_signs, _halves, _powers, _symbols) if not isinstance(repeated, t.Number) else ():
            yield from family(everywhere, symbols)


def _sites(site: Site) -> Iterator[Site]:
    yield site
    expr = site.expr
    for at, (child, put) in enumerate(_operands(expr)):
        is_top = site.name == "the right side" and isinstance(expr, t.Add) and at < len(_ORDINALS)
        name = f"the {_ORDINALS[at]} term" if is_top else ""
        yield from _sites(Site(child, lambda new, put=put: site.put(put(new)), expr, name, site.bound + expr.binds))  # type: ignore[misc]


def _operands(expr: Expr) -> Iterator[tuple[Expr, Callable[[Expr], Expr]]]:
    """The parts that the user wrote: no sizes, no bound variables, and of a definition only its arguments."""
    if isinstance(expr, Symbol | t.Identity | t.Filled | t.Function):
        return
    if isinstance(expr, t.Derivative | t.Optimum | t.At | t.Integral | t.Limit):
        yield expr.body, lambda new: replace(expr, body=new)
        return
    if isinstance(expr, t.Law):
        yield expr.values[0], lambda new: replace(expr, values=(new, *expr.values[1:]))
        return
    if isinstance(expr, t.Named):
        for written in (*expr.indices, *expr.arguments):
            if not isinstance(written, t.Number) and (
                written.free.isdisjoint(_closed(expr)) or not isinstance(written, Symbol)
            ):
                yield written, lambda new, old=written: _swap(expr, old, new)  # type: ignore[misc]
        return
    for at, child in enumerate(children(expr)):
        is_binder = isinstance(child, Symbol) and child in expr.binds and child is not getattr(expr, "body", None)
        if not is_binder and not (isinstance(expr, t.Index) and at == 0 and isinstance(child, Symbol) and child.family):
            yield child, lambda new, at=at: _with_child(expr, at, new)  # type: ignore[misc]


def _closed(named: t.Named) -> set[Symbol]:
    return {symbol for symbol in named.free if symbol.name in named.closure}


def _swap(expr: Expr, old: Expr, new: Expr) -> Expr:
    """Only a guess at the definition with another argument; the fix is read back in before it is trusted."""
    return (
        new
        if expr == old
        else map_children(expr, lambda child: _swap(child, old, new))
        if old.free <= expr.free
        else expr
    )


def _with_child(expr: Expr, place: int, new: Expr) -> Expr:
    places = iter(range(10**6))
    return map_children(expr, lambda child: new if next(places) == place else child)


def _negated(expr: Expr) -> Expr:
    return expr.operand if isinstance(expr, t.Neg) else t.Neg(expr)


def scaled(expr: Expr, factor: Expr, divide: bool = False) -> Expr:
    """With the factor where a person would put it."""
    if isinstance(expr, t.Neg):
        return t.Neg(scaled(expr.operand, factor, divide))
    first, *rest = expr.factors if isinstance(expr, t.Mul) else (expr,)
    if (old := rational_value(first)) is not None and (by := rational_value(factor)):
        value = old / by if divide else old * by
        return multiply(_literal(value), *rest)
    if isinstance(first, t.Div) and first.shape.is_scalar:
        above, below = first.numerator, first.denominator
        return multiply(t.Div(above, scaled(below, factor)) if divide else t.Div(scaled(above, factor), below), *rest)
    if divide:
        return multiply(t.Div(ONE, factor), first, *rest) if rest or not first.shape.is_scalar else t.Div(first, factor)
    return multiply(first, factor, *rest) if isinstance(first, t.Number) else multiply(factor, first, *rest)


def _literal(value: Fraction) -> Expr:
    return number(value) if value.denominator == 1 else t.Div(number(value.numerator), number(value.denominator))


def _is_value(site: Site) -> bool:
    kinds = t.Distribution | t.Law | t.Group | t.Relation | t.Logic | t.OneOf | t.Belongs | t.Function
    return not isinstance(site.expr, kinds)


def _signs(site: Site, _: Sequence[Expr]) -> Iterator[Edit]:
    if (site.is_whole or isinstance(site.parent, t.Add)) and _is_value(site):
        yield Edit(site, _negated(site.expr), "a sign", "{site} has the wrong sign")


def _halves(site: Site, _: Sequence[Expr]) -> Iterator[Edit]:
    if site.is_whole and _is_value(site):
        yield Edit(site, scaled(site.expr, TWO), "a factor", "{site} needs a factor 2")
        yield Edit(site, scaled(site.expr, TWO, divide=True), "a factor", "{site} needs a factor ½")


def _numbers(site: Site, _: Sequence[Expr]) -> Iterator[Edit]:
    if isinstance(site.expr, t.Number) and site.expr.value.denominator == 1:
        old = int(site.expr.value)
        for value in dict.fromkeys([old + 1, old - 1, old * 2, old + 2, old - 2, old // 2]):
            yield Edit(site, number(value), "a number", "{site} should be {0}", (number(value),))


def _transposes(site: Site, _: Sequence[Expr]) -> Iterator[Edit]:
    expr = site.expr
    has_transpose_inside = isinstance(expr, t.Power) and isinstance(expr.base, t.Transpose)
    is_square = expr.shape.is_matrix and expr.shape.rows == expr.shape.columns and _is_value(site)
    if is_square and not has_transpose_inside and not isinstance(site.parent, t.Transpose):
        advice = "{site} should not be transposed" if isinstance(expr, t.Transpose) else "{site} needs a transpose"
        yield Edit(site, transpose(expr), "a transpose", advice)


def _orders(site: Site, _: Sequence[Expr]) -> Iterator[Edit]:
    match site.expr:
        case t.Mul(factors):
            arrays = [at for at, factor in enumerate(factors) if not factor.shape.is_scalar]
            for left, right in combinations(arrays, 2):
                swapped = list(factors)
                swapped[left], swapped[right] = factors[right], factors[left]
                yield Edit(
                    site,
                    t.Mul(tuple(swapped)),
                    "an order",
                    "{0} and {1} must change places",
                    (factors[left], factors[right]),
                )
        case t.Div(above, below):
            yield Edit(site, t.Div(below, above), "an order", "{site} is upside down")
        case t.Divergence(left, right):
            yield Edit(site, t.Divergence(right, left), "an order", "the arguments of {site} must change places")
        case t.Distribution(name, (left, right)) if same_shape(left, right):
            yield Edit(site, t.Distribution(name, (right, left)), "an order", "the parameters must change places")
        case t.Index(base, (row, column)):
            yield Edit(site, t.Index(base, (column, row)), "an index", "the indices of {site} must change places")


def _powers(site: Site, _: Sequence[Expr]) -> Iterator[Edit]:
    expr, kind = site.expr, "a power"
    if not _is_value(site) or isinstance(expr, t.Neg | t.Number) or isinstance(site.parent, t.Index):
        return
    if isinstance(expr, t.Power) or (isinstance(expr, t.Apply) and expr.function == "sqrt"):
        bare = next(children(expr))
        for new in (bare, *([t.Power(bare, _negated(expr.exponent))] if isinstance(expr, t.Power) else [])):
            yield Edit(site, new, kind, "{site} should be {0}", (new,))
    elif expr.shape.rows == expr.shape.columns and not isinstance(site.parent, t.Power):
        for new in (
            t.Power(expr, TWO),
            inverse(expr),
            *([apply("sqrt", expr), t.Power(expr, number(3))] if expr.shape.is_scalar else []),
        ):
            yield Edit(site, new, kind, "{site} should be {0}", (new,))


def _symbols(site: Site, symbols: Sequence[Expr]) -> Iterator[Edit]:
    expr = site.expr
    if isinstance(expr, Symbol | t.Number) or (isinstance(expr, t.Named) and not expr.arguments):
        is_index = isinstance(site.parent, t.Index | t.Named) and expr.shape.is_scalar
        for other in (*site.bound, *symbols):
            if other != expr and same_shape(other, expr) and not getattr(other, "family", ()):
                yield Edit(site, other, "an index" if is_index else "a symbol", "{site} should be {0}", (other,))
    elif site.parent is None or isinstance(expr, t.Div | t.Power):
        present = [each for each in symbols if isinstance(each, Symbol) and each in expr.free]
        for left, right in combinations(present, 2):
            if (
                same_shape(left, right)
                and left.family == right.family
                and not any(left in each.free - {each} or right in each.free - {each} for each in present)
            ):
                yield Edit(
                    site,
                    substitute(expr, {left: right, right: left}),
                    "a symbol",
                    "{0} and {1} must change places in {site}",
                    (left, right),
                )


def _omissions(site: Site, _: Sequence[Expr]) -> Iterator[Edit]:
    expr = site.expr
    if isinstance(expr, t.Add | t.Mul):
        parts = tuple(children(expr))
        for at, part in enumerate(parts):
            rest = (add if isinstance(expr, t.Add) else multiply)(*parts[:at], *parts[at + 1 :])
            noun = "term" if isinstance(expr, t.Add) else "factor"
            shown = replace(site, expr=replace(expr, span=part.span))
            yield Edit(shown, rest, f"a {noun} too many", f"the {noun} {{0}} does not belong", (part,))
    if isinstance(expr, t.Apply) and len(expr.arguments) == 1:
        yield Edit(site, expr.arguments[0], "a function", "{site} should be {0}", expr.arguments)
    elif (
        expr.shape.is_scalar
        and _is_value(site)
        and not isinstance(expr, t.Number | t.Neg)
        and not isinstance(site.parent, t.Index)
    ):
        for function in ("log", "exp", "abs", "factorial"):
            yield Edit(site, apply(function, expr), "a function", "{site} should be {0}", (apply(function, expr),))


def _scalars(symbols: Sequence[Expr]) -> list[Expr]:
    return [each for each in symbols if each.shape.is_scalar and not getattr(each, "family", ())]


def _factors(site: Site, symbols: Sequence[Expr]) -> Iterator[Edit]:
    if site.is_whole and _is_value(site):
        for factor in (*_scalars(symbols), number(3), number(4)):
            yield Edit(site, scaled(site.expr, factor), "a factor", "{site} needs a factor {0}", (factor,))
            yield Edit(site, scaled(site.expr, factor, True), "a factor", "{site} must be divided by {0}", (factor,))


def _terms(site: Site, symbols: Sequence[Expr]) -> Iterator[Edit]:
    expr = site.expr
    if not _is_value(site) or isinstance(site.parent, t.Add | t.Neg) or isinstance(expr, t.Number):
        return
    if site.is_whole or isinstance(expr, t.Add | Symbol):
        terms = expr.terms if isinstance(expr, t.Add) else (expr,)
        extras = [each for each in (ONE, *symbols) if same_shape(each, expr) and not getattr(each, "family", ())]
        for term in (
            signed
            for each in (extras if isinstance(expr, t.Add) or site.is_whole else extras[:1])
            for signed in (each, t.Neg(each))
        ):
            yield Edit(site, t.Add((*terms, term)), "a missing term", "{site} lacks the term {0}", (term,))
