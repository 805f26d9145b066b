"""The last resort for a function of one variable: near 0 or ∞, a power times a polynomial fitted to true values."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import product

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev

from numeric.codegen.terms.core import Term, call, hold, number
from numeric.codegen.terms.kernels import polynomial
from numeric.codegen.verification.accuracy import Floats

_RADII = (Fraction(1, 2), Fraction(1, 8), Fraction(1, 32))
_DEGREES = (6, 10, 14, 18)
_NODES = 48
_PROBES = np.array([2.0**-40, 2.0**-41])
_RESIDUAL = 2e-15


def fitted_series(x: Term, truth: Callable[[Floats], Floats], failing: Floats) -> Iterator[tuple[Term, Term]]:
    """Regions and forms, for each end near which the function fails. `failing` has the values of x at which it does."""
    for sign, direction in product((1, -1), repeat=2):
        with np.errstate(divide="ignore"):
            if not ((sign * failing > 0).any() and ((sign * failing) ** direction < float(_RADII[0])).any()):
                continue
        small = hold((sign * x) ** direction)
        for radius in _RADII:
            if form := _fit(small, lambda t, s=sign, d=direction: truth(s * t**d), float(radius)):  # type: ignore[misc]
                yield call("<", number(1 / radius), sign * x) if direction < 0 else _up_to(sign * x, radius), form
                break


def _up_to(x: Term, radius: Fraction) -> Term:
    return call("and", call("<", number(0), x), call("<", x, number(radius)))


def _fit(t: Term, truth: Callable[[Floats], Floats], radius: float) -> Term | None:
    nodes = (chebyshev.chebpts1(_NODES) + 1) * radius / 2
    with np.errstate(all="ignore"):
        near, nearer = truth(_PROBES)
        slope = np.log2(near / nearer)
        if not np.isfinite(slope):
            return None
        power = Fraction(round(2 * slope), 2)
        values = truth(nodes) / nodes ** float(power)
    for degree in _DEGREES if np.isfinite(values).all() else ():
        fit = Chebyshev.fit(nodes, values, degree, domain=[0, radius])
        fit += Chebyshev.fit(nodes, values - fit(nodes), degree, domain=[0, radius])
        if np.abs(fit(nodes) / values - 1).max() < _RESIDUAL:
            coefficients = list(chebyshev.cheb2poly(fit.coef))
            return t**power * polynomial(t * Fraction(2 / radius) - 1, "series", coefficients)
    return None
