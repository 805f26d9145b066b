"""The slips that people make, each as the edits that would undo it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from derive.tree import nodes as t
from derive.tree.build import apply, inverse, number, transpose
from derive.tree.nodes import ONE, TWO, Expr, Symbol
from derive.tree.problem import Claim, Hypotheses
from derive.tree.shapes import same_shape
from derive.tree.traversal import children, contains, substitute, unnamed
from proofs.diagnosis.edits import Edit, factors_of, negated, scaled, with_divisor, with_factor, with_term, without
from proofs.diagnosis.screening import SLOW
from proofs.diagnosis.sites import Site, operands, repeated, sites_of

SAME_DOMAIN = ("a sign", "a transpose", "an order", "an index")
"""The kinds of edit that bring in nothing that could be undefined."""
REWRITING = ("a symbol", "a bracket", "a part that was copied wrongly")
"""The kinds that may well turn the right side into the left one, which is seldom what was meant."""
_CONSTANTS = (apply("sqrt", TWO), t.PI, t.Mul((TWO, t.PI)), apply("sqrt", t.Mul((TWO, t.PI))))
_ARITHMETIC = (t.Add, t.Neg, t.Mul, t.Div, t.Power, t.Apply, t.Reduce, t.Transpose, t.Trace, t.Det, t.Norm)
_CONFUSED = [("sin", "cos"), ("sinh", "cosh"), ("phi", "Phi"), ("max", "min"), ("exp", "log"), ("gamma", "factorial")]
_CONFUSED += [("floor", "ceil"), ("sum", "product")]
_MISTAKEN_FOR = dict(_CONFUSED) | {other: one for one, other in _CONFUSED}


class Stock:
    """What an edit may bring in."""

    def __init__(self, claim: Claim, hypotheses: Hypotheses) -> None:
        self._claim, self._used = claim, claim.left.free | claim.right.free
        values = [each for each in hypotheses.definitions if not isinstance(unnamed(each), t.Distribution)]
        self.symbols = [each for each in hypotheses.symbols if each in self._used]
        self.names: list[Expr] = [each for each in self.symbols if not each.family]
        self.names += [each for each in values if not (each.arguments or each.indices) and each.free <= self._used]

    @cached_property
    def _parts(self) -> list[Expr]:
        sites = (site for side in (self._claim.left, self._claim.right) for site in sites_of(Site(side)))
        parts = dict.fromkeys(site.expr for site in sites if site.is_value and site.above)
        parts.pop(negated(self._claim.left), None)  # to say the left side again mends nothing
        return [each for each in parts if not (isinstance(each, Symbol | t.Number | t.Neg) or contains(each, *SLOW))]

    def parts(self, site: Site) -> list[Expr]:
        """What is written elsewhere in the claim, is more than a letter, and has a meaning at this site."""
        known = self._used.union(site.bound)
        return [each for each in self._parts if each.free <= known and each != site.expr]


_Slip = Callable[[Site, Stock], Iterator[Edit]]


def common_edits(sites: Sequence[Site], stock: Stock) -> Iterator[Edit]:
    """The likeliest first."""
    slips = (_signs, _halves, _transposes, _orders, _powers, _omissions, _numbers, _factors, _symbols, _terms, _entries)
    return _each(slips, sites, stock)


def rarer_edits(sites: Sequence[Site], stock: Stock) -> Iterator[Edit]:
    copies = repeated(sites)
    yield from _each((_signs, _halves, _powers, _symbols, _transposes, _omissions), copies, stock)
    yield from _each((_operators, _brackets, _moves, _functions), sites, stock)
    yield from _each((_other_parts, _matrix_factors), [*sites, *copies], stock)
    yield from _each((_lost_parts,), sites, stock)


def _each(slips: Sequence[_Slip], sites: Sequence[Site], stock: Stock) -> Iterator[Edit]:
    return (edit for slip in slips for site in sites for edit in slip(site, stock))


def _is_square(expr: Expr) -> bool:
    return expr.shape.is_matrix and expr.shape.rows == expr.shape.columns


def _signs(site: Site, _: Stock) -> Iterator[Edit]:
    if site.is_whole or isinstance(site.parent, t.Add):
        yield Edit(site, negated(site.expr), "a sign", "{site} has the wrong sign")


def _halves(site: Site, _: Stock) -> Iterator[Edit]:
    if site.is_whole:
        yield Edit(site, scaled(site.expr, TWO), "a factor", "{site} needs a factor 2")
        yield Edit(site, scaled(site.expr, TWO, divide=True), "a factor", "{site} needs a factor ½")


def _numbers(site: Site, _: Stock) -> Iterator[Edit]:
    if isinstance(site.expr, t.Number) and site.expr.value.denominator == 1:
        old = int(site.expr.value)
        for value in dict.fromkeys([old + 1, old - 1, old * 2, old + 2, old - 2, old // 2]):
            yield Edit(site, number(value), "a number")


def _transposes(site: Site, _: Stock) -> Iterator[Edit]:
    expr = site.expr
    has_transpose_inside = isinstance(expr, t.Power) and isinstance(expr.base, t.Transpose)
    if site.is_value and _is_square(expr) and not (has_transpose_inside or isinstance(site.parent, t.Transpose)):
        advice = "{site} should not be transposed" if isinstance(expr, t.Transpose) else "{site} needs a transpose"
        yield Edit(site, transpose(expr), "a transpose", advice)


def _orders(site: Site, _: Stock) -> Iterator[Edit]:
    match site.expr:
        case t.Mul(factors):
            for left, right in combinations(_places_of_arrays(factors), 2):
                swapped, pair = list(factors), (factors[left], factors[right])
                swapped[right], swapped[left] = pair
                yield Edit(site, t.Mul(tuple(swapped)), "an order", "{0} and {1} must change places", pair)
        case t.Div(above, below):
            yield Edit(site, t.Div(below, above), "an order", "{site} is upside down")
        case t.Divergence(left, right):
            yield Edit(site, t.Divergence(right, left), "an order", "the arguments of {site} must change places")
        case t.Distribution(name, (left, right)) if same_shape(left, right):
            yield Edit(site, t.Distribution(name, (right, left)), "an order", "the parameters must change places")
        case t.Index(base, (row, column)):
            yield Edit(site, t.Index(base, (column, row)), "an index", "the indices of {site} must change places")


def _moves(site: Site, _: Stock) -> Iterator[Edit]:
    """A factor that has passed two others or more."""
    factors = factors_of(site.expr)
    for start, end in combinations(_places_of_arrays(factors), 2):
        before, run, after = factors[:start], factors[start : end + 1], factors[end + 1 :]
        for moved, turned in ((run[0], run[1:] + run[:1]), (run[-1], run[-1:] + run[:-1])) if len(run) > 2 else ():
            yield Edit(site, t.Mul(before + turned + after), "an order", "{0} is in the wrong place", (moved,))


def _places_of_arrays(factors: Sequence[Expr]) -> list[int]:
    return [at for at, factor in enumerate(factors) if not factor.shape.is_scalar]


def _powers(site: Site, _: Stock) -> Iterator[Edit]:
    expr = site.expr
    if not site.is_value or isinstance(expr, t.Neg | t.Number) or isinstance(site.parent, t.Index):
        return
    others: list[Expr] = []
    match expr:
        case t.Power(base, exponent):
            others = [base, t.Power(base, negated(exponent))]
        case t.Apply("sqrt", (radicand,)):
            others = [radicand]
        case _ if expr.shape.rows == expr.shape.columns and not isinstance(site.parent, t.Power):
            others = [t.Power(expr, TWO), inverse(expr)]
            others += [apply("sqrt", expr)] if expr.shape.is_scalar else []
    yield from (Edit(site, new, "a power") for new in others)


def _symbols(site: Site, stock: Stock) -> Iterator[Edit]:
    expr = site.expr
    if isinstance(expr, Symbol | t.Number) or (isinstance(expr, t.Named) and not expr.arguments):
        is_index = isinstance(site.parent, t.Index | t.Named) and expr.shape.is_scalar
        for other in (*site.bound, *stock.names):
            if other != expr and same_shape(other, expr) and not getattr(other, "family", ()):
                yield Edit(site, other, "an index" if is_index else "a symbol")
    elif site.parent is None or isinstance(expr, t.Div | t.Power):
        present = [each for each in stock.symbols if each in expr.free]
        sizes = {size for each in present for size in each.free - {each}}
        for pair in combinations([each for each in present if each not in sizes], 2):
            if same_shape(*pair) and pair[0].family == pair[1].family:
                swapped = substitute(expr, {pair[0]: pair[1], pair[1]: pair[0]})
                yield Edit(site, swapped, "a symbol", "{0} and {1} must change places in {site}", pair)


def _omissions(site: Site, _: Stock) -> Iterator[Edit]:
    expr = site.expr
    if isinstance(expr, t.Add | t.Mul):
        yield from (without(site, at) for at, _ in enumerate(children(expr)))
    elif isinstance(expr, t.Apply) and len(expr.arguments) == 1:
        yield Edit(site, expr.arguments[0], "a function")


def _functions(site: Site, _: Stock) -> Iterator[Edit]:
    expr = site.expr
    is_bare = not isinstance(expr, t.Number | t.Neg | t.Apply) and not isinstance(site.parent, t.Index)
    if site.is_value and is_bare and expr.shape.is_scalar:
        yield from (Edit(site, apply(name, expr), "a function") for name in ("log", "exp", "abs", "factorial"))
        yield Edit(site, t.Power(expr, number(3)), "a power")


def _factors(site: Site, stock: Stock) -> Iterator[Edit]:
    for factor in (*stock.names, number(3), number(4)) if site.is_whole else ():
        if factor.shape.is_scalar:
            yield with_factor(site, factor)
            yield with_divisor(site, factor)


def _takes_terms(site: Site) -> bool:
    return (site.is_whole or isinstance(site.expr, t.Add)) and not isinstance(site.parent, t.Add | t.Neg)


def _terms(site: Site, stock: Stock) -> Iterator[Edit]:
    if _takes_terms(site):
        extras = [ONE, *stock.names]
    else:
        extras = [ONE] if isinstance(site.expr, Symbol) and not isinstance(site.parent, t.Add | t.Neg) else []
    for term in extras:
        if same_shape(term, site.expr):
            yield with_term(site, term)
            yield with_term(site, t.Neg(term))


def _operators(site: Site, _: Stock) -> Iterator[Edit]:
    others: list[Expr] = []
    match expr := site.expr:
        case t.Apply(function) if function in _MISTAKEN_FOR:
            others = [replace(expr, function=_MISTAKEN_FOR[function])]
        case t.Reduce(operation):
            others = [replace(expr, operation=_MISTAKEN_FOR[operation])]  # type: ignore[arg-type]
        case t.Trace(operand) | t.Det(operand):
            others = [t.Det(operand) if isinstance(expr, t.Trace) else t.Trace(operand)]
        case t.Add((left, right)) | t.Mul((left, right)) | t.Div(left, right) | t.Hadamard(left, right):
            right = right.operand if isinstance(right, t.Neg) else right
            others = [t.Add((left, right)), t.Add((left, t.Neg(right))), t.Mul((left, right))]
            others.append(t.Div(left, right) if right.shape.is_scalar else t.Hadamard(left, right))
    yield from (Edit(site, new, "an operation") for new in others if new != expr)


def _brackets(site: Site, _: Stock) -> Iterator[Edit]:
    """Two operations in the wrong order: log(a) + b for log(a + b), (Σ x)² for Σ x², a (b + c) for a b + c."""
    for child, outer in operands(site.expr) if isinstance(site.expr, _ARITHMETIC) else ():
        # The sign of a term stays with its sum.
        is_subtracted = isinstance(site.expr, t.Add) and isinstance(child, t.Neg)
        for part, inner in operands(child) if isinstance(child, _ARITHMETIC) and not is_subtracted else ():
            if isinstance(child, t.Add) and isinstance(part, t.Neg):
                yield Edit(site, inner(t.Neg(outer(part.operand))), "a bracket")
            else:
                yield Edit(site, inner(outer(part)), "a bracket")


def _entries(site: Site, stock: Stock) -> Iterator[Edit]:
    if _is_entry(site.expr):
        for other in (*filter(_is_entry, stock.parts(site)), *stock.names):
            if same_shape(other, site.expr):
                yield Edit(site, other, "a symbol")


def _is_entry(expr: Expr) -> bool:
    return isinstance(expr, t.Index) or (isinstance(expr, t.Named) and bool(expr.indices))


def _other_parts(site: Site, stock: Stock) -> Iterator[Edit]:
    if site.is_value and site.above and not isinstance(site.parent, t.Index) and not isinstance(site.expr, t.Neg):
        for other in stock.parts(site):
            if same_shape(other, site.expr):
                yield Edit(site, other, "a part that was copied wrongly")


def _matrix_factors(site: Site, stock: Stock) -> Iterator[Edit]:
    is_factor = not isinstance(site.expr, t.Neg) and not isinstance(site.parent, t.Transpose)
    if site.is_value and is_factor and not site.expr.shape.is_scalar:
        for matrix in filter(_is_square, stock.names):
            for factor in (matrix, inverse(matrix)):
                if site.expr.shape.rows == matrix.shape.rows:
                    yield Edit(site, t.Mul((factor, *factors_of(site.expr))), "a factor")
                if site.expr.shape.columns == matrix.shape.rows:
                    yield Edit(site, t.Mul((*factors_of(site.expr), factor)), "a factor")


def _lost_parts(site: Site, stock: Stock) -> Iterator[Edit]:
    for part in (*stock.parts(site), *_CONSTANTS) if site.is_whole or _takes_terms(site) else ():
        if site.is_whole and part.shape.is_scalar:
            yield with_factor(site, part)
            yield with_divisor(site, part)
        if _takes_terms(site) and same_shape(part, site.expr):
            yield with_term(site, part)
            yield with_term(site, t.Neg(part))
