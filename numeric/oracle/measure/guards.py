"""Guards: expressions that are 0 where an integrand has a kink, a jump, a pole or a bump."""

from collections.abc import Iterable, Iterator
from functools import reduce

from derive.tree import nodes as t
from derive.tree.build import add, apply, multiply, number, subtract
from derive.tree.distributions import is_named_density
from derive.tree.functions import is_wave
from derive.tree.nodes import ONE, ZERO, Expr, Symbol
from derive.tree.traversal import children, contains, map_children, rewrite, substitute, walk
from numeric.oracle.measure.families import FAMILIES, LINE
from numeric.oracle.measure.nodes import LogDensity, Site, Sites, Symbols, Tie, free_in, private, symbols_of
from numeric.oracle.measure.polynomials import coefficients, degree, is_bounded, root_of
from numeric.oracle.measure.sizes import Sizes
from numeric.oracle.measure.structure import factors, log_part, natural

_MOST_GUARDS, _MOST_HARMONICS = 160, 8
_STEPS = range(-24, 48)
"""The jumps of floor and ceil that are located."""
_WITHOUT_BUMP = ("uniform", "exponential", "laplace", "student")
_DEAR = (t.Integral, t.Law, t.Optimum, t.Limit)
_BUMPS = ("exp", "Phi", "phi", "tanh", "erf", "atan", "cosh")


class Guards:
    """Those of a site's variable, in an integrand that is itself an integral over `inner`."""

    def __init__(self, site: Site, inner: Sites, body: Expr, sizes: Sizes) -> None:
        self._symbol, self._sizes = site.symbol, sizes
        self._bumps: list[Expr] = []
        self._peaks: list[Expr] = []
        moving, known = symbols_of((site, *inner)), free_in(inner, body) | site.parents | site.symbol.free
        breaks = [guard for factor in factors(body, private(body)) for guard in self._of_factor(factor, moving)]
        breaks = self._eliminated(inner, breaks, moving) + self._centre(site)

        def usable(guards: list[Expr]) -> list[Expr]:
            return [guard for guard in dict.fromkeys(guards) if site.symbol in guard.free and guard.free <= known]

        self.breaks = usable(breaks)[:_MOST_GUARDS]
        self.bumps = [guard for guard in usable(self._bumps) if self.degree(guard) <= 2][:12]
        self.breaks += usable(self._peaks)[:4]
        waves = (each.arguments[0] for each in walk(body) if is_wave(each) and each.shape.is_scalar)
        self.phases = {phase: _harmonics(body, phase) for phase in usable(list(waves))}
        """The argument of each sine or cosine, with the highest multiple of it that the integrand contains."""

    def degree(self, guard: Expr) -> float:
        return degree(guard, frozenset({self._symbol}))

    @staticmethod
    def _centre(site: Site) -> list[Expr]:
        return [subtract(site.symbol, site.parameters[0])] if site.family in ("normal", "laplace") else []

    def _of_factor(self, factor: Expr, moving: Symbols) -> list[Expr]:
        """The quadrature finds the peak of a product of log-concave factors by itself."""
        log = log_part(factor)
        if log is not None and self.degree(log) <= 2 and degree(log, moving) < float("inf"):
            return []
        if log is not None and self.degree(log) < float("inf") and len(log.free & moving) == 1:
            return [t.Derivative(log, self._symbol)]
        if isinstance(factor, t.Density) and log is None:
            return self._collect(LogDensity(factor), moving)
        return self._collect(factor, moving)

    def _collect(self, expr: Expr, moving: Symbols) -> list[Expr]:
        found: list[Expr] = []
        seen, pending = {expr}, [expr]
        while pending:
            current = pending.pop()
            if current.free.isdisjoint(moving):
                continue
            if (inside := self._of_whole(current, moving)) is not None:
                found += inside
                continue
            found += self._scalars(_breaks(current), moving)
            self._bumps += self._scalars(_bumps(current), moving)
            self._peaks += self._slopes(current)
            pending += (fresh := [child for child in children(current) if child not in seen])
            seen.update(fresh)
        return found

    def _slopes(self, expr: Expr) -> list[Expr]:
        """Of the logarithm of a bump that is no Gaussian in the variable."""
        match expr:
            case t.Apply("exp", (log,)) if log.shape.is_scalar:
                pass
            case t.Density(t.Distribution(name)) if name not in _WITHOUT_BUMP and not FAMILIES[name].discrete:
                log = LogDensity(expr)
            case _:
                return []
        return [t.Derivative(log, self._symbol)] if self.degree(log) > 2 and not contains(log, *_DEAR) else []

    def _of_whole(self, expr: Expr, moving: Symbols) -> list[Expr] | None:
        """For a node that binds a symbol, or that flattens the bump inside it."""
        match expr:
            case LogDensity(density) if is_named_density(density):
                return self._scalars(_breaks(density), moving) + self._collect(t.Group((*children(density),)), moving)
            case t.At(body, variable, value):
                inside = self._collect(body, moving | {variable})
                return [substitute(guard, {variable: value}) for guard in inside] + self._collect(value, moving)
            case t.Integral(body, variable, lower, upper, domain):
                sites: Sites = (Site(variable, "length", (lower or LINE[0], upper or LINE[1])),)
                parts: tuple[Expr, ...] = (body, *domain)
            case t.Density(t.Law() as law, at):
                sites, parts = _law_sites(law), _law_parts(law, at)
            case t.Law():
                sites, parts = _law_sites(expr), _law_parts(expr, ())
            case _:
                return None
        moving |= symbols_of(sites)
        return self._eliminated(sites, self._collect(t.Group(parts), moving), moving)

    def _scalars(self, guards: Iterable[Expr], moving: Symbols) -> list[Expr]:
        return [
            _numerator(branch, moving)
            for guard in guards
            if not guard.free.isdisjoint(moving)
            for each in self._sizes.entries(guard)
            for branch in _branches(each, moving)
        ]

    def _eliminated(self, sites: Sites, guards: list[Expr], moving: Symbols) -> list[Expr]:
        """An integral over a site is not smooth where two of that site's guards meet."""
        for site in reversed(sites):
            symbol, limits = site.symbol, FAMILIES[site.family].limits(*site.parameters)
            guards = [*guards, *self._collect(t.Group(site.parameters), moving)]
            involved = [guard for guard in dict.fromkeys(guards) if symbol in guard.free][:16]
            guards = [guard for guard in guards if symbol not in guard.free]
            if not symbol.shape.is_scalar:
                continue
            if FAMILIES[site.family].discrete:
                points = self._sizes.between(*limits) or [number(value) for value in range(12)]
                guards += [substitute(guard, {symbol: point}) for guard in involved for point in points]
                continue
            points = [limit for limit in limits if is_bounded(limit)]
            points += site.parameters[:1] if site.family == "laplace" else ()
            degrees = {guard: degree(guard, frozenset({symbol})) for guard in involved}
            met: list[Expr] = []
            for guard in sorted(involved, key=lambda each: degrees[each]):
                met += [substitute(guard, {symbol: point}) for point in points]
                if degrees[guard] == 1:
                    root, slope = root_of(guard, symbol)
                    points.append(root)
                    met.append(slope)
                elif degrees[guard] == 2:
                    c, b, a = coefficients(guard, symbol)
                    met.append(subtract(multiply(b, b), multiply(number(4), a, c)))
            guards += self._scalars(met, moving)
            guards += [guard for each in met if symbol not in each.free for guard in self._collect(each, moving)]
        return guards


def _harmonics(body: Expr, phase: Expr) -> int:
    """Up to a limit, beyond which they are taken to be negligible."""
    wave = Symbol("wave")
    marked = rewrite(body, lambda each: wave if is_wave(each) and each.arguments[0] == phase else each)
    return int(min(degree(marked, frozenset({wave})), _MOST_HARMONICS))


def _law_sites(law: t.Law) -> Sites:
    return tuple(Site(each.symbol, *each.distribution.parts) for each in law.model if not each.indices)


def _law_parts(law: t.Law, at: tuple[Expr, ...]) -> tuple[Expr, ...]:
    pairs = (*zip(law.values, at, strict=False), *zip(law.observed, law.at, strict=True))
    return *law.values, *law.events, *(Tie(*pair) for pair in pairs if pair[0].shape.is_scalar)


def _difference(left: Expr, right: Expr) -> Expr:
    if left.shape.is_scalar == right.shape.is_scalar or right == ZERO:
        return subtract(left, right)
    array, scalar = (right, left) if left.shape.is_scalar else (left, right)
    return subtract(array, multiply(scalar, t.Filled(1, *array.shape)))


def _breaks(expr: Expr) -> Iterator[Expr]:
    match expr:
        case t.Relation("=" | "!=" | "<" | "<=" | ">" | ">=", left, right) | Tie(left, right):
            yield _difference(left, right)
        case t.Apply("max" | "min", (left, right)):
            yield _difference(left, right)
        case t.OneOf(value, options):
            yield from (_difference(value, option) for option in options)
        case t.Apply("abs" | "sign" | "log" | "sqrt" | "gamma", (operand,)) | t.Div(_, operand) | t.Norm(operand):
            yield from () if _is_positive(operand) else (operand,)
        case t.Power(base, exponent) if natural(exponent) is None and not base.shape.is_matrix:
            yield from () if _is_positive(base) else (base,)
        case t.Apply("asin" | "acos", (operand,)):
            yield from (_difference(operand, number(end)) for end in (-1, 1))
        case t.Apply("tan", operands):
            yield apply("cos", *operands)
        case t.Apply("floor" | "ceil", (operand,)):
            yield from (_difference(operand, number(step)) for step in _STEPS)
        case t.Density(t.Distribution(name, parameters), (at,)) if not FAMILIES[name].discrete:
            ends = [*FAMILIES[name].limits(*parameters), *(parameters[:1] if name == "laplace" else ())]
            yield from (_difference(at, end) for end in ends if is_bounded(end))


def _bumps(expr: Expr) -> Iterator[Expr]:
    match expr:
        case t.Apply(function, (operand,)) if function in _BUMPS:
            yield operand
        case t.Div(_, operand) | t.Power(operand) | t.Apply("log" | "sqrt", (operand,)) if _is_positive(operand):
            yield operand
        case t.Density(t.Distribution("normal", (mean, _)), (at,)) if at.shape.is_scalar:
            yield subtract(at, mean)
        case t.Density(t.Distribution("student"), (at,)):
            yield at


def _is_positive(expr: Expr, strictly: bool = True) -> bool:
    match expr:
        case t.Number(value):
            return value > 0 or not strictly
        case t.Constant() | t.Apply("exp" | "cosh" | "Phi" | "phi") | t.Density(t.Distribution("normal")):
            return True
        case t.Add(terms):
            return all(_is_positive(term, strictly=False) for term in terms) and any(map(_is_positive, terms))
        case t.Mul() | t.Div():
            return expr.shape.is_scalar and all(_is_positive(each, strictly) for each in children(expr))
        case t.Power(base, exponent) if expr.shape.is_scalar:
            return _is_positive(base) or (not strictly and (natural(exponent) or 1) % 2 == 0)
    return False


def _branches(guard: Expr, moving: Symbols) -> list[Expr]:
    """Smooth guards, of which one equals this one at any point."""
    if isinstance(guard, t.Apply) and not guard.free.isdisjoint(moving):
        first = guard.arguments[0]
        options = {
            "max": guard.arguments,
            "min": guard.arguments,
            "abs": (first, t.Neg(first)),
            "floor": (first, subtract(first, ONE)),
            "ceil": (first, add(first, ONE)),
        }
        if guard.function in options:
            return [branch for option in options[guard.function] for branch in _branches(option, moving)]
    elif isinstance(guard, t.Add | t.Neg | t.Mul | t.Div):
        for child in children(guard):
            if child.shape.is_scalar and len(found := _branches(child, moving)) > 1:
                versions = [map_children(guard, lambda each: new if each == child else each) for new in found]  # noqa: B023
                return [branch for version in versions[:8] for branch in _branches(version, moving)][:32]
    return [guard]


def _numerator(guard: Expr, moving: Symbols) -> Expr:
    return _fraction(guard, moving)[0]


def _fraction(expr: Expr, moving: Symbols) -> tuple[Expr, Expr]:
    """Numerator and denominator of a scalar; only denominators that move are cleared."""

    def plus(left: tuple[Expr, Expr], right: tuple[Expr, Expr]) -> tuple[Expr, Expr]:
        return add(multiply(left[0], right[1]), multiply(right[0], left[1])), multiply(left[1], right[1])

    if expr.free.isdisjoint(moving) or not isinstance(expr, t.Add | t.Neg | t.Mul | t.Div):
        return expr, ONE
    if not all(child.shape.is_scalar for child in children(expr)):
        return expr, ONE
    parts = [_fraction(child, moving) for child in children(expr)]
    if isinstance(expr, t.Div) and (parts[0][1] != ONE or not expr.denominator.free.isdisjoint(moving)):
        return multiply(parts[0][0], parts[1][1]), multiply(parts[0][1], parts[1][0])
    if all(denominator == ONE for _, denominator in parts):
        return expr, ONE
    if isinstance(expr, t.Add):
        return reduce(plus, parts)
    return multiply(*(above for above, _ in parts)), multiply(
        *(below for _, below in parts), number(-1 if isinstance(expr, t.Neg) else 1)
    )


def is_smooth(expr: Expr, symbol: Symbol) -> bool:
    """Whether it is made without branches."""
    kinked = (t.Indicator, t.Cases, Tie, t.Eigenvalue, t.Norm, t.Optimum)
    return not any(
        isinstance(each, kinked)
        or (isinstance(each, t.Apply) and each.function in ("abs", "sign", "max", "min", "floor", "ceil"))
        or (isinstance(each, t.Distribution) and each.name in ("uniform", "laplace"))
        for each in walk(expr)
        if symbol in each.free and not isinstance(each, LogDensity)
    )
