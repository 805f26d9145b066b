"""A sum of squares less its explained part, as the sum of the squared residuals: the difference would cancel."""

from collections.abc import Iterator
from fractions import Fraction

from numeric.codegen.terms.core import Term, fresh_axis, rename, rewrite, walk
from numeric.codegen.terms.matrices import as_outer, as_quadratic, energy, solution
from numeric.codegen.terms.sums import opened, partition, total


def with_explicit_residuals(term: Term) -> Term:
    return rewrite(term, _completed)


def _completed(term: Term) -> Term:
    for addend in term.args if term.op == "add" else ():
        for base, power in addend.factors:
            for squares, scale, residual in _explained(base, power):
                weight = addend / base**power * scale
                if squares not in walk(rest := term - addend + weight * squares, into=lambda each: not each.bound):
                    return rest - weight * residual
    return term


def _explained(base: Term, power: Fraction) -> Iterator[tuple[Term, Term, Term]]:
    """Each way to write the power as scale × (squares − residual): the squares, the scale and the residual."""
    return _least_squares(base) if power == 1 else _centred(base) if power == 2 else iter(())


def _centred(term: Term) -> Iterator[tuple[Term, Term, Term]]:
    """(Σ y)² = n (Σ y² − Σ (y − ȳ)²)."""
    if term.op == "sum" and len(term.bound) == 1:
        (axis,), (values,) = term.bound, term.args
        yield total([axis], values**2), axis.size, total([axis], (values - term / axis.size) ** 2)


def _least_squares(term: Term) -> Iterator[tuple[Term, Term, Term]]:
    """With A = P + g UᵀU and m = A⁻¹ Uᵀy: yᵀU m = (yᵀy − ‖y − g U m‖² − g mᵀP m) / g."""
    form = as_quadratic(term)
    if not form or form.outer or form.vector.op != "sum" or len(form.vector.bound) != 1:
        return
    a, b = form.a, form.b
    (row,), body = opened(form.vector, (a, b, *term.axes))
    design, observed = partition(body, a)
    gram = total([row], design * rename(design, {a: b}))
    for addend in form.matrix.addends:
        gain = addend / gram
        if as_outer(addend, a, b) and {a, b}.isdisjoint(gain.axes):
            spare = fresh_axis(b.size, (a, b, row, *term.axes))
            mean = solution(rename(form.matrix, {b: spare}), a, spare, form.vector)
            misfit = total([row], (observed - gain * total([a], design * mean)) ** 2)
            yield total([row], observed**2), 1 / gain, misfit + gain * energy(form.matrix - addend, a, b, mean)
