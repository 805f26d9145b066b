"""A function of normal sites that sees them only through a sum of squares, and perhaps one independent projection."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

import numpy as np

from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, subtract
from derive.tree.nodes import ONE, TWO, ZERO, Expr, Symbol
from derive.tree.traversal import children, rewrite
from numeric.oracle.arithmetic import Array
from numeric.oracle.evaluator import Evaluator
from numeric.oracle.measure.estimates import Estimate, Plan
from numeric.oracle.measure.families import entry_sum, everywhere
from numeric.oracle.measure.gaussians import core, is_standard, probe, quadric
from numeric.oracle.measure.nodes import Site, Sites, Symbols, offspring, standard_normal, symbols_of, with_forms
from numeric.oracle.measure.plans import Fallback
from numeric.oracle.measure.polynomials import degree


def _forms(expr: Expr, symbols: Symbols) -> Iterator[Expr]:
    """The largest parts whose degree is 1 or 2."""
    if 0 < degree(expr, symbols) <= 2:
        yield core(expr, symbols)
    elif degree(expr, symbols):
        yield from (form for child in children(expr) for form in _forms(child, symbols))


@dataclass(frozen=True)
class Sphere:
    symbols: tuple[Symbol, ...]
    body: Expr
    quadratic: Expr
    linear: Expr

    @classmethod
    def of(cls, sites: Sites, body: Expr) -> "Sphere | None":
        symbols = symbols_of(sites)
        if not all(map(is_standard, sites)):
            return None

        def by_its_square(expr: Expr) -> Expr:
            is_length = isinstance(expr, t.Norm) and expr.order == TWO and degree(expr.operand, symbols) == 1
            return apply("sqrt", t.Power(expr, TWO)) if is_length else expr

        body = rewrite(body, by_its_square)
        forms = sorted(dict.fromkeys(_forms(body, symbols)), key=lambda form: -degree(form, symbols))
        if [degree(form, symbols) for form in forms] not in ([2], [2, 1]) or degree(body, symbols) < inf:
            return None
        if not all(form.shape.is_scalar and form.free <= body.free for form in forms):
            return None
        return cls(tuple(site.symbol for site in sites), body, forms[0], (*forms, ZERO)[1])

    def name(self, label: str) -> Symbol:
        return offspring(self.symbols[0], label)

    def integral(self, *, central: bool) -> tuple[Sites, Expr]:
        """Over a χ² site and standard normal ones, in terms of the symbols that `Radial` gives values to."""
        name, rank = self.name, self.name("rank")
        squares = name("squares") if central else add(name("squares"), t.Power(add(name("along"), name("shift")), TWO))
        forms = {
            self.quadratic: add(name("least"), multiply(name("scale"), squares)),
            self.linear: add(name("mean"), multiply(name("spread"), name("across"))),
        }
        body = with_forms(self.body, forms, self.symbols)
        radius = Site(name("squares"), "chi_squared", (rank if central else subtract(rank, ONE),))
        sites = radius, standard_normal(name("along")), standard_normal(name("across"))
        return tuple(site for site in sites if site.symbol in body.free), body


@dataclass(frozen=True)
class Radial:
    """That the quadratic's matrix is a multiple of a projection is tested on its values, at full precision."""

    sphere: Sphere
    central: Plan
    shifted: Fallback
    otherwise: Fallback

    @property
    def cost(self) -> float:
        return len(self.sphere.symbols) ** 2 + self.central.cost

    def run(self, evaluator: Evaluator) -> Estimate:
        ar, sphere, size = evaluator.arithmetic, self.sphere, len(self.sphere.symbols)

        def vanishes(difference: Array, *terms: Array) -> Array:
            return everywhere(ar.negligible(difference, *terms))

        centre, slope, hessian = quadric(evaluator, sphere.symbols, sphere.quadratic)
        scale = entry_sum(hessian * hessian) / entry_sum(hessian * ar.identity(size)) / 2
        projection, offset = hessian / (2 * scale), slope / (2 * scale)
        line = probe(evaluator, sphere.symbols, np.eye(size + 1, size, -1), sphere.linear)
        direction = line[:, 1:] - line[:, :1]
        spread = ar.apply("sqrt", entry_sum(direction * direction))
        rank = np.rint(ar.floats(entry_sum(projection * ar.identity(size))))
        fits = vanishes(projection @ projection - projection) & vanishes(projection @ offset - offset, offset)
        if sphere.linear != ZERO:
            fits = fits & vanishes(projection @ direction / spread)
        central = vanishes(offset).all()
        if not (fits & (rank >= (1 if central else 2))).all():
            return self.otherwise.run(evaluator)
        square = entry_sum(offset * offset)
        least = centre - scale * square
        values = {
            "rank": rank,
            "scale": scale,
            "least": np.where(vanishes(least / scale, square), ar.zero, least),
            "shift": ar.apply("sqrt", square),
            "mean": line[:, :1],
            "spread": spread,
        }
        child = evaluator.bind({sphere.name(label): value for label, value in values.items()})
        return (self.central if central else self.shifted).run(child)
