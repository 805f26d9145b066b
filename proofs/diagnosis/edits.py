"""An edit, and how its pieces are put where a person would write them."""

from fractions import Fraction
from typing import NamedTuple

from derive.printer import latex
from derive.tree import nodes as t
from derive.tree.build import add, multiply, number, rational_value
from derive.tree.nodes import ONE, Expr
from derive.tree.traversal import children
from proofs.diagnosis.sites import Site

SHOULD_BE = "{site} should be {new}"


class Edit(NamedTuple):
    site: Site
    replacement: Expr
    kind: str
    """For a hint: "a sign", "a factor"."""
    advice: str = SHOULD_BE
    """With {site} for the place's name, {new} for the replacement, and {0}, {1} for `mentions`."""
    mentions: tuple[Expr, ...] = ()
    span: t.Span | None = None
    """What to underline, if not the site."""

    @property
    def formula(self) -> Expr:
        """The whole right side, with no needless brackets around the replacement."""
        site, new = self.site, self.replacement
        if site.above and isinstance(new, t.Add | t.Mul) and type(site.parent) is type(new) is not type(site.expr):
            parts = [each for part in children(site.into(new)) for each in (children(new) if part is new else [part])]
            if not (flat := type(new)(tuple(parts))).misfit:
                return site.above.put(flat)
        return site.put(new)

    @property
    def sentence(self) -> str:
        new, *mentions = (f"`{latex(each)}`" for each in (self.replacement, *self.mentions))
        return self.advice.format(*mentions, site=self.site.name, new=new)


def with_factor(site: Site, factor: Expr) -> Edit:
    return Edit(site, scaled(site.expr, factor), "a factor", "{site} needs a factor {0}", (factor,))


def with_divisor(site: Site, divisor: Expr) -> Edit:
    return Edit(site, scaled(site.expr, divisor, divide=True), "a factor", "{site} must be divided by {0}", (divisor,))


def with_term(site: Site, term: Expr) -> Edit:
    terms = terms_of(site.expr)
    if len(terms) > 1 and negated(term) in terms:
        return without(site, terms.index(negated(term)))
    return Edit(site, t.Add((*terms, *terms_of(term))), "a missing term", "{site} lacks the term {0}", (term,))


def without(site: Site, place: int) -> Edit:
    """One of the factors of a product, or of the terms of a sum."""
    is_product = isinstance(site.expr, t.Mul)
    parts, noun = (factors_of(site.expr), "factor") if is_product else (terms_of(site.expr), "term")
    rest, part = (multiply if is_product else add)(*parts[:place], *parts[place + 1 :]), parts[place]
    return Edit(site, rest, f"a {noun} too many", f"the {noun} {{0}} does not belong", (part,), part.span)


def terms_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.terms if isinstance(expr, t.Add) else (expr,)


def factors_of(expr: Expr) -> tuple[Expr, ...]:
    return expr.factors if isinstance(expr, t.Mul) else (expr,)


def negated(expr: Expr) -> Expr:
    return expr.operand if isinstance(expr, t.Neg) else t.Neg(expr)


def scaled(expr: Expr, factor: Expr, divide: bool = False) -> Expr:
    if isinstance(factor, t.Neg):
        return negated(scaled(expr, factor.operand, divide))
    if isinstance(expr, t.Neg):
        return t.Neg(scaled(expr.operand, factor, divide))
    first, *rest = factors_of(expr)
    old, by = rational_value(first), rational_value(factor)
    if old is not None and by:
        return multiply(literal(old / by if divide else old * by), *rest)
    if isinstance(first, t.Div) and first.shape.is_scalar:
        above, below = first.numerator, first.denominator
        return multiply(t.Div(above, scaled(below, factor)) if divide else t.Div(scaled(above, factor), below), *rest)
    if divide:
        return multiply(t.Div(ONE, factor), first, *rest) if rest or not first.shape.is_scalar else t.Div(first, factor)
    return multiply(first, factor, *rest) if isinstance(first, t.Number) else multiply(factor, first, *rest)


def literal(value: Fraction) -> Expr:
    if value < 0:
        return t.Neg(literal(-value))
    return number(value) if value.denominator == 1 else t.Div(number(value.numerator), number(value.denominator))
